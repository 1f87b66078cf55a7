"""Run the jobs of one suite within the time budget, and save what they measured."""

import dataclasses
import importlib
import json
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from . import host, timing
from .report import Job, Row
from .settings import BenchError, Settings

LOG_INTERVAL = 10.0  # seconds between progress lines when they cannot overwrite each other


def select(jobs: Sequence[Job], pattern: str | None) -> list[Job]:
    """Return the jobs whose name matches `pattern`."""
    chosen = [job for job in jobs if re.search(pattern or "", job.name)]
    if not chosen:
        raise BenchError(f"no row matches {pattern!r}; --list prints the names")
    return chosen


def _run_jobs(jobs: Sequence[Job], budget: float) -> list[Row]:
    """Give each job an equal share of the time that is left."""
    start = time.perf_counter()
    logged = start - LOG_INTERVAL
    terminal = sys.stderr.isatty()
    rows = []
    for done, job in enumerate(jobs):
        now = time.perf_counter()
        progress = f"[{done + 1}/{len(jobs)}, {now - start:.0f} s] {job.name}"
        if terminal:
            print(f"{progress}\x1b[K", end="\r", file=sys.stderr, flush=True)
        elif now - logged >= LOG_INTERVAL:
            print(progress, file=sys.stderr, flush=True)
            logged = now
        deadline = now + (start + budget - now) / (len(jobs) - done)
        try:
            rows.append({"name": job.name, **job.run(deadline)})
        except BenchError as error:
            raise BenchError(f"{job.name}: {error}") from None
    if terminal:
        print("\x1b[K", end="", file=sys.stderr, flush=True)
    return rows


def run(settings: Settings) -> None:
    """Run a suite, print its report and write its files."""
    suite = importlib.import_module(f"{__package__}.suites.{settings.suite}")
    jobs = select(suite.jobs(settings), settings.filter)
    if settings.list_only:
        print("\n".join(job.name for job in jobs))
        return
    Path(settings.out).mkdir(parents=True, exist_ok=True)
    start = time.perf_counter()
    rows = _run_jobs(jobs, settings.budget or suite.SECONDS_PER_JOB * len(jobs))
    elapsed = time.perf_counter() - start

    machine = host.describe()
    method = getattr(suite, "METHOD", timing.METHOD)
    record = {"settings": dataclasses.asdict(settings), "host": machine, "method": method}
    settings.path(".json").write_text(json.dumps({**record, "rows": rows}, indent=1), "utf-8")

    report = suite.report(rows, settings)
    report.summary.append(host.sentence(machine))
    report.notes.append(method)
    title = f"{settings.suite}, {settings.threads} thread{'s' * (settings.threads > 1)}"
    settings.path(".md").write_text(f"### {title}\n\n{report.markdown()}", "utf-8")
    print(f"\n### {title}\n\n{report.markdown(settings.verbose)}")
    print(f"Took {elapsed:.0f} s. Wrote {settings.path('.*')}", flush=True)
