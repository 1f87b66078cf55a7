"""What was made with release 0.1.0 keeps working. The files in tests/data never change."""

import operator
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import toolchain

import ctopk

RELEASE = Path(__file__).parents[1] / "data" / "release-0.1.0"

# The dtype, shape and axis of the whole input; k, largest and nan; the spans that were pushed.
STREAMS = {
    "nothing pushed": ("f4", (40,), -1, 3, True, "greatest", []),
    "an empty block": ("i2", (2, 40), 1, 3, True, "greatest", [(0, 0)]),
    "fewer than k": ("f8", (40,), 0, 12, False, "greatest", [(0, 5)]),
    "a huge k": ("u8", (40,), -1, 10**40, True, "greatest", [(0, 25)]),
    "k of 0": ("i4", (3, 40), -1, 0, True, "greatest", [(0, 25)]),
    "gaps": ("f2", (2, 40, 3), 1, 4, True, "last", [(30, 35), (0, 9), (15, 20)]),
    "NaN first": ("f4", (3, 40), -1, 9, True, "greatest", [(10, 40)]),
    "flattened": ("i1", (40,), None, 5, False, "greatest", [(0, 20), (20, 30)]),
    "bools": ("?", (40, 2), 0, 6, False, "greatest", [(5, 30)]),
    "times": ("M8[ms]", (40,), 0, 25, True, "last", [(0, 30)]),
    "big-endian": (">i4", (2, 40), -1, 5, True, "greatest", [(0, 21)]),
}


def whole_input(dtype, shape):
    a = (np.arange(np.prod(shape)).reshape(shape) * 37 % 11).astype(dtype)
    if a.dtype.kind in "fM":
        a.reshape(-1)[::7] = np.array("NaT" if a.dtype.kind == "M" else "nan", dtype)
    return a


@pytest.fixture
def stored():
    return pickle.loads((RELEASE / "objects.pickle").read_bytes())


@pytest.mark.parametrize("name", STREAMS)
def test_its_accumulators_load_and_carry_on(name, stored):
    dtype, shape, axis, k, largest, nan, spans = STREAMS[name]
    a, accumulator = whole_input(dtype, shape), stored[name]
    for at in range(40):
        block = a.take([at], axis)
        if any(start <= at < stop for start, stop in spans):
            with pytest.raises(ValueError, match="overlap"):
                accumulator.push(block, at)
        else:
            accumulator.push(block, at)
    expected = ctopk.topk(a, min(k, 40), axis, largest, nan=nan)
    for got, wanted in zip(accumulator.result(), expected, strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_its_results_and_functions_load(stored):
    assert stored["result"].indices == [4] and type(stored["result"]) is ctopk.TopK
    assert stored["functions"] == [ctopk.topk, ctopk.argsort, ctopk.segment_topk]


@pytest.mark.parametrize(
    ("module", "name"),
    [
        *(("_core", name) for name in ("group_topk", "info", "sample", "top_p")),
        ("_sources", "get_include"),
        ("_accumulator", "Accumulator.merge"),
        ("_accumulator", "Accumulator.result"),
        ("_core", "Stream.push"),
    ],
)
def test_functions_load_from_where_it_had_them(module, name):
    loaded = pickle.loads(b"\x80\x04" + f"cctopk.{module}\n{name}\n.".encode())
    assert loaded is operator.attrgetter(name.replace("Stream", "Accumulator"))(ctopk)
    assert pickle.loads(pickle.dumps(loaded)) is loaded


class TestItsHeader:
    pytestmark = toolchain.MARKS

    def test_a_program_links_and_runs(self, tmp_path):
        cc, program = toolchain.system_cc(), tmp_path / "program.o"
        toolchain.run(*cc, *toolchain.STRICT_C, "-c", RELEASE / "program.c", "-o", program)
        functions = re.findall(r"(?m)^#define (ctopk_\w+)", (RELEASE / "ctopk.h").read_text())
        assert len(functions) == 20
        assert all(name.encode() + b"\0" in program.read_bytes() for name in functions)
        library = toolchain.LIBRARY / "ctopk.c"
        toolchain.run(*cc, program, library, "-pthread", "-o", tmp_path / "program")
        toolchain.run(tmp_path / "program")

    def test_its_numbers_are_unchanged(self):
        def numbers(header):
            return set(re.findall(r"(CTOPK_\w+)(?: =)? (\d+)u?\b", header.read_text()))

        old = numbers(RELEASE / "ctopk.h")
        assert len(old) == 42 and old <= numbers(toolchain.LIBRARY / "ctopk.h")
