/* Plans a query: the sizes of its steps, the sample for its bound, and heaps or buckets. */
#ifndef CTOPK_PLAN_ROWS_H
#define CTOPK_PLAN_ROWS_H

#include "threads.h"

/* A test build takes the second size, so that a few hundred rows reach every path. */
#ifdef CTOPK_SHORT_STEPS
#define ROW_STEP(usual, small) small
#else
#define ROW_STEP(usual, small) usual
#endif

enum {
    /* Rows that are read at once. Their digits, labels and groups stay in the L1 cache, and
     * the nested steps that hold them fit Python's smallest stack, of 32 KiB. */
    ROW_BLOCK = ROW_STEP(256, 64),
    /* Rows that a worker takes at once: enough for memory to stream, and whole strips. */
    STRETCH = ROW_STEP(16384, 128),
    /* The same for rows that are read at random. */
    SHORT_STRETCH = ROW_STEP(2048, 64),
    /* Ranking up to this many rows takes less time than finding a bound for them. */
    FEW_ROWS = ROW_STEP(2048, 16),
    /* A sample has this many rows more than it should need, for when it should need none. */
    SPARE_RANKS = ROW_STEP(6, 1),
    /* If one row in so many is undecided, comparing all with vectors beats gathering those. */
    DENSE_ROWS = 24,
    /* A branch that only one row in so many takes costs less than collecting bits. */
    ROWS_FOR_A_BRANCH = 48,
    /* Runs of a group's rows are taken whole if they are this long, and this many times k. */
    LEAST_GROUP_RUN = ROW_STEP(16, 4),
    RUN_FOR_A_RESULT = ROW_STEP(4, 1),
    /* A worker ranks the runs that start in a slice. All workers together rank the long ones. */
    SLICE = ROW_STEP(8192, 16),
    LONG_RUN = 4 * SLICE,
    /* The least and most rows that a worker lists for the heaps before all stop to offer them. */
    LEAST_OFFERS = ROW_STEP(4096, 16),
    MOST_OFFERS = ROW_STEP(65536, 64),
    /* Heaps stop setting ties aside once one row in so many ties with its group's threshold. */
    ROWS_FOR_A_TIE = 6,
    /* Up to this length a heap is kept wholly in order, worst first. Sliding a record into place
     * mispredicts one branch, as sifting does, but takes less work and leaves nothing to sort. */
    SLIDE_MOST = 24,
    /* Heaps win if each of their records has as many rows as it takes steps to place. A step is
     * this many places of a slide. A level of a sift, with the sort after it, is this many steps.
     */
    SLIDES_PER_STEP = 3,
    SIFT_COST = 6,
    WIDE_KEY_BYTES = 64, /* a text or a wide integer takes as long to compare as a scan of these */
    /* Cycles for a row that is copied, tested against its group's threshold, offered to a heap, or
     * ranked. */
    COPY_WORK = 2,
    FILTER_WORK = 6,
    OFFER_WORK = 60,
    RANK_WORK = 40,
};

/* The row of a sample, one from each `step` rows, that at least k rows are to reach. */
struct guess {
    size_t step, rank; /* the rank counts from 1, and is zero if no bound would pay */
};

/* About step * rank rows reach the bound, and the sample has n / step, so the two cost least near
 * step = sqrt(n / SPARE_RANKS). It has about k / step of the best k, and a guess goes four standard
 * deviations further down. The k-th of a sample is `sure` to do, at best for step = sqrt(n / k). */
static struct guess guess_bound(size_t n, size_t k, bool sure) {
    struct guess guess = {root_of((double)n / (double)(sure ? k : min_size(k, SPARE_RANKS)), 2), k};
    const size_t share = k / guess.step;
    if (!sure)
        guess.rank = min_size(
            share + root_of(16.0 * (double)k / (double)guess.step, 2) + SPARE_RANKS - 1, k);
    if (n <= FEW_ROWS || guess.rank > n / guess.step / 2) guess.rank = 0;
    return guess;
}

/* The most groups for which heaps of k beat buckets. Of a group's m rows about k (1 + ln(m / k))
 * enter its heap, each at a cost that grows with k. A bucket takes all m. */
static size_t most_heaps(const ctopk_options *options, size_t n, size_t k) {
    const size_t steps = k > SLIDE_MOST ? bit_length(k) * SIFT_COST : divide_up(k, SLIDES_PER_STEP);
    if (options->kind > CTOPK_KIND_HEAP || n > CTOPK_PIECE_LENGTH || !k) return 0;
    return n / k / (options->kind == CTOPK_KIND_HEAP ? 1 : steps);
}

#endif
