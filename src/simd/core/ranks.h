/* What the driver tells the kernels that find the keys of some ranks. A rank counts from 0. */
#ifndef CTOPK_CORE_RANKS_H
#define CTOPK_CORE_RANKS_H

#include "order.h"

enum nan_rule {
    NAN_COMPETES, /* or the dtype has none */
    NAN_OMITTED,
    NAN_SPOILS /* a lane that has one counts as empty */
};

/* What is asked of each lane: its k-th element, or else the neighbours of some fractions. */
struct question {
    size_t k;                /* zero for fractions */
    const double *fractions; /* rising */
    size_t count;            /* of those; 1 for a k */
    enum nan_rule nan;
    /* Makes keys of what the kernels read, which for narrow elements are keys already. */
    struct order order;
    /* The k-th needs exact keys. Fractions take loose ones, which give back the sign of a zero. */
    bool merges_keys;
    int64_t top;     /* all keys from this one on are equal, and a hidden element's is among them */
    int64_t nothing; /* the key of an empty lane's neighbours */
};

/* `shown` elements pass the mask, and `lower` of those have keys below the top. */
FORCE_INLINE size_t count_competitors(const struct question *q, size_t shown, size_t lower) {
    if (q->nan == NAN_COMPETES) return shown;
    return q->nan == NAN_OMITTED || lower == shown ? lower : 0;
}

struct neighbours {
    size_t lower, upper;
};

/* The ranks next to a fraction of one or more competitors. */
FORCE_INLINE struct neighbours neighbours_of(double fraction, size_t competitors) {
    /* In memory, it is rounded to a double on every CPU. */
    const volatile double rounded = fraction * (double)(ptrdiff_t)(competitors - 1);
    const double position = rounded;
    const ptrdiff_t lower = (ptrdiff_t)position;
    const struct neighbours ranks = {(size_t)lower, (size_t)lower + (position > (double)lower)};
    return ranks;
}

/* Contiguous elements of one lane. */
struct stretch {
    const char *x;
    const uint8_t *mask; /* contiguous too, or NULL */
    size_t length;
    ptrdiff_t ahead; /* from what is read to what should be prefetched */
};

/* The most elements that a pass takes in one step. */
enum { MOST_STEP_LENGTH = 32 };

struct last_step {
    char x[MOST_STEP_LENGTH * 4];
    uint8_t mask[MOST_STEP_LENGTH];
};

enum { MOST_FENCES = 24 };

/* Rising keys that divide a lane. A pass counts the keys below each, and keeps those that are below
 * an odd number of the `edges`. With edges at 20 and 30, and a plain fence at 90:
 *
 *     keys     7 12 | 20 24 29 | 30 55 | 90 95       below = {2, 5, 7}
 *                   \-- kept --/ */
struct fences {
    size_t count;
    uint32_t edges; /* a bit for each fence */
    bool keeps_few; /* so few that a step seldom has two in the same slot of its vectors */
    int64_t at[MOST_FENCES];
    size_t below[MOST_FENCES], shown; /* a pass adds to these */
};

/* The usual fences have a loop of their own. */
enum fence_layout {
    FENCES_TOP,            /* one edge */
    FENCES_BRACKET,        /* two edges, and one fence above them */
    FENCES_NARROW_BRACKET, /* the same, if it keeps few */
    FENCES_ANY
};

FORCE_INLINE enum fence_layout layout_of_fences(const struct fences *f) {
    if (f->count == 1 && f->edges == 1) return FENCES_TOP;
    if (f->count != 3 || f->edges != 3) return FENCES_ANY;
    return f->keeps_few ? FENCES_NARROW_BRACKET : FENCES_BRACKET;
}

/* A rank among some keys, and what is found there. */
struct pick {
    size_t rank;
    int64_t key;
    size_t ties; /* the lower ranks that have the same key; it may be 0 if a later pick is next */
};

/* Short lanes that lie side by side, and the room to sort a vector of them. */
struct stack {
    const char *x;       /* a row for each element of a lane */
    ptrdiff_t along;     /* bytes from one of those to the next */
    const uint8_t *mask; /* rows too, or NULL */
    size_t lanes, n;
    size_t pitch; /* entries from one row to the next, in the mask and in the results */
    /* What to prefetch while it is sorted: where, and the bytes for each row and each lane. */
    uintptr_t next;
    size_t next_row, next_lane;
    char *sorted; /* network_size(n) vectors */
    /* The results, as wide as keys. One row has the index of the k-th, or n if there is none, or
     * else the number of competitors. For each fraction, two rows have its neighbours. */
    char *numbers, *neighbours;
};

#endif
