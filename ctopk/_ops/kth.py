"""`kth`: the last entry of `topk`, without the others."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from ctopk import _core
from ctopk._core import TopK
from ctopk._inputs.forms import both
from ctopk._ops import lanes, nulls

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from ctopk._core import _Count, _Flag, _NanOrOmit
    from ctopk._inputs.forms import Mask

# `topk` finds a k this small two to five times as fast, and its other results take little room.
_FEW = 3
_LANE_BYTES_FOR_EACH_MORE = 512


@dataclass(slots=True)
class _Kth:
    """The selection for `nulls.select`. Its results keep the axis, as those of `topk` do."""

    of: lanes.Lanes
    allowed: Mask
    largest: Any
    nan: Any

    def select(self, data: NDArray[Any], competing: Mask, nan: Any) -> TopK:
        of = self.of
        is_few = of.k <= _FEW + of.n * data.itemsize // _LANE_BYTES_FOR_EACH_MORE
        if is_few and (of.axis is not None or data.flags.c_contiguous):
            best = replace(of, largest=self.largest).select(data, competing, nan)
            return TopK(*(part.take([-1], of.along) for part in best))
        axes = tuple(range(data.ndim)) if of.axis is None else (of.along,)
        found = _core.kth_of_array(data, of.k, axes, self.largest, nan, competing, of.threads)
        shape = (*found.indices.shape[: of.along], 1, *found.indices.shape[of.along :])
        return TopK(found.values.reshape(shape), found.indices.reshape(shape))

    def has_room(self, result: TopK) -> bool:
        return bool((result.indices == self.of.n).any())

    def fill_up(self, result: TopK, tied: NDArray[np.bool_]) -> TopK:
        """Where the k-th is one of those that tie, it is so too if all before them tie as well."""
        last = _Kth(self.of, None, False, "last").select(tied, self.allowed, "last").indices
        return TopK(None, np.where(result.indices == self.of.n, last, result.indices))  # type: ignore[arg-type]


def kth(
    a: ArrayLike,
    k: _Count,
    axis: SupportsIndex | None = -1,
    largest: _Flag = True,
    *,
    nan: _NanOrOmit = "greatest",
    where: ArrayLike | None = None,
    threads: SupportsIndex | None = None,
) -> TopK[Any, Any]:
    """Return the k-th largest or smallest element along an axis, and its index.

    This is the last entry of `topk` with the same arguments. It takes time in proportion to the
    input, whatever k is, and does not copy it.

    Parameters
    ----------
    a, axis, largest, nan, where, threads
        As for `topk`.
    k : int
        From 1, for the best, to the lane's length n.

    Returns
    -------
    TopK
        The named tuple ``(values, indices)``, without the axis; scalars for a single lane. A lane
        with fewer than k competitors gives the padding of `topk`, with the index n.

    Raises
    ------
    ValueError, TypeError, numpy.exceptions.AxisError, MemoryError
        As `topk` does.

    Examples
    --------
    >>> values, indices = ctopk.kth([[4, 1, 6, 4], [2, 8, 5, 7]], 3)
    >>> values.tolist(), indices.tolist()
    ([4, 5], [3, 2])
    """
    column, allowed = lanes.read_lanes(a, where)
    of = lanes.Lanes(None, axis, largest, True, nan, threads=threads).over(lanes.shape_of(column))
    n, of.k = of.n, _parse_k(k, of.n)
    source, rows = lanes.whole(column), None
    source.check_rankable()
    allowed = both(allowed, source.allowed)
    values, indices = nulls.select(_Kth(of, allowed, largest, nan), source, allowed)
    if values is None or not source.is_plain:
        values = of.pick(source, indices)
    if rows is not None:
        indices = np.append(rows, n)[indices]
    first = (slice(None),) * of.along + (0,)
    return TopK(values[first], indices[first])


def _parse_k(k: Any, n: int) -> int:
    if isinstance(k, np.ndarray) and k.size == 1 and k.dtype.kind in "iu":
        k = k.item()
    if not 1 <= (count := _core.parse_integer(k, "k")) <= n:
        advice = "; it counts from 1, unlike the kth of np.partition" if count <= 0 < n else ""
        raise ValueError(
            f"k must be between 1 and {n}, the length of the axis, not {count}{advice}"
        )
    return count
