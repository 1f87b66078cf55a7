/* From filled pools to results: selects, sorts and writes. */
#ifndef CTOPK_DRIVER_RANK_H
#define CTOPK_DRIVER_RANK_H

#include "team_sort.h"

/* Cuts a pool down to its best k. If they are `sorted` and many, the worker's outlet takes them. */
static void rank_pool(struct worker *worker, const struct method *method, struct pool *pool,
                      size_t k, bool sorted) {
    const struct job *job = worker->job;
    const size_t kw = job->order.key_width;
    struct records *r = &pool->records;
    k = min_size(k, r->count);
    if (!k) return;
    const bool selects =
        plan_selects_first(job, sorted, plan_sorting_team(job, r->count), r->count, k);
    const bool sorts = !method->heap && (sorted || (r->count > k && !selects));
    if (pool->positions && (selects || !sorts)) {
        fill_with_positions(r->indices, r->count);
        pool->positions = false;
    }
    if (method->heap) {
        heap_select(kw, r, k, pool->is_heap);
        if (sorted) heap_sort(kw, r);
        return;
    }
    if (selects)
        job->kernels->introselect(kw, r, k, sorts ? plan_selected_count(k) : k, worker->spare);
    const size_t team = plan_sorting_team(job, r->count);
    if (sorts && r->count <= RANK_MAX)
        job->kernels->sort_few(kw, r, pool->positions);
    else if (sorts && team > 1)
        team_sort(worker, team, pool, k);
    else if (sorts)
        job->kernels->stable_sort(kw, &worker->sorter, *r, pool->positions, k, worker->spare);
    r->count = k;
}

/* Finishes a lane whose results are many, and so are written by a team or as they are sorted. */
static void finish_long_pool(struct worker *worker, const struct tile *lane,
                             const struct method *method, struct pool *pool) {
    const struct job *job = worker->job;
    struct writer writer = writer_of(&job->order, lane, pool->records.indices);
    const bool delivers = job->sorted && !method->heap && pool->records.count > RANK_MAX;
    worker->sorter.outlet = delivers ? &writer.outlet : NULL;
    rank_pool(worker, method, pool, lane->k, job->sorted);
    worker->sorter.outlet = NULL;
    const size_t count = pool->records.count, team = plan_sorting_team(job, count);
    writer.outlet.first = pool->records.indices;
    if (!delivers && count) team_deliver(worker, team, pool->records, count, &writer.outlet);
    write_padding(&job->order, lane, count);
}

/* Finishes a tile whose candidates are in the worker's pools. Each is left with the number of
 * its results as its count. */
static void finish_pools(struct worker *worker, const struct tile *tile,
                         const struct method *method) {
    const bool singly = plan_writes_singly(tile);
    for (size_t i = 0; i < tile->lanes; i++) {
        struct pool *pool = &worker->pools[i];
        if (i && pool->records.count > SORT_LEAF ? must_stop(worker) : has_stopped(worker)) return;
        if (singly) {
            const struct tile lane = part_of(tile, i, 1);
            finish_long_pool(worker, &lane, method, pool);
        } else {
            rank_pool(worker, method, pool, tile->k, worker->job->sorted);
        }
    }
    if (!singly) emit_pools(worker->job, tile, worker->pools);
}

#endif
