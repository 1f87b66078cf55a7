"""The pandas and xarray objects of one call pair by their labels, or the call is refused."""

import itertools

import numpy as np
import pytest

import ctopk
from ctopk.frame import argtopk

pd = pytest.importorskip("pandas")
pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SHOPS = pd.DataFrame(
    {"zone": list("nnss"), "units": [4.0, 9.0, 3.0, 2.0], "p": [0.1, 0.99999, 0.95, 0.5]},
    list("abcd"),
)
UNITS, SCORES = SHOPS["units"], SHOPS[["units", "p"]]


def south(other):
    return other["zone"] == "s"


def generators(other):
    return other["units"].map(lambda seed: np.random.default_rng(int(seed)))


CALLS = {
    "topk": lambda other: ctopk.topk(UNITS, 1, where=south(other)),
    "kth": lambda other: ctopk.kth(UNITS, 1, where=south(other)),
    "median": lambda other: ctopk.median(UNITS, where=south(other)),
    "quantile": lambda other: ctopk.quantile(UNITS, 0.2, where=south(other)),
    "windows": lambda other: ctopk.rolling_quantile(UNITS, 2, where=south(other)),
    "group quantiles": lambda other: ctopk.group_quantile(UNITS, other["zone"]),
    "their where": lambda other: ctopk.group_quantile(UNITS, [0] * 4, where=south(other)),
    "segments": lambda other: ctopk.segment_topk(UNITS, [0, 4], 1, where=south(other)),
    "labels": lambda other: ctopk.group_topk(UNITS, other["zone"], 1),
    "a frame of labels": lambda other: ctopk.group_topk(UNITS, other[["zone", "p"]], 1),
    "labels first": lambda other: ctopk.group_topk(range(4), SHOPS["zone"], 1, where=south(other)),
    "a frame as where": lambda other: ctopk.topk(SCORES, 1, where=other[["p", "units"]] > 3),
    "where along columns": lambda other: ctopk.topk(SCORES.T, 1, where=south(other)),
    "where along rows": lambda other: ctopk.topk(SCORES, 1, 0, where=south(other)),
    "a list": lambda other: ctopk.median([UNITS, other["p"], other["units"]], 0),
    "where beside a list": lambda other: ctopk.topk([UNITS, UNITS], 1, where=south(other)),
    "a list as where": lambda other: ctopk.topk(SCORES.T, 1, where=[south(other)] * 2),
    "top_p": lambda other: ctopk.top_p(SCORES, other["p"]),
    "two settings": lambda other: ctopk.top_p(
        np.eye(4), SHOPS["p"], temperature=1 / other["units"]
    ),
    "uniform": lambda other: ctopk.sample(SCORES, uniform=other["p"]),
    "rng": lambda other: ctopk.sample(
        pd.DataFrame(0.0, SHOPS.index, range(99)), rng=generators(other)
    ),
    "a query's where": lambda other: argtopk(SHOPS, 1, "units", where=south(other)),
    "a query's by": lambda other: argtopk(SHOPS, 4, other["units"]),
    "a query's per": lambda other: argtopk(SHOPS, 1, "units", per=[other["zone"]]),
    "a mapping's key": lambda other: argtopk({"x": UNITS, "y": other["p"]}, 4, "y"),
    "a mapping's where": lambda other: argtopk({"x": UNITS}, 4, "x", where=south(other)),
    "a mapping's rows": lambda other: ctopk.frame.topk({"x": UNITS, "y": other["p"]}, 2, "x"),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_same_labels_in_another_order_are_aligned_to_the_first_object(name):
    right = repr(CALLS[name](SHOPS))
    assert repr(CALLS[name](SHOPS.iloc[[2, 0, 3, 1]])) == right
    assert repr(CALLS[name](SHOPS.iloc[[2, 0, 3, 1]].set_axis(SHOPS.index))) != right


@pytest.mark.parametrize("name", CALLS)
def test_other_labels_are_refused(name):
    others = [SHOPS.set_axis(list(index)) for index in ("wxyz", "abcz", "aabc")]
    for other in (*others, SHOPS[:3], SHOPS[:1], SHOPS.reset_index(drop=True)):
        with pytest.raises(ValueError, match=r"index of .*\.to_numpy\(\)"):
            CALLS[name](other)


def best_where(index, its_index):
    where = pd.Series([True, False, False], its_index)
    return ctopk.topk(pd.Series([1, 2, 3], index), 1, where=where).indices.item()


def test_kinds_of_index():
    pairs = pd.MultiIndex.from_tuples([(1, 2), (2, 1), (3, 3)], names=["from", "to"])
    days = pd.date_range("2031-01-01", periods=3, tz="UTC")
    spans = pd.IntervalIndex.from_tuples([(0, 5), (1, 6), (7, 8)])
    for index in (pairs, days, spans, pd.Index([1, None, 2]), pd.CategoricalIndex(list("xyz"))):
        assert best_where(index, index.copy(deep=True)) == 0
        assert best_where(index, index[::-1]) == 2
    assert best_where(pairs, pairs[[1, 0, 2]].swaplevel()) == 1
    assert best_where(days, days[::-1].tz_convert("Asia/Tokyo")) == 2
    assert best_where([7, 7, 8], pd.Index([7, 7, 8], dtype="Int64")) == 0
    for index, its_index in (
        ([7, 7, 8], [7, 8, 7]),
        ([0.5, 1.5, 2.5], pd.interval_range(0, 3)),
        (days.tz_localize(None), days),
        (pairs, [1, 2, 3]),
    ):
        with pytest.raises(ValueError, match="to_numpy"):
            best_where(index, its_index)


def test_what_has_no_labels_pairs_by_position():
    backwards = south(SHOPS)[::-1]
    for where in (backwards.to_numpy(), backwards.array, pd.Index(backwards), list(backwards)):
        assert ctopk.topk(UNITS, 1, where=where).indices.tolist() == [1]
    assert ctopk.topk(UNITS.to_numpy(), 1, where=backwards).indices.tolist() == [1]


def test_a_dask_series_is_paired_once_it_is_computed():
    lazy = pytest.importorskip("dask.dataframe").from_pandas(SHOPS, 2)
    assert ctopk.topk(UNITS[::-1], 1, where=south(lazy)).indices.tolist() == [1]
    assert ctopk.topk(lazy["units"], 1, where=south(SHOPS)[::-1]).indices.tolist() == [2]
    assert argtopk(SHOPS[::-1], 1, "units", where=south(lazy)).tolist() == [1]


@pytest.fixture
def xr():
    return pytest.importorskip("xarray")


@pytest.fixture
def cube(xr):
    values = np.random.default_rng(0).permutation(27).reshape(3, 3, 3)
    return xr.DataArray(values, {"t": [10, 20, 30], "y": list("abc")}, ("t", "y", "x"))


def test_xarray_broadcasts_by_name_and_aligns(cube):
    subsets = (itertools.permutations(cube.dims, count) for count in range(4))
    for dims in itertools.chain(*subsets):
        where = (
            (cube % 3 > 0).isel({dim: 0 for dim in cube.dims if dim not in dims}).transpose(*dims)
        )
        plain = where.broadcast_like(cube).transpose(*cube.dims).to_numpy()
        shuffled = where.isel({dim: [1, 2, 0] for dim in dims if dim != "x"})
        for held, axis in itertools.product((where, where.variable, shuffled), range(3)):
            right = ctopk.topk(cube.to_numpy(), 2, axis, where=plain)
            np.testing.assert_equal(ctopk.topk(cube, 2, axis, where=held), right)


def test_xarray_that_does_not_pair_is_refused(xr, cube):
    where = cube > 5
    with pytest.raises(ValueError, match=r"coordinates along 't'.*to_numpy"):
        ctopk.median(cube, where=where.assign_coords(t=[10, 20, 40]))
    for other in (where.rename(x="z"), xr.DataArray([True] * 3)):
        with pytest.raises(ValueError, match=r"not among \['t', 'y', 'x'\].*to_numpy"):
            ctopk.median(cube, where=other)
    with pytest.raises(ValueError, match="dimension 'x'"):
        ctopk.group_topk(cube[:, 0, 0], cube[0, 0], 1)
    with pytest.raises(ValueError, match="dimension 'x'"):
        argtopk(xr.Dataset({"a": cube[:, 0, 0].variable, "b": cube[0, 0].variable}), 1, "a")


def test_settings_and_labels_in_xarray(xr, cube):
    k = xr.DataArray([3, 1, 2], {"t": [30, 10, 20]})
    sizes = np.diff(ctopk.top_p(cube.astype("f4"), 1, k=k).offsets)
    assert sizes.tolist() == [1, 1, 1, 2, 2, 2, 3, 3, 3]
    with pytest.raises(ValueError, match="k has the dimension 'x'"):
        ctopk.top_p(cube.astype("f4"), 1, k=xr.DataArray([1, 2, 3], dims="x"))
    for labels in (k, k.to_series()):
        assert ctopk.group_topk(cube[:, 0, 0], labels, 1).indices.tolist() == [0, 1, 2]
