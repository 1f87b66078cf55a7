"""Arrow's intervals as durations. A day has 24 hours here, and a month no fixed length."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs.forms import Input

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask

# By the format string.
LAYOUTS = {
    "tiD": np.dtype([("days", "i4"), ("ms", "i4")]),
    "tin": np.dtype([("months", "i4"), ("days", "i4"), ("ns", "i8")]),
}
_NANOSECONDS_IN = {"ns": 1, "us": 10**3, "ms": 10**6}
_DAY = 86_400 * 10**9


def as_durations(records: NDArray[Any], valid: Mask) -> Input:
    """In the unit of the records, or in the first coarser one that holds them all."""
    if valid is not None:
        records = np.where(valid, records, np.zeros((), records.dtype))
    *_, own = names = records.dtype.names or ()
    if "months" in names and records["months"].any():
        raise TypeError(
            "intervals with months are not supported, because months differ in length; "
            "express them in days, or rank the times that they lead to"
        )
    days, rest = np.divmod(records[own].astype(np.int64) * _NANOSECONDS_IN[own], _DAY)
    days += records["days"]
    most_days = int(np.abs(days).max(initial=0)) + 1
    for unit, size in _NANOSECONDS_IN.items():
        fits = size >= _NANOSECONDS_IN[own] and most_days * _DAY // size < 2**63
        if fits and (size == 1 or not (rest % size).any()):
            return Input((days * (_DAY // size) + rest // size).view(f"m8[{unit}]"), valid)
    raise TypeError(
        "intervals this long are not supported with digits this fine, since no one timedelta64 "
        "holds them exactly; round them to milliseconds"
    )
