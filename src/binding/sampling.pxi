# A language model's sampling step: the nucleus of each row of logits, or a token drawn from it.

cdef enum:
    # top_p first makes room for this part of the logits, within these limits.
    FIRST_CAPACITY_PART = 8
    LEAST_FIRST_CAPACITY = 1 << 16
    MOST_FIRST_CAPACITY = 1 << 20

cdef dict setting_ranges = {
    "k": ("at least -1", lambda k: k >= 0),
    "p": ("from 0 to 1", lambda p: 0 <= p <= 1),
    "min_p": ("from 0 to 1", lambda p: 0 <= p <= 1),
    "temperature": ("at least 0", lambda t: t >= 0),
    "uniform": ("at least 0 and below 1", lambda u: 0 <= u < 1),
}


cdef bint has_one_for_each_row(object value, cnp.ndarray logits, int type_number) noexcept:
    """Whether it is an array of this type that `hold` can take as it is."""
    if not cnp.PyArray_CheckExact(value):
        return False
    cdef cnp.ndarray array = <cnp.ndarray>value
    cdef int ndim = cnp.PyArray_NDIM(array)
    return (cnp.PyArray_TYPE(array) == type_number and cnp.PyArray_ISCARRAY_RO(array)
            and ndim == cnp.PyArray_NDIM(logits) - 1
            and cnp.PyArray_CompareLists(cnp.PyArray_DIMS(array), cnp.PyArray_DIMS(logits), ndim))


cdef inline bint is_plain_setting(object value, cnp.ndarray logits) except -1:
    return (value is None or isinstance(value, float) or (type(value) is int and 0 <= value <= 1)
            or has_one_for_each_row(value, logits, cnp.NPY_DOUBLE))


cdef bint is_plain_step(logits, k, p, min_p, temperature, where) except -1:
    return (cnp.PyArray_CheckExact(logits) and is_rankable(logits) and is_plain_mask(where)
            and (k is None or (type(k) is int and k >= -1)
                 or has_one_for_each_row(k, logits, cnp.NPY_INT64))
            and is_plain_setting(p, logits) and is_plain_setting(min_p, logits)
            and is_plain_setting(temperature, logits))


cdef cnp.ndarray as_limits(cnp.ndarray k):
    """The C library spells no limit as 0 alone."""
    cdef cnp.ndarray limits = cnp.PyArray_Copy(k)
    cdef int64_t *limit = <int64_t *>cnp.PyArray_DATA(limits)
    cdef Py_ssize_t i
    for i in range(cnp.PyArray_SIZE(limits)):
        limit[i] += limit[i] == -1
    return limits


cdef str describe_bad_setting(dict settings):
    for name, value in settings.items():
        wanted, holds = setting_ranges[name]
        if not holds(value):
            return f"has {name}={value}, but {name} must be {wanted}"
    return "had a setting out of range, which has changed since"


cdef str describe_bad_logit(cnp.ndarray row, object competing):
    """NaN ranks above +inf, so the best logit is one that is at fault."""
    best, token = topk_of_array(row, 1, 0, True, True, "greatest", "auto", competing, None, None, 1)
    is_nan = topk_of_array(best, 1, 0, True, True, "omit", "auto", None, None, None, 1).indices[0]
    return (f"has the logit {'NaN' if is_nan else '+inf'} at token {token[0]}, "
            "but a logit must be finite or -inf")


cdef class _SamplingCall:
    """The descriptors of one call, and all that they point to."""

    cdef cnp.ndarray logits, native, competing
    cdef tuple batch
    cdef list per_row
    cdef Py_ssize_t rows, n
    cdef int64_t k
    cdef double p, min_p, temperature, uniform
    cdef capi.ctopk_array x
    cdef capi.ctopk_sampling sampling
    cdef capi.ctopk_options options

    cdef int read_logits(self, cnp.ndarray logits, cnp.ndarray where, object threads) except -1:
        self.logits, self.competing = logits, broadcast_mask(where, shape_of(logits))
        cdef capi.ctopk_dtype code = find_dtype_code(self.logits.descr)
        if not capi.CTOPK_F16 <= code <= capi.CTOPK_F64:
            raise TypeError("logits must be float16, bfloat16, float32 or float64, "
                            f"not {self.logits.descr}; convert them to one of those")
        cdef tuple shape = shape_of(self.logits)
        if not shape or shape[-1] > 2**31:
            raise ValueError("logits must be a row of up to 2**31 tokens or a batch of such rows, "
                             f"not of shape {shape}")
        self.batch, self.n = shape[:-1], shape[-1]
        self.rows = cnp.PyArray_MultiplyList(cnp.PyArray_DIMS(self.logits), len(self.batch))
        self.native = in_native_order(self.logits)
        self.x = describe(self.native, code)
        if self.competing is not None:
            self.sampling.where = <const uint8_t *>cnp.PyArray_DATA(self.competing)
            self.sampling.where_strides = strides_of(self.competing)
        return set_options(&self.options, 0, threads, cnp.PyArray_SIZE(self.logits))

    cdef const void *hold(self, cnp.ndarray numbers, ptrdiff_t *stride) except? NULL:
        """Takes dense float64s, or int64s for k: one for all rows, or one for each."""
        self.per_row.append(numbers)
        stride[0] = 8 if cnp.PyArray_SIZE(numbers) > 1 else 0
        return cnp.PyArray_DATA(numbers)

    cdef const double *read_number(self, object value, double default, double *scalar,
                                   ptrdiff_t *stride) except? NULL:
        if cnp.PyArray_Check(value):
            return <const double *>self.hold(value, stride)
        scalar[0] = default if value is None else value
        return scalar

    cdef int read_settings(self, object k, object p, object min_p, object temperature) except -1:
        cdef capi.ctopk_sampling *s = &self.sampling
        s.size = sizeof(capi.ctopk_sampling)
        self.per_row = []
        if cnp.PyArray_Check(k):
            s.k = <const int64_t *>self.hold(as_limits(k), &s.k_stride)
        else:
            self.k = 0 if k is None or k == -1 else min(k, self.n)
            s.k = &self.k
        s.p = self.read_number(p, 1.0, &self.p, &s.p_stride)
        s.min_p = self.read_number(min_p, 0.0, &self.min_p, &s.min_p_stride)
        s.temperature = self.read_number(temperature, 1.0, &self.temperature, &s.temperature_stride)
        return 0

    cdef int check(self, capi.ctopk_status status, size_t row, const double *uniform=NULL,
                   ptrdiff_t uniform_stride=0) except -1:
        cdef const capi.ctopk_sampling *s = &self.sampling
        if status == capi.CTOPK_ERROR_SETTING:
            fault = describe_bad_setting({
                "k": s.k[row if s.k_stride else 0],
                "p": s.p[row if s.p_stride else 0],
                "min_p": s.min_p[row if s.min_p_stride else 0],
                "temperature": s.temperature[row if s.temperature_stride else 0],
                "uniform": uniform[row if uniform_stride else 0] if uniform else 0.0,
            })
        elif status == capi.CTOPK_ERROR_LOGIT:
            at = np.unravel_index(row, self.batch)
            fault = describe_bad_logit(
                self.logits[at], None if self.competing is None else self.competing[at]
            )
        elif status == capi.CTOPK_ERROR_NO_TOKEN:
            fault = "has no token that competes; at least one must be above -inf and not hidden"
        else:
            return check_status(status)
        if len(self.batch) < 2:
            raise ValueError(f"row {row} {fault}")
        at = tuple(map(int, np.unravel_index(row, self.batch)))
        raise ValueError(f"row {row}, at {at}, {fault}")

    cdef size_t keep(self, void *values, void *indices, size_t capacity,
                     cnp.ndarray offsets) except? 0:
        """Returns how many tokens are kept, having written them if they fit."""
        cdef capi.ctopk_output output = [values, <int64_t *>indices, NULL, NULL]
        cdef int64_t *starts = <int64_t *>cnp.PyArray_DATA(offsets)
        cdef size_t detail = 0
        cdef capi.ctopk_status status
        with nogil:
            status = capi.ctopk_top_p(&self.x, &self.sampling, &output, capacity, starts, &detail,
                                      &self.options)
        if status == capi.CTOPK_ERROR_CAPACITY:
            return detail
        self.check(status, detail)
        return starts[self.rows]

    cdef tuple keep_by_guess(self, size_t capacity, cnp.ndarray offsets):
        """Returns the count, and the values and tokens if they fit a guessed capacity.

        The room for them and the scratch are one block. Two of that size are more than malloc
        keeps for the next call, whose pages would all fault again.
        """
        cdef size_t width = cnp.PyArray_ITEMSIZE(self.logits), scratch = 0
        # If this fails, so does the call, which tells more.
        capi.ctopk_sampling_workspace_size(&self.x, &self.sampling, capacity, &self.options,
                                           &scratch)
        cdef cnp.ndarray room = allocate_vector(capacity * (8 + width) + scratch, uint8)
        cdef char *first = <char *>cnp.PyArray_DATA(room)
        self.options.workspace = first + capacity * (8 + width)
        self.options.workspace_size = scratch
        cdef size_t count = self.keep(first + capacity * 8, first, capacity, offsets)
        self.options.workspace, self.options.workspace_size = NULL, 0
        if count > capacity:
            return count, None, None
        values = new_array(1, <cnp.npy_intp *>&count, NULL, first + capacity * 8, self.logits.descr)
        indices = new_array(1, <cnp.npy_intp *>&count, NULL, first, int64)
        return count, cnp.PyArray_Copy(values), cnp.PyArray_Copy(indices)


cpdef object top_p_of_array(cnp.ndarray logits, k, p, min_p, temperature, cnp.ndarray where,
                            threads):
    """`top_p`. A setting is a plain one, or an array that `hold` takes."""
    cdef _SamplingCall call = _SamplingCall.__new__(_SamplingCall)
    call.read_logits(logits, where, threads)
    call.read_settings(k, p, min_p, temperature)

    cdef size_t most = call.rows * (call.k or call.n)
    cdef size_t part = min(most // FIRST_CAPACITY_PART, <size_t>MOST_FIRST_CAPACITY)
    cdef size_t capacity = min(most, max(part, <size_t>LEAST_FIRST_CAPACITY))
    cdef cnp.ndarray offsets = allocate_vector(call.rows + 1, int64)
    count, values, indices = call.keep_by_guess(capacity, offsets)
    while count > capacity:  # more than once only if another thread writes the logits
        capacity = count
        values, indices = allocate_vector(count, call.logits.descr), allocate_vector(count, int64)
        count = call.keep(cnp.PyArray_DATA(values), cnp.PyArray_DATA(indices), capacity, offsets)
        if count < capacity:
            values, indices = values[:count], indices[:count]
    restore_byte_order(values)
    return new_named_tuple(ragged_type, 3, values, indices, offsets)


cpdef object sample_of_array(cnp.ndarray logits, k, p, min_p, temperature, cnp.ndarray where, rng,
                             uniform, threads):
    cdef _SamplingCall call = _SamplingCall.__new__(_SamplingCall)
    call.read_logits(logits, where, threads)
    call.read_settings(k, p, min_p, temperature)

    cdef ptrdiff_t stride = 0
    cdef const double *numbers
    if uniform is None:
        numbers = <const double *>call.hold(np.random.default_rng(rng).random(call.rows), &stride)
    else:
        numbers = call.read_number(uniform, 0.0, &call.uniform, &stride)
    cdef cnp.ndarray tokens = new_array(len(call.batch), cnp.PyArray_DIMS(call.logits), NULL, NULL,
                                        int64)
    cdef int64_t *out = <int64_t *>cnp.PyArray_DATA(tokens)
    cdef size_t row = 0
    cdef capi.ctopk_status status
    with nogil:
        status = capi.ctopk_sample(&call.x, &call.sampling, numbers, stride, out, &row,
                                   &call.options)
    call.check(status, row, numbers, stride)
    return tokens if call.batch else tokens[()]
