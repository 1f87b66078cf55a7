"""ctopk.sparse.topk against the dense oracle."""

import itertools
import weakref

import numpy as np
import oracle
import pytest
from arrays import ORDERS, make, seeded
from numpy.exceptions import AxisError

import ctopk

sparse = pytest.importorskip("scipy.sparse")


def example(dtype="f8", pattern="few values", shape=(17, 40)):
    """A dense array and which of its entries are stored. Some rows and columns are empty."""
    rng = seeded(dtype, pattern)
    stored = rng.random(shape) < np.linspace(0, 1, shape[0])[:, None]
    stored[:, 3] = False
    return make(rng, shape, dtype, pattern), stored


def build(dense, stored, format="csr", flavour="array"):
    coo = getattr(sparse, f"coo_{flavour}")((dense[stored], np.nonzero(stored)), dense.shape)
    return coo.asformat(format)


def check(matrix, dense, stored, k, axis=-1, largest=True, nan="greatest"):
    got = ctopk.sparse.topk(matrix, k, axis, largest, nan=nan)
    assert (type(got), got.shape, got.dtype) == (type(matrix), matrix.shape, matrix.dtype)
    if axis is None:
        order = oracle.order(dense.ravel(), 0, largest, nan, stored.ravel())
        ranks = np.argsort(order).reshape(dense.shape)
    else:
        ranks = np.argsort(oracle.order(dense, axis, largest, nan, stored), axis)
    kept = stored & (ranks < k)
    entries = got.tocoo()
    in_c_order = np.lexsort((entries.col, entries.row))
    assert np.array_equal(np.array([entries.row, entries.col])[:, in_c_order], np.nonzero(kept))
    assert np.array_equal(oracle.bits(entries.data[in_c_order]), oracle.bits(dense[kept]))
    return got


@pytest.mark.parametrize("flavour", ["array", "matrix"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
@pytest.mark.parametrize("dtype", ["?", "i1", "u8", "f4", "f8"])
def test_formats_dtypes_and_axes(dtype, format, flavour):
    dense, stored = example(dtype, "mixed")
    matrix = build(dense, stored, format, flavour)
    for (largest, nan), axis, k in itertools.product(ORDERS, (0, -1, None), (0, 3, 99)):
        check(matrix, dense, stored, k, axis, largest, nan)


@pytest.mark.parametrize("format", ["lil", "dok", "bsr", "dia"])
def test_the_other_formats(format):
    dense, stored = example("i4")
    matrix = build(dense, stored, format) if format != "bsr" else build(dense, stored).tobsr((1, 1))
    if format == "dia":  # it does not tell a stored zero from none
        stored &= dense != 0
    for axis in (0, 1):
        check(matrix, dense, stored, 4, axis)


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_pruning_again_changes_nothing(format, axis):
    dense = -np.arange(1.0, 25).reshape(4, 6)
    matrix = sparse.bsr_array(dense, blocksize=(2, 3)).asformat(format)
    once = check(matrix, dense, dense < 0, 2, axis)
    assert np.array_equal(ctopk.sparse.topk(once, 2, axis).toarray(), once.toarray())


def test_the_zeros_in_a_block_are_stored_entries():
    matrix = sparse.bsr_array([[-1, 0, 0, 0], [-2, -3, 0, 0]], blocksize=(2, 2))
    got = ctopk.sparse.topk(matrix, 1).tocoo()
    assert (got.data.tolist(), got.col.tolist()) == ([0, -2], [1, 0])


@pytest.mark.parametrize("axis", [0, 1, None])
def test_coordinates_come_back_in_c_order(axis):
    got = ctopk.sparse.topk(build(*example(), "coo"), 9, axis)
    assert (np.diff(got.row * got.shape[1] + got.col) > 0).all()


@pytest.mark.parametrize("pattern", ["few values", "mixed", "uniform"])
@pytest.mark.parametrize("spacing", [1, 2**20, 2**45])
@pytest.mark.parametrize("repeats", [0, 3])
def test_shuffled_rows_of_any_width(pattern, spacing, repeats):
    rng = seeded(pattern, spacing)
    dense, stored = example("f4", pattern, (9, 300))
    rows, columns = np.nonzero(stored)
    data = dense[stored]
    # The two parts of a repeated entry have opposite signs, so either alone would mislead.
    for at in rng.choice(len(data), repeats, replace=False):
        rows, columns = np.append(rows, rows[at]), np.append(columns, columns[at])
        data = np.append(data, np.float32(-2e30))
        data[at], dense[rows[at], columns[at]] = 1e30, -1e30
    order = np.lexsort((rng.random(len(data)), rows))
    indptr = np.searchsorted(rows[order], np.arange(10))
    matrix = sparse.csr_array((data[order], columns[order] * spacing, indptr), (9, 300 * spacing))
    for (largest, nan), axis in itertools.product(ORDERS, (1, None)):
        got = ctopk.sparse.topk(matrix, 6, axis, largest, nan=nan)
        expected = check(build(dense, stored), dense, stored, 6, axis, largest, nan)
        assert np.array_equal(got.indptr, expected.indptr)
        assert np.array_equal(got.indices, expected.indices.astype(np.int64) * spacing)
        assert np.array_equal(oracle.bits(got.data), oracle.bits(expected.data))


@pytest.mark.parametrize("dtype", ["i4", "f8"])
def test_a_product_of_counts(dtype):
    factor = sparse.csr_array((seeded().random((40, 30)) < 0.2).astype(dtype))
    product = factor @ factor.T
    dense = product.toarray()
    for k, axis in itertools.product((0, 1, 3), (1, None)):
        assert check(product, dense, dense != 0, k, axis).has_sorted_indices


@pytest.mark.parametrize("columns", [[2, 9, 0], [2, -1, 0], [1, 1, 9]])
def test_a_fault_in_an_unsorted_row(columns):
    matrix = sparse.csr_array(np.ones((1, 3)))
    matrix.indices = np.array(columns, np.int32)
    with pytest.raises(ValueError, match="between 0 and 2"):
        ctopk.sparse.topk(matrix, 1)


@pytest.mark.parametrize("length", [4, 5, 7, 130])
def test_a_fault_at_each_place_of_a_full_unsorted_row(length):
    falling = np.arange(length, dtype=np.int32)[::-1]
    for at in range(length):
        # The sound row before it must leave no marks behind.
        matrix = sparse.csr_array(np.ones((2, length)))
        matrix.indices = np.tile(falling, 2)
        matrix.indices[length + at] = repeated = falling[at - 2]
        got = ctopk.sparse.topk(matrix, 1)
        assert (got.data.tolist(), got.indices.tolist()) == ([1, 2], [0, repeated])
        for outside in (-1, length):
            matrix.indices[length + at] = outside
            with pytest.raises(ValueError, match=f"between 0 and {length - 1}"):
                ctopk.sparse.topk(matrix, 1)


@pytest.mark.parametrize("width", [np.int32, np.int64])
@pytest.mark.parametrize("format", ["csr", "csc"])
def test_unsorted_indices_of_either_width(format, width):
    dense, stored = example()
    matrix = build(dense, stored, format, "matrix")
    assert matrix.has_canonical_format  # and SciPy goes on believing so
    lane = np.repeat(np.arange(len(matrix.indptr) - 1), np.diff(matrix.indptr))
    shuffle = np.lexsort((seeded().random(matrix.nnz), lane))
    matrix.data, matrix.indices = matrix.data[shuffle], matrix.indices[shuffle].astype(width)
    matrix.indptr = matrix.indptr.astype(width)
    before = [array.copy() for array in (matrix.data, matrix.indices, matrix.indptr)]

    got = check(matrix, dense, stored, 5, 1 if format == "csr" else 0)
    assert got.indices.dtype == got.indptr.dtype == width
    assert got.has_canonical_format
    got.check_format(full_check=True)
    check(matrix, dense, stored, 5, 0 if format == "csr" else 1)
    assert all(map(np.array_equal, before, (matrix.data, matrix.indices, matrix.indptr)))


@pytest.mark.parametrize("dtype", ["i2", "i4", "u4", ">i4", "i8"])
@pytest.mark.parametrize("step", [1, 2, -1])
def test_indices_of_any_type_and_layout(dtype, step):
    matrix = sparse.csr_array([[1, 5, 2, 7], [-3, 0, -1, -2]])
    held = np.zeros(2 * matrix.nnz, dtype)[::step][: matrix.nnz]
    held[:] = matrix.indices
    matrix.indices = held
    got = ctopk.sparse.topk(matrix, 2)
    assert (got.data.tolist(), got.indices.tolist()) == ([5, 7, -1, -2], [1, 3, 2, 3])


def test_a_result_does_not_keep_its_input_alive():
    matrix = sparse.csr_array([[1, 5, 2, 7], [-3, 0, -1, -2]])
    indices = weakref.ref(matrix.indices)
    got = ctopk.sparse.topk(matrix, 2)
    del matrix
    assert indices() is None
    got.prune()  # SciPy takes the base of the indices for an array
    assert got.indices.tolist() == [1, 3, 2, 3]


@pytest.mark.parametrize("format", ["csr", "coo"])
def test_duplicates_are_summed_first(format):
    data, columns = [3, 5, 4, -9, 9], [2, 0, 2, 1, 1]
    if format == "csr":
        matrix = sparse.csr_array((data, columns, [0, 5]), (1, 3))
    else:
        matrix = sparse.coo_array((data, ([0] * 5, columns)), (1, 3))
    assert ctopk.sparse.topk(matrix, 1).toarray().tolist() == [[0, 0, 7]]
    assert matrix.data.tolist() == data


def test_only_stored_entries_compete():
    matrix = sparse.csr_array(([-2, -1, 0, -5], [0, 2, 1, 2], [0, 2, 4]), (2, 3))
    got = ctopk.sparse.topk(matrix, 1)
    assert (got.data.tolist(), got.indices.tolist()) == ([-1, 0], [2, 1])


def test_the_result_shares_no_memory():
    matrix = sparse.csr_array(np.eye(3))
    got = ctopk.sparse.topk(matrix, 3)
    for name in ("data", "indices", "indptr"):
        assert not np.shares_memory(getattr(got, name), getattr(matrix, name))


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 3)])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_nothing_stored(shape, axis):
    got = ctopk.sparse.topk(sparse.csr_array(shape), 2, axis)
    assert (got.shape, got.nnz) == (shape, 0)


def test_one_dimension():
    vector = sparse.coo_array(np.array([0, 4, 9, 0, 4]))
    if vector.ndim != 1:
        pytest.skip("not applicable: this SciPy has no 1-D sparse arrays")
    assert ctopk.sparse.topk(vector, 2).toarray().tolist() == [0, 4, 9, 0, 0]


@pytest.mark.parametrize(
    ("format", "field", "content", "message"),
    [
        *(
            (format, *fault)
            for format in ("csr", "csc", "bsr")
            for fault in [
                ("indices", [0, 1, 7], "entry 2 is 7"),
                ("indices", [-1, 1, 2], "entry 0 is -1"),
                ("indptr", [0, 2, 1, 3], "must not decrease"),
                ("indptr", [0, 1, 2, 4], "entry 3 is 4"),
                ("indptr", [1, 1, 2, 3], "must begin with 0"),
                ("indptr", [0, 3], "must have 4 entries"),
            ]
        ),
        ("csr", "data", [1, 1], "must have 3 entries, not 2"),
        ("coo", "data", [1, 1], "must have 3 entries, not 2"),
        ("coo", "col", [0, 1, 3], "entry 2 is 3"),
        ("dia", "offsets", [0, 1], "must have 2 entries, not 1"),
    ],
)
@pytest.mark.parametrize("axis", [0, 1])
def test_a_corrupt_matrix(format, field, content, message, axis):
    matrix = sparse.csr_array(np.eye(3)).asformat(format)
    setattr(matrix, field, np.array(content, np.int32))
    with pytest.raises(ValueError, match=message):
        ctopk.sparse.topk(matrix, 1, axis)


@pytest.mark.parametrize("at", [0, 101, 202])
@pytest.mark.parametrize("column", [-1, 300, 383, 428, 511, 599, 600, 2**31 - 1])
def test_a_column_outside_a_full_shuffled_row(column, at):
    columns = seeded(at).permutation(300)[:203].astype(np.int32)
    matrix = sparse.csr_array((np.ones(203), columns, [0, 203]), (1, 300))
    matrix.indices[at] = column
    with pytest.raises(ValueError, match=f"is {column}"):
        ctopk.sparse.topk(matrix, 2)


def test_a_corrupt_list_of_lists():
    matrix = sparse.lil_array(np.eye(3))
    matrix.rows[1].append(5)
    with pytest.raises(ValueError, match="equal lengths"):
        ctopk.sparse.topk(matrix, 1)
    matrix.data[1].append(1.0)
    with pytest.raises(ValueError, match="is 5"):
        ctopk.sparse.topk(matrix, 1)


@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        ({"matrix": np.eye(3)}, TypeError, "not ndarray"),
        ({"matrix": sparse.csr_array(1j * np.eye(3))}, TypeError, "complex128"),
        ({"k": -2}, ValueError, "not -2"),
        ({"axis": 2}, AxisError, "axis 2"),
        ({"largest": "no"}, TypeError, "largest"),
        ({"nan": "skip"}, ValueError, "'skip'"),
        ({"nan": "omit"}, ValueError, "'omit'"),
    ],
)
def test_mistakes(mistake, error, message):
    with pytest.raises(error, match=message):
        ctopk.sparse.topk(**{"matrix": sparse.csr_array(np.eye(3)), "k": 1, **mistake})
