"""Quantiles of anything but a plain array, and any `q` but plain numbers."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs import keys, pairing, units
from ctopk._inputs.forms import Input, both
from ctopk._inputs.meanings import Categories, times_of_day
from ctopk._inputs.read import read, read_plain, read_where
from ctopk._ops.between import between_objects

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask
    from ctopk._inputs.pairing import Argument


def read_fractions(q: Any, method: Any) -> _core.Fractions:
    is_scalar = q is None or np.isscalar(q)
    fractions = np.asarray(q) if is_scalar else read_plain(q, "q", nan_last=True)
    if fractions.dtype.kind not in "biuf":
        raise TypeError(f"q must be numbers, not {fractions.dtype}")
    least = np.result_type(fractions, 0.5)
    if fractions.dtype.kind == "f" and fractions.itemsize < 8:
        _core.check_fractions(fractions)
        fractions = np.reshape([_meant_by(one) for one in fractions.flat], fractions.shape)
    return _core.Fractions(fractions, method, least)


def _meant_by(narrow: Any) -> float:
    """A float32 or float16 is the decimal that it prints as, or a ratio with fewer digits."""
    from fractions import Fraction  # which takes a millisecond to load

    decimal = Fraction(str(narrow))
    places = len(np.format_float_positional(narrow).partition(".")[2])
    ratio = float(Fraction(float(narrow)).limit_denominator(math.isqrt(10**places)))
    return ratio if type(narrow)(ratio) == narrow else float(decimal)


def quantile(
    a: object, fractions: _core.Fractions, axis: Any, omits: bool, where: object, keepdims: Any,
    threads: Any,
) -> Any:  # fmt: skip
    argument = None if where is None else pairing.first("a")
    source, counting, made = prepare(read(a, argument), fractions, omits, where, argument)
    return finish(source, made.of_lanes(source.data, counting, axis, keepdims, threads))


def rolling_quantile(
    a: object, window: Any, fractions: _core.Fractions, axis: Any, min_count: Any, center: Any,
    omits: bool, where: object, threads: Any,
) -> Any:  # fmt: skip
    argument = None if where is None else pairing.first("a")
    source, counting, made = prepare(read(a, argument), fractions, omits, where, argument)
    made.of_windows(source.data, counting, window, axis, min_count, center, threads)
    return finish(source, made)


def prepare(
    source: Input, fractions: _core.Fractions, omits: bool, where: object, argument: Argument | None
) -> tuple[Input, Mask, _core.Quantiles]:
    """Return the input as it is to be ranked, what counts of it, and a place for the results."""
    source.check_rankable()
    if isinstance(source.meaning, Categories) and not fractions.picks():
        source = _by_value(source, source.meaning)
    data = source.data
    counting = both(both(read_where(where, data.shape, argument), source.allowed), source.valid)
    only_stands = source.meaning is not None or data.dtype == _core.BFLOAT16_BITS
    return source, counting, _core.Quantiles(fractions, omits or source.nan_is_null, only_stands)


def finish(source: Input, made: _core.Quantiles) -> Any:
    is_found = source.meaning is None and source.data.dtype != _core.BFLOAT16_BITS
    found = made.finish(made.found) if is_found else _of_meanings(source, made)
    return found if source.unit is None else units.attach(np.asarray(found), source.unit)[()]


def _by_value(source: Input, categories: Categories) -> Input:
    """Categories count as their values, which is all that lies between two of them."""
    table = keys.rankable(categories.table)
    if table.refusal or (table.data[:-1] > table.data[1:]).any() or _is_text(table.values()[:1]):
        raise TypeError(
            "categories in an order of their own, objects, text and bytes have no quantiles "
            "between two of them; use a method that picks one, such as "
            '"lower", "higher" or "nearest"'
        )
    return keys.rankable(source.decoded())


def _is_text(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "SUT" or (
        values.dtype == object and any(isinstance(value, (str, bytes)) for value in values.flat)
    )


def _of_meanings(source: Input, made: _core.Quantiles) -> Any:
    """The quantiles of data that only stand for the values."""
    fractions, counts = made.fractions, made.counts.reshape(-1)
    shape = (fractions.rising.size, counts.size)
    empty = None if counts.all() else np.broadcast_to(counts == 0, shape)
    found = _decoded(source, made.lower.reshape(shape), empty)
    if not fractions.picks():
        upper = _decoded(source, made.upper.reshape(shape), empty)
        if found.dtype == object:
            found = between_objects(found, upper, fractions.rising, counts, fractions.formula())
        else:
            found = made.between(found, upper)
    if source.meaning is times_of_day:
        found = times_of_day(found.view(np.int64).reshape(-1))
    return made.finish(found.reshape(made.lower.shape), empty is not None and found.size > 0)


def _decoded(source: Input, stored: NDArray[Any], empty: Mask) -> NDArray[Any]:
    """The caller's values for some of the data. Times of day stay durations, for their sums."""
    if source.meaning is times_of_day:
        return stored.astype("m8[ns]")
    if source.meaning is None:
        return Input(stored).values()
    present = None if empty is None else ~empty
    found = replace(source, data=stored, valid=present, allowed=None, originals=None)
    if source.originals is not None and (present is None or present.any()):
        shown = both(source.valid, source.allowed)
        rows = np.arange(source.data.size) if shown is None else np.flatnonzero(shown)
        ranks, firsts = np.unique(source.data.take(rows), return_index=True)
        found.originals = source.originals.take(
            rows[firsts.take(ranks.searchsorted(stored), mode="clip")]
        )
    values = found.values()
    if not isinstance(source.meaning, Categories) and _is_text(values):
        raise TypeError("text and bytes have no quantiles; ctopk.kth gives the one of any rank")
    return np.asarray(values)
