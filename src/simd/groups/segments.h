/* The functions of ctopk.h for segments. */
#ifndef CTOPK_GROUPS_SEGMENTS_H
#define CTOPK_GROUPS_SEGMENTS_H

#include "segment_lists.h"

#ifdef CTOPK_NO_SEGMENTS
enum { HAS_SEGMENTS = 0 };
#else
enum { HAS_SEGMENTS = 1 };
#endif

struct segment_call {
    struct job job;
    struct results results;
    struct segments segments;
    struct segment_lists lists;
};

/* Checks the arguments, with the `flags` that the function takes, and plans. */
static ctopk_status read_segments(struct segment_call *call, const ctopk_array *x,
                                  const int64_t *offsets, size_t count, size_t k,
                                  const ctopk_mask *mask, const ctopk_output *out, size_t capacity,
                                  const ctopk_options *options, uint32_t flags) {
    struct job *job = &call->job;
    struct results *results = &call->results;
    CHECK(begin_job(job, x, options, flags));
    if (!offsets) return CTOPK_ERROR_NULL;
    CHECK(read_ragged(job, x, k, mask, out, capacity, results));
    struct segments s = {
        .offsets = offsets, .count = count, .length = x->shape[0], .capacity = results->capacity};
    CHECK(check_offsets(8, offsets, count, s.length, &s.longest));
    s.k = min_size(list_length(results), s.longest);
    const struct span all = read_span(8, offsets, 0, count, s.length);
    if (s.k) plan_segments(job, &s, all.end - all.begin);
    call->segments = s;
    call->lists.used = is_masked(job) || job->omits_nan || results->keeps_ties;
    call->lists.index_width = 0;
    return CTOPK_OK;
}

static size_t segment_call_scratch(struct segment_call *call) {
    struct arena arena = {0};
    if (!call->segments.k) return 0;
    carve_segments(&arena, &call->job, &call->results, &call->segments, &call->lists);
    return measured_size(&arena);
}

static ctopk_status run_segment_call(struct segment_call *call, int64_t *out_offsets) {
    struct arena arena;
    if (!call->segments.k || !(call->lists.used || has_outputs(&call->results))) {
        count_places(&call->segments, out_offsets);
        return CTOPK_OK;
    }
    if (!call->job.whole.view[SOURCE].at) return CTOPK_ERROR_NULL;
    if (!call->lists.used && lacks_capacity(&call->results, &call->segments))
        return CTOPK_ERROR_CAPACITY;
    CHECK(open_arena(&arena, &call->job.options, segment_call_scratch(call)));
    call->results.offsets = out_offsets;
    carve_segments(&arena, &call->job, &call->results, &call->segments, &call->lists);
    const ctopk_status status =
        select_in_segments(&call->job, &call->results, &call->segments, &call->lists);
    close_arena(&arena);
    return status;
}

static ctopk_status select_segments(const ctopk_array *x, const int64_t *offsets, size_t segments,
                                    size_t k, const ctopk_mask *mask, const ctopk_output *out,
                                    size_t capacity, int64_t *out_offsets,
                                    const ctopk_options *options, uint32_t flags) {
    struct segment_call call;
    if (!out_offsets) return CTOPK_ERROR_NULL;
    if (!HAS_SEGMENTS) return CTOPK_ERROR_LEFT_OUT;
    CHECK(read_segments(&call, x, offsets, segments, k, mask, out, capacity, options, flags));
    return run_segment_call(&call, out_offsets);
}

static ctopk_status measure_segments(const ctopk_array *x, const int64_t *offsets, size_t segments,
                                     size_t k, const ctopk_mask *mask, const ctopk_options *options,
                                     uint32_t flags, size_t *bytes) {
    struct segment_call call;
    if (!bytes) return CTOPK_ERROR_NULL;
    if (!HAS_SEGMENTS) return CTOPK_ERROR_LEFT_OUT;
    CHECK(read_segments(&call, x, offsets, segments, k, mask, NULL, 0, options, flags));
    const size_t size = segment_call_scratch(&call);
    if (size == SIZE_MAX) return CTOPK_ERROR_OVERFLOW;
    *bytes = size;
    return CTOPK_OK;
}

CTOPK_API ctopk_status ctopk_segment_topk(const ctopk_array *x, const int64_t *offsets,
                                          size_t segments, size_t k, const ctopk_output *out,
                                          size_t capacity, int64_t *out_offsets,
                                          const ctopk_options *options) {
    return select_segments(x, offsets, segments, k, NULL, out, capacity, out_offsets, options,
                           TOPK_FLAGS);
}

CTOPK_API ctopk_status ctopk_segment_topk_masked(const ctopk_array *x, const int64_t *offsets,
                                                 size_t segments, size_t k, const ctopk_mask *mask,
                                                 const ctopk_output *out, size_t capacity,
                                                 int64_t *out_offsets,
                                                 const ctopk_options *options) {
    return select_segments(x, offsets, segments, k, mask, out, capacity, out_offsets, options,
                           RAGGED_FLAGS);
}

CTOPK_API ctopk_status ctopk_segment_workspace_size(const ctopk_array *x, const int64_t *offsets,
                                                    size_t segments, size_t k,
                                                    const ctopk_options *options, size_t *bytes) {
    return measure_segments(x, offsets, segments, k, NULL, options, TOPK_FLAGS, bytes);
}

CTOPK_API ctopk_status ctopk_segment_masked_workspace_size(const ctopk_array *x,
                                                           const int64_t *offsets, size_t segments,
                                                           size_t k, const ctopk_mask *mask,
                                                           const ctopk_options *options,
                                                           size_t *bytes) {
    return measure_segments(x, offsets, segments, k, mask, options, RAGGED_FLAGS, bytes);
}

#endif
