"""The ways in which other libraries answer a query. They may break ties as they like."""

import importlib
from functools import partial
from typing import Any

from ...timing import Call
from .frames import Query


def in_polars(frame: Any, query: Query) -> dict[str, Call]:
    """Return Polars' forms of a query of its own frame."""
    pl, reverse = importlib.import_module("polars"), [not largest for largest in query.largest]
    if query.k is None:
        return {"Polars sort": partial(frame.sort, query.by, descending=query.largest)}
    if not query.per:
        return {"Polars top_k": partial(frame.top_k, query.k, by=query.by, reverse=reverse)}

    def by_group() -> Any:
        best = pl.col("row").top_k_by(query.by, query.k, reverse=reverse)
        return frame[frame.group_by(query.per).agg(best)["row"].explode()]

    return {"Polars top_k_by": by_group}


def in_duckdb(frame: Any, query: Query, threads: int) -> dict[str, Call]:
    """Return DuckDB's forms of a query of a Polars frame, which it reads as Arrow data."""
    database = importlib.import_module("duckdb").connect(config={"threads": threads})
    database.register("sales", frame.to_arrow())
    labels = ", ".join(f'"{name}"' for name in query.per)

    def run(sql: str) -> Any:
        return database.sql(sql).to_arrow_table()

    if not query.per:
        limit = "" if query.k is None else f"limit {query.k}"
        return {"DuckDB order by": partial(run, f"from sales order by {query.order} {limit}")}
    rank = f"row_number() over (partition by {labels} order by {query.order})"
    forms: dict[str, Call] = {
        "DuckDB qualify": partial(run, f"from sales qualify {rank} <= {query.k}")
    }
    if query.largest == [True]:
        rows = f'max_by("row", "{query.by[0]}", {query.k})'
        sql = f"select unnest({rows}) from sales group by {labels}"
        forms["DuckDB max_by"] = lambda: frame[run(sql)[0].to_numpy()]
    return forms


def in_pandas(frame: Any, query: Query) -> dict[str, Call]:
    """Return pandas' forms of a query without labels, whose keys all go down."""
    forms: dict[str, Call] = {
        "pandas sort_values": lambda: frame.sort_values(query.by, ascending=False)[: query.k]
    }
    if all(frame[name].dtype.kind in "biuf" for name in query.by):
        forms["pandas nlargest"] = partial(frame.nlargest, query.k, query.by)
    return forms


def in_arrow(table: Any, query: Query) -> dict[str, Call]:
    """Return Arrow's form of the same."""
    select = importlib.import_module("pyarrow.compute").top_k_unstable
    return {"Arrow top_k_unstable": lambda: table.take(select(table, query.k, query.by))}
