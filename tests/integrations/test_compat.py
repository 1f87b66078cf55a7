"""ctopk.compat.top_k, against Python's sort and, where NumPy has it, np.top_k."""

import itertools

import numpy as np
import oracle
import pytest
from arrays import DTYPES, make, seeded
from numpy.exceptions import AxisError

from ctopk.compat import top_k

NAN = np.nan
MODES = ["largest", "smallest"]
LEVELS = seeded().integers(12, size=(5, 30))
WITH_NAN = np.where(LEVELS % 5 == 0, NAN, LEVELS)
COMPLEX = WITH_NAN.astype(complex)
COMPLEX.imag = WITH_NAN[::-1]

# Arrays of dtypes that the kernels lack, each with floats that sort the same way.
OTHERS = {
    "str": (np.array(list("abcdefghijkl"))[LEVELS], LEVELS),
    "bytes": (np.array(list("abcdefghijkl"), "S")[LEVELS], LEVELS),
    "longdouble": (WITH_NAN.astype(np.longdouble), WITH_NAN),
    "object": (WITH_NAN.astype(object), WITH_NAN),
    "big integers": (LEVELS.astype(object) + 2**80, LEVELS),
    "complex": (LEVELS // 3 + 1j * (LEVELS % 3), LEVELS),
    "structured": (np.rec.fromarrays([LEVELS // 3, LEVELS % 3]), LEVELS),
}
if hasattr(np.dtypes, "StringDType"):
    strings = OTHERS["str"][0].astype(np.dtypes.StringDType(na_object=NAN))
    strings[np.isnan(WITH_NAN)] = NAN
    OTHERS["variable-width str"] = strings, WITH_NAN


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_nan_comes_last(dtype):
    a = make(seeded(dtype), (7, 40), dtype)
    for mode, axis in itertools.product(MODES, (0, -1, None)):
        expected = oracle.topk(a, 7, axis, mode == "largest", "last")
        oracle.assert_same(top_k(a, 7, axis=axis, mode=mode), expected)
        oracle.assert_same_set(top_k(a, 7, axis=axis, mode=mode, sorted=False), expected, axis or 0)


@pytest.mark.parametrize("name", OTHERS)
def test_other_dtypes_follow_the_same_rule(name):
    a, numbers = OTHERS[name]
    for mode, (axis, k) in itertools.product(MODES, [(0, 0), (0, 3), (1, 30), (None, 140)]):
        values, indices = top_k(a, k, axis=axis, mode=mode)
        expected = oracle.topk(numbers, k, axis, mode == "largest", "last")[1]
        assert indices.dtype == np.int64 and values.dtype == a.dtype
        assert np.array_equal(indices, expected)
        assert repr(values.tolist()) == repr(np.take_along_axis(a, expected, axis).tolist())


def test_complex_nans_keep_numpy_s_groups():
    a = np.array([complex(NAN, NAN), complex(NAN, 1), complex(1, NAN), 5, complex(2, NAN), 6j])
    assert top_k(a, 6).indices.tolist() == [3, 5, 4, 2, 1, 0]
    assert top_k(a, 6, mode="smallest").indices.tolist() == [5, 3, 2, 4, 1, 0]


def test_a_nan_in_a_later_field_does_not_move_its_record():
    a = np.array([(1, NAN), (2, 0), (1, 5)], "i4,f8")
    assert top_k(a, 3, mode="smallest").indices.tolist() == [2, 0, 1]


@pytest.mark.skipif(not hasattr(np, "top_k"), reason="not applicable: new in NumPy 2.6")
@pytest.mark.parametrize(
    "a",
    [make(seeded(dtype), (5, 30), dtype) for dtype in DTYPES if dtype.kind != "V"]
    + [a for name, (a, _) in OTHERS.items() if name != "structured"]
    + [COMPLEX],
    ids=lambda a: str(a.dtype),
)
def test_the_same_values_as_numpy(a):
    for mode, (axis, k) in itertools.product(MODES, [(0, 0), (0, 3), (-1, 30), (None, 140)]):
        got, expected = (f(a, k, axis=axis, mode=mode)[0] for f in (top_k, np.top_k))
        assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
        if a.dtype.kind in "fc":  # as numbers, so that the two zeros are one
            np.testing.assert_array_equal(got.real, expected.real)
            np.testing.assert_array_equal(got.imag, expected.imag)
        else:
            assert repr(got.tolist()) == repr(expected.tolist())


@pytest.mark.parametrize("a", [[1, 2], ["a", "b"]])
def test_mistakes(a):
    with pytest.raises(ValueError, match="'largest' or 'smallest', not 'max'"):
        top_k(a, 1, mode="max")
    for k in (-1, 3):
        with pytest.raises(ValueError, match="between 0 and 2"):
            top_k(a, k)
    with pytest.raises(AxisError):
        top_k(a, 1, axis=1)
    with pytest.raises(TypeError, match="positional"):
        top_k(a, k=1)
