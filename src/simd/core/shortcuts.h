/* The turns that a call takes outside its plan, mostly by what it finds in the data. Like the plan,
 * they change only its speed. Each is traced where it is taken, and tests/c/test_shortcuts.c has a
 * call for it. */
#ifndef CTOPK_CORE_SHORTCUTS_H
#define CTOPK_CORE_SHORTCUTS_H

enum shortcut {
    SHORTCUT_SMALL_CALL,   /* one short lane, with no tiles or arena */
    SHORTCUT_HIDDEN_LANES, /* a mask with one byte for each lane is applied to the results */

    /* Lanes in slots. */
    SHORTCUT_FETCHED_VALUES,   /* the direct route reads a zero or a NaN again */
    SHORTCUT_CONTEST_BET,      /* a contest has neither among its winners */
    SHORTCUT_HALVED_KEYS,      /* words are made of the upper halves of 8-byte keys */
    SHORTCUT_CLAMPED_ROWS,     /* or of keys whose outliers are drawn in */
    SHORTCUT_MONOTONIC_ROWS,   /* they are in order, or in reverse, and skip the network */
    SHORTCUT_BUBBLED_ROWS,     /* many undecided words are settled a row at a time */
    SHORTCUT_UNDECIDED_CUT,    /* the k-th word is settled against those after it */
    SHORTCUT_CROWDED_COLUMN,   /* a lane with too many undecided words is sorted by itself */
    SHORTCUT_LANES_IN_TURN,    /* long results are written one after another */
    SHORTCUT_GANG_BET,         /* a tournament won its bet on the sign */
    SHORTCUT_TIED_BLOCKS,      /* it dropped blocks that tie with the k-th */
    SHORTCUT_TREND,            /* its best block gives a closer threshold */
    SHORTCUT_RUNNERS_UP,       /* a leader's block is read again */
    SHORTCUT_DOUBT,            /* lanes whose packed words are in doubt are ranked exactly */
    SHORTCUT_PACKING_GIVEN_UP, /* after too many of those */

    /* One lane at a time. */
    SHORTCUT_LANE_BET,        /* argmin won its bet on the sign */
    SHORTCUT_HALVES_BET,      /* the same on the upper halves of doubles */
    SHORTCUT_FLIPPED_BITS,    /* it goes by the bits of integers */
    SHORTCUT_SIEVE_FLOOD,     /* the sieve stops taking ties */
    SHORTCUT_HELD_THRESHOLD,  /* an earlier result gives the threshold */
    SHORTCUT_SAFE_THRESHOLD,  /* too few passed the likely one, so a safe sample gives it */
    SHORTCUT_OVERFLOWED_PART, /* a share had too many of the best, so one worker scans on */
    SHORTCUT_ONE_LIMIT,       /* a filter won its bet that no NaN is negative */
    SHORTCUT_CLOSED_POOL,     /* a scan ends early, as nothing can be better */

    /* Copies. */
    SHORTCUT_TRANSPOSED_COPY, /* adjacent lanes, a square at a time */
    SHORTCUT_BACKWARD_COPY,   /* a reversed lane, a vector at a time */
    SHORTCUT_DOUBLE_COPY,     /* every other element */
    SHORTCUT_REPEATED_COPY,   /* a broadcast element */

    /* Selecting and sorting a pool. */
    SHORTCUT_SELECTED_FIRST,   /* introselect comes before the sort */
    SHORTCUT_ROUGH_RANK,       /* it stops at a pivot that is near enough */
    SHORTCUT_SELECTED_WORDS,   /* the sort selects among its words */
    SHORTCUT_SQUEEZED_GAP,     /* the radix leaves out most of an empty range */
    SHORTCUT_BINS_FOR_TIES,    /* a few values get a bin each */
    SHORTCUT_LUMPY,            /* clustered keys are split further before they become words */
    SHORTCUT_TIES_IN_ORDER,    /* undecided words turn out to need no settling */
    SHORTCUT_WORDS_FROM_PAIRS, /* a bucket's words need no radix of their own */
    SHORTCUT_MERGED_RUNS,      /* a nearly sorted lane is merged straight from the input */
    SHORTCUT_FALLING_RUNS,     /* from the back of its runs */
    SHORTCUT_PARALLEL_TALLY,   /* several workers share a tally */
    SHORTCUT_PARALLEL_SPLIT,   /* or a split of records */
    SHORTCUT_PARALLEL_PAIRS,   /* or one of pairs */
    SHORTCUT_SPARE_PAIRS,      /* which may go into scratch, if the output cannot take them */
    SHORTCUT_SORTED_PARTS,     /* each worker splits the records that its own scan found */
    SHORTCUT_DECODED_VALUES,   /* values are made from sorted keys */
    SHORTCUT_KEPT_VALUES,      /* and wait until lanes that interleave can be written together */

    /* Segments, groups and sampling. */
    SHORTCUT_SHORT_SEGMENTS, /* a queue of them goes into slots */
    SHORTCUT_EQUAL_SEGMENTS, /* as many of one length go there from where they lie */
    SHORTCUT_COPIED_SEGMENT, /* one that is masked or not contiguous is copied */
    SHORTCUT_GIANT_SEGMENT,  /* one is shared among threads */
    SHORTCUT_GROUP_BUCKETS,  /* a counting sort turns groups into segments */
    SHORTCUT_LOADED_LOGITS,  /* a whole lane becomes keys, and gives its best, in one pass */

    /* Queries. */
    SHORTCUT_BOUND,           /* a row of a sample rules out most others */
    SHORTCUT_SURE_BOUND,      /* it ruled out too many, so a larger sample gives another */
    SHORTCUT_DENSE_TIES,      /* so many rows tie with it that vectors compare the next key */
    SHORTCUT_LONG_RUNS,       /* all workers rank one digit of some runs together */
    SHORTCUT_GROUP_HEAPS,     /* a heap for each group */
    SHORTCUT_RUNS_OF_A_GROUP, /* its rows lie together, and give their own threshold */
    SHORTCUT_TIES_SET_ASIDE,  /* rows that tie with a heap's threshold follow it */
    SHORTCUT_HEAPS_GIVEN_UP,  /* there are too many of those, or too many groups */
    SHORTCUT_SHARED_QUERY,    /* a step has several workers */

    /* The Python package's labels. */
    SHORTCUT_PROBED_IDS,   /* integers are looked up where they lie */
    SHORTCUT_PROBED_VIEWS, /* and so are short texts */
    SHORTCUT_VIEW_MEMO     /* longer ones by where they point */
};

#endif
