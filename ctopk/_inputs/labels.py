"""Reads the labels of groups as numbers that are equal, and rank, as the labels do."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs import keys, objects, pandas, repeats, units
from ctopk._inputs.forms import (
    Blocks,
    Coded,
    Input,
    Table,
    Wide,
    both,
    canonical,
    find_nans,
    to_ranks,
    whole,
)
from ctopk._inputs.libraries import is_of
from ctopk._inputs.read import recognize
from ctopk._inputs.times import python_times

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from numpy.typing import NDArray

    from ctopk._inputs.forms import Form, Mask
    from ctopk._inputs.pairing import Argument


class Labels(NamedTuple):
    numbers: NDArray[Any]
    valid: Mask  # False where a row has no label
    # Makes the labels of some rows, unless the numbers are the labels themselves.
    spell: Callable[[NDArray[Any]], NDArray[Any]] | None
    # Given if the numbers only tell labels apart. It reads the labels of some rows, since ranking
    # one row of each group afterwards spares a pass over all.
    take: Callable[[NDArray[Any]], Input] | None = None

    def ranks(self, rows: NDArray[Any]) -> Input:
        """What ranks as the labels of some rows do."""
        data = self.numbers[rows] if self.take is None else self.take(rows).data
        return Input(data, None if self.valid is None else self.valid[rows])


def read_labels(given: Any, n: int, threads: Any = None, of: Argument | None = None) -> Labels:
    """Read a label, or several, for each of n rows."""
    if is_of(given, "pandas", "MultiIndex"):
        levels = zip(given.levels, given.codes, strict=True)
        columns = [_of_level(level, np.asarray(codes)) for level, codes in levels]
        labels = _combine(columns, len(given), None)
        labels = labels._replace(spell=lambda rows: np.asarray(given[rows]))
    else:
        labels = _read_unranked(
            _form_of(given, of and of.beside("labels", only_rows=True)), threads
        )
    if len(labels.numbers) != n:
        raise ValueError(f"labels must have {n} entries, as values has, not {len(labels.numbers)}")
    return labels


def read_label_columns(given: Any, threads: Any) -> Iterator[Labels]:
    """Read labels that are never spelt. Each field of a struct is one, and can be missing alone."""
    return _columns_of(_form_of(given), None, threads)


def _form_of(given: Any, argument: Argument | None = None) -> Form:
    if isinstance(given, np.ndarray) and given.dtype.names:
        return Table((recognize(given[name]) for name in given.dtype.names), len(given))
    if isinstance(given, (list, tuple)) and _are_kept_as_objects(set(map(type, given))):
        return Input(np.fromiter(given, object, len(given)))
    return recognize(given, argument)


def _columns_of(form: Form, valid: Mask, threads: Any) -> Iterator[Labels]:
    if isinstance(form, Table):
        for column in form.columns:
            yield from _columns_of(column, both(valid, form.valid), threads)
        return
    labels = _read_unranked((form.stored or form) if isinstance(form, Blocks) else form, threads)
    if isinstance(form, Input) and not form.ordered:
        labels = labels._replace(take=partial(_by_value, form))
    yield labels._replace(valid=both(valid, labels.valid))


def _by_value(categories: Input, rows: NDArray[Any]) -> Input:
    """Categories without a declared order rank by value, or failing that as they are listed."""
    codes = categories.take(rows)
    values = keys.rankable(codes)
    return values if _core.find_dtype_code(values.data.dtype) else codes


def _read_unranked(form: Form, threads: Any) -> Labels:
    if isinstance(form, Coded):
        return Labels(form.codes.data, form.codes.valid, None, form.take)
    if isinstance(form, Wide) and isinstance(form.items, _core.Texts):
        form = form.ranked(*repeats.number_texts(form.items, threads))
    return _read(form)


def _are_kept_as_objects(types: set[type]) -> bool:
    """A tuple is one label here, and no label comes back as another type."""
    return len(types) > 1 or any(issubclass(cls, tuple) for cls in types)


def _read(form: Form, depth: int = 0) -> Labels:
    _core.check_depth(depth)
    if isinstance(form, Table):
        return _combine(map(_read, form.columns), form.rows, form.valid)
    column = whole(form)
    if column.data.ndim != 1:
        raise ValueError(
            f"labels must be 1-D, not of shape {column.data.shape}; "
            "several label columns go in a frame, or in a list with a tuple for each row"
        )
    if _core.find_dtype_code(column.data.dtype):
        return _of_keys(column)
    if column.data.dtype.kind not in "OSUTf":
        raise TypeError(
            "labels must be integers, bools, times, floats, text or categories, "
            f"not {column.data.dtype}"
        )
    is_plain = column.data.dtype == object and column.valid is None and column.allowed is None
    if is_plain and (shared := repeats.number_objects(column.data)):
        codes, distinct = shared[0], _of_objects(replace(column, data=shared[1]), depth)
        labels = _at(distinct, codes, None)
    else:
        labels = _of_objects(column, depth)
    return labels._replace(spell=column.data.__getitem__)


def _of_keys(column: Input) -> Labels:
    nans = find_nans(column.data)
    valid = both(both(column.valid, column.allowed), None if nans is None else ~nans)
    data = canonical(column.data)
    if column.is_plain and data.dtype.kind in "iufmM":
        return Labels(data, valid, None)
    named = replace(column, data=data, valid=None, allowed=None)
    numbers = data.view(np.uint8) if data.dtype.kind == "b" else data
    return Labels(numbers, valid, lambda rows: named.take(rows).values())


def _of_objects(column: Input, depth: int) -> Labels:
    try:
        ranked = keys.rankable(column)
        if _core.find_dtype_code(ranked.data.dtype):
            return _of_keys(ranked)
        if ranked.refusal is units.MIXED:  # 1 km equals 1000 m, but has another hash
            raise TypeError(units.MIXED)
        present = both(ranked.valid, ranked.allowed)
        items = (ranked.data if present is None else ranked.data[present]).tolist()
        if not (all(isinstance(item, tuple) for item in items) and len(set(map(len, items))) == 1):
            return _of_keys(objects.by_operators(ranked))
    except TypeError as error:
        raise TypeError(
            f"labels must be single values that can be put in order, such as text: {error}"
        ) from None
    fields = (Input(np.fromiter(field, object)) for field in zip(*items, strict=True))
    labels = _combine((_read(field, depth + 1) for field in fields), len(items), None)
    if present is None:
        return labels
    places = np.zeros(len(present), np.intp)
    places[present] = np.arange(len(items))
    return _at(labels, places, present)


def _of_level(level: Any, codes: NDArray[Any]) -> Labels:
    """A MultiIndex is read through its codes: its own columns turn integers with gaps to floats."""
    return _at(_read(pandas.read_column(level)), codes, codes >= 0)


def _at(labels: Labels, places: NDArray[Any], valid: Mask) -> Labels:
    found = keys.look_up(Input(labels.numbers, labels.valid), places, valid)
    return Labels(found.data, found.valid, None)


def _combine(columns: Iterable[Labels], rows: int, valid: Mask) -> Labels:
    """Number the combinations of several labels, each of which is a digit in a radix of its own."""
    columns = list(columns)
    if not columns:
        raise ValueError("labels must have at least one column")
    numbers, span = np.zeros(rows, np.uint64), 1
    for column in columns:
        digits, radix = _as_digits(column.numbers)
        if span * radix > 2**64:
            numbers, span = _as_digits(numbers)
        numbers *= np.uint64(radix)
        numbers += digits
        span *= radix
        valid = both(valid, column.valid)

    def spell(chosen: NDArray[Any]) -> NDArray[Any]:
        fields = (c.numbers[chosen] if c.spell is None else c.spell(chosen) for c in columns)
        return np.fromiter(zip(*map(_items, fields), strict=True), object, len(chosen))

    return Labels(numbers, valid, spell)


def _items(field: NDArray[Any]) -> Any:
    if units.find(field) is not None:
        return list(field)
    return (python_times(field) if field.dtype.kind in "mM" else field).tolist()


def _as_digits(numbers: NDArray[Any]) -> tuple[NDArray[np.uint64], int]:
    """New numbers that rank as these do, and a limit for them that is at most their count."""
    if numbers.dtype.kind in "iu" and len(numbers):
        least, most = int(numbers.min()), int(numbers.max())
        if most - least < len(numbers):
            return numbers.astype(np.uint64) - np.uint64(least % 2**64), most - least + 1
    codes, count = _core.number_labels(numbers)
    distinct = numbers[_core.first_rows(codes, count)]
    order = _core.argsort_of_array(distinct, 0, False, "greatest", None, 1)
    return to_ranks(codes, order).astype(np.uint64), count
