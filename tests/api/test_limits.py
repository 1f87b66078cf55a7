"""Very long lanes, scratch memory, no memory, and a CPU that flushes subnormals to zero."""

import itertools
import sys

import numpy as np
import oracle
import pytest
from arrays import DTYPES, KINDS, LAYOUTS, make, seeded
from memory import peak_memory

import ctopk

needs_64_bits = pytest.mark.skipif(sys.maxsize < 2**32, reason="not applicable: 32 bits")


def untouched_zeros(n):
    """The system maps pages that are only read to one page of zeros, so this takes no memory."""
    try:
        return np.zeros(n, np.uint8)
    except MemoryError:
        pytest.skip(f"not applicable: cannot map {n} bytes")


@needs_64_bits
@pytest.mark.slow
@pytest.mark.parametrize("power", [31, 32])
def test_a_lane_longer_than_32_bit_indices_reach(power):
    edge = 2**power
    a = untouched_zeros(edge + 1000)
    a[[edge + 999, 5, edge - 1, edge, edge + 7]] = [9, 8, 8, 8, 200]
    expected = [edge + 7, edge + 999, 5, edge - 1, edge, 0, 1]
    for k, threads in ((1, 1), (7, 1), (7, 3)):
        values, indices = ctopk.topk(a, k, threads=threads)
        assert indices.tolist() == expected[:k]
        assert values.tolist() == [200, 9, 8, 8, 8, 0, 0][:k]

    accumulator = ctopk.Accumulator(7)
    accumulator.push(a)
    assert accumulator.result().indices.tolist() == expected
    _, indices, _ = ctopk.segment_topk(a, [0, edge + 8, edge + 1000], 2)
    assert indices.tolist() == [edge + 7, 5, edge + 999, edge + 8]


@needs_64_bits
def test_strides_longer_than_32_bits():
    step = 2**31 + 64
    a = np.lib.stride_tricks.as_strided(untouched_zeros(2 * step + 64), (3, 40), (step, 1))
    a[...] = make(seeded(), a.shape, "u1")
    for axis in (0, 1):
        oracle.check_topk(a, 2, axis)
        oracle.check_argsort(a[::-1], axis)


@needs_64_bits
@pytest.mark.parametrize("n", [2**55, 2**62])
def test_an_impossible_allocation_is_a_memory_error(n):
    """Reading such a lane would take years, so the error must come first."""
    a = np.broadcast_to(np.uint8(0), n)
    with pytest.raises(MemoryError):
        ctopk.argsort(a)
    with pytest.raises(MemoryError):
        ctopk.topk(a, n // 2)
    with pytest.raises(MemoryError):
        ctopk.segment_topk(a, [0, n], n)
    with pytest.raises(MemoryError):
        ctopk.rolling_quantile(a, 3, method="lower", min_count=1)


@pytest.mark.skipif(sys.platform != "linux", reason="not applicable: needs RLIMIT_AS and /proc")
def test_no_memory_for_scratch_leaves_out_untouched(run_python):
    run_python("""
        import resource, numpy as np, ctopk, pytest
        a = np.random.default_rng(0).random(4_000_000)
        labels = a > 0.5
        out = np.full(len(a) // 2, 7.0), np.full(len(a) // 2, 7)
        in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**21, hard))
        with pytest.raises(MemoryError, match="scratch"):
            ctopk.topk(a, len(a) // 2, out=out)
        with pytest.raises(MemoryError):
            ctopk.rolling_quantile(a, len(a) // 2)
        with pytest.raises(MemoryError):
            ctopk.group_quantile(a, labels)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))
        assert (out[0] == 7).all() and (out[1] == 7).all()
    """)


@pytest.mark.skipif(sys.platform != "linux", reason="not applicable: needs RLIMIT_AS and /proc")
def test_a_thread_needs_no_memory_beyond_its_stack(run_python):
    script = """
        import os, resource, numpy as np, ctopk
        a = np.random.default_rng(0).random(4_000_000, np.float32)
        page, stack = resource.getpagesize(), resource.getrlimit(resource.RLIMIT_STACK)[0]
        stack = 2 << 20 if stack == resource.RLIM_INFINITY else stack
        for spare in range(stack - 8 * page, stack + 48 * page, page):
            if not (child := os.fork()):
                in_use = int(open("/proc/self/statm").read().split()[0]) * page
                resource.setrlimit(resource.RLIMIT_AS, (in_use + spare,) * 2)
                os._exit(int(ctopk.topk(a, 1, threads=2).indices[0] != a.argmax()))
            assert os.waitpid(child, 0)[1] == 0
    """
    run_python(script, OPENBLAS_NUM_THREADS="1")  # or else its threads leave their stacks for ours


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if name != "byte-swapped"])
def test_the_input_is_not_copied(layout):
    a = LAYOUTS[layout](make(seeded(), (1000, 1000), "f8", "uniform"))
    where = a > 0
    ctopk.topk(a, 3, where=where)  # a first call may import a module
    for axis, mask in itertools.product((0, 1), (None, where)):
        peak = peak_memory(ctopk.topk, a, 3, axis, where=mask, threads=1)
        assert peak < a.nbytes // 8


@pytest.mark.parametrize("pattern", ["uniform", "ascending", "constant"])
def test_scratch_for_a_small_k_does_not_grow_with_n(pattern):
    short, long = (make(seeded(), n, "f4", pattern) for n in (400_000, 4_000_000))
    peaks = [peak_memory(ctopk.topk, a, 10, None, threads=1) for a in (short, long)]
    assert peaks[1] <= 1.1 * peaks[0] + 1000


@pytest.mark.parametrize(("dtype", "bytes_per_element"), [("u1", 16), ("f4", 16), ("f8", 32)])
def test_scratch_of_a_full_sort(dtype, bytes_per_element):
    a = make(seeded(), 1_000_000, dtype, "bits")
    out = np.empty(a.shape, np.int64)
    assert peak_memory(ctopk.argsort, a, out=out, threads=1) <= bytes_per_element * a.size


@pytest.mark.parametrize("dtype", [d for d in DTYPES if oracle.is_float(d)], ids=str)
def test_subnormals_keep_their_order_under_flush_to_zero(dtype, isa):
    torch = pytest.importorskip("torch")  # for its switch of the CPU's mode
    rng = seeded(dtype)
    unsigned = np.dtype(f"u{dtype.itemsize}")
    signs = rng.choice(np.array([0, 1 << (8 * dtype.itemsize - 1)], unsigned), (20, 3000))
    a = (rng.integers(100, size=signs.shape).astype(unsigned) | signs).view(dtype)
    expected = [oracle.topk(a, a.shape[axis], axis) for axis in (0, 1)]
    tiny = np.array([5e-324])
    if not torch.set_flush_denormal(True):
        pytest.skip("not applicable: this CPU has no flush-to-zero mode")
    try:
        assert not (tiny > 0).any()
        for axis, k, kind in itertools.product((0, 1), (1, 20), KINDS):
            got = ctopk.topk(a, k, axis, kind=kind)
            oracle.assert_same(got, oracle.prefix(expected[axis], k, axis))
        assert np.array_equal(ctopk.argsort(a, descending=True), expected[1][1])
    finally:
        torch.set_flush_denormal(False)
