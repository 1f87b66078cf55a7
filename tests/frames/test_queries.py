"""ctopk.frame against a plain stable sort, and against DuckDB."""

import numpy as np
import pytest
from arrays import seeded
from frames import (
    CONTAINERS,
    KINDS,
    as_table,
    random_columns,
    random_query,
    right_rows,
    row_numbers,
)

import ctopk

pa = pytest.importorskip("pyarrow")


def check(frame, columns, query):
    right = right_rows(columns, **query)
    said = {name: value for name, value in query.items() if name != "where"}
    rows = ctopk.frame.argtopk(frame, **query)
    assert rows.dtype == np.int64 and rows.tolist() == right, said
    best = ctopk.frame.topk(frame, **query)
    assert type(best) is type(frame) and row_numbers(best) == right, said


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("n", [0, 1, 2, 9, 60, 700])
def test_random_queries(container, n):
    rng = seeded(container, n)
    for _ in range(25):
        kinds = rng.choice(list(KINDS), 4, replace=False).tolist()
        columns = random_columns(rng, n, kinds)
        frame = CONTAINERS[container](rng, columns)
        for _ in range(4):
            check(frame, columns, random_query(rng, n, kinds))


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_type_as_first_key_later_key_and_label(container, kind):
    rng, other = seeded(container, kind), "int8" if kind == "dense" else "dense"
    for _ in range(2):
        columns = random_columns(rng, 400, [kind, other])
        frame = CONTAINERS[container](rng, columns)
        for by, per in (
            ([kind, other], []),
            ([other, kind], []),
            ([other], [kind]),
            ([kind], [other]),
        ):
            query = random_query(rng, 400, [kind]) | {"by": by, "per": per}
            check(frame, columns, query | {"largest": (rng.random(len(by)) < 0.5).tolist()})


@pytest.mark.parametrize("seed", range(8))
def test_duckdb_agrees(seed):
    """In SQL, NaN is a value and the greatest. With one more rule, it is a null."""
    db = pytest.importorskip("duckdb").connect(config={"threads": 1})
    rng, n = seeded(seed), 3000
    known = [kind for kind in KINDS if kind != "ordered"]  # DuckDB reads that as text
    for _ in range(6):
        kinds = rng.choice(known, 4, replace=False).tolist()
        table = as_table(rng, random_columns(rng, n, kinds))
        db.register("t", table.combine_chunks())

        def term(name, keeps_nan=False):
            return f'"{name}"' if keeps_nan or "float" not in name else f"nullif({name}, 'nan')"

        for _ in range(5):
            query = random_query(rng, n, kinds) | {"where": None}
            query["nan"] = "last" if query["nan"] == "omit" else query["nan"]
            order = [
                f"{term(name, largest and query['nan'] == 'greatest')} "
                f"{'desc' if largest else 'asc'} nulls last"
                for name, largest in zip(query["by"], query["largest"], strict=True)
            ]
            labels, k = list(map(term, query["per"])), n if query["k"] is None else query["k"]
            whole = ", ".join([*(f"{label} nulls last" for label in labels), *order, '"row"'])
            if labels or query["keep_ties"]:
                rank, last = ("rank", []) if query["keep_ties"] else ("row_number", ['"row"'])
                window = f"partition by {', '.join(labels) or 1} order by {', '.join(order + last)}"
                sql = f"qualify {rank}() over ({window}) <= {k} order by {whole}"
            else:
                sql = f"order by {whole} limit {k}"
            right = [row for (row,) in db.sql(f'select "row" from t {sql}').fetchall()]
            assert ctopk.frame.argtopk(table, **query).tolist() == right, sql
