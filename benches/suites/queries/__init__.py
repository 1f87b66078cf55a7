"""Whole queries of a frame: against Polars and DuckDB, and in each container against Polars'."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import ctopk.frame

from ...race import cost, lead, tabulate
from ...report import Job, Report, Row
from ...settings import Settings
from ...timing import Call, in_turn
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

QUERIES = {
    "one-key": Query(100, "-score"),
    "two-keys": Query(100, "-day score"),
    "few-values-first": Query(100, "-month score"),
    "text-second": Query(100, "-day item"),
    "decimal": Query(100, "-price"),
    "per-dense-ids": Query(2, "-score", "user"),
    "per-scattered-ids": Query(3, "-score", "shop"),
    "per-few-texts": Query(2, "-score", "region"),
    "per-many-texts": Query(2, "-score", "item"),
    "per-shared-texts": Query(2, "-score", "joined"),
    "per-categories": Query(2, "-score", "kind"),
    "per-two-labels": Query(3, "-score", "region month"),
    "per-two-by-two": Query(3, "-day score", "shop month"),
    "whole-sort": Query(None, "day score"),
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


def _against_peers(query: Query, rows: int, threads: int, deadline: float) -> Row:
    database = importlib.import_module("duckdb").connect(config={"threads": threads})
    calls = in_turn(
        [
            {"ctopk": _checked_call(frame, frame, query)}
            | peers.in_polars(frame, query)
            | peers.in_duckdb(frame, query, database, threads)
            for frame in (frame_for(query, rows, seed) for seed in seeds(rows))
        ]
    )
    row = lead(calls.pop("ctopk"), calls, deadline, settle=threads > 1)
    return row | {"label": str(query), "series": f"lead at {rows:,} rows"}


def _against_plain(query: Query, variant: str, deadline: float) -> Row:
    plain = frame_for(query)
    frame = with_nulls(plain, query) if variant == "nulls" else plain
    held = frame if variant == "nulls" else CONTAINERS[variant][0](frame)
    call, baseline = _checked_call(frame, held, query), {"a Polars frame": call_of(plain, query)}
    return cost(call, baseline, deadline) | {"label": str(query)}


def _against_own_library(query: Query, container: str, deadline: float) -> Row:
    frame, (convert, forms) = frame_for(query), CONTAINERS[container]
    held = convert(frame)
    call = _checked_call(frame, held, query)
    return cost(call, forms(held, query), deadline) | {"label": str(query)}


def jobs(settings: Settings) -> list[Job]:
    """List the queries at each size, their variants, and the hard first keys in each container."""
    runs: dict[str, Callable[[float], Row]] = {}
    for rows in (*SMALL, ROWS):
        for name, query in QUERIES.items():
            runs[f"lead-{rows}-{name}"] = partial(_against_peers, query, rows, settings.threads)
    for variant in ("pandas", "arrow", "nulls"):
        for name, query in QUERIES.items():
            runs[f"{variant}-{name}"] = partial(_against_plain, query, variant)
    for name, key in HARD_FIRST_KEYS.items():
        for container in CONTAINERS:
            query = Query(100, f"-{key} -score")
            runs[f"first-{name}-{container}"] = partial(_against_own_library, query, container)
    return [Job(name, run) for name, run in runs.items()]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each query beside its baseline."""
    return tabulate(
        rows,
        f"A frame goes in, of {ROWS:,} rows unless the job's name says otherwise, and the chosen "
        f"rows come out. {IN_TURN} In the rows with nulls, {NULLS:.0%} of each key is missing.",
    )
