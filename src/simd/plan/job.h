/* The planner's way in. Every plan starts in begin_plan(). plan_job() goes on for an array's lanes,
 * which are all alike, and plan_ragged_job() for segments and sampling, whose lanes differ. */
#ifndef CTOPK_PLAN_JOB_H
#define CTOPK_PLAN_JOB_H

#include "pools.h"
#include "slots.h"

enum {
    /* A panel takes the lanes of PANEL_ROW_BYTES, but no more than this many, each with a pool. It
     * takes fewer if it loads them, as each is then a stream of writes. With fewer than the least
     * it gains nothing over taking them singly. */
    PANEL_MOST_LANES = 1024,
    PANEL_LOADED_LANES = 64,
    PANEL_LEAST_LANES = 4,
    /* Its pools may exceed POOL_BYTES by this factor, as their room beyond 2k is seldom touched. */
    UNTOUCHED_FACTOR = 2,
    /* The mask that is made of a panel's excluded indices should about fit the L2 cache. */
    EXCLUDED_PANEL_BYTES = 2 << 20,
    /* With fewer adjacent lanes than this, a tile of fewer elements than that is mostly
     * overhead. */
    NARROW_DIM = 16,
    SMALL_TILE = 160,
};

/* Equal pieces, so that the scratch for one is at most half that for the lane. */
static size_t plan_piece(size_t n) {
    return n <= CTOPK_PIECE_LENGTH ? n : divide_up(n, divide_up(n, CTOPK_PIECE_LENGTH));
}

/* The simplest plan: one worker takes one lane at a time, and up to `piece` elements of it. */
static void begin_plan(struct job *job, size_t piece) {
    struct plan *plan = &job->plan;
    memset(plan, 0, sizeof *plan);
    plan->route = piece < job->whole.n ? ROUTE_PIECES : ROUTE_LANES;
    plan->piece = piece;
    plan->gang = KEY_SLOTS;
    plan->tiles = plan->tile_lanes = plan->least_lanes = plan->tile_layers = 1;
    plan->workers = plan->sorters = plan->pools = 1;
    job->sorted |= plan->route == ROUTE_PIECES;
    job->hides_whole_lanes = false;
    simplify_dims(job);
}

/* Cuts the walk into tiles of up to this many lanes. */
NO_INLINE void plan_tiles(struct job *job, size_t lanes) {
    job->plan.tile_lanes = min_size(lanes, job->dims[job->plan.tile_dim].size);
    job->plan.tiles = count_tiles(job);
}

/* The most lanes whose excluded indices are spelled out at once. */
static size_t plan_excluded_lanes(const struct job *job, size_t bytes, size_t least) {
    return job->mask.exclude_offsets ? max_size(bytes / job->whole.n, least) : SIZE_MAX;
}

/* The lanes in a tile of a panel, or zero if too few would fit. */
static size_t plan_panel_lanes(const struct job *job, size_t n, size_t k) {
    const struct plan *plan = &job->plan;
    const size_t lanes = job->dims[plan->tile_dim].size, capacity = plan_capacity(job, true, n, k);
    size_t most;
    if (capacity == n) {
        most = min_size(pools_that_fit(job, pool_pitch(n)), PANEL_LOADED_LANES);
        if (most < min_size(lanes, PANEL_LEAST_LANES)) return 0;
    } else {
        /* Large pools leave the cache, but that costs less than reading each row many times. */
        const size_t fit = min_size(pools_that_fit(job, tight_pitch(2 * k)),
                                    UNTOUCHED_FACTOR * pools_that_fit(job, tight_pitch(capacity)));
        most = min_size(max_size(fit, STRIP),
                        min_size(PANEL_ROW_BYTES / job->order.width, PANEL_MOST_LANES));
    }
    most = min_size(most, plan_excluded_lanes(job, EXCLUDED_PANEL_BYTES, NARROW_DIM));
    const size_t unit = most >= STRIP ? STRIP : most >= KEY_SLOTS ? KEY_SLOTS : 1;
    return lanes <= most ? lanes : most / unit * unit;
}

/* Tiles divide the innermost dimension, unless that leaves too little in each. Then they divide a
 * longer one, and neighbouring tiles read the same memory, which must stay in the cache. */
static size_t plan_tile_dim(const struct job *job) {
    const size_t lanes = job->dims[0].size, n = job->whole.n;
    /* 8-byte lanes that fill a vector but no gang can still go directly, or in a panel. */
    const bool enough =
        lanes >= KEY_SLOTS || (lanes * job->order.key_width >= BASE_VECTOR_BYTES &&
                               (n > NETWORK_ANY_K_N || job->whole.k <= DIRECT_MAX_K));
    const bool fills = enough && multiply_sizes(lanes, n) >= SMALL_TILE;
    size_t wide = 0;
    if (fills || n > COPY_BYTES / max_size(magnitude(job->whole.view[SOURCE].along), 1)) return 0;
    for (size_t d = 1; d < job->ndim && job->dims[wide].size < NARROW_DIM; d++)
        if (job->dims[d].size > job->dims[wide].size) wide = d;
    return wide;
}

/* Lanes are batched if they are short, or if their outputs interleave, to write whole cache
 * lines. */
static void plan_lane_batches(struct job *job, size_t n, size_t k) {
    struct plan *plan = &job->plan;
    const struct view *view = job->whole.view;
    const struct dim *dim = &job->dims[plan->tile_dim];
    const bool interleaved =
        k > BATCH_LANES && magnitude(dim->step[INDICES]) < magnitude(view[INDICES].along);
    const size_t batch = interleaved
                             ? pools_that_fit(job, pool_pitch(plan_ragged_capacity(job, n, k)))
                             : BATCH_BYTES / job->order.width / n;
    size_t lanes = min_size((size_t)((double)TILE_WORK / lane_work(job, n, k)) + 1,
                            plan_excluded_lanes(job, BATCH_BYTES, 1));
    if (plan->tile_dim)
        lanes = min_size(lanes, COPY_BYTES / max_size(n * magnitude(view[SOURCE].along), 1));
    plan->pools = max_size(min_size(min_size(batch, BATCH_LANES), dim->size), 1);
    plan->tile_lanes = round_up(lanes, plan->pools);
}

/* Chooses the route and the shape of a tile: the first that suits of layers, slots, a panel and
 * single lanes. */
static void plan_route(struct job *job, size_t n, size_t k) {
    struct plan *plan = &job->plan;
    if (plan->route == ROUTE_LANES && plan_layers(job)) return;
    plan->tile_dim = plan_tile_dim(job);
    const struct dim *dim = &job->dims[plan->tile_dim];
    if (plan->route == ROUTE_PIECES || dim->size == 1) return;
    const bool strided = is_strided(job);
    plan->route = plan_slot_route(job, strided);
    if (has_slots(plan)) {
        plan_slots(job, strided);
        return;
    }
    /* Without vectors, short lanes are faster from a copy. */
    const bool may_be_panel = strided && !(suits_plain(job, n, k) && n <= STAGED_SIDE);
    const size_t panel_lanes = may_be_panel ? plan_panel_lanes(job, n, k) : 0;
    if (panel_lanes) {
        plan->route = ROUTE_PANEL;
        plan->pools = plan->tile_lanes = panel_lanes;
    } else {
        plan_lane_batches(job, n, k);
    }
}

static void plan_threads(struct job *job, size_t n, size_t k) {
    struct plan *plan = &job->plan;
    const double work = lane_work(job, n, k);
    const size_t workers =
        plan_workers(&job->options, work * (double)job->lanes * (double)(job->whole.n / n));
    if (workers == 1) return;
    /* Wide tiles are halved until each worker has a few. With a large k most of the work is
     * ranking, which a split tile does one lane at a time, so then even narrow tiles are better. */
    const size_t least = k > SHORT_SORT ? PANEL_LEAST_LANES : STRIP;
    while (plan->tiles < (k > SHORT_SORT ? 1 : TILES_PER_WORKER) * workers && goes_by_rows(plan) &&
           plan->tile_lanes >= 2 * least)
        plan_tiles(job, round_up(plan->tile_lanes / 2, least));
    const bool can_split =
        plan->route == ROUTE_PANEL ? plan_capacity(job, true, n, k) < n : !has_slots(plan);
    const double tile_work = split_work(job, n, k) * (double)lanes_together(plan);
    plan_sharing(plan, workers, can_split ? plan_workers(&job->options, tile_work) : 1);
    if (plan->split || plan->route == ROUTE_PANEL) plan->pools = lanes_together(plan);
}

/* For the routes that stage rows as keys: whole vectors of rows, about a stageful. */
static size_t plan_staged_rows(const struct plan *plan, size_t n, size_t k) {
    const size_t fit = STAGE / round_up(plan->tile_lanes, plan->gang) / KEY_SLOTS * KEY_SLOTS;
    const size_t least = plan->route == ROUTE_INSERTION ? round_up(k, KEY_SLOTS) : KEY_SLOTS;
    return min_size(max_size(fit, least), round_up(n, KEY_SLOTS));
}

/* Plans a job that has at least one lane, and k above zero. */
static void plan_job(struct job *job) {
    struct plan *plan = &job->plan;
    const size_t n = plan_piece(job->whole.n), k = min_size(job->whole.k, n);
    begin_plan(job, n);
    job->hides_whole_lanes =
        job->mask.where && !job->whole.view[MASK].along && !job->mask.exclude_offsets;
    plan_route(job, n, k);
    plan_tiles(job, plan->tile_lanes);
    plan_threads(job, n, k);
    if (plan->route == ROUTE_PANEL || plan->route == ROUTE_INSERTION)
        plan->tile_rows = plan_staged_rows(plan, n, k);
    if (has_slots(plan))
        plan_slot_staging(job);
    else
        plan_pools(job, n, k, plan->route == ROUTE_PIECES);
}

/* Plans for lanes of any n up to the job's, and any k up to this one. Each is taken whole by one
 * worker, and gets its method from plan_lane(). The caller goes on to plan the tiles and
 * threads. */
static void plan_ragged_job(struct job *job, size_t piece, size_t k) {
    begin_plan(job, piece);
    plan_pools(job, piece, min_size(k, piece), true);
}

#endif
