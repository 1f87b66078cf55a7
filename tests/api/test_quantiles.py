"""`quantile` and `median` of arrays, against NumPy's."""

import fractions
import itertools
import math
import sys
import tracemalloc
import warnings
from decimal import Decimal

import arrays
import numpy as np
import oracle
import pytest

import ctopk

METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]
NUMBERS = [dtype for dtype in arrays.DTYPES if dtype.kind in "iuf"]
# One for each method of the library, along the last axis.
SHAPES = [(40, 31), (9, 8), (3, 2000), (2, 30_000)]
# Earlier versions let a Python number decide the dtype, or round q to that of the input.
HAS_WEAK_Q = np.lib.NumpyVersion(np.__version__) >= "2.4.0"


def quietly(function, *arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        return function(*arguments, **options)


def nanquantile(a, q, axis, **options):
    """NumPy's. It loops over lanes in Python, so for many this calls `np.quantile` instead, once
    for all the lanes that have equally many numbers."""
    axes = tuple(np.arange(a.ndim) if axis is None else np.atleast_1d(axis))
    n = math.prod(a.shape[i] for i in axes)
    if a.size <= 200 * n:
        if isinstance(axis, tuple) and np.ndim(q):  # some versions misplace q's axis
            return np.stack([np.nanquantile(a, f, axis, **options) for f in q])
        return np.nanquantile(a, q, axis, **options)
    lanes = np.sort(np.moveaxis(a, axes, range(-len(axes), 0)).reshape(-1, n))
    counts, result = (lanes == lanes).sum(1), np.full((*np.shape(q), len(lanes)), np.nan)
    for count in np.unique(counts[counts > 0]):
        alike = counts == count
        result[..., alike] = np.quantile(lanes[alike, :count], q, 1, method=options["method"])
    return result.reshape(np.shape(q) + a.sum(axes, keepdims=options["keepdims"]).shape)


def random_shape(rng):
    shape = rng.integers(1, 7, rng.integers(1, 5))
    shape[rng.integers(len(shape))] = arrays.pick(rng, [1, 2, 9, 40, 150, 700])
    return tuple(shape.tolist()) if rng.random() < 0.9 else (2, 9001, 3)


def random_axis(rng, ndim):
    some = tuple(
        (rng.permutation(ndim)[: rng.integers(ndim + 1)] - ndim * rng.integers(2)).tolist()
    )
    return arrays.pick(rng, [None, int(rng.integers(-ndim, ndim)), some or None])


def random_q(rng):
    several = rng.choice([0, 1, 0.5, 0.1, 0.3, 1 / 3, *rng.random(4)], rng.integers(1, 9))
    return arrays.pick(rng, [float(several[0]), several, several.tolist()])


def tame(rng, shape, dtype):
    """Values on which NumPy's own arithmetic does not overflow."""
    levels = rng.random(shape) if rng.random() < 0.7 else rng.integers(4, size=shape) / 3
    return (levels * 120 - (0 if dtype.kind == "u" else 60)).astype(dtype)


def assert_close(got, expected, dtype):
    assert np.shape(got) == np.shape(expected)
    tolerance = 240 * np.finfo(dtype if dtype.kind == "f" else np.float64).eps
    np.testing.assert_allclose(
        np.asarray(got, float), np.asarray(expected, float), rtol=0, atol=tolerance
    )


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("dtype", NUMBERS, ids=str)
def test_quantile_is_numpys(dtype, method, isa):
    rng = arrays.seeded(dtype, method, isa)
    for _ in range(13):
        a = tame(rng, random_shape(rng), dtype)
        q, axis, keepdims = random_q(rng), random_axis(rng, a.ndim), rng.random() < 0.3
        omits = rng.random() < 0.4
        if dtype.kind == "f":
            a[rng.random(a.shape) < arrays.pick(rng, [0, 0, 0.001, 0.3])] = np.nan
        stored = arrays.LAYOUTS[arrays.pick(rng, list(arrays.LAYOUTS))](a)
        options = {"method": method, "keepdims": keepdims}
        got = ctopk.quantile(stored, q, axis, nan="omit" if omits else "propagate", **options)
        theirs = nanquantile if omits else np.quantile
        expected = quietly(theirs, a.astype(np.float64), q, axis, **options)
        assert_close(got, expected, got.dtype)
        if method in ("lower", "higher", "nearest"):
            assert np.array_equal(got, expected, equal_nan=True)
        if HAS_WEAK_Q:
            own = quietly(np.quantile, a, q, axis, **options)
            assert got.dtype == own.dtype and type(got) is type(own)


@pytest.mark.parametrize("dtype", [*NUMBERS, np.dtype(bool)], ids=str)
def test_median_is_numpys_to_the_bit(dtype, isa):
    rng = arrays.seeded(dtype, isa)
    for _ in range(30):
        a = tame(rng, random_shape(rng), dtype)
        axis, keepdims = random_axis(rng, a.ndim), rng.random() < 0.3
        if dtype.kind == "f":
            a = arrays.sprinkle(rng, a.ravel(), np.array([np.inf, -np.inf]), 0.3).reshape(a.shape)
            a[rng.random(a.shape) < arrays.pick(rng, [0, 0.001, 0.3])] = np.nan
        stored = arrays.LAYOUTS[arrays.pick(rng, list(arrays.LAYOUTS))](a)
        got = ctopk.median(stored, axis, keepdims=keepdims)
        expected = quietly(np.median, a, axis, keepdims=keepdims)
        assert type(got) is type(expected) and got.dtype == expected.dtype
        assert np.array_equal(got, expected, equal_nan=dtype.kind == "f")
        if dtype.kind == "f":
            expected = quietly(np.nanmedian, a.astype(np.float64), axis).astype(dtype)
            assert np.array_equal(ctopk.median(stored, axis, nan="omit"), expected, equal_nan=True)


@pytest.mark.parametrize("dtype", arrays.DTYPES, ids=str)
@pytest.mark.parametrize("pattern", arrays.PATTERNS)
def test_the_neighbours_are_those_of_a_sort(dtype, pattern):
    rng = arrays.seeded(dtype, pattern)
    for shape in SHAPES:
        a, q = arrays.make(rng, shape, dtype, pattern), rng.random(rng.integers(1, 4))
        with np.errstate(invalid="ignore"):
            where = (a == a) & (rng.random(shape) < arrays.pick(rng, [2, 0.5]))
        a, where = a[where.any(1)], where[where.any(1)]
        ranked = np.take_along_axis(a, oracle.order(a, 1, False, where=where), 1)
        position = q[:, None] * (where.sum(1) - 1)
        for method, rounded in (("lower", np.floor), ("higher", np.ceil), ("nearest", np.rint)):
            got = ctopk.quantile(a, q, 1, method=method, where=where)
            assert got.dtype == dtype
            assert (got == ranked[np.arange(len(a)), rounded(position).astype(int)]).all()


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("count", [1, 5, 300])
def test_long_lanes_with_any_number_of_fractions(count, threads):
    rng = arrays.seeded(count)
    a, q = rng.standard_normal(2_000_000, np.float32), rng.random(count)
    expected = np.sort(a)[np.floor(q * (len(a) - 1)).astype(int)]
    assert (ctopk.quantile(a, q, method="lower", threads=threads) == expected).all()


@pytest.mark.parametrize("unit", ["M8[ns]", "M8[D]", "m8[s]"])
@pytest.mark.parametrize("method", METHODS)
def test_times(unit, method):
    rng = arrays.seeded(unit, method)
    a, q = rng.integers(-(10**5), 10**5, (6, 14)).astype(unit), [0, 0.3, 0.5, 0.82, 1]
    a[2, 5] = "NaT"
    got = ctopk.quantile(a, q, 1, method=method)
    assert got.dtype == a.dtype and np.isnat(got[:, 2]).all()
    assert (np.delete(got, 2, 1) == np.quantile(np.delete(a, 2, 0), q, 1, method=method)).all()
    omitted = ctopk.quantile(a, q, 1, method=method, nan="omit")[:, 2]
    assert (omitted == np.quantile(np.delete(a[2], 5), q, method=method)).all()
    assert np.isnat(ctopk.quantile(a, 0.5, method=method, where=False))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_one_median_has_the_bits_that_it_has_among_many(dtype):
    specials = arrays.special_values(np.dtype(dtype))
    pairs = np.stack(np.meshgrid(specials, specials), -1).reshape(-1, 2)
    expected = ctopk.median(pairs, 1, nan="omit")
    found = np.array([ctopk.median(pair, nan="omit") for pair in pairs])
    assert np.array_equal(oracle.bits(found), oracle.bits(expected))


@pytest.mark.parametrize("dtype", [np.dtype("f2"), *(d for d in arrays.DTYPES if d.kind == "V")])
def test_two_byte_floats_are_rounded_as_their_cast_does_and_in_silence(dtype):
    every = np.arange(1 << 16, dtype=np.uint16)
    pairs = np.stack([np.tile(every, 2), np.r_[np.roll(every, 1), np.roll(every, 1001)]])
    with np.errstate(all="ignore"):
        singles = pairs.view(dtype).astype(np.float32)
        expected = [ctopk.quantile(singles, q, 0).astype(dtype) for q in (0.3, 0.5)]
    with np.errstate(all="raise"):
        found = [ctopk.quantile(pairs.view(dtype), q, 0) for q in (0.3, 0.5)]
    assert np.array_equal(oracle.bits(np.array(found)), oracle.bits(np.array(expected)))


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_a_product_and_a_sum_are_rounded_apart(dtype):
    lower, upper = pairs = np.sort(arrays.seeded(dtype).standard_normal((2, 999), dtype), 0)
    expected = lower + (upper - lower) * np.dtype(dtype).type(0.3)
    assert np.array_equal(ctopk.quantile(pairs, 0.3, 0), expected)


@pytest.mark.parametrize("dtype", [*arrays.DTYPES, np.dtype(">f8")], ids=str)
def test_plain_calls_run_no_python_code(dtype):
    a, calls = np.arange(120).reshape(2, 3, 20).astype(dtype), []
    masks = [None, np.arange(120).reshape(a.shape) % 7 > 0, np.arange(20) > 0]
    qs = [0.3, 1, [0.9, 0.1], np.linspace(0, 1, 3), np.float64(0.2)]
    cases = list(itertools.product(masks, qs, METHODS))
    cases += itertools.product(masks, [0.3], arrays.METHODS)
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        for where, q, method in cases:
            ctopk.quantile(a, q, (0, 2), method=method, nan="omit", where=where, keepdims=True)
            ctopk.median(a, where=where)
            ctopk.median(a, 2, where=where)
            ctopk.kth(a, 1, where=where)
            ctopk.kth(a, 30, None, where=where)
        ctopk.median(a, 0, where=masks[2])
    finally:
        sys.setprofile(None)
    assert calls == []


def test_the_median_of_dates():
    days = np.array(["2024-01-01", "2024-01-04", "NaT"], "M8[D]")
    assert (
        ctopk.median(days, nan="omit")
        == ctopk.quantile(days[:2], 0.5)
        == np.datetime64("2024-01-03")
    )
    assert np.isnat(ctopk.median(days))


@pytest.mark.parametrize("dtype", [dtype for dtype in NUMBERS if dtype.kind != "f"], ids=str)
def test_integers_never_wrap(dtype):
    least, most = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    for pair in ([least, most], [most - 2, most], [least, least + 2]):
        for q in (0.25, 0.75):
            exact = pair[0] + fractions.Fraction(q) * (pair[1] - pair[0])
            assert ctopk.quantile(np.array(pair, dtype), q) == pytest.approx(exact, rel=1e-15)
    assert ctopk.median(np.array([most, most - 2], dtype)) == float(most - 1)
    assert ctopk.quantile(np.array([most, most - 2], dtype), 0.4, method="lower") == most - 2


def test_times_and_floats_never_overflow():
    spans = np.array([-(2**63) + 1, 2**63 - 1], "m8[ns]")
    assert ctopk.median(spans).astype(int) == 0
    assert ctopk.quantile(spans, 0.75).astype(int) == pytest.approx(2**62)
    for dtype in ("f2", "f4", "f8"):
        most = np.finfo(dtype).max
        assert ctopk.median(np.array([[most, most]]), 1) == most
        found = ctopk.quantile(np.array([-most, most]), [0.5, 0.75])
        assert found.tolist() == pytest.approx([0, float(most) / 2])


def test_infinities():
    inf = math.inf
    for method in METHODS:
        assert ctopk.quantile([inf, 1, inf], 0.7, method=method) == inf
        assert ctopk.quantile([-inf, 1, -inf], 0.2, method=method) == -inf
        assert ctopk.quantile([inf, 1, -inf], [0, 0.5, 1], method=method).tolist() == [-inf, 1, inf]
    q = [1e-9, 0.25, 0.5, 0.75, 1 - 1e-9]
    for pair, right in ([1, inf], inf), ([-inf, 1], -inf), ([-inf, inf], math.nan):
        held = [np.array(pair, dtype) for dtype in ("f2", "f4", "f8")] + [list(map(Decimal, pair))]
        for a, method in itertools.product(held, ("linear", "midpoint")):
            found = [*ctopk.quantile(a, q, method=method), *(ctopk.quantile(a, f) for f in q)]
            assert np.array_equal(np.array(found, float), [right] * 10, equal_nan=True)
    assert ctopk.median([1, inf]) == inf


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("shape", SHAPES)
def test_a_zero_keeps_its_sign_in_any_order(dtype, shape, isa):
    a = np.zeros(shape, dtype)
    a[:, 1::2] = -0.0
    for order in (a, a[:, ::-1]):
        lower, upper = ctopk.quantile(order, [0.2, 0.8], 1, method="lower")
        assert np.signbit(lower).all() and not np.signbit(upper).any()


@pytest.mark.parametrize("shape", SHAPES)
def test_where_and_masks_count_like_omitted_nan(shape):
    rng = arrays.seeded(shape)
    a, where = rng.integers(1000, size=shape), rng.random(shape) < 0.6
    where[1] = False
    expected = quietly(np.nanquantile, np.where(where, a, np.nan), [0.1, 0.5], 1)
    hidden_nan = np.where(where, a, np.nan)
    for got in (
        ctopk.quantile(a, [0.1, 0.5], 1, where=where),
        ctopk.quantile(hidden_nan, [0.1, 0.5], 1, where=where),
        ctopk.quantile(np.ma.array(a, mask=~where), [0.1, 0.5], 1),
    ):
        assert type(got) is np.ndarray
        assert_close(got / 10, expected / 10, got.dtype)
    assert np.array_equal(ctopk.median(a, 1, where=where[0]), np.median(a[:, where[0]], 1))


@pytest.mark.parametrize("method", METHODS)
def test_empty_lanes(method):
    assert np.isnan(ctopk.quantile(np.empty((3, 0)), [0.5], 1, method=method)).all()
    assert ctopk.quantile(np.empty((0, 3)), [0.5], 1, method=method).shape == (1, 0)
    assert ctopk.quantile(np.empty((0, 0), int), 0.5, 1, method=method).shape == (0,)
    assert ctopk.quantile(np.ones((2, 3), int), [], 1, method=method).shape == (0, 2)
    assert np.isnan(ctopk.quantile([math.nan], 0.5, method=method, nan="omit"))
    for a, where in ((np.empty(0, int), None), ([[1, 2], [3, 4]], [[True], [False]])):
        if method in ("linear", "midpoint"):
            assert np.isnan(ctopk.quantile(a, 0.5, -1, method=method, where=where)).any()
            assert np.isnan(ctopk.median(a, -1, where=where)).any()
            continue
        with pytest.raises(ValueError, match=r"nothing counts in a lane.*cast the input to floats"):
            ctopk.quantile(a, 0.5, -1, method=method, where=where)


def test_shapes_without_an_axis_to_reduce():
    assert ctopk.median(3) == 3 and ctopk.quantile(np.float32(2), [0.5]).tolist() == [2]
    a = np.arange(6).reshape(2, 3)
    assert np.array_equal(ctopk.median(a, ()), a)
    for axes in ([1, 0], range(2), np.array([-1, 0]), {0, 1}):
        assert ctopk.median(a, axes, keepdims=True).tolist() == [[2.5]]
    assert ctopk.median(a, np.array(1)).tolist() == [1, 4]


@pytest.mark.parametrize("dtype", ["i1", "i8", "f2", "f4", "f8"])
@pytest.mark.parametrize("method", METHODS)
def test_the_dtype_of_q_counts_as_in_numpy(dtype, method):
    a = np.arange(11).astype(dtype)
    for q in (1, 0.1, [0, 1], [0.1], np.float32(0.1), np.float64(0.1), np.float32([0.1, 0.3])):
        got = ctopk.quantile(a, q, method=method)
        assert got.tolist() == np.round(np.asarray(q, float) * 10).tolist()
        if HAS_WEAK_Q:
            assert got.dtype == np.quantile(a, q, method=method).dtype, q


def test_bools_and_bfloat16():
    assert ctopk.quantile([True, False, True], [0.25, 0.5]).tolist() == [0.5, 1]
    assert ctopk.quantile([True, False, True], 0.25, method="lower") is np.False_
    assert ctopk.median(np.uint8([0, 7]).view(bool)) == 0.5
    bfloat16 = pytest.importorskip("ml_dtypes").bfloat16
    a = np.array([[4, 1, 2, 8], [1, np.nan, 5, 2]], bfloat16)
    assert ctopk.median(a, 1, nan="omit").tolist() == [3, 2]
    assert ctopk.median(a).dtype == ctopk.quantile(a, 0.3).dtype == bfloat16
    assert ctopk.quantile(a[0], [0.25]).tolist() == [1.75]


@pytest.mark.parametrize(
    ("view", "axis"),
    [
        (lambda a: a, None),
        (lambda a: a.T, None),
        (lambda a: a[::-1, :, :-1], None),
        (lambda a: a.reshape(4, -1, 2), (0, 1)),
    ],
)
def test_the_input_is_neither_written_nor_copied(view, axis):
    a = view(arrays.seeded(0).standard_normal((40, 300, 400), np.float32))
    a.flags.writeable = False
    calls = [
        lambda: ctopk.median(a, axis, threads=1),
        lambda: ctopk.quantile(a, np.arange(20) / 19, axis, threads=1),
        lambda: ctopk.kth(a, a.size // 3, None, threads=1),
    ]
    for call in calls:
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert 0 < peak < a.nbytes / 10
    assert np.array_equal(calls[0](), np.median(a, axis))


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        ((50,), {}, ValueError, "between 0 and 1, not 50; divide a percentile by 100"),
        (([0.5, -0.1],), {}, ValueError, "between 0 and 1, not -0.1"),
        ((math.nan,), {}, ValueError, "between 0 and 1, not nan"),
        ((10**30,), {}, ValueError, "between 0 and 1"),
        (([[0.5]],), {}, ValueError, r"a number or 1-D, not of shape \(1, 1\)"),
        (("0.5",), {}, TypeError, "q must be numbers"),
        ((None,), {}, TypeError, "q must be numbers"),
        ((0.5, 2), {}, np.exceptions.AxisError, "axis 2"),
        ((0.5, (1, -1)), {}, ValueError, "must not name an axis twice"),
        ((0.5, 0.5), {}, TypeError, "axis must be an integer"),
        ((0.5,), {"method": "cubic"}, ValueError, "method must be one of 'linear', .*'cubic'"),
        ((0.5,), {"nan": "last"}, ValueError, "nan must be 'propagate' or 'omit'"),
        ((0.5,), {"where": [True] * 4}, ValueError, "where must broadcast"),
        ((0.5,), {"where": [1, 0, 1]}, TypeError, "where must have dtype bool"),
        ((0.5,), {"keepdims": "yes"}, TypeError, "keepdims must be a bool"),
        ((0.5,), {"threads": 0}, ValueError, "threads must be at least 1"),
    ],
)
def test_bad_arguments(arguments, options, error, message):
    with pytest.raises(error, match=message):
        ctopk.quantile(np.ones((2, 3)), *arguments, **options)


def test_what_has_no_order():
    with pytest.raises(TypeError, match="complex128 is not supported"):
        ctopk.median(np.ones(3, complex))
