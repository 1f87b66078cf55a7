# The k-th element, and quantiles, of lanes that run along some axes.

include "order_statistics.pxi"

cdef extern from "numpy/arrayobject.h":
    """
    static PyObject *scalar_or_array(PyObject *array) {
        Py_INCREF(array); /* the call steals a reference */
        return PyArray_Return((PyArrayObject *)array);
    }
    """
    object scalar_or_array(object array)  # as `array[()]`
    Py_ssize_t PyArray_CountNonzero(cnp.ndarray array) except -1

cdef enum:
    # `topk` finds a k this small two to five times as fast, and its other results take little room.
    FEW_FOR_TOPK = 3
    LANE_BYTES_FOR_EACH_MORE = 512

cdef enum Method:
    LINEAR, LOWER, HIGHER, NEAREST, MIDPOINT

cdef tuple method_names = ("linear", "lower", "higher", "nearest", "midpoint")
cdef cnp.dtype float32 = np.dtype(np.float32), float64 = np.dtype(np.float64)


cdef struct Inquiry:
    capi.ctopk_array x
    int[capi.CTOPK_MAX_DIMS] axes
    size_t axis_count
    capi.ctopk_mask mask
    capi.ctopk_options options
    Py_ssize_t n
    # The shape of one result for each lane starts at shape[1], after room for an axis of fractions.
    cnp.npy_intp[capi.CTOPK_MAX_DIMS + 1] shape
    int ndim


cdef int list_axes(Inquiry *inquiry, cnp.ndarray given, axis, bint keeps) except -1:
    """Reads None, an axis or several, and works out the lanes' length and the results' shape."""
    cdef int i, ndim = cnp.PyArray_NDIM(given)
    cdef uint64_t listed = 0, bit
    if axis is None:
        listed = ~listed
    elif (type(axis) is int or not hasattr(type(axis), "__iter__") or isinstance(axis, (str, bytes))
          or getattr(axis, "ndim", 1) == 0):
        listed = <uint64_t>1 << parse_axis(axis, ndim)
    else:
        for one in axis:
            bit = <uint64_t>1 << parse_axis(one, ndim)
            if listed & bit:
                raise ValueError(f"axis must not name an axis twice, as {axis} does")
            listed |= bit
    inquiry.axis_count = inquiry.ndim = 0
    inquiry.n = 1
    for i in range(ndim):
        bit = listed >> i & 1
        if bit:
            inquiry.axes[inquiry.axis_count] = i
            inquiry.axis_count += 1
            inquiry.n *= cnp.PyArray_DIM(given, i)
        if keeps or not bit:
            inquiry.ndim += 1
            inquiry.shape[inquiry.ndim] = 1 if bit else cnp.PyArray_DIM(given, i)
    return 0


cdef cnp.ndarray mask_like(cnp.ndarray where, cnp.ndarray given):
    """As `broadcast_mask`, which runs Python code of NumPy's and is left to word the error."""
    if where is None or cnp.PyArray_SAMESHAPE(where, given):
        return where
    cdef cnp.npy_intp[capi.CTOPK_MAX_DIMS] strides
    cdef int i, ndim = cnp.PyArray_NDIM(given), added = ndim - cnp.PyArray_NDIM(where)
    cdef bint fits = added >= 0
    for i in range(ndim):
        strides[i] = 0
        if fits and i >= added and cnp.PyArray_DIM(where, i - added) != 1:
            fits = cnp.PyArray_DIM(where, i - added) == cnp.PyArray_DIM(given, i)
            strides[i] = cnp.PyArray_STRIDE(where, i - added)
    if not fits:
        return broadcast_mask(where, shape_of(given))
    return borrow(where, cnp.PyArray_DATA(where), where.descr, ndim, cnp.PyArray_DIMS(given),
                  strides)


cdef cnp.ndarray open_inquiry(Inquiry *inquiry, cnp.ndarray given, cnp.ndarray where,
                              uint32_t flags, threads):
    """`where` has the shape of `given`. The inquiry borrows it, and the array that is returned."""
    cdef capi.ctopk_dtype code = dtype_code(given)
    set_options(&inquiry.options, flags, threads, cnp.PyArray_SIZE(given))
    cdef cnp.ndarray array = in_native_order(given)
    inquiry.x = describe(array, code)
    inquiry.mask = describe_mask(where)
    return array


cdef inline cnp.ndarray allocate_for_lanes(Inquiry *inquiry, cnp.dtype dtype):
    return <cnp.ndarray>new_array(inquiry.ndim, inquiry.shape + 1, NULL, NULL, dtype)


cpdef Py_ssize_t parse_rank(object k, Py_ssize_t n) except -1:
    """Returns the k of `kth`, for lanes of n elements."""
    if cnp.PyArray_Check(k) and k.size == 1 and k.dtype.kind in "iu":
        k = k.item()
    k = parse_integer(k, "k")
    if not 1 <= k <= n:
        advice = "; it counts from 1, unlike the kth of np.partition" if k <= 0 < n else ""
        raise ValueError(f"k must be between 1 and {n}, the length of the axis, not {k}{advice}")
    return k


cpdef object kth_of_array(cnp.ndarray given, cnp.ndarray where, k, axis, largest, nan, threads):
    """`kth`, with bools or None as `where`."""
    cdef Inquiry inquiry
    where = mask_like(where, given)
    list_axes(&inquiry, given, None if axis is None else parse_axis_number(axis), False)
    cdef Py_ssize_t rank = parse_rank(k, inquiry.n)
    cdef Py_ssize_t lane_bytes = inquiry.n * cnp.PyArray_ITEMSIZE(given)
    if (rank <= FEW_FOR_TOPK + lane_bytes // LANE_BYTES_FOR_EACH_MORE
            and (axis is not None or cnp.PyArray_IS_C_CONTIGUOUS(given))):
        best = topk_of_array(given, rank, axis, largest, True, nan, default_kind, where, None, None,
                             threads)
        along = 0 if axis is None else axis
        return new_named_tuple(result_type, 2, best[0].take(-1, along), best[1].take(-1, along),
                               None)
    _borrowed = open_inquiry(&inquiry, given, where, selection_flags(largest, nan), threads)
    cdef cnp.ndarray values = allocate_for_lanes(&inquiry, given.descr)
    cdef cnp.ndarray indices = allocate_for_lanes(&inquiry, int64)
    cdef capi.ctopk_status status
    with nogil:
        status = capi.ctopk_kth(&inquiry.x, inquiry.axes, inquiry.axis_count, rank, &inquiry.mask,
                                cnp.PyArray_DATA(values), <int64_t *>cnp.PyArray_DATA(indices),
                                &inquiry.options)
    check_status(status)
    restore_byte_order(values)
    return new_named_tuple(result_type, 2, scalar_or_array(values), scalar_or_array(indices), None)


cdef bint quantiles_omit(object nan) except -1:
    """Checks the `nan` of `quantile` and `median`, and says whether NaN does not count."""
    if isinstance(nan, str):
        if nan == "propagate":
            return False
        if nan == "omit":
            return True
    raise ValueError(f"nan must be 'propagate' or 'omit', not {nan!r}")


cpdef int check_fractions(cnp.ndarray q) except -1:
    if cnp.PyArray_NDIM(q) > 1:
        raise ValueError(f"q must be a number or 1-D, not of shape {shape_of(q)}")
    for fraction in cnp.PyArray_ToList(q) if cnp.PyArray_NDIM(q) else [cnp.PyArray_ToList(q)]:
        if not 0 <= fraction <= 1:
            advice = "; divide a percentile by 100" if 1 < fraction <= 100 else ""
            raise ValueError(f"q must be between 0 and 1, not {fraction}{advice}")
    return 0


@cython.final
cdef class Fractions:
    """The `q` and `method` of a call, once they are checked.

    `least` is a dtype that an interpolated result is promoted with, or None.
    """
    cdef readonly cnp.ndarray rising  # float64, with the shape of q
    cdef cnp.ndarray places  # of the caller's fractions among those, unless they rose already
    cdef cnp.dtype least
    cdef Method method

    def __cinit__(self, cnp.ndarray q not None, method, cnp.dtype least):
        if not (isinstance(method, str) and method in method_names):
            raise ValueError(
                f"method must be one of {', '.join(map(repr, method_names))}, not {method!r}"
            )
        check_fractions(q)
        self.rising, self.least = cnp.PyArray_Cast(q, cnp.NPY_DOUBLE), least
        self.method = <Method><int>method_names.index(method)
        if self.method == LINEAR and not cnp.PyArray_ISFLOAT(q):  # 0 and 1 need no arithmetic
            self.method = LOWER
        elif self.method == LINEAR and self.is_one_half():
            self.method = MIDPOINT
        cdef const double *given = <const double *>cnp.PyArray_DATA(self.rising)
        cdef Py_ssize_t i
        for i in range(1, cnp.PyArray_SIZE(q)):
            if given[i] < given[i - 1]:
                order = self.rising.argsort()
                self.rising, self.places = self.rising.take(order), order.argsort()
                break

    cdef bint is_one_half(self) noexcept:
        return (cnp.PyArray_SIZE(self.rising) == 1
                and (<const double *>cnp.PyArray_DATA(self.rising))[0] == 0.5)

    cpdef bint picks(self) noexcept:
        """Whether each result is one of its neighbours."""
        return self.method != LINEAR and self.method != MIDPOINT

    def is_midpoint(self):
        return self.method == MIDPOINT


cdef Fractions plain_fractions(q, method):
    """Reads Python's numbers, and NumPy's integers and float64. For any other q it gives None."""
    if type(q) is float or type(q) is int:  # as in NumPy, these have no say in the result's dtype
        return Fractions.__new__(Fractions, cnp.PyArray_FROM_O(q), method, None)
    cdef cnp.ndarray array = cnp.PyArray_FROM_O(q) if isinstance(q, float) else as_plain(q)
    if array is not None and (cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE or is_whole(array)):
        return Fractions.__new__(Fractions, array, method, float64)
    return None


cdef Fractions one_half = plain_fractions(0.5, "midpoint")


cdef inline bint is_whole(cnp.ndarray array) noexcept:
    return cnp.PyArray_ISINTEGER(array) or cnp.PyArray_TYPE(array) == cnp.NPY_BOOL


@cython.final
cdef class Neighbours:
    """The elements on both sides of each of some rising fractions, in each lane.

    They have the shape of the result, and native byte order. `counts` has the number of elements
    that count in each lane. It is None if n will do for all, in that any other lane gives NaN.
    """
    cdef readonly cnp.ndarray lower, upper, counts
    cdef Fractions fractions
    cdef Py_ssize_t n
    cdef bint may_vary  # whether some elements may not count

    cpdef cnp.ndarray picked(self):
        """The neighbours that a method which picks one takes."""
        if self.fractions.method == NEAREST:
            return nearest_neighbours(self)
        return self.upper if self.fractions.method == HIGHER else self.lower

    def between(self, cnp.ndarray lower not None, cnp.ndarray upper not None):
        """Interpolate between the numbers or times that the neighbours stand for."""
        if not cnp.PyArray_SIZE(lower) == cnp.PyArray_SIZE(upper) == cnp.PyArray_SIZE(self.lower):
            raise ValueError("there must be one value for each neighbour")
        return interpolate(self, lower, upper)

    cpdef object finish(self, cnp.ndarray found, bint marks_empty):
        """The caller's result, from one for each pair of neighbours."""
        if (marks_empty and self.counts is not None and cnp.PyArray_SIZE(found)
                and PyArray_CountNonzero(self.counts) < cnp.PyArray_SIZE(self.counts)):
            if is_whole(found):
                raise ValueError(
                    f"nothing counts in a lane, and a result of dtype {found.dtype} has no NaN to "
                    "say so; cast the input to floats, or leave out the empty lanes"
                )
            found[..., self.counts == 0] = "NaT" if found.dtype.kind in "mM" else np.nan
        if self.fractions.places is not None:
            return found.take(self.fractions.places, 0)
        return scalar_or_array(found)


cpdef Neighbours neighbours_of_array(cnp.ndarray given, cnp.ndarray where, Fractions fractions,
                                     axis, bint omits, keepdims, threads, bint counted):
    """The lanes are counted if the method needs that, or if `counted` asks for it."""
    cdef Inquiry inquiry
    list_axes(&inquiry, given, axis, parse_flag(keepdims, "keepdims"))
    where = mask_like(where, given)
    _borrowed = open_inquiry(&inquiry, given, where, capi.CTOPK_NAN_OMIT if omits else 0, threads)
    cdef Neighbours found = Neighbours.__new__(Neighbours)
    found.fractions, found.n = fractions, inquiry.n
    found.may_vary = where is not None or (omits and not is_whole(given))
    # The counts give each lane's position, and show the empty lanes where no NaN can.
    counted |= found.may_vary and fractions.method in (LINEAR, NEAREST)
    counted |= is_whole(given) and (found.may_vary or not inquiry.n)
    cdef int64_t *counts = NULL
    if counted:
        found.counts = cnp.PyArray_ZEROS(inquiry.ndim, inquiry.shape + 1, cnp.NPY_INT64, 0)
        counts = <int64_t *>cnp.PyArray_DATA(found.counts)
    dtype = given.dtype.newbyteorder("=") if cnp.PyArray_ISBYTESWAPPED(given) else given.descr
    cdef int added = cnp.PyArray_NDIM(fractions.rising)
    cdef size_t count = cnp.PyArray_SIZE(fractions.rising)
    inquiry.shape[0] = count
    found.lower = new_array(inquiry.ndim + added, inquiry.shape + 1 - added, NULL, NULL, dtype)
    found.upper = allocate_like(found.lower, dtype)
    cdef const double *wanted = <const double *>cnp.PyArray_DATA(fractions.rising)
    cdef void *lower = cnp.PyArray_DATA(found.lower)
    cdef void *upper = cnp.PyArray_DATA(found.upper)
    cdef capi.ctopk_status status = capi.CTOPK_OK
    if count:
        with nogil:
            status = capi.ctopk_quantiles(&inquiry.x, inquiry.axes, inquiry.axis_count, wanted,
                                          count, &inquiry.mask, lower, upper, counts,
                                          &inquiry.options)
    check_status(status)
    return found


cpdef object quantile_of_array(cnp.ndarray given, cnp.ndarray where, Fractions fractions, axis,
                               bint omits, keepdims, threads):
    """`quantile` of numbers or times, with bools or None as `where`. `one_half` gives `median`."""
    cdef Neighbours found = neighbours_of_array(given, where, fractions, axis, omits, keepdims,
                                                threads, False)
    return found.finish(
        found.picked() if fractions.picks() else interpolate(found, found.lower, found.upper),
        is_whole(given))
