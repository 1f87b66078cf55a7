"""The Dask and torch integrations, against the functions that they replace."""

import importlib
from functools import partial
from typing import Any

import numpy as np

from ... import oracle, race
from ...cases import Case, make_input
from ...contest import numpy_both_ways
from ...report import Job, Row
from ...settings import BenchError


def _argtopk(lazy: Any, k: int) -> Any:
    return lazy.argtopk(k).compute(scheduler="synchronous")


def _dask(case: Case, chunks: tuple[int, ...], deadline: float) -> Row:
    dask = importlib.import_module("dask")
    da = importlib.import_module("dask.array")
    topk = importlib.import_module("ctopk.dask").topk
    x = make_input(case)
    answer = oracle.solve(x, case)
    lazy = da.from_array(x, chunks)

    def ours() -> Any:
        return dask.compute(*topk(lazy, case.k), scheduler="synchronous")

    theirs = partial(_argtopk, lazy, case.k)
    oracle.require_identical("ctopk.dask.topk", ours(), answer)
    if not oracle.peer_is_right(x, case.axis, None, theirs(), answer.values):
        raise BenchError("dask.array.argtopk found different values")
    label = f"{case.label}, {lazy.npartitions} chunks"
    return race.lead(ours, numpy_both_ways("argtopk", theirs), deadline) | {"label": label}


def _torch(case: Case, deadline: float) -> Row:
    from ...peers.with_torch import array_of, tensor_of  # torch is optional

    x = make_input(case)
    answer = oracle.solve(x, case)
    tensor = tensor_of(x)
    ours = partial(importlib.import_module("ctopk.torch").topk, tensor, case.k)
    theirs = partial(importlib.import_module("torch").topk, tensor, case.k)
    right = answer.values.astype(np.float32), answer.indices
    oracle.require_identical("ctopk.torch.topk", map(array_of, ours()), right)
    if not oracle.same_values(array_of(theirs().values), answer.values):
        raise BenchError("torch.topk found different values")
    return race.lead(ours, {"torch.topk": theirs}, deadline) | {"label": case.label}


def jobs() -> list[Job]:
    """List the integrations. Both sides of a Dask row build their graph and run it inline."""
    return [
        Job("dask-1d", partial(_dask, Case((10_000_000,), 100), (1_000_000,))),
        Job("dask-2d", partial(_dask, Case((32, 400_000), 10), (32, 50_000))),
        Job("torch-bf16", partial(_torch, Case((32, 151_936), 50, dtype="bfloat16"))),
        Job("torch-one-token", partial(_torch, Case((1, 64), 4))),
    ]
