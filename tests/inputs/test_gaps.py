"""In pandas and xarray, NaN and NaT are nulls: every function answers as for Arrow's nulls."""

import itertools
from decimal import Decimal

import numpy as np
import pytest
from arrays import seeded

import ctopk

pd = pytest.importorskip("pandas")
pa = pytest.importorskip("pyarrow")

NAN = float("nan")


def xarray(*arguments, **options):
    return pytest.importorskip("xarray").DataArray(*arguments, **options)


def in_dask(series):
    return pytest.importorskip("dask.dataframe").from_pandas(series, 3)


HOLDERS = {
    "series": pd.Series,
    "index": pd.Index,
    "array": lambda a: pd.Series(a).array,
    "objects": lambda a: pd.Series(list(a), dtype=object),
    "sparse": lambda a: pd.Series(pd.arrays.SparseArray(a)),
    "on arrow": lambda a: pd.Series(
        pd.arrays.ArrowExtensionArray(pa.chunked_array([a[:9], a[9:]]))
    ),
    "categories": lambda a: pd.Series(a).astype("category"),
    "xarray": xarray,
    "xarray's variable": lambda a: xarray(a).variable,
    "dask": lambda a: in_dask(pd.Series(a)),
}


def calls(n):
    where, labels = np.arange(n) % 5 > 0, np.arange(n) % 3
    for k, largest, nan in itertools.product((1, 7, n), (True, False), ("greatest", "omit")):
        options = {"largest": largest, "nan": nan, "where": None if k == 1 else where}
        yield ctopk.topk, (k,), options
        yield ctopk.kth, (k,), options
        yield ctopk.segment_topk, ([0, 3, n], k), options | {"keep_ties": True}
        yield ctopk.group_topk, (labels, k), options
    yield ctopk.argsort, (), {"descending": True}
    yield ctopk.compat.top_k, (n,), {}
    yield ctopk.median, (), {}
    yield ctopk.quantile, ([0.1, 0.77],), {"where": where}
    yield ctopk.rolling_quantile, (5,), {"min_count": 2}
    yield ctopk.group_quantile, (np.arange(n) % 9,), {"where": where}


@pytest.mark.parametrize("dtype", ["f8", "M8[ns]", "m8[ns]"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_every_function_takes_them_as_nulls(holder, dtype):
    rng = seeded(holder, dtype)
    for share in (0.3, 0.9):
        a, gaps = rng.integers(9, size=40).astype(dtype), rng.random(40) < share
        with_nulls = pa.array(a.copy(), mask=gaps)
        a[gaps] = NAN if dtype == "f8" else "NaT"
        held = HOLDERS[holder](a)
        for function, arguments, options in calls(40):
            got, right = (function(column, *arguments, **options) for column in (held, with_nulls))
            if function is ctopk.compat.top_k:  # whose values stay objects
                got, right = got.indices, right.indices
            np.testing.assert_equal(got, right)


def test_elsewhere_nan_stays_a_value():
    pl = pytest.importorskip("polars")
    items = [1.0, NAN, 2.0]
    for a in (items, np.array(items), np.array(items, object), pa.array(items), pl.Series(items)):
        assert ctopk.topk(a, 1).indices.tolist() == [1] and np.isnan(ctopk.median(a))
    beside = ctopk.topk([pd.Series(items), np.array(items), pd.Series(items)], 1)
    assert beside.indices.tolist() == [[2], [1], [2]]


def test_other_ways_in_which_pandas_holds_nan():
    for a in (
        pd.arrays.FloatingArray(np.array([1, NAN, 2]), np.zeros(3, bool)),
        pd.Series([Decimal(1), Decimal("NaN"), Decimal(2)]),
        pd.Series([2**60, NAN, 2**60 + 1], dtype=object),
        pd.Series(pd.to_datetime(["2031-01-01", None, "2031-01-02"], utc=True)),
    ):
        assert ctopk.argsort(a, descending=True).tolist() == [2, 0, 1]
        assert ctopk.quantile(a, 1) == ctopk.kth(a, 1).values


def test_frames_as_matrices():
    frame = pd.DataFrame({"a": [1.0, NAN, 5.0], "b": [NAN, NAN, 2.0]})
    for a in (
        frame,
        frame.astype({"b": "f4"}),
        [row for _, row in frame.iterrows()],
        xarray(frame),
    ):
        assert ctopk.topk(a, 1).indices.tolist() == [[0], [0], [0]]
        assert ctopk.median(a, 0).tolist() == [3, 2]
    beside_large_integers = frame.assign(c=2**60 + 1)
    assert ctopk.topk(beside_large_integers, 2).values[0].tolist() == [2**60 + 1, 1]


def test_keys_of_a_query():
    months = pd.PeriodIndex(["2031-01", None, "2031-02"], freq="M")
    for key, make in itertools.product((pd.Series([1, NAN, 2]), months), (pd.DataFrame, dict)):
        frame = make({"tied": np.zeros(3), "key": key})
        for by in ("key", ["tied", "key"]):
            assert ctopk.frame.argtopk(frame, 3, by, nan="greatest").tolist() == [2, 0, 1]


def test_an_accumulator_gives_the_same_answer_or_refuses():
    for hold in (pd.Series, xarray):
        best = ctopk.Accumulator(2)
        best.push(hold([1.0, 4.0]))
        with pytest.raises(TypeError, match='nan="last"'):
            best.push(hold([NAN, 9.0]))
        best.push(np.array([NAN]))
        assert best.result().indices.tolist() == [2, 1]
        for best in (ctopk.Accumulator(2, nan="last"), ctopk.Accumulator(2, largest=False)):
            best.push(hold([NAN, 9.0]))
            assert best.result().indices.tolist() == [1, 0]


@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize("dtype", ["f4", ">f8", "M8[ns]"])
def test_long_blocks_without_gaps_are_taken_as_arrays_are(dtype, axis):
    a = seeded(dtype).integers(5000, size=(600, 600)).astype(dtype)
    blocks, best = np.split(a, [200, 400], axis or 0), ctopk.Accumulator(5, axis)
    best.push(xarray(blocks[1]), 200 if axis is not None else blocks[0].size)
    with_gap = blocks[2].copy()
    with_gap[7, 9] = "NaT" if a.dtype.kind == "M" else NAN
    with pytest.raises(TypeError, match='nan="last"'):
        best.push(xarray(with_gap))
    best.push(xarray(blocks[2]))
    best.push(xarray(blocks[0]), 0)
    np.testing.assert_equal(best.result(), ctopk.topk(a, 5, axis))


def test_dask_topk_gives_the_same_answer():
    pytest.importorskip("dask.array")
    items = [1.0, NAN, 4.0, NAN, 2.0]
    for a in (pd.Series(items), xarray(items), xarray(items).chunk(2)):
        assert ctopk.dask.topk(a, 4).indices.compute().tolist() == [2, 4, 0, 1]


def test_sampling():
    logits = pd.DataFrame([[0.0, 1.0, 2.0], [0.0, NAN, 2.0]])
    with pytest.raises(TypeError, match="logits must not have nulls"):
        ctopk.sample(logits)
    settings = {"p": pd.Series([None, 0.1]), "k": pd.Series([2, None])}
    assert ctopk.top_p(logits, where=logits.notna(), **settings).indices.tolist() == [2, 1, 2]
    with pytest.raises(TypeError, match="k must be an integer"):
        ctopk.sample(logits[[0]], k=pd.Series([2.5, None]))
