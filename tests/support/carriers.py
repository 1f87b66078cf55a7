"""Ways to hold an Arrow array, and the rule stated as a sort of Python's values."""

import itertools

import pytest

pa = pytest.importorskip("pyarrow")


class Exporter:
    """Speaks one Arrow protocol and nothing else."""

    def __init__(self, inner):
        self.inner = inner


class ArrayExporter(Exporter):
    def __arrow_c_array__(self, requested_schema=None):
        return self.inner.__arrow_c_array__()


class StreamExporter(Exporter):
    def __arrow_c_stream__(self, requested_schema=None):
        return self.inner.__arrow_c_stream__()


def sliced(array):
    return pa.concat_arrays([array[:3], array, array[:2]])[min(3, len(array)) :][: len(array)]


def chunked(array):
    n = len(array)
    cuts = [0, n // 7, n // 7, n // 5, n - n // 3, n]
    return pa.chunked_array([array[i:j] for i, j in itertools.pairwise(cuts)], array.type)


def draw(rng, levels, n, nulls):
    picks, missing = rng.integers(len(levels), size=n).tolist(), (rng.random(n) < nulls).tolist()
    return [None if is_null else levels[i] for i, is_null in zip(picks, missing, strict=True)]


def expected(items, k, largest, nan, allowed=None):
    def tier(i):
        item = items[i]
        if item is None:
            return 2
        return 1 if item == item else 0 if largest and nan == "greatest" else 2

    rows = [i for i in range(len(items)) if allowed is None or allowed[i]]
    first, middle, last = ([i for i in rows if tier(i) == t] for t in range(3))
    middle.sort(key=items.__getitem__, reverse=largest)
    return (first + middle + ([] if nan == "omit" else last) + [len(items)] * k)[:k]
