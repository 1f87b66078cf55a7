"""`kth` of anything but a plain array."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._core import TopK
from ctopk._inputs.forms import Stored, both, whole
from ctopk._ops import lanes, nulls

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask

# A query finds all k, which beats reading a column whole if it has this many rows for each.
_ROWS_FOR_EACH_RESULT = 16


@dataclass(slots=True)
class _Kth:
    """The selection for `nulls.select`. Its results keep the axis, as those of `topk` do."""

    of: lanes.Lanes
    allowed: Mask
    largest: Any
    nan: Any

    def select(self, data: NDArray[Any], competing: Mask, nan: Any) -> TopK:
        of = self.of
        found = _core.kth_of_array(data, competing, of.k, of.axis, self.largest, nan, of.threads)
        with_axis = (slice(None),) * of.along + (None,)
        return TopK(*(np.asarray(part)[with_axis] for part in found))

    def has_room(self, result: TopK) -> bool:
        return bool((result.indices == self.of.n).any())

    def fill_up(self, result: TopK, tied: NDArray[np.bool_]) -> TopK:
        """Where the k-th is one of those that tie, it is so too if all before them tie as well."""
        last = _Kth(self.of, None, False, "last").select(tied, self.allowed, "last").indices
        return TopK(None, np.where(result.indices == self.of.n, last, result.indices))  # type: ignore[arg-type]


def kth(
    a: object, k: Any, axis: Any, largest: Any, nan: Any, where: object, threads: Any
) -> TopK[Any, Any]:
    column, allowed = lanes.read_lanes(a, where)
    of = lanes.Lanes(None, axis, largest, True, nan, threads=threads).over(lanes.shape_of(column))
    of.k = _core.parse_rank(k, of.n)
    allowed = both(allowed, column.allowed)
    if isinstance(column, Stored) and of.k * _ROWS_FOR_EACH_RESULT < of.n:
        indices = of.query(column, allowed)[-1:]
        return TopK(of.pick(column, indices)[0], indices[0])
    source = whole(column)
    values, indices = nulls.select(_Kth(of, allowed, largest, nan), source, allowed)
    if values is None or not source.is_plain:
        values = of.pick(source, indices)
    first = (slice(None),) * of.along + (0,)
    return TopK(values[first], indices[first])
