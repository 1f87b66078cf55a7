/* What quantiles/ tells the kernels that find the keys of some ranks: kernels/fences.h, picks.h and
 * stack.h. A rank counts from 0. A lane's *competitors* are the elements that have a rank, which
 * leaves out hidden ones and NaNs that are omitted. */
#ifndef CTOPK_CORE_RANKS_H
#define CTOPK_CORE_RANKS_H

#include "order.h"

enum nan_rule {
    NAN_COMPETES, /* NaN has a rank like any element, or the dtype has no NaN */
    NAN_OMITTED,  /* NaN has no rank */
    NAN_SPOILS    /* a lane that has one counts as empty */
};

/* What is asked of each lane: its k-th element, or else the neighbours of some fractions. */
struct question {
    size_t k;                /* counts from 1; zero if fractions are asked for */
    const double *fractions; /* rising */
    size_t count;            /* of the fractions; 1 for a k */
    enum nan_rule nan;
    /* Makes keys of what the kernels read. Elements of 1 or 2 bytes have been widened to keys
     * beforehand, and for them it changes nothing. */
    struct order order;
    /* Whether to make exact keys. The k-th element needs them, since equal elements rank by index.
     * Fractions take loose keys, from which the sign of a zero can be recovered. */
    bool merges_keys;
    /* All keys from this one on are equal. Hidden elements have such keys, and so do NaNs that do
     * not compete. */
    int64_t top;
    int64_t nothing; /* the key that an empty lane gives for its neighbours */
};

/* The number of competitors, if `shown` elements pass the mask and `lower` of those have keys below
 * the top. */
FORCE_INLINE size_t count_competitors(const struct question *q, size_t shown, size_t lower) {
    if (q->nan == NAN_COMPETES) return shown;
    return q->nan == NAN_OMITTED || lower == shown ? lower : 0;
}

struct neighbours {
    size_t lower, upper;
};

/* A fraction, give or take what rounding does to one such as 0.29 or 1 - 0.95. Going through memory
 * rounds each step, here and below, to a double, even on a CPU with wider registers. */
struct margin {
    double less, more;
};

FORCE_INLINE struct margin margin_of(double fraction) {
    const double slack = fraction > 0x1p-50 ? 0x1p-51 : 0; /* only zero stands at zero */
    const volatile double less = fraction - slack, more = fraction + slack;
    return (struct margin){less, more};
}

/* The ranks on either side of fraction * (competitors - 1), for one competitor or more. They are
 * the same if that is a whole number within the margin. */
FORCE_INLINE struct neighbours neighbours_of(struct margin fraction, size_t competitors) {
    const double span = (double)(ptrdiff_t)(competitors - 1);
    const volatile double high = fraction.more * span, low = fraction.less * span;
    const size_t upper = (size_t)(ptrdiff_t)low + (low > 0);
    const struct neighbours ranks = {min_size((size_t)(ptrdiff_t)high, upper), upper};
    return ranks;
}

/* Contiguous elements of one lane. */
struct stretch {
    const char *x;
    const uint8_t *mask; /* contiguous too, or NULL */
    size_t length;
    ptrdiff_t ahead; /* from what is read to what should be prefetched */
};

/* The most elements that a pass takes in one step: four of the widest vectors, of 4-byte slots. */
enum { MOST_STEP_LENGTH = 32 };

/* Room for a padded copy of the elements that do not fill a step. */
struct last_step {
    char x[MOST_STEP_LENGTH * 4];
    uint8_t mask[MOST_STEP_LENGTH];
};

/* Enough for the 18 with which quantiles/search.h splits a range, or for several brackets. Each
 * takes a bit of `edges`, and costs a pass one comparison for each vector. */
enum { MOST_FENCES = 24 };

/* Rising keys that divide a lane. A pass counts the keys below each fence. Some fences are *edges*,
 * where keeping starts or stops: the pass keeps the keys that are below an odd number of edges.
 * With edges at 20 and 30, and a plain fence at 90:
 *
 *     keys     7 12 | 20 24 29 | 30 55 | 90 95       below = {2, 5, 7}
 *                   \-- kept --/ */
struct fences {
    size_t count;
    uint32_t edges; /* bit i is set if fence i is an edge */
    /* So few keys are kept that a step seldom has two in the same slot of its vectors. */
    bool keeps_few;
    int64_t at[MOST_FENCES];
    size_t below[MOST_FENCES], shown; /* a pass adds to these; `shown` counts unhidden elements */
};

/* The usual layouts of fences each have a loop of their own. */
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
    /* How many lower ranks have the same key. If a later pick has the very next rank, this may be
     * left at 0. */
    size_t ties;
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
    /* The results, as wide as keys. `numbers` is one row. For a k it has the index of each lane's
     * k-th element, or n if there is none, and for fractions the number of competitors.
     * `neighbours` has two rows for each fraction, the lower and the upper. */
    char *numbers, *neighbours;
};

#endif
