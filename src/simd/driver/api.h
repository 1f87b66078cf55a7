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

NO_INLINE ctopk_status topk_of_vector(ctopk_dtype dtype, const void *x, size_t n, size_t k,
                                      uint32_t flags, void *values, int64_t *indices) {
    const ctopk_array array = {x, dtype, 1, &n, NULL};
    const ctopk_output out = {values, indices, NULL, NULL};
    const ctopk_options options = {.size = sizeof options, .flags = flags};
    return ctopk_topk(&array, 0, k, &out, &options);
}

#define VECTOR_CALL(name, type, dtype)                                                             \
    CTOPK_API ctopk_status name(const type *x, size_t n, size_t k, uint32_t flags, type *values,   \
                                int64_t *indices) {                                                \
        return topk_of_vector(dtype, x, n, k, flags, values, indices);                             \
    }
VECTOR_CALL(ctopk_topk_i8, int8_t, CTOPK_I8)
VECTOR_CALL(ctopk_topk_i16, int16_t, CTOPK_I16)
VECTOR_CALL(ctopk_topk_i32, int32_t, CTOPK_I32)
VECTOR_CALL(ctopk_topk_i64, int64_t, CTOPK_I64)
VECTOR_CALL(ctopk_topk_u8, uint8_t, CTOPK_U8)
VECTOR_CALL(ctopk_topk_u16, uint16_t, CTOPK_U16)
VECTOR_CALL(ctopk_topk_u32, uint32_t, CTOPK_U32)
VECTOR_CALL(ctopk_topk_u64, uint64_t, CTOPK_U64)
VECTOR_CALL(ctopk_topk_f32, float, CTOPK_F32)
VECTOR_CALL(ctopk_topk_f64, double, CTOPK_F64)

CTOPK_API ctopk_isa ctopk_best_isa(void) { return detect_isa(); }

CTOPK_API const char *ctopk_version(void) { return CTOPK_VERSION; }

CTOPK_API const char *ctopk_status_string(ctopk_status status) {
    switch (status) {
    case CTOPK_OK: return "success";
    case CTOPK_ERROR_NULL: return "a required pointer is NULL";
    case CTOPK_ERROR_DTYPE: return "unknown dtype";
    case CTOPK_ERROR_AXIS: return "an axis is out of range or repeated";
    case CTOPK_ERROR_K: return "k is out of range";
    case CTOPK_ERROR_FLAGS: return "a flag is unknown or does not apply to this call";
    case CTOPK_ERROR_OPTIONS: return "the options have a bad size, kind or instruction set";
    case CTOPK_ERROR_ISA: return "this CPU or build lacks the instruction set";
    case CTOPK_ERROR_SHAPE: return "the call does not take this number of dimensions";
    case CTOPK_ERROR_OVERFLOW: return "a size, extent or index is too large";
    case CTOPK_ERROR_MEMORY: return "out of memory";
    case CTOPK_ERROR_WORKSPACE: return "the workspace is too small";
    case CTOPK_ERROR_OFFSETS: return "offsets are negative, decrease or run past the end";
    case CTOPK_ERROR_EXCLUDE: return "an excluded index is outside its lane";
    case CTOPK_ERROR_CAPACITY: return "the outputs are too small for the results";
    case CTOPK_ERROR_CANCELLED: return "the call was cancelled";
    case CTOPK_ERROR_LEFT_OUT: return "this build leaves out the dtype or the function";
    case CTOPK_ERROR_CODE: return "a code is negative, or not below the number of groups";
    case CTOPK_ERROR_SETTING: return "a row's sampling setting is out of range";
    case CTOPK_ERROR_LOGIT: return "a logit is NaN or +infinity";
    case CTOPK_ERROR_NO_TOKEN: return "no token of a row competes";
    case CTOPK_ERROR_FRACTION: return "no fractions, or not rising within [0, 1]";
    case CTOPK_ERROR_WINDOW: return "the window is empty, or too short for its other fields";
    default: return "unknown status";
    }
}

#endif
