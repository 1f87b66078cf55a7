"""NumPy's thirteen methods, against NumPy, SQL and their definitions in exact arithmetic."""

import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from arrays import METHODS, PICKING, pick, seeded

import ctopk

NUMPY = np.lib.NumpyVersion(np.__version__)
# Hyndman and Fan's alpha and beta.
PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (Fraction(1, 2),) * 2,
    "weibull": (0, 0),
    "median_unbiased": (Fraction(1, 3),) * 2,
    "normal_unbiased": (Fraction(3, 8),) * 2,
    "linear": (1, 1),
}
# NumPy's positions for these stay integers if q is one, which makes its dtypes irregular.
WHOLE_BY_CHANCE = ["averaged_inverted_cdf", "interpolated_inverted_cdf", "weibull"]


def position(method, q, n):
    """Where the Fraction q stands among n elements, counted from 0."""
    if method in PLOTTING_POSITIONS:
        alpha, beta = PLOTTING_POSITIONS[method]
        at = q * (n + 1 - alpha - beta) + alpha - 1
    else:
        lower, higher = math.floor(q * (n - 1)), math.ceil(q * (n - 1))
        at = {
            "lower": lower,
            "higher": higher,
            "nearest": round(q * (n - 1)),
            "midpoint": Fraction(lower + higher, 2),
            "inverted_cdf": math.ceil(q * n) - 1,
            "averaged_inverted_cdf": Fraction(math.ceil(q * n) - 1 + math.floor(q * n), 2),
            "closest_observation": round(q * n) - 1,
        }[method]
    return Fraction(min(max(at, 0), n - 1))


def exact(method, q, items):
    whole, part = divmod(position(method, q, len(items)), 1)
    low, high = (Fraction(sorted(items)[i]) for i in (whole, whole + (part > 0)))
    return low + (high - low) * part


@pytest.mark.parametrize("method", METHODS)
def test_values_are_numpys(method):
    rng = seeded(method)
    # Sixteenths stand exactly on the steps. NumPy 2.1 mended one method's choice there.
    steps = np.arange(17) / 16 if method != "closest_observation" or NUMPY >= "2.1.0" else [0, 1]
    for n in (1, 2, 3, 4, 8, 9, 16, 41, 200, 9000):
        a = rng.integers(100, size=(3, n)).astype(pick(rng, ["u1", "i2", "i8", "f4", "f8"]))
        q = rng.permutation([*steps, *rng.random(4)])
        right = np.quantile(a.astype("f8"), q, 1, method=method)
        for got in ctopk.quantile(a, q, 1, method=method), ctopk.quantile(a.T, q, 0, method=method):
            np.testing.assert_allclose(got, right, 0, 1e-4 if a.dtype == "f4" else 1e-9)
        one = ctopk.quantile(a[0], q[0], method=method)
        assert one == ctopk.quantile(a, q, 1, method=method)[0, 0]


@pytest.mark.skipif(NUMPY < "2.4.0", reason="not applicable: NumPy's dtypes were others")
@pytest.mark.parametrize("method", METHODS)
def test_dtypes_are_numpys(method):
    for dtype in ("i1", "u8", "f2", "f4", "f8", "m8[s]", "M8[D]"):
        a = np.arange(8).astype(dtype)
        for q in (0.3, 0.5, 1, [0, 1], [0.3], np.float64(0.3), np.float32([0.3])):
            if np.asarray(q).dtype.kind == "i" and method in WHOLE_BY_CHANCE:
                continue
            got, right = (f(a, q, method=method) for f in (ctopk.quantile, np.quantile))
            assert (type(got), got.dtype) == (type(right), right.dtype), (dtype, q)


@pytest.mark.parametrize("method", METHODS)
def test_each_lane_has_the_positions_of_its_own_count(method):
    rng = seeded(method)
    for n in (7, 60):
        a, q = rng.integers(1000, size=(12, n)), rng.random(3)
        where = rng.random(a.shape) < np.linspace(0.1, 1, 12)[:, None]
        where[:, 0] = True
        lanes = [lane[counts] for lane, counts in zip(a, where, strict=True)]
        right = np.transpose([np.quantile(lane, q, method=method) for lane in lanes])
        gappy = np.where(where, a, np.nan)
        for got in (
            ctopk.quantile(a, q, 1, method=method, where=where),
            ctopk.quantile(np.ma.array(a, mask=~where).T.copy(), q, 0, method=method),
            ctopk.quantile(gappy, q, 1, method=method, nan="omit"),
        ):
            np.testing.assert_allclose(got, right, 0, 1e-9)
        spoilt = np.isnan(ctopk.quantile(gappy, q, 1, method=method))
        assert (spoilt == ~where.all(1)).all()
        for dtype in ("m8[s]", "M8[ns]"):
            times = np.where(where, a.astype(dtype), np.array("NaT", dtype))
            got = ctopk.quantile(times, q, 1, method=method, nan="omit")
            assert got.dtype == dtype and (abs(got.view("i8") - right) < 1).all()


@pytest.mark.parametrize("method", METHODS)
def test_a_position_within_rounding_of_a_whole_number_is_that_number(method):
    for n in (33, 99, 100, 101, 106):
        a = seeded(n).permutation(n)
        right = [position(method, Fraction(i, 100), n) for i in range(101)]
        # A rounded half may fall on either side.
        sure = np.array([at.denominator == 1 for at in right])
        if method in ("nearest", "closest_observation"):
            sure = np.arange(101) * (n - (method == "nearest")) % 100 != 50
        for q in np.arange(101) / 100, np.arange(101) * 0.01, 1 - np.arange(101)[::-1] / 100:
            got, expected = ctopk.quantile(a, q, method=method), np.array(right, float)
            assert np.array_equal(got[sure], expected[sure])
            assert method in PICKING or np.allclose(got, expected, 0, 1e-12)
    assert ctopk.quantile(np.arange(1, 101), 0.07, method="inverted_cdf") == 7


@pytest.mark.parametrize("method", METHODS)
def test_decimals_and_wide_integers(method):
    rng = seeded(method)
    for n in (1, 2, 5, 10):
        numbers = rng.integers(10**6, size=n).tolist()
        decimals = [Decimal(f"5{'0' * 30}{i:06}E-4") for i in numbers]
        integers = [2**62 + i * 2**30 + 1 for i in numbers]
        for q in ("0", "0.125", "0.3", "0.5", "0.77", "1"):
            if q == "0.3" and method in ("nearest", "closest_observation"):
                continue  # a rounded half
            got = ctopk.quantile([None, *decimals], float(q), method=method)
            error = Fraction(got) - exact(method, Fraction(q), decimals)
            # Only thirds do not end.
            assert type(got) is Decimal and abs(error) <= 1e-20 * (method == "median_unbiased")
            got = ctopk.quantile(integers, float(q), method=method).item()
            right = exact(method, Fraction(q), integers)
            assert got == (right if method in PICKING else float(right))


@pytest.mark.parametrize("method", METHODS)
def test_infinities_and_empty_lanes(method):
    q = [0, 0.1, 0.5, 0.9, 1]
    assert (ctopk.quantile([math.inf] * 3, q, method=method) == math.inf).all()
    assert ctopk.quantile([math.inf, 1, 1, 1, -math.inf], q, method=method)[::2].tolist() == [
        -math.inf,
        1,
        math.inf,
    ]
    assert np.isnan(ctopk.quantile(np.empty(0), q, method=method)).all()
    if method in PICKING:
        with pytest.raises(ValueError, match="nothing counts in a lane"):
            ctopk.quantile([1, 2], q, method=method, where=False)
    else:
        assert np.isnan(ctopk.quantile([1, 2], q, method=method, where=False)).all()


def test_inverted_cdf_is_percentile_disc():
    duckdb = pytest.importorskip("duckdb")
    rng, q = seeded(), [i / 100 for i in range(101)]
    with duckdb.connect() as database:
        for n in (1, 2, 7, 100, 250):
            a = [None, *rng.permutation(n).tolist()]
            rows = f"(SELECT unnest({str(a).replace('None', 'NULL')}) AS x)"
            query = f"SELECT percentile_disc({q}) WITHIN GROUP (ORDER BY x) FROM {rows}"
            [(right,)] = database.sql(query).fetchall()
            assert ctopk.quantile(a, q, method="inverted_cdf").tolist() == right
