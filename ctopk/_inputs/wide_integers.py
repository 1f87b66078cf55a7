"""Integers of several words: decimals of 128 bits or more, and Polars' Int128."""

from __future__ import annotations

import sys
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs.forms import Input, by_ranks

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._core import Column
    from ctopk._inputs.forms import Meaning


def _spell(signed: bool, meaning: Meaning, column: Column) -> NDArray[Any]:
    items = column.items().tolist()
    integers = (int.from_bytes(item, sys.byteorder, signed=signed) for item in items)
    return meaning(np.fromiter(integers, object, len(items)))


def integers(signed: bool, column: Column) -> Input:
    return by_ranks(partial(_spell, signed, np.asarray), column)


def decimals(meaning: Meaning, column: Column) -> Input:
    """Most fit one word, whatever their precision says."""
    words = column.items().view(np.int64).reshape(len(column), column.dtype.itemsize // 8)
    lowest, *others = words.T if sys.byteorder == "little" else words.T[::-1]
    signs = lowest >> 63
    if all((word == signs).all() for word in others):
        return Input(lowest, column.valid(), meaning=meaning)
    return by_ranks(partial(_spell, True, meaning), column)
