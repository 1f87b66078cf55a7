"""Narrows a long column to the rows that may be among its best k, before it is read whole.

The functions return those rows as an input, and their rising positions, or None if they are all.
The first k rows are among them, so that there are enough to choose from whatever competes.
"""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs.forms import Input, both
from ctopk._inputs.joins import concatenate

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from ctopk._inputs.forms import Blocks, Mask, Wide

# Narrowing pays while what is read is this many times as long as what is kept of it.
_LEAST_ROWS_TO_K = 16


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
    column: Wide, k: int, largest: bool, allowed: Mask
) -> tuple[Input, NDArray[Any] | None]:
    """The best of a column beat a threshold, or are the first that tie with it."""
    if len(column) <= _LEAST_ROWS_TO_K * k:
        return column.whole(), None
    allowed = both(allowed, column.allowed)
    present = both(allowed, column.valid)
    found = [np.arange(k)]
    if (threshold := _threshold(column, k, largest, present)) is not None:
        signs = column.items.compare(threshold)
        found.append(np.flatnonzero(_among(present, signs == (1 if largest else -1))))
        if len(found[-1]) < k:
            found.append(_first(k, _among(present, signs == 0)))
    elif k and present is not None:  # so few have a value that nulls may be needed too
        found.append(np.flatnonzero(present))
        if column.valid is not None:
            found.append(_first(k, _among(allowed, ~column.valid)))
    rows = np.sort(np.concatenate(found))
    rows = rows[np.diff(rows, prepend=-1) > 0]
    return column.take(rows).whole(), rows


def of_wide_with_ties(
    column: Wide, k: int, largest: bool, allowed: Mask
) -> tuple[Input, NDArray[Any] | None]:
    """The same with all that tie with the k-th, but only as ranks, and without the first k."""
    present = both(allowed, column.valid)
    is_long = len(column) > _LEAST_ROWS_TO_K * k
    threshold = _threshold(column, k, largest, present) if is_long else None
    if threshold is None:
        rows = None if allowed is None else np.flatnonzero(allowed)
        return (column if rows is None else column.take(rows)).whole(), rows
    signs, sign = column.items.compare(threshold), 1 if largest else -1
    better = np.flatnonzero(_among(present, signs == sign))
    ranks = column.take(np.append(better, threshold)).whole().data
    if len(better) >= k:
        return Input(ranks[:-1]), better
    rows = np.flatnonzero(_among(present, signs != -sign))
    data = np.full(len(rows), ranks[-1])
    data[np.searchsorted(rows, better)] = ranks[:-1]
    return Input(data), rows


def _threshold(column: Wide, k: int, largest: bool, present: Mask) -> int | None:
    """The row of the k-th best of a sample, which the best k of all are sure to reach.

    About k n / m rows beat the k-th of m, so m = sqrt(k n) leaves the fewest to be sorted.
    """
    sample = np.arange(0, len(column), math.isqrt(len(column) // k)) if k else np.arange(0)
    if present is not None:
        sample = sample[present[sample]]
    if not 0 < k <= len(sample):
        return None
    kth = len(sample) - k if largest else k - 1
    return int(sample[np.argpartition(column.take(sample).whole().data, kth)[kth]])


def _among(mask: Mask, flags: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return flags if mask is None else np.logical_and(flags, mask, out=flags)


def _first(k: int, flags: NDArray[np.bool_]) -> NDArray[Any]:
    """The positions of the first k that are True, without listing all the others."""
    best, rows = _core.topk_of_array(flags, k, 0, True, True, "last", "auto", None, None, None, 1)
    return np.asarray(rows[best])
