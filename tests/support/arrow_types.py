"""Random Arrow types, and valid arrays of them that use each liberty of the format."""

import itertools
from decimal import Decimal

import numpy as np
import pytest
from arrays import pick
from carriers import draw

pa = pytest.importorskip("pyarrow")

# Some earlier versions misread slices of sparse unions, and abort in a full validation.
IS_RECENT = int(pa.__version__.split(".")[0]) >= 27
WORDS = ["", "a", "é", "twelve bytes", *(f"a text that no view can hold, {i}" for i in range(150))]
LEAVES = {
    pa.bool_(): [False, True],
    pa.int8(): list(range(-9, 9)),
    pa.uint64(): [0, 2**63, 2**64 - 1],
    pa.float64(): [-1.5, 0.0, 0.25, 1e300],
    pa.date32(): list(range(200)),
    pa.decimal128(30, 1): [Decimal(i * 10**20) for i in range(-3, 4)],
    pa.string(): WORDS,
    pa.large_string(): WORDS,
    pa.string_view(): WORDS,
    pa.binary_view(): [word.encode() for word in WORDS],
    pa.binary(2): [b"ab", b"\0\0"],
    pa.null(): [None],
}


class Tagged(pa.ExtensionType):
    def __init__(self, storage):
        super().__init__(storage, "tests.tagged")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, _):
        return cls(storage)


def key_type(rng, depth=2):
    """One that has an order."""
    if depth == 0 or rng.random() < 0.3:
        return pick(rng, list(LEAVES))
    return _encoded(rng, key_type(rng, depth - 1))


def label_type(rng):
    fields = [(name, key_type(rng)) for name in "ab"]
    return pa.struct(fields) if rng.random() < 0.4 else key_type(rng)


def _encoded(rng, inner):
    if rng.random() < 0.5 or pa.types.is_run_end_encoded(inner):
        return pa.dictionary(pick(rng, [pa.int8(), pa.uint8(), pa.int32(), pa.uint64()]), inner)
    return pa.run_end_encoded(pick(rng, [pa.int16(), pa.int32(), pa.int64()]), inner)


def any_type(rng, depth=3):
    if depth == 0:
        return pick(rng, [pa.string_view(), *LEAVES])
    inner = any_type(rng, rng.integers(depth))
    fields = [pa.field("a", inner), pa.field("b", any_type(rng, depth - 1))]
    return pick(rng, [
        pa.struct(fields), pa.list_(fields[0]), pa.large_list(inner), pa.list_view(inner),
        pa.large_list_view(inner), pa.list_(inner, int(rng.integers(3))), pa.map_(pa.int8(), inner),
        pa.union(fields, "sparse" if IS_RECENT else "dense", [5, 2]), _encoded(rng, inner),
        pa.dense_union(fields, [5, 2]), _encoded(rng, inner),
        pa.dictionary(pa.int8(), inner, ordered=True),
        inner if isinstance(inner, Tagged) else Tagged(inner),
    ])  # fmt: skip


def array_of(rng, type_, n, nulls=0.2):
    """Returns a slice of a longer array, and its values in Python."""
    before, after = rng.choice([0, 1, 11], 2).tolist()
    array, items = _whole(rng, type_, before + n + after, nulls * (rng.random() < 0.7))
    return array.slice(before, n), items[before : before + n]


def column_of(rng, type_, lengths):
    """Chunks of these lengths, which are slices of one array or else have nothing in common."""
    if rng.random() < 0.3:
        array, items = array_of(rng, type_, sum(lengths))
        cuts = itertools.pairwise(np.cumsum([0, *lengths]).tolist())
        return pa.chunked_array([array.slice(i, j - i) for i, j in cuts], type_), items
    parts = [array_of(rng, type_, length) for length in lengths]
    return pa.chunked_array([part[0] for part in parts], type_), [
        x for part in parts for x in part[1]
    ]


def _buffer(numbers, dtype):
    return pa.py_buffer(np.array(numbers, dtype))


def _whole(rng, type_, n, nulls):
    types = pa.types
    if isinstance(type_, Tagged):
        storage, items = _whole(rng, type_.storage_type, n, nulls)
        return pa.ExtensionArray.from_storage(type_, storage), items
    if type_ in list(LEAVES):
        array = pa.array(draw(rng, LEAVES[type_], n, nulls), type_)
        return array, array.to_pylist()
    if types.is_dictionary(type_):
        entries, values = array_of(rng, type_.value_type, pick(rng, [1, 5, 100]), nulls)
        codes = draw(rng, range(len(values)), n, nulls)
        indices = pa.array(codes, type_.index_type)
        array = pa.DictionaryArray.from_buffers(type_, n, indices.buffers(), entries)
        return array, [None if code is None else values[code] for code in codes]
    if types.is_run_end_encoded(type_):
        ends = [*(np.flatnonzero(rng.random(n) < 0.4) + 1).tolist(), n + 1]
        runs, values = array_of(rng, type_.value_type, len(ends), nulls)
        children = [pa.array(ends, type_.run_end_type), runs]
        array = pa.Array.from_buffers(type_, n, [None], 0, children=children)
        return array, [values[run] for run in np.searchsorted(ends, np.arange(n), "right")]
    buffers, children, items = (_union if types.is_union(type_) else _container)(rng, type_, n)
    valid = rng.random(n) >= (0 if types.is_union(type_) else nulls)
    bits = None if valid.all() else pa.py_buffer(np.packbits(valid, bitorder="little"))
    array = pa.Array.from_buffers(type_, n, [bits, *buffers], children=children)
    return array, [item if is_valid else None for item, is_valid in zip(items, valid, strict=True)]


def _union(rng, type_, n):
    members = rng.integers(2, size=n)
    rows = np.arange(n) if type_.mode == "sparse" else np.sort(rng.integers(n + 1, size=n))
    children, values = zip(*(array_of(rng, field.type, n + 1) for field in type_), strict=True)
    buffers = [_buffer(np.take(type_.type_codes, members), "i1"), _buffer(rows, "i4")]
    items = [values[member][row] for member, row in zip(members, rows, strict=True)]
    return buffers[: type_.num_buffers - 1], list(children), items


def _container(rng, type_, n):
    types = pa.types
    if types.is_struct(type_):
        children, values = zip(*(array_of(rng, field.type, n) for field in type_), strict=True)
        return [], list(children), [{"a": a, "b": b} for a, b in zip(*values, strict=True)]
    width = "i8" if types.is_large_list(type_) or types.is_large_list_view(type_) else "i4"
    lengths = rng.integers(4, size=n)
    if types.is_fixed_size_list(type_):
        lengths, offsets, buffers = [type_.list_size] * n, np.arange(n) * type_.list_size, []
    elif types.is_list_view(type_) or types.is_large_list_view(type_):
        offsets = rng.integers(n + 1, size=n)
        buffers = [_buffer(offsets, width), _buffer(lengths, width)]
    else:
        offsets = np.cumsum([2, *lengths])
        buffers = [_buffer(offsets, width)]
    count = int(max(offsets, default=0)) + 3
    if types.is_map(type_):
        keys, (mapped, values) = (
            [i % 100 for i in range(count)],
            array_of(rng, type_.item_type, count),
        )
        fields = [pa.array(keys, pa.int8()), mapped]
        child = pa.Array.from_buffers(type_.field(0).type, count, [None], children=fields)
        values = list(zip(keys, values, strict=True))
    else:
        child, values = array_of(rng, type_.value_type, count)
    return (
        buffers,
        [child],
        [values[i : i + size] for i, size in zip(offsets, lengths, strict=False)],
    )
