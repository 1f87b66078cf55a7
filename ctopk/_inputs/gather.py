"""Takes some rows of a column in its own library, which keeps its type, and copies no others."""

from __future__ import annotations

import sys
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs import arrow_rows, pandas_rows, units
from ctopk._inputs.libraries import is_of, is_pandas_column, is_xarray
from ctopk._inputs.read import read

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Polars takes a frame's rows on its own threads, a column to each. Waking those costs as much as
# taking a few rows of so many columns one by one. And so many rows repay sharing a column.
_FEW_COLUMNS = 8
_MANY_ROWS = 1 << 15


def of_column(column: Any, rows: NDArray[np.int64]) -> Any:
    """A column whose library cannot take rows gives NumPy's array of its values."""
    if (taken := in_own_library(column, rows)) is not None:
        return taken
    some = read(column).take(rows)
    return some.values() if some.allowed is None else np.ma.array(some.values(), mask=~some.allowed)


def in_own_library(column: Any, rows: NDArray[np.int64], threads: int | None = 1) -> Any | None:
    if is_of(column, "polars", "Series", "DataFrame"):
        return of_polars(column, rows, threads)
    if is_of(column, "pyarrow", "Table", "RecordBatch"):
        return arrow_rows.of_table(column, rows)
    if is_of(column, "pyarrow", "Array", "ChunkedArray"):
        return arrow_rows.of_column(column, rows)
    if is_pandas_column(column) or is_of(column, "pandas", "DataFrame"):
        return pandas_rows.take(column, rows)
    is_array = isinstance(column, np.ndarray) or is_of(column, "torch", "Tensor")
    if is_array or is_xarray(column) or units.find(column) is not None:
        return column[rows]
    if isinstance(column, (list, tuple, range)):
        items = [column[row] for row in rows.tolist()]
        return tuple(items) if isinstance(column, tuple) else items
    return None


def of_polars(frame: Any, rows: NDArray[np.int64], threads: int | None = 1) -> Any:
    polars = sys.modules["polars"]
    if not _takes_objects(polars.__version__):
        for column in [frame] if isinstance(frame, polars.Series) else frame.get_columns():
            if column.dtype == polars.Object and column.n_chunks() > 1:
                raise TypeError(
                    f"this Polars cannot take rows of the Object column {column.name!r}, which has "
                    "several chunks; upgrade it to 1.11 or later, or drop that column"
                )
    if len(rows) == 0:
        return frame.clear()
    if type(frame) is not polars.DataFrame or not frame.width:
        return frame[_as_index(rows, frame)]
    if len(rows) < _MANY_ROWS and frame.width <= _FEW_COLUMNS:
        index = _as_index(rows, frame)
        first, *others = [column[index] for column in frame.get_columns()]
        return first.to_frame().hstack(others)
    if len(rows) < _MANY_ROWS or (threads or _core.default_threads()) == 1:
        return frame[_as_index(rows, frame)]
    taken = {column.name: _of_numbers(column, rows, threads) for column in frame.get_columns()}
    if left := [place for place, column in enumerate(taken.values()) if column is None]:
        taken.update(frame[:, left][_as_index(rows, frame)].to_dict())
    return polars.DataFrame(taken)


@cache
def _takes_objects(version: str) -> bool:
    """Earlier versions take the wrong rows of an Object column with several chunks, or hang."""
    return tuple(map(int, version.split(".")[:2])) >= (1, 11)


def _as_index(rows: NDArray[np.int64], frame: Any) -> Any:
    """Polars takes its own type of index as it is, and searches any other for negative ones."""
    return sys.modules["polars"].Series(rows.astype(np.uint32)) if len(frame) < 2**32 else rows


def _of_numbers(series: Any, rows: NDArray[np.int64], threads: int | None) -> Any | None:
    dtype = series.dtype
    is_number = dtype.is_integer() or dtype.is_float() or dtype.is_temporal()
    column = _core.open_column(series) if is_number and not series.null_count() else None
    if column is None:
        return None
    items = column.take(rows, threads).items()
    if not dtype.is_temporal():
        return sys.modules["polars"].Series(series.name, items)
    return sys.modules["polars"].Series(series.name, items.view(f"i{items.itemsize}")).cast(dtype)
