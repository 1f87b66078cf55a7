/* The route for a strided axis: it reads all lanes of a tile together, in memory order. */
#ifndef CTOPK_ROUTES_PANEL_H
#define CTOPK_ROUTES_PANEL_H

#include "../sort/finish.h"
#include "fill.h"
#include "sample.h"

static bool load_panel(struct worker *worker, const struct fill *fill) {
    const struct job *job = worker->job;
    const size_t kw = job->order.key_width;
    for (size_t row = fill->begin; row < fill->end; row += job->plan.tile_rows) {
        const size_t rows = min_size(job->plan.tile_rows, fill->end - row);
        const size_t pitch = stage_keys(worker, fill->tile, row, rows);
        job->kernels->transpose_keys(kw, worker->tile_keys, pitch, rows, fill->tile->lanes,
                                     fill->pools->records.keys + row * kw, job->plan.pitch);
    }
    return true;
}

static void sample_panel(struct worker *worker, const struct fill *fill, const struct sample *s) {
    const size_t lanes = fill->tile->lanes, w = worker->job->order.width;
    fold_sample(worker, fill->tile, s, worker->panel.minima);
    for (size_t lane = 0; lane < lanes; lane++)
        seed_from_minima(worker, s, worker->panel.minima + lane * w, lanes, &fill->pools[lane]);
}

FORCE_INLINE void repeat_threshold_as(size_t w, char *thresholds, size_t lanes, size_t lane,
                                      int64_t threshold) {
    for (size_t i = lane; i < lanes + STRIP; i += lanes)
        store_int(w, thresholds + i * w, threshold);
}

/* Hands a pool's threshold to the panel's filter. */
static void show_threshold(struct worker *worker, size_t lanes, size_t lane) {
    BY_WIDTH(worker->job->order.width, repeat_threshold_as, worker->panel.thresholds, lanes, lane,
             worker->pools[lane].threshold);
}

/* A position among rows of `lanes` elements, split without dividing; exact up to STAGE. */
FORCE_INLINE size_t row_of(uint32_t position, uint64_t reciprocal) {
    return (size_t)(position * reciprocal >> 32);
}

FORCE_INLINE uint64_t reciprocal_of(size_t lanes) { return ((uint64_t)1 << 32) / lanes + 1; }

FORCE_INLINE void pick_from_rows_as(size_t w, struct runs rows, const uint32_t *found, size_t count,
                                    char *to) {
    const uint64_t reciprocal = reciprocal_of(rows.length);
    const ptrdiff_t gap = rows.stride - (ptrdiff_t)(rows.length * w);
    for (size_t i = 0; i < count; i++)
        memcpy(to + i * w,
               rows.x + ((ptrdiff_t)row_of(found[i], reciprocal) * gap + (ptrdiff_t)(found[i] * w)),
               w);
}

/* Such a mask is cheap to stage for the filter. Any other is read only where an element passes. */
FORCE_INLINE bool lies_by_rows(const struct view *mask) {
    return mask->at && magnitude(mask->across) <= 2;
}

/* Scatters what the filter found in the rows from `first` on to the pools. Returns
 * how many pools that closed, or SIZE_MAX to give up. */
FORCE_INLINE size_t scatter_found_as(size_t kw, struct worker *worker, const struct fill *fill,
                                     size_t first, size_t count) {
    const size_t lanes = fill->tile->lanes,
                 capacity = max_size(fill->lane_plan->capacity, fill->tile->k + 1);
    const uint64_t reciprocal = reciprocal_of(lanes);
    const struct view mask = fill->tile->view[MASK];
    const bool checks_mask = mask.at && !lies_by_rows(&mask);
    const uint32_t *found = worker->panel.found;
    const char *keys = worker->panel.keys;
    struct pool *pools = fill->pools;
    size_t closed = 0;
    for (size_t i = 0; i < count; i++) {
        const size_t row = row_of(found[i], reciprocal), lane = found[i] - row * lanes;
        const int64_t key = load_int(kw, keys + i * kw);
        struct pool *pool = &pools[lane];
        if (key > pool->threshold || (checks_mask && !*element_at(&mask, lane, first + row)))
            continue;
        const struct records r = pool->records;
        /* There are too many streams of writes for the hardware to follow. */
        prefetch_near(r.keys + r.count * kw, CACHE_LINE);
        prefetch_near(r.indices + r.count, CACHE_LINE);
        put_record(kw, &r, r.count, key, (uint32_t)(first + row));
        pool->records.count = r.count + 1;
        if (r.count + 1 < capacity) continue;
        if (fill->tentative) return SIZE_MAX;
        closed -= pool->closed;
        cut_full_pool(worker, fill, pool);
        closed += pool->closed;
        show_threshold(worker, lanes, lane);
    }
    return closed;
}

static bool scan_panel(struct worker *worker, const struct fill *fill) {
    const struct order *o = &worker->job->order;
    const struct tile *tile = fill->tile;
    const struct view *x = &tile->view[SOURCE], *mask = &tile->view[MASK];
    const size_t w = o->width, lanes = tile->lanes;
    const bool filter_mask = lies_by_rows(mask);
    const bool dense = is_dense(tile, w), wide = !dense && is_adjacent(x, w) && lanes >= STRIP;
    const size_t most = STAGE / (wide ? round_up(lanes, STRIP) : lanes);
    for (size_t lane = 0; lane < lanes; lane++) show_threshold(worker, lanes, lane);
    for (size_t row = fill->begin, open = lanes; row < fill->end && open; row += most) {
        if (row > fill->begin && must_stop(worker)) return false;
        struct runs rows = {element_at(x, 0, row), min_size(most, fill->end - row), lanes, x->along,
                            ahead_of_run(x->along, lanes * w)};
        if (!wide && !(dense && rows.count * lanes >= STRIP)) {
            stage_grid(worker->job, w, grid_of(x, lanes, row, rows.count, BY_ROW), worker->stage);
            rows.x = worker->stage;
            rows.stride = (ptrdiff_t)(lanes * w);
        }
        if (filter_mask)
            stage_grid(worker->job, 1, grid_of(mask, lanes, row, rows.count, BY_ROW),
                       worker->stage_mask);
        const struct runs flat = {rows.x, 1, rows.count * lanes, 0, READ_AHEAD};
        const size_t count = worker->job->kernels->filter_panel(
            o, wide ? &rows : &flat, worker->panel.thresholds, lanes,
            filter_mask ? (const uint8_t *)worker->stage_mask : NULL, worker->panel.found);
        if (!count) continue;
        BY_WIDTH(w, pick_from_rows_as, rows, worker->panel.found, count, worker->picked);
        map_picked(worker->job, worker->picked, count, worker->panel.keys);
        const size_t closed =
            BY_KEY_WIDTH(o->key_width, scatter_found_as, worker, fill, row, count);
        if (closed == SIZE_MAX) return false;
        open -= closed;
    }
    return true;
}

static void run_panel(struct worker *worker, const struct tile *tile) {
    const struct lane_plan *lane_plan = &worker->job->plan.lane;
    const struct fill fill = {tile, lane_plan, worker->pools, 0, tile->n, false, false, false};
    if (lane_plan->method == METHOD_LOAD)
        load_all(worker, &fill, load_panel);
    else
        scan_by_thresholds(worker, fill, sample_panel, scan_panel);
    finish_pools(worker, tile, lane_plan);
}

#endif
