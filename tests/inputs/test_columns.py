"""pandas, Polars and Arrow columns and frames, against a sort of their Python values."""

import itertools
import math

import numpy as np
import pytest
from arrays import ORDERS, seeded
from carriers import ArrayExporter, Exporter, StreamExporter, chunked, draw, expected, sliced
from memory import peak_memory

import ctopk
from ctopk._inputs.read import read, read_plain
from ctopk.compat import top_k

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")
pc = pytest.importorskip("pyarrow.compute")

BIG = 2**60  # float64 steps by 256 here
NAN = math.nan


def nullable(array):
    """Keeps NaN apart from null, which pandas' constructors do not."""
    zero = pa.scalar(0).cast(array.type)
    data = array.fill_null(zero).to_numpy(zero_copy_only=False, writable=True)
    kinds = {"b": pd.arrays.BooleanArray, "f": pd.arrays.FloatingArray}
    mask = array.is_null().to_numpy(zero_copy_only=False)
    return kinds.get(data.dtype.kind, pd.arrays.IntegerArray)(data, mask)


CARRIERS = {
    "arrow": lambda array: array,
    "arrow sliced": sliced,
    "arrow chunked": lambda array: chunked(sliced(array)),
    "arrow runs": lambda array: pc.run_end_encode(pa.concat_arrays([array] * 2))[len(array) :],
    "arrow dictionary": lambda array: pa.chunked_array(
        [chunk.dictionary_encode("encode") for chunk in chunked(array).chunks]
    ),
    "exported array": lambda array: ArrayExporter(sliced(array)),
    "exported stream": lambda array: StreamExporter(chunked(array)),
    "polars": lambda array: pl.from_arrow(sliced(array)),
    "polars chunked": lambda array: pl.from_arrow(chunked(array), rechunk=False),
    "pandas arrow": lambda array: pd.Series(pd.arrays.ArrowExtensionArray(chunked(array))),
    "pandas array": nullable,
    "pandas series": lambda array: pd.Series(nullable(array), index=range(len(array), 0, -1)),
    "pandas index": lambda array: pd.Index(nullable(array)),
}
LEVELS = {
    "int64": [-(2**63), -BIG - 1, -BIG, 0, BIG, BIG + 1, 2**63 - 1],
    "uint64": [0, 1, 2**63, 2**64 - 2, 2**64 - 1],
    "int8": [-128, 0, 127],
    "bool": [False, True],
    "float64": [-math.inf, -1.5, 0.0, 2.5, math.inf, NAN],
    "float32": [-math.inf, 0.5, NAN],
}


def check_lane(values, indices, items, rows, is_sorted=True):
    n, indices = len(items), indices.tolist()
    assert (indices if is_sorted else sorted(indices)) == (rows if is_sorted else sorted(rows))
    assert [i == n for i in indices] == [i == n for i in rows]
    null = NAN if values.dtype.kind == "f" else None
    for value, i in zip(values.tolist(), indices, strict=True):
        if i < n:
            assert repr(value) == repr(null if items[i] is None else items[i])
        else:
            assert value is not None and value == value


@pytest.mark.parametrize("dtype", LEVELS)
@pytest.mark.parametrize("carrier", CARRIERS)
def test_columns(carrier, dtype):
    rng = seeded(carrier, dtype)
    for n, nulls in [(0, 0), (9, 1), (200, 0), (200, 0.3), (200, 0.99)]:
        items = draw(rng, LEVELS[dtype], n, nulls)
        column = CARRIERS[carrier](pa.array(items, dtype))
        if carrier.startswith("pandas"):
            items = [item if item == item else None for item in items]
        flags = draw(rng, [True, False], n, 0.5)
        for largest, nan in [*ORDERS, (True, "omit"), (False, "omit")]:
            for k, allowed in itertools.product({0, min(n, 2), n // 2, n}, (None, flags)):
                is_sorted, axis = rng.random() < 0.5, [0, -1, None][rng.integers(3)]
                where = allowed and CARRIERS[carrier](pa.array(allowed, "bool"))
                values, indices = ctopk.topk(
                    column, k, axis, largest, is_sorted, nan=nan, where=where
                )
                rows = expected(items, k, largest, nan, allowed)
                check_lane(values, indices, items, rows, is_sorted)
                has_null = any(i < n and items[i] is None for i in rows)
                assert values.dtype == dtype
                assert np.ma.isMaskedArray(values) == (has_null and "float" not in dtype)
            if nan != "omit":
                order = ctopk.argsort(column, descending=largest, nan=nan)
                assert order.tolist() == expected(items, n, largest, nan)
        check_lane(*top_k(column, min(n, 2)), items, expected(items, min(n, 2), True, "last"))


FRAMES = {
    "arrow table": lambda table: table,
    "arrow batch": lambda table: table.to_batches()[0],
    "exported table": lambda table: StreamExporter(pa.concat_tables([table[:2], table[2:]])),
    "struct column": lambda table: table.to_struct_array(),
    "polars": pl.from_arrow,
    "polars arrays": lambda table: pl.from_arrow(table).select(
        pl.concat_list(pl.all()).list.to_array(6)
    )[:, 0],
    "pandas": lambda table: pd.DataFrame(
        {name: nullable(table[name].chunk(0)) for name in table.column_names}
    ),
    "list of rows": lambda table: [
        pa.array(row.values(), table.schema[0].type) for row in table.to_pylist()
    ],
}


@pytest.mark.parametrize("dtype", ["int64", "bool", "float64"])
@pytest.mark.parametrize("carrier", FRAMES)
def test_frames(carrier, dtype):
    rng = seeded(carrier, dtype)
    cells = np.array([draw(rng, LEVELS[dtype], 6, nulls) for nulls in (0, 0.5, 0.5, 0.8, 1)])
    table = pa.table({str(i): pa.array(list(column), dtype) for i, column in enumerate(cells.T)})
    frame = FRAMES[carrier](table)
    if carrier == "pandas":
        cells = np.where(cells == cells, cells, None)
    orders = [*ORDERS, (True, "omit")]
    masks = (None, rng.random(6) < 0.7)
    for axis, (largest, nan), where in itertools.product((0, 1, None), orders, masks):

        def lanes(array, axis=axis):
            return array.reshape(1, -1) if axis is None else array.T if axis == 0 else array

        allowed = np.broadcast_to(True if where is None else where, cells.shape)
        k = 20 if axis is None else 4
        result = ctopk.topk(frame, k, axis, largest, nan=nan, where=where)
        for values, indices, items, mask in zip(
            *map(lanes, (*result, cells, allowed)), strict=True
        ):
            check_lane(values, indices, items, expected(items, k, largest, nan, mask))
        if nan != "omit" and where is None:
            order = ctopk.argsort(frame, axis, largest, nan=nan)
            right = [expected(items, len(items), largest, nan) for items in lanes(cells)]
            assert lanes(order).tolist() == right


def test_a_null_row_of_a_nested_column_is_all_nulls():
    for column in (
        pa.array([[9, 9], [1, 2], None, [4, 3]], pa.list_(pa.int8(), 2))[1:],
        pa.array([{"a": 9, "b": 9}, {"a": 1, "b": 2}, None, {"a": 4, "b": 3}])[1:],
    ):
        assert ctopk.topk(column, 1).values.tolist() == [[2], [None], [4]]


@pytest.mark.parametrize("frame_of", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_of_mixed_types_are_exact_or_refused(frame_of):
    def best(first, second):
        values = ctopk.topk(frame_of({"a": first, "b": second}), 1).values
        return values.dtype.name, values[:, 0].tolist()

    big, day = np.array([BIG + 1, -2]), np.array(["2500-01-01", "2000-01-01"], "M8[ms]")
    assert best(np.array([3, 1]), np.array([2.5, 1.5])) == ("float64", [3, 1.5])
    assert best(big, np.array([float(BIG), 7.0])) == ("int64", [BIG + 1, 7])
    assert best(big, np.array([BIG, 0], "u8")) == ("int64", [BIG + 1, 0])
    assert best(abs(big), np.array([2**64 - 1, 0], "u8")) == ("uint64", [2**64 - 1, 2])
    assert best(np.array([True, False]), np.array([0, 5], "i1")) == ("int8", [1, 5])
    assert best(day, day[::-1].astype("M8[us]"))[0] == "datetime64[us]"
    for first, second in [
        (big, np.array([0.5, 1])),
        (np.array([2**63 - 1, 0]), np.array([0.5, 1])),
        (big, np.array([2**64 - 1, 0], "u8")),
        (day, big),
        (big.astype("m8[us]"), big),
        (day, np.array([1, 2], "M8[ns]")),
    ]:
        with pytest.raises(TypeError, match=r"no one dtype holds .* cast them"):
            best(first, second)
    mixed = frame_of({"a": big, "b": np.array([float(BIG), 0.5])})
    assert top_k(mixed, 1).values.tolist() == [[BIG + 1], [0.5]]


def test_a_frame_of_one_dtype_is_read_in_place():
    array = np.arange(12.0).reshape(4, 3)
    assert np.shares_memory(read(pd.DataFrame(array, copy=False)).data, array)
    assert ctopk.topk(pd.DataFrame(index=range(3)), 0).indices.shape == (3, 0)


SIZES = ["small", "medium", "larger than twelve bytes"]
WORN = ["medium", None, SIZES[2], "small", "medium"]


def ordered_dictionary(codes, categories):
    return pa.DictionaryArray.from_arrays(pa.array(codes, "uint64"), categories, ordered=True)


RANKED = {
    "categorical": pd.Categorical(WORN, SIZES, ordered=True),
    "series": pd.Series(pd.Categorical(WORN, SIZES, ordered=True)),
    "index": pd.CategoricalIndex(WORN, SIZES, ordered=True),
    "enum": pl.Series(WORN, dtype=pl.Enum(SIZES)),
    "dictionary": ordered_dictionary([1, None, 2, 0, 1], SIZES),
    "with repeats and nulls": ordered_dictionary(
        [1, 3, 4, 0, 2], [*SIZES[:2], "medium", None, SIZES[2]]
    ),
    "growing dictionary": pa.chunked_array(
        [ordered_dictionary([0, None], SIZES[1:2]), ordered_dictionary([2, 0, 1], SIZES)]
    ),
}
if tuple(map(int, pl.__version__.split(".")[:2])) >= (1, 32):  # before, it cannot export one
    RANKED["exported enum"] = StreamExporter(pl.Series(WORN, dtype=pl.Enum(SIZES)))


@pytest.mark.parametrize("name", RANKED)
def test_ordered_categories(name):
    column = RANKED[name]
    assert ctopk.argsort(column).tolist() == [3, 0, 4, 2, 1]
    for values, indices in (ctopk.topk(column, 5), top_k(column, 5)):
        assert indices.tolist() == [2, 0, 4, 3, 1]
        assert repr(values.tolist()) == repr([SIZES[2], "medium", "medium", "small", NAN])
    for largest, worst in ((True, SIZES[0]), (False, SIZES[2])):
        values, indices = ctopk.topk(column, 5, largest=largest, nan="omit")
        assert (values[-1], indices[-1]) == (worst, 5)
    with pytest.raises(TypeError, match="categories in an order of their own"):
        ctopk.Accumulator(1).push(column)


def test_categories_keep_their_own_dtype():
    places = pd.Categorical([BIG + 1, None, BIG], [BIG + 1, BIG], ordered=True)
    for column in (places, pa.array(places)):
        assert ctopk.topk(column, 3).values.tolist() == [BIG, BIG + 1, None]
        assert type(ctopk.topk(column, 2).values) is np.ndarray
        padded = ctopk.topk(column, 3, where=[False, True, True]).values
        assert padded.tolist() == [BIG, None, -(2**63)]
    bins = pd.cut(pd.Series([1, 25, 12]), [0, 10, 20, 30])
    assert ctopk.topk(bins, 1).values.tolist() == [pd.Interval(20, 30)]
    assert ctopk.topk(pd.Categorical([None], [], ordered=True), 1).indices.tolist() == [0]


def test_unordered_categories_rank_by_value():
    numbers = pd.Categorical([BIG, None, BIG + 1], [BIG + 1, BIG])
    assert ctopk.topk(numbers, 3).values.tolist() == [BIG + 1, BIG, None]
    fruit = ["pear", None, "fig", "quince"]
    for column in (
        pd.Categorical(fruit, ["quince", "pear", "fig"]),
        pl.Series(fruit, dtype=pl.Categorical),
        pa.array(fruit).dictionary_encode(),
        pd.Series(fruit, dtype="string"),
        pd.Series(fruit, dtype=object),
        pl.Series(fruit),
        chunked(pa.array(fruit)),
        ArrayExporter(sliced(pa.array(fruit, pa.large_string()))),
    ):
        assert top_k(column, 4).indices.tolist() == [3, 0, 2, 1]
        assert top_k(column, 4, mode="smallest").indices.tolist() == [2, 0, 3, 1]
        assert ctopk.topk(column, 3).values.tolist() == ["quince", "pear", "fig"]


def test_orders_that_disagree_are_refused():
    forward, backward = (
        pd.Categorical(WORN, order, ordered=True) for order in (SIZES, SIZES[::-1])
    )
    frame = pd.DataFrame({"a": forward, "b": forward[::-1]})
    assert ctopk.topk(frame, 1).indices[:, 0].tolist() == [0, 1, 0, 0, 0]
    for other in (backward, range(5)):
        with pytest.raises(TypeError, match="same categories in the same order"):
            ctopk.topk(pd.DataFrame({"a": forward, "b": other}), 1)
    with pytest.raises(TypeError, match="declare different orders"):
        ctopk.argsort(pa.chunked_array([pa.array(forward), pa.array(backward)]))


def test_times_with_a_zone_rank_by_instant():
    # Clocks went back between the first two, so the earlier one shows the later time.
    utc = np.array(["2021-11-07T05:45", "2021-11-07T06:15", "NaT", "2021-01-01"], "M8[us]")
    local = pd.Series(utc).dt.tz_localize("UTC").dt.tz_convert("America/New_York")
    for column in (local, pd.DatetimeIndex(local), pl.from_pandas(local), pa.array(local)):
        values, indices = ctopk.topk(column, 4, nan="last")
        assert indices.tolist() == [1, 0, 3, 2]
        assert values.dtype == utc.dtype and values.tobytes() == utc[indices].tobytes()
    assert ctopk.topk(pa.array(local), 1).indices.tolist() == [1]  # a null
    assert ctopk.topk(local, 1).indices.tolist() == [1]  # and so is NaT in pandas
    zones = pd.DataFrame({"a": local, "b": local.dt.tz_convert("Asia/Tokyo") - pd.Timedelta("1s")})
    assert ctopk.topk(zones, 1).indices[:, 0].tolist() == [0, 0, 0, 0]
    with pytest.raises(TypeError, match="times with a zone"):
        ctopk.topk(pd.DataFrame({"a": local, "b": utc}), 1)


@pytest.mark.parametrize(
    ("arrow_type", "dtype"),
    [
        (pa.date32(), "M8[D]"),
        (pa.date64(), "M8[ms]"),
        (pa.timestamp("s"), "M8[s]"),
        (pa.timestamp("ns", "+02:00"), "M8[ns]"),
        (pa.duration("ms"), "m8[ms]"),
        (pa.duration("us"), "m8[us]"),
    ],
    ids=str,
)
def test_dates_and_durations(arrow_type, dtype):
    day = 86_400_000
    values, indices = ctopk.topk(pa.array([-day, None, day], arrow_type), 3)
    assert indices.tolist() == [2, 0, 1]
    assert values.dtype == dtype and values.view("i8").tolist() == [day, -day, -(2**63)]


def test_what_has_no_known_order_is_refused():
    periods = pd.PeriodIndex(["2020-01", None, "2020-02"], freq="M")
    assert top_k(periods, 3).indices.tolist() == [2, 0, 1]
    intervals = pa.array(pd.interval_range(0, 3).array)
    months = pa.array([(1, 0, 0)], pa.month_day_nano_interval())
    for column in (periods, pa.array(periods.array), intervals, months, Exporter(1)):
        with pytest.raises(TypeError, match="not supported"):
            ctopk.topk(column, 1)


def test_a_column_of_lists_points_to_segments():
    lists = [[0.5, 2.0], [7.0]]
    large = pa.array(lists, pa.large_list(pa.float64()))
    for column in (lists, pl.Series(lists), pa.array(lists), large, pd.Series(lists)):
        with pytest.raises((TypeError, ValueError), match="segment_topk"):
            ctopk.topk(column, 1)


def test_slices_of_nested_polars_columns():
    rows = [[1, 2], None, [5, 6], [8, 7]] * 5
    arrays = pl.Series(rows, dtype=pl.Array(pl.Int64, 2))
    structs = pl.Series([row and dict(zip("ab", row, strict=True)) for row in rows])
    for column, start in itertools.product((arrays, structs), (1, 8, 19)):
        best = [[row and max(row)] for row in rows[start:]]
        assert ctopk.topk(column[start:], 1).values.tolist() == best


def test_polars_objects_and_lazy_frames():
    column = pl.Series([2.5, None, 7.0], dtype=pl.Object)
    assert ctopk.argsort(column, descending=True).tolist() == [2, 0, 1]
    with pytest.raises(TypeError, match=r"\.collect\(\)"):
        ctopk.topk(pl.LazyFrame({"a": [1]}), 1)


def test_sparse_columns():
    gaps = pd.arrays.SparseArray([BIG, NAN, BIG + 1], dtype=pd.SparseDtype("int64", NAN))
    gaps.sp_values[:] = BIG, BIG + 1
    assert ctopk.topk(pd.Series(gaps), 3).values.tolist() == [BIG + 1, BIG, None]
    assert ctopk.argsort(pd.arrays.SparseArray([4, 7, 0, 7], fill_value=7)).tolist() == [2, 0, 1, 3]


def test_other_spellings_of_where_with_nulls():
    flags = [None, True, False]
    for where in (flags, pd.Series(flags), pd.Series([NAN, True, False]), pd.Categorical(flags)):
        assert ctopk.topk([3, 1, 2], 2, where=where).indices.tolist() == [1, 3]
    assert ctopk.topk([3, 1], 1, where=pa.nulls(2)).indices.tolist() == [2]
    with pytest.raises(TypeError, match="dtype bool, not int64"):
        ctopk.topk([3, 1], 1, where=pl.Series([1, None]))


def test_exclude_with_nulls():
    sparse = pytest.importorskip("scipy.sparse")
    items = [None] * 99 + [5]
    seen = sparse.csr_array([[1, 0, 1] + [0] * 97])
    for k in (1, 3):
        indices = ctopk.topk(pd.array(items, "Int8"), k, exclude=seen).indices
        assert indices.tolist() == [99, 1, 3][:k]
    assert ctopk.topk([pa.array(items)], 3, exclude=seen).indices.tolist() == [[99, 1, 3]]


def test_out():
    column = pl.Series([BIG, None, BIG + 1])
    out = np.full(3, 7), np.full(3, 7)
    with pytest.raises(TypeError, match="cannot hold the nulls"):
        ctopk.topk(column, 3, out=out)
    with pytest.raises(TypeError, match="must have dtype int64"):
        ctopk.topk(column, 3, out=(np.zeros(3), out[1]))
    with pytest.raises(ValueError, match="must not overlap"):
        ctopk.topk(column, 3, nan="omit", out=(out[0], out[0]))
    assert (np.array(out) == 7).all()
    values, indices = ctopk.topk(column, 3, nan="omit", out=out)
    assert values is out[0] and indices is out[1]
    assert np.array(out).tolist() == [[BIG + 1, BIG, -(2**63)], [2, 0, 3]]
    masked = np.ma.zeros(3, np.int64)
    assert ctopk.topk(column, 3, out=(masked, out[1])).values is masked
    assert masked.tolist() == [BIG + 1, BIG, None]
    assert ctopk.argsort(column, out=out[1]) is out[1] and out[1].tolist() == [0, 2, 1]


def test_a_caller_that_holds_no_nulls_takes_them_only_as_a_last_nan():
    column = pl.Series([1.0, None, 2.0])
    assert repr(read_plain(column, "push", True).tolist()) == "[1.0, nan, 2.0]"
    for refused, nan_last in ((column, False), (column.cast(pl.Int8), True)):
        with pytest.raises(TypeError, match="push does not take nulls"):
            read_plain(refused, "push", nan_last)


@pytest.mark.parametrize("carrier", ["arrow", "arrow chunked", "polars chunked", "pandas series"])
@pytest.mark.parametrize("dtype", ["i8", "f8"])
def test_a_long_column_is_not_copied(carrier, dtype):
    rng = seeded()
    data, nulls = rng.permutation(2_000_000).astype(dtype), rng.random(2_000_000) < 0.05
    column = CARRIERS[carrier](pa.array(data, mask=nulls))
    assert peak_memory(ctopk.topk, column, 100, threads=1) < data.nbytes / 4
    right = ctopk.topk(data, 100, where=~nulls).indices
    assert np.array_equal(ctopk.topk(column, 100).indices, right)


def test_arrow_memory_is_held_while_it_is_read_and_then_released():
    before = pa.total_allocated_bytes()
    source = read(pa.chunked_array([pa.array(range(10_000))]))
    assert pa.total_allocated_bytes() >= before + 80_000
    assert source.data[-1] == 9999 and not source.data.flags.writeable
    del source
    assert pa.total_allocated_bytes() <= before


def test_a_stream_that_fails_says_why():
    def batches():
        yield pa.record_batch({"a": [1]})
        raise RuntimeError("the disk is gone")

    for hold, error in (lambda reader: reader, RuntimeError), (StreamExporter, OSError):
        reader = pa.RecordBatchReader.from_batches(pa.schema({"a": pa.int64()}), batches())
        with pytest.raises(error, match="the disk is gone"):
            ctopk.topk(hold(reader), 1)


def intervals(*items):
    return pa.array([item and (0, *item) for item in items], pa.month_day_nano_interval())


def test_intervals_without_months_are_durations():
    hour = 3600 * 10**9
    column = intervals((1, 0), None, (0, 25 * hour), (2, -24 * hour), (-1, 1))
    for held in (column, chunked(sliced(column)), pd.arrays.ArrowExtensionArray(column)):
        values, indices = ctopk.topk(held, 5)
        assert indices.tolist() == [2, 0, 3, 4, 1] and values.dtype == "m8[ns]"
        assert values.tolist() == [25 * hour, 24 * hour, 24 * hour, 1 - 24 * hour, None]
        assert ctopk.group_topk(range(5), held, 1).indices.tolist() == [4, 3, 2]
    centuries = ctopk.topk(intervals((400_000, 1000), (400_000, 2000)), 1).values
    assert centuries == np.timedelta64(400_000, "D") + np.timedelta64(2, "us")
    with pytest.raises(TypeError, match="round them"):
        ctopk.topk(intervals((400_000, 1)), 1)
    with pytest.raises(TypeError, match="months differ in length"):
        ctopk.topk(pa.array([(1, 0, 0)], column.type), 1)


def test_intervals_of_days_and_milliseconds():
    nanoarrow = pytest.importorskip("nanoarrow")
    fields = np.array([[1, 0], [0, 86_400_001], [-1, 5]], np.int32)
    column = nanoarrow.c_array_from_buffers(
        nanoarrow.interval_day_time(), 3, [None, fields.tobytes()]
    )
    values, indices = ctopk.topk(column, 2)
    assert indices.tolist() == [1, 0] and values[0] == np.timedelta64(86_400_001, "ms")
