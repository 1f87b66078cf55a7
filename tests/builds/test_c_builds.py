"""Runs the C tests in tests/c under this machine's compilers and sanitizers."""

import pytest
import toolchain
from toolchain import (
    EAGER_THREADS,
    EXTENSION,
    QUICK,
    ROOT,
    SHORT_STEPS,
    build_c_tests,
    code_kib,
    linux_only,
    run,
    run_c_tests,
    tool,
)

pytestmark = toolchain.MATRIX

# Pieces hide the paths for long lanes, so most builds go without them.
SMALL_PIECES = "-DCTOPK_PIECE_LENGTH=3000"
SANITIZED = ["-DCTOPK_ASSERTIONS", "-fno-sanitize-recover=all", EAGER_THREADS]
SANITIZED += [SHORT_STEPS, EXTENSION]


def test_gcc_with_sanitizers_as_a_vendor_would_build_it(tmp_path):
    flags = ["-O1", "-fsanitize=address,undefined", *toolchain.STRICT_C]
    sources = [toolchain.LIBRARY / "ctopk.c", toolchain.DOWNSTREAM / "best.c"]
    run(tool("gcc"), *flags, f"-I{toolchain.LIBRARY}", *sources, "-o", tmp_path / "best")
    assert run(tmp_path / "best").stdout == "3\n"


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_gcc_takes_the_loop_pragmas_with_the_undefined_behaviour_sanitizer_alone(machine, tmp_path):
    # -flto stops short of making code, which takes minutes, but not of reading the pragmas.
    flags = ["-O2", "-fsanitize=undefined", "-flto"]
    toolchain.compile_library(tmp_path, toolchain.gcc_for(machine), *flags)


def test_address_and_undefined_behaviour_sanitizers(tmp_path):
    cc = toolchain.clang_with("address,undefined", tmp_path)
    flags = [*QUICK, *SANITIZED, "-gline-tables-only", "-fsanitize=address,undefined"]
    run_c_tests(build_c_tests(tmp_path, cc, *flags), effort=6, omit="^stack$")


def test_thread_sanitizer(tmp_path):
    cc = toolchain.clang_with("thread", tmp_path)
    flags = [*QUICK, *SANITIZED, "-gline-tables-only", "-fsanitize=thread"]
    program = build_c_tests(tmp_path, cc, *flags)
    run_c_tests(program, effort=3, omit="^(?!.*(thread|callers|cancel))")


def test_the_extensions_thread_pool_under_the_thread_sanitizer(tmp_path):
    cc = toolchain.clang_with("thread", tmp_path)
    sources = [ROOT / "src/native/thread_pool.c", ROOT / "tests/builds/pool_callers.c"]
    flags = [
        *toolchain.WARNINGS,
        "-O1",
        "-fsanitize=thread",
        f"-I{ROOT / 'src/native'}",
        f"-I{toolchain.LIBRARY}",
    ]
    run(*cc, *flags, "-pthread", *sources, "-o", tmp_path / "pool")
    assert run(tmp_path / "pool").stdout == "0 wrong\n"


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("name", ["library.c", "between.h", "labels.h", "texts.h", "words.h"])
def test_the_extensions_own_c_has_no_warnings(name, compiler):
    """Other files use what the headers define, so by themselves it is unused."""
    unused = ["-Wno-unused-function", "-Wno-unused-const-variable"]
    flags = [*toolchain.STRICT_C, *(unused if name.endswith(".h") else [])]
    run(tool(compiler), *flags, "-fsyntax-only", "-xc", ROOT / "src" / "native" / name)


def test_fuzzer(tmp_path):
    toolchain.clang_with("fuzzer-no-link,address,undefined", tmp_path)
    settings = [f"BUILD={tmp_path}", "FUZZ_SECONDS=600", "ARGS=-seed=1 -runs=3000"]
    assert "Done 3000 runs" in run(tool("make"), "-C", ROOT, "fuzz", *settings).stderr


@linux_only
def test_clang(tmp_path):
    cc = [tool("clang")]
    assert run_c_tests(build_c_tests(tmp_path, cc, "-O2"), effort=5) == toolchain.native_isa()
    assert code_kib(tmp_path / "library.o", cc) < toolchain.MOST_KIB


def test_fast_math_for_size_in_small_pieces(tmp_path):
    flags = ["-Os", "-ffast-math", EAGER_THREADS, SMALL_PIECES, SHORT_STEPS]
    run_c_tests(build_c_tests(tmp_path, toolchain.system_cc(), *flags), effort=12)


def test_without_threads_or_vectors(tmp_path):
    flags = ["-O1", "-DCTOPK_NO_THREADS", "-DCTOPK_NO_SIMD", EAGER_THREADS, SHORT_STEPS]
    program = build_c_tests(tmp_path, toolchain.system_cc(), *flags)
    assert run_c_tests(program, effort=10, omit="thread|fork") == "scalar"


@linux_only
def test_musl(tmp_path):
    flags = [*QUICK, "-static", EAGER_THREADS, EXTENSION]
    run_c_tests(build_c_tests(tmp_path, [tool("musl-gcc")], *flags), effort=4)


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_each_header_compiles_alone(machine):
    # Another CPU's compiler sees the same text, except in isa/.
    folder = toolchain.LIBRARY if machine == toolchain.MACHINE else toolchain.LIBRARY / "isa"
    headers = sorted(folder.rglob("*.h"))
    unused = ["-Wno-unused-function", "-Wno-unused-const-variable", "-Wno-pedantic"]
    assert len(headers) > 3
    run(*toolchain.gcc_for(machine), *toolchain.STRICT_C, *unused, "-fsyntax-only", "-xc", *headers)
