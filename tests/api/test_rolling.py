"""`rolling_quantile` of arrays: each entry is `quantile` of its window."""

import itertools

import numpy as np
import pytest
from arrays import DTYPES, LAYOUTS, METHODS, PATTERNS, PICKING, make, pick, seeded
from calls import python_calls
from memory import peak_memory
from numpy.exceptions import AxisError
from numpy.lib.stride_tricks import sliding_window_view
from oracle import assert_same_quantiles

import ctopk


def windows(a, window, axis, center):
    """Along a new last axis, with zeros or False beyond the ends."""
    after = (window - 1) // 2 if center else 0
    lanes = np.moveaxis(a, axis, 0)
    padded = np.zeros((len(lanes) + window - 1, *lanes.shape[1:]), a.dtype)
    padded[window - 1 - after :][: len(lanes)] = lanes
    return np.moveaxis(sliding_window_view(padded, window, 0), 0, axis % a.ndim)


def check(
    a, window, q=0.5, axis=-1, layout="c", min_count=None, center=False, where=None, **options
):
    def call():
        stored = LAYOUTS[layout](a)
        return ctopk.rolling_quantile(
            stored, window, q, axis, min_count=min_count, center=center, where=where, **options
        )

    counting = np.broadcast_to(True if where is None else where, a.shape)
    if options.get("nan") == "omit":
        with np.errstate(invalid="ignore"):
            counting = counting & (a == a)
    counting = windows(counting, window, axis, center)
    short = counting.sum(-1) < (min_count or window)
    counting = counting | short[..., None]
    right = ctopk.quantile(windows(a, window, axis, center), q, -1, where=counting, **options)
    if short.any() and right.dtype.kind in "biu":
        remedy = "min_count=1" if (min_count or window) > 1 else "cast the input to floats"
        with pytest.raises(ValueError, match=remedy):
            call()
        return
    if short.any():
        right[..., short] = "NaT" if right.dtype.kind in "mM" else np.nan
    context = f"{a.shape} {window=} {q=} {axis=} {layout} {min_count=} {center=} {options}"
    assert_same_quantiles(call(), right, context)


def random_options(rng, shape, window):
    return {
        "q": pick(rng, [0.5, 0.5, rng.random(), 1, np.float32(0.3), [0.9, 0, 0.25, 0.25], [0.5]]),
        "method": pick(rng, ["linear", pick(rng, METHODS)]),
        "min_count": pick(rng, [None, 1, 1, int(rng.integers(window)) + 1]),
        "center": rng.random() < 0.5,
        "nan": pick(rng, ["propagate", "omit"]),
        "where": pick(rng, [None, None, rng.random(shape) < pick(rng, [0.3, 0.98])]),
    }


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype(dtype, isa):
    rng = seeded(dtype, isa)
    for window in (rng.integers(1, 6), rng.integers(6, 18), rng.integers(18, 66), 130):
        a = make(rng, rng.integers(1, 400), dtype, pick(rng, ["mixed", "uniform", "few values"]))
        check(a, int(window), **random_options(rng, a.shape, window))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_pattern(pattern):
    rng = seeded(pattern)
    for window in (5, 32, 257):
        a = make(rng, 700, pick(rng, DTYPES), pattern)
        check(a, window, **random_options(rng, a.shape, window))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_axis_and_layout(layout):
    rng = seeded(layout)
    for axis in (0, 1, -1, -2):
        a, window = make(rng, (19, 5, 35), pick(rng, DTYPES)), pick(rng, [2, 3, 9, 30])
        mask_shape = pick(rng, [a.shape, (35,), (19, 1, 1)])
        check(a, window, axis=axis, layout=layout, **random_options(rng, mask_shape, window))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_window_by_window(method):
    a, q = seeded(method).standard_normal(20), [0.07, 0.5, 0.8]
    for window, center in (1, False), (4, True), (7, False), (25, True):
        ends = np.arange(1, 21) + (window - 1) // 2 * center
        right = [ctopk.quantile(a[max(i - window, 0) : i], q, method=method) for i in ends]
        got = ctopk.rolling_quantile(a, window, q, method=method, min_count=1, center=center)
        assert_same_quantiles(got, np.transpose(right))


def test_every_short_lane_and_window():
    a = seeded().permutation(12).astype("f4")
    for n, window, center in itertools.product((1, 2, 3, 7, 12), range(1, 15), (False, True)):
        check(a[:n], window, min_count=pick(seeded(n, window), [None, 1]), center=center)


def test_one_nan_spoils_only_its_windows():
    a = np.arange(300.0)
    a[[100, 299]] = np.nan
    for window in (3, 40):
        got = ctopk.rolling_quantile(a, window, min_count=1)
        assert np.flatnonzero(np.isnan(got)).tolist() == [*range(100, 100 + window), 299]
        check(a, window)
        check(a, window, nan="omit", min_count=window - 1)


@pytest.mark.parametrize("window", [5, 100, 70_000])
def test_long_lanes_on_any_number_of_threads(window):
    rng = seeded(window)
    a = make(rng, 300_000, "f4", "uniform").round(1)
    a[rng.integers(len(a), size=300)] = np.nan
    options = {"nan": "omit", "min_count": 1}
    one, two = (ctopk.rolling_quantile(a, window, 0.3, threads=t, **options) for t in (1, 2))
    assert one.tobytes() == two.tobytes()
    for i in (0, window - 1, window, len(a) // 2, len(a) - 1, *rng.integers(len(a), size=30)):
        assert one[i] == ctopk.quantile(a[max(i + 1 - window, 0) : i + 1], 0.3, nan="omit")


@pytest.mark.parametrize("window", [4, 2**31, 10**18, 10**30])
def test_a_window_may_be_longer_than_the_lane(window):
    a = [3.0, 1.0, 8.0]
    assert np.isnan(ctopk.rolling_quantile(a, window)).all()
    assert ctopk.rolling_quantile(a, window, min_count=1).tolist() == [3, 2, 3]
    centred = ctopk.rolling_quantile(a, window, min_count=1, center=True)
    assert centred.tolist() == [2 if window == 4 else 3, 3, 3]


@pytest.mark.parametrize("method", PICKING)
@pytest.mark.parametrize("dtype", ["?", "u1", "i8"])
def test_integers_cannot_say_that_a_window_is_short(dtype, method):
    a = np.array([1, 0, 1, 1], dtype)
    for options in {}, {"min_count": 2}:
        with pytest.raises(ValueError, match="min_count=1"):
            ctopk.rolling_quantile(a, 3, method=method, **options)
    with pytest.raises(ValueError, match=r"nothing counts in a window.*cast the input to floats"):
        ctopk.rolling_quantile(a, 3, method=method, min_count=1, where=a == 0)
    assert ctopk.rolling_quantile(a, 3, method=method, min_count=1).dtype == dtype
    assert np.array_equal(ctopk.rolling_quantile(a, 1, method=method), a)
    check(a, 3, method=method, min_count=2, center=True)  # none is short


@pytest.mark.parametrize("method", ["linear", "lower"])
def test_empty_input(method):
    for shape, axis, q in itertools.product([(0, 4), (4, 0)], (0, 1), (0.5, [0.1, 0.2], [])):
        got = ctopk.rolling_quantile(np.empty(shape, "i2"), 3, q, axis, method=method)
        assert got.shape == np.shape(q) + shape
        assert got.dtype == ctopk.quantile(np.int16([1]), q, method=method).dtype
    assert ctopk.rolling_quantile([], 3, method=method).shape == (0,)
    assert ctopk.rolling_quantile([1, 2], 3, [], method=method).shape == (0, 2)


@pytest.mark.parametrize("window", [5, 300])
@pytest.mark.parametrize(("dtype", "shape"), [("f8", -1), (">f4", -1), ("u2", (-1, 100))])
def test_it_needs_little_more_memory_than_its_result(dtype, shape, window):
    a = seeded().integers(999, size=400_000).astype(dtype).reshape(shape)
    size = a.size * ctopk.median(a[:1]).itemsize
    assert peak_memory(ctopk.rolling_quantile, a, window, 0.3, 0, threads=1) < 1.2 * size


def test_plain_calls_run_no_python_code():
    a = np.arange(60).reshape(3, 20)
    cases = itertools.product(("u1", ">f4", "f8", "M8[s]"), (0.5, [0.9, 0.1]), (None, a[0] >= 0))
    with python_calls() as calls:
        for (dtype, q, where), method in itertools.product(cases, METHODS):
            ctopk.rolling_quantile(a.astype(dtype), 4, q, method=method, min_count=1, where=where)
    assert calls == []


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        ({"window": 0}, ValueError, "window must be at least 1, not 0"),
        ({"window": -3}, ValueError, "window must be at least 1, not -3"),
        ({"window": 2.0}, TypeError, "window must be an integer"),
        ({"window": "7D"}, TypeError, "window must be an integer"),
        ({"window": None}, TypeError, "window must be an integer"),
        ({"min_count": 0}, ValueError, "min_count must be .*not 0"),
        ({"min_count": 3}, ValueError, "min_count must be .*not 3"),
        ({"min_count": 1.0}, TypeError, "min_count must be an integer"),
        ({"q": 50}, ValueError, "divide a percentile by 100"),
        ({"axis": 2}, AxisError, "axis 2"),
        ({"axis": (0, 1)}, TypeError, "axis must be an integer"),
        ({"a": 3.0}, AxisError, "dimension 0"),
        ({"a": [1j, 2j]}, TypeError, "complex128 is not supported"),
        ({"a": ["a", "b"]}, TypeError, "text and bytes have no quantiles"),
        ({"method": "cubic"}, ValueError, "method must be one of"),
        ({"center": "yes"}, TypeError, "center must be a bool"),
        ({"nan": "last"}, ValueError, "nan must be 'propagate' or 'omit'"),
        ({"where": [True] * 4}, ValueError, "where must broadcast"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
    ],
)
def test_mistakes(mistake, error, message):
    with pytest.raises(error, match=message):
        ctopk.rolling_quantile(**{"a": np.ones((2, 3)), "window": 2, **mistake})


def with_gaps(rng, shape):
    return np.where(rng.random(shape) < 0.1, np.nan, rng.standard_normal(shape).round(1))


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "nearest", "midpoint"])
def test_it_is_pandas_rolling_quantile(method):
    pd, rng = pytest.importorskip("pandas"), seeded(method)
    frame = pd.DataFrame(with_gaps(rng, (90, 2)))
    for window, center in itertools.product((1, 2, 5, 6, 40, 100), (False, True)):
        q, least = pick(rng, [0.5, rng.random()]), pick(rng, [None, 1, (window + 1) // 2])
        right = frame.rolling(window, least, center).quantile(q, interpolation=method)
        options = {"method": method, "min_count": least, "center": center}
        got = ctopk.rolling_quantile(frame, window, q, 0, **options)
        np.testing.assert_allclose(got, right, 0, 1e-13)


def test_it_is_polars_rolling_quantile():
    pl, rng = pytest.importorskip("polars"), seeded()
    series = pl.Series(rng.standard_normal(90))
    for window, method in itertools.product((2, 5, 40), ("linear", "lower", "higher")):
        for q, center in (0.5, False), (rng.random(), True):
            right = series.rolling_quantile(q, method, window, center=center).to_numpy()
            got = ctopk.rolling_quantile(series, window, q, method=method, center=center)
            np.testing.assert_allclose(got, right, 0, 1e-13)


def test_it_is_bottlenecks_move_median():
    bottleneck = pytest.importorskip("bottleneck")
    a = with_gaps(seeded(), (50, 60))
    for window, least, axis in itertools.product((2, 5, 40), (None, 1, 2), (0, 1)):
        got = ctopk.rolling_quantile(a, window, axis=axis, min_count=least, nan="omit")
        np.testing.assert_array_equal(got, bottleneck.move_median(a, window, least, axis))
