"""Workflows: the work around top-k, each against what it must match or beat."""

from collections.abc import Sequence
from functools import partial

from ...report import Job, Report, Row
from ...settings import Settings
from . import columns, frameworks, groups, labels, masks, sampling, streams, wide
from .targets import tabulate, unless_missing

SECONDS_PER_JOB = 2.5


def jobs(settings: Settings) -> list[Job]:
    """List the workflows."""
    every = (
        job
        for part in (masks, columns, wide, groups, labels, streams, frameworks)
        for job in part.jobs()
    )
    return [
        Job(job.name, partial(unless_missing, job.run))
        for job in (*every, *sampling.jobs(settings))
    ]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each workflow beside its baseline."""
    return tabulate(
        rows,
        "A masked call must also peak below half the size of the scores, and an Accumulator no "
        "higher after ten times the blocks.",
    )
