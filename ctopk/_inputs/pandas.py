"""Reads pandas columns and frames, through pandas' public API."""

from __future__ import annotations

import sys
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

import ctopk._inputs.arrow as _from_arrow
from ctopk._inputs.columns import BLOCK_ROWS, Blocks, Input, side_by_side

if TYPE_CHECKING:
    from collections.abc import Callable


def read_frame(frame: Any, read: Callable[[object], Input]) -> Input:
    first, *others = set(frame.dtypes) or [None]
    if not others and isinstance(first, np.dtype) and first.kind != "O":
        return Input(frame.to_numpy())  # in place, if pandas holds it as one block
    return side_by_side([read(column) for _, column in frame.items()], len(frame))


def read_column(column: Any, read: Callable[[object], Input]) -> Input | Blocks:
    """Read a Series, an Index or an extension array."""
    pandas = sys.modules["pandas"]
    dtype = column.dtype
    if isinstance(dtype, np.dtype):  # NaN and NaT are values here, as in NumPy
        return _read_as_numpy(np.asarray(column), pandas)
    array = column.array if isinstance(column, (pandas.Series, pandas.Index)) else column
    kinds = pandas.arrays
    if isinstance(array, (kinds.IntegerArray, kinds.FloatingArray, kinds.BooleanArray)):
        return Blocks([*range(0, len(array), BLOCK_ROWS), len(array)], partial(_read_masked, array))
    if isinstance(dtype, pandas.CategoricalDtype):
        categories = read(array.categories).decoded()
        codes = np.asarray(array.codes)
        return replace(
            categories,
            data=codes,
            valid=codes >= 0,
            categories=categories.data,
            ordered=bool(dtype.ordered),
        )
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return Input(array.to_numpy(f"datetime64[{dtype.unit}]"), zoned=True)
    if isinstance(dtype, pandas.ArrowDtype):
        return _from_arrow.read(array.__arrow_array__())
    if isinstance(dtype, pandas.SparseDtype):
        return _read_sparse(array, pandas)
    data = np.asarray(array)
    if dtype.kind in "iu" and data.dtype.kind == "f":
        raise TypeError(f"dtype {dtype} gives its integers only as floats; cast it to Int64")
    return _read_as_numpy(data, pandas)


def _read_as_numpy(data: Any, pandas: Any) -> Input:
    return Input(data, ~pandas.isna(data) if data.dtype == object else None)


def _read_masked(array: Any, start: int, stop: int) -> Input:
    part, dtype = array[start:stop], array.dtype.numpy_dtype
    return Input(part.to_numpy(dtype, na_value=dtype.type(0)), ~part.isna())


def _read_sparse(array: Any, pandas: Any) -> Input:
    """pandas' own conversion goes through floats when the gaps between integers are nulls."""
    stored, fill = array.sp_values, array.fill_value
    if stored.dtype.kind not in "biu":
        return _read_as_numpy(np.asarray(array), pandas)
    has_nulls = pandas.isna(fill)
    data = np.full(len(array), 0 if has_nulls else fill, stored.dtype)
    data[array.sp_index.indices] = stored
    return Input(data, ~np.asarray(array.isna()) if has_nulls else None)
