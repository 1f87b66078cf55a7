"""Runs the C tests in tests/c on each CPU and system: natively, emulated, or only compiled."""

import os
import re
import sys
from pathlib import Path

import pytest
import toolchain
from toolchain import (
    C_TESTS,
    EAGER_THREADS,
    EMULATED,
    EXTENSION,
    MACHINE,
    MOST_KIB,
    SHORT_STEPS,
    THREADED,
    code_kib,
    compile_library,
    link_c_tests,
    linux_only,
    run,
    run_c_tests,
    tool,
)

pytestmark = toolchain.MARKS
matrix = pytest.mark.matrix

# These take long at any effort, so the short runs leave them out.
LENGTHY = "^(lengths|tails|regimes|stack|cancel)$"


def run_emulated(program, machine, cpu, **options):
    command = [tool(f"qemu-{machine}"), "-cpu", cpu, program]
    if "only" not in options:
        run_c_tests(*command, effort=1, only=["threads"])
    return run_c_tests(*command, omit=THREADED, **options)


def build_static(folder, machine, *flags):
    cc = toolchain.gcc_for(machine)
    return toolchain.build_c_tests(folder, cc, *flags, "-static", EMULATED, EAGER_THREADS)


@pytest.mark.xdist_group("native")
class TestThisMachine:
    @pytest.fixture(scope="class")
    @staticmethod
    def compiled(tmp_path_factory):
        return compile_library(tmp_path_factory.mktemp("native"), toolchain.system_cc(), "-O2")

    def test_natively(self, compiled):
        program = link_c_tests(compiled, toolchain.system_cc(), "-pthread")
        effort = int(os.environ.get("CTOPK_TEST_EFFORT", "5"))
        assert run_c_tests(program, effort=effort) == toolchain.native_isa()

    @linux_only
    def test_size(self, compiled):
        assert code_kib(compiled, toolchain.system_cc()) < MOST_KIB


@matrix
@linux_only
def test_emulated_aarch64(tmp_path):
    program = build_static(tmp_path, "aarch64", "-O2")
    assert code_kib(tmp_path / "library.o", toolchain.gcc_for("aarch64")) < MOST_KIB
    assert run_emulated(program, "aarch64", "cortex-a53", effort=10) == "neon"


@matrix
@linux_only
def test_one_x86_64_binary_with_and_without_avx2(tmp_path):
    # On x86-64, a compiler cache has this very library from the native test.
    cc = toolchain.system_cc() if MACHINE == "x86_64" else toolchain.gcc_for("x86_64")
    compiled = compile_library(tmp_path, cc, "-O2")
    program = link_c_tests(compiled, cc, "-static", EMULATED, "-pthread")
    assert code_kib(compiled, cc) < MOST_KIB
    assert run_emulated(program, "x86_64", "Nehalem", effort=2) == "scalar"
    # AVX alone; then AVX2 under a system that does not save its registers.
    for cpu in ["SandyBridge", "Haswell,-xsave"]:
        assert run_emulated(program, "x86_64", cpu, effort=1, only=["random"]) == "scalar"
    # On an x86-64 host the native build has tested AVX2 already.
    scope = {"effort": 1, "only": ["random"]} if MACHINE == "x86_64" else {"effort": 10}
    assert run_emulated(program, "x86_64", "Haswell", **scope) == "avx2"


@matrix
@linux_only
def test_emulated_32_bit_x86(tmp_path):
    run_emulated(build_static(tmp_path, "i686", "-O2", EXTENSION), "i386", "max", effort=2)


@matrix
@linux_only
def test_emulated_big_endian_s390x(tmp_path):
    command = [tool("qemu-s390x"), build_static(tmp_path, "s390x", "-O1", SHORT_STEPS, EXTENSION)]
    run_c_tests(*command, effort=1, omit=f"{THREADED}|{LENGTHY}")


@matrix
@linux_only
def test_webassembly(tmp_path):
    pytest.importorskip("wasmtime")
    tool("wasm-ld")
    if not Path("/usr/include/wasm32-wasi").is_dir():
        pytest.skip("needs wasi-libc")
    cc = [tool("clang"), "--target=wasm32-wasi"]
    flags = [EMULATED, f"-I{C_TESTS / 'ports' / 'wasi'}"]
    for part in ("signal", "process-clocks"):
        flags += [f"-D_WASI_EMULATED_{part.upper().replace('-', '_')}", f"-lwasi-emulated-{part}"]
    program = link_c_tests(compile_library(tmp_path, cc, "-O2"), cc, *flags)
    command = [sys.executable, Path(toolchain.__file__).with_name("wasi.py"), program]
    assert run_c_tests(*command, effort=1, omit=f"{THREADED}|{LENGTHY}|rewrite") == "scalar"


@matrix
@linux_only
def test_unoptimized_mingw_assumes_no_alignment_of_vectors(tmp_path):
    """Debian's MinGW is patched to assume none, so the GCC for Linux poses as another."""
    cc = toolchain.gcc_for("x86_64")
    objdump = run(*cc, "-print-prog-name=objdump").stdout.strip()
    code = run(
        objdump, "-d", compile_library(tmp_path, cc, "-O0", "-D__MINGW64__", "-U__ELF__")
    ).stdout
    moves = set(re.findall(r"\b(vmov\w+) .*ymm", code))
    assert "vmovdqu" in moves and not moves & {"vmovdqa", "vmovaps", "vmovapd"}


@matrix
@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
@pytest.mark.parametrize("system", ["windows-gnu", "macos", "linux-musl"])
def test_compiles_for(machine, system, tmp_path):
    flags = [*toolchain.STRICT_C, "-O0", "-g0", "-fno-sanitize=undefined"]
    source, output = toolchain.LIBRARY / "ctopk.c", tmp_path / "ctopk.o"
    run(*toolchain.zig_for(f"{machine}-{system}"), *flags, "-c", source, "-o", output)
    assert b"ctopk_segment_topk" in output.read_bytes()


@matrix
@pytest.mark.parametrize("machine", ["_M_X64", "_M_ARM64"])
def test_msvc_would_see_no_gnu_extensions(machine, tmp_path):
    """MSVC cannot run here, so read what the preprocessor leaves when it poses as MSVC."""
    for source in toolchain.LIBRARY.rglob("*.[ch]"):
        for header in re.findall(r"#\s*include\s*<(.+)>", source.read_text()):
            (tmp_path / header).parent.mkdir(exist_ok=True)
            (tmp_path / header).write_text(f"included {header}\n")
    pose = ["--target=" + {"_M_X64": "x86_64", "_M_ARM64": "aarch64"}[machine] + "-pc-windows-msvc"]
    pose += ["-undef", "-D_MSC_VER=1930", "-D_WIN32", "-D_WIN64", f"-D{machine}=1"]
    flags = ["-E", "-P", "-nostdinc", f"-I{tmp_path}", *pose]
    text = run(tool("clang"), *flags, toolchain.LIBRARY / "ctopk.c").stdout
    assert "_beginthreadex" in text
    gnu = r"__builtin_\w+|__attribute__|__asm__|__typeof__|__int128|__atomic_\w+|__sync_\w+"
    posix = r"pthread\w*|unistd\.h|cpuid\.h|stdatomic\.h"
    assert set(re.findall(f"{gnu}|{posix}", text)) == set()
