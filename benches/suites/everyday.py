"""Everyday calls on columns and frames, against what the data's own library offers."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import ctopk

from ..contest import NO_AVX512, numpy_without_avx512
from ..race import lead, tabulate
from ..report import Job, Report, Row
from ..settings import Settings
from ..timing import Call, Contestant, in_turn
from .quantiles.peers import by_polars_groups, of_windows
from .queries import CONTAINERS, call_of
from .queries.frames import (
    IN_TURN,
    NULLS,
    SMALL,
    Query,
    checked,
    frame_for,
    right_rows,
    seeds,
    with_nulls,
)

SECONDS_PER_JOB = 0.6
LARGE = 1_000_000
K, RANK, WINDOW = 10, 300, 21
BEST = Query(K, "-score")

# Made from a Polars frame and a query: ctopk's call, its right answer, and the rivals.
Entry = tuple[Call, Any, dict[str, Call]]


def _median(frame: Any, _: Query) -> Entry:
    x = frame["score"].to_numpy(writable=True)
    return (
        partial(ctopk.median, x),
        np.median(x),
        {
            "bn.median": partial(import_module("bottleneck").median, x),
            "np.partition": partial(np.partition, x, len(x) // 2),
        },
    )


def _quantile(q: Any, frame: Any, _: Query) -> Entry:
    x = frame["score"].to_numpy(writable=True)
    rivals: dict[str, Call] = {"np.quantile": partial(np.quantile, x, q)}
    if np.isscalar(q):
        rivals["Polars quantile"] = partial(frame["score"].quantile, q, "linear")
    return partial(ctopk.quantile, x, q), np.quantile(x, q), rivals


def _rolling_median(frame: Any, _: Query) -> Entry:
    x = frame["score"].to_numpy(writable=True)
    rivals = of_windows(x, WINDOW)
    call = partial(ctopk.rolling_quantile, x, WINDOW, min_count=1)
    return call, rivals["bn.move_median"](), rivals


def _grouped_median(frame: Any, _: Query) -> Entry:
    groups = frame.group_by("team").agg("score").sort("team")
    right = [np.median(scores.to_numpy()) for scores in groups["score"]], groups["team"].to_numpy()
    rivals: dict[str, Call] = {"Polars group_by": partial(by_polars_groups, frame, "score", "team")}
    return partial(ctopk.group_quantile, frame["score"], frame["team"]), right, rivals


def _kth(frame: Any, query: Query) -> Entry:
    x = frame["score"].to_numpy(writable=True)
    rivals: dict[str, Call] = {"np.argpartition": partial(np.argpartition, x, -RANK)}
    return partial(ctopk.kth, x, RANK), right_rows(frame, query)[-1], rivals


def _polars_median(frame: Any, _: Query) -> Entry:
    x = frame["score"]
    return partial(ctopk.median, x), np.nanmedian(x.to_numpy()), {"Polars median": x.median}


def _polars_argsort(frame: Any, query: Query) -> Entry:
    x = frame["score"]
    return partial(ctopk.argsort, x), right_rows(frame, query), {"Polars arg_sort": x.arg_sort}


def _topk(library: str, frame: Any, query: Query) -> Entry:
    x, rival = frame[query.by[0]], dict[str, Call]()
    if library == "polars":
        rival["Polars top_k"] = partial(x.top_k, K)
    elif library == "pandas":
        x = import_module("pandas").Series(x.to_numpy())
        rival["np.argpartition"] = lambda: np.argpartition(x.to_numpy(), -K)
    elif library == "arrow":
        x = import_module("pyarrow").array(x.to_numpy())
        rival["Arrow top_k_unstable"] = partial(
            import_module("pyarrow.compute").top_k_unstable, x, K
        )
    else:
        x = import_module("torch").from_numpy(x.to_numpy(writable=True))
        rival["torch.topk"] = partial(import_module("torch").topk, x, K)
    return partial(ctopk.topk, x, K), right_rows(frame, query), rival


def _frame(container: str, frame: Any, query: Query) -> Entry:
    convert, forms = CONTAINERS[container]
    held = convert(frame)
    rivals = forms(held, query)
    if query.per:  # spared turning each group's lists back into rows
        lists = import_module("polars").all().top_k_by(query.by, query.k)
        rivals["Polars top_k_by, as lists"] = lambda: held.group_by(query.per).agg(lists)
    return call_of(held, query), right_rows(frame, query), rivals


# The query names the columns, and their order where there is one. A name may ask for nulls.
CALLS: dict[str, tuple[Callable[[Any, Query], Entry], Query]] = {
    "median": (_median, BEST),
    "quantile": (partial(_quantile, 0.9), BEST),
    "deciles": (partial(_quantile, np.linspace(0, 1, 11)), BEST),
    "rolling-median": (_rolling_median, BEST),
    "grouped-median-polars": (_grouped_median, Query(None, "score", "team")),
    "kth": (_kth, Query(RANK, "-score")),
    "median-polars-nulls": (_polars_median, BEST),
    "topk-polars-nulls": (partial(_topk, "polars"), BEST),
    "argsort-polars-nulls": (_polars_argsort, Query(None, "score")),
    "topk-pandas": (partial(_topk, "pandas"), BEST),
    "topk-arrow": (partial(_topk, "arrow"), BEST),
    "topk-torch": (partial(_topk, "torch"), BEST),
    "topk-arrow-text": (partial(_topk, "arrow"), Query(K, "-word")),
    "frame-polars-one-key": (partial(_frame, "polars"), BEST),
    "frame-polars-two-keys": (partial(_frame, "polars"), Query(K, "-team -score")),
    "frame-polars-per-label": (partial(_frame, "polars"), Query(2, "-score", "team")),
    "frame-polars-whole-sort": (partial(_frame, "polars"), Query(None, "team score")),
    "frame-arrow-two-keys": (partial(_frame, "arrow"), Query(K, "-team -score")),
    "frame-pandas-two-keys": (partial(_frame, "pandas"), Query(K, "-team -score")),
}


def _enter(name: str, rows: int) -> tuple[dict[str, Call], None]:
    (entry, query), inputs = CALLS[name], []
    for seed in seeds(rows):
        frame = frame_for(query, rows, seed)
        if name.endswith("-nulls"):
            frame = with_nulls(frame, query, seed)
        call, right, rivals = entry(frame, query)
        inputs.append({"ctopk": checked(call, right), **rivals})
    return in_turn(inputs), None


def _run(name: str, rows: int, threads: int, deadline: float) -> Row:
    calls = dict[str, Contestant](_enter(name, rows)[0])
    of_numpy = [form for form in calls if form.startswith("np.")]
    if of_numpy and (guest := numpy_without_avx512()):
        theirs = guest.host(partial(_enter, name, rows))[0]
        calls |= {form + NO_AVX512: theirs[form] for form in of_numpy}
    row = lead(calls.pop("ctopk"), calls, deadline, settle=threads > 1)
    return row | {"series": f"lead at {rows:,} rows"}


def jobs(settings: Settings) -> list[Job]:
    """List every call at each size."""
    return [
        Job(f"{rows}-{name}", partial(_run, name, rows, settings.threads))
        for rows in (*SMALL, LARGE)
        for name in CALLS
    ]


def report(rows: Sequence[Row], _: Settings) -> Report:
    """Show each call beside its fastest rival."""
    return tabulate(
        rows,
        f"A job's name starts with its number of rows. {IN_TURN} Nulls are {NULLS:.0%} of a "
        "column. NumPy ran with and without any AVX-512 code.",
    )
