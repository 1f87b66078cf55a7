/* The routes that give each lane a slot of a vector, and take all of a lane at once. */
#ifndef CTOPK_ROUTES_SLOTS_H
#define CTOPK_ROUTES_SLOTS_H

#include "../io/emit.h"
#include "../io/stage.h"

/* Narrow elements reach the kernels as staged keys, which are their own as ascending integers. */
static const struct order widened_keys = {.width = 4, .key_width = 4};

FORCE_INLINE const struct order *order_in_slots(const struct job *job) {
    return IS_NARROW(job->order.width) ? &widened_keys : &job->order;
}

/* Stages the keys of some narrow elements, which lie as `by` says, and returns where those are. */
static struct view stage_narrow_keys(struct worker *worker, const struct view *x, size_t lanes,
                                     size_t rows, enum order_of_runs by) {
    const struct job *job = worker->job;
    const size_t w = job->order.width;
    struct grid grid = grid_of(x, lanes, 0, rows, by);
    const ptrdiff_t pitch = (ptrdiff_t)grid.runs.length * 4;
    const struct view by_lane = {worker->tile_keys, 4, pitch},
                      by_row = {worker->tile_keys, pitch, 4};
    if (grid.step != (ptrdiff_t)w ||
        (grid.runs.length * w < BASE_VECTOR_BYTES && !is_one_run(&grid)))
        grid = stage_grid(job, w, grid, worker->stage);
    if (is_one_run(&grid)) join_runs(&grid);
    job->kernels->map_keys(&job->order, &grid.runs, worker->tile_keys, grid.runs.length);
    return by == BY_LANE ? by_lane : by_row;
}

/* Rows [first, first + rows) of a tile as the kernels take them: where they lie, or else staged. */
static struct lanes lanes_in_slots(struct worker *worker, const struct tile *tile, size_t first,
                                   size_t rows) {
    const struct job *job = worker->job;
    const size_t w = job->order.width;
    const bool by_rows = job->plan.route == ROUTE_LEADERS;
    const enum order_of_runs by = job->plan.staging;
    struct view x = tile->view[SOURCE];
    ptrdiff_t ahead = by_rows ? ahead_of_rows(tile, &x, first, 2 * rows)
                              : ahead_of_gang(&x, job->plan.gang, rows * w);
    x.at = element_at(&x, 0, first);
    if (job->plan.reading == READ_COPY) x = stage_tile(worker, tile, first, rows, by).view[SOURCE];
    if (IS_NARROW(w)) x = stage_narrow_keys(worker, &x, tile->lanes, rows, by);
    if (IS_NARROW(w) || job->plan.reading == READ_COPY)
        ahead = natural_order(tile) == BY_LANE && !by_rows ? ahead_from_copy(tile, 1, x.at) : 0;
    const struct lanes in = {x.at, tile->lanes, rows, x.along, x.across, ahead};
    return in;
}

/* The lanes of a batch's first layer, and then those of its second. */
static struct lanes unzipped_lanes(struct worker *worker, const struct tile *batch) {
    const size_t w = worker->job->order.width, n = batch->n;
    worker->job->kernels->unzip(w, batch->view[SOURCE].at, batch->lanes * n, worker->stage);
    const struct lanes in = {
        worker->stage, 2 * batch->lanes,   n,
        (ptrdiff_t)w,  (ptrdiff_t)(n * w), ahead_from_copy(batch, 1, worker->stage)};
    return in;
}

static void rank_in_slots(struct worker *worker, const struct tile *batch,
                          const struct outputs *out) {
    const struct job *job = worker->job;
    const struct order *o = order_in_slots(job);
    const bool unzips = job->plan.reading == READ_UNZIPPED;
    const struct lanes in =
        unzips ? unzipped_lanes(worker, batch) : lanes_in_slots(worker, batch, 0, batch->n);
    const struct slot_kernels *kernels = job->plan.in_slots;
    const ptrdiff_t *step = job->dims[batch->layers > 1 ? layer_dim(&job->plan) : 0].step;
    const struct layers layers = {unzips ? 1 : batch->layers, step[SOURCE], step[VALUES],
                                  step[INDICES]};
    switch (job->plan.kernel) {
    case KERNEL_DIRECT: kernels->select_directly(o, &in, batch->k, &layers, out); break;
    case KERNEL_CONTEST: kernels->hold_contests(o, &in, &worker->bet, out); break;
    case KERNEL_NETWORK: kernels->rank_lanes(o, &in, batch->k, &worker->columns, out); break;
    case KERNEL_TOURNAMENT: job->kernels->hold_tournament(o, &in, &worker->tournament, out); break;
    }
}

/* One of a tile's layers. */
NO_INLINE struct tile layer_of(const struct job *job, const struct tile *tile, size_t number) {
    const ptrdiff_t *step = job->dims[layer_dim(&job->plan)].step;
    struct tile layer = *tile;
    layer.layers = 1;
    for (size_t i = 0; i < OPERANDS; i++)
        if (layer.view[i].at) layer.view[i].at += (ptrdiff_t)number * step[i];
    return layer;
}

static void run_slot_batch(struct worker *worker, const struct tile *batch) {
    const struct job *job = worker->job;
    const struct view *values = &batch->view[VALUES], *indices = &batch->view[INDICES];
    const struct places by_lane = {worker->ranking, batch->k, 1},
                        by_rank = {worker->ranking, 1,
                                   batch->lanes * batch->layers + job->plan.gang};
    const struct outputs out = {job->plan.destination,
                                job->plan.ranks_by_lane ? by_lane : by_rank,
                                values->at,
                                indices->at,
                                values->along,
                                indices->along};
    struct ranking ranking = {out.ranking.at, out.ranking.lane_step, out.ranking.rank_step};
    rank_in_slots(worker, batch, &out);
    if (out.destination != TO_RANKING) return;
    emit(&job->order, batch, ranking, batch->k);
    if (batch->layers == 1) return;
    const struct tile second = layer_of(job, batch, 1);
    ranking.at += batch->lanes * ranking.lane_step;
    emit(&job->order, &second, ranking, batch->k);
}

static void run_slots(struct worker *worker, const struct tile *tile) {
    const struct plan *plan = &worker->job->plan;
    /* With no scratch for each lane, the whole tile is one batch. */
    if (plan->destination != TO_RANKING && !plan->stage_length) {
        run_slot_batch(worker, tile);
        return;
    }
    if (tile->layers > joined_layers(plan)) { /* a ranking has no room for them all */
        for (size_t i = 0; i < tile->layers; i++) {
            const struct tile layer = layer_of(worker->job, tile, i);
            run_slot_batch(worker, &layer);
        }
        return;
    }
    /* As with tiles, the last batch takes in what would be too few to fill a gang. */
    for (size_t first = 0, lanes; first < tile->lanes; first += lanes) {
        const size_t left = tile->lanes - first, usual = plan->batch / joined_layers(plan);
        lanes = left < usual + plan->least_lanes ? left : usual;
        const struct tile batch = part_of(tile, first, lanes);
        run_slot_batch(worker, &batch);
    }
}

#endif
