"""Seeded random calls against the oracle, to reach the routes that no list of cases foresees.

Set CTOPK_TEST_SEEDS to run more than the default number of seeds.
"""

import os

import numpy as np
import oracle
import pytest
from arrays import DTYPES, KINDS, LAYOUTS, ORDERS, PATTERNS, WRITABLE_LAYOUTS, make, pick, seeded

import ctopk

SEEDS = [
    pytest.param(seed, marks=[pytest.mark.slow] if seed > 0 else [])
    for seed in range(int(os.environ.get("CTOPK_TEST_SEEDS", "6")))
]


def log_uniform(rng, low, high):
    """An integer in [low, high]; now and then one next to a power of two."""
    size = np.exp(rng.uniform(np.log(low), np.log(high + 1)))
    if rng.random() < 0.25:
        size = 2 ** round(np.log2(size)) + rng.integers(-1, 2)
    return int(np.clip(size, low, high))


# Each regime draws (outer, n, inner), and is run this many times per seed.
REGIMES = {
    "small": (120, lambda r: (log_uniform(r, 1, 9), log_uniform(r, 1, 200), log_uniform(r, 1, 9))),
    "tiny rows": (25, lambda r: (log_uniform(r, 8, 3000), log_uniform(r, 1, 48), 1)),
    "short rows": (25, lambda r: (log_uniform(r, 1, 60), log_uniform(r, 32, 3000), 1)),
    "long lanes": (12, lambda r: (log_uniform(r, 1, 3), log_uniform(r, 2000, 100_000), 1)),
    "narrow panels": (12, lambda r: (1, log_uniform(r, 50, 20_000), log_uniform(r, 2, 20))),
    "wide panels": (12, lambda r: (2, log_uniform(r, 1, 300), log_uniform(r, 16, 700))),
    "tall panels": (3, lambda r: (1, log_uniform(r, 500, 6000), log_uniform(r, 16, 150))),
    "one huge lane": (1, lambda r: (1, log_uniform(r, 300_000, 1_500_000), 1)),
}


def random_k(rng, n):
    return pick(
        rng,
        [1, log_uniform(rng, 1, min(n, 32)), log_uniform(rng, 1, n), rng.integers(n + 1), n - 1, n],
    )


def random_mask(rng, shape):
    shape = [1 if rng.random() < 0.2 else size for size in shape]
    density = pick(rng, [0, 0.002, 0.1, 0.5, 0.99, 1])
    return LAYOUTS[pick(rng, list(LAYOUTS))](rng.random(shape) < density)


def run_one_array(rng, shape):
    dtype, pattern = pick(rng, DTYPES), pick(rng, list(PATTERNS))
    layout = pick(rng, list(LAYOUTS)) if rng.random() < 0.4 else "c"
    a = LAYOUTS[layout](make(rng, shape, dtype, pattern, axis=1))
    largest, nan = pick(rng, ORDERS)
    where = random_mask(rng, shape) if rng.random() < 0.3 else None
    n = shape[1]
    whole = oracle.topk(a, n, 1, largest, nan, where)
    context = f"{shape} {dtype} {pattern!r} {layout!r} {largest=} {nan=} masked={where is not None}"

    if where is None:
        threads = pick(rng, [1, 2, 5])
        got = ctopk.argsort(a, 1, largest, nan=nan, threads=threads)
        assert np.array_equal(got, whole[1]), f"argsort {context} {threads=}"
    for _ in range(6):
        k = random_k(rng, n)
        expected = oracle.prefix(whole, k, 1)
        options = {
            "kind": pick(rng, KINDS) if rng.random() < 0.3 else "auto",
            "sorted": rng.random() < 0.8,
            "threads": pick(rng, [1, 1, 2, 3, 8]),
        }
        out_layout = pick(rng, WRITABLE_LAYOUTS) if rng.random() < 0.2 else None
        out = out_layout and [LAYOUTS[out_layout](np.zeros_like(part)) for part in expected]
        got = ctopk.topk(a, k, 1, largest, nan=nan, where=where, out=out, **options)
        details = f"{context} {k=} {options} {out_layout=}"
        if options["sorted"]:
            oracle.assert_same(got, expected, details)
        else:
            oracle.assert_same_set(got, expected, 1, details)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("regime", REGIMES)
def test_random_calls(regime, seed, isa):
    repeats, draw_shape = REGIMES[regime]
    rng = seeded(regime, seed, isa)
    for _ in range(repeats):
        run_one_array(rng, draw_shape(rng))
