"""Checks segment offsets and the index arrays of sparse matrices, naming the first fault."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray


def _check_integer_vector(array: NDArray[Any], name: str) -> None:
    if array.ndim != 1:
        raise ValueError(f"{name} must be 1-D, not of shape {array.shape}")
    if array.dtype.kind not in "iu":
        raise TypeError(f"{name} must have an integer dtype, not {array.dtype}")


def _check_range(array: NDArray[Any], highest: int, name: str) -> None:
    if array.size > 0 and (int(array.min()) < 0 or int(array.max()) > highest):
        at = int(np.argmax((array < 0) | (array > highest)))
        raise ValueError(f"{name} must be between 0 and {highest}, but entry {at} is {array[at]}")


def copy_offsets(offsets: NDArray[Any], length: int) -> NDArray[np.int64]:
    """Return offsets into an array of `length` as new int64s, for the C library to check."""
    if offsets.size == 0:
        raise ValueError("offsets must have one entry more than there are segments, not none")
    _check_integer_vector(offsets, "offsets")
    if not np.can_cast(offsets.dtype, np.int64):
        _check_range(offsets, length, "offsets")
    return offsets.astype(np.int64)


def check_offsets(offsets: NDArray[Any], length: int, name: str) -> None:
    _check_range(offsets, length, name)
    falls = offsets[1:] < offsets[:-1]
    if falls.any():
        at = int(falls.argmax()) + 1
        raise ValueError(
            f"{name} must not decrease, but entry {at} is {offsets[at]}, after {offsets[at - 1]}"
        )


def check_compressed_layout(
    indptr: NDArray[Any], indices: NDArray[Any], lanes: int, name: str
) -> None:
    """The part of `check_compressed` that takes no pass over the arrays."""
    _check_integer_vector(indptr, f"{name}.indptr")
    _check_integer_vector(indices, f"{name}.indices")
    if len(indptr) != lanes + 1:
        raise ValueError(f"{name}.indptr must have {lanes + 1} entries, not {len(indptr)}")
    if indptr[0] != 0:
        raise ValueError(f"{name}.indptr must begin with 0, not {indptr[0]}")


def check_compressed(
    indptr: NDArray[Any], indices: NDArray[Any], lanes: int, length: int, name: str
) -> None:
    """Check the structure of a matrix that is compressed into `lanes` lanes of `length`."""
    check_compressed_layout(indptr, indices, lanes, name)
    check_offsets(indptr, len(indices), f"{name}.indptr")
    _check_range(indices[: indptr[-1]], length - 1, f"{name}.indices")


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
            _check_integer_vector(positions, f"{name}.coords[{axis}]")
            _check_range(positions, length - 1, f"{name}.coords[{axis}]")
            _check_data_length(matrix.data, len(positions), name)
    elif matrix.format == "dia":
        _check_data_length(matrix.data, len(matrix.offsets), name)
    elif matrix.format == "lil":
        _check_data_length(matrix.data, matrix.shape[0], name)
        if list(map(len, matrix.rows)) != list(map(len, matrix.data)):
            raise ValueError(f"{name}.rows and {name}.data must hold lists of equal lengths")
        check_matrix(matrix.tocsr(), name)
