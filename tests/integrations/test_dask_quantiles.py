"""ctopk.dask.quantile, on the local schedulers. test_dask.py has the cluster."""

import math

import numpy as np
import pytest
from arrays import DTYPES, METHODS, make, pick, seeded
from numpy.exceptions import AxisError

import ctopk

da = pytest.importorskip("dask.array")
dask = pytest.importorskip("dask")


def check(lazy, a, q, axis, **options):
    result = ctopk.dask.quantile(lazy, q, axis, **options)
    right = np.asarray(ctopk.quantile(a, q, axis, **options))
    assert isinstance(result, da.Array)
    found = np.asarray(result.compute(scheduler="sync"))
    assert (result.shape, result.dtype) == (found.shape, found.dtype) == (right.shape, right.dtype)
    assert found.tobytes() == right.tobytes(), (q, axis, options)


@pytest.mark.parametrize("dtype", [*DTYPES, np.dtype(">f4"), np.dtype(">i2")], ids=str)
def test_random_calls(dtype):
    rng = seeded(dtype)
    for _ in range(3):
        a = make(rng, (5, 4, 7), dtype.newbyteorder("=")).astype(dtype)
        lazy = da.from_array(a, tuple(rng.integers(3, 6, 3).tolist()))
        with dask.config.set({"array.chunk-size": pick(rng, [300, "1MiB"])}):
            check(
                lazy,
                a,
                pick(rng, [0.5, 1, np.float32(0.1), [0.9, 0.2, 0.2], [0.3]]),
                pick(rng, [0, 1, -1, (2, 0), [1], {0, 1}, np.array(2), None, ()]),
                method=pick(rng, METHODS),
                nan=pick(rng, ["propagate", "omit"]),
                keepdims=pick(rng, [False, True]),
            )


def test_every_method_equals_numpy():
    a, q = seeded().random((9, 30)), [0.3, 0.62]
    lazy = [ctopk.dask.quantile(da.from_array(a, (5, 20)), q, 0, method=name) for name in METHODS]
    right = [np.quantile(a, q, 0, method=name) for name in METHODS]
    np.testing.assert_allclose(dask.compute(*lazy, scheduler="sync"), right, rtol=1e-14)


def test_calls_that_differ_only_in_the_type_of_q_stay_apart():
    a = da.from_array(np.arange(9, dtype="f4"), 5)
    qs = [0.5, np.float64(0.5), [0.5], np.float32([0.5]), np.array(0.5, "f2")]
    found = dask.compute(*(ctopk.dask.quantile(a, q, 0) for q in qs), scheduler="sync")
    for q, one in zip(qs, found, strict=True):
        np.testing.assert_array_equal(one, ctopk.quantile(np.arange(9, dtype="f4"), q), strict=True)
    assert ctopk.dask.quantile(a, [0.5], 0).name == ctopk.dask.quantile(a, [0.5], -1).name


def test_a_scalar():
    check(da.from_array(np.array(2.0)), np.array(2.0), [0.5], None)


def test_masked_entries_do_not_count():
    a = np.ma.array(seeded().integers(99, size=(6, 8)), mask=seeded(1).random((6, 8)) < 0.4)
    a[:, 3] = np.ma.masked
    for chunks in (2, 5), -1:
        check(da.from_array(a, chunks), a, [0.5, 0.2], 0)
    some_masked = da.concatenate([da.from_array(a.data[:2]), da.from_array(a[2:])])
    check(some_masked, np.ma.concatenate([a.data[:2], a[2:]]), 0.5, 0)


@pytest.mark.parametrize(
    "chunks", [((0, 3, 0), (2, 0, 2)), ((3,), (0,)), ((0,), (2, 2)), ((0, 0), (0, 0))]
)
@pytest.mark.parametrize("q", [0.5, []])
def test_empty_chunks_and_arrays(chunks, q):
    a = seeded().random([sum(sizes) for sizes in chunks])
    for axis in 0, 1:
        check(da.from_array(a, chunks), a, q, axis)


def test_gaps_do_not_count():
    xr, pl = pytest.importorskip("xarray"), pytest.importorskip("polars")
    a = np.array([1, np.nan, 4, 2])
    masked, labelled = np.ma.array([1, 9, 4, 2], mask=np.isnan(a)), xr.DataArray(a)
    lazy = [da.from_array(masked, 1, asarray=False), labelled.chunk(3)]
    for gappy in *lazy, masked, labelled, pl.Series([1, None, 4, 2]):
        assert ctopk.dask.quantile(gappy, 0.5, 0).compute() == 2
    assert np.isnan(ctopk.dask.quantile(da.from_array(a, 3), 0.5, 0).compute())


def test_chunks_across_the_lanes_are_split_to_a_limit_but_never_joined():
    images = da.zeros((1000, 512, 500), chunks=(1, 512, (100, 400)), dtype="f4")
    with dask.config.set({"array.chunk-size": "64MB"}):
        rows, columns = ctopk.dask.quantile(images, 0.5, 0).chunks
        many = ctopk.dask.quantile(images, np.linspace(0, 1, 999), 0)
    assert columns == (100, 400) and 32e6 < max(rows) * 400 * 1000 * 4 <= 64e6
    assert math.prod(map(max, many.chunks)) * many.dtype.itemsize <= 64e6
    assert ctopk.dask.quantile(images[:3], 0.5, 0).chunks == images.chunks[1:]


def test_it_is_lazy_and_keeps_the_arguments_that_it_was_given():
    reads, q = [], np.array([0.5])
    a = da.arange(9.0, chunks=3).map_blocks(lambda x: reads.append(x) or x, meta=np.empty(0))
    result = ctopk.dask.quantile(a, q, iter([0]))
    q[0] = 1.0
    assert not reads and result.compute(scheduler="sync").tolist() == [4] and len(reads) == 3
    assert (ctopk.dask.quantile(a, q, 0) - result).compute(scheduler="sync").tolist() == [4]


def test_unknown_chunk_sizes():
    a = da.arange(20, chunks=6)
    odd = a[a % 2 == 1]
    with pytest.raises(ValueError, match=r'compute_chunk_sizes.*nan="omit"'):
        ctopk.dask.quantile(odd, 0.5, 0)
    assert ctopk.dask.quantile(odd.compute_chunk_sizes(), 0.5, 0).compute() == 10


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        ({"q": 50}, ValueError, "percentile"),
        ({"axis": 1}, AxisError, "axis 1"),
        ({"axis": (0, -1)}, ValueError, "twice"),
        ({"axis": "time"}, TypeError, "axis must be an integer"),
        ({"method": "cubic"}, ValueError, "method"),
        ({"nan": "last"}, ValueError, "nan"),
        ({"keepdims": "yes"}, TypeError, "keepdims"),
        ({"a": da.ones(8, dtype=complex)}, TypeError, "complex"),
    ],
)
def test_mistakes_are_raised_before_any_computing(mistake, error, words):
    with pytest.raises(error, match=words):
        ctopk.dask.quantile(**{"a": da.ones(8, chunks=3), "q": 0.5, "axis": 0, **mistake})
