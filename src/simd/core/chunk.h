/* The state of the search for k = 1, in kernels/argmin.h. */
#ifndef CTOPK_CORE_CHUNK_H
#define CTOPK_CORE_CHUNK_H

#include "base.h"

enum {
    LEG_BLOCKS = 127, /* as many as a 1-byte slot can number */
    /* A bet on halves of 8-byte elements has a higher fixed cost, so its legs are longer. */
    HALVES_LEG_BLOCKS = 512,
    HALVES_LEAST_N = 640,
    LONGEST_PAUSE = 63,
};

/* The blocks of a lane that start in [begin, end). The lane's last overlaps the one before. */
struct leg {
    const char *x;
    ptrdiff_t step;      /* the width, or its negative */
    const uint8_t *mask; /* contiguous, or NULL */
    size_t begin, end, last;
    ptrdiff_t ahead;
};

/* Where `count` elements from an index on begin in memory. */
FORCE_INLINE const char *lowest_of(const struct leg *leg, size_t index, size_t count) {
    return leg->x + (ptrdiff_t)(index + (leg->step < 0 ? count - 1 : 0)) * leg->step;
}

/* The best key of a leg, and the start of the first block that has it. */
struct lead {
    int64_t key;
    size_t block;
};

/* A bet, mostly on a sign. Each one lost in a row doubles the turns that go without one. */
struct bet {
    bool negative;
    size_t pause, next_pause;
};

FORCE_INLINE bool places_bet(struct bet *bet) { return !bet->pause || (bet->pause--, false); }

FORCE_INLINE bool settle_bet(struct bet *bet, bool won) {
    bet->pause = won ? 0 : bet->next_pause;
    bet->next_pause = won ? 0 : min_size(2 * bet->next_pause + 1, LONGEST_PAUSE);
    return won;
}

#endif
