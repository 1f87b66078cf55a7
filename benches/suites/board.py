"""The board: the arrays that people run top-k on, against every peer."""

from collections.abc import Sequence
from functools import partial

from .. import chart, contest, own_array
from ..cases import Case, make_input
from ..report import Job, Report, Row, duration, geometric_mean, ratio
from ..settings import PEERS, Settings

SECONDS_PER_JOB = 8.0

BOARD = {
    "mnn-topkv2": Case((180, 21_491), 300, data="uniform"),
    "llm-sample": Case((1, 128_256), 50),
    "llm-batch-bf16": Case((32, 151_936), 50, dtype="bfloat16"),
    "llm-batch-f16": Case((32, 50_257), 40, dtype="float16"),
    "classify": Case((4096, 1000), 5),
    "greedy": Case((64, 50_257), 1),
    "retrieve": Case((10_000_000,), 100),
    "rerank": Case((64, 100_000), 1000),
    "knn-f64": Case((512, 10_000), 10, dtype="float64"),
    "counts-i64": Case((4_000_000,), 100, dtype="int64", data="zipf"),
    "scores-i32": Case((256, 20_000), 20, dtype="int32"),
    "quantized-u8": Case((256, 20_000), 20, dtype="uint8"),
    "moe-8": Case((500_000, 8), 2),
    "moe-256": Case((16_384, 256), 8),
    "columns": Case((4096, 1024), 10, axis=0),
    "segment-nchw": Case((2, 150, 128, 128), 3, axis=1),
    "tall": Case((1_000_000, 3), 100, axis=0),
    "prune-10pct": Case((4_000_000,), 400_000),
    "half": Case((256, 8192), 4096),
    "ascending": Case((64, 50_000), 100, data="ascending"),
    "ties": Case((64, 50_000), 100, data="ties"),
    "argsort-long": Case((2_000_000,), 2_000_000),
    "argsort-long-f64": Case((1_000_000,), 1_000_000, dtype="float64"),
    "argsort-rows": Case((4096, 512), 512),
    "one-small-call": Case((100,), 5),
}


def _run(case: Case, settings: Settings, deadline: float) -> Row:
    return contest.run(make_input(case), case, settings, deadline)


def jobs(settings: Settings) -> list[Job]:
    """List the board's rows, or those of the user's own array."""
    if settings.npy:
        arrays = own_array.load(settings.npy, settings)
        return [
            Job(name, partial(contest.run, x, case, settings)) for name, (case, x) in arrays.items()
        ]
    return [Job(name, partial(_run, case, settings)) for name, case in BOARD.items()]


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
    mean = geometric_mean(row["figure"] for row in rows)
    common = geometric_mean(row["lead_over_numpy_and_torch"] for row in rows)
    summary = [
        f"Geometric mean lead: {ratio(mean)} over the fastest peer, "
        f"{ratio(common)} over the faster of NumPy and torch."
    ]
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
        [[_line(row) for row in rows]], summary, [[_peer_line(row) for row in rows]], notes
    )
