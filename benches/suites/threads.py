"""Threads: what a second one gains on the board, and what the default costs on small input."""

from collections.abc import Iterator, Sequence
from functools import partial

from .. import oracle, subject
from ..cases import Case, make_input
from ..report import Job, Report, Row, Target, duration, number, ratio
from ..settings import Settings
from ..timing import as_json, measure
from .board import BOARD

SECONDS_PER_JOB = 0.65
LEAST_SPEEDUP = 1.6
COMPUTE_BOUND_PASSES = 2.0  # below this, memory bandwidth limits the gain
COMPUTE_BOUND_SECONDS = 0.0005  # below this, starting a thread does
NOISE = 1.05


def _small_cases() -> Iterator[Case]:
    """Yield doubling sizes in regimes whose costs per element differ a hundredfold."""
    yield Case((100,), 5)
    for power in range(15, 23):
        yield Case((2**power,), 10)
        yield Case((2**power // 4096, 4096), 1)
    for power in range(13, 20):
        yield Case((2**power // 256, 256), 8)
        yield Case((256, 2**power // 256), 4, axis=0)
        yield Case((2 ** (power - 2),), 2 ** (power - 2))


def _run(case: Case, threads: int | None, deadline: float) -> Row:
    x = make_input(case)
    answer = oracle.solve(x, case)
    calls = {
        "one": subject.natural(x, case, answer, threads=1),
        "more": subject.natural(x, case, answer, threads=threads),
        "read pass": subject.read_pass(x),
    }
    timings = measure(calls, deadline)
    one = timings["one"].seconds
    speedup, passes = one / timings["more"].seconds, one / timings["read pass"].seconds
    met = None
    if threads is None:
        met = speedup * NOISE >= 1
    elif passes >= COMPUTE_BOUND_PASSES and one >= COMPUTE_BOUND_SECONDS:
        met = speedup >= LEAST_SPEEDUP
    return {
        "threads": threads,
        "timings": as_json(timings),
        "passes": passes,
        "speedup": speedup,
        "met": met,
    }


def jobs(_: Settings) -> list[Job]:
    """List the small inputs, regime by regime, then the board's rows."""
    small = sorted(_small_cases(), key=lambda case: (case.is_sort, case.axis, min(case.k, 99)))
    return [
        *(Job(f"small {case.label}", partial(_run, case, None)) for case in small),
        *(Job(name, partial(_run, entry.case, 2)) for name, entry in BOARD.items()),
    ]


def _line(row: Row, heading: str) -> dict[str, str]:
    return {
        "row": row["name"],
        "1 thread": duration(row["timings"]["one"]["seconds"]),
        "read passes": number(row["passes"]),
        heading: duration(row["timings"]["more"]["seconds"]),
        "speed-up": ratio(row["speedup"]),
    }


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show the board's rows and the small inputs apart."""
    large = [row for row in rows if row["threads"] is not None]
    small = [row for row in rows if row["threads"] is None]
    notes = [
        f"The target for two threads is {LEAST_SPEEDUP:g}x on compute-bound rows: at "
        f"least {COMPUTE_BOUND_PASSES:g} read passes and {COMPUTE_BOUND_SECONDS * 1e3:g} ms "
        "on one thread.",
        f"The default may not be slower than one thread, with {NOISE - 1:.0%} allowed for noise.",
    ]
    tables = [[_line(row, "2 threads") for row in large], [_line(row, "default") for row in small]]
    targets = [
        Target(row["name"], ratio(row["speedup"]), f"{least:g}x", row["met"])
        for least, part in ((LEAST_SPEEDUP, large), (1, small))
        for row in part
    ]
    return Report(tables, [], notes=notes, targets=targets)
