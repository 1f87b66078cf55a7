"""`kth` and all quantiles of input as users hold it."""

import datetime
import itertools
from decimal import Decimal

import arrays
import numpy as np
import pytest
from oracle import assert_same_quantiles

import ctopk

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

NUMBERS = [7, None, 2, 9, 2, None, 30, 4]
HOLDERS = {
    "list": list,
    "objects": lambda values: np.array(values, object),
    "pandas": lambda values: pd.Series(values, dtype=object).convert_dtypes(),
    "polars": pl.Series,
    "arrow": pa.array,
    "chunks": lambda values: pa.chunked_array([pa.array(values)[:3], pa.array(values)[3:]]),
    "dictionary": lambda values: pa.array(values).dictionary_encode(),
}
KINDS = {
    "integers": int,
    "floats": lambda number: number / 4,
    "decimals": lambda number: Decimal(number) / 4,
    "wide decimals": lambda number: Decimal(number * 10**20),
    "dates": lambda number: datetime.date(2024, 1, number),
    "times of day": lambda number: datetime.time(3, number),
    "text": lambda number: f"{number:02}",
}


def column(holder, kind, numbers=NUMBERS):
    return HOLDERS[holder]([None if number is None else KINDS[kind](number) for number in numbers])


def assert_last_of_topk(a, k, axis=-1, **options):
    got, (values, indices) = ctopk.kth(a, k, axis, **options), ctopk.topk(a, k, axis, **options)
    last = (slice(None),) * ((axis or 0) % indices.ndim) + (-1,)
    assert repr(got) == repr(ctopk.TopK(values[last], indices[last]))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("holder", HOLDERS)
def test_kth_is_the_last_entry_of_topk(holder, kind):
    a, some = column(holder, kind), np.arange(len(NUMBERS)) % 4 != 3
    for k, largest, nan, where in itertools.product(
        (1, 4, 5, 7, 8), (True, False), ("greatest", "omit"), (None, some)
    ):
        assert_last_of_topk(a, k, largest=largest, nan=nan, where=where)


@pytest.mark.parametrize("kind", ["text", "decimals", "dates"])
def test_kth_of_a_long_column_with_a_small_k(kind):
    numbers = arrays.seeded(kind).integers(1, 29, 5000).tolist()
    for k in (3, 200, 2500):
        assert_last_of_topk(column("polars", kind, [None, *numbers]), k)


@pytest.mark.parametrize("axis", [0, 1, None])
@pytest.mark.parametrize("nan", ["greatest", "last", "omit"])
def test_kth_of_a_frame_with_nulls_and_nan(axis, nan):
    frame = pl.DataFrame({"a": [1.0, None, np.nan], "b": [None, None, 2.0], "c": [np.nan, 5, None]})
    for k, largest in itertools.product((1, 2, 3), (True, False)):
        assert_last_of_topk(frame, k, axis, largest=largest, nan=nan)
        assert_last_of_topk(pl.DataFrame({"a": [1, None, 3], "b": [None, 4, 4], "c": 0}), k, axis)


@pytest.mark.parametrize(
    ("kind", "median", "quantile"),
    [
        ("integers", 5.5, 19.5),
        ("floats", 1.375, 4.875),
        ("decimals", Decimal("1.375"), Decimal("4.875")),
        ("wide decimals", Decimal("5.5E20"), Decimal("19.5E20")),
        ("dates", np.datetime64("2024-01-06"), np.datetime64("2024-01-20")),
        ("times of day", datetime.time(3, 5, 30), datetime.time(3, 19, 30)),
    ],
)
@pytest.mark.parametrize("holder", HOLDERS)
def test_nulls_do_not_count(holder, kind, median, quantile):
    a = column(holder, kind)
    assert ctopk.median(a) == median
    assert list(ctopk.quantile(a, [0.9, 0.5])) == [quantile, median]
    assert ctopk.quantile(a, 0.9, method="higher") == ctopk.kth(a, 1).values
    assert ctopk.median(a, where=np.arange(8) < 4) == ctopk.kth(a, 3).values
    nothing = ctopk.median(a, where=False)
    assert nothing != nothing


def assert_windows_and_groups_are_quantiles(a, q=(0.5, 0.2), **options):
    """The column starts with a value, and has no three nulls in a row."""
    rows = np.arange(len(a))
    windows = [(i - 3 < rows) & (rows <= i) for i in rows]
    for got, masks in (
        (ctopk.rolling_quantile(a, 3, q, min_count=1, **options), windows),
        (ctopk.group_quantile(a, rows // 4, q, **options).values, [rows < 4, rows >= 4]),
    ):
        right = [ctopk.quantile(a, q, where=where, **options) for where in masks]
        assert_same_quantiles(got, np.stack(right, 1))


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "text"])
@pytest.mark.parametrize("holder", HOLDERS)
def test_windows_and_groups(holder, kind):
    a = column(holder, kind)
    for method in ("linear", arrays.pick(arrays.seeded(holder, kind), arrays.METHODS)):
        assert_windows_and_groups_are_quantiles(a, method=method)
    medians = ctopk.rolling_quantile(a, 2)
    assert np.flatnonzero(medians == medians).tolist() == [3, 4, 7]
    assert ctopk.group_quantile(a, [0, 1, 0, 0, 2, 1, 2, 2]).labels.tolist() == [0, 2]


def test_windows_of_masked_arrays_and_frames():
    a = np.ma.array([[4, 1], [9, 3], [2, 8], [6, 5]], mask=[[0, 0], [1, 0], [0, 0], [0, 1]])
    columns = {"x": a[:, 0].tolist(), "y": a[:, 1].tolist()}
    frames = pd.DataFrame(columns), pd.DataFrame(columns, dtype="Int64"), pl.DataFrame(columns)
    for held in a, *frames, pa.table(columns):
        got = ctopk.rolling_quantile(held, 3, axis=0, min_count=2)
        assert type(got) is np.ndarray
        np.testing.assert_array_equal(got, [[np.nan, np.nan], [np.nan, 2], [3, 3], [4, 5.5]])


@pytest.mark.parametrize("holder", [*HOLDERS, "numpy"])
def test_text_has_no_median(holder):
    a = np.array(["b", "a"]) if holder == "numpy" else column(holder, "text")
    with pytest.raises(TypeError, match=r"text and bytes have no quantiles; ctopk\.kth"):
        ctopk.median(a)


def test_nan_is_no_null():
    for a in (pl.Series([1.0, None, np.nan, 2.0]), [Decimal(1), None, Decimal("NaN"), Decimal(2)]):
        found = ctopk.median(a)
        assert found != found and ctopk.median(a, nan="omit") == 1.5


def test_categories_count_as_their_values():
    assert ctopk.median(pd.Categorical([10, None, 40], [40, 10, 20])) == 25
    assert ctopk.median(pd.Categorical([10, None, 40], [10, 20, 40], ordered=True)) == 25
    with pytest.raises(TypeError, match="categories in an order of their own"):
        ctopk.median(pd.Categorical([10, 40], [40, 10], ordered=True))
    with pytest.raises(TypeError, match="text and bytes have no quantiles"):
        ctopk.median(pd.Categorical(["a", "b"], ordered=True))


GRADES = ["low", "mid", "high"]


@pytest.mark.parametrize("levels", [GRADES, sorted(GRADES), [30, 10, 20]], ids=str)
def test_ordered_categories_have_the_quantiles_that_pick_an_element(levels):
    codes = [0, 2, None, 1, 1, 2, 2]
    items = [None if code is None else levels[code] for code in codes]
    categorical = pd.Categorical(items, levels, ordered=True)
    columns = [categorical, pd.Series(categorical), pa.array(categorical)]
    if isinstance(levels[0], str):
        columns.append(pl.Series(items, dtype=pl.Enum(levels)))
    for a, method in itertools.product(columns, arrays.PICKING):
        right = ctopk.quantile(codes, [1, 0.1, 0.5], method=method)
        assert ctopk.quantile(a, [1, 0.1, 0.5], method=method).tolist() == [
            levels[i] for i in right
        ]
        assert ctopk.quantile(a, 0.5, method=method) == levels[right[2]]
        assert_windows_and_groups_are_quantiles(a, method=method)
    for a, method in itertools.product(columns, set(arrays.METHODS) - set(arrays.PICKING)):
        for function, argument in (
            (ctopk.quantile, 0.3),
            (ctopk.rolling_quantile, 2),
            (ctopk.group_quantile, [0] * 7),
        ):
            with pytest.raises(TypeError, match=r'method.*"lower", "higher"'):
                function(a, argument, method=method)


def test_bins_and_frames_of_ordered_categories():
    bins = pd.cut(pd.Series([1, 25, 12, None]), [0, 10, 20, 30])
    assert ctopk.quantile(bins, 0.5, method="lower") == pd.Interval(10, 20)
    frame = pd.DataFrame({"a": ["high", "low", "mid"], "b": None})
    frame = frame.astype(pd.CategoricalDtype(GRADES, ordered=True))
    assert repr(ctopk.quantile(frame, 0.5, 0, method="higher").tolist()) == "['mid', nan]"


def test_frames_give_a_median_for_each_column():
    frame = pd.DataFrame({"a": [1, None, 4], "b": [0.5, 2, 9], "c": None}).convert_dtypes()
    for held in (frame, pa.table(frame)):
        assert np.array_equal(ctopk.median(held, 0), [2.5, 2, np.nan], equal_nan=True)
    prices = pl.DataFrame({"a": [Decimal("1.5"), None], "b": [Decimal("0.25"), Decimal("0.75")]})
    assert ctopk.median(prices, 0).tolist() == [Decimal("1.5"), Decimal("0.5")]


def test_times_with_a_zone_come_back_in_utc():
    times = pd.Series(pd.to_datetime(["2024-01-01 09:00", "2024-01-01 11:00"]))
    assert ctopk.median(times.dt.tz_localize("Etc/GMT-9")) == np.datetime64("2024-01-01T01:00")


def test_q_and_where_may_be_columns():
    a = pd.Series([1, 2, 3, 100])
    assert ctopk.quantile(a, pl.Series([1, 0.5], strict=False), where=a < 9).tolist() == [3, 2]


def test_tensors():
    torch = pytest.importorskip("torch")
    x = torch.tensor([[4.0, 1, 2, 8], [0, 3, 3, 1]], requires_grad=True)
    for tensor in (x, x.bfloat16(), x.T.contiguous().T):
        assert ctopk.median(tensor, 1).tolist() == [3, 2]
        assert ctopk.quantile(tensor, 0.25, 1).tolist() == [1.75, 0.75]
        found = ctopk.kth(tensor, 2, largest=False)
        assert found.values.tolist() == torch.kthvalue(x, 2).values.tolist()
        assert found.indices.tolist() == [2, 3]
        assert ctopk.rolling_quantile(tensor, 2, min_count=1)[0].tolist() == [4, 2.5, 1.5, 5]
        assert ctopk.group_quantile(tensor[0], tensor[1]).values.tolist() == [4, 8, 1.5]
