"""What the arguments accept, what they refuse, and `out`."""

import array
import inspect
import sys

import numpy as np
import oracle
import pytest
from arrays import LAYOUTS, WRITABLE_LAYOUTS, byte_swapped, make, read_only, seeded
from numpy.exceptions import AxisError
from numpy.lib.stride_tricks import as_strided
from oracle import assert_same

import ctopk

A = make(seeded(), (4, 6), "f4", "uniform")


def test_signatures():
    assert str(inspect.signature(ctopk.topk)) == (
        "(a, k, axis=-1, largest=True, sorted=True, *, nan='greatest', kind='auto', "
        "where=None, exclude=None, out=None, threads=None)"
    )
    assert str(inspect.signature(ctopk.rolling_quantile)) == (
        "(a, window, q=0.5, axis=-1, *, method='linear', min_count=None, center=False, "
        "nan='propagate', where=None, threads=None)"
    )
    assert str(inspect.signature(ctopk.argsort)) == (
        "(a, axis=-1, descending=False, *, nan='greatest', out=None, threads=None)"
    )


@pytest.mark.parametrize("k", [np.int8(2), np.uint64(2), np.array(2), np.array([[2]], "u1")])
def test_forms_of_k(k):
    assert_same(ctopk.topk(A, k), oracle.topk(A, 2))


@pytest.mark.parametrize("flag", [0, 1, np.False_, np.True_, np.int64(0), np.int64(1)], ids=repr)
def test_forms_of_flags(flag):
    assert_same(ctopk.topk(A, 3, np.int16(0), flag, 1), oracle.topk(A, 3, 0, bool(flag)))
    assert np.array_equal(ctopk.argsort(A, descending=flag), oracle.order(A, -1, bool(flag)))


def test_any_number_of_threads_is_an_upper_bound():
    assert_same(ctopk.topk(A, 2, threads=10**30), oracle.topk(A, 2))


SHARED_MISTAKES = [
    ({"axis": 2}, AxisError, "axis 2 .* dimension 2"),
    ({"axis": -3}, AxisError, "axis -3"),
    ({"axis": 2**70}, AxisError, str(2**70)),
    ({"a": np.float32(1)}, AxisError, "dimension 0"),
    ({"axis": 1.0}, TypeError, "axis must be an integer, not 1.0"),
    ({"axis": (0, 1)}, TypeError, "axis must be an integer"),
    ({"axis": False}, TypeError, "axis must be an integer, not False"),
    ({"nan": "first"}, ValueError, "'greatest' or 'last', not 'first'"),
    ({"nan": None}, ValueError, "'greatest' or 'last', not None"),
    ({"threads": 0}, ValueError, "at least 1.* not 0"),
    ({"threads": -1}, ValueError, "at least 1.* not -1"),
    ({"threads": 2.0}, TypeError, "threads must be an integer, not 2.0"),
    ({"a": A.astype("c8")}, TypeError, "complex64 is not supported.*float32"),
    ({"a": A.astype("U4")}, TypeError, "U4 is not supported"),
    ({"a": A.astype("S4")}, TypeError, "S4 is not supported"),
    ({"a": A.astype(object)}, TypeError, "object is not supported"),
    ({"a": A.astype(np.longdouble)}, TypeError, "is not supported"),
    ({"a": np.zeros((4, 6), "i1,i1")}, TypeError, "is not supported"),
    ({"a": np.zeros((4, 6), "V2")}, TypeError, "V2 is not supported"),
    ({"a": None}, TypeError, "object is not supported"),
    ({"a": [[1, 2], [3]]}, ValueError, "inhomogeneous"),
]
TOPK_MISTAKES = [
    ({"k": -1}, ValueError, "between 0 and 6.* not -1"),
    ({"k": 7}, ValueError, "between 0 and 6.* not 7"),
    ({"k": 5, "axis": 0}, ValueError, "between 0 and 4.* not 5"),
    ({"k": 25, "axis": None}, ValueError, "between 0 and 24.* not 25"),
    ({"k": 2**64 + 2}, ValueError, f"not {2**64 + 2}"),
    ({"k": -(2**64)}, ValueError, f"not {-(2**64)}"),
    ({"k": 2.0}, TypeError, "k must be an integer, not 2.0"),
    ({"k": "2"}, TypeError, "not '2'"),
    ({"k": None}, TypeError, "not None"),
    ({"k": np.array([2.0])}, TypeError, "dtype float64"),
    ({"k": np.array([1, 2])}, TypeError, r"shape \(2,\)"),
    ({"largest": "smallest"}, TypeError, "largest must be a bool, 0 or 1, not 'smallest'"),
    ({"largest": None}, TypeError, "not None"),
    ({"largest": -1}, ValueError, "not -1"),
    ({"sorted": "no"}, TypeError, "sorted must be a bool"),
    ({"kind": "quick"}, ValueError, "'auto', 'heap', 'introselect' or 'sort', not 'quick'"),
    ({"where": np.ones(6)}, TypeError, "dtype bool, not float64"),
    ({"where": np.ones(4, bool)}, ValueError, r"\(4, 6\).*\(4,\)"),
    ({"where": np.ones((2, 4, 6), bool)}, ValueError, r"\(2, 4, 6\)"),
    ({"exclude": np.ones((4, 6), bool)}, TypeError, "sparse matrix or array, not ndarray"),
]


@pytest.mark.parametrize(("mistake", "error", "message"), SHARED_MISTAKES + TOPK_MISTAKES)
def test_topk_names_the_mistake_and_leaves_out_alone(mistake, error, message):
    out = np.full((4, 2), 77, "f4"), np.full((4, 2), 77, "i8")
    with pytest.raises(error, match=message):
        ctopk.topk(**{"a": A, "k": 2, "out": out, **mistake})
    assert (out[0] == 77).all() and (out[1] == 77).all()


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [*SHARED_MISTAKES, ({"descending": "yes"}, TypeError, "descending must be a bool")],
)
def test_argsort_names_the_mistake_and_leaves_out_alone(mistake, error, message):
    out = np.full((4, 6), 77, "i8")
    with pytest.raises(error, match=message):
        ctopk.argsort(**{"a": A, "out": out, **mistake})
    assert (out == 77).all()


def test_other_dtypes_of_ml_dtypes_are_refused():
    ml_dtypes = pytest.importorskip("ml_dtypes")
    with pytest.raises(TypeError, match="float8_e5m2 is not supported"):
        ctopk.topk(A.astype(ml_dtypes.float8_e5m2), 1)


# ---- out ----


@pytest.mark.parametrize("layout", WRITABLE_LAYOUTS)
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_out_in_any_layout(layout, axis, isa):
    a = make(seeded(), (20, 70, 33), "f4")
    expected = oracle.topk(a, 5, axis)
    out = tuple(LAYOUTS[layout](np.zeros_like(part)) for part in expected)
    got = ctopk.topk(a, 5, axis, out=out)
    assert got.values is out[0] and got.indices is out[1]
    assert_same(out, expected)

    order = LAYOUTS[layout](np.zeros(a.shape, np.int64))
    assert ctopk.argsort(a, axis, out=order) is order
    assert np.array_equal(order, oracle.order(a, axis, False))


def test_out_of_a_byte_swapped_input_is_byte_swapped():
    a = byte_swapped(A)
    out = np.zeros((4, 4), a.dtype)[:, ::2], np.zeros((4, 2), np.int64)
    ctopk.topk(a, 2, out=out)
    assert_same(out, oracle.topk(a, 2))


def test_out_may_interleave_with_its_partner_and_the_input():
    records = np.zeros(8, [("a", "f8"), ("value", "f8"), ("index", "i8")])
    records["a"] = make(seeded(), 8, "f8")
    expected = oracle.topk(records["a"], 8)
    assert_same(ctopk.topk(records["a"], 8, out=(records["value"], records["index"])), expected)


def test_out_whose_axes_interleave_without_overlap():
    out = as_strided(np.zeros(8, np.int64), (3, 2), (16, 24))
    assert np.array_equal(ctopk.argsort(A[:3, :2], out=out), oracle.order(A[:3, :2], -1, False))


def strided(strides):
    return as_strided(np.zeros(64, np.int64), (4, 3), strides)


BAD_OUTPUTS = [
    ([[0] * 3] * 4, TypeError, "must be a NumPy array, not a list"),
    (np.zeros((4, 3), "i4"), TypeError, "must have dtype int64, not int32"),
    (byte_swapped(np.zeros((4, 3), "i8")), TypeError, "must have dtype int64"),
    (np.zeros((3, 4), "i8"), ValueError, r"must have shape \(4, 3\), not \(3, 4\)"),
    (np.zeros((1, 4, 3), "i8"), ValueError, "must have shape"),
    (read_only(np.zeros((4, 3), "i8")), ValueError, "read-only"),
    (strided((0, 8)), ValueError, "overlap itself"),
    (strided((16, 8)), ValueError, "overlap itself"),
    (strided((64, 4)), ValueError, "overlap itself"),
    (strided((48, 72)), ValueError, "overlap itself"),
    (np.ma.masked_all((4, 3), "i8"), TypeError, "masked entries"),
]


@pytest.mark.parametrize(("bad", "error", "message"), BAD_OUTPUTS)
def test_a_bad_out_is_refused_before_its_partner_is_written(bad, error, message):
    a, good = np.arange(1, 13, dtype=np.int64).reshape(4, 3), np.zeros((4, 3), np.int64)
    for out in ((good, bad), (bad, good)):
        with pytest.raises(error, match=message):
            ctopk.topk(a, 3, out=out)
    assert not good.any()
    with pytest.raises(error, match=message):
        ctopk.argsort(a, out=bad)


@pytest.mark.parametrize("out", [np.zeros((2, 4, 1)), (), (None, None, None)])
def test_out_must_be_a_pair(out):
    with pytest.raises(TypeError, match=r"pair \(values, indices\)"):
        ctopk.topk(A, 1, out=out)


def test_out_must_overlap_nothing():
    a, free = np.arange(10, dtype=np.int64), np.zeros(6, np.int64)
    with pytest.raises(ValueError, match=r"out\[0\] must not overlap a"):
        ctopk.topk(a, 3, out=(a[7:], free[:3]))
    with pytest.raises(ValueError, match=r"out\[1\] must not overlap a"):
        ctopk.topk(a[:3], 3, out=(free[:3], a[4:1:-1]))
    with pytest.raises(ValueError, match=r"out\[0\] must not overlap out\[1\]"):
        ctopk.topk(a, 3, out=(free[:3], free[2:5]))
    with pytest.raises(ValueError, match="must not overlap the mask"):
        ctopk.topk(a, 3, where=free.view(bool)[:10], out=(free[3:], free[:3]))
    with pytest.raises(ValueError, match="out must not overlap a"):
        ctopk.argsort(a, out=a)
    assert a.tolist() == list(range(10)) and not free.any()


# ---- Other things that hold an array ----


@pytest.mark.parametrize(
    "a", [[4, 9, 1, 7], (4, 9, 1, 7), array.array("h", [4, 9, 1, 7]), bytearray([4, 9, 1, 7])]
)
def test_sequences_and_buffers(a):
    assert ctopk.topk(a, 2).indices.tolist() == [1, 3]


def test_memory_mapped_file(tmp_path):
    np.save(tmp_path / "a.npy", A)
    mapped = np.load(tmp_path / "a.npy", mmap_mode="r")
    got = ctopk.topk(mapped, 2)
    assert type(got.values) is np.ndarray
    assert_same(got, oracle.topk(A, 2))


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_a_matrix_flattens_like_an_array():
    assert_same(ctopk.topk(np.matrix(A), 5, None), oracle.topk(A, 5, None))


def test_pandas():
    pandas = pytest.importorskip("pandas")
    assert_same(ctopk.topk(pandas.DataFrame(A), 2), oracle.topk(A, 2))
    series = pandas.Series([3, np.nan, 8, 3, 1], index=list("abcde"))
    indices = ctopk.topk(series, 3, nan="last", where=series != 1).indices
    assert series.index[indices].tolist() == series.nlargest(3).index.tolist()


def test_xarray():
    xarray = pytest.importorskip("xarray")
    labelled = xarray.DataArray(A, dims=("user", "item"))
    assert_same(ctopk.topk(labelled, 2, labelled.get_axis_num("user")), oracle.topk(A, 2, 0))


def test_calls_leak_no_references():
    a = np.arange(9).astype("m8[h]")  # a dtype object of its own
    watched = a, a.dtype, ctopk.TopK
    before = [sys.getrefcount(item) for item in watched]
    for _ in range(100):
        ctopk.topk(a, 2, where=True)
        ctopk.segment_topk(a, [0, 9], 2)
        ctopk.Accumulator(2).push(a)
        ctopk.rolling_quantile(a, 2)
        ctopk.group_quantile(a, a)
    assert [sys.getrefcount(item) for item in watched] == before
