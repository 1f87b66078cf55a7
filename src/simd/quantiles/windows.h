/* The functions of ctopk.h for the quantiles of windows, and the route for short ones. */
#ifndef CTOPK_QUANTILES_WINDOWS_H
#define CTOPK_QUANTILES_WINDOWS_H

#include "../driver/tiles.h"
#include "../plan/windows.h"
#include "questions.h"
#include "sliding.h"

/* The stage has a row for each place, with an entry for each lane. Entry i of that, and those that
 * lie whole rows after it, are the i-th window of a stack, whose own rows therefore overlap. */
static void stack_windows(const struct rolling *r, struct worker *worker, const struct tile *tile,
                          struct chunk_of_windows chunk) {
    const struct inquiry *in = &r->in;
    const size_t w = in->job.order.width, lanes = tile->lanes;
    const size_t skipped = chunk.inside.begin * lanes,
                 length = chunk.inside.end - chunk.inside.begin;
    const enum order_of_runs by = lanes > 1 ? BY_ROW : BY_LANE;
    struct window_scratch *scratch = &r->scratches[worker - in->workers];
    struct stack *s = &scratch->stack;
    s->x = worker->stage, s->along = (ptrdiff_t)(lanes * w);
    s->mask = NULL, s->mask_pitch = lanes;
    s->lanes = chunk.count * lanes, s->n = r->length;
    stage_part(in, tile, SOURCE, chunk.element, length, by, worker->stage + skipped * w, lanes);
    if (tile->view[MASK].at || length < chunk.places) {
        s->mask =
            (const uint8_t *)memset(worker->stage_mask, 0, chunk.places * lanes + MAX_VECTOR_BYTES);
        if (tile->view[MASK].at)
            stage_part(in, tile, MASK, chunk.element, length, by, worker->stage_mask + skipped,
                       lanes);
        else
            memset(worker->stage_mask + skipped, 1, length * lanes);
    }
    const bool is_dense = lanes == 1 || r->number_step == lanes * tile->number_step;
    struct answers a =
        answers_on(&scratch->sheet, w, in->question.count, is_dense ? s->lanes : lanes);
    a.number = tile->number + chunk.first * r->number_step;
    a.number_step = lanes > 1 ? tile->number_step : r->number_step;
    a.n = r->length;
    if (!slots_for(in->job.kernels, w, s->lanes)->rank_stack(&in->question, s, &scratch->sheet))
        a.counts = NULL;
    for (size_t row = 0; row < (is_dense ? 1 : chunk.count); row++) {
        in->receiver->take(in->receiver, &a);
        a.lower += lanes * w, a.upper += lanes * w, a.number += r->number_step;
        if (a.counts) a.counts += lanes;
    }
}

static void run_window_tile(struct worker *worker, const void *context, size_t number) {
    const struct rolling *r = (const struct rolling *)context;
    const bool slides = r->in.method == RANK_SLIDING;
    const size_t begin = number % r->legs * r->leg,
                 end = min_size(begin + r->leg, r->in.job.whole.n);
    struct tile tile;
    seek_tile(&r->in.job, number / r->legs, &tile);
    for (size_t first = begin; first < end; first += r->chunk) {
        for (size_t lane = 0; lane < tile.lanes && !has_stopped(worker);) {
            const struct tile part = part_of(&tile, lane, slides ? 1 : r->in.batch);
            (slides ? slide_windows : stack_windows)(r, worker, &part, chunk_at(r, first, end));
            lane += part.lanes;
        }
    }
}

/* Numbers the lanes as their first windows, among those of all lanes in C order. */
static ctopk_status read_rolling(struct rolling *r, const ctopk_array *x, int axis,
                                 const ctopk_window *window, size_t count, const ctopk_mask *mask,
                                 const ctopk_options *options) {
    struct job *job = &r->in.job;
    size_t n;
    CHECK(begin_inquiry(&r->in, x, 0, count, mask, options, QUANTILE_FLAGS));
    CHECK(read_length(x, axis, &n));
    if (!window) return CTOPK_ERROR_NULL;
    const ctopk_window given = *window;
    if (given.after >= given.length || given.min_count > given.length) return CTOPK_ERROR_WINDOW;
    const size_t along = (size_t)(axis < 0 ? axis + (int)x->ndim : axis);
    CHECK(read_axes(&r->in, x, (uint64_t)1 << along, NULL, NULL, true));
    r->number_step = job->dims[along].number_step;
    for (size_t d = 0; d < along; d++) job->dims[d].number_step *= n;
    r->before = min_size(given.length - 1 - given.after, n - (n > 0));
    r->length = r->before + 1 + min_size(given.after, n - (n > 0));
    r->in.question.least = given.min_count;
    const size_t results = multiply_sizes(multiply_sizes(job->lanes, n), multiply_sizes(count, 8));
    const bool is_too_long = job->lanes && min_size(r->length, n) > MOST_WINDOW;
    return results > PTRDIFF_MAX || is_too_long ? CTOPK_ERROR_OVERFLOW : CTOPK_OK;
}

/* Zero if there is no window. */
static size_t rolling_size(struct rolling *r) {
    struct arena arena = {0};
    if (!r->in.job.lanes || !r->in.job.whole.n) return 0;
    plan_rolling(r);
    carve_rolling(&arena, r);
    return measured_size(&arena);
}

static ctopk_status find_rolling_quantiles(const ctopk_array *x, int axis,
                                           const ctopk_window *window, const double *fractions,
                                           size_t count, const ctopk_mask *mask,
                                           struct neighbour_arrays *to,
                                           const ctopk_options *options) {
    struct rolling r;
    struct inquiry *in = &r.in;
    struct arena arena;
    CHECK(read_rolling(&r, x, axis, window, count, mask, options));
    in->receiver = receiver_of(to, in->question.method, in->job.lanes * in->job.whole.n);
    const size_t size = rolling_size(&r);
    if (!size) return CTOPK_OK;
    if (!x->data || !fractions || !in->receiver) return CTOPK_ERROR_NULL;
    CHECK(open_arena(&arena, &in->job.options, size));
    double *copy = carve_rolling(&arena, &r);
    in->question.fractions = copy;
    TRACE(rank_method, in->method);
    ctopk_status status = copy_fractions(fractions, count, copy);
    if (status == CTOPK_OK) status = run_tiles(in->workers, run_window_tile, &r);
    close_arena(&arena);
    return status;
}

CTOPK_API ctopk_status ctopk_rolling_quantiles(const ctopk_array *x, int axis,
                                               const ctopk_window *window, const double *fractions,
                                               size_t count, const ctopk_mask *mask, void *lower,
                                               void *upper, int64_t *counts,
                                               const ctopk_options *options) {
    struct neighbour_arrays to = arrays_at(lower, upper, counts);
    return find_rolling_quantiles(x, axis, window, fractions, count, mask, &to, options);
}

CTOPK_API ctopk_status ctopk_rolling_workspace_size(const ctopk_array *x, int axis,
                                                    const ctopk_window *window, size_t count,
                                                    const ctopk_mask *mask,
                                                    const ctopk_options *options, size_t *bytes) {
    struct rolling r;
    CHECK(read_rolling(&r, x, axis, window, count, mask, options));
    return report_size(rolling_size(&r), bytes);
}

#endif
