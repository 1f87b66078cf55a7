"""Run the jobs of one suite within the time budget, judge them, and save what they measured."""

import dataclasses
import importlib
import json
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from . import floors, host, timing
from .report import Job, Row, Verdict
from .settings import BenchError, Settings

LOG_INTERVAL = 10.0  # seconds between progress lines when they cannot overwrite each other
RETRIES = 2  # noise seldom strikes the same row three times, minutes apart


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
        except ImportError as error:
            rows.append({"name": job.name, "missing": str(error)})
        except BenchError as error:
            raise BenchError(f"{job.name}: {error}") from None
    if terminal:
        print("\x1b[K", end="", file=sys.stderr, flush=True)
    return rows


def _judge(
    jobs: Sequence[Job], rows: Sequence[Row], kept: floors.Floors, seconds_per_job: float
) -> list[Verdict]:
    """Let a miss stand only if it repeats. The report keeps each row's first figure."""
    latest = {row["name"]: row for row in rows}
    for _ in range(RETRIES):
        again = [job for job in jobs if kept.misses(latest[job.name])]
        latest |= {row["name"]: row for row in _run_jobs(again, seconds_per_job * len(again))}
    return kept.judge(list(latest.values()))


def run(settings: Settings) -> bool:
    """Run a suite, print its report and write its files. Tell whether every floor held."""
    suite = importlib.import_module(f"{__package__}.suites.{settings.suite}")
    every_job = suite.jobs(settings)
    jobs = select(every_job, settings.filter)
    if settings.list_only:
        print("\n".join(job.name for job in jobs))
        return True
    Path(settings.out).mkdir(parents=True, exist_ok=True)
    start = time.perf_counter()
    rows = _run_jobs(jobs, settings.budget or suite.SECONDS_PER_JOB * len(jobs))
    ran = [row for row in rows if "missing" not in row]
    if not ran:
        raise BenchError(f"no row could run: {rows[0]['missing']}")

    machine = host.describe()
    method = getattr(suite, "METHOD", timing.METHOD)
    record = {"settings": dataclasses.asdict(settings), "host": machine, "method": method}
    settings.path(".json").write_text(json.dumps({**record, "rows": rows}, indent=1), "utf-8")

    report = suite.report(ran, settings)
    report.summary += [f"{r['name']} was not run: {r['missing']}." for r in rows if "missing" in r]
    report.summary.append(host.sentence(machine))
    report.notes.append(method)
    if settings.has_floors and settings.floors == "check":
        kept = floors.load(settings.suite, machine["cpu"])
        report.verdicts = _judge(jobs, rows, kept, suite.SECONDS_PER_JOB)
    elif settings.has_floors:
        names = [job.name for job in every_job]
        floors.keep(settings.suite, machine["cpu"], names, ran, settings.floors == "lower")
    report.verdicts += floors.memory_verdicts(ran)

    title = f"{settings.suite}, {settings.threads} thread{'s' * (settings.threads > 1)}"
    settings.path(".md").write_text(f"### {title}\n\n{report.markdown()}", "utf-8")
    print(f"\n### {title}\n\n{report.markdown(settings.verbose)}")
    print(f"Took {time.perf_counter() - start:.0f} s. Wrote {settings.path('.*')}", flush=True)
    return all(verdict.held for verdict in report.verdicts)
