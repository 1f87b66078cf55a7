"""Ranks the nulls of a column last within each segment or group."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core

if TYPE_CHECKING:
    from numpy.typing import NDArray

    _Rows = NDArray[np.int64]


def append(
    ranked: tuple[NDArray[Any], _Rows, _Rows],
    last: tuple[NDArray[Any], _Rows, _Rows],
    k: int,
    keep_ties: bool,
) -> tuple[_Rows, _Rows]:
    """Fill up each result of `ranked` that is short of k from `last`, whose rows all tie.

    Both are (values, rows, offsets). Returns the joined rows and their offsets.
    """
    (_, rows, offsets), (_, last_rows, last_offsets) = ranked, last
    room, offered = (k - np.diff(offsets)).clip(min=0), np.diff(last_offsets)
    taken = offered * (room > 0) if keep_ties else np.minimum(offered, room)
    before = _core.offsets_of(taken)
    chosen = np.repeat(last_offsets[:-1] - before[:-1], taken) + np.arange(before[-1])
    return np.insert(rows, np.repeat(offsets[1:], taken), last_rows[chosen]), offsets + before
