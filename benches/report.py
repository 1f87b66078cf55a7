"""What a suite hands to the runner, and its layout as Markdown."""

import statistics
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Row = dict[str, Any]
Table = list[dict[str, str]]  # each line maps the column headings to its cells


class Job(NamedTuple):
    """One row of a suite. `run` takes a deadline on `time.perf_counter` and returns JSON data."""

    name: str
    run: Callable[[float], Row]


class Verdict(NamedTuple):
    """A figure beside its limit."""

    name: str
    measured: str
    limit: str
    held: bool


@dataclass
class Report:
    """Results, free of verdicts so that they can be published, and then the verdicts."""

    tables: list[Table]
    summary: list[str]
    details: list[Table] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)

    def markdown(self, verbose: bool = True) -> str:
        """Lay the report out. Only `verbose` shows the details, notes and floors that hold."""
        blocks = [_markdown(table) for table in self.tables]
        blocks.append("\n".join(f"- {line}" for line in self.summary))
        if verbose:
            blocks += [*map(_markdown, self.details), *self.notes]
        if self.verdicts:
            lines = [
                {"row": name, "measured": got, "limit": limit, "result": "held" if held else "MISS"}
                for name, got, limit, held in self.verdicts
                if verbose or not held
            ]
            count = sum(verdict.held for verdict in self.verdicts)
            blocks += [f"#### Floors: {count} of {len(self.verdicts)} held", _markdown(lines)]
        return "\n\n".join(filter(None, blocks)) + "\n"


def _padded(table: Table) -> list[list[str]]:
    headings = list(dict.fromkeys(heading for line in table for heading in line))
    lines = [headings, *([line.get(heading, "-") for heading in headings] for line in table)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [[cell.ljust(w) for cell, w in zip(line, widths, strict=True)] for line in lines]


def _markdown(table: Table) -> str:
    if not table:
        return ""
    headings, *body = _padded(table)
    rule = ["-" * len(heading) for heading in headings]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [headings, rule, *body])


def number(value: float | None, unit: str = "") -> str:
    """Format with three significant digits and no exponent."""
    if value is None:
        return "-"
    return f"{value:.{2 if value < 9.995 else 1 if value < 99.95 else 0}f}{unit}"


def ratio(value: float | None) -> str:
    """Format a ratio, as in 4.20x."""
    return number(value, "x")


def duration(seconds: float | None) -> str:
    """Format a time in the unit that suits it."""
    if seconds is None:
        return "-"
    if seconds < 1e-3:
        return number(seconds * 1e6, " us")
    return number(seconds * 1e3, " ms") if seconds < 1 else number(seconds, " s")


def size(count: int) -> str:
    """Format a number of bytes."""
    return number(count / 2**10, " KiB") if count < 2**20 else number(count / 2**20, " MiB")


def geometric_mean(values: Iterable[float | None]) -> float | None:
    """Return the geometric mean of the values that are present."""
    present = [value for value in values if value is not None]
    return statistics.geometric_mean(present) if present else None
