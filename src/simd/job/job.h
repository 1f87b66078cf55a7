/* A job is one call, once its arguments are checked: the operands, the order, and a plan. */
#ifndef CTOPK_JOB_JOB_H
#define CTOPK_JOB_JOB_H

#include "plan.h"

/* A dimension other than the axis. */
struct dim {
    size_t size;
    ptrdiff_t step[OPERANDS]; /* in bytes */
    size_t number_step;       /* see number_lanes(); it wraps round where it is negative */
};

struct job {
    const struct kernels *kernels;
    struct order order;
    ctopk_options options;
    bool sorted;    /* asked for, or needed to merge pieces or to find sentinels */
    bool omits_nan; /* it is ranked last, and dropped from the results */
    ctopk_mask mask;
    bool hides_whole_lanes; /* the mask does no more than that, so the routes can ignore it */
    struct tile whole;      /* the first lane, with all that lanes have in common */
    size_t lanes, ndim;
    struct plan plan;
    struct dim dims[CTOPK_MAX_DIMS];
};

FORCE_INLINE bool is_masked(const struct job *job) {
    return (job->mask.where && !job->hides_whole_lanes) || job->mask.exclude_offsets;
}

/* Input of this many bytes in all is taken to come from beyond the cache. */
enum { UNCACHED_BYTES = 16 << 20 };

FORCE_INLINE bool is_uncached(const struct job *job) {
    return multiply_sizes(multiply_sizes(job->lanes, job->whole.n), job->order.width) >
           UNCACHED_BYTES;
}

FORCE_INLINE bool has_vectors(const struct job *job) { return job->kernels->vector_bytes > 4; }

/* As many as a vector has 4-byte slots. */
FORCE_INLINE size_t gang_lanes(const struct job *job) { return job->kernels->vector_bytes / 4; }

FORCE_INLINE bool has_work(const struct job *job) { return job->lanes && job->whole.k; }

#endif
