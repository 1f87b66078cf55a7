"""ctopk.frame.topk of a Dask DataFrame, on the local scheduler and on a real cluster."""

import numpy as np
import pytest
from arrays import seeded
from frames import CONTAINERS, random_columns, random_query, right_rows, row_numbers

import ctopk

dd = pytest.importorskip("dask.dataframe")
pd = pytest.importorskip("pandas")

KINDS = ["bool", "int8", "dense", "float64", "moment", "many texts", "category", "ordered"]


def _check_random_queries(rng, n, partitions, scheduler, queries=6):
    columns = random_columns(rng, n, KINDS)
    frame = CONTAINERS["pandas"](rng, columns)
    frame["open"] = rng.random(n) < 0.7
    lazy = dd.from_pandas(frame.reset_index(drop=True), partitions)
    for i in range(queries):
        query = random_query(rng, n, KINDS) | {"where": [None, "open", lazy["open"]][i % 3]}
        best = ctopk.frame.topk(lazy, **query)
        assert isinstance(best, dd.DataFrame) and best.npartitions == 1
        rows = best.compute(scheduler=scheduler)
        right = right_rows(columns, **query | {"where": frame["open"].tolist() if i % 3 else None})
        assert row_numbers(rows) == rows.index.tolist() == right
        assert rows.dtypes.equals(lazy.dtypes)


@pytest.mark.parametrize(("n", "partitions"), [(0, 1), (50, 1), (50, 7), (400, 35)])
def test_random_queries(n, partitions):
    _check_random_queries(seeded(n, partitions), n, partitions, "sync")


@pytest.mark.slow
def test_on_a_cluster(client):
    _check_random_queries(seeded(), 20_000, 20, client)


def test_nothing_runs_before_it_is_computed_and_no_task_takes_many_partitions(monkeypatch):
    sizes, answer = [], ctopk._ops.queries.answer
    lazy = dd.from_pandas(pd.DataFrame({"x": np.arange(3000) % 1000}), 300)

    def counting(frame, *query):
        sizes.append(frame.rows)
        return answer(frame, *query)

    monkeypatch.setattr(ctopk._ops.queries, "answer", counting)
    best = ctopk.frame.topk(lazy, 4, "x")
    assert not any(sizes)
    assert best.compute(scheduler="sync").index.tolist() == [999, 1999, 2999, 998]
    assert max(sizes) <= 16 * 4


def test_later_steps_see_the_result_and_do_not_change_it():
    """Dask's optimizer may move a filter or a choice of columns ahead of earlier steps."""
    frame = pd.DataFrame({"x": np.arange(100), "y": np.arange(100) % 2})
    best = ctopk.frame.topk(dd.from_pandas(frame, 20), 4, "x")
    assert best[best["y"] == 0]["x"].compute(scheduler="sync").tolist() == [98, 96]
    assert best["y"].compute(scheduler="sync").tolist() == [1, 0, 1, 0]
    assert len(best) == 4 and best.head(1)["x"].tolist() == [99] and not best.known_divisions


def test_partitions_may_list_other_categories():
    frame = pd.DataFrame({"shop": list("zzyxxyww"), "x": range(8)})
    lazy = dd.from_pandas(frame, 4).astype({"shop": "category"})
    best = ctopk.frame.topk(lazy, 1, "x", per="shop").compute(scheduler="sync")
    assert best["shop"].tolist() == list("wxyz") and best["x"].tolist() == [7, 4, 5, 1]
    best = ctopk.frame.topk(lazy, 3, "shop").compute(scheduler="sync")
    assert best["x"].tolist() == [0, 1, 2]


def test_mistakes_fail_at_once():
    lazy = dd.from_pandas(pd.DataFrame({"x": [1, 2]}), 2)
    with pytest.raises(KeyError, match="the columns are"):
        ctopk.frame.topk(lazy, 1, "y")
    with pytest.raises(TypeError, match="a column's name or a Dask Series"):
        ctopk.frame.topk(lazy, 1, "x", where=[True, False])
    with pytest.raises(TypeError, match="argtopk needs a frame in memory"):
        ctopk.frame.argtopk(lazy, 1, "x")


@pytest.mark.parametrize("partitions", [1, 16, 40])
def test_the_optimizer_may_change_the_number_of_partitions(partitions):
    frame = pd.DataFrame({"user": np.arange(1600) % 200, "x": np.arange(1600)})
    lazy = dd.from_pandas(frame, partitions)
    for step in (
        lambda rows: rows.groupby("user")[["x"]].sum(),
        lambda rows: rows.groupby("user").x.max().reset_index(),
        lambda rows: rows.drop_duplicates(),
        lambda rows: rows.sort_values("x"),
    ):
        for where in (None, lambda rows: rows["x"] % 3 == 0):
            best = ctopk.frame.topk(step(lazy), 3, "x", where=where).compute(scheduler="sync")
            assert (
                best["x"].tolist()
                == ctopk.frame.topk(step(frame), 3, "x", where=where)["x"].tolist()
            )


def test_files_that_the_optimizer_joins_by_the_columns_that_are_read(tmp_path):
    frame = pd.DataFrame(seeded().random((400, 12)), columns=list("abcdefghijkl"))
    dd.from_pandas(frame, 20).to_parquet(tmp_path, compute_kwargs={"scheduler": "sync"})
    lazy = dd.read_parquet(tmp_path)
    for some in (["a"], ["a", "b", "c"], list(frame)):
        best = ctopk.frame.topk(lazy[some], 3, "a", where=lazy["l"] > 0.5)
        right = ctopk.frame.topk(frame[some], 3, "a", where=frame["l"] > 0.5)
        assert best.compute(scheduler="sync").equals(right)
    apart = dd.read_parquet(tmp_path, columns=["l"])["l"] > 0.5
    try:
        best = ctopk.frame.topk(lazy, 3, "a", where=apart)
    except ValueError as error:
        assert "where has other partitions" in str(error)
    else:
        assert best.compute(scheduler="sync").equals(right)


def test_series_functions_and_levels_of_the_index():
    frame = pd.DataFrame(seeded().integers(9, size=(300, 2)))
    frame.index = pd.Index(np.arange(300) // 7, name="week")
    lazy = dd.from_pandas(frame, 20)

    def query(rows):
        where = lambda rows: rows[1] > rows[1].mean()  # noqa: E731
        return ctopk.frame.topk(rows, 2, [rows[0] - rows[1], "week"], per=rows[0] % 2, where=where)

    pd.testing.assert_frame_equal(query(lazy).compute(scheduler="sync"), query(frame))
    best = ctopk.frame.topk(lazy.clear_divisions(), 1, 0, per=lazy.index % 2, where=lazy[1] > 3)
    right = ctopk.frame.topk(frame, 1, 0, per=frame.index % 2, where=frame[1] > 3)
    pd.testing.assert_frame_equal(best.compute(scheduler="sync"), right)


def test_a_series_with_other_partitions_is_aligned_or_refused_at_once():
    frame = pd.DataFrame({"x": np.arange(60) * 7 % 60})
    lazy, flags = dd.from_pandas(frame, 4), frame["x"] % 2 == 0
    for partitions in (1, 3, 9):
        where = dd.from_pandas(flags, partitions)
        best = ctopk.frame.topk(lazy, 2, "x", where=where).compute(scheduler="sync")
        assert best["x"].tolist() == [58, 56]
        for other in (where.clear_divisions(), where.loc[5:]):
            with pytest.raises(ValueError, match="where has other partitions than the frame"):
                ctopk.frame.topk(lazy, 2, "x", where=other)
