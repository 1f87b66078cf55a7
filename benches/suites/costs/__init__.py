"""What awkward input costs, as a multiple of the plain call that it should stay close to."""

from collections.abc import Sequence

from ...race import tabulate
from ...report import Job, Report, Row
from ...settings import Settings
from . import cliffs, growth, kinds, regimes

SECONDS_PER_JOB = 0.7


def jobs(_: Settings) -> list[Job]:
    """List the rows of each part."""
    return [job for part in (regimes, growth, cliffs, kinds) for job in part.jobs()]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each row beside its baseline."""
    return tabulate(
        rows, f"A share after `where` competes; one after `exclude` does not. {cliffs.NOTE}"
    )
