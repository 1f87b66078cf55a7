"""The switches that leave parts out: those answer with a status, and the rest is unchanged."""

import pytest
import toolchain
from toolchain import DOWNSTREAM, LIBRARY, PARTS, STRICT_C, linux_only, run, system_cc

pytestmark = [*toolchain.MATRIX, pytest.mark.xdist_group("switches")]


def answers(folder, *flags):
    """Return the lines of parts.c, as pairs of the parts needed and the answer."""
    common = [*system_cc(), *STRICT_C, f"-I{LIBRARY}"]
    run(*common, *flags, "-c", LIBRARY / "ctopk.c", cwd=folder)
    run(*common, DOWNSTREAM / "parts.c", "ctopk.o", "-pthread", cwd=folder)
    return [line.split(": ") for line in run(folder / "a.out").stdout.splitlines()]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    lines = answers(tmp_path_factory.mktemp("whole"))
    assert not {"left-out", "failed"} & {answer for _, answer in lines}
    assert {part for needs, _ in lines for part in needs.split()} == set(PARTS)
    return lines


def without(parts, whole):
    return [
        [needs, "left-out" if set(parts) & set(needs.split()) else answer]
        for needs, answer in whole
    ]


# Between them: each part alone, and each width as the only one (4 bytes is below).
@pytest.mark.parametrize(
    "parts",
    [*PARTS, "2_BYTE 4_BYTE 8_BYTE", "1_BYTE 4_BYTE 8_BYTE", "1_BYTE 2_BYTE 4_BYTE"],
)
def test_leaving_out(parts, whole, tmp_path):
    flags = [f"-DCTOPK_NO_{part}" for part in parts.split()]
    assert answers(tmp_path, *flags) == without(parts.split(), whole)


@linux_only
def test_topk_of_4_byte_types_alone_is_small(whole, tmp_path):
    expected = without(set(PARTS) - {"4_BYTE"}, whole)
    assert answers(tmp_path, "-O2", *toolchain.TOPK_OF_4_BYTES) == expected
    assert toolchain.code_kib(tmp_path / "ctopk.o", system_cc()) < 256
