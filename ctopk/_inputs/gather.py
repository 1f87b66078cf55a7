"""Takes some rows of a column in its own library, which keeps its type, and copies no others."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs.read import is_of, read

if TYPE_CHECKING:
    from numpy.typing import NDArray

# Up to one row in so many is worth taking from its own chunk, or as a slice by itself.
_FEW = 16
_ALWAYS_FEW = 4096


def of_column(column: Any, rows: NDArray[np.int64]) -> Any:
    """A column whose library cannot take rows gives NumPy's array of its values."""
    if (taken := in_own_library(column, rows)) is not None:
        return taken
    some = read(column).take(rows)
    return some.values() if some.allowed is None else np.ma.array(some.values(), mask=~some.allowed)


def in_own_library(column: Any, rows: NDArray[np.int64]) -> Any | None:
    if is_of(column, "polars", "Series"):
        return of_polars(column, rows)
    if is_of(column, "pyarrow", "Array", "ChunkedArray"):
        return of_arrow(column, rows)
    if _has_chunks(column):
        return column.dtype.__from_arrow__(of_arrow(column.__arrow_array__(), rows))
    if is_of(column, "pandas", "Series", "Index", "DataFrame") or is_of(
        column, "pandas.api.extensions", "ExtensionArray"
    ):
        return column.take(rows)
    is_array = isinstance(column, np.ndarray) or is_of(column, "torch", "Tensor")
    if is_array or is_of(column, "xarray", "DataArray", "Variable"):
        return column[rows]
    if isinstance(column, (list, tuple, range)):
        items = [column[row] for row in rows.tolist()]
        return tuple(items) if isinstance(column, tuple) else items
    return None


def of_polars(frame: Any, rows: NDArray[np.int64]) -> Any:
    return frame[rows] if len(rows) else frame.clear()


def _has_chunks(array: Any) -> bool:
    is_arrow = is_of(array, "pandas.arrays", "ArrowExtensionArray")
    return is_arrow and bool(array.__arrow_array__().num_chunks > 1)


def of_pandas_frame(frame: Any, rows: NDArray[np.int64]) -> Any:
    """pandas' own `take` joins the chunks of each Arrow column first."""
    special = (i for i, dtype in enumerate(frame.dtypes) if not isinstance(dtype, np.dtype))
    if len(rows) > len(frame) // _FEW or not any(
        _has_chunks(frame.iloc[:, i].array) for i in special
    ):
        return frame.take(rows)
    taken = frame.iloc[: len(rows)].reset_index(drop=True)
    for i, (_, column) in enumerate(frame.items()):
        values = of_column(column.array, rows)
        taken.isetitem(i, sys.modules["pandas"].Series(values, dtype=column.dtype))
    taken.index = frame.index.take(rows)
    return taken


def of_arrow(column: Any, rows: NDArray[np.int64]) -> Any:
    """Arrow's own `take` joins the chunks first, and knows no views or runs."""
    arrow = sys.modules["pyarrow"]
    if isinstance(column, arrow.Array):
        return _of_chunk(column, rows)
    chunks = column.chunks
    if not len(rows) or len(chunks) == 1:
        return arrow.chunked_array([_of_chunk(chunk, rows) for chunk in chunks[:1]], column.type)
    # Joined dictionaries list their entries as they come, and the longest declares the order.
    is_ordered = arrow.types.is_dictionary(column.type) and column.type.ordered
    first = [max(chunks, key=lambda chunk: len(chunk.dictionary))[:0]] if is_ordered else []
    if len(rows) <= len(column) // _FEW:
        order = _core.argsort_of_array(rows, 0, False, "last", None, 1)
        rising, starts = rows[order], np.cumsum([0, *map(len, chunks)])
        cuts = np.searchsorted(rising, starts)
        chunks = [
            _of_chunk(chunks[i], rising[cuts[i] : cuts[i + 1]] - starts[i])
            for i in np.flatnonzero(np.diff(cuts))
        ]
        rows = np.empty_like(order)
        rows[order] = np.arange(len(order))
    return arrow.chunked_array([_of_chunk(arrow.concat_arrays(first + chunks), rows)], column.type)


def _of_chunk(chunk: Any, rows: NDArray[np.int64]) -> Any:
    arrow = sys.modules["pyarrow"]
    try:
        return chunk.take(rows)
    except NotImplementedError:
        plain = without_views(chunk.type)
    # Each slice of views would list all of their buffers again.
    if plain != chunk.type and len(rows) > max(len(chunk) // _FEW, _ALWAYS_FEW):
        return _of_chunk(chunk.cast(plain), rows).cast(chunk.type)
    return arrow.LargeListViewArray.from_arrays(rows, np.ones_like(rows), chunk).flatten()


def without_views(type_: Any) -> Any:
    """An Arrow type with plain text and bytes in place of views of them."""
    arrow = sys.modules["pyarrow"]

    def plain(field: Any) -> Any:
        return field.with_type(without_views(field.type))

    if arrow.types.is_struct(type_):
        return arrow.struct(map(plain, type_))
    if arrow.types.is_large_list(type_):
        return arrow.large_list(plain(type_.value_field))
    if arrow.types.is_list(type_) or arrow.types.is_fixed_size_list(type_):
        return arrow.list_(plain(type_.value_field), getattr(type_, "list_size", -1))
    if arrow.types.is_string_view(type_):
        return arrow.large_string()
    return arrow.large_binary() if arrow.types.is_binary_view(type_) else type_
