# cython: language_level=3, freethreading_compatible=True, auto_pickle=False, binding=True
"""The binding: NumPy arrays become descriptors, the GIL is released, statuses become exceptions.

This file has the public functions. Each takes plain arrays and columns to the kernels without
running Python code, and hands any other call to its namesake in the module that `hand_over_to` was
given. That reads the input and calls the functions in binding/, which hand over nothing.
"""

cimport cython
cimport numpy as cnp
from cpython.long cimport PyLong_AsLongAndOverflow, PyLong_AsLongLongAndOverflow, PyLong_AsSsize_t
from cpython.number cimport PyNumber_Index
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t, uint64_t, uintptr_t
from libc.string cimport memchr, memset

from ctopk cimport capi

import collections
import os
import sys

import numpy as np

cnp.import_array()

include "binding/arguments.pxi"
include "binding/arrays.pxi"
include "binding/out.pxi"
include "binding/offsets.pxi"
include "binding/results.pxi"
include "binding/settings.pxi"

# Selection.
include "binding/lanes.pxi"
include "binding/ragged.pxi"
include "binding/sampling.pxi"
include "binding/sparse.pxi"
include "binding/stream.pxi"

# The k-th element, and quantiles.
include "binding/kth.pxi"
include "binding/fractions.pxi"
include "binding/quantiles.pxi"
include "binding/order_statistics.pxi"

# Queries of columns.
include "binding/arrow.pxi"
include "binding/columns.pxi"
include "binding/carriers.pxi"
include "binding/queries.pxi"

# Tensors, and ctopk.torch.
include "binding/dlpack.pxi"
include "binding/tensors.pxi"

cdef object general = None


def hand_over_to(module):
    """The package calls this once, so that the extension need not import it."""
    global general
    general = module


def topk(a, k, axis=-1, largest=True, sorted=True, *, nan="greatest", kind="auto",
         where=None, exclude=None, out=None, threads=None):
    """Return the k largest or smallest elements along an axis, and their indices.

    The result is the first k entries of a stable sort of each lane: among equal values the
    lower index wins, in both directions. It does not depend on the CPU, the algorithm, the
    memory layout or the number of threads.

    Parameters
    ----------
    a : array_like
        Bools, integers, float16, bfloat16, float32, float64, datetime64 or timedelta64, with
        any strides, or decimals, times of day, text or bytes: an array, a list, a CPU tensor, or
        a pandas, Polars or Arrow column or frame. Nulls and None rank last, ordered categories
        rank in their declared order, and the masked entries of a `numpy.ma` array do not compete.
        In a pandas or xarray object, NaN and NaT are nulls. An astropy Quantity keeps its unit.
    k : int or one-element integer array
        How many to take from each lane, from 0 to the lane's length n.
    axis : int or None, default -1
        The axis that the lanes run along. None selects from the array flattened in C order.
    largest : bool, default True
        False takes the smallest.
    sorted : bool, default True
        True puts the best first. False gives the same elements in an unspecified order.
    nan : {"greatest", "last", "omit"}, default "greatest"
        Whether NaN and NaT rank above infinity, or after every number in both directions.
        With "omit", neither they nor nulls compete.
    kind : {"auto", "heap", "introselect", "sort"}, default "auto"
        The algorithm. It changes the speed only.
    where : array_like of bool, optional
        Only elements where this is True compete. It is broadcast to the shape of `a`, and a
        null in it is False. pandas and xarray objects pair by their labels.
    exclude : SciPy sparse matrix or array, optional
        Its stored entries do not compete. For 2-D `a` of the same shape, along the last axis,
        or one row for 1-D `a`.
    out : (ndarray, ndarray), optional
        Arrays to receive the values and the indices, of exactly their shape and dtype. They
        are left untouched if the call fails.
    threads : int, optional
        The most threads to use; ``info()["threads"]`` by default. Small jobs use one.

    Returns
    -------
    TopK
        The named tuple ``(values, indices)``. Both have the shape of `a` with k along the axis.
        Values are bit copies of the input and indices are int64. A lane with fewer than k
        competitors ends in padding: the index n and the worst value for the direction.
        A null is NaN or NaT; among integers or bools it makes `values` a `numpy.ma` array.
        Decimals, times of day, text and bytes come back as objects, and their padding is None.

    Raises
    ------
    ValueError
        If k is negative or above n, an option is unknown, or a shape does not fit.
    TypeError
        If the dtype is not supported, no dtype holds the values exactly, or an argument has the
        wrong type.
    numpy.exceptions.AxisError
        If the axis is out of range.
    MemoryError
        If the outputs or the scratch memory cannot be allocated.

    See Also
    --------
    argsort : The whole order.
    segment_topk : Lanes of different lengths.
    Accumulator : Input that arrives in blocks.

    Notes
    -----
    With ``largest=False``, the indices of a 1-D array equal
    ``np.argsort(a, kind="stable")[:k]``.

    Examples
    --------
    >>> values, indices = ctopk.topk([0.5, 2.0, -1.0, 2.0, 1.5], 3)
    >>> values.tolist(), indices.tolist()
    ([2.0, 2.0, 1.5], [1, 3, 4])
    >>> ctopk.topk([[4, 1, 6], [2, 8, 5]], 1, axis=0, largest=False).values.tolist()
    [[2, 1, 5]]
    """
    cdef cnp.ndarray array = plain_array(a)
    cdef Column column
    if is_plain_mask(where) and exclude is None:
        if is_rankable(array):
            return topk_of_array(array, k, axis, largest, sorted, nan, kind, where, None, out,
                                 threads)
        column = open_column(a) if array is None and out is None else None
        if column is not None and column.is_plain:
            best = topk_of_column(column, k, axis, largest, sorted, nan, kind, where, threads)
            if best is not None:
                return best
    return general.topk(a if array is None else array, k, axis, largest, sorted, nan, kind, where,
                        exclude, out, threads)


def argsort(a, axis=-1, descending=False, *, nan="greatest", out=None, threads=None):
    """Return the indices of a stable sort along an axis.

    Equal values keep their order in both directions, so the descending order is not the
    ascending one reversed.

    Parameters
    ----------
    a : array_like
        Anything that `topk` takes, without masked entries. Nulls come last in both directions.
    axis : int or None, default -1
        The axis to sort along. None sorts the array flattened in C order.
    descending : bool, default False
        True puts the largest first.
    nan : {"greatest", "last"}, default "greatest"
        Whether NaN and NaT rank above infinity, or after every number in both directions.
    out : ndarray, optional
        An int64 array of the result's shape to receive it. It is left untouched if the call
        fails.
    threads : int, optional
        The most threads to use; ``info()["threads"]`` by default. Small jobs use one.

    Returns
    -------
    ndarray of int64
        With the shape of `a`, or 1-D if `axis` is None.

    Raises
    ------
    ValueError, TypeError, numpy.exceptions.AxisError, MemoryError
        As `topk` does.

    Notes
    -----
    The ascending order equals ``np.argsort(a, axis, kind="stable")``.

    Examples
    --------
    >>> ctopk.argsort([5, 2, 5, 1], descending=True).tolist()
    [0, 2, 1, 3]
    """
    cdef cnp.ndarray array = plain_array(a)
    if is_rankable(array):
        return argsort_of_array(array, axis, descending, nan, out, threads)
    cdef Column column = open_column(a) if array is None and out is None else None
    if column is not None:
        return argsort_of_column(column, axis, descending, nan, threads)
    return general.argsort(a, axis, descending, nan, out, threads)


def segment_topk(values, offsets, k, largest=True, *, nan="greatest", where=None,
                 keep_ties=False, threads=None):
    """Return the k largest or smallest elements of each segment of a 1-D array.

    Parameters
    ----------
    values : array_like
        1-D: any array or column that `topk` takes.
    offsets : array_like of int
        Segment i is ``values[offsets[i]:offsets[i + 1]]``, as in a CSR matrix. The offsets
        must not decrease. They need not begin at 0 or end at ``len(values)``.
    k : int
        The most to take from a segment. A shorter one yields all that it has.
    largest : bool, default True
        False takes the smallest.
    nan : {"greatest", "last", "omit"}, default "greatest"
        Whether NaN and NaT rank above infinity, rank after every number in both directions,
        or do not compete. Nulls rank last, or with "omit" do not compete.
    where : array_like of bool, optional
        Only elements where this is True compete.
    keep_ties : bool, default False
        True also keeps every element that ties with its segment's k-th.
    threads : int, optional
        The most threads to use; ``info()["threads"]`` by default. Small jobs use one.

    Returns
    -------
    RaggedTopK
        The named tuple ``(values, indices, offsets)``. The results of all segments lie end to
        end, each with its best first, and segment i has ``offsets[i]:offsets[i + 1]`` of them.
        Indices are positions in the input `values`. Among equal values the lower one wins.

    Raises
    ------
    ValueError
        If the offsets are negative, decrease or run past the end, or an array is not 1-D.
    TypeError
        If the dtype is not supported, or the offsets or k are not integers.

    See Also
    --------
    group_topk : Groups given by a label for each element.

    Examples
    --------
    >>> best, where, offsets = ctopk.segment_topk([4, 9, 6, 2, 7, 7], [0, 3, 4, 6], 2)
    >>> best.tolist(), where.tolist(), offsets.tolist()
    ([9, 6, 2, 7, 7], [1, 2, 3, 4, 5], [0, 2, 3, 5])
    """
    cdef cnp.ndarray array = as_plain(values), bounds = as_plain(offsets)
    if is_rankable(array) and is_rankable(bounds) and is_plain_mask(where):
        return topk_of_segments(array, bounds, k, largest, nan, where, keep_ties, threads)
    return general.segment_topk(values if array is None else array,
                                offsets if bounds is None else bounds, k, largest, nan, where,
                                keep_ties, threads)


def top_p(logits, p, *, k=None, min_p=0.0, temperature=1.0, where=None, threads=None):
    """Return the tokens of each row of logits that top-k, top-p and min-p keep.

    Tokens rank by their logits, and among equal ones the lower number wins. A token weighs
    ``exp((logit - best) / temperature)``. A row keeps its first `k`; of those, the fewest that
    reach `p` of their weight; and of those, the ones that weigh `min_p` or more. The best is
    always kept. The result is the same on every CPU, for any threads and in any batch.

    Parameters
    ----------
    logits : array_like
        float16, bfloat16, float32 or float64: one row, or a batch of rows along the last axis.
        A logit of ``-inf`` never competes.
    p : float or array_like
        From 0 to 1, where 1 cuts nothing. Like the next three, a scalar or one for each row,
        and None, for all rows or for one, is the default.
    k : int or array_like, optional
        None, -1, 0 or more than the row's length is no limit.
    min_p : float or array_like, default 0.0
        From 0 to 1.
    temperature : float or array_like, default 1.0
        At least 0, which keeps the best alone.
    where : array_like of bool, optional
        Broadcast to the logits. False hides a token.
    threads : int, optional
        The most threads to use; ``info()["threads"]`` by default. Each takes whole rows.

    Returns
    -------
    RaggedTopK
        The named tuple ``(values, indices, offsets)``: the kept logits of all rows, end to end
        and each row's best first, and their token numbers. Row i, counted in C order, has
        ``offsets[i]:offsets[i + 1]`` of them.

    Raises
    ------
    ValueError
        Naming the row, if no token competes in it, a competing logit is NaN or ``+inf``, or one
        of its settings is out of range.
    TypeError
        If the logits are not floats, or a setting is not numbers.

    Examples
    --------
    >>> logits = [[0.0, 3.0, 2.0, -1.0], [1.0, 1.0, 1.0, 1.0]]
    >>> values, tokens, offsets = ctopk.top_p(logits, [0.9, 0.75])
    >>> tokens.tolist(), offsets.tolist()
    ([1, 2, 0, 1, 2], [0, 2, 5])
    """
    if is_plain_step(logits, k, p, min_p, temperature, where):
        return top_p_of_array(logits, k, p, min_p, temperature, where, threads)
    return general.top_p(logits, k, p, min_p, temperature, where, threads)


def sample(logits, *, k=None, p=1.0, min_p=0.0, temperature=1.0, where=None, rng=None,
           uniform=None, threads=None):
    """Draw a token for each row of logits, from those that `top_p` would keep.

    It is the first kept token, best first, at which the running weight exceeds `uniform` times
    the weight of all that are kept. So the same numbers give the same tokens on every CPU, for
    any threads and in any batch.

    Parameters
    ----------
    logits, k, p, min_p, temperature, where, threads
        As for `top_p`.
    rng : optional
        A seed or a Generator. Without `uniform`, one number for each row is taken from
        ``np.random.default_rng(rng).random``. Or a sequence of Generators, one for each row. A
        sequence of integers is one seed, and is refused if it has one for each row.
    uniform : float or array_like, optional
        At least 0 and below 1: a scalar, or one for each row.

    Returns
    -------
    tokens : ndarray of int64
        Of shape ``logits.shape[:-1]``; a NumPy scalar for one row.

    Raises
    ------
    ValueError, TypeError
        As for `top_p`. Also if both `rng` and `uniform` are given.

    Examples
    --------
    >>> logits = [[0.0, 3.0, 2.0, -1.0], [1.0, 1.0, 1.0, 1.0]]
    >>> ctopk.sample(logits, p=0.9, uniform=[0.8, 0.6]).tolist()
    [2, 2]
    """
    if rng is not None and uniform is not None:
        raise ValueError("pass rng or uniform, not both")
    if (is_plain_step(logits, k, p, min_p, temperature, where)
            and is_plain_setting(uniform, logits)
            and (rng is None or type(rng) is int or type(rng) is np.random.Generator)):
        return sample_of_array(logits, k, p, min_p, temperature, where, rng, uniform, threads)
    return general.sample(logits, k, p, min_p, temperature, where, rng, uniform, threads)
