"""Hold a run against the figures that are kept in ``figures/``, so that a slowdown shows.

A row's figure is a ratio of interleaved times, or a count, so it does not follow the speed of the
machine. It does follow the kind of CPU, and so another CPU gets wider margins.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .report import Row, Verdict, geometric_mean, number, ratio, size
from .settings import BenchError

FOLDER = Path(__file__).with_name("figures")
LESS_IS_BETTER = ("cost", "count")
FEWEST_FOR_A_MEAN = 10  # rows; with fewer, the noise does not average out


class Margins(NamedTuple):
    """How many times worse than the kept figures a row may be, and the mean of the rows."""

    row: float
    mean: float


SAME_CPU = Margins(row=1.6, mean=1.15)
OTHER_CPU = Margins(row=3, mean=1.6)


def worsening(row: Row, kept: float) -> float:
    """Return how many times worse the figure of `row` is than `kept`."""
    return float(row["figure"] / kept if row["measure"] in LESS_IS_BETTER else kept / row["figure"])


@dataclass(frozen=True)
class Floors:
    """The kept figures of one suite by row name, and the margins for this CPU."""

    figures: dict[str, float]
    margins: Margins

    def _has(self, row: Row) -> bool:
        return row["name"] in self.figures and row.get("figure") is not None

    def misses(self, row: Row) -> bool:
        """Tell whether `row` has a floor and is on the wrong side of it."""
        return self._has(row) and worsening(row, self.figures[row["name"]]) > self.margins.row

    def _verdict(self, row: Row) -> Verdict:
        kept, margin = self.figures[row["name"]], self.margins.row
        if row["measure"] in LESS_IS_BETTER:
            limit = f"at most {number(kept * margin)}"
        else:
            limit = f"at least {number(kept / margin)}"
        measured = f"{row['measure']} {number(row['figure'])}"
        return Verdict(row["name"], measured, limit, not self.misses(row))

    def judge(self, rows: Sequence[Row]) -> list[Verdict]:
        """Judge each row that has a floor, and then their mean."""
        rows = [row for row in rows if self._has(row)]
        verdicts = [self._verdict(row) for row in rows]
        mean = geometric_mean(worsening(row, self.figures[row["name"]]) for row in rows)
        if mean and len(rows) >= FEWEST_FOR_A_MEAN:
            most = self.margins.mean
            verdicts.append(Verdict("mean slowdown", ratio(mean), f"at most {most}x", mean <= most))
        return verdicts


def memory_verdicts(rows: Sequence[Row]) -> list[Verdict]:
    """Judge the rows that have a limit on memory, which is the same on every machine."""
    peaks = [(row["name"], row["bytes"], row["most_bytes"]) for row in rows if "bytes" in row]
    return [
        Verdict(f"{name}, memory", size(peak), f"at most {size(most)}", peak <= most)
        for name, peak, most in peaks
    ]


def _read(suite: str) -> tuple[str, dict[str, float]]:
    kept = json.loads((FOLDER / f"{suite}.json").read_text("utf-8"))
    return kept["cpu"], kept["figures"]


def load(suite: str, cpu: str) -> Floors:
    """Return the floors of `suite` for a run on `cpu`."""
    kept_cpu, figures = _read(suite)
    return Floors(figures, SAME_CPU if kept_cpu == cpu else OTHER_CPU)


def keep(suite: str, cpu: str, names: Sequence[str], rows: Sequence[Row], lower: bool) -> None:
    """Write the figures of `rows` over the kept ones; with `lower`, only those that are worse.

    `names` are all the suite's rows. Figures from two CPUs are never mixed.
    """
    kept_cpu, kept = _read(suite)
    if kept_cpu != cpu and (absent := set(names) - {row["name"] for row in rows}):
        raise BenchError(
            f"the kept figures are from another CPU, {kept_cpu}, so only a run of every row can "
            f"replace them, and {len(absent)} did not run"
        )
    old = {name: kept[name] for name in names if name in kept and kept_cpu == cpu}
    figures = dict(old)
    for row in rows:
        name = row["name"]
        if not (lower and name in old and worsening(row, old[name]) < 1):
            figures[name] = float(f"{row['figure']:.3g}")
    text = json.dumps({"cpu": cpu, "figures": figures}, indent=1)
    (FOLDER / f"{suite}.json").write_text(f"{text}\n", "utf-8")
