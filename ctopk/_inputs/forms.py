"""What an input comes to once it is read: an array, or a form that puts off making one."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ctopk import _core
from ctopk._inputs import units

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from numpy.typing import NDArray

    from ctopk._core import Column

    Mask: TypeAlias = NDArray[np.bool_] | None
    # Makes the caller's values from a 1-D array of what stands for them.
    Meaning: TypeAlias = Callable[[NDArray[Any]], NDArray[Any]]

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


@dataclass(slots=True)
class Stored:
    """A 1-D column that a query reads where it lies. An array of it takes a copy or a sort."""

    column: Column
    read: Callable[[NDArray[Any] | None], Input]  # some rows, or all
    allowed: Mask = None
    refusal: str | None = None

    def __len__(self) -> int:
        return len(self.column)

    def check_rankable(self) -> None:
        if self.refusal is not None:
            raise TypeError(self.refusal)

    def take(self, rows: NDArray[Any] | None) -> Input:
        some = self.read(rows)
        some.nan_is_null |= self.column.nan_is_null
        some.refusal = self.refusal
        if self.allowed is not None:
            some.allowed = self.allowed if rows is None else self.allowed[rows]
        return some

    def values(self) -> NDArray[Any]:
        return self.take(None).values()


def stored(column: Column, read: Callable[[Column], Input]) -> Stored:
    """For a column whose rows are all that it takes to read them."""
    return Stored(column, lambda rows: read(column.take(rows)))


def as_numbers(column: Column) -> Input:
    return Input(column.items(), column.valid())


def by_ranks(spell: Callable[[Column], NDArray[Any]], column: Column) -> Input:
    """Values that fit no kernel's key, as their ranks among the distinct ones."""
    ranks, firsts = _core.ranks_of([column])
    return Input(ranks, column.valid(), meaning=lambda some: spell(column.take(firsts[some])))


class Coded(NamedTuple):
    """A 1-D column whose codes tell its values apart, but whose values are read row by row."""

    codes: Column
    take: Callable[[NDArray[Any]], Input | Stored]


class Table(NamedTuple):
    """Columns of one length: a frame to rank, or several labels for each row."""

    columns: Iterable[Form]  # to be read once
    rows: int
    valid: Mask = None  # False where a whole row is null
    as_array: Callable[[], Input] | None = None  # if they have one dtype, which is NumPy's


Form: TypeAlias = Input | Stored | Coded | Table


def whole(column: Input | Stored) -> Input:
    return column if isinstance(column, Input) else column.take(None)


def column_of(form: Input | Stored) -> Column:
    """What a query reads of a 1-D form that can be ranked."""
    if isinstance(form, Stored):
        return form.column
    column = _core.column_of_numbers(form.data).masked(form.valid)
    column.nan_is_null = form.nan_is_null
    return column


def with_nan_as_null(form: Form) -> Form:
    """The form of what pandas or xarray holds, where NaN and NaT stand for a missing value."""
    if isinstance(form, Input):
        form.nan_is_null = True
    elif isinstance(form, Stored):
        form.column.nan_is_null = True
    elif isinstance(form, Table):
        return form._replace(columns=map(with_nan_as_null, form.columns))
    return form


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
