"""What was stored with an earlier release still loads. The files in tests/data never change."""

import pickle
from pathlib import Path

import numpy as np
import pytest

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


def test_its_results_load(stored):
    assert stored["result"].indices == [4] and type(stored["result"]) is ctopk.TopK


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
