"""Top-k of the rows or columns of a SciPy sparse matrix."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeVar, cast

import numpy as np

from ctopk import _core
from ctopk._inputs.sparse import check_compressed_layout, check_matrix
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
    _core.order_flags(largest, nan)
    if matrix.format != ("csc" if by_columns else "csr"):
        check_matrix(matrix, "matrix")  # before SciPy converts it
    lanes = matrix.tocsc() if by_columns else matrix.tocsr()
    is_sorted, is_distinct = _survey(lanes)
    whole, is_decided = axis is None, False
    if not is_sorted:
        if is_distinct and 0 < 2 * k * (len(_segments(lanes, whole)) - 1) < lanes.indptr[-1]:
            # Products come like this. Only the winners and their ties need sorting.
            lanes, is_decided = _shortlist(lanes, whole, k, largest, nan)
        # SciPy could sort them, but more slowly.
        most = k if is_decided else len(lanes.indices)
        indices, order, indptr = _core.segment_topk(lanes.indices, lanes.indptr, most, False)
        lanes = _assemble(lanes, lanes.data.take(order), indices, indptr)
        if not is_distinct:
            lanes.sum_duplicates()
    if not is_decided:
        best = _core.prune_segments(lanes.data, _segments(lanes, whole), k, largest, nan)
        lanes = _keep(lanes, whole, *best)
    if matrix.format == "bsr":
        return lanes.tobsr(blocksize=(1, 1))  # larger blocks would be filled up with zeros
    return (lanes.tocsr() if matrix.format == "coo" else lanes).asformat(matrix.format)


def _survey(lanes: Any) -> tuple[bool, bool]:
    """Whether the indices of each CSR row or CSC column rise, and whether they are distinct.

    SciPy's flags are cached, and may be stale.
    """
    count, length = (1, *lanes.shape)[-2:] if lanes.format == "csr" else lanes.shape[::-1]
    check_compressed_layout(lanes.indptr, lanes.indices, count, "matrix")
    is_sorted, is_distinct = _core.survey_indices(lanes.indptr, lanes.indices, length)
    if not is_distinct or len(lanes.data) != len(lanes.indices):
        check_matrix(lanes, "matrix")  # the survey stops at a repeat or a fault
    return is_sorted, is_distinct


def _segments(lanes: Any, whole: bool) -> Any:
    """The offsets of the runs of entries that compete with each other."""
    return lanes.indptr[[0, -1]] if whole else lanes.indptr


def _shortlist(lanes: Any, whole: bool, k: int, largest: _Flag, nan: _Nan) -> tuple[Any, bool]:
    """The entries that may win, and whether the winners are each lane's k lowest indices."""
    select = partial(
        _core.segment_topk, lanes.data, _segments(lanes, whole), largest=largest, nan=nan
    )
    if lanes.dtype.kind == "f" and not whole:  # one more entry shows cheaply that nothing ties
        values, entries, offsets = select(k + 1)
        losers = offsets[1:][np.diff(offsets) > k] - 1
        kth, following = values[losers - 1], values[losers]
        if ((kth < following) | (kth > following)).all():
            lanes = _keep(lanes, whole, values, entries, offsets)
            lanes.indices[losers] = np.iinfo(lanes.indices.dtype).max
            return lanes, True
    return _keep(lanes, whole, *select(k, keep_ties=True)), False


def _keep(
    lanes: Any, whole: bool, values: NDArray[Any], entries: NDArray[np.int64], offsets: NDArray[Any]
) -> Any:
    """A matrix of the entries that were selected from `_segments`."""
    if whole:
        order = _core.argsort(entries)
        values, entries = values.take(order), entries.take(order)
        offsets = np.searchsorted(entries, lanes.indptr)
    # NumPy's take would wait longer for memory: the selection has evicted the indices.
    # The items are a view that holds on to all the indices, so they are then copied.
    indices = _core.column_of_numbers(lanes.indices).take(entries, None).items()
    return _assemble(lanes, values, indices.astype(lanes.indices.dtype), offsets)


def _assemble(like: Any, data: NDArray[Any], indices: NDArray[Any], indptr: NDArray[Any]) -> Any:
    # The constructor would scan the indices, and may narrow their dtype.
    matrix = type(like)(like.shape, dtype=like.dtype)
    matrix.data, matrix.indices, matrix.indptr = data, indices, indptr.astype(like.indptr.dtype)
    return matrix
