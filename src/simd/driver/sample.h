/* Bounds from a sample: it is folded into the minima of groups, and one of those is chosen. */
#ifndef CTOPK_DRIVER_SAMPLE_H
#define CTOPK_DRIVER_SAMPLE_H

#include "stage.h"

/* Folds a sample whose runs are strided or masked, a stageful at a time. */
static void fold_staged(struct worker *worker, const struct tile *tile, const struct sample *s,
                        char *minima) {
    const struct order *o = &worker->job->order;
    const size_t run = s->length * tile->lanes, fit = worker->job->plan.stage_length / run;
    ASSERT(fit);
    for (size_t stack = 0; stack < s->stacks; stack += fit) {
        const size_t stacks = min_size(fit, s->stacks - stack);
        for (size_t round = 0; round < s->rounds; round += fit / stacks) {
            const size_t rounds = min_size(fit / stacks, s->rounds - round);
            char *to = worker->stage;
            for (size_t r = round; r < round + rounds; r++) {
                for (size_t i = stack; i < stack + stacks; i++, to += run * o->width) {
                    const size_t first = s->first + (r * s->stacks + i) * s->stride;
                    stage_rows(o->width, tile, first, s->length, to);
                    if (tile->view[MASK].at) blank_rows(o, tile, first, s->length, to);
                }
            }
            struct runs in = {worker->stage, rounds, stacks * run,
                              (ptrdiff_t)(stacks * run * o->width), 0};
            worker->job->kernels->fold_minima(o, &in, 1, round == 0,
                                              minima + stack * run * o->width);
        }
    }
}

/* Writes the loose minima of the sample's groups, those of the tile's lanes interleaved. */
static void fold_sample(struct worker *worker, const struct tile *tile, const struct sample *s,
                        char *minima) {
    const struct kernels *kernels = worker->job->kernels;
    const struct order *o = &worker->job->order;
    const struct view *x = &tile->view[SOURCE];
    const struct runs in = {element_at(x, 0, s->first), s->stacks * s->rounds,
                            s->length * tile->lanes, x->along * (ptrdiff_t)s->stride, 0};
    const bool unbroken = is_dense(tile, o->width) || (s->length == 1 && is_adjacent(x, o->width));
    if (unbroken && in.length * o->width >= kernels->vector_bytes && !tile->view[MASK].at)
        kernels->fold_minima(o, &in, s->stacks, true, minima);
    else
        fold_staged(worker, tile, s, minima);
}

/* From the back, so that it can widen in place. */
FORCE_INLINE void copy_column_as(size_t w, const char *from, size_t pitch, size_t count, char *to) {
    const size_t kw = max_size(w, 4);
    for (size_t i = count; i-- > 0;) store_int(kw, to + i * kw, load_int(w, from + i * pitch * w));
}

/* Seeds a pool with about the rank-th best of the keys in worker->spare. */
static void seed_from_spare(struct worker *worker, size_t count, size_t rank, struct pool *pool) {
    const struct order *o = &worker->job->order;
    seed_pool(o, pool,
              worker->job->kernels->find_kth(o->key_width, worker->spare, count, &rank,
                                             plan_rough_rank(rank), worker->spare));
}

/* The same from a sample's minima, which lie `pitch` apart. */
static void seed_from_minima(struct worker *worker, const struct sample *s, const char *minima,
                             size_t pitch, struct pool *pool) {
    const size_t w = worker->job->order.width;
    if (minima != worker->spare || w < 4)
        BY_WIDTH(w, copy_column_as, minima, pitch, sample_groups(s), worker->spare);
    seed_from_spare(worker, sample_groups(s), s->rank, pool);
}

#endif
