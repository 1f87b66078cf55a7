"""Work out the right answer with NumPy's stable sort, and compare results with it."""

from typing import Any, NamedTuple

import numpy as np

from .cases import Array, Case
from .settings import BenchError


class Answer(NamedTuple):
    """The values and indices of a top-k."""

    values: Array
    indices: Array


def comparable(x: Array) -> Array:
    """Widen 16-bit floats, which NumPy sorts slowly or, with NaN in bfloat16, wrongly."""
    return x.astype(np.float32) if x.dtype.name in ("float16", "bfloat16") else x


def solve(x: Array, case: Case) -> Answer:
    """Return the first k entries of a stable sort of each lane."""
    lanes = np.moveaxis(comparable(x), case.axis, -1)
    if case.largest:
        # Sorting the mirrored lane and mirroring the result keeps equal values in index order.
        order = case.n - 1 - np.argsort(lanes[..., ::-1], kind="stable")[..., ::-1]
        if case.nan == "last":
            is_nan = np.isnan(np.take_along_axis(lanes, order, -1))
            order = np.take_along_axis(order, np.argsort(is_nan, kind="stable"), -1)
    else:
        order = np.argsort(lanes, kind="stable")
    indices = np.moveaxis(order[..., : case.k], -1, case.axis).astype(np.int64)
    return Answer(np.take_along_axis(x, indices, case.axis), indices)


def require_identical(who: str, got: Any, expected: Any) -> None:
    """Stop the run unless two sequences of arrays agree in shape, dtype and every bit."""
    for mine, right in zip(got, expected, strict=True):
        if (mine.shape, mine.dtype, mine.tobytes()) != (right.shape, right.dtype, right.tobytes()):
            raise BenchError(f"{who} differs from a stable sort")


def require_largest_first(who: str, x: Array, values: Array | None, indices: Array) -> None:
    """Stop the run unless these are the best of each row of `x`, which holds no NaN.

    It proves what a comparison with `solve` does, without sorting: the entries are in strict
    order, and as many of the row rank at or before the last one as there are entries.
    """
    found = np.take_along_axis(x, indices, -1)
    before, after, last = found[..., :-1], found[..., 1:], found[..., -1:]
    ordered = (before > after) | ((before == after) & (indices[..., :-1] < indices[..., 1:]))
    ahead = (x > last) | ((x == last) & (np.arange(x.shape[-1]) <= indices[..., -1:]))
    counts = np.count_nonzero(ahead, axis=-1)
    if indices.min() < 0 or not ordered.all() or np.any(counts != indices.shape[-1]):
        raise BenchError(f"{who} differs from a stable sort")
    if values is not None:
        require_identical(who, [values], [found])


def same_values(got: Array, expected: Array) -> bool:
    """Compare as numbers, with all NaNs equal."""
    return bool(np.array_equal(comparable(got), comparable(expected), equal_nan=True))


def peer_is_right(x: Array, axis: int, values: Array | None, indices: Array, right: Array) -> bool:
    """Tell whether a peer found the `right` values. It may break ties as it likes."""
    if indices.shape != right.shape or indices.min() < 0 or indices.max() >= x.shape[axis]:
        return False
    if not np.diff(np.sort(indices, axis), axis=axis).all():
        return False
    if values is not None and not same_values(values, right):
        return False
    return same_values(np.take_along_axis(x, indices, axis), right)
