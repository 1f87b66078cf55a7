"""NumPy at its best: only sorts and partitions of plain values, which run at vector speed.

An index travels in the low bits of a word whose high bits order the values. A selection finds the
k-th value with a partition, picks what reaches it, and sorts that. Everything here works on rows.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..cases import Array

Pair = tuple[Array, Array]

LONGEST_ROUNDED_ROW = 2048  # beyond it an index leaves a 4-byte word too few bits of the value


def _is_float(x: Array) -> bool:
    return x.dtype.kind not in "biu"  # the kind of bfloat16 is "V"


def _bits(x: Array) -> Array:
    return x.view(f"i{x.itemsize}")


def _index_bits(n: int) -> int:
    return max(n - 1, 1).bit_length()


def _pack(x: Array, index: Array) -> tuple[Array, bool]:
    """Return words to sort, as wide as `index`, and whether they hold the values exactly."""
    width, shift = 8 * index.itemsize, _index_bits(len(index))
    as_float = f"f{index.itemsize}"
    if _is_float(x):
        if 8 * x.itemsize + shift <= width:
            # The bits of a float, moved to the top of a wider float, keep their order.
            words = np.left_shift(_bits(x), width - 8 * x.itemsize, dtype=index.dtype)
            words |= index
            return words.view(as_float), True
    else:
        limit = 2 ** (width - 1 - shift)
        if 2 ** (8 * x.itemsize) <= limit or (-limit <= int(x.min()) and int(x.max()) < limit):
            words = np.left_shift(x, shift, dtype=index.dtype, casting="unsafe")
            words |= index
            return words, True
    words = _bits(x.astype(as_float, copy=False)) & -(2**shift)
    words |= index
    return words.view(as_float), False


def _repair(x: Array, words: Array, order: Array) -> None:
    """Sort again, by their full values, the neighbours whose words lost what tells them apart."""
    n, flat, order = x.shape[1], words.reshape(-1).view(f"u{words.itemsize}"), order.reshape(-1)
    close = np.flatnonzero((flat[1:] ^ flat[:-1]) < 2 ** _index_bits(n))
    if len(close):
        places = np.sort(np.concatenate([close, close + 1]))
        places = places[np.diff(places, prepend=-1) > 0]
        indices, rows = order[places], places // n
        order[places] = indices[np.lexsort((x[rows, indices], rows))]


def _ascending(x: Array, index: Array) -> Array:
    """Return the argsort of each row."""
    words, exact = _pack(x, index)
    words.sort()
    if words.dtype.kind == "f" and np.isnan(words[:, -1]).any():
        return x.astype(np.float64).argsort()  # the sort drops the low bits of a NaN
    mask = 2 ** _index_bits(len(index)) - 1
    if exact:
        order = _bits(words)
        order &= mask
    else:
        order = _bits(words) & mask
        _repair(x, words, order)
    return order


def _take(x: Array, indices: Array) -> Array:
    """Do what `take_along_axis` does for rows, in half its time."""
    if len(x) > 1:
        indices = indices + np.arange(0, x.size, x.shape[1])[:, None]
    return x.take(indices)


def _by_sorting(x: Array, index: Array, k: int, largest: bool) -> Pair:
    indices = _ascending(x, index)[:, :: -1 if largest else 1][:, :k]
    return _take(x, indices), indices


def _widened(x: Array) -> Array:
    """Return keys of at least 4 bytes, the least that NumPy partitions with vectors everywhere."""
    if x.itemsize >= 4:
        return x
    if _is_float(x):
        keys: Array = np.left_shift(_bits(x), 16, dtype=np.int32)
        return keys.view(np.float32)
    return x.astype(np.int32)


def _without_surplus(keys: Array, bounds: Array, places: Array, k: int) -> Array:
    """Drop from `places`, in each row, the last of the ties with its bound until k are left."""
    ends = places.searchsorted(np.arange(1, len(keys) + 1) * keys.shape[1])
    counts = np.diff(ends, prepend=0)
    ties = np.flatnonzero(keys.take(places) == bounds.repeat(counts))
    surplus = counts - k
    first = ties.searchsorted(ends) - surplus.cumsum()
    return np.delete(places, ties[first.repeat(surplus) + np.arange(len(places) - len(keys) * k)])


def _by_threshold(x: Array, index: Array, k: int, largest: bool) -> Pair:
    rows, n = x.shape
    keys = _widened(x)
    kth = n - k if largest else k - 1
    parted = np.partition(keys, kth)
    bounds = parted[:, kth, None]
    if _is_float(x) and np.isnan(parted[:, kth:].max() if largest else bounds.max()):
        return _by_sorting(x, np.arange(n), k, largest)  # no comparison finds a NaN
    places: Array = np.flatnonzero(keys >= bounds if largest else keys <= bounds)
    if len(places) > rows * k:
        places = _without_surplus(keys, bounds, places, k)
    places = places.reshape(rows, k)
    values = x.take(places)
    if rows > 1:
        places -= np.arange(0, x.size, n)[:, None]
    if x.dtype in (np.float32, np.int32) and index.itemsize == 8 and n <= 2**32:
        # Value and position share the word, so nothing is gathered after the sort.
        places |= np.left_shift(_bits(values), 32, dtype=np.int64)
        places.view(f"{x.dtype.kind}8").sort()
        words = places[:, :: -1 if largest else 1]
        return (words >> 32).astype(np.int32).view(x.dtype), words & (2**32 - 1)
    values, order = _by_sorting(values, index, k, largest)
    return values, _take(places, order)


def _on_rows(method: Callable[[Array], Pair], x: Array) -> Pair:
    values, indices = method(x.reshape(-1, x.shape[-1]))
    return values.reshape(*x.shape[:-1], -1), indices.reshape(*x.shape[:-1], -1)


def _indexes(itemsize: int, n: int) -> dict[str, Array]:
    """Return 0 to n - 1 in each width of word that may be the fastest."""
    narrow = {"4-byte words": np.arange(n, dtype=np.int32)}
    if 8 * itemsize + _index_bits(n) <= 32:
        return narrow
    return {"8-byte words": np.arange(n)} | (narrow if n <= LONGEST_ROUNDED_ROW else {})


def sorts(itemsize: int, n: int, largest: bool) -> dict[str, Callable[[Array], Array]]:
    """Return the ways to argsort lanes of `n` along the last axis."""

    def argsort(index: Array, x: Array) -> Array:
        return _ascending(x.reshape(-1, n), index).reshape(x.shape)[..., :: -1 if largest else 1]

    indexes = _indexes(itemsize, n)
    return {f"packed sort of {words}": partial(argsort, index) for words, index in indexes.items()}


def selections(
    itemsize: int, n: int, k: int, largest: bool, sort_too: bool
) -> dict[str, Callable[[Array], Pair]]:
    """Return the ways to select `k` of `n` along the last axis."""
    ways = [("threshold, then", _by_threshold, k), ("packed sort of", _by_sorting, n)]
    return {
        f"{name} {words}": partial(_on_rows, partial(method, index=index, k=k, largest=largest))
        for name, method, sorted_length in ways[: 1 + sort_too]
        for words, index in _indexes(itemsize, sorted_length).items()
    }
