"""Workflows: the work around top-k, each against what it must match or beat."""

from collections.abc import Sequence

from ...race import tabulate
from ...report import Job, Report, Row
from ...settings import Settings
from . import columns, frameworks, groups, labels, masks, sampling, streams, wide

SECONDS_PER_JOB = 2.0


def jobs(settings: Settings) -> list[Job]:
    """List the workflows."""
    parts = masks, columns, wide, groups, labels, streams, frameworks
    return [job for part in parts for job in part.jobs()] + sampling.jobs(settings)


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each workflow beside its baseline."""
    return tabulate(
        rows,
        "A masked call must peak below half the size of the scores, and an Accumulator no "
        "higher after ten times the blocks.",
    )
