"""Nulls rank last, in lanes, segments and groups alike.

The kernels know masks but not nulls. So the nulls are masked out, and afterwards take the places
that are left over, in the order of their positions.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from ctopk import _core
from ctopk._inputs.forms import Input, both, find_nans

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask

Result = TypeVar("Result")


class Parts(Protocol[Result]):
    """A selection in the parts of an array."""

    largest: Any
    nan: Any

    def select(self, data: NDArray[Any], competing: Mask, nan: Any) -> Result: ...

    def has_room(self, result: Result) -> bool:
        """Whether some part has fewer than k results."""

    def fill_up(self, result: Result, tied: NDArray[np.bool_]) -> Result:
        """Add the first of the `tied` entries to each such part. The values are then None."""


def tie_with_nan(source: Input, largest: Any, nan: Any) -> bool:
    """Whether nulls do, because NaN ranks last too."""
    return bool(source.nan_rule(nan) == "last" or not _core.parse_flag(largest, "largest"))


def select(parts: Parts[Result], source: Input, allowed: Mask) -> Result:
    """Select among the entries that are `allowed`, with the nulls last."""
    competing = both(allowed, source.valid)
    if source.valid is None or _core.omits_nan(parts.nan):
        return parts.select(source.data, competing, source.nan_rule(parts.nan))
    nan_is_last = tie_with_nan(source, parts.largest, parts.nan)
    result = parts.select(source.data, competing, "omit" if nan_is_last else parts.nan)
    if not parts.has_room(result):
        return result
    last = ~source.valid
    if nan_is_last and (nans := find_nans(source.data)) is not None:
        last |= nans
    return parts.fill_up(result, last if allowed is None else last & allowed)


def filled(source: Input, largest: bool, nan: Any) -> Input:
    """Put a value that ranks last in place of the nulls, if the dtype has one to spare.

    That takes a copy, which pays if most rows are results: a sort under a mask is slow.
    """
    data, kind = source.data, source.data.dtype.kind
    if source.valid is None:
        return source
    if kind in "fmM" and tie_with_nan(source, largest, nan):
        last = np.nan if kind == "f" else "NaT"
    elif kind in "iu":
        last = int(data.min()) - 1 if largest else int(data.max()) + 1
        if not np.iinfo(data.dtype).min <= last <= np.iinfo(data.dtype).max:
            return source
    else:
        return source
    data = np.where(source.valid, data, np.array(last, data.dtype))
    return Input(data, nan_is_null=source.nan_is_null)
