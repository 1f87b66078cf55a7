/* What the routes tell the kernels that give each lane a slot of a vector.
 *
 * A *lane* is the n elements along the axis, and a *slot* is one place in a vector. These kernels
 * take a *gang* of lanes at a time, as many as a vector has 4-byte slots. A *row* has one entry for
 * each lane of the gang, so it is one vector of 4-byte keys or two of 8-byte keys. A *column* is
 * one lane's entries in all the rows. With a gang of four:
 *
 *             lane a  lane b  lane c  lane d
 *     row 0     a0      b0      c0      d0
 *     row 1     a1      b1      c1      d1
 *
 * The minimum of two rows then makes one comparison for every lane, and no data crosses slots.
 * Lanes are *adjacent* if their rows lie like this in memory already. They are *contiguous* if each
 * lane's own elements follow one another, and then they are transposed as they are read. */
#ifndef CTOPK_CORE_SLOTS_H
#define CTOPK_CORE_SLOTS_H

#include "bet.h"
#include "sorter.h"

enum {
    DIRECT_MAX_K = 4,    /* the keys and indices of more places would not stay in registers */
    ADJACENT_MAX_K = 5,  /* adjacent lanes of 4-byte keys need fewer registers for other things */
    CONTEST_VECTORS = 4, /* of lanes, whose keys and indices kernels/contest.h has in registers */
    CONTEST_AHEAD = 256, /* bytes along a row that it prefetches */
    TRANSPOSED_ROWS = 4, /* rows that are transposed at once: 16 bytes of a 4-byte lane */
    REGISTER_ROWS = 8,   /* rows that sort_registers() sorts without touching memory */
    FOLDED_ROWS = 4,     /* rows that kernels/leaders.h reads at once; see fold_rows() */
    MOST_BLOCKS = 64,    /* a tournament keeps a bit for each block in a uint64_t */
    WRITE_AHEAD = 4096,  /* bytes from what is written to what is prefetched */
    LEADERS_MAX_K = 32,  /* routes/leaders.h keeps a lane's best k in a local array */
};

/* `count` lanes of n elements, of 4 or 8 bytes each. They must fill a gang, or for kernels/direct.h
 * one vector. */
struct lanes {
    const char *x;
    size_t count, n;
    ptrdiff_t along, across; /* bytes to a lane's next element, and to the next lane */
    ptrdiff_t ahead;         /* bytes from what is read to what should be prefetched */
};

/* Prefetches contiguous lanes in memory order, a little at a time. A kernel reads all the lanes of
 * a gang at once, but this fetches a later gang as one stream. Lanes with no gap count as one. */
struct trickle {
    uintptr_t at;
    ptrdiff_t left;     /* bytes that remain of this lane */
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

/* A trickle that takes requests of any size. It prefetches four cache lines at a time, so that its
 * inner loop has a fixed length, and carries the difference over in `owed`. */
struct paced_trickle {
    struct trickle trickle;
    ptrdiff_t owed;
};

FORCE_INLINE void prefetch_rest(struct paced_trickle *rest, size_t bytes) {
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
    TO_RANKING,        /* into `places`, from which io/emit.h writes the outputs */
    TO_ADJACENT_LANES, /* into outputs whose lanes lie side by side */
    TO_DENSE_LANES     /* into outputs whose lanes lie end to end */
};

struct outputs {
    enum destination destination;
    struct places ranking;
    char *values, *indices;
    ptrdiff_t value_along, index_along;
};

/* For kernels/direct.h: `count` sets of lanes with the same shape, which one call takes together.
 * The other fields are the bytes from one set to the next, in the input and in each output. */
struct layers {
    size_t count;
    ptrdiff_t x, values, indices;
};

/* What kernels/leaders.h keeps of a block for each gang: a row of each, as wide as the keys. */
enum leader_field { LEADER_KEY, RUNNER_UP_KEY, LEADER_INDEX, LEADER_FIELDS };

/* The bet, in a full sort, that the network of kernels/columns.h will leave little to settle. Each
 * loss switches between making words from the keys as they are and from clamped keys. A
 * selection always takes the network, and bets on `clamping` when its columns are crowded. */
struct network_bet {
    struct bet bet, clamping;
    bool clamps;
};

/* The scratch of kernels/columns.h, for up to some number of rows. */
struct columns {
    char *keys;      /* the rows to rank, as centred keys */
    uint32_t *words; /* a row for each of those, and padding; in the end, the result */
    char *ranked;    /* the keys of the best k rows in their order, or all the clamped keys */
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
    /* For each lane of a gang, `pitch` entries apart: the elements that reach the second round, and
     * their indices. */
    char *finalists;
    uint32_t *indices;
    size_t pitch;
    const struct columns *columns;
};

/* The network finds the first k of `count` rows by sorting runs of this many rows, and merging each
 * into the first. If there would not be two whole runs, it sorts all the rows as one. */
FORCE_INLINE size_t network_run(size_t count, size_t k) {
    return network_size(count) < 2 * network_size(k) ? network_size(count) : network_size(k);
}

#endif
