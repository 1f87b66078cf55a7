/* The planner, for insertion: when it wins, and when its packed form does. */
#ifndef CTOPK_DRIVER_PLAN_INSERTION_H
#define CTOPK_DRIVER_PLAN_INSERTION_H

#include "job.h"
#include "plan_tuning.h"

/* Insertion takes each key past up to k others, a vector of lanes at a time. The
 * other routes have a fixed cost for each lane, and then little for each key. */
static bool plan_insertion(struct job *job, bool strided, bool may_pack) {
    struct plan *plan = &job->plan;
    const struct dim *dim = &job->dims[plan->tile_dim];
    const size_t n = job->whole.n, k = job->whole.k, w = job->order.width,
                 kw = job->order.key_width;
    if (!has_vectors(job) || job->lanes == 1 || job->options.kind != CTOPK_KIND_AUTO ||
        k > INSERT_MAX_K)
        return false;
    /* Vectors narrower than the widest slow the other routes too, so they count double. */
    const size_t filled =
        min_size(min_size(min_size(dim->size, KEY_SLOTS) * kw, 2 * job->kernels->vector_bytes),
                 MAX_VECTOR_BYTES);
    /* With one place, packing saves only the making of exact keys, which integers do without. */
    const bool packs = may_pack && kw == 4 && (k > 1 || (w == 4 && job->order.is_float)) &&
                       (n >= PACK_LEAST_N || k > EXACT_FAST_K);
    const bool trial = packs && w == 4 && job->lanes >= LANES_PER_TRIAL * TRIAL_LANES;
    size_t kind = kw == 8 ? WIDE_KEYS : EXACT_KEYS;
    if (packs && w < 4) kind = NARROW_KEYS;
    if (trial) kind = PACKED_KEYS;
    if (n > insertion_limits[strided][kind][bit_length(k - 1)] * filled / MAX_VECTOR_BYTES)
        return false;
    plan->route = ROUTE_INSERTION;
    plan->packing = packs ? PACK_TOP_BITS : PACK_NOT;
    plan->trial = trial;
    /* Contiguous lanes are staged whole if they fit; any tile must hold k rows. */
    const size_t rows = round_up(strided ? k : min_size(n, STAGED_SIDE), KEY_SLOTS);
    const bool in_place = w == kw && dim->step[SOURCE] == (ptrdiff_t)w && !is_masked(job);
    plan->tile_lanes =
        in_place ? round_up(STANDINGS_BYTES / (k * w), KEY_SLOTS)
                 : min_size(STAGE / rows / KEY_SLOTS * KEY_SLOTS, strided ? STAGE : STAGED_SIDE);
    if (plan->tile_dim) {
        const size_t bytes = magnitude(dim->step[SOURCE]) + magnitude(dim->step[VALUES]) +
                             magnitude(dim->step[INDICES]);
        plan->tile_lanes = min_size(
            plan->tile_lanes,
            max_size(SHARED_TILE_BYTES / (bytes + 1) / KEY_SLOTS, SHARED_TILE_VECTORS) * KEY_SLOTS);
    }
    return true;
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

/* Vectors done again one by one cost a little more each than the whole tile done at once. */
static bool plan_settles_singly(size_t vectors, size_t doubts) {
    return doubts < vectors - vectors / 4;
}

/* Should a worker go on packing, if it had to do `doubted` of `packed` vectors of lanes again? */
static bool plan_keeps_packing(size_t packed, size_t doubted) {
    return doubted * DOUBT_COST <= packed + DOUBT_SLACK * DOUBT_COST;
}

#endif
