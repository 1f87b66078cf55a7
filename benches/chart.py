"""Draw the board: each peer's time as a multiple of ctopk's."""

import importlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from .report import Row, ratio

# The Okabe-Ito colours, which readers with any kind of colour blindness can tell apart.
STYLES = {
    "numpy": ("o", "#0072B2"),
    "torch": ("s", "#D55E00"),
    "onnxruntime": ("^", "#009E73"),
    "openvino": ("D", "#CC79A7"),
    "faiss": ("v", "#E69F00"),
    "jax": ("P", "#56B4E9"),
}


def draw(rows: Sequence[Row], times: Sequence[Mapping[str, float]], title: str, path: Path) -> None:
    """Save the chart. `times` holds each peer's seconds, row by row. Needs Matplotlib."""
    figure = importlib.import_module("matplotlib.figure").Figure(
        figsize=(9, 1.8 + 0.28 * len(rows)), layout="constrained"
    )
    axes = figure.subplots()
    places = range(len(rows))
    leads = [row["figure"] or 1 for row in rows]
    widths = [lead - 1 for lead in leads]
    axes.barh(places, widths, 0.7, left=1, color="#d9d9d9", label="lead over the fastest peer")
    largest = 1.0
    for peer, (marker, colour) in STYLES.items():
        points = {y: times[y][peer] / rows[y]["seconds"] for y in places if peer in times[y]}
        if points:
            axes.scatter(points.values(), points.keys(), 22, colour, marker=marker, label=peer)
            largest = max(largest, *points.values())
    axes.axvline(1, color="black", linewidth=1)
    axes.set_xscale("log")
    axes.set_xlim(min(1, *leads) / 1.2, largest * 1.4)
    ticks = [
        t
        for t in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 10000)
        if min(1, *leads) / 1.2 <= t <= largest * 1.4
    ]
    axes.set_xticks(ticks, [f"{tick:g}x" for tick in ticks])
    axes.minorticks_off()
    axes.set_xlabel("time as a multiple of ctopk's (further right is slower)")
    axes.set_yticks(places, [row["name"] for row in rows])
    axes.set_ylim(len(rows) - 0.4, -0.6)
    axes.secondary_yaxis("right").set_yticks(places, [ratio(row["figure"]) for row in rows])
    axes.grid(color="#eeeeee")
    axes.set_axisbelow(True)
    axes.set_title(title)
    figure.legend(
        loc="outside lower center", ncols=7, frameon=False, columnspacing=1, handletextpad=0.3
    )
    figure.savefig(path, dpi=130)
