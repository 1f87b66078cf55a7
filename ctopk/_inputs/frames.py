"""Gives every kind of frame one face: its columns by name, and its rows by position."""

from __future__ import annotations

import sys
from collections.abc import Mapping, Set
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs import arrow_rows, gather, pairing, pandas_rows
from ctopk._inputs.libraries import is_of
from ctopk._inputs.read import is_lazy

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import NDArray

    from ctopk._inputs.pairing import Argument

_MOST_NAMES_SHOWN = 100


@dataclass(slots=True)
class Frame:
    held: Any  # as its own library holds it
    names: Sequence[Any]
    rows: int
    column_at: Callable[[int], Any]
    take: Callable[[NDArray[np.int64]], Any]  # a frame of the same kind
    argument: Argument  # to pair other columns with its rows
    places: dict[Any, list[int]] = field(init=False, default_factory=dict)
    # For pandas: the columns under the first levels of a MultiIndex, and the levels of the index.
    under: dict[Any, list[int]] = field(init=False, default_factory=dict)
    levels: Sequence[Any] = ()

    def __post_init__(self) -> None:
        for place, name in enumerate(self.names):
            self.places.setdefault(name, []).append(place)

    def has(self, name: Any) -> bool:
        try:
            return name in self.places or name in self.under or bool(self._levels_named(name))
        except TypeError:  # it has no hash
            return False

    def columns_named(self, name: Any) -> list[tuple[Any, Any]]:
        """One column, or all under a first level, each after its own name."""
        if not self.has(name):
            raise KeyError(self._lacks(name))
        if name not in self.places and name in self.under:
            return [(self.names[place], self.column_at(place)) for place in self.under[name]]
        places = self.places.get(name) or self._levels_named(name)
        if len(places) > 1:
            what = "columns" if name in self.places else "levels of the index"
            raise ValueError(
                f"{len(places)} {what} have the name {name!r}; rename or drop all but one of them"
            )
        if name in self.places:
            return [(name, self.column_at(places[0]))]
        return [(name, _level_of(self.held.index, places[0]))]

    def _levels_named(self, name: Any) -> list[int]:
        # Unlike ==, a set asks nothing of an object whose hash differs.
        return [i for i, own in enumerate(self.levels) if own is not None and own in {name}]

    def _lacks(self, name: Any) -> str:
        shown = ", ".join(map(repr, self.names[:_MOST_NAMES_SHOWN]))
        if len(self.names) > _MOST_NAMES_SHOWN:
            shown += f" and {len(self.names) - _MOST_NAMES_SHOWN} more"
        message = f"no column has the name {name!r}; the columns are [{shown}]"
        levels = [level for level in self.levels if level is not None]
        return f"{message}, and the index has the levels {levels}" if levels else message


def _level_of(index: Any, place: int) -> Any:
    """pandas' own `get_level_values` turns integers with gaps into floats."""
    pandas = sys.modules["pandas"]
    if not isinstance(index, pandas.MultiIndex):
        return index
    level, codes = index.levels[place], index.codes[place]
    if isinstance(level.dtype, np.dtype) and level.dtype.kind in "biu" and -1 in codes:
        return pandas.array(level.to_numpy()).take(codes, allow_fill=True)
    return level.array.take(codes, allow_fill=True)


def is_reader(frame: object) -> bool:
    return is_of(frame, "pyarrow", "RecordBatchReader")


def is_dask_frame(frame: object) -> bool:
    return is_of(frame, "dask.dataframe", "DataFrame")


def open_frame(frame: Any, threads: int | None = 1) -> Frame:
    """`threads` are for taking its rows."""
    argument = pairing.first("the frame", only_rows=True)
    if is_of(frame, "pandas", "DataFrame"):
        return _open_pandas(argument.pair(frame), argument)
    if is_of(frame, "polars", "DataFrame"):
        take = partial(gather.of_polars, frame, threads=threads)
        return Frame(frame, frame.columns, frame.height, frame.to_series, take, argument)
    if is_of(frame, "pyarrow", "Table", "RecordBatch"):
        take = partial(arrow_rows.of_table, frame)
        return Frame(frame, frame.schema.names, frame.num_rows, frame.column, take, argument)
    if isinstance(frame, np.ndarray) and (fields := frame.dtype.names) is not None:
        if frame.ndim != 1:
            raise ValueError(
                f"a structured array must be 1-D, not of shape {frame.shape}; ravel() it first"
            )
        return Frame(
            frame, fields, len(frame), lambda i: frame[fields[i]], frame.__getitem__, argument
        )
    if isinstance(frame, Mapping):
        return _open_mapping(frame, argument)
    raise TypeError(_refusal(frame))


def _open_pandas(frame: Any, argument: Argument) -> Frame:
    names, take = frame.columns.tolist(), partial(pandas_rows.take, frame)
    opened = Frame(
        frame,
        names,
        len(frame),
        partial(pandas_rows.column_at, frame),
        take,
        argument,
        frame.index.names,
    )
    for depth in range(1, frame.columns.nlevels):
        for place, name in enumerate(names):
            opened.under.setdefault(name[0] if depth == 1 else name[:depth], []).append(place)
    return opened


def paired(column: Any, argument: Argument) -> Any:
    """A column in the order of its frame's rows, and in memory."""
    return argument.pair(column.compute() if is_lazy(column) else column)


def _open_mapping(mapping: Any, argument: Argument) -> Frame:
    given = dict(mapping)
    columns = {
        name: paired(column, argument.beside(f"the column {name!r}", only_rows=True))
        for name, column in given.items()
    }
    is_as_given = all(columns[name] is column for name, column in given.items())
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

    rows = max(lengths, default=0)
    return Frame(mapping if is_as_given else columns, names, rows, held.__getitem__, take, argument)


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
    if is_of(frame, "pyarrow.ipc", "RecordBatchFileReader"):
        return (
            f"a {kind} is no stream of batches; call .read_all() on it, or for a large file pass "
            "pyarrow.RecordBatchReader.from_batches(file.schema, "
            "map(file.get_batch, range(file.num_record_batches)))"
        )
    is_stream = hasattr(frame, "__arrow_c_stream__") and getattr(frame, "ndim", 2) == 2
    return (
        "frame must be a pandas, Polars or Dask DataFrame, an Arrow Table, RecordBatch or "
        f"RecordBatchReader, a structured array or a mapping of columns, not {kind}; ctopk.topk "
        "takes one column or array"
        + (", and pyarrow.RecordBatchReader.from_stream other tables" if is_stream else "")
    )
