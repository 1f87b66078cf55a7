/* Plans a job of groups: heaps or buckets, and how many workers. */
#ifndef CTOPK_PLAN_GROUPS_H
#define CTOPK_PLAN_GROUPS_H

#include "threads.h"

enum {
    /* Up to this length a heap is kept wholly in order, worst first. Sliding a record into place
     * mispredicts one branch, as sifting does, but takes less work and leaves nothing to sort. */
    SLIDE_MOST = 24,
    /* Heaps win if each of their records has as many elements as it takes steps to place. A step is
     * this many places of a slide. A level of a sift, with the sort after it, is this many
     * steps. */
    SLIDES_PER_STEP = 3,
    SIFT_COST = 6,
    /* Cycles for an element that is tested against a threshold, and for one put in a bucket. */
    FILTER_WORK = 4,
    BUCKET_WORK = 8,
    /* Each worker has heaps or counts of its own, so it needs this many elements for each entry. */
    ELEMENTS_PER_ENTRY = 4,
};

enum group_method {
    GROUP_HEAPS,  /* one pass, with a heap for each group */
    GROUP_BUCKETS /* a counting sort turns the groups into segments */
};

struct group_plan {
    enum group_method method;
    size_t length; /* of each heap */
    size_t workers;
};

/* For n elements in `count` groups, each of which wants `wanted` candidates. Of a group's m
 * elements about k (1 + ln(m / k)) enter its heap, each at a cost that grows with k. A bucket takes
 * all m. */
static struct group_plan plan_groups(const ctopk_options *options, size_t n, size_t count,
                                     size_t wanted) {
    const size_t length = count ? max_size(wanted, 1) : 1;
    const size_t records = multiply_sizes(max_size(count, 1), length);
    const size_t steps =
        length > SLIDE_MOST ? bit_length(length) * SIFT_COST : divide_up(length, SLIDES_PER_STEP);
    const size_t cost = multiply_sizes(records, options->kind == CTOPK_KIND_HEAP ? 1 : steps);
    const bool by_heaps =
        !count || (options->kind <= CTOPK_KIND_HEAP && n <= CTOPK_PIECE_LENGTH && cost <= n);
    TRACE(shortcut, by_heaps ? SHORTCUT_GROUP_HEAPS : SHORTCUT_GROUP_BUCKETS);
    const double work = (double)n * (by_heaps ? FILTER_WORK : BUCKET_WORK);
    const size_t most = n / (by_heaps ? records : count) / ELEMENTS_PER_ENTRY;
    const struct group_plan plan = {by_heaps ? GROUP_HEAPS : GROUP_BUCKETS, length,
                                    max_size(min_size(plan_workers(options, work), most), 1)};
    return plan;
}

#endif
