"""A query of `ctopk.frame`: its arguments, and the columns that they name in one frame."""

from __future__ import annotations

import sys
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs import entries, gather, keys
from ctopk._inputs.forms import Blocks, Input, Wide, both, find_nans, rows_of
from ctopk._inputs.frames import Key
from ctopk._inputs.labels import read_label_columns
from ctopk._inputs.libraries import is_of
from ctopk._inputs.pandas_rows import arrow_behind
from ctopk._inputs.read import read_where, recognize
from ctopk._ops.ranking import Ranking

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask
    from ctopk._inputs.frames import Frame

_HOLDERS_WITHOUT_MASKS = ("builtins", "pandas", "polars", "pyarrow")
# Reading a column whole takes a byte for each row, if it has nulls.
_ROWS_FOR_EACH_COPIED_TEXT = 256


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
    if isinstance(largest, (list, tuple)) or np.ndim(largest):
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


def _keys_of(frame: Frame, query: Query) -> list[tuple[Any, Any, bool]]:
    """The name, the column and the direction of each key."""
    by = [entries.columns_of(frame, entry, "by") for entry in entries.listed(frame, query.by)]
    named = [column for columns in by for column in columns]
    if not named:
        raise ValueError("by must name at least one column")
    directions = query.largest if isinstance(query.largest, tuple) else (query.largest,) * len(by)
    if len(directions) == len(by):
        directions = tuple(
            one for one, columns in zip(directions, by, strict=True) for _ in columns
        )
    if len(directions) != len(named):
        raise ValueError(
            f"largest has {len(directions)} entries, but by has {len(by)}; "
            "give one bool, or one for each key"
        )
    return [
        (name, _bare(column), largest)
        for (name, column), largest in zip(named, directions, strict=True)
    ]


def answer(frame: Frame, query: Query) -> NDArray[np.int64]:
    """The positions of the rows that a query asks for."""
    by = _keys_of(frame, query)
    per = [
        _bare(column)
        for entry in entries.listed(frame, query.per)
        for _, column in entries.columns_of(frame, entry, "per")
    ]
    allowed = None
    if query.where is not None:
        allowed = read_where(entries.flags_of(frame, query.where), (frame.rows,), None)

    omits = query.nan == "omit"
    ranked_by = []
    for name, column, largest in by:
        # A NaN among text is a null, which some rows by themselves may not show.
        in_context = query.nan == "greatest" and largest and _holds_objects(column)
        read = partial(_read_key, name, column, in_context)
        ranked_by.append(Key(read, largest, partial(_is_in_place, column)))
        if omits or _may_be_masked(column):
            allowed = both(allowed, _competitors(ranked_by[-1].read(None), omits))
    labels = [label for column in per for label in read_label_columns(column, query.threads)]

    ranking = Ranking(
        max(min(query.k, frame.rows), 1),
        "last" if omits else query.nan,
        query.keep_ties,
        query.threads,
    )
    if query.k == 0:
        allowed = np.zeros(frame.rows, np.bool_)
    if labels:
        return ranking.in_groups(ranked_by, labels, allowed)
    return ranking.first_rows(ranked_by, allowed, frame.rows)


def _bare(column: Any) -> Any:
    """A column without its index. No value is given back, so periods can be their ordinals."""
    array = column.array if is_of(column, "pandas", "Series") else column
    if is_of(array, "pandas.arrays", "PeriodArray") or is_of(array, "pandas", "PeriodIndex"):
        return sys.modules["pandas"].array(array.asi8.view("m8[s]"), copy=False)  # NaT stays NaT
    return array


def _may_be_masked(column: Any) -> bool:
    package = type(column).__module__.partition(".")[0]
    return type(column) is not np.ndarray and package not in _HOLDERS_WITHOUT_MASKS


def _holds_objects(column: Any) -> bool:
    return (
        isinstance(column, (list, tuple)) or str(getattr(column, "dtype", "")).lower() == "object"
    )


def _is_in_place(column: Any) -> bool:
    form = None if _holds_objects(column) else recognize(column)
    if isinstance(form, Input):
        return form.ordered and not keys.holds_objects(form)
    return isinstance(form, Blocks)


def _is_cheaper_whole(column: Any, rows: NDArray[np.int64]) -> bool:
    """Arrow's texts can be pointed to where they lie, whereas taking rows copies them."""
    if len(rows) * _ROWS_FOR_EACH_COPIED_TEXT < len(column):
        return False
    held = column if is_of(column, "pyarrow", "Array", "ChunkedArray") else arrow_behind(column)
    kind = "" if held is None else str(held.type).removeprefix("large_")
    return kind.startswith(("string", "binary"))


def _read_key(
    name: Any, column: Any, in_context: bool, rows: NDArray[np.int64] | None
) -> Input | Blocks | Wide:
    some = None
    if rows is not None and not in_context and not _is_cheaper_whole(column, rows):
        some = gather.in_own_library(column, rows)
    try:
        form = keys.rankable_lazily(recognize(column if some is None else some))
        if isinstance(form, Input):
            form.check_rankable()
            _core.check_vector(form.data, f"the key {name!r}")
        elif isinstance(form, Blocks):
            form = form.stored or form
        elif form.refusal is not None:
            raise TypeError(form.refusal)
    except TypeError as error:
        raise TypeError(f"the column {name!r} cannot be a key: {error}") from None
    return form if rows is None or some is not None else rows_of(form, rows)


def _competitors(column: Input | Blocks | Wide, omits: bool) -> Mask:
    """The rows that a key neither masks nor, if it `omits`, lacks a value for."""
    if not omits:
        return None if isinstance(column, Blocks) else column.allowed
    if isinstance(column, Blocks):
        column = column.whole()
    nans = find_nans(column.data) if isinstance(column, Input) else None
    return both(both(column.allowed, column.valid), None if nans is None else ~nans)
