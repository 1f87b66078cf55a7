"""Growth: eight times as many shuffled pushes and merges, against the fewer."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import ctopk

from ... import oracle, race
from ...cases import Array, Case, make_input
from ...report import Job, Row
from ...timing import Call

SCALE = 8
BLOCK, K = 16, 10

Blocks = list[tuple[Array, int]]


def _pushes(blocks: Blocks) -> Call:
    def call() -> Any:
        whole = ctopk.Accumulator(K)
        for block, start in blocks:
            whole.push(block, start)
        return whole.result()

    return call


def _merges(blocks: Blocks) -> Call:
    parts = [ctopk.Accumulator(K) for _ in blocks]
    for part, (block, start) in zip(parts, blocks, strict=True):
        part.push(block, start)

    def call() -> Any:
        whole = ctopk.Accumulator(K)
        for part in parts:
            whole.merge(part)
        return whole.result()

    return call


def _merges_of_the_total(blocks: Blocks) -> Call:
    def call() -> Any:
        total = ctopk.Accumulator(K)
        for block, start in blocks:
            new = ctopk.Accumulator(K)
            new.push(block, start)
            new.merge(total)
            total = new
        return total.result()

    return call


def _shuffled(feed: Callable[[Blocks], Call], count: int) -> Call:
    case = Case((count * BLOCK,), K)
    x = make_input(case)
    starts = (np.random.default_rng(0).permutation(count) * BLOCK).tolist()
    call = feed([(x[start : start + BLOCK], start) for start in starts])
    oracle.require_identical("Accumulator", call(), oracle.solve(x, case))
    return call


def _run(feed: Callable[[Blocks], Call], count: int, deadline: float) -> Row:
    fewer = {f"{count} blocks": _shuffled(feed, count)}
    row = race.cost(_shuffled(feed, SCALE * count), fewer, deadline)
    return row | {"label": f"{SCALE * count} blocks of {BLOCK}, k={K}"}


def jobs() -> list[Job]:
    """List the ways to feed an Accumulator."""
    return [
        Job("shuffled pushes", partial(_run, _pushes, 4000)),
        Job("shuffled merges", partial(_run, _merges, 1000)),
        Job("shuffled merges of the total", partial(_run, _merges_of_the_total, 1000)),
    ]
