"""The numbering of texts and objects that repeat: in slots, by a memo, by threads, by identity."""

import ctypes

import numpy as np
import pytest
from arrays import seeded
from memory import peak_memory

import ctopk
from ctopk import _core
from ctopk._inputs import repeats, shares
from ctopk._inputs.keys import rankable_lazily
from ctopk._inputs.read import recognize

pa = pytest.importorskip("pyarrow")


def _texts(column):
    return rankable_lazily(recognize(column)).items


def _assert_numbered(numbered, items):
    codes, distinct = numbered
    firsts = {item: code for code, item in enumerate(dict.fromkeys(items))}
    assert distinct.objects(False).tolist() == list(firsts)
    assert codes.tolist() == [firsts[item] for item in items]


def test_texts_that_differ_in_any_one_byte_or_in_size_alone():
    words = [bytes(size) for size in range(60)]
    words += [bytes(i) + b"\x80" + bytes(size - i - 1) for size in range(60) for i in range(size)]
    items = [words[i] for i in seeded().permutation(3 * len(words)) % len(words)]
    for type_ in (pa.binary(), pa.large_binary(), pa.binary_view()):
        _assert_numbered(_texts(pa.array(items, type_)).number(), items)
    _assert_numbered(_texts(items).number(), items)
    for size in (1, 8, 23, 24, 25, 33):
        some = [item for item in items if len(item) == size]
        fixed = np.frombuffer(b"".join(some), f"V{size}")
        _assert_numbered(_core.texts_of_array(fixed).number(), some)
        _assert_numbered(_core.texts_of_array(fixed[::-2]).number(), some[::-2])


def _views(buffers, places, sizes, valid=None):
    """Views of (buffer, offset) places. The bytes after a short text, in its view, are not zero."""
    views = np.zeros((len(sizes), 4), np.int32)
    views[:, 0], views[:, 2:] = sizes, places
    items = [buffers[b][at : at + size] for (b, at), size in zip(places, sizes, strict=True)]
    for row in np.flatnonzero(sizes <= 12):
        views[row, 1:] = np.frombuffer(items[row].ljust(12, bytes([row % 256])), np.int32)
    if valid is not None:
        items = [item if shown else b"" for item, shown in zip(items, valid, strict=True)]
    return items, views


def _export(views, buffers, valid=None):
    """Each buffer comes with a first row that is all of it, and the views replace empty ones."""
    type_, hidden = pa.binary_view(), None if valid is None else ~valid
    empty = pa.array([b""] * len(views), type_, mask=hidden)
    column = pa.concat_arrays([*(pa.array([buffer], type_) for buffer in buffers), empty])
    address = column.buffers()[1].address + 16 * len(buffers)
    ctypes.memmove(address, views.ctypes.data, views.nbytes)
    return column[len(buffers) :]


@pytest.mark.parametrize("nulls", [False, True])
def test_views_that_share_and_overlap_their_bytes(nulls):
    rng, n = seeded(), 30_000
    buffers = [rng.bytes(900), b"ab" * 450, rng.bytes(900)]
    places = np.stack([rng.integers(0, 3, n), rng.integers(0, 900 - 40, n, endpoint=True)], 1)
    valid = rng.random(n) < 0.9 if nulls else None
    items, views = _views(buffers, places, rng.choice([0, 5, 12, 13, 14, 30, 40], n), valid)
    if nulls:
        views[~valid] = rng.integers(-(2**31), 2**31, (np.count_nonzero(~valid), 4))
    texts = _texts(_export(views, buffers, valid))
    _assert_numbered(texts.number(), items)
    _assert_numbered(texts.number(777, 20_001), items[777:20_001])


@pytest.mark.parametrize(
    "view", [(13, 0, 1, 0), (13, 0, -1, 0), (13, 0, 0, 10**6), (13, 0, 0, -1), (-1, 0, 0, 0)]
)
def test_a_memo_lets_no_view_reach_outside_its_buffer(view):
    views = np.array([(20, 0, 0, 0)] * 5000 + [view], np.int32)
    with pytest.raises(ValueError, match="outside its buffer"):
        _texts(_export(views, [bytes(20)])).number()


@pytest.mark.parametrize(("rows", "has_memo"), [(300_000, True), (200_000, False)])
def test_a_memo_is_made_only_if_rows_must_share_bytes(rows, has_memo):
    texts = _texts(_export(np.tile(np.int32([20, 0, 0, 0]), (rows, 1)), [bytes(1_000_000)]))
    assert (peak_memory(texts.number) > 1_000_000) == has_memo


@pytest.mark.parametrize("distinct", [1, 300, 70_000])
def test_threads_share_the_texts(distinct, monkeypatch):
    monkeypatch.setattr(shares, "_ROWS_FOR_A_THREAD", 1000)
    joined, join = [], _core.join_texts
    monkeypatch.setattr(_core, "join_texts", lambda parts: joined.append(len(parts)) or join(parts))
    items = [b"label %d" % i for i in np.sort(seeded().integers(0, distinct, 200_000))]
    column = pa.chunked_array([items[:10], items[10:150_000], items[150_000:]])
    for threads in (1, 2, 7):
        _assert_numbered(repeats.number_texts(_texts(column), threads), items)
    ctopk.group_topk(np.zeros(len(items)), column, 1, threads=3)
    ctopk.frame.topk({"label": column}, 1, "label", per="label", threads=4)
    assert joined == [2, 7, 3, 4]


@pytest.mark.parametrize(
    "objects",
    [
        ["b", "".join(["a", "a"]), "aa", None, float("nan"), ""],
        [2, 2.0, -1, 10**30, None],
        [(1, "x"), (0, "y"), (1, "x"), None],
    ],
)
def test_rows_that_hold_the_same_objects_are_read_once(objects):
    rng = seeded()
    column = np.fromiter(objects, object)[rng.integers(0, len(objects), 10_000)][::2]
    assert len(repeats.number_objects(column)[1]) <= len(objects)
    values = rng.random(len(column))
    best = ctopk.group_topk(values, column, 2)
    labels = sorted({label for label in objects if label is not None and label == label})
    assert best.labels.tolist() == labels
    for label, start in zip(labels, best.offsets, strict=False):
        rows = [row for row in np.argsort(-values).tolist() if column[row] == label]
        assert best.indices[start : start + 2].tolist() == rows[:2]
    assert repeats.number_objects(np.arange(1000, 9000).astype(object)) is None
