"""Runs every cell of the table in docs/api.md that compares the functions."""

import inspect
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

import ctopk

MANUAL = Path(__file__).resolve().parents[2] / "docs" / "api.md"
N = 3
PLAIN = np.array([1.0, 3.0, 2.0])
MASKED = np.ma.array(PLAIN, mask=[False, True, False])
WITH_NAN = np.array([1.0, np.nan, 2.0])
WITH_NULL = [1.0, None, 2.0]

# For each heading: the input, k, and the indices that each phrase of a cell promises.
COLUMNS = {
    "k = 0": (PLAIN, 0, {"Empty": [], "Takes all": [1, 2, 0]}),
    "k above n": (PLAIN, N + 1, {"Takes all": [1, 2, 0]}),
    "Masked entries leave fewer than k": (MASKED, N, {"Padded": [2, 0, N], "Shorter": [2, 0]}),
    "NaN by default": (WITH_NAN, N, {"Greatest": [1, 2, 0], "Last": [2, 0, 1]}),
    "Nulls": (WITH_NULL, N, {"Last": [2, 0, 1]}),
}
MEDIANS = {"Uses the rest": 1.5, "Left out": 1.5, "Gives NaN": np.nan}
ERRORS = {"`ValueError`": ValueError, "`TypeError`": TypeError}
NAN_RULES = ["greatest", "last", "propagate", "omit"]
PACKAGES = {
    "sparse.topk": "scipy.sparse",
    "dask.topk": "dask.array",
    "dask.quantile": "dask.array",
    "torch.topk": "torch",
}


def accumulate(a, k, **options):
    best = ctopk.Accumulator(k, **options)
    best.push(a)
    return best.result().indices


def frame_rows(a, k, **options):
    return ctopk.frame.topk({"a": a, "row": np.arange(N)}, k, "a", **options)["row"]


def drawn_tokens(a, k):
    """Every token that can be drawn. A higher uniform number draws a worse one."""
    draws = [ctopk.sample(a, k=k, uniform=u) for u in np.linspace(0, 0.99, 100)]
    return list(dict.fromkeys(draws))


def stored_columns(a, k, **options):
    """The columns in the order in which a growing k admits them."""
    matrix = pytest.importorskip("scipy.sparse").csr_array(a[None])
    kept = [ctopk.sparse.topk(matrix, j, **options).indices for j in range(k + 1)]
    return list(dict.fromkeys(np.concatenate(kept)))


def tensor_indices(a, k):
    return ctopk.torch.topk(pytest.importorskip("torch").tensor(a), k).indices


CALLS = {
    "topk": lambda a, k, **options: ctopk.topk(a, k, **options).indices,
    "argsort": lambda a, k, **options: ctopk.argsort(a, descending=True, **options),
    "kth": lambda a, k, **options: ctopk.kth(a, k, **options).indices,
    "quantile": lambda a, k, **options: ctopk.quantile(a, 0.5, **options),
    "median": lambda a, k, **options: ctopk.median(a, **options),
    "rolling_quantile": lambda a, k, **options: ctopk.rolling_quantile(
        a, N, min_count=1, **options
    )[-1],
    "group_quantile": lambda a, k, **options: ctopk.group_quantile(a, [7] * N, **options).values[0],
    "segment_topk": lambda a, k, **options: ctopk.segment_topk(a, [0, N], k, **options).indices,
    "group_topk": lambda a, k, **options: ctopk.group_topk(a, [7] * N, k, **options).indices,
    "frame.topk": frame_rows,
    "frame.argtopk": lambda a, k, **options: ctopk.frame.argtopk({"a": a}, k, "a", **options),
    "top_p": lambda a, k: ctopk.top_p(a, 1, k=k).indices,
    "sample": drawn_tokens,
    "Accumulator": accumulate,
    "sparse.topk": stored_columns,
    "dask.topk": lambda a, k, **options: ctopk.dask.topk(a, k, **options).indices.compute(),
    "dask.quantile": lambda a, k, **options: ctopk.dask.quantile(a, 0.5, 0, **options).compute(),
    "torch.topk": tensor_indices,
    "compat.top_k": lambda a, k: ctopk.compat.top_k(a, k).indices,
}


def read_table():
    """Return each function's cells by their headings."""
    text = MANUAL.read_text(encoding="utf-8")
    section = text.split("## How the functions compare")[1].split("\n## ")[0]
    headings, *rows = (line.split(" | ") for line in re.findall(r"(?m)^\| (.*) \|$", section))
    return {
        name: dict(zip(headings[1:], cells, strict=True))
        for names, *cells in rows
        for name in re.findall(r"`(.+?)`", names)
    }


TABLE = read_table()


def parameters_of(name):
    return inspect.signature(pkgutil.resolve_name(f"ctopk:{name}")).parameters


@pytest.fixture(params=TABLE)
def name(request):
    pytest.importorskip(PACKAGES.get(request.param, "numpy"))
    return request.param


def test_the_table_has_every_function_and_heading():
    assert TABLE.keys() == CALLS.keys()
    assert TABLE["topk"].keys() == {*COLUMNS, "`nan=` takes"}


@pytest.mark.parametrize("heading", COLUMNS)
def test_cell(name, heading):
    cell, call = TABLE[name][heading], CALLS[name]
    a, k, promises = COLUMNS[heading]
    if cell == "n/a" and heading.startswith("k "):
        assert "k" not in parameters_of(name)
    elif cell == "n/a":  # sparse matrices and tensors have neither masks nor nulls
        assert name in ("sparse.topk", "torch.topk") and "where" not in parameters_of(name)
    elif cell in ERRORS:
        with pytest.raises(ERRORS[cell], match=r"k must be|masked entries|nulls|NaN"):
            call(a, k)
    elif cell == "NaN below `min_count`":
        assert call(a, k) == 1.5 and np.isnan(ctopk.rolling_quantile(a, N)[-1])
    elif name.endswith(("quantile", "median")):
        np.testing.assert_equal(call(a, k), MEDIANS[cell])
    elif name == "kth":
        assert call(a, k) == promises[cell][-1]
    else:
        assert [int(index) for index in call(a, k)] == promises[cell]


def test_the_nan_rules_that_it_takes(name):
    cell = TABLE[name]["`nan=` takes"]
    if cell == "n/a":
        assert "nan" not in parameters_of(name)
        return
    taken = []
    for rule in NAN_RULES:
        try:
            CALLS[name](WITH_NAN, N, nan=rule)
        except ValueError as error:
            assert "nan must be" in str(error)
        else:
            taken.append(rule)
    assert ", ".join(taken) == cell


@pytest.mark.parametrize(
    "name",
    [name for name, cells in TABLE.items() if "omit" in cells["`nan=` takes"]],
    indirect=True,
)
def test_where_and_omit_act_as_masked_entries_do(name):
    call = CALLS[name]
    if name != "dask.quantile":  # which has no where
        np.testing.assert_equal(call(PLAIN, N, where=~MASKED.mask), call(MASKED, N))
    np.testing.assert_equal(call(WITH_NAN, N, nan="omit"), call(MASKED, N))


def test_when_nothing_competes():
    hidden = np.ma.array(PLAIN, mask=True)
    for name in ("top_p", "sample"):
        with pytest.raises(ValueError, match="no token that competes"):
            CALLS[name](hidden, N)
    assert ctopk.group_topk(hidden, [7] * N, N).labels.size == 0
    assert ctopk.group_quantile(hidden, [7] * N).labels.size == 0
    assert np.isnan(ctopk.quantile(hidden, 0.5))
    assert np.isnan(ctopk.rolling_quantile(hidden, 1)).all()


@pytest.mark.parametrize("name", ["Accumulator", "dask.topk"], indirect=True)
def test_nulls_that_can_be_stored_as_nan(name):
    assert CALLS[name](WITH_NULL, N, nan="last").tolist() == [2, 0, 1]
