/* Groups that are not much larger than k, whose heaps would take more room than the input.
 *
 * A counting sort copies each competitor, followed by its index, into its group's bucket.
 * The buckets are segments, and are selected in as such. Threads take shares of the elements, and
 * within a bucket the shares follow one another, so the elements stay in order. */
#ifndef CTOPK_GROUPS_BUCKETS_H
#define CTOPK_GROUPS_BUCKETS_H

#include "../plan/groups.h"
#include "elements.h"
#include "segment_lists.h"

/* Elements from prefetching a place in a bucket to writing there. Its cursor goes twice as
 * early. */
enum { BUCKET_AHEAD = 24 };

struct buckets {
    struct groups *groups;
    uint32_t *group_of; /* each element */
    size_t *cursors;    /* for each worker, one for each group and one for the rest; first counts */
    int64_t *offsets;
    char *items;
    struct segments segments;
    struct segment_lists lists;
};

/* Makes the job one over the buckets, and measures or takes the scratch. */
static ctopk_status carve_buckets(struct arena *arena, struct buckets *b) {
    struct groups *g = b->groups;
    struct job *job = &g->job;
    const struct segments worst = {.count = max_size(g->count, 1),
                                   .k = min_size(max_size(list_length(&g->results), 1), g->n),
                                   .length = g->n,
                                   .longest = g->n};
    b->lists.index_width = g->n > CTOPK_PIECE_LENGTH ? 8 : 4;
    const ptrdiff_t item = (ptrdiff_t)(job->order.width + b->lists.index_width);
    g->threads = (struct thread *)carve(arena, g->workers, sizeof *g->threads);
    b->group_of = (uint32_t *)carve(arena, capped(g->n), 4);
    b->cursors = (size_t *)carve(arena, ((uint64_t)g->count + 1) * g->workers, sizeof(size_t));
    b->offsets = (int64_t *)carve(arena, (uint64_t)g->count + 1, 8);
    b->items = (char *)carve(arena, capped(g->n), (size_t)item);
    const ctopk_array items = {b->items, 0, 1, &g->n, &item};
    job->mask.where = NULL;
    CHECK(read_operands(job, &items, 0, 0, &no_output));
    b->segments = worst;
    plan_segments(job, &b->segments, g->n);
    b->lists.used = job->omits_nan || g->results.keeps_ties || !g->results.k;
    carve_segments(arena, job, &g->results, &b->segments, &b->lists);
    return CTOPK_OK;
}

FORCE_INLINE void count_codes_as(size_t w, const struct buckets *b, size_t *counts, size_t index,
                                 size_t end) {
    const struct codes codes = b->groups->codes;
    const struct view mask = b->groups->mask;
    uint32_t *group_of = b->group_of;
    size_t hidden = 0;
    counts[codes.none] = 0;
    for (; index < end; index++) {
        const char *at = element_at(&codes.view, 0, index);
        size_t group = group_at(w, &codes, at);
        prefetch(at, READ_AHEAD);
        if (mask.at) {
            const size_t hides = !*element_at(&mask, 0, index);
            group += (codes.none - group) * hides;
            hidden += hides;
        }
        group_of[index] = (uint32_t)group;
        counts[group]++;
    }
    if (counts[codes.none] > hidden) fetch_increment(&b->groups->bad_codes);
}

static void count_codes(void *argument, size_t worker) {
    const struct buckets *b = (const struct buckets *)argument;
    struct groups *g = b->groups;
    const struct span share = share_of(g->n, g->workers, worker);
    size_t *counts = b->cursors + worker * (g->count + 1), outside = 0;
    memset(counts, 0, (g->count + 1) * sizeof *counts);
    for (size_t first = share.begin;
         first < share.end && !must_give_up(g, (first - share.begin) / CODE_BLOCK);
         first += CODE_BLOCK) {
        BY_CODE_WIDTH(g->codes.width, count_codes_as, b, counts, first,
                      min_size(first + CODE_BLOCK, share.end));
        outside += counts[g->count];
    }
    counts[g->count] = outside;
}

FORCE_INLINE void scatter_elements_as(size_t w, const struct buckets *b, size_t *cursors,
                                      size_t index, size_t end, size_t last) {
    const struct view x = b->groups->values;
    const uint32_t *group_of = b->group_of;
    const size_t index_width = b->lists.index_width, item = w + index_width;
    char *items = b->items;
    for (; index < end; index++) {
        if (index + 2 * BUCKET_AHEAD < last) {
            prefetch(&cursors[group_of[index + 2 * BUCKET_AHEAD]], 0);
            prefetch(items, (ptrdiff_t)(cursors[group_of[index + BUCKET_AHEAD]] * item + item - 1));
        }
        char *to = items + cursors[group_of[index]]++ * item;
        memcpy(to, element_at(&x, 0, index), w);
        BY_INDEX_WIDTH(index_width, store_int, to + w, (int64_t)index);
    }
}

static void scatter_elements(void *argument, size_t worker) {
    const struct buckets *b = (const struct buckets *)argument;
    struct groups *g = b->groups;
    const struct span share = share_of(g->n, g->workers, worker);
    size_t *cursors = b->cursors + worker * (g->count + 1);
    for (size_t first = share.begin;
         first < share.end && !must_give_up(g, (first - share.begin) / CODE_BLOCK);
         first += CODE_BLOCK)
        BY_WIDTH(g->job.order.width, scatter_elements_as, b, cursors, first,
                 min_size(first + CODE_BLOCK, share.end), share.end);
}

static ctopk_status run_buckets(struct buckets *b) {
    struct groups *g = b->groups;
    struct segments *s = &b->segments;
    size_t total = 0, longest = 0;
    CHECK(run_group_workers(g, count_codes, b));
    if (!g->count) return g->results.offsets[0] = 0, CTOPK_OK; /* the plan is for one segment */
    for (size_t group = 0; group <= g->count; group++) {
        const size_t begin = total;
        b->offsets[group] = (int64_t)begin;
        for (size_t worker = 0; worker < g->workers; worker++) {
            size_t *cursor = &b->cursors[worker * (g->count + 1) + group], count = *cursor;
            *cursor = total;
            total += count;
        }
        if (group < g->count) longest = max_size(longest, total - begin);
    }
    s->offsets = b->offsets;
    if (!b->lists.used && lacks_capacity(&g->results, s)) return CTOPK_ERROR_CAPACITY;
    CHECK(run_group_workers(g, scatter_elements, b));
    s->longest = max_size(longest, 1);
    plan_segments(&g->job, s, (size_t)b->offsets[g->count]);
    s->longest = g->n; /* which the scratch was measured for */
    return select_in_segments(&g->job, &g->results, s, &b->lists);
}

struct group_call {
    struct groups groups;
    struct buckets buckets;
};

/* Checks all but the codes. */
static ctopk_status read_groups(struct group_call *call, const ctopk_array *x, size_t count,
                                size_t k, const ctopk_mask *mask, const ctopk_output *out,
                                size_t capacity, const ctopk_options *options) {
#ifdef CTOPK_NO_GROUPS
    return CTOPK_ERROR_LEFT_OUT;
#endif
    struct groups *g = call->buckets.groups = &call->groups;
    CHECK(begin_job(&g->job, x, options, RAGGED_FLAGS));
    CHECK(read_ragged(&g->job, x, k, mask, out, capacity, &g->results));
    if (count >= UINT32_MAX || count >= PTRDIFF_MAX / 8) return CTOPK_ERROR_OVERFLOW;
    g->values = g->job.whole.view[SOURCE];
    g->mask = g->job.whole.view[MASK];
    g->codes = (struct codes){{NULL, 0, 0}, 0, 0, 0};
    g->n = x->shape[0];
    g->count = count;
    g->bad_codes = 0;
    g->workers = plan_buckets(&g->job.options, g->n, count);
    return CTOPK_OK;
}

static ctopk_status measure_buckets(struct group_call *call, size_t *bytes) {
    struct arena arena = {0};
    if (call->groups.n) CHECK(carve_buckets(&arena, &call->buckets));
    if (measured_size(&arena) == SIZE_MAX) return CTOPK_ERROR_OVERFLOW;
    *bytes = call->groups.n ? measured_size(&arena) : 0;
    return CTOPK_OK;
}

static ctopk_status run_bucket_call(struct group_call *call, int64_t *out_offsets) {
    struct arena arena;
    size_t size;
    CHECK(measure_buckets(call, &size));
    if (!size) {
        memset(out_offsets, 0, (call->groups.count + 1) * 8);
        return CTOPK_OK;
    }
    TRACE(shortcut, SHORTCUT_GROUP_BUCKETS);
    call->groups.results.offsets = out_offsets;
    CHECK(open_arena(&arena, &call->groups.job.options, size));
    ctopk_status status = carve_buckets(&arena, &call->buckets);
    if (status == CTOPK_OK) status = run_buckets(&call->buckets);
    close_arena(&arena);
    return status;
}

#endif
