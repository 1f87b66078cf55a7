"""Takes some rows of a column in its own library, which keeps its type, and copies no others."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs import arrow_rows
from ctopk._inputs.libraries import is_of, is_pandas_column, is_xarray
from ctopk._inputs.read import read

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Earlier versions take the wrong rows of an Object column with several chunks, or never return.
_POLARS_TAKES_OBJECTS = (1, 11)


def of_column(column: Any, rows: NDArray[np.int64]) -> Any:
    """A column whose library cannot take rows gives NumPy's array of its values."""
    if (taken := in_own_library(column, rows)) is not None:
        return taken
    some = read(column).take(rows)
    return some.values() if some.allowed is None else np.ma.array(some.values(), mask=~some.allowed)


def in_own_library(column: Any, rows: NDArray[np.int64]) -> Any | None:
    if is_of(column, "polars", "Series", "DataFrame"):
        return of_polars(column, rows)
    if is_of(column, "pyarrow", "Array", "ChunkedArray"):
        return arrow_rows.of_column(column, rows)
    if is_of(column, "pyarrow", "Table", "RecordBatch"):
        return arrow_rows.of_table(column, rows)
    if is_pandas_column(column):
        return _of_pandas_column(column, rows)
    if is_of(column, "pandas", "DataFrame"):
        return of_pandas_frame(column, rows)
    if isinstance(column, np.ndarray) or is_of(column, "torch", "Tensor") or is_xarray(column):
        return column[rows]
    if isinstance(column, (list, tuple, range)):
        items = [column[row] for row in rows.tolist()]
        return tuple(items) if isinstance(column, tuple) else items
    return None


def of_polars(frame: Any, rows: NDArray[np.int64]) -> Any:
    polars = sys.modules["polars"]
    if tuple(map(int, polars.__version__.split(".")[:2])) < _POLARS_TAKES_OBJECTS:
        for column in [frame] if isinstance(frame, polars.Series) else frame.get_columns():
            if column.dtype == polars.Object and column.n_chunks() > 1:
                raise TypeError(
                    f"this Polars cannot take rows of the Object column {column.name!r}, which has "
                    "several chunks; upgrade it to 1.11 or later, or drop that column"
                )
    return frame[rows] if len(rows) else frame.clear()


# ---- pandas, whose own `take` is Arrow's for the columns that Arrow holds ----


def _is_on_arrow(dtype: Any) -> bool:
    return str(getattr(dtype, "storage", "")).startswith("pyarrow")


def arrow_behind(column: Any) -> Any | None:
    """The pyarrow column that this is, or that pandas holds it in."""
    if is_of(column, "pyarrow", "Array", "ChunkedArray"):
        return column
    is_on_arrow = _is_on_arrow(getattr(column, "dtype", None))
    return getattr(column, "array", column).__arrow_array__() if is_on_arrow else None


def _needs_help(column: Any) -> bool:
    held = arrow_behind(column)
    return held is not None and (held.num_chunks != 1 or not arrow_rows.is_plain(held.type))


def _of_pandas_column(column: Any, rows: NDArray[np.int64]) -> Any:
    pandas = sys.modules["pandas"]
    if isinstance(column, pandas.Series):
        if not (_needs_help(column) or _needs_help(column.index)):
            return column.take(rows)
        array, index = (_of_pandas_column(part, rows) for part in (column.array, column.index))
        return pandas.Series(array, index, column.dtype, column.name).__finalize__(column)
    if not _needs_help(column):
        return column.take(rows)
    if isinstance(column, pandas.Index):
        return pandas.Index(_of_pandas_column(column.array, rows), name=column.name)
    taken = arrow_rows.of_column(column.__arrow_array__(), rows)
    if isinstance(column.dtype, pandas.ArrowDtype):  # whose __from_arrow__ casts, and not soundly
        return pandas.arrays.ArrowExtensionArray(taken)
    return column.dtype.__from_arrow__(taken)


def pandas_column(frame: Any, place: int) -> Any:
    """By name takes a third of the time."""
    name = frame.columns[place]
    return frame[name] if type(name) is str and frame.columns.is_unique else frame.iloc[:, place]


def of_pandas_frame(frame: Any, rows: NDArray[np.int64]) -> Any:
    on_arrow = (
        pandas_column(frame, i) for i, dtype in enumerate(frame.dtypes) if _is_on_arrow(dtype)
    )
    if not (_needs_help(frame.index) or any(map(_needs_help, on_arrow))):
        return frame.take(rows)
    series = sys.modules["pandas"].Series
    taken = frame.iloc[: len(rows)].reset_index(drop=True)
    for i, (_, column) in enumerate(frame.items()):
        taken.isetitem(i, series(_of_pandas_column(column.array, rows), dtype=column.dtype))
    taken.index = _of_pandas_column(frame.index, rows)
    return taken
