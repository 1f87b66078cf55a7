"""A call of each public function in each of its regimes, for tests of odd places to run in.

As a script, it prints the instruction set and a digest of the results. It needs NumPy alone.
"""

import hashlib

import numpy as np

import ctopk


def accumulate(a):
    first, second = ctopk.Accumulator(7), ctopk.Accumulator(7)
    first.push(a[..., :3])
    first.push(a[..., 3:5])
    second.push(a[..., 5:], 5)
    first.merge(second)
    return first.result()


def as_logits(a):
    return a if a.dtype.kind == "f" else a.astype("f8")


CALLS = {
    "topk": lambda a: [
        result
        for axis, n in enumerate(a.shape)
        for k in (1, 5, n // 2)
        for where in (None, a > 9)
        for result in ctopk.topk(a, min(k, n), axis, where=where, threads=2)
    ],
    "argsort": lambda a: [
        *(ctopk.argsort(a, axis, threads=2) for axis in range(a.ndim)),
        ctopk.argsort([f"{'é' * (i % 9)}{i}" for i in a.ravel()[:900].astype(int).tolist()]),
    ],
    "kth": lambda a: [
        result
        for axis, n in enumerate(a.shape)
        for result in ctopk.kth(a, n // 3, axis, where=a > 9, threads=2)
    ],
    "quantile": lambda a: [ctopk.quantile(a, [0.1, 0.77], axis) for axis in range(a.ndim)],
    "median": lambda a: [ctopk.median(a, axis, where=a > 9) for axis in range(a.ndim)],
    "rolling_quantile": lambda a: [
        ctopk.rolling_quantile(a[..., :300], window, 0.4, axis, min_count=1)
        for window, axis in ((5, 0), (70, -1))
    ],
    "group_quantile": lambda a: [
        result
        for labels in (np.arange(a.size) % 7, np.arange(a.size) // 9 * -1001)
        for result in ctopk.group_quantile(a.ravel(), labels, [0.1, 0.5], threads=2)
    ],
    "segment_topk": lambda a: ctopk.segment_topk(a.ravel(), [0, 3, 90, a.size], 20),
    "group_topk": lambda a: [
        result
        for labels in (np.arange(a.size) % 7, np.arange(a.size) // 9 * -1001)
        for result in ctopk.group_topk(a.ravel(), labels, 5, keep_ties=True, threads=2)
    ],
    "top_p": lambda a: ctopk.top_p(as_logits(a), 0.9, temperature=300),
    "sample": lambda a: [
        ctopk.sample(as_logits(a), k=k, temperature=300, uniform=0.6) for k in (None, 50)
    ],
    "Accumulator": accumulate,
}


def digests():
    """Return a digest of each function's results. The inputs are the same on every machine."""
    hashes = {name: hashlib.sha256() for name in CALLS}
    for shape in [(120,), (200,), (300, 12), (40, 900), (70_000,)]:
        numbers = np.random.PCG64(0).random_raw(shape) % 1999
        for dtype in ["u1", "f2", "f4", "i8"]:
            for name, call in CALLS.items():
                for result in call(numbers.astype(dtype)):
                    hashes[name].update(result.tobytes())
    return {name: sha.hexdigest() for name, sha in hashes.items()}


if __name__ == "__main__":
    print(ctopk.info()["isa"], digests())
