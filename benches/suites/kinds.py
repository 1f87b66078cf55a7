"""The planner's crossovers: kind="auto" against each forced algorithm."""

from collections.abc import Iterator, Sequence
from functools import partial

from .. import oracle, subject
from ..cases import Case, lanes_of, make_input
from ..report import Job, Report, Row, Target, duration, ratio
from ..settings import Settings
from ..timing import as_json, measure

SECONDS_PER_JOB = 0.35
FORCED = ("heap", "introselect", "sort")
TOLERANCE = 1.1
ELEMENTS = 400_000


def _cases() -> Iterator[Case]:
    for n in (16, 64, 256, 1024, 8192, 65_536, 1_000_000):
        ks = {1, 4, 16, 64, 256, n // 64, n // 16, n // 4, n // 2, 3 * n // 4}
        yield from (Case(lanes_of(n, ELEMENTS), k) for k in sorted(ks) if 0 < k < n)
    for dtype in ("float64", "float16", "uint8"):
        for n in (256, 65_536):
            for k in (4, n // 16, n // 4, n // 2):
                yield Case(lanes_of(n, ELEMENTS), k, dtype=dtype)
    for n, inner in ((64, 6000), (2048, 200), (100_000, 4)):
        yield from (Case((n, inner), k, axis=0) for k in sorted({2, 16, n // 16, n // 2}))


def _run(case: Case, deadline: float) -> Row:
    x = make_input(case)
    answer = oracle.solve(x, case)
    calls = {kind: subject.topk(x, case, answer, kind=kind) for kind in ("auto", *FORCED)}
    timings = measure(calls, deadline, contests=[FORCED])
    best = min(FORCED, key=lambda kind: timings[kind].seconds)
    cost = timings["auto"].seconds / timings[best].seconds
    return {"timings": as_json(timings), "best": best, "cost": cost, "met": cost <= TOLERANCE}


def jobs(_: Settings) -> list[Job]:
    """List the points."""
    return [Job(case.label, partial(_run, case)) for case in _cases()]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each kind's time at each point."""
    table = [
        {
            "point": row["name"],
            **{kind: duration(timing["seconds"]) for kind, timing in row["timings"].items()},
            "best forced": row["best"],
            "auto / best": ratio(row["cost"]),
        }
        for row in rows
    ]
    targets = [Target(r["name"], ratio(r["cost"]), f"{TOLERANCE:g}x", r["met"]) for r in rows]
    worst = max(row["cost"] for row in rows)
    summary = [f"Auto costs at most {ratio(worst)} the best forced kind."]
    return Report([table], summary, targets=targets)
