"""`topk` and `argsort` of anything but a plain array."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ctopk import _core
from ctopk._core import TopK
from ctopk._inputs import keys, pairing, sparse, units
from ctopk._inputs.forms import Blocks, Input, Wide, both, length
from ctopk._inputs.meanings import Categories
from ctopk._inputs.read import read, read_where, recognize
from ctopk._ops import contenders, nulls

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

    def pick(self, source: Input, indices: NDArray[np.int64]) -> NDArray[Any]:
        """The caller's values at these indices, which may include padding."""
        padding = indices == self.n
        places, axis = np.where(padding, 0, indices), None if self.axis is None else self.along
        picked = source.map(lambda part: np.take_along_axis(part, places, axis))
        if not padding.any():
            return picked.values()
        valid = None if picked.valid is None else picked.valid | padding
        values = replace(picked, valid=valid, allowed=~padding).values()
        values.view(np.ndarray)[padding] = self._padding(source, values.dtype)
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


def read_lanes(a: object, where: object) -> tuple[Input | Blocks | Wide, Mask]:
    """An input whose costly reading is put off, and its `where`."""
    argument = None if where is None else pairing.first("a")
    column = keys.rankable_lazily(recognize(a, argument))
    if isinstance(column, Input):
        column.check_rankable()
    return column, read_where(where, shape_of(column), argument)


def shape_of(column: Input | Blocks | Wide) -> tuple[int, ...]:
    return column.data.shape if isinstance(column, Input) else (length(column),)


def select(
    lanes: Lanes,
    column: Input | Blocks | Wide,
    allowed: Mask = None,
    exclude: object = None,
    out: Any = None,
) -> TopK:
    """`topk` of an input that has been read."""
    shape = shape_of(column)
    n = lanes.over(shape).n
    if exclude is not None and len(shape) == 1:
        allowed = sparse.without_row(exclude, n, allowed)
    elif exclude is not None:
        lanes.excluded = sparse.excluded(
            exclude, (n,) if lanes.axis is None else shape, lanes.along
        )

    source, rows, allowed = narrow(lanes, column, allowed)
    source.check_rankable()
    allowed = both(allowed, source.allowed)
    if source.is_plain and source.valid is None and rows is None:
        return lanes.select(source.data, allowed, source.nan_rule(lanes.nan), out)
    values, indices = nulls.select(lanes, source, allowed)
    if values is None or not source.is_plain:
        values = lanes.pick(source, indices)
    result = TopK(values, indices if rows is None else np.append(rows, n)[indices])
    return result if out is None else _store(result, out, [("a", source.data), ("where", allowed)])


def narrow(
    lanes: Lanes, column: Input | Blocks | Wide, allowed: Mask
) -> tuple[Input, NDArray[Any] | None, Mask]:
    """Read those rows of a column that may win, and fit `lanes` and `allowed` to them.

    The second result says which they are, unless they are all.
    """
    if isinstance(column, Input):
        return column, None, allowed
    source, rows = _contenders(lanes, column, allowed)
    if rows is None:
        return source, None, allowed
    lanes.over(rows.shape)
    return source, rows, None if allowed is None else allowed[rows]


def _contenders(
    lanes: Lanes, column: Blocks | Wide, allowed: Mask
) -> tuple[Input, NDArray[Any] | None]:
    k = _core.parse_k(lanes.k, lanes.n)
    if isinstance(column, Wide):
        largest = _core.parse_flag(lanes.largest, "largest")
        return contenders.of_wide(column, k, largest, allowed, lanes.threads)
    in_block = replace(lanes, sorted=False)

    def best_rows(block: Input, its_allowed: Mask) -> NDArray[np.int64]:
        return nulls.select(in_block.over(block.data.shape), block, its_allowed).indices

    return contenders.of_blocks(column, k, best_rows, allowed)


def argsort(a: object, axis: Any, descending: Any, nan: Any, out: Any, threads: Any) -> Any:
    source = read(a)
    source.refuse_masked("argsort")
    source.check_rankable()
    if source.valid is None:
        nan = source.nan_rule(nan)
        return _core.argsort_of_array(source.data, axis, descending, nan, out, threads)
    _core.order_flags(_core.parse_flag(descending, "descending"), nan)
    lanes = Lanes(None, axis, descending, True, nan, threads=threads).over(source.data.shape)
    lanes.k = lanes.n
    indices = nulls.select(lanes, source, None).indices
    if out is None:
        return indices
    _core.check_like(out, "out", indices, [("a", source.data)])[...] = indices
    return out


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
