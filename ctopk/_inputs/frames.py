"""Gives every kind of frame one face: its columns by name, and its rows by position."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Mapping, Set
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk._inputs import gather
from ctopk._inputs.read import is_of

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import NDArray

    from ctopk._inputs.forms import Blocks, Input, Wide

_MOST_NAMES_SHOWN = 100


class Frame(NamedTuple):
    names: Sequence[Any]
    rows: int
    column_at: Callable[[int], Any]  # as its own library holds it
    take: Callable[[NDArray[np.int64]], Any]  # a frame of the same kind
    index_names: Sequence[Any] = ()

    def places_of(self, name: Any) -> list[int]:
        if not isinstance(name, Hashable):
            return []
        # Unlike ==, a set asks nothing of an object whose hash differs.
        return [place for place, own in enumerate(self.names) if own in {name}]

    def column(self, name: Any) -> Any:
        places = self.places_of(name)
        if len(places) > 1:
            raise ValueError(
                f"{len(places)} columns have the name {name!r}; rename or drop all but one of them"
            )
        if not places:
            raise KeyError(self._lacks(name))
        return self.column_at(places[0])

    def _lacks(self, name: Any) -> str:
        shown = ", ".join(map(repr, self.names[:_MOST_NAMES_SHOWN]))
        if len(self.names) > _MOST_NAMES_SHOWN:
            shown += f" and {len(self.names) - _MOST_NAMES_SHOWN} more"
        message = f"no column has the name {name!r}; the columns are [{shown}]"
        if isinstance(name, str) and name in self.index_names:
            return f"{message}. For a level of the index, call reset_index() first"
        return message


class Key(NamedTuple):
    """A column to rank by."""

    read: Callable[[NDArray[np.int64] | None], Input | Blocks | Wide]  # some rows, or all
    largest: bool
    is_in_place: Callable[[], bool] = lambda: False  # whether it is as cheap to read all

    def among(self, rows: NDArray[np.int64]) -> Key:
        """The key of a frame that has only these rows."""
        return Key(lambda some: self.read(rows if some is None else rows[some]), self.largest)


def is_reader(frame: object) -> bool:
    return is_of(frame, "pyarrow", "RecordBatchReader")


def is_dask_frame(frame: object) -> bool:
    return is_of(frame, "dask.dataframe", "DataFrame")


def open_frame(frame: Any) -> Frame:
    if is_of(frame, "pandas", "DataFrame"):
        take = partial(gather.of_pandas_frame, frame)
        return Frame(
            frame.columns.tolist(), len(frame), lambda i: frame.iloc[:, i], take, frame.index.names
        )
    if is_of(frame, "polars", "DataFrame"):
        return Frame(frame.columns, frame.height, frame.to_series, partial(gather.of_polars, frame))
    if is_of(frame, "pyarrow", "Table", "RecordBatch"):
        return Frame(frame.schema.names, frame.num_rows, frame.column, partial(_of_arrow, frame))
    if isinstance(frame, np.ndarray) and (fields := frame.dtype.names) is not None:
        if frame.ndim != 1:
            raise ValueError(
                f"a structured array must be 1-D, not of shape {frame.shape}; ravel() it first"
            )
        return Frame(fields, len(frame), lambda i: frame[fields[i]], frame.__getitem__)
    if isinstance(frame, Mapping):
        return _open_mapping(dict(frame))
    raise TypeError(_refusal(frame))


def _of_arrow(table: Any, rows: NDArray[np.int64]) -> Any:
    columns = [gather.of_arrow(column, rows) for column in table.columns]
    return type(table).from_arrays(columns, schema=table.schema)


def _open_mapping(columns: dict[Any, Any]) -> Frame:
    names, held = list(columns), list(columns.values())
    lengths = [length_of(column, f"the column {name!r}") for name, column in columns.items()]
    for name, length in zip(names, lengths, strict=True):
        if length != lengths[0]:
            raise ValueError(
                f"the column {name!r} has {length} rows, but {names[0]!r} has {lengths[0]}; "
                "give all columns one length"
            )

    def take(rows: NDArray[np.int64]) -> dict[Any, Any]:
        return {name: gather.of_column(column, rows) for name, column in columns.items()}

    return Frame(names, max(lengths, default=0), held.__getitem__, take)


def length_of(column: Any, what: str) -> int:
    is_scalar = isinstance(column, (str, bytes)) or getattr(column, "ndim", 1) == 0
    if is_scalar or isinstance(column, (Mapping, Set)) or not hasattr(column, "__len__"):
        raise TypeError(
            f"{what} is a {type(column).__name__}, which has no rows; "
            "pass an array, a list or a Series with a value for each row"
        )
    return len(column)


def _refusal(frame: Any) -> str:
    kind = type(frame).__name__
    if is_of(frame, "polars", "LazyFrame"):
        return "a LazyFrame has no rows yet; call .collect() on it"
    if is_reader(frame) or is_dask_frame(frame):
        return f"argtopk needs a frame in memory; ctopk.frame.topk takes this {kind}"
    if is_of(frame, "pyarrow.dataset", "Dataset", "Scanner"):
        scanner = "" if isinstance(frame, sys.modules["pyarrow.dataset"].Scanner) else ".scanner()"
        return f"a {kind} has no rows yet; call {scanner}.to_reader() on it"
    return (
        "frame must be a pandas, Polars or Dask DataFrame, an Arrow Table, RecordBatch or "
        f"RecordBatchReader, a structured array or a mapping of columns, not {kind}; ctopk.topk "
        "takes one column or array, and pyarrow.RecordBatchReader.from_stream other tables"
    )
