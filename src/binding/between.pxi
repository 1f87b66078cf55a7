# Exact interpolation between two integers or times, as ufuncs.

cdef extern from "between.h" nogil:
    double between_integers(uint64_t lower, uint64_t upper, bint is_signed, double weight,
                            bint for_narrower)
    int64_t between_times(int64_t lower, int64_t upper, double weight)


ctypedef fused whole_number:
    long long
    unsigned long long


@cython.ufunc
cdef double interpolate_integers(whole_number lower, whole_number upper, double weight,
                                 unsigned char for_narrower) noexcept nogil:
    return between_integers(<uint64_t>lower, <uint64_t>upper, <whole_number>-1 < 1, weight,
                            for_narrower)


@cython.ufunc
cdef long long interpolate_times(long long lower, long long upper, double weight) noexcept nogil:
    return between_times(lower, upper, weight)
