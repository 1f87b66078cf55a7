"""Turns Python's, pandas' and NumPy's dates, times and durations into integers, exactly."""

from __future__ import annotations

from collections import defaultdict
from datetime import date, datetime, time, timedelta, timezone
from itertools import repeat
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk._inputs.forms import Input
from ctopk._inputs.joins import as_objects, concatenate
from ctopk._inputs.meanings import times_of_day

if TYPE_CHECKING:
    from collections.abc import Iterable

    from numpy.typing import NDArray

_EPOCH = datetime(1970, 1, 1)
_MICROSECOND = timedelta(microseconds=1)


def read_times(items: NDArray[Any], cls: type) -> Input:
    """Read a 1-D array of objects of one class. What has no exact integers stays objects."""
    if issubclass(cls, (np.datetime64, np.timedelta64)):
        return _read_scalars(items)
    if issubclass(cls, timedelta):
        if hasattr(cls, "to_timedelta64"):  # pandas' classes have nanoseconds
            return _read_scalars([item.to_timedelta64() for item in items])
        try:
            return Input(_microseconds(items).view("m8[us]"))
        except OverflowError:
            return Input(items)
    if issubclass(cls, time):
        return _read_times_of_day(items)
    if not issubclass(cls, datetime):
        days = np.fromiter(map(date.toordinal, items), np.int64, len(items))
        return Input((days - _EPOCH.toordinal()).view("M8[D]"))

    naive = list(map(datetime.utcoffset, items)).count(None)
    if 0 < naive < len(items):
        raise TypeError(
            "times with a zone rank only against other times with a zone; localize the others"
        )
    if hasattr(cls, "to_datetime64"):
        instants = _read_scalars([item.to_datetime64() for item in items])
    else:
        epoch = _EPOCH if naive else _EPOCH.replace(tzinfo=timezone.utc)
        instants = Input(_microseconds(map(datetime.__sub__, items, repeat(epoch))).view("M8[us]"))
    instants.zoned = not naive
    return instants


def _microseconds(durations: Iterable[Any]) -> NDArray[np.int64]:
    return np.fromiter(map(timedelta.__floordiv__, durations, repeat(_MICROSECOND)), np.int64)


def _read_scalars(scalars: Any) -> Input:
    """NumPy's own conversion to the finest of their units may overflow without a word."""
    rows_of: dict[np.dtype[Any], list[int]] = defaultdict(list)
    for row, scalar in enumerate(scalars):
        rows_of[scalar.dtype].append(row)
    parts = [Input(np.array([scalars[i] for i in rows], unit)) for unit, rows in rows_of.items()]
    joined = concatenate(parts)
    joined.data[np.concatenate(list(rows_of.values()))] = joined.data.copy()
    return joined


def _read_times_of_day(items: NDArray[Any]) -> Input:
    if any(item.tzinfo is not None for item in items):
        return Input(items)
    micro = (((t.hour * 60 + t.minute) * 60 + t.second) * 10**6 + t.microsecond for t in items)
    return Input(np.fromiter(micro, np.int64, len(items)) * 1000, meaning=times_of_day)


def python_times(times: NDArray[Any]) -> NDArray[Any]:
    """Python's dates, times and durations where they hold the value, and otherwise NumPy's."""
    objects = times.astype(object)
    beyond = np.fromiter((type(item) is int for item in objects), np.bool_, len(objects))
    objects[beyond] = as_objects(times[beyond])
    return objects
