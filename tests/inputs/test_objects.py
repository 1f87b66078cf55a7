"""Lists and arrays of Python objects, which are read as a column of their kind."""

import datetime as dt
import enum
import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

import ctopk
from ctopk.compat import top_k

BIG = 2**60  # float64 steps by 256 here
EAST = dt.timezone(dt.timedelta(hours=9))
NOON = dt.datetime(2024, 5, 1, 12)
Size = enum.IntEnum("Size", "small large")

# A low and a high value, and the dtype that they come back in.
PAIRS = [
    (1.5, 3.0, "f8"),
    (BIG, BIG + 1, "i8"),
    (5, 2**63 + 1, "u8"),
    (float(BIG), BIG + 1, "i8"),
    (np.float32(1), np.float32(2), "f4"),
    (False, True, "?"),
    (Size.small, Size.large, "i8"),
    (dt.date.min, dt.date.max, "M8[D]"),
    (dt.datetime.min, dt.datetime.max, "M8[us]"),
    (NOON.date(), NOON, "M8[us]"),
    (NOON.replace(hour=20, tzinfo=EAST), NOON.replace(tzinfo=dt.timezone.utc), "M8[us]"),
    (np.datetime64("1970-01-01"), np.datetime64(1, "ns"), "M8[ns]"),
    (dt.timedelta(days=-1), dt.timedelta(microseconds=1), "m8[us]"),
    (np.timedelta64(1, "ns"), dt.timedelta(microseconds=1), "m8[ns]"),
    (dt.time(1), dt.time(1, 0, 0, 1), "O"),
    (Decimal(BIG), Decimal(f"{BIG}.{'0' * 90}1"), "O"),
    (Decimal("-Infinity"), 2, "O"),
    ("Z", "a", "O"),
    (b"", b"\0", "O"),
]


@pytest.mark.parametrize(("low", "high", "dtype"), PAIRS, ids=repr)
@pytest.mark.parametrize("carrier", [list, tuple, lambda items: np.array(items, object)])
def test_none_is_a_null(carrier, low, high, dtype):
    column = carrier([low, None, high, low])
    values, indices = ctopk.topk(column, 4)
    assert indices.tolist() == [2, 0, 3, 1] and values.dtype == dtype
    assert values[3] is np.ma.masked or values[3] != values[3]
    assert ctopk.argsort(column).tolist() == [0, 3, 2, 1]
    assert ctopk.topk(column, 4, nan="omit").indices.tolist() == [2, 0, 3, 4]
    assert ctopk.segment_topk(column, [0, 2, 4], 2).indices.tolist() == [0, 1, 2, 3]
    labels = ctopk.group_topk(range(4), column, 1).labels
    assert labels[0] is low and labels[1] is high and len(labels) == 2
    (best,) = top_k(column, 1).values.tolist()
    assert best == high and type(best) is type(high)


def test_the_values_are_exact():
    assert ctopk.topk([BIG + 1, None], 1).values.tolist() == [BIG + 1]
    assert ctopk.topk([dt.date.max, None], 1).values.tolist() == [dt.date.max]
    assert ctopk.topk([NOON.replace(tzinfo=EAST)], 1).values.tolist() == [NOON.replace(hour=3)]
    equal = [Decimal("1.0"), Decimal("1.00"), 1]
    assert list(map(str, ctopk.topk(equal, 3).values)) == ["1.0", "1.00", "1"]


def test_nan_is_a_value_among_numbers_and_otherwise_a_null():
    for nan, one in [(math.nan, 1.0), (Decimal("NaN"), Decimal(1)), (Decimal("sNaN"), Decimal(1))]:
        assert ctopk.topk([None, one, nan], 3).indices.tolist() == [2, 1, 0]
        assert ctopk.topk([None, one, nan], 3, nan="last").indices.tolist() == [1, 0, 2]
        assert ctopk.topk([None, one, nan], 2, nan="omit").indices.tolist() == [1, 3]
    for item in ("text", NOON, Decimal(1)):
        assert ctopk.topk([math.nan, item], 2).indices.tolist() == [1, 0]


def test_pandas_scalars():
    pd = pytest.importorskip("pandas")
    tick = pd.Timedelta(1, "ns")
    for first in (pd.Timestamp(NOON), pd.Timestamp(NOON, tz="Asia/Tokyo"), pd.Timedelta(1, "D")):
        column = pd.Series([first, pd.NaT, first + tick, pd.NA], dtype=object)
        assert ctopk.topk(column, 4).indices.tolist() == [2, 0, 1, 3]
    assert ctopk.argsort([pd.Timestamp(NOON) + tick, NOON]).tolist() == [1, 0]


def test_the_hour_that_comes_twice():
    zoneinfo = pytest.importorskip("dateutil.tz")
    early = dt.datetime(2021, 11, 7, 1, 45, tzinfo=zoneinfo.gettz("America/New_York"))
    assert ctopk.argsort([early.replace(minute=15, fold=1), early]).tolist() == [1, 0]


def test_nested_lists_of_numbers_and_masked_objects():
    assert ctopk.topk([[1, None], [2, 3]], 2).values.tolist() == [[1, None], [3, 2]]
    masked = np.ma.array(["a", 5, None, "b"], mask=[0, 1, 0, 0], dtype=object)
    assert ctopk.topk(masked, 4).indices.tolist() == [3, 0, 2, 4]
    assert ctopk.argsort([None, None]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("items", "message"),
    [
        (["1", 2], r"no one dtype holds .*\(int, str\)"),
        (["a", b"a"], "no one dtype holds"),
        ([NOON, dt.timedelta(1)], "no one dtype holds"),
        ([BIG + 1, None, 0.5], "no one dtype holds"),
        ([dt.date.max, np.datetime64(1, "ns")], "no one dtype holds"),
        ([NOON, NOON.replace(tzinfo=EAST)], "with a zone"),
        ([NOON.date(), NOON.replace(tzinfo=EAST)], "with a zone"),
        ([dt.time(1, tzinfo=EAST)], "values of time"),
        ([dt.timedelta.max], "values of timedelta"),
        ([Fraction(1, 3)], "values of Fraction"),
        ([["a"], ["b"]], "as 1-D columns"),
    ],
    ids=lambda x: repr(x)[:40],
)
def test_what_is_no_column_of_one_kind_is_refused(items, message):
    with pytest.raises(TypeError, match=message):
        ctopk.topk(items, 1)


class PaddleTensor:
    """Paddle gives NumPy the bits of the floats that NumPy lacks."""

    def __init__(self, bits, dtype):
        self.bits, self.dtype = bits, dtype

    def __array__(self, dtype=None, copy=None):
        return self.bits


def test_floats_that_arrive_as_integers():
    bits = (np.float32([-2, 1, -1, 3]).view("u4") >> 16).astype("u2")
    values, indices = ctopk.topk(PaddleTensor(bits, "paddle.bfloat16"), 4)
    assert indices.tolist() == [3, 1, 2, 0] and values.tolist() == [3, 1, -1, -2]
    assert ctopk.topk(PaddleTensor(bits, "paddle.uint16"), 1).indices.tolist() == [0]
    with pytest.raises(TypeError, match="float8_e5m2 is not supported"):
        ctopk.topk(PaddleTensor(bits.astype("i1"), "paddle.float8_e5m2"), 1)
