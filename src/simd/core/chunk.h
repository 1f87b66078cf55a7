/* The types of argmin, the search for k = 1. kernels/argmin.h explains the method. */
#ifndef CTOPK_CORE_CHUNK_H
#define CTOPK_CORE_CHUNK_H

#include "base.h"

enum {
    /* A slot holds the number of a block, so there are as many as a signed byte can number, with
     * its greatest value left over to mean none. */
    CHUNK_BLOCKS = 127,
    /* The reduction of 8-byte slots, and the bet on doubles, cost more for each chunk. Longer
     * chunks spread that cost, but waste more work when a bet is lost. */
    WIDE_CHUNK_BLOCKS = 512,
    /* The bet on doubles reads its winning block twice, which a shorter lane does not repay. */
    HALVES_LEAST_N = 640,
};

/* The blocks of a lane that start at the indices in [begin, end). No block starts after `last`: the
 * lane's last block is moved back to there, and so overlaps the one before. */
struct chunk {
    const char *x;       /* the lane's first element */
    ptrdiff_t step;      /* the width, or its negative */
    const uint8_t *mask; /* contiguous, or NULL */
    size_t begin, end, last;
    ptrdiff_t ahead; /* bytes from what is read to what should be prefetched */
};

/* The lowest address of the `count` elements from an index on, whichever way the lane runs. */
FORCE_INLINE const char *lowest_of(const struct chunk *chunk, size_t index, size_t count) {
    return chunk->x + (ptrdiff_t)(index + (chunk->step < 0 ? count - 1 : 0)) * chunk->step;
}

/* What stands for an element while a chunk is searched. */
enum comparand {
    BY_KEYS,        /* its key, which is always right */
    BY_MASKED_KEYS, /* the same, but the worst key if the mask hides it */
    BY_BITS         /* its own bits, some of them flipped, which takes half the work */
};

/* Each format has at most one kind of bet. bet_for() in kernels/argmin.h says which. */
enum chunk_bet { NO_BET, BET_ON_SIGN, BET_ON_HALVES };

/* The best exact key of a chunk, and the index at which the first block that has it starts. */
struct lead {
    int64_t key;
    size_t block;
};

#endif
