"""Checks that the C tests can see inside the library: between its buffers, and each primitive."""

import re

import pytest
import toolchain
from toolchain import C_TESTS, LIBRARY, ROOT, run

pytestmark = toolchain.MARKS


@pytest.mark.parametrize("compiler", ["system", "clang"])
def test_an_overrun_between_two_buffers_of_the_arena_is_caught(compiler, tmp_path):
    cc = toolchain.clang_with("address", tmp_path) if compiler == "clang" else toolchain.system_cc()
    source, program = ROOT / "tests/builds/arena_overrun.c", tmp_path / "overrun"
    run(*cc, "-std=c11", "-fsanitize=address", f"-I{LIBRARY}", source, "-o", program)
    # Without a red zone, the byte after a buffer of whole cache lines belongs to the next one.
    for size in (13, 64):
        run(program, size, size - 1)
        for at in (size, size + 63):
            assert "AddressSanitizer: use-after-poison" in run(program, size, at, status=1).stderr


def test_every_primitive_has_a_check():
    declared = re.findall(r"#define (v_\w+)", (LIBRARY / "isa" / "primitives.h").read_text())
    checked = re.findall(r"\b(v_\w+)\(", (C_TESTS / "primitives.h").read_text())
    assert set(declared) == set(checked)
