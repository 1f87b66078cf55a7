/* From filled pools to results: selects, sorts and writes. */
#ifndef CTOPK_SORT_FINISH_H
#define CTOPK_SORT_FINISH_H

#include "parallel.h"

/* Cuts a pool down to its best k. If they are `sorted` and many, the worker's sink takes them. */
static void rank_pool(struct worker *worker, const struct lane_plan *lane_plan, struct pool *pool,
                      size_t k, bool sorted) {
    const struct job *job = worker->job;
    const size_t kw = job->order.key_width;
    struct records *r = &pool->records;
    k = min_size(k, r->count);
    if (!k) return;
    struct sink *sink = worker->sorter.sink;
    const bool borrows = sink && sink->loan && plan_borrows(job, pool, k);
    const bool selects =
        (borrows && r->count > k) ||
        plan_selects_first(job, sorted, plan_sorting_team(job, r->count), r->count, k);
    const bool sorts = !lane_plan->heap && (sorted || (r->count > k && !selects));
    if (pool->positions && (lane_plan->heap || !(selects || sorts)))
        fill_with_positions(r->indices, r->count);
    if (lane_plan->heap) {
        heap_select(kw, r, k, pool->is_heap, &worker->sorter.watch);
        if (sorted) heap_sort(kw, r, &worker->sorter.watch);
        return;
    }
    if (selects) {
        const size_t most = sorts && !borrows ? plan_selected_count(k) : k;
        TRACE(shortcut, SHORTCUT_SELECTED_FIRST);
        job->kernels->introselect(kw, r, pool->positions, k, most, worker->spare);
        pool->positions = false;
        if (k > WORDS_MOST && must_stop(worker)) return;
    }
    const size_t sorters = plan_sorting_team(job, r->count);
    if (sink && !borrows) sink->loan = NULL;
    worker->sorter.range = pool->measured ? &worker->range : NULL;
    if (sorts && r->count <= RANK_MAX)
        job->kernels->sort_few(kw, r, pool->positions);
    else if (sorts && sorters > 1)
        parallel_sort(worker, sorters, pool, k);
    else if (sorts)
        job->kernels->stable_sort(kw, &worker->sorter, *r, pool->positions, k, worker->spare);
    worker->sorter.range = NULL;
    r->count = k;
}

/* Finishes a lane whose results are many, and so are written by a team or as they are sorted. */
static void finish_long_pool(struct worker *worker, const struct tile *lane,
                             const struct lane_plan *lane_plan, struct pool *pool) {
    const struct job *job = worker->job;
    struct writer writer = writer_of(&job->order, lane, pool->records.indices);
    const bool delivers = job->sorted && !lane_plan->heap && pool->records.count > RANK_MAX;
    if (is_contiguous(&lane->view[INDICES], 8)) writer.sink.loan = lane->view[INDICES].at;
    writer.sink.loan_is_all = !lane->view[VALUES].at && !lane->start;
    worker->sorter.sink = delivers ? &writer.sink : NULL;
    rank_pool(worker, lane_plan, pool, lane->k, job->sorted);
    worker->sorter.sink = NULL;
    if (has_stopped(worker)) return;
    const size_t count = pool->records.count, sorters = plan_sorting_team(job, count);
    writer.sink.first = pool->records.indices;
    if (!delivers && count) parallel_deliver(worker, sorters, pool->records, count, &writer.sink);
    write_padding(&job->order, lane, count);
}

/* For long lanes whose outputs interleave, and so are best written together. By then their elements
 * would have left the cache, so each lane's values are made as it is sorted, and wait with its
 * indices in the pool before its own. The first lane has no such pool, and is written by itself. */
static void finish_interleaved(struct worker *worker, const struct tile *tile,
                               const struct lane_plan *lane_plan) {
    const struct job *job = worker->job;
    const size_t w = job->order.width, pitch = job->plan.pitch;
    struct pool *pools = worker->pools;
    const struct tile first = part_of(tile, 0, 1);
    struct tile rest = part_of(tile, 1, tile->lanes);
    TRACE(shortcut, SHORTCUT_KEPT_VALUES);
    finish_long_pool(worker, &first, lane_plan, pools);
    for (size_t i = 0; i < rest.lanes; i++) {
        if (must_stop(worker)) return;
        struct tile lane = part_of(&rest, i, 1);
        lane.view[VALUES] = (struct view){pools[i].records.keys, (ptrdiff_t)w, 0};
        lane.view[INDICES].at = NULL;
        struct writer writer = writer_of(&job->order, &lane, pools[i + 1].records.indices);
        writer.ranking = pools[i].records.indices;
        worker->sorter.sink = &writer.sink;
        rank_pool(worker, lane_plan, &pools[i + 1], tile->k, true);
        worker->sorter.sink = NULL;
    }
    if (has_stopped(worker)) return;
    BY_WIDTH(w, interleave_values, &rest, pools->records.keys, pitch * job->order.key_width);
    const struct ranking ranking = {pools->records.indices, pitch, 1};
    rest.view[VALUES].at = NULL;
    if (rest.view[INDICES].at) write_ranks(w, &rest, ranking, 0, tile->k);
}

/* Finishes a tile whose candidates are in the worker's pools. Each is left with the number of
 * its results as its count. */
static void finish_pools(struct worker *worker, const struct tile *tile,
                         const struct lane_plan *lane_plan) {
    const bool singly = plan_writes_singly(tile);
    if (worker->pools->records.count > WORDS_MOST ? must_stop(worker) : has_stopped(worker)) return;
    if (!singly && plan_keeps_values(worker->job, tile, lane_plan) &&
        are_full(worker->pools, tile)) {
        finish_interleaved(worker, tile, lane_plan);
        return;
    }
    for (size_t i = 0; i < tile->lanes; i++) {
        struct pool *pool = &worker->pools[i];
        if (i && pool->records.count > SORT_LEAF && must_stop(worker)) return;
        if (singly) {
            const struct tile lane = part_of(tile, i, 1);
            finish_long_pool(worker, &lane, lane_plan, pool);
        } else {
            rank_pool(worker, lane_plan, pool, tile->k, worker->job->sorted);
        }
    }
    if (!singly && !has_stopped(worker)) emit_pools(worker->job, tile, worker->pools);
}

#endif
