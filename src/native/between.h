/* The value at a share of the way between two neighbours, which is called the weight. It never
 * leaves them, and nothing overflows on the way. Between integers, only the result is rounded.
 *
 * Floats give NumPy's bits only if products and sums are rounded apart: see setup.py. */
#ifndef BETWEEN_H
#define BETWEEN_H

#include "../simd/core/halfway.h"

#include <math.h>

/* A number with 128 bits after the point. The last is set if any further one would be. */
typedef struct fixed {
    uint64_t whole, part, rest;
} fixed;

FORCE_INLINE double power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(1023 + exponent) << 52;
    double power;
    memcpy(&power, &bits, 8);
    return power;
}

/* Returns distance * weight * 2^*shift, which is exact. The weight is at least 0 and below 1. */
FORCE_INLINE fixed scaled_product(uint64_t distance, double weight, int *shift) {
    const uint64_t bits = (uint64_t)load_int(8, &weight), half = UINT32_MAX;
    const int exponent = (int)(bits >> 52 & 0x7ff);
    const uint64_t digits = (bits << 12 >> 1) | (uint64_t)(exponent > 0) << 63;
    const uint64_t low = (distance & half) * (digits & half);
    const uint64_t middle = (distance >> 32) * (digits & half) + (low >> 32);
    const uint64_t other = (distance & half) * (digits >> 32) + (middle & half);
    *shift = digits ? 1022 - (exponent ? exponent : 1) : 0;
    return (fixed){(distance >> 32) * (digits >> 32) + (middle >> 32) + (other >> 32),
                   distance * digits, 0};
}

FORCE_INLINE fixed fixed_shifted(fixed x, int shift) {
    for (; shift >= 64; shift -= 64) x = (fixed){0, x.whole, x.part | (x.rest != 0)};
    const int up = 63 - shift;
    return (fixed){x.whole >> shift, x.whole << 1 << up | x.part >> shift,
                   x.part << 1 << up | x.rest >> shift | (x.rest << 1 << up != 0)};
}

/* The nearest double. For a result that is yet to become a narrower float, it is instead the one
 * with an odd last bit unless it is exact, so that only that conversion rounds. */
FORCE_INLINE double as_double(fixed x, bool for_narrower) {
    int exponent = 0;
    if (!(x.whole | x.part | x.rest)) return 0;
    for (; !x.whole; exponent -= 64) x = (fixed){x.part, x.rest, 0};
    const int length = (int)bit_length(x.whole), dropped = for_narrower ? 11 : 1;
    const uint64_t top = x.whole << (64 - length) | x.part >> 1 >> (length - 1);
    const bool is_inexact = (top << (64 - dropped) | x.part << (64 - length) | x.rest) != 0;
    return (double)(int64_t)(top >> dropped | is_inexact) *
           power_of_two(exponent + length - 64 + dropped);
}

static double between_wide(uint64_t lower, uint64_t upper, bool is_signed, double weight,
                           bool for_narrower) {
    int shift;
    fixed x = scaled_product(upper - lower, weight, &shift);
    /* From zero, the least step is all of the result, and must keep all of its digits. */
    if (!lower) return as_double(x, for_narrower) * power_of_two(-shift);
    x = fixed_shifted(x, shift);
    x.whole += lower;
    if (!is_signed || x.whole >> 63 == 0) return as_double(x, for_narrower);
    x = (fixed){~x.whole + !(x.part | x.rest), ~x.part + !x.rest, 0 - x.rest};
    return -as_double(x, for_narrower);
}

/* Between integers of 16 bits, the result is a sum of two doubles that are both exact: the first
 * has 17 + 36 bits and the second 16 + 35. That needs a weight without digits any further down. */
FORCE_INLINE bool suits_pixels(double weight) { return weight >= 0x1p-19 || weight == 0; }

FORCE_INLINE double between_pixels(double low, double distance, double weight) {
    const double coarse = (double)(int64_t)(weight * 0x1p36) * 0x1p-36;
    return (low + distance * coarse) + distance * (weight - coarse);
}

/* lower + (upper - lower) * weight, for lower <= upper. */
FORCE_INLINE double between_integers(uint64_t lower, uint64_t upper, bool is_signed, double weight,
                                     bool for_narrower) {
    const uint64_t size = (is_signed && lower >> 63 ? 0 - lower : lower) | (upper - lower);
    const double low = (double)(int64_t)lower, distance = (double)(int64_t)(upper - lower);
    if (!for_narrower && size >> 16 == 0 && suits_pixels(weight))
        return between_pixels(low, distance, weight);
    if (!for_narrower && is_signed && lower == upper) return low;
    if (!for_narrower && weight == 0.5) return halfway_integers(lower, upper, is_signed);
    return between_wide(lower, upper, is_signed, weight, for_narrower);
}

/* The same in whole units. As in NumPy, the step is taken from the nearer end, or from the upper at
 * halfway, and is rounded down. */
static int64_t between_times(int64_t lower, int64_t upper, double weight) {
    const uint64_t distance = (uint64_t)upper - (uint64_t)lower;
    const bool goes_back = weight >= 0.5;
    const double share = goes_back ? 1 - weight : weight;
    int shift;
    const fixed product = scaled_product(distance, share, &shift);
    /* A step within rounding of a whole one is that: 1 - 0.8 of 10 days is 2. Going through memory
     * keeps the compiler from fusing the two operations on some CPUs. */
    const volatile double rounded = (double)(int64_t)distance * share;
    const int64_t step = distance >> 53 ? (int64_t)fixed_shifted(product, shift).whole
                                        : (int64_t)(rounded + 0x1p-20);
    return goes_back ? upper - step : lower + step;
}

/* NumPy's formula: stepping from the nearer neighbour gives each exactly at its end. Halfway is the
 * mean. Where that is not finite, the second function weighs the neighbours apart. */
#define DEFINE_BETWEEN(name, halfway, real)                                                        \
    FORCE_INLINE real name(real low, real high, double weight) {                                   \
        const real sides[] = {low, high};                                                          \
        const bool goes_back = weight >= 0.5;                                                      \
        return weight == 0.5 ? halfway(low, high)                                                  \
                             : (high - low) * (real)(weight - goes_back) + sides[goes_back];       \
    }                                                                                              \
                                                                                                   \
    FORCE_INLINE real name##_apart(real low, real high, double weight) {                           \
        if (low == high || low != low) return low;                                                 \
        return weight == 0.5 ? halfway##_apart(low, high)                                          \
                             : (real)(low * (1 - weight) + high * weight);                         \
    }

DEFINE_HALFWAY(halfway_long_doubles, long double)
DEFINE_BETWEEN(between_singles, halfway_singles, float)
DEFINE_BETWEEN(between_doubles, halfway_doubles, double)
DEFINE_BETWEEN(between_long_doubles, halfway_long_doubles, long double)

/* The nearest float16, for an x that does not overflow it. Adding a power of two rounds x to ten
 * digits after the point, and leaves them at the end of the sum. */
FORCE_INLINE uint16_t nearest_float16(double x) {
    const uint64_t bits = (uint64_t)load_int(8, &x), sign = bits >> 63 << 15;
    const int own = (int)(bits >> 52 & 0x7ff) - 1023, exponent = own > -14 ? own : -14;
    if (own > 15) return (uint16_t)(sign | (isnan(x) ? 0x7e00 : 0x7c00));
    const double sum = fabs(x) + power_of_two(exponent + 42);
    return (uint16_t)(sign | (uint64_t)(((exponent + 14) << 10) + (load_int(8, &sum) & 0xffff)));
}

/* Its NaN must have no low bits. */
FORCE_INLINE uint16_t nearest_bfloat16(float x) {
    const uint32_t bits = (uint32_t)load_int(4, &x);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

FORCE_INLINE float single_of_bits(uint32_t bits) {
    float x;
    memcpy(&x, &bits, 4);
    return x;
}

FORCE_INLINE float single_of_float16(uint16_t bits) {
    const uint32_t sign = (uint32_t)(bits >> 15) << 31, rest = bits & 0x7fff;
    if (rest < 0x400) return (sign ? -0x1p-24f : 0x1p-24f) * (float)rest;
    return single_of_bits(sign | ((rest << 13) + (rest < 0x7c00 ? 0x38000000 : 0x70000000)));
}

#endif
