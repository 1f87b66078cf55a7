"""Sequences, tensors and other carriers of arrays and masks, and nan="omit"."""

import array
import collections
import itertools
import sys

import numpy as np
import oracle
import pytest
from arrays import DTYPES, make, seeded
from oracle import assert_same, assert_same_set

import ctopk
from ctopk.compat import top_k

BIG = 2**60  # float64 steps by 256 here


def test_a_plain_array_runs_no_python_code():
    a, calls = np.arange(6.0), []
    where = a > 1
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        ctopk.topk(a, 2)
        ctopk.topk(a, 2, where=where)
        ctopk.topk(a, 2, nan="omit")
        ctopk.argsort(a)
        ctopk.sample(a, k=-1, p=0.5, uniform=0.5)
    finally:
        sys.setprofile(None)
    assert calls == []


def test_no_library_is_imported_unless_its_object_is_passed(run_python):
    run_python("""
        import collections, sys, ctopk
        ctopk.topk(collections.deque([1, 2.5]), 1, nan="omit", where=[True, None])
        others = {"pandas", "polars", "pyarrow", "torch", "dask", "xarray", "scipy", "ml_dtypes"}
        assert not others & set(sys.modules)
    """)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_omit(dtype):
    rng = seeded(dtype)
    a = make(rng, (9, 40), dtype)
    if oracle.is_float(dtype) or dtype.kind in "mM":
        a[rng.random(a.shape) < np.linspace(0, 1, 9)[:, None]] = (
            "NaT" if dtype.kind in "mM" else np.nan
        )
    with np.errstate(invalid="ignore"):
        present = a == a
    masks = (None, rng.random(40) < 0.7)
    for (axis, k), largest, where in itertools.product(
        [(0, 7), (1, 25), (None, 300)], (0, 1), masks
    ):
        right = oracle.topk(
            a, k, axis, largest, where=present if where is None else present & where
        )
        out = tuple(np.zeros_like(part) for part in right)
        assert ctopk.topk(a, k, axis, largest, nan="omit", where=where, out=out).values is out[0]
        assert_same(out, right)
        unsorted = ctopk.topk(a, k, axis, largest, False, nan="omit", where=where)
        assert_same_set(unsorted, right, axis or 0)
        n = a.size if axis is None else a.shape[axis]
        assert np.array_equal(unsorted.indices == n, right[1] == n)


def test_argsort_cannot_omit():
    for a in (np.ones(2), [1.0, 2.0]):
        with pytest.raises(ValueError, match="'greatest' or 'last', not 'omit'"):
            ctopk.argsort(a, nan="omit")


@pytest.mark.parametrize(
    ("items", "dtype"),
    [
        ([2**63 + 1, 2**63 + 2, 5], "u8"),
        ([np.uint64(BIG), np.int64(BIG + 1), np.int8(-1)], "i8"),
        ([float(BIG), BIG + 1, True], "i8"),
        ([0.5, BIG, -3], "f8"),
        ([2**70, 2**80, 0.5], "f8"),
        ([np.float32(2**24), 2**24 + 1, 0], "f8"),
        ([np.array(BIG, "u8"), np.array(BIG + 1), -1], "i8"),
        (range(2**63 - 2, 2**63 + 2), "u8"),
    ],
    ids=repr,
)
def test_sequences_of_numbers_are_exact(items, dtype):
    exact = [np.asarray(item).item() for item in items]
    for form in (
        items,
        tuple(items),
        collections.deque(items),
        [items],
        collections.UserList(items),
    ):
        values = ctopk.topk(form, len(items)).values
        assert values.dtype == dtype and values.ravel().tolist() == sorted(exact, reverse=True)


@pytest.mark.parametrize(
    "items",
    [
        [2**63 + 1, 2**63 + 2, -1],
        [BIG, BIG + 1, 0.5],
        [2**64 + 1, 2**64 + 2, 0],
        [10**400, 10**400 + 1, 0.5],
        [np.int64(BIG), np.int64(BIG + 1), np.nan],
        [np.array(BIG), np.array(BIG + 1), np.array(0.5)],
    ],
    ids=lambda items: repr(items)[:60],
)
def test_sequences_that_would_be_rounded_are_refused(items):
    for call in (ctopk.argsort, lambda a: ctopk.topk([a], 1), ctopk.Accumulator(1).push):
        with pytest.raises(TypeError, match="no one dtype holds"):
            call(items)
    assert top_k(items, 2).indices.tolist() == [1, 0]


def test_sequences_of_times():
    early, late = np.datetime64(1, "ns"), np.datetime64("2200-01-01")
    assert ctopk.argsort([np.datetime64("NaT", "s"), late, early]).tolist() == [2, 1, 0]
    for items in ([early, np.datetime64("2600-01-01")], [np.timedelta64(1, "s"), 5]):
        with pytest.raises(TypeError, match="no one dtype holds"):
            ctopk.argsort(items)


def test_numbers_among_text_do_not_become_text():
    assert top_k(["fig", np.nan, "apple"], 3).indices.tolist() == [0, 2, 1]
    with pytest.raises(TypeError):
        top_k(["1", 10, 9], 1)


def test_buffers_keep_their_dtype():
    for buffer in (array.array("B", [1, 3, 2]), bytearray([1, 3, 2]), memoryview(b"\1\3\2")):
        assert_same(ctopk.topk([buffer], 1), (np.array([[3]], "u1"), np.array([[1]])))
        assert ctopk.topk(buffer, 1).values.dtype == "u1"


def test_a_list_that_holds_itself():
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="at most 64 deep"):
        ctopk.topk(loop, 1)


MASKED = np.ma.array([1, 9, 5], mask=[False, True, False])


def with_own_mask():
    class Flagged(np.ndarray):
        _mask = MASKED.mask

    return MASKED.data.view(Flagged)


def in_a_wrapper():
    class Wrapper:
        _mask = MASKED.mask

        def __array__(self, dtype=None, copy=None):
            return MASKED.data

    return Wrapper()


def in_dask():
    return pytest.importorskip("dask.array").from_array(MASKED, 2, asarray=False)


@pytest.mark.parametrize("carrier", [with_own_mask, in_a_wrapper, in_dask])
def test_other_carriers_of_a_mask(carrier):
    a = carrier()
    assert ctopk.topk(a, 3).indices.tolist() == [2, 0, 3]
    with pytest.raises(TypeError, match="does not take masked entries"):
        ctopk.argsort(a)
    with pytest.raises(TypeError, match="would lose its masks"):
        ctopk.topk([a, a], 1)


def test_masks_in_any_sequence_are_refused():
    for a in (collections.deque([MASKED]), [collections.deque([MASKED])], [1.0, np.ma.masked]):
        with pytest.raises(TypeError, match="would lose its masks"):
            ctopk.topk(a, 1)


def test_a_nullable_column_inside_xarray():
    xarray, pandas = pytest.importorskip("xarray"), pytest.importorskip("pandas")
    a = xarray.DataArray(pandas.array([BIG, None, BIG + 1], "Int64"), dims="x")
    assert ctopk.topk(a, 3).values.tolist() == [BIG + 1, BIG, None]


# ---- Tensors ----


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.mark.parametrize(
    "dtype", ["bool", "uint8", "int16", "uint32", "int64", "float16", "float64"]
)
def test_tensors_in_any_layout(dtype, torch):
    a = make(seeded(dtype), (6, 30), dtype)
    tensor = torch.tensor(a)
    views = [
        (tensor.T, a.T),
        (tensor[2:, 5::3], a[2:, 5::3]),
        (tensor[1].expand(4, 30), np.broadcast_to(a[1], (4, 30))),
        (tensor[:0], a[:0]),
    ]
    for view, same in views:
        assert_same(ctopk.topk(view, 3), oracle.topk(same, 3))
        assert np.array_equal(ctopk.argsort(view, None), ctopk.argsort(same, None))


def test_a_tensor_is_read_in_place_and_left_as_it_was(torch):
    tensor = torch.tensor([1.0, 3.0, 2.0])
    assert ctopk._core.view_tensor(tensor[1:]).ctypes.data == tensor.data_ptr() + 4
    assert ctopk.topk(tensor, 1, where=tensor < 3).indices.tolist() == [2]
    assert tensor._version == 0 and len(tensor.resize_(1000)) == 1000
    weights = torch.nn.Parameter(torch.tensor([1.0, 3.0, 2.0]))
    for a in (weights, weights * 2, list(weights)):
        assert ctopk.argsort(a).tolist() == [0, 2, 1]


def test_lazily_negated_and_conjugated_tensors(torch):
    conjugate = torch.tensor([1j, 3j, 2j]).conj()
    assert conjugate.imag.is_neg()
    assert ctopk.topk(conjugate.imag, 3).values.tolist() == [-1, -2, -3]
    assert top_k(conjugate, 3).values.tolist() == [-1j, -2j, -3j]


@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
def test_bfloat16_tensors_with_and_without_ml_dtypes(dtype, torch, monkeypatch):
    if dtype == "float32":
        monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    else:
        pytest.importorskip("ml_dtypes")
    tensor = torch.tensor([-2.0, np.nan, -1.0, 3e38], dtype=torch.bfloat16)
    assert ctopk.argsort(tensor).tolist() == [0, 2, 3, 1]
    values, indices = ctopk.topk(tensor, 4, nan="omit")
    assert values.dtype.name == dtype and indices.tolist() == [3, 2, 0, 4]
    assert values.tolist() == [tensor[3].item(), -1, -2, -np.inf]
    assert top_k(tensor, 1, mode="smallest").values.tolist() == [-2]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_tensors_without_plain_memory_are_refused(torch):
    dense = torch.ones(3)
    for tensor, message in [
        (dense.to("meta"), "on the CPU, not on meta"),
        (dense.to_sparse(), "no dense memory"),
        (torch.nested.nested_tensor([dense, dense[:2]]), "no dense memory"),
        (dense.to(torch.float8_e5m2), "float8_e5m2 is not supported"),
        (torch.masked.masked_tensor(dense, dense > 0), "MaskedTensor does not keep"),
    ]:
        with pytest.raises(TypeError, match=message):
            ctopk.topk(tensor, 1)
    with pytest.raises(TypeError, match="no dense memory"):
        torch.vmap(ctopk.argsort)(dense[None])
