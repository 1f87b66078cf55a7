"""What integers stand for: categories, decimals and times of day.

Two columns can be ranked against each other as integers if their meanings are equal.
"""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs.forms import Input

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask, Stored


@dataclass(slots=True, eq=False)
class Categories:
    """Codes are positions in a table, whose order is the declared one."""

    table: Input | Stored
    nan_code: int | None = None  # if the table has a NaN or NaT, codes are floats and this is NaN

    def __call__(self, codes: NDArray[Any]) -> NDArray[Any]:
        if self.nan_code is not None:
            codes = np.where(np.isnan(codes), self.nan_code, codes)
        return self.table.take(codes.astype(np.intp, copy=False)).values()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Categories) and (
            self.table is other.table
            or bool(self.table.values().tolist() == other.table.values().tolist())
        )

    def column(self, codes: NDArray[Any], valid: Mask, ordered: bool = True) -> Input:
        if self.nan_code is not None:
            codes = np.where(codes == self.nan_code, np.nan, codes)
        zoned = isinstance(self.table, Input) and self.table.zoned
        return Input(codes, valid, None, self, None, ordered, zoned, self.table.refusal)


@dataclass(frozen=True, slots=True)
class Decimals:
    """Integers count units of 10**-scale."""

    scale: int

    def __call__(self, integers: NDArray[Any]) -> NDArray[Any]:
        from decimal import Decimal  # which takes a millisecond to load

        # Unlike arithmetic, the constructor does not round to the context's precision.
        decimals = (Decimal(f"{integer}E{-self.scale}") for integer in integers.tolist())
        return np.fromiter(decimals, object, len(integers))


def times_of_day(nanoseconds: NDArray[Any]) -> NDArray[Any]:
    """Python's times end at microseconds, and have no 24:00, which becomes 0:00 as in Arrow."""
    seconds, micro = np.divmod(nanoseconds // 1000, 10**6)
    fields = (seconds // 3600 % 24, seconds // 60 % 60, seconds % 60, micro)
    return np.fromiter(map(datetime.time, *(field.tolist() for field in fields)), object)
