/* See ties.h. */
#include "ties.h"

#include "../simd/groups/segments.h"

struct output_maker {
    make_outputs *make;
    void *context;
};

static ctopk_status take_made_outputs(struct results *results, size_t count) {
    const struct output_maker *maker = results->provider;
    ctopk_output out = no_output;
    if (!maker->make(maker->context, count, &out)) return CTOPK_ERROR_MEMORY;
    results->values = (struct view){out.values, (ptrdiff_t)results->job->order.width, 0};
    results->indices = (struct view){(char *)out.indices, 8, 0};
    results->capacity = count;
    return CTOPK_OK;
}

/* Without the flag the results may go straight to the outputs, uncounted. */
static ctopk_status defer_outputs(struct results *results, const struct output_maker *maker) {
    results->provide = take_made_outputs;
    results->provider = maker;
    return results->job->options.flags & CTOPK_KEEP_TIES ? CTOPK_OK : CTOPK_ERROR_FLAGS;
}

ctopk_status segment_topk_with_ties(const ctopk_array *x, const int64_t *offsets, size_t segments,
                                    size_t k, const ctopk_mask *mask, make_outputs *make,
                                    void *context, int64_t *out_offsets,
                                    const ctopk_options *options) {
    const struct output_maker maker = {make, context};
    struct segment_call call;
    CHECK(read_segments(&call, x, offsets, segments, k, mask, NULL, 0, options, RAGGED_FLAGS));
    CHECK(defer_outputs(&call.results, &maker));
    return run_segment_call(&call, out_offsets);
}
