"""Decimals, times of day and text against Polars and Arrow, and awkward labels against plain."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import ctopk

from ... import race
from ...report import Job, Row
from ...settings import BenchError

ROWS, K, LABELLED_ROWS = 3_000_000, 100, 2_000_000

# From Polars and a Series of integers below ten million.
COLUMNS: dict[str, Callable[[Any, Any], Any]] = {
    "decimal": lambda pl, numbers: numbers.cast(pl.Decimal(15, 2)),
    "decimal-wide": lambda pl, numbers: numbers.cast(pl.Decimal(38, 18)),
    "time-of-day": lambda pl, numbers: (numbers * 1000).cast(pl.Time),
    "text": lambda pl, numbers: "item-" + numbers.cast(pl.String),
}


def _column(kind: str) -> Any:
    pl = importlib.import_module("polars")
    return COLUMNS[kind](pl, pl.Series(np.random.default_rng(0).integers(10**7, size=ROWS)))


def _stable_order(column: Any, descending: bool) -> Any:
    rows = column.to_frame("x").with_row_index()
    return rows.sort("x", descending=descending, maintain_order=True)["index"].to_numpy()


def _best(kind: str, deadline: float) -> Row:
    """The peers are spared finding the rows, or keeping ties in order."""
    column, compute = _column(kind), importlib.import_module("pyarrow.compute")
    array, call = column.to_arrow(), partial(ctopk.topk, column, K, threads=1)
    if not np.array_equal(call().indices, _stable_order(column, True)[:K]):
        raise BenchError(f"topk of {kind} differs from a stable sort")
    peers = {
        "Polars top_k": partial(column.top_k, K),
        "Arrow top_k_unstable": partial(compute.top_k_unstable, array, K),
    }
    return race.lead(call, peers, deadline) | {"label": f"{ROWS:,} rows, k={K}"}


def _sorted_text(deadline: float) -> Row:
    column, compute = _column("text"), importlib.import_module("pyarrow.compute")
    call = partial(ctopk.argsort, column, threads=1)
    if not np.array_equal(call(), _stable_order(column, False)):
        raise BenchError("argsort of text differs from a stable sort")
    peers = {
        "Polars arg_sort": column.arg_sort,
        "Arrow sort_indices": partial(compute.sort_indices, column.to_arrow()),
    }
    return race.lead(call, peers, deadline) | {"label": f"{ROWS:,} rows"}


def _scattered(codes: Any) -> Any:
    return np.sort(np.random.default_rng(1).choice(len(codes), codes.max() + 1, False))[codes]


def _text(codes: Any) -> Any:
    words = [f"w{code:05}" for code in range(codes.max() + 1)]
    return importlib.import_module("polars").Series(words).gather(codes)


def _categorical(codes: Any) -> Any:
    return _text(codes).cast(importlib.import_module("polars").Categorical)


def _chunks(codes: Any) -> Any:
    coded = _text(codes).to_arrow().dictionary_encode()
    chunks = [coded[start : start + 10_000] for start in range(0, len(codes), 10_000)]
    return importlib.import_module("pyarrow").chunked_array(chunks)


def _labels(spell: Callable[[Any], Any], groups: int, deadline: float) -> Row:
    rng = np.random.default_rng(0)
    values, codes = rng.random(LABELLED_ROWS, np.float32), rng.integers(groups, size=LABELLED_ROWS)
    call, plain = (partial(ctopk.group_topk, values, by, 3) for by in (spell(codes), codes))
    if not np.array_equal(call().indices, plain().indices):
        raise BenchError("the labels and their codes give different rows")
    row = race.cost(call, {"codes from 0": plain}, deadline)
    return row | {"label": f"{LABELLED_ROWS:,} rows, {groups:,} groups, k=3"}


def jobs() -> list[Job]:
    """List the columns, and the labels with their number of groups."""
    labels: dict[str, tuple[Callable[[Any], Any], int]] = {
        "offset": (lambda codes: codes + 10**6, 1000),
        "scattered": (_scattered, 1000),
        "categorical": (_categorical, 50_000),
        "dictionary-chunks": (_chunks, 50_000),
        "text": (_text, 50_000),
    }
    return [
        *(Job(f"column-{kind}", partial(_best, kind)) for kind in COLUMNS),
        Job("column-text-sort", _sorted_text),
        *(Job(f"labels-{name}", partial(_labels, *case)) for name, case in labels.items()),
    ]
