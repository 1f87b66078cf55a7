"""A table of sales with every usual kind of column, and the queries that are asked of it."""

import importlib
import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...settings import BenchError
from ...timing import Call

ROWS = 4_000_000
SMALL = (1000, 30_000)
INPUTS = 16
ROWS_PER_LABEL = 40  # at least, so that a small frame has groups to choose from too
NULLS = 0.05
IN_TURN = (
    f"Up to {max(SMALL):,} rows, each contestant goes round {INPUTS} inputs, so that no branch "
    "predictor learns one."
)


class Query(NamedTuple):
    """The arguments of `ctopk.frame.topk`. A key is a name, after a minus if the largest win."""

    k: int | None
    keys: str
    labels: str = ""

    @property
    def by(self) -> list[str]:
        return [key.removeprefix("-") for key in self.keys.split()]

    @property
    def largest(self) -> list[bool]:
        return [key.startswith("-") for key in self.keys.split()]

    @property
    def per(self) -> list[str]:
        return self.labels.split()

    @property
    def order(self) -> str:
        """The keys in SQL."""
        ways = ("desc" if largest else "asc" for largest in self.largest)
        return ", ".join(f'"{name}" {way}' for name, way in zip(self.by, ways, strict=True))

    def __str__(self) -> str:
        per = f" per {', '.join(self.per)}" if self.per else ""
        return f"{'all' if self.k is None else self.k} by {self.order}{per}".replace('"', "")


def seeds(rows: int) -> range:
    """Return a seed for each input that a call of this size goes round."""
    return range(INPUTS if rows <= max(SMALL) else 1)


def _labels(rng: np.random.Generator, n: int, most: int) -> Any:
    return rng.integers(min(most, n // ROWS_PER_LABEL), size=n)


def _words(pl: Any, prefix: str, digits: int, numbers: Any) -> Any:
    return prefix + pl.Series(numbers).cast(pl.String).str.zfill(digits)


def _joined(pl: Any, rng: np.random.Generator, n: int, most: int) -> Any:
    """Text as a join or a Parquet dictionary leaves it: equal rows point to the same bytes."""
    words = _words(pl, "item-", 12, rng.permutation(min(most, n)))
    return words.gather(_labels(rng, n, most))


# From Polars, a generator and the number of rows.
_COLUMNS: dict[str, Callable[[Any, np.random.Generator, int], Any]] = {
    "score": lambda pl, rng, n: pl.Series(rng.standard_normal(n)),
    "day": lambda pl, rng, n: pl.Series(20_000 + rng.integers(365, size=n)).cast(pl.Date),
    "month": lambda pl, rng, n: pl.Series(rng.integers(1, 13, n, np.int8)),
    "price": lambda pl, rng, n: pl.Series(rng.integers(10**7, size=n)).cast(pl.Decimal(15, 2)),
    "user": lambda pl, rng, n: pl.Series(_labels(rng, n, 100_000)),
    "shop": lambda pl, rng, n: pl.Series(rng.permutation(2_000_000)[_labels(rng, n, 1000)]),
    "region": lambda pl, rng, n: _words(pl, "r", 3, _labels(rng, n, 100)),
    "item": lambda pl, rng, n: _words(pl, "item-", 12, _labels(rng, n, 50_000)),
    "kind": lambda pl, rng, n: _words(pl, "k", 1, _labels(rng, n, 50_000)).cast(pl.Categorical),
    "year": lambda pl, rng, n: pl.Series(np.full(n, 2025, np.int32)),
    "joined": lambda pl, rng, n: _joined(pl, rng, n, 50_000),
    "paid": lambda pl, rng, n: pl.Series(rng.random(n) < 0.5),
    "team": lambda pl, rng, n: pl.Series(rng.integers(math.isqrt(n), size=n)),
    "word": lambda pl, rng, n: _words(pl, "w", 1, rng.integers(n, size=n)),
}


@cache
def column(name: str, rows: int, seed: int = 0) -> Any:
    """Return a Polars Series."""
    rng = np.random.default_rng([list(_COLUMNS).index(name), seed])
    return _COLUMNS[name](importlib.import_module("polars"), rng, rows)


def frame_for(query: Query, rows: int = ROWS, seed: int = 0) -> Any:
    """Return a Polars frame of row numbers and of the columns that a query names."""
    columns = {name: column(name, rows, seed) for name in (*query.by, *query.per)}
    return importlib.import_module("polars").DataFrame({"row": np.arange(rows), **columns})


def with_nulls(frame: Any, query: Query, seed: int = 0) -> Any:
    """Return the frame with some of each key missing."""
    pl, rng = importlib.import_module("polars"), np.random.default_rng([len(_COLUMNS), seed])
    return frame.with_columns(
        pl.when(pl.Series(rng.random(len(frame)) >= NULLS)).then(pl.col(name)) for name in query.by
    )


def as_pandas(frame: Any) -> Any:
    """Convert as pandas' users do, except that decimals stay in Arrow and are no objects."""
    pd, pa = importlib.import_module("pandas"), importlib.import_module("pyarrow")
    return frame.to_pandas(
        types_mapper=lambda type_: pd.ArrowDtype(type_) if pa.types.is_decimal(type_) else None
    )


def right_rows(frame: Any, query: Query) -> Any:
    """Return the row numbers that a stable sort gives, once each group is cut to k."""
    pl = importlib.import_module("polars")
    as_text = frame.cast({pl.Categorical: pl.String})
    ranked = as_text.sort(query.by, descending=query.largest, nulls_last=True, maintain_order=True)
    if not query.per:
        return ranked["row"].to_numpy()[: query.k]
    heads = ranked.group_by(query.per, maintain_order=True).head(query.k)
    return heads.sort(query.per, maintain_order=True)["row"].to_numpy()


def gist(result: Any) -> Any:
    """Return the row numbers in a result of ctopk, or its values if it has none."""
    found = result["row"] if hasattr(result, "columns") else getattr(result, "indices", result)
    return np.asarray(found)


def checked(call: Call, right: Any) -> Call:
    """Return `call`, once the `gist` of its result has proved right."""
    if not np.array_equal(gist(call()), right):
        raise BenchError("ctopk's result is wrong")
    return call
