"""What `by`, `per` and `where` may be besides the names of columns."""

import numpy as np
import pytest

import ctopk
from ctopk.frame import argtopk, topk

pa = pytest.importorskip("pyarrow")
pc = pytest.importorskip("pyarrow.compute")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")

SHOPS = {"zone": list("snsnn"), "units": [4, 9, 3, 2, 7], "cost": [1, 8, 1, 9, 2]}
ZONES, MARGINS = SHOPS["zone"], np.subtract(SHOPS["units"], SHOPS["cost"])
MAKERS = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "table": pa.table,
    "batch": pa.record_batch,
    "dict": dict,
    "reader": lambda columns: pa.table(columns).to_reader(2),
}
COLUMNS = [np.array, pd.Series, pd.Index, pl.Series, pa.array, lambda items: [list(items)]]


def units(frame):
    return np.asarray(frame["units"]).tolist()


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_columns_of_the_frames_length(make):
    for hold in COLUMNS:
        assert units(topk(make(SHOPS), 1, hold(MARGINS), per=hold(ZONES))) == [7, 4]
    by = [pa.array(ZONES), "units"]
    assert units(topk(make(SHOPS), 3, by, [True, False], where=MARGINS > 0)) == [3, 4, 7]
    for length in (4, 6):
        with pytest.raises(ValueError, match=f"per has {length} rows, but the"):
            topk(make(SHOPS), 1, "units", per=np.arange(length))


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_function_sees_the_whole_frame(make):
    def is_cheap(frame):
        cost = np.asarray(frame["cost"])
        return cost < cost.mean()

    assert units(topk(make(SHOPS), 9, "units", where=is_cheap)) == [7, 4, 3]
    assert units(topk(make(SHOPS), 9, -MARGINS, where=is_cheap)) == [3, 4, 7]


def test_polars_expressions():
    frame, margin = pl.DataFrame(SHOPS), pl.col("units") - pl.col("cost")
    assert argtopk(frame, 1, margin, per=pl.col("zone") == "n").tolist() == [0, 4]
    assert argtopk(frame, 9, ["zone", margin], where=margin > margin.mean()).tolist() == [
        0,
        2,
        4,
        1,
    ]
    assert argtopk(frame, 1, "units", where=lambda _: margin < 0).tolist() == [3]
    assert argtopk(frame, 1, "units", where=pl.lit(True)).tolist() == [1]
    for largest, right in (False, [2, 0]), ([False], [2, 0]), ([False, True], [0, 2]):
        assert argtopk(frame, 2, pl.col("cost", "units"), largest).tolist() == right
    with pytest.raises(ValueError, match="by has 2 rows, but the frame has 5"):
        argtopk(frame, 1, pl.col("zone").unique())
    with pytest.raises(ValueError, match="where stands for 2 columns"):
        argtopk(frame, 1, "units", where=pl.col("units", "cost") > 3)
    for other in (pd.DataFrame(SHOPS), SHOPS, pa.table(SHOPS)):
        with pytest.raises(TypeError, match="by is an expression of polars"):
            argtopk(other, 1, margin)


@pytest.mark.parametrize("name", ["table", "batch", "reader", "pandas"])
def test_the_expressions_of_arrow_and_pandas(name):
    if name == "pandas" and not hasattr(pd, "col"):
        pytest.skip("not applicable: this pandas has no expressions")
    column = pd.col if name == "pandas" else pc.field
    margin = column("units") - column("cost")
    best = topk(MAKERS[name](SHOPS), 1, margin, False, per="zone", where=column("cost") < 9)
    assert units(best) == [9, 3] and best.shape == (2, 3)


def test_an_arrow_expression_keeps_the_order_of_many_chunks():
    table = pa.Table.from_batches(pa.table({"x": np.arange(300_000)}).to_batches(7000))
    rows = argtopk(table, None, pc.field("x") * 2, where=pc.field("x") > 9)
    assert np.array_equal(rows, np.arange(299_999, 9, -1))


def test_levels_of_the_index():
    frame = pd.DataFrame(SHOPS)
    for index in ("zone", ["zone", "cost"]):
        assert argtopk(frame.set_index(index), 1, "units", per="zone").tolist() == [1, 0]
    assert argtopk(frame.set_index(["zone", "cost"]), 2, ["cost", "units"]).tolist() == [3, 1]
    both = frame.set_index(pd.Index(MARGINS, name="units"))
    assert argtopk(both, 1, "units").tolist() == [1]
    frame.index = pd.MultiIndex(
        [[2**60, 2**60 + 1], [0]], [[0, -1, 1, 0, -1], [0] * 5], names=[7, 0]
    )
    assert argtopk(frame, 9, 7, nan="greatest").tolist() == [2, 0, 3, 1, 4]
    sizes = pd.Categorical(ZONES, ["s", "n"], ordered=True)
    frame.index = pd.MultiIndex.from_arrays([sizes, MARGINS], names=["size", "margin"])
    assert argtopk(frame, 1, "margin", per="size").tolist() == [0, 4]
    with pytest.raises(ValueError, match="2 levels of the index have the name 'x'"):
        argtopk(frame.rename_axis(["x", "x"]), 1, "x")


def test_the_first_level_of_the_columns():
    frame = pd.DataFrame(SHOPS).groupby("zone").agg({"units": "sum", "cost": ["min", "max"]})
    for held in (frame, frame.reset_index()):
        assert argtopk(held, 1, "units").tolist() == argtopk(held, 1, "cost").tolist() == [0]
        assert argtopk(held, 2, ["zone", "cost"], [True, False]).tolist() == [1, 0]


def test_an_index_is_names_only_if_it_names_each_column_once():
    square = pd.DataFrame([[3, 0, 0], [1, 0, 0], [2, 0, 0]])
    assert argtopk(square, 3, square.columns).tolist() == [0, 2, 1]
    assert argtopk(square, 3, square.index).tolist() == [2, 1, 0]
    assert argtopk(square, 1, 0, per=square.index % 2).tolist() == [0, 1]


def test_finding_many_keys_does_not_compare_each_with_all_names():
    class Name(str):
        uses = 0

        def __hash__(self):
            Name.uses += 1
            return super().__hash__()

    frame = {Name(i): np.array([0, int(i == 1999)]) for i in range(2000)}
    assert ctopk.frame.argtopk(frame, 1, list(frame)).tolist() == [1]
    assert Name.uses < 20 * len(frame)
