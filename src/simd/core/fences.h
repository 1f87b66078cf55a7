/* What the search for a rank tells the passes of kernels/fences.h. */
#ifndef CTOPK_CORE_FENCES_H
#define CTOPK_CORE_FENCES_H

#include "ranks.h"

/* Room for a padded copy of the elements that do not fill a step. */
struct last_step {
    char x[MOST_STEP_BYTES];
    uint8_t mask[MOST_STEP_BYTES];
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

#endif
