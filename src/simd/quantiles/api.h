/* The functions of ctopk.h for the k-th element and for quantiles. */
#ifndef CTOPK_QUANTILES_API_H
#define CTOPK_QUANTILES_API_H

#include "../driver/tiles.h"
#include "../plan/quantiles.h"
#include "batches.h"
#include "histograms.h"
#include "questions.h"

static void run_inquiry_tile(struct worker *worker, const void *context, size_t number) {
    const struct inquiry *in = (const struct inquiry *)context;
    struct tile tile;
    seek_tile(&in->job, number, &tile);
    for (size_t first = 0; first < tile.lanes && !has_stopped(worker); first += in->batch) {
        const struct tile batch = part_of(&tile, first, in->batch);
        switch (in->method) {
        case RANK_SORTED: run_stack(in, worker, &batch); break;
        case RANK_BISECTED: run_bisection(in, worker, &batch); break;
        case RANK_COUNTED: run_histogram(in, worker, &batch); break;
        default: run_searches(in, worker, &batch);
        }
    }
}

static ctopk_status run_inquiry(struct inquiry *in, const double *fractions) {
    struct job *job = &in->job;
    struct arena arena;
    if (job->whole.n && !job->whole.view[SOURCE].at) return CTOPK_ERROR_NULL;
    plan_inquiry(in);
    CHECK(open_arena(&arena, &job->options, inquiry_size(in)));
    double *copy = carve_inquiry(&arena, in);
    in->question.fractions = copy;
    TRACE(rank_method, in->method);
    ctopk_status status = copy_fractions(fractions, fractions ? in->question.count : 0, copy);
    if (status == CTOPK_OK) status = run_tiles(in->workers, run_inquiry_tile, in);
    close_arena(&arena);
    return status;
}

CTOPK_API ctopk_status ctopk_kth(const ctopk_array *x, const int *axes, size_t axis_count, size_t k,
                                 const ctopk_mask *mask, void *values, int64_t *indices,
                                 const ctopk_options *options) {
    struct inquiry in;
    CHECK(begin_inquiry(&in, x, k, 1, mask, options, KTH_FLAGS));
    CHECK(read_lanes(&in, x, axes, axis_count, values, indices));
    if (!k || k > in.job.whole.n) return CTOPK_ERROR_K;
    return in.job.lanes && (values || indices) ? run_inquiry(&in, NULL) : CTOPK_OK;
}

static ctopk_status find_quantiles(const ctopk_array *x, const int *axes, size_t axis_count,
                                   const double *fractions, size_t count, const ctopk_mask *mask,
                                   struct neighbour_arrays *to, const ctopk_options *options) {
    struct inquiry in;
    CHECK(begin_inquiry(&in, x, 0, count, mask, options, QUANTILE_FLAGS));
    CHECK(read_lanes(&in, x, axes, axis_count, NULL, NULL));
    if (!in.job.lanes) return CTOPK_OK;
    in.receiver = receiver_of(to, in.question.method, in.job.lanes);
    return fractions && in.receiver ? run_inquiry(&in, fractions) : CTOPK_ERROR_NULL;
}

CTOPK_API ctopk_status ctopk_quantiles(const ctopk_array *x, const int *axes, size_t axis_count,
                                       const double *fractions, size_t count,
                                       const ctopk_mask *mask, void *lower, void *upper,
                                       int64_t *counts, const ctopk_options *options) {
    struct neighbour_arrays to = arrays_at(lower, upper, counts);
    return find_quantiles(x, axes, axis_count, fractions, count, mask, &to, options);
}

/* A k may have another plan than one fraction has. */
CTOPK_API ctopk_status ctopk_quantile_workspace_size(const ctopk_array *x, const int *axes,
                                                     size_t axis_count, size_t count,
                                                     const ctopk_mask *mask,
                                                     const ctopk_options *options, size_t *bytes) {
    size_t size = 0;
    for (size_t k = 0; k <= (size_t)(count == 1); k++) {
        struct inquiry in;
        CHECK(begin_inquiry(&in, x, k, count, mask, options, KTH_FLAGS | QUANTILE_FLAGS));
        CHECK(read_lanes(&in, x, axes, axis_count, NULL, NULL));
        if (!in.job.lanes) break;
        plan_inquiry(&in);
        size = max_size(size, inquiry_size(&in));
    }
    return report_size(size, bytes);
}

#endif
