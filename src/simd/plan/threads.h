/* Estimates the work of a job in cycles, and how many threads that is worth. */
#ifndef CTOPK_PLAN_THREADS_H
#define CTOPK_PLAN_THREADS_H

#include "../core/root.h"
#include "../job/job.h"

/* The cycles that repay starting and joining a thread. A test build lowers it, to share tiny
 * jobs. */
#ifndef CTOPK_THREAD_WORK
#define CTOPK_THREAD_WORK 400000
#endif

enum {
    /* A scan is limited by memory, or for narrow elements by about 3 bytes' worth of arithmetic. */
    SCAN_BYTES_PER_CYCLE = 20,
    SCAN_LEAST_WIDTH = 3,
    /* Each result costs this, and half a cycle for each doubling of k to sort it. */
    RESULT_WORK = 4,
    /* Finding a threshold and calling the kernels cost a lane this much. A very short one takes
     * insertion instead, at that much for each element. */
    LANE_WORK = 200,
    INSERTION_WORK = 2,
    /* A shared sort starts its threads five times, so a record counts for only part of its cost. */
    SHARED_SORT_WORK = 6,
    /* Narrow elements are tallied, which is faster. It counts this for a byte, and half for two
     * bytes, whose longer tables one thread must sum. */
    SHARED_TALLY_WORK = 3,
    /* A tile is worth this many cycles: enough to hide the walk, and little enough for threads to
     * finish together. Each thread should have a few, to even out their differences. */
    TILE_WORK = 40000,
    TILES_PER_WORKER = 4,
    /* Splitting a tile has costs of its own, so it must keep more threads busy than whole tiles
     * would: this many percent. */
    SPLIT_ADVANTAGE = 120,
    /* A caller's parallel-for is taken to have its threads ready, which divides the least work for
     * each by this. */
    READY_DISCOUNT = 2,
    /* Starting a thread holds up the caller for about a sixth of the least work. */
    STARTS_PER_THREAD_WORK = 6,
    MAX_WORKERS = 256, /* each has scratch of its own */
};

/* Cycles for one lane: the scan, the sort and output of k, and what is fixed. */
static double lane_work(const struct job *job, size_t n, size_t k) {
    return (double)n * (double)max_size(job->order.width, SCAN_LEAST_WIDTH) /
               (double)SCAN_BYTES_PER_CYCLE +
           (double)k * (RESULT_WORK + bit_length(k) / 2) +
           (double)min_size(INSERTION_WORK * n, LANE_WORK);
}

FORCE_INLINE double shared_sort_work(const struct job *job) {
    const size_t w = job->order.width;
    return w > 2 ? (double)SHARED_SORT_WORK : (double)SHARED_TALLY_WORK / (double)w;
}

/* The cycles of a lane that workers gain by if they split it. */
FORCE_INLINE double split_work(const struct job *job, size_t n, size_t k) {
    return lane_work(job, n, 0) + (double)k * shared_sort_work(job);
}

FORCE_INLINE double least_thread_work(const ctopk_options *options) {
    return (double)CTOPK_THREAD_WORK / (options->parallel_for ? READY_DISCOUNT : 1);
}

/* The caller starts the threads one by one, so each further thread has to repay the wait for all
 * before it: their number grows as the root of the work. */
NO_INLINE size_t plan_workers(const ctopk_options *options, double work) {
#ifdef CTOPK_NO_THREADS
    if (!options->parallel_for) return 1;
#endif
    const double shares = work / least_thread_work(options);
    if (options->threads < 2 || shares < 2) return 1;
    const size_t useful = shares < (double)STARTS_PER_THREAD_WORK
                              ? (size_t)shares
                              : root_of((double)STARTS_PER_THREAD_WORK * shares, 2);
    return min_size(useful, min_size(options->threads, MAX_WORKERS));
}

/* The whole job has work for `workers` threads, and one tile for `splitters`. They take whole tiles
 * if those divide among them well enough, and otherwise they split each. */
static void plan_sharing(struct plan *plan, size_t workers, size_t splitters) {
    /* In effect, how many would be busy if each took whole tiles. */
    const double busy = (double)plan->tiles / (double)divide_up(plan->tiles, workers);
    plan->split = (double)splitters * 100 > (double)SPLIT_ADVANTAGE * busy;
    plan->workers = plan->split ? splitters : min_size(workers, plan->tiles);
}

/* The workers that split one lane at a time may also share the sort of its `records`. */
static void plan_sorters(struct job *job, size_t records) {
    struct plan *plan = &job->plan;
    if (!plan->split || plan->pools > 1) return;
    plan->sorters = min_size(plan->workers,
                             plan_workers(&job->options, (double)records * shared_sort_work(job)));
    plan->sorter_records =
        max_size((size_t)(least_thread_work(&job->options) / shared_sort_work(job)), MOST_COUNTED);
}

#endif
