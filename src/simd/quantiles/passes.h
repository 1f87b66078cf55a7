/* The route for longer lanes: passes over a batch of them, until each one's search is done. */
#ifndef CTOPK_QUANTILES_PASSES_H
#define CTOPK_QUANTILES_PASSES_H

#include "results.h"
#include "search.h"

/* Only lanes of some length ask, as each tile has asked already. */
FORCE_INLINE bool stops_before(const struct inquiry *in, struct worker *worker, size_t first) {
    enum { POLLED_BLOCKS = 64 };
    return first && first / in->block % POLLED_BLOCKS == 0 && must_stop(worker);
}

struct pass {
    const struct inquiry *in;
    struct worker *first_worker;
    const struct tile *tile;
};

/* The i-th share of a pass. Each worker counts by its own copy of the fences. The order of a pool
 * does not matter, so they all add to the first worker's. */
static void pass_share(void *argument, size_t i) {
    const struct pass *pass = (const struct pass *)argument;
    const struct inquiry *in = pass->in;
    const size_t kw = in->job.order.key_width, share = in->job.plan.share;
    const size_t end = min_size((i + 1) * share, pass->tile->n);
    struct worker *worker = pass->first_worker + i;
    struct rank_scratch *scratch = scratch_of(in, worker);
    for (size_t first = i * share; first < end && !stops_before(in, worker, first);
         first += in->block) {
        const struct block block = read_block(in, worker, pass->tile, first, end);
        for (size_t lane = 0; lane < pass->tile->lanes; lane++) {
            struct search *s = &scratch_of(in, pass->first_worker)->searches[lane];
            struct fences *fences = &scratch->searches[lane].fences;
            if (!fences->count) continue;
            const struct stretch stretch = stretch_of(in, scratch, &block, lane);
            if (!in->sample) {
                s->kept += in->job.kernels->filter_by_fences(&in->question, &stretch, fences,
                                                             s->pool + s->kept * kw);
                continue;
            }
            const size_t count =
                in->job.kernels->filter_by_fences(&in->question, &stretch, fences, scratch->passed);
            const size_t at = fetch_add(&s->kept, count);
            if (at + count <= in->capacity) memcpy(s->pool + at * kw, scratch->passed, count * kw);
        }
    }
}

static void run_pass(const struct inquiry *in, struct worker *worker, const struct tile *tile) {
    const size_t splitters = in->job.plan.split ? in->job.plan.workers : 1;
    struct rank_scratch *scratches = scratch_of(in, worker);
    struct pass pass = {in, worker, tile};
    for (size_t i = 1; i < splitters; i++)
        for (size_t lane = 0; lane < tile->lanes; lane++)
            scratches[i].searches[lane].fences = scratches->searches[lane].fences;
    run_workers(worker, splitters, pass_share, &pass);
    for (size_t i = 1; i < splitters; i++) {
        for (size_t lane = 0; lane < tile->lanes; lane++) {
            struct fences *all = &scratches->searches[lane].fences;
            const struct fences *part = &scratches[i].searches[lane].fences;
            all->shown += part->shown;
            for (size_t fence = 0; fence < all->count; fence++)
                all->below[fence] += part->below[fence];
        }
    }
}

/* Reads the lanes once more, as far as their k-th elements. An index stays n if there is none. */
static void find_indices(const struct inquiry *in, struct worker *worker, const struct tile *tile) {
    struct rank_scratch *scratch = scratch_of(in, worker);
    size_t left = 0;
    for (size_t lane = 0; lane < tile->lanes; lane++) {
        struct search *s = &scratch->searches[lane];
        s->index = tile->n - s->target_count; /* which is in range, should the lane change */
        left += s->target_count;
    }
    for (size_t first = 0; left && first < tile->n && !stops_before(in, worker, first);
         first += in->block) {
        const struct block block = read_block(in, worker, tile, first, tile->n);
        for (size_t lane = 0; lane < tile->lanes; lane++) {
            struct search *s = &scratch->searches[lane];
            if (!s->target_count) continue;
            const struct stretch stretch = stretch_of(in, scratch, &block, lane);
            const size_t at = in->job.kernels->find_tie(&in->question, &stretch, s->targets->key,
                                                        &s->targets->ties);
            if (at < block.length) s->index = first + at, s->target_count = 0, left--;
        }
    }
}

static void write_search(const struct inquiry *in, const struct tile *tile, size_t lane,
                         const struct search *s) {
    const struct question *q = &in->question;
    const struct target *t = s->targets;
    if (q->k) {
        write_kth(in, tile, lane, s->index);
        return;
    }
    if (tile->view[INDICES].at)
        store_int(8, element_at(&tile->view[INDICES], lane, 0), (int64_t)s->competitors);
    for (size_t i = 0; i < q->count; i++) {
        int64_t keys[2] = {q->nothing, q->nothing};
        if (s->competitors) {
            const struct neighbours ranks =
                neighbours_of(margin_of(q->fractions[i]), s->competitors);
            while (t->rank < ranks.lower) t++;
            keys[0] = t->key;
            keys[1] = t[ranks.upper - ranks.lower].key;
        }
        for (size_t side = 0; side < 2; side++)
            store_element(in->job.order.width, place_of_neighbour(in, tile, lane, i, side),
                          element_of(&in->job.order, keys[side]));
    }
}

static void run_searches(const struct inquiry *in, struct worker *worker, const struct tile *tile) {
    struct rank_scratch *scratch = scratch_of(in, worker);
    size_t open = 0;
    for (size_t lane = 0; lane < tile->lanes; lane++) {
        open_search(in, worker, tile, lane, &scratch->searches[lane]);
        open += scratch->searches[lane].fences.count > 0;
    }
    while (open) {
        run_pass(in, worker, tile);
        if (in->sample && must_stop(worker)) return;
        for (struct search *s = scratch->searches; s < scratch->searches + tile->lanes; s++) {
            if (!s->fences.count) continue;
            settle_pass(in, scratch, s);
            open -= !s->fences.count;
        }
    }
    if (in->question.k) find_indices(in, worker, tile);
    for (size_t lane = 0; lane < tile->lanes; lane++)
        write_search(in, tile, lane, &scratch->searches[lane]);
}

#endif
