"""Reads Arrow and Polars columns, and all else that speaks the Arrow C data interface."""

from __future__ import annotations

import sys
from bisect import bisect_left, bisect_right
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ctopk import _core
from ctopk._inputs.columns import (
    BLOCK_ROWS,
    Blocks,
    Input,
    both,
    concatenate,
    look_up,
    side_by_side,
)

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._core import ArrowArray, ArrowType

_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
# By the format string, up to any colon: the dtype that is stored, and the dtype that it means.
_FIXED_WIDTH = {
    "b": ("?", "?"),
    **{letter: (f"i{1 << i}",) * 2 for i, letter in enumerate("csil")},
    **{letter: (f"u{1 << i}",) * 2 for i, letter in enumerate("CSIL")},
    **{letter: (f"f{2 << i}",) * 2 for i, letter in enumerate("efg")},
    "tdD": ("i4", "M8[D]"),
    "tdm": ("M8[ms]", "M8[ms]"),
    **{f"ts{letter}": (f"M8[{unit}]",) * 2 for letter, unit in _UNITS.items()},
    **{f"tD{letter}": (f"m8[{unit}]",) * 2 for letter, unit in _UNITS.items()},
}
_TEXT = ("u", "U", "vu", "z", "Z", "vz")
# A block within one chunk costs only a byte for each row's validity, so it can be longer.
_IN_PLACE_ROWS = 8 * BLOCK_ROWS


class _Span(NamedTuple):
    """Rows of one chunk, counted from the beginning of its buffers."""

    array: ArrowArray
    start: int
    stop: int

    def items(self, buffer: int, dtype: Any, extra: int = 0) -> NDArray[Any]:
        size = np.dtype(dtype).itemsize
        raw = self.array.buffer(buffer, self.start * size, (self.stop + extra) * size)
        return np.asarray(raw.view(dtype))

    def bits(self, buffer: int) -> NDArray[np.bool_]:
        return self.array.bits(buffer, self.start, self.stop)

    def validity(self) -> NDArray[np.bool_] | None:
        return self.bits(0) if self.array.may_have_nulls else None

    def child(self, i: int, width: int = 1) -> _Span:
        child = self.array.children[i]
        return _Span(child, child.offset + self.start * width, child.offset + self.stop * width)


def _all_of(array: ArrowArray) -> _Span:
    return _Span(array, array.offset, array.offset + array.length)


def read_polars(series: Any) -> Input | Blocks:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype.is_integer() and str(dtype).endswith("128"):  # not an Arrow type
        for narrower in (polars.Int64, polars.UInt64):
            if (cast := series.cast(narrower, strict=False)).null_count() == series.null_count():
                return read(cast)
        refusal = f"{dtype} values from {series.min()} to {series.max()} do not fit in 64 bits"
        return Input(
            np.array(series.to_list(), object),
            series.is_not_null().to_numpy(),
            refusal=f"{refusal}; rank them with ctopk.compat.top_k",
        )
    if dtype == polars.Enum:
        categories = np.array(dtype.categories.to_list(), object)
        codes = series.to_physical()
        valid = codes.is_not_null().to_numpy()
        return Input(codes.fill_null(0).to_numpy(), valid, categories=categories)
    return read(series)


def read(carrier: Any) -> Input | Blocks:
    type_, chunks = _core.import_arrow(carrier)
    spans = [_all_of(chunk) for chunk in chunks if chunk.length > 0]
    if _is_fixed_width(type_):
        ends = list(accumulate((span.stop - span.start for span in spans), initial=0))
        in_place = len(spans) == 1 and not spans[0].array.may_have_nulls
        cuts = [0, ends[-1]] if in_place else _cuts(ends)
        return Blocks(cuts, partial(_read_rows, type_, spans, ends))
    is_flat = type_.dictionary is None and not type_.format.startswith("+") and type_.format != "n"
    if (is_flat or type_.extension) and hasattr(carrier, "__array__"):
        return _read_as_numpy(carrier, type_, spans)
    return _convert(type_, spans)


def _is_fixed_width(type_: ArrowType) -> bool:
    is_plain = type_.dictionary is None and not type_.extension
    return is_plain and type_.format.partition(":")[0] in _FIXED_WIDTH


def _cuts(ends: list[int]) -> list[int]:
    """Cut long chunks into blocks, and gather short ones."""
    cuts = [0]
    for start, stop in pairwise(ends):
        if stop - cuts[-1] > BLOCK_ROWS:
            cuts += [cut for cut in range(start, stop, _IN_PLACE_ROWS) if cut > cuts[-1]]
    return [*cuts, ends[-1]]


def _read_rows(
    type_: ArrowType, spans: list[_Span], ends: list[int], start: int, stop: int
) -> Input:
    parts = []
    for i in range(bisect_right(ends, start) - 1, bisect_left(ends, stop)):
        shift = spans[i].start - ends[i]
        first, last = max(start, ends[i]), min(stop, ends[i + 1])
        parts.append(_Span(spans[i].array, first + shift, last + shift))
    return _convert(type_, parts)


def _validity(spans: list[_Span]) -> NDArray[np.bool_] | None:
    if not any(span.array.may_have_nulls for span in spans):
        return None
    masks = [
        span.bits(0) if span.array.may_have_nulls else np.ones(span.stop - span.start, np.bool_)
        for span in spans
    ]
    return _join(masks, np.bool_)


def _join(arrays: list[NDArray[Any]], dtype: Any) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays or [np.empty(0, dtype)])


def _read_as_numpy(carrier: Any, type_: ArrowType, spans: list[_Span]) -> Input:
    """Text, decimals, times of day and extension types, as their own library converts them."""
    data, valid = np.asarray(carrier), _validity(spans)
    if data.dtype != object and (valid is not None or type_.children):
        raise _unsupported(type_)
    return Input(data, valid)


def _unsupported(type_: ArrowType) -> TypeError:
    name = "an extension" if type_.extension else "the"
    return TypeError(
        f"{name} Arrow type with the format {type_.format!r} is not supported; "
        "cast it to bools, integers, floats or times"
    )


def _convert(type_: ArrowType, spans: list[_Span]) -> Input:
    format, _, parameter = type_.format.partition(":")
    rows = sum(span.stop - span.start for span in spans)
    if type_.extension:
        raise _unsupported(type_)
    if format == "n":
        return Input(np.zeros(rows), np.zeros(rows, np.bool_))
    if format == "+r":
        runs = [_expand_runs(type_, span) for span in spans]
        return concatenate(runs) if runs else _convert(type_.children[1], [])
    if type_.dictionary is not None:
        return _read_dictionary(type_, type_.dictionary, spans)
    if format in _FIXED_WIDTH:
        return Input(_read_fixed_width(format, spans), _validity(spans), zoned=bool(parameter))
    if format in _TEXT:
        items = [item for span in spans for item in _read_text(format, span)]
        return Input(np.array(items, object), _validity(spans))

    if format == "+s":
        columns = [
            _by_value(_convert(child, [span.child(i) for span in spans]))
            for i, child in enumerate(type_.children)
        ]
        table = side_by_side(columns, rows)
    elif format == "+w":
        width = int(parameter)
        flat = _convert(type_.children[0], [span.child(0, width) for span in spans])
        shape = (rows, width, *flat.data.shape[1:])
        valid = None if flat.valid is None else flat.valid.reshape(shape)
        table = replace(flat, data=flat.data.reshape(shape), valid=valid)
    else:
        raise _unsupported(type_)
    if (valid := _validity(spans)) is None:
        return table
    whole_rows = np.broadcast_to(valid, table.data.shape[::-1]).T
    return replace(table, valid=both(table.valid, whole_rows))


def _by_value(column: Input) -> Input:
    return column if column.ordered else column.decoded()


def _read_fixed_width(format: str, spans: list[_Span]) -> NDArray[Any]:
    stored, meant = _FIXED_WIDTH[format]
    parts = [span.bits(1) if format == "b" else span.items(1, stored) for span in spans]
    return _join(parts, stored).astype(meant, copy=False)


def _read_text(format: str, span: _Span) -> list[Any]:
    if span.start == span.stop:
        return []
    valid = span.validity()
    rows = range(span.stop - span.start) if valid is None else np.flatnonzero(valid).tolist()
    items: list[Any] = [None] * (span.stop - span.start)
    if format.startswith("v"):  # a length, then the text itself if it is short, or else its place
        views = span.items(1, "V16")
        inline, fields = views.tobytes(), views.view("i4").reshape(-1, 4).tolist()
        for row in rows:
            length, _, buffer, start = fields[row]
            if length <= 12:
                items[row] = inline[16 * row + 4 : 16 * row + 4 + length]
            else:
                items[row] = span.array.buffer(2 + buffer, start, start + length).tobytes()
    else:
        offsets = span.items(1, "i8" if format.isupper() else "i4", extra=1)
        text = span.array.buffer(2, offsets[0], offsets[-1]).tobytes()
        ends = (offsets - offsets[0]).tolist()
        for row in rows:
            items[row] = text[ends[row] : ends[row + 1]]
    if format[-1] in "uU":
        return [None if item is None else item.decode() for item in items]
    return items


def _expand_runs(type_: ArrowType, span: _Span) -> Input:
    ends, values = (
        _by_value(_convert(child_type, [_all_of(child)]))
        for child_type, child in zip(type_.children, span.array.children, strict=True)
    )
    if values.categories is not None:
        raise _unsupported(type_)
    lengths = np.diff(ends.data.clip(span.start, span.stop), prepend=span.start)
    return values[np.repeat(np.arange(len(lengths)), lengths)]


def _read_dictionary(type_: ArrowType, value_type: ArrowType, spans: list[_Span]) -> Input:
    """Each chunk has a dictionary of its own, which may hold nulls and repeats."""
    if value_type.dictionary is not None or value_type.format.startswith("+"):
        raise _unsupported(value_type)
    empty = _convert(value_type, [])
    coded = [_read_fixed_width(type_.format, [span]) for span in spans]
    tables = [_convert(value_type, [_all_of(span.array.dictionary)]) for span in spans]
    valid = _validity(spans)
    if any(table.valid is not None for table in tables):
        known = [
            np.ones(len(codes), np.bool_) if table.valid is None else look_up(table.valid, codes)
            for table, codes in zip(tables, coded, strict=True)
        ]
        valid = both(valid, _join(known, np.bool_))
    if not type_.ordered and empty.data.dtype != object:
        parts = [look_up(table.data, codes) for table, codes in zip(tables, coded, strict=True)]
        return replace(empty, data=_join(parts, empty.data.dtype), valid=valid)

    categories, ranks = _unify(tables, empty.data.dtype, type_.ordered)
    if not all(np.array_equal(rank, np.arange(len(rank))) for rank in ranks):
        coded = [look_up(rank, codes) for rank, codes in zip(ranks, coded, strict=True)]
    return replace(
        empty,
        data=_join(coded, np.int32),
        valid=valid,
        categories=categories,
        ordered=type_.ordered,
    )


def _unify(
    tables: list[Input], dtype: np.dtype[Any], ordered: bool
) -> tuple[NDArray[Any], list[NDArray[Any]]]:
    """One list of categories in ascending order, and the place in it of each table's entries."""
    present = [table.data if table.valid is None else table.data[table.valid] for table in tables]
    keys = [_keys(entries) for entries in present]
    if ordered:
        longest = max(range(len(keys)), key=lambda i: len(set(keys[i])), default=None)
        entries = {} if longest is None else dict(zip(keys[longest], present[longest], strict=True))
    else:
        entries = {key: key for key in sorted(set().union(*keys))}
    places = {key: place for place, key in enumerate(entries)}
    ranks = []
    for table, its_keys in zip(tables, keys, strict=True):
        its_order = [places.get(key, -1) for key in dict.fromkeys(its_keys)]
        if ordered and any(a >= b for a, b in pairwise([-1, *its_order])):
            raise TypeError(
                "the chunks of this ordered dictionary declare different orders; "
                "give them one dictionary"
            )
        rank = np.zeros(len(table.data), np.min_scalar_type(-len(places) - 1))
        rank[... if table.valid is None else table.valid] = [places[key] for key in its_keys]
        ranks.append(rank)
    return np.array(list(entries.values()), dtype), ranks


def _keys(entries: NDArray[Any]) -> list[Any]:
    """Hashable stand-ins for the entries, under which a NaN equals itself."""
    keys = entries if entries.dtype == object else entries.view(f"u{entries.itemsize}")
    return list(keys.tolist())
