"""`group_topk`: selects in the groups that labels make, and names them in order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from ctopk import _core
from ctopk._core import GroupTopK
from ctopk._inputs import pairing
from ctopk._inputs.forms import BLOCK_ROWS, both, ranges
from ctopk._inputs.labels import read_labels
from ctopk._ops import codings, nulls
from ctopk._ops.ragged import Ragged, read_competitors, read_values, values_of

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from ctopk._core import RaggedTopK, _Count, _Flag, _NanOrOmit
    from ctopk._inputs.forms import Meaning
    from ctopk._inputs.labels import Labels


def group_topk(
    values: ArrayLike,
    labels: ArrayLike,
    k: _Count,
    largest: _Flag = True,
    *,
    nan: _NanOrOmit = "greatest",
    where: ArrayLike | None = None,
    keep_ties: _Flag = False,
    threads: SupportsIndex | None = None,
) -> GroupTopK:
    """Return the k largest or smallest values for each label.

    Parameters
    ----------
    values : array_like
        1-D: any array or column that `topk` takes.
    labels : array_like
        One for each value, in any order: numbers, bools, times, text or categories. A frame, a
        MultiIndex or a list of tuples gives each row several, and makes a group of each
        combination. A row with a label that is null, NaN or NaT belongs to no group.
    k : int
        The most to take from a group. A smaller one yields all that it has.
    largest : bool, default True
        False takes the smallest.
    nan : {"greatest", "last", "omit"}, default "greatest"
        Whether NaN and NaT rank above infinity, rank after every number in both directions,
        or do not compete. Nulls rank last, or with "omit" do not compete.
    where : array_like of bool, optional
        Only rows where this is True compete.
    keep_ties : bool, default False
        True also keeps every row that ties with its group's k-th.
    threads : int, optional
        The most threads to use; ``info()["threads"]`` by default. Small jobs use one.

    Returns
    -------
    GroupTopK
        The named tuple ``(values, indices, offsets, labels)``. The groups that have a
        competitor come in ascending order of label, or in the declared order of categories.
        Group i is ``labels[i]``, and its best rows are ``indices[offsets[i]:offsets[i + 1]]``,
        best first. Among equal values the lower row wins. Several labels come as tuples.

    Raises
    ------
    ValueError
        If k is negative, or `values` and `labels` are not 1-D and equally long.
    TypeError
        If a dtype is not supported, or the labels cannot be put in order.

    See Also
    --------
    segment_topk : Groups whose rows are adjacent already.

    Examples
    --------
    >>> best = ctopk.group_topk([4, 9, 6, 2, 7], ["b", "a", "b", "b", "a"], 2)
    >>> best.labels.tolist(), best.offsets.tolist()
    (['a', 'b'], [0, 2, 4])
    >>> best.values.tolist(), best.indices.tolist()
    ([9, 7, 6, 4], [1, 4, 2, 0])
    """
    argument = pairing.first("values")
    source, count = read_values(values, argument), _core.parse_k(k)
    by = read_labels(labels, len(source), threads, argument)
    allowed = both(read_competitors(source, where, argument), by.valid)

    def select(coding: codings.Coding) -> RaggedTopK:
        # With k = 0 the groups are still those that have a competitor, so one row of each is found.
        groups = Ragged(
            _core.topk_of_groups, coding[:2], count or 1, largest, nan, keep_ties, threads
        )
        return nulls.select(groups, source, allowed)

    coding, (chosen, rows, offsets) = codings.try_each(codings.guess(by), select)
    present = np.flatnonzero(offsets[1:] != offsets[:-1])
    if len(present) < coding.groups:
        offsets = np.append(offsets[present], offsets[-1])
    names, order = _name_groups(by, rows[offsets[:-1]], present if coding.ascending else None)
    moves: Any = slice(None)
    if order is not None:
        moves, offsets = ranges(offsets[order], np.diff(offsets)[order])
        rows = rows[moves]
    if count == 0:
        moves, rows, offsets = [], rows[:0].copy(), np.zeros_like(offsets)
    best = values_of(source, None if chosen is None else chosen[moves], rows)
    return GroupTopK(best, rows, offsets, names)


def _name_groups(
    by: Labels, rows: NDArray[Any], codes: NDArray[Any] | None
) -> tuple[NDArray[Any], NDArray[np.int64] | None]:
    """From a row of each group, find their labels in ascending order, and that order.

    `codes` are given if they are the labels' numbers. The order is None if it is as it was.
    """
    if by.take is not None:
        labels = by.take(rows)
        order = _ascending(labels.data)
        return _in_steps(lambda some: labels.take(some).values(), order), order
    if codes is not None:
        numbers = codes.astype(by.numbers.dtype, copy=False)
        return numbers if by.spell is None else _in_steps(by.spell, rows), None
    numbers = by.numbers[rows]
    order = _ascending(numbers)
    return numbers[order] if by.spell is None else _in_steps(by.spell, rows[order]), order


def _ascending(numbers: NDArray[Any]) -> NDArray[np.int64]:
    return _core.argsort_of_array(numbers, 0, False, "greatest", None, 1)


def _in_steps(spell: Meaning, rows: NDArray[Any]) -> NDArray[Any]:
    """NumPy hears no Ctrl-C while it gathers objects, which for millions takes seconds."""
    first = spell(rows[:BLOCK_ROWS])
    if len(first) == len(rows):
        return first
    names = np.empty_like(first, shape=len(rows))
    names[:BLOCK_ROWS] = first
    for start in range(BLOCK_ROWS, len(rows), BLOCK_ROWS):
        names[start : start + BLOCK_ROWS] = spell(rows[start : start + BLOCK_ROWS])
    return names
