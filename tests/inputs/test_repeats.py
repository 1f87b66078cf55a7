"""Texts and objects that repeat, as labels: in each layout, on threads, and by identity."""

import ctypes

import numpy as np
import pytest
from arrays import seeded

import ctopk
from ctopk._inputs import objects

pa = pytest.importorskip("pyarrow")


def _assert_grouped(column, items, threads=1):
    """Both as labels, and as the values whose ranks `segment_topk` selects among."""
    n, rows_of = len(items), {}
    for row, item in enumerate(items):
        rows_of.setdefault(item, []).append(row)
    nulls, labels = rows_of.pop(None, []), sorted(rows_of)
    rows = [row for label in labels for row in rows_of[label]]
    best = ctopk.group_topk(np.zeros(n), column, n, threads=threads)
    assert best.labels.tolist() == labels and best.indices.tolist() == rows
    assert np.diff(best.offsets).tolist() == [len(rows_of[label]) for label in labels]
    assert ctopk.segment_topk(column, [0, n], n, False).indices.tolist() == rows + nulls
    assert ctopk.argsort(column, threads=threads).tolist() == rows + nulls


def test_texts_that_differ_in_any_one_byte_or_in_size_alone():
    words = [bytes(size) for size in range(60)]
    words += [bytes(i) + b"\x80" + bytes(size - i - 1) for size in range(60) for i in range(size)]
    items = [words[i] for i in seeded().permutation(3 * len(words)) % len(words)]
    for longest in (12, 20, 59):
        some = [item for item in items if len(item) <= longest]
        for type_ in (pa.binary(), pa.large_binary(), pa.binary_view()):
            _assert_grouped(pa.array(some, type_), some)
        _assert_grouped(some, some)
    for size in (1, 8, 12, 13, 23, 24, 25, 33):
        some = [item for item in items if len(item) == size]
        _assert_grouped(pa.array(some, pa.binary(size)), some)
        fixed = np.frombuffer(b"".join(some), f"S{size}")[::-2]
        _assert_grouped(fixed, fixed.tolist())


def test_texts_that_differ_in_one_byte_and_are_too_long_to_keep_in_a_table():
    words = [bytes(i) + b"\x80" + bytes(size - i - 1) for size in (60, 61, 99) for i in range(size)]
    items = [words[i] for i in seeded().permutation(3 * len(words)) % len(words)]
    for type_ in (pa.binary(), pa.binary_view()):
        _assert_grouped(pa.array(items, type_), items)


def _views(buffers, places, sizes, valid=None):
    """Views of (buffer, offset) places. The bytes after a short text, in its view, are not zero."""
    views = np.zeros((len(sizes), 4), np.int32)
    views[:, 0], views[:, 2:] = sizes, places
    items = [buffers[b][at : at + size] for (b, at), size in zip(places, sizes, strict=True)]
    for row in np.flatnonzero(sizes <= 12):
        views[row, 1:] = np.frombuffer(items[row].ljust(12, bytes([row % 256])), np.int32)
    if valid is not None:
        items = [item if shown else None for item, shown in zip(items, valid, strict=True)]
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
    column = _export(views, buffers, valid)
    _assert_grouped(column, items)
    _assert_grouped(column[777:20_001], items[777:20_001])


@pytest.mark.parametrize(
    "view", [(13, 0, 1, 0), (13, 0, -1, 0), (13, 0, 0, 10**6), (13, 0, 0, -1), (-1, 0, 0, 0)]
)
def test_no_view_reaches_outside_its_buffer(view):
    column = _export(np.array([(20, 0, 0, 0)] * 5000 + [view], np.int32), [bytes(20)])
    for call in (
        lambda: ctopk.topk(column, 1),
        lambda: ctopk.argsort(column),
        lambda: ctopk.segment_topk(column, [0, 5001], 1),
        lambda: ctopk.group_topk(column, np.zeros(5001), 1),
        lambda: ctopk.group_topk(np.zeros(5001), column, 1),
    ):
        with pytest.raises(ValueError, match="outside its buffer"):
            call()


@pytest.mark.parametrize("distinct", [1, 300, 70_000])
def test_threads_share_the_texts(distinct):
    items = [b"label %d" % i for i in np.sort(seeded().integers(0, distinct, 200_000))]
    column = pa.chunked_array([items[:10], items[10:150_000], items[150_000:]])
    _assert_grouped(column, items, threads=7)
    firsts = np.unique(items, return_index=True)[1]
    for threads in (1, 2, 7):
        rows = ctopk.frame.argtopk({"label": column}, 1, "label", per="label", threads=threads)
        assert np.array_equal(rows, firsts)


@pytest.mark.parametrize(
    "items",
    [
        ["b", "".join(["a", "a"]), "aa", None, float("nan"), ""],
        [2, 2.0, -1, 10**30, None],
        [(1, "x"), (0, "y"), (1, "x"), None],
    ],
)
def test_rows_that_hold_the_same_objects_are_read_once(items, monkeypatch):
    rng, lengths, read = seeded(), [], objects.read
    monkeypatch.setattr(objects, "read", lambda given: lengths.append(len(given)) or read(given))
    column = np.fromiter(items, object)[rng.integers(0, len(items), 10_000)][::2]
    values = rng.random(len(column))
    best = ctopk.group_topk(values, column, 2)
    assert max(lengths) <= len(items)
    labels = sorted({label for label in items if label is not None and label == label})
    assert best.labels.tolist() == labels
    for label, start in zip(labels, best.offsets, strict=False):
        rows = [row for row in np.argsort(-values).tolist() if column[row] == label]
        assert best.indices[start : start + 2].tolist() == rows[:2]
