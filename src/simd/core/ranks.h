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
    BY_WIDTH_OR_KEY(o->width, note_neighbours_as, o, s, fraction, column, lower, upper);
}

/* Contiguous elements of one lane. */
struct stretch {
    const char *x;
    const uint8_t *mask; /* contiguous too, or NULL */
    size_t length;
    ptrdiff_t ahead; /* from what is read to what should be prefetched */
};

/* The most that a pass takes in one step: four of the widest vectors. */
enum { MOST_STEP_BYTES = 256 };

/* Up to that many zero bytes, and then as many that are all ones. */
FORCE_INLINE const uint8_t *ones_after(size_t zeros) {
#define FOUR(x) x, x, x, x
    static const uint64_t words[] = {FOUR(FOUR(0)), FOUR(FOUR(0)), FOUR(FOUR(UINT64_MAX)),
                                     FOUR(FOUR(UINT64_MAX))};
#undef FOUR
    _Static_assert(sizeof words == 2 * MOST_STEP_BYTES, "each half is a step");
    return (const uint8_t *)words + MOST_STEP_BYTES - zeros;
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

#endif
