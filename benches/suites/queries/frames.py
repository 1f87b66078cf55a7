"""A table of sales with every usual kind of column, and the queries that are asked of it."""

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

ROWS = 4_000_000
NULLS = 0.05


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


def _words(pl: Any, rng: np.random.Generator, prefix: str, digits: int, count: int) -> Any:
    return prefix + pl.Series(rng.integers(count, size=ROWS)).cast(pl.String).str.zfill(digits)


def _joined(pl: Any, rng: np.random.Generator, count: int) -> Any:
    """Text as a join or a Parquet dictionary leaves it: equal rows point to the same bytes."""
    words = pl.Series([f"item-{number:012}" for number in rng.permutation(count)])
    return words.gather(rng.integers(count, size=ROWS))


# From Polars and a generator.
_COLUMNS: dict[str, Callable[[Any, np.random.Generator], Any]] = {
    "score": lambda pl, rng: pl.Series(rng.standard_normal(ROWS)),
    "day": lambda pl, rng: pl.Series(20_000 + rng.integers(365, size=ROWS)).cast(pl.Date),
    "month": lambda pl, rng: pl.Series(rng.integers(1, 13, ROWS, np.int8)),
    "price": lambda pl, rng: pl.Series(rng.integers(10**7, size=ROWS)).cast(pl.Decimal(15, 2)),
    "user": lambda pl, rng: pl.Series(rng.integers(100_000, size=ROWS)),
    "shop": lambda pl, rng: pl.Series(rng.choice(rng.permutation(2_000_000)[:1000], ROWS)),
    "region": lambda pl, rng: _words(pl, rng, "r", 3, 100),
    "item": lambda pl, rng: _words(pl, rng, "item-", 12, 50_000),
    "kind": lambda pl, rng: _words(pl, rng, "k", 1, 50_000).cast(pl.Categorical),
    "year": lambda pl, rng: pl.Series(np.full(ROWS, 2025, np.int32)),
    "joined": lambda pl, rng: _joined(pl, rng, 50_000),
    "paid": lambda pl, rng: pl.Series(rng.random(ROWS) < 0.5),
}


@cache
def _column(name: str) -> Any:
    rng = np.random.default_rng(list(_COLUMNS).index(name))
    return _COLUMNS[name](importlib.import_module("polars"), rng)


def frame_for(query: Query) -> Any:
    """Return a Polars frame of row numbers and of the columns that a query names."""
    columns = {name: _column(name) for name in (*query.by, *query.per)}
    return importlib.import_module("polars").DataFrame({"row": np.arange(ROWS), **columns})


def with_nulls(frame: Any, query: Query) -> Any:
    """Return the frame with some of each key missing."""
    pl, rng = importlib.import_module("polars"), np.random.default_rng(len(_COLUMNS))
    return frame.with_columns(
        pl.when(pl.Series(rng.random(ROWS) >= NULLS)).then(pl.col(name)) for name in query.by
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
