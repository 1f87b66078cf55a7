/* The functions of ctopk.h for groups, and the choice between heaps and buckets. */
#ifndef CTOPK_GROUPS_GROUPS_H
#define CTOPK_GROUPS_GROUPS_H

#include "buckets.h"
#include "heaps.h"

enum {
    /* Cycles for an element that is tested against a threshold, and for one that goes into a
       bucket. */
    FILTER_WORK = 4,
    BUCKET_WORK = 8,
    /* Heaps win if each of their records has as many elements as it takes steps to place. A step is
     * this many places of a slide; a level of a sift, with the sort after it, is this many steps.
     */
    SLIDES_PER_STEP = 3,
    SIFT_COST = 6,
};

struct group_call {
    struct groups groups;
    bool by_heaps;
    struct heap_pass pass;
    struct buckets buckets;
};

/* Of a group's m elements about k (1 + ln(m / k)) enter its heap, each at a cost that grows with k.
 * A bucket takes all m. A further thread's heaps or counts must be few beside its share of
 * elements. */
static void plan_groups_call(struct group_call *call) {
    struct groups *g = &call->groups;
    const ctopk_kind kind = g->job.options.kind;
    const size_t length = g->count ? max_size(list_length(&g->results), 1) : 1;
    const size_t records = multiply_sizes(max_size(g->count, 1), length);
    const size_t steps =
        length > SLIDE_MOST ? bit_length(length) * SIFT_COST : divide_up(length, SLIDES_PER_STEP);
    const size_t cost = multiply_sizes(records, kind == CTOPK_KIND_HEAP ? 1 : steps);
    call->by_heaps =
        !g->count || (kind <= CTOPK_KIND_HEAP && g->n <= CTOPK_PIECE_LENGTH && cost <= g->n);
    TRACE(shortcut, call->by_heaps ? SHORTCUT_GROUP_HEAPS : SHORTCUT_GROUP_BUCKETS);
    const double work = (double)g->n * (call->by_heaps ? FILTER_WORK : BUCKET_WORK);
    const size_t most = g->n / (call->by_heaps ? records : g->count) / 4;
    g->workers = max_size(min_size(plan_workers(&g->job.options, work), most), 1);
    call->pass.groups = call->buckets.groups = g;
    call->pass.length = length;
    call->pass.turns = 0;
}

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
    plan_groups_call(call);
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
    g->threads = (struct thread *)carve(arena, g->workers, sizeof *g->threads);
    if (!call->by_heaps) return carve_buckets(arena, &call->buckets);
    carve_heaps(arena, &call->pass);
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
        status = call->by_heaps ? run_heaps(&call->pass) : run_buckets(&call->buckets);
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
