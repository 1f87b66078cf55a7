/* A small call: one short lane, with no tiles, workers or arena. Its buffers are on the call
 * stack. */
#ifndef CTOPK_ROUTES_SMALL_H
#define CTOPK_ROUTES_SMALL_H

#include "../io/emit.h"
#include "../io/omit.h"

static void emit_small(const struct job *job, const uint32_t *indices) {
    const struct ranking ranking = {indices, 0, 1};
    TRACE(shortcut, SHORTCUT_SMALL_CALL);
    emit(&job->order, &job->whole, ranking, job->whole.k);
    if (job->omits_nan) drop_nans(&job->order, &job->whole, true);
}

NO_INLINE void sort_small(const struct job *job) {
    const struct tile *lane = &job->whole;
    const struct runs in = {lane->view[SOURCE].at, 1, lane->n, 0, 0};
    int64_t keys[SMALL_SORT_N + RECORD_SLACK], spare[SMALL_SORT_N];
    /* A sorter takes up to five words for each record, in four buffers. */
    uint32_t indices[SMALL_SORT_N], block[5 * SMALL_SORT_N + 4 * (RED_ZONE + CACHE_LINE) / 4];
    const struct records r = {(char *)keys, indices, lane->n};
    struct arena arena = {(char *)block, 0, sizeof block, NULL};
    struct sorter sorter = {0};
    carve_sorter(&arena, &sorter, job->order.key_width, SMALL_SORT_N, 0);
    job->kernels->map_keys(&job->order, &in, r.keys, 0);
    job->kernels->stable_sort(job->order.key_width, &sorter, r, true, lane->k, (char *)spare);
    emit_small(job, indices);
}

NO_INLINE void select_small(const struct job *job) {
    const struct kernels *kernels = job->kernels;
    const struct tile *lane = &job->whole;
    const size_t kw = job->order.key_width, k = lane->k;
    const struct lane_plan *p = &job->plan.lane;
    const struct runs in = {lane->view[SOURCE].at, 1, lane->n, 0, 0};
    int64_t keys[SMALL_N + RECORD_SLACK], spare[SMALL_N + RECORD_SLACK], sieved[SMALL_N + STRIP];
    uint32_t indices[SMALL_N + RECORD_SLACK];
    struct records r = {(char *)keys, indices, lane->n};
    if (p->method == METHOD_SIEVE) {
        const struct sieve sieve = {k, p->rough_k, p->subsets,     2 * k,        r,
                                    0, &r.count,   (char *)sieved, (char *)spare};
        kernels->sieve_lanes(&job->order, &in, &sieve);
    } else {
        kernels->map_keys(&job->order, &in, r.keys, 0);
        fill_with_positions(indices, r.count);
    }
    if (r.count > MOST_COUNTED) kernels->introselect(kw, &r, false, k, MOST_COUNTED, (char *)spare);
    kernels->sort_few(kw, &r, false);
    emit_small(job, indices);
}

FORCE_INLINE void run_small(const struct job *job) {
    if (job->whole.k > MOST_COUNTED)
        sort_small(job);
    else
        select_small(job);
}

#endif
