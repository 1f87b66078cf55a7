"""Divides the rows of a long column among threads, for work that releases the GIL."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from ctopk import _core

if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

Result = TypeVar("Result")

# At least half a millisecond's work, beside which starting a thread costs little.
_ROWS_FOR_A_THREAD = 1 << 19


def cuts_for(rows: int, threads: Any) -> list[int]:
    """Where the shares begin, and the number of rows."""
    count = max(rows // _ROWS_FOR_A_THREAD, 1)
    if count > 1:
        count = min(
            count, _core.default_threads() if threads is None else _core.parse_threads(threads)
        )
    return [rows * share // count for share in range(count + 1)]


def run(function: Callable[..., Result], *arguments: Sequence[Any]) -> list[Result]:
    """As `map`, with each call after the first on a thread of its own."""
    first, *others = zip(*arguments, strict=True)
    if not others:
        return [function(*first)]
    from concurrent.futures import ThreadPoolExecutor  # which takes milliseconds to load

    with ThreadPoolExecutor(len(others)) as pool:
        futures = [pool.submit(function, *other) for other in others]
        return [function(*first), *(future.result() for future in futures)]
