"""Labels become the dense codes that the C library takes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ctopk import _core
from ctopk._inputs.forms import BLOCK_ROWS

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Sequence

    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask
    from ctopk._inputs.labels import Labels

Result = TypeVar("Result")

_SAMPLE = 1024
# An empty group costs what several rows do. So integers serve as codes only if their range is
# short, by itself or beside the rows, or else if at least one in so many of it occurs.
_SHORT_RANGE = 256
_ROWS_FOR_EACH_CODE = 256
_CODES_FOR_EACH_LABEL = 8


class Coding(NamedTuple):
    codes: NDArray[Any]
    groups: int
    ascending: bool  # whether the codes rank as the labels do


def try_each(guesses: Iterable[Coding], use: Callable[[Coding], Result]) -> tuple[Coding, Result]:
    """Return the first coding that `use` does not refuse, and what it made of that."""
    for coding in guesses:
        try:
            return coding, use(coding)
        except _core.BadCode:  # the guess at the labels' range was too narrow
            pass
    raise ValueError("labels changed during the call")


def guess(labels: Labels) -> Iterator[Coding]:
    """Yield codings, cheapest first. The code of a row without a label is arbitrary.

    Integers in a range no longer than the column need no hash table. Finding the range would take
    half as long as the selection, so it is first guessed from a sample.
    """
    numbers, valid, n = labels.numbers, labels.valid, len(labels.numbers)
    if numbers.dtype.kind in "iumM":
        integers = numbers if numbers.dtype.kind in "iu" else numbers.view(np.int64)
        step = n // _SAMPLE | 1
        for rows in (slice(None, None, -step), slice(None)):
            some = integers[rows] if valid is None else integers[rows][valid[rows]]
            least, most = some[[some.argmin(), some.argmax()]].tolist() if len(some) else (0, 0)
            if most - least >= _longest_range(n):
                break
            margin = (most - least) // 32 if len(some) < n else 0
            lowest = least - margin if least < 0 else max(least - margin, 0)
            yield _in_range(integers, range(lowest, most + margin + 1))
    yield Coding(*_core.number_labels(numbers), False)


def guess_with_missing(columns: Sequence[Labels]) -> Iterable[Coding]:
    """The same for the combinations of several labels, among which a missing one counts too.

    Each label is a digit in a radix of its own.
    """
    if len(columns) == 1 and columns[0].valid is None:
        return guess(columns[0])
    mixed, span, ascending = _as_digits(columns[0])
    for column in columns[1:]:
        digits, radix, rises = _as_digits(column)
        if span * radix > 2**64:
            mixed, span, ascending = *_core.number_labels(mixed), False
        span, ascending = span * radix, ascending and rises
        mixed = np.multiply(mixed, radix, dtype=np.min_scalar_type(min(span, 2**64 - 1)))
        mixed += digits
    if span > _longest_range(len(mixed)):
        return [Coding(*_core.number_labels(mixed), False)]
    coding = _in_range(mixed, range(span))
    return [coding._replace(ascending=coding.ascending and ascending)]


def _longest_range(rows: int) -> int:
    return min(max(rows, _SHORT_RANGE), 2**31)


def _in_range(integers: NDArray[Any], span: range) -> Coding:
    """Small integers are their own codes, unless few of them occur."""
    longest = _longest_range(len(integers))
    are_small = span.start >= 0 and span.stop <= longest + longest // 32
    if not (are_small and span.stop <= max(len(integers) // _ROWS_FOR_EACH_CODE, _SHORT_RANGE)):
        most = span.stop // _CODES_FOR_EACH_LABEL if are_small else len(span)
        if numbered := _core.number_in_range(integers, span.start, len(span), most):
            return Coding(*numbered, False)
    return Coding(integers, span.stop, True)


def _as_digits(labels: Labels) -> Coding:
    """A coding that is no guess, is unsigned and narrow, and has a last code for no label."""
    coding, digits = try_each(guess(labels), lambda coding: _narrowed(coding, labels.valid))
    return Coding(digits, coding.groups + (labels.valid is not None), coding.ascending)


def _narrowed(coding: Coding, valid: Mask) -> NDArray[Any]:
    # Read without its sign, a negative code is beyond the limit too.
    limit = min(coding.groups, np.iinfo(coding.codes.dtype).max + 1)
    codes = coding.codes.view(f"u{coding.codes.itemsize}")
    digits = np.empty(len(codes), np.min_scalar_type(coding.groups))
    for start in range(0, len(codes), BLOCK_ROWS):
        rows = slice(start, start + BLOCK_ROWS)
        block = codes[rows] if valid is None else codes[rows] * valid[rows]
        if int(block.max()) >= limit:
            raise _core.BadCode
        digits[rows] = block
        if valid is not None:
            digits[rows] += np.multiply(~valid[rows], coding.groups, dtype=digits.dtype)
    return digits
