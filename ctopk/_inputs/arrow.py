"""Reads all that speaks the Arrow C data interface, from its buffers."""

from __future__ import annotations

import sys
from bisect import bisect_left, bisect_right
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs import dictionaries, intervals, wide_integers
from ctopk._inputs.forms import Input, Stored, Table, by_ranks, stored, whole
from ctopk._inputs.keys import look_up, rankable, rankable_lazily, without_rows
from ctopk._inputs.libraries import is_of
from ctopk._inputs.meanings import Decimals, times_of_day
from ctopk._inputs.objects import LISTS_AS_VALUES

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from ctopk._core import ArrowArray, ArrowType, Column
    from ctopk._inputs.forms import Form, Mask

_INTEGERS = {
    **{letter: f"i{1 << i}" for i, letter in enumerate("csil")},
    **{letter: f"u{1 << i}" for i, letter in enumerate("CSIL")},
}
# The nanoseconds in the unit of a time of day.
_TIMES_OF_DAY = {"tts": 10**9, "ttm": 10**6, "ttu": 1000, "ttn": 1}
_TEXT = ("u", "U", "vu", "z", "Z", "vz", "w")
# Polars' own formats, and whether they have a sign.
_INT128 = {"_pli128": True, "_plu128": False}
_LISTS = ("+l", "+L", "+vl", "+vL")
# Extensions that are equal where their bytes are, so they are good as labels.
_LABELS_ONLY = ("arrow.json", "arrow.uuid")


class _Span(NamedTuple):
    """Rows of one chunk, counted from the beginning of its buffers."""

    array: ArrowArray
    start: int
    stop: int

    def items(self, dtype: Any) -> NDArray[Any]:
        size = np.dtype(dtype).itemsize
        return np.asarray(self.array.buffer(1, self.start * size, self.stop * size).view(dtype))

    def child(self, i: int, width: int = 1) -> _Span:
        child = self.array.children[i]
        return _Span(child, child.offset + self.start * width, child.offset + self.stop * width)


def _all_of(array: ArrowArray) -> _Span:
    return _Span(array, array.offset, array.offset + array.length)


def read(carrier: Any) -> Form:
    # The C interface would reduce what its source raises, or a signal's handler, to a message.
    if is_of(carrier, "pyarrow", "RecordBatchReader"):
        batches = [batch for batch in carrier]  # noqa: C416  (list() would hear no signal)
        carrier = sys.modules["pyarrow"].Table.from_batches(batches, carrier.schema)
    type_, chunks = _core.import_arrow(carrier)
    return _convert(type_, [_all_of(chunk) for chunk in chunks])


def _convert(type_: ArrowType, spans: list[_Span]) -> Form:
    spans = [span for span in spans if span.start < span.stop]
    format, _, parameter = type_.format.partition(":")
    rows = sum(span.stop - span.start for span in spans)
    if type_.extension is not None:
        return _read_extension(type_, spans)
    if type_.dictionary is not None:
        return _read_dictionary(type_, type_.dictionary, spans)
    if (column := _core.column_of_arrow(type_.format, spans)) is not None:
        return stored(column, _reader_of(format, parameter, column))
    if format == "b":
        flags = [array.bits(1, start, stop) for array, start, stop in spans]
        return Input(_join(flags, np.bool_), _validity(spans))
    if format in intervals.LAYOUTS:
        layout = intervals.LAYOUTS[format]
        records = _join([span.items(layout) for span in spans], layout)
        return intervals.as_durations(records, _validity(spans))
    if format == "n":
        return Input(np.zeros(rows), np.zeros(rows, np.bool_))
    if format == "+r":
        return _expand_runs(type_, spans)
    if format == "+s":
        fields = enumerate(type_.children)
        columns = (_convert(field, [span.child(i) for span in spans]) for i, field in fields)
        return Table(columns, rows, _validity(spans))
    if format == "+w":
        width = int(parameter)
        flat = rankable(_convert(type_.children[0], [span.child(0, width) for span in spans]))
        nested = flat.map(lambda part: part.reshape(rows, width, *part.shape[1:]))
        return without_rows(nested, _validity(spans))
    raise TypeError(LISTS_AS_VALUES) if format in _LISTS else _unsupported(type_)


def _unsupported(type_: ArrowType) -> TypeError:
    return TypeError(
        f"the Arrow type with the format {type_.format!r} is not supported here; "
        "cast it to bools, numbers, times or text"
    )


def _validity(spans: list[_Span]) -> Mask:
    if not any(span.array.may_have_nulls for span in spans):
        return None
    masks = [
        array.bits(0, start, stop) if array.may_have_nulls else np.ones(stop - start, np.bool_)
        for array, start, stop in spans
    ]
    return _join(masks, np.bool_)


def _join(arrays: list[NDArray[Any]], dtype: Any) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays or [np.empty(0, dtype)])


def _read_extension(type_: ArrowType, spans: list[_Span]) -> Form:
    if (type_.extension, type_.format, type_.dictionary) == ("arrow.bool8", "c", None):
        return Input(_join([span.items("i1") for span in spans], "i1") != 0, _validity(spans))
    refusal = (
        f"the Arrow extension type {type_.extension} is not supported, because its order is "
        "unknown; cast the column to its storage type if that ranks as you mean"
    )
    if type_.extension in _LABELS_ONLY:
        storage = _convert(type_._replace(extension=None), spans)
        if isinstance(storage, Stored) and type_.format.partition(":")[0] in _TEXT:
            return replace(storage, refusal=refusal)
    raise TypeError(refusal)


def _reader_of(format: str, parameter: str, column: Column) -> Callable[[Column], Input]:
    """What the items mean, in a column that a query can read as it is."""
    if format in _TEXT:
        return partial(by_ranks, _core.Column.objects)
    if format in _INT128:
        return partial(wide_integers.integers, _INT128[format])
    if format in _TIMES_OF_DAY:
        unit = np.int64(_TIMES_OF_DAY[format])
        return lambda some: Input(
            some.items().astype("i8") * unit, some.valid(), None, times_of_day
        )
    if format == "tdD":
        return lambda some: Input(some.items().astype("M8[D]"), some.valid())
    if format != "d":
        return lambda some: Input(some.items(), some.valid(), zoned=bool(parameter))
    decimals = Decimals(int(parameter.split(",")[1]))
    if column.dtype.kind == "V":
        return partial(wide_integers.decimals, decimals)
    return lambda some: Input(some.items(), some.valid(), None, decimals)


# ---- Columns whose rows name the entries of another ----


def _read_entries(type_: ArrowType, spans: list[_Span], rows: NDArray[Any] | None = None) -> Input:
    form = rankable_lazily(_convert(type_, spans))
    entries = whole(form) if rows is None else form.take(rows)
    if entries.data.ndim != 1:
        raise _unsupported(type_)
    return entries


def _expand_runs(type_: ArrowType, spans: list[_Span]) -> Input:
    """Many chunks may be slices of one array, so each reads only the runs that it overlaps."""
    ends_type, values_type = type_.children
    if ends_type.format not in _INTEGERS:
        raise _unsupported(type_)
    lengths, runs = [], []
    for array, start, stop in spans:
        all_ends, values = array.children
        ends = _all_of(all_ends).items(_INTEGERS[ends_type.format])
        first, last = bisect_right(ends, start, key=int), bisect_left(ends, stop, key=int) + 1
        lengths.append(np.diff(np.minimum(ends[first:last].astype(np.int64), stop), prepend=start))
        if not (
            last <= len(ends) <= values.length
            and ends[0] > 0
            and (lengths[-1] > 0).all()
            and lengths[-1].sum() == stop - start
            and _is_full(_Span(all_ends, all_ends.offset + first, all_ends.offset + last))
        ):
            raise _core.contradiction(
                "its run ends must rise, cover its rows and each have a value"
            )
        runs.append(_Span(values, values.offset + first, values.offset + last))
    counts = _join(lengths, np.intp)
    return _read_entries(values_type, runs).map(lambda part: part.repeat(counts))


def _is_full(span: _Span) -> bool:
    valid = _validity([span])
    return valid is None or bool(valid.all())


def _read_dictionary(type_: ArrowType, entry_type: ArrowType, spans: list[_Span]) -> Form:
    """Each chunk has a dictionary, which may hold nulls and repeats. Often they share one."""
    if type_.format not in _INTEGERS:
        raise _unsupported(type_)
    dtype = _INTEGERS[type_.format]
    tables: list[_Span] = []
    parts, starts = [], [0]
    start_of: dict[object, int] = {}
    for identity, neighbours in groupby(spans, lambda span: span.array.dictionary.identity):
        sharing = list(neighbours)
        table = sharing[0].array.dictionary
        if identity not in start_of:
            start_of[identity] = starts[-1]
            tables.append(_all_of(table))
            starts.append(starts[-1] + table.length)
        parts.append((_join([span.items(dtype) for span in sharing], dtype), start_of[identity]))
        _check_codes(parts[-1][0], table.length, sharing)
    shifted = [part if len(tables) == 1 else part.astype(np.intp) + start for part, start in parts]
    codes, used = Input(_join(shifted, dtype), _validity(spans)), None
    if not type_.ordered and starts[-1] > len(codes):  # as in a batch or a slice of a long column
        in_range = codes.data.astype(np.intp).clip(0, starts[-1] - 1)
        used, codes.data = np.unique(in_range, return_inverse=True)
    entries = _read_entries(entry_type, tables, used)
    if type_.ordered:
        entries = dictionaries.in_declared_order(entries, starts)
    return look_up(entries, codes.data, codes.valid)


def _check_codes(codes: NDArray[Any], length: int, spans: list[_Span]) -> None:
    if int(codes.min()) >= 0 and int(codes.max()) < length:
        return
    valid = _validity(spans)
    used = codes if valid is None else codes[valid]
    if used.size and not (int(used.min()) >= 0 and int(used.max()) < length):
        raise _core.contradiction(f"an index lies outside its dictionary of {length} entries")
