"""A query of `ctopk.frame`: its arguments, and the columns that they name in one frame."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs import entries, gather, keys
from ctopk._inputs.forms import Input, both, column_of
from ctopk._inputs.labels import read_label_columns
from ctopk._inputs.libraries import is_of
from ctopk._inputs.read import read_where, recognize

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from ctopk._core import Column
    from ctopk._inputs.forms import Mask
    from ctopk._inputs.frames import Frame
    from ctopk._inputs.labels import Label

    Rows = NDArray[np.int64]

# A shortlist is ranked all over again, so it pays only if it is this much shorter than the frame.
_ROWS_FOR_EACH_PLACE = 8


class Query(NamedTuple):
    k: int
    by: Any
    largest: bool | tuple[bool, ...]
    per: Any
    nan: Any
    where: Any
    keep_ties: bool
    threads: int | None

    def listed(self, frame: Frame) -> Query:
        """The same with lists of entries as `by` and `per`, and one entry or None as `where`."""
        by, per = entries.listed(frame, self.by), entries.listed(frame, self.per)
        return self._replace(by=by, per=per, where=entries.as_entry(frame, self.where))

    def map(self, change: Callable[[Any, str], Any]) -> Query:
        """Replace each entry of a listed query by `change(entry, its argument's name)`."""
        return self._replace(
            by=[change(entry, "by") for entry in self.by],
            per=[change(entry, "per") for entry in self.per],
            where=None if self.where is None else change(self.where, "where"),
        )


def parse(
    k: Any, by: Any, largest: Any, per: Any, nan: Any, where: Any, keep_ties: Any, threads: Any
) -> Query:
    _core.omits_nan(nan)
    if type(largest) is not bool and (isinstance(largest, (list, tuple)) or np.ndim(largest)):
        largest = tuple(_core.parse_flag(flag, "largest") for flag in largest)
    else:
        largest = _core.parse_flag(largest, "largest")
    return Query(
        sys.maxsize if k is None else _core.parse_k(k),
        by,
        largest,
        [] if per is None else per,
        nan,
        where,
        _core.parse_flag(keep_ties, "keep_ties"),
        None if threads is None else _core.parse_threads(threads),
    )


def answer_by_names(frame: Any, query: Query) -> Rows | None:
    """As `answer`, if the query only names columns that need no reading. Otherwise None.

    On a thousand rows, finding out what the entries are would take as long as the rest.
    """
    k, by, largest, per, nan, where, keep_ties, threads = query
    if where is not None or not (by := _core.open_named(frame, by)):
        return None
    largest = largest if isinstance(largest, tuple) else (largest,) * len(by)
    if len(largest) != len(by) or (per := _core.open_named(frame, per)) is None:
        return None
    return _core.best_rows(by, largest, per, k, nan, None, keep_ties, threads)[0]


def answer(frame: Frame, query: Query) -> Rows:
    """The positions of the rows that a query asks for."""
    named, largest = _keys_of(frame, query)
    per = [
        column
        for entry in entries.listed(frame, query.per)
        for _, column in entries.columns_of(frame, entry, "per")
    ]
    allowed = None
    if query.where is not None:
        allowed = read_where(entries.flags_of(frame, query.where), (frame.rows,), None)
    by: list[Column] = []
    for name, given in named:
        if (column := _core.open_column(given)) is None:
            if by and _can_wait(frame, query, named[len(by) :], largest[len(by) :]):
                break
            column, shown = _read_key(name, given)
            allowed = both(allowed, shown)
        by.append(column)
    labels = [label for column in per for label in read_label_columns(_bare(column))]
    if len(by) == len(named):
        return best_in_groups(by, largest, labels, allowed, query)[0]

    rows, offsets = best_in_groups(by, largest, labels, allowed, query._replace(keep_ties=True))
    by = [column.take(rows) for column in by] + [
        _read_key(name, gather.in_own_library(column, rows))[0] for name, column in named[len(by) :]
    ]
    groups = _core.column_of_numbers(np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)))
    k, _, _, _, nan, _, keep_ties, threads = query
    return rows[_core.best_rows(by, largest, [groups], k, nan, None, keep_ties, threads)[0]]


def best_in_groups(
    by: list[Column],
    largest: tuple[Any, ...],
    labels: list[Label],
    allowed: Mask,
    query: Query,
    needs_labels: bool = False,
) -> tuple[Rows, Rows]:
    """The rows of each group, end to end in the order of their labels, and their offsets."""
    k, _, _, _, nan, _, keep_ties, threads = query
    columns = [label.column for label in labels]
    do_rank = not labels or not any(label.take for label in labels)
    rows, offsets = _core.best_rows(
        by, largest, columns, k, nan, allowed, keep_ties, threads, needs_labels, do_rank
    )
    if do_rank:
        return rows, offsets
    firsts = rows[offsets[:-1]]
    return _core.order_groups(rows, offsets, [label.of_rows(firsts) for label in labels], threads)


def _keys_of(frame: Frame, query: Query) -> tuple[list[tuple[Any, Any]], tuple[bool, ...]]:
    """The name and the column of each key, and their directions."""
    by = [entries.columns_of(frame, entry, "by") for entry in entries.listed(frame, query.by)]
    named = [column for columns in by for column in columns]
    if not named:
        raise ValueError("by must name at least one column")
    if not isinstance(query.largest, tuple):
        return named, (query.largest,) * len(named)
    directions = query.largest
    if len(directions) == len(by):
        directions = tuple(
            one for one, columns in zip(directions, by, strict=True) for _ in columns
        )
    if len(directions) != len(named):
        raise ValueError(
            f"largest has {len(directions)} entries, but by has {len(by)}; "
            "give one bool, or one for each key"
        )
    return named, directions


def _can_wait(
    frame: Frame, query: Query, later: list[tuple[Any, Any]], largest: tuple[bool, ...]
) -> bool:
    """Whether to read some later keys only for the rows that the earlier ones leave.

    That pays if the first of them has to be converted row by row. It is right unless one can keep a
    row from competing, or has a NaN among objects, which only the other objects show to be a null.
    """
    if query.nan == "omit" or query.k * _ROWS_FOR_EACH_PLACE > frame.rows:
        return False
    for (_, column), is_largest in zip(later, largest, strict=True):
        package = type(column).__module__.partition(".")[0]
        is_unmasked = package in ("pandas", "polars", "pyarrow")
        if not (is_unmasked or type(column) in (list, tuple, np.ndarray)):
            return False
        if query.nan == "greatest" and is_largest and _holds_objects(column):
            return False
    dtype = getattr(later[0][1], "dtype", None)
    is_text = getattr(dtype, "storage", None) == "python" or getattr(dtype, "kind", "") == "T"
    return is_text or _holds_objects(later[0][1]) or is_of(dtype, "polars", "Categorical")


def _holds_objects(column: Any) -> bool:
    return (
        isinstance(column, (list, tuple)) or str(getattr(column, "dtype", "")).lower() == "object"
    )


def _bare(column: Any) -> Any:
    """No value is given back, so periods can be their ordinals."""
    if not is_of(getattr(column, "dtype", None), "pandas", "PeriodDtype"):
        return column
    ordinals = getattr(column, "array", column).asi8.view("m8[s]")  # NaT stays NaT
    return sys.modules["pandas"].array(ordinals, copy=False)


def _read_key(name: Any, column: Any) -> tuple[Column, Mask]:
    """A key, and the rows that it does not mask."""
    try:
        form = keys.rankable_lazily(recognize(_bare(column)))
        form.check_rankable()
    except TypeError as error:
        raise TypeError(f"the column {name!r} cannot be a key: {error}") from None
    if isinstance(form, Input):
        _core.check_vector(form.data, f"the key {name!r}")
    return column_of(form), form.allowed
