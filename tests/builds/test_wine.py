"""Windows, under Wine: the C tests, and the Python package's own tests in a Python for Windows."""

import asyncio
import os
import shutil
import sys

import pytest
import toolchain
from toolchain import C_TESTS, EAGER_THREADS, QUICK, ROOT, compile_library, run, tool

pytestmark = [
    *toolchain.MATRIX,
    toolchain.linux_only,
    pytest.mark.skipif(
        toolchain.MACHINE != "x86_64", reason="not applicable: Wine emulates no CPU"
    ),
    pytest.mark.xdist_group("wine"),
]

PYTHON = "3.11"
INTEGRATIONS = ["ml_dtypes", "nanoarrow", "pandas", "polars", "pyarrow", "scipy"]
# The tests that need these are skipped.
ABSENT = [
    "astropy",
    "astropy.units",
    "bottleneck",
    "dask",
    "dask.array",
    "dask.dataframe",
    "duckdb",
    "onnx",
    "torch",
    "xarray",
]
# All the quick tests take Wine several minutes. Those left out sweep the kernels, as the C tests do
# here too, or start many processes, at up to a second each.
CHOSEN = [
    "api",
    "inputs",
    "builds/test_vendor_command.py::test_writes_two_self_contained_files_with_the_licence",
    "builds/test_vendor_command.py::test_leaves_equal_files_alone",
    "frames/test_results.py",
    "integrations/test_compat.py",
    "integrations/test_sparse.py",
]
LEFT_OUT = [
    "test_shortcuts.py",
    "test_nucleus_edge.py",
    "(test_topk.py and (test_every_ or test_patterns or test_unsorted))",
    "(test_quantiles.py and (test_quantile_is_numpys or test_the_neighbours))",
    "test_it_is_the_last_entry_of_topk",
    "(test_accumulator.py and (test_waiting_entries or test_blocks_that_wait))",
    "(test_wide_columns.py and test_every_function)",
    "(test_accumulator_interrupts.py and not test_a_push_is_whole)",
    "(test_ctrl_c_ends_a_long_call and not kth)",
    "test_ctrl_c_ends_a_large_heap",
    "test_a_missing_package_is_named",
]


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    tool("wine")
    prefix = tmp_path_factory.mktemp("wine")
    # NumPy needs functions that Microsoft's C library has and Wine's lacks.
    libraries = "ucrtbase=native,builtin;mscoree,mshtml,winemenubuilder.exe="
    settings = {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": libraries, "WINEPREFIX": str(prefix)}
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHON", "PYTEST_"))
    }
    environment = {**inherited, **settings, "DISPLAY": ""}
    yield environment
    run(tool("wineserver"), "--wait", env=environment)
    shutil.rmtree(prefix)  # 700 MB


@pytest.fixture
def mingw():
    return tool("x86_64-w64-mingw32-gcc")


@pytest.fixture
def run_suites(environment, mingw):
    def link_and_run(compiled, **options):
        # GCC checks formats by the rules of Microsoft's printf, and the tests use MinGW's.
        flags = [toolchain.EMULATED, EAGER_THREADS, "-static", "-pthread", "-Wno-format"]
        flags.append("-Wl,--defsym,_fltused=0")  # a mere marker, which MSVC's libc defines
        program = toolchain.link_c_tests(compiled, [mingw], *flags, name="t.exe")
        return toolchain.run_c_tests(tool("wine"), program, effort=1, env=environment, **options)

    return link_and_run


def test_mingw(mingw, run_suites, tmp_path):
    compile_library(tmp_path, [mingw], "-O0", "-fsyntax-only")  # which takes a path of its own
    compiled = compile_library(tmp_path, [mingw], "-O2", EAGER_THREADS)
    # thread-faults starts thousands of threads, which takes Wine most of a minute.
    assert run_suites(compiled, omit="fork|stack|thread-faults") == toolchain.native_isa(
        has_avx512=False
    )


def test_clang_targeting_msvc(run_suites, tmp_path):
    cc = [tool("clang"), "--target=x86_64-pc-windows-msvc", "-mno-stack-arg-probe"]
    # The tests and the C library are MinGW's, which emulates thread-local variables.
    stand_ins = ["-femulated-tls", "-ffreestanding", f"-I{C_TESTS / 'ports' / 'msvc'}"]
    compiled = compile_library(tmp_path, cc, *QUICK, *stand_ins, EAGER_THREADS)
    assert run_suites(compiled, only=["known-answers", "random"]) == toolchain.native_isa(
        has_avx512=False
    )


def test_the_extensions_threads_have_no_warnings(mingw):
    flags = [*toolchain.STRICT_C, f"-I{toolchain.LIBRARY}", "-fsyntax-only"]
    run(mingw, *flags, ROOT / "src" / "native" / "thread_pool.c")


@pytest.fixture
def home(mingw, tmp_path):
    """The folder of conda-forge's Python for Windows, with the packages that the tests need."""
    rattler, home = pytest.importorskip("rattler"), tmp_path / "python"

    async def install_python():
        platforms = ["win-64", "noarch"]
        found = await rattler.solve(["conda-forge"], [f"python={PYTHON}"], platforms=platforms)
        await rattler.install(found, home, platform=rattler.Subdir("win-64"), show_progress=False)

    asyncio.run(install_python())
    # pip would choose the dependencies by this machine's system, and not by the target's.
    target = ["--python-platform=windows", f"--python-version={PYTHON}", "--only-binary=:all:"]
    options = ["--python", sys.executable, "--target", home / "Lib" / "site-packages"]
    run(tool("uv"), "pip", "install", *target, *options, "pytest", "hypothesis", *INTEGRATIONS)
    source = ROOT / "tests" / "builds" / "process_prng.c"
    run(mingw, "-shared", source, "-o", home / "bcryptprimitives.dll")
    yield home
    shutil.rmtree(home)  # 600 MB


def install_ctopk(home, mingw, folder):
    """Cross-build it with setup.py. Every setting that this Python has for Linux is replaced."""
    packages = home / "Lib" / "site-packages"
    # It must share Python's C library, the UCRT, or getenv would not see changes to os.environ.
    specs = folder / "ucrt.specs"
    specs.write_text(run(mingw, "-dumpspecs").stdout.replace("-lmsvcrt", "-lucrt"))
    # The optimized code is the C tests' concern, so forced inlining is off here.
    flags = f"-I{home}/include -I{packages}/numpy/_core/include -DMS_WIN64 -D_UCRT -U__OPTIMIZE__"
    link = f"{mingw} -shared -static -specs={specs} {home}/python{PYTHON.replace('.', '')}.dll"
    cross = {"CC": mingw, "CFLAGS": flags, "LDSHARED": link, "SETUPTOOLS_EXT_SUFFIX": ".pyd"}
    folders = ["--build-lib", packages, "--build-temp", folder / "temp"]
    run(sys.executable, "setup.py", "build", *folders, cwd=ROOT, env={**os.environ, **cross})


def test_the_python_package(environment, home, mingw, tmp_path):
    install_ctopk(home, mingw, tmp_path)
    options = ["-p", "no:cacheprovider", "-r", "fE", "--tb=short", "--junitxml=report.xml"]
    # Rewritten tests are cached in the checkout, where Linux would load them with Windows' paths.
    options.append("--assert=plain")
    options += ["-m", "not slow and not toolchain", "-k", f"not ({' or '.join(LEFT_OUT)})"]
    tests = [ROOT / "tests" / name for name in CHOSEN]
    command = [tool("wine"), home / "python.exe", "-m", "pytest", *options, *tests]
    environment = {**environment, "CTOPK_TEST_ONE_ISA": "1"}  # the C tests run the others
    output = run(*command, cwd=tmp_path, env=environment, input="").stdout
    print(output)
    assert (
        "platform win32" in output
        and f"'isa': '{toolchain.native_isa(has_avx512=False)}'" in output
    )
    run(sys.executable, ROOT / ".ci" / "check_skips.py", tmp_path / "report.xml", *ABSENT)
