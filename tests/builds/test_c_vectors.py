"""The C library's calls for one vector give the bits that the Python package gives."""

import ctypes
import itertools

import numpy as np
import pytest
import toolchain

import ctopk

pytestmark = [*toolchain.MARKS, pytest.mark.xdist_group("vectors")]

NAN_LAST, DESCENDING, NAN_OMIT = 4, 8, 16
every_dtype = pytest.mark.parametrize(
    "dtype", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8"]
)


@pytest.fixture(scope="module")
def call(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "libctopk.so"
    flags = ["-shared", "-fPIC", "-DCTOPK_NO_SIMD", "-DCTOPK_NO_THREADS"]
    toolchain.run(*toolchain.system_cc(), *flags, toolchain.LIBRARY / "ctopk.c", "-o", path)
    library = ctypes.CDLL(str(path))

    def call(name, x, flags, out):
        function = library[f"ctopk_{name}_{x.dtype.kind}{8 * x.itemsize}"]
        function.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_uint32, ctypes.c_void_p]
        assert function(x.ctypes.data, x.size, flags, out.ctypes.data) == 0
        return out

    return call


def vectors(dtype):
    """Every pair of extremes, and random bits."""
    if dtype[0] == "f":
        limits = np.finfo(dtype)
        least = limits.smallest_subnormal
        sizes = [0, least, 2 * least, limits.tiny, 1, limits.max / 3, limits.max, np.inf, np.nan]
        extremes = sizes + [-size for size in sizes]
    else:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        extremes = [low, low + 1, low // 2, 0, 1, high // 4, high // 2, high // 2 + 1, high]
    yield from np.array(list(itertools.product(extremes, repeat=2)), dtype)
    rng = np.random.default_rng(0)
    for n in [1, 2, 3, 4] * 50 + [101, 1000, 20_000]:
        yield np.frombuffer(rng.bytes(n * int(dtype[1])), dtype)


@every_dtype
def test_median(dtype, call):
    for x in vectors(dtype):
        for flags, nan in [(0, "propagate"), (NAN_OMIT, "omit")]:
            expected = ctopk.median(x, nan=nan)
            found = call("median", x, flags, np.empty(1, "f4" if dtype == "f4" else "f8"))
            assert found.tobytes() == expected.tobytes(), x
        if dtype[0] != "f":
            ordered = sorted(x.tolist())
            assert found[0] == (ordered[(x.size - 1) // 2] + ordered[x.size // 2]) / 2, x


@every_dtype
def test_argsort(dtype, call):
    for x in vectors(dtype):
        for descending, last in itertools.product([0, DESCENDING], [0, NAN_LAST]):
            nan = "last" if last else "greatest"
            expected = ctopk.argsort(x, descending=bool(descending), nan=nan)
            found = call("argsort", x, descending | last, np.empty(x.size, "i8"))
            assert found.tolist() == expected.tolist(), x
