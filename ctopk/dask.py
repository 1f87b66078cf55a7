"""Top-k of a Dask array, as a tree reduction that carries values and indices together."""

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

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._core import _Count, _Flag, _Nan

__all__ = ["topk"]

# Partial results are small, so a wide tree saves tasks at little cost in memory.
_FAN_IN = 16
_NAME = "ctopk.dask.topk"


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
    a = _as_dask_array(a, nan_last=nan == "last" or not largest)
    _core.parse_dtype(a.dtype)
    units.refuse(units.find(dask.array.utils.meta_from_array(a)), _NAME)  # type: ignore[no-untyped-call, unused-ignore]
    if any(math.isnan(size) for size in a.shape):
        raise ValueError(
            f"the chunk sizes must be known, but the shape is {a.shape}; "
            "call compute_chunk_sizes() on an array, or to_dask_array(lengths=True) on a Series, "
            'whose gaps then need nan="last"'
        )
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


def _as_dask_array(a: Any, nan_last: bool) -> Any:
    """Dask's own conversion would round, or drop, what NumPy's dtypes cannot hold."""
    a = a.data if is_xarray(a) else a
    if not takes_nan_as_null(a):  # a frame may have a column of that name
        units.refuse(units.find(a), _NAME)
    if not is_dask_collection(a):
        if not isinstance(a, np.ndarray):
            a = read_plain(a, _NAME, nan_last)
    elif hasattr(type(a), "divisions"):  # a frame or a series
        dtypes = set(a.dtypes) if a.ndim == 2 else {a.dtype}
        if len(dtypes) > 1 or not all(isinstance(dtype, np.dtype) for dtype in dtypes):
            raise TypeError(
                "a Dask frame or series must have one NumPy dtype, "
                f"not {', '.join(sorted(map(str, dtypes)))}; convert it with astype()"
            )
    return dask.array.asanyarray(a)  # type: ignore[no-untyped-call, unused-ignore]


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
    units.refuse(units.find(chunk), _NAME)  # Dask may not have known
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


def _leaves(parts: Any) -> list[TopK]:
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
