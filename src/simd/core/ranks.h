/* What quantiles/ tells the kernels that find the keys of some ranks. A rank counts from 0. A
 * lane's *competitors* are the elements that have a rank, which leaves out hidden ones and NaNs
 * that are omitted. */
#ifndef CTOPK_CORE_RANKS_H
#define CTOPK_CORE_RANKS_H

#include "order.h"
#include "positions.h"
#include "sorter.h"

/* The turns that an inquiry takes by what it finds. */
enum rank_turn {
    RANK_TURN_STACK_IN_PLACE,  /* its lanes lie side by side and fill their vectors */
    RANK_TURN_STACK_BY_ROWS,   /* its rows collide in the cache, so they are fetched one by one */
    RANK_TURN_FEW_FRAMES,      /* it has so few rows that they are sorted in registers */
    RANK_TURN_UNMERGED_HALVES, /* its ranks are found without the network's last merge */
    RANK_TURN_SHARED_SAMPLE,   /* several workers take the sample */
    RANK_TURN_SKIPPED_BLOCKS,  /* the pool shows which block has the k-th element */
    RANK_TURN_SAMPLED_NAN,     /* the sample has a NaN that spoils the lane, so no pass is needed */
    RANK_TURN_TIED_ENDS,       /* the keys at a bracket's ends are counted, and not kept */
    RANK_TURN_MORE_BRACKETS,   /* they do not all fit one pass */
    RANK_TURN_SPLIT_RANGE,     /* a rank is outside the brackets, among too many keys to keep */
    RANK_TURN_MISSED,          /* or among few enough */
    /* Bisection of 8-byte keys. */
    RANK_TURN_CLOSE_KEYS,      /* their upper halves say too little, so other bits stand for them */
    RANK_TURN_TIED_SHORT_KEYS, /* those of two neighbours tie all the same */
    /* Histograms. */
    RANK_TURN_EXACT_BINS,    /* a bin has one key, so the counts are the answer */
    RANK_TURN_COPIED_COUNTS, /* many keys share a bin, so each stream has counts of its own */
    RANK_TURN_COMMON_KEY,    /* a wanted bin's most common key is not kept */
    RANK_TURN_MORE_BINS,     /* the wanted bins do not all fit one pass */
    RANK_TURN_CROWDED_BIN,   /* one does not fit the pool, so brackets take over */
    /* Windows and groups. */
    RANK_TURN_WINDOW_GAPS,     /* the windows of a sorted chunk differ in their competitors */
    RANK_TURN_PARTS_OF_GROUPS, /* rows go into parts with tags, by which each is then sorted */
    RANK_TURN_STACKED_GROUPS,  /* short groups get a slot each */
    RANK_TURN_BISECTED_GROUPS, /* longer ones are bisected */
    RANK_TURN_SELECTED_GROUPS  /* and the rest take introselect */
};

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
    struct method method;
    size_t least; /* a lane with fewer competitors counts as empty */
    enum nan_rule nan;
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
    const size_t count = q->nan == NAN_COMPETES ? shown : lower;
    return count >= q->least && (q->nan != NAN_SPOILS || lower == shown) ? count : 0;
}

/* The greatest key of w bytes that is no NaN without a rank. */
FORCE_INLINE int64_t last_competitor(const struct question *q, size_t w) {
    return q->nan == NAN_COMPETES ? int_max(w) : q->top - 1;
}

/* The top as load_keys() would give it in a range: of 8 bytes, its upper half. */
FORCE_INLINE int64_t short_top(const struct question *q) {
    return q->order.key_width == 8 ? q->top >> 32 : q->top;
}

/* The ranks that the question asks for by its i-th fraction, or by its k. */
NO_INLINE struct neighbours ranks_of(const struct question *q, size_t i, size_t competitors) {
    const struct neighbours kth = {q->k - 1, q->k - 1};
    return q->k ? kth : neighbours_of(q->method, q->fractions[i], competitors);
}

/* Scratch for the results of some lanes, with a column for each. */
struct sheet {
    char *neighbours; /* elements: a row of the lower and one of the upper, for each fraction */
    size_t pitch;     /* entries from one row to the next */
    /* For a k, the index of the k-th element, or n if there is none. For fractions, the number of
     * competitors. */
    int64_t *numbers;
};

FORCE_INLINE char *sheet_cell(size_t w, const struct sheet *s, size_t fraction, bool is_upper,
                              size_t column) {
    return s->neighbours + ((2 * fraction + is_upper) * s->pitch + column) * w;
}

FORCE_INLINE void note_neighbours_as(size_t w, const struct order *o, const struct sheet *s,
                                     size_t fraction, size_t column, int64_t lower, int64_t upper) {
    store_int(w, sheet_cell(w, s, fraction, false, column), element_of(o, lower));
    store_int(w, sheet_cell(w, s, fraction, true, column), element_of(o, upper));
}

/* Takes their keys. */
NO_INLINE void note_neighbours(const struct order *o, const struct sheet *s, size_t fraction,
                               size_t column, int64_t lower, int64_t upper) {
    BY_WIDTH(o->width, note_neighbours_as, o, s, fraction, column, lower, upper);
}

/* Contiguous elements of one lane. */
struct stretch {
    const char *x;
    const uint8_t *mask; /* contiguous too, or NULL */
    size_t length;
    ptrdiff_t ahead; /* from what is read to what should be prefetched */
};

/* The most that a pass takes in one step: four of the widest vectors. */
enum { MOST_STEP_BYTES = 128 };

/* Up to that many zero bytes, and then as many that are all ones. */
static const uint8_t *ones_after(size_t zeros) {
#define FOUR_TIMES(x) x, x, x, x
    static const uint64_t words[2 * MOST_STEP_BYTES / 8] = {[MOST_STEP_BYTES / 8] =
                                                                FOUR_TIMES(UINT64_MAX),
                                                            FOUR_TIMES(UINT64_MAX),
                                                            FOUR_TIMES(UINT64_MAX),
                                                            FOUR_TIMES(UINT64_MAX)};
#undef FOUR_TIMES
    return (const uint8_t *)words + MOST_STEP_BYTES - zeros;
}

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

/* A rank among some keys, and what is found there. */
struct pick {
    size_t rank;
    int64_t key;
    /* How many lower ranks have the same key. If a later pick has the very next rank, this may be
     * left at 0. */
    size_t ties;
};

enum { FEW_FRAMES = 5 }; /* these take half the comparators of the least network */

/* Short lanes that lie side by side, and the room to sort a vector of them. */
struct stack {
    const char *x;       /* a row for each element of a lane */
    ptrdiff_t along;     /* bytes from one of those to the next */
    const uint8_t *mask; /* rows too, or NULL */
    size_t lanes, n;
    size_t mask_pitch; /* bytes from one row of the mask to the next */
    /* What to prefetch while it is sorted: where, and the bytes for each row and each lane. */
    uintptr_t next;
    size_t next_row, next_lane;
    char *sorted; /* network_size(n) vectors, and one before them for what an empty lane gives */
    /* For each fraction and each number of competitors from 0 to `most_listed`, the rows that it
     * asks for, or all ones until a lane has needed them. */
    uint16_t *ranks;
    size_t most_listed;
};

/* The most lanes times fractions that kernels/bisection.h takes at once. It reads a lane's keys
 * in blocks of that many, the last of which is padded. */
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
