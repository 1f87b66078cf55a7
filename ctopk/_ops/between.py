"""The value between two neighbours that are Python's integers, floats or decimals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]

# More than any float64 has after the point, and before it.
_SPARE_DIGITS = 1500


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
