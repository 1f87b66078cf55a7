/* The route that takes one lane after another. */
#ifndef CTOPK_ROUTES_LANES_H
#define CTOPK_ROUTES_LANES_H

#include "../core/plain.h"
#include "../io/sentinels.h"
#include "fill.h"
#include "../sort/presorted.h"
#include "../sort/finish.h"
#include "sample.h"
#include "../driver/scratch.h"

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
        in.ahead = ahead_of_argmin(tile, job->order.width, in.ahead);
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
                                plan_rough_rank(tile->k),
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

/* The sort starts from the range of the keys, which is cheap while they are in the L1 cache. */
static void load_and_measure(struct worker *worker, const struct tile *lane, char *keys) {
    const struct job *job = worker->job;
    const size_t kw = job->order.key_width;
    struct key_range range = {INT64_MAX, INT64_MIN};
    TRACE(shortcut, SHORTCUT_MEASURED_KEYS);
    for (size_t next = 0; next < lane->n; next += DELIVERY) {
        const size_t at = min_size(next, lane->n - DELIVERY);
        const struct runs in = {element_at(&lane->view[SOURCE], 0, at), 1, DELIVERY, 0, SORT_AHEAD};
        job->kernels->map_keys(&job->order, &in, keys + at * kw, 0);
        range = join_ranges(range, job->kernels->find_range(kw, keys + at * kw, DELIVERY));
    }
    worker->range = range;
    worker->pools->measured = true;
}

static bool load_lanes(struct worker *worker, const struct fill *fill) {
    const struct job *job = worker->job;
    const struct tile *tile = fill->tile;
    const struct view *x = &tile->view[SOURCE];
    const size_t kw = job->order.key_width, pitch = job->plan.pitch;
    char *keys = fill->pools->records.keys;
    if (plan_measures_keys(job, tile)) {
        load_and_measure(worker, tile, keys);
        return true;
    }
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

/* A sample's runs are too far apart for the hardware to foresee, and staging waits for each. */
static void prefetch_sample(const struct view *view, const struct sample *s) {
    const size_t step = magnitude(view->along), span = step * s->length;
    if (!view->at || step >= CACHE_LINE) return;
    for (size_t i = 0; i < min_size(s->per_round * s->rounds, SAMPLE_AHEAD); i++) {
        const char *lowest =
            element_at(view, 0, s->first + i * s->stride + (view->along < 0 ? s->length - 1 : 0));
        for (size_t at = 0; at < span + CACHE_LINE - 1; at += CACHE_LINE)
            prefetch(lowest, (ptrdiff_t)at);
    }
}

static void sample_lane(struct worker *worker, const struct fill *fill, const struct sample *s) {
    if (fill->lane_plan->reading == READ_STAGED || fill->tile->view[MASK].at) {
        prefetch_sample(&fill->tile->view[SOURCE], s);
        prefetch_sample(&fill->tile->view[MASK], s);
    }
    fold_sample(worker, fill->tile, s, worker->spare);
    seed_from_minima(worker, s, worker->spare, 1, fill->pools);
}

/* Seeds the pool, and sets the scan up to use the survey. */
static void seed_from_blocks(struct worker *worker, const struct fill *fill,
                             struct lane_scan *scan) {
    ASSERT(scan->n == fill->tile->n && scan->n <= worker->job->plan.most_by_blocks);
    scan->minima = worker->block_minima;
    scan->strips = MOST_STRIPS;
    scan->ahead = fill->lane_plan->reading == READ_COPY ? worker->ahead_of_copy : READ_AHEAD;
    worker->job->kernels->fold_block_minima(&worker->job->order, scan, fill->lane_plan->subsets,
                                            worker->spare);
    seed_from_spare(worker, fill->lane_plan->subsets, fill->tile->k, fill->pools);
}

FORCE_INLINE void pick_elements_as(size_t w, const char *x, uint32_t *found, size_t count,
                                   uint32_t start, char *to) {
    for (size_t i = 0; i < count; i++) {
        memcpy(to + i * w, x + (size_t)found[i] * w, w);
        found[i] += start;
    }
}

/* Makes records of the positions that a filter has listed after the last, in the elements at x,
 * the first of which has the index `start`. */
static void add_found(struct worker *worker, struct records *r, const char *x, size_t start,
                      size_t count) {
    const struct order *o = &worker->job->order;
    for (size_t some; count; count -= some, r->count += some) {
        some = min_size(count, PICK_LENGTH);
        BY_WIDTH(o->width, pick_elements_as, x, r->indices + r->count, some, (uint32_t)start,
                 worker->picked);
        map_picked(worker->job, worker->picked, some, r->keys + r->count * o->key_width);
    }
}

/* Applies a mask that the filter could not. */
static size_t drop_masked(struct view mask, size_t start, uint32_t *found, size_t count) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        found[kept] = found[i];
        kept += *element_at(&mask, 0, start + found[i]) != 0;
    }
    return kept;
}

/* Points the scan at the next elements from `start` on, staging them if need be. */
static void aim_scan(struct worker *worker, const struct fill *fill, size_t start,
                     struct lane_scan *scan) {
    const struct view *x = &fill->tile->view[SOURCE], *mask = &fill->tile->view[MASK];
    const size_t w = worker->job->order.width, rest = fill->end - start;
    /* A copy is in the stage already, where it has a strip to read however short it is. */
    const bool copied = fill->lane_plan->reading == READ_COPY;
    if (copied || (is_contiguous(x, w) && rest >= STRIP)) {
        scan->n = min_size(rest, POLL_LENGTH);
        scan->x = element_at(x, 0, start);
        scan->ahead = copied ? worker->ahead_of_copy : ahead_of_lane(fill->tile, w);
    } else {
        scan->n = min_size(rest, worker->job->plan.stage_length);
        scan->x = worker->stage;
        struct tile staged = *fill->tile;
        narrow_tile(&staged, start, scan->n);
        staged.view[SOURCE].across = x->along * (ptrdiff_t)scan->n;
        scan->ahead = ahead_from_copy(&staged, 2, worker->stage);
        stage_lane(worker->job, w, x, start, scan->n, worker->stage);
    }
    scan->mask = mask->at && is_contiguous(mask, 1) && scan->n >= STRIP
                     ? (uint8_t *)element_at(mask, 0, start)
                     : NULL;
    scan->done = 0;
}

static bool scan_lane(struct worker *worker, const struct fill *fill) {
    const struct kernels *kernels = worker->job->kernels;
    const struct order *o = &worker->job->order;
    const struct view *mask = &fill->tile->view[MASK];
    const size_t k = fill->tile->k, capacity = fill->lane_plan->capacity;
    struct pool *pool = fill->pools;
    struct records *r = &pool->records;
    const enum filter filter = fill->lane_plan->filter;
    struct lane_scan scan = {.strips = FIRST_STRIPS, .fused = filter == FILTER_FUSED};
    for (size_t start = fill->begin; start < fill->end; start += scan.n) {
        if (start > fill->begin && must_stop(worker)) return false;
        aim_scan(worker, fill, start, &scan);
        if (fill->by_blocks) seed_from_blocks(worker, fill, &scan);
        while (scan.done < scan.n) {
            const bool overflows = r->count >= capacity;
            if (r->count >= k && (overflows || fill->lane_plan->heap)) {
                if (fill->tentative && overflows) return false;
                cut_full_pool(worker, fill, pool);
                if (pool->closed) return true;
                if (overflows) scan.strips = FIRST_STRIPS;
            }
            uint32_t *found = r->indices + r->count;
            scan.threshold = pool->threshold;
            if (filter == FILTER_COMPRESS && scan.n - scan.done >= STRIP) {
                kernels->filter_compressing(o, &scan, (uint32_t)start, r, capacity);
                continue;
            }
            size_t count = (fill->by_blocks ? kernels->filter_blocks : kernels->filter_lane)(
                o, &scan, found, capacity - r->count);
            if (mask->at && !scan.mask) count = drop_masked(*mask, start, found, count);
            add_found(worker, r, scan.x, start, count);
        }
    }
    return true;
}

FORCE_INLINE void fill_pools(struct worker *worker, const struct tile *batch,
                             const struct lane_plan *lane_plan) {
    struct fill fill = {batch, lane_plan, worker->pools, 0, batch->n, false, false};
    switch (lane_plan->method) {
    case METHOD_ARGMIN:
    case METHOD_PLAIN: ASSERT(false); break; /* they have no pools */
    case METHOD_LOAD: load_all(worker, &fill, load_lanes); break;
    case METHOD_SIEVE: sieve_tile(worker, batch, lane_plan); break;
    case METHOD_BLOCK_MINIMA:
    case METHOD_SCAN:
        for (size_t i = 0; i < batch->lanes; i++, fill.pools++) {
            const struct tile lane = part_of(batch, i, 1);
            fill.tile = &lane;
            scan_by_thresholds(worker, fill, sample_lane, scan_lane);
        }
        break;
    }
}

/* Takes up to plan.batch lanes from their elements to their results. */
static void run_batch(struct worker *worker, const struct tile *batch,
                      const struct lane_plan *lane_plan) {
    if (lane_plan->method == METHOD_ARGMIN) {
        run_argmin(worker, batch, lane_plan);
    } else if (lane_plan->method == METHOD_PLAIN) {
        run_plain(worker, batch, lane_plan);
    } else if (lane_plan->method != METHOD_LOAD || !finish_if_presorted(worker, batch)) {
        fill_pools(worker, batch, lane_plan);
        finish_pools(worker, batch, lane_plan);
    }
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

/* Takes one lane of up to plan.piece elements, with a method of its own. */
static void run_odd_lane(struct worker *worker, const struct tile *lane) {
    const struct job *job = worker->job;
    struct lane_plan lane_plan;
    plan_method(job, plan_odd_reading(job, lane), lane->n, lane->k, &lane_plan);
    if (lane_plan.reading != READ_COPY) {
        run_batch(worker, lane, &lane_plan);
        return;
    }
    const struct tile copy = copy_lanes(worker, lane);
    TRACE(shortcut, SHORTCUT_COPIED_SEGMENT);
    run_batch(worker, &copy, &lane_plan);
    if (lane->view[MASK].at && !has_stopped(worker))
        replace_sentinels(&job->order, lane, worker->shows_worst, false);
}

/* Merges piece after piece of one lane into the outputs, which takes both of them. */
static void run_pieces(struct worker *worker, const struct tile *lane) {
    const struct job *job = worker->job;
    struct tile rest = *lane;
    for (size_t i = VALUES; i <= INDICES; i++) {
        const struct view stand_in = {worker->stand_in, 8, 0};
        if (!rest.view[i].at) rest.view[i] = stand_in;
    }
    for (size_t begin = 0; begin < lane->n; begin += job->plan.piece) {
        struct tile piece = rest;
        narrow_tile(&piece, begin, min_size(job->plan.piece, lane->n - begin));
        run_odd_lane(worker, &piece);
        if (must_stop(worker)) return;
        rest.held = min_size(rest.held + worker->pools->records.count, rest.room);
    }
    write_padding(&job->order, lane, rest.held);
}

#endif
