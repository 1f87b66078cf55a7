/* What both ways of selecting in groups share: elements, each with a value, a code and maybe a
 * mask. */
#ifndef CTOPK_GROUPS_ELEMENTS_H
#define CTOPK_GROUPS_ELEMENTS_H

#include "../core/threads.h"
#include "../plan/groups.h"
#include "candidates.h"

/* Elements taken at once: their keys, codes and positions stay in the L1 cache. */
enum { CODE_BLOCK = 1024 };

#define BY_CODE_WIDTH(w, f, ...) BY_WIDTH_IN(1 | 2 | 4 | 8, w, f, __VA_ARGS__)

struct codes {
    struct view view;
    size_t width;
    /* Read without their sign, good codes are below this: the number of groups, unless their type
     * ends first. */
    uint64_t limit;
    size_t none; /* the number of groups, which stands for no group */
};

struct groups {
    struct job job;
    struct results results;
    struct view values, mask;
    struct codes codes;
    size_t n, count;
    struct group_plan plan;
    struct thread *threads;
    shared_counter bad_codes;
};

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
    run_tasks(&g->job.options, g->threads, g->plan.workers, task, argument);
    if (g->plan.workers > 1) asks_to_stop(&g->results); /* as run_workers() does */
    CHECK(stop_status(&g->results));
    return counter_is_set(&g->bad_codes) ? CTOPK_ERROR_CODE : CTOPK_OK;
}

#endif
