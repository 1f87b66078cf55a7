/* The planner, for insertion of packed words: when it wins, and what to do about its doubts. */
#ifndef CTOPK_PLAN_INSERTION_H
#define CTOPK_PLAN_INSERTION_H

#include "../job/job.h"
#include "tuning.h"

FORCE_INLINE bool repays_leaders(size_t n, size_t k) {
    return n > LEADERS_FRACTION * k + NETWORK_ANY_K_N;
}

static bool suits_insertion(const struct job *job, bool strided) {
    const size_t n = job->whole.n, k = job->whole.k, w = job->order.width;
    if (w == 8 || k > INSERT_MAX_K) return false;
    const bool sorts = !strided && k >= REGISTER_ROWS && k == n;
    const bool leaves_to_leaders = strided && w == 4 && k > REGISTER_ROWS && repays_leaders(n, k);
    return !sorts && !leaves_to_leaders && n <= insertion_limits[strided][w / 4][bit_length(k - 1)];
}

static void plan_insertion(struct job *job, bool strided) {
    struct plan *plan = &job->plan;
    const size_t n = job->whole.n, k = job->whole.k, w = job->order.width;
    const bool in_place = w == 4 && job->dims[plan->tile_dim].step[SOURCE] == 4 && !is_masked(job);
    /* Contiguous lanes are staged whole if they fit; any tile must hold k rows. */
    const size_t rows = round_up(strided ? k : min_size(n, STAGED_SIDE), KEY_SLOTS);
    plan->packing = PACK_TOP_BITS;
    /* Narrow keys pack without loss. */
    plan->trial = w == 4 && job->lanes >= LANES_PER_TRIAL * TRIAL_LANES;
    plan->batch = plan->tile_lanes =
        in_place ? round_up(STANDINGS_BYTES / (k * w), KEY_SLOTS)
                 : min_size(STAGE / rows / KEY_SLOTS * KEY_SLOTS, strided ? STAGE : STAGED_SIDE);
}

/* The route whose kernel gives the exact result: for insertion, that of lanes in doubt. */
FORCE_INLINE enum route exact_route(const struct job *job) {
    if (job->plan.route != ROUTE_INSERTION) return job->plan.route;
    return job->whole.k <= DIRECT_MAX_K ? ROUTE_DIRECT : ROUTE_NETWORK;
}

/* Rows that insertion takes at once where they lie in the array. */
static size_t plan_adjacent_rows(const struct tile *tile) {
    return round_up(max_size(max_size(tile->k, ADJACENT_ROWS), ADJACENT_ELEMENTS / tile->lanes), 8);
}

/* Keys that differ only in their low bits, as small integers do, are clamped to a range around
 * one of the best. It is aligned so that a left shift keeps the order within it. */
static void plan_window(struct job *job, int64_t key, unsigned index_bits) {
    struct order *window = &job->plan.window;
    const int64_t size = (int64_t)1 << (32 - index_bits),
                  low = ((key + size / 2) & -size) - size / 2;
    *window = job->order;
    window->is_float = true; /* for which keys are clamped */
    if (low > window->floor) window->floor = low;
    if (low + size - 1 < window->ceiling) window->ceiling = low + size - 1;
    job->plan.packing = PACK_WINDOW;
}

/* A trial is too small to tell a few doubts from none, so it fails only if most are in doubt. */
static bool plan_accepts_trial(size_t vectors, size_t doubts) { return 2 * doubts <= vectors; }

/* Is it cheaper to try to confirm a whole tile than to do these vectors of it again? */
static bool plan_confirms(size_t k, size_t vectors, size_t doubts) {
    return k >= CONFIRM_LEAST_K && doubts * CONFIRM_GAIN > vectors;
}

/* Should a worker go on packing, if it had to do `doubted` of `packed` vectors of lanes again? */
static bool plan_keeps_packing(size_t packed, size_t doubted) {
    return doubted * DOUBT_COST <= packed + DOUBT_SLACK * DOUBT_COST;
}

#endif
