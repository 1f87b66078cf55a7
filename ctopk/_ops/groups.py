"""`group_topk` and `group_quantile`: each answers the groups that labels make, in their order."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from ctopk import _core
from ctopk._core import GroupQuantile, GroupTopK
from ctopk._inputs import pairing
from ctopk._inputs.forms import Input, Table, as_numbers, column_of, whole
from ctopk._inputs.labels import read_labels
from ctopk._inputs.read import recognize
from ctopk._ops import quantiles
from ctopk._ops.queries import Query, best_in_groups
from ctopk._ops.ragged import as_values, read_competitors, read_values

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from ctopk._core import _Count, _Flag, _Method, _NanOrOmit, _NanRule
    from ctopk._inputs.forms import Meaning
    from ctopk._inputs.pairing import Argument

# NumPy hears no Ctrl-C while it gathers objects, which for millions takes seconds.
_LABELS_AT_ONCE = 1 << 17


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
    per, spell = read_labels(labels, len(source), argument)
    allowed = read_competitors(source, where, argument)
    # With k = 0 the groups are still those that have a competitor, so one row of each is found.
    query = Query(count or 1, None, True, None, nan, None, keep_ties, threads)  # type: ignore[arg-type]
    key = column_of(source)
    rows, offsets = best_in_groups([key], (largest,), per, allowed, query, True)
    names = _in_steps(spell, rows[offsets[:-1]])
    if count == 0:
        rows, offsets = rows[:0].copy(), np.zeros_like(offsets)
    is_bare = isinstance(source, Input) and source.is_plain and source.valid is None
    if is_bare and key.dtype == source.data.dtype:  # type: ignore[union-attr]
        return GroupTopK(key.take(rows, threads).items(), rows, offsets, names)
    return GroupTopK(source.take(rows).values(), rows, offsets, names)


def group_quantile(
    values: ArrayLike,
    labels: ArrayLike,
    q: ArrayLike = 0.5,
    *,
    method: _Method = "linear",
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    threads: SupportsIndex | None = None,
) -> GroupQuantile:
    """Return a quantile, by default the median, of the values with each label.

    Parameters
    ----------
    values : array_like
        1-D: any array or column that `quantile` takes.
    labels : array_like
        As for `group_topk`. A row with a label that is null, NaN or NaT belongs to no group.
    q, method, nan, where, threads
        As for `quantile`.

    Returns
    -------
    GroupQuantile
        The named tuple ``(values, labels)``. ``values[..., i]`` is what `quantile` gives for the
        rows with ``labels[i]``. The groups come in the order that `group_topk` gives them, without
        any in which nothing counts.

    Raises
    ------
    ValueError
        If q is out of range, or `values` and `labels` are not 1-D and equally long.
    TypeError
        If a dtype is not supported, or the labels cannot be put in order.

    Examples
    --------
    >>> medians, labels = ctopk.group_quantile([4, 9, 6, 2, 8], ["b", "a", "b", "b", "a"])
    >>> labels.tolist(), medians.tolist()
    (['a', 'b'], [8.5, 4.0])
    """
    fractions, argument = _core.parse_fractions(q, method), pairing.first("values")
    if fractions.rising.size == 0:  # the groups are the same for any
        found, names = group_quantile(
            values, labels, np.zeros_like(q, shape=1), method=method, nan=nan, where=where,
            threads=threads,
        )  # fmt: skip
        return GroupQuantile(found[:0], names)
    omits = _core.quantiles_omit(nan)
    source = _read_column(values, argument)
    per, spell = read_labels(labels, len(source), argument)
    source, counting, made = quantiles.prepare(source, fractions, omits, where, argument)
    group_of, count, in_order = _core.number_groups([one.column for one in per], counting, threads)
    firsts = made.of_groups(source.data, group_of, count, threads)
    listed = (made.counts if omits or source.nan_is_null else firsts >= 0).nonzero()[0]
    if not in_order or any(label.take for label in per):
        columns = [label.of_rows(firsts[listed]) for label in per]
        listed, _ = _core.order_groups(listed, np.arange(len(listed) + 1), columns, threads)
    made.keep(listed)
    return GroupQuantile(quantiles.finish(source, made), _in_steps(spell, firsts[listed]))


def _read_column(values: object, argument: Argument) -> Input:
    if (column := _core.open_numbers(values)) is not None and column.dtype.kind in "iufmM":
        return as_numbers(column)
    if isinstance(form := recognize(values, argument), Table):
        raise ValueError("values must be 1-D, not a frame. Pass one column at a time")
    return whole(as_values(form))


def _in_steps(spell: Meaning, rows: NDArray[Any]) -> NDArray[Any]:
    first = spell(rows[:_LABELS_AT_ONCE])
    if len(first) == len(rows):
        return first
    names = np.empty_like(first, shape=len(rows))
    names[:_LABELS_AT_ONCE] = first
    for start in range(_LABELS_AT_ONCE, len(rows), _LABELS_AT_ONCE):
        names[start : start + _LABELS_AT_ONCE] = spell(rows[start : start + _LABELS_AT_ONCE])
    return names
