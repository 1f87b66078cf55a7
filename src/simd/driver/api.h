/* The functions of ctopk.h for arrays: each validates its arguments into a job, and runs it. */
#ifndef CTOPK_DRIVER_API_H
#define CTOPK_DRIVER_API_H

#include "run.h"
#include "validate.h"

static ctopk_status select_lanes(const ctopk_array *x, int axis, size_t k, const ctopk_mask *mask,
                                 const ctopk_output *out, const ctopk_options *options,
                                 uint32_t flags) {
    struct job job;
    if (!out) return CTOPK_ERROR_NULL;
    CHECK(begin_job(&job, x, options, flags));
    CHECK(read_mask(&job, mask));
    size_t n;
    CHECK(read_length(x, axis, &n));
    if (k > n) return CTOPK_ERROR_K;
    CHECK(read_operands(&job, x, axis, k, out));
    CHECK(check_exclusions(&job));
    return run_job(&job);
}

CTOPK_API ctopk_status ctopk_topk(const ctopk_array *x, int axis, size_t k, const ctopk_output *out,
                                  const ctopk_options *options) {
    return select_lanes(x, axis, k, NULL, out, options, TOPK_FLAGS);
}

CTOPK_API ctopk_status ctopk_topk_masked(const ctopk_array *x, int axis, size_t k,
                                         const ctopk_mask *mask, const ctopk_output *out,
                                         const ctopk_options *options) {
    return select_lanes(x, axis, k, mask, out, options, TOPK_FLAGS | CTOPK_NAN_OMIT);
}

CTOPK_API ctopk_status ctopk_argsort(const ctopk_array *x, int axis, int64_t *indices,
                                     const ptrdiff_t *index_strides, const ctopk_options *options) {
    const ctopk_output out = {NULL, indices, NULL, index_strides};
    struct job job;
    size_t n;
    CHECK(begin_job(&job, x, options, CTOPK_DESCENDING | CTOPK_NAN_LAST));
    CHECK(read_length(x, axis, &n));
    CHECK(read_operands(&job, x, axis, n, &out));
    if (has_work(&job) && !indices) return CTOPK_ERROR_NULL;
    return run_job(&job);
}

CTOPK_API ctopk_status ctopk_topk_update(const ctopk_array *block, int axis, size_t k,
                                         uint64_t start, size_t held, const ctopk_output *best,
                                         const ctopk_options *options) {
    struct job job;
    size_t n;
    if (!best) return CTOPK_ERROR_NULL;
    CHECK(begin_job(&job, block, options, CTOPK_SMALLEST | CTOPK_NAN_LAST));
    CHECK(read_length(block, axis, &n));
    if (held > k) return CTOPK_ERROR_K;
    CHECK(read_operands(&job, block, axis, k, best));
    if (start > (uint64_t)INT64_MAX - n) return CTOPK_ERROR_OVERFLOW;
    if (job.lanes && k && !(best->values && best->indices)) return CTOPK_ERROR_NULL;
    job.whole.start = (int64_t)start;
    job.whole.held = held;
    return run_job(&job);
}

CTOPK_API ctopk_status ctopk_workspace_size(const ctopk_array *x, int axis, size_t k,
                                            const ctopk_mask *mask, const ctopk_output *out,
                                            const ctopk_options *options, size_t *bytes) {
    struct job job;
    size_t n;
    if (!bytes) return CTOPK_ERROR_NULL;
    CHECK(begin_job(&job, x, options, TOPK_FLAGS | CTOPK_NAN_OMIT | CTOPK_DESCENDING));
    CHECK(read_mask(&job, mask));
    CHECK(read_length(x, axis, &n));
    CHECK(read_operands(&job, x, axis, k, out ? out : &no_output));
    if (has_work(&job)) plan_job(&job);
    return report_scratch(&job, bytes);
}

CTOPK_API ctopk_isa ctopk_best_isa(void) { return detect_isa(); }

CTOPK_API const char *ctopk_version(void) { return CTOPK_VERSION; }

CTOPK_API const char *ctopk_status_string(ctopk_status status) {
    static const char *const phrases[] = {
        [CTOPK_OK] = "success",
        [CTOPK_ERROR_NULL] = "a required pointer is NULL",
        [CTOPK_ERROR_DTYPE] = "unknown dtype",
        [CTOPK_ERROR_AXIS] = "an axis is out of range or repeated",
        [CTOPK_ERROR_K] = "k is out of range",
        [CTOPK_ERROR_FLAGS] = "a flag is unknown or does not apply to this call",
        [CTOPK_ERROR_OPTIONS] = "the options have a bad size, kind or instruction set",
        [CTOPK_ERROR_ISA] = "this CPU or build lacks the instruction set",
        [CTOPK_ERROR_SHAPE] = "the call does not take this number of dimensions",
        [CTOPK_ERROR_OVERFLOW] = "a size, extent or index is too large",
        [CTOPK_ERROR_MEMORY] = "out of memory",
        [CTOPK_ERROR_WORKSPACE] = "the workspace is too small",
        [CTOPK_ERROR_OFFSETS] = "offsets are negative, decrease or run past the end",
        [CTOPK_ERROR_EXCLUDE] = "an excluded index is outside its lane",
        [CTOPK_ERROR_CAPACITY] = "the outputs are too small for the results",
        [CTOPK_ERROR_CANCELLED] = "the call was cancelled",
        [CTOPK_ERROR_LEFT_OUT] = "this build leaves out the dtype or the function",
        [CTOPK_ERROR_CODE] = "a code is negative, or not below the number of groups",
        [CTOPK_ERROR_SETTING] = "a row's sampling setting is out of range",
        [CTOPK_ERROR_LOGIT] = "a logit is NaN or +infinity",
        [CTOPK_ERROR_NO_TOKEN] = "no token of a row competes",
        [CTOPK_ERROR_FRACTION] = "no fractions, or not rising within [0, 1]",
        [CTOPK_ERROR_WINDOW] = "the window is empty, or too short for its other fields",
        [CTOPK_ERROR_EMPTY] = "an empty vector has no median",
    };
    return (uint32_t)status < sizeof phrases / sizeof *phrases ? phrases[status] : "unknown status";
}

#endif
