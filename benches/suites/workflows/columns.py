"""The best rows of a column with nulls, conversion included, against its own library's ways."""

import functools
import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

import ctopk

from ... import oracle, race
from ...cases import Array, Case
from ...report import Job, Row
from ...settings import BenchError
from ...timing import Call

ROWS, K, NULLS = 10_000_000, 100, 0.05

# A column, and its library's ways to the best values, which are spared finding their rows.
Entry = tuple[Any, dict[str, Call]]


@functools.lru_cache(maxsize=1)
def _problem(dtype: str) -> tuple[Array, Array, oracle.Answer]:
    """Return the values, which of them are null, and the right answer."""
    rng = np.random.default_rng(0)
    data = rng.integers(-(2**62), 2**62, ROWS) if dtype == "int64" else rng.standard_normal(ROWS)
    nulls = rng.random(ROWS, np.float32) < NULLS
    case = Case((ROWS,), K, dtype=dtype)
    return data, nulls, oracle.solve(np.where(nulls, data.min(), data), case)


def _pandas(data: Array, nulls: Array) -> Entry:
    pandas = importlib.import_module("pandas")
    kind = pandas.arrays.IntegerArray if data.dtype.kind == "i" else pandas.arrays.FloatingArray
    column = pandas.Series(kind(data, nulls))
    least = data.min()
    return column, {
        "nlargest": lambda: column.nlargest(K),
        "fillna, nlargest": lambda: column.fillna(least).astype(data.dtype).nlargest(K),
    }


def _polars(data: Array, nulls: Array) -> Entry:
    polars = importlib.import_module("polars")
    column = polars.Series("x", data).set(polars.Series(nulls), None)
    query = column.to_frame().lazy().top_k(K, by="x")
    return column, {
        "Series.top_k": lambda: column.top_k(K),
        "streaming top_k": lambda: query.collect(engine="streaming")["x"],
    }


def _arrow(data: Array, nulls: Array) -> Entry:
    column = importlib.import_module("pyarrow").array(data, mask=nulls)
    compute = importlib.import_module("pyarrow.compute")
    return column, {"top_k_unstable": lambda: column.take(compute.top_k_unstable(column, K))}


LIBRARIES: dict[str, Callable[[Array, Array], Entry]] = {
    "pandas": _pandas,
    "polars": _polars,
    "arrow": _arrow,
}


def _run(library: str, dtype: str, deadline: float) -> Row:
    data, nulls, answer = _problem(dtype)
    column, ways = LIBRARIES[library](data, nulls)
    call = functools.partial(ctopk.topk, column, K, threads=1)
    oracle.require_identical(library, call(), answer)
    for name, way in ways.items():
        if not np.array_equal(np.sort(np.asarray(way()))[::-1], answer.values):
            raise BenchError(f"{library}'s {name} finds other values")
    row = race.lead(call, {f"{library}: {name}": ways[name] for name in ways}, deadline)
    row["label"] = f"{ROWS:,} {dtype}, {NULLS:.0%} null, k={K}"
    return row | race.memory(call, data.nbytes / 2)


def jobs() -> list[Job]:
    """List each library's nullable column, of integers and of floats."""
    return [
        Job(f"{library}-{dtype}", functools.partial(_run, library, dtype))
        for dtype in ("int64", "float64")
        for library in LIBRARIES
    ]
