"""Quantiles of lanes, windows and groups: against peers, on patterns, and at ten times the size."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import ctopk

from ...report import Job, Report, Row
from ...settings import Settings
from ...timing import peak_bytes
from ..workflows.targets import costs_at_most, leads_by, tabulate, unless_missing
from .cases import Case, Fractions, Groups, Lanes, Windows
from .peers import Array

SECONDS_PER_JOB = 2.0
MOST_COST = 3.0
MOST_GROWTH = 12.5  # for ten times the input
MOST_SCRATCH = 0.1  # of a long lane
LONG = 10_000_000
FIVE = (0.05, 0.25, 0.5, 0.75, 0.95)
PERCENTILES = tuple(i / 100 for i in range(101))

CASES: dict[str, Case] = {
    "long": Lanes((LONG,), 5),
    "long-f64": Lanes((LONG,), 3, dtype="float64"),
    "long-u16": Lanes((4_000_000,), 1.2, dtype="uint16"),
    "long-nan": Lanes((LONG,), 1, nans=0.03),
    "rows-100000": Lanes((64, 100_000), 3),
    "rows-10000": Lanes((512, 10_000), 1),
    "rows-1000": Lanes((4096, 1000), 3.5),
    "rows-1000-f64": Lanes((4096, 1000), 1, dtype="float64"),
    "rows-300-u16": Lanes((10_000, 300), 1.2, dtype="uint16"),
    "rows-200": Lanes((20_000, 200), 2.2),
    "rows-200-f64": Lanes((20_000, 200), 2.5, dtype="float64"),
    "rows-9": Lanes((500_000, 9), 1),
    "stack": Lanes((31, 512, 512), 4, 0),
    "stack-nan": Lanes((31, 512, 512), 4, 0, nans=0.03),
    "stack-f64": Lanes((31, 512, 512), 1, 0, "float64"),
    "stack-5-u8": Lanes((5, 1000, 1000), 30, 0, "uint8"),
    "stack-30-u16": Lanes((30, 500, 500), 8, 0, "uint16"),
    "stack-100-u16": Lanes((100, 200, 200), 4, 0, "uint16"),
    "columns-2000-f64": Lanes((2000, 2000), 2, 0, "float64"),
    "columns-100000": Lanes((100_000, 64), 1, 0),
    "columns-tall": Lanes((2_000_000, 3), 1, 0),
    "one-small-call": Lanes((101,), 1),
    "five-quantiles": Fractions((LONG,), 4, FIVE),
    "percentiles": Fractions((LONG,), 4, PERCENTILES),
    "percentiles-f64": Fractions((5_000_000,), 3, PERCENTILES, "float64"),
    "windows-5": Windows((1_000_000,), 2.5, 5),
    "windows-21": Windows((1_000_000,), 2, 21),
    "windows-101": Windows((1_000_000,), 3, 101),
    "windows-101-nan": Windows((1_000_000,), 3, 101, 0.05),
    "windows-1001": Windows((1_000_000,), 4, 1001),
    "groups-100": Groups((4_000_000,), 2, 100),
    "groups-10000": Groups((4_000_000,), 1.5, 10_000),
    "groups-400000": Groups((4_000_000,), 3, 400_000),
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
# A case, those of its fields that are a tenth as large in the baseline, and the most it may cost.
GROWTH = {
    "tenfold-length": ("percentiles", ("shape",), MOST_GROWTH),
    "tenfold-length-in-windows": ("windows-101", ("shape",), MOST_GROWTH),
    "tenfold-window": ("windows-1001", ("window",), 1.5),
    "tenfold-length-in-groups": ("groups-100", ("shape",), MOST_GROWTH),
    "tenfold-length-and-groups": ("groups-400000", ("shape", "groups"), MOST_GROWTH),
}


def _against_peers(case: Case, deadline: float) -> Row:
    a = case.make()
    call = case.checked(a)
    row = leads_by(case.least, call, case.rivals(a, call()), deadline)
    share = peak_bytes(call) / a.nbytes
    is_met = row["met"] and (a.size < LONG or share < MOST_SCRATCH)
    return row | {"label": str(case), "memory": f"{share:.1%} of the input", "met": is_met}


def _against_random(case: Case, pattern: str, deadline: float) -> Row:
    a = case.make()
    with np.errstate(all="ignore"):
        call = case.checked(PATTERNS[pattern](a, case.axis if isinstance(case, Lanes) else 0))
    baseline = {"random input": case.checked(a)}
    return costs_at_most(MOST_COST, call, baseline, deadline) | {"label": str(case)}


def _kth_against_median(case: Case, deadline: float) -> Row:
    assert isinstance(case, Lanes)
    a = case.make()
    call = partial(ctopk.kth, a, a.shape[case.axis] // 2, case.axis)
    baseline = {"median": case.checked(a)}
    return costs_at_most(MOST_COST, call, baseline, deadline) | {"label": str(case)}


def _against_a_tenth(case: Case, fields: Sequence[str], most: float, deadline: float) -> Row:
    tenths: dict[str, Any] = {
        field: (case.shape[0] // 10,) if field == "shape" else getattr(case, field) // 10
        for field in fields
    }
    small = case._replace(**tenths)
    call, baseline = case.checked(case.make()), {str(small): small.checked(small.make())}
    return costs_at_most(most, call, baseline, deadline) | {"label": str(case)}


def jobs(_: Settings) -> list[Job]:
    """List the cases, the patterns, `kth`, and the growth."""
    runs = {name: partial(_against_peers, case) for name, case in CASES.items()}
    for name in PATTERNED:
        for pattern in PATTERNS:
            runs[f"{pattern}-{name}"] = partial(_against_random, CASES[name], pattern)
    runs |= {f"kth-{name}": partial(_kth_against_median, CASES[name]) for name in WITH_KTH}
    for job, (name, fields, most) in GROWTH.items():
        runs[job] = partial(_against_a_tenth, CASES[name], fields, most)
    return [Job(name, partial(unless_missing, run)) for name, run in runs.items()]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each job beside its baseline."""
    return tabulate(
        rows,
        "NumPy ran with and without any AVX-512 code. A long lane also misses if it takes "
        f"{MOST_SCRATCH:.0%} of its size in memory.",
    )
