"""Accumulator's interface and its pickles. Its state and `push` are in src/binding/stream.pxi."""

from __future__ import annotations

import copyreg
import operator
from itertools import pairwise
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np

from ctopk._core import Stream, TopK, argsort, parse_axis, parse_dtype, topk
from ctopk._inputs.read import plain_values, read
from ctopk._optional import needs

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._core import _Count, _Flag, _Nan

# Pickles hold only built-in types, with arrays as little-endian bytes in C order, so that any
# machine and any NumPy can read them. A change of layout takes a new number, and the old
# numbers stay readable.
_STATE_VERSION = 1
# The best of a block that is this many times k cost little more than its scan.
_LONG_BLOCK = 32


class Accumulator(Stream):
    """The top-k of an array that arrives in blocks along one axis.

    The result equals `topk` of the whole array, whatever the sizes of the blocks and the order
    in which they are pushed and merged. Memory follows k, and not the blocks. An accumulator can
    be pickled, copied, and shared by threads.

    Parameters
    ----------
    k : int
        How many to keep in each lane. It may exceed the size of a block, or of the whole.
    axis : int or None, default -1
        The axis along which the blocks follow each other. None flattens each block in C order.
    largest : bool, default True
        False keeps the smallest.
    nan : {"greatest", "last"}, default "greatest"
        Whether NaN and NaT rank above infinity, or after every number in both directions.

    Examples
    --------
    >>> best = ctopk.Accumulator(2)
    >>> best.push([3, 8, 1])
    >>> best.push([9, 8])
    >>> best.result().indices.tolist()
    [3, 1]
    """

    __module__ = "ctopk"  # the name that pickles refer to
    __slots__ = ("__weakref__",)

    def __init__(
        self,
        k: _Count,
        axis: SupportsIndex | None = -1,
        largest: _Flag = True,
        *,
        nan: _Nan = "greatest",
    ) -> None:
        # Here only because help() and inspect cannot see the signature of a C constructor.
        super().__init__(k, axis, largest, nan=nan)

    def _read(self, block: object) -> tuple[NDArray[Any], TopK | None]:
        """The block as an array, and its best k if they have been found on the way.

        A NaN that is a null cannot be held where NaN ranks first. But then it would be among the
        best, so one scan both selects and shows that there is none.
        """
        source, best = read(block), None
        nan_last, data = self._nan == "last" or not self._largest, source.data
        if source.nan_is_null and not nan_last and data.dtype.char in "efdmM":
            n = data.size if self._axis is None else data.shape[parse_axis(self._axis, data.ndim)]
            if source.is_plain and 0 < _LONG_BLOCK * self._k <= n:
                best = topk(data, self._k, self._axis)
                source.nan_is_null = bool(np.count_nonzero(np.isnan(best.values)))
        return plain_values(source, "Accumulator.push", nan_last), best

    def result(self) -> TopK:
        """Return the best so far. More blocks may follow.

        Returns
        -------
        TopK
            New arrays with ``min(k, elements seen)`` entries along the axis, best first.
            Before the first block they are empty and 1-D, with float64 values.
        """
        best = self._result()
        return TopK(np.empty(0), np.empty(0, np.int64)) if best is None else best

    def merge(self, other: Accumulator) -> None:
        """Take in all that another accumulator has seen, leaving that one as it is.

        Parameters
        ----------
        other : Accumulator
            With the same settings, and fed with other positions of the same whole.

        Raises
        ------
        ValueError
            If the settings or the other dimensions differ, or a position is in both.
        TypeError
            If the dtypes differ.

        Notes
        -----
        A call that fails changes nothing.
        """
        if not isinstance(other, Accumulator):
            raise TypeError(f"other must be an Accumulator, not {type(other).__name__}")
        known = self._like if other._like is None else other._like
        ndim = None if known is None else known.ndim
        if self._settings(ndim) != other._settings(ndim):
            raise ValueError(f"cannot merge {other!r} into {self!r}: the settings differ")
        self._merge(other)

    def _settings(self, ndim: int | None = None) -> dict[str, Any]:
        """The constructor's arguments; with `ndim`, the axis is counted from the front."""
        axis = self._axis
        if ndim is not None and axis is not None and axis < 0:
            axis += ndim
        return {"k": self._k, "axis": axis, "largest": self._largest, "nan": self._nan}

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self._settings().items())
        return f"Accumulator({settings})"

    def __getstate__(self) -> dict[str, Any]:
        best, seen = self._snapshot()
        return {
            "version": _STATE_VERSION,
            "settings": self._settings(),
            "seen": seen,
            "best": None if best is None else [_pack(array) for array in best],
        }

    def __reduce__(self) -> tuple[Any, ...]:
        # Without this, the protocols before 2 refuse a class that has a C base.
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def __setstate__(self, state: dict[str, Any]) -> None:
        version = state.get("version") if isinstance(state, dict) else None
        if version != _STATE_VERSION:
            raise ValueError(
                f"this ctopk reads Accumulator states of version {_STATE_VERSION}, "
                f"not {version!r}; upgrade ctopk"
            )
        try:
            settings = state["settings"]
            k, axis, largest, nan = (settings[name] for name in ("k", "axis", "largest", "nan"))
            Stream.__init__(self, k, axis, largest, nan=nan)
            self._restore([operator.index(bound) for bound in state["seen"]], state["best"])
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise ValueError(f"the Accumulator state is corrupt: {error}") from error

    def _restore(self, seen: list[int], best: list[dict[str, Any]] | None) -> None:
        rises = all(a < b for a, b in pairwise([-1, *seen, 2**63]))
        if not rises or len(seen) % 2 == 1 or (best is None and seen):
            raise ValueError("its record of positions is not valid")
        if best is None:
            return
        values, indices = map(_unpack, best)
        if self._axis is None and values.ndim != 1:
            raise ValueError("its arrays are not flat")
        axis = parse_axis(self._axis or 0, values.ndim)
        if indices.dtype != np.int64 or indices.shape != values.shape:
            raise ValueError("its indices do not match its values")
        if values.shape[axis] != min(self._k, sum(seen[1::2]) - sum(seen[::2])):
            raise ValueError("its arrays do not match its record of positions")
        if (np.searchsorted(seen, indices, side="right") % 2 == 0).any():
            raise ValueError("it holds an index that was never seen")
        if values.size > 0:
            self._check_order(_lanes(values, axis), _lanes(indices, axis))
        self._absorb(values, indices, seen)

    def _check_order(self, values: NDArray[Any], indices: NDArray[np.int64]) -> None:
        by_position = argsort(indices)
        if (np.diff(np.take_along_axis(indices, by_position, 1)) == 0).any():
            raise ValueError("it holds an index twice")
        ranks = argsort(np.take_along_axis(values, by_position, 1), 1, self._largest, nan=self._nan)
        if (np.take_along_axis(by_position, ranks, 1) != np.arange(values.shape[1])).any():
            raise ValueError("its entries are out of order")


def _lanes(array: NDArray[Any], axis: int) -> NDArray[Any]:
    """A row for each lane. NumPy cannot index along an axis of 64 dimensions."""
    return np.moveaxis(array, axis, -1).reshape(-1, array.shape[axis])


def _pack(array: NDArray[Any]) -> dict[str, Any]:
    dtype = array.dtype
    bits = array.view(_unsigned(dtype)).astype(f"<u{dtype.itemsize}", copy=False)
    return {
        # bfloat16 has no type string of its own.
        "dtype": "bfloat16" if dtype.type.__name__ == "bfloat16" else dtype.str[1:],
        "swapped": not dtype.isnative,
        "shape": list(array.shape),
        "data": bits.tobytes(),
    }


def _unpack(packed: dict[str, Any]) -> NDArray[Any]:
    if packed["dtype"] == "bfloat16":
        with needs("ml_dtypes", "an Accumulator of bfloat16"):
            import ml_dtypes  # noqa: F401  (teaches NumPy the name)
    dtype = np.dtype(packed["dtype"])
    parse_dtype(dtype)
    if packed["swapped"]:
        dtype = dtype.newbyteorder()
    bits = np.frombuffer(packed["data"], f"<u{dtype.itemsize}").reshape(packed["shape"])
    array: NDArray[Any] = bits.astype(_unsigned(dtype)).view(dtype)
    return array


def _unsigned(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The unsigned integer of the same width and byte order."""
    return np.dtype(f"{dtype.byteorder}u{dtype.itemsize}")
