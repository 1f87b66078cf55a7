"""What the dictionaries of an Arrow column mean, and the one order that they may declare."""

from __future__ import annotations

from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._inputs.forms import find_nans
from ctopk._inputs.meanings import Categories

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Input


def in_declared_order(entries: Input, starts: list[int]) -> Input:
    """Turn the entries of some dictionaries, which lie end to end, into categories.

    The longest dictionary declares the order, and each other one must follow it.
    """
    nans = find_nans(entries.data)
    ids, firsts = _core.ranks_of([_core.column_of_numbers(entries.data)])
    count = len(firsts)
    present = np.ones(len(entries), np.bool_) if entries.valid is None else entries.valid
    orders = [
        _first_of_each(ids, start + np.flatnonzero(present[start:stop]))
        for start, stop in pairwise(starts)
    ]
    declared = max(orders, key=len, default=np.empty(0, np.intp))
    place_of = np.full(count, -1, np.min_scalar_type(-count - 1))
    place_of[ids[declared]] = np.arange(len(declared))
    places = place_of[ids]
    if any((np.diff(places[rows], prepend=-1) <= 0).any() for rows in orders):
        raise TypeError(
            "the chunks of this ordered dictionary declare different orders; "
            "give them one dictionary"
        )
    table = replace(entries.take(declared), valid=None)
    has_nan = nans is not None and nans[declared].any()
    categories = Categories(table, int(nans[declared].argmax()) if has_nan else None)  # type: ignore[index]
    return categories.column(places, entries.valid)


def _first_of_each(ids: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
    """Those of the rows that do not repeat an earlier one's id."""
    firsts: NDArray[Any] = rows[np.sort(_core.ranks_of([_core.column_of_numbers(ids[rows])])[1])]
    return firsts
