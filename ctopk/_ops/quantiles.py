"""`quantile` and `median`: the extension finds the neighbours, and `between` does the rest."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, SupportsIndex, get_args

import numpy as np

from ctopk import _core
from ctopk._inputs import keys, pairing, units
from ctopk._inputs.forms import Input, both
from ctopk._inputs.meanings import Categories, times_of_day
from ctopk._inputs.read import read, read_plain, read_where
from ctopk._ops.between import between, between_objects

if TYPE_CHECKING:
    from collections.abc import Sequence

    from numpy.typing import ArrayLike, NDArray

    from ctopk._core import _Flag
    from ctopk._inputs.forms import Mask

    _Axes = SupportsIndex | Sequence[SupportsIndex] | None

_Method = Literal["linear", "lower", "higher", "nearest", "midpoint"]
_NanRule = Literal["propagate", "omit"]
_METHODS = get_args(_Method)
_PICKS = ("lower", "higher", "nearest")
_HALF, _ONE = np.array([0.5]), np.array([1])


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: _Axes = None,
    *,
    method: _Method = "linear",
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: _Flag = False,
    threads: SupportsIndex | None = None,
) -> Any:
    """Return quantiles along some axes, as ``np.quantile`` does, without copying the input.

    Among the c elements of a lane that count, in ascending order, q stands at the position
    ``q * (c - 1)``, which is a whole number if it is within rounding of one. The elements on both
    sides of that are found exactly.

    Parameters
    ----------
    a : array_like
        Numbers or times, in any container that `topk` takes, or ordered categories if the method
        picks an element. Nulls and masked entries do not count. In a pandas or xarray object, NaN
        and NaT are nulls.
    q : float or 1-D array_like of float
        From 0 to 1, in any order.
    axis : int, sequence of int or None, default None
        The axes that a lane runs along. None is all of them.
    method : {"linear", "lower", "higher", "nearest", "midpoint"}, default "linear"
        What to take between two elements, as in NumPy.
    nan : {"propagate", "omit"}, default "propagate"
        Whether NaN and NaT become their lane's result, or do not count, as in ``np.nanquantile``.
    where : array_like of bool, optional
        Only elements where this is True count. It is broadcast to the shape of `a`.
    keepdims : bool, default False
        True leaves the axes in the result, with length 1.
    threads : int, optional
        The most threads to use; ``info()["threads"]`` by default. Small jobs use one.

    Returns
    -------
    ndarray or scalar
        With NumPy's shape and dtype: the axis of a 1-D `q` comes first, and integers give floats
        unless the method only picks an element. A lane in which nothing counts gives NaN or NaT.
        It has the unit of an astropy Quantity.

    Raises
    ------
    ValueError
        If q is out of range, an option is unknown, or nothing counts in a lane whose result would
        be an integer or a bool.
    TypeError
        If `a` holds neither numbers nor times.
    numpy.exceptions.AxisError
        If an axis is out of range.

    Examples
    --------
    >>> ctopk.quantile([[10, 7, 4], [3, 2, 1]], [0.25, 0.5], axis=1).tolist()
    [[5.5, 1.5], [7.0, 2.0]]
    >>> float(ctopk.quantile([1.0, float("nan"), 3.0, 4.0], 0.3, method="higher", nan="omit"))
    3.0
    """
    if not (isinstance(method, str) and method in _METHODS):
        raise ValueError(f"method must be one of {', '.join(map(repr, _METHODS))}, not {method!r}")
    fractions = _read_fractions(q)
    if method == "linear" and fractions.dtype.kind != "f":  # 0 and 1 need no arithmetic
        method = "lower"
    elif method == "linear" and fractions.size == 1 and fractions.item() == 0.5:  # as for a median
        method = "midpoint"
    # As in NumPy, a Python number has no say in the result's dtype.
    least = None if type(q) in (int, float) else np.result_type(fractions, 0.5)
    if fractions.dtype.kind == "f" and fractions.itemsize < 8:
        fractions = np.reshape([_meant_by(one) for one in fractions.flat], fractions.shape)
    flat = fractions.astype(np.float64).reshape(-1)
    order = flat.argsort()
    lanes = _read_lanes(a, axis, method, nan, where, keepdims, threads)
    found = _quantiles(lanes, flat[order], method, least)
    if (order[1:] < order[:-1]).any():
        found = found[order.argsort()]
    return units.attach(found.reshape(fractions.shape + lanes.shape), lanes.source.unit)[()]


def median(
    a: ArrayLike,
    axis: _Axes = None,
    *,
    nan: _NanRule = "propagate",
    where: ArrayLike | None = None,
    keepdims: _Flag = False,
    threads: SupportsIndex | None = None,
) -> Any:
    """Return the median along some axes, as ``np.median`` does, without copying the input.

    It is the middle element of a lane, or the mean of the middle two, and so equals `quantile` at
    0.5, whose arguments, results and errors it shares. ``nan="omit"`` replaces ``np.nanmedian``.

    Examples
    --------
    >>> ctopk.median([[10, 7, 4], [3, 2, 1]], axis=0).tolist()
    [6.5, 4.5, 2.5]
    >>> float(ctopk.median([5, None, 1, 2]))
    2.0
    """
    if type(a) is np.ndarray and where is None and keepdims is False and _is_one_of_floats(a, axis):
        return _median_of_floats(a, _omits(nan), threads)
    lanes = _read_lanes(a, axis, "midpoint", nan, where, keepdims, threads)
    data, is_bare = lanes.source.data, lanes.source.is_plain and lanes.counting is None
    if is_bare and not lanes.shape and _is_one_of_floats(data, None):
        return _median_of_floats(data, lanes.omits, threads)
    found = _quantiles(lanes, _HALF, "midpoint", None)
    return units.attach(found.reshape(lanes.shape), lanes.source.unit)[()]


def _is_one_of_floats(a: Any, axis: Any) -> bool:
    is_all = axis is None or (a.ndim == 1 and type(axis) is int and axis in (0, -1))
    return is_all and a.dtype.char in "fd"


def _median_of_floats(a: Any, omits: bool, threads: Any) -> Any:
    """The commonest call. On a small array, the general way takes three times as long."""
    axes = tuple(range(a.ndim))
    lower, upper, _ = _core.neighbours_of_array(a, _HALF, axes, omits, None, False, threads)
    low, high = lower.item(), upper.item()
    return a.dtype.type(low / 2 + high / 2 if math.isinf(low + high) else (low + high) / 2)


def _omits(nan: Any) -> bool:
    if not (isinstance(nan, str) and nan in ("propagate", "omit")):
        raise ValueError(f"nan must be 'propagate' or 'omit', not {nan!r}")
    return nan == "omit"


class _Lanes(NamedTuple):
    source: Input
    axes: tuple[int, ...]
    n: int
    shape: tuple[int, ...]  # of the result for one fraction
    omits: bool
    counting: Mask
    threads: Any


def _read_fractions(q: Any) -> NDArray[Any]:
    is_scalar = q is None or np.isscalar(q)
    fractions = np.asarray(q) if is_scalar else read_plain(q, "q", nan_last=True)
    if fractions.dtype.kind not in "biuf" and type(q) is not int:
        raise TypeError(f"q must be numbers, not {fractions.dtype}")
    if fractions.ndim > 1:
        raise ValueError(f"q must be a number or 1-D, not of shape {fractions.shape}")
    for fraction in fractions.reshape(-1).tolist():
        if not 0 <= fraction <= 1:
            advice = "; divide a percentile by 100" if 1 < fraction <= 100 else ""
            raise ValueError(f"q must be between 0 and 1, not {fraction}{advice}")
    return fractions


def _meant_by(narrow: Any) -> float:
    """A float32 or float16 is the decimal that it prints as, or a ratio with fewer digits."""
    from fractions import Fraction  # which takes a millisecond to load

    decimal = Fraction(str(narrow))
    places = len(np.format_float_positional(narrow).partition(".")[2])
    ratio = float(Fraction(float(narrow)).limit_denominator(math.isqrt(10**places)))
    return ratio if type(narrow)(ratio) == narrow else float(decimal)


def _read_lanes(
    a: Any, axis: Any, method: str, nan: Any, where: Any, keepdims: Any, threads: Any
) -> _Lanes:
    argument = None if where is None else pairing.first("a")
    source = read(a, argument)
    source.check_rankable()
    if isinstance(source.meaning, Categories) and method not in _PICKS:
        source = _by_value(source, source.meaning)
    shape = source.data.shape
    axes = tuple(range(len(shape))) if axis is None else _parse_axes(axis, len(shape))
    keeps = _core.parse_flag(keepdims, "keepdims")
    return _Lanes(
        source,
        axes,
        math.prod(shape[i] for i in axes),
        tuple(1 if i in axes else size for i, size in enumerate(shape) if keeps or i not in axes),
        _omits(nan) or source.nan_is_null,
        both(both(read_where(where, shape, argument), source.allowed), source.valid),
        threads,
    )


def _parse_axes(axis: Any, ndim: int) -> tuple[int, ...]:
    is_one = not isinstance(axis, Iterable) or isinstance(axis, (str, bytes))
    given = (axis,) if is_one or getattr(axis, "ndim", 1) == 0 else axis
    axes = tuple(_core.parse_axis(one, ndim) for one in given)
    if len(set(axes)) < len(axes):
        raise ValueError(f"axis must not name an axis twice, as {axis} does")
    return axes


def _by_value(source: Input, categories: Categories) -> Input:
    """Categories count as their values, which is all that lies between two of them."""
    table = keys.rankable(categories.table)
    if table.refusal or (table.data[:-1] > table.data[1:]).any() or _is_text(table.values()[:1]):
        raise TypeError(
            "categories in an order of their own, objects, text and bytes have no quantiles "
            "between two of them; call quantile with the method "
            '"lower", "higher" or "nearest"'
        )
    return keys.rankable(source.decoded())


def _is_text(values: NDArray[Any]) -> bool:
    return values.dtype.kind in "SUT" or (
        values.dtype == object and any(isinstance(value, (str, bytes)) for value in values.flat)
    )


def _quantiles(lanes: _Lanes, fractions: NDArray[Any], method: str, least: Any) -> NDArray[Any]:
    """A row for each of some rising fractions. `least` is a dtype that an interpolation gets."""
    source = lanes.source
    # The counts give each lane's position, and show the empty lanes where no NaN can. Floats that
    # have a meaning stand for objects among which there is a NaN.
    holds_nan = source.meaning is None and source.data.dtype.kind not in "biu"
    may_vary = lanes.counting is not None or (lanes.omits and source.data.dtype.kind not in "biu")
    is_counted = method in ("linear", "nearest") and may_vary
    is_counted |= not holds_nan and (may_vary or not lanes.n or source.data.dtype.kind == "f")
    lower, upper, counts = _core.neighbours_of_array(
        source.data, fractions, lanes.axes, lanes.omits, lanes.counting, is_counted, lanes.threads
    )
    shape = (len(fractions), math.prod(lanes.shape))
    is_full = counts is None or (counts.size > 1 and counts.min() == lanes.n)
    counts = np.array([lanes.n]) if counts is None or is_full else counts.reshape(-1)
    empty = None if holds_nan or counts.all() else np.broadcast_to(counts == 0, shape)
    lower = _decoded(source, lower.reshape(shape), empty)
    upper = _decoded(source, upper.reshape(shape), empty)

    spans = counts - (counts > 0) if method in ("linear", "nearest") else _ONE
    if method in ("lower", "higher"):
        found = lower if method == "lower" else upper
    elif method == "nearest":
        position = fractions[:, None] * spans
        found = np.where(np.rint(position) > position, upper, lower)
    elif fractions is _HALF and lanes.n % 2 and not may_vary:
        found = lower.astype(_dtype_between(lower, least), copy=False)
    else:
        found = _interpolated(
            lower, upper, _HALF if method == "midpoint" else fractions, spans, least
        )
    if source.meaning is times_of_day:
        found = times_of_day(found.view(np.int64).reshape(-1)).reshape(shape)
    if empty is not None and empty.size:
        if found.dtype.kind in "biu":
            raise ValueError(
                f"nothing counts in a lane, and a result of dtype {found.dtype} has no NaN to say "
                "so; cast the input to floats, or leave out the empty lanes"
            )
        found[empty] = "NaT" if found.dtype.kind in "mM" else np.nan
    return found


def _interpolated(
    lower: NDArray[Any],
    upper: NDArray[Any],
    fractions: NDArray[Any],
    spans: NDArray[Any],
    least: Any,
) -> NDArray[Any]:
    """At a whole position the neighbours are one element, so there any weight will do."""
    if lower.dtype == object:
        return between_objects(lower, upper, fractions[:, None], spans)
    position = fractions[:, None] * spans
    return between(lower, upper, position - np.floor(position), _dtype_between(lower, least))


def _dtype_between(neighbours: NDArray[Any], least: Any) -> np.dtype[Any]:
    dtype: np.dtype[Any] = neighbours.dtype
    if dtype.kind in "mMO" or least is None:
        return np.dtype(np.float64) if dtype.kind in "biu" else dtype
    return np.result_type(dtype if dtype.kind in "biuf" else np.float32, least)


def _decoded(source: Input, stored: NDArray[Any], empty: Mask) -> NDArray[Any]:
    """The caller's values for some of the data. Times of day stay durations, for their sums."""
    if source.meaning is times_of_day:
        return stored.astype("m8[ns]")
    if source.meaning is None:
        return Input(stored).values()
    present = None if empty is None else ~empty
    found = replace(source, data=stored, valid=present, allowed=None, originals=None)
    if source.originals is not None and (present is None or present.any()):
        shown = both(source.valid, source.allowed)
        rows = np.arange(source.data.size) if shown is None else np.flatnonzero(shown)
        ranks, firsts = np.unique(source.data.take(rows), return_index=True)
        found.originals = source.originals.take(
            rows[firsts.take(ranks.searchsorted(stored), mode="clip")]
        )
    values = found.values()
    if not isinstance(source.meaning, Categories) and _is_text(values):
        raise TypeError("text and bytes have no quantiles; ctopk.kth gives the one of any rank")
    return np.asarray(values)
