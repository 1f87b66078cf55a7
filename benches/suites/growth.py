"""Growth: the time of many shuffled pushes and merges, and the scratch of many threads."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import ctopk

from .. import oracle
from ..cases import Array, Case, make_input
from ..report import Job, Report, Row, Target, duration, ratio, size
from ..settings import Settings
from ..timing import Call, as_json, measure, peak_bytes

SECONDS_PER_JOB = 1.5
SCALE = 8
TIME_TOLERANCE = 1.25
BLOCK, K = 16, 10
GIANT, SMALL, SMALL_SEGMENTS = 2_000_000, 20, 10_000
THREADS = 64
MOST_SCRATCH_GROWTH = 2.0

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


def _time(feed: Callable[[Blocks], Call], count: int, deadline: float) -> Row:
    calls = {"few": _shuffled(feed, count), "many": _shuffled(feed, SCALE * count)}
    timings = measure(calls, deadline)
    few, many = timings["few"].seconds, timings["many"].seconds
    return {
        "timings": as_json(timings),
        "from": f"{count} in {duration(few)}",
        "to": f"{SCALE * count} in {duration(many)}",
        "growth": many / few,
        "allowed": TIME_TOLERANCE * SCALE * math.log(SCALE * count, count),
    }


def _scratch(k: int, _deadline: float) -> Row:
    lengths = np.full(SMALL_SEGMENTS + 1, SMALL)
    lengths[SMALL_SEGMENTS // 2] = GIANT
    offsets = np.concatenate([[0], lengths.cumsum()])
    x = make_input(Case((int(offsets[-1]),), k))
    alone, shared = (partial(ctopk.segment_topk, x, offsets, k, threads=t) for t in (1, THREADS))
    result = alone()
    oracle.require_identical(f"segment_topk on {THREADS} threads", shared(), result)
    outputs = sum(part.nbytes for part in result)
    one, many = peak_bytes(alone) - outputs, peak_bytes(shared) - outputs
    return {
        "scratch": [one, many],
        "from": f"{size(one)} on 1 thread",
        "to": f"{size(many)} on {THREADS}",
        "growth": many / one,
        "allowed": MOST_SCRATCH_GROWTH,
    }


def jobs(_: Settings) -> list[Job]:
    """List the cases."""
    giant = f"scratch, a segment of {GIANT} among {SMALL_SEGMENTS} of {SMALL}"
    return [
        Job("shuffled pushes", partial(_time, _pushes, 4000)),
        Job("shuffled merges", partial(_time, _merges, 1000)),
        Job("shuffled merges of the total", partial(_time, _merges_of_the_total, 1000)),
        Job(f"{giant}, sort", partial(_scratch, GIANT)),
    ]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each case at both sizes."""
    table = [
        {"case": row["name"], "from": row["from"], "to": row["to"], "growth": ratio(row["growth"])}
        for row in rows
    ]
    targets = [
        Target(r["name"], ratio(r["growth"]), ratio(r["allowed"]), r["growth"] <= r["allowed"])
        for r in rows
    ]
    summary = [f"An Accumulator with k = {K} takes blocks of {BLOCK} in random order."]
    return Report([table], summary, targets=targets)
