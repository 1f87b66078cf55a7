/* The planner, for a whole job: the route, the tiles, the threads and the pools. */
#ifndef CTOPK_PLAN_JOB_H
#define CTOPK_PLAN_JOB_H

#include "lane.h"
#include "../io/prefetch.h"
#include "slots.h"
#include "../job/walk.h"

/* An odd number of cache lines, so that pools spread over the sets of the cache. */
static size_t pool_pitch(size_t records) { return (round_up(records, 16) + RECORD_SLACK) | 16; }

/* A panel's scan adds records singly, so its pools need no slack but what follows the last. */
static size_t tight_pitch(size_t records) { return round_up(records + 1, 16) | 16; }

static size_t pools_that_fit(const struct job *job, size_t pitch) {
    return POOL_BYTES / (job->order.key_width + 4) / pitch;
}

/* The most lanes whose excluded indices are spelled out at once. */
static size_t plan_excluded_lanes(const struct job *job, size_t bytes, size_t least) {
    return job->mask.exclude_offsets ? max_size(bytes / job->whole.n, least) : SIZE_MAX;
}

static bool plan_panel(struct job *job, size_t n, size_t k) {
    struct plan *plan = &job->plan;
    const size_t lanes = job->dims[plan->tile_dim].size, capacity = plan_capacity(job, true, n, k);
    size_t most;
    if (capacity == n) {
        most = min_size(pools_that_fit(job, pool_pitch(n)), PANEL_LOADED_LANES);
        if (most < min_size(lanes, PANEL_LEAST_LANES)) return false;
    } else {
        /* Large pools leave the cache, but that costs less than reading each row again and again.
         */
        const size_t fit = min_size(pools_that_fit(job, tight_pitch(2 * k)),
                                    UNTOUCHED_FACTOR * pools_that_fit(job, tight_pitch(capacity)));
        most = min_size(max_size(fit, STRIP),
                        min_size(PANEL_ROW_BYTES / job->order.width, PANEL_MOST_LANES));
    }
    most = min_size(most, plan_excluded_lanes(job, EXCLUDED_PANEL_BYTES, NARROW_DIM));
    const size_t unit = most >= STRIP ? STRIP : most >= 8 ? 8 : 1;
    plan->route = ROUTE_PANEL;
    plan->pools = plan->tile_lanes = lanes <= most ? lanes : most / unit * unit;
    return true;
}

/* Tiles divide the innermost dimension, unless that leaves too little in each. Then they divide a
 * longer one, and neighbouring tiles read the same memory, which must stay in the cache. */
static size_t plan_tile_dim(const struct job *job) {
    const size_t lanes = job->dims[0].size, n = job->whole.n;
    /* 8-byte lanes that fill a vector but no gang can still go directly, or in a panel. */
    const bool enough =
        lanes >= KEY_SLOTS || (lanes * job->order.key_width >= MAX_VECTOR_BYTES &&
                               (n > NETWORK_ANY_K_N || job->whole.k <= DIRECT_MAX_K));
    const bool fills = enough && multiply_sizes(lanes, n) >= SMALL_TILE;
    size_t wide = 0;
    if (fills || n > COPY_BYTES / max_size(magnitude(job->whole.view[SOURCE].along), 1)) return 0;
    for (size_t d = 1; d < job->ndim && job->dims[wide].size < NARROW_DIM; d++)
        if (job->dims[d].size > job->dims[wide].size) wide = d;
    return wide;
}

/* Chooses the route and the shape of a tile. */
static void plan_route(struct job *job, size_t n, size_t k, bool may_pack) {
    struct plan *plan = &job->plan;
    const struct view *view = job->whole.view;
    plan->tile_layers = plan->pools = 1;
    if (n == job->whole.n && plan_layers(job)) return;
    plan->trial = false;
    plan->tile_dim = plan_tile_dim(job);
    plan->tile_lanes = plan->least_lanes = 1;
    plan->route = n < job->whole.n ? ROUTE_PIECES : ROUTE_LANES;
    const struct dim *dim = &job->dims[plan->tile_dim];
    if (plan->route == ROUTE_PIECES || dim->size == 1) return;
    const bool strided =
        dim->step[SOURCE] && magnitude(dim->step[SOURCE]) < magnitude(view[SOURCE].along);
    if (plan_slots(job, strided, may_pack)) return;
    if (strided && !(suits_plain(job, n, k) && n <= STAGED_SIDE) && plan_panel(job, n, k)) return;
    const bool interleaved =
        k > BATCH_LANES && magnitude(dim->step[INDICES]) < magnitude(view[INDICES].along);
    const size_t batch = interleaved
                             ? pools_that_fit(job, pool_pitch(plan_ragged_capacity(job, n, k)))
                             : BATCH_BYTES / job->order.width / n;
    size_t lanes = min_size((size_t)(TILE_WORK / lane_work(job, n, k)) + 1,
                            plan_excluded_lanes(job, BATCH_BYTES, 1));
    if (plan->tile_dim)
        lanes = min_size(lanes, COPY_BYTES / max_size(n * magnitude(view[SOURCE].along), 1));
    plan->pools = max_size(min_size(min_size(batch, BATCH_LANES), dim->size), 1);
    plan->tile_lanes = round_up(lanes, plan->pools);
}

static size_t count_tiles(const struct job *job) {
    const size_t size = job->dims[job->plan.tile_dim].size;
    if (job->ndim == 1 && size <= job->plan.tile_lanes) return 1;
    if (job->plan.tile_layers > 1)
        return job->lanes / size / job->dims[1].size *
               divide_up(job->dims[1].size, job->plan.tile_layers);
    return job->lanes / size * ((size - job->plan.least_lanes) / job->plan.tile_lanes + 1);
}

/* Shares out tiles if they divide well enough, and otherwise splits each. */
static void plan_threads(struct job *job, size_t n, size_t k) {
    struct plan *plan = &job->plan;
    const double work = lane_work(job, n, k);
    plan->workers =
        plan_workers(&job->options, work * (double)job->lanes * (double)(job->whole.n / n));
    plan->tiles = count_tiles(job);
    if (plan->workers == 1) return;
    /* With a large k most of the work is ranking, which a team does one lane at a time. */
    const size_t least = k > SORT_LEAF ? PANEL_LEAST_LANES : STRIP;
    while (plan->tiles < (k > SORT_LEAF ? 1 : TILES_PER_WORKER) * plan->workers &&
           goes_by_rows(plan) && plan->tile_lanes >= 2 * least) {
        plan->tile_lanes = round_up(plan->tile_lanes / 2, least);
        plan->tiles = count_tiles(job);
    }
    if (plan->route == ROUTE_PANEL) plan->pools = plan->tile_lanes;
    const bool can_split =
        plan->route == ROUTE_PANEL ? plan_capacity(job, true, n, k) < n : !has_slots(plan);
    const size_t team =
        can_split ? plan_workers(&job->options, work * (double)lanes_together(plan)) : 1;
    /* In effect, how many would be busy if each took whole tiles. */
    const double busy = (double)plan->tiles / (double)divide_up(plan->tiles, plan->workers);
    plan->split = (double)team * 100 > SPLIT_ADVANTAGE * busy;
    if (plan->split) plan->pools = lanes_together(plan);
    plan->workers = plan->split ? team : min_size(plan->workers, plan->tiles);
}

/* Short lanes are copied if that gives them the methods for plain ones. A contiguous lane that is
 * long enough for a survey or a scan has no need to: those take a mask. */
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

/* Sizes the pools for lanes of n, and if `ragged` for shorter ones, which may be loaded whole. */
static void plan_pools(struct job *job, size_t n, size_t k, bool ragged) {
    struct plan *plan = &job->plan;
    plan->ragged = ragged;
    plan->reading = plan_reading(job, n, k);
    plan_method(job, plan->reading, n, k, &plan->lane);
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
    const bool tight =
        plan->route == ROUTE_PANEL && !plan->split && plan->lane.method != METHOD_LOAD;
    plan->pitch = tight ? tight_pitch(plan->region)
                        : pool_pitch(plan->region) * (plan->split ? plan->workers : 1);
}

/* Equal pieces, so that the scratch for one is at most half that for the lane. */
static size_t plan_piece(size_t n) {
    return n <= CTOPK_PIECE_LENGTH ? n : divide_up(n, divide_up(n, CTOPK_PIECE_LENGTH));
}

/* Plans a job that has at least one lane, and k above zero. */
static void plan_job(struct job *job, bool may_pack) {
    struct plan *plan = &job->plan;
    const size_t n = plan->piece = plan_piece(job->whole.n), k = min_size(job->whole.k, n);
    plan->split = plan->trial = false;
    job->hides_whole_lanes =
        job->mask.where && !job->whole.view[MASK].along && !job->mask.exclude_offsets;
    simplify_dims(job);
    plan_route(job, n, k, may_pack);
    plan->tile_lanes = min_size(plan->tile_lanes, job->dims[plan->tile_dim].size);
    plan_threads(job, n, k);
    if (plan->route == ROUTE_PANEL || plan->route == ROUTE_INSERTION)
        plan->tile_rows =
            min_size(max_size(STAGE / round_up(plan->tile_lanes, KEY_SLOTS) / KEY_SLOTS * KEY_SLOTS,
                              plan->route == ROUTE_INSERTION ? round_up(k, KEY_SLOTS) : KEY_SLOTS),
                     round_up(n, KEY_SLOTS));
    if (has_slots(plan))
        plan_slot_staging(job);
    else
        plan_pools(job, n, k, n < job->whole.n);
    job->sorted |= plan->route == ROUTE_PIECES;
}

#endif
