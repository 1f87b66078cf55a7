"""Jobs on stacks of images and on cubes with gaps."""

import tempfile
from collections.abc import Callable
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import ctopk

from ...cases import Array
from ...timing import Call
from ..quantiles import peers

FRAMES, SIDE, SATURATED = 25, 1024, 2**16 - 1
CUBE, IMAGE = (365, 90, 180), (512, 512)
FRACTIONS = (0.1, 0.5, 0.9)
NOTE = "The stacks are read from .npy files in the page cache, and that time counts."

Median = Callable[[Array], Any]


@cache
def _frames() -> Any:
    """Write a camera's frames, with one pixel in a hundred saturated. Return their folder."""
    folder, rng = tempfile.TemporaryDirectory(), np.random.default_rng(0)
    for i in range(FRAMES):
        frame = rng.normal(1000, 30, (SIDE, SIDE)).astype(np.uint16)
        frame[rng.random(frame.shape) < 0.01] = SATURATED
        np.save(Path(folder.name, f"{i}.npy"), frame)
    return folder


def _from_files(combine: Median) -> Call:
    paths = sorted(Path(_frames().name).iterdir())
    return lambda: combine(np.stack([np.load(path, "r") for path in paths]))


def _lanes(a: Array) -> Array:
    """Copy so that the first axis is last and contiguous, where NumPy selects the fastest."""
    return np.array(np.moveaxis(a, 0, -1), order="C")


def _by_sort(a: Array, gap: int | None = None) -> Array:
    return peers.by_sort(partial(_lanes, a), partial(peers.count_present, a, 0, gap))


def _stack() -> dict[str, Call]:
    bn = import_module("bottleneck")
    ways: dict[str, Median] = {
        "ctopk": lambda a: ctopk.median(a, 0),
        "np.median": lambda a: np.median(a, 0, overwrite_input=True),
        "np.partition": lambda a: peers.by_partition(partial(_lanes, a)),
        "np.sort": lambda a: peers.by_sort(partial(_lanes, a)),
        "np.partition of floats": lambda a: peers.by_partition(partial(_lanes, a.astype("f4"))),
        "bn.median": lambda a: bn.median(a.astype("f4"), 0),
    }
    return {name: _from_files(way) for name, way in ways.items()}


def _stack_with_bad_pixels() -> dict[str, Call]:
    def with_nan(a: Array) -> Array:
        return np.where(a == SATURATED, np.float32("nan"), a)

    bn = import_module("bottleneck")
    ways: dict[str, Median] = {
        "ctopk": lambda a: ctopk.median(a, 0, where=a != SATURATED),
        "np.nanmedian": lambda a: np.nanmedian(with_nan(a), 0),
        "np.sort": partial(_by_sort, gap=SATURATED),
        "np.sort of floats": lambda a: _by_sort(with_nan(a)),
        "bn.nanmedian": lambda a: bn.nanmedian(with_nan(a), 0),
    }
    return {name: _from_files(way) for name, way in ways.items()}


def _with_gaps(shape: tuple[int, ...]) -> Array:
    rng = np.random.default_rng(0)
    return np.where(rng.random(shape) < 0.05, np.nan, rng.standard_normal(shape, np.float32))


def _cube() -> dict[str, Call]:
    a = _with_gaps(CUBE)
    lanes, count = partial(_lanes, a), partial(peers.count_present, a, 0)
    return {
        "ctopk": partial(ctopk.quantile, a, FRACTIONS, 0, nan="omit"),
        "np.nanquantile": partial(np.nanquantile, a, FRACTIONS, 0),
        "np.sort": partial(peers.quantiles_by_sort, lanes, np.array(FRACTIONS, "f4"), count),
    }


def _median_filter() -> dict[str, Call]:
    image, bn = _with_gaps(IMAGE), import_module("bottleneck")

    def windows() -> Array:
        padded = np.pad(image, 2, constant_values=np.nan)
        return np.lib.stride_tricks.sliding_window_view(padded, (5, 5))

    def stacked() -> Array:
        return np.moveaxis(windows().reshape(*image.shape, -1), -1, 0)

    return {
        "ctopk": lambda: ctopk.median(windows(), (-2, -1), nan="omit"),
        "np.nanmedian": lambda: np.nanmedian(windows(), (-2, -1)),
        "np.sort": lambda: _by_sort(stacked()),
        "bn.nanmedian": lambda: bn.nanmedian(stacked(), 0),
    }


JOBS: dict[str, Callable[[], dict[str, Call]]] = {
    f"stack: read {FRAMES} frames of {SIDE}x{SIDE} uint16, and take their median": _stack,
    "stack: the same without the saturated pixels": _stack_with_bad_pixels,
    "cube: 3 quantiles over 365 days of 90x180 float32, 5% NaN": _cube,
    "filter: 5x5 medians of 512x512 float32, 5% NaN": _median_filter,
}
