"""What users of PaddlePaddle, OpenCV and MNN rely on, each restated in plain Python or NumPy."""

import functools
import math

import numpy as np
import pytest
from arrays import make, seeded
from numpy.exceptions import AxisError

import ctopk


def paddle_comparison(left, right):
    """Ascending, with NaN above every number."""
    if math.isnan(left) or math.isnan(right):
        return math.isnan(left) - math.isnan(right)
    return (left > right) - (left < right)


# Paddle changes from a partial sort to a selection where 64 * k reaches n.
@pytest.mark.parametrize("k", [1, 9, 10, 11, 640])
@pytest.mark.parametrize("largest", [True, False])
def test_paddle_topk(k, largest, isa):
    a = make(seeded(), 640, "f8", "uniform")
    a[::90] = np.nan
    expected = sorted(a.tolist(), key=functools.cmp_to_key(paddle_comparison), reverse=largest)[:k]
    k_tensor = np.array([k], np.int32)
    np.testing.assert_array_equal(ctopk.topk(a, k_tensor, -1, largest).values, expected)
    unsorted = ctopk.topk(a, k_tensor, -1, largest, False).values
    np.testing.assert_array_equal(np.sort(unsorted), np.sort(expected))


@pytest.mark.parametrize("axis", [0, 1, 2, 3, -1, -4])
@pytest.mark.parametrize("descending", [False, True])
def test_paddle_argsort(axis, descending, isa):
    def stable_order(lane):
        return sorted(range(len(lane)), key=lane.__getitem__, reverse=descending)

    a = seeded().integers(-4, 4, (5, 6, 7, 8)).astype(np.float32)
    expected = np.apply_along_axis(stable_order, axis, a)
    assert np.array_equal(ctopk.argsort(a, axis, descending), expected)


@pytest.mark.parametrize("axis", [0, 1, 2, -2])
@pytest.mark.parametrize("largest", [1, 0])
def test_opencv_strided_axis_with_ties(axis, largest, isa):
    blob = seeded().integers(3, size=(4, 21, 10, 9)).astype(np.float32)
    expected = np.argsort(-blob if largest else blob, axis, kind="stable").take(range(3), axis)
    values, indices = ctopk.topk(blob, 3, axis, largest)
    assert np.array_equal(indices, expected)
    assert np.array_equal(values, np.take_along_axis(blob, expected, axis))


def test_opencv_range_checks():
    blob = np.zeros((2, 3, 4, 5), np.float32)
    for axis in (4, -5):
        with pytest.raises(AxisError):
            ctopk.topk(blob, 1, axis)
    for k in (4, -1):
        with pytest.raises(ValueError, match="between 0 and 3"):
            ctopk.topk(blob, k, 1)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
def test_mnn_300_of_180_by_21491(dtype, isa):
    a, expected = mnn_case(dtype)
    values, indices = ctopk.topk(a, 300)
    assert np.array_equal(indices, expected)
    assert np.array_equal(values, np.take_along_axis(a, expected, 1))


@functools.cache
def mnn_case(dtype):
    a = (seeded().random((180, 21491)) * (10**6 if dtype == "int32" else 1)).astype(dtype)
    return a, np.argsort(-a, 1, kind="stable")[:, :300].copy()
