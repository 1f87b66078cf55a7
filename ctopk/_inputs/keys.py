"""Turns any form into an array that the kernels can rank, and that ranks as the values do."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs import objects
from ctopk._inputs.forms import FRAME_ADVICE, Coded, Input, Stored, Table, both, whole
from ctopk._inputs.joins import stack
from ctopk._inputs.meanings import Categories

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Form, Mask


def rankable(form: Form) -> Input:
    return whole(rankable_lazily(form))


def rankable_lazily(form: Form) -> Input | Stored:
    """As `rankable`, but a column that is costly to read whole is left for the caller to."""
    if isinstance(form, Table):
        return _as_matrix(form)
    if isinstance(form, Coded):
        ranks, firsts = _core.ranks_of([form.codes])  # the nulls have one, whose row gives a null
        return look_up(whole(form.take(firsts)), ranks, None)
    if not isinstance(form, Input):
        return form
    if isinstance(form.meaning, Categories) and not form.ordered:
        return look_up(rankable(form.meaning.table), form.data, form.valid)
    column = _by_kind(form)
    if form.data.ndim != 1 and holds_objects(form) and column.refusal is None:
        column.refusal = (
            f"dtype {form.data.dtype} is not supported in the shape {form.data.shape}; pass text "
            "and objects as 1-D columns, cast them to numbers, or use ctopk.compat.top_k"
        )
    return column


def _as_matrix(table: Table) -> Input | Stored:
    """Whoever passes columns that cannot be compared with each other wants rows by some of them."""
    try:
        matrix = _by_kind(_side_by_side(table))
    except TypeError as error:
        raise TypeError(str(error).removesuffix(FRAME_ADVICE) + FRAME_ADVICE) from None
    return replace(
        matrix, refusal=matrix.refusal and matrix.refusal.removesuffix(FRAME_ADVICE) + FRAME_ADVICE
    )


def _by_kind(array: Input) -> Input | Stored:
    return objects.read(array) if holds_objects(array) and array.refusal is None else array


def holds_objects(column: Input) -> bool:
    """Whether its data are still Python's objects or NumPy's text."""
    return column.data.dtype.kind in "OSUT"


def look_up(table: Input, codes: NDArray[Any], valid: Mask) -> Input | Stored:
    """The entries of a 1-D table that the codes name. A null's code is arbitrary."""
    every = Input(codes, valid)

    def read(rows: NDArray[Any] | None) -> Input:
        some = every if rows is None else every.take(rows)
        if len(table) == 0:  # so all are null
            found = table.map(lambda part: np.zeros(some.data.shape, part.dtype))
        else:
            places = some.data.astype(np.intp, copy=False)
            found = table.map(lambda part: part.take(places, mode="clip"))
        return replace(found, valid=both(some.valid, found.valid))

    if codes.ndim != 1 or not (len(table) and _core.find_dtype_code(table.data.dtype)):
        return read(None)
    named = None if table.valid is None else _core.column_of_codes(codes, table.valid).items()
    column = _core.column_of_codes(codes, table.data).masked(both(every.valid, named))
    column.nan_is_null = table.nan_is_null
    return Stored(column, read, refusal=table.refusal)


def without_rows(array: Input, valid: Mask) -> Input:
    """Make every entry a null in the rows that are not `valid`."""
    if valid is None:
        return array
    return replace(array, valid=both(array.valid, np.broadcast_to(valid, array.data.T.shape).T))


def _side_by_side(table: Table) -> Input:
    if table.as_array is not None:
        return table.as_array()
    columns = [rankable(column) for column in table.columns]
    if not columns:
        return Input(np.empty((table.rows, 0)))
    if nested := [column.data.shape for column in columns if column.data.ndim != 1]:
        raise TypeError(f"a frame's columns must be 1-D, not of shape {nested[0]}; pass one alone")
    return without_rows(stack(columns).map(np.transpose), table.valid)
