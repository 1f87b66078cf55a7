"""What `top_p` and `sample` do for arguments that are not plain, and their error messages."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

import ctopk._inputs.read as _input

if TYPE_CHECKING:
    from collections.abc import Callable, Mapping

    from numpy.typing import NDArray

    from ctopk._inputs.columns import Input

_INT64 = np.iinfo(np.int64)
_RANGES: dict[str, tuple[str, Callable[[float], bool]]] = {
    "k": ("at least 0", lambda k: k >= 0),
    "p": ("from 0 to 1", lambda p: 0 <= p <= 1),
    "min_p": ("from 0 to 1", lambda p: 0 <= p <= 1),
    "temperature": ("at least 0", lambda t: t >= 0),
    "uniform": ("at least 0 and below 1", lambda u: 0 <= u < 1),
}


def read_logits(logits: object, where: object) -> tuple[Input, NDArray[np.bool_] | None]:
    """Return the logits, and which of them compete if not all do."""
    source = _input.read(logits)
    if source.categories is not None:
        raise TypeError("logits must be floats, not categories; convert them")
    competing = source.competitors(where)
    if source.valid is not None and (competing is None or (competing & ~source.valid).any()):
        raise TypeError("logits must not have nulls; fill them with -inf, or hide them by where=")
    return source, competing


def _as_limit(k: Any) -> int:
    try:
        return 0 if k is None else max(min(operator.index(k), _INT64.max), _INT64.min)
    except TypeError:
        raise TypeError(f"k must be an integer or None, not {k!r}") from None


def read_setting(setting: object, name: str, batch: tuple[int, ...]) -> NDArray[Any]:
    """Return one number for all rows, or one for each: int64 for k, and otherwise float64."""
    if type(setting) is np.ndarray:
        numbers = setting
    else:
        source = _input.read(setting).decoded()
        numbers = source.data
        if source.allowed is not None or (source.valid is not None and name != "k"):
            raise TypeError(f"{name} must not have nulls or masked entries; fill them")
        if source.valid is not None:
            numbers = np.where(source.valid, numbers, None)  # type: ignore[call-overload]
    if name == "k" and (numbers.dtype.kind == "O" or numbers.dtype == np.uint64):
        numbers = np.reshape([_as_limit(k) for k in numbers.flat], numbers.shape)
    is_float = numbers.dtype.kind == "f" or numbers.dtype.type.__name__ == "bfloat16"
    if numbers.size and numbers.dtype.kind not in "iu" and not (is_float and name != "k"):
        wanted = "an integer or None" if name == "k" else "a number"
        given = repr(setting) if numbers.ndim == 0 else f"values of dtype {numbers.dtype}"
        raise TypeError(f"{name} must be {wanted}, or one for each row, not {given}")
    if numbers.shape not in ((), batch) and (batch or numbers.shape != (1,)):
        try:
            numbers = np.broadcast_to(numbers, batch)
        except ValueError:
            raise ValueError(
                f"{name} must be a scalar or have one value for each row, of shape {batch}, "
                f"not {numbers.shape}"
            ) from None
    return numbers.astype(np.int64 if name == "k" else np.float64, order="C").reshape(-1)


def name_row(row: int, batch: tuple[int, ...]) -> str:
    if len(batch) < 2:
        return f"row {row}"
    return f"row {row}, at {tuple(map(int, np.unravel_index(row, batch)))},"


def describe_bad_setting(settings: Mapping[str, float]) -> str:
    """Say which of a row's settings is out of range."""
    name = next(name for name, value in settings.items() if not _RANGES[name][1](value))
    return f"has {name}={settings[name]}, but {name} must be {_RANGES[name][0]}"


def describe_bad_logit(row: NDArray[Any], competing: NDArray[np.bool_] | None) -> str:
    """Say which of a row's logits is NaN or +inf."""
    with np.errstate(invalid="ignore"):  # signalling NaNs
        logits = _input.read(row).values(row).astype(np.float64)
        bad = ~(logits < np.inf)
    token = np.argmax(bad if competing is None else bad & competing)
    found = "+inf" if logits[token] == np.inf else "NaN"
    return f"has the logit {found} at token {token}, but a logit must be finite or -inf"
