"""What an input comes to once it is read: an array, or a form that puts off making one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np

from ctopk import _core
from ctopk._inputs import units

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    from numpy.typing import NDArray

    Mask: TypeAlias = NDArray[np.bool_] | None
    # Makes the caller's values from a 1-D array of what stands for them.
    Meaning: TypeAlias = Callable[[NDArray[Any]], NDArray[Any]]

# A copy of this many rows stays in the cache, and is enough to hide the cost of a call.
BLOCK_ROWS = 1 << 17

FRAME_ADVICE = ". For the top rows of a frame, call ctopk.frame.topk"


@dataclass(slots=True)
class Input:
    """An array, and what is needed to answer in the caller's terms."""

    # Ranks as the input does. What lies under a null is arbitrary.
    data: NDArray[Any]
    # False at the nulls, which rank last. None if there are none.
    valid: Mask = None
    # False at the masked entries, which do not compete. None if there are none.
    allowed: Mask = None
    # If given, `data` only stands for the values.
    meaning: Meaning | None = None
    # What `meaning` takes in place of `data`, where values that tie may still differ.
    originals: NDArray[Any] | None = None
    # False for categories whose order is only good for listing labels.
    ordered: bool = True
    # Whether these are instants, which cannot be compared with times that have no zone.
    zoned: bool = False
    # Why it must not be ranked, though it may serve as labels.
    refusal: str | None = None
    # Whether each NaN and NaT is a null too. Finding them would take a pass, so `valid` need not.
    nan_is_null: bool = False
    # astropy's unit of the values.
    unit: Any = None

    def __post_init__(self) -> None:
        if self.valid is not None and self.valid.all():
            self.valid = None

    def __len__(self) -> int:
        return len(self.data)

    @property
    def is_plain(self) -> bool:
        """Whether `data` holds the values as the caller is to get them."""
        return self.meaning is None and self.unit is None and self.data.dtype != _core.BFLOAT16_BITS

    def nan_rule(self, nan: Any) -> Any:
        """The rule that carries out the caller's `nan` here. A null ranks as a last NaN does."""
        return "last" if self.nan_is_null and isinstance(nan, str) and nan == "greatest" else nan

    def with_nulls_marked(self) -> Input:
        """The same, with all of its nulls in `valid`."""
        if not self.nan_is_null:
            return self
        nans = find_nans(self.data)
        valid = self.valid if nans is None else both(self.valid, np.asarray(~nans))
        return replace(self, valid=valid, nan_is_null=False)

    def check_rankable(self) -> None:
        if self.refusal is not None:
            raise TypeError(self.refusal)
        if self.data.dtype.names and self.data.dtype != _core.BFLOAT16_BITS:
            raise TypeError(f"dtype {self.data.dtype} is not supported; pass a field{FRAME_ADVICE}")
        _core.parse_dtype(self.data.dtype)

    def refuse_masked(self, caller: str) -> None:
        if self.allowed is not None:
            raise TypeError(f"{caller} does not take masked entries; fill them, or use ctopk.topk")

    def map(self, move: Callable[[NDArray[Any]], NDArray[Any]]) -> Input:
        """Pick or rearrange the entries, by doing the same to each of the arrays."""
        valid, allowed, originals = (
            None if part is None else move(part)
            for part in (self.valid, self.allowed, self.originals)
        )
        data = move(self.data)
        return Input(
            data, valid, allowed, self.meaning, originals, self.ordered, self.zoned, self.refusal,
            self.nan_is_null, self.unit,
        )  # fmt: skip

    def take(self, rows: NDArray[Any]) -> Input:
        """The entries at these positions of a 1-D input."""
        return self.map(lambda part: part[rows])

    def decoded(self) -> Input:
        """The same with the caller's values as `data`, which forgets any declared order."""
        data = self.data if self.originals is None else self.originals
        if self.meaning is not None:
            shown = both(self.valid, self.allowed)
            values = self.meaning(data.reshape(-1) if shown is None else data[shown])
            data = values.reshape(data.shape) if shown is None else spread(values, shown)
        elif data.dtype == _core.BFLOAT16_BITS:
            data = _from_bfloat16_bits(data)
        else:
            return self
        return replace(self, data=data, meaning=None, originals=None, ordered=True)

    def values(self) -> NDArray[Any]:
        """The caller's values, in which a null is NaN, NaT or masked."""
        values = self.decoded().data
        if self.valid is None:
            return units.attach(values, self.unit)
        values, nulls = (
            values.astype(object if values.dtype.kind in "SU" else values.dtype),
            ~self.valid,
        )
        if values.dtype.kind in "biu":
            values[nulls] = 0
            return np.ma.MaskedArray(values, nulls)
        if values.dtype.kind != "T":  # NumPy's strings have their own nulls
            values[nulls] = "NaT" if values.dtype.kind in "mM" else np.nan
        return units.attach(values, self.unit)


class Blocks(NamedTuple):
    """A 1-D column that can be read a part at a time, because reading it all takes a copy."""

    # From 0 to the column's length: where it is best cut.
    cuts: Sequence[int]
    read: Callable[[int, int], Input]
    # The integers as they are stored, if those rank as the values do and are cheaper to read.
    stored: Blocks | None = None
    is_one_piece: bool = False  # whether `whole` copies nothing but a byte for each row's validity

    def whole(self) -> Input:
        return self.read(0, self.cuts[-1])


class Items(Protocol):
    """Values with a total order: texts, wide integers or Python's objects."""

    def __len__(self) -> int: ...
    def take(self, rows: NDArray[Any], /) -> Items: ...
    def compare(self, row: int, start: int, signs: NDArray[np.int8], /) -> None:
        """Fill `signs` with -1, 0 or 1: how the items from `start` on compare with a row's."""

    def number(self) -> tuple[NDArray[Any], Distinct]: ...


class Distinct(Items, Protocol):
    def argsort(self) -> NDArray[np.int64]: ...


@dataclass(slots=True)
class Wide:
    """A 1-D column whose values fit no kernel's key. Their ranks do, but take a sort to find."""

    items: Items
    valid: Mask = None
    allowed: Mask = None
    # One of these two gives the values: a function of items once taken, or the caller's array.
    spell: Callable[[Any], NDArray[Any]] | None = None
    originals: NDArray[Any] | None = None
    refusal: str | None = None

    def __len__(self) -> int:
        return len(self.items)

    def take(self, rows: NDArray[Any]) -> Wide:
        valid, allowed, originals = (
            None if part is None else part[rows]
            for part in (self.valid, self.allowed, self.originals)
        )
        items = self.items.take(rows)
        return replace(self, items=items, valid=valid, allowed=allowed, originals=originals)

    def values(self) -> NDArray[Any]:
        """The caller's values, for a column without nulls."""
        if self.spell is None:
            return np.asarray(self.originals, object)
        return self.spell(self.items.take(np.arange(len(self))))

    def whole(self) -> Input:
        """The column as the ranks of its values among the distinct ones."""
        return self.ranked(*self.items.number())

    def ranked(self, codes: NDArray[Any], distinct: Distinct) -> Input:
        """The same, once the items are numbered."""
        order, spell = distinct.argsort(), self.spell

        def meaning(stored: NDArray[Any]) -> NDArray[Any]:
            return spell(distinct.take(order[stored])) if spell else stored.astype(object)

        ranks = to_ranks(codes, order)
        return Input(ranks, self.valid, self.allowed, meaning, self.originals, refusal=self.refusal)


class Coded(NamedTuple):
    """A 1-D column whose codes tell its values apart, but do not rank as they do."""

    codes: Input
    take: Callable[[NDArray[Any]], Input]  # the values in some rows
    whole: Callable[[], Input]


class Table(NamedTuple):
    """Columns of one length: a frame to rank, or several labels for each row."""

    columns: Iterable[Form]  # to be read once
    rows: int
    valid: Mask = None  # False where a whole row is null
    as_array: Callable[[], Input] | None = None  # if they have one dtype, which is NumPy's


Form: TypeAlias = Input | Blocks | Wide | Coded | Table


def whole(column: Input | Blocks | Wide | Coded) -> Input:
    return column if isinstance(column, Input) else column.whole()


def rows_of(column: Input | Blocks | Wide, rows: NDArray[Any]) -> Input | Wide:
    return (column.whole() if isinstance(column, Blocks) else column).take(rows)


def with_nan_as_null(form: Form) -> Form:
    """The form of what pandas or xarray holds, where NaN and NaT stand for a missing value."""
    if isinstance(form, Input):
        form.nan_is_null = True
    elif isinstance(form, Blocks):
        return Blocks(form.cuts, partial(_with_nan_as_null, form.read), *form[2:])
    elif isinstance(form, Table):
        return form._replace(columns=map(with_nan_as_null, form.columns))
    return form


def _with_nan_as_null(read: Callable[[int, int], Input], start: int, stop: int) -> Input:
    block = read(start, stop)
    block.nan_is_null = True
    return block


def length(column: Input | Blocks | Wide) -> int:
    return column.cuts[-1] if isinstance(column, Blocks) else len(column)


def both(a: Mask, b: Mask) -> Mask:
    """The intersection of two masks, of which None lets everything in."""
    return b if a is None else a if b is None else np.asarray(a & b)


def spread(values: NDArray[Any], places: NDArray[np.bool_]) -> NDArray[Any]:
    """An array with the values where `places` is True, and zeros elsewhere."""
    whole = np.zeros(places.shape, values.dtype)
    whole[places] = values
    return whole


def ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The positions in some ranges, end to end, and the offset of each range among them."""
    offsets = _core.offsets_of(lengths)
    positions = np.repeat(starts - offsets[:-1], lengths)
    positions += np.arange(len(positions))
    return positions, offsets


def to_ranks(codes: NDArray[Any], order: NDArray[np.int64]) -> NDArray[Any]:
    """Replace codes by first appearance with their places in `order`."""
    places = np.empty(len(order), codes.dtype)
    places[order] = np.arange(len(order), dtype=codes.dtype)
    return _core.renumber(codes, places)


def find_nans(data: NDArray[Any]) -> Mask:
    """Where an array is NaN or NaT, or None if it is nowhere."""
    if data.dtype == _core.BFLOAT16_BITS:
        nans = data.view(np.uint16) & 0x7FFF > 0x7F80
    elif data.dtype.kind in "fcmM" or data.dtype.type.__name__ == "bfloat16":
        with np.errstate(invalid="ignore"):  # signalling NaNs
            nans = np.isnan(data)
    else:
        return None
    return np.asarray(nans) if nans.any() else None


def canonical(data: NDArray[Any]) -> NDArray[Any]:
    """The same values in native byte order, with one pattern of bits for each but NaN."""
    data = data.astype(data.dtype.newbyteorder("="), copy=False)
    if data.dtype.kind == "b":
        return np.asarray(data.view(np.uint8) != 0)
    if data.dtype.kind in "iumM":
        return data
    bits = data.view(f"i{data.itemsize}")
    negative_zero = np.iinfo(bits.dtype).min
    if bits.min(initial=0) != negative_zero:
        return data
    return np.where(bits == negative_zero, bits.dtype.type(0), bits).view(data.dtype)


def _from_bfloat16_bits(bits: NDArray[Any]) -> NDArray[Any]:
    try:
        import ml_dtypes
    except ImportError:  # NumPy has no bfloat16, which is the upper half of a float32
        return np.asarray(bits.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.asarray(bits.view(ml_dtypes.bfloat16))
