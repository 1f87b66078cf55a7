/* The route that takes one lane after another. */
#ifndef CTOPK_ROUTES_LANES_H
#define CTOPK_ROUTES_LANES_H

#include "../core/plain.h"
#include "../sort/finish.h"
#include "../sort/presorted.h"
#include "scan.h"

/* For lanes that are contiguous. */
static struct runs lanes_as_runs(const struct worker *worker, const struct tile *tile,
                                 const struct lane_plan *lane_plan) {
    const struct view *x = &tile->view[SOURCE];
    const size_t bytes = tile->n * worker->job->order.width;
    struct runs runs = {x->at, tile->lanes, tile->n, x->across, READ_AHEAD};
    if (lane_plan->reading == READ_COPY)
        runs.ahead = worker->ahead_of_copy;
    else if (bytes < READ_AHEAD && magnitude(x->across) > 2 * bytes)
        runs.ahead = ahead_of_run(x->across, bytes);
    return runs;
}

static void run_argmin(struct worker *worker, const struct tile *tile,
                       const struct lane_plan *lane_plan) {
    const struct job *job = worker->job;
    const struct view *x = &tile->view[SOURCE], *shown = &tile->view[MASK];
    const struct runs mask = {shown->at, tile->lanes, tile->n, shown->across, 0};
    const struct ranking ranking = {worker->indices, 1, 0};
    struct runs in = lanes_as_runs(worker, tile, lane_plan);
    if (x->along < 0)
        in.ahead = ahead_of_grid(&in, x->along);
    else if (lane_plan->reading == READ_IN_PLACE)
        in.ahead = ahead_of_argmin(tile, job->order.width, is_uncached(job), in.ahead);
    job->kernels->find_argmin(&job->order, &in, x->along, &mask, &worker->bet, worker->indices);
    if (mask.x) worker->shows_worst = true; /* for all that it knows */
    emit(&job->order, tile, ranking, 1);
}

static void run_plain(struct worker *worker, const struct tile *tile,
                      const struct lane_plan *lane_plan) {
    const struct job *job = worker->job;
    const struct runs in = lanes_as_runs(worker, tile, lane_plan);
    const struct ranking ranking = {worker->indices, tile->k, 1};
    insert_plainly(&job->order, &in, tile->k, worker->indices);
    emit(&job->order, tile, ranking, tile->k);
}

static void sieve_tile(struct worker *worker, const struct tile *tile,
                       const struct lane_plan *lane_plan) {
    const struct runs in = lanes_as_runs(worker, tile, lane_plan);
    size_t counts[BATCH_LANES];
    ASSERT(tile->lanes <= BATCH_LANES && tile->n <= worker->job->plan.most_sieved);
    const struct sieve sieve = {tile->k,
                                lane_plan->rough_k,
                                lane_plan->subsets,
                                2 * tile->k,
                                {worker->keys, worker->indices, 0},
                                worker->job->plan.pitch,
                                counts,
                                worker->sieved,
                                worker->spare};
    worker->job->kernels->sieve_lanes(&worker->job->order, &in, &sieve);
    open_pools(worker, worker->pools, tile->lanes);
    for (size_t i = 0; i < tile->lanes; i++) worker->pools[i].records.count = counts[i];
}

static bool load_lanes(struct worker *worker, const struct fill *fill) {
    const struct job *job = worker->job;
    const struct tile *tile = fill->tile;
    const struct view *x = &tile->view[SOURCE];
    const size_t kw = job->order.key_width, pitch = job->plan.pitch;
    char *keys = fill->pools->records.keys;
    if (is_contiguous(x, job->order.width)) {
        const struct runs in = {element_at(x, 0, fill->begin), tile->lanes, fill->end - fill->begin,
                                x->across, READ_AHEAD};
        job->kernels->map_keys(&job->order, &in, keys + fill->begin * kw, pitch);
        return true;
    }
    for (size_t row = fill->begin; row < fill->end; row += job->plan.stage_length) {
        const struct runs in = {worker->stage, 1, min_size(job->plan.stage_length, fill->end - row),
                                0, 0};
        for (size_t lane = 0; lane < tile->lanes; lane++) {
            const struct view one = {element_at(x, lane, 0), x->along, 0};
            stage_lane(job, job->order.width, &one, row, in.length, worker->stage);
            job->kernels->map_keys(&job->order, &in, keys + (lane * pitch + row) * kw, 0);
        }
    }
    return true;
}

/* Returns true if the method has left candidates in the worker's pools, and false if it has written
 * the results itself. */
static bool apply_method(struct worker *worker, const struct tile *batch,
                         const struct lane_plan *lane_plan) {
    const struct fill fill = {batch, lane_plan, worker->pools, 0, batch->n, false, false, false};
    switch (lane_plan->method) {
    case METHOD_ARGMIN: run_argmin(worker, batch, lane_plan); return false;
    case METHOD_PLAIN: run_plain(worker, batch, lane_plan); return false;
    case METHOD_LOAD:
        if (lane_plan->looks_for_runs && finish_if_presorted(worker, batch)) return false;
        load_all(worker, &fill, load_lanes);
        break;
    case METHOD_SIEVE: sieve_tile(worker, batch, lane_plan); break;
    case METHOD_BLOCK_MINIMA:
    case METHOD_SCAN: scan_lanes(worker, fill); break;
    }
    return true;
}

/* Takes up to plan.batch lanes from their elements to their results. */
static void run_batch(struct worker *worker, const struct tile *batch,
                      const struct lane_plan *lane_plan) {
    if (apply_method(worker, batch, lane_plan)) finish_pools(worker, batch, lane_plan);
}

static struct tile copy_lanes(struct worker *worker, const struct tile *batch) {
    const size_t bytes = batch->lanes * batch->n * worker->job->order.width;
    worker->ahead_of_copy = ahead_from_copy(batch, quotient(READ_AHEAD, bytes) + 2, worker->stage);
    return stage_tile(worker, batch, 0, batch->n, BY_LANE);
}

static void run_lanes(struct worker *worker, const struct tile *tile) {
    const struct plan *plan = &worker->job->plan;
    for (size_t i = 0; i < tile->lanes; i += plan->batch) {
        struct tile batch = part_of(tile, i, plan->batch);
        if (plan->reading == READ_COPY) batch = copy_lanes(worker, &batch);
        run_batch(worker, &batch, &plan->lane);
    }
}

#endif
