"""where=, masked arrays and exclude=."""

import itertools

import numpy as np
import oracle
import pytest
from arrays import DTYPES, KINDS, LAYOUTS, ORDERS, make, seeded
from oracle import assert_same, check_topk

import ctopk


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_where_with_full_short_and_empty_lanes(dtype, isa):
    rng = seeded(dtype)
    a = make(rng, (24, 500), dtype)
    where = rng.random(a.shape) < np.linspace(0, 1, 24)[:, None] ** 3
    for (largest, nan), axis in itertools.product(ORDERS, (0, 1)):
        n = a.shape[axis]
        whole = oracle.topk(a, n, axis, largest, nan, where)
        for k, kind in itertools.product((1, 10, n), KINDS):
            got = ctopk.topk(a, k, axis, largest, nan=nan, kind=kind, where=where)
            assert_same(got, oracle.prefix(whole, k, axis), f"k={k} axis={axis} {kind}")


@pytest.mark.parametrize(
    ("dtype", "for_largest", "for_smallest"),
    [
        ("f2", -np.inf, np.inf),
        ("i1", -128, 127),
        (">i2", -32768, 32767),
        ("u8", 0, 2**64 - 1),
        ("?", False, True),
        ("M8[D]", None, None),
    ],
)
def test_padding(dtype, for_largest, for_smallest):
    for largest, padding in ((True, for_largest), (False, for_smallest)):
        values, indices = ctopk.topk(np.zeros(3, dtype), 2, largest=largest, where=False)
        assert values.tolist() == [padding, padding]
        assert indices.tolist() == [3, 3]


def test_padding_ends_the_lane_even_when_unsorted(isa):
    a = make(seeded(), (5, 300), "f4")
    indices = ctopk.topk(a, 50, sorted=False, where=np.arange(300) % 10 == 0).indices
    assert (indices[:, :30] % 10 == 0).all() and (indices[:, :30] < 300).all()
    assert (indices[:, 30:] == 300).all()


@pytest.mark.parametrize("shape", [(), (1,), (40,), (6, 1), (3, 1, 40), (3, 6, 1)])
@pytest.mark.parametrize("axis", [0, 1, 2, None])
def test_where_broadcasts(shape, axis):
    rng = seeded(shape)
    check_topk(make(rng, (3, 6, 40), "f4"), 3, axis, where=rng.random(shape) < 0.6)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_where_in_any_layout(layout, isa):
    rng = seeded(layout)
    a, where = make(rng, (37, 200), "i4"), LAYOUTS[layout](rng.random((37, 200)) < 0.5)
    for axis in (0, 1, None):
        check_topk(a, 9, axis, where=where)


def test_every_nonzero_byte_of_where_is_true(isa):
    raw = seeded().choice(np.array([0, 1, 2, 128, 255], np.uint8), 900)
    a = make(seeded(), 900, "f4")
    assert_same(ctopk.topk(a, 40, where=raw.view(bool)), oracle.topk(a, 40, where=raw != 0))


def test_where_of_an_empty_list():
    assert ctopk.topk([], 0, where=[]).indices.shape == (0,)


# ---- numpy.ma ----


@pytest.mark.parametrize("axis", [0, 1, None])
def test_the_mask_of_a_masked_array_counts(axis):
    rng = seeded()
    a = make(rng, (8, 30), "f8")
    mask, where = rng.random((2, 8, 30)) < 0.5
    masked = np.ma.array(a, mask=mask)
    got = ctopk.topk(masked, 6, axis)
    assert type(got.values) is np.ndarray
    assert_same(got, oracle.topk(a, 6, axis, where=~mask))
    both = oracle.topk(a, 6, axis, where=where & ~mask)
    assert_same(ctopk.topk(masked, 6, axis, where=where), both)
    assert_same(ctopk.topk(a, 6, axis, where=np.ma.array(where, mask=mask)), both)


def test_a_mask_behind_the_array_protocol_counts():
    class Variable:
        def __array__(self, dtype=None, copy=None):
            return np.ma.array([1, 9, 5], mask=[False, True, False])

    assert ctopk.topk(Variable(), 1).indices.tolist() == [2]


CANNOT_MASK = {
    "argsort": ctopk.argsort,
    "push": lambda a: ctopk.Accumulator(1).push(a),
    "top_k": lambda a: ctopk.compat.top_k(a, 1),
}


@pytest.mark.parametrize("name", CANNOT_MASK)
def test_a_mask_is_never_ignored(name):
    CANNOT_MASK[name](np.ma.array([1, 2, 3], mask=False))
    with pytest.raises(TypeError, match=f"{name} does not take masked entries"):
        CANNOT_MASK[name](np.ma.array([1, 2, 3], mask=[False, False, True]))


def test_a_list_of_masked_arrays_is_refused():
    row = np.ma.array([1, 2], mask=[False, True])
    for nested in ([row, row], [(row,), (row,)]):
        with pytest.raises(TypeError, match=r"numpy\.ma\.stack"):
            ctopk.topk(nested, 1)
