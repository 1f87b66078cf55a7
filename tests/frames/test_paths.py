"""Queries shaped to reach each path of the engine at its real sizes, and what they may cost."""

import sys

import numpy as np
import pytest
from arrays import seeded
from calls import python_calls
from memory import peak_memory

import ctopk

ROWS = 150_000


def by_lexsort(k, keys, labels=(), keep_ties=False, where=None):
    """The least rows of each group."""
    order = np.lexsort([*labels, *keys][::-1])
    order = order if where is None else order[where[order]]
    places = np.arange(len(order))

    def starts_of_runs(columns):
        is_new = places == 0
        for column in columns:
            is_new[1:] |= column[order[1:]] != column[order[:-1]]
        return np.maximum.accumulate(places * is_new)

    ranks = starts_of_runs([*labels, *keys]) if keep_ties else places
    return order[ranks - starts_of_runs(labels) < k]


def check(k, keys, labels=(), hold=lambda column: column, **options):
    right = by_lexsort(k, keys, labels, **options)
    frame = {f"c{i}": hold(column) for i, column in enumerate([*keys, *labels])}
    by, per = list(frame)[: len(keys)], list(frame)[len(keys) :]
    for threads in (1, 4):
        rows = ctopk.frame.argtopk(frame, k, by, False, per=per, threads=threads, **options)
        np.testing.assert_array_equal(rows, right)


def with_outliers(rng, labels):
    labels[rng.integers(ROWS, size=6)] = [-(2**63), -40, -1, 330, 10**6, 2**63 - 1]
    return labels


LABELS = {
    "few": lambda rng: [rng.integers(7, size=ROWS)],
    "sorted": lambda rng: [np.sort(rng.integers(2000, size=ROWS))],
    "clustered": lambda rng: [rng.integers(2**62, size=ROWS // 500).repeat(500)],
    "all distinct": lambda rng: [rng.permutation(ROWS)],
    "too many for heaps": lambda rng: [rng.integers(2**62, size=ROWS)],
    "outside the sampled range": lambda rng: [with_outliers(rng, rng.integers(300, size=ROWS))],
    "two": lambda rng: [rng.integers(-2, 3, ROWS), with_outliers(rng, rng.integers(9, size=ROWS))],
    "one large among small": lambda rng: [rng.integers(9000, size=ROWS) * (rng.random(ROWS) < 0.3)],
}


@pytest.mark.parametrize("shape", LABELS)
def test_labels(shape):
    rng = seeded(shape)
    labels, score = LABELS[shape](rng), rng.integers(ROWS, size=ROWS)
    check(2, [score], labels)
    check(3, [score], labels, where=score % 50 == 0)
    check(30, [score // 500, -np.arange(ROWS) // 9], labels, keep_ties=True)


@pytest.mark.parametrize("k", [24, 25, 3000, ROWS])
def test_a_large_k_for_each_group(k):
    rng = seeded(k)
    keys, labels = [rng.integers(5000, size=ROWS)], [rng.integers(3, size=ROWS)]
    check(k, keys, labels, where=rng.random(ROWS) < 0.8)


@pytest.mark.parametrize("values", [1, 3])
@pytest.mark.parametrize(("k", "groups"), [(10, 0), (20_000, 0), (3, 50)])
def test_a_first_key_with_few_values(values, k, groups):
    """In groups, so many rows then tie with their thresholds that the heaps are given up."""
    rng, n = seeded(values, k), 3 * ROWS if groups and values == 1 else ROWS
    keys = [rng.integers(count, size=n, dtype="i2") for count in (values, 2, 4000)]
    check(k, keys, [rng.integers(groups, size=n, dtype="i2")] if groups else [], keep_ties=k == 10)


@pytest.mark.parametrize("k", [3, 40])
def test_more_ties_than_are_set_aside(k):
    rng, n = seeded(k), 4 * ROWS
    labels = rng.integers(50, size=n) << 40
    labels[[5, n - 5]] = 1
    key = (rng.random(n) < 0.1).astype("i1")
    key[rng.integers(n, size=50 * k)] = -1
    check(k, [key], [labels], keep_ties=True, where=rng.random(n) < 0.95)


def test_as_many_ties_in_runs_of_views_that_share_their_bytes():
    """Each text lies in several places, of which a run's first row shows only one."""
    pl, rng, n = pytest.importorskip("polars"), seeded(), 4 * ROWS
    labels, key = np.sort(rng.integers(50, size=n)), (rng.random(n) < 0.1).astype("i1")
    texts = pl.Series([f"a rather long text {i // 900:02}" for i in range(50 * 900)])
    frame = pl.DataFrame({"a": key, "g": texts.gather(labels * 900 + rng.integers(900, size=n))})
    rows = ctopk.frame.argtopk(frame, 3, "a", False, per="g", keep_ties=True, threads=1)
    np.testing.assert_array_equal(rows, np.flatnonzero(key == 0))


@pytest.mark.parametrize("layout", ["numpy", "binary", "binary_view"])
def test_long_texts(layout):
    rng, n = seeded(layout), 50_000
    hold = np.asarray
    if layout != "numpy":
        pa = pytest.importorskip("pyarrow")
        hold = lambda column: pa.array(column.tolist(), layout)  # noqa: E731
    words = np.array([b"same/" * 14 + b"%d" % i + b"." * (i % 20) for i in range(400)])
    first, second = words[rng.integers(400, size=(2, n))]
    check(300, [first, second], hold=hold)
    check(2, [first], [second], hold=hold, keep_ties=True)


@pytest.mark.parametrize("largest", [True, False])
def test_a_sort_by_texts_that_repeat(largest):
    """Only the distinct ones are sorted, so the rows need no digits of 8 bytes."""
    pa, rng, n = pytest.importorskip("pyarrow"), seeded(), 100_000
    first, second = rng.integers(3, size=n), rng.integers(40, size=n)
    texts = pa.array([f"some text {i:02}" for i in range(40)]).take(
        pa.array(second, mask=second < 2)
    )
    ranks = np.where(second < 2, 99, -second if largest else second)
    frame = pa.table({"a": first, "b": texts})
    for by, keys in (["b"], [ranks]), (["a", "b"], [-first if largest else first, ranks]):
        rows = ctopk.frame.argtopk(frame, None, by, largest)
        np.testing.assert_array_equal(rows, np.lexsort(keys[::-1]))
    distinct = pa.array(rng.permutation(n)).cast("string")
    assert (
        peak_memory(ctopk.argsort, texts.fill_null("")) < peak_memory(ctopk.argsort, distinct) * 0.7
    )


@pytest.mark.parametrize("library", ["polars", "pyarrow"])
def test_plain_names_need_no_look_at_the_frame(library):
    module = pytest.importorskip(library)
    make = module.DataFrame if library == "polars" else module.table
    frame = make({"a": [1, 3, 2], "g": ["x", "y", "x"]})
    for where in None, [True] * 3:
        with python_calls() as calls:
            rows = ctopk.frame.argtopk(frame, 1, ["a"], per="g", where=where)
        assert rows.tolist() == [2, 1] and ("open_frame" in calls) == (where is not None)


@pytest.mark.parametrize(("k", "threads"), [(9, 2), (40_000, 1), (40_000, 2)])
def test_each_way_of_taking_polars_rows_keeps_every_column(k, threads):
    pl, rng, n = pytest.importorskip("polars"), seeded(), 50_000
    numbers = pl.Series(rng.integers(1000, size=n))
    dtypes = [pl.Int16, pl.UInt64, pl.Float32, pl.Boolean, pl.String, pl.Date, pl.Time]
    dtypes += [pl.Datetime("ms", "Asia/Tokyo"), pl.Duration("ns"), getattr(pl, "Float16", pl.Int32)]
    columns = {str(i): numbers.cast(dtype) for i, dtype in enumerate(dtypes)}
    columns["gaps"] = numbers.set(numbers < 99, None)
    columns["chunks"] = pl.concat([numbers[7:], numbers[:7]], rechunk=False)
    wide = pl.DataFrame({"key": rng.permutation(n), **columns})
    for frame in wide, wide[:, :5], wide[:, :3].rename({"0": ""}):
        with python_calls() as calls:
            best = ctopk.frame.topk(frame, k, "key", False, threads=threads)
        right = frame.sort("key").head(k)
        assert best.schema == right.schema and best.equals(right)
        assert ("_of_numbers" in calls) == (k > 9 and threads > 1)


@pytest.mark.parametrize("dtype", ["i8", "S8"])
def test_a_bound_that_too_few_rows_reach(dtype):
    """The best rows are those that plan/rows.h would sample, at any step near its own."""
    n, k = 60_000, 50
    numbers = seeded().integers(10**6, 10**7, n)
    for step in range(96, 105):
        i = np.arange(20)
        key = numbers.copy()
        key[i * step + (i * 0x9E3779B9 % 2**32 * step >> 32)] = 10**6 - i - 1
        check(k, [key if dtype == "i8" else key.astype(">i8").view(dtype)])


@pytest.mark.parametrize("k", [1, 50], ids=["heaps", "buckets"])
@pytest.mark.parametrize("spread", [1, 2**40], ids=["ranges", "table"])
def test_scratch_does_not_grow_as_groups_times_threads(k, spread):
    rng, groups = seeded(), 400_000
    frame = {"a": rng.random(2_000_000), "g": rng.integers(groups, size=2_000_000) * spread}
    one, eight = (
        peak_memory(ctopk.frame.argtopk, frame, k, "a", per="g", threads=t) for t in (1, 8)
    )
    assert eight - one < 7 * groups * 8  # less than a word of each further thread for each group


QUERIES = """
    import numpy as np, ctopk
    a, b, g = np.random.default_rng(0).integers(5000, size=(3, 200_000))
    frame = {"a": a, "b": b.astype(">i8").view("S8"), "g": g << 40}
    def queries(threads):
        return [
            ctopk.frame.argtopk(frame, k, ["a", "b"], per=per, threads=threads).tobytes()
            for k, per in [(9, None), (2, "g"), (500, "g")]
        ]
    right = queries(1)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="not applicable: needs RLIMIT_AS and /proc")
def test_threads_under_a_memory_cap(run_python):
    script = """
    import os, resource, signal
    outcomes = set()
    for spare in [0, 1, 2, 4, 6, 9, 12, 16, 20, 28, 40, 1000]:
        if not (child := os.fork()):
            signal.alarm(60)
            in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (in_use + spare * 2**20,) * 2)
            try:
                os._exit(10 if queries(4) == right else 1)
            except MemoryError:
                os._exit(11)
        outcomes.add(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    assert outcomes == {10, 11}, outcomes
    """
    # With a fixed threshold glibc unmaps what is freed, which would otherwise be there to use.
    run_python(QUERIES + script, OPENBLAS_NUM_THREADS="1", MALLOC_MMAP_THRESHOLD_="65536")


def test_the_smallest_stack_that_python_allows(run_python):
    script = """
    import concurrent.futures, contextlib, threading
    for kib in (256, 128, 64, 32):
        with contextlib.suppress(ValueError):
            threading.stack_size(kib << 10)
    frame["b"] = np.ma.array(b / 2, mask=b < 9)[::-1]
    frame["g"] = np.array([1, 2, 3, None], object)[g % 4]
    right = queries(1)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        assert pool.submit(queries, 2).result() == right
    """
    run_python(QUERIES + script)


def test_threads_at_interpreter_shutdown(run_python):
    script = """
    import atexit
    atexit.register(lambda: print(queries(4) == right))
    """
    assert run_python(QUERIES + script).stdout.split() == ["True"]
