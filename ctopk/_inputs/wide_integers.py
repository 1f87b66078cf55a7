"""Integers of several words: decimals beyond 64 bits, and Polars' Int128."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs.forms import Wide

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask, Meaning


@dataclass(slots=True)
class _Words:
    """They are compared in place. To be sorted, they are copied as texts that rank as they do."""

    words: NDArray[np.int64]
    signed: bool

    def __len__(self) -> int:
        return len(self.words)

    def compare(self, row: int) -> NDArray[np.int8]:
        return _core.compare_words(self.words, row, self.signed)

    def take(self, rows: NDArray[Any] | slice) -> _core.Texts:
        """Big-endian, and raised so that none is negative."""
        words = self.words[rows, ::-1].astype(">i8", order="C")
        words.view(np.uint8)[:, 0] ^= self.signed << 7
        return _core.texts_of_array(words.view(f"V{8 * words.shape[1]}")[:, 0])

    def number(self) -> tuple[NDArray[Any], _core.Texts]:
        return self.take(slice(None)).number()


def column(words: NDArray[np.int64], signed: bool, valid: Mask, meaning: Meaning) -> Wide:
    """Each row of `words` is an integer, with its least significant word first."""
    raised_by = signed << (64 * words.shape[1] - 1)

    def spell(texts: _core.Texts) -> NDArray[Any]:
        integers = (int.from_bytes(text, "big") - raised_by for text in texts.objects(False))
        return meaning(np.fromiter(integers, object))

    return Wide(_Words(words, signed), valid, spell=spell)
