# A language model's sampling step: the nucleus of each row of logits, or a token drawn from it.

import ctopk._ops.sampling as _sampling

cdef enum:
    # top_p first makes room for this part of the logits, within these limits.
    FIRST_CAPACITY_PART = 8
    LEAST_FIRST_CAPACITY = 1 << 16
    MOST_FIRST_CAPACITY = 1 << 20


cdef class _SamplingCall:
    """The descriptors of one call, and all that they point to."""

    cdef object source
    cdef cnp.ndarray logits, native, competing
    cdef tuple batch
    cdef list per_row
    cdef Py_ssize_t rows, n
    cdef int64_t k
    cdef double p, min_p, temperature, uniform
    cdef capi.ctopk_array x
    cdef capi.ctopk_sampling sampling
    cdef capi.ctopk_options options

    cdef int read_logits(self, object logits, object where, object threads) except -1:
        if cnp.PyArray_CheckExact(logits):
            self.logits = logits
            self.competing = None if where is None else as_where(where, shape_of(self.logits))
        else:
            self.source, self.competing = _sampling.read_logits(logits, where)
            self.logits = self.source.data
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
        self.per_row.append(numbers)
        stride[0] = 8 if cnp.PyArray_SIZE(numbers) > 1 else 0
        return cnp.PyArray_DATA(numbers)

    cdef const double *read_number(self, object value, str name, double *scalar,
                                   ptrdiff_t *stride) except? NULL:
        if isinstance(value, float) or (type(value) is int and 0 <= value <= 1):
            scalar[0] = value
            return scalar
        return <const double *>self.hold(_sampling.read_setting(value, name, self.batch), stride)

    cdef int read_settings(self, object k, object p, object min_p, object temperature) except -1:
        cdef capi.ctopk_sampling *s = &self.sampling
        s.size = sizeof(capi.ctopk_sampling)
        self.per_row = []
        if k is None or (type(k) is int and k >= 0):
            self.k = 0 if k is None else min(k, self.n)
            s.k = &self.k
        else:
            s.k = <const int64_t *>self.hold(_sampling.read_setting(k, "k", self.batch),
                                             &s.k_stride)
        s.p = self.read_number(p, "p", &self.p, &s.p_stride)
        s.min_p = self.read_number(min_p, "min_p", &self.min_p, &s.min_p_stride)
        s.temperature = self.read_number(temperature, "temperature", &self.temperature,
                                         &s.temperature_stride)
        return 0

    cdef int check(self, capi.ctopk_status status, size_t row, const double *uniform=NULL,
                   ptrdiff_t uniform_stride=0) except -1:
        cdef const capi.ctopk_sampling *s = &self.sampling
        if status == capi.CTOPK_ERROR_SETTING:
            fault = _sampling.describe_bad_setting({
                "k": s.k[row if s.k_stride else 0],
                "p": s.p[row if s.p_stride else 0],
                "min_p": s.min_p[row if s.min_p_stride else 0],
                "temperature": s.temperature[row if s.temperature_stride else 0],
                "uniform": uniform[row if uniform_stride else 0] if uniform else 0.0,
            })
        elif status == capi.CTOPK_ERROR_LOGIT:
            at = np.unravel_index(row, self.batch)
            fault = _sampling.describe_bad_logit(
                self.logits[at], None if self.competing is None else self.competing[at]
            )
        elif status == capi.CTOPK_ERROR_NO_TOKEN:
            fault = "has no token that competes; at least one must be above -inf and not hidden"
        else:
            return check_status(status)
        raise ValueError(f"{_sampling.name_row(row, self.batch)} {fault}")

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


cdef cnp.ndarray allocate_vector(cnp.npy_intp length, cnp.dtype dtype):
    return <cnp.ndarray>new_array(1, &length, NULL, NULL, dtype)


def top_p(logits, p, *, k=None, min_p=0.0, temperature=1.0, where=None, threads=None):
    """Return the tokens of each row of logits that top-k, top-p and min-p keep.

    Tokens rank by their logits, and among equal ones the lower number wins. A token weighs
    ``exp((logit - best) / temperature)``. A row keeps its first `k`; of those, the fewest that
    reach `p` of their weight; and of those, the ones that weigh `min_p` or more. The best is
    always kept. The result is the same on every CPU, for any threads and in any batch.

    Parameters
    ----------
    logits : array_like
        float16, bfloat16, float32 or float64: one row, or a batch of rows along the last axis.
        A logit of ``-inf`` never competes.
    p : float or array_like
        From 0 to 1, where 1 cuts nothing. Like the next three, a scalar or one for each row.
    k : int or array_like, optional
        None, 0 or more than the row's length is no limit.
    min_p : float or array_like, default 0.0
        From 0 to 1.
    temperature : float or array_like, default 1.0
        At least 0, which keeps the best alone.
    where : array_like of bool, optional
        Broadcast to the logits. False hides a token.
    threads : int, optional
        The most threads to use; ``info()["threads"]`` by default. Each takes whole rows.

    Returns
    -------
    values : ndarray
        The kept logits of all rows, end to end, each row's best first.
    indices : ndarray of int64
        Their token numbers.
    offsets : ndarray of int64
        Row i's results are at ``offsets[i]:offsets[i + 1]`` of the other two. Rows count in C
        order.

    Raises
    ------
    ValueError
        Naming the row, if no token competes in it, a competing logit is NaN or ``+inf``, or one
        of its settings is out of range.
    TypeError
        If the logits are not floats, or a setting is not numbers.

    Examples
    --------
    >>> logits = [[0.0, 3.0, 2.0, -1.0], [1.0, 1.0, 1.0, 1.0]]
    >>> values, tokens, offsets = ctopk.top_p(logits, [0.9, 0.75])
    >>> tokens.tolist(), offsets.tolist()
    ([1, 2, 0, 1, 2], [0, 2, 5])
    """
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
    return values if call.source is None else call.source.values(values), indices, offsets


def sample(logits, *, k=None, p=1.0, min_p=0.0, temperature=1.0, where=None, rng=None,
           uniform=None, threads=None):
    """Draw a token for each row of logits, from those that `top_p` would keep.

    It is the first kept token, best first, at which the running weight exceeds `uniform` times
    the weight of all that are kept. So the same numbers give the same tokens on every CPU, for
    any threads and in any batch.

    Parameters
    ----------
    logits, k, p, min_p, temperature, where, threads
        As for `top_p`.
    rng : optional
        A seed or a Generator. Without `uniform`, one number for each row is taken from
        ``np.random.default_rng(rng).random``.
    uniform : float or array_like, optional
        At least 0 and below 1: a scalar, or one for each row.

    Returns
    -------
    tokens : ndarray of int64
        Of shape ``logits.shape[:-1]``; a NumPy scalar for one row.

    Raises
    ------
    ValueError, TypeError
        As for `top_p`. Also if both `rng` and `uniform` are given.

    Examples
    --------
    >>> logits = [[0.0, 3.0, 2.0, -1.0], [1.0, 1.0, 1.0, 1.0]]
    >>> ctopk.sample(logits, p=0.9, uniform=[0.8, 0.6]).tolist()
    [2, 2]
    """
    if rng is not None and uniform is not None:
        raise ValueError("pass rng or uniform, not both")
    cdef _SamplingCall call = _SamplingCall.__new__(_SamplingCall)
    call.read_logits(logits, where, threads)
    call.read_settings(k, p, min_p, temperature)

    cdef ptrdiff_t stride = 0
    cdef const double *numbers
    if uniform is None:
        numbers = <const double *>call.hold(np.random.default_rng(rng).random(call.rows), &stride)
    else:
        numbers = call.read_number(uniform, "uniform", &call.uniform, &stride)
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
