/* The C test suites. `effort` scales the number of jobs: 100 natively, less where each is slow. */
#ifndef SUITES_H
#define SUITES_H

#include "job.h"

/* Each suite's name and function. Those of targets.h come on top. */
#define SUITES(X)                                                                                  \
    X("known-answers", test_known_answers)                                                         \
    X("errors", test_errors)                                                                       \
    X("vectors", test_vectors)                                                                     \
    X("primitives", test_primitives)                                                               \
    X("lengths", test_lengths)                                                                     \
    X("tails", test_tails)                                                                         \
    X("large", test_large)                                                                         \
    X("regimes", test_regimes)                                                                     \
    X("plans", test_plans)                                                                         \
    X("slots", test_slots)                                                                         \
    X("masks", test_masks)                                                                         \
    X("omitted-nan", test_omitted_nan)                                                             \
    X("views", test_views)                                                                         \
    X("structure", test_structure)                                                                 \
    X("sorts", test_sorts)                                                                         \
    X("sort-threads", test_sort_threads)                                                           \
    X("cancel", test_cancel)                                                                       \
    X("group-calls", test_group_calls)                                                             \
    X("group-threads", test_group_threads)                                                         \
    X("group-rewrite", test_group_rewrite)                                                         \
    X("row-calls", test_row_calls)                                                                 \
    X("row-shortcuts", test_row_shortcuts)                                                         \
    X("row-cancel", test_row_cancel)                                                               \
    X("row-threads", test_row_threads)                                                             \
    X("row-rewrite", test_row_rewrite)                                                             \
    X("quantile-calls", test_quantile_calls)                                                       \
    X("quantile-errors", test_quantile_errors)                                                     \
    X("quantile-windows", test_quantile_windows)                                                   \
    X("quantile-groups", test_quantile_groups)                                                     \
    X("quantile-threads", test_quantile_threads)                                                   \
    X("quantile-rewrite", test_quantile_rewrite)                                                   \
    X("sampling-golden", test_sampling_golden)                                                     \
    X("sampling-edge", test_sampling_edge)                                                         \
    X("sampling-errors", test_sampling_errors)                                                     \
    X("sampling-faults", test_sampling_faults)                                                     \
    X("sampling-threads", test_sampling_threads)                                                   \
    X("sampling-rewrite", test_sampling_rewrite)                                                   \
    X("memory-faults", test_memory_faults)                                                         \
    X("thread-faults", test_thread_faults)                                                         \
    X("threads", test_threads)                                                                     \
    X("callers", test_callers)                                                                     \
    X("fork", test_fork)                                                                           \
    X("stack", test_stack)                                                                         \
    X("rewrite", test_rewrite)

#define DECLARE_SUITE(name, function) void function(size_t effort);
SUITES(DECLARE_SUITE)

/* The rest of the suite `plans`. */
void check_shortcuts(size_t effort);
void check_quantile_plans(void);

/* A part of the suite `stack` too. */
void run_long_queries(rng *r, size_t count);

/* Jobs to share among threads: each function, and each way to split. With CTOPK_THREAD_WORK
 * the library must share every one. Otherwise it is free to decide, but must share some. */
#define THREADED_JOBS 8
#ifdef CTOPK_THREAD_WORK
#define ALWAYS_SHARED true
#else
#define ALWAYS_SHARED false
#endif
job job_for_threads(rng *r, size_t number);

#endif
