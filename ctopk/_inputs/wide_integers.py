"""Integers of several words: decimals of 128 bits or more, and Polars' Int128."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs.forms import Input, Wide

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask, Meaning


@dataclass(slots=True)
class _Words:
    """They are compared in place. To be sorted, they are copied as texts that rank as they do."""

    chunks: list[NDArray[np.int64]]  # at least one; a row has its least significant word first
    signed: bool

    def __len__(self) -> int:
        return sum(map(len, self.chunks))

    def compare(self, row: int, start: int, signs: NDArray[np.int8]) -> None:
        bound = self.take(np.array([row])).chunks[0][0]
        for chunk in self.chunks:
            words = chunk[start : start + len(signs)]
            _core.compare_words(words, bound, self.signed, signs)
            start, signs = max(start - len(chunk), 0), signs[len(words) :]

    def take(self, rows: NDArray[Any]) -> _Words:
        if len(self.chunks) == 1:
            return _Words([self.chunks[0].take(rows, 0)], self.signed)
        starts, order = np.cumsum([0, *map(len, self.chunks)]), np.argsort(rows)
        cuts = np.searchsorted(rows[order], starts)
        words = np.empty((len(rows), self.chunks[0].shape[1]), np.int64)
        for i in np.flatnonzero(np.diff(cuts)):
            places = order[cuts[i] : cuts[i + 1]]
            words[places] = self.chunks[i].take(rows[places] - starts[i], 0)
        return _Words([words], self.signed)

    def as_texts(self) -> _core.Texts:
        """Big-endian, and raised so that none is negative."""
        words = np.empty((len(self), self.chunks[0].shape[1]), ">i8")
        np.concatenate([chunk[:, ::-1] for chunk in self.chunks], out=words)
        words.view(np.uint8)[:, 0] ^= self.signed << 7
        return _core.texts_of_array(words.view(f"V{8 * words.shape[1]}")[:, 0])

    def number(self) -> tuple[NDArray[Any], _core.Texts]:
        return self.as_texts().number()


@dataclass(slots=True)
class _Decimals(Wide):
    """Most fit one word, whatever their precision says. Only those that are ranked are checked."""

    meaning: Meaning | None = None

    def whole(self) -> Input:
        assert isinstance(self.items, _Words)
        if not all(map(_core.fit_one_word, self.items.chunks)):
            return Wide.whole(self)
        lowest = _joined([words[:, 0] for words in self.items.chunks])
        return Input(lowest, self.valid, self.allowed, self.meaning)


def _joined(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _spell(raised_by: int, meaning: Meaning, items: _Words | _core.Texts) -> NDArray[Any]:
    texts = items.as_texts() if isinstance(items, _Words) else items
    integers = (int.from_bytes(text, "big") - raised_by for text in texts.objects(False))
    return meaning(np.fromiter(integers, object))


def integers(chunks: list[NDArray[np.int64]], signed: bool, valid: Mask) -> Wide:
    raised_by = signed << (64 * chunks[0].shape[1] - 1)
    return Wide(_Words(chunks, signed), valid, spell=partial(_spell, raised_by, np.asarray))


def decimals(chunks: list[NDArray[np.int64]], valid: Mask, meaning: Meaning) -> Wide:
    spell = partial(_spell, 1 << (64 * chunks[0].shape[1] - 1), meaning)
    return _Decimals(_Words(chunks, True), valid, spell=spell, meaning=meaning)
