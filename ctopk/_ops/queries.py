"""A query of `ctopk.frame`: its arguments, and the columns that they name in one frame."""

from __future__ import annotations

import sys
from collections.abc import Hashable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs import gather, keys
from ctopk._inputs.alignment import warn_if_reordered
from ctopk._inputs.forms import Blocks, Input, Wide, both, find_nans
from ctopk._inputs.frames import Key, length_of
from ctopk._inputs.labels import read_label_columns
from ctopk._inputs.read import is_of, read_where, recognize
from ctopk._ops.ranking import Ranking

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask
    from ctopk._inputs.frames import Frame

_HOLDERS_WITHOUT_MASKS = ("builtins", "pandas", "polars", "pyarrow")


class Query(NamedTuple):
    k: int
    by: Any  # a tuple may be one name or several, which only the frame can tell
    largest: bool | tuple[bool, ...]
    per: Any
    nan: Any
    keep_ties: bool
    threads: int | None


def parse(k: Any, by: Any, largest: Any, per: Any, nan: Any, keep_ties: Any, threads: Any) -> Query:
    _core.omits_nan(nan)
    if isinstance(largest, (list, tuple)) or np.ndim(largest):
        largest = tuple(_core.parse_flag(flag, "largest") for flag in largest)
    else:
        largest = _core.parse_flag(largest, "largest")
    return Query(
        sys.maxsize if k is None else _core.parse_k(k),
        _listed(by, "by"),
        largest,
        [] if per is None else _listed(per, "per"),
        nan,
        _core.parse_flag(keep_ties, "keep_ties"),
        None if threads is None else _core.parse_threads(threads),
    )


def _listed(names: Any, argument: str) -> Any:
    if isinstance(names, (tuple, list)):
        return names
    if is_of(names, "pandas", "Index") or (
        isinstance(names, np.ndarray) and names.dtype.kind in "OU"
    ):
        return names.tolist()
    if is_of(names, "polars", "Expr") or callable(names) or not isinstance(names, Hashable):
        raise TypeError(
            f"{argument} must be a column's name or a list of names, not a {type(names).__name__}; "
            "add any values that you want to use to the frame as a column"
        )
    return [names]


def _names(frame: Frame, given: Any) -> list[Any]:
    return [given] if isinstance(given, tuple) and frame.places_of(given) else list(given)


def is_name(frame: Frame, where: Any) -> bool:
    """Whether `where` names a column, and is not one."""
    if isinstance(where, tuple):
        return all(isinstance(part, Hashable) for part in where) and bool(frame.places_of(where))
    return np.isscalar(where) and not isinstance(where, (bool, np.bool_))


def answer(frame: Frame, query: Query, where: Any) -> NDArray[np.int64]:
    """The positions of the rows that a query asks for."""
    by, per = _names(frame, query.by), _names(frame, query.per)
    if not by:
        raise ValueError("by must name at least one column")
    directions = query.largest if isinstance(query.largest, tuple) else [query.largest] * len(by)
    if len(directions) != len(by):
        raise ValueError(
            f"largest has {len(directions)} entries, but by has {len(by)}; "
            "give one bool, or one for each key"
        )
    columns = [frame.column(name) for name in (*by, *per)]
    flags = frame.column(where) if is_name(frame, where) else where
    named = {f"frame[{name!r}]": column for name, column in zip(by + per, columns, strict=True)}
    warn_if_reordered(False, 1, **named, where=flags)
    allowed = _read_flags(flags, frame.rows)
    columns = list(map(_bare, columns))

    omits = query.nan == "omit"
    ranked_by = []
    for name, column, largest in zip(by, columns, directions, strict=False):
        # A NaN among text is a null, which some rows by themselves may not show.
        in_context = query.nan == "greatest" and largest and _holds_objects(column)
        read = partial(_read_key, name, column, in_context)
        ranked_by.append(Key(read, largest, partial(_is_in_place, column)))
        if omits or _may_be_masked(column):
            allowed = both(allowed, _competitors(ranked_by[-1].read(None), omits))
    labels = [
        label
        for column in columns[len(by) :]
        for label in read_label_columns(column, query.threads)
    ]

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
        return array.asi8.view("m8[s]")  # in which NaT stays NaT
    return array


def _read_flags(flags: Any, rows: int) -> Mask:
    if flags is None:
        return None
    if (length := length_of(flags, "where")) != rows:
        raise ValueError(f"where has {length} rows, but the frame has {rows}; give it one for each")
    return read_where(flags, (rows,))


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


def _read_key(
    name: Any, column: Any, in_context: bool, rows: NDArray[np.int64] | None
) -> Input | Blocks | Wide:
    some = None if rows is None or in_context else gather.in_own_library(column, rows)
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
    if rows is None or some is not None:
        return form
    return (form.whole() if isinstance(form, Blocks) else form).take(rows)


def _competitors(column: Input | Blocks | Wide, omits: bool) -> Mask:
    """The rows that a key neither masks nor, if it `omits`, lacks a value for."""
    if not omits:
        return None if isinstance(column, Blocks) else column.allowed
    if isinstance(column, Blocks):
        column = column.whole()
    nans = find_nans(column.data) if isinstance(column, Input) else None
    return both(both(column.allowed, column.valid), None if nans is None else ~nans)
