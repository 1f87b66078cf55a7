"""Reads all that speaks the Arrow C data interface, from its buffers."""

from __future__ import annotations

import sys
from bisect import bisect_left, bisect_right
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs import dictionaries, intervals, wide_integers
from ctopk._inputs.forms import BLOCK_ROWS, Blocks, Input, Table, Wide, rows_of, whole
from ctopk._inputs.keys import rankable, rankable_lazily, without_rows
from ctopk._inputs.libraries import is_of
from ctopk._inputs.meanings import Decimals, times_of_day
from ctopk._inputs.objects import LISTS_AS_VALUES

if TYPE_CHECKING:
    from collections.abc import Callable

    from numpy.typing import NDArray

    from ctopk._core import ArrowArray, ArrowType
    from ctopk._inputs.forms import Form, Mask, Meaning

_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_INTEGERS = {
    **{letter: f"i{1 << i}" for i, letter in enumerate("csil")},
    **{letter: f"u{1 << i}" for i, letter in enumerate("CSIL")},
}
# By the format string, up to any colon: the dtype that is stored, and the dtype that it means.
_FIXED_WIDTH = {
    "b": ("bit", "?"),
    **{letter: (dtype, dtype) for letter, dtype in _INTEGERS.items()},
    **{letter: (f"f{2 << i}",) * 2 for i, letter in enumerate("efg")},
    "tdD": ("i4", "M8[D]"),
    "tdm": ("M8[ms]", "M8[ms]"),
    **{f"ts{letter}": (f"M8[{unit}]",) * 2 for letter, unit in _UNITS.items()},
    **{f"tD{letter}": (f"m8[{unit}]",) * 2 for letter, unit in _UNITS.items()},
}
# The dtype that is stored, and the nanoseconds in its unit.
_TIMES_OF_DAY = {"tts": ("i4", 10**9), "ttm": ("i4", 10**6), "ttu": ("i8", 1000), "ttn": ("i8", 1)}
# Whether the items are str, and not bytes.
_TEXT = {"u": True, "U": True, "vu": True, "z": False, "Z": False, "vz": False, "w": False}
# Polars' own formats, and whether they have a sign.
_INT128 = {"_pli128": True, "_plu128": False}
_LISTS = ("+l", "+L", "+vl", "+vL")
# Extensions that are equal where their bytes are, so they are good as labels.
_LABELS_ONLY = ("arrow.json", "arrow.uuid")
# A block within one chunk costs only a byte for each row's validity, so it can be longer.
_IN_PLACE_ROWS = 8 * BLOCK_ROWS


class _Span(NamedTuple):
    """Rows of one chunk, counted from the beginning of its buffers."""

    array: ArrowArray
    start: int
    stop: int

    def items(self, dtype: Any) -> NDArray[Any]:
        if isinstance(dtype, str) and dtype == "bit":
            return self.array.bits(1, self.start, self.stop)
        size = np.dtype(dtype).itemsize
        return np.asarray(self.array.buffer(1, self.start * size, self.stop * size).view(dtype))

    def words(self, count: int) -> NDArray[np.int64]:
        """Integers of several words, with the least significant first in each row."""
        words = self.items(f"V{8 * count}").view(np.int64).reshape(-1, count)
        return words if sys.byteorder == "little" else words[:, ::-1]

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
    if format in _FIXED_WIDTH:
        numbers = _read_numbers(spans, *_FIXED_WIDTH[format], zoned=bool(parameter))
        return (
            numbers._replace(stored=_read_numbers(spans, "i4", "i4"))
            if format == "tdD"
            else numbers
        )
    if format in _TIMES_OF_DAY:
        stored, unit = _TIMES_OF_DAY[format]
        if unit == 1:
            return _read_numbers(spans, stored, stored, times_of_day)
        times = _in_blocks(spans, lambda s: s.items(stored).astype("i8") * unit, "i8", times_of_day)
        return times._replace(stored=_read_numbers(spans, stored, stored))
    if format in intervals.LAYOUTS:
        layout = intervals.LAYOUTS[format]
        records = _join([span.items(layout) for span in spans], layout)
        return intervals.as_durations(records, _validity(spans))
    if format in _TEXT:
        spell = partial(_core.Texts.objects, as_str=_TEXT[format])
        return Wide(_core.texts_of_arrow(type_.format, spans), _validity(spans), spell=spell)
    if format == "d":
        _, scale, bits, *_ = [*map(int, parameter.split(",")), 128]
        if bits not in (32, 64, 128, 256):
            raise _unsupported(type_)
        return _read_decimals(spans, bits, Decimals(scale))
    if format in _INT128:
        return wide_integers.integers(_words(spans, 2), _INT128[format], _validity(spans))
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
        return _read_numbers(spans, "i1", "?")
    refusal = (
        f"the Arrow extension type {type_.extension} is not supported, because its order is "
        "unknown; cast the column to its storage type if that ranks as you mean"
    )
    if type_.extension in _LABELS_ONLY:
        storage = _convert(type_._replace(extension=None), spans)
        if isinstance(storage, Wide):
            return replace(storage, refusal=refusal)
    raise TypeError(refusal)


# ---- Numbers of one word at most, which are read in blocks ----


def _read_numbers(
    spans: list[_Span], stored: str, meant: str, meaning: Meaning | None = None, zoned: bool = False
) -> Blocks:
    def numbers(span: _Span) -> NDArray[Any]:
        return span.items(stored).astype(meant, copy=False)

    return _in_blocks(spans, numbers, meant, meaning, zoned, stored == meant)


def _in_blocks(
    spans: list[_Span],
    numbers: Callable[[_Span], NDArray[Any]],
    dtype: str,
    meaning: Meaning | None,
    zoned: bool = False,
    in_place: bool = False,
) -> Blocks:
    ends = list(accumulate((span.stop - span.start for span in spans), initial=0))

    def read_rows(start: int, stop: int) -> Input:
        parts = []
        for i in range(bisect_right(ends, start) - 1, bisect_left(ends, stop)):
            shift = spans[i].start - ends[i]
            first, last = max(start, ends[i]), min(stop, ends[i + 1])
            parts.append(_Span(spans[i].array, first + shift, last + shift))
        data = _join([numbers(part) for part in parts], dtype)
        return Input(data, _validity(parts), meaning=meaning, zoned=zoned)

    is_one_piece = in_place and len(spans) == 1
    if is_one_piece and not spans[0].array.may_have_nulls:
        return Blocks([0, ends[-1]], read_rows, None, True)
    cuts = [0]  # long chunks are cut into blocks, and short ones gathered
    for start, stop in pairwise(ends):
        if stop - cuts[-1] > BLOCK_ROWS:
            cuts += [cut for cut in range(start, stop, _IN_PLACE_ROWS) if cut > cuts[-1]]
    return Blocks([*cuts, ends[-1]], read_rows, None, is_one_piece)


# ---- Decimals and wider integers ----


def _read_decimals(spans: list[_Span], bits: int, meaning: Decimals) -> Blocks | Wide:
    if bits <= 64:
        return _read_numbers(spans, f"i{bits // 8}", f"i{bits // 8}", meaning)
    return wide_integers.decimals(_words(spans, bits // 64), _validity(spans), meaning)


def _words(spans: list[_Span], count: int) -> list[NDArray[np.int64]]:
    return [span.words(count) for span in spans] or [np.empty((0, count), np.int64)]


# ---- Columns whose rows name the entries of another ----


def _read_entries(type_: ArrowType, spans: list[_Span], rows: NDArray[Any] | None = None) -> Input:
    form = rankable_lazily(_convert(type_, spans))
    entries = whole(form if rows is None else rows_of(form, rows))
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
    stored = _INTEGERS[type_.format]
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
        parts.append((_join([span.items(stored) for span in sharing], stored), start_of[identity]))
        _check_codes(parts[-1][0], table.length, sharing)
    shifted = [part if len(tables) == 1 else part.astype(np.intp) + start for part, start in parts]
    codes, used = Input(_join(shifted, stored), _validity(spans)), None
    if not type_.ordered and starts[-1] > len(codes):  # as in a batch or a slice of a long column
        in_range = codes.data.astype(np.intp).clip(0, starts[-1] - 1)
        used, codes.data = np.unique(in_range, return_inverse=True)
    entries = _read_entries(entry_type, tables, used)
    if type_.ordered:
        entries = dictionaries.in_declared_order(entries, starts)
    return dictionaries.column(entries, codes)


def _check_codes(codes: NDArray[Any], length: int, spans: list[_Span]) -> None:
    if int(codes.min()) >= 0 and int(codes.max()) < length:
        return
    valid = _validity(spans)
    used = codes if valid is None else codes[valid]
    if used.size and not (int(used.min()) >= 0 and int(used.max()) < length):
        raise _core.contradiction(f"an index lies outside its dictionary of {length} entries")
