"""Columns that the extension opens by itself, and the results that columns give."""

import itertools

import numpy as np
import pytest
from arrays import seeded
from calls import python_calls
from carriers import draw, expected

import ctopk
from ctopk.compat import top_k

COLUMNS = {
    "pandas": lambda pd: [pd.Series([2, 3, 1]), pd.Series([2.0, 3.0, np.nan])],
    "polars": lambda pl: [
        pl.Series(items) for items in ([2, 3, 1], [2, 3, None], ["a", "b", None])
    ],
    "pyarrow": lambda pa: [
        pa.array([2, 3, 1]),
        pa.array([9.0, 2.0, 3.0, None])[1:],
        pa.array([2, 3, None], pa.timestamp("s", "UTC")),
        pa.chunked_array([[2], [], [3, 1]], pa.int8()),
        pa.chunked_array([["a"], ["b", None]]),
        pa.array([b"a", b"b", b""], pa.binary_view()),
    ],
    "torch": lambda torch: [torch.tensor([2, 3, 1]), torch.tensor([2.0, 3.0, 1.0])],
}


@pytest.mark.parametrize("library", COLUMNS)
def test_they_run_none_of_the_packages_python_code(library):
    for column in COLUMNS[library](pytest.importorskip(library)):
        with python_calls() as calls:
            best, order = ctopk.topk(column, 2), ctopk.argsort(column, descending=True)
        assert best.indices.tolist() == [1, 0] and order.tolist() == [1, 0, 2]
        assert calls == [], column


@pytest.mark.parametrize("library", COLUMNS)
def test_nor_do_their_ranks(library):
    column = COLUMNS[library](pytest.importorskip(library))[0]
    with python_calls() as calls:
        ranks = ctopk.median(column), ctopk.quantile(column, 0.75), *ctopk.kth(column, 1)
    assert ranks == (2, 2.5, 3, 1) and calls == []


@pytest.mark.parametrize("nan", ["greatest", "last", "omit"])
@pytest.mark.parametrize("largest", [True, False])
def test_a_large_k_among_nulls(largest, nan):
    """The first k leaves the nulls out of the result, and the second does not."""
    pa, rng, n = pytest.importorskip("pyarrow"), seeded(), 60_000
    items = draw(rng, [*map(float, range(300)), np.nan], n, 0.2)
    column = pa.array(items)
    for k, where in itertools.product([n // 3, n - 9], [None, rng.random(n) < 0.7]):
        best = ctopk.topk(column, k, largest=largest, nan=nan, where=where)
        rows = expected(items, k, largest, nan, where)
        assert best.indices.tolist() == rows
        some = rows[: n // 3]
        np.testing.assert_array_equal(best.values[: n // 3], [items[row] for row in some])


@pytest.mark.parametrize("library", COLUMNS)
def test_results_can_be_written_to(library):
    for column in COLUMNS[library](pytest.importorskip(library)):
        results = [
            *ctopk.topk(column, 2),
            *ctopk.topk(column, 3, where=[True, False, False]),
            *top_k(column, 2),
            *ctopk.segment_topk(column, [0, 3], 2),
            *ctopk.group_topk(column, column, 2),
            ctopk.argsort(column),
            *ctopk.group_quantile([1, 2, 3], column),
        ]
        assert all(result.flags.writeable for result in results), column
