"""Memory: scratch and time at one size and at ten times that size.

The outputs are passed in with ``out=``, so all that tracemalloc sees is scratch.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from .. import oracle, race, subject
from ..cases import Case, make_input
from ..report import Job, Report, Row, duration, number, ratio, size
from ..settings import BenchError, Settings
from ..timing import Call, peak_bytes

SECONDS_PER_JOB = 3.0
SCALE = 10
SMALL_K = 1000
WRAPPER_BYTES = 4096  # Python objects made on the way to the kernels
SORT_TABLES = 2**15
BLOCKS_GROWTH = 1.5  # longer strided lanes have more blocks, up to a limit

# Each case with the dimension that grows.
CASES = {
    "argmax": (Case((500_000,), 1), 0),
    "small-k": (Case((500_000,), 100), 0),
    "small-k-ascending": (Case((500_000,), 100, data="ascending"), 0),
    "small-k-ties": (Case((500_000,), 100, data="ties"), 0),
    "small-k-f64": (Case((500_000,), 1000, dtype="float64"), 0),
    "more-rows": (Case((500, 1000), 5), 0),
    "longer-columns": (Case((2000, 256), 10, axis=0), 0),
    "more-columns": (Case((100, 5000), 10, axis=0), 1),
    "large-k": (Case((400_000,), 40_000), 0),
    "sort": (Case((400_000,), 400_000), 0),
    "sort-f64": (Case((400_000,), 400_000, dtype="float64"), 0),
    "sort-f16": (Case((400_000,), 400_000, dtype="float16"), 0),
    "sort-columns": (Case((50_000, 8), 50_000, axis=0), 0),
    "sort-rows": (Case((100, 4096), 4096), 0),
}


def scaled(case: Case, dimension: int) -> Case:
    """Return `case` at ten times the size. A large k keeps its share of the lane."""
    shape = tuple(n * SCALE if i == dimension else n for i, n in enumerate(case.shape))
    k = case.k if case.k <= SMALL_K else case.k * shape[case.axis] // case.n
    return replace(case, shape=shape, k=k)


def scratch_limit(small: Case, large: Case, small_scratch: int) -> int:
    """Return the most scratch that `large` may take."""
    if large.is_sort:
        return (32 if np.dtype(large.dtype).itemsize == 8 else 16) * large.n + SORT_TABLES
    growth = large.k // small.k * (BLOCKS_GROWTH if large.axis == 0 else 1)
    return int(small_scratch * growth) + WRAPPER_BYTES


def _call(case: Case) -> Call:
    x = make_input(case)
    answer = oracle.solve(x, case)
    values, indices = (np.empty(part.shape, part.dtype) for part in answer)
    return subject.natural(x, case, answer, out=indices if case.is_sort else (values, indices))


def _run(small: Case, large: Case, deadline: float) -> Row:
    at_1x, at_10x = _call(small), _call(large)
    before = peak_bytes(at_1x)
    row = race.memory(at_10x, scratch_limit(small, large, before))
    row |= race.cost(at_10x, {"1x": at_1x}, deadline)
    return row | {"label": small.label, "bytes_at_1x": before, "lane": large.n}


def _require_visible_scratch() -> None:
    """Stop if scratch escapes tracemalloc, since every limit would then pass."""
    case = Case((100_000,), 1)
    x = make_input(case)
    call = subject.topk(x, case, oracle.solve(x, case), kind="sort")
    if peak_bytes(call) <= WRAPPER_BYTES:
        raise BenchError("tracemalloc does not see the scratch memory of this build of ctopk")


def jobs(_: Settings) -> list[Job]:
    """List the cases."""
    _require_visible_scratch()
    return [
        Job(name, partial(_run, case, scaled(case, grows))) for name, (case, grows) in CASES.items()
    ]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show scratch and time at both sizes."""
    table = [
        {
            "row": row["name"],
            "input at 1x": row["label"],
            "scratch": size(row["bytes_at_1x"]),
            "at 10x": size(row["bytes"]),
            "B/element": number(row["bytes"] / row["lane"]),
            "time": duration(row["timings"]["1x"]["seconds"]),
            "growth": ratio(row["figure"]),
        }
        for row in rows
    ]
    notes = [
        "Scratch is the peak that tracemalloc sees with `out=` given; B/element divides it by the "
        "lane length at 10x. A selection's scratch may grow only as k does, and along a strided "
        f"axis {BLOCKS_GROWTH}x more. A sort may take {size(SORT_TABLES)} and 16 bytes per element "
        "of a lane, or 32 for 64-bit types."
    ]
    return Report([table], [], notes=notes)
