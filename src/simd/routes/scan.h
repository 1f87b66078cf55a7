/* The scan of one lane: a filter lists the positions that pass the pool's threshold, and those
 * become records. When the pool is full it is cut back to k, which tightens the threshold. */
#ifndef CTOPK_ROUTES_SCAN_H
#define CTOPK_ROUTES_SCAN_H

#include "fill.h"
#include "sample.h"

enum {
    /* Strips that a scan marks at once. An overflow wastes those beyond it, so a scan starts with
     * this few, and again after each overflow. */
    FIRST_STRIPS = 16,
    /* The runs of a sample to prefetch. More would push the first out again. */
    SAMPLE_AHEAD = 256,
};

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

/* Seeds the pool, and sets the scan up to read only the blocks that pass. */
static void seed_from_blocks(struct worker *worker, const struct fill *fill,
                             struct lane_scan *scan) {
    ASSERT(scan->n == fill->tile->n && scan->n <= worker->job->plan.most_by_blocks);
    scan->minima = worker->block_minima;
    scan->strips = MOST_STRIPS;
    scan->ahead = fill->lane_plan->reading == READ_COPY ? worker->ahead_of_copy : READ_AHEAD;
    worker->job->kernels->fold_block_minima(&worker->job->order, scan, fill->lane_plan->subsets,
                                            worker->spare);
    seed_from_spare(worker, fill->lane_plan->subsets, fill->tile->k, fill->lane_plan->rough_k,
                    fill->pools);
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
        scan->ahead =
            copied ? worker->ahead_of_copy : ahead_of_lane(fill->tile, w, is_uncached(worker->job));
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

/* Returns false if it gave up, or was cancelled. */
static bool scan_lane(struct worker *worker, const struct fill *fill) {
    const struct kernels *kernels = worker->job->kernels;
    const struct order *o = &worker->job->order;
    const struct view *mask = &fill->tile->view[MASK];
    const size_t k = fill->tile->k;
    const size_t capacity = fill->is_part ? worker->job->plan.region : fill->lane_plan->capacity;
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
            if (overflows && fill->is_part) return false;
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

/* Fills the pool of each lane of a batch. */
static void scan_lanes(struct worker *worker, struct fill fill) {
    const struct tile *batch = fill.tile;
    for (size_t i = 0; i < batch->lanes; i++, fill.pools++) {
        const struct tile lane = part_of(batch, i, 1);
        fill.tile = &lane;
        scan_by_thresholds(worker, fill, sample_lane, scan_lane);
    }
}

#endif
