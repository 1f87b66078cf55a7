"""`np.top_k` of NumPy 2.6, on every NumPy that ctopk supports."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, SupportsIndex

import numpy as np

from ctopk import _core
from ctopk._core import TopK
from ctopk._inputs import keys
from ctopk._inputs.forms import Input
from ctopk._inputs.read import recognize
from ctopk._ops import lanes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from ctopk._core import _Count

__all__ = ["top_k"]


def top_k(
    a: ArrayLike,
    k: _Count,
    /,
    *,
    axis: SupportsIndex | None = -1,
    mode: Literal["largest", "smallest"] = "largest",
    sorted: bool = True,
) -> TopK:
    """Return the k largest or smallest elements and their indices, as `np.top_k` does.

    NaN, NaT and nulls come last in both modes. NumPy leaves the order of equal values open; here
    the lower index wins.

    Parameters
    ----------
    a : array_like
        Of any dtype that NumPy can sort, without masked entries, or any column or frame that
        `ctopk.topk` takes. The dtypes that it lacks, such as complex numbers and records,
        go through NumPy's stable sort.
    k : int
        How many to take from each lane, from 0 to the length of the axis.
    axis : int or None, default -1
        The axis that the lanes run along. None selects from the array flattened in C order.
    mode : {"largest", "smallest"}, default "largest"
        Which end to take.
    sorted : bool, default True
        True puts the best first. False gives the same elements in an unspecified order.

    Returns
    -------
    TopK
        The named tuple ``(values, indices)``, both with k along the axis.

    Examples
    --------
    >>> ctopk.compat.top_k([2.0, float("nan"), 7.0], 2).values.tolist()
    [7.0, 2.0]
    >>> ctopk.compat.top_k(["pear", "fig", "lime"], 2, mode="smallest").values.tolist()
    ['fig', 'lime']
    """
    if not isinstance(mode, str) or mode not in ("largest", "smallest"):
        raise ValueError(f"mode must be 'largest' or 'smallest', not {mode!r}")
    largest = mode == "largest"
    array = _core.as_plain(a)
    if array is not None and _core.find_dtype_code(array.dtype):
        return _core.topk(array, k, axis, largest, bool(sorted), nan="last")
    given = recognize(a)
    source = keys.rankable_lazily(given)
    if source.allowed is not None:
        raise TypeError("top_k does not take masked entries; fill them, or use ctopk.topk")
    source = replace(source, refusal=None)
    if isinstance(source, Input) and not _core.find_dtype_code(source.data.dtype):
        return _by_sorting(source.values(), k, axis, largest)
    best = lanes.select(lanes.Lanes(k, axis, largest, bool(sorted), "last"), source)
    if not (isinstance(given, Input) and keys.holds_objects(given)):
        return best
    # As in NumPy, the values are the input's own, and a list of text is an array of text.
    valid = source.valid if isinstance(source, Input) else source.column.valid()
    own, along = replace(given, valid=valid), None if axis is None else int(axis)
    values = own.map(lambda part: np.take_along_axis(part, best.indices, along)).values()
    if isinstance(a, (list, tuple)) and set(map(type, values.flat)) in ({str}, {bytes}):
        text = np.array(values.tolist())
        values = text if text.tolist() == values.tolist() else values  # NumPy drops final NULs
    return TopK(values, best.indices)


def _by_sorting(array: NDArray[Any], k: _Count, axis: SupportsIndex | None, largest: bool) -> TopK:
    if axis is None:
        array, axis = array.reshape(-1), 0
    along = _core.parse_axis(axis, array.ndim)
    count = _core.parse_k(k, array.shape[along])
    indices = np.take(_stable_order(array, along, largest), np.arange(count), along)
    return TopK(np.take_along_axis(array, indices, along), indices.astype(np.int64, copy=False))


def _stable_order(array: NDArray[Any], axis: int, descending: bool) -> NDArray[np.intp]:
    """NumPy's stable order in either direction, with NaN last."""
    groups = _nan_groups(array)
    has_nan = bool(groups.any())
    if has_nan and array.dtype.kind != "c":
        # A NaN among objects would derail the sort, so a number of its own lane stands in for it.
        stand_ins = np.take_along_axis(array, groups.argmin(axis, keepdims=True), axis)
        array = np.where(groups, stand_ins, array)
    order: NDArray[np.intp]
    if descending:
        # Sorting the reversed lane and reversing the answer leaves equal values in their order.
        backwards = np.argsort(np.flip(array, axis), axis, kind="stable")
        order = array.shape[axis] - 1 - np.flip(backwards, axis)
    else:
        order = np.argsort(array, axis, kind="stable")
    if has_nan:
        by_group = _core.argsort(np.take_along_axis(groups, order, axis), axis)
        order = np.take_along_axis(order, by_group, axis)
    return order


def _nan_groups(array: NDArray[Any]) -> NDArray[Any]:
    """Zero for numbers, and for each kind of NaN its place after them in NumPy's order."""
    groups: NDArray[Any]
    if array.dtype.kind == "c":
        groups = 2 * np.isnan(array.real) + np.isnan(array.imag)
    elif array.dtype.kind == "T":  # variable-width strings, whose missing value may be a NaN
        groups = np.isnan(array)
    elif array.dtype.names is not None:  # records sort by field, and a NaN is last in its field
        groups = np.zeros(array.shape, np.bool_)
    else:
        groups = np.asarray(array != array)
    return groups
