"""The first k rows by several keys, in each group: a sort from the most significant key on.

The first key selects k rows of each group, and all that tie with the k-th. Each later key is read
only for the rows that still tie with a neighbour. It selects in each run of them in the same way,
and the groups are cut back to k and its ties:

    k = 3       by day    9 | 7 7 7 7        the 7s are a run, and 2 of them have a place
                by score  . | 5 4 4 1        the 1 is out, and the 4s are a run
                by name   . | . a b          b is out
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs.forms import Blocks, Input, Wide, canonical, find_nans, whole
from ctopk._ops import codings, contenders, nulls
from ctopk._ops.ragged import Ragged, ranges

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask
    from ctopk._inputs.labels import Labels

    Rows = NDArray[np.int64]


class Key(NamedTuple):
    read: Callable[[Rows | None], Input | Blocks | Wide]  # some rows of a 1-D column, or all
    largest: bool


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

    def first_rows(self, keys: Sequence[Key], labels: Sequence[Labels], allowed: Mask) -> Rows:
        """Rank the rows that are `allowed`, group after group in the order of their labels."""
        steps = [*[replace(self, keep_ties=True)] * (len(keys) - 1), self]
        column, largest = keys[0].read(None), keys[0].largest
        if labels:
            coding, ranked = steps[0]._in_groups(whole(column), labels, largest, allowed)
        else:
            ranked = steps[0]._in_column(column, largest, allowed)
        for step, key in zip(steps[1:], keys[1:], strict=True):
            ranked = step._cut(step._break_ties(ranked, key))
        if not labels or (coding.ascending and not any(label.take for label in labels)):
            return ranked.rows
        return self._in_order_of_labels(ranked, labels)

    def _select(
        self, run: Any, parts: tuple[Any, ...], source: Input, largest: bool, allowed: Mask
    ) -> _Ranked:
        ragged = Ragged(run, parts, self.k, largest, self.nan, self.keep_ties, self.threads)
        values, rows, offsets = nulls.select(ragged, source, allowed)
        if not self.keep_ties:
            return _Ranked(rows, offsets, None)
        chosen = source.take(rows) if values is None else Input(values)
        tied = _find_ties(chosen, nan_is_last=self.nan == "last" or not largest)
        tied[offsets[offsets < len(rows)]] = False
        return _Ranked(rows, offsets, tied)

    def _in_groups(
        self, source: Input, labels: Sequence[Labels], largest: bool, allowed: Mask
    ) -> tuple[codings.Coding, _Ranked]:
        return codings.try_each(
            codings.guess_with_missing(labels),
            lambda coding: self._select(_core.topk_of_groups, coding[:2], source, largest, allowed),
        )

    def _in_column(self, column: Input | Blocks | Wide, largest: bool, allowed: Mask) -> _Ranked:
        """Select in a whole column, of which no more is converted than may win."""

        def select(source: Input, its_allowed: Mask) -> _Ranked:
            bounds = (np.array([0, len(source)]),)
            return self._select(_core.topk_of_segments, bounds, source, largest, its_allowed)

        if isinstance(column, Blocks):
            source, kept = contenders.of_blocks(
                column, self.k, lambda *block: select(*block).rows, allowed
            )
        elif isinstance(column, Wide):
            source, kept = contenders.of_wide_with_ties(column, self.k, largest, allowed)
        else:
            source, kept = column, None
        if kept is None:
            return select(source, allowed)
        ranked = select(source, None if allowed is None else allowed[kept])
        return ranked._replace(rows=kept[ranked.rows])

    def _break_ties(self, ranked: _Ranked, key: Key) -> _Ranked:
        """Rank each run by one more key.

        A run can be longer than k only at the end of its group. Its places after the k-th and its
        ties keep stale rows, for `_cut` to drop.
        """
        rows, offsets, tied = ranked
        assert tied is not None
        starts, stops = _runs(tied)
        places, bounds = _places(starts, stops - starts)
        rivals = rows[places]
        column = key.read(rivals)  # even if there are none, so that a bad type always fails
        if len(starts) == 0:
            return ranked
        if len(starts) == 1:
            best = self._in_column(column, key.largest, None)
        else:
            best = self._select(_core.topk_of_segments, (bounds,), whole(column), key.largest, None)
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
        order = Ranking(len(firsts), "last", False, self.threads).first_rows(keys, (), None)
        sizes = ranked.offsets[present + 1] - starts
        return ranked.rows[ranges(starts[order], sizes[order])[0]]


def _find_ties(ranked: Input, nan_is_last: bool) -> NDArray[np.bool_]:
    """Whether each entry ties with the one before, by the kernels' rule."""
    bits = canonical(ranked.data).view(f"i{ranked.data.itemsize}")
    tied = np.zeros(len(bits), np.bool_)
    np.equal(bits[1:], bits[:-1], out=tied[1:])
    # A later class overrides an earlier one: what lies under a null may be a NaN.
    nans, gaps = find_nans(ranked.data), None if ranked.valid is None else ~ranked.valid
    if nan_is_last and nans is not None and gaps is not None:
        gaps |= nans
    for absent in (nans, gaps):
        if absent is not None:
            tied[1:] = np.where(absent[1:] | absent[:-1], absent[1:] & absent[:-1], tied[1:])
    return tied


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
