"""Finds an array's mask, and turns `exclude` into the arrays that the C library reads."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

import ctopk._inputs.offsets as _offsets

if TYPE_CHECKING:
    from numpy.typing import NDArray


def is_sparse(value: object) -> bool:
    """Whether this is a SciPy sparse matrix or array. It cannot be, until SciPy is loaded."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def mask_of(array: NDArray[Any]) -> NDArray[np.bool_] | None:
    """Return the masked entries of an ndarray of any class, or None if it has none."""
    if type(array) is np.ndarray:
        return None
    mask = np.asarray(np.ma.getmask(array))
    if mask.dtype.names is not None:  # a record has a bool for each field
        fields = np.frombuffer(mask.tobytes(), np.bool_).reshape(*mask.shape, mask.itemsize)
        mask = np.asarray(fields.any(-1))
    if not mask.any():
        return None
    mask = mask.astype(np.bool_, copy=False)
    return mask if mask.shape == array.shape else np.broadcast_to(mask, array.shape)


def has_masked_entries(array: NDArray[Any]) -> bool:
    return mask_of(array) is not None


def _check_sparse(exclude: object) -> None:
    if not is_sparse(exclude):
        raise TypeError(
            f"exclude must be a SciPy sparse matrix or array, not {type(exclude).__name__}; "
            "a dense mask goes in where="
        )


def _as_csr(exclude: Any) -> Any:
    if exclude.format == "csr":
        return exclude
    _offsets.check_matrix(exclude, "exclude")
    return exclude.tocsr()


def without_row(exclude: Any, n: int, allowed: NDArray[np.bool_] | None) -> NDArray[np.bool_]:
    """Return which of a vector's n entries compete: those allowed, less the one row `exclude`."""
    _check_sparse(exclude)
    if exclude.shape not in ((n,), (1, n)):
        raise ValueError(
            f"exclude must be one row, of shape ({n},) or (1, {n}), not {exclude.shape}"
        )
    row = _as_csr(exclude)
    _offsets.check_compressed(row.indptr, row.indices, 1, n, "exclude")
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
    _offsets.check_compressed_layout(offsets, columns, shape[0], "exclude")
    dtype = np.int32 if offsets.dtype == columns.dtype == np.int32 else np.int64
    return np.require(offsets, dtype, ["C", "A"]), np.require(columns, dtype, ["C", "A"])
