"""group_topk against Polars, and on awkward input against itself on random input."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import ctopk

from ... import oracle, race
from ...cases import Array
from ...report import Job, Row
from ...settings import BenchError

ROWS = 4_000_000

Columns = tuple[Array, Array]


def _random(groups: int, sparse: bool = False) -> Columns:
    rng = np.random.default_rng(0)
    labels = rng.integers(groups, size=ROWS)
    if sparse:
        labels = rng.integers(-(2**63), 2**63, groups)[labels]
    return rng.standard_normal(ROWS, np.float32), labels


def _checked(values: Array, labels: Array, k: int) -> Callable[[], Any]:
    """Return ctopk's call, once it has matched a stable sort."""
    order = np.lexsort((-values, labels))
    ordered = labels[order]
    rows = order[np.append(np.ones(k, bool), ordered[k:] != ordered[:-k])]
    call = partial(ctopk.group_topk, values, labels, k)
    oracle.require_identical("group_topk", call()[:2], (values[rows], rows))
    return call


def _polars(groups: int, k: int, sparse: bool, deadline: float) -> Row:
    """Polars is asked for less: the values alone, with neither they nor the groups in order."""
    pl = importlib.import_module("polars")
    values, labels = _random(groups, sparse)
    call = _checked(values, labels, k)
    frame = pl.DataFrame({"label": labels, "value": values})

    def peer() -> Any:
        return frame.group_by("label").agg(pl.col("value").top_k(k))

    if not np.array_equal(np.sort(peer()["value"].explode().to_numpy()), np.sort(call().values)):
        raise BenchError("Polars differs from a stable sort")
    row = race.lead(call, {"Polars": peer}, deadline)
    return row | {"label": f"{ROWS} rows, {groups} {'64-bit ids' if sparse else 'groups'}, k={k}"}


def _rising(values: Array, labels: Array) -> Columns:
    return np.sort(values), labels


def _rising_in_runs(values: Array, labels: Array) -> Columns:
    return np.sort(values), np.sort(labels)


def _one_giant(values: Array, labels: Array) -> Columns:
    return values, np.where(np.random.default_rng(1).random(ROWS) < 0.9, labels[0], labels)


def _all_distinct(values: Array, _: Array) -> Columns:
    return values, np.random.default_rng(1).permutation(ROWS)


def _shared_low_bits(values: Array, labels: Array) -> Columns:
    return values, np.unique(labels, return_inverse=True)[1].astype(np.int64) << 40


def _cliff(
    change: Callable[[Array, Array], Columns], groups: int, sparse: bool, deadline: float
) -> Row:
    k, plain = 3, _random(groups, sparse)
    baselines = {"random input": partial(ctopk.group_topk, *plain, k)}
    row = race.cost(_checked(*change(*plain), k), baselines, deadline)
    return row | {"label": f"{ROWS} rows, {groups} {'64-bit ids' if sparse else 'groups'}, k={k}"}


def jobs() -> list[Job]:
    """List the races with Polars, and the inputs that must not be cliffs."""
    dense = [(100, 10), (10_000, 10), (100_000, 3), (400_000, 3)]
    cliffs = {
        "rising": (_rising, 1000, False),
        "rising-in-runs": (_rising_in_runs, 1000, False),
        "one-giant": (_one_giant, 100_000, False),
        "all-distinct": (_all_distinct, ROWS, False),
        "shared-low-bits": (_shared_low_bits, 100_000, True),
    }
    return [
        *(Job(f"groups-{groups}", partial(_polars, groups, k, False)) for groups, k in dense),
        *(
            Job(f"groups-ids-{groups}", partial(_polars, groups, 3, True))
            for groups in (100, 400_000)
        ),
        *(Job(f"groups-{name}", partial(_cliff, *case)) for name, case in cliffs.items()),
    ]
