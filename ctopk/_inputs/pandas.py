"""Reads pandas columns and frames."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs import arrow, units
from ctopk._inputs.forms import Input, Stored, Table, as_numbers, stored, with_nan_as_null
from ctopk._inputs.keys import rankable
from ctopk._inputs.meanings import Categories

if TYPE_CHECKING:
    from ctopk._inputs.forms import Form


def read_frame(frame: Any) -> Table:
    first, *others = set(frame.dtypes) or [None]
    is_uniform = not others and isinstance(first, np.dtype) and first.kind != "O"
    columns = (read_column(column) for _, column in frame.items())

    def as_array() -> Input:  # in place, if pandas holds the frame as one block
        return Input(frame.to_numpy(), nan_is_null=True)

    return Table(columns, len(frame), as_array=as_array if is_uniform else None)


def read_column(column: Any) -> Form:
    """Read a Series, an Index or an extension array."""
    return with_nan_as_null(_read_column(column, sys.modules["pandas"]))


def _read_column(column: Any, pandas: Any) -> Form:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):  # asarray would ask a Series for attributes that it lacks
        return Input(np.asarray(getattr(column, "values", column)))
    array = column.array if isinstance(column, (pandas.Series, pandas.Index)) else column
    kinds = pandas.arrays
    if isinstance(array, (kinds.IntegerArray, kinds.FloatingArray, kinds.BooleanArray)):
        # No public method gives these two without a copy.
        return stored(_core.column_of_numbers(array._data).masked(array._mask, True), as_numbers)
    if isinstance(dtype, pandas.CategoricalDtype):
        table, codes = read_column(array.categories), np.asarray(array.codes)
        if not isinstance(table, Input) and not (
            isinstance(table, Stored) and table.column.dtype.kind == "V"  # text, say
        ):
            table = rankable(table)
        return Categories(table).column(codes, codes >= 0, bool(dtype.ordered))
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return Input(array.to_numpy(f"datetime64[{dtype.unit}]"), zoned=True)
    if isinstance(array, kinds.ArrowExtensionArray):
        return arrow.read(array.__arrow_array__())
    if isinstance(dtype, pandas.SparseDtype):
        return _read_sparse(array, pandas)
    units.refuse(units.find(array), "a pandas column")
    data = np.asarray(array)
    if dtype.kind in "iu" and data.dtype.kind == "f":
        raise TypeError(f"dtype {dtype} gives its integers only as floats; cast it to Int64")
    return Input(data)


def _read_sparse(array: Any, pandas: Any) -> Input:
    """pandas' own conversion goes through floats when the gaps between integers are nulls."""
    values, fill = array.sp_values, array.fill_value
    if values.dtype.kind not in "biu":
        return Input(np.asarray(array))
    has_nulls = pandas.isna(fill)
    data = np.full(len(array), 0 if has_nulls else fill, values.dtype)
    data[array.sp_index.indices] = values
    return Input(data, ~np.asarray(array.isna()) if has_nulls else None)
