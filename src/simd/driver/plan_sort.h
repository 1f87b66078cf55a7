/* The planner, for a filled pool: whether to select before sorting, and who sorts. */
#ifndef CTOPK_DRIVER_PLAN_SORT_H
#define CTOPK_DRIVER_PLAN_SORT_H

#include "job.h"
#include "plan_threads.h"

enum {
    /* The network sorts this many records in the time that it takes to select among them. */
    ALWAYS_SORT = 128,
    /* A team's sort starts its threads five times, so a record counts for only
     * part of its cost. From this many threads on it beats selecting on one. */
    TEAM_SORT_WORK = 6,
    TEAM_BEATS_SELECTION = 8,
};

/* How many records a selection before the sort may leave: the network pads to a
 * power of two anyway, and radix drops the buckets past k by itself. */
static size_t plan_selected_count(size_t k) {
    return k <= SORT_LEAF ? max_size((size_t)1 << bit_length(k - 1), RANK_MAX) : k + k / 16;
}

/* Is it cheaper to cut `count` records down than to have `team` threads sort them all? */
static bool plan_selects_first(const struct job *job, bool sorted, size_t team, size_t count,
                               size_t k) {
    if (count <= k || job->options.kind == CTOPK_KIND_SORT) return false;
    if (job->options.kind == CTOPK_KIND_INTROSELECT) return true;
    if (count <= (k > RANK_MAX ? 2 * ALWAYS_SORT : ALWAYS_SORT) || team >= TEAM_BEATS_SELECTION)
        return false;
    return !sorted || count > (k > SORT_LEAF ? 2 * k : plan_selected_count(k));
}

/* How many of the workers that split a lane should sort and write its records. */
static size_t plan_sorting_team(const struct job *job, size_t count) {
    if (!job->plan.split || job->plan.pools > 1 || count <= SORT_LEAF) return 1;
    const size_t useful = plan_workers(&job->options, (double)count * TEAM_SORT_WORK);
    return min_size(min_size(useful, job->plan.workers), count / RANK_MAX);
}

#endif
