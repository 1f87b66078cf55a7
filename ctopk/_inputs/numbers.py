"""Finds a dtype that holds each of some Python or NumPy numbers exactly."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs.forms import Input
from ctopk._inputs.joins import NO_EXACT_DTYPE

if TYPE_CHECKING:
    from collections.abc import Collection, Sequence

    from numpy.typing import NDArray

_INTEGERS = (int, np.integer, np.bool_)


def read_numbers(items: Sequence[Any], types: Collection[type]) -> Input:
    """Read a flat sequence, whose items are of these types."""
    array = np.array(items)
    integral = [issubclass(cls, _INTEGERS) for cls in types]
    if array.dtype.kind in "biu" or not any(integral):
        return Input(array)
    if array.dtype.kind == "O":
        if not all(issubclass(cls, (*_INTEGERS, float, np.floating)) for cls in types):
            return Input(array)
    elif not all(integral) and not (abs(array.real) >= np.float64(2**53)).any():
        return Input(array)
    numbers = [item.item() if isinstance(item, np.generic) else item for item in items]
    floats = np.float64 if array.dtype.kind == "O" else array.dtype
    dtypes = (np.int64, np.uint64, floats) if all(integral) else (floats, np.int64, np.uint64)
    for dtype in dtypes:
        if (exact := _convert_exactly(numbers, dtype)) is not None:
            return Input(exact)
    refusal = NO_EXACT_DTYPE.format(f"integers as large as {_largest_integer(numbers)} among them")
    return Input(np.array(numbers, object), refusal=refusal)


def _largest_integer(numbers: list[Any]) -> str:
    largest = max((number for number in numbers if isinstance(number, int)), key=abs)
    return str(largest) if largest.bit_length() <= 128 else f"2**{largest.bit_length() - 1}"


def _convert_exactly(numbers: list[Any], dtype: Any) -> NDArray[Any] | None:
    try:
        if dtype is np.uint64 and min(numbers) < 0:  # NumPy 1 wraps them around
            return None
        array = np.array(numbers, dtype)
    except (OverflowError, TypeError, ValueError):
        return None
    # Python compares an integer with a float exactly.
    pairs = zip(array.tolist(), numbers, strict=True)
    return array if all(new == old or new != new for new, old in pairs) else None
