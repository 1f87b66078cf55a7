"""topk and argsort against the oracle, over every dtype, order, algorithm, back end and layout."""

import itertools
import pickle

import numpy as np
import oracle
import pytest
from arrays import DTYPES, KINDS, LAYOUTS, ONE_OF_EACH_WIDTH, ORDERS, PATTERNS, make, seeded
from oracle import assert_same, assert_same_set, check_argsort, check_topk

import ctopk

NAN, INF = np.nan, np.inf


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_order_kind_and_layout(dtype, isa):
    a = make(seeded(dtype), (3, 131, 19), dtype)
    views = {name: layout(a) for name, layout in LAYOUTS.items()}
    for (largest, nan), axis in itertools.product(ORDERS, range(3)):
        n = a.shape[axis]
        whole = oracle.topk(a, n, axis, largest, nan)
        for name, view in views.items():
            context = f"{name} axis={axis} largest={largest} nan={nan}"
            got = ctopk.argsort(view, axis, largest, nan=nan)
            assert np.array_equal(got, whole[1]), context
            for k in {1, n // 4, n}:
                values, indices = oracle.prefix(whole, k, axis)
                expected = values.astype(view.dtype), indices
                for kind in KINDS:
                    got = ctopk.topk(view, k, axis, largest, nan=nan, kind=kind)
                    assert_same(got, expected, f"{context} k={k} {kind}")
    for view in views.values():
        assert np.array_equal(oracle.bits(view), oracle.bits(a)), "the input was written"


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_length(dtype, isa):
    rng = seeded(dtype)
    for n in range(400):
        a = make(rng, n, dtype)
        largest, nan = ORDERS[rng.integers(4)]
        whole = oracle.topk(a, n, -1, largest, nan)
        assert np.array_equal(ctopk.argsort(a, -1, largest, nan=nan), whole[1]), n
        for k in {min(n, 1), min(n, 5), int(rng.integers(n + 1)), n}:
            expected = whole[0][:k], whole[1][:k]
            for kind in KINDS:
                got = ctopk.topk(a, k, largest=largest, nan=nan, kind=kind)
                assert_same(got, expected, f"n={n} k={k} {kind} largest={largest} nan={nan}")


@pytest.mark.parametrize("dtype", ONE_OF_EACH_WIDTH, ids=str)
def test_every_k_of_many_tiny_rows(dtype, isa):
    rng = seeded(dtype)
    for n in range(1, 41):
        a = make(rng, (67, n), dtype)
        largest, nan = ORDERS[n % 4]
        whole = oracle.topk(a, n, -1, largest, nan)
        for k in range(n + 1):
            got = ctopk.topk(a, k, largest=largest, nan=nan)
            assert_same(got, oracle.prefix(whole, k), f"n={n} k={k}")


@pytest.mark.parametrize("dtype", ONE_OF_EACH_WIDTH, ids=str)
def test_every_inner_width_of_a_strided_axis(dtype, isa):
    rng = seeded(dtype)
    for inner in [*range(1, 70), 127, 128, 129, 257]:
        n = int(rng.choice([5, 40, 700]))
        a = make(rng, (2, n, inner), dtype, rng.choice(list(PATTERNS)), axis=1)
        largest, nan = ORDERS[rng.integers(4)]
        whole = oracle.topk(a, n, 1, largest, nan)
        for k in (1, 2, 5, n // 8, n // 2, n):
            got = ctopk.topk(a, k, 1, largest, nan=nan)
            assert_same(got, oracle.prefix(whole, k, 1), f"n={n} inner={inner} k={k}")


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("dtype", ONE_OF_EACH_WIDTH, ids=str)
def test_patterns_on_a_long_lane(pattern, dtype, isa):
    n = 20_011
    a = make(seeded(pattern, dtype), n, dtype, pattern)
    for largest in (True, False):
        whole = oracle.topk(a, n, largest=largest)
        assert np.array_equal(ctopk.argsort(a, descending=largest), whole[1])
        for k, kind in itertools.product((1, 10, 300, n // 2), KINDS):
            got = ctopk.topk(a, k, largest=largest, kind=kind)
            assert_same(got, (whole[0][:k], whole[1][:k]), f"k={k} {kind} largest={largest}")


@pytest.mark.parametrize(
    "pattern", ["median killer", "organ pipe", "constant", "few values", "ascending", "periodic"]
)
def test_introselect_survives_killer_patterns(pattern, isa):
    """At this size a quadratic partition would run for minutes."""
    n = 1 << 19
    a = make(seeded(pattern), n, "f4", pattern)
    for largest in (True, False):
        check_topk(a, n // 2, largest=largest, kind="introselect")


@pytest.mark.parametrize("dtype", [d for d in DTYPES if d.itemsize == 2], ids=str)
def test_every_16_bit_value(dtype, isa):
    a = seeded(dtype).permutation(2**16).astype(np.uint16).view(dtype)
    for largest, nan in ORDERS:
        check_argsort(a, descending=largest, nan=nan)
        check_topk(a, 2500, largest=largest, nan=nan)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_lone_winner_is_found_at_every_position(dtype, isa):
    low, high = make(seeded(), 4, dtype, "ascending")[[0, 3]]
    n = 300
    for largest in (True, False):
        a = np.full((n, n), low if largest else high, dtype)
        a[np.arange(n), np.arange(n)] = high if largest else low
        for k, axis in itertools.product((1, 3), (0, 1)):
            indices = ctopk.topk(a, k, axis, largest).indices
            assert np.array_equal(np.take(indices, 0, axis), np.arange(n))


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_unsorted_gives_the_same_elements(dtype, isa):
    a = make(seeded(dtype), (9, 1500), dtype)
    for (largest, nan), axis in itertools.product(ORDERS, (0, 1)):
        n = a.shape[axis]
        whole = oracle.topk(a, n, axis, largest, nan)
        for k, kind in itertools.product((1, 7, n // 2, n), KINDS):
            got = ctopk.topk(a, k, axis, largest, False, nan=nan, kind=kind)
            assert_same_set(got, oracle.prefix(whole, k, axis), axis, f"k={k} {kind}")


# The answers here are written out, so these cases test the oracle too.
KNOWN = {
    "the first of equal maxima leads at any k": ([6, 8, 8, 2, 8], "i8", 4, {}, [1, 2, 4, 0]),
    "ties go to the front when smallest": ([2.5] * 70, "f8", 3, {"largest": False}, [0, 1, 2]),
    "NaN outranks infinity": ([INF, 0, NAN, 5], "f4", 3, {}, [2, 0, 3]),
    "NaN fills the end if need be": ([NAN, NAN, -INF, 1], "f8", 3, {"nan": "last"}, [3, 2, 0]),
    "a NaN's sign is ignored": ([-NAN, 7, NAN, -INF], "f2", 4, {"largest": False}, [3, 1, 0, 2]),
    "the zeros tie": ([0.0, -0.0, 0.0, -1], "f4", 3, {"largest": False}, [3, 0, 1]),
    "-inf is an ordinary value": ([-INF, -INF, -3, -INF], "f8", 3, {}, [2, 0, 1]),
    "k may be 0": ([[1], [2]], "f4", 0, {}, [[], []]),
    "k may be n": ([20, 10, 30], "i2", 3, {}, [2, 0, 1]),
    "the least integer is not negated": ([-(2**63), -1, 3], "i8", 2, {}, [2, 1]),
    "unsigned is not negated": ([0, 200, 100], "u1", 2, {}, [1, 2]),
    "integers beyond 2**53 differ": ([2**63, 2**63 + 2, 2**63 + 1], "u8", 2, {}, [1, 2]),
    "True is above False": ([0, 0, 1, 0, 1], "?", 3, {}, [2, 4, 0]),
    "big-endian is read as such": ([255, 3, 512], ">u2", 2, {}, [2, 0]),
    "NaT is NaN": (["2001", "NaT", "1960"], "M8[Y]", 3, {"largest": False}, [2, 0, 1]),
    "NaT is greatest": ([5, "NaT", -5], "m8[s]", 2, {}, [1, 0]),
    "the worst value beats a masked one": ([9, 0], "u4", 1, {"where": [False, True]}, [1]),
    "a short lane is padded": ([5, 6, 7], "i4", 3, {"where": [True, False, False]}, [0, 3, 3]),
}


@pytest.mark.parametrize("case", KNOWN)
def test_known_answers(case, isa):
    elements, dtype, k, options, indices = KNOWN[case]
    a = np.array(elements, dtype)
    assert oracle.topk(a, k, **options)[1].tolist() == indices
    for kind in KINDS:
        check_topk(a, k, kind=kind, **options)


def test_all_nonzero_bytes_are_the_same_true(isa):
    a = np.tile(np.array([1, 0, 255, 2], np.uint8), 50).view(bool)
    values, indices = ctopk.topk(a, 4)
    assert indices.tolist() == [0, 2, 3, 4]
    assert values.view(np.uint8).tolist() == [1, 255, 2, 1]


@pytest.mark.parametrize("code", np.typecodes["AllInteger"])
def test_every_c_integer_type(code):
    check_topk(make(seeded(code), 50, code), 9)


@pytest.mark.parametrize("shape", [(0,), (0, 4), (4, 0), (0, 0), (2, 0, 3)])
def test_empty_arrays(shape):
    a = np.empty(shape, np.float32)
    for axis, n in enumerate(shape):
        for k in {0, n}:
            values, indices = ctopk.topk(a, k, axis)
            assert values.shape == indices.shape == (*shape[:axis], k, *shape[axis + 1 :])
        assert ctopk.argsort(a, axis).shape == shape
    assert ctopk.topk(a, 0, None).values.shape == (0,)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_axis_none_flattens_in_c_order(layout):
    a = LAYOUTS[layout](make(seeded(), (4, 5, 6), "f4"))
    check_topk(a, 17, None)
    check_argsort(a, None, True)


def test_axis_none_takes_a_scalar():
    assert_same(ctopk.topk(2.5, 1, None), (np.array([2.5]), np.array([0])))


def test_zero_strides(isa):
    row = make(seeded(), 90, "f4")
    for a, axis in itertools.product(
        (np.broadcast_to(row, (70, 90)), np.broadcast_to(row[:, None], (90, 70))), (0, 1)
    ):
        check_topk(a, 6, axis)
        check_argsort(a, axis)


def test_overlapping_windows(isa):
    a = np.lib.stride_tricks.sliding_window_view(make(seeded(), 500, "i2"), 64)
    for axis in (0, -1):
        check_topk(a, 4, axis)


def test_as_many_dimensions_as_numpy_allows():
    ndim = 64 if np.lib.NumpyVersion(np.__version__) >= "2.0.0" else 32
    small = make(seeded(), (3, 9, 4), "f8")
    a = small.reshape(3, *[1] * (ndim - 3), 9, 4)
    for axis, small_axis in ((0, 0), (-2, 1), (ndim - 1, 2)):
        expected = oracle.topk(small, 2, small_axis)
        got = ctopk.topk(a, 2, axis)
        assert got.values.ndim == ndim
        assert_same([part.reshape(expected[0].shape) for part in got], expected)


def test_the_result_is_a_named_tuple_that_pickles():
    result = ctopk.topk([1, 3, 2], 2)
    assert type(result) is ctopk.TopK
    assert result._fields == ("values", "indices")
    copy = pickle.loads(pickle.dumps(result))
    assert type(copy) is ctopk.TopK
    assert_same(copy, result)
    assert pickle.loads(pickle.dumps(ctopk.topk)) is ctopk.topk
