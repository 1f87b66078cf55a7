"""Narrows a long column to the rows that may be among its best k, before it is read whole.

The functions return those rows as an input, and their rising positions, or None if they are all.
The first k rows are among them, so that there are enough to choose from whatever competes.
"""

from __future__ import annotations

import math
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs import shares
from ctopk._inputs.forms import Input, both
from ctopk._inputs.joins import concatenate

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from ctopk._inputs.forms import Blocks, Mask, Wide

# Narrowing pays while what is read is this many times as long as what is kept of it.
_LEAST_ROWS_TO_K = 16
_SPARSE = 48  # bytes for each one that is sought, from which a search beats a mask
_LEAST_GUESSED_RANK = 6
_GOLDEN_RATIO = 0x9E3779B9  # its fraction, in 32 bits


def of_blocks(
    column: Blocks, k: int, best_rows: Callable[[Input, Mask], NDArray[np.int64]], allowed: Mask
) -> tuple[Input, NDArray[Any] | None]:
    """The best of a column are among the best of its blocks."""
    n, cuts = column.cuts[-1], [0]
    for cut in column.cuts[1:-1]:
        if min(cut - cuts[-1], n - cut) > _LEAST_ROWS_TO_K * k:
            cuts.append(cut)
    if len(cuts) == 1:
        return column.whole(), None
    kept, positions = [], []
    for start, stop in pairwise([*cuts, n]):
        block = column.read(start, stop)
        rows = np.sort(best_rows(block, None if allowed is None else allowed[start:stop]))
        rows = rows[rows < len(block)]
        if start == 0:
            rows = np.append(np.arange(k), rows[rows >= k])
        kept.append(block.take(rows))
        positions.append(rows + start)
    return concatenate(kept), np.concatenate(positions)


def of_wide(
    column: Wide, k: int, largest: bool, allowed: Mask, threads: Any
) -> tuple[Input, NDArray[Any] | None]:
    """The best of a column beat a threshold, or are the first that tie with it."""
    if len(column) <= _LEAST_ROWS_TO_K * k:
        return column.whole(), None
    allowed = both(allowed, column.allowed)
    present = both(allowed, column.valid)
    found = [np.arange(k)]
    if k and (split := _split(column, k, largest, present, threads)) is not None:
        found.append(split.better)
        if split.equal is not None:
            found.append(_first(k, split.equal))
    elif k and present is not None:  # so few have a value that nulls may be needed too
        found.append(np.flatnonzero(present))
        if column.valid is not None:
            found.append(_first(k, _among(allowed, ~column.valid)))
    rows = np.sort(np.concatenate(found), kind="stable")
    rows = rows[np.diff(rows, prepend=-1) > 0]
    return column.take(rows).whole(), rows


def of_wide_with_ties(
    column: Wide, k: int, largest: bool, allowed: Mask, threads: Any
) -> tuple[Input, NDArray[Any] | None]:
    """The same with all that tie with the k-th, but only as ranks, and without the first k."""
    present = both(allowed, column.valid)
    is_long = len(column) > _LEAST_ROWS_TO_K * k
    split = _split(column, k, largest, present, threads) if is_long else None
    if split is None:
        rows = None if allowed is None else np.flatnonzero(allowed)
        return (column if rows is None else column.take(rows)).whole(), rows
    threshold, better, equal = split
    ranks = column.take(np.append(better, threshold)).whole().data
    if equal is None:
        return Input(ranks[:-1]), better
    equal[better] = True
    rows = np.flatnonzero(equal)
    data = np.full(len(rows), ranks[-1])
    data[np.searchsorted(rows, better)] = ranks[:-1]
    return Input(data), rows


class _Split(NamedTuple):
    threshold: int  # a row
    better: NDArray[Any]  # the rows that beat it
    equal: Mask  # where it is tied with, if those are fewer than k


def _split(column: Wide, k: int, largest: bool, present: Mask, threads: Any) -> _Split | None:
    """Compare all rows with one that k of them reach. None if too few are present to find one.

    A sample of one row in `step` has about k / step of the best k, and a guess goes four standard
    deviations further down. If that fails, the k-th best of a larger sample is sure to do: about
    k n / m rows beat the k-th of m, so m = sqrt(k n) leaves the fewest to be sorted.
    """
    step = math.isqrt(len(column) // _LEAST_GUESSED_RANK)
    guess = int(k / step + 4 * math.sqrt(k / step)) + _LEAST_GUESSED_RANK
    tries = [(step, guess)] * (guess < k) + [(math.isqrt(len(column) // k), k)]
    sign, signs = 1 if largest else -1, np.empty(len(column), np.int8)
    cuts = shares.cuts_for(len(column), threads if column.originals is None else 1)  # not objects
    for step, rank in tries:
        if (threshold := _of_sample(column, step, rank, largest, present)) is None:
            continue
        shares.run(partial(column.items.compare, threshold), cuts[:-1], np.split(signs, cuts[1:-1]))
        better = _core.find_bytes(signs, sign, len(signs) // _SPARSE)
        if better is None:
            better = np.flatnonzero(_among(present, signs == sign))
        elif present is not None:
            better = better[present[better]]
        equal = None if len(better) >= k else _among(present, signs == 0)
        if equal is None or len(better) + np.count_nonzero(equal) >= k:
            return _Split(threshold, better, equal)
    return None


def _of_sample(column: Wide, step: int, rank: int, largest: bool, present: Mask) -> int | None:
    """The row with a rank, from 1, among those that `sampled_rows` gives and that are present."""
    sample = sampled_rows(len(column), step)
    if present is not None:
        sample = sample[present[sample]]
    if rank > len(sample):
        return None
    kth = len(sample) - rank if largest else rank - 1
    return int(sample[np.argpartition(column.take(sample).whole().data, kth)[kth]])


def sampled_rows(n: int, step: int) -> NDArray[np.int64]:
    """A row from each stretch of `step`, at places that fall in with no period of the values."""
    stretches = np.arange(n // step, dtype=np.int64)
    return stretches * step + ((stretches * _GOLDEN_RATIO & 0xFFFFFFFF) * step >> 32)


def _among(mask: Mask, flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return flags if mask is None else np.logical_and(flags, mask, out=flags)


def _first(k: int, flags: NDArray[np.bool_]) -> NDArray[Any]:
    """The positions of the first k that are True, without listing all the others."""
    best, rows = _core.topk_of_array(flags, k, 0, True, True, "last", "auto", None, None, None, 1)
    return np.asarray(rows[best])
