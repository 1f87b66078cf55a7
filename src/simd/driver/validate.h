/* Checks a call's arguments and turns them into a job. After this, every offset
 * within an operand is known to fit a ptrdiff_t. */
#ifndef CTOPK_DRIVER_VALIDATE_H
#define CTOPK_DRIVER_VALIDATE_H

#include "../backends.h"
#include "../core/span.h"
#include "../job/walk.h"

enum { TOPK_FLAGS = CTOPK_SMALLEST | CTOPK_UNSORTED | CTOPK_NAN_LAST };

static const ctopk_output no_output = {NULL, NULL, NULL, NULL};

/* Copies a struct that begins with its size, which may be that of another version. */
FORCE_INLINE ctopk_status read_sized(const void *given, void *to, size_t known) {
    enum { LARGEST_SIZE = 4096 }; /* beyond any future version: the field was left unset */
    memset(to, 0, known);
    if (!given) return CTOPK_OK;
    const size_t size = *(const size_t *)given;
    if (size < sizeof size || size > LARGEST_SIZE) return CTOPK_ERROR_OPTIONS;
    if (size >= known)
        memcpy(to, given, known);
    else
        memcpy(to, given, size);
    for (size_t i = known; i < size; i++)
        if (((const char *)given)[i]) return CTOPK_ERROR_OPTIONS;
    return CTOPK_OK;
}

static ctopk_status read_options(const ctopk_options *given, uint32_t flags,
                                 ctopk_options *options) {
    CHECK(read_sized(given, options, sizeof *options));
    options->size = sizeof *options; /* a query hands them on to its selections */
    if (options->flags & ~flags) return CTOPK_ERROR_FLAGS;
    if (options->kind < CTOPK_KIND_AUTO || options->kind > CTOPK_KIND_SORT)
        return CTOPK_ERROR_OPTIONS;
    if (options->isa < CTOPK_ISA_AUTO || options->isa > CTOPK_ISA_AVX512)
        return CTOPK_ERROR_OPTIONS;
    return !options->workspace && options->workspace_size ? CTOPK_ERROR_NULL : CTOPK_OK;
}

/* Starts a job from what every call has. `flags` are those that this one takes. */
static ctopk_status begin_job(struct job *job, const ctopk_array *x, const ctopk_options *options,
                              uint32_t flags) {
    if (!x || (x->ndim && !x->shape)) return CTOPK_ERROR_NULL;
    if (!is_dtype(x->dtype)) return CTOPK_ERROR_DTYPE;
    if (!(WIDTHS & dtype_traits[x->dtype].width)) return CTOPK_ERROR_LEFT_OUT;
    if (x->ndim > CTOPK_MAX_DIMS) return CTOPK_ERROR_SHAPE;
    CHECK(read_options(options, flags, &job->options));
    job->kernels = find_kernels(job->options.isa);
    if (!job->kernels) return CTOPK_ERROR_ISA;
    const uint32_t set = job->options.flags;
    const bool largest = flags & CTOPK_SMALLEST ? !(set & CTOPK_SMALLEST) : set & CTOPK_DESCENDING;
    make_order(&job->order, x->dtype, largest, set & (CTOPK_NAN_LAST | CTOPK_NAN_OMIT));
    job->omits_nan = set & CTOPK_NAN_OMIT && (job->order.is_float || x->dtype == CTOPK_TIME);
    job->sorted = !(set & CTOPK_UNSORTED);
    memset(&job->mask, 0, sizeof job->mask);
    job->hides_whole_lanes = false;
    return CTOPK_OK;
}

/* Copies one operand's strides into the job. It has `length` along the axis. */
static ctopk_status read_operand(struct job *job, size_t operand, size_t axis, size_t length,
                                 size_t w, const void *at, const ptrdiff_t *strides) {
    size_t count = 1, extent = w;
    for (size_t d = job->ndim; d-- > 0;) {
        const size_t size = d == axis ? length : job->dims[d].size;
        const size_t dense = multiply_sizes(count, w);
        const size_t distance = strides ? magnitude(strides[d]) : dense;
        /* One step past the end must be safe to compute too. */
        if (size > 1) extent = add_sizes(extent, multiply_sizes(distance, size));
        count = multiply_sizes(count, size);
        job->dims[d].step[operand] = size < 2 ? 0 : strides ? strides[d] : (ptrdiff_t)dense;
    }
    if (count && (count > PTRDIFF_MAX || extent > PTRDIFF_MAX)) return CTOPK_ERROR_OVERFLOW;
    struct view view = {(char *)(uintptr_t)at, job->dims[axis].step[operand], 0};
    job->whole.view[operand] = view;
    return CTOPK_OK;
}

NO_INLINE ctopk_status read_length(const ctopk_array *x, int axis, size_t *n) {
    if (axis < -(int)x->ndim || axis >= (int)x->ndim) return CTOPK_ERROR_AXIS;
    *n = x->shape[axis < 0 ? axis + (int)x->ndim : axis];
    return CTOPK_OK;
}

/* Describes the operands along a valid axis, with `room` entries in each lane of the outputs. */
static ctopk_status read_operands(struct job *job, const ctopk_array *x, int axis, size_t room,
                                  const ctopk_output *out) {
    const size_t a = (size_t)(axis < 0 ? axis + (int)x->ndim : axis), w = job->order.width;
    job->ndim = x->ndim;
    job->lanes = 1;
    for (size_t d = 0; d < x->ndim; d++) {
        if (x->shape[d] > PTRDIFF_MAX) return CTOPK_ERROR_OVERFLOW;
        job->dims[d].size = x->shape[d];
        job->dims[d].step[MASK] = 0;
        job->dims[d].number_step = 0;
        if (d != a) job->lanes = multiply_sizes(job->lanes, x->shape[d]);
    }
    struct tile *whole = &job->whole;
    const struct view none = {NULL, 0, 0};
    whole->view[MASK] = none;
    whole->lanes = whole->layers = 1;
    whole->n = x->shape[a];
    whole->k = min_size(room, whole->n);
    whole->room = room;
    whole->held = whole->number = whole->number_step = 0;
    whole->start = 0;
    const ctopk_mask *mask = &job->mask;
    CHECK(read_operand(job, SOURCE, a, whole->n, w, x->data, x->strides));
    if (mask->where)
        CHECK(read_operand(job, MASK, a, whole->n, 1, mask->where, mask->where_strides));
    CHECK(read_operand(job, VALUES, a, room, w, out->values, out->value_strides));
    CHECK(read_operand(job, INDICES, a, room, 8, out->indices, out->index_strides));
    if (mask->exclude_offsets && (x->ndim != 2 || a != 1)) return CTOPK_ERROR_SHAPE;
    job->dims[a].size = 1; /* the walk skips it */
    if (mask->exclude_offsets) number_lanes(job);
    return CTOPK_OK;
}

static ctopk_status read_mask(struct job *job, const ctopk_mask *mask) {
    if (!mask) return CTOPK_OK;
    job->mask = *mask;
    if (mask->exclude_count && !(mask->exclude_offsets && mask->exclude_indices))
        return CTOPK_ERROR_NULL;
    if (mask->exclude_offsets && mask->exclude_dtype != CTOPK_I32 &&
        mask->exclude_dtype != CTOPK_I64)
        return CTOPK_ERROR_DTYPE;
    return CTOPK_OK;
}

/* Checks count + 1 offsets into `length` entries, and finds the widest step. */
FORCE_INLINE ctopk_status check_offsets(size_t w, const void *offsets, size_t count, size_t length,
                                        size_t *longest) {
    if (count >= PTRDIFF_MAX / w) return CTOPK_ERROR_OVERFLOW;
    int64_t before = load_int(w, offsets);
    uint64_t widest = 0;
    if (before < 0) return CTOPK_ERROR_OFFSETS;
    for (size_t i = 1; i <= count; i++) {
        const int64_t offset = load_int(w, (const char *)offsets + i * w);
        if (offset < before) return CTOPK_ERROR_OFFSETS;
        if ((uint64_t)(offset - before) > widest) widest = (uint64_t)(offset - before);
        before = offset;
    }
    *longest = (size_t)widest;
    return (uint64_t)before > length ? CTOPK_ERROR_OFFSETS : CTOPK_OK;
}

FORCE_INLINE ctopk_status check_exclusions_as(size_t w, const ctopk_mask *mask, size_t rows,
                                              size_t n) {
    size_t longest;
    bool outside = false;
    CHECK(check_offsets(w, mask->exclude_offsets, rows, mask->exclude_count, &longest));
    const struct span all = read_span(w, mask->exclude_offsets, 0, rows, mask->exclude_count);
    for (size_t i = all.begin; i < all.end; i++)
        outside |= (uint64_t)load_int(w, (const char *)mask->exclude_indices + i * w) >= n;
    return outside ? CTOPK_ERROR_EXCLUDE : CTOPK_OK;
}

static ctopk_status check_exclusions(const struct job *job) {
    if (!job->mask.exclude_offsets) return CTOPK_OK;
    return BY_INDEX_WIDTH(dtype_traits[job->mask.exclude_dtype].width, check_exclusions_as,
                          &job->mask, job->lanes, job->whole.n);
}

#endif
