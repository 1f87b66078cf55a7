"""The ways to take a median with other libraries. Each returns the finished values."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...timing import Call

Array = np.ndarray[Any, Any]


def _copier(a: Array, axis: int, turns: bool) -> Callable[[], Array]:
    """Give the lanes in a buffer that is kept, so that no call waits for fresh pages.

    Turning them costs a pass, and then gives contiguous lanes.
    """
    lanes = np.moveaxis(a, axis, -1)
    buffer = np.array(lanes, order="C" if turns else "K")

    def copy() -> Array:
        buffer[...] = lanes
        return buffer

    return copy


def _halfway(lower: Array, upper: Array) -> Array:
    """Integers are added as floats, so that the sum does not wrap."""
    return np.asarray(np.add(lower, upper, dtype=np.result_type(lower, np.float32)) / 2)


def by_partition(copy: Callable[[], Array]) -> Array:
    """One rank only, since NumPy has vector code for no more. It does not look for NaN."""
    lanes = copy()
    half, is_odd = divmod(lanes.shape[-1], 2)
    lanes.partition(half)
    upper = lanes[..., half]
    return np.asarray(upper if is_odd else _halfway(lanes[..., :half].max(-1), upper))


def count_present(a: Array, axis: int, gap: int | None = None) -> Array:
    """How many elements of each lane are neither NaN nor the value `gap`, which must sort last."""
    is_present = a == a if gap is None else a != gap
    return np.asarray(np.add.reduce(is_present, axis, np.min_scalar_type(a.shape[axis])))


def by_sort(copy: Callable[[], Array], count: Callable[[], Array] | None = None) -> Array:
    """The median of each sorted lane, or of as many of its first elements as `count` gives."""
    lanes = copy()
    lanes.sort(kind="stable" if lanes.itemsize == 1 else None)  # which is a radix sort of bytes
    if count is None:
        return _halfway(lanes[..., (lanes.shape[-1] - 1) // 2], lanes[..., lanes.shape[-1] // 2])
    counts = count()[..., None]
    lower, upper = (np.take_along_axis(lanes, at, -1) for at in ((counts - 1) // 2, counts // 2))
    return _halfway(lower, upper)[..., 0]


def quantiles_by_sort(
    copy: Callable[[], Array], fractions: Array, count: Callable[[], Array] | None = None
) -> Array:
    """As `by_sort`, with a first axis for the fractions. Their dtype is that of the arithmetic."""
    lanes = copy()
    lanes.sort()
    positions = np.multiply.outer((count() if count else lanes.shape[-1]) - 1, fractions)
    below, above = np.floor(positions), np.ceil(positions)
    lower, upper = (np.take_along_axis(lanes, at.astype(np.intp), -1) for at in (below, above))
    return np.asarray(np.moveaxis(lower + (upper - lower) * (positions - below), -1, 0))


def of_numpy(a: Array, axis: int, omits: bool) -> dict[str, Call]:
    """NumPy's forms of a median."""
    own: Callable[..., Any] = np.nanmedian if omits else np.median
    forms: dict[str, Call] = {f"np.{own.__name__}": partial(own, a, axis)}
    count = partial(count_present, a, axis) if omits else None
    for turns in (False, True)[: 1 + (a.strides[axis] != a.itemsize)]:
        suffix, copy = ", turned" if turns else "", _copier(a, axis, turns)
        forms[f"np.sort{suffix}"] = partial(by_sort, copy, count)
        if not omits:
            forms[f"np.partition{suffix}"] = partial(by_partition, copy)
    return forms


def of_bottleneck(a: Array, axis: int, omits: bool) -> dict[str, Call]:
    """Its one form."""
    name = "nanmedian" if omits else "median"
    return {f"bn.{name}": partial(getattr(importlib.import_module("bottleneck"), name), a, axis)}


def of_one_sort(a: Array, fractions: Sequence[float]) -> dict[str, Call]:
    """One sort of a lane serves any number of fractions."""
    return {"np.sort": partial(quantiles_by_sort, _copier(a, 0, False), np.array(fractions))}


def of_windows(a: Array, window: int) -> dict[str, Call]:
    """Medians of the windows that end at each element. SciPy pads the first, and omits no NaN."""
    bn, pl, ndimage = map(importlib.import_module, ("bottleneck", "polars", "scipy.ndimage"))
    column = pl.Series(a, nan_to_null=True)
    forms: dict[str, Call] = {
        "bn.move_median": partial(bn.move_median, a, window, 1),
        "Polars rolling_median": partial(column.rolling_median, window, min_samples=1),
    }
    if not column.null_count():
        trailing = partial(ndimage.median_filter, origin=(window - 1) // 2)
        forms["SciPy median_filter"] = partial(trailing, a, window)
    return forms


def by_polars_groups(frame: Any, values: str, labels: str) -> Any:
    """It is spared putting the groups in order."""
    return frame.group_by(labels).agg(importlib.import_module("polars").col(values).median())
