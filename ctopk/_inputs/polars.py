"""Reads Polars columns and frames, as Arrow data wherever their export is sound and cheap."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs import arrow
from ctopk._inputs.forms import Coded, Input, Stored, Table, column_of
from ctopk._inputs.keys import rankable, rankable_lazily
from ctopk._inputs.meanings import Categories

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Form


def read_frame(frame: Any) -> Table:
    return Table(map(read_column, frame.get_columns()), frame.height)


def read_column(series: Any, depth: int = 0) -> Form:
    _core.check_depth(depth)
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype == polars.Object:  # its export holds the objects' addresses, or crashes
        return Input(np.fromiter(series.to_list(), object, len(series)))
    if dtype == polars.Struct:
        valid = series.is_not_null().to_numpy() if series.null_count() else None
        fields = series.struct.unnest().get_columns()
        return Table((read_column(field, depth + 1) for field in fields), len(series), valid)
    if dtype == polars.Enum:
        codes, table = rankable(_export(series.to_physical())), _export(dtype.categories)
        assert isinstance(table, Stored)
        return Categories(table).column(codes.data, codes.valid)
    if dtype == polars.Categorical:
        return _read_categorical(series, polars)
    if dtype.is_integer() and str(dtype).endswith("128"):
        for narrower in (polars.Int64, polars.UInt64):
            if (cast := series.cast(narrower, strict=False)).null_count() == series.null_count():
                return _export(cast)
    return _export(series)


def _read_categorical(series: Any, polars: Any) -> Coded:
    """Its export would hash the text of every row. One row for each code is enough."""

    def take(rows: NDArray[Any]) -> Input | Stored:
        return rankable_lazily(_export(series[rows].cast(polars.String)))

    return Coded(column_of(rankable_lazily(_export(series.to_physical()))), take)


def _export(series: Any) -> Form:
    is_array = series.dtype == sys.modules["polars"].Array
    try:
        return arrow.read(series)
    except ValueError:  # up to 1.41, a slice of an Array with nulls contradicts itself
        if not is_array:
            raise
        return arrow.read(series.gather(np.arange(len(series))))
    except OSError as error:  # up to 1.31, only a frame exports dates, times and decimals
        if is_array:  # and in early versions, it crashes on an Array of them
            raise TypeError(
                f"this Polars cannot export the dtype {series.dtype}; upgrade it to 1.32 or later"
            ) from error
        frame = arrow.read(series.to_frame())
        assert isinstance(frame, Table)
        (column,) = frame.columns
        return column
