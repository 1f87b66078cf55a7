/* Plans the routes with pools, once their tiles and threads are settled: how lanes are read, their
 * method, and the sizes of the stage and the pools. */
#ifndef CTOPK_PLAN_POOLS_H
#define CTOPK_PLAN_POOLS_H

#include "../job/walk.h"
#include "lane.h"
#include "threads.h"

enum {
    /* The records of all lanes in a tile should stay in the L2 cache. */
    POOL_BYTES = 1 << 20,
    /* So should a copy of lanes that are not contiguous. */
    COPY_BYTES = 1 << 17,
    /* A batch of short lanes should stay in the L1 cache. */
    BATCH_BYTES = 8192,
};

/* An odd number of cache lines, so that pools spread over the sets of the cache. */
static size_t pool_pitch(size_t records) { return (round_up(records, 16) + RECORD_SLACK) | 16; }

/* A panel's scan adds records singly, so its pools need no slack but what follows the last. */
static size_t tight_pitch(size_t records) { return round_up(records + 1, 16) | 16; }

static size_t pools_that_fit(const struct job *job, size_t pitch) {
    return POOL_BYTES / (job->order.key_width + 4) / pitch;
}

/* Short lanes are copied if that gives them the methods for contiguous, unmasked ones. A contiguous
 * lane that is long enough for block minima or a scan has no need to be: those take a mask. */
static enum reading plan_reading(const struct job *job, size_t n, size_t k) {
    const size_t w = job->order.width;
    const bool may_copy = job->plan.route == ROUTE_LANES && !job->plan.split && !job->plan.ragged;
    if (goes_by_rows(&job->plan)) return READ_STAGED;
    if (may_copy && suits_argmin(job, READ_IN_PLACE, n, k)) return READ_IN_PLACE;
    if (!is_contiguous(&job->whole.view[SOURCE], w))
        return may_copy && n <= COPY_BYTES / w ? READ_COPY : READ_STAGED;
    return may_copy && is_masked(job) && n <= SIEVE_BYTES / w ? READ_COPY : READ_IN_PLACE;
}

static void plan_staging(struct job *job, size_t n) {
    struct plan *plan = &job->plan;
    const size_t w = job->order.width;
    const bool has_pools = plan->lane.method != METHOD_ARGMIN;
    plan->batch = has_pools ? plan->pools : RECORD_SLACK;
    plan->sentinels = is_masked(job) && (plan->reading == READ_COPY ||
                                         plan->lane.method == METHOD_LOAD || !has_pools);
    job->sorted |= plan->sentinels;
    plan->stage_length = goes_by_rows(plan) ? STAGE : min_size(n, STAGE);
    /* All that is then staged is what is left of a lane after its last strip. */
    if (plan->reading == READ_IN_PLACE && !is_masked(job)) plan->stage_length = STRIP;
    if (plan->reading != READ_COPY) return;
    plan->batch =
        max_size(min_size(plan->batch, (has_pools ? COPY_BYTES : BATCH_BYTES) / w / n), 1);
    plan->stage_length = plan->batch * n;
}

/* For lanes of n and k. If `ragged`, the scratch is also enough for any method of a smaller n or
 * k. */
static void plan_pools(struct job *job, size_t n, size_t k, bool ragged) {
    struct plan *plan = &job->plan;
    plan->ragged = ragged;
    plan->reading = plan_reading(job, n, k);
    plan_candidates(job, plan->reading, n, k, &plan->lane);
    plan_staging(job, n);
    plan->most_sieved = plan->lane.method == METHOD_SIEVE || (ragged && has_vectors(job))
                            ? min_size(n, SIEVE_BYTES / job->order.width)
                            : 0;
    plan->most_by_blocks =
        plan->lane.method == METHOD_BLOCK_MINIMA || (ragged && n >= block_length(job->order.width))
            ? min_size(n, BY_BLOCKS_MOST_BYTES / job->order.width)
            : 0;
    plan->share = plan->split ? round_up(divide_up(n, plan->workers), STRIP) : n;
    plan->region =
        min_size(plan->share, ragged ? plan_ragged_capacity(job, n, k) : plan->lane.capacity);
    if (plan->lane.divides_pool) plan->region = plan->lane.capacity / plan->workers + 1;
    const bool tight =
        plan->route == ROUTE_PANEL && !plan->split && plan->lane.method != METHOD_LOAD;
    plan->pitch = tight ? tight_pitch(plan->region)
                        : pool_pitch(plan->region) * (plan->split ? plan->workers : 1);
    plan_sorters(job, plan->lane.method == METHOD_LOAD ? n : min_size(n, 2 * k));
    if (ragged) return;
    struct tile batch;
    seek_tile(job, 0, &batch);
    batch.lanes = min_size(batch.lanes, plan->batch);
    plan_results(job, &batch, &plan->lane);
}

#endif
