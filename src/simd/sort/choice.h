/* The choices that wait until a pool is full, as they depend on how many records it has: whether to
 * select before sorting, and who sorts. */
#ifndef CTOPK_SORT_CHOICE_H
#define CTOPK_SORT_CHOICE_H

#include "../job/worker.h"

enum {
    /* Up to this many records, sorting them all takes no longer than selecting a few by counting.
     * For a larger k, SELECTED_LEAST is the limit. */
    ALWAYS_SORT = 128,
    /* From this many threads on, a shared sort of all records beats selecting on one. */
    SORTERS_BEAT_SELECTION = 8,
};

/* From a pool to its best k. rank_pool() switches on it. */
enum finish {
    FINISH_AS_IT_IS, /* it has just k records, and they may stay in any order */
    FINISH_HEAP,     /* heap select, and heapsort if the order matters */
    FINISH_SELECT,   /* introselect */
    FINISH_SORT,     /* the stable sort, which stops once it has k */
    FINISH_SELECT_AND_SORT
};

NO_INLINE size_t useful_sorters(const struct plan *plan, size_t count) {
    return max_size(min_size(plan->sorters, count / plan->sorter_records), 1);
}

/* How many workers share the sort and the writing of so many records. */
FORCE_INLINE size_t sorters_for(const struct plan *plan, size_t count) {
    return plan->sorters == 1 || count <= SHORT_SORT ? 1 : useful_sorters(plan, count);
}

/* How many records a selection may leave for the sort: as many as sort in the same time as k. A
 * long one gets an eighth more, since it is cheaper if it is rough. */
static size_t selected_count(size_t k) {
    return k <= MOST_COUNTED   ? MOST_COUNTED
           : k <= NETWORK_MOST ? max_size(network_size(k), NETWORK_LEAST)
                               : k + k / 8;
}

/* Is it cheaper to cut more than k records down first than to sort them all? */
static bool selection_pays(const struct job *job, bool sorted, size_t count, size_t k) {
    if (job->options.kind == CTOPK_KIND_SORT) return false;
    if (job->options.kind == CTOPK_KIND_INTROSELECT) return true;
    if (count <= (k > MOST_COUNTED ? (size_t)SELECTED_LEAST : ALWAYS_SORT) ||
        sorters_for(&job->plan, count) >= SORTERS_BEAT_SELECTION)
        return false;
    if (!sorted || k <= MOST_COUNTED) return true;
    /* The sort can select among its words, but those that tie with the k-th all stay, which a short
     * sort would feel. A longer one drops what it does not need, and the more cheaply the sooner it
     * has words. */
    if (count <= SHORT_SORT / 2) return count > selected_count(k);
    return count > (count <= NETWORK_MOST ? 4 * k
                    : count <= WORDS_MOST ? 2 * k + k / 2
                                          : k + k / 3);
}

/* Should the sort borrow the index output as its room? That holds exactly k, so a larger pool must
 * be cut first. Several sorters would have to wait for that cut, and each needs a share of the pool
 * as room of its own. */
static bool loan_pays(const struct job *job, const struct pool *pool, size_t k) {
    const size_t count = pool->records.count;
    const size_t sorters = sorters_for(&job->plan, count);
    if (sorters == 1 && count == k) return true;
    if (job->options.kind == CTOPK_KIND_SORT || k <= FETCHED_MOST) return false;
    return sorters == 1 ? count > most_words(pool->positions)
                        : count == k && count / sorters > FETCHED_MOST;
}

FORCE_INLINE enum finish choose_finish(const struct job *job, bool heap, bool sorted, bool borrows,
                                       size_t count, size_t k) {
    if (heap) return FINISH_HEAP;
    if (count == k) return sorted ? FINISH_SORT : FINISH_AS_IT_IS;
    if (!borrows && !selection_pays(job, sorted, count, k)) return FINISH_SORT;
    return sorted ? FINISH_SELECT_AND_SORT : FINISH_SELECT;
}

#endif
