"""`segment_topk` of anything but plain arrays, and what it shares with `group_topk`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._core import RaggedTopK
from ctopk._inputs import keys, pairing
from ctopk._inputs.forms import FRAME_ADVICE, Input, Table, both, ranges
from ctopk._inputs.read import read_plain, read_where, recognize
from ctopk._ops import nulls

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask
    from ctopk._inputs.pairing import Argument


@dataclass(slots=True)
class Ragged:
    """A selection in the segments or the groups of a column."""

    run: Callable[..., RaggedTopK]  # the extension's function
    parts: tuple[Any, ...]  # its arguments that divide the rows
    k: int
    largest: Any
    nan: Any
    keep_ties: Any
    threads: Any

    def select(self, data: NDArray[Any], competing: Mask, nan: Any) -> RaggedTopK:
        return self.run(
            data, *self.parts, self.k, self.largest, nan, competing, self.keep_ties, self.threads
        )

    def has_room(self, result: RaggedTopK) -> bool:
        return bool((np.diff(result.offsets) < self.k).any())

    def fill_up(self, result: RaggedTopK, tied: NDArray[np.bool_]) -> RaggedTopK:
        _, rows, offsets = result
        room = (min(self.k, len(tied)) - np.diff(offsets)).clip(min=0)
        last, parts = self._divide(np.flatnonzero(tied), room > 0)
        if len(last) == 0:
            return result
        equal = np.zeros(len(last), np.int32)
        _, places, last_offsets = replace(self, parts=parts).select(equal, None, "last")
        offered = np.diff(last_offsets)
        taken = offered * (room > 0) if self.keep_ties else np.minimum(offered, room)
        chosen, before = ranges(last_offsets[:-1], taken)
        rows = np.insert(rows, np.repeat(offsets[1:], taken), last[places[chosen]])
        return RaggedTopK(None, rows, offsets + before)  # type: ignore[arg-type]

    def _divide(
        self, rows: NDArray[Any], wanted: NDArray[np.bool_]
    ) -> tuple[NDArray[Any], tuple[Any, ...]]:
        """Those of some rising rows that may be in the `wanted` parts, and `parts` for them."""
        if self.run is _core.topk_of_segments:
            return rows, (np.searchsorted(rows, self.parts[0]),)
        codes, groups = self.parts[0].take(rows), self.parts[1]
        # A code that is no group's stays, for the selection to refuse.
        places = codes.astype(np.intp).clip(-1, groups)
        kept = np.flatnonzero(np.append(wanted, True).take(places))
        return rows[kept], (codes[kept], groups)


def read_values(values: object, argument: Argument) -> Input:
    form = recognize(values, argument)
    source = keys.rankable(form)
    source.check_rankable()
    if isinstance(form, Table):
        raise ValueError(f"values must be 1-D, not of shape {source.data.shape}{FRAME_ADVICE}")
    _core.check_vector(source.data, "values")
    return source


def read_competitors(source: Input, where: object, argument: Argument) -> Mask:
    return both(read_where(where, source.data.shape, argument), source.allowed)


def values_of(source: Input, chosen: NDArray[Any] | None, rows: NDArray[Any]) -> NDArray[Any]:
    """The caller's values in these rows, whose data the kernels may have copied already."""
    return chosen if chosen is not None and source.is_plain else source.take(rows).values()


def segment_topk(
    values: object, offsets: object, k: Any, largest: Any, nan: Any, where: object, keep_ties: Any,
    threads: Any,
) -> RaggedTopK:  # fmt: skip
    argument = pairing.first("values")
    source = read_values(values, argument)
    allowed = read_competitors(source, where, argument)
    parts = (read_plain(offsets, "offsets=").copy(),)
    segments = Ragged(
        _core.topk_of_segments, parts, _core.parse_k(k), largest, nan, keep_ties, threads
    )
    chosen, rows, bounds = nulls.select(segments, source, allowed)
    return RaggedTopK(values_of(source, chosen, rows), rows, bounds)
