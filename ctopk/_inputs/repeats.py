"""Finds the repeats in a long column of labels sooner than one thread that reads them all."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs import shares

if TYPE_CHECKING:
    from numpy.typing import NDArray

_FEWEST_OBJECTS = 1 << 12
_SAMPLED_OBJECTS = 1 << 16


def number_texts(texts: _core.Texts, threads: Any) -> tuple[NDArray[Any], _core.Texts]:
    """As `texts.number()`. Each thread numbers a share, and then their distinct texts are."""
    cuts = shares.cuts_for(len(texts), threads)
    if len(cuts) == 2:
        return texts.number()
    own_codes, own_texts = zip(*shares.run(texts.number, cuts[:-1], cuts[1:]), strict=True)
    places, distinct = _core.join_texts(own_texts).number()
    codes = np.concatenate(own_codes, dtype=np.result_type(places, *own_codes))
    tables = np.split(places, np.cumsum([len(part) for part in own_texts[:-1]]))
    shares.run(_core.renumber, np.split(codes, cuts[1:-1]), tables)
    return codes, distinct


def number_objects(items: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """Return a code for each of a 1-D array's objects, by identity, and the objects by code.

    Readers of files and joins give the same object to many rows. None if these do not.
    """
    if len(items) < _FEWEST_OBJECTS:
        return None
    sample = _addresses(items[:: len(items) // _SAMPLED_OBJECTS + 1])
    if _core.number_labels(sample)[1] > len(sample) * 7 // 8:
        return None
    codes, count = _core.number_labels(_addresses(items))
    return codes, items[_core.first_rows(codes, count)]


def _addresses(items: NDArray[Any]) -> NDArray[np.uintp]:
    """A view of the pointers, where they adjoin."""
    return np.frombuffer(np.ascontiguousarray(items).data, np.uintp)
