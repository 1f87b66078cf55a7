/* From filled pools to results: selects, sorts and writes. */
#ifndef CTOPK_SORT_FINISH_H
#define CTOPK_SORT_FINISH_H

#include "choice.h"
#include "parallel.h"

NO_INLINE void write_positions(struct pool *pool) {
    if (pool->positions) fill_with_positions(pool->records.indices, pool->records.count);
    pool->positions = false;
}

/* Keeps the best k to `most` records, in index order. */
FORCE_INLINE void select_in_pool(struct worker *worker, struct pool *pool, size_t k, size_t most) {
    const struct job *job = worker->job;
    TRACE(shortcut, SHORTCUT_SELECTED_FIRST);
    job->kernels->introselect(job->order.key_width, &pool->records, pool->positions, k, most,
                              worker->spare);
    pool->positions = false;
}

static void sort_pool(struct worker *worker, struct pool *pool, size_t k) {
    const struct job *job = worker->job;
    const struct records *r = &pool->records;
    const size_t kw = job->order.key_width, sorters = sorters_for(&job->plan, r->count);
    if (r->count <= MOST_COUNTED)
        job->kernels->sort_few(kw, r, pool->positions);
    else if (sorters > 1)
        parallel_sort(worker, sorters, pool, k);
    else
        job->kernels->stable_sort(kw, &worker->sorter, *r, pool->positions, k, worker->spare);
}

/* Cuts a pool down to its best k, whose indices it leaves there. But if the worker's sorter has a
 * sink, that takes them. */
static void rank_pool(struct worker *worker, const struct lane_plan *lane_plan, struct pool *pool,
                      size_t k, bool sorted) {
    const struct job *job = worker->job;
    const size_t kw = job->order.key_width;
    struct records *r = &pool->records;
    k = min_size(k, r->count);
    if (!k) return;
    struct sink *sink = worker->sorter.sink;
    if (sink && !loan_pays(job, pool, k)) sink->loan = NULL;
    const bool borrows = sink && sink->loan;
    const enum finish finish = choose_finish(job, lane_plan->heap, sorted, borrows, r->count, k);
    if (worker->has_parts && (finish != FINISH_SORT || !can_sort_parts(worker)))
        join_pools(worker, 0);
    switch (finish) {
    case FINISH_AS_IT_IS: write_positions(pool); break;
    case FINISH_HEAP:
        write_positions(pool);
        heap_select(kw, r, k, pool->is_heap, &worker->sorter.watch);
        if (sorted) heap_sort(kw, r, &worker->sorter.watch);
        break;
    case FINISH_SELECT: select_in_pool(worker, pool, k, k); break;
    case FINISH_SORT: sort_pool(worker, pool, k); break;
    case FINISH_SELECT_AND_SORT:
        select_in_pool(worker, pool, k, borrows ? k : selected_count(k));
        if (k <= WORDS_MOST || !must_stop(worker)) sort_pool(worker, pool, k);
        break;
    }
    r->count = k;
    worker->has_parts = false;
}

/* Finishes a lane whose results are many, and so are written as they are sorted, or by several
 * workers. */
static void finish_long_pool(struct worker *worker, const struct tile *lane,
                             const struct lane_plan *lane_plan, struct pool *pool) {
    const struct job *job = worker->job;
    struct writer writer = writer_of(&job->order, lane, pool->records.indices);
    const bool delivers = job->sorted && !lane_plan->heap && pool->records.count > MOST_COUNTED;
    if (is_contiguous(&lane->view[INDICES], 8)) writer.sink.loan = lane->view[INDICES].at;
    writer.sink.loan_is_all = !lane->view[VALUES].at && !lane->start;
    worker->sorter.sink = delivers ? &writer.sink : NULL;
    rank_pool(worker, lane_plan, pool, lane->k, job->sorted);
    worker->sorter.sink = NULL;
    if (has_stopped(worker)) return;
    const size_t count = pool->records.count, sorters = sorters_for(&job->plan, count);
    writer.sink.first = pool->records.indices;
    if (!delivers && count) parallel_deliver(worker, sorters, pool->records, count, &writer.sink);
    write_padding(&job->order, lane, 0, count);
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

/* Only a long sort is worth asking whether the call is cancelled. */
FORCE_INLINE bool stops_before_pool(struct worker *worker, size_t i) {
    return i && worker->pools[i].records.count > SHORT_SORT && must_stop(worker);
}

static void finish_together(struct worker *worker, const struct tile *batch,
                            const struct lane_plan *lane_plan) {
    for (size_t i = 0; i < batch->lanes && !stops_before_pool(worker, i); i++)
        rank_pool(worker, lane_plan, &worker->pools[i], batch->k, worker->job->sorted);
    if (!has_stopped(worker)) emit_pools(worker->job, batch, worker->pools);
}

/* Finishes a batch whose candidates are in the worker's pools. Each is left with the number of its
 * results as its count. */
static void finish_pools(struct worker *worker, const struct tile *batch,
                         const struct lane_plan *lane_plan) {
    struct pool *pools = worker->pools;
    if (pools->records.count > WORDS_MOST ? must_stop(worker) : has_stopped(worker)) return;
    switch (lane_plan->writing) {
    case WRITE_TOGETHER: finish_together(worker, batch, lane_plan); break;
    case WRITE_SINGLY:
        for (size_t i = 0; i < batch->lanes && !stops_before_pool(worker, i); i++) {
            const struct tile lane = part_of(batch, i, 1);
            finish_long_pool(worker, &lane, lane_plan, &pools[i]);
        }
        break;
    case WRITE_INTERLEAVED: /* it has no place for the padding of a lane that a mask left short */
        (are_full(pools, batch) ? finish_interleaved : finish_together)(worker, batch, lane_plan);
        break;
    }
}

#endif
