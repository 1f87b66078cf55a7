"""Takes rows in pandas, whose own `take` is Arrow's for the columns that Arrow holds."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from ctopk._inputs import arrow_rows

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


def take(held: Any, rows: NDArray[np.int64]) -> Any:
    """Of a DataFrame, a Series, an Index or an extension array."""
    pandas = sys.modules["pandas"]
    if isinstance(held, pandas.DataFrame):
        return _of_frame(held, rows)
    if isinstance(held, pandas.Series) and (_needs_help(held) or _needs_help(held.index)):
        array, index = take(held.array, rows), take(held.index, rows)
        return pandas.Series(array, index, held.dtype, held.name).__finalize__(held)
    if not _needs_help(held):
        return held.take(rows)
    if isinstance(held, pandas.Index):
        return pandas.Index(take(held.array, rows), name=held.name)
    taken = arrow_rows.of_column(arrow_behind(held), rows)
    if isinstance(held.dtype, pandas.ArrowDtype):  # whose __from_arrow__ casts, and not soundly
        return pandas.arrays.ArrowExtensionArray(taken)
    return held.dtype.__from_arrow__(taken)


def column_at(frame: Any, place: int) -> Any:
    """By name takes a third of the time."""
    name = frame.columns[place]
    return frame[name] if type(name) is str and frame.columns.is_unique else frame.iloc[:, place]


def arrow_behind(column: Any) -> Any | None:
    """The ChunkedArray that pandas holds a column in, if it does."""
    is_on_arrow = _is_on_arrow(getattr(column, "dtype", None))
    return getattr(column, "array", column).__arrow_array__() if is_on_arrow else None


def _is_on_arrow(dtype: Any) -> bool:
    return str(getattr(dtype, "storage", "")).startswith("pyarrow")


def _needs_help(column: Any) -> bool:
    held = arrow_behind(column)
    return held is not None and not arrow_rows.suits_arrow(held)


def _of_frame(frame: Any, rows: NDArray[np.int64]) -> Any:
    on_arrow = (i for i, dtype in enumerate(frame.dtypes) if _is_on_arrow(dtype))
    helped = {i: column for i in on_arrow if _needs_help(column := column_at(frame, i))}
    if not helped and not _needs_help(frame.index):
        return frame.take(rows)
    pandas, rest = sys.modules["pandas"], frame.copy(deep=False)
    rest.index = pandas.RangeIndex(len(frame))
    nulls = pandas.arrays.ArrowExtensionArray(sys.modules["pyarrow"].nulls(len(frame)))
    for i in helped:
        rest.isetitem(i, nulls)  # which take no memory
    taken = rest.take(rows)
    for i, column in helped.items():
        taken.isetitem(i, take(column.array, rows))
    taken.index = take(frame.index, rows)
    return taken
