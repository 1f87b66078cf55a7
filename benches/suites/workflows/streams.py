"""Search block by block with an Accumulator, against one call on the whole."""

from functools import partial
from typing import Any

import numpy as np

import ctopk

from ... import oracle, race, subject
from ...cases import Array, Case, make_input
from ...report import Job, Row
from ...timing import peak_bytes

BLOCK = 100_000
MEMORY_NOISE = 1024  # bytes; less than one pointer for each extra block of the longest stream

CASES = {
    "accumulator-1d": Case((10_000_000,), 100),
    "accumulator-2d": Case((16, 1_000_000), 10),
    "accumulator-2d-axis0": Case((1_000_000, 8), 10, axis=0),
}


def _run(case: Case, deadline: float) -> Row:
    x = make_input(case)
    answer = oracle.solve(x, case)
    blocks = np.split(x, case.n // BLOCK, case.axis)

    def accumulate(stream: list[Array]) -> Any:
        accumulator = ctopk.Accumulator(case.k, case.axis)
        for block in stream:
            accumulator.push(block)
        return accumulator.result()

    call = partial(accumulate, blocks)
    oracle.require_identical("Accumulator", call(), answer)
    row = race.cost(call, {"one call": subject.topk(x, case, answer)}, deadline)
    row["label"] = f"{case.label}, {len(blocks)} blocks"
    return row | race.memory(partial(accumulate, blocks * 10), peak_bytes(call) + MEMORY_NOISE)


def jobs() -> list[Job]:
    """List streams of 1-D and of 2-D blocks."""
    return [Job(name, partial(_run, case)) for name, case in CASES.items()]
