"""Time a workflow against its baselines, and judge it by a cost or by a lead."""

from collections.abc import Callable, Mapping, Sequence

from ...report import Report, Row, Target, duration, geometric_mean, ratio
from ...timing import Call, Contestant, as_json, measure


def _race(
    call: Contestant, baselines: Mapping[str, Contestant], deadline: float, settle: bool = False
) -> tuple[Row, float]:
    timings = measure({"ctopk": call, **baselines}, deadline, contests=[baselines], settle=settle)
    best = min(baselines, key=lambda name: timings[name].seconds)
    row = {"timings": as_json(timings), "baseline": best}
    return row, timings["ctopk"].seconds / timings[best].seconds


def costs_at_most(
    most: float, call: Call, baselines: Mapping[str, Contestant], deadline: float
) -> Row:
    """Judge `call` by its time as a multiple of the fastest baseline's."""
    row, cost = _race(call, baselines, deadline)
    return row | {"measure": "cost", "ratio": cost, "target": most, "met": cost <= most}


def leads_by(
    least: float | None,
    call: Contestant,
    baselines: Mapping[str, Contestant],
    deadline: float,
    settle: bool = False,
) -> Row:
    """Judge `call` by how many times faster it is than the fastest baseline, if it has a target."""
    row, cost = _race(call, baselines, deadline, settle)
    met = None if least is None else cost * least <= 1
    return row | {"measure": "lead", "ratio": 1 / cost, "target": least, "met": met}


def unless_missing(run: Callable[[float], Row], deadline: float) -> Row:
    """Run a job, or record which package it lacks."""
    try:
        return run(deadline)
    except ImportError as error:
        return {"missing": str(error)}


def missing_lines(rows: Sequence[Row]) -> list[str]:
    """Say which jobs `unless_missing` could not run."""
    return [f"{row['name']} was not run: {row['missing']}." for row in rows if "missing" in row]


def _line(row: Row) -> dict[str, str]:
    line = {
        "job": row["name"],
        "input": row.get("label"),
        "ctopk": duration(row["timings"]["ctopk"]["seconds"]),
        "against": row["baseline"],
        "its time": duration(row["timings"][row["baseline"]]["seconds"]),
        "ratio": f"{row['measure']} {ratio(row['ratio'])}",
        "peak memory": row.get("memory"),
    }
    return {heading: cell for heading, cell in line.items() if cell is not None}


def means(rows: Sequence[Row]) -> dict[str, float | None]:
    """Return the geometric mean of the ratios in each series, for the rows that name one."""
    return {
        series: geometric_mean(row["ratio"] for row in rows if row.get("series") == series)
        for series in dict.fromkeys(row["series"] for row in rows if "series" in row)
    }


def tabulate(rows: Sequence[Row], note: str) -> Report:
    """Report the rows that `costs_at_most` and `leads_by` made."""
    run = [row for row in rows if "missing" not in row]
    targets = [
        Target(row["name"], _line(row)["ratio"], f"{row['target']:g}x", row["met"])
        for row in run
        if row["target"] is not None
    ]
    summary = [f"Geometric mean {series}: {ratio(mean)}." for series, mean in means(run).items()]
    notes = ["A cost is ctopk's time over the other's, and a lead is the reverse.", note]
    return Report([[_line(row) for row in run]], summary + missing_lines(rows), [], notes, targets)
