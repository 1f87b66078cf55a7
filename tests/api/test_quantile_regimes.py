"""Each shape of job that has kernels of its own, against a sort."""

import numpy as np
import oracle
import pytest
from arrays import DTYPES, LAYOUTS, METHODS, byte_swapped, make, pick, seeded
from memory import peak_memory

import ctopk

NARROW = [np.dtype(code) for code in ("u1", "i1", "u2", "i2", "f2", "?")]
WIDE = [np.dtype(code) for code in ("i4", "f4", "f8")]
PATTERNS = ["mixed", "uniform", "clustered", "few values", "mostly one special", "periodic"]


def check(rng, a, q, axis):
    """With or without a mask and NaN, on one thread and on two."""
    where = pick(rng, [None, None, rng.random(a.shape, "f") < pick(rng, [0.1, 0.95])])
    with np.errstate(invalid="ignore"):
        numbers = a.astype(np.result_type(a, "f4"))
    if where is not None:
        np.moveaxis(where, axis, 0)[0] = True  # an integer could not say that a lane is empty
    nan = pick(rng, ["propagate", "omit", "omit"])
    spoilt = (np.isnan(numbers) & (True if where is None else where)).any(axis) & (nan != "omit")
    numbers[np.isnan(numbers) if where is None else np.isnan(numbers) | ~where] = np.nan
    ranked = np.sort(np.moveaxis(numbers, axis, 0), 0)
    positions = np.multiply.outer(q, np.maximum((ranked == ranked).sum(0) - 1, 0)).round(9)
    options = {"nan": nan, "where": where}
    for method, rounded, threads in ("lower", np.floor, 1), ("higher", np.ceil, 2):
        right = np.take_along_axis(ranked, rounded(positions).astype(int), 0)
        got = ctopk.quantile(a, q, axis, method=method, threads=threads, **options)
        assert got.dtype == a.dtype
        with np.errstate(invalid="ignore"):
            is_right = np.array_equal(got.astype("f8"), np.where(spoilt, np.nan, right), True)
        assert is_right, (a.shape, len(q), method, nan, where is None)
    options["method"] = pick(rng, METHODS)
    one, two = (ctopk.quantile(a, q, axis, threads=threads, **options) for threads in (1, 2))
    assert one.tobytes() == two.tobytes()


def few_fractions(rng):
    return pick(rng, [[0.5], [0.5], [rng.random()], [0, 0.16, 0.5, 0.84, 1]])


@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_stacks(dtype, isa):
    rng = seeded(dtype, isa)
    for frames in (3, 4, *rng.integers(5, 33, 2), rng.integers(33, 255), 256, 700):
        a = make(rng, (frames, rng.integers(65, 140)), dtype, pick(rng, PATTERNS))
        check(rng, a, few_fractions(rng), 0)


@pytest.mark.parametrize("dtype", NARROW + WIDE, ids=str)
def test_rows(dtype, isa):
    rng = seeded(dtype, isa)
    for n in (40, rng.integers(41, 200), 200, rng.integers(201, 2000), 5000):
        check(rng, make(rng, (5, n), dtype, pick(rng, PATTERNS)), few_fractions(rng), 1)


@pytest.mark.parametrize("dtype", ["u1", "u2", "f2"])
@pytest.mark.parametrize(("shape", "axis"), [((25, 20_011), 0), ((1700, 300), 1)])
def test_enough_lanes_for_two_threads(shape, axis, dtype):
    rng = seeded(shape, dtype)
    check(rng, make(rng, shape, dtype, "bits"), [0.5], axis)


@pytest.mark.parametrize("dtype", NARROW, ids=str)
def test_long_narrow_lanes(dtype):
    rng = seeded(dtype)
    for n in (20_000, 70_001, 600_000):
        check(rng, make(rng, n, dtype, pick(rng, PATTERNS)), few_fractions(rng), 0)
    # More of one value than 16 bits can count.
    check(rng, make(rng, 140_000, dtype, "constant"), [0.1, 0.9], 0)


@pytest.mark.parametrize("dtype", [np.dtype("u2"), *WIDE], ids=str)
@pytest.mark.parametrize(
    ("count", "n"), [(6, 150_000), (19, 30_000), (101, 500_000), (1001, 70_000)]
)
def test_many_fractions_of_a_long_lane(count, n, dtype):
    rng = seeded(count, dtype)
    q = pick(rng, [np.linspace(0, 1, count), rng.random(count) ** 3])
    check(rng, make(rng, n, dtype, pick(rng, [*PATTERNS, "skewed", "ascending"])), q, 0)


@pytest.mark.parametrize("dtype", [d for d in DTYPES if d.itemsize > 1], ids=str)
def test_the_other_byte_order_gives_the_same(dtype):
    rng = seeded(dtype)
    for shape, axis in ((9, 70), 0), ((300, 40), 0), ((9, 300), 1), ((2, 20_000), None):
        a = make(rng, shape, dtype)
        swapped = LAYOUTS[pick(rng, ["c", "c", "fortran", "reversed"])](byte_swapped(a))
        q, options = pick(rng, [0.5, rng.random(9)]), {"nan": "omit", "method": pick(rng, METHODS)}
        got, right = (ctopk.quantile(held, q, axis, **options) for held in (swapped, a))
        oracle.assert_same_quantiles(got, right)
        k = (a.size if axis is None else shape[axis]) // 2
        got, right = (ctopk.kth(held, k, axis) for held in (swapped, a))
        assert np.array_equal(got.indices, right.indices)
        assert np.array_equal(oracle.bits(got.values), oracle.bits(right.values))


@pytest.mark.parametrize("dtype", [">i2", ">f4"])
def test_the_other_byte_order_is_not_copied(dtype):
    a = seeded().integers(30_000, size=(100, 200, 200), dtype="i2").astype(dtype)
    for function, *arguments in (
        (ctopk.median, 0),
        (ctopk.median, None),
        (ctopk.quantile, [0.1, 0.9], 2),
        (ctopk.kth, 50, 0),
        (ctopk.kth, 1, 0),
        (ctopk.kth, 5, None),
        (ctopk.kth, a.size // 3, None),
    ):
        assert peak_memory(function, a, *arguments, threads=1) < a.nbytes / 4, arguments
