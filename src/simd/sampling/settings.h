/* Reads and checks the settings of a lane. A double is handled as its bits, which for numbers that
 * are not negative compare as the numbers do. */
#ifndef CTOPK_SAMPLING_SETTINGS_H
#define CTOPK_SAMPLING_SETTINGS_H

#include "real.h"

/* The caller's arrays. ctopk_top_p has no uniform numbers. */
struct setting_sources {
    ctopk_sampling given;
    const double *uniform;
    ptrdiff_t uniform_stride;
};

struct settings {
    size_t k; /* from 1 to the length of the lane, unless that is 0 */
    uint64_t p, min_p, temperature, uniform;
};

static uint64_t load_setting(const void *first, ptrdiff_t stride, size_t lane, uint64_t otherwise) {
    if (!first) return otherwise;
    return (uint64_t)load_int(8, (const char *)first + (ptrdiff_t)lane * stride);
}

static uint64_t load_double(const double *first, ptrdiff_t stride, size_t lane,
                            uint64_t otherwise) {
    const uint64_t bits = load_setting(first, stride, lane, otherwise);
    return bits << 1 ? bits : 0; /* -0.0 is zero */
}

/* Can every lane's setting be reached? */
static bool strides_fit(const struct setting_sources *s, size_t lanes) {
    const ptrdiff_t strides[] = {s->given.k_stride, s->given.p_stride, s->given.min_p_stride,
                                 s->given.temperature_stride, s->uniform_stride};
    for (size_t i = 0; i < sizeof strides / sizeof *strides; i++)
        if (lanes > 1 && multiply_sizes(magnitude(strides[i]), lanes) > PTRDIFF_MAX) return false;
    return true;
}

/* Returns false if one is out of range. */
static bool read_settings(const struct setting_sources *s, size_t lane, size_t n,
                          struct settings *to) {
    const ctopk_sampling *g = &s->given;
    const uint64_t k = load_setting(g->k, g->k_stride, lane, 0);
    to->k = k && k < n ? (size_t)k : n;
    to->p = load_double(g->p, g->p_stride, lane, DOUBLE_ONE);
    to->min_p = load_double(g->min_p, g->min_p_stride, lane, 0);
    to->temperature = load_double(g->temperature, g->temperature_stride, lane, DOUBLE_ONE);
    to->uniform = load_double(s->uniform, s->uniform_stride, lane, 0);
    return k <= INT64_MAX && to->p <= DOUBLE_ONE && to->min_p <= DOUBLE_ONE &&
           to->temperature <= DOUBLE_INFINITY && to->uniform < DOUBLE_ONE;
}

#endif
