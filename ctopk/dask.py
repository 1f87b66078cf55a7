"""Top-k of a Dask array as a tree reduction, and its quantiles from chunks of whole lanes."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex

import numpy as np

from ctopk import _core
from ctopk._core import TopK
from ctopk._inputs import units
from ctopk._inputs.libraries import is_xarray
from ctopk._inputs.read import read_plain, takes_nan_as_null
from ctopk._optional import needs

with needs("dask", "ctopk.dask"):
    import dask.array
    from dask.base import is_dask_collection
    from dask.utils import parse_bytes

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from ctopk._core import _Axes, _Count, _Flag, _Method, _Nan, _NanRule

__all__ = ["quantile", "topk"]

# Partial results are small, so a wide tree saves tasks at little cost in memory.
_FAN_IN = 16
_TOPK, _QUANTILE = "ctopk.dask.topk", "ctopk.dask.quantile"
# What a task holds for each quantile of a lane: the result, and its copy if `q` does not rise.
_BYTES_FOR_A_QUANTILE = 16


def topk(
    a: Any,
    k: _Count,
    axis: SupportsIndex | None = -1,
    largest: _Flag = True,
    *,
    nan: _Nan = "greatest",
) -> TopK[dask.array.Array, dask.array.Array]:
    """Return the k largest or smallest elements of a Dask array, and their indices, lazily.

    The result equals `ctopk.topk` of the whole array, however it is chunked.

    Parameters
    ----------
    a : dask.array.Array or array_like
        With chunks of known size. Masked entries do not compete.
    k : int
        How many to take from each lane, from 0 to the length of the axis.
    axis : int or None, default -1
        The axis that the lanes run along. None selects from ``a.ravel()``.
    largest : bool, default True
        False takes the smallest.
    nan : {"greatest", "last"}, default "greatest"
        Whether NaN and NaT rank above infinity, or after every number in both directions.
        In a pandas or xarray object they are nulls, and always come last.

    Returns
    -------
    TopK
        Two Dask arrays, each with one chunk along the axis. The indices are positions in the
        whole array. ``dask.compute(*result)`` computes both in one pass over `a`.

    Raises
    ------
    ValueError
        If a chunk's size is unknown. This and the errors of `ctopk.topk` are raised at once.

    Examples
    --------
    >>> import dask.array
    >>> lazy = ctopk.dask.topk(dask.array.arange(100, chunks=7) % 40, 3)
    >>> [part.tolist() for part in dask.compute(*lazy)]
    [[39, 39, 38], [39, 79, 38]]
    """
    _core.order_flags(largest, nan)
    nan = "last" if takes_nan_as_null(a) else nan
    a = _without_labels(a, _TOPK)
    if not (is_dask_collection(a) or isinstance(a, np.ndarray)):
        a = read_plain(a, _TOPK, nan_last=nan == "last" or not largest)
    a = _as_dask_array(a, _TOPK, 'nan="last"')
    if axis is None and a.ndim == 0:
        a = a[None]
    along = None if axis is None else _core.parse_axis(axis, a.ndim)
    n = a.size if along is None else a.shape[along]
    job = _Job(_core.parse_k(k, n), along, a.shape, n, bool(largest), nan)

    # Only functions that Dask's graphs and its query planner both have. Until the last step the
    # chunks are TopK pairs.
    blockwise: Any = dask.array.blockwise
    dims = tuple(range(a.ndim))
    reduced = dims if along is None else (along,)
    meta = np.empty((0,) * a.ndim, a.dtype)
    starts = [argument for dim in reduced for argument in (_starts(a.chunks[dim]), (dim,))]
    parts = blockwise(
        partial(_select, job), dims, a, dims, *starts, meta=meta, align_arrays=False, token="ctopk"
    )
    reduction: Any = dask.array.reduction
    best = reduction(
        parts,
        _unchanged,
        partial(_combine, job),
        reduced,
        keepdims=True,
        dtype=a.dtype,
        split_every=_FAN_IN,
        concatenate=False,
        meta=meta,
        name="ctopk-merge",
    )
    kept = (a.ndim,) if along is None else (*dims[:along], a.ndim, *dims[along + 1 :])

    def field(number: int, dtype: Any) -> Any:
        return blockwise(
            partial(_field, number),
            kept,
            best,
            dims,
            new_axes={a.ndim: job.k},
            meta=np.empty((0,) * len(kept), dtype),
            token=f"ctopk-{TopK._fields[number]}",
        )

    return TopK(field(0, a.dtype), field(1, np.int64))


def quantile(
    a: Any,
    q: ArrayLike,
    axis: _Axes,
    *,
    method: _Method = "linear",
    nan: _NanRule = "propagate",
    keepdims: _Flag = False,
) -> dask.array.Array:
    """Return exact quantiles of a Dask array, lazily.

    The result equals `ctopk.quantile` of the whole array, however it is chunked. The chunks along
    `axis` are joined, and the others are split to keep a task within Dask's ``array.chunk-size``.
    A task always has at least one whole lane.

    Parameters
    ----------
    a : dask.array.Array or array_like
        With chunks of known size. Masked entries do not count.
    q : float or 1-D array_like
        From 0 to 1. An array adds the first axis of the result.
    axis : int, sequence of int or None
        The axes that the lanes run along. With None, one task holds the whole array.
    method : str, default "linear"
        As in `ctopk.quantile`.
    nan : {"propagate", "omit"}, default "propagate"
        Whether a lane with NaN or NaT gives that, or leaves it out. In a pandas or xarray object
        they are nulls, and never count.
    keepdims : bool, default False
        True keeps the reduced axes, with length 1.

    Returns
    -------
    dask.array.Array

    Raises
    ------
    ValueError
        If a chunk's size is unknown. This and any mistake in the arguments are raised at once.
        Only computing shows a lane of masked integers in which nothing counts, which is an error
        for a method that picks an element.

    Examples
    --------
    >>> import dask.array
    >>> frames = dask.array.arange(12.0, chunks=3).reshape(4, 3)
    >>> ctopk.dask.quantile(frames, 0.5, axis=0).compute().tolist()
    [4.5, 5.5, 6.5]
    """
    held = _without_labels(a, _QUANTILE)
    if not is_dask_collection(held):
        found = _core.quantile(a, q, axis, method=method, nan=nan, keepdims=keepdims)
        return dask.array.from_array(np.asarray(found), -1)  # type: ignore[no-untyped-call, no-any-return, unused-ignore]
    nan = "omit" if nan == "propagate" and takes_nan_as_null(a) else nan
    a = _as_dask_array(held, _QUANTILE, 'nan="omit"')
    axes = _listed(axis, a.ndim)

    # An array of one element checks the arguments, and shows the dtype and the axis of q.
    one = np.zeros([min(size, 1) for size in a.shape], a.dtype)
    trial = _quantiles(q, axes, one, method=method, nan=nan, keepdims=True)
    keepdims = _core.parse_flag(keepdims, "keepdims")
    fractions: Any = q if np.isscalar(q) else read_plain(q, "q", nan_last=True).copy()
    dims = range(a.ndim)
    reduced = {_core.parse_axis(dim, a.ndim) for dim in axes}
    added = {a.ndim: len(trial)} if trial.ndim > a.ndim else {}
    kept = [*added, *(dim for dim in dims if keepdims or dim not in reduced)]
    blockwise: Any = dask.array.blockwise
    result: dask.array.Array = blockwise(
        partial(_quantiles, fractions, sorted(reduced), method=method, nan=nan, keepdims=keepdims),
        kept,
        a.rechunk(_chunks_of_lanes(a, reduced, added.get(a.ndim, 1))),
        tuple(dims),
        new_axes=added,
        adjust_chunks=dict.fromkeys(reduced, 1),
        concatenate=False,  # which would copy the one chunk that there is
        meta=np.empty((0,) * len(kept), trial.dtype),
        token="ctopk-quantile",
    )
    return result


def _without_labels(a: Any, caller: str) -> Any:
    a = a.data if is_xarray(a) else a
    if not takes_nan_as_null(a):  # a frame may have a column of that name
        units.refuse(units.find(a), caller)
    return a


def _as_dask_array(a: Any, caller: str, rule_for_gaps: str) -> Any:
    """Dask's own conversion would round, or drop, what NumPy's dtypes cannot hold."""
    if hasattr(type(a), "divisions"):  # a frame or a series
        dtypes = set(a.dtypes) if a.ndim == 2 else {a.dtype}
        if len(dtypes) > 1 or not all(isinstance(dtype, np.dtype) for dtype in dtypes):
            raise TypeError(
                "a Dask frame or series must have one NumPy dtype, "
                f"not {', '.join(sorted(map(str, dtypes)))}; convert it with astype()"
            )
    a = dask.array.asanyarray(a)  # type: ignore[no-untyped-call, unused-ignore]
    _core.parse_dtype(a.dtype)
    units.refuse(units.find(dask.array.utils.meta_from_array(a)), caller)  # type: ignore[no-untyped-call, unused-ignore]
    if any(math.isnan(size) for size in a.shape):
        raise ValueError(
            f"the chunk sizes must be known, but the shape is {a.shape}; "
            "call compute_chunk_sizes() on an array, or to_dask_array(lengths=True) on a Series, "
            f"whose gaps then need {rule_for_gaps}"
        )
    return a


def _listed(axis: Any, ndim: int) -> list[Any]:
    if axis is None:
        return list(range(ndim))
    return list(axis) if np.iterable(axis) and not isinstance(axis, (str, bytes)) else [axis]


def _chunks_of_lanes(a: Any, reduced: set[int], fractions: int) -> tuple[tuple[int, ...], ...]:
    """Dask's own "auto" would also join chunks across the lanes. The last axes stay the longest."""
    lane_bytes = math.prod(a.shape[dim] for dim in reduced) * a.dtype.itemsize
    limit = parse_bytes(dask.config.get("array.chunk-size"))
    lanes = limit // max(lane_bytes, fractions * _BYTES_FOR_A_QUANTILE, 1)
    chunks = [(size,) for size in a.shape]
    for dim in sorted(set(range(a.ndim)) - reduced, reverse=True):
        parts = [(size, math.ceil(size / max(lanes, 1))) for size in a.chunks[dim]]
        chunks[dim] = tuple((size + i) // n for size, n in parts for i in range(n)) or (0,)
        lanes //= max(*chunks[dim], 1)
    return tuple(chunks)


def _quantiles(q: ArrayLike, axes: list[int], chunks: Any, **options: Any) -> NDArray[Any]:
    chunk = _leaves(chunks)[0]  # Dask leaves more than one only of an empty array
    units.refuse(units.find(chunk), _QUANTILE)  # Dask may not have known
    return np.asarray(_core.quantile(chunk, q, axes, threads=1, **options))


def _starts(sizes: tuple[int, ...]) -> Any:
    """The position of each chunk along a dimension, in a chunk of its own."""
    return dask.array.from_array(np.cumsum([0, *sizes[:-1]], dtype=np.int64), 1)  # type: ignore[no-untyped-call, unused-ignore]


class _Job(NamedTuple):
    k: int
    axis: int | None
    shape: tuple[int, ...]
    n: int  # the length of a lane, and so the index of padding
    largest: bool
    nan: _Nan


def _select(job: _Job, chunk: NDArray[Any], *starts: NDArray[np.int64]) -> TopK:
    """The best of one chunk, on one thread, because Dask runs many tasks at once."""
    units.refuse(units.find(chunk), _TOPK)  # Dask may not have known
    n = chunk.size if job.axis is None else chunk.shape[job.axis]
    values, places = _core.topk(chunk, min(job.k, n), job.axis, job.largest, nan=job.nan, threads=1)
    if job.axis is None:
        indices, rest, step = np.zeros_like(places), places, 1
        for start, size, whole in zip(
            starts[::-1], chunk.shape[::-1], job.shape[::-1], strict=True
        ):
            rest, position = np.divmod(rest, size)
            indices += (start + position) * step
            step *= whole
    else:
        indices = places + starts[0]
    return TopK(values, np.where(places < n, indices, job.n))


def _unchanged(part: Any, **_: Any) -> Any:
    return part


def _leaves(parts: Any) -> list[Any]:
    """Dask hands over chunks in lists, nested once for each dimension that is reduced."""
    if not isinstance(parts, list):
        return [parts]
    return [leaf for part in parts for leaf in _leaves(part)]


def _combine(job: _Job, parts: Any, **_: Any) -> Any:
    if isinstance(parts, np.ndarray):  # Dask is asking what a chunk will be like
        return parts
    parts = _leaves(parts)
    if len(dtypes := {part.values.dtype for part in parts}) > 1:  # Dask does not enforce one
        common = np.result_type(*dtypes)
        parts = [TopK(part.values.astype(common), part.indices) for part in parts]
    return _core.merge_results(parts, job.k, job.axis or 0, job.largest, job.nan, job.n)


def _field(number: int, parts: Any) -> Any:
    (part,) = _leaves(parts)
    return part[number]
