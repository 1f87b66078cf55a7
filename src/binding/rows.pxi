# Results as stream.c holds them, a dense row for each lane: their memory, and their way to and from
# NumPy's arrays.

cdef extern from "stream.h" nogil:
    struct stream_rows:
        char *values
        int64_t *indices
        size_t room

    struct stream:
        capi.ctopk_dtype dtype
        size_t lanes, k, held
        stream_rows best, spare
        size_t *waiting
        int64_t *thresholds

    stream_rows stream_new_rows(const stream *s, size_t room)
    void stream_free_rows(const stream_rows *rows)
    void stream_copy_rows(const stream *s, const stream_rows *to, const stream_rows *source,
                          size_t count)
    size_t stream_offer(const stream *s, const capi.ctopk_array *block, int axis, int64_t start,
                        const int64_t *indices, size_t *counts, const capi.ctopk_options *options)
    size_t stream_thin(stream *s, const capi.ctopk_options *options)
    capi.ctopk_status stream_settle(stream *s, size_t most, bint in_order,
                                    const capi.ctopk_options *options)
    capi.ctopk_status stream_update(stream *s, const capi.ctopk_array *block, int axis,
                                    int64_t start, const capi.ctopk_options *options)
    capi.ctopk_status stream_settle_into(const stream *s, size_t most, bint in_order, size_t step,
                                         const stream_rows *to, const capi.ctopk_options *options)
    void stream_merge(stream *s, const stream_rows *other, int64_t padding,
                      const capi.ctopk_options *options)

cdef enum:
    # Entries that are sorted, or copied, in a fraction of a second.
    STEP = 1 << 22


@cython.final
cdef class Rows:
    """Owns the memory of a stream_rows. It holds values as bits in native byte order."""

    cdef stream_rows rows
    cdef Py_ssize_t loans

    def __dealloc__(self):
        stream_free_rows(&self.rows)

    cdef Py_ssize_t count_loans(self, Py_ssize_t change) noexcept:
        with cython.critical_section(self):
            self.loans += change
            return self.loans

    cdef bint is_lent(self) noexcept:
        return self.count_loans(0) > 0

    cdef Loan lend(self):
        cdef Loan loan = Loan.__new__(Loan)
        loan.lender = self
        self.count_loans(1)
        return loan

    cdef Rows copy(self, const stream *s, size_t used, size_t room):
        cdef Rows copy = new_rows(s, room)
        if used:
            with nogil:
                stream_copy_rows(s, &copy.rows, &self.rows, used)
        return copy


@cython.final
@cython.no_gc
cdef class Loan:
    """While it lives, the rows' entries can be read without the lock: a change copies them."""

    cdef Rows lender

    def __dealloc__(self):
        if self.lender is not None:
            self.lender.count_loans(-1)


cdef Rows new_rows(const stream *s, size_t room):
    cdef Rows new = Rows.__new__(Rows)
    new.rows = stream_new_rows(s, room)
    if new.rows.indices == NULL:
        raise MemoryError("unable to allocate the memory for the best entries so far")
    return new


cdef stream_rows rows_of(cnp.ndarray values, cnp.ndarray indices) noexcept:
    """Both must be in C order, with the lanes along the last axis."""
    return stream_rows(<char *>cnp.PyArray_DATA(values), <int64_t *>cnp.PyArray_DATA(indices),
                       cnp.PyArray_DIM(values, cnp.PyArray_NDIM(values) - 1))


cdef cnp.ndarray axis_last(cnp.ndarray array, int axis):
    return array.transpose([*range(axis), *range(axis + 1, cnp.PyArray_NDIM(array)), axis])


def merge_results(list parts, Py_ssize_t k, int axis, largest, nan, int64_t padding):
    """The best k of several results whose indices are positions in one whole. For ctopk.dask.

    A lane may end in entries with the index `padding`.
    """
    cdef cnp.ndarray like = parts[0][0], values, indices
    cdef capi.ctopk_options options
    set_options(&options, order_flags(largest, nan), 1, 0, False)
    cdef stream s
    s.dtype, s.held = dtype_code(like), 0
    s.k = min(k, sum([part[0].shape[axis] for part in parts]))
    s.lanes = count_lanes(like, axis)
    cdef Rows best = new_rows(&s, s.k)
    s.best = best.rows
    cdef stream_rows other
    for values, indices in parts:
        check_fit(values, like, axis)
        values, indices = as_rows(values, indices, axis)
        other = rows_of(values, indices)
        with nogil:
            stream_merge(&s, &other, padding, &options)
    return as_result(best, s.k, like, axis)


cdef Py_ssize_t count_lanes(cnp.ndarray array, int axis) noexcept:
    cdef Py_ssize_t lanes = 1
    cdef int i
    for i in range(cnp.PyArray_NDIM(array)):
        lanes *= 1 if i == axis else cnp.PyArray_DIM(array, i)
    return lanes


cdef int check_fit(cnp.ndarray block, cnp.ndarray like, int axis) except -1:
    if block.descr is not like.descr and block.descr != like.descr:
        raise TypeError(f"earlier blocks have dtype {like.descr}, not {block.descr}")
    if not has_result_shape(like, block, axis, cnp.PyArray_DIM(like, axis)):
        sizes = [str(size) for size in shape_of(like)]
        sizes[axis] = "n"
        raise ValueError(f"earlier blocks have shape ({', '.join(sizes)}), not {shape_of(block)}")
    return 0


cdef int copy_in_steps(cnp.ndarray to, cnp.ndarray source) except -1:
    """Runs signal handlers between the steps."""
    if cnp.PyArray_SIZE(to) <= STEP:
        to[...] = source
        return 0
    cdef tuple shape = shape_of(to)
    length = max(shape)
    before = (slice(None),) * shape.index(length)
    for half in slice(length // 2), slice(length // 2, None):
        PyErr_CheckSignals()
        copy_in_steps(to[(*before, half)], source[(*before, half)])
    return 0


cdef cnp.ndarray in_c_order(cnp.ndarray array):
    if cnp.PyArray_IS_C_CONTIGUOUS(array):
        return array
    cdef cnp.ndarray copy = np.empty(shape_of(array), array.descr)
    copy_in_steps(copy, array)
    return copy


cdef tuple as_rows(cnp.ndarray values, cnp.ndarray indices, int axis):
    if shape_of(indices) != shape_of(values):
        raise ValueError("the indices do not match the values")
    return (in_c_order(axis_last(in_native_order(values), axis)),
            in_c_order(axis_last(np.asarray(indices, int64), axis)))


cdef int fill_from_rows(cnp.ndarray array, int axis, Rows owner, void *data) except -1:
    """Fills an array with the first of the owner's values or indices, which `data` points to."""
    cdef cnp.npy_intp[capi.CTOPK_MAX_DIMS] strides
    cdef int i, ndim = cnp.PyArray_NDIM(array)
    strides[axis] = cnp.PyArray_ITEMSIZE(array)
    cdef size_t pitch = owner.rows.room * strides[axis]
    for i in reversed(range(ndim)):
        if i != axis:
            strides[i] = pitch
            pitch *= cnp.PyArray_DIM(array, i)
    rows = borrow(owner, data, array.descr, ndim, cnp.PyArray_DIMS(array), strides)
    return copy_in_steps(array, rows)


cdef object as_result(Rows best, Py_ssize_t count, cnp.ndarray like, int axis):
    """The first entries of the rows, as new arrays with the dtype and the axis of `like`."""
    cdef cnp.ndarray values = allocate(like, axis, count, like.descr)
    cdef cnp.ndarray indices = allocate(like, axis, count, int64)
    fill_from_rows(bits_of(values), axis, best, best.rows.values)
    fill_from_rows(indices, axis, best, best.rows.indices)
    restore_byte_order(values)
    return result_type(values, indices)
