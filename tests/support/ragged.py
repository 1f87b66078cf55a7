"""The rule for segments and groups, stated with a stable sort of each."""

import numpy as np
import oracle

import ctopk


def members(labels, competing):
    """The distinct labels of the competing rows, and the rows of each."""
    rows = np.flatnonzero(competing & (labels == labels))
    names, codes = np.unique(labels[rows], return_inverse=True)
    ends = np.bincount(codes).cumsum()
    return names, np.split(rows[np.argsort(codes, kind="stable")], ends)[:-1]


def choose(values, rows, k, largest=True, nan="greatest", keep_ties=False, nulls=None):
    """The results among the competitors at `rows`, best first."""
    nulls = np.zeros(len(values), bool) if nulls is None else nulls
    with np.errstate(invalid="ignore"):
        nans = (values[rows] != values[rows]) & ~nulls[rows]
    last = nulls[rows] | (nans & (nan != "greatest" or not largest))
    ranked = rows[~last][oracle.order(values[rows[~last]], 0, largest)]
    tail = rows[last] if nan != "omit" else rows[:0]
    if keep_ties and 0 < k <= len(ranked):
        with np.errstate(invalid="ignore"):
            rest, kth = values[ranked[k:]], values[ranked[k - 1]]
            k += np.count_nonzero(rest == kth if kth == kth else rest != rest)
    elif keep_ties and k > 0:
        k = len(rows)
    return np.concatenate([ranked, tail])[: min(k, len(rows))]


def join(parts):
    """(indices, offsets) from the results of each segment or group."""
    return np.concatenate([np.empty(0, np.int64), *parts]), np.cumsum([0, *map(len, parts)])


def assert_result(got, values, parts):
    indices, offsets = join(parts)
    oracle.assert_same(got[:2], (values[indices], indices))
    assert got[2].dtype == np.int64
    assert np.array_equal(got[2], offsets)


def assert_quantiles_have_the_same_groups(labels):
    """As `group_topk` has, in the same order. A group's least and greatest row tell it apart."""
    rows = np.arange(len(labels))
    got = ctopk.group_quantile(rows, labels, [0, 1])
    for found, largest in zip(got.values, (False, True), strict=True):
        best = ctopk.group_topk(rows, labels, 1, largest)
        assert np.array_equal(found, best.values)
    assert got.labels.dtype == best.labels.dtype and got.labels.tolist() == best.labels.tolist()
