/* Plans the quantiles of windows. */
#ifndef CTOPK_PLAN_WINDOWS_H
#define CTOPK_PLAN_WINDOWS_H

#include "quantiles.h"

enum {
    /* A stack has about this many windows. Up to that many lanes lie side by side in it, if they
     * share cache lines or are too short to fill vectors by themselves. */
    STACKED_WINDOWS = 1024,
    STACKED_LANES = 64,
    FEW_WINDOWS = 128,
    /* A chunk is sorted with the window before it, so a longer one wastes less. But its set of
     * ranks is sparser, and beyond the cache it sorts slower. */
    WINDOWS_IN_A_CHUNK = 5,
    CACHED_CHUNK = 16384,
    LEAST_CHUNK = 192,
    MOST_WINDOW = 1 << 28, /* the sort counts in 32 bits */
    SLIDE_WORK = 40,       /* cycles for a window that slides */
};

/* The network's cost for each window grows a little faster than its bytes, and that of sliding
 * hardly at all. But sliding takes each fraction by itself. */
static size_t most_stacked(size_t w, size_t fractions) {
    const size_t most = w == 8 ? 10 : w == 4 ? 24 : w == 2 ? 48 : 80;
    return most * (1 + min_size(fractions, MOST_PLANNED_FRACTIONS)) / 2;
}

static void plan_stacked_windows(struct rolling *r) {
    struct inquiry *in = &r->in;
    const struct dim *dim = &in->job.dims[in->job.plan.tile_dim];
    const size_t n = in->job.whole.n;
    const size_t windows = max_size(STACKED_WINDOWS / in->question.count, STACKED_LANES);
    /* A receiver takes a few lanes' results well only if they lie end to end. */
    const bool is_dense =
        dim->size <= STACKED_LANES && r->number_step == dim->size * dim->number_step;
    const bool goes_across =
        (lanes_share_lines(in, dim) || n < FEW_WINDOWS) && (is_dense || dim->size >= KEY_SLOTS);
    in->batch =
        goes_across ? min_size(dim->size, STACKED_LANES * (in->job.order.width < 4 ? 4 : 1)) : 1;
    r->chunk =
        min_size(max_size(windows / in->batch, min_size(r->length, windows / STACKED_LANES)), n);
}

/* Lanes that share cache lines take each chunk in turn. */
static void plan_sliding(struct rolling *r) {
    struct inquiry *in = &r->in;
    const struct dim *dim = &in->job.dims[in->job.plan.tile_dim];
    const size_t n = in->job.whole.n;
    const size_t chunk =
        r->length + min_size((WINDOWS_IN_A_CHUNK - 1) * min_size(r->length, CACHED_CHUNK),
                             r->length + CACHED_CHUNK);
    in->batch = lanes_share_lines(in, dim)
                    ? max_size(SHARED_ROW_BYTES / magnitude(dim->step[SOURCE]), 1)
                    : 1;
    r->chunk = min_size(max_size(chunk, LEAST_CHUNK), n);
}

static void plan_rolling(struct rolling *r) {
    struct inquiry *in = &r->in;
    struct job *job = &in->job;
    const size_t n = job->whole.n, w = job->order.width;
    begin_plan(job, n);
    job->plan.tile_dim = fullest_dim(job);
    const bool is_stacked = has_vectors(job) && r->length <= most_stacked(w, in->question.count);
    in->method = is_stacked ? RANK_STACKED_WINDOWS : RANK_SLIDING;
    in->reads_row_by_row = true;
    (is_stacked ? plan_stacked_windows : plan_sliding)(r);
    const double each =
        is_stacked ? (double)(r->length * w) / 4 + (double)SELECT_WORK : (double)SLIDE_WORK;
    const size_t chunks =
        (size_t)((double)TILE_WORK / (each * (double)r->chunk * (double)in->batch)) + 1;
    r->leg = min_size(chunks, divide_up(n, r->chunk)) * r->chunk;
    r->legs = divide_up(n, r->leg);
    plan_tiles(job, in->batch * (r->legs > 1 ? 1 : max_size(chunks * r->chunk / n, 1)));
    job->plan.tiles *= r->legs;
    plan_sharing(&job->plan, plan_workers(&job->options, each * (double)n * (double)job->lanes), 1);
}

#endif
