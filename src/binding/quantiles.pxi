# Quantiles of arrays: of lanes, of windows and of groups.

cdef extern from "quantiles.h" nogil:
    enum:
        LONG_DOUBLES
    ctypedef struct delivery:
        const double *fractions
        size_t count
        capi.ctopk_mask mask
        capi.ctopk_options options
        char *lower
        char *upper
        int64_t *counts
        char *found
        capi.ctopk_dtype source "from", to
        bint has_empty
    capi.ctopk_status deliver_lanes(const capi.ctopk_array *x, const int *axes, size_t axis_count,
                                    delivery *d)
    capi.ctopk_status deliver_windows(const capi.ctopk_array *x, int axis,
                                      const capi.ctopk_window *window, delivery *d)
    capi.ctopk_status deliver_groups(const capi.ctopk_array *x, const uint32_t *group_of,
                                     size_t groups, int64_t *firsts, delivery *d)
    void deliver_between(const delivery *d, size_t lanes)

cdef extern from "numpy/arrayobject.h":
    cnp.dtype PyArray_PromoteTypes(cnp.dtype one, cnp.dtype other)


cdef inline cnp.dtype native_dtype(cnp.ndarray array):
    return array.dtype.newbyteorder("=") if cnp.PyArray_ISBYTESWAPPED(array) else array.descr


cdef inline char *bytes_or_null(cnp.ndarray array) noexcept:
    return NULL if array is None else cnp.PyArray_BYTES(array)


@cython.final
cdef class Quantiles:
    """The results of one call, with any axis of rising fractions first.

    Data that only stand for values need `neighbours`: the elements on both sides of each fraction,
    and the number that count in each lane. Otherwise there is only `found`.
    """
    cdef readonly cnp.ndarray found, lower, upper, counts
    cdef readonly Fractions fractions
    cdef bint omits, neighbours
    cdef delivery d
    cdef capi.ctopk_window window  # of length zero, unless the lanes are windows

    def __cinit__(self, Fractions fractions not None, bint omits, bint neighbours):
        self.fractions, self.omits, self.neighbours = fractions, omits, neighbours
        self.d.fractions = <const double *>cnp.PyArray_DATA(fractions.rising)
        self.d.count = cnp.PyArray_SIZE(fractions.rising)

    cdef cnp.dtype dtype_between(self, cnp.ndarray given):
        """Also tells the delivery."""
        cdef cnp.dtype dtype = native_dtype(given), least = self.fractions.least
        self.d.source = dtype_code(given)
        if least is not None and self.d.source != capi.CTOPK_TIME:
            dtype = float32 if self.d.source == capi.CTOPK_BF16 else dtype
            dtype = PyArray_PromoteTypes(dtype, least)
        elif is_whole(given):
            dtype = float64
        self.d.to = LONG_DOUBLES if dtype.type_num == cnp.NPY_LONGDOUBLE else parse_dtype(dtype)
        return dtype

    cdef int open(self, cnp.ndarray given, cnp.ndarray where, int ndim, cnp.npy_intp *shape,
                  threads, bint counted) except -1:
        """Takes the shape of the lanes, after a free entry. It borrows `where`."""
        cdef int added = cnp.PyArray_NDIM(self.fractions.rising)
        set_options(&self.d.options, self.fractions.flags | byte_order_flag(given)
                    | (capi.CTOPK_NAN_OMIT if self.omits else 0), threads, cnp.PyArray_SIZE(given))
        self.d.mask = describe_mask(where)
        if counted or self.neighbours:
            self.counts = cnp.PyArray_ZEROS(ndim, shape + 1, cnp.NPY_INT64, 0)
        shape[0], ndim, shape = self.d.count, ndim + added, shape + 1 - added
        if self.fractions.picks():
            self.found = self.lower = new_array(ndim, shape, NULL, NULL, native_dtype(given))
        elif self.neighbours:
            self.lower = new_array(ndim, shape, NULL, NULL, native_dtype(given))
            self.upper = new_array(ndim, shape, NULL, NULL, self.lower.descr)
        else:
            self.found = new_array(ndim, shape, NULL, NULL, self.dtype_between(given))
            self.d.found = cnp.PyArray_BYTES(self.found)
        self.d.lower, self.d.upper = bytes_or_null(self.lower), bytes_or_null(self.upper)
        self.d.counts = <int64_t *>bytes_or_null(self.counts)
        return 0

    cpdef Quantiles of_lanes(self, cnp.ndarray given, cnp.ndarray where, axis, keepdims, threads):
        cdef Inquiry inquiry
        cdef capi.ctopk_status status = capi.CTOPK_OK
        list_axes(&inquiry, given, axis, parse_flag(keepdims, "keepdims"))
        cdef capi.ctopk_array x = describe(given, dtype_code(given))
        where = mask_like(where, given)
        self.open(given, where, inquiry.ndim, inquiry.shape, threads, False)
        if self.d.count:
            with nogil:
                status = deliver_lanes(&x, inquiry.axes, inquiry.axis_count, &self.d)
        check_status(status)
        return self

    cpdef Quantiles of_windows(self, cnp.ndarray given, cnp.ndarray where, window, axis, min_count,
                               center, threads):
        cdef cnp.npy_intp[capi.CTOPK_MAX_DIMS + 1] shape
        cdef capi.ctopk_status status = capi.CTOPK_OK
        cdef int ndim = cnp.PyArray_NDIM(given), along = parse_axis(axis, ndim)
        cdef capi.ctopk_array x = describe(given, dtype_code(given))
        self.window = parse_window(window, min_count, center)
        memcpy(shape + 1, cnp.PyArray_DIMS(given), ndim * sizeof(cnp.npy_intp))
        where = mask_like(where, given)
        self.open(given, where, ndim, shape, threads, False)
        if self.d.count:
            with nogil:
                status = deliver_windows(&x, along, &self.window, &self.d)
        check_status(status)
        return self

    def of_groups(self, cnp.ndarray given not None, cnp.ndarray group_of not None, size_t groups,
                  threads):
        """Take what `number_groups` has returned. Return the first row of each group, or -1."""
        cdef cnp.npy_intp[2] shape = [0, groups]
        cdef cnp.ndarray array = given.astype(native_dtype(given), copy=False)
        cdef cnp.ndarray firsts = allocate_vector(groups, int64)
        cdef capi.ctopk_array x = describe(array, dtype_code(array))
        cdef capi.ctopk_status status
        if shape_of(array) != shape_of(group_of) or not self.d.count:
            raise ValueError("each value needs a group, and there must be a fraction")
        self.open(array, None, 1, shape, threads, self.omits)
        with nogil:
            status = deliver_groups(&x, <const uint32_t *>cnp.PyArray_DATA(group_of), groups,
                                    <int64_t *>cnp.PyArray_DATA(firsts), &self.d)
        check_status(status)
        return firsts

    def keep(self, cnp.ndarray lanes not None):
        """Keep only these lanes of the last axis, in this order."""
        self.found, self.lower, self.upper, self.counts = [
            None if part is None else part.take(lanes, -1)
            for part in (self.found, self.lower, self.upper, self.counts)
        ]

    def between(self, cnp.ndarray lower not None, cnp.ndarray upper not None):
        """Interpolate between the numbers or times that the neighbours stand for."""
        cdef size_t lanes = cnp.PyArray_SIZE(self.counts)
        if not cnp.PyArray_SIZE(lower) == cnp.PyArray_SIZE(upper) == cnp.PyArray_SIZE(self.lower):
            raise ValueError("there must be one value for each neighbour")
        lower = np.require(lower, native_dtype(lower), ["C", "A"])
        upper = np.require(upper, lower.descr, ["C", "A"])
        cdef cnp.ndarray found = np.empty(shape_of(lower), self.dtype_between(lower))
        self.d.lower, self.d.upper = cnp.PyArray_BYTES(lower), cnp.PyArray_BYTES(upper)
        self.d.counts = <int64_t *>cnp.PyArray_DATA(self.counts)
        self.d.found = cnp.PyArray_BYTES(found)
        with nogil:
            deliver_between(&self.d, lanes)
        return found

    cpdef object finish(self, cnp.ndarray found, bint has_empty=False):
        """The caller's result, from one for each fraction and lane."""
        if (has_empty or self.d.has_empty) and is_whole(found):
            raise ValueError(
                f"fewer than min_count={self.window.min_count} elements count in a window, and a "
                f"result of dtype {found.dtype} has no NaN to say so; pass min_count=1, or cast "
                "the input to floats"
                if self.window.min_count > 1 else
                f"nothing counts in a {'window' if self.window.length else 'lane'}, and a result "
                f"of dtype {found.dtype} has no NaN to say so; cast the input to floats"
                + ("" if self.window.length else ", or leave out the empty lanes")
            )
        if has_empty:
            found[..., self.counts == 0] = "NaT" if found.dtype.kind in "mM" else np.nan
        return self.fractions.in_given_order(found)


cdef object parse_window_length(window):
    if type(window) is not int and (isinstance(window, str) or "delta" in type(window).__name__):
        raise TypeError(f"window must be an integer, not {window!r}: it counts elements, not time")
    window = parse_integer(window, "window")
    if window < 1:
        raise ValueError(f"window must be at least 1, not {window}")
    return window


cdef capi.ctopk_window parse_window(window, min_count, center) except *:
    cdef capi.ctopk_window made
    window = parse_window_length(window)
    min_count = window if min_count is None else parse_integer(min_count, "min_count")
    if not 1 <= min_count <= window:
        raise ValueError(f"min_count must be between 1 and the window, {window}, not {min_count}")
    made.length, made.min_count = min(window, PY_SSIZE_T_MAX), min(min_count, PY_SSIZE_T_MAX)
    made.after = (made.length - 1) // 2 if parse_flag(center, "center") else 0
    return made
