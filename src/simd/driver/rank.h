/* From filled pools to results: selects, sorts and writes. */
#ifndef CTOPK_DRIVER_RANK_H
#define CTOPK_DRIVER_RANK_H

#include "team_sort.h"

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

static void write_pools(struct worker *worker, const struct tile *tile) {
    const size_t count = worker->pools->records.count;
    const size_t team = plan_sorting_team(worker->job, count);
    if (team > 1 && count == tile->k && !tile->held)
        team_write(worker, team, tile);
    else
        emit_pools(worker->job, tile, worker->pools);
}

/* Finishes a tile whose candidates are in the worker's pools. Each is left with the number of
 * its results as its count. */
static void finish_pools(struct worker *worker, const struct tile *tile,
                         const struct method *method) {
    for (size_t i = 0; i < tile->lanes; i++) {
        if (i && worker->pools[i].records.count > SORT_LEAF ? must_stop(worker)
                                                            : has_stopped(worker))
            return;
        rank_pool(worker, method, &worker->pools[i], tile->k, worker->job->sorted);
    }
    write_pools(worker, tile);
}

#endif
