"""A user's program, which test_typing.py both runs and hands to mypy."""

from collections import OrderedDict
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from typing_extensions import assert_type

import ctopk

doubles: NDArray[np.float64] = np.ones(6)
stack: NDArray[np.float32] = np.ones((3, 4), np.float32)
counts: NDArray[np.uint8] = np.ones(6, np.uint8)
days: NDArray[np.datetime64] = np.zeros(6, "M8[D]")
unknown: NDArray[Any] = np.ones((3, 4))

assert type(assert_type(ctopk.median(doubles), np.float64)) is np.float64
assert type(assert_type(ctopk.median(stack), np.float32)) is np.float32
assert type(assert_type(ctopk.median(counts), np.float64)) is np.float64
assert type(assert_type(ctopk.median(days), np.datetime64)) is np.datetime64
assert type(assert_type(ctopk.median([[1, 2], [3, 4]]), np.float64)) is np.float64
assert assert_type(ctopk.median(stack, axis=0), NDArray[Any]).shape == (4,)
assert assert_type(ctopk.median(unknown, (0,)), NDArray[Any]).shape == (4,)
assert assert_type(ctopk.median(stack, keepdims=True), NDArray[Any]).shape == (1, 1)
assert float(ctopk.median(unknown)) == float(ctopk.median(pl.Series([1]))) == 1
assert round(ctopk.median(doubles), 2) + float(ctopk.median(doubles, axis=0)) == 2

assert type(assert_type(ctopk.quantile(stack, 0.9), np.float32)) is np.float32
assert type(assert_type(ctopk.quantile(counts, 0.9), np.float64)) is np.float64
assert type(assert_type(ctopk.quantile(counts, 0.9, method="lower"), np.uint8)) is np.uint8
assert assert_type(ctopk.quantile(stack, 0.9, 1), NDArray[Any]).shape == (3,)
low, high = assert_type(ctopk.quantile(doubles, [0.1, 0.9]), NDArray[Any])
assert assert_type(ctopk.rolling_quantile(doubles, 3), NDArray[Any]).shape == (6,)
assert assert_type(ctopk.group_quantile(doubles, counts).values, NDArray[Any]).shape == (1,)

assert type(assert_type(ctopk.kth(stack, 2, None).values, np.float32)) is np.float32
assert type(assert_type(ctopk.kth(stack, 2, None).indices, np.int64)) is np.int64
assert assert_type(ctopk.kth(stack, 2, axis=0).indices, NDArray[np.int64]).shape == (4,)
assert round(ctopk.kth(doubles, 2).values) == [0, 1][ctopk.kth(doubles, 2).indices]
assert ctopk.kth(stack, 2).values[:, None].shape == (3, 1)

sales = {"price": [3, 9]}
mixed = {"price": range(2), "shop": ["a", "b"]}
records: NDArray[np.void] = np.zeros(2, [("price", "f8")])
assert type(assert_type(ctopk.frame.topk(sales, 1, "price"), dict[str, list[int]])) is dict
assert type(assert_type(ctopk.frame.topk(OrderedDict(mixed), 1, "price"), dict[str, Any])) is dict
assert assert_type(ctopk.frame.topk(records, 1, "price"), NDArray[np.void]).shape == (1,)
assert assert_type(ctopk.frame.topk(pl.DataFrame(sales), 1, "price"), pl.DataFrame).height == 1


class Table: ...


class Reader:
    """Arrow's, as its stubs have it."""

    def read_all(self) -> Table:
        return Table()


def only_checked(reader: Reader, untyped: Any, lazy: pl.LazyFrame) -> None:
    assert_type(ctopk.frame.topk(reader, 1, "price"), Table)
    assert_type(ctopk.frame.topk(untyped, 1, "price"), Any)
    # Under --strict, an ignore that is not needed is an error.
    ctopk.frame.topk(lazy, 1, "price")  # type: ignore[call-overload]
    ctopk.median(doubles).upper()  # type: ignore[attr-defined]
