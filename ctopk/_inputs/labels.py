"""Turns the labels of `group_topk` into the dense codes that the C library takes, and back."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import ctopk._inputs.read as _input
import ctopk._inputs.text_labels as _text_labels
from ctopk import _core

if TYPE_CHECKING:
    from collections.abc import Iterator

    from numpy.typing import NDArray

    _Rows = NDArray[np.int64]

_SAMPLE = 1024
_FEW_CODES = 256


class Labels(NamedTuple):
    """Labels as numbers that are equal, and rank, as the labels do."""

    numbers: NDArray[Any]
    valid: NDArray[np.bool_] | None  # False where a row has no label
    categories: NDArray[Any] | None  # what the numbers stand for, if not for themselves


class Coding(NamedTuple):
    codes: NDArray[Any]
    groups: int
    ascending: bool  # whether the codes rank as the labels do


def read(labels: Any, n: int) -> Labels:
    """Check that there are `n` labels, and bring them into the form of `Labels`."""
    coded = _text_labels.code_column(labels)
    result = _read_array(labels) if coded is None else Labels(*coded)
    if len(result.numbers) != n:
        raise ValueError(f"labels must have {n} entries, as values has, not {len(result.numbers)}")
    return result


def _read_array(labels: Any) -> Labels:
    if isinstance(labels, (list, tuple)) and _text_labels.needs_objects(labels):
        labels = np.array(labels, object)
    source = _input.read_labels(labels)
    data = source.data
    if data.ndim != 1:
        raise ValueError(f"labels must be 1-D, not of shape {data.shape}")
    valid = source.competitors(None, omit=True) if _core.find_dtype_code(data.dtype) else None
    if valid is not None and valid.all():
        valid = None
    if not _core.find_dtype_code(data.dtype):
        masks = [mask for mask in (source.valid, source.allowed) if mask is not None]
        return Labels(
            *_text_labels.code_array(data, np.logical_and.reduce(masks) if masks else None)
        )
    data = data.astype(data.dtype.newbyteorder("="), copy=False)
    if data.dtype.kind == "b":
        return Labels((data.view(np.uint8) != 0).view(np.uint8), valid, np.array([False, True]))
    if data.dtype.kind not in "iumM":
        data = _without_negative_zero(data)
    return Labels(data, valid, source.categories)


def _without_negative_zero(floats: NDArray[Any]) -> NDArray[Any]:
    bits = floats.view(f"i{floats.itemsize}")
    negative_zero = np.iinfo(bits.dtype).min
    if bits.min(initial=0) != negative_zero:
        return floats
    return np.where(bits == negative_zero, bits.dtype.type(0), bits).view(floats.dtype)


def codings(labels: Labels) -> Iterator[Coding]:
    """Yield codings, cheapest first. One that the C library refuses was a wrong guess.

    Small integers are their own codes. Finding their maximum would take half as long as the
    selection, so it is first guessed from a sample. All other labels go through a hash table.
    """
    numbers, valid = labels.numbers, labels.valid
    if numbers.dtype.kind in "iu":
        # An empty group costs about what a row does.
        limit = min(max(len(numbers), _FEW_CODES), 2**31)
        step = len(numbers) // _SAMPLE | 1
        sample = numbers[::-step] if valid is None else numbers[::-step][valid[::-step]]
        top = int(sample.max(initial=0))
        if sample.min(initial=0) == 0 and top < limit and not _is_thin(sample, top, len(numbers)):
            yield Coding(numbers, top + 1 + (top // 32 if step > 1 else 0), True)
            present = True if valid is None else valid
            top = int(numbers.max(initial=0, where=present))
            if top < limit and numbers.min(initial=0, where=present) == 0:
                yield Coding(numbers, top + 1, True)
    yield Coding(*_core.number_labels(numbers), False)


def _is_thin(sample: NDArray[Any], top: int, n: int) -> bool:
    """Whether a few labels lie in a wide range: then nearly all of a sample's labels recur."""
    if top <= max(n // 64, _FEW_CODES):
        return False
    counts = np.unique(sample, return_counts=True)[1]
    return bool(np.count_nonzero(counts == 1) < len(sample) // 128)


def arrange(
    labels: Labels, coding: Coding, values: NDArray[Any], rows: _Rows, offsets: _Rows
) -> tuple[NDArray[Any], _Rows, _Rows, NDArray[Any]]:
    """From a result for each code, make one for each label that has rows, in ascending order."""
    present = np.flatnonzero(offsets[1:] != offsets[:-1])
    starts = offsets[:-1] if len(present) == coding.groups else offsets[present]
    bounds = offsets if len(present) == coding.groups else np.append(starts, offsets[-1])
    if coding.ascending:
        names = present.astype(labels.numbers.dtype, copy=False)
    else:
        names = labels.numbers[rows[starts]]
        order = _core.argsort(names, threads=1)
        lengths = np.diff(bounds)[order]
        bounds = _core.offsets_of(lengths)
        moves = np.repeat(starts[order] - bounds[:-1], lengths)
        moves += np.arange(len(rows))
        values, rows, names = values[moves], rows[moves], names[order]
    return values, rows, bounds, names if labels.categories is None else labels.categories[names]
