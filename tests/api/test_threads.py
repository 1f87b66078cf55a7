"""ctopk's own threads, the caller's threads, the GIL and fork."""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import entry_points
import numpy as np
import oracle
import pytest
from arrays import KINDS, make, seeded
from background import in_the_background
from oracle import assert_same
from toolchain import linux_only

import ctopk

# Each is large enough to be shared out, and between them they split in every way there is.
JOBS = {
    "many lanes": ((300, 4000), -1),
    "tiny rows": ((150_000, 8), -1),
    "three long lanes": ((3, 400_000), -1),
    "one lane": ((1_500_000,), -1),
    "wide columns": ((300, 4000), 0),
    "narrow columns": ((400_000, 3), 0),
}


@pytest.mark.parametrize(
    ("dtype", "pattern"),
    [("f4", "mixed"), pytest.param("i8", "few values", marks=pytest.mark.slow)],
)
@pytest.mark.parametrize("job", JOBS)
def test_the_same_at_any_thread_count(job, dtype, pattern):
    shape, axis = JOBS[job]
    a = make(seeded(job), shape, dtype, pattern, axis)
    n = shape[axis]
    whole = oracle.topk(a, n, axis)
    for threads in (1, 2, 3, 16):
        assert np.array_equal(ctopk.argsort(a, axis, True, threads=threads), whole[1]), threads
        for k in {1, min(n, 100), n // 4}:
            got = ctopk.topk(a, k, axis, threads=threads)
            assert_same(got, oracle.prefix(whole, k, axis), f"k={k} threads={threads}")


@pytest.mark.parametrize(
    ("dtype", "span"), [("u1", 2), ("i1", 256), ("u2", 60_000), ("f2", 4000), ("i8", 30_000)]
)
@pytest.mark.parametrize("n", [100_003, 700_001])
def test_a_sort_of_a_short_range(dtype, span, n):
    a = np.random.default_rng(n).integers(0, span, n).astype(dtype)
    whole = oracle.topk(a, n, 0)
    for threads in 2, 3, 16:
        assert np.array_equal(ctopk.argsort(a, descending=True, threads=threads), whole[1])
        assert_same(ctopk.topk(a, n, threads=threads), whole)
        some = ctopk.topk(a, n // 2, kind="sort", threads=threads)
        assert_same(some, oracle.prefix(whole, n // 2, 0))


@pytest.mark.parametrize("dtype", ["i2", "f4", "f8"])
@pytest.mark.parametrize("k", [66_000, 300_000])
def test_a_large_k_whatever_share_of_the_lane_has_the_best(dtype, k):
    rng = np.random.default_rng(k)
    noise, ramp = rng.standard_normal(1_000_000) * 1000, np.linspace(0, 9000, 1_000_000)
    where = rng.random(len(noise)) < 0.8
    shapes = [0, ramp, ramp / 50, -ramp, abs(ramp - 4500), -abs(ramp - 4500)]
    for a in [*(noise + shape for shape in shapes), noise // 900, ramp, ramp % 1500]:
        for options in {}, {"where": where}:
            expected = ctopk.topk(a.astype(dtype), k, threads=1, **options)
            for threads in 2, 3, 8:
                assert_same(ctopk.topk(a.astype(dtype), k, threads=threads, **options), expected)


@pytest.mark.parametrize("threads", [2, 5])
def test_masks_and_segments_at_any_thread_count(threads):
    rng = seeded()
    a = make(rng, 2_000_000, "f4", "noisy ramp")
    where = rng.random(a.shape) < 0.5
    for shape in ((-1,), (500, -1)):
        call = {"a": a.reshape(shape), "k": 50, "where": where.reshape(shape)}
        assert_same(ctopk.topk(**call, threads=threads), ctopk.topk(**call, threads=1))
    offsets = np.sort(rng.integers(len(a) // 2, size=20_000)).tolist() + [len(a)]  # noqa: RUF005
    one, many = (ctopk.segment_topk(a, offsets, 10, threads=count) for count in (1, threads))
    assert all(map(np.array_equal, one, many))


@pytest.mark.skipif(sys.platform not in ("linux", "win32"), reason="not applicable: no count")
@pytest.mark.parametrize("threads", [1, 3])
def test_large_jobs_use_threads_up_to_the_limit(threads, run_python):
    # In a process of its own, where no other library starts or ends threads meanwhile.
    script = f"""
        import os, statistics, numpy as np, ctopk
        from background import in_the_background
        if os.name == "nt":
            from windows import count_threads
        else:
            count_threads = lambda: len(os.listdir("/proc/self/task"))
        a = np.random.default_rng(0).random((64, 50_000))
        before = count_threads() + 1
        extra = []
        with in_the_background(lambda: extra.append(count_threads() - before)):
            for _ in range({3 if threads == 1 else 100}):
                ctopk.argsort(a, threads={threads})
                if sum(map(bool, extra)) > 10:
                    break
        # The median, because a thread that has ended may stay listed for a moment.
        print(statistics.median_low(list(filter(None, extra)) or [0]))
    """
    extra = int(run_python(script).stdout)
    assert extra == 0 if threads == 1 else 1 <= extra < threads


@linux_only
@pytest.mark.parametrize("fork", [False, True])
def test_idle_threads_leave(fork, run_python):
    """They do so in time, and before a fork, which Python would otherwise warn about."""
    run_python(f"""
        import os, time, numpy as np, ctopk
        a = np.random.default_rng(0).random((64, 50_000))
        before = set(os.listdir("/proc/self/task"))
        expected = ctopk.argsort(a, threads=3)
        started = set(os.listdir("/proc/self/task")) - before
        assert len(started) == 2
        if {fork} and os.fork() == 0:
            os._exit(0)
        for _ in range({50 if fork else 3000}):
            time.sleep(0.01)
            started &= set(os.listdir("/proc/self/task"))
            if not started:
                break
        assert not started
        assert np.array_equal(ctopk.argsort(a, threads=3), expected)
    """)


@linux_only
def test_no_thread_is_left_by_the_time_of_a_fork(run_python):
    """Python 3.12 and later count the threads just after a fork, and warn of any."""
    script = """
        import os, numpy as np, ctopk
        a = np.random.default_rng(0).random((64, 4000))
        for _ in range(50):
            ctopk.argsort(a, threads=8)
            assert len(os.listdir("/proc/self/task")) > 1
            if os.fork() == 0:
                os._exit(0)
            assert len(os.listdir("/proc/self/task")) == 1
            os.wait()
    """
    assert run_python(script, OPENBLAS_NUM_THREADS="1", PYTHONWARNINGS="always").stderr == ""


CALLS = {
    "topk": lambda a: ctopk.topk(a, len(a) // 2, threads=1),
    "masked": lambda a: ctopk.topk(a, len(a) // 2, where=np.True_, threads=1),
    "argsort": lambda a: ctopk.argsort(a, threads=1),
    "segment_topk": lambda a: ctopk.segment_topk(a, [0, len(a)], len(a) // 2, threads=1),
    "windows": lambda a: ctopk.rolling_quantile(a[:200_000], 99, threads=1),
    "group_quantile": lambda a: ctopk.group_quantile(a, a > 0, threads=1),
    "texts": lambda a: ctopk.argsort(a.view("S8"), threads=1),
    "frame": lambda a: ctopk.frame.argtopk({"a": a}, len(a) // 2, ["a", "a"], threads=1),
    "per": lambda a: ctopk.frame.argtopk({"a": a}, 1, "a", per="a", threads=1),
    "push": lambda a: ctopk.Accumulator(len(a) // 2).push(a),
    "top_p": lambda a: ctopk.top_p(a, 0.9, threads=1),
    "sample": lambda a: ctopk.sample(a, p=0.9, uniform=0.5, threads=1),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_gil_is_released(name):
    """With forced switches off, another thread runs only if this one lets go of the GIL."""
    a = make(seeded(), 1_000_000, "f8", "uniform")
    ticks = []

    def tick():
        ticks.append(None)
        time.sleep(0.0005)

    def ticks_during(call):
        before = len(ticks)
        call()
        return len(ticks) - before

    CALLS[name](a[:9])  # a first call may import a module, which also lets go of the GIL
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        with in_the_background(tick):
            if getattr(sys, "_is_gil_enabled", lambda: True)():
                assert ticks_during(lambda: sum(range(1_000_000))) == 0
            assert any(ticks_during(lambda: CALLS[name](a)) > 1 for _ in range(50))
    finally:
        sys.setswitchinterval(interval)


def test_every_entry_point_runs_on_the_smallest_stack_that_python_allows(run_python):
    computing = set(ctopk.__all__) - {"__version__", "get_include", "info"}
    computing = {name for name in computing if not name.endswith(("TopK", "Quantile"))}
    assert set(entry_points.CALLS) == computing
    script = """
        import concurrent.futures, threading, entry_points
        expected = entry_points.digests()
        for kib in (32, 64, 128, 256):  # some systems, and later versions, have a higher minimum
            try:
                threading.stack_size(kib << 10)
                break
            except ValueError:
                pass
        with concurrent.futures.ThreadPoolExecutor() as pool:
            assert pool.submit(entry_points.digests).result() == expected
    """
    run_python(script)


def test_concurrent_callers():
    arrays = [make(seeded(i), (20, 30_000), dtype) for i, dtype in enumerate(["f4", "i2", "f8"])]
    expected = [oracle.topk(a, 3000) for a in arrays]

    def call(i):
        k = (1, 40, 3000, 700)[i % 4]
        assert_same(ctopk.topk(arrays[i % 3], k, threads=3), oracle.prefix(expected[i % 3], k))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(call, range(60)))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="not applicable: no fork")
def test_fork_while_another_thread_is_in_a_call(run_python):
    run_python("""
        import os, signal, numpy as np, ctopk
        from background import in_the_background
        a = np.random.default_rng(0).random((32, 30_000))
        expected = np.argsort(a, kind="stable")
        assert np.array_equal(ctopk.argsort(a, threads=4), expected)
        with in_the_background(lambda: ctopk.argsort(a, threads=4)):
            for _ in range(5):
                child = os.fork()
                if child == 0:
                    signal.alarm(60)
                    os._exit(0 if np.array_equal(ctopk.argsort(a, threads=4), expected) else 1)
                assert os.waitpid(child, 0)[1] == 0
    """)


@pytest.mark.parametrize("dtype", ["u1", "f2", "f4", "i8"])
def test_another_thread_rewrites_the_input(dtype, isa):
    """The answer is then unspecified, but the call ends and its indices are in range."""
    rng = seeded(dtype)
    size = 240_000
    patterns = ("ascending", "constant", "bits", "descending")
    versions = [make(rng, size, dtype, pattern) for pattern in patterns]
    a, where = versions[0].copy(), np.ones(size, bool)

    def rewrite():
        for i, version in enumerate(versions):
            np.copyto(a, version)
            where.fill(i % 2)

    def assert_in_range(indices, stop):
        assert indices.min() >= 0 and indices.max() < stop

    with in_the_background(rewrite):
        for shape, axis in (((size,), 0), ((40, -1), 1), ((-1, 40), 0), ((-1, 12), 1)):
            view = a.reshape(shape)
            n = view.shape[axis]
            assert_in_range(ctopk.argsort(view, axis, threads=2), n)
            forced = [(n // 9, kind) for kind in KINDS]
            for k, kind in [(1, "auto"), (10, "auto"), (n // 2, "auto"), *forced]:
                assert_in_range(ctopk.topk(view, k, axis, kind=kind, threads=2).indices, n)
            for k in (3, n // 2, n):
                for mask in (None, np.ones(view.shape, bool)):
                    assert_in_range(ctopk.kth(view, k, axis, where=mask).indices, n)
            assert_in_range(ctopk.topk(view, 10, axis, where=where.reshape(shape)).indices, n + 1)
        assert_in_range(ctopk.segment_topk(a, range(0, size, 1000), 10)[1], size)
        for window in (5, 100):
            assert ctopk.rolling_quantile(a[:20_000], window, where=where[:20_000]).size == 20_000
        assert ctopk.group_quantile(a, np.arange(size) % 9, where=where).labels.size <= 9
