"""Which entries of a column tie, by the kernels' rule.

Both zeros tie, and so do all NaNs and all nulls. A NaN ties with a null if it ranks last.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs.forms import canonical, find_nans

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Input, Mask


def with_previous(ranked: Input, nan_is_last: bool) -> NDArray[np.bool_]:
    """Whether each entry ties with the one before."""
    bits = _bits(ranked.data)
    tied = np.zeros(len(bits), np.bool_)
    np.equal(bits[1:], bits[:-1], out=tied[1:])
    for absent in _absences(ranked, nan_is_last):
        if absent is not None:
            tied[1:] &= absent[1:] == absent[:-1]
            tied[1:] |= absent[1:] & absent[:-1]
    return tied


def with_entry(column: Input, entry: Input, nan_is_last: bool) -> NDArray[np.bool_]:
    """Whether each entry ties with the only one of `entry`."""
    is_nan, is_last = (absent is not None for absent in _absences(entry, nan_is_last))
    if is_last or is_nan:
        nans, last = _absences(column, nan_is_last)
        tied = last if is_last else nans
        if is_last or tied is None:
            return np.zeros(len(column), np.bool_) if tied is None else tied
    else:
        tied = np.equal(_bits(column.data), _bits(entry.data))
    return tied if column.valid is None else np.logical_and(tied, column.valid, out=tied)


def _bits(data: NDArray[Any]) -> NDArray[Any]:
    return canonical(data).view(f"i{data.itemsize}")


def _absences(column: Input, nan_is_last: bool) -> tuple[Mask, Mask]:
    """The NaNs that do not rank last, and all that does. What lies under a null may be a NaN."""
    nans, gaps = find_nans(column.data), None if column.valid is None else ~column.valid
    if nans is None or not nan_is_last:
        return nans, gaps
    return None, nans if gaps is None else gaps | nans
