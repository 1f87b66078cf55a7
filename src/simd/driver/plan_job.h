/* The planner, for a whole job: the route, the tiles, the threads and the pools. */
#ifndef CTOPK_DRIVER_PLAN_JOB_H
#define CTOPK_DRIVER_PLAN_JOB_H

#include "plan_lane.h"
#include "walk.h"

/* The distance from a run of `bytes` to the one to prefetch, if runs are `stride` apart. */
static ptrdiff_t plan_read_ahead(ptrdiff_t stride, size_t bytes) {
    const size_t runs = READ_AHEAD / max_size(bytes, CACHE_LINE) + 1;
    return (ptrdiff_t)((size_t)stride * runs); /* a hint, so it may wrap */
}

/* What the scan of a contiguous lane prefetches: the next lane, whose sample then comes from the
 * cache. Zero leaves it to the hardware, which follows one long stream best. */
static ptrdiff_t plan_lane_ahead(const struct tile *tile, size_t w) {
    const ptrdiff_t across = tile->view[SOURCE].across;
    if (tile->n > (across ? NEXT_LANE_BYTES : ONE_STREAM_BYTES) / w) return 0;
    return across ? plan_read_ahead(across, tile->n * w) : READ_AHEAD;
}

/* Rows that insertion takes at once from the array, and what it should prefetch. */
static size_t plan_adjacent_rows(const struct tile *tile, ptrdiff_t *ahead) {
    const size_t rows =
        round_up(max_size(max_size(tile->k, ADJACENT_ROWS), ADJACENT_ELEMENTS / tile->lanes), 8);
    *ahead = (ptrdiff_t)((size_t)tile->view[SOURCE].along * rows);
    return rows;
}

/* Insertion takes each key past up to k others, a vector of lanes at a time. The
 * other routes have a fixed cost for each lane, and then little for each key. */
static bool plan_insertion(struct job *job, bool strided, bool may_pack) {
    struct plan *plan = &job->plan;
    const size_t n = job->whole.n, k = job->whole.k, w = job->order.width,
                 kw = job->order.key_width;
    if (job->lanes == 1 || job->options.kind != CTOPK_KIND_AUTO || is_masked(job) ||
        k > INSERT_MAX_K || plan->route == ROUTE_PIECES)
        return false;
    size_t wide = 0;
    for (size_t d = 1; d < job->ndim && job->dims[wide].size < NARROW_DIM; d++)
        if (job->dims[d].size > job->dims[wide].size) wide = d;
    /* Vectors narrower than 32 bytes slow the other routes too, so they count double. */
    const size_t filled =
        min_size(min_size(job->dims[wide].size, KEY_SLOTS) * kw, 2 * job->kernels->vector_bytes);
    const bool packs = may_pack && kw == 4 && k > 1 && n >= PACK_LEAST_N;
    const bool trial = packs && w == 4 && job->lanes >= LANES_PER_TRIAL * TRIAL_LANES;
    const size_t kind = kw == 8          ? WIDE_KEYS
                        : trial          ? PACKED_KEYS
                        : packs && w < 4 ? NARROW_KEYS
                                         : EXACT_KEYS;
    if (n > insertion_limits[strided][kind][bit_length(k - 1)] * min_size(filled, 32) / 32)
        return false;
    plan->route = ROUTE_INSERTION;
    plan->packs = packs;
    plan->trial = trial;
    plan->tile_dim = wide;
    /* Contiguous lanes are staged whole if they fit; any tile must hold k rows. */
    const size_t rows = round_up(strided ? k : min_size(n, STAGED_SIDE), KEY_SLOTS);
    const bool adjacent = w == kw && job->dims[wide].step[SOURCE] == (ptrdiff_t)w;
    plan->tile_lanes = adjacent ? round_up(STANDINGS_BYTES / (k * w), KEY_SLOTS)
                                : min_size(STAGE / rows / KEY_SLOTS * KEY_SLOTS, STAGED_SIDE);
    return true;
}

/* A trial is too small to tell a few doubts from none, so it fails only if most are in doubt. */
static bool plan_accepts_trial(size_t vectors, size_t doubts) { return 2 * doubts <= vectors; }

/* Vectors done again one by one cost a little more each than the whole tile done at once. */
static bool plan_settles_singly(size_t vectors, size_t doubts) {
    return doubts < vectors - vectors / 4;
}

/* Should a worker go on packing, if it had to do `doubted` of `packed` vectors of lanes again? */
static bool plan_keeps_packing(size_t packed, size_t doubted) {
    return doubted * DOUBT_COST <= packed + DOUBT_SLACK * DOUBT_COST;
}

/* An odd number of cache lines, so that pools spread over the sets of the cache. */
static size_t pool_pitch(size_t records) { return (round_up(records, 16) + RECORD_SLACK) | 16; }

/* A panel's scan adds records singly, so its pools need no slack but what follows the last. */
static size_t tight_pitch(size_t records) { return round_up(records + 1, 16) | 16; }

static size_t pools_that_fit(const struct job *job, size_t pitch) {
    return POOL_BYTES / (job->order.key_width + 4) / pitch;
}

static bool plan_panel(struct job *job, size_t n, size_t k) {
    struct plan *plan = &job->plan;
    const size_t lanes = job->dims[0].size, capacity = plan_capacity(job, true, n, k);
    const size_t fit =
        capacity == n ? pools_that_fit(job, pool_pitch(n))
                      : min_size(pools_that_fit(job, tight_pitch(2 * k)),
                                 UNTOUCHED_FACTOR * pools_that_fit(job, tight_pitch(capacity)));
    if (fit < min_size(lanes, PANEL_LEAST_LANES)) return false;
    const size_t scanned = min_size(PANEL_ROW_BYTES / job->order.width, PANEL_MOST_LANES);
    const size_t most = min_size(fit, capacity == n ? PANEL_LOADED_LANES : scanned);
    const size_t unit = most >= STRIP ? STRIP : most >= 8 ? 8 : 1;
    plan->route = ROUTE_PANEL;
    plan->pools = plan->tile_lanes = lanes <= most ? lanes : most / unit * unit;
    return true;
}

/* Chooses the route and the shape of a tile. */
static void plan_route(struct job *job, size_t n, size_t k, bool may_pack) {
    struct plan *plan = &job->plan;
    const struct dim *inner = &job->dims[0];
    const struct view *view = job->whole.view;
    const bool groups = inner->size > 1 && n == job->whole.n && !job->mask.exclude_offsets;
    const bool strided =
        inner->step[SOURCE] && magnitude(inner->step[SOURCE]) < magnitude(view[SOURCE].along);
    plan->route = n < job->whole.n ? ROUTE_PIECES : ROUTE_LANES;
    plan->tile_dim = 0;
    plan->tile_lanes = plan->pools = 1;
    if (plan_insertion(job, strided, may_pack) || (groups && strided && plan_panel(job, n, k)))
        return;
    if (groups) {
        const bool interleaved =
            k > BATCH_LANES && magnitude(inner->step[INDICES]) < magnitude(view[INDICES].along);
        const size_t batch = interleaved
                                 ? pools_that_fit(job, pool_pitch(plan_ragged_capacity(job, n, k)))
                                 : BATCH_BYTES / job->order.width / n;
        plan->pools = max_size(min_size(min_size(batch, BATCH_LANES), inner->size), 1);
    }
    if (groups)
        plan->tile_lanes = round_up((size_t)(TILE_WORK / lane_work(job, n, k)) + 1, plan->pools);
}

static size_t count_tiles(const struct job *job) {
    const size_t size = job->dims[job->plan.tile_dim].size;
    return job->ndim == 1 && size <= job->plan.tile_lanes
               ? 1
               : job->lanes / size * divide_up(size, job->plan.tile_lanes);
}

/* Shares out tiles if they divide well enough, and otherwise splits each. */
static void plan_threads(struct job *job, size_t n, size_t k) {
    struct plan *plan = &job->plan;
    const double work = lane_work(job, n, k);
    plan->workers =
        plan_workers(&job->options, work * (double)job->lanes * (double)(job->whole.n / n));
    plan->tiles = count_tiles(job);
    if (plan->workers == 1) return;
    while (plan->tiles < TILES_PER_WORKER * plan->workers && goes_by_rows(plan) &&
           plan->tile_lanes >= 2 * STRIP) {
        plan->tile_lanes = round_up(plan->tile_lanes / 2, STRIP);
        plan->tiles = count_tiles(job);
    }
    if (plan->route == ROUTE_PANEL) plan->pools = plan->tile_lanes;
    const bool can_split =
        !goes_by_rows(plan) || (plan->route == ROUTE_PANEL && plan_capacity(job, true, n, k) < n);
    const size_t team =
        can_split ? plan_workers(&job->options, work * (double)lanes_together(plan)) : 1;
    /* In effect, how many would be busy if each took whole tiles. */
    const double busy = (double)plan->tiles / (double)divide_up(plan->tiles, plan->workers);
    plan->split = (double)team * 100 > SPLIT_ADVANTAGE * busy;
    if (plan->split) plan->pools = lanes_together(plan);
    plan->workers = plan->split ? team : min_size(plan->workers, plan->tiles);
}

/* Sizes the pools for lanes of n, and if `ragged` for shorter ones, which may be loaded whole. */
static void plan_pools(struct job *job, size_t n, size_t k, bool ragged) {
    struct plan *plan = &job->plan;
    plan_method(job, n, k, &plan->method);
    plan->in_place = !goes_by_rows(plan) && !is_masked(job) &&
                     is_contiguous(&job->whole.view[SOURCE], job->order.width);
    /* In place, only a lane that is shorter than a strip needs staging. */
    plan->stage_length = plan->in_place ? STRIP : goes_by_rows(plan) ? STAGE : min_size(n, STAGE);
    plan->sieved = plan->method.gather == GATHER_SIEVE || ragged
                       ? min_size(n, SIEVE_BYTES / job->order.width)
                       : 0;
    plan->surveyed =
        plan->method.gather == GATHER_SURVEY || (ragged && n >= block_length(job->order.width))
            ? min_size(n, SURVEY_BYTES / job->order.width)
            : 0;
    plan->share = plan->split ? round_up(divide_up(n, plan->workers), STRIP) : n;
    plan->region =
        min_size(plan->share, ragged ? plan_ragged_capacity(job, n, k) : plan->method.capacity);
    const bool tight =
        plan->route == ROUTE_PANEL && !plan->split && plan->method.gather != GATHER_ALL;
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
    simplify_dims(job);
    plan_route(job, n, k, may_pack);
    plan->tile_lanes = min_size(plan->tile_lanes, job->dims[plan->tile_dim].size);
    plan_threads(job, n, k);
    plan_pools(job, n, k, n < job->whole.n);
    job->sorted |= plan->route == ROUTE_PIECES;
    if (goes_by_rows(plan))
        plan->tile_rows =
            min_size(max_size(STAGE / round_up(plan->tile_lanes, KEY_SLOTS) / KEY_SLOTS * KEY_SLOTS,
                              plan->route == ROUTE_INSERTION ? round_up(k, KEY_SLOTS) : KEY_SLOTS),
                     round_up(n, KEY_SLOTS));
}

#endif
