"""Several label columns, and pandas objects whose indexes disagree."""

import collections
import datetime as dt
import itertools

import numpy as np
import pytest
import ragged
from arrays import seeded
from carriers import draw

import ctopk

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

LEVELS = {
    "id": [-(2**63), 2**60, 2**60 + 1],
    "shop": ["", "a", "é"],
    "day": [dt.date(1969, 1, 1), dt.date(2024, 2, 29)],
    "rate": [-0.0, 0.0, 2.5, float("nan")],
    "open": [False, True],
    "bay": [-1, 0, 1],
}


def objects(columns):
    return pd.DataFrame({name: pd.Series(items, dtype=object) for name, items in columns.items()})


CARRIERS = {
    "pandas": objects,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "struct": lambda columns: pa.table(columns).to_batches()[0].to_struct_array(),
    "multi-index": lambda columns: pd.MultiIndex.from_arrays(
        [pd.array(items, "Int64" if name == "id" else object) for name, items in columns.items()]
    ),
    "tuples": lambda columns: list(zip(*columns.values(), strict=True)),
    "series of tuples": lambda columns: pd.Series(list(zip(*columns.values(), strict=True))),
}


def as_pairs(result):
    parts = (result.indices[i:j].tolist() for i, j in itertools.pairwise(result.offsets))
    return list(zip(result.labels.tolist(), parts, strict=True))


@pytest.mark.parametrize("carrier", CARRIERS)
@pytest.mark.parametrize("names", [["shop"], ["bay", "rate"], list(LEVELS)], ids="-".join)
def test_a_group_for_each_combination(carrier, names):
    rng = seeded(carrier, *names)
    columns = {name: draw(rng, LEVELS[name], 500, 0.1) for name in names}
    values, rows_of = rng.integers(9, size=500), collections.defaultdict(list)
    for row, label in enumerate(zip(*columns.values(), strict=True)):
        if all(field is not None and field == field for field in label):
            rows_of[label].append(row)
    right = [
        (label, sorted(rows_of[label], key=lambda i: -values[i])[:2]) for label in sorted(rows_of)
    ]
    assert as_pairs(ctopk.group_topk(values, CARRIERS[carrier](columns), 2)) == right
    ragged.assert_quantiles_have_the_same_groups(CARRIERS[carrier](columns))


def test_more_combinations_than_a_word_can_count():
    table = seeded().integers(5000, size=(5000, 8))[np.arange(10_000) % 5000]
    result = ctopk.group_topk(np.arange(10_000), pd.DataFrame(table), 1)
    assert result.labels.tolist() == sorted(map(tuple, table[:5000].tolist()))
    assert result.indices.tolist() == (5000 + np.lexsort(table[:5000].T[::-1])).tolist()


def test_each_column_keeps_its_order_and_its_precision():
    sizes = pd.Categorical(["S", "L", "S"], ["S", "L"], ordered=True)
    instants = np.array([2, 1, 1], "M8[ns]")
    frame = pd.DataFrame({"size": sizes, "at": instants})
    right = [(("S", instants[2]), [2]), (("S", instants[0]), [0]), (("L", instants[1]), [1])]
    assert as_pairs(ctopk.group_topk([1, 2, 3], frame, 1)) == right
    assert ctopk.group_topk([1, 2, 3], pd.MultiIndex.from_frame(frame), 1).indices.tolist() == [
        2,
        0,
        1,
    ]


def test_records_missing_rows_and_uneven_tuples():
    records = np.array([(2, "a"), (1, "b"), (2, "a")], "i4,U1")
    assert as_pairs(ctopk.group_topk([1, 2, 3], records, 1)) == [((1, "b"), [1]), ((2, "a"), [2])]
    for labels in (
        [(1, 2), None],
        pa.array([{"a": 1, "b": 2}, None]),
        pl.Series([{"a": 1, "b": 2}, None]),
    ):
        assert as_pairs(ctopk.group_topk([1, 2], labels, 1)) == [((1, 2), [0])]
    assert as_pairs(ctopk.group_topk([1, 2], [(1, 2), (1,)], 1)) == [((1,), [1]), ((1, 2), [0])]
    assert as_pairs(ctopk.group_topk([], pd.DataFrame({"a": [], "b": []}), 1)) == []
    with pytest.raises(ValueError, match="at least one column"):
        ctopk.group_topk([1], pd.DataFrame(index=[0]), 1)


@pytest.mark.parametrize("depth", [64, 65, 200])
def test_nesting_has_a_limit(depth):
    struct, tuples = pa.array([2, 1]), [2, 1]
    for _ in range(depth):
        struct, tuples = pa.StructArray.from_arrays([struct], ["a"]), [(item,) for item in tuples]
    polars = pl.DataFrame({"a": [2, 1]})
    for _ in range(min(depth, 65)):
        polars = polars.select(a=pl.struct("a"))
    assert ctopk.frame.topk(pa.table({"x": [0, 1], "s": struct}), 1, "x")["s"][0] == struct[1]
    for labels in (struct, tuples, polars["a"]):
        if depth == 64:
            assert ctopk.group_topk([5, 6], labels, 1).indices.tolist() == [1, 0]
            continue
        with pytest.raises(ValueError, match="nested at most 64 deep"):
            ctopk.group_topk([5, 6], labels, 1)
