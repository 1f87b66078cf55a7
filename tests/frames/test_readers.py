"""ctopk.frame.topk of an Arrow reader."""

import numpy as np
import pytest
from arrays import seeded
from frames import KINDS, as_table, random_columns, random_query, right_rows, row_numbers

import ctopk
from ctopk._inputs import arrow

pa = pytest.importorskip("pyarrow")


@pytest.mark.parametrize("n", [0, 1, 300, 6000])
def test_random_queries(n):
    rng = seeded(n)
    for kinds in rng.permutation(list(KINDS)).reshape(-1, 4).tolist():
        columns = random_columns(rng, n, kinds)
        table = as_table(rng, columns)
        for _ in range(3):
            query, reader = random_query(rng, n, kinds), table.to_reader(n // 80 + 1)
            best = ctopk.frame.topk(reader, **query)
            assert type(best) is pa.Table and best.schema == table.schema
            assert row_numbers(best) == right_rows(columns, **query)


def _reader():
    return pa.table({"x": [3, 9, 4, 7], "open": [True, None, True, False]}).to_reader(3)


def test_where_is_a_name_or_has_the_length_of_all_batches():
    assert ctopk.frame.topk(_reader(), 1, "x", where="open")["x"].to_pylist() == [4]
    for flags, rows in ([True] * 3, "more"), ([True] * 5, 4):
        with pytest.raises(ValueError, match=f"but the reader has {rows};"):
            ctopk.frame.topk(_reader(), 1, "x", where=flags)


def test_a_mistake_consumes_no_batch():
    reader = _reader()
    with pytest.raises(KeyError, match="the columns are"):
        ctopk.frame.topk(reader, 1, "y")
    with pytest.raises(TypeError, match=r"ctopk\.frame\.topk takes this RecordBatchReader"):
        ctopk.frame.argtopk(reader, 1, "x")
    assert reader.read_all().num_rows == 4


def test_an_error_of_the_source_is_passed_on():
    def batches():
        yield from _reader()
        raise OSError("the disk is gone")

    with pytest.raises(OSError, match="the disk is gone"):
        ctopk.frame.topk(pa.RecordBatchReader.from_batches(_reader().schema, batches()), 1, "x")


def _batch(i, n=20_000):
    rows = np.arange(i * n, (i + 1) * n)
    words = pa.array(rows).cast(pa.string())
    return pa.record_batch(
        {"row": rows, "score": seeded(i).random(n), "shop": rows % 50, "text": words}
        | {"category": words.dictionary_encode()}
    )


def _watching(schema, batches, held):
    """A reader that notes how much memory Arrow holds before each batch."""

    def noted():
        for batch in batches:
            held.append(pa.total_allocated_bytes())
            yield batch

    return pa.RecordBatchReader.from_batches(schema, noted())


def test_a_parquet_data_set_is_read_in_bounded_memory(tmp_path):
    dataset, parquet = (
        pytest.importorskip("pyarrow.dataset"),
        pytest.importorskip("pyarrow.parquet"),
    )
    for i in range(60):
        parquet.write_table(pa.table(_batch(i)), tmp_path / f"{i:02}.parquet")
    files = dataset.dataset(tmp_path)
    with pytest.raises(TypeError, match=r"call \.scanner\(\)\.to_reader\(\)"):
        ctopk.frame.topk(files, 3, "score")

    # A scanner's own read-ahead is bounded too, but by more than this whole set.
    batches = (batch for part in files.get_fragments() for batch in part.to_table().to_batches())
    before, held = pa.total_allocated_bytes(), []
    best = ctopk.frame.topk(_watching(files.schema, batches, held), 3, "score", per="shop")
    assert len(held) == 60 and max(held) - before < 8 * _batch(0).nbytes

    right = ctopk.frame.topk(files.to_table(), 3, "score", per="shop").to_pylist()
    assert len(right) == 150 and best.to_pylist() == right
    assert (
        ctopk.frame.topk(files.scanner().to_reader(), 3, "score", per="shop").to_pylist() == right
    )


def test_the_rows_that_are_kept_hold_no_buffers_of_views():
    def batch(i):
        words = pa.array([f"a text that a view points to, number {i}"] * 5000, pa.string_view())
        return pa.record_batch({"score": seeded(i).random(5000), "text": words})

    before, held = pa.total_allocated_bytes(), []
    best = ctopk.frame.topk(_watching(batch(0).schema, map(batch, range(50)), held), 40, "score")
    assert best.num_rows == 40 and max(held) - before < 6 * batch(0).get_total_buffer_size()


def test_an_ipc_file_gets_advice_that_works(tmp_path):
    with pa.ipc.new_file(tmp_path / "table.arrow", _reader().schema) as writer:
        writer.write_table(_reader().read_all())
    file = pa.ipc.open_file(pa.py_buffer((tmp_path / "table.arrow").read_bytes()))
    with pytest.raises(TypeError, match=r"call \.read_all\(\)") as refusal:
        ctopk.frame.topk(file, 1, "x")
    advice = str(refusal.value).partition(" pass ")[2]
    for held in (file.read_all(), eval(advice, {"pyarrow": pa, "file": file})):
        assert ctopk.frame.topk(held, 1, "x")["x"].to_pylist() == [9]


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("role", ["by", "per"])
def test_a_shared_dictionary_is_not_read_for_each_batch(role, ordered, monkeypatch):
    n, entries = 400_000, 200_000
    codes = seeded().integers(entries, size=n)
    codes = codes % 3 if role == "per" else codes
    texts = pa.array(np.arange(entries)).cast(pa.string())
    table = pa.table(
        {"d": pa.DictionaryArray.from_arrays(codes, texts, ordered=ordered), "x": codes}
    )
    query = {"by": "x", role: "d"}
    right, read, read_entries = ctopk.frame.topk(table, 9, **query), [], arrow._read_entries
    monkeypatch.setattr(
        arrow, "_read_entries", lambda *given: read.append(read_entries(*given)) or read[-1]
    )
    assert ctopk.frame.topk(table.to_reader(1000), 9, **query).to_pylist() == right.to_pylist()
    assert 0 < sum(map(len, read)) < 8 * n
