"""Sorts and large k: time and scratch, alone or against another build of ctopk."""

import functools
import importlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from .. import oracle
from ..cases import Case, lanes_of, make_input
from ..guest import Guest
from ..report import Job, Report, Row, Target, duration, geometric_mean, number, ratio, size
from ..settings import BenchError, Settings
from ..timing import Call, SelfTimed, as_json, measure, peak_bytes

SECONDS_PER_JOB = 1.5
LEAST_SPEEDUP = 1.6
WRAPPER_BYTES = 1024  # the Python objects of a call may differ by this much between builds
ELEMENTS = 1_000_000
LENGTHS = (2000, 20_000, 200_000, 2_000_000, 20_000_000)


def _cases() -> Iterator[Case]:
    for dtype in ("float32", "float64"):
        for n in LENGTHS:
            ks = (n, n // 10) if n == LENGTHS[-1] else (n, n // 2, n // 10)
            yield from (Case(lanes_of(n, ELEMENTS), k, dtype=dtype) for k in ks)
    for dtype in ("int32", "int64"):
        yield from (Case(lanes_of(n, ELEMENTS), n, dtype=dtype, data="bits") for n in LENGTHS[1::2])


def _folder_of_ctopk() -> str:
    return str(Path(importlib.import_module("ctopk").__path__[0]).parent)


@functools.cache
def _guest(folder: str | None) -> Guest:
    """Each build runs in a guest, so that neither finds the allocator in a better state."""
    guest = Guest({}, folder)
    if folder and guest.ask(_folder_of_ctopk) != folder:
        raise BenchError(f"--against needs a folder that holds a built ctopk package, not {folder}")
    return guest


def _enter(name: str, case: Case) -> tuple[dict[str, Call], int]:
    """Return the checked call of the guest's ctopk, and its scratch."""
    ctopk = importlib.import_module("ctopk")
    x = make_input(case)
    shape = (*case.shape[:-1], case.k)
    values, indices = np.empty(shape, x.dtype), np.empty(shape, np.int64)
    if case.is_sort:
        call = functools.partial(ctopk.argsort, x, descending=True)
        scratch = peak_bytes(functools.partial(call, out=indices), warm=False)
    else:
        call = functools.partial(ctopk.topk, x, case.k)
        scratch = peak_bytes(functools.partial(call, out=(values, indices)), warm=False)
    oracle.require_largest_first(name, x, None if case.is_sort else values, indices)
    return {name: call}, scratch


def _run(case: Case, settings: Settings, deadline: float) -> Row:
    folders = {"ctopk": None} | ({"other": settings.against} if settings.against else {})
    calls: dict[str, SelfTimed] = {}
    scratch = {}
    for name, folder in folders.items():
        entered, scratch[name] = _guest(folder).host(functools.partial(_enter, name, case))
        calls |= entered
    timings = measure(calls, deadline)
    row = {"timings": as_json(timings), "scratch": scratch, "elements": int(np.prod(case.shape))}
    if settings.against:
        row["speedup"] = timings["other"].seconds / timings["ctopk"].seconds
    return row


def jobs(settings: Settings) -> list[Job]:
    """List the points."""
    return [Job(case.label, functools.partial(_run, case, settings)) for case in _cases()]


def _line(row: Row) -> dict[str, str]:
    seconds = row["timings"]["ctopk"]["seconds"]
    line = {
        "input": row["name"],
        "ctopk": duration(seconds),
        "ns an element": number(seconds / row["elements"] * 1e9),
        "scratch": size(row["scratch"]["ctopk"]),
    }
    if "speedup" in row:
        line["other build"] = duration(row["timings"]["other"]["seconds"])
        line["its scratch"] = size(row["scratch"]["other"])
        line["speed-up"] = ratio(row["speedup"])
    return line


def _targets(row: Row) -> Iterator[Target]:
    speedup, (ours, theirs) = row["speedup"], row["scratch"].values()
    yield Target(row["name"], ratio(speedup), f"{LEAST_SPEEDUP:g}x", speedup >= LEAST_SPEEDUP)
    yield Target(
        f"{row['name']}, scratch", size(ours), size(theirs), ours <= theirs + WRAPPER_BYTES
    )


def report(rows: Sequence[Row], settings: Settings) -> Report:
    """Show time and scratch at each point."""
    result = Report(
        [[_line(row) for row in rows]],
        ["Sorts time `argsort`. Times include allocating the outputs; scratch does not."],
    )
    if settings.against:
        mean = geometric_mean(row["speedup"] for row in rows)
        result.summary.append(f"Geometric mean speed-up over the other build: {ratio(mean)}.")
        result.targets = [target for row in rows for target in _targets(row)]
    return result
