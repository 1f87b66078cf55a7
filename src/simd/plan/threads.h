/* The planner: how many threads some cycles of work are worth. */
#ifndef CTOPK_PLAN_THREADS_H
#define CTOPK_PLAN_THREADS_H

#include "tuning.h"

/* The greatest r, at least 1, whose square or cube is at most x. The library links no libm. */
NO_INLINE size_t root_of(double x, unsigned power) {
    size_t root = 0, bit = (size_t)1 << bit_length(x < 1e18 ? (uint64_t)x : 1ull << 60) / power;
    for (; bit; bit /= 2) {
        const double r = (double)(root | bit);
        if ((power == 2 ? r * r : r * r * r) <= x) root |= bit;
    }
    return max_size(root, 1);
}

/* The caller starts the threads one by one, so each further thread has to repay
 * the wait for all before it: their number grows as the root of the work. */
NO_INLINE size_t plan_workers(const ctopk_options *options, double work) {
#ifdef CTOPK_NO_THREADS
    if (!options->parallel_for) return 1;
#endif
    const double shares = work * (options->parallel_for ? READY_DISCOUNT : 1) / CTOPK_THREAD_WORK;
    if (options->threads < 2 || shares < 2) return 1;
    const size_t useful = shares < STARTS_PER_THREAD_WORK
                              ? (size_t)shares
                              : root_of(STARTS_PER_THREAD_WORK * shares, 2);
    return min_size(useful, min_size(options->threads, MAX_WORKERS));
}

#endif
