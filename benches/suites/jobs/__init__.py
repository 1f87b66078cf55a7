"""Whole jobs, from the user's input to the finished result, with ctopk and without.

Each gives the gain over the usual way, and over the fastest way that we could find without ctopk.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from ...contest import NO_AVX512, numpy_without_avx512
from ...report import Job, Report, Row, duration, ratio
from ...settings import BenchError, Settings
from ...timing import Call, Contestant, as_json, measure
from . import images, models, tables

SECONDS_PER_JOB = 8.0
OURS = "ctopk"

# Each makes its input, and returns the ways to do the job: ctopk's, the usual one, then any others.
JOBS: dict[str, Callable[[], dict[str, Call]]] = images.JOBS | tables.JOBS | models.JOBS


def _of_numpy(name: str) -> tuple[dict[str, Call], None]:
    return {way + NO_AVX512: call for way, call in JOBS[name]().items() if "np." in way}, None


def _run(name: str, threads: int, deadline: float) -> Row:
    ways = JOBS[name]()
    ours, usual = ways.pop(OURS), next(iter(ways))
    found = np.asarray(ours())
    for way, call in ways.items():
        theirs = call()
        if found.shape != np.shape(theirs) or not np.allclose(found, theirs, 1e-5, 1e-6, True):
            raise BenchError(f"{way} and ctopk give different results")
    rivals: dict[str, Contestant] = dict(ways)
    if any("np." in way for way in ways) and (guest := numpy_without_avx512()):
        rivals |= guest.host(partial(_of_numpy, name))[0]
    usual_ways = [way for way in rivals if way.removesuffix(NO_AVX512) == usual]
    timings = measure(
        {OURS: ours} | rivals, deadline, contests=[rivals, usual_ways], settle=threads > 1
    )
    usual, best = (min(of, key=lambda way: timings[way].seconds) for of in (usual_ways, rivals))
    figure = timings[best].seconds / timings[OURS].seconds
    row = {"timings": as_json(timings), "usual": usual, "baseline": best}
    return row | {"measure": "lead", "figure": figure}


def jobs(settings: Settings) -> list[Job]:
    """List the jobs."""
    return [Job(name, partial(_run, name, settings.threads)) for name in JOBS]


def _line(row: Row) -> dict[str, str]:
    ours, usual = (row["timings"][way]["seconds"] for way in (OURS, row["usual"]))
    return {
        "job": row["name"],
        "with ctopk": duration(ours),
        "usual way": row["usual"],
        "gain": ratio(usual / ours),
        "fastest other way": row["baseline"],
        "lead": ratio(row["figure"]),
    }


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each job's gain over both ways."""
    return Report([[_line(row) for row in rows]], [], notes=[images.NOTE, models.NOTE])
