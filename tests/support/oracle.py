"""The rule, stated with NumPy's stable sort alone, and exact comparisons against it."""

import numpy as np

import ctopk


def is_float(dtype):
    return dtype.kind == "f" or dtype.name == "bfloat16"


def bits(a):
    """The elements as native unsigned integers, so that NaN payloads and zeros' signs count."""
    a = np.asarray(a)
    return a.view(f"{a.dtype.byteorder}u{a.itemsize}").astype(f"u{a.itemsize}")


def order(a, axis=-1, largest=True, nan="greatest", where=True):
    """The stable order of each lane, best first, with the entries that do not compete last."""
    a = np.asarray(a)
    if is_float(a.dtype):
        with np.errstate(invalid="ignore"):  # signalling NaNs
            numbers = a.astype(np.float64)
        missing = np.isnan(numbers)
    elif a.dtype.kind in "mM":
        numbers, missing = a.astype(np.int64), np.isnat(a)
    else:
        numbers, missing = a.astype(np.uint8) if a.dtype == bool else a, np.zeros(a.shape, bool)
    numbers = np.where(missing, numbers.dtype.type(0), numbers)
    if largest:
        numbers = -numbers if is_float(a.dtype) else ~numbers
    nan_comes_first = largest and nan == "greatest"
    tier = np.where(where, missing != nan_comes_first, 2).astype(np.uint8)
    return np.lexsort((numbers, tier), axis)


def worst(dtype, largest):
    """The value that pads a lane."""
    if is_float(dtype):
        value = -np.inf if largest else np.inf
    elif dtype.kind in "mM":
        value = "NaT"
    elif dtype.kind == "b":
        value = not largest
    else:
        value = np.iinfo(dtype).min if largest else np.iinfo(dtype).max
    # Old versions of ml_dtypes do not swap the bytes of a value that is assigned.
    return np.array(value, dtype.newbyteorder("=")).astype(dtype)


def topk(a, k, axis=-1, largest=True, nan="greatest", where=None):
    a = np.asarray(a)
    where = np.broadcast_to(True if where is None else where, a.shape)
    if axis is None:
        a, where, axis = a.reshape(-1), where.reshape(-1), 0
    indices = np.take(order(a, axis, largest, nan, where), np.arange(k), axis).astype(np.int64)
    values = np.take_along_axis(a, indices, axis)
    padding = ~np.take_along_axis(where, indices, axis)
    values[padding] = worst(a.dtype, largest)
    indices[padding] = a.shape[axis]
    return values, indices


def prefix(result, k, axis=-1):
    return tuple(np.take(part, np.arange(k), axis) for part in result)


def assert_same(got, expected, context=""):
    """Both are (values, indices). Dtypes, shapes, indices and the values' bits must be equal."""
    (values, indices), (expected_values, expected_indices) = got, expected
    assert values.dtype == expected_values.dtype, context
    assert indices.dtype == np.int64, context
    assert values.shape == indices.shape == expected_indices.shape, context
    if not np.array_equal(indices, expected_indices):
        np.testing.assert_array_equal(indices, expected_indices, f"indices: {context}")
    if values.tobytes() != expected_values.tobytes():
        np.testing.assert_array_equal(bits(values), bits(expected_values), f"values: {context}")


def assert_same_quantiles(got, expected, context=""):
    """Dtypes, shapes and bits must be equal, but one NaN is as good as another."""
    got, expected = np.asarray(got), np.asarray(expected)
    assert (got.dtype, got.shape) == (expected.dtype, expected.shape), context
    if got.dtype.kind in "OSUT":
        assert repr(got.tolist()) == repr(expected.tolist()), context
    elif got.tobytes() != expected.tobytes():
        with np.errstate(invalid="ignore"):
            wrong = (bits(got) != bits(expected)) & ((got == got) | (expected == expected))
        assert not wrong.any(), (context, np.argwhere(wrong)[0], got[wrong], expected[wrong])


def assert_same_set(got, expected, axis=-1, context=""):
    """`assert_same`, up to the order within each lane."""

    def by_index(result):
        places = np.argsort(result[1], axis, kind="stable")
        return [np.take_along_axis(part, places, axis) for part in result]

    assert_same(by_index(got), by_index(expected), context)


def check_topk(a, k, axis=-1, largest=True, nan="greatest", where=None, **options):
    """Calls ctopk.topk and holds the result against the oracle's."""
    got = ctopk.topk(a, k, axis, largest, nan=nan, where=where, **options)
    expected = topk(a, k, axis, largest, nan, where)
    context = f"{np.shape(a)} k={k} axis={axis} largest={largest} nan={nan} {options}"
    if options.get("sorted", True):
        assert_same(got, expected, context)
    else:
        assert_same_set(got, expected, axis or 0, context)


def check_argsort(a, axis=-1, descending=False, nan="greatest", **options):
    got = ctopk.argsort(a, axis, descending, nan=nan, **options)
    expected = order(np.ravel(a) if axis is None else a, axis or 0, descending, nan)
    assert got.dtype == np.int64
    assert got.shape == expected.shape
    if not np.array_equal(got, expected):
        context = f"{np.shape(a)} axis={axis} descending={descending} nan={nan} {options}"
        np.testing.assert_array_equal(got, expected, context)


def segment_topk(values, offsets, k, largest=True, nan="greatest"):
    indices = [
        start + order(values[start:stop], 0, largest, nan)[:k]
        for start, stop in zip(offsets[:-1], offsets[1:], strict=True)  # noqa: RUF007
    ]
    bounds = np.cumsum([0, *map(len, indices)])
    indices = np.concatenate([np.empty(0, np.int64), *indices])
    return values[indices], indices, bounds
