"""Narrows a long column to the rows that may be among its best k, before it is read whole.

Both functions return those rows as an input, and their rising positions, or None if they are all.
The first k rows are always among them, so that there are enough to choose from whatever competes.
"""

from __future__ import annotations

import math
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs.forms import both
from ctopk._inputs.joins import concatenate

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from ctopk._inputs.forms import Blocks, Input, Mask, Wide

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
    """The k-th best of a sample is a threshold that the best k of all are sure to reach.

    About k n / m rows beat the k-th of m, so m = sqrt(k n) leaves the fewest to be sorted.
    """
    n = len(column)
    if n <= _LEAST_ROWS_TO_K * k:
        return column.whole(), None
    allowed = both(allowed, column.allowed)
    present = both(allowed, column.valid)
    keep = np.ones(n, np.bool_) if present is None else present.copy()
    sample = np.arange(0, n, math.isqrt(n // max(k, 1)))
    sample = sample[keep[sample]]
    if k == 0:
        keep[:] = False
    elif k <= len(sample):
        ranks = column.take(sample).whole().data
        kth = len(sample) - k if largest else k - 1
        signs = column.items.compare(sample[np.argpartition(ranks, kth)[kth]])
        ties = _first(k, keep & (signs == 0))
        keep &= signs > 0 if largest else signs < 0
        keep[ties] = True
    if column.valid is not None:
        keep[_first(k, ~column.valid if allowed is None else allowed & ~column.valid)] = True
    keep[:k] = True
    rows = np.flatnonzero(keep)
    return column.take(rows).whole(), rows


def _first(k: int, flags: NDArray[np.bool_]) -> NDArray[Any]:
    """The positions of the first k that are True, without listing all the others."""
    best, rows = _core.topk_of_array(flags, k, 0, True, True, "last", "auto", None, None, None, 1)
    return np.asarray(rows[best])
