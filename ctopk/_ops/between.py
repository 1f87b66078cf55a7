"""The value between two neighbours, by NumPy's formulas but without their overflows.

A `weight` is the share of the way from the lower to the upper, for all lanes or for each. None
stands for the mean of the two, which is how NumPy takes a median.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]


def between(lower: Array, upper: Array, weight: Array | None, dtype: np.dtype[Any]) -> Array:
    """`dtype` is that of the result, if the neighbours are numbers."""
    if lower.dtype.kind in "mM":
        return _times(lower, upper, weight)
    with np.errstate(all="ignore"):
        if lower.dtype == object:
            weights = 0.5 if weight is None else weight.astype(object)
            return np.asarray(np.frompyfunc(_objects, 3, 1)(lower, upper, weights))
        work = np.promote_types(dtype if dtype.kind == "f" else np.float32, np.float32)
        if weight is not None and lower.dtype.kind in "iu":
            distance = _distance(lower, upper).astype(np.float64)
            return _from_nearer(lower, upper, distance, weight).astype(dtype, copy=False)
        lower, upper = lower.astype(work, copy=False), upper.astype(work, copy=False)
        found = _mean(lower, upper) if weight is None else _floats(lower, upper, weight)
        return found.astype(dtype, copy=False)


def _mean(lower: Array, upper: Array) -> Array:
    mean: Array = lower + upper
    mean *= 0.5
    if (overflows := np.isinf(mean)).any():
        mean[overflows] = lower[overflows] * 0.5 + upper[overflows] * 0.5
    return mean


def _from_nearer(lower: Array, upper: Array, distance: Array, weight: Array) -> Array:
    """Stepping from the nearer neighbour gives each exactly at its end. `distance` is used up."""
    goes_back = weight >= 0.5
    distance *= (weight - goes_back).astype(distance.dtype, copy=False)
    if goes_back.size == 1:
        distance += upper if goes_back.item() else lower
    else:
        distance += np.where(goes_back, upper, lower)
    return distance


def _floats(lower: Array, upper: Array, weight: Array) -> Array:
    found = _from_nearer(lower, upper, upper - lower, weight)
    if not np.isfinite(found).all():
        overflows = np.isfinite(lower) & np.isfinite(upper) & ~np.isfinite(found)
        np.copyto(found, lower * (1 - weight) + upper * weight, where=overflows)
        np.copyto(found, lower, where=lower == upper)
    return found


def _distance(lower: Array, upper: Array) -> Array:
    """Without a sign it always fits."""
    return np.asarray(upper - lower).view(f"u{lower.itemsize}")


def _times(lower: Array, upper: Array, weight: Array | None) -> Array:
    """A step is rounded down to whole units, and a mean of durations towards zero."""
    low, high = lower.view(np.int64), upper.view(np.int64)
    distance = _distance(low, high)
    if weight is None:
        found = low + (distance // np.uint64(2)).view(np.int64)
        rounds_up = found < 0 if lower.dtype.kind == "m" else True
        found += (distance % np.uint64(2)).view(np.int64) * rounds_up
    else:
        step = (distance * np.minimum(weight, 1 - weight)).astype(np.uint64).view(np.int64)
        found = np.where(weight < 0.5, low + step, high - step)
    return np.asarray(found.view(lower.dtype))


def _objects(lower: Any, upper: Any, weight: float) -> Any:
    """Decimals are worked out in the caller's context, as any of their arithmetic is."""
    from decimal import Decimal  # which takes a millisecond to load

    if lower == upper or lower != lower:
        return lower
    if not (isinstance(lower, Decimal) or isinstance(upper, Decimal)):
        return lower + (upper - lower) * weight
    low, high, share = Decimal(lower), Decimal(upper), Decimal(repr(weight))
    if not (low.is_finite() and high.is_finite()):
        return Decimal(float(low) + float(high))
    return low + (high - low) * share
