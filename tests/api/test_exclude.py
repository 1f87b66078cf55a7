"""exclude=, with SciPy's sparse matrices."""

import numpy as np
import oracle
import pytest
from arrays import DTYPES, KINDS, LAYOUTS, ORDERS, PATTERNS, make, pick, seeded
from memory import peak_memory
from oracle import assert_same

import ctopk

sparse = pytest.importorskip("scipy.sparse")


def scores_and_seen(shape=(12, 90)):
    rng = seeded(shape)
    return make(rng, shape, "f4"), rng.random(shape) < np.linspace(0, 1, shape[0])[:, None]


@pytest.mark.parametrize("flavour", ["array", "matrix"])
@pytest.mark.parametrize("format", ["csr", "csc", "coo", "lil", "dok"])
def test_formats(format, flavour):
    a, seen = scores_and_seen()
    exclude = getattr(sparse, f"{format}_{flavour}")(seen)
    assert_same(ctopk.topk(a, 20, exclude=exclude), oracle.topk(a, 20, where=~seen))


@pytest.mark.parametrize("seed", range(60))
def test_random_calls_with_unsorted_repeated_and_zero_entries(seed, isa):
    rng = seeded(seed)
    rows, n = pick(rng, [(1, 30_000), (300, 7), (40, 300), (6, 5000)])
    a = make(rng, (rows, n), pick(rng, DTYPES), pick(rng, list(PATTERNS)))
    a = LAYOUTS[pick(rng, ["c", "c", *LAYOUTS])](a)
    largest, nan = pick(rng, ORDERS)
    # Half of what is left out would otherwise have won.
    best = oracle.order(a, 1, largest, nan)
    counts = rng.integers(pick(rng, [2, 20, n]), size=rows)
    columns = [
        rng.permutation(np.concatenate([best[row, :count], rng.integers(n, size=count)]))
        for row, count in enumerate(counts)
    ]
    allowed = np.ones(a.shape, bool)
    for row, left_out in enumerate(columns):
        allowed[row, left_out] = False
    exclude = sparse.csr_array(a.shape)
    exclude.indices = np.concatenate(columns).astype(pick(rng, ["i4", "i8"]))
    exclude.indptr = np.cumsum([0, *map(len, columns)]).astype(pick(rng, ["i4", "i8"]))
    exclude.data = np.zeros(len(exclude.indices))
    where = rng.random(a.shape) < 0.8 if seed % 3 == 0 else None
    whole = oracle.topk(a, n, 1, largest, nan, allowed if where is None else allowed & where)
    for k in (1, 7, n // 3, n):
        options = {"kind": pick(rng, KINDS), "threads": pick(rng, [1, 3])}
        got = ctopk.topk(a, k, 1, largest, nan=nan, where=where, exclude=exclude, **options)
        assert_same(got, oracle.prefix(whole, k), f"{a.shape} {a.dtype} k={k} {options}")


def test_nothing_excluded():
    a, _ = scores_and_seen()
    assert_same(ctopk.topk(a, 3, exclude=sparse.csr_array(a.shape)), oracle.topk(a, 3))


def test_neither_the_scores_nor_a_csr_matrix_are_copied():
    a, seen = scores_and_seen((500, 4000))
    exclude = sparse.csr_array(seen)
    peak = peak_memory(ctopk.topk, a, 10, exclude=exclude, threads=1)
    assert peak < exclude.indices.nbytes // 4


@pytest.mark.parametrize(
    ("shape", "axis", "message"),
    [
        ((3, 5), -1, r"shape of a, \(3, 5\), not \(3, 4\)"),
        ((3, 4), 0, "last axis, not axis 0"),
        ((3, 4), None, "2-D array and its last axis"),
        ((1, 3, 4), -1, r"2-D array.*\(1, 3, 4\)"),
    ],
)
def test_wrong_shape_or_axis(shape, axis, message):
    with pytest.raises(ValueError, match=message):
        ctopk.topk(np.zeros(shape), 1, axis, exclude=sparse.csr_array((3, 4)))


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize(
    ("field", "content", "message"),
    [
        ("indices", [0, 1, 3], "between 0 and 2, but entry 2 is 3"),
        ("indices", [0, -1, 2], "entry 1 is -1"),
        ("indptr", [0, 2, 1, 3], "must not decrease"),
        ("indptr", [0, 1, 2, 9], "entry 3 is 9"),
        ("indptr", [0, 1, 3], "must have 4 entries, not 3"),
    ],
)
def test_a_corrupt_matrix_changes_nothing(format, field, content, message):
    exclude = sparse.csr_array(np.eye(3)).asformat(format)
    setattr(exclude, field, np.array(content, np.int32))
    out = np.full((3, 2), 7.0), np.full((3, 2), 7, np.int64)
    with pytest.raises(ValueError, match=f"exclude.{field}.*{message}"):
        ctopk.topk(np.zeros((3, 3)), 2, exclude=exclude, out=out)
    assert (out[0] == 7).all() and (out[1] == 7).all()


def test_out_must_not_overlap_the_matrix():
    exclude = sparse.csr_array(np.eye(3))
    exclude.indices, exclude.indptr = np.arange(3, dtype="i8"), np.arange(4, dtype="i8")
    with pytest.raises(ValueError, match="must not overlap exclude"):
        ctopk.topk(np.eye(3), 1, exclude=exclude, out=(np.zeros((3, 1)), exclude.indices[:, None]))


def test_a_sparse_input_is_pointed_to_the_right_function():
    with pytest.raises(TypeError, match=r"ctopk\.sparse\.topk"):
        ctopk.topk(sparse.csr_array(np.eye(3)), 1)


@pytest.mark.parametrize("axis", [0, -1, None])
def test_one_row_for_a_vector(axis):
    a, seen = (part[6] for part in scores_and_seen())
    rows = [sparse.csr_matrix(seen), sparse.csc_array(seen[None]), sparse.coo_array(seen)]
    for row in (*rows, rows[2].tocsr(), rows[2].todok()):
        assert_same(ctopk.topk(a, 60, axis, exclude=row), oracle.topk(a, 60, where=~seen))
    where = a > 0
    both = oracle.topk(a, 9, where=where & ~seen)
    assert_same(ctopk.topk(a, 9, axis, where=where, exclude=rows[0]), both)
    assert np.array_equal(where, a > 0)
    with pytest.raises(ValueError, match=r"\(90,\) or \(1, 90\), not \(90, 1\)"):
        ctopk.topk(a, 1, axis, exclude=rows[0].T)
    rows[0].indices[0] = -1
    with pytest.raises(ValueError, match="entry 0 is -1"):
        ctopk.topk(a, 1, axis, exclude=rows[0])


def test_a_zero_that_fills_a_diagonal_excludes_nothing():
    diagonal = sparse.dia_array(np.diag([1, 0, 1]))
    assert ctopk.topk(np.eye(3), 1, exclude=diagonal).indices.tolist() == [[1], [1], [0]]
