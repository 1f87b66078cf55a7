"""NumPy: argpartition and sort, plain and negated; argmax; argsort; top_k; the packed forms."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, Literal

import numpy as np

from ..cases import Array
from . import Form, Task, indices_only, numpy_packed

Method = Callable[[Array], tuple[Array, Array]]


def _along(axis: int, part: slice) -> tuple[slice, ...]:
    return (slice(None),) * axis + (part,)


def _gatherer(shape: tuple[int, ...], axis: int) -> Callable[[Array, Array], Array]:
    """Return `take_along_axis` with its index grids built ahead, which saves microseconds."""
    if len(shape) == 1:
        return np.ndarray.take
    grids = np.indices((*shape[:axis], 1, *shape[axis + 1 :]), sparse=True)
    before, after = grids[:axis], grids[axis + 1 :]
    return lambda x, indices: x[(*before, indices, *after)]


def _selections(task: Task, shape: tuple[int, ...], axis: int) -> dict[str, Method]:
    """Return the ways to select from an array of `shape`."""
    k, largest = task.k, task.largest
    gather = _gatherer(shape, axis)
    head = _along(axis, slice(k))
    kth, chosen = (task.n - k, _along(axis, slice(-k, None))) if largest else (k - 1, head)
    best_first = _along(axis, slice(None, None, -1 if largest else 1))
    # Inverting the bits reverses the order of integers without overflow.
    negate = np.invert if task.x.dtype.kind in "biu" else np.negative

    def finish(x: Array, indices: Array) -> tuple[Array, Array]:
        values = gather(x, indices)
        order = values.argsort(axis)[best_first]
        return gather(values, order), gather(indices, order)

    def plain(x: Array) -> tuple[Array, Array]:
        return finish(x, x.argpartition(kth, axis)[chosen])

    def negated(x: Array) -> tuple[Array, Array]:
        flipped = np.negative(x) if x.dtype.kind == "f" else negate(x)
        return finish(x, flipped.argpartition(k - 1, axis)[head])

    def extreme(x: Array) -> tuple[Array, Array]:
        indices = x.argmax(axis, keepdims=True) if largest else x.argmin(axis, keepdims=True)
        return gather(x, indices), indices

    def by_sorting(x: Array, kind: Literal["stable"] | None = None) -> tuple[Array, Array]:
        indices = x.argsort(axis, kind)[best_first][head]
        return gather(x, indices), indices

    methods: dict[str, Method] = {"argpartition": plain}
    if largest:
        methods["negated"] = negated
    if k == 1:
        methods["argmax"] = extreme
    if task.sorting_may_win:
        methods["argsort"] = by_sorting
    if task.x.itemsize <= 2 and task.x.dtype.kind in "biu":
        methods["radix argsort"] = partial(by_sorting, kind="stable")
    if top_k := getattr(np, "top_k", None):
        methods["top_k"] = lambda x: top_k(
            x, k, axis=axis, mode="largest" if largest else "smallest"
        )
    return methods


def _sorts(task: Task, axis: int) -> dict[str, Callable[[Array], Array]]:
    best_first = _along(axis, slice(None, None, -1 if task.largest else 1))
    return {
        "argsort": lambda x: x.argsort(axis)[best_first],
        "stable argsort": lambda x: x.argsort(axis, "stable")[best_first],
    }


def _variants(
    task: Task, suffix: str, prepare: Callable[[], Array] | None, axis: int
) -> Iterator[Form]:
    """Yield each method, run on what `prepare` makes of the input, along its `axis`."""
    shape = (prepare() if prepare else task.x).shape
    methods: dict[str, Callable[[Array], Any]] = {}
    methods |= _sorts(task, axis) if task.is_sort else _selections(task, shape, axis)
    if axis == len(shape) - 1 and suffix != "as float32":  # these widen narrow types themselves
        size, n, largest = task.x.itemsize, task.n, task.largest
        if task.is_sort:
            methods |= numpy_packed.sorts(size, n, largest)
        else:
            methods |= numpy_packed.selections(size, n, task.k, largest, task.sorting_may_win)

    def read(result: Any) -> tuple[Any, Any]:
        values, indices = indices_only(result) if task.is_sort else result
        restore = partial(np.moveaxis, source=axis, destination=task.axis)
        return None if values is None else restore(values), restore(indices)

    def prepared(method: Callable[[Array], Any], source: Callable[[], Array]) -> Any:
        return method(source())

    for name, method in methods.items():
        if prepare is None:
            yield Form(name, partial(method, task.x), read)
        elif name not in ("stable argsort", "radix argsort"):  # neither gains from a copy
            yield Form(f"{name}, {suffix}", partial(prepared, method, prepare), read)


def forms(task: Task) -> Iterator[Form]:
    """Yield NumPy's ways to do `task`."""
    x = task.x
    yield from _variants(task, "", None, task.axis)
    if x.itemsize <= 2:  # NumPy's vector argsort and argpartition take 32 and 64 bits only
        yield from _variants(task, "as float32", lambda: x.astype(np.float32), task.axis)
    if task.strided:
        yield from _variants(task, "transposed", np.moveaxis(x, task.axis, -1).copy, x.ndim - 1)
