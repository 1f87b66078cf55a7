"""`topk` and `argsort` of anything but a plain array."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._core import TopK
from ctopk._inputs import keys, pairing, sparse, units
from ctopk._inputs.forms import Input, Stored, both, column_of, whole
from ctopk._inputs.meanings import Categories
from ctopk._inputs.read import read_where, recognize
from ctopk._ops import nulls

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from ctopk._inputs.forms import Mask


@dataclass(slots=True)
class Lanes:
    """The arguments of `topk` as the caller gave them, apart from the input, masks and `out`."""

    k: Any
    axis: Any
    largest: Any
    sorted: Any
    nan: Any
    kind: Any = "auto"
    threads: Any = None
    # Set by `over`, for an input of some shape.
    along: int = 0
    n: int = 0
    excluded: tuple[NDArray[Any], NDArray[Any]] | None = None

    def over(self, shape: tuple[int, ...]) -> Lanes:
        self.along = 0 if self.axis is None else _core.parse_axis(self.axis, len(shape))
        self.n = math.prod(shape) if self.axis is None else shape[self.along]
        return self

    def select(self, data: NDArray[Any], competing: Mask, nan: Any, out: Any = None) -> TopK:
        return _core.topk_of_array(
            data, self.k, self.axis, self.largest, self.sorted, nan, self.kind,
            competing, self.excluded, out, self.threads,
        )  # fmt: skip

    def query(self, column: Input | Stored, allowed: Mask) -> NDArray[np.int64]:
        """The indices for a 1-D input, with their padding."""
        rows = _core.rows_of_column(
            column_of(column), self.k, self.axis, self.largest, self.sorted, self.nan, self.kind,
            allowed, self.threads,
        )  # fmt: skip
        missing = _core.parse_k(self.k) - len(rows)
        return np.append(rows, np.full(missing, self.n)) if missing else rows

    def has_room(self, result: TopK) -> bool:
        return bool(result.indices.size and (result.indices.take(-1, self.along) == self.n).any())

    def fill_up(self, result: TopK, tied: NDArray[np.bool_]) -> TopK:
        indices = result.indices.swapaxes(self.along, -1)
        places = indices == self.n
        room = np.count_nonzero(places, -1, keepdims=True)
        first_few = replace(self, k=room.max(), sorted=True, kind="auto")
        found = first_few.select(tied, tied, "last").indices.swapaxes(self.along, -1)
        indices[places] = found[np.arange(found.shape[-1]) < room]
        return TopK(None, result.indices)  # type: ignore[arg-type]

    def pick(self, source: Input | Stored, indices: NDArray[np.int64]) -> NDArray[Any]:
        """The caller's values at these indices, which may include padding."""
        padding = indices == self.n
        places, axis = np.where(padding, 0, indices), None if self.axis is None else self.along
        if isinstance(source, Stored):
            picked = source.take(places)
        else:
            picked = source.map(lambda part: np.take_along_axis(part, places, axis))
        if not padding.any():
            return picked.values()
        valid = None if picked.valid is None else picked.valid | padding
        values = replace(picked, valid=valid, allowed=~padding).values()
        values.view(np.ndarray)[padding] = self._padding(picked, values.dtype)
        return values

    def _padding(self, source: Input, dtype: np.dtype[Any]) -> NDArray[Any] | None:
        """The worst value for the direction, if there is one."""
        if _core.find_dtype_code(dtype):
            one = Lanes(1, 0, self.largest, True, "last")
            return one.select(np.zeros(1, dtype), np.zeros(1, np.bool_), "last").values
        if isinstance(source.meaning, Categories) and (count := len(source.meaning.table)):
            return source.meaning(np.array([0 if self.largest else count - 1]))
        return None


def topk(
    a: object, k: Any, axis: Any, largest: Any, sorted: Any, nan: Any, kind: Any,
    where: object, exclude: object, out: Any, threads: Any,
) -> TopK:  # fmt: skip
    lanes = Lanes(k, axis, largest, sorted, nan, kind, threads)
    return select(lanes, *read_lanes(a, where), exclude, out)


def read_lanes(a: object, where: object) -> tuple[Input | Stored, Mask]:
    """An input whose costly reading is put off, and its `where`."""
    argument = None if where is None else pairing.first("a")
    column = keys.rankable_lazily(recognize(a, argument))
    column.check_rankable()
    return column, read_where(where, shape_of(column), argument)


def shape_of(column: Input | Stored) -> tuple[int, ...]:
    return column.data.shape if isinstance(column, Input) else (len(column),)


def _is_query(source: Input | Stored) -> bool:
    """Whether it is one column that the kernels cannot take as it is."""
    return isinstance(source, Stored) or (source.valid is not None and source.data.ndim == 1)


def select(
    lanes: Lanes,
    source: Input | Stored,
    allowed: Mask = None,
    exclude: object = None,
    out: Any = None,
) -> TopK:
    """`topk` of an input that has been read."""
    shape = shape_of(source)
    n = lanes.over(shape).n
    if exclude is not None and len(shape) == 1:
        allowed = sparse.without_row(exclude, n, allowed)
    elif exclude is not None:
        lanes.excluded = sparse.excluded(
            exclude, (n,) if lanes.axis is None else shape, lanes.along
        )

    allowed = both(allowed, source.allowed)
    if isinstance(source, Stored) or _is_query(source):
        indices = lanes.query(source, allowed)
        values = lanes.pick(source, indices)
    elif source.is_plain and source.valid is None:
        return lanes.select(source.data, allowed, source.nan_rule(lanes.nan), out)
    else:
        values, indices = nulls.select(lanes, source, allowed)
        if values is None or not source.is_plain:
            values = lanes.pick(source, indices)
    result = TopK(values, indices)
    return result if out is None else _store(result, out, [_held(source), ("where", allowed)])


def argsort(a: object, axis: Any, descending: Any, nan: Any, out: Any, threads: Any) -> Any:
    source, _ = read_lanes(a, None)
    if source.allowed is not None:
        whole(source).refuse_masked("argsort")
    if isinstance(source, Stored) or _is_query(source):
        indices = _core.argsort_of_column(column_of(source), axis, descending, nan, threads)
    elif source.valid is None:
        nan = source.nan_rule(nan)
        return _core.argsort_of_array(source.data, axis, descending, nan, out, threads)
    else:
        _core.order_flags(_core.parse_flag(descending, "descending"), nan)
        lanes = Lanes(None, axis, descending, True, nan, threads=threads).over(source.data.shape)
        lanes.k = lanes.n
        indices = nulls.select(lanes, source, None).indices
    if out is None:
        return indices
    _core.check_like(out, "out", indices, [_held(source)])[...] = indices
    return out


def _held(source: Input | Stored) -> tuple[str, NDArray[Any] | None]:
    """What of an input `out` must not overlap. A query has read all of it before it writes."""
    return "a", source.data if isinstance(source, Input) else None


def _store(result: TopK, out: Any, inputs: list[tuple[str, NDArray[Any] | None]]) -> TopK:
    _core.check_pair(out)
    values = _core.check_like(out[0], "out[0]", result.values, inputs)
    indices = _core.check_like(out[1], "out[1]", result.indices, [*inputs, ("out[0]", values)])
    if np.ma.isMaskedArray(result.values) and not np.ma.isMaskedArray(values):
        raise TypeError(
            f"out[0] cannot hold the nulls in this {values.dtype} result; "
            "pass a numpy.ma array, or nan='omit'"
        )
    unit, held = units.find(result.values), units.find(values)
    if unit is not None and held is None:
        values = units.attach(values, unit)
    elif unit is not None and held != unit:
        raise TypeError(f"out[0] must have the unit of a, '{unit}', not '{held}'")
    values[...], indices[...] = result
    return TopK(values, indices)
