"""Whole queries of a frame: against Polars and DuckDB, and in each container against Polars'."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ctopk.frame

from ...report import Job, Report, Row
from ...settings import Settings
from ...timing import Call, in_turn
from ..workflows.targets import costs_at_most, leads_by, tabulate, unless_missing
from . import peers
from .frames import (
    IN_TURN,
    NULLS,
    ROWS,
    SMALL,
    Query,
    as_pandas,
    checked,
    frame_for,
    right_rows,
    seeds,
    with_nulls,
)

SECONDS_PER_JOB = 2.0
MOST_COST = 1.5

# With the least lead over the faster of Polars and DuckDB, at full size.
QUERIES = {
    "one-key": (Query(100, "-score"), 3.5),
    "two-keys": (Query(100, "-day score"), 4),
    "few-values-first": (Query(100, "-month score"), 2),
    "text-second": (Query(100, "-day item"), 5),
    "decimal": (Query(100, "-price"), 2.5),
    "per-dense-ids": (Query(2, "-score", "user"), 7),
    "per-scattered-ids": (Query(3, "-score", "shop"), 2.5),
    "per-few-texts": (Query(2, "-score", "region"), 2.3),
    "per-many-texts": (Query(2, "-score", "item"), 4),
    "per-shared-texts": (Query(2, "-score", "joined"), 4),
    "per-categories": (Query(2, "-score", "kind"), 7),
    "per-two-labels": (Query(3, "-score", "region month"), 2.5),
    "per-two-by-two": (Query(3, "-day score", "shop month"), 5),
    "whole-sort": (Query(None, "day score"), 2),
}
# These rule out few rows or none, or do so slowly.
HARD_FIRST_KEYS = {"constant": "year", "bool": "paid", "few-texts": "region", "many-texts": "item"}

# Each container is made from a Polars frame, and has its own library's forms of a query.
CONTAINERS: dict[str, tuple[Callable[[Any], Any], Callable[[Any, Query], dict[str, Call]]]] = {
    "polars": (lambda frame: frame, peers.in_polars),
    "pandas": (as_pandas, peers.in_pandas),
    "arrow": (lambda frame: frame.to_arrow(), peers.in_arrow),
}


def call_of(frame: Any, query: Query) -> Call:
    """Return ctopk's form of a query."""
    return partial(ctopk.frame.topk, frame, query.k, query.by, query.largest, per=query.per)


def _checked_call(frame: Any, held: Any, query: Query) -> Call:
    return checked(call_of(held, query), right_rows(frame, query))


def _against_peers(query: Query, rows: int, least: float, threads: int, deadline: float) -> Row:
    database = importlib.import_module("duckdb").connect(config={"threads": threads})
    calls = in_turn(
        [
            {"ctopk": _checked_call(frame, frame, query)}
            | peers.in_polars(frame, query)
            | peers.in_duckdb(frame, query, database, threads)
            for frame in (frame_for(query, rows, seed) for seed in seeds(rows))
        ]
    )
    row = leads_by(least, calls.pop("ctopk"), calls, deadline, settle=threads > 1)
    return row | {"label": str(query), "series": f"lead at {rows:,} rows"}


def _against_plain(query: Query, variant: str, deadline: float) -> Row:
    plain = frame_for(query)
    frame = with_nulls(plain, query) if variant == "nulls" else plain
    held = frame if variant == "nulls" else CONTAINERS[variant][0](frame)
    call, baseline = _checked_call(frame, held, query), {"a Polars frame": call_of(plain, query)}
    return costs_at_most(MOST_COST, call, baseline, deadline) | {"label": str(query)}


def _against_own_library(query: Query, container: str, deadline: float) -> Row:
    frame, (convert, forms) = frame_for(query), CONTAINERS[container]
    held = convert(frame)
    call = _checked_call(frame, held, query)
    return costs_at_most(MOST_COST, call, forms(held, query), deadline) | {"label": str(query)}


def jobs(settings: Settings) -> list[Job]:
    """List the queries at each size, their variants, and the hard first keys in each container."""
    runs: dict[str, Callable[[float], Row]] = {}
    for rows in (*SMALL, ROWS):
        for name, (query, least) in QUERIES.items():
            runs[f"lead-{rows}-{name}"] = partial(
                _against_peers, query, rows, SMALL.get(rows, least), settings.threads
            )
    for variant in ("pandas", "arrow", "nulls"):
        for name, (query, _) in QUERIES.items():
            runs[f"{variant}-{name}"] = partial(_against_plain, query, variant)
    for name, key in HARD_FIRST_KEYS.items():
        for container in CONTAINERS:
            query = Query(100, f"-{key} -score")
            runs[f"first-{name}-{container}"] = partial(_against_own_library, query, container)
    return [Job(name, partial(unless_missing, run)) for name, run in runs.items()]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each query beside its baseline."""
    return tabulate(
        rows,
        f"A frame goes in, of {ROWS:,} rows unless the job's name says otherwise, and the chosen "
        f"rows come out. {IN_TURN} In the rows with nulls, {NULLS:.0%} of each key is missing.",
    )
