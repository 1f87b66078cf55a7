"""Finds compilers and emulators, and runs them. A missing tool skips the test; CI forbids that."""

import importlib.util
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ctopk

ROOT = Path(__file__).resolve().parents[2]
LIBRARY = ROOT / "src" / "simd"
C_TESTS = ROOT / "tests" / "c"
DOWNSTREAM = ROOT / "tests" / "builds" / "downstream"

MACHINE = {"arm64": "aarch64"}.get(platform.machine(), platform.machine())
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
CONVERSIONS = ["-Wconversion", "-Wsign-conversion"]
STRICT_C = ["-std=c11", *WARNINGS, *CONVERSIONS, "-Wvla"]
# With this even tiny jobs are shared among threads.
EAGER_THREADS = "-DCTOPK_THREAD_WORK=1"
# With this a query of a few hundred rows reaches every path.
SHORT_STEPS = "-DCTOPK_SHORT_STEPS"
# This adds the extension's streams and queries, and their tests.
EXTENSION = "-DWITH_EXTENSION"
# Random jobs then start no threads, which is very slow under emulation.
EMULATED = "-DEMULATED=1"
# Hiding the optimizer turns off forced inlining, which is most of the time that a build takes.
QUICK = ["-O1", "-U__OPTIMIZE__"]
# The suites that are about threads and processes.
THREADED = "thread|callers|fork"
# What docs/vendoring.md promises at -O2.
MOST_KIB = 1024
NO_AVX512 = "-DCTOPK_NO_AVX512"
# Each of these has a switch, CTOPK_NO_..., that leaves it out.
PARTS = ["1_BYTE", "2_BYTE", "4_BYTE", "8_BYTE"]
PARTS += ["SEGMENTS", "GROUPS", "ROWS", "QUANTILES", "SAMPLING"]
TOPK_OF_4_BYTES = [f"-DCTOPK_NO_{part}" for part in PARTS if part != "4_BYTE"] + [NO_AVX512]

# The `pytestmark` of a module that uses these tools.
MARKS = [
    pytest.mark.toolchain,
    pytest.mark.skipif(os.name != "posix", reason="not applicable: needs a POSIX toolchain"),
]
# The same for a module that belongs to `make test-matrix` and not to `make test`.
MATRIX = [*MARKS, pytest.mark.matrix]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="not applicable: Linux only")


def run(*command, status=0, **options):
    """Run a command, require its exit status, and return the finished process."""
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, timeout=900, **options)
    output = (done.stdout + done.stderr)[-8000:]
    assert done.returncode == status, f"{shlex.join(words)} gave {done.returncode}:\n{output}"
    return done


def run_this_python(*arguments, cwd, status=0, **variables):
    """Run Python with the ctopk under test, even one that was built in place and not installed."""
    path = str(Path(ctopk.__file__).parent.parent)
    environment = {**os.environ, "PYTHONPATH": path, **variables}
    return run(sys.executable, *arguments, cwd=cwd, status=status, env=environment)


def tool(name):
    """Return the path of a program, which may be one that pip installed beside this Python."""
    path = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    if path is None:
        pytest.skip(f"needs {name}")
    return path


def system_cc():
    return shlex.split(os.environ.get("CC", "cc"))


def gcc_for(machine):
    return [tool(f"{machine}-linux-gnu-gcc")]


def zig_for(target):
    if importlib.util.find_spec("ziglang") is None:
        pytest.skip("needs the ziglang package")
    return [sys.executable, "-m", "ziglang", "cc", "-target", target]


def clang_with(sanitizers, folder):
    """Return clang, if it has the sanitizers' run-time libraries, which are a separate package."""
    clang = tool("clang")
    source = folder / "probe.c"
    source.write_text("int main(void) { return 0; }\n")
    link = [clang, f"-fsanitize={sanitizers}", source, "-o", folder / "probe"]
    if subprocess.run(link, capture_output=True).returncode != 0:
        pytest.skip(f"needs clang's run-time library for {sanitizers}")
    return [clang]


def compile_unoptimized(folder):
    """Compile ctopk.c as a user would. With one command for all, a compiler cache can share it."""
    output = folder / "ctopk.o"
    run(*system_cc(), *STRICT_C, "-c", LIBRARY / "ctopk.c", "-o", output)
    return output


def compile_library(folder, cc, *flags, library=LIBRARY):
    """Compile the library as the C tests need it, with warnings as errors."""
    output = folder / "library.o"
    run(*cc, *flags, *STRICT_C, f"-I{library}", "-c", C_TESTS / "library.c", "-o", output)
    return output


def link_c_tests(compiled, cc, *flags, name="tests"):
    """Compile the C tests, and link them with the result of compile_library."""
    sources = sorted(set(C_TESTS.glob("*.c")) - {C_TESTS / "fuzz.c", C_TESTS / "library.c"})
    # The tests themselves need POSIX, and an optimizer to be quick whatever the library has.
    harness = [*WARNINGS, "-std=gnu11", "-O1", f"-I{LIBRARY}"]
    run(*cc, *sources, compiled, *flags, *harness, "-lm", "-o", compiled.with_name(name))
    return compiled.with_name(name)


def build_c_tests(folder, cc, *flags, library=LIBRARY):
    return link_c_tests(
        compile_library(folder, cc, *flags, library=library), cc, *flags, "-pthread"
    )


def run_c_tests(*command, effort, only=(), omit=None, **options):
    """Run suites of the C tests, and return the name of the back end that the library chose.

    Without `only`, they are all that the program lists but those that the pattern `omit` finds.
    """
    listed = only or run(*command, "--list", **options).stdout.split()
    suites = [name for name in listed if not (omit and re.search(omit, name))]
    output = run(*command, effort, *suites, **options).stdout
    print(output)
    lines = [line.split() for line in output.splitlines()]
    assert suites and [line[1] for line in lines if line[0] == "ok"] == suites
    return lines[0][1]


def code_kib(compiled, cc):
    """Return the size of an object file's code, constants and initialized data."""
    size = run(*cc, "-print-prog-name=size").stdout.strip()
    text, data = run(size, compiled).stdout.splitlines()[1].split()[:2]
    kib = (int(text) + int(data)) / 1024
    print(f"{kib:.0f} KiB")
    return kib


def native_isa(has_avx512=sys.platform == "linux"):
    """Return the back end that this CPU should get, from a build that has AVX-512 or not."""
    if MACHINE == "aarch64":
        return "neon"
    cpuinfo = Path("/proc/cpuinfo")
    if not cpuinfo.exists():
        return ctopk.info()["isa"]
    text = cpuinfo.read_text()
    family = re.search(r"AuthenticAMD\ncpu family\s*: (\d+)", text)
    if has_avx512 and family and int(family[1]) >= 26 and "avx512_vbmi2" in text.split():
        return "avx512"
    return "avx2" if "avx2" in text.split() else "scalar"


def symbols(path, *options):
    """Return the names that nm lists for an ELF file, without their versions."""
    lines = run(tool("nm"), *options, path).stdout.splitlines()
    return {line.split()[-1].split("@")[0] for line in lines}
