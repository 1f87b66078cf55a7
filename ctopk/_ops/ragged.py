"""`segment_topk` of anything but plain arrays, and what it shares with `group_topk`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._core import RaggedTopK
from ctopk._inputs import keys, pairing
from ctopk._inputs.forms import FRAME_ADVICE, Input, Table, both, ranges, whole
from ctopk._inputs.read import read_plain, read_where, recognize
from ctopk._ops import nulls

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Form, Mask, Stored
    from ctopk._inputs.pairing import Argument


@dataclass(slots=True)
class _Segments:
    """The selection for `nulls.select`."""

    offsets: NDArray[Any]
    k: int
    largest: Any
    nan: Any
    keep_ties: Any
    threads: Any

    def select(self, data: NDArray[Any], competing: Mask, nan: Any) -> RaggedTopK:
        return _core.topk_of_segments(
            data, self.offsets, self.k, self.largest, nan, competing, self.keep_ties, self.threads
        )

    def has_room(self, result: RaggedTopK) -> bool:
        return bool((np.diff(result.offsets) < self.k).any())

    def fill_up(self, result: RaggedTopK, tied: NDArray[np.bool_]) -> RaggedTopK:
        _, rows, offsets = result
        room = (min(self.k, len(tied)) - np.diff(offsets)).clip(min=0)
        last = np.flatnonzero(tied)
        if len(last) == 0:
            return result
        equal = np.zeros(len(last), np.int32)
        among_last = replace(self, offsets=np.searchsorted(last, self.offsets))
        _, places, last_offsets = among_last.select(equal, None, "last")
        offered = np.diff(last_offsets)
        taken = offered * (room > 0) if self.keep_ties else np.minimum(offered, room)
        chosen, before = ranges(last_offsets[:-1], taken)
        rows = np.insert(rows, np.repeat(offsets[1:], taken), last[places[chosen]])
        return RaggedTopK(None, rows, offsets + before)  # type: ignore[arg-type]


def read_values(values: object, argument: Argument) -> Input | Stored:
    return as_values(recognize(values, argument))


def as_values(form: Form) -> Input | Stored:
    source = keys.rankable_lazily(form)
    source.check_rankable()
    if isinstance(form, Table):
        shape = whole(source).data.shape
        raise ValueError(f"values must be 1-D, not of shape {shape}{FRAME_ADVICE}")
    if isinstance(source, Input):
        _core.check_vector(source.data, "values")
    return source


def read_competitors(source: Input | Stored, where: object, argument: Argument) -> Mask:
    return both(read_where(where, (len(source),), argument), source.allowed)


def segment_topk(
    values: object, offsets: object, k: Any, largest: Any, nan: Any, where: object, keep_ties: Any,
    threads: Any,
) -> RaggedTopK:  # fmt: skip
    argument = pairing.first("values")
    source = whole(read_values(values, argument))
    allowed = read_competitors(source, where, argument)
    starts = read_plain(offsets, "offsets=").copy()
    segments = _Segments(starts, _core.parse_k(k), largest, nan, keep_ties, threads)
    chosen, rows, bounds = nulls.select(segments, source, allowed)
    if chosen is None or not source.is_plain:
        chosen = source.take(rows).values()
    return RaggedTopK(chosen, rows, bounds)
