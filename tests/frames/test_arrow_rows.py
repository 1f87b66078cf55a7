"""Any valid Arrow column comes along with its rows, in memory that follows the result.

The tests run in a process whose memory is capped, since running out of it aborts in Arrow.
"""

import sys
from pathlib import Path

import numpy as np
import pytest
from arrays import pick, seeded
from arrow_types import IS_RECENT, any_type, column_of, key_type, label_type
from frames import right_rows

from ctopk.frame import argtopk, topk

pa = pytest.importorskip("pyarrow")
pc = pytest.importorskip("pyarrow.compute")
pd = pytest.importorskip("pandas")


def cap_memory(mib):
    if sys.platform == "linux":
        import resource

        in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        hard = resource.getrlimit(resource.RLIMIT_AS)[1]
        resource.setrlimit(resource.RLIMIT_AS, (in_use + (mib << 20), hard))


@pytest.fixture
def run_checks(run_python):
    def run(call):
        folder = str(Path(__file__).parent)
        script = f"import sys; sys.path.append({folder!r}); from test_arrow_rows import *; {call}"
        run_python(script, ARROW_DEFAULT_MEMORY_POOL="system", CTOPK_NUM_THREADS="1")

    return run


def in_pandas(table):
    arrays = map(pd.arrays.ArrowExtensionArray, table.columns)
    return pd.DataFrame(dict(zip(table.column_names, arrays, strict=True)))


def column_in(result, name):
    column = result[name]
    return column.array.__arrow_array__() if isinstance(column, pd.Series) else column


HOLDERS = {
    "table": lambda table: table,
    "pandas": in_pandas,
    "reader": lambda table: pa.RecordBatchReader.from_batches(table.schema, table.to_batches()),
    "mapping": lambda table: dict(in_pandas(table).items()),
}


def check_random_table(seed):
    rng = seeded(seed)
    n = pick(rng, [0, 1, 40, 300])
    types = {"key": key_type(rng), "later": key_type(rng), "label": label_type(rng)}
    types |= {"carried": any_type(rng), "another": any_type(rng)}
    columns, values = {}, {}
    for name, type_ in types.items():
        cuts = sorted(rng.integers(n + 1, size=pick(rng, [0, 1, 5])).tolist())
        columns[name], values[name] = column_of(rng, type_, np.diff([0, *cuts, n]).tolist())
        columns[name].validate(full=IS_RECENT)
    table, labels = pa.table(columns), {"label": values["label"]}
    if pa.types.is_struct(types["label"]):
        labels = {field: [item and item[field] for item in values["label"]] for field in "ab"}
    for holder, hold in HOLDERS.items():
        k, is_grouped = pick(rng, [0, 1, 7, None]), rng.random() < 0.5
        query = {"k": k, "by": ["key", "later"], "largest": (rng.random(2) < 0.5).tolist()}
        rows = right_rows(values | labels, **query, per=list(labels) * is_grouped)
        best = topk(hold(table), **query, per=["label"] * is_grouped)
        for name, type_ in types.items():
            column = column_in(best, name)
            column.validate(full=IS_RECENT)
            assert column.type == type_, (seed, holder, name)
            assert column.to_pylist() == [values[name][row] for row in rows], (seed, holder, name)


def check_random_tables(seeds):
    cap_memory(300)
    for seed in seeds:
        check_random_table(seed)


@pytest.mark.parametrize("first", [0, 100])
def test_random_types_as_key_label_and_carried_column(first, run_checks):
    run_checks(f"check_random_tables(range({first}, {first + 100}))")


def long_columns(n):
    """Each takes 100 MB or more if it is copied whole, expanded, or listed again for each row."""
    texts = pa.array([f"{i:0100}" for i in range(n)])
    views = pa.array(texts.to_pylist(), pa.string_view())
    long_text = pa.array(["x" * 2000] * (n // 10))
    rows = np.arange(n, dtype=np.int32)
    whole = {
        "views": views,
        "lists of views": pa.ListArray.from_arrays(np.append(rows, n), views),
        "structs of views": pa.StructArray.from_arrays([views], ["a"]),
        "runs": pa.RunEndEncodedArray.from_arrays(rows[9::10] + 1, long_text),
        "categories": pa.DictionaryArray.from_arrays(rows // 10, long_text),
        "windows": pa.ListViewArray.from_arrays(rows // 2, np.full(n, n // 4, "i4"), rows),
    }
    cuts = range(0, n, n // 100)
    chunked = {
        name: pa.chunked_array([a.slice(i, n // 100) for i in cuts]) for name, a in whole.items()
    }
    repeated = pa.chunked_array([long_text[: n // 1000].take(np.arange(n // 1000))] * 1000)
    return chunked | {"texts": pa.chunked_array([long_text] * 10), "repeated": repeated}


def check_long_columns():
    n = 200_000
    key = seeded().permutation(n)
    table, first = pa.table({"key": key, **long_columns(n)}), int(key.argmax())
    # The windows of different batches share nothing once those are freed.
    tables = [table.drop(["windows"] * (name == "reader")) for name in HOLDERS]
    held = [hold(its) for hold, its in zip(HOLDERS.values(), tables, strict=True)]
    cap_memory(100)
    for frame, its in zip(held, tables, strict=True):
        k = 100 if isinstance(frame, pa.RecordBatchReader) else 1000  # it holds several times k
        best = topk(frame, k, "key")
        for name in its.column_names:
            column = column_in(best, name)
            assert len(column) == k and column[0].as_py() == table[name][first].as_py()


@pytest.mark.slow
def test_memory_follows_the_result(run_checks):
    run_checks("check_long_columns()")


def check_over_2_gib():
    texts = pa.chunked_array([pa.array(["x" * 100_000, "y" * 100_000] * 500)] * 22)
    table = pa.table({"g": np.arange(len(texts)) % 3, "s": texts})
    cap_memory(6000)
    best = topk(table, None, "g")["s"]
    assert len(best) == len(texts) and best.num_chunks > 1
    assert [best[i].as_py()[0] for i in (0, 1, len(best) - 1)] == ["x", "y", "y"]
    cap_memory(100)
    for frame in (table, in_pandas(table)):
        assert argtopk(frame, 2, ["g", "s"]).tolist() == [5, 11]


@pytest.mark.slow
def test_a_key_and_a_result_of_over_2_gib(run_checks):
    run_checks("check_over_2_gib()")


def test_rows_that_fit_no_one_array_come_in_chunks():
    def categories(day):
        return pa.DictionaryArray.from_arrays(
            pa.array(range(100), pa.int8()), np.arange(100) + 100 * day
        )

    runs = pc.run_end_encode(pa.array([7] * 30_000), run_end_type=pa.int16())
    for column in (pa.chunked_array(map(categories, range(3))), pa.chunked_array([runs] * 2)):
        key = seeded().permutation(len(column))
        best, values = (
            topk(pa.table({"key": key, "c": column}), None, "key")["c"],
            column.to_pylist(),
        )
        assert best.num_chunks > 1 and best.type == column.type
        assert best.to_pylist() == [values[row] for row in np.argsort(-key)]


def test_dictionaries_keep_their_unused_entries_and_gain_no_repeats():
    def shops(codes, names):
        return pa.DictionaryArray.from_arrays(codes, names)

    column = pa.chunked_array([shops([0, 1], ["b", "a", "unused"]), shops([0, 1], ["c", "a"])])
    best = topk(pa.table({"x": range(4), "shop": column}), 3, "x")["shop"]
    assert best.to_pylist() == ["a", "c", "a"]
    assert best.chunk(0).dictionary.to_pylist() == ["b", "a", "unused", "c"]


def test_an_index_in_arrow_comes_along():
    views = pa.chunked_array([["a", "b"], ["c"]], pa.string_view())
    frame = pd.DataFrame({"x": [1, 3, 2]})
    frame.index = pd.Index(pd.arrays.ArrowExtensionArray(views), name="id")
    for best in (topk(frame, 2, "x"), topk({"x": frame["x"]}, 2, "x")["x"]):
        assert best.index.array.__arrow_array__().to_pylist() == ["b", "c"]
        assert best.index.name == "id" and best.index.dtype == frame.index.dtype


def test_aligning_takes_rows_in_the_same_way():
    views = pd.Series(pd.arrays.ArrowExtensionArray(pa.array(list("abc"), pa.string_view())))
    best = topk({"x": pd.Series([1, 2, 3], [2, 1, 0]), "v": views}, 2, "x")
    assert column_in(best, "v").to_pylist() == ["a", "b"]


def test_views_of_the_same_bytes_still_share_them():
    if not IS_RECENT:
        pytest.skip("not applicable: this pyarrow may not make views from buffers")
    _, view, text = pa.array(["x" * 20_000], pa.string_view()).buffers()
    buffers = [None, pa.py_buffer(view.to_pybytes()[:16] * 5000), text]
    table = pa.table(
        {"x": range(5000), "v": pa.Array.from_buffers(pa.string_view(), 5000, buffers)}
    )
    for held in (table, table.to_reader(100)):
        best = topk(held, 2000, "x")["v"]
        assert best[1999].as_py() == "x" * 20_000 and best.get_total_buffer_size() < 100_000


def test_a_carried_column_that_is_taken_apart_has_the_limit_of_depth():
    column = pa.array(["a", "b"], pa.string_view())
    for depth in range(1, 66):
        column = pa.StructArray.from_arrays([column], ["a"])
        if depth == 64:
            assert topk(pa.table({"x": [0, 1], "s": column}), 1, "x")["s"][0] == column[1]
    with pytest.raises(ValueError, match="nested at most 64 deep"):
        topk(pa.table({"x": [0, 1], "s": column}), 1, "x")
