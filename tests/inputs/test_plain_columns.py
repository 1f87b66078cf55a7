"""Columns that the extension opens by itself, and the results that columns give."""

import sys
from pathlib import Path

import numpy as np
import pytest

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
    files, package = [], Path(ctopk.__file__).parent
    for column in COLUMNS[library](pytest.importorskip(library)):
        sys.setprofile(lambda frame, *_: files.append(frame.f_code.co_filename))
        try:
            best, order = ctopk.topk(column, 2), ctopk.argsort(column, descending=True)
        finally:
            sys.setprofile(None)
        assert best.indices.tolist() == [1, 0] and order.tolist() == [1, 0, 2]
        assert not [file for file in files if Path(file).is_relative_to(package)], column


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
        ]
        assert all(result.flags.writeable for result in results), column
