"""`kth` of arrays is the last entry of a stable sort's first k."""

import arrays
import numpy as np
import oracle
import pytest

import ctopk

# One for each method of the library, along the middle axis, with lanes that lie apart and together.
SHAPES = [(1, 31, 70), (20, 9, 1), (2, 1500, 1), (1, 3000, 5), (2, 20_000, 1), (1, 12_000, 3)]


def check(a, k, axis, largest=True, nan="greatest", where=None, **options):
    got = ctopk.kth(a, k, axis, largest, nan=nan, where=where, **options)
    if nan == "omit":
        with np.errstate(invalid="ignore"):
            where, nan = (a == a) & (True if where is None else where), "last"
    if axis is None:
        where = None if where is None else np.broadcast_to(where, a.shape).ravel()
        a, axis = a.ravel(), 0
    values, indices = oracle.topk(a, k, axis, largest, nan, where)
    assert np.array_equal(got.indices, indices.take(-1, axis)) and got.indices.dtype == np.int64
    assert np.array_equal(oracle.bits(got.values), oracle.bits(values.take(-1, axis)))


@pytest.mark.parametrize("dtype", arrays.DTYPES, ids=str)
@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_it_is_the_last_entry_of_topk(dtype, shape, isa):
    rng = arrays.seeded(dtype, shape)
    for pattern in ("mixed", "specials", *(arrays.pick(rng, list(arrays.PATTERNS)) for _ in "abc")):
        a, n = arrays.make(rng, shape, dtype, pattern, 1), shape[1]
        k = arrays.pick(rng, [1, 2, n, n - 1, *rng.integers(1, n + 1, 4)])
        where = arrays.pick(rng, [None, rng.random(shape) < 0.7, rng.random((n, 1)) < 0.7])
        nan = arrays.pick(rng, ["greatest", "last", "omit"])
        check(a, k, 1, rng.random() < 0.5, nan, where)


@pytest.mark.parametrize("layout", arrays.LAYOUTS)
@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_layouts(layout, axis):
    rng = arrays.seeded(layout, axis)
    for dtype in arrays.ONE_OF_EACH_WIDTH:
        a = arrays.LAYOUTS[layout](arrays.make(rng, (7, 300, 6), dtype))
        n = a.size if axis is None else a.shape[axis]
        check(a, n // 2, axis, where=rng.random((300, 1)) < 0.8)
        check(a, n // 3 + 1, axis, False)
        assert axis is None or ctopk.kth(a, 1, axis).values.dtype == a.dtype


@pytest.mark.parametrize("threads", [2, 5])
@pytest.mark.parametrize("shape", [(1, 3_000_000), (3, 1_000_000), (100_000, 30)])
def test_threads_change_nothing(shape, threads):
    a = arrays.seeded(shape).integers(1000, size=shape).astype(np.float32)
    k = shape[1] // 3
    expected = [part[:, -1] for part in ctopk.topk(a, k)]
    oracle.assert_same(ctopk.kth(a, k, threads=threads), expected)


@pytest.mark.parametrize("dtype", ["i2", "f4", "i8"])
@pytest.mark.parametrize("threads", [1, 3])
def test_ties_in_many_blocks_of_a_long_lane(dtype, threads):
    rng = arrays.seeded(dtype)
    a = rng.integers(30_000, size=(1_200_000, 2)).astype(dtype)
    order = np.argsort(a, 0, kind="stable")
    for k in rng.integers(len(a) // 10, len(a), 6):
        assert (ctopk.kth(a, k, 0, False, threads=threads).indices == order[k - 1]).all()
        assert ctopk.kth(a[:, 0].copy(), k, 0, False, threads=threads).indices == order[k - 1, 0]


@pytest.mark.parametrize("axis", [1, -1, None])
def test_both_sides_of_the_k_up_to_which_topk_does_the_work(axis):
    a = arrays.make(arrays.seeded(0), (3, 2000), "f4")
    for k in range(1, 60):
        check(a, k, axis, where=np.arange(2000) % 3 > 0)


def test_one_lane_gives_scalars():
    found = ctopk.kth([4, 9, 6, 9], np.array([2]))
    assert type(found) is ctopk.TopK and found == (9, 3)
    assert all(isinstance(part, np.generic) for part in found)
    assert ctopk.kth(5.0, 1, None) == (5, 0)
    assert ctopk.kth(np.empty((0, 3)), 2).indices.shape == (0,)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((0,), {}, ValueError, "between 1 and 3, .* it counts from 1"),
        ((4,), {}, ValueError, "between 1 and 3, the length of the axis, not 4"),
        ((1.0,), {}, TypeError, "k must be an integer"),
        ((1, 2), {}, np.exceptions.AxisError, "axis 2"),
        ((1, False), {}, TypeError, "axis must be an integer"),
        ((1, 0, "yes"), {}, TypeError, "largest must be a bool"),
        ((1,), {"nan": "propagate"}, ValueError, "nan must be 'omit', 'greatest' or 'last'"),
        ((1,), {"where": [True] * 4}, ValueError, "where must broadcast"),
    ],
)
def test_bad_arguments(arguments, options, error, message):
    with pytest.raises(error, match=message):
        ctopk.kth(np.ones((2, 3)), *arguments, **options)
