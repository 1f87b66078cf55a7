# Lanes that run along some axes, and their k-th elements.

cdef extern from "numpy/arrayobject.h":
    """
    static PyObject *scalar_or_array(PyObject *array) {
        Py_INCREF(array); /* the call steals a reference */
        return PyArray_Return((PyArrayObject *)array);
    }
    """
    object scalar_or_array(object array)  # as `array[()]`

cdef enum:
    # `topk` finds a k this small two to five times as fast, and its other results take little room.
    FEW_FOR_TOPK = 3
    LANE_BYTES_FOR_EACH_MORE = 512


cdef struct Inquiry:
    int[capi.CTOPK_MAX_DIMS] axes
    size_t axis_count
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


cdef inline uint32_t byte_order_flag(cnp.ndarray array) noexcept:
    return capi.CTOPK_SWAPPED if cnp.PyArray_ISBYTESWAPPED(array) else 0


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
    if (rank <= FEW_FOR_TOPK + lane_bytes // LANE_BYTES_FOR_EACH_MORE and not byte_order_flag(given)
            and (axis is not None or cnp.PyArray_IS_C_CONTIGUOUS(given))):
        best = topk_of_array(given, rank, axis, largest, True, nan, default_kind, where, None, None,
                             threads)
        along = 0 if axis is None else axis
        return new_named_tuple(result_type, 2, best[0].take(-1, along), best[1].take(-1, along),
                               None)
    cdef capi.ctopk_array x = describe(given, dtype_code(given))
    cdef capi.ctopk_mask mask = describe_mask(where)
    cdef capi.ctopk_options options
    set_options(&options, selection_flags(largest, nan) | byte_order_flag(given), threads,
                cnp.PyArray_SIZE(given))
    cdef cnp.ndarray values = allocate_for_lanes(&inquiry, given.descr)
    cdef cnp.ndarray indices = allocate_for_lanes(&inquiry, int64)
    cdef capi.ctopk_status status
    with nogil:
        status = capi.ctopk_kth(&x, inquiry.axes, inquiry.axis_count, rank, &mask,
                                cnp.PyArray_DATA(values), <int64_t *>cnp.PyArray_DATA(indices),
                                &options)
    check_status(status)
    restore_byte_order(values)
    return new_named_tuple(result_type, 2, scalar_or_array(values), scalar_or_array(indices), None)
