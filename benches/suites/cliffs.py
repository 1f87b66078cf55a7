"""Cliffs: the cost of patterned input, relative to random input of the same shape and k."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from .. import oracle, subject
from ..cases import Case
from ..patterns import patterns
from ..report import Job, Report, Row, Target, duration, number, ratio
from ..settings import Settings
from ..timing import as_json, measure

SECONDS_PER_JOB = 1.1
MOST_COST = 3.0

REGIMES = {
    "tiny-rows": Case((50_000, 8), 2),
    "short-rows": Case((2000, 256), 8),
    "rows": Case((500, 1000), 5),
    "short-rows-k32": Case((2000, 200), 32),
    "mid-rows": Case((50, 10_000), 10),
    "argmax": Case((10, 50_000), 1),
    "long": Case((10, 50_000), 100),
    "one-lane": Case((1_000_000,), 100),
    "mid-k": Case((5, 100_000), 1000),
    "large-k": Case((500_000,), 50_000),
    "half": Case((64, 8192), 4096),
    "columns": Case((2048, 256), 10, axis=0),
    "columns-large-k": Case((4096, 128), 500, axis=0),
    "tall": Case((200_000, 3), 100, axis=0),
    "sort-rows": Case((1000, 512), 512),
    "sort-long": Case((500_000,), 500_000),
    "sort-f64": Case((300_000,), 300_000, dtype="float64"),
    "long-f64": Case((10, 50_000), 100, dtype="float64"),
    "long-bf16": Case((10, 50_000), 50, dtype="bfloat16"),
    "long-i32": Case((10, 50_000), 100, dtype="int32"),
    "long-u8": Case((25, 20_000), 20, dtype="uint8"),
}


def _run(case: Case, deadline: float) -> Row:
    calls = {}
    for name, x in patterns(case):
        calls[name] = subject.natural(x, case, oracle.solve(x, case))
        if name == "NaN":
            last = replace(case, nan="last")
            calls["NaN last"] = subject.natural(x, last, oracle.solve(x, last))
    timings = measure(calls, deadline)
    random = timings["random"].seconds
    costs = {name: t.seconds / random for name, t in timings.items() if name != "random"}
    met = max(costs.values()) <= MOST_COST
    return {"label": case.label, "timings": as_json(timings), "costs": costs, "met": met}


def jobs(_: Settings) -> list[Job]:
    """List each regime in both directions."""
    return [
        Job(f"{name} {direction}", partial(_run, replace(case, largest=direction == "largest")))
        for name, case in REGIMES.items()
        for direction in ("largest", "smallest")
    ]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each pattern's cost in each regime."""
    table = [
        {
            "regime": row["name"],
            "random": duration(row["timings"]["random"]["seconds"]),
            **{name: number(cost) for name, cost in row["costs"].items()},
        }
        for row in rows
    ]
    cost, pattern, regime = max(
        (c, p, row["name"]) for row in rows for p, c in row["costs"].items()
    )
    summary = [
        "Cells are multiples of the time on random input.",
        f"Worst: {ratio(cost)}, {pattern} on {regime}.",
    ]
    inputs = [{"regime": row["name"], "input": row["label"]} for row in rows]
    notes = [
        "Ramps carry noise. Saw has period 64, sine about 97. Zeros and -inf fill 99% of the "
        "input and NaN 10%. Outliers is the tight cluster with 0.1% of ordinary values."
    ]
    targets = [
        Target(row["name"], ratio(max(row["costs"].values())), f"{MOST_COST:g}x", row["met"])
        for row in rows
    ]
    return Report([table], summary, [inputs], notes, targets)
