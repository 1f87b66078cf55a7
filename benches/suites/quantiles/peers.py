"""The ways to take a median with NumPy or bottleneck. Each returns the finished values."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...timing import Call

Array = np.ndarray[Any, Any]


def _lanes_last(a: Array, axis: int, turns: bool) -> Array:
    """A copy to work in. Turning it first costs a pass, and then gives contiguous lanes."""
    return np.array(np.moveaxis(a, axis, -1), order="C" if turns else "K")


def by_partition(a: Array, axis: int, turns: bool) -> Array:
    """One rank only, since NumPy has vector code for no more. It does not look for NaN."""
    lanes, half = _lanes_last(a, axis, turns), a.shape[axis] // 2
    lanes.partition(half)
    upper = lanes[..., half]
    return np.asarray(upper if a.shape[axis] % 2 else (lanes[..., :half].max(-1) + upper) / 2)


def by_sort(a: Array, axis: int, turns: bool, omits: bool = False) -> Array:
    """NaN sorts last, so the numbers of a lane come first."""
    lanes, n = _lanes_last(a, axis, turns), a.shape[axis]
    lanes.sort()
    if not omits:
        return np.asarray((lanes[..., (n - 1) // 2] + lanes[..., n // 2]) / 2)
    counts = n - np.add.reduce(np.isnan(a), axis, np.min_scalar_type(n))[..., None]
    lower, upper = (np.take_along_axis(lanes, at, -1) for at in ((counts - 1) // 2, counts // 2))
    return np.asarray((lower + upper)[..., 0] / 2)


def of_numpy(a: Array, axis: int, omits: bool) -> dict[str, Call]:
    """NumPy's forms of a median."""
    own: Callable[..., Any] = np.nanmedian if omits else np.median
    forms: dict[str, Call] = {f"np.{own.__name__}": partial(own, a, axis)}
    for turns in (False, True)[: 1 + (a.strides[axis] != a.itemsize)]:
        suffix = ", turned" if turns else ""
        forms[f"np.sort{suffix}"] = partial(by_sort, a, axis, turns, omits)
        if not omits:
            forms[f"np.partition{suffix}"] = partial(by_partition, a, axis, turns)
    return forms


def of_bottleneck(a: Array, axis: int, omits: bool) -> dict[str, Call]:
    """Its one form."""
    name = "nanmedian" if omits else "median"
    return {f"bn.{name}": partial(getattr(importlib.import_module("bottleneck"), name), a, axis)}


def quantiles_by_sort(a: Array, fractions: Sequence[float]) -> Array:
    """One sort serves any number of fractions."""
    ranked, positions = np.sort(a), np.multiply(fractions, len(a) - 1)
    lower, upper = (ranked[rounded(positions).astype(np.intp)] for rounded in (np.floor, np.ceil))
    return np.asarray(lower + (upper - lower) * (positions % 1))
