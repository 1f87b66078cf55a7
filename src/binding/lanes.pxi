# Top-k and argsort of the lanes of an array.

cdef enum:
    # On so few elements, releasing the GIL is much of a call's time.
    BRIEF_INPUT = 256


cdef struct Request:
    # What topk's arguments come to, once they are checked.
    int axis
    Py_ssize_t k
    bint brief
    capi.ctopk_array x
    capi.ctopk_options options


cdef capi.ctopk_status run_masked(const Request *request, const capi.ctopk_mask *mask,
                                  const capi.ctopk_output *output) noexcept:
    if request.brief:
        return capi.ctopk_topk_masked(&request.x, request.axis, request.k, mask, output,
                                      &request.options)
    with nogil:
        return capi.ctopk_topk_masked(&request.x, request.axis, request.k, mask, output,
                                      &request.options)


cdef int run_request(const Request *request, const capi.ctopk_output *output) except -1:
    return check_status(run_masked(request, NULL, output))


cdef int run_among(const Request *request, const capi.ctopk_output *output, cnp.ndarray where,
                   tuple excluded) except -1:
    cdef capi.ctopk_mask mask = describe_mask(where)
    cdef cnp.ndarray offsets, columns
    if excluded is not None:
        offsets, columns = excluded
        mask.exclude_offsets = cnp.PyArray_DATA(offsets)
        mask.exclude_indices = cnp.PyArray_DATA(columns)
        mask.exclude_count = cnp.PyArray_SIZE(columns)
        mask.exclude_dtype = dtype_code(columns)
    cdef capi.ctopk_status status = run_masked(request, &mask, output)
    if status == capi.CTOPK_ERROR_OFFSETS or status == capi.CTOPK_ERROR_EXCLUDE:
        check_compressed(offsets, columns, request.x.shape[1], "exclude")
    return check_status(status)


cpdef object topk_of_array(cnp.ndarray given, k, axis, largest, sorted, nan, kind,
                           cnp.ndarray where, tuple excluded, out, threads):
    """`topk`, with bools as `where` and the offsets and columns of a CSR matrix as `excluded`."""
    cdef capi.ctopk_dtype code = dtype_code(given)
    cdef cnp.ndarray array = flatten(given) if axis is None else given, values, indices
    cdef uint32_t flags = selection_flags(largest, nan)
    if not parse_flag(sorted, "sorted"):
        flags |= capi.CTOPK_UNSORTED
    cdef Request request
    request.axis = 0 if axis is None else parse_axis(axis, cnp.PyArray_NDIM(array))
    request.k = parse_k(k, cnp.PyArray_DIM(array, request.axis))
    cdef Py_ssize_t size = cnp.PyArray_SIZE(array)
    request.brief = size <= BRIEF_INPUT
    set_options(&request.options, flags, threads, size, out is None)
    if kind is not default_kind:
        request.options.kind = parse_kind(kind)
    if where is not None:
        where = broadcast_mask(where, shape_of(given))
        if axis is None:
            where = flatten(where)

    if out is None:
        values = allocate(array, request.axis, request.k, array.descr)
        indices = allocate(array, request.axis, request.k, int64)
    else:
        check_pair(out)
        values = check_out(out[0], "out[0]", array, request.axis, request.k, array.descr)
        indices = check_out(out[1], "out[1]", array, request.axis, request.k, int64)
        check_apart(values, "out[0]", indices, "out[1]")
        check_inputs_apart(values, indices, given, "a")
        if where is not None:
            check_inputs_apart(values, indices, where, "the mask")
        if excluded is not None:
            check_inputs_apart(values, indices, excluded[0], "exclude")
            check_inputs_apart(values, indices, excluded[1], "exclude")

    array = in_native_order(array)
    request.x = describe(array, code)
    cdef capi.ctopk_output output = describe_output(values, indices)
    if where is None and excluded is None:
        run_request(&request, &output)
    else:
        run_among(&request, &output, where, excluded)
    restore_byte_order(values)
    return new_named_tuple(result_type, 2, values, indices, None)


cpdef object argsort_of_array(cnp.ndarray given, axis, descending, nan, out, threads):
    cdef capi.ctopk_dtype code = dtype_code(given)
    cdef cnp.ndarray array = flatten(given) if axis is None else given, indices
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
