"""Finds the unit that an input carries. astropy's are given back, and any other is refused."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs.libraries import is_of

if TYPE_CHECKING:
    from numpy.typing import NDArray

MIXED = (
    "the items do not have one unit, or are single objects with units; convert them to one "
    "array in one unit, as astropy.units.Quantity(items) does"
)


def find(a: Any) -> Any:
    """The unit of any library, or None. A unit can be raised to a power, unlike a mere note."""
    if isinstance(a, np.ndarray) and a.dtype.kind not in "iufc":  # a record's field may be so named
        return None
    if is_of(a, "astropy.time", "TimeBase"):
        return f"of its format, {a.format}"
    for holder in (a, a.data) if isinstance(a, np.ma.MaskedArray) else (a,):
        for name in ("unit", "units"):
            unit = getattr(holder, name, None)
            if hasattr(type(unit), "__pow__") and not np.isscalar(unit):
                return unit
    return None


def read(a: Any) -> Any:
    """The unit that results are to have, or None."""
    unit = find(a)
    if unit is None or is_of(unit, "astropy.units", "UnitBase", "FunctionUnitBase"):
        return unit
    raise TypeError(
        f"this {type(a).__name__} has the unit {unit}, and ctopk keeps only astropy's units; "
        "pass its magnitudes, and give the unit back to the result"
    )


def refuse(unit: Any, caller: str) -> None:
    if unit is not None:
        raise TypeError(
            f"{caller} does not take values with a unit, here '{unit}'; "
            "pass plain numbers, such as .to_value(unit) gives"
        )


def attach(values: NDArray[Any], unit: Any) -> NDArray[Any]:
    """A view of the values that has the unit, if there is one."""
    if unit is None:
        return values
    quantity = sys.modules["astropy.units"].Quantity
    found: NDArray[Any] = quantity(values, unit, values.dtype, copy=False, subok=True)
    return found
