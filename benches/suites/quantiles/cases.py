"""The kinds of job. Each makes its input, checks ctopk's call on it, and enters the peers."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

import ctopk

from ...contest import NO_AVX512, numpy_without_avx512
from ...settings import BenchError
from ...timing import Call, Contestant
from . import peers
from .peers import Array


def _random(shape: tuple[int, ...], dtype: str = "float64", nans: float = 0) -> Array:
    """Floats are normal, and integers fill their range."""
    rng = np.random.default_rng(0)
    if not dtype.startswith("float"):
        return rng.integers(np.iinfo(dtype).max, size=shape).astype(dtype)
    a = rng.standard_normal(shape)
    if nans:
        a[rng.random(shape) < nans] = np.nan
    return a.astype(dtype)


def _omitted(nans: float) -> str:
    return f", {nans:.0%} NaN omitted" if nans else ""


def _require(name: str, found: Any, right: Any, exact: bool = False) -> None:
    equal: Callable[..., bool] = np.array_equal if exact else np.allclose
    if not equal(found, right, equal_nan=True):
        raise BenchError(f"{name} finds other values")


def _numpy_forms(case: "Lanes | Fractions") -> tuple[dict[str, Call], None]:
    return case.of_numpy(case.make()), None


def _with_numpy(
    case: "Lanes | Fractions", a: Array, others: dict[str, Call], right: Array
) -> dict[str, Contestant]:
    calls = case.of_numpy(a) | others
    for name, call in calls.items():
        _require(name, call(), right)
    rivals: dict[str, Contestant] = dict(calls)
    if guest := numpy_without_avx512():
        theirs = guest.host(partial(_numpy_forms, case))[0]
        rivals |= {name + NO_AVX512: form for name, form in theirs.items()}
    return rivals


class Lanes(NamedTuple):
    """The median along an axis."""

    shape: tuple[int, ...]
    axis: int = -1
    dtype: str = "float32"
    nans: float = 0

    def __str__(self) -> str:
        shape = "x".join(map(str, self.shape))
        return f"{shape} {self.dtype} axis={self.axis}{_omitted(self.nans)}"

    def make(self) -> Array:
        return _random(self.shape, self.dtype, self.nans)

    def checked(self, a: Array) -> Call:
        call = partial(ctopk.median, a, self.axis, nan="omit" if self.nans else "propagate")
        right = (np.nanmedian if self.nans else np.median)(a, self.axis)
        _require("ctopk", call(), right, exact=True)
        return call

    def of_numpy(self, a: Array) -> dict[str, Call]:
        return peers.of_numpy(a, self.axis, self.nans > 0)

    def rivals(self, a: Array, right: Any) -> dict[str, Contestant]:
        return _with_numpy(self, a, peers.of_bottleneck(a, self.axis, self.nans > 0), right)


class Fractions(NamedTuple):
    """Several quantiles of one lane."""

    shape: tuple[int]
    q: tuple[float, ...]
    dtype: str = "float32"

    def __str__(self) -> str:
        return f"{len(self.q)} quantiles of {self.shape[0]} {self.dtype}"

    def make(self) -> Array:
        return _random(self.shape, self.dtype)

    def checked(self, a: Array) -> Call:
        call = partial(ctopk.quantile, a, self.q)
        _require("ctopk", call(), self.of_numpy(a)["np.sort"]())
        return call

    def of_numpy(self, a: Array) -> dict[str, Call]:
        return peers.of_one_sort(a, self.q)

    def rivals(self, a: Array, right: Any) -> dict[str, Contestant]:
        return _with_numpy(self, a, {}, right)


class Windows(NamedTuple):
    """The rolling median of one lane."""

    shape: tuple[int]
    window: int
    nans: float = 0

    def __str__(self) -> str:
        return f"{self.shape[0]} float64 in windows of {self.window}{_omitted(self.nans)}"

    def make(self) -> Array:
        return _random(self.shape, nans=self.nans)

    def checked(self, a: Array) -> Call:
        call = partial(ctopk.rolling_quantile, a, self.window, min_count=1, nan="omit")
        right = import_module("bottleneck").move_median(a, self.window, 1)
        _require("ctopk", call(), right, exact=True)
        return call

    def rivals(self, a: Array, right: Any) -> dict[str, Contestant]:
        calls, whole = peers.of_windows(a, self.window), slice(self.window - 1, None)
        for name, call in calls.items():
            _require(name, np.asarray(call())[whole], right[whole])
        return dict(calls)


class Groups(NamedTuple):
    """The median for each label, with the rows of a Polars frame in random order."""

    shape: tuple[int]
    groups: int

    def __str__(self) -> str:
        return f"{self.shape[0]} float64 in {self.groups} groups"

    def make(self) -> Array:
        return _random(self.shape)

    def _frame(self, a: Array) -> Any:
        labels = np.random.default_rng(1).integers(self.groups, size=len(a))
        return import_module("polars").DataFrame({"value": a, "label": labels})

    def checked(self, a: Array) -> Call:
        frame = self._frame(a)
        call = partial(ctopk.group_quantile, frame["value"], frame["label"])
        right = peers.by_polars_groups(frame, "value", "label").sort("label")
        values, labels = call()
        _require("ctopk", labels, right["label"].to_numpy(), exact=True)
        _require("ctopk", values, right["value"].to_numpy())
        return call

    def rivals(self, a: Array, _: Any) -> dict[str, Contestant]:
        call = partial(peers.by_polars_groups, self._frame(a), "value", "label")
        return {"Polars group_by": call}


Case = Lanes | Fractions | Windows | Groups
