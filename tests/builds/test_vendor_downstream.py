"""Builds and runs a real user of the C library in each way that docs/vendoring.md offers."""

import re
import shutil

import numpy as np
import pytest
import toolchain
from toolchain import (
    DOWNSTREAM,
    LIBRARY,
    ROOT,
    STRICT_C,
    linux_only,
    run,
    run_this_python,
    symbols,
    system_cc,
    tool,
)

pytestmark = toolchain.MARKS

HEADER = (LIBRARY / "ctopk.h").read_text()
FUNCTIONS = set(re.findall(r"(?m)^CTOPK_API [^(]*?(ctopk_\w+)\(", HEADER))


@pytest.mark.matrix
def test_the_two_vendored_files_pass_the_c_tests_unoptimized(tmp_path):
    """Without an optimizer the stack is at its deepest, too."""
    run_this_python("-m", "ctopk", "vendor", "copy", cwd=tmp_path)
    flag = toolchain.EAGER_THREADS
    program = toolchain.build_c_tests(tmp_path, system_cc(), flag, library=tmp_path / "copy")
    toolchain.run_c_tests(program, effort=5)


@pytest.mark.matrix
@linux_only
@pytest.mark.parametrize("machine", ["x86_64", "aarch64", "i686"])
def test_the_two_vendored_files_have_no_warnings(machine, tmp_path):
    run_this_python("-m", "ctopk", "vendor", ".", cwd=tmp_path)
    for cc in (toolchain.gcc_for(machine), [tool("clang"), f"--target={machine}-linux-gnu"]):
        for switches in ([], toolchain.TOPK_OF_4_BYTES):
            run(*cc, *STRICT_C, *switches, "-O2", "-fsyntax-only", tmp_path / "ctopk.c")


def test_the_manuals_program_prints_what_it_says(tmp_path):
    (program,) = re.findall(r"(?s)```c\n(.*?)```", (ROOT / "docs" / "vendoring.md").read_text())
    (tmp_path / "main.c").write_text(program)
    run_this_python("-m", "ctopk", "vendor", ".", cwd=tmp_path)
    run(*system_cc(), *STRICT_C, "main.c", "ctopk.c", "-pthread", cwd=tmp_path)
    assert f"/* {run(tmp_path / 'a.out').stdout}*/" in program


@linux_only
def test_a_copied_folder_compiles_with_no_flags_and_needs_little(tmp_path):
    shutil.copytree(LIBRARY, tmp_path / "copy")
    run(*system_cc(), "-c", "copy/ctopk.c", cwd=tmp_path)
    assert symbols(tmp_path / "ctopk.o", "--extern-only", "--defined-only") == FUNCTIONS
    # Nothing here aborts, prints or reads the environment. Underscores mark the compiler's own.
    needed = symbols(tmp_path / "ctopk.o", "--undefined-only")
    allowed = r"malloc|free|mem(cpy|move|set|cmp|chr)|pthread_\w+|_(?!_assert)\w+"
    assert {name for name in needed if not re.fullmatch(allowed, name)} == set()


@linux_only
def test_two_renamed_copies_link_into_one_cxx_program(tmp_path):
    cxx = [tool("c++"), "-std=c++11", *toolchain.WARNINGS, *toolchain.CONVERSIONS]
    objects = []
    for side, flags in [("left", "0"), ("right", "CTOPK_SMALLEST")]:
        library, user = tmp_path / f"{side}.o", tmp_path / f"{side}_user.o"
        settings = [f"-DCTOPK_PREFIX={side}_", f"-I{LIBRARY}", "-c"]
        run(*system_cc(), *STRICT_C, *settings, LIBRARY / "ctopk.c", "-o", library)
        defined = symbols(library, "--extern-only", "--defined-only")
        assert defined == {f"{side}_{name}" for name in FUNCTIONS}
        settings += [f"-DUSER={side}_user", f"-DFLAGS={flags}"]
        run(*cxx, *settings, DOWNSTREAM / "two_copies" / "user.cpp", "-o", user)
        objects += [library, user]
    run(*cxx, DOWNSTREAM / "two_copies" / "main.cpp", *objects, "-pthread", "-o", tmp_path / "app")
    assert run(tmp_path / "app").stdout == "3 2\n"


@linux_only
def test_a_static_copy_exports_nothing(tmp_path):
    source, program = DOWNSTREAM / "private_copy.c", tmp_path / "app"
    run(*system_cc(), f"-I{LIBRARY}", source, "-pthread", "-o", program)
    run(program)
    assert not [name for name in symbols(program, "--extern-only") if "ctopk" in name]


@pytest.fixture
def cython_project(tmp_path):
    for package in ("build", "Cython", "setuptools"):
        pytest.importorskip(package)
    return shutil.copytree(DOWNSTREAM / "cython", tmp_path / "project")


def assert_the_extension_works(folder):
    script = (
        "import sys, numpy as np, best; indices = np.empty(2, 'i8');"
        "best.best(np.array([2, 7, 1, 8, 2], 'f4'), indices);"
        "print(indices, 'ctopk' in sys.modules)"
    )
    assert run_this_python("-c", script, cwd=folder).stdout == "[3 1] False\n"


@pytest.mark.matrix
def test_a_cython_extension_builds_into_a_wheel(cython_project, tmp_path):
    # Given no other options, `build` makes the sdist and then the wheel from that.
    options = ["--no-isolation", "--skip-dependency-check"]
    run_this_python("-m", "build", *options, cwd=cython_project, CFLAGS="-O0 -g0")
    (wheel,) = cython_project.glob("dist/*.whl")
    shutil.unpack_archive(wheel, tmp_path / "installed", "zip")
    assert_the_extension_works(tmp_path / "installed")


@pytest.mark.matrix
def test_a_cython_extension_built_in_place_may_name_the_librarys_own_file(cython_project):
    setup = cython_project / "setup.py"
    own_file = 'ctopk.get_include() + "/ctopk.c"'
    setup.write_text(setup.read_text().replace('"ctopk_library.c"', own_file))
    for name in ("ctopk_library.c", "pyproject.toml"):
        (cython_project / name).unlink()
    run_this_python("setup.py", "build_ext", "--inplace", cwd=cython_project, CFLAGS="-O0 -g0")
    assert_the_extension_works(cython_project)


def test_the_cython_declarations_cover_the_header():
    code = re.sub(r"(?s)/\*.*?\*/", "", HEADER[HEADER.index('extern "C"') :])
    names = set(re.findall(r"\b(?:ctopk|CTOPK)_\w+", code)) - {"CTOPK_API"}
    fields = set(re.findall(r"(\w+);", code))
    assert len(FUNCTIONS) >= 20 and names > FUNCTIONS
    declared = set(re.findall(r"\w+", (ROOT / "ctopk" / "capi.pxd").read_text()))
    assert (names | fields) - declared == set()


def sample(program, logits, k, temperature, status=0):
    path = program.with_name("logits.f32")
    logits.astype("f4").tofile(path)
    return run(program, path, logits.shape[-1], k, temperature, 1, status=status)


def test_the_sampler_draws_from_the_softmax_of_the_top_k(tmp_path):
    program = tmp_path / "sample_tokens"
    # With an allocator that always fails, any allocation in the loop would be an error.
    no_memory = ["-DCTOPK_MALLOC(size)=((void)(size), NULL)", "-DCTOPK_FREE(p)=((void)(p))"]
    sources = [ROOT / "examples" / "sample_tokens.c", LIBRARY / "ctopk.c"]
    flags = [*STRICT_C, *no_memory, f"-I{LIBRARY}", "-pthread"]
    run(*system_cc(), *flags, *sources, "-o", program)

    row = np.random.default_rng(0).uniform(-5, 0, 1000)
    winners = [900, 17, 444, 3]
    row[winners] = [2, 1.5, 1, 0.5]
    row[500] = -np.inf
    tokens = np.array(sample(program, np.tile(row, (4000, 1)), 4, 0.8).stdout.split(), int)
    assert len(tokens) == 4000 and set(tokens) == set(winners)
    weights = np.exp(row[winners] / 0.8)
    shares = np.bincount(tokens, minlength=1000)[winners] / len(tokens)
    np.testing.assert_allclose(shares, weights / weights.sum(), atol=0.03)

    few_numbers = np.tile([-np.inf, 1, -np.inf], (50, 1))
    assert set(sample(program, few_numbers, 3, 1).stdout.split()) == {"1"}
    assert "must be numbers" in sample(program, row, -1, 1, status=1).stderr
    assert "NaN" in sample(program, np.full(5, np.nan), 2, 1, status=1).stderr
    assert "no token" in sample(program, np.full(5, -np.inf), 2, 1, status=1).stderr
