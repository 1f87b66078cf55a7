"""The first k rows by several keys, in each group: a sort from the most significant key on.

The first key selects k rows of each group, and all that tie with the k-th. Each later key is read
only for the rows that still tie with a neighbour. It selects in each run of them in the same way,
and the groups are cut back to k and its ties. Without groups, a shortlist first rules out all
other rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs.forms import Input, ranges, whole
from ctopk._inputs.frames import Key
from ctopk._ops import codings, nulls, shortlists, ties
from ctopk._ops.ragged import Ragged

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask
    from ctopk._inputs.labels import Labels

    Rows = NDArray[np.int64]

# A shortlist is ranked all over again, so it pays only if it is this much shorter than the frame.
_ROWS_FOR_EACH_PLACE = 8


class _Ranked(NamedTuple):
    """The rows of some parts end to end, each part's best first."""

    rows: Rows
    offsets: Rows
    tied: Mask  # whether each row ties with the one before; None if ties are not kept


@dataclass(frozen=True, slots=True)
class Ranking:
    k: int  # from 1 to the number of rows
    nan: Any  # "last" or "greatest"
    keep_ties: bool
    threads: int | None

    def first_rows(self, keys: Sequence[Key], allowed: Mask, count: int) -> Rows:
        """Rank those of `count` rows that are `allowed`."""
        if self.k * _ROWS_FOR_EACH_PLACE > count:
            return self.in_groups(keys, (), allowed)
        unranked, ranked = shortlists.find(
            keys, allowed, self.k, self.nan, self.keep_ties, self.threads
        )
        if len(unranked) == 0:
            return ranked
        ranking = Ranking(len(unranked), self.nan, False, self.threads)
        order = ranking.in_groups([key.among(unranked) for key in keys], (), None)
        return np.concatenate([unranked[order], ranked])

    def in_groups(self, keys: Sequence[Key], labels: Sequence[Labels], allowed: Mask) -> Rows:
        """Rank the rows that are `allowed`, group after group in the order of their labels."""
        steps = [*[replace(self, keep_ties=True)] * (len(keys) - 1), self]
        source, largest = whole(keys[0].read(None)), keys[0].largest
        if labels:
            coding, ranked = codings.try_each(
                codings.guess_with_missing(labels),
                lambda by: steps[0]._select(_core.topk_of_groups, by[:2], source, largest, allowed),
            )
        else:
            bounds = (np.array([0, len(source)]),)
            ranked = steps[0]._select(_core.topk_of_segments, bounds, source, largest, allowed)
        for step, key in zip(steps[1:], keys[1:], strict=True):
            ranked = step._cut(step._break_ties(ranked, key, len(source)))
        if not labels or (coding.ascending and not any(label.take for label in labels)):
            return ranked.rows
        return self._in_order_of_labels(ranked, labels)

    def _select(
        self, run: Any, parts: tuple[Any, ...], source: Input, largest: bool, allowed: Mask
    ) -> _Ranked:
        with_ties = self.keep_ties and self.k < len(source)  # or else all rows are taken anyway
        ragged = Ragged(run, parts, self.k, largest, self.nan, with_ties, self.threads)
        if self.k * _ROWS_FOR_EACH_PLACE > len(source):
            source = nulls.filled(source, largest, self.nan)
        values, rows, offsets = nulls.select(ragged, source, allowed)
        if not self.keep_ties:
            return _Ranked(rows, offsets, None)
        chosen = source.take(rows) if values is None else Input(values)
        tied = ties.with_previous(chosen, nulls.tie_with_nan(source, largest, self.nan))
        tied[offsets[offsets < len(rows)]] = False
        return _Ranked(rows, offsets, tied)

    def _break_ties(self, ranked: _Ranked, key: Key, count: int) -> _Ranked:
        """Rank each run by one more key, of a frame of `count` rows.

        A run can be longer than k only at the end of its group. Its places after the k-th and its
        ties keep stale rows, for `_cut` to drop.
        """
        rows, _, tied = ranked
        assert tied is not None
        starts, stops = _runs(tied)
        places, bounds = _places(starts, stops - starts)
        rivals = rows[places]
        if 2 * len(rivals) > count and key.is_in_place():  # gathering nulls takes thrice as long
            column = nulls.filled(whole(key.read(None)), key.largest, self.nan).take(rivals)
        else:
            column = whole(key.read(rivals))  # even if there are none, so that a bad type fails
        if len(starts) == 0:
            return ranked
        best = self._select(_core.topk_of_segments, (bounds,), column, key.largest, None)
        tied[places] = False
        if len(best.rows) < len(rivals):
            places, _ = _places(starts, np.diff(best.offsets))
        rows[places] = rivals.take(best.rows)
        if best.tied is not None:
            tied[places] = best.tied
        return ranked

    def _cut(self, ranked: _Ranked) -> _Ranked:
        """Keep k rows of each group, and the run that the k-th is in."""
        rows, offsets, tied = ranked
        assert tied is not None
        sizes = np.diff(offsets)
        long = np.flatnonzero(sizes > self.k)
        if len(long) == 0:
            return ranked
        ends, stops = offsets[long] + self.k, _runs(tied)[1]
        in_run = tied[ends]
        ends[in_run] = stops[np.searchsorted(stops, ends[in_run])]
        sizes[long] = ends - offsets[long]
        places, offsets = ranges(offsets[:-1], sizes)
        return _Ranked(rows[places], offsets, tied[places])

    def _in_order_of_labels(self, ranked: _Ranked, labels: Sequence[Labels]) -> Rows:
        """Sort the groups by the labels in one row of each."""
        present = np.flatnonzero(np.diff(ranked.offsets))
        if len(present) <= 1:
            return ranked.rows
        starts = ranked.offsets[present]
        firsts = ranked.rows[starts]

        def read(label: Labels, groups: Rows | None) -> Input:
            return label.ranks(firsts if groups is None else firsts[groups])

        keys = [Key(partial(read, label), largest=False) for label in labels]
        ranking = Ranking(len(firsts), "last", False, self.threads)
        order = ranking.first_rows(keys, None, len(firsts))
        sizes = ranked.offsets[present + 1] - starts
        return ranked.rows.take(ranges(starts[order], sizes[order])[0])


def _runs(tied: NDArray[np.bool_]) -> tuple[Rows, Rows]:
    """Where each run of two or more rows that tie starts, and where it stops."""
    edges = np.flatnonzero(np.diff(tied, append=False))
    return edges[::2], edges[1::2] + 1


def _places(starts: Rows, lengths: Rows) -> tuple[Rows | slice, Rows]:
    """As `ranges`, but those that adjoin are one slice."""
    offsets = _core.offsets_of(lengths)
    if len(starts) and starts[-1] - starts[0] == offsets[-2]:
        return slice(starts[0], starts[0] + offsets[-1]), offsets
    return ranges(starts, lengths)
