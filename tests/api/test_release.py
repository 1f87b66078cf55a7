"""What was made with an earlier release keeps working. The files in tests/data never change."""

import pickle
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest
import toolchain

import ctopk

# Two releases call themselves 0.1.0. The second added groups, sampling and cancellation.
DATA = Path(__file__).parents[1] / "data"
FIRST = DATA / "release-0.1.0-first-c6f2164"
SECOND = DATA / "release-0.1.0-second-6d2678a"
IDS = ["first", "second"]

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


def load(path):
    return pickle.loads(path.read_bytes())


@pytest.fixture(params=[FIRST, SECOND], ids=IDS)
def release(request):
    return request.param


@pytest.fixture
def stored(release):
    return load(release / "objects.pickle")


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


@pytest.mark.parametrize("protocol", range(6))
def test_its_accumulators_load_from_every_protocol(protocol):
    accumulator = pickle.loads(load(SECOND / "protocols.pickle")[protocol])
    accumulator.push([8])  # after 4, 9, 2, 9 and 7
    assert [array.tolist() for array in accumulator.result()] == [[9, 9, 8], [1, 3, 5]]


def test_its_results_equal_those_of_the_same_calls_today():
    a = whole_input("f4", (40,))
    logits = np.nan_to_num(a)
    today = {
        "topk": ctopk.topk(a, 9),
        "segment_topk": ctopk.segment_topk(a, [0, 3, 3, 40], 4, nan="omit", keep_ties=True),
        "group_topk": ctopk.group_topk(a, np.array(list("abca") * 10), 2, nan="last"),
        "top_p": ctopk.top_p(logits.reshape(2, 20), 0.9, temperature=2),
        "sample": ctopk.sample(logits.reshape(8, 5), temperature=4, uniform=np.arange(8) / 8),
    }
    results = load(SECOND / "results.pickle")
    assert results.keys() == today.keys()
    for name, result in results.items():
        assert isinstance(today[name], type(result))
        for got, wanted in zip(today[name], result, strict=True):
            np.testing.assert_array_equal(got, wanted, strict=True)


# A pickle of each public function, class and method, under its "module:name".
NAMES = load(SECOND / "names.pickle")
PACKAGES = {
    "ctopk.dask": "dask",
    "ctopk.onnx": "onnx",
    "ctopk.sparse": "scipy",
    "ctopk.torch": "torch",
}


@pytest.mark.parametrize("name", NAMES)
def test_its_public_names_load_as_those_of_today(name):
    module = name.split(":")[0]
    if module in PACKAGES:
        pytest.importorskip(PACKAGES[module])
    loaded = pickle.loads(NAMES[name])
    assert loaded is pkgutil.resolve_name(name)
    assert pickle.loads(pickle.dumps(loaded)) is loaded


def test_its_cython_declarations_are_all_still_there(release):
    def declarations(path):
        """Each with its white space evened out, and after the line that opens its block."""
        code = re.sub(r"#.*", "", path.read_text())
        found, block = set(), ""
        for line in re.sub(r",\n", ",", code).splitlines():
            words = " ".join(line.split())
            if words.endswith(":"):
                block = words
            elif words:
                found.add((block if line.startswith(8 * " ") else "", words))
        return found

    old = declarations(release / "capi.pxd")
    assert len(old) > 80
    assert old - declarations(Path(ctopk.__file__).with_name("capi.pxd")) == set()


class TestItsHeader:
    pytestmark = toolchain.MARKS

    @pytest.mark.parametrize(("release", "count"), [(FIRST, 20), (SECOND, 27)], ids=IDS)
    def test_a_program_links_and_runs(self, release, count, tmp_path):
        cc, program = toolchain.system_cc(), tmp_path / "program.o"
        toolchain.run(*cc, *toolchain.STRICT_C, "-c", release / "program.c", "-o", program)
        functions = re.findall(r"(?m)^#define (ctopk_\w+)", (release / "ctopk.h").read_text())
        assert len(functions) == count
        assert all(name.encode() + b"\0" in program.read_bytes() for name in functions)
        library = toolchain.compile_unoptimized(tmp_path)
        toolchain.run(*cc, program, library, "-pthread", "-o", tmp_path / "program")
        toolchain.run(tmp_path / "program")

    @pytest.mark.parametrize(("release", "count"), [(FIRST, 42), (SECOND, 50)], ids=IDS)
    def test_its_numbers_are_unchanged(self, release, count):
        def numbers(header):
            return set(re.findall(r"(CTOPK_\w+)(?: =)? (\d+)u?\b", header.read_text()))

        old = numbers(release / "ctopk.h")
        assert len(old) == count and old <= numbers(toolchain.LIBRARY / "ctopk.h")
