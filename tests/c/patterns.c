#include "patterns.h"

/* Patterns are drawn as heights, fractions of 2^64, and then scaled to a range of the type. */
#define MIDDLE ((uint64_t)1 << 63)

typedef struct drawing {
    size_t n, period, phase, rarity;
    uint64_t flip; /* all ones if nearly sorted input falls */
    uint64_t slope, period_slope, levels[4];
} drawing;

static uint64_t extreme(rng *r) {
    uint64_t depth = rng_next(r) >> 3;
    return rng_below(r, 2) ? depth : ~depth;
}

static uint64_t ordinary(rng *r) { return MIDDLE / 2 + (rng_next(r) >> 1); }

static bool is_swapped(const drawing *d, size_t i) {
    return (i | 1) < d->n && rng_below(&(rng){d->levels[0] + i / 2}, d->rarity) == 0;
}

static uint64_t height(pattern p, const drawing *d, size_t i, rng *r) {
    uint64_t ramp = d->slope * i, noise = rng_next(r);
    switch (p) {
    case QUANTISED:
    case BELL: return (noise >> 2) + (rng_next(r) >> 2) + (rng_next(r) >> 1);
    case CONSTANT: return d->levels[0];
    case FEW_VALUES:
    case TWO_SCALES: return d->levels[noise % 4];
    case ASCENDING: return ramp;
    case DESCENDING: return ~ramp;
    case NOISY_ASCENDING: return (ramp >> 1) + (noise >> (2 + d->phase % 12));
    case NOISY_DESCENDING: return ~((ramp >> 1) + (noise >> (2 + d->phase % 12)));
    case NEARLY_SORTED: return i == d->phase ? noise : d->period % 2 ? ramp : ~ramp;
    case ORGAN_PIPE: return (2 * i < d->n) == d->period % 2 ? 2 * ramp : ~(2 * ramp);
    case SAWTOOTH: return d->period_slope * (i % d->period);
    case ZIPPER: return i % 2 ? MIDDLE + (ramp >> 1) : ramp >> 1;
    case SPIKES: return i % d->period == d->phase % d->period ? extreme(r) : ordinary(r);
    case BURST: return i >= d->phase && i - d->phase < d->period ? extreme(r) : ordinary(r);
    case SKEWED: return (noise >> rng_below(r, 64)) ^ (d->period % 2 ? 0 : UINT64_MAX);
    case SWAPS: return d->flip ^ d->slope * (is_swapped(d, i) ? i ^ 1 : i);
    case RUNS: return d->flip ^ d->slope * (i + d->phase) * (1 + d->period % 8);
    case LATE:
        return d->flip ^
               d->slope * (noise % d->rarity ? i : i - rng_below(r, smaller(i, d->period) + 1));
    case OUTLIERS: return noise % d->rarity ? MIDDLE + (noise >> (8 + d->period % 24)) : extreme(r);
    default: return noise;
    }
}

/* The bits of the type's ordinal-th value. A floating type has NaNs at both ends. */
static uint64_t from_ordinal(const format *f, uint64_t ordinal) {
    switch (f->family) {
    case BOOLEAN: return ordinal & f->sign ? ordinal - 127 : 0;
    case UNSIGNED: return ordinal;
    case FLOATING: return ordinal & f->sign ? ordinal ^ f->sign : ~ordinal;
    default: return ordinal ^ f->sign;
    }
}

/* Zeros, least subnormals, limits, infinities and NaNs, of either sign. */
static uint64_t edge_value(const format *f, rng *r) {
    uint64_t top = f->sign - 1, limit = f->family == FLOATING ? f->infinity : top - 1;
    uint64_t edges[] = {0, 0, 1, limit - 1, limit, limit, limit + 1, top};
    uint64_t edge = edges[rng_below(r, COUNT(edges))];
    return rng_below(r, 2) ? edge | f->sign : edge;
}

void pattern_fill(lane l, size_t n, const format *f, pattern p, rng *r) {
    if (n == 0) return;
    drawing d = {.n = n, .slope = UINT64_MAX / n, .phase = rng_below(r, n)};
    d.period = rng_scale(r, n);
    if (rng_below(r, 2))
        while (d.period & (d.period - 1)) d.period &= d.period - 1;
    d.rarity = 3 + rng_scale(r, 1000);
    d.flip = rng_below(r, 2) ? UINT64_MAX : 0;
    d.period_slope = UINT64_MAX / d.period;
    for (size_t i = 0; i < COUNT(d.levels); i++) d.levels[i] = rng_next(r);

    /* The range holds 2^bits values: half the time it is wide, and often it straddles zero. */
    size_t type_bits = 8 * f->width;
    size_t bits = type_bits - rng_below(r, rng_below(r, 2) ? 4 : type_bits);
    uint64_t centre = rng_below(r, 3) ? rng_next(r) : f->sign;
    uint64_t all = f->sign | (f->sign - 1);
    uint64_t lowest = (centre - ((uint64_t)1 << (bits - 1))) & all;
    if (lowest > all - (all >> (type_bits - bits))) lowest = 0;
    uint64_t jitter = p == TWO_SCALES ? all >> (1 + rng_below(r, type_bits - 1)) : 0;

    /* From the whole range in a few steps to the precision of a float half as wide. */
    size_t kept = p == QUANTISED ? 3 + rng_below(r, type_bits / 2) : bits;
    uint64_t zeroed = kept < bits ? ((uint64_t)1 << (bits - kept)) - 1 : 0;

    uint64_t common = edge_value(f, r);
    size_t edge_distance = p == EDGES ? 1 : rng_below(r, 4) ? 0 : rng_scale(r, n);
    for (size_t i = 0; i < n; i++) {
        uint64_t ordinal = lowest + (height(p, &d, i, r) >> (64 - bits));
        uint64_t value = from_ordinal(f, jitter ? ordinal ^ (rng_next(r) & jitter) : ordinal);
        value &= ~zeroed;
        if (p == MOSTLY_ONE && rng_below(r, d.period + 1)) value = common;
        if (edge_distance && rng_below(r, edge_distance) == 0) value = edge_value(f, r);
        lane_set(l, i, value);
    }
}

void pattern_fill_mask(lane l, size_t n, rng *r) {
    if (n == 0) return;
    size_t style = rng_below(r, 8), distance = rng_scale(r, n), start = rng_below(r, n);
    bool inverted = rng_below(r, 2);
    for (size_t i = 0; i < n; i++) {
        bool marked = style == 0   ? false
                      : style == 1 ? i >= start && i - start < distance
                                   : rng_below(r, distance + 1) == 0;
        lane_set(l, i, marked == inverted ? 0 : style % 2 ? 1 : 1 + rng_below(r, 255));
    }
}
