"""The value between two neighbours. It never leaves them, and nothing overflows on the way.

A `weight` is the share of the way from the lower to the upper, for all lanes or for each. It is at
least 0 and below 1.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]

# More than any float64 has after the point, and before it.
_SPARE_DIGITS = 1500


def between(lower: Array, upper: Array, weight: Array, dtype: np.dtype[Any]) -> Array:
    """Between numbers or times of NumPy's. `dtype` is that of the result."""
    kind = lower.dtype.kind
    if kind in "mM":
        found: Array = _core.interpolate_times(lower.view(np.int64), upper.view(np.int64), weight)
        return found.view(dtype)
    halfway = weight == 0.5
    halves = np.count_nonzero(halfway)
    is_mean = halves == weight.size
    with np.errstate(all="ignore"):
        # The mean of narrow integers is exact in floats, and takes less time there.
        if kind in "biu" and not (is_mean and lower.itemsize < 8):
            found = _core.interpolate_integers(lower, upper, weight, dtype.itemsize < 8)
            return np.asarray(found, dtype)
        work = np.promote_types(dtype if dtype.kind == "f" else np.float32, np.float32)
        lower, upper = lower.astype(work, copy=False), upper.astype(work, copy=False)
        found = _mean(lower, upper) if is_mean else _floats(lower, upper, weight)
        if halves and not is_mean:
            np.copyto(found, _mean(lower, upper), where=halfway)
        return found.astype(dtype, copy=False)


def _mean(lower: Array, upper: Array) -> Array:
    mean: Array = lower + upper
    mean *= 0.5
    if (overflows := np.isinf(mean)).any():
        mean[overflows] = lower[overflows] * 0.5 + upper[overflows] * 0.5
    return mean


def _floats(lower: Array, upper: Array, weight: Array) -> Array:
    """NumPy's formula: stepping from the nearer neighbour gives each exactly at its end."""
    goes_back = weight >= 0.5
    found: Array = upper - lower
    found *= (weight - goes_back).astype(found.dtype, copy=False)
    if goes_back.size == 1:
        found += upper if goes_back.item() else lower
    else:
        found += np.where(goes_back, upper, lower)
    if not (is_finite := np.isfinite(found)).all():  # the distance was not
        np.copyto(found, lower * (1 - weight) + upper * weight, where=~is_finite)
        np.copyto(found, lower, where=lower == upper)
    return found


def between_objects(lower: Array, upper: Array, fractions: Array, spans: Array) -> Array:
    """Between Python's numbers, at the positions `fractions * spans`."""
    arguments = (lower, upper, fractions.astype(object), spans.astype(object))
    with np.errstate(all="ignore"):
        return np.asarray(np.frompyfunc(_objects, 4, 1)(*arguments))


def _objects(lower: Any, upper: Any, fraction: float, span: int) -> Any:
    """Among decimals, a fraction is the decimal that it prints as."""
    from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal  # which take a millisecond to load
    from fractions import Fraction

    if lower == upper or lower != lower:
        return lower
    if isinstance(lower, int) and isinstance(upper, int):
        return float(lower + (upper - lower) * Fraction(fraction * span % 1))
    low, high = (
        Decimal.from_float(x) if isinstance(x, float) else Decimal(x) for x in (lower, upper)
    )
    digits = len(low.as_tuple().digits) + len(high.as_tuple().digits) + _SPARE_DIGITS
    exact = Context(digits, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
    weight = exact.remainder(exact.multiply(Decimal(repr(fraction)), span), 1).normalize(exact)
    found = exact.fma(low, exact.subtract(1, weight), exact.multiply(high, weight))
    return found if isinstance(lower, Decimal) or isinstance(upper, Decimal) else float(found)
