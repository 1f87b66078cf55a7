"""Where a quantile stands, and what lies between its neighbours, against exact arithmetic."""

import decimal
import itertools
import math
from decimal import Decimal
from fractions import Fraction

import arrays
import numpy as np
import pytest

import ctopk

METHODS = ["linear", "lower", "higher", "nearest", "midpoint"]
INTEGERS = [dtype for dtype in arrays.DTYPES if dtype.kind in "iu"]
EDGES = [
    0.5,
    0.25,
    0.1,
    1 / 3,
    2.0**-11,
    2e-6,
    1e-6,
    2.0**-63,
    2.0**-65,
    1e-40,
    1e-300,
    5e-324,
    1 - 1e-12,
]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("lanes", "n"), [(1, 101), (9, 101), (2, 1001), (1, 100_001)])
def test_a_position_within_rounding_of_a_whole_number_is_that_number(lanes, n, method, isa):
    a = np.tile(arrays.seeded(n).permutation(n), (lanes, 1))
    padded = np.pad(a.astype("f8"), ((0, 0), (0, 7)), constant_values=np.nan)
    right = np.tile(np.arange(101)[:, None] * (n // 100), lanes)
    for q in (
        np.arange(101) / 100,
        np.linspace(0, 1, 101),
        np.arange(101) * 0.01,
        1 - np.arange(101)[::-1] / 100,
    ):
        assert np.array_equal(ctopk.quantile(a, q, 1, method=method), right)
        assert np.array_equal(ctopk.quantile(padded, q, 1, method=method, nan="omit"), right)


@pytest.mark.parametrize("method", METHODS)
def test_so_is_that_of_a_narrower_q(method):
    for dtype, span in ("f4", 1024), ("f4", 3), ("f4", 1000), ("f2", 32), ("f2", 100):
        a = np.arange(span + 1)
        assert np.array_equal(ctopk.quantile(a, (a / span).astype(dtype), method=method), a)


def test_and_a_step_between_times():
    days = ctopk.quantile(np.array([0, 100], "m8[D]"), np.arange(101) / 100)
    assert days.view("i8").tolist() == list(range(101))


def test_a_position_that_is_only_near_a_whole_number_is_not():
    a = np.arange(101)
    assert ctopk.quantile(a, 0.29 - 1e-14, method="lower") == 28
    assert ctopk.quantile(a, [1e-300, 0.29 + 1e-14], method="higher").tolist() == [1, 30]


def random_pairs(rng, dtype, count):
    """Of all sizes, with many that nearly cancel or lie at the limits."""
    least, most = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
    a = rng.integers(least, most, (count, 2), dtype, True)
    a >>= rng.integers(0, 8 * dtype.itemsize, (count, 2)).astype(dtype) * (
        rng.random((count, 1)) < 0.5
    )
    a[::5, 1] = ~a[::5, 0] + rng.integers(0, 9, len(a[::5]), dtype)
    ends = [least, least + 1, 0, 1, most - 1, most] + [-1] * (least < 0)
    return np.sort(np.vstack([a, np.array(list(itertools.product(ends, ends)), dtype)]))


def nearest(exact, dtype):
    """float() rounds a Fraction once."""
    close = np.dtype(dtype).type(float(exact))
    around = [close, *(np.nextafter(close, type(close)(side)) for side in (-math.inf, math.inf))]
    return min(around, key=lambda x: abs(Fraction(float(x)) - exact))


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_between_integers_only_the_result_is_rounded(dtype):
    rng = arrays.seeded(dtype)
    a = random_pairs(rng, dtype, 300)
    q = [*EDGES, *rng.random(8)]
    for fraction, found in zip(q, ctopk.quantile(a, q, 1), strict=True):
        exact = [low + (high - low) * Fraction(fraction) for low, high in a.tolist()]
        assert found.tolist() == list(map(float, exact))
    means = [float(Fraction(low + high, 2)) for low, high in a.tolist()]
    assert ctopk.median(a, 1).tolist() == means
    assert ctopk.quantile(a, 0.3, 1, method="midpoint").tolist() == means


def test_a_narrower_result_is_rounded_once_too():
    a = random_pairs(arrays.seeded(), np.dtype("i2"), 300)
    for q in np.float32([0.1, 0.37, 0.999]):
        share = Fraction(float(str(q)))
        right = [nearest(low + (high - low) * share, "f4") for low, high in a.tolist()]
        assert ctopk.quantile(a, [q], 1).tolist() == [right]
    # As a double this is exactly halfway between two float32s, and would then go to the even one.
    barely = ctopk._core.Fractions(np.array(2.0**-10 + 2.0**-60), "linear", np.dtype("f4"))
    pair = np.int16([2**14, 2**14 + 1])
    found = (
        ctopk._core.Quantiles(barely, False, False).of_lanes(pair, None, None, False, None).found
    )
    assert found.dtype == np.float32 and found == 2**14 + 2.0**-9


def test_between_integers_of_python():
    pl = pytest.importorskip("polars")
    if not hasattr(pl, "Int128"):
        pytest.skip("not applicable: this Polars has no Int128")
    a = pl.Series([-(2**100), 2**100 + 7], dtype=pl.Int128)
    assert ctopk.median(a) == 3.5 and ctopk.quantile(a, 0.75) == 2.0**99


@pytest.mark.parametrize("precision", [3, 28])
def test_between_decimals_the_context_has_no_say(precision):
    rng = arrays.seeded(precision)
    with decimal.localcontext() as context:
        context.prec, context.traps[decimal.Inexact] = precision, True
        for n, q in itertools.product((2, 4, 11), (0.5, 0.1, 0.37, 1 / 3)):
            a = sorted(Decimal(f"5{'0' * 70}{i:03}E-18") for i in rng.integers(999, size=n))
            whole, part = divmod(Fraction(str(q)) * (n - 1), 1)
            low, high = Fraction(a[whole]), Fraction(a[whole + 1])
            exact = high if 1 - part < 1e-15 else low + (high - low) * part
            assert Fraction(ctopk.quantile(a, q)) == exact
        assert str(ctopk.median([Decimal("1.01"), Decimal("1.02")])) == "1.015"
        assert ctopk.median([Decimal("-1E+400"), Decimal("Infinity")]) == math.inf


def test_between_distant_times_the_result_is_within_a_unit():
    rng = arrays.seeded()
    a = random_pairs(rng, np.dtype("i8"), 300).clip(-(2**63) + 1, None)
    q = [*EDGES, *rng.random(8)]
    for fraction, found in zip(q, ctopk.quantile(a.view("M8[ns]"), q, 1), strict=True):
        for (low, high), one in zip(a.tolist(), found.view("i8").tolist(), strict=True):
            assert abs(low + (high - low) * Fraction(fraction) - one) < 1


@pytest.mark.parametrize("dtype", [*arrays.DTYPES, np.dtype("m8[D]")], ids=str)
def test_the_median_is_the_quantile_at_a_half(dtype):
    rng = arrays.seeded(dtype)
    for n, hides in itertools.product((2, 5, 40), (False, True)):
        a = arrays.make(rng, (200, n), dtype, "bits")
        options = {"nan": "omit", "where": rng.random(a.shape) < 0.7 if hides else None}
        median = ctopk.median(a, 1, **options)
        assert median.tobytes() == ctopk.quantile(a, 0.5, 1, **options).tobytes()
        among = ctopk.quantile(a, [0.3, 0.5], 1, **options)[1]
        if among.dtype == median.dtype:
            np.testing.assert_array_equal(among, median)
    assert ctopk.median(np.array([2, 7], "m8[D]")) == np.timedelta64(5, "D")
