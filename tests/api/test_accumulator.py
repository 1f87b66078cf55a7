"""Accumulator: any blocks in any order give topk of the whole."""

import copy
import itertools
import multiprocessing
import pickle
import pickletools
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import oracle
import pytest
from arrays import DTYPES, LAYOUTS, ORDERS, PATTERNS, byte_swapped, make, pick, seeded
from memory import peak_memory
from numpy.exceptions import AxisError
from oracle import assert_same

import ctopk
from ctopk import Accumulator


def cut(rng, a, axis, pieces):
    """Uneven (block, start) pairs, in order; some may be empty."""
    bounds = [0, *sorted(rng.integers(a.shape[axis] + 1, size=pieces - 1)), a.shape[axis]]
    return list(zip(np.split(a, bounds[1:-1], axis), bounds[:-1], strict=True))


def fed(k, *blocks, **settings):
    accumulator = Accumulator(k, **settings)
    for block, start in blocks:
        accumulator.push(block, start)
    return accumulator


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_the_result_after_every_push(dtype, isa):
    rng = seeded(dtype)
    for (largest, nan), axis, k in itertools.product(ORDERS, (0, -1), (0, 1, 12, 1000)):
        a = make(rng, (150, 3) if axis == 0 else (3, 150), dtype, axis=axis)
        accumulator = Accumulator(k, axis, largest, nan=nan)
        for block, start in cut(rng, a, axis, 6):
            accumulator.push(block)
            seen = np.take(a, np.arange(start + block.shape[axis]), axis)
            expected = oracle.topk(seen, min(k, seen.shape[axis]), axis, largest, nan)
            assert_same(accumulator.result(), expected)


@pytest.mark.parametrize("seed", range(60))
def test_any_order_of_pushes_merges_and_pickles(seed, isa):
    rng = seeded(seed)
    shape = pick(rng, [(1, 40_000, 1), (5, 2000, 1), (2, 300, 37), (90, 20, 1), (1, 3000, 3)])
    a = make(rng, shape, pick(rng, DTYPES), pick(rng, list(PATTERNS)), axis=1)
    a = LAYOUTS[pick(rng, list(LAYOUTS))](a)
    k = pick(rng, [1, 4, 19, 250, 5000, 10**40])
    largest, nan = pick(rng, ORDERS)
    workers = [Accumulator(k, 1, largest, nan=nan) for _ in range(pick(rng, [1, 3]))]
    blocks = cut(rng, a, 1, pick(rng, [2, 9, 30]))
    for i in rng.permutation(len(blocks)):
        at = rng.integers(len(workers))
        workers[at].push(*blocks[i])
        if rng.random() < 0.2:
            workers[at] = pickle.loads(pickle.dumps(workers[at]))
    for other in workers[1:]:
        workers[0].merge(other)
    assert_same(workers[0].result(), oracle.topk(a, min(k, shape[1]), 1, largest, nan))


SMALL_BLOCKS = [
    ((1, 6000, 1), 100),
    ((3, 3000, 1), 70),
    ((1, 900, 5), 37),
    ((2, 400, 70), 9),
    ((70, 150, 1), 1),
]


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(("shape", "length"), SMALL_BLOCKS)
def test_blocks_that_wait_in_the_spare_room(shape, length, pattern, isa):
    rng = seeded(shape, pattern)
    a = make(rng, shape, pick(rng, DTYPES), pattern, axis=1)
    a = LAYOUTS[pick(rng, list(LAYOUTS))](a) if rng.random() < 0.5 else a
    starts = np.arange(0, shape[1], length)
    for order in (starts, starts[::-1], rng.permutation(starts)):
        k, (largest, nan) = pick(rng, [1, 5, 17, 40, 130]), pick(rng, ORDERS)
        settings = {"axis": 1, "largest": largest, "nan": nan}
        blocks = [(a[:, start : start + length], start) for start in order]
        merged = Accumulator(k, **settings)
        for block in blocks:
            merged.merge(fed(k, block, **settings))
        expected = oracle.topk(a, k, 1, largest, nan)
        assert_same(fed(k, *blocks, **settings).result(), expected)
        assert_same(merged.result(), expected)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_spare_room_that_is_thinned_by_a_sample(pattern, isa):
    rng = seeded(pattern)
    a, (largest, nan) = make(rng, (2, 40_000), pick(rng, DTYPES), pattern), pick(rng, ORDERS)
    blocks = cut(rng, a, 1, 60)
    for order in (blocks, blocks[::-1]):
        got = fed(2000, *order, largest=largest, nan=nan).result()
        assert_same(got, oracle.topk(a, 2000, 1, largest, nan))


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    ("shape", "k"),
    [((1, 30_000), 6000), ((3, 9000), 1500), ((1, 7000), 10**9), ((47, 400), 60), ((9, 3000), 500)],
)
def test_waiting_entries_that_are_settled_in_steps(shape, k, pattern, isa):
    rng = seeded(shape, pattern)
    a, (largest, nan) = make(rng, shape, pick(rng, DTYPES), pattern), pick(rng, ORDERS)
    blocks = cut(rng, a, 1, 24)
    for order in (blocks, blocks[::-1]):
        accumulator = Accumulator(k, 1, largest, nan=nan)
        accumulator._step = 1000
        at_once = copy.copy(accumulator)
        for i, block in enumerate(order):
            accumulator.push(*block)
            at_once.push(*block)
            if i in (3, 14):
                assert_same(accumulator.result(), at_once.result())
        assert_same(accumulator.result(), oracle.topk(a, min(k, shape[1]), 1, largest, nan))


def test_a_result_that_is_copied_in_steps():
    a = make(seeded(), (3, 1_500_001), "u1")
    total = Accumulator(3, 0)
    total.merge(fed(3, (a, 0), axis=0))
    assert_same(total.result(), ctopk.topk(a, 3, 0))


def test_a_sample_that_misleads(isa):
    """Every third entry of the full spare room is sampled, and those are the best."""
    a = np.random.default_rng(0).random(16_384)
    a[:12_288:3] += 1
    blocks = [(block, None) for block in np.split(a, 16)]
    assert_same(fed(4096, *blocks).result(), oracle.topk(a, 4096))


@pytest.mark.parametrize("length", [7, 200])
def test_short_results_wait_for_a_long_one(length, isa):
    a = make(seeded(), (2, 40 * length + 3000), "f4", "few values")
    total = fed(2500, (a[:, -3000:], 40 * length))
    for start in seeded().permutation(40) * length:
        total.merge(fed(2500, (a[:, start : start + length], start)))
    assert_same(total.result(), oracle.topk(a, 2500))


def test_threads_share_the_lanes_of_a_block(monkeypatch):
    monkeypatch.setenv("CTOPK_NUM_THREADS", "3")
    a = make(seeded(), (301, 6000), "f8")
    for whole in (a, np.asfortranarray(a)):
        blocks = [(block, None) for block in np.split(whole, 6, 1)]
        assert_same(fed(50, *blocks).result(), ctopk.topk(a, 50))


def test_thousands_of_gaps_open_and_close():
    accumulator, count = Accumulator(1), 6000
    order = seeded().permutation(count)
    for start in order[: count // 2]:
        accumulator.push([start, start], 2 * start)
    taken = np.isin(np.arange(count + 1), order[: count // 2])
    edges = np.flatnonzero(np.diff(taken, prepend=False))
    assert accumulator.__getstate__()["seen"] == (2 * edges).tolist()
    for start in edges[::2][edges[::2] > 0]:
        with pytest.raises(ValueError, match=f"overlap {2 * start}:"):
            accumulator.push([0, 0], 2 * start - 1)
    for start in order[count // 2 :]:
        accumulator.push([start, start], 2 * start)
    assert accumulator.__getstate__()["seen"] == [0, 2 * count]


@pytest.mark.parametrize("seed", range(5))
def test_merged_accumulators_keep_their_own_positions(seed):
    rng, pool = seeded(seed), [(Accumulator(1), set())]
    for _ in range(600):
        (ours, positions), (theirs, others) = pick(rng, pool[-8:]), pick(rng, pool)
        start, new = int(rng.integers(3000)), Accumulator(1)
        new.merge(ours)
        if rng.random() < 0.7:
            others = set(range(start, start + rng.integers(1, 40)))
            theirs = fed(1, (np.zeros(len(others)), start))
        if positions & others:
            with pytest.raises(ValueError, match="overlap"):
                new.merge(theirs)
            pool.append((new, positions))
        else:
            new.merge(theirs)
            pool += [(theirs, others), (new, positions | others)]
    for accumulator, positions in pool:
        edges = positions ^ {position + 1 for position in positions}
        assert accumulator.__getstate__()["seen"] == sorted(edges)


@pytest.mark.parametrize("order", [np.sort, np.flip, seeded().permutation])
def test_merging_a_total_does_not_copy_its_gaps(order):
    total = fed(1, *[([1], start) for start in order(4 * np.arange(20_000))])
    for start in (2, 40_002, 80_002):
        assert peak_memory(fed(1, ([1], start)).merge, total) < 20_000


@pytest.mark.skipif(np.__version__ < "2", reason="not applicable: NumPy 1 has 32 dimensions")
@pytest.mark.parametrize("axis", [0, 63])
def test_the_most_dimensions(axis):
    flat = make(seeded(), (40, 40), "f4")
    a = flat.reshape(40, *[1] * 62, 40)
    first, second = (fed(25, block, axis=axis) for block in cut(seeded(), a, axis, 2))
    first.merge(pickle.loads(pickle.dumps(second)))
    assert_same([part.squeeze() for part in first.result()], oracle.topk(flat, 25, min(axis, 1)))


@pytest.mark.parametrize("k", [0, 3, 50])
def test_no_lanes(k):
    accumulator = fed(k, (np.ones((0, 30)), 0))
    accumulator.merge(fed(k, (np.ones((0, 2)), 30)))
    assert copy.copy(accumulator).result().values.shape == (0, min(k, 32))


def test_nulls_are_taken_only_where_nan_ranks_as_they_do():
    pd = pytest.importorskip("pandas")
    floats = pd.Series([1.0, None, 3.0], dtype="Float64")
    assert fed(3, (floats, 0), nan="last").result().indices.tolist() == [2, 0, 1]
    assert fed(3, (floats, 0), largest=False).result().indices.tolist() == [0, 2, 1]
    with pytest.raises(TypeError, match="null"):
        fed(3, (floats, 0))
    with pytest.raises(TypeError, match="null"):
        fed(3, (pd.Series([2**62, None], dtype="Int64"), 0), nan="last")


def test_categories_are_refused_and_zones_are_honoured():
    pd = pytest.importorskip("pandas")
    with pytest.raises(TypeError, match="categor"):
        fed(1, (pd.Categorical([1, 2], categories=[2, 1], ordered=True), 0))
    noon = pd.Series(pd.to_datetime(["2024-01-01 12:00"]))
    blocks = [(noon.dt.tz_localize(zone), None) for zone in ("UTC", "Asia/Tokyo", "America/Lima")]
    assert fed(3, *blocks).result().indices.tolist() == [2, 0, 1]


def test_a_tie_goes_to_the_earlier_position_not_the_earlier_push(isa):
    accumulator = fed(3, (np.ones(500), 500), (np.ones(499), 1))
    assert accumulator.result().indices.tolist() == [1, 2, 3]


def test_the_default_start_follows_the_furthest_block():
    accumulator = fed(9, ([5], 2**40), ([4], 7), ([3], None))
    accumulator.merge(fed(9, ([2], 2**62)))
    accumulator.push([1])
    assert accumulator.result().indices.tolist() == [2**40, 7, 2**40 + 1, 2**62, 2**62 + 1]


def test_axis_none_flattens_each_block():
    a = make(seeded(), (9, 4), "i2")
    accumulator = fed(5, (a[:2], None), (a[2:].reshape(14, 2), None), axis=None)
    assert_same(accumulator.result(), oracle.topk(a, 5, None))


def test_before_the_first_block():
    values, indices = Accumulator(3).result()
    assert values.shape == indices.shape == (0,)
    empty, full = Accumulator(3), fed(3, ([1, 2], 0))
    full.merge(empty)
    empty.merge(full)
    assert empty.result().indices.tolist() == full.result().indices.tolist() == [1, 0]


def test_nothing_is_shared_with_blocks_results_copies_or_merged_accumulators():
    block = np.array([1.0, 2.0])
    first, second = fed(2, (block, 0)), Accumulator(2)
    second.merge(first)
    block[:] = 50
    first.result().values[:] = 60
    for other in (second, copy.copy(first), copy.deepcopy(first)):
        other.push([70.0])
        assert other.result().values.tolist() == [70, 2]
    assert first.result().values.tolist() == [2, 1]


def test_memory_does_not_grow_with_the_number_of_blocks():
    block = make(seeded(), (4, 10), "f4")

    def push(count):
        accumulator = Accumulator(25)
        for i in range(count):
            accumulator.push(block, 10 * (i ^ 1))  # out of order, with gaps that close

    assert peak_memory(push, 10_000) < peak_memory(push, 100) + 10_000


def test_threads_may_share_one():
    a = make(seeded(), (3, 200_000), "f4", "noisy ramp")
    accumulator = Accumulator(300)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda block: accumulator.push(*block), cut(seeded(), a, 1, 200)))
    assert_same(accumulator.result(), oracle.topk(a, 300))


@pytest.mark.slow
def test_results_of_several_processes():
    a = make(seeded(), (2, 900), "f8")
    total = Accumulator(10)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for future in [pool.submit(fed, 10, block) for block in cut(seeded(), a, 1, 5)]:
            total.merge(future.result())
    assert_same(total.result(), oracle.topk(a, 10))


# ---- Mistakes ----

ONES = np.ones((2, 5), "f4")


def started():
    """Has seen positions 10:15 and 20:25."""
    return fed(3, (0 * ONES, 10), (0 * ONES, 20))


@pytest.mark.parametrize(
    ("block", "start", "error", "message"),
    [
        (ONES.astype("f8"), 30, TypeError, "dtype float32, not float64"),
        (ONES[:1], 30, ValueError, r"shape \(2, n\), not \(1, 5\)"),
        (ONES[0], 30, ValueError, r"shape \(2, n\), not \(5,\)"),
        (ONES, 10, ValueError, "10:15 overlap 10:15"),
        (ONES, 6, ValueError, "6:11 overlap 10:15"),
        (ONES, 14, ValueError, "14:19 overlap 10:15"),
        (ONES, 16, ValueError, "16:21 overlap 20:25"),
        (ONES[:, :1], 24, ValueError, "24:25 overlap 20:25"),
        (np.tile(ONES, 9), 0, ValueError, "0:45 overlap 10:15"),
    ],
)
def test_a_block_that_does_not_fit_changes_nothing(block, start, error, message):
    accumulator = started()
    with pytest.raises(error, match=message):
        accumulator.push(block, start)
    with pytest.raises(error, match=r"dtype|shape|overlap"):
        accumulator.merge(fed(3, (block, start)))
    assert pickle.dumps(accumulator) == pickle.dumps(started())
    accumulator.push(ONES, 15)
    assert accumulator.result().indices.tolist() == [[15, 16, 17]] * 2


@pytest.mark.parametrize(
    ("start", "error", "message"),
    [(-1, ValueError, "not -1"), (2**63 - 2, ValueError, "int64"), (1.0, TypeError, "not 1.0")],
)
def test_a_bad_start(start, error, message):
    with pytest.raises(error, match=message):
        started().push(ONES, start)


def test_a_failed_first_push_fixes_neither_dtype_nor_shape():
    accumulator = Accumulator(10**18, axis=1)
    with pytest.raises(AxisError):
        accumulator.push([1, 2])
    with pytest.raises(TypeError, match="complex"):
        accumulator.push([[1j]])
    with pytest.raises(MemoryError):
        accumulator.push(np.broadcast_to(np.int8(0), (1, 2**59)))
    accumulator.push(ONES)
    assert_same(accumulator.result(), oracle.topk(ONES, 5))


@pytest.mark.parametrize("change", [{"k": 4}, {"axis": 0}, {"largest": False}, {"nan": "last"}])
def test_merging_needs_the_same_settings(change):
    with pytest.raises(ValueError, match="settings differ"):
        started().merge(Accumulator(**{"k": 3, **change}))


def test_merging_takes_either_spelling_of_the_axis():
    accumulator = started()
    accumulator.merge(fed(3, (ONES, 0), axis=1))
    assert accumulator.result().indices.tolist() == [[0, 1, 2]] * 2


def test_merging_itself_or_a_result():
    accumulator = started()
    with pytest.raises(ValueError, match="overlap"):
        accumulator.merge(accumulator)
    with pytest.raises(TypeError, match="must be an Accumulator, not TopK"):
        accumulator.merge(accumulator.result())


@pytest.mark.parametrize(
    ("mistake", "error"),
    [({"k": -1}, ValueError), ({"k": 1.0}, TypeError), ({"axis": "x"}, TypeError)],
)
def test_bad_settings(mistake, error):
    with pytest.raises(error, match=next(iter(mistake))):
        Accumulator(**{"k": 1, **mistake})


# ---- Pickles ----


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_every_protocol_keeps_every_dtype(protocol):
    assert repr(pickle.loads(pickle.dumps(Accumulator(2), protocol))) == repr(Accumulator(2))
    for dtype in DTYPES:
        native = make(seeded(), (2, 30), dtype)
        for a in (native, byte_swapped(native)):
            accumulator = pickle.loads(pickle.dumps(fed(20, (a[:, :9], 0)), protocol))
            accumulator.push(a[:, 9:])
            assert_same(accumulator.result(), oracle.topk(a, 20))


def test_a_pickle_names_nothing_private_and_nothing_of_numpy():
    words = [word for _, word, _ in pickletools.genops(pickle.dumps(started(), 3))]
    assert "ctopk Accumulator" in words
    assert not any("numpy" in word or "._" in word for word in words if isinstance(word, str))


def test_a_stored_version_1_pickle_still_works():
    """It holds Accumulator(3, 0, False, nan="last") after two float32 blocks, at 0 and at 10."""
    stored = Path(__file__).parents[1] / "data" / "accumulator-v1.pickle"
    accumulator = pickle.loads(stored.read_bytes())
    with pytest.raises(ValueError, match="overlap 10:12"):
        accumulator.push(np.zeros((1, 2), "f4"), 11)
    accumulator.push(np.array([[2.5, np.nan]], "f4"))
    values, indices = accumulator.result()
    assert values.tolist() == [[-1, 0.5], [2.5, 4], [2.5, 8]]
    assert indices.tolist() == [[10, 11], [0, 1], [12, 10]]


def rewrite(state, field, dtype, lane):
    state["best"][field]["data"] = np.array([lane, lane], dtype).tobytes()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda state: state.update(version=2), "version 1, not 2"),
        (lambda state: state.pop("seen"), "corrupt"),
        (lambda state: state.update(seen=[20, 25, 10, 15]), "corrupt"),
        (lambda state: state.update(seen=[40, 50]), "corrupt.*never seen"),
        (lambda state: state["settings"].update(k=2), "corrupt"),
        (lambda state: state["best"][0].update(data=b"abcd"), "corrupt"),
        (lambda state: state["best"][0].update(dtype="O"), "corrupt"),
        (lambda state: state["best"][1].update(dtype="f8"), "corrupt"),
        (lambda state: state["best"][1].update(shape=[3, 2]), "corrupt"),
        (lambda state: state["settings"].pop("largest"), "corrupt"),
        (lambda state: state["settings"].update(axis=None), "corrupt.*not flat"),
        (lambda state: state["settings"].update(axis=2), "corrupt"),
        (lambda state: rewrite(state, 0, "<f4", [3, 1, 2]), "corrupt.*out of order"),
        (lambda state: rewrite(state, 0, "<f4", [3, 2, np.nan]), "corrupt.*out of order"),
        (lambda state: rewrite(state, 1, "<i8", [10, 12, 11]), "corrupt.*out of order"),
        (lambda state: rewrite(state, 1, "<i8", [10, 11, 11]), "corrupt.*twice"),
    ],
)
def test_an_unknown_or_corrupt_state_is_refused(spoil, message):
    state = started().__getstate__()
    spoil(state)
    with pytest.raises(ValueError, match=message):
        Accumulator.__new__(Accumulator).__setstate__(state)
