/* Plans a small call: one short lane, for which a whole plan and its scratch would take longer than
 * the work. routes/small.h takes it. */
#ifndef CTOPK_PLAN_SMALL_H
#define CTOPK_PLAN_SMALL_H

#include "lane.h"

/* Returns whether the job is such a call, and then fills in plan.lane alone. A call with a
 * workspace never is, so that one that is too small always fails. */
FORCE_INLINE bool plan_small_call(struct job *job) {
    const struct tile *lane = &job->whole;
    struct lane_plan *p = &job->plan.lane;
    if (job->lanes > 1 || lane->n > (lane->k <= MOST_COUNTED ? SMALL_N : SMALL_SORT_N) ||
        !has_vectors(job) || is_masked(job) ||
        !is_contiguous(&lane->view[SOURCE], job->order.width) ||
        job->options.kind != CTOPK_KIND_AUTO || job->options.workspace)
        return false;
    p->subsets = lane->k <= MOST_COUNTED ? plan_sieve(job, lane->n, lane->k) : 0;
    p->method = p->subsets ? METHOD_SIEVE : METHOD_LOAD;
    p->rough_k = rough_rank(lane->k);
    return true;
}

#endif
