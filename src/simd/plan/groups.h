/* Plans how many workers sort elements into the buckets of their groups. */
#ifndef CTOPK_PLAN_GROUPS_H
#define CTOPK_PLAN_GROUPS_H

#include "threads.h"

enum {
    BUCKET_WORK = 8, /* cycles for an element */
    /* Each worker counts the groups by itself, so it needs this many elements for each. */
    ELEMENTS_PER_COUNT = 4,
};

static size_t plan_buckets(const ctopk_options *options, size_t n, size_t groups) {
    const size_t most = n / max_size(groups, 1) / ELEMENTS_PER_COUNT;
    return max_size(min_size(plan_workers(options, (double)n * (double)BUCKET_WORK), most), 1);
}

#endif
