"""Random frames in every container, and a query stated as a plain stable sort of their values."""

import datetime
import itertools
import math
from decimal import Decimal

import numpy as np
import pytest
from carriers import draw

pa = pytest.importorskip("pyarrow")

NAN = float("nan")
DAY, MOMENT = datetime.date(2020, 2, 27), datetime.datetime(2021, 3, 4)
SIZES = ["small", "medium", "large", "huge"]  # a declared order, which is not that of the text
WORDS = ["", "a", "a\0", "ab", "B", "é", "\U0001f600", "a long text that ends in 1", "zebra"]
WORDS += ["a long text that ends in 2", "twelve bytes", "thirteen byte"]

# The values that a column is drawn from, and its Arrow type.
KINDS = {
    "bool": ([False, True], pa.bool_()),
    "constant": ([7], pa.int32()),
    "int8": ([-128, -1, 0, 3, 127], pa.int8()),
    "uint16": (list(range(0, 65536, 771)), pa.uint16()),
    "dense": (list(range(40)), pa.int64()),
    "int64": ([-(2**63), -(2**53) - 1, -(2**53), 0, 2**60, 2**60 + 1, 2**63 - 1], pa.int64()),
    "uint64": ([0, 1, 2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1], pa.uint64()),
    "float32": ([-math.inf, -1.5, -0.0, 0.0, 0.25, math.inf, NAN], pa.float32()),
    "float64": ([i / 7 for i in range(-300, 300)] + [NAN] * 20, pa.float64()),
    "date": ([DAY + datetime.timedelta(i) for i in (-30000, 0, 1, 2, 900)], pa.date32()),
    "moment": ([MOMENT + datetime.timedelta(0, i) for i in range(9)], pa.timestamp("us")),
    "duration": ([datetime.timedelta(0, i) for i in (-5, 0, 8)], pa.duration("us")),
    "time": ([datetime.time(h, 30) for h in (0, 9, 23)], pa.time32("s")),
    "decimal": ([Decimal(i).scaleb(-2) for i in (-999, -1, 0, 5, 10**14)], pa.decimal128(17, 2)),
    "wide": ([Decimal(i) for i in (-(10**27), -1, 0, 2**64, 2**64 + 1)], pa.decimal128(38, 0)),
    "text": (WORDS, pa.string()),
    "many texts": ([f"item-{i * 37 % 500:09}" for i in range(500)], pa.large_string()),
    "bytes": ([b"", b"\0", b"a", b"\xff"], pa.binary()),
    "category": (WORDS[3:], pa.dictionary(pa.int32(), pa.string())),
    "ordered": (SIZES, pa.dictionary(pa.int8(), pa.string(), ordered=True)),
}


def random_columns(rng, n, kinds):
    """Lists of values by the name of their kind. None is a null."""
    return {
        kind: draw(
            rng, KINDS[kind][0], n, rng.choice([0, 0, 0.05, 0.5, 1], p=[0.3, 0.2, 0.3, 0.15, 0.05])
        )
        for kind in kinds
    }


def _arrow_column(kind, items):
    type_ = KINDS[kind][1]
    if kind == "ordered":
        codes = pa.array([None if item is None else SIZES.index(item) for item in items], pa.int8())
        return pa.DictionaryArray.from_arrays(codes, pa.array(SIZES), ordered=True)
    if kind == "category":
        return pa.array(items, pa.string()).dictionary_encode()
    return pa.array(items, type_)


def as_table(rng, columns):
    """Each column is cut in places of its own, and each chunk of categories has a dictionary."""
    n = len(next(iter(columns.values())))
    table = {"row": pa.array(range(n), pa.int64())}
    for kind, items in columns.items():
        cuts = [0, *sorted(rng.integers(0, n + 1, rng.choice([0, 1, 6])).tolist()), n]
        chunks = [
            _arrow_column(kind, items[:1] + items[i:j])[min(n, 1) :]
            for i, j in itertools.pairwise(cuts)
        ]
        table[kind] = pa.chunked_array(chunks)
    return pa.table(table)


def _as_batch(_, columns):
    n = len(next(iter(columns.values())))
    arrays = {kind: _arrow_column(kind, items) for kind, items in columns.items()}
    return pa.record_batch({"row": pa.array(range(n), pa.int64()), **arrays})


def _as_polars(rng, columns):
    pl = pytest.importorskip("polars")
    others = {"ordered": pl.Enum(SIZES), "category": pl.Categorical}
    table, series = as_table(rng, columns), []
    for name in table.column_names:
        if name == "time":  # Polars 1.3 makes a malformed chunk of nulls in any other unit
            series.append(pl.Series(name, columns[name], pl.Time))
        elif name in others:
            series.append(pl.Series(name, columns[name], pl.String).cast(others[name]))
        else:
            series.append(pl.from_arrow(table.select([name]), rechunk=False)[name])
    return pl.DataFrame(series)


def _nan_as_null(columns):
    for kind, items in columns.items():
        columns[kind] = [item if item == item else None for item in items]


def _as_pandas_on_arrow(rng, columns):
    pd = pytest.importorskip("pandas")
    table = as_table(rng, columns)
    _nan_as_null(columns)
    arrays = map(pd.arrays.ArrowExtensionArray, table.columns)
    return pd.DataFrame(dict(zip(table.column_names, arrays, strict=True)))


def _as_pandas(rng, columns):
    pd = pytest.importorskip("pandas")
    n = len(next(iter(columns.values())))
    frame = {"row": np.arange(n)}
    for kind, items in columns.items():
        type_ = KINDS[kind][1]
        if kind in ("ordered", "category"):
            frame[kind] = pd.Categorical(items, KINDS[kind][0], ordered=kind == "ordered")
        elif pa.types.is_integer(type_) or kind == "bool":
            name = (
                str(type_).replace("uint", "UInt").replace("int", "Int").replace("bool", "boolean")
            )
            frame[kind] = pd.array(np.array(items, object), name)
        elif kind in ("float32", "float64", "moment", "duration"):
            frame[kind] = pa.array(items, type_).to_numpy(zero_copy_only=False)
        else:
            frame[kind] = pd.Series(items, dtype=object)
    _nan_as_null(columns)
    return pd.DataFrame(frame).set_index(rng.permutation(n) // 2)


def _as_lists(_, columns):
    """A list has no declared order, so `columns` and it get the places in that order."""
    if "ordered" in columns:
        columns["ordered"] = [item and SIZES.index(item) for item in columns["ordered"]]
    return {"row": list(range(len(next(iter(columns.values()))))), **columns}


def _as_records(rng, columns):
    """Records have no nulls, so `columns` loses them too."""
    for kind, items in columns.items():
        levels = [level for level in KINDS[kind][0] if level not in ("a\0", b"\0")]  # NumPy trims
        columns[kind] = [item if item in levels else levels[0] for item in items]
    arrays = {}
    for name, items in _as_lists(rng, columns).items():
        type_ = pa.int64() if name in ("row", "ordered") else KINDS[name][1]
        if name in ("text", "many texts", "category", "bytes"):
            arrays[name] = np.array(items, "S" if name == "bytes" else "U")
        else:
            arrays[name] = pa.array(items, type_).to_numpy(zero_copy_only=False)
    return np.rec.fromarrays(list(arrays.values()), names=list(arrays)).view(np.ndarray)


CONTAINERS = {
    "table": as_table,
    "batch": _as_batch,
    "polars": _as_polars,
    "pandas": _as_pandas,
    "pandas on arrow": _as_pandas_on_arrow,
    "lists": _as_lists,
    "records": _as_records,
}


def _ranks(kind, items, largest, nan):
    """Integers that sort as the items are to come, and are equal where they tie."""
    values = sorted({item for item in items if item is not None and item == item}, reverse=largest)
    if kind == "ordered" and values and isinstance(values[0], str):
        values.sort(key=SIZES.index, reverse=largest)
    places, last = {value: i for i, value in enumerate(values)}, len(values)
    of_nan = -1 if largest and nan == "greatest" else last
    return [last if item is None else places[item] if item == item else of_nan for item in items]


def right_rows(columns, k, by, largest, per=(), nan="last", where=None, keep_ties=False):
    keys = list(zip(*(_ranks(c, columns[c], d, nan) for c, d in zip(by, largest)), strict=True))  # noqa: B905
    labels = [_ranks(kind, columns[kind], False, "last") for kind in per]
    rows = [i for i in range(len(keys)) if where is None or where[i]]
    if nan == "omit":
        for items in map(columns.get, by):
            rows = [i for i in rows if items[i] is not None and items[i] == items[i]]

    def group_of(row):
        return [label[row] for label in labels]

    chosen = []
    for _, members in itertools.groupby(sorted(rows, key=group_of), group_of):
        ranked = sorted(members, key=keys.__getitem__)
        best = ranked[:k]
        chosen += best
        if keep_ties and best:
            chosen += [row for row in ranked[len(best) :] if keys[row] == keys[best[-1]]]
    return chosen


def random_query(rng, n, kinds):
    """The arguments of `ctopk.frame.topk`, which `right_rows` also takes."""
    by = rng.choice(kinds, rng.integers(1, 4)).tolist()
    return {
        "k": [0, 1, 1, 2, 3, 7, n // 3, n + 5, None][rng.integers(9)],
        "by": by,
        "largest": (rng.random(len(by)) < 0.5).tolist(),
        "per": rng.choice(kinds, rng.choice([0, 0, 1, 1, 2, 3])).tolist(),
        "nan": ["last", "greatest", "omit"][rng.integers(3)],
        "where": draw(rng, [True, True, False], n, 0.1) if rng.random() < 0.3 else None,
        "keep_ties": bool(rng.random() < 0.3),
    }


def row_numbers(frame):
    return np.asarray(frame["row"], np.int64).tolist()
