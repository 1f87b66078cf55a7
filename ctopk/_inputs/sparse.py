"""Checks SciPy's sparse matrices, and turns `exclude` into what the C library reads."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core

if TYPE_CHECKING:
    from numpy.typing import NDArray


def is_sparse(value: object) -> bool:
    """Whether this is a SciPy sparse matrix or array. It cannot be, until SciPy is loaded."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def check_compressed_layout(
    indptr: NDArray[Any], indices: NDArray[Any], lanes: int, name: str
) -> None:
    """The part of `check_compressed` that takes no pass over the arrays."""
    _core.check_integer_vector(indptr, f"{name}.indptr")
    _core.check_integer_vector(indices, f"{name}.indices")
    if len(indptr) != lanes + 1:
        raise ValueError(f"{name}.indptr must have {lanes + 1} entries, not {len(indptr)}")
    if indptr[0] != 0:
        raise ValueError(f"{name}.indptr must begin with 0, not {indptr[0]}")


def check_compressed(
    indptr: NDArray[Any], indices: NDArray[Any], lanes: int, length: int, name: str
) -> None:
    """Check the structure of a matrix that is compressed into `lanes` lanes of `length`."""
    check_compressed_layout(indptr, indices, lanes, name)
    _core.check_compressed(indptr, indices, length, name)


def _check_data_length(data: Any, length: int, name: str) -> None:
    if len(data) != length:
        raise ValueError(f"{name}.data must have {length} entries, not {len(data)}")


def check_matrix(matrix: Any, name: str) -> None:
    """Check a 1-D or 2-D sparse matrix. SciPy's conversions trust it, and crash if it lies."""
    if matrix.format in ("csr", "csc", "bsr"):
        rows, columns = (1, *matrix.shape)[-2:]
        if matrix.format == "csc":
            rows, columns = columns, rows
        elif matrix.format == "bsr":
            rows, columns = rows // matrix.blocksize[0], columns // matrix.blocksize[1]
        check_compressed(matrix.indptr, matrix.indices, rows, columns, name)
        _check_data_length(matrix.data, len(matrix.indices), name)
    elif matrix.format == "coo":
        coords = matrix.coords if hasattr(matrix, "coords") else (matrix.row, matrix.col)
        for axis, (positions, length) in enumerate(zip(coords, matrix.shape, strict=True)):
            _core.check_integer_vector(positions, f"{name}.coords[{axis}]")
            _core.check_range(positions, length - 1, f"{name}.coords[{axis}]")
            _check_data_length(matrix.data, len(positions), name)
    elif matrix.format == "dia":
        _check_data_length(matrix.data, len(matrix.offsets), name)
    elif matrix.format == "lil":
        _check_data_length(matrix.data, matrix.shape[0], name)
        if list(map(len, matrix.rows)) != list(map(len, matrix.data)):
            raise ValueError(f"{name}.rows and {name}.data must hold lists of equal lengths")
        check_matrix(matrix.tocsr(), name)


def _check_sparse(exclude: object) -> None:
    if not is_sparse(exclude):
        raise TypeError(
            f"exclude must be a SciPy sparse matrix or array, not {type(exclude).__name__}; "
            "a dense mask goes in where="
        )


def _as_csr(exclude: Any) -> Any:
    if exclude.format == "csr":
        return exclude
    check_matrix(exclude, "exclude")
    return exclude.tocsr()


def without_row(exclude: Any, n: int, allowed: NDArray[np.bool_] | None) -> NDArray[np.bool_]:
    """Return which of a vector's n entries compete: those allowed, less the one row `exclude`."""
    _check_sparse(exclude)
    if exclude.shape not in ((n,), (1, n)):
        raise ValueError(
            f"exclude must be one row, of shape ({n},) or (1, {n}), not {exclude.shape}"
        )
    row = _as_csr(exclude)
    check_compressed(row.indptr, row.indices, 1, n, "exclude")
    allowed = np.ones(n, np.bool_) if allowed is None else allowed.copy()
    allowed[row.indices[: row.indptr[1]]] = False
    return allowed


def excluded(exclude: Any, shape: tuple[int, ...], axis: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return the row offsets and columns of `exclude`, both int32 or both int64.

    Those of a CSR matrix come back as they are; the C library checks their contents.
    """
    _check_sparse(exclude)
    if len(shape) != 2 or axis != 1:
        raise ValueError(
            "exclude needs a vector, or a 2-D array and its last axis, "
            f"not axis {axis} of shape {shape}"
        )
    if exclude.shape != shape:
        raise ValueError(f"exclude must have the shape of a, {shape}, not {exclude.shape}")
    exclude = _as_csr(exclude)
    offsets, columns = exclude.indptr, exclude.indices
    check_compressed_layout(offsets, columns, shape[0], "exclude")
    dtype = np.int32 if offsets.dtype == columns.dtype == np.int32 else np.int64
    return np.require(offsets, dtype, ["C", "A"]), np.require(columns, dtype, ["C", "A"])
