"""Inputs made to mislead the methods that go by part of a key, or by a stand-in for an element."""

import itertools
import tracemalloc

import arrays
import numpy as np
import pytest
from oracle import check_topk

import ctopk

pytestmark = pytest.mark.usefixtures("isa")

RULES = list(itertools.product([True, False], ["greatest", "last"]))


def check_every_rule(a, k, axis=-1, **options):
    for largest, nan in RULES:
        check_topk(a, k, axis, largest, nan, **options)


def oddities(dtype):
    """Zeros, infinities, and the NaNs with the least and the greatest payload, of both signs."""
    unsigned = np.dtype(f"u{np.dtype(dtype).itemsize}")
    infinity = int(np.array(np.inf, dtype).view(unsigned))
    sign = 1 << (8 * unsigned.itemsize - 1)
    sizes = [0, 1, infinity, infinity + 1, sign - 1]
    return np.array([size | bit for size in sizes for bit in (0, sign)], unsigned).view(dtype)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("n", [300, 17_000])
def test_the_best_when_two_elements_break_a_run_of_one_sign(dtype, sign, n):
    rng = np.random.default_rng(n)
    odd = np.concatenate([oddities(dtype), np.array([-sign], dtype)])
    pairs = list(itertools.product(odd, repeat=2))[:: 1 if n < 1000 else 5]
    # Ordinary lanes in between keep the search betting on the sign.
    a = (sign * (1 + rng.random((3 * len(pairs), n)))).astype(dtype)
    for lane, pair in zip(a[2::3], pairs, strict=True):
        lane[np.sort(rng.choice(n, 2, replace=False))] = np.array(pair, dtype)
    check_every_rule(a, 1)
    check_every_rule(a[:, ::-1], 1)


@pytest.mark.parametrize("dtype", ["i8", "u8", "M8[ns]"])
@pytest.mark.parametrize("first", [0, 5, -(2**31), 2**40, 2**63 - 1, 2**63 - 2**31, -(2**63)])
def test_the_best_of_close_integers_when_two_are_about_32_bits_away(dtype, first):
    rng = np.random.default_rng(0)
    steps = [sign * (2**bits + by) for sign in (1, -1) for bits in (31, 32) for by in (-1, 0, 1)]
    pairs = list(itertools.combinations_with_replacement(steps, 2))
    a = rng.integers(0, 50, (3 * len(pairs), 700))
    a[:, 0] = 0
    for lane, pair in zip(a[2::3], pairs, strict=True):
        lane[1 + rng.choice(len(lane) - 1, 2, replace=False)] = pair
    for sign in (1, -1):
        lanes = (sign * a + np.int64(first)).view(dtype)
        check_every_rule(lanes, 1)
        check_every_rule(lanes[:, ::-1], 1)


@pytest.mark.parametrize("dtype", ["i4", "i8", "f4", "f8"])
@pytest.mark.parametrize("width", [3, 1000, 2**16])
@pytest.mark.parametrize("share", [0.004, 0.2])
def test_sorted_rows_of_a_cluster_with_outliers_near_and_far(dtype, width, share):
    rng = np.random.default_rng(width)
    bits = np.dtype(f"i{dtype[1]}")
    far = rng.integers(np.iinfo(bits).min, np.iinfo(bits).max, (200, 500), bits)
    far >>= rng.integers(0, 8 * bits.itemsize, far.shape, bits) * (rng.random(far.shape) < 0.5)
    near = rng.integers(0, width, far.shape, bits)
    a = np.ones(1, dtype).view(bits) + np.where(rng.random(far.shape) < share, far, near)
    check_every_rule(a.view(dtype), a.shape[1])


def tied_floats(rng, shape):
    return np.round(rng.standard_normal(shape), 1).astype("f4")


def tied_but_for_the_last_bit(rng, shape):
    return (tied_floats(rng, shape).view("u4") + (rng.random(shape) < 0.02)).view("f4")


def mostly_oddities(rng, shape):
    return rng.choice(oddities("f4"), shape)


def few_oddities(rng, shape):
    return np.where(rng.random(shape) < 0.03, mostly_oddities(rng, shape), tied_floats(rng, shape))


def floats_around_one(rng, shape):
    return (np.float32(1).view("i4") + rng.integers(-300, 300, shape)).astype("i4").view("f4")


def integers_around_zero(rng, shape):
    return rng.integers(-2, 2, shape, "i4") + 900 * (rng.random(shape) < 0.01).astype("i4")


def integers_with_outliers(rng, shape):
    outliers = rng.integers(-(2**31), 2**31, shape)
    return np.where(rng.random(shape) < 0.01, outliers, rng.integers(0, 999, shape)).astype("i4")


def unsigned_that_grow_from_lane_to_lane(rng, shape):
    return (rng.integers(0, 999, shape) + 2**18 * np.arange(shape[0])[:, None]).astype("u4")


@pytest.mark.parametrize(
    "make",
    [
        tied_floats,
        tied_but_for_the_last_bit,
        mostly_oddities,
        few_oddities,
        floats_around_one,
        integers_around_zero,
        integers_with_outliers,
        unsigned_that_grow_from_lane_to_lane,
    ],
)
@pytest.mark.parametrize(("n", "k"), [(20, 2), (100, 8), (250, 19)])
def test_many_short_lanes_whose_keys_lose_bits_to_the_index(make, n, k):
    rng = np.random.default_rng(k)
    a = make(rng, (301, n))
    check_every_rule(a, k)
    check_every_rule(a.T.copy(), k, 0)
    check_every_rule(a, k, where=rng.random(a.shape) < 0.5)


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "f4", "f8"])
@pytest.mark.parametrize(("n", "k"), [(7, 3), (60, 1), (60, 40), (700, 9)])
def test_hidden_elements_among_real_ones_that_are_as_bad_as_can_be(dtype, n, k):
    rng = np.random.default_rng(n)
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        values = oddities(dtype)
    else:
        limits = np.iinfo("u1" if dtype.kind == "b" else dtype)
        values = np.array([limits.min, 1, limits.max]).astype(dtype)
    a = rng.choice(values, (70, n))
    shown = rng.random(a.shape) < np.linspace(0, 2 * k / n, len(a))[:, None]
    check_every_rule(a, k, where=shown)
    check_every_rule(a[:, ::-1], k, where=shown)
    check_every_rule(a.T.copy(), k, 0, where=shown.T.copy())


@pytest.mark.parametrize("pattern", ["mixed", "few values", "ascending", "descending"])
def test_an_unsorted_half_of_a_long_lane_is_filtered_and_not_loaded(pattern):
    a, k = arrays.make(arrays.seeded(pattern), 2**21, "f4", pattern), 2**20
    best = ctopk.topk(a, k)
    for threads in (1, 3):
        found = ctopk.topk(a, k, sorted=False, threads=threads)
        assert np.array_equal(np.sort(found.indices), np.sort(best.indices))
    peaks = []
    for count in (k, k + 1):
        tracemalloc.start()
        ctopk.topk(a, count, sorted=False, threads=1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[0] < 0.9 * peaks[1]
