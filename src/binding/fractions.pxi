# The `q`, `method` and `nan` of a call for quantiles.

cdef extern from "quantiles.h" nogil:
    struct Method "method":
        int parts, extra, less, rounding
    enum:
        NOT_ROUNDED
    const Method *method_in(uint32_t flags)
    bint picks_element(Method method)

cdef dict method_flags = {
    "linear": capi.CTOPK_METHOD_LINEAR,
    "lower": capi.CTOPK_METHOD_LOWER,
    "higher": capi.CTOPK_METHOD_HIGHER,
    "nearest": capi.CTOPK_METHOD_NEAREST,
    "midpoint": capi.CTOPK_METHOD_MIDPOINT,
    "inverted_cdf": capi.CTOPK_METHOD_INVERTED_CDF,
    "averaged_inverted_cdf": capi.CTOPK_METHOD_AVERAGED_INVERTED_CDF,
    "closest_observation": capi.CTOPK_METHOD_CLOSEST_OBSERVATION,
    "interpolated_inverted_cdf": capi.CTOPK_METHOD_INTERPOLATED_INVERTED_CDF,
    "hazen": capi.CTOPK_METHOD_HAZEN,
    "weibull": capi.CTOPK_METHOD_WEIBULL,
    "median_unbiased": capi.CTOPK_METHOD_MEDIAN_UNBIASED,
    "normal_unbiased": capi.CTOPK_METHOD_NORMAL_UNBIASED,
}
cdef cnp.dtype float32 = np.dtype(np.float32), float64 = np.dtype(np.float64)


cdef inline bint is_whole(cnp.ndarray array) noexcept:
    return cnp.PyArray_ISINTEGER(array) or cnp.PyArray_TYPE(array) == cnp.NPY_BOOL


cpdef bint quantiles_omit(object nan) except -1:
    """Checks the `nan` of a call for quantiles, and says whether NaN does not count."""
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
    cdef uint32_t flags  # the method's

    def __cinit__(self, cnp.ndarray q not None, method, cnp.dtype least):
        if not (isinstance(method, str) and method in method_flags):
            raise ValueError(
                f"method must be one of {', '.join(map(repr, method_flags))}, not {method!r}"
            )
        check_fractions(q)
        self.rising, self.least = cnp.PyArray_Cast(q, cnp.NPY_DOUBLE), least
        self.flags = method_flags[method]
        if self.flags == capi.CTOPK_METHOD_LINEAR and not cnp.PyArray_ISFLOAT(q):
            self.flags = capi.CTOPK_METHOD_LOWER  # 0 and 1 need no arithmetic
        elif self.flags == capi.CTOPK_METHOD_LINEAR and self.is_one_half():
            self.flags = capi.CTOPK_METHOD_MIDPOINT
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
        """Whether each result is an element."""
        return picks_element(method_in(self.flags)[0])

    def formula(self):
        """Return the parts, extra and less of core/positions.h, or None for halfway."""
        cdef const Method *method = method_in(self.flags)
        return (method.parts, method.extra, method.less) if method.rounding == NOT_ROUNDED else None

    cdef object in_given_order(self, cnp.ndarray found):
        """The caller's result, from one with the rising fractions along its first axis."""
        return scalar_or_array(found) if self.places is None else found.take(self.places, 0)


cpdef Fractions parse_fractions(q, method):
    """Python's numbers, and NumPy's integers and float64, are read without running Python code."""
    if type(q) is float or type(q) is int:  # as in NumPy, these have no say in the result's dtype
        return Fractions.__new__(Fractions, cnp.PyArray_FROM_O(q), method, None)
    cdef cnp.ndarray array = cnp.PyArray_FROM_O(q) if isinstance(q, float) else as_plain(q)
    if array is not None and (cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE or is_whole(array)):
        return Fractions.__new__(Fractions, array, method, float64)
    return general.read_fractions(q, method)


cdef Fractions one_half = parse_fractions(0.5, "midpoint")
