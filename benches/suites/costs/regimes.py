"""Regimes off the beaten path, each against the plain call that it should stay close to."""

import importlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

import ctopk

from ... import oracle, race, subject
from ...cases import Array, Case, make_input
from ...report import Job, Row
from ...timing import Call

Race = tuple[Call, dict[str, Any]]  # the checked call, and its baselines by name
Regime = tuple[str, Callable[[], Race]]  # its name and its set-up


def _chance(shape: int | tuple[int, ...]) -> Array:
    return np.random.default_rng(1).random(shape)


def _checked(x: Array, case: Case) -> Call:
    return subject.natural(x, case, oracle.solve(x, case))


def _solve_masked(x: Array, case: Case, competes: Array) -> oracle.Answer:
    values, indices = oracle.solve(np.where(competes, x, -np.inf), case)
    return oracle.Answer(values, np.where(values == -np.inf, case.n, indices))


def _where(case: Case, choose: Callable[[Array], Array]) -> Race:
    x = make_input(case)
    mask = choose(x)
    call = subject.topk(x, case, _solve_masked(x, case, mask), where=mask)
    return call, {"no mask": partial(ctopk.topk, x, case.k, case.axis)}


def _exclude(case: Case) -> Race:
    x, seen = make_input(case), _chance(case.shape) < 0.01
    exclude = importlib.import_module("scipy.sparse").csr_array(seen)
    call = subject.topk(x, case, _solve_masked(x, case, ~seen), exclude=exclude)
    return call, {"no mask": partial(ctopk.topk, x, case.k)}


def _masks() -> Iterator[Regime]:
    rows = [Case((100_000, 8), 2), Case((16_384, 64), 4), Case((4096, 256), 8)]
    square, wide = Case((2000, 1000), 10), Case((100, 20_000), 10)
    for case in (*rows, square, Case((64, 16_384), 4, 0), Case((8, 100_000), 1, 0)):
        yield (
            f"where 90%, {case.label}",
            partial(_where, case, lambda x: _chance(x.shape) < 0.9),
        )
    for name, case, choose in (
        ("by row", wide, lambda x: _chance((len(x), 1)) < 0.5),
        ("1%", replace(square, axis=0), lambda x: _chance(x.shape) < 0.01),
        ("negative", replace(square, k=1, axis=0), lambda x: x < 0),
    ):
        yield f"where {name}, {case.label}", partial(_where, case, choose)
    for case in (square, rows[1], replace(wide, fortran=True)):
        yield f"exclude 1%, {case.label}", partial(_exclude, case)


def _view(case: Case, step: int) -> Race:
    """Take every `step`-th element of the last axis of a larger array."""
    whole = replace(case, shape=(*case.shape[:-1], case.shape[-1] * abs(step)))
    x = make_input(whole)[..., ::step]
    rows = np.moveaxis(x, case.axis, -1).copy()
    dense = partial(ctopk.topk, rows, case.k)
    # The two sides check each other: sorting the largest of these views would take many seconds.
    values, indices = dense()
    oracle.require_largest_first("ctopk.topk", rows, values, indices)
    answer = oracle.Answer(*(np.moveaxis(part, -1, case.axis) for part in (values, indices)))
    return subject.topk(x, case, answer), {"dense rows": dense}


def _views() -> Iterator[Regime]:
    for name, case, step in (
        ("reversed", Case((2000, 1000), 1), -1),
        ("reversed", Case((2000, 1000), 10), -1),
        ("step 2", Case((1024, 1000), 10), 2),
        ("one field of three", Case((16, 50_257), 40), 3),
        ("tiny inner size", Case((2000, 256, 2), 1, 1), 1),
        ("tiny inner size", Case((9000, 5, 9), 2, 1), 1),
        ("tall columns", Case((400_000, 64), 40_000, 0), 1),
    ):
        yield f"view {name}, {case.label}", partial(_view, case, step)


def _timestamps(disorder: str) -> Race:
    """Log entries a millisecond apart, in nanoseconds."""
    n, rng = 2**19, np.random.default_rng(0)
    x = np.arange(n, dtype=np.int64) * 10**6 + 17 * 10**17
    if disorder == "500 swaps":
        pairs = x.reshape(-1, 2)
        chosen = rng.choice(len(pairs), 500, replace=False)
        pairs[chosen] = pairs[chosen, ::-1]
    elif disorder == "two runs":
        x = np.concatenate([x[-n // 3 :], x[: -n // 3]])
    else:
        late = _chance(n) < 0.01
        x[late] -= rng.integers(10**9, size=late.sum())
    call = _checked(x, Case((n,), n, largest=False))
    return call, {"NumPy's stable argsort": partial(x.argsort, kind="stable")}


def _coarse(case: Case, coarsen: Callable[[Array], Array]) -> Race:
    normal = make_input(replace(case, dtype="float64"))
    random = (normal * (3e8 if case.dtype == "int32" else 1)).astype(case.dtype)
    baseline = partial(ctopk.topk, random, case.k, case.axis)
    return _checked(coarsen(normal).astype(case.dtype), case), {"random values": baseline}


def _ids_with_outliers(x: Array) -> Array:
    ids = np.random.default_rng(0).integers(10_000, size=x.shape)
    return np.where(_chance(x.shape) < 0.001, np.iinfo(np.int32).max, ids)


def _values() -> Iterator[Regime]:
    for disorder in ("500 swaps", "two runs", "1% late"):
        yield f"sort timestamps, {disorder}", partial(_timestamps, disorder)
    for name, case, coarsen in (
        ("from float16", Case((4096, 256), 8), lambda x: x.astype(np.float16)),
        ("from int8", Case((256, 4096), 8, 0), lambda x: np.rint(30 * x)),
        ("with outliers", Case((4096, 256), 32, dtype="int32"), _ids_with_outliers),
    ):
        yield f"values {name}, {case.label}", partial(_coarse, case, coarsen)


def _stream(case: Case, block: int) -> Race:
    x = make_input(case)

    def call() -> Any:
        accumulator = ctopk.Accumulator(case.k)
        for start in range(0, case.n, block):
            accumulator.push(x[..., start : start + block])
        return accumulator.result()

    values, indices = call()
    oracle.require_largest_first("Accumulator", x, values, indices)
    return call, {"one call": subject.topk(x, case, oracle.Answer(values, indices))}


def _segments(case: Case) -> Race:
    x = make_input(case)
    answer = oracle.solve(x, case)
    offsets = np.arange(len(x) + 1, dtype=np.int64) * case.n
    call = partial(ctopk.segment_topk, x.ravel(), offsets, case.k)
    right = answer.values.ravel(), (answer.indices + offsets[:-1, None]).ravel()
    oracle.require_identical("segment_topk", call()[:2], right)
    return call, {"dense rows": subject.topk(x, case, answer)}


def _product(side: int, k: int) -> Race:
    """SciPy leaves the columns of each row of a product in no order."""
    sparse, rng = importlib.import_module("scipy.sparse"), np.random.default_rng(0)
    factor = sparse.csr_array(sparse.random(side, side, 0.008, "csr", np.float32, rng))
    product = factor @ factor
    call = partial(ctopk.sparse.topk, product, k)
    canonical = product.sorted_indices()
    _, places, _ = ctopk.segment_topk(canonical.data, canonical.indptr, k)
    kept = np.sort(places)
    pruned = call().sorted_indices()
    right = canonical.data[kept], canonical.indices[kept].astype(pruned.indices.dtype)
    oracle.require_identical("ctopk.sparse.topk", (pruned.data, pruned.indices), right)
    return call, {"segment_topk": partial(ctopk.segment_topk, product.data, product.indptr, k)}


def _pieces() -> Iterator[Regime]:
    for case, block in (
        (Case((2**21,), 1000), 1000),
        (Case((2**21,), 100_000), 1000),
        (Case((2**21,), 100_000), 100_000),
        (Case((200, 50_000), 100), 2048),
    ):
        yield f"stream in blocks of {block}, {case.label}", partial(_stream, case, block)
    tiny = Case((2**17, 8), 1)
    yield f"segments as rows, {tiny.label}", partial(_segments, tiny)
    yield "sparse product, 4000x4000 float32 k=20", partial(_product, 4000, 20)


def _run(set_up: Callable[[], Race], deadline: float) -> Row:
    return race.cost(*set_up(), deadline)


def jobs() -> list[Job]:
    """List masks, views, values with structure, and work that comes in pieces."""
    every = (*_masks(), *_views(), *_values(), *_pieces())
    return [Job(name, partial(_run, set_up)) for name, set_up in every]
