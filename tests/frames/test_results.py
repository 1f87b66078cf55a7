"""What comes back from ctopk.frame, and what it says to a call that it cannot answer."""

import collections
import datetime
import types
from decimal import Decimal

import numpy as np
import pytest
from arrays import seeded

import ctopk
from ctopk.frame import argtopk, topk

pa = pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")

NAN = float("nan")
SALES = {"shop": ["b", None, "a", "b", None, "a"], "sales": [NAN, 4.0, 1.0, 3.0, 5.0, NAN]}
MAKERS = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "table": pa.table,
    "batch": pa.record_batch,
    "dict": dict,
}
every_maker = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)


@every_maker
def test_nan_comes_last_no_row_is_lost_and_k_may_exceed_the_rows(make):
    frame = make(SALES)
    assert argtopk(frame, 1, "sales", per="shop").tolist() == [2, 3, 4]
    assert argtopk(frame, 9, "sales", per="shop").tolist() == [2, 5, 3, 0, 4, 1]
    assert argtopk(frame, 10**30, "sales", False).tolist() == [2, 3, 1, 4, 0, 5]
    assert argtopk(frame, 9, "sales", nan="omit").tolist() == [4, 1, 3, 2]
    assert argtopk(frame, 3, "sales", nan="greatest").tolist() == (
        [4, 1, 3] if make is pd.DataFrame else [0, 5, 4]  # in pandas, NaN is a null
    )


def _many_types(n):
    rng = seeded(n)
    numbers = rng.integers(0, 50, n).tolist()
    words = [None if i % 7 == 0 else f"a text that is too long for a view {i}" for i in numbers]
    return pa.table(
        {
            "key": rng.permutation(n),
            "int": pa.array([i or None for i in numbers], pa.int8()),
            "text": words,
            "list": [[i] * (i % 3) for i in numbers],
            "struct": [{"x": i, "y": word} for i, word in zip(numbers, words, strict=True)],
            "zoned": pa.array(numbers, pa.timestamp("ms", "UTC")),
            "decimal": pa.array(map(Decimal, numbers), pa.decimal128(9, 1)),
            "category": pa.array(words).dictionary_encode(),
        },
        metadata={"source": "a test"},
    )


def _in_chunks(table):
    return pa.Table.from_batches(table.to_batches(table.num_rows // 7 + 1), table.schema)


@pytest.mark.parametrize("k", [0, 3, 500])
@pytest.mark.parametrize("chunked", [False, True])
def test_every_column_keeps_its_type_and_values(k, chunked):
    table = _in_chunks(_many_types(500)) if chunked else _many_types(500)
    rows = np.argsort(-table["key"].to_numpy())[:k]
    best = topk(table, k, "key")
    assert best.schema.equals(table.schema, check_metadata=True)
    assert best.to_pylist() == table.take(rows).to_pylist()

    frame = pl.from_arrow(table.drop(["category"]), rechunk=False)
    frame = frame.with_columns(category=pl.col("text").cast(pl.Categorical))
    best = topk(frame, k, "key")
    assert best.schema == frame.schema and best.rows() == [frame.row(i) for i in rows.tolist()]

    index = pd.MultiIndex.from_arrays([np.arange(500) % 3, np.arange(500) * 0.5], names=["i", "j"])
    on_arrow = table.drop(["category"]).to_pandas(types_mapper=pd.ArrowDtype)
    for frame in (table.to_pandas(), on_arrow.assign(objects=[[1]] * 500, plain=1.5)):
        frame.index, frame.columns.name, frame.attrs = index, "names", {"source": "a test"}
        best = topk(frame, k, "key")
        pd.testing.assert_frame_equal(best, frame.iloc[rows])
        assert best.attrs == frame.attrs


def test_ordered_categories_keep_their_order_across_chunks():
    def chunk(codes, sizes):
        return pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), sizes, ordered=True)

    sizes = pa.chunked_array([chunk([0, 1] * 50, ["M", "XL"]), chunk([0, 2], ["S", "M", "XL"])])
    best = topk(pa.table({"size": sizes}), 1, "size", per="size")
    assert best["size"].to_pylist() == ["S", "M", "XL"]
    assert topk(best, 3, "size")["size"].to_pylist() == ["XL", "M", "S"]


def test_a_mapping_gives_a_dict_of_columns_of_the_same_kinds():
    columns = {
        "list": [3, 1, 2],
        "tuple": ("x", None, 2.5),
        "array": np.array([[1, 2], [3, 4], [5, 6]], "u1"),
        "masked": np.ma.array([1, 2, 3], mask=[1, 0, 0]),
        "pandas": pd.Series([7, 8, 9], list("abc"), "Int8"),
        "polars": pl.Series([7, None, 9]),
        "arrow": pa.array(["p", "q", "r"]),
    }
    best = topk(types.MappingProxyType(columns), 2, "list")
    assert type(best) is dict and list(best) == list(columns)
    assert all(type(best[name]) is type(column) for name, column in columns.items())
    assert best["tuple"] == ("x", 2.5) and best["array"].tolist() == [[1, 2], [5, 6]]
    assert best["masked"].tolist() == [None, 3] and best["pandas"].to_dict() == {"a": 7, "c": 9}
    assert best["polars"].to_list() == [7, 9] and best["arrow"].to_pylist() == ["p", "r"]


def test_other_columns_of_a_mapping_come_back_as_arrays_with_their_masks():
    lazy = pytest.importorskip("dask.array").from_array(np.ma.array([1, 2, 3], mask=[1, 0, 0]))
    best = topk({"key": collections.deque([3, 1, 2]), "lazy": lazy}, 2, "key")
    assert best["key"].tolist() == [3, 2] and best["lazy"].tolist() == [None, 3]


def test_a_polars_column_of_objects_in_chunks_comes_along_or_is_refused():
    parts = [
        pl.DataFrame([pl.Series("x", [i, 9 - i]), pl.Series("o", [[i], [9 - i]], pl.Object)])
        for i in range(4)
    ]
    frame = pl.concat(parts, rechunk=False)
    for held in (frame, frame.to_dict()):
        if tuple(map(int, pl.__version__.split(".")[:2])) >= (1, 11):
            assert topk(held, 3, "x")["o"].to_list() == [[9], [8], [7]]
            continue
        with pytest.raises(TypeError, match=r"Object column 'o'.*upgrade it to 1\.11"):
            topk(held, 3, "x")


def test_records_keep_their_class_and_byte_order():
    records = np.array([(1, 2.5, "x"), (3, 0.5, "y"), (3, 1.5, "z")], ">i2,>f8,U1")[::-1]
    for held in (records, records.view(np.recarray)):
        best = topk(held, 2, ["f0", "f1"], [True, False])
        assert type(best) is type(held) and best.dtype == held.dtype
        assert best["f2"].tolist() == ["y", "z"]


def test_masked_entries_of_a_key_do_not_compete_and_those_of_a_label_are_missing():
    frame = {"x": [1, 1, 2, 0], "y": np.ma.array([5, 6, 7, 8], mask=[0, 0, 1, 0])}
    assert argtopk(frame, 9, ["x", "y"]).tolist() == [1, 0, 3]
    assert argtopk(frame, 9, "x", per="y").tolist() == [0, 1, 3, 2]

    class Flagged(np.ndarray):
        _mask = np.array([False, False, True, False])

    assert argtopk({"y": np.arange(4).view(Flagged)}, 9, "y").tolist() == [3, 1, 0]


def test_each_field_of_a_struct_is_a_label_that_can_be_missing():
    places = [{"a": 1, "b": None}, {"a": 1, "b": 2}, None, {"a": 0, "b": 9}, {"a": 1, "b": None}]
    for make in (pa.table, pl.DataFrame):
        frame = make({"place": places, "x": [1, 2, 3, 4, 5]})
        assert argtopk(frame, 1, "x", per="place").tolist() == [3, 1, 4, 2]


def test_periods_are_keys_and_labels():
    months = pd.PeriodIndex(["2024-03", None, "1960-01", "2024-03"], freq="M")
    for make in (pd.DataFrame, dict):
        frame = make({"month": months, "x": [1, 2, 3, 4]})
        assert argtopk(frame, 4, ["month", "x"]).tolist() == [3, 0, 2, 1]
        assert argtopk(frame, 1, "x", per="month").tolist() == [2, 3, 1]


def test_names_need_not_be_text():
    frame = pd.DataFrame([[1, 9, True], [2, 8, True], [3, 7, False]])
    assert argtopk(frame, 1, 0, where=2).tolist() == [1]
    assert argtopk(frame, 1, frame.columns[1:]).tolist() == [0]
    frame.columns = pd.MultiIndex.from_tuples([("a", "x"), ("a", "y"), ("b", "x")])
    assert argtopk(frame, 1, ("a", "x"), where=("b", "x")).tolist() == [1]
    assert argtopk(frame, 1, [("a", "x")], per=("b", "x")).tolist() == [2, 1]
    assert argtopk(SALES, 1, ("shop", "sales"), np.array([False, True])).tolist() == [2]


@every_maker
def test_where_is_a_name_or_a_column_in_which_a_null_is_false(make):
    flags = [True, True, None, False, None, True]
    frame = make(SALES | {"open": flags})
    for where in ("open", flags, pl.Series(flags), pd.array(flags), pa.array(flags)):
        assert argtopk(frame, 9, "sales", where=where).tolist() == [1, 0, 5]


def test_columns_that_a_query_does_not_name_may_share_a_name():
    for frame in (
        pd.DataFrame([[1, 2, 3], [4, 5, 6]], columns=["x", "y", "y"]),
        pa.table([[1, 4], [2, 5], [3, 6]], names=["x", "y", "y"]),
    ):
        assert topk(frame, 1, "x").shape == (1, 3)
        for query in ({"by": "y"}, {"by": "x", "per": "y"}, {"by": "x", "where": "y"}):
            with pytest.raises(ValueError, match=r"2 columns have the name 'y'; rename or drop"):
                topk(frame, 1, **query)


@every_maker
@pytest.mark.parametrize(
    ("mistake", "error", "message"),
    [
        ({"by": "Sales"}, KeyError, r"'Sales'; the columns are \['shop', 'sales'\]"),
        ({"by": ["sales", "day"]}, KeyError, "'day'; the columns are"),
        ({"per": "town"}, KeyError, "'town'; the columns are"),
        ({"where": "open"}, KeyError, "'open'; the columns are"),
        ({"by": []}, ValueError, "at least one column"),
        ({"by": len}, TypeError, "by must be a column's name, a column or an expression"),
        ({"by": np.arange(5)}, ValueError, "by has 5 rows, but the frame has 6"),
        ({"per": ["shop", [1, 2]]}, ValueError, "per has 2 rows, but the frame has 6"),
        ({"per": np.array(["shop", "town"])}, KeyError, "'town'; the columns are"),
        ({"by": {"sales", "shop"}}, TypeError, "by must be a column's name"),
        ({"k": -1}, ValueError, "k must be at least 0"),
        ({"k": 1.5}, TypeError, "k must be an integer"),
        ({"largest": [True, False]}, ValueError, "largest has 2 entries, but by has 1"),
        ({"largest": "desc"}, TypeError, "largest must be a bool"),
        ({"largest": ["desc"]}, TypeError, "largest must be a bool"),
        ({"largest": [[True], False]}, TypeError, "largest must be a bool"),
        ({"nan": "first"}, ValueError, "nan must be 'omit', 'greatest' or 'last'"),
        ({"keep_ties": "all"}, TypeError, "keep_ties must be a bool"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"where": [True]}, ValueError, "where has 1 rows, but the frame has 6"),
        ({"where": True}, TypeError, "where is a bool, which has no rows"),
        ({"where": lambda frame: "sales"}, TypeError, "must return a column of bools, not a str"),
        ({"where": "sales"}, TypeError, "where must have dtype bool"),
    ],
)
def test_mistakes(make, mistake, error, message):
    for function in (topk, argtopk):
        with pytest.raises(error, match=message):
            function(make(SALES), **{"k": 2, "by": "sales", **mistake})


@pytest.mark.parametrize(
    ("frame", "error", "message"),
    [
        (pl.DataFrame(SALES).lazy(), TypeError, r"LazyFrame has no rows yet; call \.collect\(\)"),
        (pd.Series([1, 2], name="sales"), TypeError, "not Series; ctopk.topk takes one column"),
        (np.zeros((3, 2)), TypeError, "a structured array or a mapping of columns, not ndarray"),
        (np.zeros((3, 2), [("sales", "f4")]), ValueError, r"must be 1-D.*ravel\(\)"),
        ({"sales": [1, 2], "shop": [1]}, ValueError, "'shop' has 1 rows, but 'sales' has 2; give"),
        ({"sales": [1, 2], "shop": "ab"}, TypeError, "'shop' is a str, which has no rows"),
        ({"sales": np.ones((2, 2))}, ValueError, "the key 'sales' must be 1-D"),
        ({"sales": [1, "a"]}, TypeError, "the column 'sales' cannot be a key"),
        (pl.DataFrame({"sales": [[1], [2]]}), TypeError, "the column 'sales' cannot be a key"),
        (pd.DataFrame(SALES).set_index("shop")[[]], KeyError, r"has the levels \['shop'\]"),
    ],
)
def test_what_is_no_frame_to_rank(frame, error, message):
    with pytest.raises(error, match=message):
        topk(frame, 1, "sales")


@pytest.mark.parametrize("n", [2, 1000])
@pytest.mark.parametrize("make", [pl.DataFrame, pa.table, dict])
def test_a_later_key_without_an_order_is_refused_even_if_no_row_needs_it(make, n):
    later = np.ones(n, complex) if make is dict else [[1]] * n
    with pytest.raises(TypeError, match="the column 'later' cannot be a key"):
        topk(make({"first": np.arange(n), "later": later}), 1, ["first", "later"])


def test_objects_that_tie_are_read_as_in_their_whole_column():
    """The rivals by themselves would make NaN a number, and a mixture of ints and floats."""
    frame = {"x": [1, 1] + [0] * 40, "y": [None, NAN] + ["text"] * 40}
    assert argtopk(frame, 1, ["x", "y"], nan="greatest").tolist() == [0]
    frame["y"] = [2**60, 2**60 + 1] + [0.5] * 39 + [None]
    assert argtopk(frame, 1, ["x", "y"]).tolist() == [1]
    frame["y"] = [datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)] + [None] * 40
    assert argtopk(frame, 1, ["x", "y"]).tolist() == [1]


@every_maker
def test_the_errors_of_the_other_functions_point_here(make):
    frame = make(SALES)
    for call in (lambda: ctopk.topk(frame, 1), lambda: ctopk.group_topk(frame, [0] * 6, 1)):
        with pytest.raises(TypeError, match=r"ctopk\.frame\.topk"):
            call()
    with pytest.raises(ValueError, match=r"ctopk\.frame\.topk"):
        ctopk.topk(frame["sales"], 7)
    with pytest.raises(ValueError, match=r"must be 1-D.*ctopk\.frame\.topk"):
        ctopk.group_topk(pd.DataFrame({"a": [1], "b": [2]}), [0], 1)
    with pytest.raises(TypeError, match=r"ctopk\.frame\.topk"):
        ctopk.topk(np.zeros(3, "i4,f4"), 1)
