/* Brings some elements of any layout into scratch, where kernels can read them as vectors. */
#ifndef CTOPK_IO_STAGE_H
#define CTOPK_IO_STAGE_H

#include "../job/worker.h"
#include "prefetch.h"

/* Runs whose elements lie `step` bytes apart. */
struct grid {
    struct runs runs;
    ptrdiff_t step;
};

/* Rows [first, first + rows) of one operand of a tile. */
NO_INLINE struct grid grid_of(const struct view *x, size_t lanes, size_t first, size_t rows,
                              enum order_of_runs by) {
    const struct grid by_lane = {{element_at(x, 0, first), lanes, rows, x->across, 0}, x->along};
    const struct grid by_row = {{by_lane.runs.x, rows, lanes, x->along, 0}, x->across};
    struct grid grid = by == BY_LANE || lanes == 1 ? by_lane : by_row;
    grid.runs.ahead = ahead_of_grid(&grid.runs, grid.step);
    return grid;
}

FORCE_INLINE bool is_one_run(const struct grid *grid) {
    return grid->runs.count == 1 || grid->runs.stride == grid->step * (ptrdiff_t)grid->runs.length;
}

FORCE_INLINE void join_runs(struct grid *grid) {
    grid->runs.length *= grid->runs.count;
    grid->runs.count = 1;
}

/* Copies a grid's runs end to end, and returns the copy as a grid. */
NO_INLINE struct grid stage_grid(const struct job *job, size_t w, struct grid grid, char *to) {
    const struct grid copy = {
        {to, grid.runs.count, grid.runs.length, (ptrdiff_t)(grid.runs.length * w), 0},
        (ptrdiff_t)w};
    if (is_one_run(&grid)) join_runs(&grid);
    job->kernels->copy_runs(w, &grid.runs, grid.step, to, grid.runs.length);
    return copy;
}

/* Copies elements [first, first + count) of a view's first lane. */
NO_INLINE void stage_lane(const struct job *job, size_t w, const struct view *x, size_t first,
                          size_t count, char *to) {
    stage_grid(job, w, grid_of(x, 1, first, count, BY_LANE), to);
}

/* Copies a grid to worker->stage, with a sentinel for each element that the mask hides. */
static void stage_masked(struct worker *worker, struct grid x, struct grid mask) {
    const struct job *job = worker->job;
    const size_t w = job->order.width, vector = job->kernels->vector_bytes / w;
    const bool short_runs = x.runs.length < vector, few = x.runs.count * x.runs.length < vector;
    if (x.step != (ptrdiff_t)w || few || (short_runs && !is_one_run(&x)))
        x = stage_grid(job, w, x, worker->stage);
    if (mask.step != 1 || few || (short_runs && !is_one_run(&mask)))
        mask = stage_grid(job, 1, mask, worker->stage_mask);
    if (is_one_run(&x) && is_one_run(&mask)) join_runs(&x);
    worker->shows_worst |=
        job->kernels->write_sentinels(&job->order, &x.runs, &mask.runs, worker->stage);
}

/* One operand of the rows that a tile stages at once. */
FORCE_INLINE struct grid grid_of_tile(const struct tile *tile, size_t operand, size_t first,
                                      size_t rows, enum order_of_runs by) {
    struct grid grid = grid_of(&tile->view[operand], tile->lanes, first, rows, by);
    if (by == BY_ROW) grid.runs.ahead = ahead_of_rows(tile, &tile->view[operand], first, rows);
    return grid;
}

/* Copies rows [first, first + rows) to worker->stage, and returns them as a tile with no mask. */
static struct tile stage_tile(struct worker *worker, const struct tile *tile, size_t first,
                              size_t rows, enum order_of_runs by) {
    const size_t w = worker->job->order.width, lanes = tile->lanes;
    const struct grid x = grid_of_tile(tile, SOURCE, first, rows, by);
    const struct view by_lane = {worker->stage, (ptrdiff_t)w, (ptrdiff_t)(rows * w)};
    const struct view by_row = {worker->stage, (ptrdiff_t)(lanes * w), (ptrdiff_t)w};
    struct tile copy = *tile;
    ASSERT(rows * lanes <= worker->job->plan.stage_length);
    if (tile->view[MASK].at)
        stage_masked(worker, x, grid_of_tile(tile, MASK, first, rows, by));
    else
        stage_grid(worker->job, w, x, worker->stage);
    copy.view[SOURCE] = by == BY_LANE ? by_lane : by_row;
    copy.view[MASK].at = NULL;
    copy.n = rows;
    return copy;
}

/* Some rows as a tile with no mask, which takes a copy only if it has one. */
static struct tile unmasked_rows(struct worker *worker, const struct tile *tile, size_t first,
                                 size_t rows) {
    struct tile part = *tile;
    if (tile->view[MASK].at) return stage_tile(worker, tile, first, rows, natural_order(tile));
    narrow_tile(&part, first, rows);
    return part;
}

/* Puts the keys of up to plan.tile_rows rows in worker->tile_keys, and returns the number of keys
 * from one row to the next. */
static size_t stage_keys(struct worker *worker, const struct tile *tile, size_t first,
                         size_t rows) {
    const struct order *o = &worker->job->order;
    const struct kernels *kernels = worker->job->kernels;
    const size_t w = o->width, lanes = tile->lanes,
                 padded = round_up(lanes, worker->job->plan.gang);
    const struct tile part = unmasked_rows(worker, tile, first, rows);
    const enum order_of_runs by = lanes == 1 ? BY_ROW : natural_order(&part);
    struct grid grid = grid_of(&part.view[SOURCE], lanes, 0, rows, by);
    if (by == BY_ROW) grid.runs.ahead = ahead_of_rows(tile, &tile->view[SOURCE], first, rows);
    const bool wide = grid.runs.length * w >= kernels->vector_bytes;
    if (grid.step != (ptrdiff_t)w || !(wide || is_one_run(&grid)))
        grid = stage_grid(worker->job, w, grid, worker->stage);
    if (is_one_run(&grid)) join_runs(&grid);
    if (by == BY_ROW) {
        kernels->map_keys(o, &grid.runs, worker->tile_keys, padded);
        return grid.runs.count == 1 ? lanes : padded;
    }
    kernels->map_keys(o, &grid.runs, worker->lane_keys, rows);
    kernels->transpose_keys(o->key_width, worker->lane_keys, rows, lanes, rows, worker->tile_keys,
                            padded);
    return padded;
}

#endif
