/* The functions of ctopk.h for the k-th element and for quantiles. */
#ifndef CTOPK_QUANTILES_API_H
#define CTOPK_QUANTILES_API_H

#include "../driver/tiles.h"
#include "../driver/validate.h"
#include "../plan/quantiles.h"
#include "passes.h"
#include "stacks.h"

/* Sets bit d of *axes for each dimension d in a list. */
static ctopk_status read_axis_list(const ctopk_array *x, const int *list, size_t count,
                                   uint64_t *axes) {
    *axes = 0;
    if (count && !list) return CTOPK_ERROR_NULL;
    for (size_t i = 0, n; i < count; i++) {
        const int axis = list[i];
        CHECK(read_length(x, axis, &n));
        const uint64_t bit = (uint64_t)1 << (axis < 0 ? axis + (int)x->ndim : axis);
        if (*axes & bit) return CTOPK_ERROR_AXIS;
        *axes |= bit;
    }
    return CTOPK_OK;
}

/* Moves the dimensions in `axes` from the job to the lane. The outputs are dense in the rest. */
static ctopk_status read_axes(struct inquiry *in, const ctopk_array *x, uint64_t axes, void *values,
                              int64_t *numbers) {
    struct job *job = &in->job;
    const size_t one = 1, w = job->order.width;
    const ctopk_array point = {x->data, x->dtype, 1, &one, NULL};
    if (!x->ndim) job->mask.where_strides = NULL;
    CHECK(read_operands(job, x->ndim ? x : &point, 0, 0, &no_output));
    struct dim *first = &job->dims[0];
    first->size = job->whole.n; /* it was read as the axis */
    job->whole.n = job->lanes = 1;
    in->ndim = 0;
    for (size_t d = job->ndim; d-- > 0;) {
        struct dim *dim = &job->dims[d];
        size_t *total = axes >> d & 1 ? &job->whole.n : &job->lanes;
        *total = multiply_sizes(*total, dim->size);
        if (total == &job->lanes || dim->size == 1) continue;
        in->dims[in->ndim++] =
            (struct dim){dim->size, {[SOURCE] = dim->step[SOURCE], [MASK] = dim->step[MASK]}, 0};
        dim->size = 1;
    }
    if (job->whole.n > PTRDIFF_MAX) return CTOPK_ERROR_OVERFLOW;
    if (job->lanes && job->whole.n == 0) {
        /* No element is read, so none of their strides has been checked. */
        job->whole.view[SOURCE].at = job->whole.view[MASK].at = NULL;
        for (size_t d = 0; d < job->ndim; d++)
            job->dims[d].step[SOURCE] = job->dims[d].step[MASK] = 0;
    }
    if (!job->lanes || !job->whole.n) in->ndim = 0;
    CHECK(read_operand(job, VALUES, 0, first->size, w, values, NULL));
    CHECK(read_operand(job, INDICES, 0, first->size, 8, numbers, NULL));
    /* Fractions do not depend on the order of a lane's elements, so those are taken as they lie. */
    if (!in->question.k) in->ndim = sort_dims(&job->whole, in->dims, in->ndim);
    in->ndim = merge_dims(in->dims, in->ndim);
    if (in->ndim == 1) in->dims[in->ndim++] = (struct dim){.size = 1};
    const size_t results = multiply_sizes(in->question.count, multiply_sizes(job->lanes, w));
    return results > PTRDIFF_MAX ? CTOPK_ERROR_OVERFLOW : CTOPK_OK;
}

/* Completes a question that has its k or its count. */
static void pose_question(struct inquiry *in, ctopk_dtype dtype) {
    const struct order *o = &in->job.order;
    struct question *q = &in->question;
    const bool has_nan = o->is_float || dtype == CTOPK_TIME;
    const int64_t quiet_nan = quiet_nan_bits(o->width, o);
    q->nan = in->job.omits_nan ? NAN_OMITTED : has_nan && !q->k ? NAN_SPOILS : NAN_COMPETES;
    q->order = *o;
    if (o->width < 4) make_order(&q->order, CTOPK_I32, false, false);
    q->merges_keys = q->k && q->order.is_float;
    q->top = o->ceiling;
    q->nothing = loose_key(o->width, true, o, o->is_float ? quiet_nan : has_nan ? o->padding : 0);
}

/* `flags` are those that the call takes. Without CTOPK_SMALLEST among them, it is ascending. */
static ctopk_status read_inquiry(struct inquiry *in, const ctopk_array *x, const int *axes,
                                 size_t axis_count, const ctopk_mask *mask, void *values,
                                 int64_t *numbers, const ctopk_options *options, uint32_t flags) {
#ifdef CTOPK_NO_QUANTILES
    return CTOPK_ERROR_LEFT_OUT;
#endif
    CHECK(begin_job(&in->job, x, options, flags));
    CHECK(read_mask(&in->job, mask));
    if (in->job.mask.exclude_offsets) return CTOPK_ERROR_SHAPE;
    pose_question(in, x->dtype);
    uint64_t listed;
    CHECK(read_axis_list(x, axes, axis_count, &listed));
    return read_axes(in, x, listed, values, numbers);
}

/* By their bits, which rise as numbers from 0 on do, whatever the compiler assumes about NaN. */
static ctopk_status copy_fractions(const double *given, size_t count, double *copy) {
    const uint64_t one = 0x3ff0000000000000u, negative_zero = (uint64_t)1 << 63;
    uint64_t before = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = (uint64_t)load_int(8, given + i);
        if (bits == negative_zero) bits = 0;
        if (bits < before || bits > one) return CTOPK_ERROR_FRACTION;
        memcpy(copy + i, &bits, 8);
        before = bits;
    }
    return CTOPK_OK;
}

static void run_inquiry_tile(struct worker *worker, const void *context, size_t number) {
    const struct inquiry *in = (const struct inquiry *)context;
    struct tile tile;
    seek_tile(&in->job, number, &tile);
    for (size_t first = 0; first < tile.lanes && !has_stopped(worker); first += in->batch) {
        const struct tile batch = part_of(&tile, first, in->batch);
        switch (in->method) {
        case RANK_SORTED: run_stack(in, worker, &batch); break;
        case RANK_LOADED:
        case RANK_BRACKETED: run_searches(in, worker, &batch); break;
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

enum { KTH_FLAGS = CTOPK_SMALLEST | CTOPK_NAN_LAST | CTOPK_NAN_OMIT };

CTOPK_API ctopk_status ctopk_kth(const ctopk_array *x, const int *axes, size_t axis_count, size_t k,
                                 const ctopk_mask *mask, void *values, int64_t *indices,
                                 const ctopk_options *options) {
    struct inquiry in;
    in.question.k = k;
    in.question.count = 1;
    CHECK(read_inquiry(&in, x, axes, axis_count, mask, values, indices, options, KTH_FLAGS));
    if (!k || k > in.job.whole.n) return CTOPK_ERROR_K;
    return in.job.lanes && (values || indices) ? run_inquiry(&in, NULL) : CTOPK_OK;
}

CTOPK_API ctopk_status ctopk_quantiles(const ctopk_array *x, const int *axes, size_t axis_count,
                                       const double *fractions, size_t count,
                                       const ctopk_mask *mask, void *lower, void *upper,
                                       int64_t *counts, const ctopk_options *options) {
    struct inquiry in;
    in.question.k = 0;
    in.question.count = count;
    in.lower = (char *)lower;
    in.upper = (char *)upper;
    CHECK(read_inquiry(&in, x, axes, axis_count, mask, lower, counts, options, CTOPK_NAN_OMIT));
    if (!count) return CTOPK_ERROR_FRACTION;
    if (!in.job.lanes) return CTOPK_OK;
    return fractions && lower && upper ? run_inquiry(&in, fractions) : CTOPK_ERROR_NULL;
}

CTOPK_API ctopk_status ctopk_quantile_workspace_size(const ctopk_array *x, const int *axes,
                                                     size_t axis_count, size_t count,
                                                     const ctopk_mask *mask,
                                                     const ctopk_options *options, size_t *bytes) {
    struct inquiry in;
    in.question.k = 0;
    in.question.count = count;
    CHECK(read_inquiry(&in, x, axes, axis_count, mask, NULL, NULL, options, KTH_FLAGS));
    if (!count) return CTOPK_ERROR_FRACTION;
    if (!bytes) return CTOPK_ERROR_NULL;
    if (in.job.lanes) plan_inquiry(&in);
    const size_t size = in.job.lanes ? inquiry_size(&in) : 0;
    if (size == SIZE_MAX) return CTOPK_ERROR_OVERFLOW;
    *bytes = size;
    return CTOPK_OK;
}

#endif
