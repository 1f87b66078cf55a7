"""The board: the jobs that people run top-k on, against every peer."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from .. import chart, contest, own_array
from ..cases import Case, make_input
from ..report import Job, Report, Row, Target, duration, geometric_mean, number, ratio
from ..settings import PEERS, Settings

SECONDS_PER_JOB = 8.0
MEAN_LEAD = 6.0
FLOOR = 1.15  # read passes; this close to the floor, any lead will do
LEAST_FLOOR_ELEMENTS = 100_000  # with fewer, the read pass is mostly the cost of calling NumPy


class Entry(NamedTuple):
    """A case and its target on one thread: a least `lead`, or a most number of read `passes`."""

    case: Case
    lead: float | None = None
    passes: float | None = None


BOARD = {
    "mnn-topkv2": Entry(Case((180, 21_491), 300, data="uniform"), lead=9),
    "llm-sample": Entry(Case((1, 128_256), 50), lead=5),
    "llm-batch-bf16": Entry(Case((32, 151_936), 50, dtype="bfloat16"), lead=20),
    "llm-batch-f16": Entry(Case((32, 50_257), 40, dtype="float16"), lead=20),
    "classify": Entry(Case((4096, 1000), 5), lead=4),
    "greedy": Entry(Case((64, 50_257), 1), passes=1.25),
    "retrieve": Entry(Case((10_000_000,), 100), passes=1.25),
    "rerank": Entry(Case((64, 100_000), 1000), lead=8),
    "knn-f64": Entry(Case((512, 10_000), 10, dtype="float64"), passes=1.5),
    "counts-i64": Entry(Case((4_000_000,), 100, dtype="int64", data="zipf"), passes=1.4),
    "scores-i32": Entry(Case((256, 20_000), 20, dtype="int32"), lead=5),
    "quantized-u8": Entry(Case((256, 20_000), 20, dtype="uint8"), lead=15),
    "moe-8": Entry(Case((500_000, 8), 2), lead=6),
    "moe-256": Entry(Case((16_384, 256), 8), lead=8),
    "columns": Entry(Case((4096, 1024), 10, axis=0), lead=10),
    "segment-nchw": Entry(Case((2, 150, 128, 128), 3, axis=1), lead=3),
    "tall": Entry(Case((1_000_000, 3), 100, axis=0), lead=8),
    "prune-10pct": Entry(Case((4_000_000,), 400_000), lead=4),
    "half": Entry(Case((256, 8192), 4096), lead=4),
    "ascending": Entry(Case((64, 50_000), 100, data="ascending"), lead=10),
    "ties": Entry(Case((64, 50_000), 100, data="ties"), lead=5),
    "argsort-long": Entry(Case((2_000_000,), 2_000_000), lead=2.2),
    "argsort-long-f64": Entry(Case((1_000_000,), 1_000_000, dtype="float64"), lead=4.5),
    "argsort-rows": Entry(Case((4096, 512), 512), lead=5),
    "one-small-call": Entry(Case((100,), 5), lead=2.5),
}


def judge(entry: Entry, row: Row) -> Target:
    """Hold `row` against the target of `entry`."""
    name, passes, lead = row["name"], row["passes"], row["lead"]
    if entry.passes is not None:
        wanted = f"{entry.passes:g} passes"
        return Target(name, number(passes, " passes"), wanted, passes <= entry.passes)
    at_floor = passes <= FLOOR and math.prod(entry.case.shape) >= LEAST_FLOOR_ELEMENTS
    met = at_floor or (lead and lead >= entry.lead)
    return Target(name, ratio(lead), f"{entry.lead:g}x", met)


def _run(entry: Entry, settings: Settings, deadline: float) -> Row:
    return contest.run(make_input(entry.case), entry.case, settings, deadline)


def jobs(settings: Settings) -> list[Job]:
    """List the board's rows, or those of the user's own array."""
    if settings.npy:
        arrays = own_array.load(settings.npy, settings)
        return [
            Job(name, partial(contest.run, x, case, settings)) for name, (case, x) in arrays.items()
        ]
    return [Job(name, partial(_run, entry, settings)) for name, entry in BOARD.items()]


def _fastest_forms(row: Row) -> dict[str, Row]:
    """Return the timing of each peer's fastest form."""
    slowest_first = sorted(row["timings"].items(), key=lambda item: -item[1]["seconds"])
    best = {contest.peer_of(name): timing for name, timing in slowest_first}
    return {peer: best[peer] for peer in PEERS if peer in best}


def _line(row: Row) -> dict[str, str]:
    line = {"row": row["name"], "input": row["label"], **contest.cells(row)}
    line["vs NumPy, torch"] = ratio(row["lead_over_numpy_and_torch"])
    return line


def _peer_line(row: Row) -> dict[str, str]:
    line = {"row": row["name"], "read pass": duration(row["timings"]["read pass"]["seconds"])}
    line |= {"ctopk": duration(row["seconds"]), **dict.fromkeys(PEERS, "-")}
    for peer, timing in _fastest_forms(row).items():
        line[peer] = duration(timing["seconds"]) + ("" if timing["repeated"] else " (1)")
    return line | {"fastest form": row["best_peer"] or "-"}


def _draw(rows: Sequence[Row], settings: Settings) -> list[str]:
    """Write the chart, or return the reason for not doing so."""
    times = [{peer: t["seconds"] for peer, t in _fastest_forms(row).items()} for row in rows]
    title = f"ctopk against each peer's fastest form, threads = {settings.threads}"
    try:
        chart.draw(rows, times, title, settings.path(".png"))
    except ImportError as error:
        return [f"No chart: {error}."]
    return []


def report(rows: Sequence[Row], settings: Settings) -> Report:
    """Tabulate the rows, and draw the chart."""
    mean = geometric_mean(row["lead"] for row in rows)
    common = geometric_mean(row["lead_over_numpy_and_torch"] for row in rows)
    summary = [
        f"Geometric mean lead: {ratio(mean)} over the fastest peer, "
        f"{ratio(common)} over the faster of NumPy and torch."
    ]
    targets = []
    if settings.threads == 1 and not settings.npy:
        targets = [judge(BOARD[row["name"]], row) for row in rows]
        if mean is not None and len(rows) == len(BOARD):
            targets.append(Target("mean lead", ratio(mean), f"{MEAN_LEAD:g}x", mean >= MEAN_LEAD))
    sorts = [
        f"{row['name']} {duration(timing['seconds'])}"
        for row in rows
        if (timing := row["timings"].get("ctopk, k = n"))
    ]
    if sorts:
        summary.append(f"Full sorts time argsort. With values, topk(k=n): {', '.join(sorts)}.")
    summary += contest.caveats(rows, settings) + _draw(rows, settings)
    notes = ["(1) marks a peer that was timed once."]
    return Report(
        [[_line(row) for row in rows]], summary, [[_peer_line(row) for row in rows]], notes, targets
    )
