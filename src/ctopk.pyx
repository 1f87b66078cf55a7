# cython: language_level=3, freethreading_compatible=True, auto_pickle=False, binding=True
"""The binding: NumPy arrays become descriptors, the GIL is released, statuses become exceptions.

A call on a plain array runs no Python code. All other input is read by ctopk._input.
"""

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongAndOverflow, PyLong_AsLongLongAndOverflow, PyLong_AsSsize_t
from cpython.number cimport PyNumber_Index
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT64_MAX, int64_t, uint8_t, uint32_t, uintptr_t
from libc.string cimport memset

from ctopk cimport capi

import collections
import os
import threading

import numpy as np

from ctopk import _overlap
import ctopk._inputs.read as _input
import ctopk._inputs.labels as _labels
import ctopk._inputs.masks as _masks
import ctopk._ops.nulls as _null_rows
import ctopk._ops.lanes as _nullable
import ctopk._inputs.offsets as _offsets

cnp.import_array()

include "binding/arguments.pxi"
include "binding/arrays.pxi"
include "binding/dlpack.pxi"
include "binding/arrow.pxi"
include "binding/settings.pxi"
include "binding/segments.pxi"
include "binding/sampling.pxi"
include "binding/sparse.pxi"
include "binding/groups.pxi"
include "binding/stream.pxi"

cdef extern from *:
    """
    static PyObject *new_pair(PyObject *cls, PyObject *first, PyObject *second) {
        PyTypeObject *type = (PyTypeObject *)cls;
    #if PY_VERSION_HEX < 0x030E0000 && !defined(PYPY_VERSION)
        PyObject *pair = type->tp_alloc(type, 2);
        if (!pair) return NULL;
        PyTuple_SET_ITEM(pair, 0, Py_NewRef(first));
        PyTuple_SET_ITEM(pair, 1, Py_NewRef(second));
    #else /* a tuple has more to it than its items */
        PyObject *arguments = Py_BuildValue("((OO))", first, second);
        PyObject *pair = arguments ? PyTuple_Type.tp_new(type, arguments, NULL) : NULL;
        Py_XDECREF(arguments);
    #endif
        return pair;
    }
    """
    # Spares a named tuple its Python constructor.
    object new_pair(object cls, object first, object second)

cdef enum:
    # On so few elements, releasing the GIL is much of a call's time.
    BRIEF_INPUT = 256

# Literals are interned, so a default is known by its address.
cdef object default_nan = "greatest", default_kind = "auto"

cdef object result_type = collections.namedtuple("TopK", ["values", "indices"], module="ctopk")
result_type.__doc__ = "The selected values and their int64 indices, both with k along the axis."
TopK = result_type


cdef struct Request:
    # What topk's scalar arguments come to, once they are checked.
    int axis
    Py_ssize_t k
    bint brief
    capi.ctopk_array x
    capi.ctopk_options options


cdef int run_masked(Request *request, const capi.ctopk_output *output, cnp.ndarray where,
                    tuple exclude) except -1:
    """Selects among the elements that the prepared masks let in."""
    cdef capi.ctopk_mask mask
    cdef capi.ctopk_status status
    cdef cnp.ndarray offsets, columns
    memset(&mask, 0, sizeof(mask))
    if where is not None:
        mask.where = <const uint8_t *>cnp.PyArray_DATA(where)
        mask.where_strides = strides_of(where)
    if exclude is not None:
        offsets, columns = exclude
        mask.exclude_offsets = cnp.PyArray_DATA(offsets)
        mask.exclude_indices = cnp.PyArray_DATA(columns)
        mask.exclude_count = cnp.PyArray_SIZE(columns)
        mask.exclude_dtype = dtype_code(columns)
    with nogil:
        status = capi.ctopk_topk_masked(&request.x, request.axis, request.k, &mask, output,
                                        &request.options)
    if status == capi.CTOPK_ERROR_OFFSETS or status == capi.CTOPK_ERROR_EXCLUDE:
        _offsets.check_compressed(offsets, columns, request.x.shape[0], request.x.shape[1],
                                  "exclude")
    return check_status(status)


cdef int run_request(const Request *request, const capi.ctopk_output *output) except -1:
    cdef capi.ctopk_status status
    if request.brief:
        status = capi.ctopk_topk(&request.x, request.axis, request.k, output, &request.options)
    else:
        with nogil:
            status = capi.ctopk_topk(&request.x, request.axis, request.k, output, &request.options)
    return check_status(status)


cdef object run_topk(Request *request, cnp.ndarray values, cnp.ndarray indices,
                     cnp.ndarray where, tuple exclude):
    """Fills the outputs and returns them as a TopK."""
    cdef capi.ctopk_output output = describe_output(values, indices)
    if where is not None or exclude is not None:
        run_masked(request, &output, where, exclude)
    else:
        run_request(request, &output)
    restore_byte_order(values)
    return new_pair(result_type, values, indices)


cdef int prepare(Request *request, cnp.ndarray array, object k, object axis, object largest,
                 object sorted, object nan, object threads, bint interruptible) except -1:
    """Checks the arguments that every form of topk takes."""
    cdef uint32_t flags = order_flags(largest, nan)
    if not parse_flag(sorted, "sorted"):
        flags |= capi.CTOPK_UNSORTED
    request.axis = 0 if axis is None else parse_axis(axis, cnp.PyArray_NDIM(array))
    request.k = parse_k(k, cnp.PyArray_DIM(array, request.axis))
    cdef Py_ssize_t size = cnp.PyArray_SIZE(array)
    request.brief = size <= BRIEF_INPUT
    return set_options(&request.options, flags, threads, size, interruptible and not request.brief)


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
        any strides: an array, a list, a CPU tensor, or a pandas, Polars or Arrow column or
        frame. Nulls rank last, ordered categories rank in their declared order, and the masked
        entries of a `numpy.ma` array do not compete.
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
        null in it is False.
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
    cdef cnp.ndarray given = as_plain(a), values, indices
    if (nan is not default_nan and omits_nan(nan)) or given is None:
        return _nullable.topk(a if given is None else given,
                              _nullable.Request(k, axis, largest, sorted, nan, kind, threads),
                              where, exclude, out)
    cdef Request request
    cdef capi.ctopk_dtype code = dtype_code(given)
    cdef cnp.ndarray array = flatten(given) if axis is None else given
    prepare(&request, array, k, axis, largest, sorted, nan, threads, out is None)
    if kind is not default_kind:
        request.options.kind = parse_kind(kind)

    cdef tuple excluded = None
    cdef cnp.ndarray allowed = None
    if where is not None:
        allowed = as_where(where, shape_of(given))
        if axis is None:
            allowed = flatten(allowed)
    if exclude is not None and cnp.PyArray_NDIM(given) == 1:
        allowed = _masks.without_row(exclude, cnp.PyArray_SIZE(given), allowed)
    elif exclude is not None:
        excluded = _masks.excluded(exclude, shape_of(array), request.axis)

    if out is None:
        values = allocate(array, request.axis, request.k, array.descr)
        indices = allocate(array, request.axis, request.k, int64)
    else:
        check_pair(out)
        values = check_out(out[0], "out[0]", array, request.axis, request.k, array.descr)
        indices = check_out(out[1], "out[1]", array, request.axis, request.k, int64)
        check_apart(values, "out[0]", indices, "out[1]")
        check_inputs_apart(values, indices, given, "a")
        if allowed is not None:
            check_inputs_apart(values, indices, allowed, "the mask")
        if excluded is not None:
            check_inputs_apart(values, indices, excluded[0], "exclude")
            check_inputs_apart(values, indices, excluded[1], "exclude")

    array = in_native_order(array)
    request.x = describe(array, code)
    return run_topk(&request, values, indices, allowed, excluded)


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
    cdef cnp.ndarray given = as_plain(a), indices
    if given is None:
        return _nullable.argsort(a, axis, descending, nan, out, threads)
    cdef capi.ctopk_dtype code = dtype_code(given)
    cdef cnp.ndarray array = flatten(given) if axis is None else given
    cdef int along = 0 if axis is None else parse_axis(axis, cnp.PyArray_NDIM(array))
    cdef Py_ssize_t n = cnp.PyArray_DIM(array, along)
    cdef uint32_t flags = nan_flag(nan)
    if parse_flag(descending, "descending"):
        flags |= capi.CTOPK_DESCENDING
    cdef capi.ctopk_options options
    set_options(&options, flags, threads, cnp.PyArray_SIZE(array), out is None)

    if out is None:
        indices = allocate(array, along, n, int64)
    else:
        indices = check_out(out, "out", array, along, n, int64)
        check_apart(indices, "out", given, "a")

    array = in_native_order(array)
    cdef capi.ctopk_array x = describe(array, code)
    cdef int64_t *data = <int64_t *>cnp.PyArray_DATA(indices)
    cdef const ptrdiff_t *strides = strides_of(indices)
    cdef capi.ctopk_status status
    with nogil:
        status = capi.ctopk_argsort(&x, along, data, strides, &options)
    check_status(status)
    return indices


# Last, because it uses Request.
include "binding/tensors.pxi"
