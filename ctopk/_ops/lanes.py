"""`topk` and `argsort` of anything but a plain ndarray, and `nan="omit"`.

The kernels know masks but not nulls. So the nulls are masked out, and afterwards take the places
that are left over in lanes that come up short.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

import ctopk._inputs.masks as _masks
import ctopk._inputs.read as _input
from ctopk import _core
from ctopk._inputs.columns import Blocks, Input, both, concatenate, find_nans

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._core import TopK

# Reading in blocks pays while each is this many times longer than what is kept of it.
_BLOCK_TO_K = 16


@dataclass(slots=True)
class Request:
    """The arguments of `topk` that do not have the input's shape, as the caller gave them."""

    k: Any
    axis: Any
    largest: Any
    sorted: Any
    nan: Any
    kind: Any
    threads: Any

    def run(self, data: NDArray[Any], where: Any, exclude: object, out: Any = None) -> TopK:
        nan: Any = "last" if self.nan == "omit" else self.nan
        return _core.topk(
            data, self.k, self.axis, self.largest, self.sorted,
            nan=nan, kind=self.kind, where=where, exclude=exclude, out=out, threads=self.threads,
        )  # fmt: skip


def topk(a: object, request: Request, where: object, exclude: object, out: Any) -> TopK:
    source = _input.read_lazily(a)
    if isinstance(source, Blocks) and len(source.cuts) > 2:
        return _store(_topk_of_blocks(source, request, where, exclude), out, [])
    source = _input.whole(source)
    _ = source.code
    allowed = source.competitors(where)
    is_plain = source.valid is None and source.categories is None
    if is_plain and request.nan != "omit" and source.data.dtype != _core.BFLOAT16_BITS:
        return request.run(source.data, allowed, exclude, out)
    values, indices, nulls = _select(source, request, allowed, exclude)
    values = source.values(values, nulls)
    if source.categories is not None and _core.find_dtype_code(values.dtype):
        values[indices == _lanes_of(source, request.axis)[1]] = _padding(values.dtype, request)
    return _store(_core.TopK(values, indices), out, [("a", source.data), ("the mask", allowed)])


def argsort(a: object, axis: Any, descending: Any, nan: Any, out: Any, threads: Any) -> Any:
    source = _input.read(a)
    source.refuse_masked("argsort")
    _ = source.code
    if source.valid is None:
        return _core.argsort(source.data, axis, descending, nan=nan, out=out, threads=threads)
    _core.order_flags(_core.parse_flag(descending, "descending"), nan)
    _, n = _lanes_of(source, axis)
    _, indices, _ = _select(
        source, Request(n, axis, descending, True, nan, "auto", threads), None, None
    )
    if out is None:
        return indices
    _core.check_like(out, "out", indices, [("a", source.data)])[...] = indices
    return out


def _lanes_of(source: Input, axis: Any) -> tuple[int, int]:
    """The axis of the result that the lanes run along, and their length in the input."""
    if axis is None:
        return 0, source.data.size
    along = _core.parse_axis(axis, source.data.ndim)
    return along, source.data.shape[along]


def _padding(dtype: np.dtype[Any], request: Request) -> NDArray[Any]:
    """The value that the kernels pad with."""
    return _core.topk(np.zeros(1, dtype), 1, 0, request.largest, where=[False]).values


def _select(
    source: Input, request: Request, allowed: NDArray[np.bool_] | None, exclude: object
) -> tuple[NDArray[Any], NDArray[np.int64], NDArray[np.bool_] | None]:
    """Return the chosen entries of `data`, their indices, and which of them are nulls."""
    values, indices = request.run(source.data, both(source.valid, allowed), exclude)
    axis, n = _lanes_of(source, request.axis)
    lanes = values.swapaxes(axis, -1), indices.swapaxes(axis, -1)
    if request.nan == "omit":
        _pad_over_nans(*lanes, n, request)
        return values, indices, None
    if source.valid is None:
        return values, indices, None

    # The places that nulls may claim: the padding and, where NaN ties with them, those of NaN.
    nans = find_nans(lanes[0]) if request.nan == "last" or not request.largest else None
    places = lanes[1] == n if nans is None else nans | (lanes[1] == n)
    counts = np.count_nonzero(places, -1, keepdims=True)
    if not counts.any():
        return values, indices, None
    last = ~source.valid
    if nans is not None and (all_nans := source.nans()) is not None:
        last |= all_nans
    first_few = replace(request, k=counts.max(), largest=True, sorted=True)
    found = first_few.run(last, both(last, allowed), exclude).indices.swapaxes(axis, -1)
    lanes[1][places] = found[np.arange(found.shape[-1]) < counts]

    # Only those places have changed, so only they are fetched again.
    chosen = np.nonzero((places & (lanes[1] < n)).swapaxes(axis, -1))
    at = (*chosen[:axis], indices[chosen], *chosen[axis + 1 :])
    if request.axis is None:
        at = np.unravel_index(at[0], source.data.shape)
    values[chosen] = source.data[at]
    nulls = np.zeros(values.shape, np.bool_)
    nulls[chosen] = ~source.valid[at]
    return values, indices, nulls


def _pad_over_nans(
    values: NDArray[Any], indices: NDArray[np.int64], n: int, request: Request
) -> None:
    """Turn the NaNs that were ranked last into padding. The lanes run along the last axis."""
    nans = find_nans(values)
    if nans is None or not nans.any():
        return
    values[nans], indices[nans] = _padding(values.dtype, request), n
    if not request.sorted:  # padding ends its lane
        order = _core.argsort(indices == n, threads=request.threads)
        for part in (values, indices):
            part[...] = np.take_along_axis(part, order, -1)


def _topk_of_blocks(column: Blocks, request: Request, where: object, exclude: object) -> TopK:
    """The best of a column are the best among the best of its blocks."""
    n = column.cuts[-1]
    if request.axis is not None:
        _core.parse_axis(request.axis, 1)
    k = _core.parse_k(request.k, n)
    allowed = None if where is None else _core.as_where(where, (n,))
    if exclude is not None:
        allowed = _masks.without_row(exclude, n, allowed)
    cuts = [0]
    for cut in column.cuts[1:-1]:
        if min(cut - cuts[-1], n - cut) > _BLOCK_TO_K * k:
            cuts.append(cut)

    rows = None
    if len(cuts) == 1:
        source = column.read(0, n)
    else:
        kept, positions = [], []
        for start, stop in pairwise([*cuts, n]):
            block = column.read(start, stop)
            its_allowed = None if allowed is None else allowed[start:stop]
            _, indices, _ = _select(block, replace(request, sorted=False), its_allowed, None)
            indices.sort()  # so that ties still go to the first
            indices = indices[indices < stop - start]
            kept.append(block[indices])
            positions.append(indices + start)
        # With k rows that do not compete at the end, there are always enough to choose from.
        rows = np.concatenate([*positions, np.full(k + 1, n)])
        source = concatenate([*kept, Input(np.zeros(k, block.data.dtype))])
        allowed = rows[:-1] < n
    values, indices, nulls = _select(source, request, allowed, None)
    return _core.TopK(source.values(values, nulls), indices if rows is None else rows[indices])


def _store(result: TopK, out: Any, inputs: list[tuple[str, NDArray[Any] | None]]) -> TopK:
    if out is None:
        return result
    _core.check_pair(out)
    values = _core.check_like(out[0], "out[0]", result.values, inputs)
    indices = _core.check_like(out[1], "out[1]", result.indices, [*inputs, ("out[0]", values)])
    if np.ma.isMaskedArray(result.values) and not np.ma.isMaskedArray(values):
        raise TypeError(
            f"out[0] cannot hold the nulls in this {values.dtype} result; "
            "pass a numpy.ma array, or nan='omit'"
        )
    values[...], indices[...] = result
    return _core.TopK(values, indices)
