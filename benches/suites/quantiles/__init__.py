"""Quantiles of lanes, windows and groups: against peers, on patterns, and at ten times the size."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import ctopk

from ...race import cost, lead, memory, tabulate
from ...report import Job, Report, Row
from ...settings import Settings
from .cases import Case, Fractions, Groups, Lanes, Windows
from .peers import Array

SECONDS_PER_JOB = 2.0
MOST_SCRATCH = 0.1  # of a long lane
LONG = 10_000_000
FIVE = (0.05, 0.25, 0.5, 0.75, 0.95)
PERCENTILES = tuple(i / 100 for i in range(101))

CASES: dict[str, Case] = {
    "long": Lanes((LONG,)),
    "long-f64": Lanes((LONG,), dtype="float64"),
    "long-u16": Lanes((4_000_000,), dtype="uint16"),
    "long-nan": Lanes((LONG,), nans=0.03),
    "rows-100000": Lanes((64, 100_000)),
    "rows-10000": Lanes((512, 10_000)),
    "rows-1000": Lanes((4096, 1000)),
    "rows-1000-f64": Lanes((4096, 1000), dtype="float64"),
    "rows-300-u16": Lanes((10_000, 300), dtype="uint16"),
    "rows-200": Lanes((20_000, 200)),
    "rows-200-f64": Lanes((20_000, 200), dtype="float64"),
    "rows-9": Lanes((500_000, 9)),
    "stack": Lanes((31, 512, 512), 0),
    "stack-nan": Lanes((31, 512, 512), 0, nans=0.03),
    "stack-f64": Lanes((31, 512, 512), 0, "float64"),
    "stack-5-u8": Lanes((5, 1000, 1000), 0, "uint8"),
    "stack-30-u16": Lanes((30, 500, 500), 0, "uint16"),
    "stack-100-u16": Lanes((100, 200, 200), 0, "uint16"),
    "columns-2000-f64": Lanes((2000, 2000), 0, "float64"),
    "columns-100000": Lanes((100_000, 64), 0),
    "columns-tall": Lanes((2_000_000, 3), 0),
    "one-small-call": Lanes((101,)),
    "five-quantiles": Fractions((LONG,), FIVE),
    "percentiles": Fractions((LONG,), PERCENTILES),
    "percentiles-f64": Fractions((5_000_000,), PERCENTILES, "float64"),
    "windows-5": Windows((1_000_000,), 5),
    "windows-21": Windows((1_000_000,), 21),
    "windows-101": Windows((1_000_000,), 101),
    "windows-101-nan": Windows((1_000_000,), 101, 0.05),
    "windows-1001": Windows((1_000_000,), 1001),
    "groups-100": Groups((4_000_000,), 100),
    "groups-10000": Groups((4_000_000,), 10_000),
    "groups-400000": Groups((4_000_000,), 400_000),
}


def _alternating(a: Array, axis: int) -> Array:
    """The least, the greatest, the second least, and so on."""
    i = np.arange(a.shape[axis])
    return np.sort(a, axis).take(np.where(i % 2, ~(i // 2), i // 2), axis)


PATTERNS: dict[str, Callable[[Array, int], Array]] = {
    "sorted": np.sort,
    "constant": lambda a, _: np.full_like(a, a.flat[0]),
    "two-valued": lambda a, _: np.where(a > a.mean(), a.max(), a.min()),
    "alternating": _alternating,
    "heavy-tailed": lambda a, _: a / np.flip(a) ** 3 if a.dtype.kind == "f" else a // (a % 251 + 1),
}
WITH_KTH = ("long", "long-f64", "rows-100000", "rows-1000", "stack")
PATTERNED = (
    *WITH_KTH,
    *("long-u16", "rows-200-f64", "stack-30-u16", "percentiles"),
    *("windows-21", "windows-1001", "groups-10000"),
)
# A case, and those of its fields that are a tenth as large in the baseline.
GROWTH = {
    "tenfold-length": ("percentiles", ("shape",)),
    "tenfold-length-in-windows": ("windows-101", ("shape",)),
    "tenfold-window": ("windows-1001", ("window",)),
    "tenfold-length-in-groups": ("groups-100", ("shape",)),
    "tenfold-length-and-groups": ("groups-400000", ("shape", "groups")),
}


def _against_peers(case: Case, deadline: float) -> Row:
    a = case.make()
    call = case.checked(a)
    row = lead(call, case.rivals(a, call()), deadline) | {"label": str(case)}
    return row | (memory(call, MOST_SCRATCH * a.nbytes) if a.shape == (LONG,) else {})


def _against_random(case: Case, pattern: str, deadline: float) -> Row:
    a = case.make()
    with np.errstate(all="ignore"):
        call = case.checked(PATTERNS[pattern](a, case.axis if isinstance(case, Lanes) else 0))
    baseline = {"random input": case.checked(a)}
    return cost(call, baseline, deadline) | {"label": str(case)}


def _kth_against_median(case: Case, deadline: float) -> Row:
    assert isinstance(case, Lanes)
    a = case.make()
    call = partial(ctopk.kth, a, a.shape[case.axis] // 2, case.axis)
    baseline = {"median": case.checked(a)}
    return cost(call, baseline, deadline) | {"label": str(case)}


def _against_a_tenth(case: Case, fields: Sequence[str], deadline: float) -> Row:
    tenths: dict[str, Any] = {
        field: (case.shape[0] // 10,) if field == "shape" else getattr(case, field) // 10
        for field in fields
    }
    small = case._replace(**tenths)
    call, baseline = case.checked(case.make()), {str(small): small.checked(small.make())}
    return cost(call, baseline, deadline) | {"label": str(case)}


def jobs(_: Settings) -> list[Job]:
    """List the cases, the patterns, `kth`, and the growth."""
    runs = {name: partial(_against_peers, case) for name, case in CASES.items()}
    for name in PATTERNED:
        for pattern in PATTERNS:
            runs[f"{pattern}-{name}"] = partial(_against_random, CASES[name], pattern)
    runs |= {f"kth-{name}": partial(_kth_against_median, CASES[name]) for name in WITH_KTH}
    for job, (name, fields) in GROWTH.items():
        runs[job] = partial(_against_a_tenth, CASES[name], fields)
    return [Job(name, run) for name, run in runs.items()]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each job beside its baseline."""
    return tabulate(
        rows,
        "NumPy ran with and without any AVX-512 code. A long lane may take "
        f"{MOST_SCRATCH:.0%} of its size in memory.",
    )
