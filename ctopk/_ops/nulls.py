"""Nulls rank last, in lanes and segments alike.

The kernels know masks but not nulls. So the nulls are masked out, and afterwards take the places
that are left over, in the order of their positions.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from ctopk import _core
from ctopk._inputs.forms import both, find_nans

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Input, Mask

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


def select(parts: Parts[Result], source: Input, allowed: Mask) -> Result:
    """Select among the entries that are `allowed`, with the nulls last."""
    competing = both(allowed, source.valid)
    if source.valid is None or _core.omits_nan(parts.nan):
        return parts.select(source.data, competing, source.nan_rule(parts.nan))
    is_ascending = not _core.parse_flag(parts.largest, "largest")
    nan_is_last = is_ascending or source.nan_rule(parts.nan) == "last"  # and ties with the nulls
    result = parts.select(source.data, competing, "omit" if nan_is_last else parts.nan)
    if not parts.has_room(result):
        return result
    last = ~source.valid
    if nan_is_last and (nans := find_nans(source.data)) is not None:
        last |= nans
    return parts.fill_up(result, last if allowed is None else last & allowed)
