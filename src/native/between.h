/* The value at a share of the way between two neighbours, which is called the weight. It never
 * leaves them, and nothing overflows on the way. Between integers, only the result is rounded.
 *
 * Floats give NumPy's bits only if products and sums are rounded apart: see setup.py. */
#ifndef BETWEEN_H
#define BETWEEN_H

#include "../simd/core/base.h"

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

FORCE_INLINE fixed shifted_down(fixed x, int shift) {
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
    x = shifted_down(x, shift);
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
    if (!for_narrower && size >> 53 == 0 && weight == 0.5) return low + distance * 0.5;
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
    const int64_t step =
        distance >> 53 ? (int64_t)shifted_down(product, shift).whole : (int64_t)(rounded + 0x1p-20);
    return goes_back ? upper - step : lower + step;
}

/* A row for each fraction, with an entry for each lane. The neighbours have `width` bytes. */
struct neighbour_rows {
    const char *lower, *upper;
    char *found;
    size_t width, rows, lanes;
    const double *fractions; /* NULL for halfway */
    const int64_t *counts;   /* of each lane's elements; NULL if all have n, or for halfway */
    int64_t n;
};

FORCE_INLINE double position_of(double fraction, int64_t count) {
    return fraction * (double)(count - (count > 0));
}

/* At a whole position the neighbours are one element, so there any weight will do. */
FORCE_INLINE double weight_of(double fraction, int64_t count) {
    const double position = position_of(fraction, count);
    return position - (double)(int64_t)position;
}

/* One of those rows, which has the entries [first, end). */
struct neighbour_row {
    size_t first, end;
    double fraction, weight; /* the latter for a lane of n */
    const int64_t *counts;
};

FORCE_INLINE struct neighbour_row row_of(const struct neighbour_rows *all, size_t i) {
    const double fraction = all->fractions ? all->fractions[i] : 0;
    return (struct neighbour_row){i * all->lanes, (i + 1) * all->lanes, fraction,
                                  all->fractions ? weight_of(fraction, all->n) : 0.5, all->counts};
}

FORCE_INLINE double weight_at(const struct neighbour_row *row, size_t i) {
    return row->counts ? weight_of(row->fraction, row->counts[i - row->first]) : row->weight;
}

/* Of two that are equally near, it takes the one at an even position. */
FORCE_INLINE bool upper_is_nearer(double fraction, int64_t count) {
    const double weight = weight_of(fraction, count);
    return (weight > 0.5) | ((weight == 0.5) & (int)((int64_t)position_of(fraction, count) & 1));
}

/* The results are in the place of the lower neighbours. */
FORCE_INLINE void pick_nearest_as(size_t w, struct neighbour_rows all) {
    const char *const sides[] = {all.lower, all.upper};
    for (size_t r = 0; r < all.rows; r++) {
        const struct neighbour_row row = row_of(&all, r);
        if (!row.counts && upper_is_nearer(row.fraction, all.n))
            memcpy(all.found + row.first * w, all.upper + row.first * w, all.lanes * w);
        for (size_t i = row.first; row.counts && i < row.end; i++) {
            const char *side = sides[upper_is_nearer(row.fraction, row.counts[i - row.first])];
            store_int(w, all.found + i * w, load_int(w, side + i * w));
        }
    }
}

static void pick_nearest(const struct neighbour_rows *all) {
    switch (all->width) {
    case 1: pick_nearest_as(1, *all); break;
    case 2: pick_nearest_as(2, *all); break;
    case 4: pick_nearest_as(4, *all); break;
    default: pick_nearest_as(8, *all);
    }
}

/* NumPy's formula: stepping from the nearer neighbour gives each exactly at its end. Halfway is the
 * mean. If any distance is not finite, a second pass weighs the neighbours of those apart, and
 * gives all equal neighbours as they are. */
#define DEFINE_INTERPOLATION(name, real)                                                           \
    FORCE_INLINE real name##_at(const real *const *sides, size_t i, double weight,                 \
                                bool *is_finite) {                                                 \
        const real low = sides[0][i], high = sides[1][i];                                          \
        const bool goes_back = weight >= 0.5;                                                      \
        if (!isfinite(high - low)) *is_finite = false;                                             \
        if (weight == 0.5) return isinf(low + high) ? low / 2 + high / 2 : (low + high) / 2;       \
        return (high - low) * (real)(weight - goes_back) + sides[goes_back][i];                    \
    }                                                                                              \
                                                                                                   \
    static void name(struct neighbour_rows all) {                                                  \
        const real *lower = (const real *)all.lower, *upper = (const real *)all.upper;             \
        const real *const sides[] = {lower, upper};                                                \
        real *found = (real *)all.found;                                                           \
        bool is_finite = true, unused;                                                             \
        for (size_t r = 0; r < all.rows; r++) {                                                    \
            const struct neighbour_row row = row_of(&all, r);                                      \
            size_t i = row.first;                                                                  \
            for (; !all.fractions && i < row.end; i++)                                             \
                found[i] = name##_at(sides, i, 0.5, &unused);                                      \
            for (; !row.counts && i < row.end; i++)                                                \
                found[i] = name##_at(sides, i, row.weight, &is_finite);                            \
            for (; i < row.end; i++)                                                               \
                found[i] = name##_at(sides, i, weight_at(&row, i), &is_finite);                    \
        }                                                                                          \
        for (size_t r = 0; !is_finite && r < all.rows; r++) {                                      \
            const struct neighbour_row row = row_of(&all, r);                                      \
            for (size_t i = row.first; i < row.end; i++) {                                         \
                if (lower[i] != upper[i] && isfinite(found[i])) continue;                          \
                const double weight = weight_at(&row, i);                                          \
                if (weight == 0.5) continue;                                                       \
                found[i] = lower[i] == upper[i]                                                    \
                               ? lower[i]                                                          \
                               : (real)(lower[i] * (1 - weight) + upper[i] * weight);              \
            }                                                                                      \
        }                                                                                          \
    }

DEFINE_INTERPOLATION(interpolate_singles, float)
DEFINE_INTERPOLATION(interpolate_doubles, double)
DEFINE_INTERPOLATION(interpolate_long_doubles, long double)

/* The results have the type of the neighbours. */
static void interpolate_floats(const struct neighbour_rows *all) {
    if (all->width == sizeof(float))
        interpolate_singles(*all);
    else if (all->width == sizeof(double))
        interpolate_doubles(*all);
    else
        interpolate_long_doubles(*all);
}

FORCE_INLINE int64_t load_whole(size_t w, bool is_signed, const char *from, size_t i) {
    const int64_t x = load_int(w, from + i * w);
    return is_signed ? x : (int64_t)((uint64_t)x & low_bits(8 * w));
}

FORCE_INLINE void interpolate_integers_as(size_t w, bool is_signed, struct neighbour_rows all,
                                          bool for_narrower) {
    double *found = (double *)all.found;
    for (size_t r = 0; r < all.rows; r++) {
        const struct neighbour_row row = row_of(&all, r);
        size_t i = row.first;
        /* Two loops for the rows that need no test of each entry. */
        for (; w < 8 && !row.counts && row.weight == 0.5 && i < row.end; i++)
            found[i] = 0.5 * (double)(load_whole(w, is_signed, all.lower, i) +
                                      load_whole(w, is_signed, all.upper, i));
        for (; w < 4 && !row.counts && !for_narrower && suits_pixels(row.weight) && i < row.end;
             i++) {
            const int64_t low = load_whole(w, is_signed, all.lower, i);
            const int64_t distance = load_whole(w, is_signed, all.upper, i) - low;
            found[i] = between_pixels((double)low, (double)distance, row.weight);
        }
        for (; i < row.end; i++)
            found[i] = between_integers((uint64_t)load_whole(w, is_signed, all.lower, i),
                                        (uint64_t)load_whole(w, is_signed, all.upper, i), is_signed,
                                        weight_at(&row, i), for_narrower);
    }
}

/* The results are doubles. Bools must be 0 or 1. */
static void interpolate_integers(const struct neighbour_rows *all, ctopk_dtype dtype,
                                 bool for_narrower) {
    switch (dtype) {
    case CTOPK_I8: interpolate_integers_as(1, true, *all, for_narrower); break;
    case CTOPK_I16: interpolate_integers_as(2, true, *all, for_narrower); break;
    case CTOPK_I32: interpolate_integers_as(4, true, *all, for_narrower); break;
    case CTOPK_I64: interpolate_integers_as(8, true, *all, for_narrower); break;
    case CTOPK_U16: interpolate_integers_as(2, false, *all, for_narrower); break;
    case CTOPK_U32: interpolate_integers_as(4, false, *all, for_narrower); break;
    case CTOPK_U64: interpolate_integers_as(8, false, *all, for_narrower); break;
    default: interpolate_integers_as(1, false, *all, for_narrower);
    }
}

static void interpolate_times(const struct neighbour_rows *all) {
    const int64_t *lower = (const int64_t *)all->lower, *upper = (const int64_t *)all->upper;
    for (size_t r = 0; r < all->rows; r++) {
        const struct neighbour_row row = row_of(all, r);
        for (size_t i = row.first; i < row.end; i++)
            ((int64_t *)all->found)[i] = between_times(lower[i], upper[i], weight_at(&row, i));
    }
}

/* The nearest float16, for an x that does not overflow it. Adding a power of two rounds x to ten
 * digits after the point, and leaves them at the end of the sum. */
FORCE_INLINE uint16_t nearest_float16(double x) {
    const uint64_t bits = (uint64_t)load_int(8, &x), sign = bits >> 63 << 15;
    const int own = (int)(bits >> 52 & 0x7ff) - 1023, exponent = own > -14 ? own : -14;
    if (own > 15) return (uint16_t)(sign | (isnan(x) ? 0x7e00 : 0x7c00));
    const double sum = fabs(x) + power_of_two(exponent + 42);
    return (uint16_t)(sign | (((exponent + 14) << 10) + (load_int(8, &sum) & 0xffff)));
}

/* Rounds floats or doubles to a narrower dtype. NumPy's cast would report an underflow. Only floats
 * become bfloat16, and their NaNs must have no low bits. */
static void narrow_floats(const char *from, size_t w, size_t count, char *to, ctopk_dtype dtype) {
    size_t i = 0;
    for (; dtype == CTOPK_BF16 && i < count; i++) {
        const uint32_t bits = (uint32_t)load_int(4, from + 4 * i);
        ((uint16_t *)to)[i] = (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
    }
    for (; i < count; i++) {
        const double x = w == 4 ? ((const float *)from)[i] : ((const double *)from)[i];
        if (dtype == CTOPK_F32)
            ((float *)to)[i] = (float)x;
        else
            ((uint16_t *)to)[i] = nearest_float16(x);
    }
}

#endif
