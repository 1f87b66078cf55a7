"""Text, bytes, decimals and times of day in every carrier, against a sort of Python's values."""

import datetime
import decimal
import itertools
from decimal import Decimal

import numpy as np
import pytest
from arrays import seeded
from carriers import ArrayExporter, StreamExporter, chunked, draw, expected, sliced
from memory import peak_memory

import ctopk
from ctopk.compat import top_k

pd = pytest.importorskip("pandas")
pl = pytest.importorskip("polars")
pa = pytest.importorskip("pyarrow")

# They part at every depth, on both sides of the lengths at which digits, views and hashes change.
WORDS = ["", "\0", "a", "a\0", "a\0x", "a\0y", "B", "é", "\uffff", "\U0001f600", "x" * 300]
WORDS += ["p" * n + end for n in range(1, 36) for end in ("", "\0", "a", "z")]
BYTES = [word.encode() for word in WORDS] + [b"\x80", b"\xff"]
CLOCK = [datetime.time(), datetime.time(9, 30), datetime.time(9, 30, 1), datetime.time(23, 59, 59)]


def decimals(digits, scale):
    edges = [0, 1, 255, 2**31, 2**63 - 1, 2**63, 2**64, 2**64 + 1, 2**127, 2**192, 10**digits - 1]
    integers = [sign * edge for edge in edges for sign in (1, -1) if edge < 10**digits]
    return [Decimal(f"{integer}E{-scale}") for integer in integers]


KINDS = {
    "string": (WORDS, pa.string()),
    "large_string": (WORDS, pa.large_string()),
    "string_view": (WORDS, pa.string_view()),
    "binary": (BYTES, pa.binary()),
    "binary_view": (BYTES, pa.binary_view()),
    "fixed binary": ([b"\0\0\0", b"\0\0\1", b"abc", b"\xff\0\0"], pa.binary(3)),
    "decimal in a word": (decimals(18, 2), pa.decimal128(38, 2)),
    "decimal128": (decimals(38, 10), pa.decimal128(38, 10)),
    "decimal256 in a word": (decimals(18, 0), pa.decimal256(40, 0)),
    "decimal256": (decimals(76, 40), pa.decimal256(76, 40)),
    "time32[s]": (CLOCK, pa.time32("s")),
    "time32[ms]": ([*CLOCK, datetime.time(9, 30, 0, 1000)], pa.time32("ms")),
    "time64[us]": ([*CLOCK, datetime.time(9, 30, 0, 1)], pa.time64("us")),
    "time64[ns]": (CLOCK, pa.time64("ns")),
}
if hasattr(pa, "decimal32"):
    KINDS["decimal32"] = decimals(9, 3), pa.decimal32(9, 3)
    KINDS["decimal64"] = decimals(18, 0), pa.decimal64(18, 0)


def as_dictionary(array):
    codes = pa.array(range(len(array))[::-1], pa.uint16())
    return pa.DictionaryArray.from_arrays(codes, pa.array(array.to_pylist()[::-1], array.type))


def as_runs(array):
    ends = np.arange(1, len(array) + 1, dtype=np.int32)
    return pa.RunEndEncodedArray.from_arrays(ends, array)


def as_polars(array):
    dtype = pl.Decimal(38, max(array.type.scale, 0)) if pa.types.is_decimal(array.type) else None
    items = array.to_pylist()
    if dtype and array.type.precision > 38:
        return items
    parts = [pl.Series(items[:1] + items, dtype=dtype)[1:]] * 2
    return pl.concat([parts[0][: len(items) // 3], parts[1][len(items) // 3 :]], rechunk=False)


CARRIERS = {
    "arrow": lambda array: ArrayExporter(sliced(array)),
    "chunks": lambda array: StreamExporter(chunked(sliced(array))),
    "dictionaries": lambda array: pa.chunked_array(map(as_dictionary, chunked(array).chunks)),
    "runs": as_runs,
    "polars": as_polars,
    "pandas arrow": lambda array: pd.Series(pd.arrays.ArrowExtensionArray(chunked(array))),
    "pandas objects": lambda array: pd.Series(array.to_pylist(), dtype=object),
    "list": lambda array: array.to_pylist(),
}


def shown(values):
    return [None if value != value else value for value in values.tolist()]


def parts_of(result):
    return [result.indices[i:j].tolist() for i, j in itertools.pairwise(result.offsets)]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("carrier", CARRIERS)
def test_every_function(carrier, kind):
    rng, (levels, arrow_type) = seeded(carrier, kind), KINDS[kind]
    for n, nulls in [(0, 0), (5, 1), (400, 0), (400, 0.3), (400, 0.99)]:
        items = draw(rng, levels, n, nulls)
        column = CARRIERS[carrier](pa.array(items, arrow_type))
        groups = rng.integers(3, size=n)
        for largest, nan in itertools.product((True, False), ("greatest", "omit")):
            for k, share in itertools.product({0, min(n, 3), min(n, 20), n}, (1, 0.5, 0.01)):
                where = None if share == 1 else rng.random(n) < share
                values, indices = ctopk.topk(column, k, largest=largest, nan=nan, where=where)
                rows = expected(items, k, largest, nan, where)
                assert indices.tolist() == rows
                if nulls < 1 and any(items):
                    assert shown(values) == [[*items, None][i] for i in rows]
                    assert values.dtype == object

            best = ctopk.group_topk(column, groups, 4, largest, nan=nan)
            right = [expected(items, 4, largest, nan, groups == group) for group in range(3)]
            assert parts_of(best) == [
                part for part in ([i for i in r if i < n] for r in right) if part
            ]
            assert shown(best.values) == [items[i] for i in best.indices]
            best = ctopk.segment_topk(column, [0, n], 4, largest, nan=nan)
            assert best.indices.tolist() == [i for i in expected(items, 4, largest, nan) if i < n]
        assert ctopk.argsort(column).tolist() == expected(items, n, False, "last")
        assert top_k(column, n).indices.tolist() == expected(items, n, True, "last")

        by_label = ctopk.group_topk(np.zeros(n), column, n)
        distinct = sorted(set(items) - {None})
        assert by_label.labels.tolist() == distinct
        assert parts_of(by_label) == [[i for i in range(n) if items[i] == d] for d in distinct]


@pytest.mark.parametrize("dtype", ["U", ">U", "S", "O", "T"])
def test_numpy_text(dtype):
    if dtype == "T" and not hasattr(np.dtypes, "StringDType"):
        pytest.skip("not applicable: NumPy 1 has no StringDType")
    items = draw(seeded(dtype), BYTES if dtype == "S" else WORDS, 600, 0)
    a = np.array(items, dtype.lstrip(">"))
    a = (a.astype(a.dtype.newbyteorder()) if dtype == ">U" else a)[::-2]
    items, allowed = a.tolist(), np.arange(300) % 3 > 0
    assert ctopk.argsort(a).tolist() == expected(items, 300, False, "last")
    values, indices = ctopk.topk(np.ma.array(a, mask=~allowed), 5)
    assert indices.tolist() == expected(items, 5, True, "last", allowed)
    assert values.dtype == object and values.tolist() == a[indices].tolist()


def test_text_that_utf8_or_numpy_cannot_hold():
    items = ["\ud800", "q\0", "\udfff", "a\0y", "\ue000", "q", "\ud7ff", "a\0x", "\ud800"]
    for column in (items, pd.Series(items, dtype=object), pd.Series(items, dtype="string[python]")):
        assert ctopk.argsort(column).tolist() == [7, 3, 5, 1, 6, 0, 8, 2, 4]
        assert top_k(column, 9).values.tolist() == sorted(items, reverse=True)
        assert ctopk.group_topk(range(9), column, 1).labels.tolist() == sorted(set(items))


def test_many_distinct_texts_with_long_shared_beginnings():
    rng = seeded()
    items = [f"{'same/' * (i % 9)}{i:07}" for i in rng.integers(150_000, size=200_000)]
    for ordered in (items, sorted(items)):
        right = sorted(range(len(items)), key=ordered.__getitem__, reverse=True)
        assert ctopk.argsort(pa.array(ordered), descending=True).tolist() == right
        assert ctopk.topk(pl.Series(ordered), 50).indices.tolist() == right[:50]


def test_texts_whose_hashes_collide_stay_apart(run_python):
    """A seed that equals eight bytes of a long text's end gives the text the hash zero."""
    run_python("""
        import os, numpy as np
        seeds, urandom = [b"collides" * 2], os.urandom
        os.urandom = lambda n: seeds.pop() if n == 16 and seeds else urandom(n)
        import ctopk
        texts = [b"x" * 64 + b"collides" + end for end in (b"one time", b"and more")]
        assert ctopk.group_topk(range(4), texts * 2, 1).indices.tolist() == [3, 2] and not seeds
    """)


def test_times_of_day_rank_to_the_nanosecond():
    ticks = [34_200 * 10**9 + n for n in (100, 700, 100)]
    for column in (pa.array(ticks, pa.time64("ns")), pl.Series(ticks).cast(pl.Time)):
        values, indices = ctopk.topk(column, 3)
        assert indices.tolist() == [1, 0, 2] and values[0] == datetime.time(9, 30)
        assert parts_of(ctopk.group_topk([5, 6, 7], column, 1)) == [[2], [1]]
    units = pa.table(
        {"s": pa.array([34_200] * 3, pa.time32("s")), "ns": pa.array(ticks, pa.time64("ns"))}
    )
    assert ctopk.topk(units, 1).indices.tolist() == [[1]] * 3
    midnight = ctopk.topk(pa.array([1, 86_400], pa.int32()).view(pa.time32("s")), 1)
    assert (midnight.indices[0], midnight.values[0]) == (1, datetime.time())


def test_decimals_keep_their_digits_in_any_context():
    column = pa.array([Decimal("4.10"), Decimal("1" * 36 + ".05")], pa.decimal128(38, 2))
    with decimal.localcontext(decimal.Context(prec=3)):
        assert list(map(str, ctopk.topk(column, 2).values)) == ["1" * 36 + ".05", "4.10"]
        assert list(map(str, ctopk.topk(column[:1], 1).values)) == ["4.10"]
    assert ctopk.topk(column[:1].view(pa.decimal128(38, -1)), 1).values.tolist() == [4100]


def test_frames_of_decimals_and_of_text():
    cents = pa.array([Decimal("1.5"), Decimal("2.5"), None], pa.decimal128(9, 2))
    for scale in (2, 3):
        other = cents.cast(pa.decimal128(30, scale))[::-1]
        values, indices = ctopk.topk(pa.table({"a": cents, "b": other}), 1)
        assert indices.tolist() == [[0], [0], [1]] and values.tolist() == [[1.5], [2.5], [1.5]]
    words = pd.DataFrame({"a": ["b", "y"], "b": ["c", "x"]})
    assert ctopk.topk(words, 1).values.tolist() == [["c"], ["y"]]
    with pytest.raises(TypeError, match="no one dtype holds"):
        ctopk.topk(pa.table({"a": cents, "b": list("abc")}), 1)


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="not applicable: this Polars has no Int128")
def test_integers_of_128_bits():
    for items in ([2**100, None, -(2**127), 2**100 + 1], [2**64 - 2, None, 0, 2**64 - 1]):
        values, indices = ctopk.topk(pl.Series(items, dtype=pl.Int128), 3)
        assert indices.tolist() == [3, 0, 2] and values.tolist() == [items[i] for i in indices]
    assert values.dtype == np.uint64


@pytest.mark.parametrize("kind", ["string", "string_view", "decimal in a word", "time64[ns]"])
def test_no_object_is_made_for_each_row(kind):
    levels, arrow_type = KINDS[kind]
    column = pa.concat_arrays(
        [pa.array([*levels, None] * 10, arrow_type)] * (40_000 // len(levels))
    )
    # A pointer to an object would take 8 bytes by itself.
    assert peak_memory(ctopk.topk, column, 10, threads=1) < 8 * len(column)
    assert peak_memory(ctopk.group_topk, np.zeros(len(column), "u1"), column, 1) < 20 * len(column)


def test_one_long_text_widens_no_other():
    items = ["ab"] * 20_000 + ["x" * 1000]
    for column in (items, pl.Series(items), pa.array(items), pd.Series(items)):
        assert peak_memory(top_k, column, 3) < 4_000_000


def test_callers_that_hold_only_numbers_say_so():
    for column in (["a"], pa.array([Decimal(1)]), pa.array([datetime.time()])):
        with pytest.raises(TypeError, match=r"not supported by Accumulator\.push"):
            ctopk.Accumulator(1).push(column)
        with pytest.raises(TypeError, match="logits must be floats"):
            ctopk.sample(column)


@pytest.mark.parametrize("type_", [pa.decimal128(38, 0), pa.decimal256(60, 0)])
@pytest.mark.parametrize("largest", [True, False])
def test_one_wide_decimal_among_chunks_of_small_ones(type_, largest):
    """Its low word alone would be among the worst."""
    numbers = seeded().integers(-1000, 1000, 5000).tolist()
    numbers[3333] = (2**64 - 5000) * (1 if largest else -1)
    cuts = [0, 7, 3000, 3400, 5000]
    column = pa.chunked_array([numbers[i:j] for i, j in itertools.pairwise(cuts)], type_)
    values, indices = ctopk.topk(column, 9, largest=largest)
    right = sorted(range(5000), key=numbers.__getitem__, reverse=largest)[:9]
    assert indices.tolist() == right and values.tolist() == [numbers[i] for i in right]


@pytest.mark.parametrize("type_", [pa.decimal128(30, 0), pa.string()])
def test_threads_share_the_comparison_with_a_bound(type_):
    numbers = seeded().integers(10**5, 10**6, 600_000)
    column = pa.chunked_array(np.split(numbers, [3, 250_000, 250_001, 400_000])).cast(type_)
    right = np.argsort(numbers, kind="stable")[:40].tolist()
    for threads in (1, 2, 7):
        assert ctopk.topk(column, 40, largest=False, threads=threads).indices.tolist() == right
