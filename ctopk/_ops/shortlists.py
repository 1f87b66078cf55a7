"""Finds which rows are the first k by several keys, where k is small beside the rows.

Each key in turn settles the rows that beat the k-th. Those that tie with it are the rivals for the
places that are left, and the next key decides among them alone:

    k = 3       by day    9 | 7 7 7 7 | 5 2       the 9 is in, and four rivals want 2 places
                by score  . | 8 4 4 1 | . .       the 8 is in, and two rivals want 1 place
                by name   . | . a b . | . .       a is in
"""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs.forms import Blocks, Input, Wide, both, length
from ctopk._ops import contenders, lanes, nulls, ties

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask
    from ctopk._inputs.frames import Key

    Rows = NDArray[np.int64]

# If one row in so many is a rival, a pass over a column under a mask beats gathering the rivals.
_DENSE = 48


class Shortlist(NamedTuple):
    unranked: Rows  # the best rows, of which those that tie on all keys are in order
    ranked: Rows  # those that follow them, in their final order


def find(
    keys: Sequence[Key], allowed: Mask, k: int, nan: Any, keep_ties: bool, threads: int | None
) -> Shortlist:
    """Find the first k of the rows that are `allowed`, with any ties that are to be kept."""
    none = np.empty(0, np.int64)
    settled = [none]
    rows: Rows | None = None  # those that `allowed` speaks of, unless they are all
    for place, key in enumerate(keys):
        if place and allowed is not None:
            rows, allowed = _cheaper(rows, allowed, key)
        column, is_last = key.read(rows), place == len(keys) - 1
        ties_matter = keep_ties or not is_last
        if isinstance(column, Blocks) and column.is_one_piece:
            column = column.whole()
        elif isinstance(column, Wide):
            narrow = contenders.of_wide_with_ties if ties_matter else contenders.of_wide
            column, kept = narrow(column, min(k, len(column)), key.largest, allowed, threads)
            if kept is not None:
                rows, allowed = _at(rows, kept), None if allowed is None else allowed[kept]

        selection = lanes.Lanes(k + ties_matter, 0, key.largest, True, nan, threads=threads)
        best, values = _select(selection, column, allowed)
        nan_is_last = nulls.tie_with_nan(values, key.largest, nan)
        if len(best) <= k or not (tied := ties.with_previous(values, nan_is_last))[k]:
            if is_last:
                return Shortlist(np.concatenate(settled), _at(rows, best[:k]))
            return Shortlist(np.concatenate([*settled, _at(rows, best[:k])]), none)
        ahead = int(np.flatnonzero(~tied)[-1])
        allowed = both(allowed, _tying(column, values.take(np.array([k])), nan_is_last))
        settled.append(_at(rows, best[:ahead]))
        k -= ahead
    assert allowed is not None
    return Shortlist(np.concatenate(settled), _at(rows, np.flatnonzero(allowed)))


def _cheaper(rows: Rows | None, rivals: NDArray[np.bool_], key: Key) -> tuple[Rows | None, Mask]:
    """The rivals as a list of rows, or as a mask if that is the cheaper way to read a key."""
    places = _core.find_bytes(rivals, 1, len(rivals) // _DENSE)
    if places is not None:
        return _at(rows, places), None
    if rivals.all():
        return rows, None
    if rows is None and key.is_in_place():
        return None, rivals
    return _at(rows, np.flatnonzero(rivals)), None


def _at(rows: Rows | None, places: Rows) -> Rows:
    return places if rows is None else rows[places]


def _select(selection: lanes.Lanes, column: Input | Blocks, allowed: Mask) -> tuple[Rows, Input]:
    """The best rows in order, without padding, and what they hold."""
    selection.k = min(selection.k, length(column))
    source, kept, allowed = lanes.narrow(selection.over((length(column),)), column, allowed)
    best = nulls.select(selection, source, allowed).indices
    best = best[best < len(source)]
    return _at(kept, best), source.take(best)


def _tying(column: Input | Blocks, entry: Input, nan_is_last: bool) -> NDArray[np.bool_]:
    if isinstance(column, Input):
        return ties.with_entry(column, entry, nan_is_last)
    blocks = (column.read(start, stop) for start, stop in pairwise(column.cuts))
    flags = [ties.with_entry(block, entry, nan_is_last) for block in blocks]
    return flags[0] if len(flags) == 1 else np.concatenate(flags)
