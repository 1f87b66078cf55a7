"""What an input comes to once it is read, and how several are joined without changing a value."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import ctopk._inputs.masks as _masks
from ctopk import _core

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from numpy.typing import NDArray

NO_EXACT_DTYPE = (
    "no one dtype holds all of these values exactly ({}); "
    "cast them to one dtype yourself, or rank each kind apart"
)


@dataclass(slots=True)
class Input:
    """An array for the kernels to rank, and what is needed to answer in the caller's terms."""

    # Ranks as the input does. What lies under a null is arbitrary.
    data: NDArray[Any]
    # False at the nulls, which rank last. None if there are none.
    valid: NDArray[np.bool_] | None = None
    # False at the masked entries, which do not compete. None if there are none.
    allowed: NDArray[np.bool_] | None = None
    # If given, `data` holds positions in this array, which is in ascending order.
    categories: NDArray[Any] | None = None
    # False if that order is only good for listing labels.
    ordered: bool = True
    # Whether these are instants, which cannot be compared with times that have no zone.
    zoned: bool = False
    # Why `data` holds Python objects, if it does so only to stay exact.
    refusal: str | None = None

    def __post_init__(self) -> None:
        if self.valid is not None and self.valid.all():
            self.valid = None

    @property
    def code(self) -> int:
        """The C dtype of `data`. Raises TypeError if the kernels cannot rank it."""
        if self.refusal is not None:
            raise TypeError(self.refusal)
        if self.data.dtype == object:
            present = self.data if self.valid is None else self.data[self.valid]
            held = (
                ", ".join(sorted({type(item).__name__ for item in present.flat[:1000]}))
                or "nothing"
            )
            raise TypeError(
                f"dtype object is not supported, and this input holds {held}; "
                "cast it to numbers, times or ordered categories, or use ctopk.compat.top_k"
            )
        return _core.parse_dtype(self.data.dtype)

    def __getitem__(self, index: Any) -> Input:
        data, valid, allowed = (
            None if part is None else part[index] for part in (self.data, self.valid, self.allowed)
        )
        assert data is not None
        return replace(self, data=data, valid=valid, allowed=allowed)

    def nans(self) -> NDArray[np.bool_] | None:
        """Where `data` is NaN or NaT, or None if its dtype has neither."""
        return find_nans(self.data)

    def competitors(self, where: object, omit: bool = False) -> NDArray[np.bool_] | None:
        """Which entries compete, or None if all do. `omit` leaves out nulls and NaN too."""
        allowed = self.allowed
        if where is not None:
            allowed = both(allowed, _core.as_where(where, self.data.shape))
        if omit:
            nans = self.nans()
            allowed = both(both(allowed, self.valid), None if nans is None else ~nans)
        return allowed

    def values(self, chosen: NDArray[Any], nulls: NDArray[np.bool_] | None = None) -> NDArray[Any]:
        """Turn copies of entries of `data`, which may be overwritten, into the caller's values."""
        if self.categories is not None:
            chosen = look_up(self.categories, chosen)
        elif chosen.dtype == _core.BFLOAT16_BITS:
            chosen = _from_bfloat16_bits(chosen)
        if nulls is None or not nulls.any():
            return chosen
        if chosen.dtype.kind in "biu":
            chosen[nulls] = 0
            return np.ma.MaskedArray(chosen, nulls)
        if chosen.dtype.kind in "SU":
            chosen = chosen.astype(object)
        chosen[nulls] = "NaT" if chosen.dtype.kind in "mM" else np.nan
        return chosen

    def take(self, rows: NDArray[np.integer[Any]]) -> NDArray[Any]:
        """The caller's values at these positions of a 1-D input."""
        return self.values(self.data[rows], None if self.valid is None else ~self.valid[rows])

    def decoded(self) -> Input:
        """The same with the caller's values as `data`, which forgets any declared order."""
        return replace(self, data=self.values(self.data), categories=None, ordered=True)

    def refuse_masked(self, caller: str) -> None:
        if self.allowed is not None:
            raise TypeError(f"{caller} does not take masked entries; fill them, or use ctopk.topk")

    def plain(self, caller: str, nan_last: bool = False) -> NDArray[Any]:
        """The values as one array that ranks the same, for a caller that can hold no more."""
        self.refuse_masked(caller)
        if self.refusal is not None:
            raise TypeError(self.refusal)
        if self.categories is not None:
            values = self.categories
            if not (_core.find_dtype_code(values.dtype) and (values[:-1] < values[1:]).all()):
                raise TypeError(
                    f"{caller} does not take categories in an order of their own; "
                    "pass their codes, or use ctopk.topk"
                )
        data = self.values(self.data)
        if self.valid is None:
            return data
        if not nan_last or data.dtype.kind not in "fmM":
            raise TypeError(
                f"{caller} does not take nulls, except among floats or times where NaN ranks "
                "last; fill or drop them, or use ctopk.topk"
            )
        return replace(self, categories=None).values(data.copy(), ~self.valid)


class Blocks(NamedTuple):
    """A 1-D column that can be read a part at a time, because reading it all takes a copy."""

    # From 0 to the column's length: where it is best cut.
    cuts: Sequence[int]
    read: Callable[[int, int], Input]


# A copy of this many rows stays in the cache, and is enough to hide the cost of a call.
BLOCK_ROWS = 1 << 17


def both(a: NDArray[np.bool_] | None, b: NDArray[np.bool_] | None) -> NDArray[np.bool_] | None:
    """The intersection of two masks, of which None lets everything in."""
    return b if a is None else a if b is None else np.asarray(a & b)


def find_nans(data: NDArray[Any]) -> NDArray[np.bool_] | None:
    if data.dtype == _core.BFLOAT16_BITS:
        return np.asarray(data.view(np.uint16) & 0x7FFF > 0x7F80)
    if data.dtype.kind in "fcmM" or data.dtype.name == "bfloat16":
        with np.errstate(invalid="ignore"):  # signalling NaNs
            return np.asarray(np.isnan(data))
    return None


def look_up(table: NDArray[Any], codes: NDArray[Any]) -> NDArray[Any]:
    """`table[codes]`, where a null's code is arbitrary and padding's lies beyond the worst end."""
    if len(table) == 0:
        return np.zeros(codes.shape, table.dtype)
    if codes.dtype == np.uint64:
        codes = np.minimum(codes, len(table))
    return np.asarray(table.take(codes.astype(np.intp, copy=False), mode="clip"))


def _from_bfloat16_bits(bits: NDArray[Any]) -> NDArray[Any]:
    try:
        import ml_dtypes
    except ImportError:  # NumPy has no bfloat16, which is the upper half of a float32
        return np.asarray(bits.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.asarray(bits.view(ml_dtypes.bfloat16))


def with_mask(array: NDArray[Any]) -> Input:
    """Read an ndarray of any class."""
    mask = _masks.mask_of(array)
    return Input(np.asarray(array), allowed=None if mask is None else np.asarray(~mask))


def _validity(part: Input) -> NDArray[np.bool_]:
    return np.ones(part.data.shape, np.bool_) if part.valid is None else part.valid


def concatenate(parts: Sequence[Input]) -> Input:
    """Join parts of one column end to end."""
    if len(parts) == 1:
        return parts[0]
    has_nulls = any(part.valid is not None for part in parts)
    valid = np.concatenate([_validity(part) for part in parts]) if has_nulls else None
    return replace(parts[0], data=np.concatenate([part.data for part in parts]), valid=valid)


def stack(parts: Sequence[Input]) -> Input:
    """Join inputs of one shape along a new first axis, in a dtype that changes no value."""
    if any(part.allowed is not None for part in parts):
        raise TypeError("a sequence of masked arrays would lose its masks; use numpy.ma.stack")
    if len(shapes := {part.data.shape for part in parts}) > 1:
        raise ValueError(f"the items have inhomogeneous shapes, {sorted(shapes)}; give them one")
    has_nulls = any(part.valid is not None for part in parts)
    valid = np.stack([_validity(part) for part in parts]) if has_nulls else None
    # A part that holds nothing but nulls has no say in the type.
    telling = [part for part in parts if part.valid is None or part.valid.any()] or parts[:1]
    first = telling[0]
    if any(part.categories is not None for part in telling):
        if not all(_same_categories(first, part) for part in telling):
            raise TypeError(
                "ordered categories rank only against the same categories in the same order; "
                "give every column those, or rank each column apart"
            )
    elif any(part.zoned != first.zoned and part.data.dtype.kind == "M" for part in telling):
        raise TypeError(
            "times with a zone rank only against other times with a zone; "
            "localize the others, or rank each column apart"
        )
    elif any(part.data.dtype != first.data.dtype for part in telling):
        parts = [part.decoded() for part in parts]
        telling = [part.decoded() for part in telling]
    dtypes = list(dict.fromkeys(part.data.dtype for part in telling))
    refusal = next((part.refusal for part in parts if part.refusal), None)
    for dtype in _common_dtypes(dtypes):
        data = np.zeros((len(parts), *first.data.shape), dtype)
        if all(_copy_exactly(part, data[i, ...]) for i, part in enumerate(parts)):
            return replace(first, data=data, valid=valid, refusal=refusal)
    data = np.stack([_as_objects(part.data) for part in parts])
    return Input(data, valid, refusal=NO_EXACT_DTYPE.format(", ".join(map(str, dtypes))))


def side_by_side(columns: Sequence[Input], rows: int) -> Input:
    """Join the columns of a frame."""
    if not columns:
        return Input(np.empty((rows, 0)))
    if nested := [column.data.shape for column in columns if column.data.ndim != 1]:
        raise TypeError(f"a frame's columns must be 1-D, not of shape {nested[0]}; pass one alone")
    frame = stack(columns)
    return replace(frame, data=frame.data.T, valid=None if frame.valid is None else frame.valid.T)


def _same_categories(a: Input, b: Input) -> bool:
    if a.categories is None or b.categories is None or a.zoned != b.zoned:
        return False
    return a.categories is b.categories or bool(a.categories.tolist() == b.categories.tolist())


def _common_dtypes(dtypes: list[np.dtype[Any]]) -> list[np.dtype[Any]]:
    """The dtypes that may hold values of all of these, the most natural first."""
    kinds = {dtype.kind for dtype in dtypes}
    if len(dtypes) == 1:
        return dtypes
    if len(kinds) > 1 and kinds & set("mMOSUT"):  # NumPy would make times or text of numbers
        return []
    try:
        promoted = np.result_type(*dtypes)
    except (TypeError, OverflowError):
        return []
    if promoted != np.float64:
        return [promoted]
    integers: list[np.dtype[Any]] = [np.dtype(np.int64), np.dtype(np.uint64)]
    return [*integers, promoted] if kinds <= set("biu") else [promoted, *integers]


def _copy_exactly(part: Input, to: NDArray[Any]) -> bool:
    """Copy a part's data into another dtype. Return whether every value survived."""
    data = part.data
    if part.valid is not None and not part.valid.any():
        return True
    old, new = data.dtype, to.dtype
    with np.errstate(all="ignore"):
        try:
            to[...] = data
        except OverflowError:
            return False
        # NumPy calls two casts safe that are not: 64-bit integers to floats, and to a finer time.
        doubtful = old.kind in "mM" or (old.kind in "iu" and old.itemsize == 8)
        if old == new or (np.can_cast(old, new) and not doubtful):
            return True
        if old.kind in "mM":
            same = np.isnat(data) | (to.astype(old) == data)
        else:
            same = (to.astype(old) == data) & ((to < 0) == (data < 0))
            floats, integers = (data, new) if new.kind in "iu" else (to.real, old)
            if floats.dtype.kind == "f":  # some CPUs saturate, which the way back would hide
                same &= floats < np.float64(np.iinfo(integers).max + 1)
    return bool(np.all(same, where=True if part.valid is None else part.valid))


def _as_objects(data: NDArray[Any]) -> NDArray[Any]:
    if data.dtype.kind in "mM":  # astype would turn the finest of these into integers
        return np.fromiter(data.flat, object, data.size).reshape(data.shape)
    return data.astype(object)
