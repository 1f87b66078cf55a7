/* The functions of ctopk.h for the median of one vector. */
#ifndef CTOPK_QUANTILES_MEDIANS_H
#define CTOPK_QUANTILES_MEDIANS_H

#include "../core/halfway.h"
#include "../driver/vectors.h"
#include "api.h"

union neighbour {
    float single;
    double real;
    int64_t whole; /* or a narrower one, in its first bytes */
};

/* By its bits, whatever the compiler assumes about infinity and NaN. */
FORCE_INLINE bool is_finite_float(ctopk_dtype dtype, const void *x) {
    const size_t w = dtype_traits[dtype].width;
    const uint64_t exponent = (uint64_t)int_max(w) & ~low_bits(dtype_traits[dtype].fraction_bits);
    return ((uint64_t)load_int(w, x) & exponent) != exponent;
}

static void write_median(ctopk_dtype dtype, const union neighbour *lower,
                         const union neighbour *upper, void *median) {
    if (dtype == CTOPK_F32) {
        float *found = (float *)median;
        *found = halfway_singles(lower->single, upper->single);
        if (!is_finite_float(CTOPK_F32, found))
            *found = halfway_singles_apart(lower->single, upper->single);
    } else if (dtype == CTOPK_F64) {
        double *found = (double *)median;
        *found = halfway_doubles(lower->real, upper->real);
        if (!is_finite_float(CTOPK_F64, found))
            *found = halfway_doubles_apart(lower->real, upper->real);
    } else {
        const size_t w = dtype_traits[dtype].width;
        const bool is_signed = !dtype_traits[dtype].is_unsigned;
        const uint64_t own = is_signed ? UINT64_MAX : low_bits(8 * w);
        *(double *)median =
            halfway_integers((uint64_t)BY_WIDTH(w, load_int, lower) & own,
                             (uint64_t)BY_WIDTH(w, load_int, upper) & own, is_signed);
    }
}

NO_INLINE ctopk_status median_of_vector(const void *x, size_t n, uint32_t flags, void *median,
                                        ctopk_dtype dtype) {
#ifdef CTOPK_NO_QUANTILES
    return CTOPK_ERROR_LEFT_OUT;
#endif
    const ctopk_array array = {x, dtype, 1, &n, NULL};
    const ctopk_options options = {.size = sizeof options, .flags = flags};
    const int axis = 0;
    const double half = 0.5;
    union neighbour lower, upper;
    if (!median) return CTOPK_ERROR_NULL;
    if (flags & ~CTOPK_NAN_OMIT) return CTOPK_ERROR_FLAGS;
    CHECK(ctopk_quantiles(&array, &axis, 1, &half, 1, NULL, &lower, &upper, NULL, &options));
    if (!n) return CTOPK_ERROR_EMPTY;
    write_median(dtype, &lower, &upper, median);
    return CTOPK_OK;
}

#define MEDIAN_CALL(suffix, type, dtype, real)                                                     \
    CTOPK_API ctopk_status ctopk_median_##suffix(const type *x, size_t n, uint32_t flags,          \
                                                 real *median) {                                   \
        return median_of_vector(x, n, flags, median, dtype);                                       \
    }
VECTOR_TYPES(MEDIAN_CALL)

#endif
