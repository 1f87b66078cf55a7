"""Importing ctopk, its optional packages, and the environment variables."""

import os
import shutil
import sys
import time
from pathlib import Path

import pytest
from toolchain import native_isa

import ctopk
from ctopk import _cgroups, _core

if os.name == "nt":
    import windows as system
else:
    system = os

PRINT_ISA = "import ctopk; print(ctopk.info()['isa'])"


def test_info():
    info = ctopk.info()
    assert info["version"] == ctopk.__version__
    assert info["isa"] in _core.available_isas()
    assert info["threads"] >= 1


def test_the_vector_back_end_is_the_default_where_the_cpu_has_one(run_python):
    cpuinfo = Path("/proc/cpuinfo")
    if not cpuinfo.exists():
        pytest.skip("not applicable: needs /proc")
    assert run_python(PRINT_ISA).stdout.strip() == native_isa()
    if sys.platform == "linux":
        assert ("avx512" in _core.available_isas()) == ("avx512_vbmi2" in cpuinfo.read_text())


@pytest.mark.parametrize("name", ["scalar", "avx2", "avx512", "neon", "sse9"])
def test_ctopk_isa_is_obeyed_or_refused(name, run_python):
    process = run_python(PRINT_ISA, check=False, CTOPK_ISA=name)
    if name in _core.available_isas():
        assert process.stdout.strip() == name
    else:
        error = process.stderr.splitlines()[-1]
        assert process.returncode == 1
        assert "CTOPK_ISA" in error and name in error and "scalar" in error


@pytest.fixture
def set_threads(monkeypatch):
    def set_variables(ours, openmp, limit=None, quota=0):
        values = {"CTOPK_NUM_THREADS": ours, "OMP_NUM_THREADS": openmp, "OMP_THREAD_LIMIT": limit}
        for name, value in values.items():
            monkeypatch.delenv(name, raising=False)
            if value is not None:
                monkeypatch.setenv(name, value)
        _core._set_cpu_quota(quota)
        time.sleep(0.001)  # calls in quicker succession share one look at the settings

    yield set_variables
    _core._set_cpu_quota(_cgroups.cpu_quota())


@pytest.mark.parametrize(
    ("ours", "openmp", "threads"),
    [("7", "5", 7), (" 7 ", None, 7), (None, "5", 5), ("", "5", 5), (None, "6,2", 6)],
)
def test_the_default_number_of_threads(ours, openmp, threads, set_threads):
    set_threads(ours, openmp)
    assert ctopk.info()["threads"] == threads


@pytest.mark.parametrize(
    ("ours", "openmp", "limit", "quota", "threads"),
    [
        (None, "9", "4", 0, 4),
        (None, "9", None, 3, 3),
        (None, "9", "4", 3, 3),
        (None, "9", "2", 3, 2),
        (None, "5", "8", 7, 5),
        (None, None, "1", 0, 1),
        (None, None, None, 1, 1),
        (None, "5", "0", 0, 5),
        (None, "5", "few", 0, 5),
        ("7", "9", "2", 3, 7),
    ],
)
def test_limits_hold_all_but_our_own_variable(ours, openmp, limit, quota, threads, set_threads):
    set_threads(ours, openmp, limit, quota)
    assert ctopk.info()["threads"] == threads


@pytest.mark.skipif(not hasattr(system, "sched_setaffinity"), reason="not applicable: no affinity")
@pytest.mark.parametrize("openmp", [None, "", "0", "many"])
def test_otherwise_it_follows_the_affinity_mask(openmp, set_threads):
    set_threads(None, openmp)
    allowed = system.sched_getaffinity(0)
    assert ctopk.info()["threads"] == len(allowed)
    system.sched_setaffinity(0, [min(allowed)])
    try:
        assert ctopk.info()["threads"] == 1
    finally:
        system.sched_setaffinity(0, allowed)


@pytest.mark.parametrize("value", ["0", "-2", "two", "2.5", "2,2"])
def test_a_bad_ctopk_num_threads(value, set_threads):
    set_threads(value, "2")
    with pytest.raises(ValueError, match=f"CTOPK_NUM_THREADS .* positive integer, not '{value}'"):
        ctopk.topk([0] * 1_000_000, 1)
    assert ctopk.topk([0] * 1_000_000, 1, threads=1).indices.tolist() == [0]


def test_a_bad_ctopk_num_threads_fails_the_import(run_python):
    process = run_python("import ctopk", check=False, CTOPK_NUM_THREADS="all")
    assert "CTOPK_NUM_THREADS" in process.stderr


@pytest.mark.skipif(
    sys.platform != "linux" or not os.path.isdir("/sys/kernel/mm/transparent_hugepage"),
    reason="not applicable: no huge pages",
)
@pytest.mark.parametrize(("setting", "advised"), [("0", False), ("1", True)])
def test_scratch_is_on_huge_pages_unless_numpys_are_off(setting, advised, run_python):
    # NumPy allocates neither array, and Python 3.15 gives the advice to smaller mappings alone.
    script = """
        import pathlib, random, re, numpy as np, ctopk
        from background import in_the_background
        a = np.frombuffer(random.randbytes(8 << 20), "i8")
        out = np.frombuffer(bytearray(a.nbytes), "i8")
        smaps, seen = pathlib.Path("/proc/self/smaps"), []
        def look():
            found = re.findall(r"(?ms)^Size: +([0-9]+).*?^VmFlags:(.*?)$", smaps.read_text())
            seen.append(any(int(kib) >= 8000 and " hg" in flags for kib, flags in found))
        with in_the_background(look):
            while len(seen) < 50 and not any(seen):
                ctopk.argsort(a, out=out, threads=1)
        print(any(seen))
    """
    assert run_python(script, NUMPY_MADVISE_HUGEPAGE=setting).stdout == f"{advised}\n"


def test_the_unbuilt_tree_says_what_to_do(run_python, tmp_path):
    unbuilt = shutil.ignore_patterns("*.so", "*.pyd", "include", "__pycache__")
    shutil.copytree(Path(ctopk.__file__).parent, tmp_path / "ctopk", ignore=unbuilt)
    # An editable install adds a finder that would supply the missing extension.
    script = """
        import sys
        sys.meta_path[:] = [f for f in sys.meta_path if "editable" not in f.__module__]
        import ctopk
    """
    error = run_python(script, check=False).stderr
    assert error.splitlines()[-1].startswith("ImportError")
    assert "pip install -e ." in error.splitlines()[-1]
    assert "ModuleNotFoundError" not in error


def test_the_core_imports_no_optional_package_and_keeps_the_gil_as_it_was(run_python):
    run_python("""
        import sys
        gil_enabled = getattr(sys, "_is_gil_enabled", lambda: True)
        before = gil_enabled()
        import ctopk
        ctopk.topk([1, 2], 1, where=[True, False])
        ctopk.compat.top_k([1, 2], 1)
        assert not {"scipy", "dask", "torch", "onnx", "ml_dtypes"} & set(sys.modules)
        assert gil_enabled() == before
    """)


@pytest.mark.parametrize(
    ("module", "package"),
    [("sparse", "scipy"), ("dask", "dask"), ("torch", "torch"), ("onnx", "onnx")],
)
def test_a_missing_package_is_named(module, package, run_python):
    script = f"import sys; sys.modules['{package}'] = None; import ctopk.{module}"
    error = run_python(script, check=False).stderr.splitlines()[-1]
    assert error.startswith(f"ModuleNotFoundError: ctopk.{module} needs the {package} package")


def test_the_public_names():
    integrations = {"capi", "compat", "dask", "frame", "onnx", "sparse", "torch"}
    public = {name for name in dir(ctopk) if not name.startswith("_")} - integrations
    assert public == set(ctopk.__all__) - {"__version__"}
    with pytest.raises(AttributeError, match="top_k"):
        ctopk.top_k  # noqa: B018
