"""Whole jobs: how much of each is selection, and so what a faster selection gains."""

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

import ctopk

from .. import oracle
from ..cases import Array, Case, make_input
from ..report import Job, Report, Row, duration, ratio
from ..settings import BenchError, Settings
from ..timing import Call, as_json, measure
from .workflows.targets import missing_lines, unless_missing

SECONDS_PER_JOB = 2.0


def _race(usual: Call, with_ctopk: Call, rest: Call, selection: Call, deadline: float) -> Row:
    """`rest` is the job without its selection, and `selection` is ctopk's alone."""
    calls = {"usual": usual, "with ctopk": with_ctopk, "rest": rest, "selection": selection}
    return {"timings": as_json(measure(calls, deadline))}


def _search(queries: int, items: int, width: int, k: int, deadline: float) -> Row:
    torch = importlib.import_module("torch")
    vectors = torch.from_numpy(make_input(Case((queries + items, width), k)))
    buffer = torch.empty(queries, items)

    def score() -> Any:
        return torch.mm(vectors[:queries], vectors[queries:].T, out=buffer)

    def search(select: Callable[[], Any]) -> Any:
        score()
        return select()

    scores: Array = score().numpy()
    ours, theirs = partial(ctopk.topk, scores, k), partial(buffer.topk, k)
    values, indices = ours()
    oracle.require_largest_first("ctopk.topk", scores, values, indices)
    if not oracle.same_values(theirs().values.numpy(), values):
        raise BenchError("torch.topk found different values")
    row = _race(partial(search, theirs), partial(search, ours), score, ours, deadline)
    return row | {"usual": "torch.mm, torch.topk"}


def _nlargest(rows: int, k: int, deadline: float) -> Row:
    columns = {name: make_input(Case((rows,), k, dtype="float64"), ord(name)) for name in "abcd"}
    frame = importlib.import_module("pandas").DataFrame(columns)

    def select() -> Array:
        return np.asarray(ctopk.topk(frame["a"].to_numpy(), k, nan="last").indices)

    def with_ctopk() -> Any:
        return frame.take(select())

    usual = partial(frame.nlargest, k, "a")
    if not with_ctopk().equals(usual()):
        raise BenchError("ctopk.topk and DataFrame.nlargest found different rows")
    row = _race(usual, with_ctopk, partial(frame.take, select()), select, deadline)
    return row | {"usual": "DataFrame.nlargest"}


def jobs(_: Settings) -> list[Job]:
    """List dense similarity searches, and the top rows of a dataframe."""
    runs = {
        f"search, {queries} queries, {items} vectors of {width}, k=10": partial(
            _search, queries, items, width, 10
        )
        for queries, items, width in ((256, 50_000, 128), (256, 50_000, 768), (1, 200_000, 384))
    }
    runs["top 100 of a dataframe of 5000000 rows"] = partial(_nlargest, 5_000_000, 100)
    return [Job(name, partial(unless_missing, run)) for name, run in runs.items()]


def _line(row: Row) -> dict[str, str]:
    seconds = {name: timing["seconds"] for name, timing in row["timings"].items()}
    return {
        "job": row["name"],
        "usual way": row["usual"],
        "its time": duration(seconds["usual"]),
        "with ctopk": duration(seconds["with ctopk"]),
        "gain": ratio(seconds["usual"] / seconds["with ctopk"]),
        "ctopk's share": f"{seconds['selection'] / (seconds['selection'] + seconds['rest']):.1%}",
    }


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each job both ways."""
    summary = ["The share is ctopk's selection, as a part of that and the rest of the job."]
    table = [_line(row) for row in rows if "missing" not in row]
    return Report([table], summary + missing_lines(rows))
