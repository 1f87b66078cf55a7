"""Arrow's extension types and dictionaries, and exports that contradict themselves."""

import ctypes
import math

import numpy as np
import pytest
from carriers import ArrayExporter, StreamExporter

import ctopk

pa = pytest.importorskip("pyarrow")


def tagged(storage, name):
    """A table whose one column has an extension type that pyarrow may not know."""
    field = pa.field("a", storage.type, metadata={"ARROW:extension:name": name})
    return pa.table([storage], pa.schema([field]))


def test_bool8_however_it_is_wrapped():
    storage = pa.array([0, -1, None, 2], pa.int8())
    columns = [tagged(storage, "arrow.bool8")]
    if hasattr(pa, "bool8"):
        flags = pa.ExtensionArray.from_storage(pa.bool8(), storage)
        columns += [
            flags,
            pa.chunked_array([flags[:1], flags[1:]]),
            pa.DictionaryArray.from_arrays([0, 1, 2, 3], flags),
            pa.FixedSizeListArray.from_arrays(flags, 1),
            pa.RunEndEncodedArray.from_arrays([1, 2, 3, 4], flags),
        ]
        assert ctopk.topk([1, 2, 3, 4], 3, where=flags).indices.tolist() == [3, 1, 4]
    for column in columns:
        values, indices = ctopk.topk(column, 4, None)
        assert indices.tolist() == [1, 3, 0, 2] and values.tolist() == [True, True, False, None]


class Reversed(pa.ExtensionType):
    def __init__(self):
        super().__init__(pa.int64(), "test.reversed")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage_type, serialized):
        return cls()


def test_other_extensions_are_refused_however_they_are_wrapped():
    array = pa.ExtensionArray.from_storage(Reversed(), pa.array([1, 2]))
    for column in (
        array,
        pa.chunked_array([array]),
        pa.table({"a": array}),
        tagged(array.storage, "test.reversed"),
        pa.DictionaryArray.from_arrays([0, 1], array),
    ):
        with pytest.raises(TypeError, match=r"extension type test\.reversed is not supported"):
            ctopk.topk(column, 1)


def test_uuids_are_labels_but_have_no_order():
    column = tagged(pa.array([b"b" * 16, b"a" * 16, b"b" * 16], pa.binary(16)), "arrow.uuid")
    assert ctopk.group_topk([1, 2, 3], column, 1).indices.tolist() == [1, 2]
    with pytest.raises(TypeError, match=r"arrow\.uuid is not supported"):
        ctopk.topk(column, 1, 0)


def test_what_has_both_protocols_may_hold_several_chunks():
    na = pytest.importorskip("nanoarrow")
    assert ctopk.topk(na.Array.from_chunks([[1, 2], [3]], na.int64()), 1).indices.tolist() == [2]


def test_nan_in_an_ordered_dictionary_follows_the_rule():
    entries = pa.array([5.0, math.nan, 1.0, -math.nan])
    column = pa.DictionaryArray.from_arrays([0, 1, 2, None, 3], entries, ordered=True)
    values, indices = ctopk.topk(column, 5)
    assert (
        indices.tolist() == [1, 4, 2, 0, 3] and repr(values.tolist()) == "[nan, nan, 1.0, 5.0, nan]"
    )
    assert ctopk.topk(column, 5, nan="last").indices.tolist() == [2, 0, 1, 3, 4]
    assert ctopk.topk(column, 3, nan="omit").indices.tolist() == [2, 0, 5]
    assert ctopk.group_topk(column, [0, 0, 1, 1, 1], 2, nan="omit").indices.tolist() == [0, 2]
    assert ctopk.group_topk(range(5), column, 1).labels.tolist() == [5.0, 1.0]


def test_chunks_that_share_a_dictionary_read_it_once(monkeypatch):
    coded = pa.array(list("cabcab")).dictionary_encode()
    column = pa.chunked_array(
        [coded[:2], coded[2:4], pa.array(["d"]).dictionary_encode(), coded[4:]]
    )
    read, column_of_arrow = [], ctopk._core.column_of_arrow
    monkeypatch.setattr(
        ctopk._core,
        "column_of_arrow",
        lambda *given: read.extend(given[1]) or column_of_arrow(*given),
    )
    assert ctopk.topk(column, 7).values.tolist() == list("dccbbaa")
    assert len(read) == 2


class ArrowArray(ctypes.Structure):
    pass


ArrowArray._fields_ = [
    *(
        (name, ctypes.c_int64)
        for name in ("length", "null_count", "offset", "n_buffers", "n_children")
    ),
    ("buffers", ctypes.POINTER(ctypes.c_void_p)),
    ("children", ctypes.POINTER(ctypes.POINTER(ArrowArray))),
]


class Altered(ArrayExporter):
    """Exports an array with some fields of its struct, or of a child's, changed."""

    def __init__(self, inner, child=None, **fields):
        self.inner, self.child, self.fields = inner, child, fields

    def __arrow_c_array__(self, requested_schema=None):
        schema, capsule = self.inner.__arrow_c_array__()
        prototype = ctypes.PYFUNCTYPE(ctypes.POINTER(ArrowArray), ctypes.py_object, ctypes.c_char_p)
        array = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"arrow_array")[0]
        for name, value in self.fields.items():
            setattr(array if self.child is None else array.children[self.child][0], name, value)
        return schema, capsule


def overwritten(array, at, value):
    """The array with one int32 of its second buffer changed."""
    np.frombuffer(array.buffers()[1], "i4")[at] = value
    return array


NUMBERS, LONG_TEXT = pa.array([1, 2, 3, 4]), ["more than twelve bytes"] * 2
PAIRS = pa.FixedSizeListArray.from_arrays(NUMBERS, 2)
RECORDS = pa.StructArray.from_arrays([NUMBERS, NUMBERS], ["a", "b"])
RUNS = pa.RunEndEncodedArray.from_arrays([2, 5], [7, 8])
CONTRADICTIONS = {
    "a short child of a list": lambda: Altered(PAIRS, 0, length=3),
    "an offset that is applied twice": lambda: Altered(PAIRS, offset=1),
    "a short field": lambda: Altered(RECORDS, 1, length=3),
    "more rows than the fields have": lambda: Altered(RECORDS, length=10**9),
    "a negative length": lambda: Altered(NUMBERS, length=-1),
    "a negative offset": lambda: Altered(NUMBERS, offset=-1),
    "more nulls than rows": lambda: Altered(pa.array([1, None]), null_count=3),
    "nulls without a validity": lambda: Altered(NUMBERS, null_count=1),
    "a missing buffer": lambda: Altered(NUMBERS, n_buffers=1),
    "text without its bytes": lambda: Altered(pa.array(["a"]), n_buffers=2),
    "runs that end early": lambda: Altered(RUNS, length=6),
    "a run without a value": lambda: Altered(RUNS, 1, length=1),
    "an index past the dictionary": lambda: pa.DictionaryArray.from_arrays(
        [0, 2], [5, 6], safe=False
    ),
    "a negative index": lambda: pa.DictionaryArray.from_arrays([0, -1], ["a"], safe=False),
    "offsets that fall": lambda: overwritten(pa.array(["a", "b", "c"]), 2, 0),
    "an offset past the last": lambda: overwritten(pa.array(["a", "b"]), 1, 10**9),
    "a view past its buffer": lambda: overwritten(pa.array(LONG_TEXT, pa.string_view()), 7, 10**9),
    "a view of no buffer": lambda: overwritten(pa.array(LONG_TEXT, pa.string_view()), 6, 5),
}


@pytest.mark.parametrize("name", CONTRADICTIONS)
def test_an_export_that_contradicts_itself_is_refused(name):
    for call in (ctopk.argsort, lambda a: ctopk.topk(a, 1)):
        with pytest.raises(ValueError, match="contradicts itself"):
            call(CONTRADICTIONS[name]())


def test_what_lies_under_a_null_may_be_anything():
    views = overwritten(pa.array([LONG_TEXT[0], None], pa.string_view()), 4, 10**9)
    codes = overwritten(pa.array([0, None], pa.int32()), 1, -7)
    coded = pa.DictionaryArray.from_arrays(codes, LONG_TEXT[:1])
    for column in (views, StreamExporter(pa.chunked_array([coded]))):
        assert repr(ctopk.topk(column, 2).values.tolist()) == repr([LONG_TEXT[0], math.nan])
