"""Top-k of the rows or columns of a SciPy sparse matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, cast

import numpy as np

from ctopk import _core, _offsets
from ctopk._optional import needs

with needs("scipy", "ctopk.sparse"):
    import scipy.sparse

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._core import _Count, _Flag, _Nan

__all__ = ["topk"]

_Matrix = TypeVar("_Matrix")


def topk(
    matrix: _Matrix,
    k: _Count,
    axis: SupportsIndex | None = -1,
    largest: _Flag = True,
    *,
    nan: _Nan = "greatest",
) -> _Matrix:
    """Keep the k largest or smallest stored entries of each row or column.

    Only stored entries compete, explicit zeros among them. Duplicates are summed first. Among
    equal values the lower column (or row) wins. The DIA format cannot tell a stored zero from
    the filling of its diagonals, so there no zero competes.

    Parameters
    ----------
    matrix : SciPy sparse matrix or array
        1-D or 2-D, in any format. It is not changed. CSR along rows and CSC along columns
        need no conversion.
    k : int
        The most to keep in each. One with fewer stored entries keeps them all.
    axis : int or None, default -1
        1 or -1 keeps k in each row, 0 in each column, and None in the whole matrix.
    largest : bool, default True
        False keeps the smallest.
    nan : {"greatest", "last"}, default "greatest"
        Whether NaN ranks above infinity, or after every number in both directions.

    Returns
    -------
    SciPy sparse matrix or array
        A new one of the same class, shape and dtype, with sorted indices. A BSR result has
        blocks of 1 x 1, so that it stores only what was kept.

    Raises
    ------
    ValueError
        If k is negative or the matrix is corrupt.
    TypeError
        If `matrix` is not sparse or its dtype is not supported.

    Examples
    --------
    >>> import scipy.sparse
    >>> matrix = scipy.sparse.csr_array([[0, 5, 2, 5], [-3, 0, 0, 0]])
    >>> ctopk.sparse.topk(matrix, 1).toarray().tolist()
    [[0, 5, 0, 0], [-3, 0, 0, 0]]
    """
    if not scipy.sparse.issparse(matrix):
        raise TypeError(
            f"matrix must be a SciPy sparse matrix or array, not {type(matrix).__name__}; "
            "ctopk.topk takes dense arrays"
        )
    return cast("_Matrix", _prune(matrix, _core.parse_k(k), axis, largest, nan))


def _prune(matrix: Any, k: int, axis: SupportsIndex | None, largest: _Flag, nan: _Nan) -> Any:
    if matrix.ndim > 2:
        raise ValueError(f"matrix must be 1-D or 2-D, not of shape {matrix.shape}")
    by_columns = axis is not None and _core.parse_axis(axis, matrix.ndim) < matrix.ndim - 1
    _core.parse_dtype(matrix.dtype)
    if matrix.format != ("csc" if by_columns else "csr"):
        _offsets.check_matrix(matrix, "matrix")  # before SciPy converts it
    lanes = matrix.tocsc() if by_columns else matrix.tocsr()
    is_sorted, is_distinct = _survey(lanes)

    def segments(indptr: NDArray[Any]) -> NDArray[Any]:
        return indptr[[0, -1]] if axis is None else indptr

    if not is_sorted:
        bounds = segments(lanes.indptr)
        if is_distinct and 2 * k * (len(bounds) - 1) < bounds[-1]:
            # Products come like this. Only the winners and their ties need sorting.
            kept = _core.segment_topk(lanes.data, bounds, k, largest, nan=nan, keep_ties=True)[1]
            kept.sort()
            lanes = _take(lanes, kept, np.searchsorted(kept, lanes.indptr))
        # SciPy could sort them, but more slowly.
        order = _core.segment_topk(lanes.indices, lanes.indptr, len(lanes.indices), False)[1]
        lanes = _take(lanes, order, lanes.indptr)
        if not is_distinct:
            lanes.sum_duplicates()

    best, kept, bounds = _core.prune_segments(lanes.data, segments(lanes.indptr), k, largest, nan)
    if axis is None:
        bounds = np.searchsorted(kept, lanes.indptr)
    pruned = _assemble(lanes, best, lanes.indices.take(kept), bounds)
    if matrix.format == "bsr":
        return pruned.tobsr(blocksize=(1, 1))  # larger blocks would be filled up with zeros
    return (pruned.tocsr() if matrix.format == "coo" else pruned).asformat(matrix.format)


def _survey(lanes: Any) -> tuple[bool, bool]:
    """Whether the indices of each CSR row or CSC column rise, and whether they are distinct.

    SciPy's flags are cached, and may be stale.
    """
    count, length = (1, *lanes.shape)[-2:] if lanes.format == "csr" else lanes.shape[::-1]
    _offsets.check_compressed_layout(lanes.indptr, lanes.indices, count, "matrix")
    is_sorted, is_distinct = _core.survey_indices(lanes.indptr, lanes.indices, length)
    if not is_distinct or len(lanes.data) != len(lanes.indices):
        _offsets.check_matrix(lanes, "matrix")  # the survey stops at a repeat or a fault
    return is_sorted, is_distinct


def _take(lanes: Any, entries: NDArray[np.int64], indptr: NDArray[Any]) -> Any:
    return _assemble(lanes, lanes.data.take(entries), lanes.indices.take(entries), indptr)


def _assemble(like: Any, data: NDArray[Any], indices: NDArray[Any], indptr: NDArray[Any]) -> Any:
    # The constructor would scan the indices, and may narrow their dtype.
    matrix = type(like)(like.shape, dtype=like.dtype)
    matrix.data, matrix.indices, matrix.indptr = data, indices, indptr.astype(like.indptr.dtype)
    return matrix
