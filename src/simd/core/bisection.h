/* The lanes and the scratch of kernels/bisection.h, and the short keys that it hunts by. */
#ifndef CTOPK_CORE_BISECTION_H
#define CTOPK_CORE_BISECTION_H

#include "ranks.h"

/* The most lanes times fractions that kernels/bisection.h takes at once. It reads a lane's keys
 * in blocks of that many, or of a vector of bytes, the last of which is padded. */
enum { MOST_BISECTED = 16, BISECTED_BLOCK = 32 };

/* Some lanes that each have a block of elements or more, but no more than 255 vectors of bytes, and
 * the room to bisect them. */
struct bisection {
    size_t count;
    struct stretch lanes[MOST_BISECTED];
    size_t columns[MOST_BISECTED]; /* of the sheet */
    struct ahead ahead;
    char *keys; /* for all their blocks */
    /* For 8-byte keys, a short one for each, and room for those of one lane, with RECORD_SLACK. */
    char *shorts, *spare;
    char *digits; /* the longest lane's blocks as bytes, for each lane and fraction, in fours */
};

/* Makes *short* keys of 8-byte ones, which keep their order but may tie: the keys are clamped to a
 * range, which is then laid over that of int32_t. */
struct shortening {
    struct key_range range;
    unsigned shift;
};
static const struct shortening upper_half = {{INT64_MIN, INT64_MAX}, 32};

/* One that leaves some keys as much room again around them. */
FORCE_INLINE struct shortening shortening_for(struct key_range keys) {
    const unsigned length = bit_length(key_span(keys)), shift = length > 31 ? length - 31 : 0;
    if (shift >= 32) return upper_half;
    const uint64_t margin = (uint64_t)1 << 30 << shift, span = ((uint64_t)1 << 32 << shift) - 1;
    const uint64_t above_least = (uint64_t)keys.low - (uint64_t)INT64_MIN;
    uint64_t low = above_least > margin ? above_least - margin : 0;
    low = (low > UINT64_MAX - span ? UINT64_MAX - span : low) + (uint64_t)INT64_MIN;
    const struct shortening s = {{(int64_t)low, (int64_t)(low + span)}, shift};
    return s;
}

FORCE_INLINE int64_t short_key(const struct shortening *s, int64_t key) {
    return (int64_t)(((uint64_t)clamped(key, s->range) - (uint64_t)s->range.low) >> s->shift) +
           INT32_MIN;
}

/* The least key within the range that has a short one. */
FORCE_INLINE int64_t key_of_short(const struct shortening *s, int64_t key) {
    return (int64_t)((uint64_t)s->range.low + ((uint64_t)(key - INT32_MIN) << s->shift));
}

#endif
