"""Frames long enough for blocks, thresholds, masks of rivals and threads."""

import numpy as np
import pytest
from arrays import seeded
from frames import CONTAINERS, KINDS, random_columns, random_query, right_rows
from memory import peak_memory

import ctopk
from ctopk._inputs import objects

pa = pytest.importorskip("pyarrow")
pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")

ROWS = 600_000


@pytest.mark.parametrize("container", CONTAINERS)
def test_random_queries_with_a_small_k(container):
    rng, n = seeded(container), 5000
    for kinds in rng.permutation(list(KINDS)).reshape(-1, 4).tolist():
        columns = random_columns(rng, n, kinds)
        frame = CONTAINERS[container](rng, columns)
        for _ in range(12):
            query = random_query(rng, n, kinds) | {"k": rng.choice([1, 5, 40, 300]), "per": []}
            assert ctopk.frame.argtopk(frame, **query).tolist() == right_rows(columns, **query)


@pytest.fixture(scope="module")
def sales():
    """Integers that rank as the columns do, with -1 for a null, and the table."""
    rng = seeded()
    levels = {"paid": 2, "month": 12, "day": 365, "price": 10**5, "score": 10**9, "item": 3000}
    ranks = {name: rng.integers(0, count, ROWS) for name, count in levels.items()}
    ranks["year"] = np.zeros(ROWS, np.int64)
    for name in ("month", "price", "score", "item"):
        ranks[name][rng.random(ROWS) < 0.05] = -1
    columns = {name: pa.array(numbers, mask=numbers < 0) for name, numbers in ranks.items()}
    columns["paid"] = columns["paid"].cast(pa.bool_())
    columns["day"] = columns["day"].cast(pa.int32()).cast(pa.date32())
    columns["price"] = columns["price"].cast(pa.decimal128(22, 2))
    columns["score"] = columns["score"].cast(pa.float64())
    columns["item"] = pa.array([f"item number {i:05}" for i in range(3000)]).take(columns["item"])
    return ranks, pa.table(columns)


HOLDERS = {
    "table": lambda table: table,
    "chunks": lambda table: pa.Table.from_batches(table.to_batches(70_000)),
    "polars": pl.from_arrow,
    "pandas": lambda table: table.to_pandas(
        date_as_object=False,
        types_mapper={
            pa.int64(): pd.Int64Dtype(),
            table["price"].type: pd.ArrowDtype(table["price"].type),
        }.get,
    ),
}


def _by_lexsort(ranks, k, by, largest, per):
    def term(name, falls):
        return np.where(ranks[name] < 0, 2**40, -ranks[name] if falls else ranks[name])

    labels = [term(name, False) for name in per]
    order = np.lexsort([*labels, *map(term, by, largest)][::-1])
    group = (
        np.ravel_multi_index([ranks[name][order] + 1 for name in per], [4000] * len(per))
        if per
        else 0 * order
    )
    starts = np.flatnonzero(np.diff(group, prepend=-1))
    return order[np.arange(ROWS) - np.repeat(starts, np.diff(starts, append=ROWS)) < (k or ROWS)]


@pytest.mark.parametrize(
    ("k", "by", "largest", "per"),
    [
        (100, ["year", "paid", "month", "score"], [True, True, False, True], []),
        (100, ["paid", "item", "price"], [False, True, False], []),
        (1000, ["price", "day"], [True, False], []),
        (300, ["item", "month", "day"], [False, True, True], []),
        (None, ["month", "score"], [True, False], []),
        (2, ["score"], [True], ["item"]),
        (3, ["month", "price"], [False, True], ["day", "paid"]),
    ],
)
def test_every_holder_and_thread_count_gives_the_rows_of_a_sort(sales, k, by, largest, per):
    ranks, table = sales
    right = _by_lexsort(ranks, k, by, largest, per)
    for hold in HOLDERS.values():
        frame = hold(table)
        for threads in (1, 3):
            rows = ctopk.frame.argtopk(frame, k, by, largest, per=per, threads=threads)
            np.testing.assert_array_equal(rows, right)


@pytest.mark.parametrize("per", [[], ["day"]])
@pytest.mark.parametrize("first", ["month", "score"])
def test_later_keys_of_objects_are_read_only_for_rows_that_can_win(sales, first, per, monkeypatch):
    (ranks, table), lengths, read = sales, [], objects.read
    monkeypatch.setattr(objects, "read", lambda given: lengths.append(len(given)) or read(given))
    names = np.array([*(f"{i:05}" for i in range(3000)), None], object)[ranks["item"]]
    frame = {first: table[first], "day": table["day"], "item": names}
    rows = ctopk.frame.argtopk(frame, 5, [first, "item"], per=per)
    np.testing.assert_array_equal(rows, _by_lexsort(ranks, 5, [first, "item"], [True] * 2, per))
    assert lengths == [np.count_nonzero(ranks["month"] == 11) if first == "month" else len(rows)]


POOLS = []  # which must outlive all that they have allocated


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("by", [["score"], ["day", "item"], ["paid", "score"], ["price", "score"]])
def test_the_frame_is_not_copied(sales, holder, by):
    """No column is, by NumPy or by Arrow: a copy of one would take 8 bytes a row."""
    frame, pool = HOLDERS[holder](sales[1]), pa.default_memory_pool()
    if holder == "pandas":
        frame.index.take([0])  # for which pandas 2.0 lists a RangeIndex, once
    watched = pa.proxy_memory_pool(pool)
    POOLS.append(watched)
    pa.set_memory_pool(watched)
    try:
        peak = peak_memory(ctopk.frame.topk, frame, 10, by, threads=1)
    finally:
        pa.set_memory_pool(pool)
    assert peak + watched.max_memory() < 6 * ROWS
