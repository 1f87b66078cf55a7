/* What the driver tells the kernels that give each lane a slot of a vector. They take a *gang* of
 * lanes at a time, as many as a vector has 4-byte slots. A row is one entry for each of them. */
#ifndef CTOPK_CORE_SLOTS_H
#define CTOPK_CORE_SLOTS_H

#include "bet.h"
#include "sorter.h"

enum {
    DIRECT_MAX_K = 4,   /* the keys and indices of more places would not stay in registers */
    ADJACENT_MAX_K = 5, /* adjacent lanes of 4-byte keys need fewer registers besides */
    TURNED_ROWS = 4,    /* contiguous lanes become rows this many elements at a time */
    REGISTER_ROWS = 8,  /* rows that are sorted in registers */
    FOLDED_ROWS = 4,    /* each is a stream of reads, and all may share one set of the cache */
    MOST_BLOCKS = 64,   /* of a tournament: a bit for each */
    WRITE_AHEAD = 4096, /* bytes of an output to prefetch */
    LEADERS_MAX_K = 32,
};

/* At least a gang of lanes, or for kernels/direct.h a vector, of 4 or 8-byte elements. Steps are
 * in bytes. */
struct lanes {
    const char *x;
    size_t count, n;
    ptrdiff_t along, across;
    ptrdiff_t ahead; /* from what is read to what should be prefetched */
};

/* Prefetches contiguous lanes one after another, a little at a time. */
struct trickle {
    uintptr_t at;
    ptrdiff_t left;     /* bytes of the lane */
    size_t length, gap; /* of each lane, and from its end to the next */
};

FORCE_INLINE struct trickle start_trickle(const char *x, ptrdiff_t ahead, ptrdiff_t across,
                                          size_t length) {
    const size_t gap = (size_t)across - length;
    const struct trickle t = {(uintptr_t)x + (uintptr_t)ahead,
                              gap ? (ptrdiff_t)length : PTRDIFF_MAX, length, gap};
    return t;
}

FORCE_INLINE void trickle(struct trickle *t, size_t bytes) {
    prefetch_bytes((const void *)t->at, 0, bytes);
    t->at += bytes;
    if ((t->left -= (ptrdiff_t)bytes) <= 0) t->at += t->gap, t->left += (ptrdiff_t)t->length;
}

/* The same, in shares of any size. */
struct rest {
    struct trickle trickle;
    ptrdiff_t owed;
};

FORCE_INLINE void prefetch_rest(struct rest *rest, size_t bytes) {
    for (rest->owed += (ptrdiff_t)bytes; rest->owed > 0; rest->owed -= 4 * CACHE_LINE)
        trickle(&rest->trickle, 4 * CACHE_LINE);
}

/* Where the chosen indices of some lanes go, best first. One of the steps is 1. */
struct places {
    uint32_t *at;
    size_t lane_step, rank_step;
};

/* Where a kernel puts its results. */
enum destination {
    TO_RANKING,        /* into a ranking, from which the driver writes the outputs */
    TO_ADJACENT_LANES, /* into outputs whose lanes lie side by side */
    TO_DENSE_LANES     /* into outputs whose lanes lie end to end */
};

struct outputs {
    enum destination destination;
    struct places ranking;
    char *values, *indices;
    ptrdiff_t value_along, index_along;
};

/* For kernels/direct.h: the same lanes again, `count` times in all, at these distances. */
struct layers {
    size_t count;
    ptrdiff_t x, values, indices;
};

/* What kernels/leaders.h keeps of a block for each gang: a row of each, as wide as the keys. */
enum leader_field { LEADER_KEY, RUNNER_UP_KEY, LEADER_INDEX, LEADER_FIELDS };

/* The bet that the network will leave few lanes of a gang to be sorted by themselves. After each
 * loss it changes between keys as they are and keys whose outliers are drawn in. */
struct network_bet {
    struct bet bet;
    bool clamps;
};

/* The scratch of kernels/columns.h, for up to some number of rows. */
struct columns {
    char *keys;
    uint32_t *words;
    char *ranked; /* the keys of the best k rows, in their order */
    /* For a lane that has to be sorted by itself. */
    struct records records;
    char *spare;
    const struct sorter *sorter;
    struct network_bet *network;
};

/* The blocks of kernels/gang_minima.h. */
struct blocks {
    size_t count, length;
    char *minima; /* a row for each, padded to a multiple of REGISTER_ROWS */
};

/* The sizes and scratch of kernels/tournament.h. */
struct tournament {
    size_t k;
    struct blocks blocks;
    struct bet *bet;
    /* For each lane of a gang, `pitch` apart: the elements in the second round, and their indices.
     */
    char *finalists;
    uint32_t *indices;
    size_t pitch;
    const struct columns *columns;
};

/* The first k of `count` rows are found by sorting runs of this many. */
FORCE_INLINE size_t network_run(size_t count, size_t k) {
    return network_size(count) < 2 * network_size(k) ? network_size(count) : network_size(k);
}

#endif
