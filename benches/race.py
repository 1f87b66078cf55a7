"""Time a call against its baselines, and give the result as a lead or as a cost."""

from collections.abc import Mapping, Sequence

from .report import Report, Row, duration, geometric_mean, ratio, size
from .timing import Call, Contestant, as_json, measure, peak_bytes


def cost(
    call: Contestant, baselines: Mapping[str, Contestant], deadline: float, settle: bool = False
) -> Row:
    """Give the time of `call` as a multiple of the fastest baseline's."""
    timings = measure({"ctopk": call, **baselines}, deadline, contests=[baselines], settle=settle)
    best = min(baselines, key=lambda name: timings[name].seconds)
    figure = timings["ctopk"].seconds / timings[best].seconds
    return {"timings": as_json(timings), "baseline": best, "measure": "cost", "figure": figure}


def lead(
    call: Contestant, baselines: Mapping[str, Contestant], deadline: float, settle: bool = False
) -> Row:
    """Give how many times as fast `call` is as the fastest baseline."""
    row = cost(call, baselines, deadline, settle)
    return row | {"measure": "lead", "figure": 1 / row["figure"]}


def memory(call: Call, most: float) -> Row:
    """Give the peak memory of `call`, and the `most` bytes that it may be."""
    return {"bytes": peak_bytes(call), "most_bytes": int(most)}


def _line(row: Row) -> dict[str, str]:
    line = {
        "job": row["name"],
        "input": row.get("label"),
        "ctopk": duration(row["timings"]["ctopk"]["seconds"]),
        "against": row["baseline"],
        "its time": duration(row["timings"][row["baseline"]]["seconds"]),
        "ratio": f"{row['measure']} {ratio(row['figure'])}",
        "peak memory": size(row["bytes"]) if "bytes" in row else None,
    }
    return {heading: cell for heading, cell in line.items() if cell is not None}


def tabulate(rows: Sequence[Row], note: str) -> Report:
    """Report the rows that `cost` and `lead` made, and the mean of each series that they name."""
    summary = []
    for series in dict.fromkeys(row["series"] for row in rows if "series" in row):
        mean = geometric_mean(row["figure"] for row in rows if row.get("series") == series)
        summary.append(f"Geometric mean {series}: {ratio(mean)}.")
    notes = ["A cost is ctopk's time over the other's, and a lead is the reverse.", note]
    return Report([[_line(row) for row in rows]], summary, notes=notes)
