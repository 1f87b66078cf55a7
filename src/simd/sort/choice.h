/* The planner, for a filled pool: whether to select before sorting, and who sorts. */
#ifndef CTOPK_SORT_CHOICE_H
#define CTOPK_SORT_CHOICE_H

#include "../job/job.h"
#include "../plan/threads.h"

enum {
    /* The network sorts this many records in the time that it takes to select among them. */
    ALWAYS_SORT = 128,
    /* A team's sort starts its threads five times, so a record counts for only
     * part of its cost. From this many threads on it beats selecting on one. */
    SHARED_SORT_WORK = 6,
    SORTERS_BEAT_SELECTION = 8,
    /* And from this many it beats one thread that merges runs. */
    SORTERS_BEAT_RUNS = 6,
    /* Buckets of pairs that a worker takes at once, so that it reads them as one stream. */
    PAIR_BUCKETS_AT_ONCE = 16,
    /* Merging pays if its runs, and the pieces taken from them, are this long on average. */
    LEAST_RUN = 32,
    LEAST_STREAK = 8,
    /* With fewer interleaved lanes, the one written by itself costs what the others save. */
    KEPT_LEAST_LANES = 4,
};

/* How many records a selection before the sort may leave. A long one is cheaper if it is rough. */
static size_t plan_selected_count(size_t k) {
    return k <= RANK_MAX       ? RANK_MAX
           : k <= NETWORK_MOST ? max_size(network_size(k), NETWORK_LEAST)
                               : k + k / 8;
}

/* Is it cheaper to cut `count` records down than to have `team` threads sort them all? */
static bool plan_selects_first(const struct job *job, bool sorted, size_t sorters, size_t count,
                               size_t k) {
    if (count <= k || job->options.kind == CTOPK_KIND_SORT) return false;
    if (job->options.kind == CTOPK_KIND_INTROSELECT) return true;
    if (count <= (k > RANK_MAX ? 2 * ALWAYS_SORT : ALWAYS_SORT) ||
        sorters >= SORTERS_BEAT_SELECTION)
        return false;
    if (!sorted || k <= RANK_MAX) return true;
    /* Words that tie with the k-th all stay, which a short sort would feel. */
    if (count <= SORT_LEAF / 2) return count > plan_selected_count(k);
    /* The sort drops what it does not need by itself, and cheaply once it has words. */
    return count > (count <= NETWORK_MOST ? 4 * k
                    : count <= WORDS_MOST ? 2 * k + k / 2
                                          : k + k / 3);
}

/* How many of the workers that split a lane should sort and write its records. */
NO_INLINE size_t plan_sorting_team(const struct job *job, size_t count) {
    if (!job->plan.split || job->plan.pools > 1 || count <= SORT_LEAF) return 1;
    const size_t useful = plan_workers(&job->options, (double)count * SHARED_SORT_WORK);
    return min_size(min_size(useful, job->plan.workers), count / RANK_MAX);
}

/* Should a pool be cut to exactly k, so that its sort can split it into the outputs? A team would
 * have to wait for that cut, and each of its workers needs a share of the pool as room. */
static bool plan_borrows(const struct job *job, const struct pool *pool, size_t k) {
    const size_t count = pool->records.count;
    if (job->options.kind == CTOPK_KIND_SORT || k <= FETCHED_MOST) return false;
    const size_t sorters = plan_sorting_team(job, count);
    return sorters == 1 ? count > most_words(pool->positions)
                        : count == k && count / sorters > FETCHED_MOST;
}

/* Is the lane so long that its keys would leave the cache before their range is found? */
static bool plan_measures_keys(const struct job *job, const struct tile *tile) {
    return tile->lanes == 1 && tile->k == tile->n && tile->n > 2 * FETCHED_MOST &&
           !job->plan.split && job->plan.pools == 1 &&
           is_contiguous(&tile->view[SOURCE], job->order.width);
}

/* Is each lane written as it is sorted? Outputs that interleave are better written together. */
static bool plan_writes_singly(const struct tile *tile) {
    const struct view *main = &tile->view[tile->view[INDICES].at ? INDICES : VALUES];
    return tile->k > SORT_LEAF && !tile->held &&
           (tile->lanes == 1 || magnitude(main->across) > magnitude(main->along));
}

/* If they are written together, is it worth making their values beforehand? */
static bool plan_keeps_values(const struct job *job, const struct tile *tile,
                              const struct lane_plan *lane_plan) {
    return tile->k > SORT_LEAF && tile->lanes >= KEPT_LEAST_LANES && tile->view[VALUES].at &&
           !tile->held && job->sorted && !lane_plan->heap;
}

/* Should a lane that would be loaded and sorted be searched for runs first? */
static bool plan_looks_for_runs(const struct job *job, const struct tile *tile) {
    return tile->lanes == 1 && plan_writes_singly(tile) && !tile->view[MASK].at && job->sorted &&
           job->options.kind != CTOPK_KIND_HEAP &&
           plan_sorting_team(job, tile->n) < SORTERS_BEAT_RUNS;
}

#endif
