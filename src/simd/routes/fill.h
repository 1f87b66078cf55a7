/* Fills the pools of one lane or one panel, whichever route it is on. A scan filters by the
 * pools' thresholds; here is where those come from, and how workers that split a tile share its
 * rows. */
#ifndef CTOPK_ROUTES_FILL_H
#define CTOPK_ROUTES_FILL_H

#include "../job/worker.h"

/* A worker's records are too few for a share of a sort if they fall short by this part of it. */
enum { UNEVEN_FRACTION = 4 };

/* Rows [begin, end) of a tile, and a pool for each of its lanes. */
struct fill {
    const struct tile *tile;
    const struct lane_plan *lane_plan;
    struct pool *pools;
    size_t begin, end;
    bool by_blocks; /* worker->block_minima says which blocks to read */
    bool tentative; /* give up at an overflow: a better threshold is to be had */
    bool is_part;   /* the same, as the pool is one worker's part of a divided one */
};

/* Returns false if it gave up. */
typedef bool fill_function(struct worker *worker, const struct fill *fill);

/* Opens `count` of a worker's pools, from the one at `pools` on. */
NO_INLINE void open_pools(struct worker *worker, struct pool *pools, size_t count) {
    const size_t pitch = worker->job->plan.pitch, kw = worker->job->order.key_width;
    for (size_t i = (size_t)(pools - worker->pools), end = i + count; i < end; i++)
        open_pool(&worker->job->order, &worker->pools[i], worker->keys + i * pitch * kw,
                  worker->indices + i * pitch);
}

FORCE_INLINE void cut_full_pool(struct worker *worker, const struct fill *fill, struct pool *pool) {
    cut_pool(worker->job->kernels, &worker->job->order, pool, fill->tile->k, fill->lane_plan->heap,
             worker->spare, &worker->sorter.watch);
}

/* Maps at least a whole vector, for which both arrays have the slack. */
static void map_picked(const struct job *job, const char *picked, size_t count, char *keys) {
    const struct runs in = {picked, 1, max_size(count, BASE_VECTOR_BYTES), 0, 0};
    job->kernels->map_keys(&job->order, &in, keys, 0);
}

struct shared_fill {
    struct worker *workers;
    fill_function *run;
    const struct fill *fill;
};

static void fill_share(void *argument, size_t i) {
    const struct shared_fill *shared = (const struct shared_fill *)argument;
    const size_t share = shared->workers->job->plan.share;
    struct fill fill = *shared->fill;
    fill.begin = min_size(i * share, fill.end);
    fill.end = fill.begin + min_size(share, fill.end - fill.begin);
    /* A load puts each key at its own position. A scan appends, so it needs pools of its own. */
    if (fill.lane_plan->method != METHOD_LOAD) fill.pools = shared->workers[i].pools;
    fill.is_part = fill.lane_plan->divides_pool;
    shared->run(&shared->workers[i], &fill);
}

/* Makes a record of every element. `load` writes only the keys. */
NO_INLINE void load_all(struct worker *worker, const struct fill *fill, fill_function *load) {
    struct shared_fill shared = {worker, load, fill};
    open_pools(worker, fill->pools, fill->tile->lanes);
    if (worker->job->plan.split)
        run_workers(worker, worker->job->plan.workers, fill_share, &shared);
    else
        load(worker, fill);
    for (size_t i = 0; i < fill->tile->lanes; i++) {
        fill->pools[i].records.count = fill->tile->n;
        fill->pools[i].positions = true;
    }
}

/* A shared sort can read a lane's records where the workers have found them, if each has about as
 * many. The first pool then only counts them all. Returns whether it does. */
static bool leave_in_parts(struct worker *workers) {
    const struct job *job = workers->job;
    size_t total = 0, least = SIZE_MAX;
    for (struct worker *worker = workers; worker < workers + job->plan.workers; worker++) {
        const size_t begin = (size_t)(worker->indices - workers->indices);
        worker->share = (struct span){begin, begin + worker->pools->records.count};
        total += worker->pools->records.count;
        least = min_size(least, worker->pools->records.count);
    }
    if (least <= MOST_COUNTED || least * job->plan.workers < total - total / UNEVEN_FRACTION)
        return false;
    workers->pools->records.count = total;
    return workers->has_parts = true;
}

/* All start from the first worker's thresholds. */
static bool parallel_scan(struct worker *workers, const struct fill *fill, fill_function *scan) {
    const struct plan *plan = &workers->job->plan;
    const size_t count = plan->workers, lanes = fill->tile->lanes;
    struct shared_fill shared = {workers, scan, fill};
    ASSERT(fill->pools == workers->pools && !fill->tentative);
    for (size_t i = 1; i < count; i++) {
        open_pools(&workers[i], workers[i].pools, lanes);
        for (size_t lane = 0; lane < lanes; lane++)
            workers[i].pools[lane].threshold = workers->pools[lane].threshold;
    }
    run_workers(workers, count, fill_share, &shared);
    workers->has_parts = false;
    /* What follows the start of a share whose part has overflowed is left for one scan. */
    struct fill rest = *fill;
    rest.begin = rest.end;
    for (size_t i = 0; fill->lane_plan->divides_pool && i < count; i++) {
        if (workers[i].pools->records.count >= plan->region)
            rest.begin = min_size(rest.begin, i * plan->share);
        if (rest.begin < rest.end) workers[i].pools->records.count = 0;
    }
    if (lanes == 1 && leave_in_parts(workers)) return true;
    for (size_t lane = 0; lane < lanes; lane++) join_pools(workers, lane);
    if (rest.begin == rest.end || has_stopped(workers)) return true;
    TRACE(shortcut, SHORTCUT_OVERFLOWED_PART);
    return scan(workers, &rest);
}

/* When the outputs are full, only what can match their last entry matters. */
static void seed_from_held(const struct order *o, const struct tile *tile, struct pool *pools) {
    TRACE(shortcut, SHORTCUT_HELD_THRESHOLD);
    for (size_t lane = 0; lane < tile->lanes; lane++) {
        const char *last = element_at(&tile->view[VALUES], lane, tile->held - 1);
        seed_pool(o, &pools[lane], read_key(o, last));
    }
}

/* Did k pass in every lane? That proves that the best k did. */
static bool enough_passed(const struct fill *fill) {
    for (size_t i = 0; i < fill->tile->lanes; i++)
        if (fill->pools[i].seeded && fill->pools[i].records.count < fill->tile->k) return false;
    return true;
}

/* Where a scan's first thresholds come from, in the order that they are tried. The last is none at
 * all, which cannot come up short even if another thread is rewriting the input. */
enum seed { SEED_HELD, SEED_BLOCKS, SEED_LIKELY, SEED_SAFE, SEED_NONE };

FORCE_INLINE bool has_seed(const struct plan *plan, const struct fill *fill, enum seed seed) {
    switch (seed) {
    case SEED_HELD: return fill->tile->held == fill->tile->room && !plan->split;
    case SEED_BLOCKS: return fill->lane_plan->method == METHOD_BLOCK_MINIMA;
    case SEED_LIKELY: return fill->lane_plan->likely.rounds != 0;
    case SEED_SAFE: return fill->lane_plan->safe.rounds != 0;
    case SEED_NONE: break;
    }
    return true;
}

typedef void sample_function(struct worker *worker, const struct fill *fill,
                             const struct sample *sample);

/* Scans from ever safer thresholds until one proves right. */
NO_INLINE void scan_by_thresholds(struct worker *worker, struct fill fill,
                                  sample_function *seed_from_sample, fill_function *scan) {
    const struct job *job = worker->job;
    for (int seed = SEED_HELD;; seed++) {
        if (!has_seed(&job->plan, &fill, (enum seed)seed)) continue;
        open_pools(worker, fill.pools, fill.tile->lanes);
        fill.tentative = seed == SEED_HELD;
        fill.by_blocks = seed == SEED_BLOCKS;
        if (seed == SEED_HELD) seed_from_held(&job->order, fill.tile, fill.pools);
        if (seed == SEED_LIKELY) seed_from_sample(worker, &fill, &fill.lane_plan->likely);
        if (seed == SEED_SAFE) seed_from_sample(worker, &fill, &fill.lane_plan->safe);
        if (seed == SEED_SAFE) TRACE(shortcut, SHORTCUT_SAFE_THRESHOLD);
        const bool finished =
            job->plan.split ? parallel_scan(worker, &fill, scan) : scan(worker, &fill);
        if (has_stopped(worker) || (finished && (fill.tentative || enough_passed(&fill)))) return;
    }
}

#endif
