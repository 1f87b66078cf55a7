/* A call for groups: elements, each with a value, a code and maybe a mask. */
#ifndef CTOPK_GROUPS_ELEMENTS_H
#define CTOPK_GROUPS_ELEMENTS_H

#include "../core/threads.h"
#include "candidates.h"

enum { CODE_BLOCK = 1024 }; /* elements from one look for a bad code to the next */

#define BY_CODE_WIDTH(w, f, ...) BY_WIDTH_IN(1 | 2 | 4 | 8, w, f, __VA_ARGS__)

struct codes {
    struct view view;
    size_t width;
    /* Read without their sign, good codes are below this: the number of groups, unless their type
     * ends first. */
    uint64_t limit;
    size_t none; /* what stands for no group */
};

struct groups {
    struct job job;
    struct results results;
    struct view values, mask;
    struct codes codes;
    size_t n, count, workers;
    struct thread *threads;
    shared_counter bad_codes;
};

/* Checks all of the codes but their data. */
static ctopk_status describe_codes(struct groups *g, const ctopk_array *codes) {
    if (!codes || (codes->ndim && !codes->shape)) return CTOPK_ERROR_NULL;
    if (codes->dtype < CTOPK_I8 || codes->dtype > CTOPK_U64) return CTOPK_ERROR_DTYPE;
    if (codes->ndim != 1 || codes->shape[0] != g->n) return CTOPK_ERROR_SHAPE;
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

static ctopk_status read_codes(struct groups *g, const ctopk_array *codes) {
    CHECK(describe_codes(g, codes));
    return g->n && !(codes->data && g->values.at) ? CTOPK_ERROR_NULL : CTOPK_OK;
}

/* Each step reads a code once, through this, and from then on trusts only its own copy. */
FORCE_INLINE size_t group_at(size_t w, const struct codes *codes, const char *at) {
    const uint64_t code = (uint64_t)load_int(w, at) & low_bits(8 * w);
    return code < codes->limit ? (size_t)code : codes->none;
}

/* Asked once for each block of elements, with a count of those that the worker has taken. */
static bool must_give_up(struct groups *g, size_t blocks) {
    return counter_is_set(&g->bad_codes) ||
           (blocks % (POLL_STEPS / CODE_BLOCK) == 0 && asks_to_stop(&g->results));
}

static ctopk_status run_group_workers(struct groups *g, task_function *task, void *argument) {
    run_tasks(&g->job.options, g->threads, g->workers, task, argument);
    if (g->workers > 1) asks_to_stop(&g->results); /* as run_workers() does */
    CHECK(stop_status(&g->results));
    return counter_is_set(&g->bad_codes) ? CTOPK_ERROR_CODE : CTOPK_OK;
}

#endif
