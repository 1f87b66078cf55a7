/* Choices about the codes that put rows in groups. */
#ifndef CODES_H
#define CODES_H

#include "check.h"
#include "oracle.h"

typedef enum spread { EVEN, UNEVEN, ONE_GIANT, IN_RUNS, IN_TURN, SPREADS } spread;

static inline size_t draw_group(rng *r, spread s, size_t groups, size_t row, size_t rows) {
    switch (s) {
    case EVEN: return rng_below(r, groups);
    case UNEVEN: return rng_scale(r, groups) - 1;
    case ONE_GIANT: return rng_below(r, 4) ? groups / 2 : rng_below(r, groups);
    case IN_RUNS: return (size_t)((uint64_t)row * groups / rows);
    default: return row % groups;
    }
}

static inline ctopk_dtype draw_code_dtype(rng *r) {
    return (ctopk_dtype)(CTOPK_I8 + rng_below(r, CTOPK_U64 - CTOPK_I8 + 1));
}

/* One code of a narrow type stays out of range. */
static inline size_t most_groups(const format *code) {
    if (code->width >= 4) return SIZE_MAX;
    return (size_t)(code->family == SIGNED ? code->sign : 2 * code->sign - 1);
}

static inline uint64_t draw_bad_code(rng *r, size_t width, size_t groups) {
    const uint64_t bad[] = {groups, UINT64_MAX, width == 8 ? (uint64_t)1 << 32 : UINT64_MAX};
    return bad[rng_below(r, COUNT(bad))];
}

#endif
