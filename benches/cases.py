"""Describe a top-k problem and build its seeded input."""

import importlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from .settings import BenchError

Array = NDArray[Any]
NanRule = Literal["greatest", "last"]


@dataclass(frozen=True)
class Case:
    """The arguments of one call. With k equal to the axis length it is a full sort."""

    shape: tuple[int, ...]
    k: int
    axis: int = -1
    dtype: str = "float32"
    data: str = "normal"
    largest: bool = True
    nan: NanRule = "greatest"
    fortran: bool = False

    @property
    def n(self) -> int:
        """The length of a lane."""
        return self.shape[self.axis]

    @property
    def is_sort(self) -> bool:
        """Whether the whole lane is wanted."""
        return self.k == self.n

    @property
    def label(self) -> str:
        """The shape, dtype and k, then whatever differs from the defaults."""
        words = [
            "x".join(map(str, self.shape)),
            self.dtype,
            "sort" if self.is_sort else f"k={self.k}",
            f"axis={self.axis}" if self.axis != -1 else "",
            self.data if self.data != "normal" else "",
            "" if self.largest else "smallest",
            "nan=last" if self.nan == "last" else "",
            "fortran" if self.fortran else "",
        ]
        return " ".join(filter(None, words))


def dtype_named(name: str) -> np.dtype[Any]:
    """Return the NumPy dtype of that name, bfloat16 included."""
    try:
        scalar = importlib.import_module("ml_dtypes").bfloat16 if name == "bfloat16" else name
        dtype: np.dtype[Any] = np.dtype(scalar)
    except ImportError:
        raise BenchError("bfloat16 needs ml_dtypes: pip install ml_dtypes") from None
    except TypeError:
        raise BenchError(f"{name!r} is not a dtype; try float32, bfloat16 or int64") from None
    return dtype


def from_normal(x: Array, dtype: str) -> Array:
    """Cast values of about unit size, spreading them out first if `dtype` is an integer."""
    target = dtype_named(dtype)
    if target.kind == "b":
        return x > 0
    if target.kind in "mM":
        return from_normal(x, "int64").view(target)
    if target.kind in "iu":
        limits = np.iinfo(target)
        spread = {1: 30, 2: 7000}.get(target.itemsize, 10**6)
        centre = min(limits.max // 2 + 1, 2**24) if target.kind == "u" else 0
        x = np.clip(x * spread + centre, max(limits.min, -(2**53)), min(limits.max, 2**53))
    return x.astype(target)


def make_input(case: Case, seed: int = 0) -> Array:
    """Build the array of `case`."""
    rng = np.random.default_rng(seed)
    if case.data == "uniform":
        x = rng.random(case.shape).astype(case.dtype)
    elif case.data == "zipf":
        x = rng.zipf(1.5, case.shape).clip(max=2**40).astype(case.dtype)
    elif case.data == "ties":
        x = rng.integers(0, 4, case.shape).astype(case.dtype)
    elif case.data == "bits":
        limits = np.iinfo(case.dtype)
        x = rng.integers(limits.min, limits.max, case.shape, np.dtype(case.dtype), endpoint=True)
    else:
        normal = rng.standard_normal(case.shape)
        if case.data == "ascending":
            normal.sort(axis=case.axis)
        elif case.data == "1%-nan":
            normal[rng.random(case.shape) < 0.01] = np.nan
        elif case.data != "normal":
            raise ValueError(f"unknown kind of data: {case.data!r}")
        x = from_normal(normal, case.dtype)
    return np.asfortranarray(x) if case.fortran else x


def lanes_of(n: int, elements: int) -> tuple[int, ...]:
    """Return a shape with rows of `n` and about `elements` elements in all."""
    return (elements // n, n) if 2 * n <= elements else (n,)
