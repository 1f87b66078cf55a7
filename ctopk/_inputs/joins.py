"""Joins inputs of different dtypes without changing a value."""

from __future__ import annotations

from dataclasses import replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs import units
from ctopk._inputs.forms import Input
from ctopk._inputs.meanings import Categories

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import NDArray

NO_EXACT_DTYPE = (
    "no one dtype holds all of these values exactly ({}); "
    "cast them to one dtype yourself, or rank each kind apart"
)


def stack(parts: Sequence[Input]) -> Input:
    """Join inputs of one shape along a new first axis."""
    if any(part.allowed is not None for part in parts):
        raise TypeError("a sequence of masked arrays would lose its masks; use numpy.ma.stack")
    if len(shapes := {part.data.shape for part in parts}) > 1:
        raise uneven(sorted(shapes))
    return concatenate(parts).map(lambda flat: flat.reshape(len(parts), *parts[0].data.shape))


def uneven(shapes: Sequence[tuple[int, ...]]) -> ValueError:
    return ValueError(
        f"the items have inhomogeneous shapes, such as {shapes[0]} and {shapes[-1]}; give them "
        "one, or pass their values end to end to ctopk.segment_topk"
    )


def concatenate(parts: Sequence[Input]) -> Input:
    """Join inputs end to end, each flattened. If no dtype holds them, they become objects."""
    if any(part.unit is not parts[0].unit and part.unit != parts[0].unit for part in parts):
        raise TypeError(units.MIXED)
    if len({(part.nan_is_null, part.data.dtype, part.meaning is None) for part in parts}) > 1:
        parts = [part.with_nulls_marked() for part in parts]
    valid = None
    if any(part.valid is not None for part in parts):
        masks = [np.ones(p.data.size, np.bool_) if p.valid is None else p.valid for p in parts]
        valid = np.concatenate(masks, axis=None)
    if _must_decode(_telling(parts)):
        parts = [part.decoded() for part in parts]
    first, *_ = telling = _telling(parts)
    dtypes = list(dict.fromkeys(part.data.dtype for part in telling))
    refusal = next((part.refusal for part in parts if part.refusal), None)
    ends = list(accumulate((part.data.size for part in parts), initial=0))
    for dtype in _common_dtypes(dtypes):
        data = np.zeros(ends[-1], dtype)
        places = zip(parts, pairwise(ends), strict=True)
        if all(_copy_exactly(part, data[i:j].reshape(part.data.shape)) for part, (i, j) in places):
            return replace(first, data=data, valid=valid, refusal=refusal)
    data = np.concatenate([as_objects(part.decoded().data) for part in parts], axis=None)
    refusal = NO_EXACT_DTYPE.format(", ".join(map(str, dtypes)))
    return Input(data, valid, refusal=refusal, nan_is_null=first.nan_is_null, unit=first.unit)


def _telling(parts: Sequence[Input]) -> Sequence[Input]:
    """A part that holds nothing but nulls has no say in the type."""
    return [part for part in parts if part.valid is None or part.valid.any()] or parts[:1]


def _must_decode(parts: Sequence[Input]) -> bool:
    """Whether these compare only as the caller's values. Raises if they do not compare at all."""
    first = parts[0]
    agree = all(part.meaning == first.meaning for part in parts)
    if not agree and any(isinstance(part.meaning, Categories) for part in parts):
        raise TypeError(
            "ordered categories rank only against the same categories in the same order; "
            "give every column those, or rank each column apart"
        )
    if len({part.zoned for part in parts if part.data.dtype.kind == "M" or part.meaning}) > 1:
        raise TypeError(
            "times with a zone rank only against other times with a zone; "
            "localize the others, or rank each column apart"
        )
    if first.meaning is None:
        return not agree or any(part.data.dtype != first.data.dtype for part in parts)
    return not agree or first.originals is not None


def _common_dtypes(dtypes: list[np.dtype[Any]]) -> list[np.dtype[Any]]:
    """The dtypes that may hold values of all of these, the most natural first."""
    kinds = {dtype.kind for dtype in dtypes}
    if len(dtypes) == 1:
        return dtypes
    if len(kinds) > 1 and kinds & set("mMOSUT"):  # NumPy would make times or text of numbers
        return []
    try:
        promoted = np.result_type(*dtypes)
    except (TypeError, OverflowError):
        return []
    if promoted != np.float64:
        return [promoted]
    integers: list[np.dtype[Any]] = [np.dtype(np.int64), np.dtype(np.uint64)]
    return [*integers, promoted] if kinds <= set("biu") else [promoted, *integers]


def _copy_exactly(part: Input, to: NDArray[Any]) -> bool:
    """Copy a part's data into another dtype. Return whether every value survived."""
    data = part.data
    if part.valid is not None and not part.valid.any():
        return True
    old, new = data.dtype, to.dtype
    with np.errstate(all="ignore"):
        try:
            to[...] = data
        except OverflowError:
            return False
        # NumPy calls two casts safe that are not: 64-bit integers to floats, and to a finer time.
        doubtful = old.kind in "mM" or (old.kind in "iu" and old.itemsize == 8)
        if old == new or (np.can_cast(old, new) and not doubtful):
            return True
        if old.kind in "mM":
            same = np.isnat(data) | (to.astype(old) == data)
        else:
            same = (to.astype(old) == data) & ((to < 0) == (data < 0))
            floats, integers = (data, new) if new.kind in "iu" else (to.real, old)
            if floats.dtype.kind == "f":  # some CPUs saturate, which the way back would hide
                same &= floats < np.float64(np.iinfo(integers).max + 1)
    return bool(np.all(same, where=True if part.valid is None else part.valid))


def as_objects(data: NDArray[Any]) -> NDArray[Any]:
    if data.dtype.kind in "mM":  # astype would turn the finest of these into integers
        return np.fromiter(data.flat, object, data.size).reshape(data.shape)
    return data.astype(object)
