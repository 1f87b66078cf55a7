/* What a worker holds while it takes the quantiles of windows. */
#ifndef CTOPK_QUANTILES_WINDOW_SCRATCH_H
#define CTOPK_QUANTILES_WINDOW_SCRATCH_H

#include "scratch.h"

struct window_scratch {
    struct sheet sheet;
    struct stack stack;
    /* For sliding. A chunk's windows cover some *places*, of which the first and the last may lie
     * outside the lane. */
    uint32_t *ranks; /* of each place */
    /* What a window asks for: by its number of competitors, which the sheet has, */
    uint32_t *by_size;
    uint32_t *asked;    /* and by the window */
    uint32_t *found[2]; /* the ranks of its neighbours */
    int64_t *counts;    /* for the receiver, if some windows count as empty */
    uint64_t *bits;
};

static void carve_sliding(struct arena *arena, const struct rolling *r, struct worker *worker,
                          struct window_scratch *s) {
    const size_t places = r->chunk + r->length - 1, kw = r->in.job.order.key_width;
    const size_t most = min_size(places, r->in.job.whole.n), keys = most + RECORD_SLACK;
    carve_sheet(arena, r->in.job.order.width, 1, r->chunk, &s->sheet);
    worker->keys = (char *)carve(arena, keys, kw);
    worker->indices = (uint32_t *)carve(arena, keys, 4);
    worker->spare = (char *)carve(arena, keys, kw);
    carve_sorter(arena, &worker->sorter, kw, most, most);
    s->ranks = (uint32_t *)carve(arena, places + RECORD_SLACK, 4);
    s->counts = (int64_t *)carve(arena, r->chunk, 8);
    s->by_size = (uint32_t *)carve(arena, min_size(r->chunk, r->length + 1), 4);
    s->asked = (uint32_t *)carve(arena, r->chunk, 4);
    for (size_t i = 0; i < 2; i++) s->found[i] = (uint32_t *)carve(arena, r->chunk, 4);
    s->bits = (uint64_t *)carve(arena, lay_out_bits(NULL, most + 8).words, 8);
}

/* Returns the room for a copy of the fractions, unless the arena only measures. */
NO_INLINE double *carve_rolling(struct arena *arena, struct rolling *r) {
    struct inquiry *in = &r->in;
    const size_t count = in->job.plan.workers, w = in->job.order.width;
    const size_t lanes = in->method == RANK_SLIDING ? 1 : in->batch;
    const size_t staged = (r->chunk + r->length - 1) * lanes + MAX_VECTOR_BYTES;
    in->workers = carve_workers(arena, &in->job);
    r->scratches = (struct window_scratch *)carve(arena, count, sizeof *r->scratches);
    for (size_t i = 0; i < count; i++) {
        struct worker no_worker, *worker = in->workers ? &in->workers[i] : &no_worker;
        struct window_scratch no_scratch, *s = r->scratches ? &r->scratches[i] : &no_scratch;
        worker->stage = (char *)carve(arena, staged, w);
        worker->stage_mask = (char *)carve(arena, staged, 1);
        if (in->method == RANK_SLIDING) {
            carve_sliding(arena, r, worker, s);
            continue;
        }
        carve_sheet(arena, w, in->question.count, round_up(r->chunk * lanes, MAX_VECTOR_BYTES),
                    &s->sheet);
        carve_stack(arena, in->question.count, r->length, &s->stack);
    }
    return (double *)carve(arena, capped(in->question.count), sizeof(double));
}

/* The windows [first, first + count) of some lanes. They cover `places`, of which `inside` are the
 * lanes' elements from `element` on. */
struct chunk_of_windows {
    size_t first, count, places, element;
    struct span inside;
};

static struct chunk_of_windows chunk_at(const struct rolling *r, size_t first, size_t end) {
    const size_t count = min_size(r->chunk, end - first), places = count + r->length - 1;
    const size_t element = first - min_size(first, r->before),
                 begin = r->before - (first - element);
    return (struct chunk_of_windows){
        first,
        count,
        places,
        element,
        {begin, begin + min_size(places - begin, r->in.job.whole.n - element)}};
}

#endif
