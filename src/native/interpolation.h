/* Turns rows of neighbours into the quantiles between them, in the dtype of the result. */
#ifndef INTERPOLATION_H
#define INTERPOLATION_H

#include "../simd/quantiles/answers.h"
#include "between.h"
#include "quantiles.h"

/* A row is taken in pieces that fit the stack. Loops go by eights, which compilers vectorize. */
enum { PIECE = 128, EIGHT = 8 };

struct piece {
    const char *lower, *upper;
    size_t count;
    double weight;
    const double *weights; /* one for each entry, or NULL if all have that one */
};

FORCE_INLINE double weight_at(const struct piece *p, size_t i) {
    return p->weights ? p->weights[i] : p->weight;
}

/* A zero for each finite number, and NaN for any other, shows whether any needs a second look. */
#define DEFINE_INTERPOLATION(name, between, real)                                                  \
    static void name(struct piece p, real *restrict found) {                                       \
        const real *restrict lower = (const real *)p.lower, *restrict upper =                      \
                                                                (const real *)p.upper;             \
        const real *restrict start = p.weight >= 0.5 ? upper : lower;                              \
        const real step = (real)(p.weight - (p.weight >= 0.5));                                    \
        const size_t eights = p.weights ? 0 : p.count / EIGHT * EIGHT;                             \
        real zeros[EIGHT] = {0}, zero = 0;                                                         \
        size_t i = 0;                                                                              \
        for (; p.weight == 0.5 && i < eights; i += EIGHT)                                          \
            UNROLL_SHORT for (size_t j = 0; j < EIGHT; j++) zeros[j] +=                            \
                0 * (found[i + j] = between(lower[i + j], upper[i + j], 0.5));                     \
        for (; i < eights; i += EIGHT)                                                             \
            UNROLL_SHORT for (size_t j = 0; j < EIGHT; j++) zeros[j] +=                            \
                0 * (found[i + j] = (upper[i + j] - lower[i + j]) * step + start[i + j]);          \
        for (; i < p.count; i++)                                                                   \
            zero += 0 * (found[i] = between(lower[i], upper[i], weight_at(&p, i)));                \
        for (size_t j = 0; eights && j < EIGHT; j++) zero += zeros[j];                             \
        for (i = 0; zero != 0 && i < p.count; i++)                                                 \
            if (!isfinite(found[i]))                                                               \
                found[i] = between##_apart(lower[i], upper[i], weight_at(&p, i));                  \
    }

DEFINE_INTERPOLATION(interpolate_singles, between_singles, float)
DEFINE_INTERPOLATION(interpolate_doubles, between_doubles, double)

FORCE_INLINE int64_t load_whole(size_t w, ctopk_dtype dtype, const char *from, size_t i) {
    const int64_t x = load_int(w, from + i * w);
    if (dtype == CTOPK_BOOL) return x != 0;
    return dtype_traits[dtype].is_unsigned ? (int64_t)((uint64_t)x & low_bits(8 * w)) : x;
}

FORCE_INLINE void interpolate_integers_as(ctopk_dtype dtype, struct piece p, bool for_narrower,
                                          double *restrict found) {
    const size_t w = dtype_traits[dtype].width;
    const char *restrict lower = p.lower, *restrict upper = p.upper;
    const bool is_halfway = !p.weights && p.weight == 0.5;
    size_t i = 0;
    /* Three loops for the rows that need no test of each entry. */
    for (; w < 4 && is_halfway && i + 2 * EIGHT <= p.count; i += 2 * EIGHT)
        for (size_t j = 0; j < 2 * EIGHT; j++)
            found[i + j] = 0.5 * ((int32_t)load_whole(w, dtype, lower, i + j) +
                                  (int32_t)load_whole(w, dtype, upper, i + j));
    for (; w < 8 && is_halfway && i < p.count; i++)
        found[i] = 0.5 * (double)(load_whole(w, dtype, lower, i) + load_whole(w, dtype, upper, i));
    for (; w < 4 && !p.weights && !for_narrower && suits_pixels(p.weight) && i < p.count; i++) {
        const int64_t low = load_whole(w, dtype, lower, i);
        found[i] =
            between_pixels((double)low, (double)(load_whole(w, dtype, upper, i) - low), p.weight);
    }
    for (; i < p.count; i++)
        found[i] = between_integers(
            (uint64_t)load_whole(w, dtype, lower, i), (uint64_t)load_whole(w, dtype, upper, i),
            !dtype_traits[dtype].is_unsigned, weight_at(&p, i), for_narrower);
}

static void interpolate_integers(ctopk_dtype dtype, struct piece p, bool for_narrower,
                                 double *found) {
    switch (dtype) {
    case CTOPK_I8: interpolate_integers_as(CTOPK_I8, p, for_narrower, found); break;
    case CTOPK_I16: interpolate_integers_as(CTOPK_I16, p, for_narrower, found); break;
    case CTOPK_I32: interpolate_integers_as(CTOPK_I32, p, for_narrower, found); break;
    case CTOPK_I64: interpolate_integers_as(CTOPK_I64, p, for_narrower, found); break;
    case CTOPK_U8: interpolate_integers_as(CTOPK_U8, p, for_narrower, found); break;
    case CTOPK_U16: interpolate_integers_as(CTOPK_U16, p, for_narrower, found); break;
    case CTOPK_U32: interpolate_integers_as(CTOPK_U32, p, for_narrower, found); break;
    case CTOPK_U64: interpolate_integers_as(CTOPK_U64, p, for_narrower, found); break;
    default: interpolate_integers_as(CTOPK_BOOL, p, for_narrower, found);
    }
}

static void interpolate_times(struct piece p, int64_t *found) {
    for (size_t i = 0; i < p.count; i++)
        found[i] = between_times(load_int(8, p.lower + 8 * i), load_int(8, p.upper + 8 * i),
                                 weight_at(&p, i));
}

union numbers_of_piece {
    float singles[PIECE];
    double doubles[PIECE];
    int64_t times[PIECE];
    uint16_t halves[PIECE];
};

FORCE_INLINE double double_at(ctopk_dtype dtype, const char *from, size_t i) {
    if (dtype == CTOPK_F64) return ((const double *)from)[i];
    if (dtype == CTOPK_F32) return ((const float *)from)[i];
    const uint16_t bits = ((const uint16_t *)from)[i];
    return dtype == CTOPK_F16 ? single_of_float16(bits) : single_of_bits((uint32_t)bits << 16);
}

static void widen_singles(const float *restrict x, size_t count, double *restrict to) {
    size_t i = 0;
    for (; i + EIGHT <= count; i += EIGHT)
        for (size_t j = 0; j < EIGHT; j++) to[i + j] = x[i + j];
    for (; i < count; i++) to[i] = x[i];
}

/* Floats in another dtype, rounded once. NumPy's cast would report an underflow. */
static const char *converted(ctopk_dtype from, const char *x, size_t count, ctopk_dtype to,
                             union numbers_of_piece *room) {
    if (from == to) return x;
    if (from == CTOPK_F32 && to == CTOPK_F64) {
        widen_singles((const float *)x, count, room->doubles);
    } else if (to == CTOPK_F64) {
        for (size_t i = 0; i < count; i++) room->doubles[i] = double_at(from, x, i);
    } else if (to == CTOPK_F32) {
        for (size_t i = 0; i < count; i++) room->singles[i] = (float)double_at(from, x, i);
    } else if (to == CTOPK_F16) {
        for (size_t i = 0; i < count; i++) room->halves[i] = nearest_float16(double_at(from, x, i));
    } else {
        for (size_t i = 0; i < count; i++)
            room->halves[i] = nearest_bfloat16(((const float *)x)[i]);
    }
    return (const char *)room;
}

static void write_long_doubles(const delivery *d, struct piece p, const double *of_integers,
                               size_t number, size_t step) {
    for (size_t i = 0; i < p.count; i++, number += step) {
        long double *found = (long double *)d->found + number;
        if (of_integers) {
            *found = of_integers[i];
            continue;
        }
        const long double low = double_at(d->from, p.lower, i),
                          high = double_at(d->from, p.upper, i);
        *found = between_long_doubles(low, high, weight_at(&p, i));
        if (!isfinite(*found)) *found = between_long_doubles_apart(low, high, weight_at(&p, i));
    }
}

/* Integers give doubles, and floats are worked on in the result's dtype, or in float32. `counts` is
 * NULL unless an empty lane has no NaN to show it. */
static void write_piece(const delivery *d, struct piece p, const int64_t *counts, size_t number,
                        size_t step) {
    const bool is_whole = d->from < CTOPK_F16, is_long = d->to == LONG_DOUBLES;
    const size_t w = dtype_traits[d->to].width;
    const ctopk_dtype work = is_whole ? CTOPK_F64 : w < 4 ? CTOPK_F32 : d->to;
    const bool is_in_place = work == d->to && step == 1 && !is_long;
    union numbers_of_piece rooms[3],
        *found = is_in_place ? (void *)(d->found + number * w) : &rooms[2];
    if (is_whole) {
        interpolate_integers(d->from, p, w < 8 && !is_long, (double *)found);
        for (size_t i = 0; counts && i < p.count; i++)
            if (!counts[i]) ((double *)found)[i] = NAN;
    } else if (work == CTOPK_TIME) {
        interpolate_times(p, (int64_t *)found);
    } else if (!is_long) {
        p.lower = converted(d->from, p.lower, p.count, work, &rooms[0]);
        p.upper = converted(d->from, p.upper, p.count, work, &rooms[1]);
        work == CTOPK_F32 ? interpolate_singles(p, (float *)found)
                          : interpolate_doubles(p, (double *)found);
    }
    if (is_long)
        write_long_doubles(d, p, is_whole ? (double *)found : NULL, number, step);
    else if (!is_in_place)
        spread_row(w, converted(work, (const char *)found, p.count, d->to, &rooms[0]), p.count,
                   number, step, d->found);
}

/* Lanes mostly differ by only a few in their counts, so each weight is worked out once. */
static void weigh_lanes(struct method method, double fraction, const int64_t *counts, size_t lanes,
                        double *weights) {
    enum { KNOWN = 16 };
    int64_t known_counts[KNOWN] = {0};
    double known[KNOWN] = {0};
    for (size_t i = 0; i < lanes; i++) {
        const size_t at = (size_t)counts[i] % KNOWN;
        if (SELDOM(known_counts[at] != counts[i])) {
            known_counts[at] = counts[i];
            known[at] = counts[i] ? weight_of(method, fraction, (size_t)counts[i]) : 0;
        }
        weights[i] = known[at];
    }
}

/* `lanes` are those of the whole result. A half gives halfway or an element by any method that is
 * the same from both ends, and a weight is free where the neighbours are one element. */
static void interpolate_answers(const delivery *d, struct method method, const struct answers *a,
                                size_t lanes) {
    double weights[PIECE];
    for (size_t row = 0; row < a->fractions; row++) {
        const double fraction = d->fractions[a->first_fraction + row];
        const size_t number = (a->first_fraction + row) * lanes + a->number;
        const bool is_halfway = method.rounding != NOT_ROUNDED ||
                                (fraction == 0.5 && method.parts + method.extra == 2 * method.less);
        const bool varies = a->counts && a->lanes > 1 && !is_halfway;
        const size_t n = a->counts ? (size_t)a->counts[0] : a->n;
        struct piece p = {.weight = is_halfway ? 0.5 : weight_of(method, fraction, n + !n),
                          .weights = varies ? weights : NULL};
        for (size_t first = 0; first < a->lanes; first += PIECE) {
            p.lower = a->lower + row * a->pitch + first * a->width;
            p.upper = a->upper + row * a->pitch + first * a->width;
            p.count = min_size(a->lanes - first, PIECE);
            if (varies) weigh_lanes(method, fraction, a->counts + first, p.count, weights);
            write_piece(d, p, a->counts ? a->counts + first : NULL, number + first * a->number_step,
                        a->number_step);
        }
    }
}

#endif
