"""Medians and quantiles: against NumPy and bottleneck, on patterned input, and their scratch."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import ctopk

from ...contest import NO_AVX512, numpy_without_avx512
from ...report import Job, Report, Row
from ...settings import BenchError, Settings
from ...timing import Call, Contestant, peak_bytes
from ..workflows.targets import costs_at_most, leads_by, tabulate, unless_missing
from . import peers
from .peers import Array

SECONDS_PER_JOB = 4.0
MOST_COST = 3.0
MOST_SCRATCH = 0.1  # of a long lane
LONG = 10_000_000
FIVE = (0.05, 0.25, 0.5, 0.75, 0.95)


class Case(NamedTuple):
    """An input, and the least lead over the fastest peer."""

    shape: tuple[int, ...]
    least: float
    axis: int = -1
    dtype: str = "float32"
    nans: float = 0

    def __str__(self) -> str:
        nans = f", {self.nans:.0%} NaN omitted" if self.nans else ""
        return f"{'x'.join(map(str, self.shape))} {self.dtype} axis={self.axis}{nans}"

    def make(self) -> Array:
        """Normal values, which as integers have a standard deviation of a thousand."""
        rng = np.random.default_rng(0)
        a = rng.standard_normal(self.shape)
        if self.nans:
            a[rng.random(self.shape) < self.nans] = np.nan
        return (a if self.dtype.startswith("float") else a * 1000).astype(self.dtype)


CASES = {
    "long": Case((LONG,), 5),
    "long-f64": Case((LONG,), 3, dtype="float64"),
    "rows-100000": Case((64, 100_000), 3),
    "rows-1000": Case((4096, 1000), 2),
    "stack": Case((31, 512, 512), 4, 0),
    "stack-nan": Case((31, 512, 512), 4, 0, nans=0.03),
    # These need only lead, and the last not even that.
    "long-i16": Case((LONG,), 1, dtype="int16"),
    "long-nan": Case((LONG,), 1, nans=0.03),
    "rows-10000": Case((512, 10_000), 1),
    "rows-1000-f64": Case((4096, 1000), 1, dtype="float64"),
    "rows-200": Case((20_000, 200), 1),
    "rows-200-f64": Case((20_000, 200), 1, dtype="float64"),
    "rows-9": Case((500_000, 9), 1),
    "stack-f64": Case((31, 512, 512), 1, 0, "float64"),
    "stack-i16": Case((31, 512, 512), 1, 0, "int16"),
    "columns-4096": Case((4096, 1024), 1, 0),
    "columns-100000": Case((100_000, 64), 1, 0),
    "columns-tall": Case((2_000_000, 3), 1, 0),
    "one-small-call": Case((101,), 1),
}

PATTERNS: dict[str, Callable[[Array, int], Array]] = {
    "sorted": np.sort,
    "constant": lambda a, _: np.full_like(a, 1.5),
    "two-valued": lambda a, _: np.sign(a),
    "heavy-tailed": lambda a, _: a / np.flip(a) ** 3,
}
PATTERNED = ("long", "long-f64", "rows-100000", "rows-1000", "stack")


def _median(a: Array, case: Case) -> Call:
    call = partial(ctopk.median, a, case.axis, nan="omit" if case.nans else "propagate")
    if not np.array_equal(call(), (np.nanmedian if case.nans else np.median)(a, case.axis)):
        raise BenchError("the median differs from NumPy's")
    return call


def _median_forms(case: Case) -> tuple[dict[str, Call], None]:
    return peers.of_numpy(case.make(), case.axis, case.nans > 0), None


def _sort_form(fractions: Sequence[float]) -> tuple[dict[str, Call], None]:
    return peers.of_one_sort(CASES["long"].make(), fractions), None


def _race(
    least: float,
    call: Call,
    of_numpy: Callable[[], tuple[dict[str, Call], None]],
    others: dict[str, Call],
    deadline: float,
) -> Row:
    calls, expected = of_numpy()[0] | others, call()
    for name, rival in calls.items():
        if not np.allclose(rival(), expected):
            raise BenchError(f"{name} finds other values")
    rivals: dict[str, Contestant] = dict(calls)
    if guest := numpy_without_avx512():
        rivals |= {name + NO_AVX512: form for name, form in guest.host(of_numpy)[0].items()}
    return leads_by(least, call, rivals, deadline)


def _with_scratch(row: Row, call: Call, a: Array) -> Row:
    share = peak_bytes(call) / a.nbytes
    is_met = row["met"] and (a.size < LONG or share < MOST_SCRATCH)
    return row | {"memory": f"{share:.1%} of the input", "met": is_met}


def _against_peers(case: Case, deadline: float) -> Row:
    a = case.make()
    call, others = _median(a, case), peers.of_bottleneck(a, case.axis, case.nans > 0)
    row = _race(case.least, call, partial(_median_forms, case), others, deadline)
    return _with_scratch(row, call, a) | {"label": str(case)}


def _against_a_sort(fractions: Sequence[float], least: float, deadline: float) -> Row:
    a = CASES["long"].make()
    call = partial(ctopk.quantile, a, fractions)
    row = _race(least, call, partial(_sort_form, fractions), {}, deadline)
    return _with_scratch(row, call, a) | {"label": f"{len(fractions)} quantiles of {LONG} float32"}


def _against_random(case: Case, pattern: str, deadline: float) -> Row:
    a = case.make()
    with np.errstate(all="ignore"):
        call = _median(PATTERNS[pattern](a, case.axis), case)
    baseline = {"random input": _median(a, case)}
    return costs_at_most(MOST_COST, call, baseline, deadline) | {"label": str(case)}


def _kth_against_median(case: Case, deadline: float) -> Row:
    a = case.make()
    call = partial(ctopk.kth, a, a.shape[case.axis] // 2, case.axis)
    baseline = {"median": _median(a, case)}
    return costs_at_most(MOST_COST, call, baseline, deadline) | {"label": str(case)}


def jobs(_: Settings) -> list[Job]:
    """List the shapes, several quantiles at once, the patterns, and `kth`."""
    runs: dict[str, Callable[[float], Any]] = {
        name: partial(_against_peers, case) for name, case in CASES.items()
    }
    runs["five-quantiles"] = partial(_against_a_sort, FIVE, 4)
    runs["all-percentiles"] = partial(_against_a_sort, [i / 100 for i in range(101)], 1)
    for name in PATTERNED:
        for pattern in PATTERNS:
            runs[f"{pattern}-{name}"] = partial(_against_random, CASES[name], pattern)
    runs |= {f"kth-{name}": partial(_kth_against_median, CASES[name]) for name in PATTERNED}
    return [Job(name, partial(unless_missing, run)) for name, run in runs.items()]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each job beside its baseline."""
    return tabulate(
        rows,
        "NumPy ran with and without any AVX-512 code. A long lane also misses if it takes "
        f"{MOST_SCRATCH:.0%} of its size in memory.",
    )
