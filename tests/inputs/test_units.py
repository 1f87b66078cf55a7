"""astropy's units come back with the values, and no unit is ever dropped without a word."""

import numpy as np
import pytest

import ctopk

u = pytest.importorskip("astropy.units")
pint = pytest.importorskip("pint")

NUMBERS = np.array([[2.0, 9.0, 4.0], [7.0, 1.0, 3.0]])
CALLS = {
    "topk": lambda a: ctopk.topk(a, 2).values,
    "padded": lambda a: ctopk.topk(a, 2, where=[True, False, False]).values,
    "kth": lambda a: ctopk.kth(a, 2).values,
    "one kth": lambda a: ctopk.kth(a, 2, None).values,
    "median": ctopk.median,
    "quantile": lambda a: ctopk.quantile(a, [0.9, 0.1], 1),
    "lower": lambda a: ctopk.quantile(a, 0.3, method="lower"),
    "windows": lambda a: ctopk.rolling_quantile(a, 2, [0.5, 0.1], min_count=1),
    "group quantiles": lambda a: ctopk.group_quantile(a[0], [1, 0, 1]).values,
    "their labels": lambda a: ctopk.group_quantile([1, 2, 3], a[0]).labels,
    "segments": lambda a: ctopk.segment_topk(a[0], [0, 1, 3], 1).values,
    "groups": lambda a: ctopk.group_topk(a[0], [1, 0, 1], 1).values,
    "labels": lambda a: ctopk.group_topk([1, 2, 3], a[0], 1).labels,
    "compat": lambda a: ctopk.compat.top_k(a, 2).values,
    "frame": lambda a: ctopk.frame.topk({"x": a[0]}, 2, "x")["x"],
}


@pytest.mark.parametrize("dtype", ["f4", ">f8", "i2"])
@pytest.mark.parametrize("unit", [u.km, u.ABmag, u.one], ids=repr)
@pytest.mark.parametrize("name", CALLS)
def test_a_quantity_keeps_its_unit(name, unit, dtype):
    plain = NUMBERS.astype(dtype)
    found, right = CALLS[name](u.Quantity(plain, unit, dtype, subok=True)), CALLS[name](plain)
    assert found.unit == unit and found.dtype == right.dtype
    assert np.array_equal(found.value, right)


def test_other_holders_of_astropys_units():
    from astropy.nddata import CCDData
    from astropy.table import Column, MaskedColumn
    from astropy.utils.masked import Masked

    row, hidden = [2.0, 9.0, 4.0, 99.0], np.array([False, False, False, True])
    for a in (
        Column(row[:3], unit=u.km),
        MaskedColumn(row, unit=u.km, mask=hidden),
        Masked(row * u.km, hidden),
        np.ma.array(row * u.km, mask=hidden),
        CCDData(np.array([row]), unit=u.km, mask=hidden[None]),
        [number * u.km for number in row[:3]],
        [row[:3] * u.km] * 2,
    ):
        assert ctopk.median(a) == 4 * u.km and ctopk.kth(a, 1, None).values == 9 * u.km
        medians = ctopk.rolling_quantile(a, 4, min_count=1)
        assert medians.unit == u.km and medians.value.ravel()[[0, 1, -1]].tolist() == [2, 5.5, 4]
        if np.ndim(medians) == 1:
            assert ctopk.group_quantile(a, [0] * len(a)).values == 4 * u.km


def test_out():
    a, indices = NUMBERS[0] * u.km, np.zeros(1, np.int64)
    for out in (np.zeros(1), np.zeros(1) * u.km):
        assert ctopk.topk(a, 1, out=(out, indices)).values == 9 * u.km and np.asarray(out) == 9
    with pytest.raises(TypeError, match="must have the unit of a, 'km', not 'm'"):
        ctopk.topk(a, 1, out=(np.zeros(1) * u.m, indices))


@pytest.mark.parametrize("name", CALLS)
def test_other_units_are_refused(name):
    units = pint.get_application_registry()
    objects = np.empty((1, 2), object)
    objects[0, 0], objects[0, 1] = 500 * u.m, 1 * u.km
    mixed = [[500 * u.m, 1 * u.km]], [[500 * units.m, 1 * units.km]], [[500, 1 * u.km]]
    for a in (NUMBERS * units.km, *mixed, *([] if name == "compat" else [objects])):
        with pytest.raises(TypeError, match="unit"):
            CALLS[name](a)


def test_what_can_hold_no_unit_refuses_it():
    lazy = pytest.importorskip("dask.array")
    a = NUMBERS * u.km
    for call in (
        lambda: ctopk.quantile(NUMBERS, 0.5 * u.percent),
        lambda: ctopk.quantile(NUMBERS, [0.5 * u.percent]),
        lambda: ctopk.top_p(NUMBERS, 0.5 * u.percent),
        lambda: ctopk.sample(a),
        lambda: ctopk.segment_topk([1, 2], u.Quantity([0, 2], u.m, int), 1),
        lambda: ctopk.Accumulator(1).push(a),
        lambda: ctopk.dask.topk(a, 1),
        lambda: ctopk.dask.quantile(a, 0.5, 0),
        lambda: ctopk.dask.quantile(lazy.from_array(a, 2, asarray=False), 0.5, 0).compute(),
        lambda: ctopk.dask.topk(lazy.from_array(a, 2, asarray=False), 1).values.compute(),
        lambda: ctopk.dask.topk(pint.Quantity(lazy.from_array(NUMBERS), "km"), 1),
    ):
        with pytest.raises(TypeError, match="unit"):
            call()


def test_what_is_refused_as_a_key_may_still_come_along():
    from astropy.time import TimeDelta

    for column in (pint.Quantity(NUMBERS[0], "km"), TimeDelta(NUMBERS[0] * u.s)):
        assert ctopk.frame.topk({"x": [1, 3, 2], "c": column}, 1, "x")["c"] == column[1]
        with pytest.raises(TypeError, match="unit"):
            ctopk.median(column)


def test_a_name_is_no_unit():
    records = np.rec.fromarrays([[1, 2], [5, 3]], names="unit,units")
    assert ctopk.frame.topk(records, 1, "units").tolist() == [(1, 5)]
    assert ctopk.group_topk([1, 2], records, 1).labels.tolist() == [(1, 5), (2, 3)]

    class Noted(np.ndarray):
        units = "K"

    assert ctopk.median(NUMBERS.view(Noted)) == 3.5
