"""Ragged groups and sparse pruning, against lexsort and against a loop over the groups."""

import importlib
import itertools
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import ctopk

from ... import oracle, race
from ...cases import Array
from ...report import Job, Row
from ...settings import BenchError

K = 10
GROUPS, LONGEST_GROUP = 100_000, 60
MATRIX_SIDE, LONGEST_LINE = 10_000, 200

Chooser = Callable[[Array, Array], Array]


def by_lexsort(values: Array, offsets: Array) -> Array:
    """Return the positions of each group's best K. Being stable, this is also the oracle."""
    lengths = np.diff(offsets)
    order = np.lexsort((-values, np.repeat(np.arange(len(lengths)), lengths)))
    rank = np.arange(len(values)) - np.repeat(offsets[:-1], lengths)
    chosen: Array = order[rank < K]
    return chosen


def by_loop(values: Array, offsets: Array) -> Array:
    """Do the same group by group. At these lengths one argsort beats a partition and a sort."""
    negated = -values
    bounds = itertools.pairwise(offsets.tolist())
    local = np.concatenate([negated[start:stop].argsort()[:K] for start, stop in bounds])
    chosen: Array = local + np.repeat(offsets[:-1], np.diff(offsets).clip(max=K))
    return chosen


BASELINES: dict[str, Chooser] = {"lexsort": by_lexsort, "NumPy loop": by_loop}


def _ragged(groups: int, longest: int) -> tuple[Array, Array]:
    rng = np.random.default_rng(0)
    offsets = _offsets(rng.integers(0, longest + 1, groups))
    return rng.standard_normal(offsets[-1], np.float32), offsets


def _offsets(lengths: Array) -> Array:
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def _segments(deadline: float) -> Row:
    values, offsets = _ragged(GROUPS, LONGEST_GROUP)

    def select(choose: Chooser) -> tuple[Array, Array, Array]:
        chosen = choose(values, offsets)
        return values[chosen], chosen, _offsets(np.diff(offsets).clip(max=K))

    right = select(by_lexsort)
    call = partial(ctopk.segment_topk, values, offsets, K)
    oracle.require_identical("segment_topk", call(), right)
    if not oracle.same_values(select(by_loop)[0], right[0]):
        raise BenchError("the NumPy loop differs from lexsort")
    baselines = {name: partial(select, choose) for name, choose in BASELINES.items()}
    label = f"{GROUPS} groups of 0 to {LONGEST_GROUP}, k={K}"
    return race.lead(call, baselines, deadline) | {"label": label}


def _similarities() -> Any:
    """Return a square CSR array with ragged rows, in canonical form."""
    values, offsets = _ragged(MATRIX_SIDE, LONGEST_LINE)
    columns = np.random.default_rng(1).integers(0, MATRIX_SIDE, len(values), np.int32)
    parts = (values, columns, offsets.astype(np.int32))
    matrix = importlib.import_module("scipy.sparse").csr_array(parts, (MATRIX_SIDE, MATRIX_SIDE))
    matrix.sum_duplicates()
    return matrix


def _sparse(layout: str, axis: int, deadline: float) -> Row:
    prune = importlib.import_module("ctopk.sparse").topk
    matrix = _similarities()
    matrix = (matrix.T if axis == 0 else matrix).asformat(layout)

    def select(choose: Chooser) -> Any:
        lines = matrix.asformat("csc" if axis == 0 else "csr")
        chosen = choose(lines.data, lines.indptr)
        parts = (
            lines.data[chosen],
            lines.indices[chosen],
            _offsets(np.diff(lines.indptr).clip(max=K)),
        )
        return type(lines)(parts, lines.shape).asformat(layout)

    right = select(by_lexsort)
    call = partial(prune, matrix, K, axis)
    if (call() != right).nnz:
        raise BenchError("ctopk.sparse.topk differs from a stable sort")
    if not oracle.same_values(np.sort(select(by_loop).data), np.sort(right.data)):
        raise BenchError("the NumPy loop differs from lexsort")
    baselines = {name: partial(select, choose) for name, choose in BASELINES.items()}
    label = f"{MATRIX_SIDE}x{MATRIX_SIDE}, {matrix.nnz} stored, k={K}"
    return race.lead(call, baselines, deadline) | {"label": label}


def jobs() -> list[Job]:
    """List segments, and pruning along and across the compressed axis."""
    return [
        Job("segments", _segments),
        Job("sparse-csr-rows", partial(_sparse, "csr", 1)),
        Job("sparse-csc-columns", partial(_sparse, "csc", 0)),
        Job("sparse-csc-rows", partial(_sparse, "csc", 1)),
    ]
