"""Takes rows of any pyarrow column, in time and memory that follow the result.

Arrow's own `take` joins the chunks first, and knows no views or runs. So it is asked only for one
chunk at a time, of a *plain* type: one that holds its values by itself, end to end. The other types
are taken apart here, down to their plain children.

The rows may not fit one array, as when its offsets or the indices of its dictionary are too narrow.
They are then halved until they do.
"""

from __future__ import annotations

import sys
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs.forms import ranges

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator

    from numpy.typing import NDArray

    Numbers = NDArray[np.int64]

# Joining the chunks first is faster for a column of so few bytes, or for one number in so many.
_FEW_BYTES = 1 << 20
_MANY = 8
# A dictionary of up to this length keeps the entries that the rows do not use.
_SHORT_DICTIONARY = 4096
# From this length on, a slice for each list costs less than an index for each item.
_LONG_LIST = 64
# Views may keep alive this many bytes for each that they show.
_BYTES_FOR_EACH_VIEWED = 4
_LONGEST_IN_A_VIEW = 12


@dataclass
class _Picks:
    """For each row of a result, the number of a chunk and a row of that."""

    chunks: Numbers
    rows: Numbers
    detaches: bool  # whether the result must not keep much else of the chunks alive

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, some: Any) -> _Picks:
        return _Picks(self.chunks[some], self.rows[some], self.detaches)

    def in_children(self, rows: Numbers) -> _Picks:
        return _Picks(self.chunks, rows, self.detaches)

    @cached_property
    def parts(self) -> list[tuple[int, Numbers, Numbers]]:
        """Each chunk that is picked from, with its rows and their places in the result."""
        order = _core.argsort_of_array(self.chunks, 0, False, "last", None, 1)
        cuts = np.flatnonzero(np.diff(self.chunks[order])) + 1
        return [
            (int(self.chunks[places[0]]) if len(places) else 0, self.rows[places], places)
            for places in np.split(order, cuts)
        ]

    @cached_property
    def places_among_parts(self) -> Numbers:
        places = np.empty(len(self), np.int64)
        places[np.concatenate([part[2] for part in self.parts])] = np.arange(len(self))
        return places

    def read(self, chunks: list[Any], reader: Callable[..., Any], dtype: Any) -> NDArray[Any]:
        """What `reader(chunk, rows)` gives, in the order of the result."""
        found = np.empty(len(self), dtype)
        for i, rows, places in self.parts if len(self) else ():
            found[places] = reader(chunks[i], rows)
        return found


def _starts_of(arrays: list[Any]) -> Numbers:
    """Where each array starts if they lie end to end, and where the last one stops."""
    return _core.offsets_of(np.array(list(map(len, arrays)), np.int64))


def _locate(rows: Numbers, starts: Numbers, detaches: bool) -> _Picks:
    chunks = starts.searchsorted(rows, "right") - 1
    return _Picks(chunks, rows - starts[chunks], detaches)


def of_table(table: Any, rows: Numbers, detaches: bool = False) -> Any:
    """Rows of a Table or a RecordBatch."""
    arrow, schema = sys.modules["pyarrow"], table.schema
    is_one_batch = isinstance(table, arrow.RecordBatch) or len(table.to_batches()) == 1
    if is_one_batch and all(map(is_plain, schema.types)) and len(schema):
        return table.take(arrow.array(rows))
    return type(table).from_arrays(list(of_columns(table.columns, rows, detaches)), schema=schema)


def of_column(column: Any, rows: Numbers) -> Any:
    """Rows of an Array or a ChunkedArray."""
    return next(of_columns([column], rows))


def of_columns(columns: Iterable[Any], rows: Numbers, detaches: bool = False) -> Iterator[Any]:
    arrow = sys.modules["pyarrow"]
    indices, starts, picks = arrow.array(rows), np.empty(0, np.int64), None
    for column in columns:
        if (taken := _by_arrow(column, indices, detaches)) is not None:
            yield taken
            continue
        chunks = [column] if isinstance(column, arrow.Array) else column.chunks
        earlier, starts = starts, _starts_of(chunks)
        if picks is None or not np.array_equal(starts, earlier):  # most columns are cut alike
            picks = _locate(rows, starts, detaches)
        arrays = _in_halves(chunks, picks) if chunks else []
        if not isinstance(column, arrow.Array):
            yield arrow.chunked_array(arrays, column.type)
        elif len(arrays) == 1:
            yield arrays[0]
        else:
            raise ValueError(
                f"these rows do not fit one array of {column.type}; pass a Table, or a ChunkedArray"
            )


def suits_arrow(column: Any, detaches: bool = False) -> bool:
    """Whether Arrow's own `take` serves for any rows. It shares a dictionary."""
    if getattr(column, "num_chunks", 1) != 1:
        return is_plain(column.type) and 0 < column.nbytes <= _FEW_BYTES
    is_dictionary = sys.modules["pyarrow"].types.is_dictionary(column.type)
    return not detaches if is_dictionary else is_plain(column.type)


def _by_arrow(column: Any, indices: Any, detaches: bool) -> Any | None:
    """The rows, if Arrow's own `take` copies little else."""
    if suits_arrow(column, detaches):
        return column.take(indices)
    arrow = sys.modules["pyarrow"]
    share = _MANY if arrow.types.is_primitive(column.type) else 1
    if len(indices) * share >= len(column) > 0 and is_plain(column.type):
        with suppress(arrow.ArrowInvalid, arrow.ArrowCapacityError):
            return column.take(indices)
    return None


def _in_halves(chunks: list[Any], picks: _Picks) -> list[Any]:
    arrow = sys.modules["pyarrow"]
    try:
        return [_take(chunks, picks)]
    except (OverflowError, arrow.ArrowInvalid, arrow.ArrowCapacityError):
        if len(picks) <= 1:
            raise
    half = len(picks) // 2
    return _in_halves(chunks, picks[:half]) + _in_halves(chunks, picks[half:])


def is_plain(type_: Any) -> bool:
    """Other types are taken apart by recursion, so their depth has a limit."""
    level, special, depth, found = [type_], _takers()[0], 0, False
    if not type_.num_fields:
        return type_.id not in special
    while level:
        found = found or any(one.id in special for one in level)
        _core.check_depth(depth * found)
        level = [one.field(i).type for one in level for i in range(one.num_fields)]
        depth += 1
    return not found


def _take(chunks: list[Any], picks: _Picks) -> Any:
    """One array, from at least one chunk."""
    type_ = chunks[0].type
    if is_plain(type_):
        return _of_plain(chunks, picks)
    special, containers = _takers()
    return (special.get(type_.id) or containers[type_.id])(type_, chunks, picks)


@cache
def _takers() -> tuple[dict[int, Any], dict[int, Any]]:
    """By a type's id: for those that are never plain, and those that are if their fields are."""
    arrow = sys.modules["pyarrow"]
    byte = arrow.int8()
    special = {
        arrow.string_view(): _of_views,
        arrow.binary_view(): _of_views,
        arrow.dictionary(byte, byte): _of_dictionary,
        arrow.run_end_encoded(arrow.int16(), byte): _of_runs,
        arrow.list_view(byte): _of_list_views,
        arrow.large_list_view(byte): _of_list_views,
        arrow.sparse_union([]): _of_union,
        arrow.dense_union([]): _of_union,
    }
    containers = {
        arrow.struct([]): _of_struct,
        arrow.list_(byte, 1): _of_fixed_lists,
        arrow.list_(byte): _of_lists,
        arrow.large_list(byte): _of_lists,
        arrow.map_(byte, byte): _of_lists,
    }
    by_id = {type_.id: taker for type_, taker in special.items()}
    by_id[arrow.fixed_shape_tensor(byte, [1]).id] = _of_extension  # all of them have one id
    return by_id, {type_.id: taker for type_, taker in containers.items()}


def _of_plain(chunks: list[Any], picks: _Picks) -> Any:
    if len(picks.parts) == 1:
        return chunks[picks.parts[0][0]].take(picks.rows)
    pieces = (chunks[i].take(rows) for i, rows, _ in picks.parts)
    return sys.modules["pyarrow"].concat_arrays(pieces).take(picks.places_among_parts)


# ---- Buffers ----


def _integers(chunks: list[Any], picks: _Picks, buffer: int, dtype: Any, shift: int = 0) -> Numbers:
    """The integer that each row has in a buffer, or the one `shift` rows on."""

    def read(chunk: Any, rows: Numbers) -> Any:
        count = chunk.offset + len(chunk) + shift
        return np.frombuffer(chunk.buffers()[buffer], dtype, count)[rows + (chunk.offset + shift)]

    return picks.read(chunks, read, np.int64)


def _validity(chunks: list[Any], picks: _Picks) -> NDArray[np.bool_]:
    def read(chunk: Any, rows: Numbers) -> Any:
        bits, at = chunk.buffers()[0], rows + chunk.offset
        return not bits or np.frombuffer(bits, np.uint8)[at >> 3] >> (at & 7) & 1

    return picks.read(chunks, read, np.bool_)


def _as_buffer(numbers: Numbers, dtype: Any, most: int = 0) -> Any:
    if max(most, numbers.max(initial=0)) > np.iinfo(dtype).max:
        raise OverflowError(f"a row is too large for Arrow's offsets of {np.dtype(dtype)}")
    return sys.modules["pyarrow"].py_buffer(numbers.astype(dtype))


def _assemble(type_: Any, valid: NDArray[np.bool_], buffers: list[Any], children: list[Any]) -> Any:
    arrow = sys.modules["pyarrow"]
    bits = None if valid.all() else arrow.py_buffer(np.packbits(valid, bitorder="little"))
    return arrow.Array.from_buffers(type_, len(valid), [bits, *buffers], children=children)


def identity(array: Any) -> object:
    """Equal for arrays that show the same memory in the same way."""
    return _core.import_arrow(array)[1][0].identity


def _distinct(arrays: dict[int, Any], chunks: int) -> tuple[list[Any], Numbers]:
    """List the children of some chunks once each, the longest first, and find each chunk's."""
    numbers = np.zeros(chunks, np.int64)
    found: dict[object, tuple[int, Any]] = {}
    for i, array in sorted(arrays.items(), key=lambda item: -len(item[1])):
        numbers[i] = found.setdefault(identity(array), (len(found), array))[0]
    return [array for _, array in found.values()], numbers


# ---- The types that are not plain ----


def _of_extension(type_: Any, chunks: list[Any], picks: _Picks) -> Any:
    return type_.wrap_array(_take([chunk.storage for chunk in chunks], picks))


def _of_views(type_: Any, chunks: list[Any], picks: _Picks) -> Any:
    """A view is four integers: a length, and then the text, or else a prefix, a buffer and a place.

    The result lists only the buffers that it points into, or copies texts that fill few of them.
    """

    def read_views(chunk: Any, rows: Numbers) -> Any:
        count = chunk.offset + len(chunk)
        return np.frombuffer(chunk.buffers()[1], "V16", count)[rows + chunk.offset]

    def read_texts(chunk: Any, rows: Numbers) -> NDArray[Any]:
        exported, (array,) = _core.import_arrow(chunk)
        span = (array, array.offset, array.offset + array.length)
        return _core.column_of_arrow(exported.format, [span]).take(rows).bytes()  # type: ignore[union-attr]

    arrow, valid = sys.modules["pyarrow"], _validity(chunks, picks)
    views = picks.read(chunks, read_views, "V16").view(np.int32).reshape(-1, 4)
    views[~valid] = 0
    long = np.flatnonzero(views[:, 0] > _LONGEST_IN_A_VIEW)
    buffers, numbers = _buffers_of_views(chunks, picks.chunks[long], views[long, 2])
    views[long, 2] = numbers
    if sum(map(len, buffers)) <= _BYTES_FOR_EACH_VIEWED * views[:, 0].sum(dtype=np.int64):
        with suppress(ValueError):  # early versions take no list of buffers
            return _assemble(type_, valid, [arrow.py_buffer(views.reshape(-1)), *buffers], [])
    return arrow.array(picks.read(chunks, read_texts, object), type_, ~valid)


def _buffers_of_views(
    chunks: list[Any], owners: Numbers, own: NDArray[Any]
) -> tuple[list[Any], Any]:
    """List the buffers that some views point into once each, and give each view's new number."""
    named = owners << 32 | own
    codes, firsts = _core.ranks_of([_core.column_of_numbers(named)])
    distinct, numbers = named[firsts], np.zeros(len(firsts), np.int32)
    found: dict[object, tuple[int, Any]] = {}
    for owner, places in groupby(range(len(distinct)), lambda place: distinct[place] >> 32):
        buffers = chunks[owner].buffers()[2:]
        for place in places:
            buffer = buffers[distinct[place] & 0xFFFFFFFF]
            memory = buffer.address, buffer.size
            numbers[place] = found.setdefault(memory, (len(found), buffer))[0]
    return [buffer for _, buffer in found.values()], numbers[codes]


def _of_runs(type_: Any, chunks: list[Any], picks: _Picks) -> Any:
    def find_runs(chunk: Any, rows: Numbers) -> Any:
        ends = chunk.run_ends.to_numpy()
        return ends.searchsorted((rows + chunk.offset).astype(ends.dtype), "right")

    arrow = sys.modules["pyarrow"]
    runs = picks.in_children(picks.read(chunks, find_runs, np.int64))
    lasts = np.flatnonzero(np.diff(runs.rows, append=-1) | np.diff(runs.chunks, append=-1))
    ends = arrow.array(lasts + 1).cast(type_.run_end_type)  # which raises if they do not fit
    values = _take([chunk.values for chunk in chunks], runs[lasts])
    return arrow.Array.from_buffers(type_, len(picks), [None], 0, children=[ends, values])


def _of_struct(type_: Any, chunks: list[Any], picks: _Picks) -> Any:
    fields = [_take([chunk.field(i) for chunk in chunks], picks) for i in range(type_.num_fields)]
    return _assemble(type_, _validity(chunks, picks), [], fields)


def _of_union(type_: Any, chunks: list[Any], picks: _Picks) -> Any:
    codes = _integers(chunks, picks, 1, np.int8)
    buffers, picks_of = [_as_buffer(codes, np.int8)], [picks] * type_.num_fields
    if type_.mode == "dense":
        members = picks.in_children(_integers(chunks, picks, 2, np.int32))
        offsets, picks_of = np.zeros(len(picks), np.int64), []
        for code in type_.type_codes:
            places = np.flatnonzero(codes == code)
            offsets[places] = np.arange(len(places))
            picks_of.append(members[places])
        buffers.append(_as_buffer(offsets, np.int32))
    fields = [_take([chunk.field(i) for chunk in chunks], its) for i, its in enumerate(picks_of)]
    return _assemble(type_, np.ones(len(picks), np.bool_), buffers, fields)


def _items(children: list[Any], lists: _Picks, lengths: Numbers) -> Any:
    """The items of some lists, end to end. `lists` picks the first of each."""
    if lengths.sum() > _LONG_LIST * len(lengths) and is_plain(children[0].type):
        spans = zip(lists.chunks.tolist(), lists.rows.tolist(), lengths.tolist(), strict=True)
        return sys.modules["pyarrow"].concat_arrays(children[i].slice(*span) for i, *span in spans)
    rows, _ = ranges(lists.rows, lengths)
    return _take(children, _Picks(lists.chunks.repeat(lengths), rows, lists.detaches))


def _width_of_offsets(type_: Any) -> type:
    types = sys.modules["pyarrow"].types
    return np.int64 if types.is_large_list(type_) or types.is_large_list_view(type_) else np.int32


def _of_fixed_lists(type_: Any, chunks: list[Any], picks: _Picks) -> Any:
    rows = picks.read(chunks, lambda chunk, rows: rows + chunk.offset, np.int64)
    lengths = np.full(len(picks), type_.list_size, np.int64)
    items = _items([chunk.values for chunk in chunks], picks.in_children(rows * lengths), lengths)
    return _assemble(type_, _validity(chunks, picks), [], [items])


def _of_lists(type_: Any, chunks: list[Any], picks: _Picks) -> Any:
    width, valid = _width_of_offsets(type_), _validity(chunks, picks)
    starts = _integers(chunks, picks, 1, width)
    lengths = (_integers(chunks, picks, 1, width, shift=1) - starts) * valid
    offsets = _as_buffer(_core.offsets_of(lengths), width)
    items = _items([chunk.values for chunk in chunks], picks.in_children(starts), lengths)
    return _assemble(type_, valid, [offsets], [items])


def _of_list_views(type_: Any, chunks: list[Any], picks: _Picks) -> Any:
    """Lists may overlap, as sliding windows do. Each stretch that they cover is taken once."""
    width, valid = _width_of_offsets(type_), _validity(chunks, picks)
    starts, lengths = (_integers(chunks, picks, buffer, width) * valid for buffer in (1, 2))
    children, child_of = _distinct({i: chunks[i].values for i, *_ in picks.parts}, len(chunks))
    # As if the children lay end to end, with a gap after each.
    firsts = _starts_of(children) + np.arange(len(children) + 1)
    lists = _Picks(child_of[picks.chunks], starts, picks.detaches)
    order = np.argsort(starts + firsts[lists.chunks])
    lists = lists[order]
    begins = lists.rows + firsts[lists.chunks]
    reach = np.maximum.accumulate(begins + lengths[order])
    opens = begins > np.append(-1, reach[:-1])
    sizes = reach[np.roll(opens, -1)] - begins[opens]
    stretches, offsets = _core.offsets_of(sizes), np.empty(len(picks), np.int64)
    offsets[order] = begins + (stretches[:-1] - begins[opens])[opens.cumsum() - 1]
    buffers = [_as_buffer(offsets, width, stretches[-1]), _as_buffer(lengths, width)]
    return _assemble(type_, valid, buffers, [_items(children, lists[opens], sizes)])


def _of_dictionary(type_: Any, chunks: list[Any], picks: _Picks) -> Any:
    """The longest dictionary declares any order, so its entries come first, and stay whole."""
    arrow = sys.modules["pyarrow"]
    wanted = range(len(chunks)) if type_.ordered else [part[0] for part in picks.parts]
    tables, table_of = _distinct({i: chunks[i].dictionary for i in wanted}, len(chunks))
    is_kept = type_.ordered or len(tables[0]) <= max(len(picks), _SHORT_DICTIONARY)
    if len(tables) == 1 and (is_kept or not picks.detaches):
        indices = _of_plain([chunk.indices for chunk in chunks], picks)
        return arrow.DictionaryArray.from_buffers(type_, len(picks), indices.buffers(), tables[0])

    valid, stored = _validity(chunks, picks), np.dtype(str(type_.index_type))
    starts = _starts_of(tables)
    used = (_integers(chunks, picks, 1, stored) + starts[table_of[picks.chunks]])[valid]
    for kept in (len(tables[0]), 0) if is_kept else (0,):
        distinct, places = np.unique(np.append(used, np.arange(kept)), return_inverse=True)
        entries, codes = _without_repeats(_take(tables, _locate(distinct, starts, picks.detaches)))
        if len(entries) - 1 <= np.iinfo(stored).max:
            break
    indices = np.zeros(len(picks), np.int64)
    indices[valid] = codes[places[: len(used)]]
    buffers = _assemble(type_.index_type, valid, [_as_buffer(indices, stored)], []).buffers()
    return arrow.DictionaryArray.from_buffers(type_, len(picks), buffers, entries)


def _without_repeats(entries: Any) -> tuple[Any, NDArray[Any]]:
    """The first of each set of equal entries, and the place of each entry among those."""
    if not entries.type.num_fields and _takers()[0].get(entries.type.id) in (None, _of_views):
        with suppress(NotImplementedError):  # a repeat only takes room
            encoded = entries.dictionary_encode("encode")
            codes = encoded.indices.to_numpy()
            return of_column(entries, _core.ranks_of([_core.column_of_numbers(codes)])[1]), codes
    return entries, np.arange(len(entries))
