/* The state of the search for k = 1, in kernels/argmin.h. */
#ifndef CTOPK_CORE_CHUNK_H
#define CTOPK_CORE_CHUNK_H

#include "base.h"

enum {
    CHUNK_BLOCKS = 127, /* as many as a 1-byte slot can number */
    /* A bet on halves of 8-byte elements has a higher fixed cost, so its chunks are longer. */
    HALVES_CHUNK_BLOCKS = 512,
    HALVES_LEAST_N = 640,

};

/* The blocks of a lane that start in [begin, end). The lane's last overlaps the one before. */
struct chunk {
    const char *x;
    ptrdiff_t step;      /* the width, or its negative */
    const uint8_t *mask; /* contiguous, or NULL */
    size_t begin, end, last;
    ptrdiff_t ahead;
};

/* Where `count` elements from an index on begin in memory. */
FORCE_INLINE const char *lowest_of(const struct chunk *chunk, size_t index, size_t count) {
    return chunk->x + (ptrdiff_t)(index + (chunk->step < 0 ? count - 1 : 0)) * chunk->step;
}

/* What stands for an element while a chunk is searched. */
enum comparand {
    BY_KEYS,        /* its key, which is always right */
    BY_MASKED_KEYS, /* the same, but the worst key if the mask hides it */
    BY_BITS         /* its own bits, some of them flipped, which takes half the work */
};

/* Each format has at most one bet: see the function of that name in kernels/argmin.h. */
enum chunk_bet { NO_BET, BET_ON_SIGN, BET_ON_HALVES, BET_ON_WINDOW };

/* The best key of a chunk, and the start of the first block that has it. */
struct lead {
    int64_t key;
    size_t block;
};

#endif
