# Top-k of each run of a 1-D array, and what that shares with the top-k of groups.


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
    values : ndarray
        The results of all segments, end to end, each with its best first.
    indices : ndarray of int64
        Their positions in the input `values`. Among equal values the lower one wins.
    offsets : ndarray of int64
        Segment i's results are at ``offsets[i]:offsets[i + 1]`` of the other two.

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
    cdef Selection selection = Selection(values, k, largest, nan, where, keep_ties, threads)
    selection.divide(offsets)
    best, indices, bounds = selection.run()
    return selection.values_of(best, indices), indices, bounds


def prune_segments(values, offsets, k, largest, nan):
    """`segment_topk`, with the results of each segment in the order of their positions."""
    order_flags(largest, nan)  # refuses "omit"
    cdef Selection selection = Selection(values, k, largest, nan, None, False, None)
    # Introselect keeps that order, except in a segment so long that it goes in pieces.
    selection.options.flags |= capi.CTOPK_UNSORTED
    selection.options.kind = capi.CTOPK_KIND_INTROSELECT
    selection.divide(offsets)
    best, indices, bounds = selection.run()
    if (indices[1:] < indices[:-1]).any():
        indices.sort()
        best = values.take(indices)
    return best, indices, bounds


class BadCode(Exception):
    """A code is negative, or not below the number of groups."""


cdef class Selection:
    """The checked arguments of a top-k of segments, which have `bounds`, or of groups."""

    cdef cnp.ndarray data, where, bounds, codes
    cdef object source  # the input layer's account of the values, unless they are a plain array
    cdef bint has_nulls  # that compete
    cdef Py_ssize_t n, k
    cdef size_t count  # of segments or groups
    cdef capi.ctopk_options options

    def __cinit__(self, values, k, largest, nan, where, keep_ties, threads):
        cdef bint omit = omits_nan(nan)
        cdef uint32_t flags = order_flags(largest, "last" if omit else nan)
        if omit:
            flags |= capi.CTOPK_NAN_OMIT
        if parse_flag(keep_ties, "keep_ties"):
            flags |= capi.CTOPK_KEEP_TIES
        if not cnp.PyArray_CheckExact(values):
            self.source = _input.read(values)
            values = self.source.data
        self.data = values
        _ = dtype_code(self.data) if self.source is None else self.source.code
        if cnp.PyArray_NDIM(self.data) != 1:
            raise ValueError(f"values must be 1-D, not of shape {shape_of(self.data)}")
        self.n = cnp.PyArray_SIZE(self.data)
        self.k = min(parse_k(k), self.n)
        set_options(&self.options, flags, threads, self.n)
        if where is not None:
            self.where = as_where(where, shape_of(self.data))
        if self.source is not None:
            self.restrict(self.source.allowed)
            self.restrict(self.source.valid if omit else None)
            self.has_nulls = not omit and self.source.valid is not None

    cdef object among(self, object mask):
        """The competitors that the mask marks."""
        return mask if self.where is None else self.where & mask

    cdef int restrict(self, object mask) except -1:
        if mask is not None:
            self.where = self.among(mask)
        return 0

    cdef int divide(self, object offsets) except -1:
        # A private copy: the outputs are sized by the offsets, so no other thread may change them.
        self.bounds = _offsets.copy_offsets(as_unmasked(offsets, "segment_topk"), self.n)
        self.count = cnp.PyArray_SIZE(self.bounds) - 1
        return 0

    cdef tuple run(self):
        """Returns (bit copies of the data, indices, offsets)."""
        if not self.has_nulls:
            return self.select(self.data, self.where)
        # The nulls all tie, and with NaN where that is last too. They are chosen apart.
        ranked = self.source.valid
        if self.options.flags & (capi.CTOPK_NAN_LAST | capi.CTOPK_SMALLEST):
            nans = self.source.nans()
            ranked = ranked if nans is None else ranked & ~nans
        equal = np.broadcast_to(np.int32(0), self.n)
        indices, bounds = _null_rows.append(
            self.select(self.data, self.among(ranked)), self.select(equal, self.among(~ranked)),
            self.k, self.options.flags & capi.CTOPK_KEEP_TIES != 0
        )
        return self.data[indices], indices, bounds

    cdef object values_of(self, cnp.ndarray best, cnp.ndarray indices):
        if self.source is None:
            return best
        return self.source.values(best, ~self.source.valid[indices] if self.has_nulls else None)

    cdef int check(self, capi.ctopk_status status) except -1:
        if status == capi.CTOPK_ERROR_OFFSETS:
            _offsets.check_offsets(self.bounds, self.n, "offsets")
        if status == capi.CTOPK_ERROR_CODE:
            raise BadCode
        return check_status(status)

    cdef size_t most_results(self, const capi.ctopk_array *x, int64_t *scratch) except? 0:
        """The capacity that the outputs need at most. What is left of it is never touched."""
        cdef Py_ssize_t k = self.n if self.options.flags & capi.CTOPK_KEEP_TIES else self.k
        most = <object>self.count * k
        if self.bounds is None or most <= self.n // 2:
            return min(most, <object>self.n)
        cdef const int64_t *starts = <const int64_t *>cnp.PyArray_DATA(self.bounds)
        cdef capi.ctopk_status status
        with nogil:
            status = capi.ctopk_segment_topk(x, starts, self.count, k, NULL, 0, scratch, NULL)
        self.check(status)
        return scratch[self.count]

    cdef tuple select(self, cnp.ndarray array, cnp.ndarray where):
        """One call of the C library."""
        cdef cnp.ndarray native = in_native_order(array)
        cdef capi.ctopk_array x = describe(native, dtype_code(array)), codes
        cdef cnp.ndarray out_bounds = allocate(array, 0, self.count + 1, int64)
        cdef int64_t *out_starts = <int64_t *>cnp.PyArray_DATA(out_bounds)
        cdef size_t capacity = self.most_results(&x, out_starts)
        cdef cnp.ndarray best = allocate(array, 0, capacity, array.descr)
        cdef cnp.ndarray indices = allocate(array, 0, capacity, int64)
        cdef capi.ctopk_output output = describe_output(best, indices)
        cdef capi.ctopk_mask mask
        memset(&mask, 0, sizeof(mask))
        if where is not None:
            mask.where = <const uint8_t *>cnp.PyArray_DATA(where)
            mask.where_strides = strides_of(where)
        cdef const int64_t *starts
        cdef capi.ctopk_status status
        if self.bounds is not None:
            starts = <const int64_t *>cnp.PyArray_DATA(self.bounds)
            with nogil:
                status = capi.ctopk_segment_topk_masked(&x, starts, self.count, self.k, &mask,
                                                        &output, capacity, out_starts,
                                                        &self.options)
        else:
            codes = describe(self.codes, dtype_code(self.codes))
            with nogil:
                status = capi.ctopk_group_topk(&x, &codes, self.count, self.k, &mask, &output,
                                               capacity, out_starts, &self.options)
        self.check(status)
        if <size_t>out_starts[self.count] < capacity:
            best.resize(out_starts[self.count], refcheck=False)
            indices.resize(out_starts[self.count], refcheck=False)
        restore_byte_order(best)
        return best, indices, out_bounds


def offsets_of(lengths):
    """The offsets of segments of these lengths. NumPy's cumsum can outgrow a small stack."""
    cdef cnp.ndarray sizes = np.ascontiguousarray(lengths, np.int64)
    cdef cnp.ndarray offsets = allocate(sizes, 0, cnp.PyArray_SIZE(sizes) + 1, int64)
    cdef const int64_t *size = <const int64_t *>cnp.PyArray_DATA(sizes)
    cdef int64_t *offset = <int64_t *>cnp.PyArray_DATA(offsets)
    cdef Py_ssize_t i
    offset[0] = 0
    for i in range(cnp.PyArray_SIZE(sizes)):
        offset[i + 1] = offset[i] + size[i]
    return offsets
