"""The ways in which other libraries answer a query. They may break ties as they like."""

import importlib
import uuid
from functools import partial
from typing import Any

from ...timing import Call
from .frames import Query

BATCH_ROWS = 122_880  # a row group of DuckDB's own tables


def in_polars(frame: Any, query: Query) -> dict[str, Call]:
    """Return Polars' forms of a query of its own frame."""
    pl, reverse = importlib.import_module("polars"), [not largest for largest in query.largest]
    if query.k is None:
        return {"Polars sort": partial(frame.sort, query.by, descending=query.largest)}
    best = {"k": query.k, "by": query.by, "reverse": reverse}
    if not query.per:
        first = pl.col(query.by[0])
        contends = first <= first.bottom_k(query.k).max()
        if query.largest[0]:
            contends = first >= first.top_k(query.k).min()
        return {
            "Polars top_k": partial(frame.top_k, **best),
            "Polars streaming": partial(frame.lazy().top_k(**best).collect, engine="streaming"),
            "Polars filter, top_k": lambda: frame.filter(contends).top_k(**best),
        }

    def by_group() -> Any:
        return frame[frame.group_by(query.per).agg(pl.col("row").top_k_by(**best))["row"].explode()]

    return {"Polars top_k_by": by_group}


def in_duckdb(frame: Any, query: Query, database: Any, threads: int) -> dict[str, Call]:
    """Return DuckDB's forms of a query of a Polars frame, with its text as views and as not.

    Its threads share an Arrow table only by batches, so each table is also offered in those.
    """
    newest = importlib.import_module("polars").CompatLevel.newest()
    tables = {"plain": frame.to_arrow(), "views": frame.to_arrow(compat_level=newest)}
    if tables["plain"].schema == tables["views"].schema:
        del tables["views"]
    if (batch := min(BATCH_ROWS, -(-len(frame) // threads))) < len(frame):
        tables |= {
            f"{layout} batches": table.from_batches(table.to_batches(batch))
            for layout, table in tables.items()
        }
    labels, forms = ", ".join(f'"{name}"' for name in query.per), dict[str, Call]()

    def run(sql: str) -> Any:
        return database.sql(sql).to_arrow_table()

    def gather(sql: str) -> Any:
        return frame[run(sql)[0].to_numpy()]

    for layout, table in tables.items():
        name = f"t{uuid.uuid4().hex}"  # the database may hold other frames
        database.register(name, table)
        if not query.per:
            limit = "" if query.k is None else f"limit {query.k}"
            sql = f"from {name} order by {query.order} {limit}"
            forms[f"DuckDB order by, {layout}"] = partial(run, sql)
            continue
        rank = f"row_number() over (partition by {labels} order by {query.order})"
        sql = f"from {name} qualify {rank} <= {query.k}"
        forms[f"DuckDB qualify, {layout}"] = partial(run, sql)
        ways = zip(query.by, query.largest, strict=True)
        keys = ", ".join(f'"{key}"' if largest else f'-"{key}"' for key, largest in ways)
        sql = f'select unnest(max_by("row", ({keys}), {query.k})) from {name} group by {labels}'
        forms[f"DuckDB max_by, {layout}"] = partial(gather, sql)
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
