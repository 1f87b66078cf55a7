# The k-th element, and the neighbours of fractions, of lanes that run along some axes.

cdef struct Inquiry:
    capi.ctopk_array x
    int[capi.CTOPK_MAX_DIMS] axes
    size_t axis_count
    capi.ctopk_mask mask
    capi.ctopk_options options


cdef tuple open_inquiry(Inquiry *inquiry, cnp.ndarray given, tuple axes, uint32_t flags,
                        cnp.ndarray where, threads):
    """Returns the shape of one result for each lane, and the arrays that the inquiry borrows."""
    cdef capi.ctopk_dtype code = dtype_code(given)
    set_options(&inquiry.options, flags, threads, cnp.PyArray_SIZE(given))
    cdef cnp.ndarray array = in_native_order(given)
    where = broadcast_mask(where, shape_of(given))
    inquiry.x = describe(array, code)
    inquiry.mask = describe_mask(where)
    inquiry.axis_count = min(len(axes), capi.CTOPK_MAX_DIMS)
    cdef size_t i
    for i in range(inquiry.axis_count):
        inquiry.axes[i] = axes[i]
    shape = [size for axis, size in enumerate(shape_of(given)) if axis not in axes]
    return tuple(shape), (array, where)


def kth_of_array(cnp.ndarray given not None, size_t k, tuple axes, largest, nan,
                 cnp.ndarray where, threads):
    """`kth` over axes that count from the front, with a k that is in range."""
    cdef Inquiry inquiry
    shape, _borrowed = open_inquiry(&inquiry, given, axes, selection_flags(largest, nan), where,
                                    threads)
    cdef cnp.ndarray values = np.empty(shape, given.descr), indices = np.empty(shape, int64)
    cdef capi.ctopk_status status
    with nogil:
        status = capi.ctopk_kth(&inquiry.x, inquiry.axes, inquiry.axis_count, k, &inquiry.mask,
                                cnp.PyArray_DATA(values), <int64_t *>cnp.PyArray_DATA(indices),
                                &inquiry.options)
    check_status(status)
    restore_byte_order(values)
    return new_named_tuple(result_type, 2, values, indices, None)


def neighbours_of_array(cnp.ndarray given not None, fractions, tuple axes, bint omits,
                        cnp.ndarray where, bint counted, threads):
    """Return the lower and upper neighbours of rising fractions, and the competitors if `counted`.

    The neighbours have a first axis for the fractions, and are in native byte order.
    """
    cdef Inquiry inquiry
    shape, _borrowed = open_inquiry(&inquiry, given, axes, capi.CTOPK_NAN_OMIT if omits else 0,
                                    where, threads)
    cdef cnp.ndarray wanted = np.ascontiguousarray(fractions, np.float64)
    cdef size_t count = cnp.PyArray_SIZE(wanted)
    dtype = given.dtype.newbyteorder("=") if cnp.PyArray_ISBYTESWAPPED(given) else given.dtype
    cdef cnp.ndarray lower = np.empty((count, *shape), dtype), upper = np.empty_like(lower)
    cdef cnp.ndarray counts = np.zeros(shape, int64) if counted else None
    cdef int64_t *to = <int64_t *>cnp.PyArray_DATA(counts) if counted else NULL
    cdef capi.ctopk_status status = capi.CTOPK_OK
    if count:
        with nogil:
            status = capi.ctopk_quantiles(
                &inquiry.x, inquiry.axes, inquiry.axis_count,
                <const double *>cnp.PyArray_DATA(wanted), count, &inquiry.mask,
                cnp.PyArray_DATA(lower), cnp.PyArray_DATA(upper), to, &inquiry.options)
    check_status(status)
    return lower, upper, counts
