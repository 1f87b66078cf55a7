"""Reads the settings of a sampling step, each of which may differ by row."""

from __future__ import annotations

import math
from collections.abc import Sized
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs import keys, units
from ctopk._inputs.forms import Input
from ctopk._inputs.read import recognize

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.pairing import Argument

_DEFAULTS = {"k": 0, "p": 1, "min_p": 0, "temperature": 1}
_ROWS = -2  # the last axis of the logits that runs over their rows
_INT64 = np.iinfo(np.int64)


def read_setting(setting: object, name: str, batch: tuple[int, ...], logits: Argument) -> Any:
    """Return a plain scalar, or numbers for all rows or for each: int64 for k, else float64."""
    if setting is None or (isinstance(setting, float) and name != "k"):
        return setting
    numbers = setting if type(setting) is np.ndarray else None
    if numbers is None or numbers.dtype == object:
        numbers = _fill_defaults(setting, logits.beside(name, _ROWS))
    if name == "k" and numbers.dtype == np.uint64:
        numbers = np.minimum(numbers, np.uint64(_INT64.max))
    is_float = numbers.dtype.kind == "f" or numbers.dtype.type.__name__ == "bfloat16"
    if numbers.size and numbers.dtype.kind not in "iu" and not (is_float and name != "k"):
        wanted = "an integer or None" if name == "k" else "a number"
        given = repr(setting) if numbers.ndim == 0 else f"values of dtype {numbers.dtype}"
        raise TypeError(f"{name} must be {wanted}, or one for each row, not {given}")
    return _for_rows(numbers, name, batch).astype(np.int64 if name == "k" else np.float64)


def _for_rows(array: NDArray[Any], name: str, batch: tuple[int, ...]) -> NDArray[Any]:
    """One entry for all rows, or one for each, in C order."""
    if array.shape not in ((), batch) and (batch or array.shape != (1,)):
        try:
            array = np.broadcast_to(array, batch)
        except ValueError:
            raise ValueError(
                f"{name} must be a scalar or have one value for each row, of shape {batch}, "
                f"not {array.shape}"
            ) from None
    return array.reshape(-1)


def _fill_defaults(setting: object, argument: Argument) -> NDArray[Any]:
    name, form = argument.name, recognize(setting, argument)
    if name == "k" and isinstance(form, Input) and form.data.dtype == object:
        limits = np.asarray(np.frompyfunc(_clamp, 1, 1)(form.data), object)
        form = replace(form, data=limits, refusal=None)
    source = keys.rankable(form).with_nulls_marked().decoded()
    units.refuse(source.unit, name)
    if source.allowed is not None or (source.valid is not None and name not in _DEFAULTS):
        raise TypeError(f"{name} must not have nulls or masked entries; fill them")
    if source.valid is None:
        return source.data
    if not source.valid.any():
        return np.full(source.data.shape, _DEFAULTS[name])
    filled = np.where(source.valid, source.data, np.asarray(_DEFAULTS[name], source.data.dtype))
    # A gap turns the integers of pandas and xarray into floats.
    if name == "k" and filled.dtype.kind == "f" and (filled == np.floor(filled)).all():
        return np.asarray(filled.astype(np.float64).clip(-(2**53), 2**53), np.int64)
    return filled


def _clamp(k: Any) -> Any:
    """Any k beyond a row's length is no limit, so a huge one need not stay exact."""
    if isinstance(k, float) and not math.isnan(k):
        raise TypeError(f"k must be an integer or None, not {k!r}")
    return max(min(int(k), _INT64.max), _INT64.min) if isinstance(k, int) else k


def _items_of(rng: Any, classes: Any) -> NDArray[Any] | None:
    """The items of `rng`, if it is a sequence of these alone."""
    items = np.asarray(rng if isinstance(rng, Sized) else [], object)
    return items if items.size and all(isinstance(item, classes) for item in items.flat) else None


def draw_uniform(rng: Any, batch: tuple[int, ...], logits: Argument) -> NDArray[np.float64]:
    """One random number for each row."""
    rows = math.prod(batch)
    if (seeds := _items_of(rng, (int, np.integer))) is not None and seeds.size == rows > 1:
        raise ValueError(
            f"rng has an integer for each of the {rows} rows, which NumPy would take as one seed "
            "for them all; for a seed for each row, pass [np.random.default_rng(seed) for seed in "
            "seeds], and for one seed, np.random.default_rng(seeds)"
        )
    if _items_of(rng, np.random.Generator) is not None:
        generators = np.asarray(logits.beside("rng", _ROWS).pair(rng), object)
        if generators.shape not in (batch, (rows,)):
            raise ValueError(
                f"rng must have one Generator for each row, of shape {batch}, "
                f"not {generators.shape}"
            )
        return np.array([generator.random() for generator in generators.flat])
    try:
        return np.random.default_rng(rng).random(rows)
    except TypeError:
        raise TypeError(
            "rng must be a seed, a NumPy Generator or a sequence with a Generator for each row, "
            f"not this {type(rng)}; with another source of randomness, draw a number for each "
            "row and pass them as uniform="
        ) from None
