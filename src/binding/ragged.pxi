# Top-k of the segments of a 1-D array, whose results differ in length.

cdef extern from "ties.h" nogil:
    ctypedef bint c_bool "bool"
    ctypedef c_bool make_outputs(void *context, size_t count, capi.ctopk_output *out) noexcept
    capi.ctopk_status segment_topk_with_ties(
        const capi.ctopk_array *x, const int64_t *offsets, size_t segments, size_t k,
        const capi.ctopk_mask *mask, make_outputs *make, void *context, int64_t *out_offsets,
        const capi.ctopk_options *options)


cpdef object topk_of_segments(cnp.ndarray values, cnp.ndarray offsets, k, largest, nan,
                              cnp.ndarray where, keep_ties, threads):
    return Selection(values, k, largest, nan, where, keep_ties, threads).of_segments(offsets)


def prune_segments(values, offsets, k, largest, nan):
    """`segment_topk`, with the results of each segment in the order of their positions."""
    order_flags(largest, nan)  # refuses "omit"
    cdef Selection selection = Selection(values, k, largest, nan, None, False, None)
    # Introselect keeps that order, except in a segment so long that it goes in pieces.
    selection.options.flags |= capi.CTOPK_UNSORTED
    selection.options.kind = capi.CTOPK_KIND_INTROSELECT
    best, indices, bounds = selection.of_segments(offsets)
    if (indices[1:] < indices[:-1]).any():
        indices.sort()
        best = values.take(indices)
    return best, indices, bounds


cdef c_bool make_room_for_ties(void *selection, size_t count,
                               capi.ctopk_output *out) noexcept with gil:
    try:
        out[0] = (<Selection>selection).make_room(count)
    except MemoryError:
        return False
    return True


@cython.final
cdef class Selection:
    """The checked arguments and the outputs of one call."""

    cdef cnp.ndarray data, native, where, best, indices, bounds
    cdef Py_ssize_t n, k
    cdef bint keeps_ties
    cdef capi.ctopk_array x
    cdef capi.ctopk_mask mask
    cdef capi.ctopk_options options

    def __cinit__(self, cnp.ndarray values not None, k, largest, nan, cnp.ndarray where, keep_ties,
                  threads):
        cdef uint32_t flags = selection_flags(largest, nan)
        cdef capi.ctopk_dtype code = dtype_code(values)
        self.keeps_ties = parse_flag(keep_ties, "keep_ties")
        self.data, self.n = values, check_vector(values, "values")
        self.k = min(parse_k(k), self.n)
        set_options(&self.options, flags | (capi.CTOPK_KEEP_TIES if self.keeps_ties else 0),
                    threads, self.n)
        self.native, self.where = in_native_order(values), broadcast_mask(where, shape_of(values))
        self.x, self.mask = describe(self.native, code), describe_mask(self.where)

    cdef object of_segments(self, cnp.ndarray given):
        # A private copy: the outputs are sized by the offsets, so no other thread may change them.
        cdef cnp.ndarray offsets = copy_offsets(given, self.n)
        cdef const int64_t *starts = <const int64_t *>cnp.PyArray_DATA(offsets)
        cdef size_t count = cnp.PyArray_SIZE(offsets) - 1, capacity = self.most_results(count)
        cdef int64_t *bounds = self.make_bounds(count)
        cdef capi.ctopk_status status
        if capacity > <size_t>self.n // 2:  # short segments may leave much of that unused
            with nogil:
                status = capi.ctopk_segment_topk(&self.x, starts, count, self.k, NULL, 0, bounds,
                                                 NULL)
            capacity = bounds[count] if status == capi.CTOPK_OK else 0
        cdef capi.ctopk_output output = self.make_room(capacity)
        with nogil:
            if self.keeps_ties:
                status = segment_topk_with_ties(&self.x, starts, count, self.k, &self.mask,
                                                make_room_for_ties, <void *>self, bounds,
                                                &self.options)
            else:
                status = capi.ctopk_segment_topk_masked(&self.x, starts, count, self.k, &self.mask,
                                                        &output, capacity, bounds, &self.options)
        if status == capi.CTOPK_ERROR_OFFSETS:
            check_offsets(offsets, self.n, "offsets")
        check_status(status)
        return self.result(bounds[count])

    cdef size_t most_results(self, size_t parts) except? 0:
        """What is left of this room is never touched. Ties get theirs once they are counted."""
        return 0 if self.keeps_ties else min(<object>parts * self.k, <object>self.n)

    cdef int64_t *make_bounds(self, size_t parts) except NULL:
        self.bounds = allocate(self.data, 0, parts + 1, int64)
        return <int64_t *>cnp.PyArray_DATA(self.bounds)

    cdef capi.ctopk_output make_room(self, size_t capacity) except *:
        self.best = allocate(self.data, 0, capacity, self.data.descr)
        self.indices = allocate(self.data, 0, capacity, int64)
        return describe_output(self.best, self.indices)

    cdef object result(self, Py_ssize_t count):
        if count < cnp.PyArray_SIZE(self.indices):
            self.best.resize(count, refcheck=False)
            self.indices.resize(count, refcheck=False)
        restore_byte_order(self.best)
        return new_named_tuple(ragged_type, 3, self.best, self.indices, self.bounds)


cpdef Py_ssize_t check_vector(cnp.ndarray array, str name) except -1:
    """Returns the length of an array that must be 1-D."""
    if cnp.PyArray_NDIM(array) != 1:
        raise ValueError(f"{name} must be 1-D, not of shape {shape_of(array)}")
    return cnp.PyArray_DIM(array, 0)
