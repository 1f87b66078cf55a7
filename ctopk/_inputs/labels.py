"""Reads the labels of groups as columns that are equal, and rank, as the labels do."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs import keys, objects, pandas, units
from ctopk._inputs.forms import Coded, Input, Stored, Table, both, canonical, column_of, whole
from ctopk._inputs.libraries import is_of
from ctopk._inputs.read import recognize
from ctopk._inputs.times import python_times

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from numpy.typing import NDArray

    from ctopk._core import Column
    from ctopk._inputs.forms import Form, Mask, Meaning
    from ctopk._inputs.pairing import Argument

_FEWEST_OBJECTS = 1 << 12  # for which it pays to look for repeats
_SAMPLED_OBJECTS = 1 << 16


class Label(NamedTuple):
    """A null or a NaN in it is a missing label."""

    column: Column
    # Given if the column only tells labels apart. It reads the labels of some rows, since ranking
    # one row of each group afterwards spares a pass over all.
    take: Callable[[NDArray[Any]], Input | Stored] | None = None

    def of_rows(self, rows: NDArray[Any]) -> Column:
        """What ranks as the labels of some rows do."""
        some = self.column.take(rows)
        return some if self.take is None else column_of(self.take(rows)).masked(some.valid())

    def masked(self, valid: Mask) -> Label:
        return Label(self.column.masked(valid), self.take)


def read_labels(given: Any, n: int, of: Argument) -> tuple[list[Label], Meaning]:
    """Read a label, or several, for each of n rows, and how to spell those of some rows."""
    spell: Meaning
    if (ids := _core.open_numbers(given)) is not None and ids.dtype.kind in "iu":
        labels, spell = [Label(ids)], lambda rows: ids.take(rows).items()
    elif is_of(given, "pandas", "MultiIndex"):
        levels = zip(given.levels, given.codes, strict=True)
        labels = [_of_level(level, np.asarray(codes)) for level, codes in levels]
        spell = lambda rows: np.asarray(given[rows])  # noqa: E731
    else:
        labels, spell = _read(_form_of(given, of.beside("labels", only_rows=True)))
    if (count := len(labels[0].column)) != n:
        raise ValueError(f"labels must have {n} entries, as values has, not {count}")
    return labels, spell


def read_label_columns(given: Any) -> list[Label]:
    """Read labels that are never spelt. Each field of a struct is one, and can be missing alone."""
    column = _core.open_column(given)
    return list(_columns_of(_form_of(given), None)) if column is None else [Label(column)]


def _form_of(given: Any, argument: Argument | None = None) -> Form:
    if isinstance(given, np.ndarray) and given.dtype.names:
        return Table((recognize(given[name]) for name in given.dtype.names), len(given))
    if isinstance(given, (list, tuple)) and _are_kept_as_objects(set(map(type, given))):
        return Input(np.fromiter(given, object, len(given)))
    return recognize(given, argument)


def _are_kept_as_objects(types: set[type]) -> bool:
    """A tuple is one label here, and no label comes back as another type."""
    return len(types) > 1 or any(issubclass(cls, tuple) for cls in types)


def _columns_of(form: Form, valid: Mask) -> Iterator[Label]:
    if isinstance(form, Table):
        for column in form.columns:
            yield from _columns_of(column, both(valid, form.valid))
        return
    if isinstance(form, Input) and not form.ordered:
        # Categories without a declared order rank by value, or failing that as they are listed.
        values = keys.rankable_lazily(form)
        if isinstance(values, Stored) or _core.find_dtype_code(values.data.dtype):
            form = values
    yield _read(form)[0][0].masked(valid)


def _read(form: Form) -> tuple[list[Label], Meaning]:
    if isinstance(form, Table):
        fields = [_read(column) for column in form.columns]
        if not fields:
            raise ValueError("labels must have at least one column")
        first, *others = (label for labels, _ in fields for label in labels)
        return [first.masked(form.valid), *others], partial(_tuples, [how for _, how in fields])
    if isinstance(form, Coded):
        return [Label(form.codes, form.take)], partial(_spelt, form.take)
    ranked = _rankable(form)
    is_objects = isinstance(form, Input) and ranked is not form
    spell = form.data.__getitem__ if is_objects else partial(_spelt, form.take)  # type: ignore[union-attr]
    return [Label(column_of(ranked).masked(ranked.allowed))], spell


def _spelt(take: Callable[[NDArray[Any]], Input | Stored], rows: NDArray[Any]) -> NDArray[Any]:
    some = whole(take(rows))
    return replace(some, data=canonical(some.data), valid=None, allowed=None).values()


def _tuples(spells: list[Meaning], rows: NDArray[Any]) -> NDArray[Any]:
    fields = (_items(spell(rows)) for spell in spells)
    return np.fromiter(zip(*fields, strict=True), object, len(rows))


def _items(field: NDArray[Any]) -> Any:
    if units.find(field) is not None:
        return list(field)
    return (python_times(field) if field.dtype.kind in "mM" else field).tolist()


def _of_level(level: Any, codes: NDArray[Any]) -> Label:
    """A MultiIndex is read through its codes: its own columns turn integers with gaps to floats."""
    form = pandas.read_column(level)
    assert isinstance(form, (Input, Stored))
    return Label(column_of(keys.look_up(whole(_rankable(form)), codes, codes >= 0)))


def _rankable(column: Input | Stored, depth: int = 0) -> Input | Stored:
    """One column as it is, unless it holds objects."""
    _core.check_depth(depth)
    if isinstance(column, Stored):
        return column
    if column.data.ndim != 1:
        raise ValueError(
            f"labels must be 1-D, not of shape {column.data.shape}; "
            "several label columns go in a frame, or in a list with a tuple for each row"
        )
    if _core.find_dtype_code(column.data.dtype):
        return column
    if column.data.dtype.kind not in "OSUTf":
        raise TypeError(
            "labels must be integers, bools, times, floats, text or categories, "
            f"not {column.data.dtype}"
        )
    is_plain = column.data.dtype == object and column.valid is None and column.allowed is None
    if is_plain and (repeats := _find_repeats(column.data)):
        distinct = _of_objects(replace(column, data=column.data[repeats[1]]), depth)
        return keys.look_up(whole(distinct), repeats[0], None)
    return _of_objects(column, depth)


def _find_repeats(items: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """A code for each of some objects, by identity, and a row for each code.

    Readers of files and joins give the same object to many rows. None if these do not.
    """

    def number(some: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        addresses = np.frombuffer(np.ascontiguousarray(some).data, np.uintp)
        return _core.ranks_of([_core.column_of_numbers(addresses)])

    sample = items[:: len(items) // _SAMPLED_OBJECTS + 1]
    if len(items) < _FEWEST_OBJECTS or len(number(sample)[1]) > len(sample) * 7 // 8:
        return None
    return number(items)


def _of_objects(column: Input, depth: int) -> Input | Stored:
    try:
        ranked = keys.rankable_lazily(column)
        if isinstance(ranked, Stored) or _core.find_dtype_code(ranked.data.dtype):
            return ranked
        if ranked.refusal is units.MIXED:  # 1 km equals 1000 m, but has another hash
            raise TypeError(units.MIXED)
        present = both(ranked.valid, ranked.allowed)
        items = (ranked.data if present is None else ranked.data[present]).tolist()
        if not (all(isinstance(item, tuple) for item in items) and len(set(map(len, items))) == 1):
            return objects.by_operators(ranked)
    except TypeError as error:
        raise TypeError(
            f"labels must be single values that can be put in order, such as text: {error}"
        ) from None
    tuples = _of_tuples(items, depth)
    return tuples if present is None else keys.look_up(tuples, np.cumsum(present) - 1, present)


def _of_tuples(items: list[tuple[Any, ...]], depth: int) -> Input:
    """A tuple that lacks a field is a missing label."""
    fields = [
        whole(_rankable(Input(np.fromiter(field, object)), depth + 1))
        for field in zip(*items, strict=True)
    ]
    if not fields:
        raise ValueError("labels must have at least one column")
    valid = None
    for field in fields:
        valid = both(valid, replace(field, nan_is_null=True).with_nulls_marked().valid)
    return Input(_core.ranks_of(list(map(column_of, fields)))[0], valid)
