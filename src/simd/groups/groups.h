/* The functions of ctopk.h for groups. */
#ifndef CTOPK_GROUPS_GROUPS_H
#define CTOPK_GROUPS_GROUPS_H

#include "buckets.h"
#include "heaps.h"

struct group_call {
    struct groups groups;
    struct heap_pass pass;
    struct buckets buckets;
};

/* Checks all but the codes. */
static ctopk_status read_groups(struct group_call *call, const ctopk_array *x, size_t count,
                                size_t k, const ctopk_mask *mask, const ctopk_output *out,
                                size_t capacity, const ctopk_options *options) {
#ifdef CTOPK_NO_GROUPS
    return CTOPK_ERROR_LEFT_OUT;
#endif
    struct groups *g = &call->groups;
    CHECK(begin_job(&g->job, x, options, RAGGED_FLAGS));
    CHECK(read_ragged(&g->job, x, k, mask, out, capacity, &g->results));
    if (count >= UINT32_MAX || count >= PTRDIFF_MAX / 8) return CTOPK_ERROR_OVERFLOW;
    g->values = g->job.whole.view[SOURCE];
    g->mask = g->job.whole.view[MASK];
    g->n = x->shape[0];
    g->count = count;
    g->bad_codes = 0;
    g->plan = plan_groups(&g->job.options, g->n, count, list_length(&g->results));
    call->pass = (struct heap_pass){.groups = g, .length = g->plan.length};
    call->buckets.groups = g;
    return CTOPK_OK;
}

static ctopk_status read_codes(struct groups *g, const ctopk_array *codes) {
    if (!codes || (codes->ndim && !codes->shape)) return CTOPK_ERROR_NULL;
    if (codes->dtype < CTOPK_I8 || codes->dtype > CTOPK_U64) return CTOPK_ERROR_DTYPE;
    if (codes->ndim != 1 || codes->shape[0] != g->n) return CTOPK_ERROR_SHAPE;
    if (g->n && !(codes->data && g->values.at)) return CTOPK_ERROR_NULL;
    const size_t w = g->codes.width = dtype_traits[codes->dtype].width;
    const uint64_t past_signed = (uint64_t)int_max(w) + 1;
    g->codes.limit =
        dtype_traits[codes->dtype].is_unsigned || g->count < past_signed ? g->count : past_signed;
    g->codes.none = g->count;
    /* The job has no operand for them, so they borrow the mask's to have their extent checked. */
    CHECK(read_operand(&g->job, MASK, 0, g->n, w, codes->data, codes->strides));
    g->codes.view = g->job.whole.view[MASK];
    g->job.whole.view[MASK] = g->mask;
    return CTOPK_OK;
}

static ctopk_status carve_groups(struct arena *arena, struct group_call *call) {
    struct groups *g = &call->groups;
    g->threads = (struct thread *)carve(arena, g->plan.workers, sizeof *g->threads);
    switch (g->plan.method) {
    case GROUP_HEAPS: carve_heaps(arena, &call->pass); break;
    case GROUP_BUCKETS: return carve_buckets(arena, &call->buckets);
    }
    return CTOPK_OK;
}

static ctopk_status measure_groups(struct group_call *call, size_t *bytes) {
    struct arena arena = {0};
    if (call->groups.n) CHECK(carve_groups(&arena, call));
    if (measured_size(&arena) == SIZE_MAX) return CTOPK_ERROR_OVERFLOW;
    *bytes = call->groups.n ? measured_size(&arena) : 0;
    return CTOPK_OK;
}

static ctopk_status run_group_call(struct group_call *call, const ctopk_array *codes,
                                   int64_t *out_offsets) {
    struct arena arena;
    size_t size;
    CHECK(read_codes(&call->groups, codes));
    CHECK(measure_groups(call, &size));
    if (!size) {
        memset(out_offsets, 0, (call->groups.count + 1) * 8);
        return CTOPK_OK;
    }
    call->groups.results.offsets = out_offsets;
    CHECK(open_arena(&arena, &call->groups.job.options, size));
    ctopk_status status = carve_groups(&arena, call);
    if (status == CTOPK_OK)
        status = call->groups.plan.method == GROUP_HEAPS ? run_heaps(&call->pass)
                                                         : run_buckets(&call->buckets);
    close_arena(&arena);
    return status;
}

CTOPK_API ctopk_status ctopk_group_topk(const ctopk_array *x, const ctopk_array *codes,
                                        size_t groups, size_t k, const ctopk_mask *mask,
                                        const ctopk_output *out, size_t capacity,
                                        int64_t *out_offsets, const ctopk_options *options) {
    struct group_call call;
    if (!out_offsets) return CTOPK_ERROR_NULL;
    CHECK(read_groups(&call, x, groups, k, mask, out, capacity, options));
    return run_group_call(&call, codes, out_offsets);
}

CTOPK_API ctopk_status ctopk_group_workspace_size(const ctopk_array *x, size_t groups, size_t k,
                                                  const ctopk_options *options, size_t *bytes) {
    struct group_call call;
    if (!bytes) return CTOPK_ERROR_NULL;
    CHECK(read_groups(&call, x, groups, k, NULL, NULL, 0, options));
    return measure_groups(&call, bytes);
}

#endif
