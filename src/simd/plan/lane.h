/* Plans lanes that each get a pool: their method, and how their results are written. */
#ifndef CTOPK_PLAN_LANE_H
#define CTOPK_PLAN_LANE_H

#include "../job/job.h"
#include "sample.h"

/* The crossovers were measured on AVX2, with the `sweep` and `kinds` benchmarks. */

/* Loading every element, against filtering by a threshold. */
enum {
    /* Up to this length, finding a threshold costs more than it saves. */
    SHORT_LANE = 48,
    /* Nor does one pay once k is a third of n. */
    LOAD_FRACTION = 3,
    /* Except up to a half of a lane this long, whose records would not stay in the cache. That is
     * for unsorted results only: a sort of all the records can use any order that they have. */
    HALVED_LEAST_N = 1 << 21,
    /* In a panel it stops paying sooner, as survivors go to their pools one by one. But a cache
     * line's worth of longer lanes would not fit the L2 cache if they were loaded. */
    PANEL_LOAD_FRACTION = 14,
    PANEL_LOADED_MOST_N = 8192,
    /* A lane that is sorted whole anyway is loaded from a fifth, unless k is small enough for its
     * survivors to be ranked by counting. */
    SORTED_LOAD_FRACTION = 5,
    COUNTED_K = 20,
    /* A pool has room beyond 2k for a loose threshold's survivors. It grows with the lane, but only
     * to a limit, since a flood of ties fills it before it is stopped. A panel has hundreds. */
    ROOM_LEAST = 32,
    ROOM_FRACTION = 32,
    ROOM_MOST = 512,
    PANEL_ROOM_MOST = 64,
    /* Workers that split a lane each have room for all of k, as one share may hold all the best.
     * For a k above FETCHED_MOST and from this part of n, mapping so much fresh memory costs more
     * than a scan. They then divide one pool, and the first goes on alone if a part overflows. */
    DIVIDED_FRACTION = 16,
};

/* The other methods. */
enum {
    /* Argmin cannot be cancelled, and on a longer lane a scan is as fast. */
    ARGMIN_MOST_N = 1 << 22,
    /* Without vectors, inserting each better element beats a threshold up to this length. */
    PLAIN_MOST_N = 16384,
    /* The sieve needs the lane and its copy in the L1 cache, and its subsets to be few. */
    SIEVE_BYTES = 12288,
    SIEVE_MAX_K = 256,
    /* Block minima pay if they leave most blocks unread. That takes this many blocks for each of k,
     * and more for 8-byte keys, whose minima are slow. A shorter lane is better off in the sieve,
     * and in a longer one a sample costs next to nothing. */
    BLOCKS_PER_RESULT = 3,
    WIDE_BLOCKS_PER_RESULT = 8,
    BY_BLOCKS_LEAST_N = 1800,
    BY_BLOCKS_MOST_BYTES = 1 << 17,
};

/* Up to 32 subsets are ranked by counting, 8 at a time, so a small k takes the fewest eights that
 * give it about two each. These are the greatest k for 8, 16 and 32 subsets. With block minima each
 * needless survivor costs a block, so they move up sooner. */
static const uint8_t sieve_subset_limits[3] = {4, 10, COUNTED_K},
                     block_subset_limits[3] = {4, 8, 14};

/* Scans, and the writing of results. */
enum {
    /* A heap tightens the threshold after every batch, which beats cutting a pool when k is tiny
     * and the sample is a small part of the lane. */
    HEAP_MAX_K = 4,
    HEAP_LEAST_N = 16384,
    /* From this share of a lane on, enough strips have a survivor for all to be listed. And from
     * that one, most have more than are listed quickly. */
    FUSED_FRACTION = 400,
    COMPRESS_FRACTION = 22,
    /* The minima of a panel's safe sample need scratch of their own, so only a small k has one. */
    PANEL_SAFE_MAX_K = 128,
    /* With fewer interleaved lanes, the one written by itself costs what the others save. */
    INTERLEAVED_LEAST_LANES = 4,
    /* From this many threads on, a shared sort beats one thread that merges runs. */
    SORTERS_BEAT_RUNS = 6,
};

static size_t plan_subsets(const uint8_t limits[3], size_t k) {
    for (size_t i = 0; i < 3; i++)
        if (k <= limits[i]) return (size_t)KEY_SLOTS << i;
    return FULL_SUBSETS * k;
}

/* The sieve's number of subsets, or zero if it does not suit. */
static size_t plan_sieve(const struct job *job, size_t n, size_t k) {
    const size_t w = job->order.width;
    if (job->options.kind == CTOPK_KIND_SORT || n > SIEVE_BYTES / w || n <= MOST_COUNTED ||
        k > SIEVE_MAX_K)
        return 0;
    const size_t wanted = plan_subsets(sieve_subset_limits, k);
    const size_t subsets =
        wanted <= MOST_COUNTED ? wanted : round_up(wanted, 2 * BASE_VECTOR_BYTES);
    return n * w >= 2 * BASE_VECTOR_BYTES && subsets <= n / LOAD_FRACTION ? subsets : 0;
}

/* The number of subsets for block minima, or zero if they do not suit. As the lane then has at
 * least 192k elements, the subsets fit in plan_capacity(). */
static size_t plan_block_minima(const struct job *job, bool masked, size_t n, size_t k) {
    const size_t w = job->order.width, blocks = n / block_length(w);
    const struct view *mask = &job->whole.view[MASK];
    if (job->options.kind == CTOPK_KIND_SORT || n > BY_BLOCKS_MOST_BYTES / w ||
        k > blocks / (w == 8 ? WIDE_BLOCKS_PER_RESULT : BLOCKS_PER_RESULT) ||
        (masked ? mask->at && !is_contiguous(mask, 1) : n < BY_BLOCKS_LEAST_N))
        return 0;
    return round_up(plan_subsets(block_subset_limits, k), BASE_VECTOR_BYTES / w);
}

/* Records to collect before cutting them back to k; n if all elements are loaded. */
NO_INLINE size_t plan_capacity(const struct job *job, bool panel, size_t n, size_t k) {
    if (job->options.kind == CTOPK_KIND_SORT || n <= SHORT_LANE) return n;
    if (k >= n / LOAD_FRACTION) {
        const bool may_halve =
            job->options.flags & CTOPK_UNSORTED && job->order.width >= 4 && !panel;
        return may_halve && n >= HALVED_LEAST_N && k <= n / 2 ? k + k / 2 : n;
    }
    if (n <= SELECTED_LEAST && k > COUNTED_K && k >= n / SORTED_LOAD_FRACTION) return n;
    /* The 4 keeps a tiny k from loading a short lane. */
    if (panel && k >= n / PANEL_LOAD_FRACTION + 4 && n <= PANEL_LOADED_MOST_N) return n;
    return min_size(n, 2 * k + ROOM_LEAST +
                           min_size(n / ROOM_FRACTION, panel ? PANEL_ROOM_MOST : ROOM_MOST));
}

/* The most that a method holds for a lane of up to n elements, whatever its length. */
static size_t plan_ragged_capacity(const struct job *job, size_t n, size_t k) {
    const size_t loaded =
        max_size(multiply_sizes(k + 1, LOAD_FRACTION), SIEVE_BYTES / job->order.width);
    return min_size(n, max_size(loaded, plan_capacity(job, false, n, k)));
}

static bool suits_plain(const struct job *job, size_t n, size_t k) {
    return !has_vectors(job) && job->options.kind == CTOPK_KIND_AUTO && k <= INSERT_MAX_K &&
           n <= PLAIN_MOST_N;
}

/* In place, argmin can also take a lane that runs backwards, or a contiguous mask. */
static bool suits_argmin(const struct job *job, enum reading reading, size_t n, size_t k) {
    const struct view *x = &job->whole.view[SOURCE], *mask = &job->whole.view[MASK];
    const size_t w = job->order.width;
    if (k > 1 || n < ARGMIN_LEAST_N || n > ARGMIN_MOST_N || !has_vectors(job) ||
        job->options.kind != CTOPK_KIND_AUTO || job->plan.route != ROUTE_LANES || job->plan.split)
        return false;
    if (reading != READ_IN_PLACE) return reading == READ_COPY;
    if (!is_masked(job)) return magnitude(x->along) == w;
    return !job->plan.ragged && is_contiguous(x, w) &&
           (job->mask.exclude_offsets || is_contiguous(mask, 1));
}

/* The first method that suits, and the subsets of those that have them. It serves every route with
 * pools, and lanes that are staged, masked or split among workers. A method that writes its own
 * results, as the first two do, needs ROUTE_LANES and CTOPK_KIND_AUTO: pieces and sampling go on
 * from the pool. */
static enum lane_method plan_method(const struct job *job, enum reading reading, size_t n, size_t k,
                                    size_t *subsets) {
    const struct plan *plan = &job->plan;
    const bool panel = plan->route == ROUTE_PANEL, whole = reading != READ_STAGED && !plan->split;
    const bool masked = is_masked(job) && reading != READ_COPY;
    if (suits_argmin(job, reading, n, k)) return METHOD_ARGMIN;
    if (whole && !masked && plan->route == ROUTE_LANES && suits_plain(job, n, k))
        return METHOD_PLAIN;
    if (whole && has_vectors(job)) {
        if ((*subsets = plan_block_minima(job, masked, n, k)) != 0) return METHOD_BLOCK_MINIMA;
        if (!masked && (*subsets = plan_sieve(job, n, k)) != 0) return METHOD_SIEVE;
    }
    return (panel || !masked) && plan_capacity(job, panel, n, k) == n ? METHOD_LOAD : METHOD_SCAN;
}

/* The other two filters are for 4-byte elements. A vector holds too few wider ones for them to
 * gain, and narrower ones are marked too fast. */
static enum filter plan_filter(const struct job *job, enum reading reading, size_t n, size_t k) {
    if (job->order.width != 4) return FILTER_MARKED;
    if (k >= n / COMPRESS_FRACTION && (!is_masked(job) || reading == READ_COPY))
        return FILTER_COMPRESS;
    /* Waiting for memory leaves the time to list every strip. */
    const bool uncached = job->lanes > 1 && is_uncached(job);
    return has_vectors(job) && (k >= n / FUSED_FRACTION || uncached) ? FILTER_FUSED : FILTER_MARKED;
}

/* Fills in how to find the candidates of lanes with this n and k. */
static void plan_candidates(const struct job *job, enum reading reading, size_t n, size_t k,
                            struct lane_plan *p) {
    const size_t lanes = lanes_together(&job->plan), w = job->order.width;
    const ctopk_kind kind = job->options.kind;
    p->reading = reading;
    p->method = plan_method(job, reading, n, k, &p->subsets);
    p->rough_k = rough_rank(k);
    p->heap = kind == CTOPK_KIND_HEAP || (kind == CTOPK_KIND_AUTO && k <= HEAP_MAX_K &&
                                          n >= HEAP_LEAST_N && p->method == METHOD_SCAN);
    p->capacity = p->method == METHOD_SIEVE ? n : plan_capacity(job, lanes > 1, n, k);
    p->divides_pool = job->plan.split && job->plan.route == ROUTE_LANES && p->capacity < n &&
                      k > FETCHED_MOST && k >= n / DIVIDED_FRACTION;
    /* Its parts are then two thirds full, on average. */
    if (p->divides_pool) p->capacity = k + k / 4 * 3;
    p->filter =
        p->method == METHOD_SCAN && lanes == 1 ? plan_filter(job, reading, n, k) : FILTER_MARKED;
    p->likely.rounds = p->safe.rounds = 0;
    if (p->method != METHOD_SCAN || p->capacity == n) return;
    p->likely = plan_likely_sample(w, lanes, n, k, p->capacity);
    if (lanes == 1 || k <= PANEL_SAFE_MAX_K)
        p->safe = plan_safe_sample(w, lanes, n, k, p->capacity);
}

/* Few results, and any that are to be merged, wait for the rest of their batch. */
static enum writing plan_writing(const struct job *job, const struct tile *batch, bool heap) {
    const struct view *output = main_output(batch);
    if (batch->k <= SHORT_SORT || batch->held || !output->at) return WRITE_TOGETHER;
    if (batch->lanes == 1 || magnitude(output->across) > magnitude(output->along))
        return WRITE_SINGLY;
    const bool repays_values = batch->lanes >= INTERLEAVED_LEAST_LANES && batch->view[VALUES].at;
    return repays_values && job->sorted && !heap ? WRITE_INTERLEAVED : WRITE_TOGETHER;
}

/* Fills in the rest, for batches like this one. The scratch does not depend on it. */
static void plan_results(const struct job *job, const struct tile *batch, struct lane_plan *p) {
    const struct plan *plan = &job->plan;
    const bool loads_one =
        p->method == METHOD_LOAD && batch->lanes == 1 && plan->route != ROUTE_PANEL;
    p->writing = plan_writing(job, batch, p->heap);
    p->looks_for_runs = loads_one && p->writing == WRITE_SINGLY && job->sorted && !p->heap &&
                        plan->sorters < SORTERS_BEAT_RUNS;
}

/* Plans one lane of a ragged job, within the scratch that the job's plan has. */
static void plan_lane(const struct job *job, const struct tile *lane, enum reading reading,
                      struct lane_plan *p) {
    plan_candidates(job, reading, lane->n, lane->k, p);
    plan_results(job, lane, p);
}

/* A segment is copied for the same reasons as a lane, if it is short enough for the sieve. */
static enum reading plan_ragged_reading(const struct job *job, const struct tile *lane) {
    const struct plan *plan = &job->plan;
    const bool as_it_is = plan->reading == READ_IN_PLACE && !is_masked(job);
    const bool fits = lane->n <= min_size(plan->most_sieved, plan->stage_length);
    return !as_it_is && fits && plan->route == ROUTE_LANES ? READ_COPY : plan->reading;
}

#endif
