"""The value between two neighbours that are Python's integers, floats or decimals."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Array = NDArray[Any]
    Formula = tuple[int, int, int]

# More than any float64 has after the point, and before it.
_SPARE_DIGITS = 1500
# A third has no last digit, so it gets this many more than its neighbours have.
_DIGITS_OF_THIRDS = 28


def between_objects(
    lower: Array, upper: Array, fractions: Array, counts: Array, formula: Formula | None
) -> Array:
    """Between Python's numbers, with a row for each fraction and a column for each count."""
    if formula is None:  # halfway, as a half is among two
        fractions, counts, formula = np.array([0.5]), np.array([2]), (1, -1, 0)
    parts, extra, less = formula
    spans = (parts * np.maximum(counts, 1) + extra).astype(object)
    arguments = (lower, upper, fractions.astype(object).reshape(-1, 1), spans, less, parts)
    with np.errstate(all="ignore"):
        return np.asarray(np.frompyfunc(_objects, 6, 1)(*arguments))


def _objects(lower: Any, upper: Any, fraction: float, span: int, less: int, parts: int) -> Any:
    """At (fraction * span - less) / parts. Among decimals, a fraction is what it prints as."""
    # These take a millisecond to load.
    from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, Inexact
    from fractions import Fraction

    if lower == upper or lower != lower:
        return lower
    if isinstance(lower, int) and isinstance(upper, int):
        return float(lower + (upper - lower) * ((Fraction(fraction * span) - less) / parts % 1))
    low, high = (
        Decimal.from_float(x) if isinstance(x, float) else Decimal(x) for x in (lower, upper)
    )
    digits = len(low.as_tuple().digits) + len(high.as_tuple().digits)
    exact = Context(digits + _SPARE_DIGITS, Emin=MIN_EMIN, Emax=MAX_EMAX, traps=[])
    share = exact.remainder(exact.fma(Decimal(repr(fraction)), span, parts - less), parts)
    share = share.normalize(exact)
    total = exact.fma(low, exact.subtract(parts, share), exact.multiply(high, share))
    found = exact.divide(total, parts)
    if not (isinstance(lower, Decimal) or isinstance(upper, Decimal)):
        return float(found)
    if exact.flags[Inexact] and parts == 3:
        exact.prec = max(len(x.as_tuple().digits) for x in (low, high)) + _DIGITS_OF_THIRDS
        found = exact.divide(total, parts)
    return found
