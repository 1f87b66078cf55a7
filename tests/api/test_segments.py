"""segment_topk."""

from itertools import pairwise

import numpy as np
import oracle
import pytest
import ragged
from arrays import DTYPES, LAYOUTS, ORDERS, PATTERNS, make, pick, seeded
from memory import peak_memory

import ctopk


def check(values, offsets, k, largest=True, nan="greatest", **options):
    got = ctopk.segment_topk(values, offsets, k, largest, nan=nan, **options)
    expected = oracle.segment_topk(values, np.asarray(offsets, np.int64), k, largest, nan)
    oracle.assert_same(got[:2], expected[:2], f"k={k} largest={largest} nan={nan} {options}")
    assert got[2].dtype == np.int64
    assert np.array_equal(got[2], expected[2])


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_segments_of_every_length(dtype, isa):
    rng = seeded(dtype)
    offsets = np.cumsum([0, *rng.permutation([*range(140), 0, 0, 1000, 5000])])
    values = make(rng, offsets[-1], dtype)
    for (largest, nan), k in zip(ORDERS * 2, (1, 3, 10, 16, 17, 100, 2000, 10**6), strict=True):
        check(values, offsets, k, largest, nan)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns_layouts_and_threads(pattern, isa):
    rng = seeded(pattern, isa)
    offsets = np.cumsum(rng.geometric(pick(rng, [0.3, 0.02, 0.002]), 200) - 1)
    values = make(rng, offsets[-1] + 5, pick(rng, DTYPES), pattern)
    values = LAYOUTS[pick(rng, list(LAYOUTS))](values)
    for k in (1, 10, 70):
        check(values, offsets, k, *pick(rng, ORDERS), threads=pick(rng, [1, 2, 7]))


@pytest.mark.parametrize(
    "offsets",
    [[2], [0, 0], [9, 9], (1, 4, 8), range(0, 10, 3), np.arange(10)[::4]]
    + [np.array([0, 5, 9], dtype) for dtype in ("u1", "i4", ">i8", "u8")],
    ids=repr,
)
@pytest.mark.parametrize("k", [0, 2, 10**30])
def test_forms_of_offsets_and_k(offsets, k):
    check(make(seeded(), 9, "f4"), offsets, k)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_masks_omitted_nan_and_ties(dtype, isa):
    rng = seeded(dtype, isa)
    offsets = np.cumsum([2, *rng.permutation([*range(40), 100, 3000])])
    values = make(rng, offsets[-1], dtype)
    for nan, k in (("greatest", 1), ("last", 30), ("omit", 3), ("omit", 10**6)):
        where = rng.random(len(values)) < pick(rng, [0.1, 0.9, 1])
        largest, keep_ties = rng.random(2) < 0.5
        got = ctopk.segment_topk(
            values, offsets, k, largest, nan=nan, where=where, keep_ties=keep_ties
        )
        segments = [start + np.flatnonzero(where[start:stop]) for start, stop in pairwise(offsets)]
        parts = [ragged.choose(values, rows, k, largest, nan, keep_ties) for rows in segments]
        ragged.assert_result(got, values, parts)


def test_masked_entries_do_not_compete():
    values = np.ma.array([1, 9, 3, 4], mask=[0, 1, 0, 1])
    got = ctopk.segment_topk(values, [0, 3, 4], 3)
    assert [part.tolist() for part in got] == [[3, 1], [2, 0], [0, 2, 2]]


def test_nulls_rank_last():
    column = pytest.importorskip("pyarrow").array([None, 5, None, 2**62 + 1, None, None])
    got = ctopk.segment_topk(column, [0, 4, 6], 3, False)
    assert [part.tolist() for part in got] == [
        [5, 2**62 + 1, None, None, None],
        [1, 3, 0, 4, 5],
        [0, 3, 5],
    ]
    assert ctopk.segment_topk(column, [0, 4, 6], 1, keep_ties=True)[1].tolist() == [3, 4, 5]
    assert ctopk.segment_topk(column, [0, 4, 6], 3, nan="omit")[2].tolist() == [0, 2, 2]


@pytest.mark.parametrize("k", [100, 10**6])
def test_giants_share_the_threads_and_their_scratch(k):
    offsets = np.cumsum([0, *[20] * 500, 1_000_000, *[20] * 500, 300_000])
    values = seeded(k).random(offsets[-1], np.float32)
    check(values, offsets, k, threads=64)
    one, many = (peak_memory(ctopk.segment_topk, values, offsets, k, threads=t) for t in (1, 64))
    assert many < 2 * max(one, values.nbytes)


def test_no_values():
    check(np.empty(0), [0, 0, 0], 3)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        ({"offsets": [0, 3, 2]}, ValueError, "must not decrease, but entry 2 is 2, after 3"),
        ({"offsets": [0, 3, 2], "k": 0}, ValueError, "must not decrease"),
        ({"offsets": [0, 5]}, ValueError, "between 0 and 4, but entry 1 is 5"),
        ({"offsets": [5]}, ValueError, "entry 0 is 5"),
        ({"offsets": [-1, 2]}, ValueError, "entry 0 is -1"),
        ({"offsets": np.array([0, 2**63], "u8")}, ValueError, f"entry 1 is {2**63}"),
        ({"offsets": []}, ValueError, "one entry more than there are segments"),
        ({"offsets": [[0, 2]]}, ValueError, "offsets must be 1-D"),
        ({"offsets": [0.0, 2.0]}, TypeError, "integer dtype, not float64"),
        ({"values": np.eye(4)}, ValueError, r"values must be 1-D, not of shape \(4, 4\)"),
        ({"values": [1j, 2j, 3j, 4j]}, TypeError, "not supported"),
        ({"k": -1}, ValueError, "at least 0, not -1"),
        ({"k": 1.5}, TypeError, "k must be an integer"),
        ({"largest": "yes"}, TypeError, "largest must be a bool"),
        ({"nan": "drop"}, ValueError, "'omit'.* not 'drop'"),
        ({"where": [True] * 3}, ValueError, r"has shape \(3,\)"),
        ({"keep_ties": "all"}, TypeError, "keep_ties must be a bool"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
    ],
)
def test_mistakes(mistake, error, message):
    with pytest.raises(error, match=message):
        ctopk.segment_topk(**{"values": [4, 2, 8, 1], "offsets": [0, 2, 4], "k": 1, **mistake})
