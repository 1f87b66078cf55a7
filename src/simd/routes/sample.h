/* Thresholds from a sample: it is folded into the minima of subsets, and one of those is chosen. */
#ifndef CTOPK_ROUTES_SAMPLE_H
#define CTOPK_ROUTES_SAMPLE_H

#include "../io/stage.h"

/* Copies one run from each of `rounds` rounds of a sample, from the one at row `first` on, end to
 * end. */
static void stage_sampled(const struct job *job, size_t w, const struct view *x, size_t lanes,
                          const struct sample *s, size_t first, size_t rounds, char *to) {
    /* The runs of one lane are one grid. Those of several are one for each row of a run. */
    const size_t grids = lanes == 1 ? 1 : s->length;
    const ptrdiff_t next_run = x->along * (ptrdiff_t)s->stride;
    for (size_t row = 0; row < grids; row++) {
        const struct runs in = {element_at(x, 0, first + row), rounds,
                                lanes == 1 ? s->length : lanes, next_run * (ptrdiff_t)s->per_round,
                                next_run};
        job->kernels->copy_runs(w, &in, lanes == 1 ? x->along : x->across, to + row * lanes * w,
                                s->length * lanes);
    }
}

/* Folds a sample whose runs are masked or not contiguous, a stageful at a time. */
static void fold_staged(struct worker *worker, const struct tile *tile, const struct sample *s,
                        char *minima) {
    const struct job *job = worker->job;
    const size_t w = job->order.width, run = s->length * tile->lanes,
                 fit = job->plan.stage_length / run;
    ASSERT(fit);
    for (size_t turn = 0; turn < s->per_round; turn++) {
        for (size_t round = 0; round < s->rounds; round += fit) {
            const size_t first = s->first + (round * s->per_round + turn) * s->stride;
            const struct runs in = {worker->stage, min_size(fit, s->rounds - round), run,
                                    (ptrdiff_t)(run * w), 0};
            stage_sampled(job, w, &tile->view[SOURCE], tile->lanes, s, first, in.count,
                          worker->stage);
            if (tile->view[MASK].at) {
                const struct runs all = {worker->stage, 1, in.count * run, 0, 0},
                                  mask = {worker->stage_mask, 1, all.length, 0, 0};
                stage_sampled(job, 1, &tile->view[MASK], tile->lanes, s, first, in.count,
                              worker->stage_mask);
                job->kernels->write_sentinels(&job->order, &all, &mask, worker->stage);
            }
            job->kernels->fold_minima(&job->order, &in, 1, round == 0, minima + turn * run * w);
        }
    }
}

/* Writes the loose minima of the sample's subsets, those of the tile's lanes interleaved. */
static void fold_sample(struct worker *worker, const struct tile *tile, const struct sample *s,
                        char *minima) {
    const struct kernels *kernels = worker->job->kernels;
    const struct order *o = &worker->job->order;
    const struct view *x = &tile->view[SOURCE];
    const struct runs in = {element_at(x, 0, s->first), s->per_round * s->rounds,
                            s->length * tile->lanes, x->along * (ptrdiff_t)s->stride, 0};
    const bool unbroken = is_dense(tile, o->width) || (s->length == 1 && is_adjacent(x, o->width));
    if (unbroken && in.length * o->width >= kernels->vector_bytes && !tile->view[MASK].at)
        kernels->fold_minima(o, &in, s->per_round, true, minima);
    else
        fold_staged(worker, tile, s, minima);
}

/* From the back, so that it can widen in place. */
FORCE_INLINE void copy_column_as(size_t w, const char *from, size_t pitch, size_t count, char *to) {
    const size_t kw = max_size(w, 4);
    for (size_t i = count; i-- > 0;) store_int(kw, to + i * kw, load_int(w, from + i * pitch * w));
}

/* Seeds a pool with one of the keys in worker->spare, from the rank-th best to the
 * rough_rank-th. */
static void seed_from_spare(struct worker *worker, size_t count, size_t rank, size_t rough_rank,
                            struct pool *pool) {
    const struct order *o = &worker->job->order;
    seed_pool(o, pool,
              worker->job->kernels->find_kth(o->key_width, worker->spare, count, &rank, rough_rank,
                                             worker->spare));
}

/* The same from a sample's minima, which lie `pitch` apart. */
static void seed_from_minima(struct worker *worker, const struct sample *s, const char *minima,
                             size_t pitch, struct pool *pool) {
    const size_t w = worker->job->order.width;
    if (minima != worker->spare || IS_NARROW(w))
        BY_WIDTH(w, copy_column_as, minima, pitch, sample_subsets(s), worker->spare);
    seed_from_spare(worker, sample_subsets(s), s->rank, s->rough_rank, pool);
}

#endif
