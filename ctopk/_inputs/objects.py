"""Reads arrays of Python objects as a column of their kind, and NumPy's arrays of text."""

from __future__ import annotations

import datetime
import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs import units
from ctopk._inputs.forms import FRAME_ADVICE, Input, Stored, both, spread, whole
from ctopk._inputs.joins import NO_EXACT_DTYPE, concatenate
from ctopk._inputs.numbers import read_numbers
from ctopk._inputs.times import read_times

if TYPE_CHECKING:
    from collections.abc import Iterable

    from numpy.typing import NDArray

    from ctopk._core import Column
    from ctopk._inputs.forms import Mask

LISTS_AS_VALUES = (
    "a column of lists is not supported; for the best of each list, pass its values end to end "
    "and its offsets to ctopk.segment_topk"
)

# The first that fits counts: to Python a bool is an integer, and to NumPy a duration is.
_KINDS: dict[str, tuple[type, ...]] = {
    "bool": (bool, np.bool_),
    "duration": (datetime.timedelta, np.timedelta64),
    "integer": (int, np.integer),
    "float": (float, np.floating),
    "text": (str,),
    "bytes": (bytes,),
    "date": (datetime.date, np.datetime64),
    "time of day": (datetime.time,),
    "list": (list, np.ndarray),
}


def _kind_of(cls: type) -> str:
    pandas, decimal = sys.modules.get("pandas"), sys.modules.get("decimal")
    if cls is type(None) or (pandas and cls in (type(pandas.NA), type(pandas.NaT))):
        return "null"
    if decimal and issubclass(cls, decimal.Decimal):
        return "decimal"
    return next((kind for kind, bases in _KINDS.items() if issubclass(cls, bases)), "other")


class _Census:
    """The classes in a 1-D input of objects, and its nulls."""

    def __init__(self, column: Input) -> None:
        shown = both(column.valid, column.allowed)
        self.items = column.data if shown is None else np.where(shown, column.data, None)  # type: ignore[call-overload]
        self.codes, classes = _core.number_types(self.items)
        self.code_of = {cls: code for code, cls in enumerate(classes)}
        self.kind_of = {cls: _kind_of(cls) for cls in classes}
        nulls = self.classes("null")
        # Among anything but numbers, NaN is how pandas spells a null.
        floats, others = self.classes("float"), set(self.kind_of.values()) - {"null", "float"}
        if floats and others and "integer" not in others and _are_nan(self.of(floats)).all():
            nulls += floats
        self.present = ~self.rows(nulls)
        valid = self.present if column.allowed is None else self.present | ~column.allowed
        self.valid = None if valid.all() else valid
        self.kind_of = {cls: kind for cls, kind in self.kind_of.items() if cls not in nulls}

    def classes(self, *kinds: str) -> list[type]:
        return [cls for cls, kind in self.kind_of.items() if kind in kinds]

    def rows(self, classes: Iterable[type]) -> NDArray[np.bool_]:
        masks = (self.codes == self.code_of[cls] for cls in classes)
        return reduce(np.logical_or, masks, np.zeros(len(self.codes), np.bool_))

    def of(self, classes: Iterable[type]) -> NDArray[Any]:
        items: NDArray[Any] = self.items[self.rows(classes)]
        return items

    def nans(self) -> Mask:
        nans = np.zeros(len(self.items), np.bool_)
        for cls, kind in self.kind_of.items():
            if kind == "decimal":  # a signalling NaN raises if it is compared
                nans[self.rows([cls])] = list(map(cls.is_nan, self.of([cls])))  # type: ignore[attr-defined]
            elif kind == "float" or issubclass(cls, (np.datetime64, np.timedelta64)):
                nans[self.rows([cls])] = _are_nan(self.of([cls]))
        return nans if nans.any() else None


def _are_nan(items: NDArray[Any]) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):
        return np.asarray(items != items)


def read(given: Input) -> Input | Stored:
    """Read an array of text or objects. Objects of no one kind come back with a refusal."""
    if given.data.ndim != 1:
        return whole(read(given.map(np.ravel))).map(lambda part: part.reshape(given.data.shape))
    column = _read_column(given)
    if isinstance(column, Input):
        column.nan_is_null = given.nan_is_null
    return column


def by_operators(column: Input) -> Input:
    """Rank a 1-D input of any objects by `<`. TypeError if they have no order or no hash."""
    column = replace(column, data=column.data.astype(object, copy=False))
    return _read_compared(_Census(column), column.allowed)


def _read_column(column: Input) -> Input | Stored:
    data, allowed = column.data, column.allowed
    if data.dtype.kind in "SU":  # in big-endian order, the bytes rank as the code points do
        texts = _core.column_of_bytes(data.astype(data.dtype.newbyteorder(">"), copy=False))
        return _as_texts(texts.masked(column.valid), data, allowed)
    census = _Census(replace(column, data=data.astype(object, copy=False)))
    items, kinds = census.items, set(census.kind_of.values())
    if column.nan_is_null and len(kinds) > 1 and (nans := census.nans()) is not None:
        return _read_column(Input(data, both(column.valid, ~nans), allowed))  # they are of no kind

    if kinds in ({"text"}, {"bytes"}):
        return _as_texts(_core.column_of_objects(items).masked(census.valid), items, allowed)
    if "decimal" in kinds and all(
        kind == "decimal" or cls in (bool, int, float) for cls, kind in census.kind_of.items()
    ):
        return _read_compared(census, allowed)
    if kinds <= {"bool", "integer", "float"}:
        found = read_numbers(items[census.present].tolist(), census.kind_of)
        found.data = spread(found.data, census.present)
    elif len(kinds) == 1 and kinds <= {"date", "duration", "time of day"}:
        joined = concatenate([read_times(census.of([cls]), cls) for cls in census.kind_of])
        found = replace(joined, data=np.zeros(len(items), joined.data.dtype))
        rows = [np.flatnonzero(census.rows([cls])) for cls in census.kind_of]
        found.data[np.concatenate(rows)] = joined.data
    else:
        found = Input(items)
    if found.data.dtype == object:
        found = Input(items, refusal=found.refusal or _refusal(census))
    return replace(found, valid=census.valid, allowed=allowed)


def _as_objects(originals: NDArray[Any]) -> NDArray[Any]:
    return originals.astype(object)


def _as_texts(column: Column, originals: NDArray[Any], allowed: Mask) -> Stored:
    def read(rows: NDArray[Any] | None) -> Input:
        some, own = column.take(rows), originals if rows is None else originals[rows]
        return Input(_core.ranks_of([some])[0], some.valid(), None, _as_objects, own)

    return Stored(column, read, allowed)


def _refusal(census: _Census) -> str:
    kinds = set(census.kind_of.values())
    names = ", ".join(sorted(cls.__name__ for cls in census.kind_of))
    if any(units.find(census.of([cls])[0]) is not None for cls in census.kind_of):
        return units.MIXED
    if kinds == {"list"}:
        return LISTS_AS_VALUES
    if len(census.items) == 1 and isinstance(census.items[0], Mapping):
        return f"dtype object is not supported for a {names}; pass one of its columns{FRAME_ADVICE}"
    if len(kinds) > 1 and "other" not in kinds:
        return NO_EXACT_DTYPE.format(names)
    return (
        f"dtype object is not supported for these values of {names}; cast them to numbers, times "
        "without a zone, text or ordered categories, or use ctopk.compat.top_k"
    )


def _read_compared(census: _Census, allowed: Mask) -> Input:
    """Objects that Python's own operators put in order, as their ranks."""
    items, nans = census.items, census.nans()
    comparable = census.present if nans is None else census.present & ~nans
    are_numbers = set(census.kind_of.values()) <= {"decimal", "bool", "integer", "float"}
    some = items[comparable]
    ranks = _ranks_as_floats(some) if are_numbers else None
    if ranks is None:
        places = {item: place for place, item in enumerate(sorted(dict.fromkeys(some)))}
        ranks = np.fromiter(map(places.__getitem__, some.tolist()), np.uint32, len(some))
    ranks = spread(ranks, comparable)
    data = ranks if nans is None else np.where(nans, np.nan, ranks)
    return Input(data, census.valid, allowed, _as_objects, items)


def _ranks_as_floats(numbers: NDArray[Any]) -> NDArray[Any] | None:
    """Rounding never reverses two numbers, so floats rank as they do unless it merges some."""
    try:
        ranks, firsts = _core.ranks_of([_core.column_of_numbers(numbers.astype(np.float64))])
    except OverflowError:
        return None
    return ranks if (numbers == numbers[firsts[ranks]]).all() else None
