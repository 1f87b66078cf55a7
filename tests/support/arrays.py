"""Awkward arrays for all the tests: every dtype, value patterns and memory layouts."""

import zlib

import numpy as np
from oracle import is_float

DTYPES = [np.dtype(code) for code in "? i1 i2 i4 i8 u1 u2 u4 u8 f2 f4 f8 M8[ns] m8[s]".split()]  # noqa: SIM905
try:
    import ml_dtypes
except ImportError:
    pass
else:
    DTYPES.append(np.dtype(ml_dtypes.bfloat16))

ONE_OF_EACH_WIDTH = [np.dtype(code) for code in ("i1", "f2", "f4", "f8")]
KINDS = ["auto", "heap", "introselect", "sort"]
PICKING = ["lower", "higher", "nearest", "inverted_cdf", "closest_observation"]
METHODS = [
    *PICKING,
    *("linear", "midpoint", "averaged_inverted_cdf", "interpolated_inverted_cdf"),
    *("hazen", "weibull", "median_unbiased", "normal_unbiased"),
]
ORDERS = [(largest, nan) for largest in (True, False) for nan in ("greatest", "last")]


def seeded(*key):
    """A generator that depends on its arguments alone."""
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


# ---- Values: each pattern gives n elements of a dtype ----


def special_values(dtype):
    """Limits, both zeros, subnormals, infinities, and NaNs of both signs with several payloads."""
    if dtype.kind == "b":
        return np.array([False, True])
    sign = 1 << (8 * dtype.itemsize - 1)
    magnitudes = [0, 1, 2, sign // 2, sign - 2, sign - 1]
    if is_float(dtype):
        infinity = int(np.array(np.inf, dtype).view(f"u{dtype.itemsize}"))
        magnitudes += [infinity - 1, infinity, infinity + 1]
    patterns = magnitudes + [sign | magnitude for magnitude in magnitudes]
    return np.array(patterns, f"u{dtype.itemsize}").view(dtype)


def random_bits(rng, n, dtype):
    if dtype.kind == "b":
        return rng.random(n) < 0.5
    return np.frombuffer(rng.bytes(n * dtype.itemsize), dtype).copy()


def from_levels(levels, dtype):
    """Spreads numbers of [0, 1] over the dtype in order. Narrow dtypes get ties."""
    if dtype.kind == "b":
        return levels > 0.5
    if is_float(dtype):
        return (200 * levels - 100).astype(dtype)
    span = 2.0 ** min(8 * dtype.itemsize, 50) - 1
    numbers = (levels * span).astype(np.int64)
    return (numbers if dtype.kind == "u" else numbers - int(span + 1) // 2).astype(dtype)


def sprinkle(rng, a, values, share):
    chosen = rng.random(len(a)) < share
    a[chosen] = values[rng.integers(len(values), size=chosen.sum())]
    return a


def mixed(rng, n, dtype):
    return sprinkle(rng, random_bits(rng, n, dtype), special_values(dtype), 0.3)


def clustered(rng, n, dtype):
    """Values that differ in their lowest bits only, and a few outliers."""
    if dtype.kind == "b":
        return rng.random(n) < 0.02
    unsigned = np.dtype(f"u{dtype.itemsize}")
    low = rng.integers(2 ** rng.integers(1, 4 * dtype.itemsize + 2), size=n).astype(unsigned)
    a = (random_bits(rng, 1, unsigned) ^ low).view(dtype)
    return sprinkle(rng, a, random_bits(rng, 4, dtype), 0.002)


def mostly_one_special(rng, n, dtype):
    filler = special_values(dtype)[[rng.integers(len(special_values(dtype)))]]
    return sprinkle(rng, uniform(rng, n, dtype), filler, pick(rng, [0.1, 0.9, 0.999]))


def uniform(rng, n, dtype):
    return from_levels(rng.random(n), dtype)


def ramp(n):
    return np.arange(n) / max(n, 1)


def periodic(rng, n):
    period = pick(rng, [2, 3, 7, 8, 16, 31, 32, 64, 100, 256, 1024])
    return np.arange(n) % period / period


def spikes(rng, n):
    """The extremes sit at a fixed step, where a regular sample sees all of them or none."""
    levels = 0.4 + 0.2 * rng.random(n)
    step = pick(rng, [2, 8, 16, 33, 64, 128, 257])
    at = slice(rng.integers(step), None, step)
    levels[at] = rng.random(len(levels[at]))
    return levels


def burst(rng, n):
    """The extremes crowd into one short stretch."""
    levels = 0.4 + 0.2 * rng.random(n)
    start = rng.integers(n + 1)
    at = slice(start, start + 1 + n // 20)
    levels[at] = rng.random(len(levels[at]))
    return levels


def median_killer(n):
    """Musser's sequence, on which a median-of-three pivot splits off two elements at a time."""
    half = n // 4 * 2
    i = np.arange(1, half + 1)
    sequence = np.concatenate([np.where(i % 2, i, half + i - 1), 2 * i, np.arange(2 * half, n) + 1])
    return sequence / max(n, 1)


def _levels(make):
    return lambda rng, n, dtype: from_levels(make(rng, n), dtype)


PATTERNS = {
    "mixed": mixed,
    "bits": random_bits,
    "uniform": uniform,
    "clustered": clustered,
    "mostly one special": mostly_one_special,
    "specials": lambda rng, n, dtype: sprinkle(rng, np.empty(n, dtype), special_values(dtype), 2),
    "constant": _levels(lambda rng, n: np.full(n, rng.random())),
    "few values": _levels(lambda rng, n: rng.integers(3, size=n) / 2),
    "ascending": _levels(lambda rng, n: ramp(n)),
    "descending": _levels(lambda rng, n: 1 - ramp(n)),
    "noisy ramp": _levels(lambda rng, n: 0.99 * ramp(n) + 0.01 * rng.random(n)),
    "stairs": _levels(lambda rng, n: 1 - np.floor(ramp(n) * 9) / 9),
    "rotated": _levels(lambda rng, n: np.roll(ramp(n), pick(rng, [-1, 1, n // 2]))),
    "organ pipe": _levels(lambda rng, n: np.abs(2 * ramp(n) - 1)),
    "skewed": _levels(lambda rng, n: rng.random(n) ** 20),
    "periodic": _levels(periodic),
    "spikes": _levels(spikes),
    "burst": _levels(burst),
    "median killer": _levels(lambda rng, n: median_killer(n)),
}


def make(rng, shape, dtype, pattern="mixed", axis=-1):
    """An array in C order whose pattern runs along the axis."""
    shape = np.atleast_1d(shape).tolist()
    n = shape.pop(axis)
    lanes = int(np.prod(shape))
    if lanes <= 4:
        flat = np.empty((lanes, n), dtype)
        for lane in flat:
            lane[:] = PATTERNS[pattern](rng, n, np.dtype(dtype))
    else:
        flat = PATTERNS[pattern](rng, lanes * n, np.dtype(dtype))
    return np.moveaxis(flat.reshape(*shape, n), -1, axis).copy()


# ---- Layouts: each gives the same elements, stored differently ----


def _stored_in(storage, a):
    storage[...] = a
    return storage


def stepped(a):
    wide = np.zeros([2 * n + 1 for n in a.shape], a.dtype)
    return _stored_in(wide[(slice(1, None, 2),) * a.ndim], a)


def padded(a):
    return _stored_in(np.zeros((*a.shape[:-1], a.shape[-1] + 3), a.dtype)[..., 2:-1], a)


def unaligned(a):
    return _stored_in(np.zeros(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape), a)


def record_field(a):
    """Strides that are no multiple of the element's size."""
    return _stored_in(np.zeros(a.shape, [("tag", "u1"), ("value", a.dtype)])["value"], a)


def read_only(a):
    a = a.copy()
    a.flags.writeable = False
    return a


def byte_swapped(a):
    return a.view(f"u{a.itemsize}").byteswap().view(a.dtype.newbyteorder())


LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "rolled axes": lambda a: np.moveaxis(np.moveaxis(a, 0, -1).copy(), -1, 0),
    "reversed": lambda a: np.flip(np.flip(a).copy()),
    "rows reversed": lambda a: a[::-1].copy()[::-1],
    "stepped": stepped,
    "padded": padded,
    "unaligned": unaligned,
    "record field": record_field,
    "read-only": read_only,
    "byte-swapped": byte_swapped,
}
WRITABLE_LAYOUTS = [name for name in LAYOUTS if name not in ("read-only", "byte-swapped")]
