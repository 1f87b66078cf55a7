"""`group_quantile`: each entry is `quantile` of a group that `group_topk` lists."""

import itertools
import pickle

import numpy as np
import pytest
from arrays import DTYPES, LAYOUTS, METHODS, PATTERNS, make, pick, seeded
from memory import peak_memory
from oracle import assert_same_quantiles
from ragged import members

import ctopk


def check(values, labels, q=0.5, where=None, **options):
    got = ctopk.group_quantile(values, labels, q, where=where, **options)
    counting = True if where is None else where
    with np.errstate(invalid="ignore"):
        counting = counting & ((values == values) | (options.get("nan") != "omit"))
        names, groups = members(labels, counting)
    right = np.empty((*np.shape(q), len(groups)), ctopk.quantile(values, q, **options).dtype)
    for i, rows in enumerate(groups):
        right[..., i] = ctopk.quantile(values[rows], q, **options)
    assert_same_quantiles(got.values, right, f"{len(groups)} groups {q=} {options}")
    assert np.array_equal(got.labels, names)


def random_options(rng, n):
    return {
        "q": pick(rng, [0.5, 0.5, rng.random(), 1, np.float32(0.3), [0.9, 0, 0.25, 0.25], [0.5]]),
        "method": pick(rng, ["linear", pick(rng, METHODS)]),
        "nan": pick(rng, ["propagate", "omit"]),
        "where": pick(rng, [None, None, rng.random(n) < pick(rng, [0.05, 0.9])]),
    }


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype(dtype, isa):
    rng = seeded(dtype, isa)
    for groups in (1, 6, 60):
        values = make(rng, 1500, dtype, pick(rng, ["mixed", "uniform"]))
        labels = (rng.random(1500) ** 4 * groups).astype(int)  # of very different sizes
        check(values, labels, **random_options(rng, 1500))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_patterns_and_layouts(pattern):
    rng = seeded(pattern)
    for n, groups in (20_000, 2), (200, 70):
        values, labels = make(rng, n, pick(rng, DTYPES), pattern), rng.integers(groups, size=n)
        labels = pick(rng, [labels, np.sort(labels), labels * -(10**12), labels / 2])
        stored = (LAYOUTS[pick(rng, list(LAYOUTS))](a) for a in (values, labels))
        check(*stored, **random_options(rng, n))


@pytest.mark.parametrize("method", METHODS)
def test_every_method(method):
    rng = seeded(method)
    labels = rng.permutation(np.repeat(np.arange(6), [1, 2, 3, 4, 17, 100]))
    for values in rng.permutation(127), rng.random(127):
        check(values, labels, [0.07, 0.5, 1], method=method)


def test_a_group_in_which_nothing_counts_is_left_out():
    values, labels = np.array([1, np.nan, 3, np.nan, 5, 6, 7]), [*"aabcdd", None]
    for options, names, medians in (
        ({}, "abcd", [np.nan, 3, np.nan, 5.5]),
        ({"nan": "omit"}, "abd", [1, 3, 5.5]),
        ({"where": values != 3}, "acd", [np.nan, np.nan, 5.5]),
        ({"where": False}, "", []),
    ):
        got = ctopk.group_quantile(values, labels, **options)
        assert got.labels.tolist() == list(names)
        np.testing.assert_array_equal(got.values, medians)
    got = ctopk.group_quantile(np.ma.array([4, 5, 6], mask=[0, 1, 0]), [1, 2, 3], method="lower")
    assert [part.tolist() for part in got] == [[4, 6], [1, 3]]


@pytest.mark.parametrize("groups", [3, 30_000])
def test_threads_give_the_same_bits(groups):
    rng, n = seeded(groups), 400_000
    values = rng.integers(5000, size=n).astype("f4")
    labels = np.where(rng.random(n) < 0.5, 1, rng.integers(groups, size=n))
    one, two = (ctopk.group_quantile(values, labels, [0.5, 0.9], threads=t) for t in (1, 2))
    assert all(a.tobytes() == b.tobytes() for a, b in zip(one, two, strict=True))
    for i in (0, 1, -1):
        right = ctopk.quantile(values[labels == one.labels[i]], [0.5, 0.9])
        assert_same_quantiles(one.values[:, i], right)


@pytest.mark.parametrize("top", [50, 10**9, 2**63 - 1])
def test_a_huge_label_allocates_nothing_huge(top):
    values, labels = np.zeros(20_000), seeded(top).integers(top, size=20_000)
    assert peak_memory(ctopk.group_quantile, values, labels) < 32 * values.nbytes


@pytest.mark.parametrize("method", ["linear", "lower"])
def test_no_rows_and_no_fractions(method):
    for labels, q in itertools.product(([], np.empty(0, "i1"), np.empty(0, "U3")), (0.5, [0.1])):
        got = ctopk.group_quantile(np.empty(0, "i2"), labels, q, method=method)
        assert (got.values.shape, got.labels.shape) == ((*np.shape(q), 0), (0,))
        assert got.values.dtype == ctopk.quantile(np.int16([1]), q, method=method).dtype
    got = ctopk.group_quantile([1, 2, 3], [7, 5, 7], [], method=method)
    assert got.values.shape == (0, 2) and got.labels.tolist() == [5, 7]


def test_the_result_is_a_named_tuple_that_pickles():
    result = pickle.loads(pickle.dumps(ctopk.group_quantile([3, 4], [8, 8])))
    assert type(result) is ctopk.GroupQuantile and result._fields == ("values", "labels")
    assert [part.tolist() for part in result] == [[3.5], [8]]


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        ({"labels": [0, 1]}, ValueError, "must have 3 entries, as values has, not 2"),
        ({"labels": [[0], [1], [2]]}, ValueError, r"labels must be 1-D, not of shape \(3, 1\)"),
        ({"labels": ["1", 1, 1]}, TypeError, "put in order.*'int' and 'str'"),
        ({"values": np.eye(3)}, ValueError, r"values must be 1-D, not of shape \(3, 3\)"),
        ({"values": [1j, 2j, 3j]}, TypeError, "not supported"),
        ({"values": ["a", "b", "c"]}, TypeError, "text and bytes have no quantiles"),
        ({"q": 50}, ValueError, "divide a percentile by 100"),
        ({"method": "cubic"}, ValueError, "method must be one of"),
        ({"nan": "last"}, ValueError, "nan must be 'propagate' or 'omit'"),
        ({"where": [True, False]}, ValueError, r"has shape \(2,\)"),
        ({"where": [1, 0, 1]}, TypeError, "dtype bool"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
    ],
)
def test_mistakes(mistake, error, message):
    with pytest.raises(error, match=message):
        ctopk.group_quantile(**{"values": [4, 2, 8], "labels": [0, 1, 0], **mistake})


def sales(rng):
    price = np.where(rng.random(400) < 0.2, np.nan, rng.standard_normal(400).round(1))
    shop = [pick(rng, ["é", "fig", "", "pear", None]) for _ in price]
    return {"price": price, "shop": shop, "day": (rng.random(400) ** 3 * 30).astype(int)}


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "nearest", "midpoint"])
def test_it_is_pandas_grouped_quantile(method):
    pd, rng = pytest.importorskip("pandas"), seeded(method)
    frame, q = pd.DataFrame(sales(rng)), rng.random()
    for by in "shop", "day", ["shop", "day"]:
        right = frame.dropna(subset=by).groupby(by)["price"].quantile(q, method).dropna()
        got = ctopk.group_quantile(frame["price"], frame[by], q, method=method)
        assert got.labels.tolist() == right.index.tolist()
        np.testing.assert_allclose(got.values, right, 0, 1e-13)


@pytest.mark.parametrize("method", ["linear", "lower", "higher", "nearest", "midpoint"])
def test_it_is_polars_grouped_quantile(method):
    pl, rng = pytest.importorskip("polars"), seeded(method)
    frame, q = pl.DataFrame(sales(rng)).fill_nan(None), rng.random()
    for by in "shop", "day":
        right = frame.group_by(by).agg(pl.col("price").quantile(q, method)).drop_nulls().sort(by)
        got = ctopk.group_quantile(frame["price"], frame[by], q, method=method)
        assert got.labels.tolist() == right[by].to_list()
        np.testing.assert_allclose(got.values, right["price"].to_numpy(), 0, 1e-13)
