"""ctopk.dask.topk, on the local schedulers and on a real cluster."""

import os
import subprocess
import sys
import time

import numpy as np
import oracle
import pytest
from arrays import DTYPES, ORDERS, byte_swapped, make, seeded
from numpy.exceptions import AxisError
from oracle import assert_same

import ctopk

da = pytest.importorskip("dask.array")
dask = pytest.importorskip("dask")


def check(lazy, a, k, axis=-1, largest=True, nan="greatest", where=None, scheduler="sync"):
    result = ctopk.dask.topk(lazy, k, axis, largest, nan=nan)
    expected = oracle.topk(a, k, axis, largest, nan, where)
    assert type(result) is ctopk.TopK
    for part, expected_part in zip(result, expected, strict=True):
        assert isinstance(part, da.Array)
        assert (part.shape, part.dtype) == (expected_part.shape, expected_part.dtype)
    assert_same(dask.compute(*result, scheduler=scheduler), expected, f"k={k} axis={axis}")


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_dtype_and_order(dtype):
    a = make(seeded(dtype), (5, 200), dtype)
    for largest, nan in ORDERS:
        check(da.from_array(a, (3, 37)), a, 50, -1, largest, nan, scheduler="threads")


@pytest.mark.parametrize("sizes", [(300,), (1,) * 300, (7, 200, 1, 92), (0, 0, 150, 0, 150, 0)])
@pytest.mark.parametrize("k", [0, 1, 160, 300])
def test_any_chunks_and_any_k(sizes, k):
    a = make(seeded(), 300, "f4", "few values")
    check(da.from_array(a, (sizes,)), a, k)


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_any_axis(axis):
    a = make(seeded(), (6, 9, 20), "i1")
    check(da.from_array(a, ((1, 5), (4, 3, 2), 3)), a, 5, axis)


@pytest.mark.parametrize(("shape", "k"), [((0, 8), 3), ((3, 0), 0)])
def test_empty_arrays(shape, k):
    check(da.zeros(shape, chunks=2), np.zeros(shape), k)


def test_empty_chunks_across_the_axis():
    a = make(seeded(), (4, 9), "f8")
    check(da.from_array(a, ((1, 0, 3), (5, 4))), a, 2)


def test_other_inputs():
    a = make(seeded(), (3, 40), "f4")
    check(a, a, 4)
    values = ctopk.dask.topk(da.from_array(byte_swapped(a), 7), 4).values.compute()
    assert np.array_equal(oracle.bits(values), oracle.bits(oracle.topk(a, 4)[0]))


def test_masked_entries_do_not_compete():
    rng = seeded()
    a = make(rng, (12, 120), "i1", "specials")
    where = rng.random(a.shape) < np.linspace(0, 0.4, 12)[:, None]
    for chunks in (3, -1):
        check(da.from_array(np.ma.array(a, mask=~where), (5, chunks)), a, 15, where=where)


@pytest.mark.parametrize("dtype", ["f4", "M8[s]", "?"])
@pytest.mark.parametrize("axis", [1, None])
def test_padding_stays_behind_every_real_entry(dtype, axis):
    a = make(seeded(), (4, 30), dtype, "specials")
    where = seeded(1).random(a.shape) < 0.15
    for largest, nan in ORDERS:
        lazy = da.from_array(np.ma.array(a, mask=~where), (3, 7))
        check(lazy, a, 25, axis, largest, nan, where)


def test_chunks_whose_dtypes_differ():
    def narrow_the_first(chunk):
        return chunk.astype("f4") if chunk[0] == 0 else chunk

    check(
        da.arange(9.0, chunks=3).map_blocks(narrow_the_first, meta=np.empty(0)), np.arange(9.0), 8
    )


def test_a_scalar_flattens():
    check(da.from_array(np.array(2.0)), np.array(2.0), 1, None)


def test_columns_are_read_exactly_or_refused():
    pd = pytest.importorskip("pandas")
    big = pd.Series([2**62 + 1, 2**62 + 2], dtype="Int64")
    assert ctopk.dask.topk(big, 1).indices.compute().tolist() == [1]
    gapped = pd.Series([2**62 + 1, None, 2**62 + 2], dtype="Int64")
    ranks = pd.Series(pd.Categorical([1, 2], categories=[2, 1], ordered=True))
    for column in (gapped, ranks):
        with pytest.raises(TypeError, match=r"null|categor"):
            ctopk.dask.topk(column, 1)


def test_lazy_columns_that_dask_would_convert_are_refused():
    pd, dd = pytest.importorskip("pandas"), pytest.importorskip("dask.dataframe")
    frame = dd.from_pandas(pd.DataFrame({"id": [2**62 + 1, 2**62 + 2], "x": [0.5, 1.5]}), 1)
    for lazy in (frame, frame["id"].astype("Int64")):
        with pytest.raises(TypeError, match="one NumPy dtype"):
            ctopk.dask.topk(lazy, 1)


def test_under_the_query_planner():
    """Dask reads the setting at import, so this takes a process of its own."""
    if dask.config.get("array.query-planning", "absent") in ("absent", True):
        pytest.skip("not applicable: this Dask has no query planner, or it is on already")
    chosen = "any_axis or empty or masked or padding or scalar or other_inputs or once or sizes3"
    chosen += " or equals or split or apart"
    files = [__file__, __file__.replace("test_dask.py", "test_dask_quantiles.py")]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *files, "-k", chosen],
        env={**os.environ, "DASK_ARRAY__QUERY_PLANNING": "True"},
        capture_output=True,
        text=True,
    )
    if "No module named 'dask_expr'" in done.stdout:
        pytest.skip("not applicable: this Dask cannot import its own query planner")
    assert done.returncode == 0, done.stdout


def test_it_is_lazy_and_reads_each_chunk_once():
    reads = []

    def read(chunk):
        reads.append(chunk[0])
        return chunk

    starts = list(range(0, 100, 5))
    a = da.arange(100.0, chunks=5).map_blocks(read, meta=np.empty(0))
    result = ctopk.dask.topk(a, 2)
    assert not reads
    values, indices = dask.compute(*result, scheduler="sync")
    assert values.tolist() == indices.tolist() == [99, 98]
    assert sorted(reads) == starts


def test_results_are_ordinary_dask_arrays():
    a = da.arange(40, chunks=6).reshape(4, 10)
    high, low = ctopk.dask.topk(a, 2), ctopk.dask.topk(a, 2, largest=False)
    assert high.values.name == ctopk.dask.topk(a, 2).values.name
    assert (high.values - low.values)[1:3, 0].compute().tolist() == [9, 9]


def test_unknown_chunk_sizes():
    a = da.arange(20, chunks=6)
    odd = a[a % 2 == 1]
    with pytest.raises(ValueError, match="compute_chunk_sizes"):
        ctopk.dask.topk(odd, 1)
    assert ctopk.dask.topk(odd.compute_chunk_sizes(), 1).indices.compute().tolist() == [9]


@pytest.mark.parametrize(
    ("mistake", "error"),
    [
        ({"k": 9}, ValueError),
        ({"k": 1.0}, TypeError),
        ({"axis": 1}, AxisError),
        ({"largest": "smallest"}, TypeError),
        ({"nan": "drop"}, ValueError),
        ({"a": da.ones(8, dtype=complex)}, TypeError),
    ],
)
def test_mistakes_are_raised_before_any_computing(mistake, error):
    with pytest.raises(error):
        ctopk.dask.topk(**{"a": da.ones(8, chunks=3), "k": 1, **mistake})


@pytest.mark.slow
@pytest.mark.xdist_group("cluster")
def test_on_a_cluster(client):
    for dtype in (DTYPES[-1], np.dtype("f4")):  # the first is bfloat16, if that is installed
        a = make(seeded(), (4, 20_000), dtype)
        check(da.from_array(a, (2, 700)), a, 1000, scheduler=client)


@pytest.mark.slow
@pytest.mark.xdist_group("cluster")
@pytest.mark.parametrize("rechunk", ["tasks", "p2p"])
def test_quantiles_on_a_cluster(client, rechunk):
    a = make(seeded(), (9, 40, 50), "f4")
    a = np.ma.array(a, mask=seeded(1).random(a.shape) < 0.2)
    with dask.config.set({"array.chunk-size": "32kB", "array.rechunk.method": rechunk}):
        lazy = ctopk.dask.quantile(da.from_array(a, (1, 40, 50)), [0.5, 0.1], 0, nan="omit")
    assert lazy.npartitions > 1
    right = ctopk.quantile(a, [0.5, 0.1], 0, nan="omit")
    assert lazy.compute(scheduler=client).tobytes() == right.tobytes()


@pytest.mark.slow
@pytest.mark.xdist_group("cluster")
def test_a_worker_dies_in_the_middle(client, tmp_path):
    a = make(seeded(), 40_000, "f4", "few values")
    last_words = tmp_path / "died"

    def load(chunk):
        # The worker that has finished ten chunks is the one to go, and their results with it.
        tally = tmp_path / str(os.getpid())
        with tally.open("ab") as file:
            file.write(b".")
        if tally.stat().st_size > 10 and not last_words.exists():
            last_words.touch()
            os._exit(1)
        time.sleep(0.01)
        return chunk

    check(da.from_array(a, 1000).map_blocks(load, meta=a[:0]), a, 1500, scheduler=client)
    assert last_words.exists()
