"""Cliffs: the cost of patterned input, relative to random input of the same shape and k."""

from dataclasses import replace
from functools import partial

from ... import oracle, subject
from ...cases import Case
from ...report import Job, Row
from ...timing import as_json, measure
from .patterns import patterns

NOTE = (
    "A cliff's row gives its dearest pattern. Ramps carry noise. Saw has period 64, sine about 97. "
    "Zeros and -inf fill 99% of the input and NaN 10%. Outliers is the tight cluster with 0.1% of "
    "ordinary values."
)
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
    worst = max(calls.keys() - {"random"}, key=lambda name: timings[name].seconds)
    return {
        "label": f"{case.label}, {worst}",
        "timings": as_json(timings | {"ctopk": timings[worst]}),
        "baseline": "random",
        "measure": "cost",
        "figure": timings[worst].seconds / timings["random"].seconds,
        "series": "cost of the dearest pattern",
    }


def jobs() -> list[Job]:
    """List each regime in both directions."""
    return [
        Job(f"cliff {name} {way}", partial(_run, replace(case, largest=way == "largest")))
        for name, case in REGIMES.items()
        for way in ("largest", "smallest")
    ]
