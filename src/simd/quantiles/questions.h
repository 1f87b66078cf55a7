/* Checks the arguments of a call for the k-th element or quantiles, and makes them an inquiry. */
#ifndef CTOPK_QUANTILES_QUESTIONS_H
#define CTOPK_QUANTILES_QUESTIONS_H

#include "../driver/validate.h"
#include "../job/inquiry.h"

enum {
    KTH_FLAGS = CTOPK_SMALLEST | CTOPK_NAN_LAST | CTOPK_NAN_OMIT | CTOPK_SWAPPED,
    FRACTION_FLAGS = CTOPK_NAN_OMIT | METHOD_FLAGS,
    QUANTILE_FLAGS = FRACTION_FLAGS | CTOPK_SWAPPED,
};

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
                              int64_t *numbers, bool keeps_order) {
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
    number_lanes(job);
    if (!keeps_order) in->ndim = sort_dims(&job->whole, in->dims, in->ndim);
    in->ndim = merge_dims(in->dims, in->ndim);
    if (in->ndim == 1) in->dims[in->ndim++] = (struct dim){.size = 1};
    const size_t results = multiply_sizes(in->question.count, multiply_sizes(job->lanes, w));
    return results > PTRDIFF_MAX ? CTOPK_ERROR_OVERFLOW : CTOPK_OK;
}

/* Completes a question that has its k and its count. */
static ctopk_status pose_question(struct question *q, const struct job *job, ctopk_dtype dtype) {
    const struct order *o = &job->order;
    const struct method *method = method_in(job->options.flags);
    const bool has_nan = o->is_float || dtype == CTOPK_TIME;
    const int64_t quiet_nan = quiet_nan_bits(o->width, o);
    if (!method) return CTOPK_ERROR_FLAGS;
    q->method = *method;
    q->least = 0;
    q->nan = job->omits_nan ? NAN_OMITTED : has_nan && !q->k ? NAN_SPOILS : NAN_COMPETES;
    q->order = *o;
    q->merges_keys = q->k && (o->is_float || dtype == CTOPK_BOOL);
    q->top = o->ceiling;
    q->nothing = loose_key(o->width, true, o, o->is_float ? quiet_nan : has_nan ? o->padding : 0);
    return CTOPK_OK;
}

/* `flags` are those that the call takes. Without CTOPK_SMALLEST among them, it is ascending. */
static ctopk_status begin_inquiry(struct inquiry *in, const ctopk_array *x, size_t k, size_t count,
                                  const ctopk_mask *mask, const ctopk_options *options,
                                  uint32_t flags) {
#ifdef CTOPK_NO_QUANTILES
    return CTOPK_ERROR_LEFT_OUT;
#endif
    CHECK(begin_job(&in->job, x, options, flags));
    CHECK(read_mask(&in->job, mask));
    if (in->job.mask.exclude_offsets) return CTOPK_ERROR_SHAPE;
    in->is_swapped = in->job.options.flags & CTOPK_SWAPPED && in->job.order.width > 1;
    in->question.k = k;
    in->question.count = count;
    CHECK(pose_question(&in->question, &in->job, x->dtype));
    return count ? CTOPK_OK : CTOPK_ERROR_FRACTION;
}

/* Fractions do not depend on the order of a lane's elements, so they take those as they lie. */
static ctopk_status read_lanes(struct inquiry *in, const ctopk_array *x, const int *axes,
                               size_t axis_count, void *values, int64_t *indices) {
    uint64_t listed;
    CHECK(read_axis_list(x, axes, axis_count, &listed));
    return read_axes(in, x, listed, values, indices, in->question.k > 0);
}

static ctopk_status report_size(size_t size, size_t *bytes) {
    if (!bytes) return CTOPK_ERROR_NULL;
    if (size == SIZE_MAX) return CTOPK_ERROR_OVERFLOW;
    *bytes = size;
    return CTOPK_OK;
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

#endif
