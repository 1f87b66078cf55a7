/* A worker is one thread's part in a job: its scratch, and what it remembers from tile to tile. */
#ifndef CTOPK_JOB_WORKER_H
#define CTOPK_JOB_WORKER_H

#include "../core/pool.h"
#include "../core/span.h"
#include "../core/threads.h"
#include "job.h"

enum {
    /* A scan asks whether it is cancelled after this many elements: a few milliseconds. */
    POLL_LENGTH = 1 << 22,
    /* Elements that are picked at once: enough to hide the call that makes keys of them. */
    PICK_LENGTH = 512,
};

/* driver/scratch.h gives each buffer its size, and only to the routes that use it. */
struct worker {
    const struct job *job;
    struct thread *threads; /* of all workers */
    shared_counter *stops;  /* shared too: see is_cancelled() */
    struct pool *pools;
    char *keys; /* of pool 0; the others follow at plan.pitch, as for the indices */
    uint32_t *indices;
    char *spare;             /* keys that a selection or a sort may overwrite */
    uint32_t *spare_indices; /* and their indices, for a parallel sort */
    char *stage;             /* a copy of elements that a kernel cannot read where they lie */
    char *stage_mask;        /* and of their mask */
    ptrdiff_t ahead_of_copy; /* from the stage to what its readers should prefetch */
    char *picked;            /* elements that passed a filter, on their way to being keys */
    char *sieved;            /* the loose keys of the lane in the sieve */
    char *block_minima;      /* of a lane */
    char *tile_keys;         /* the keys of some rows of a tile */
    char *lane_keys;         /* the same lane by lane, before they are turned into rows */
    char *stand_in;          /* for the output that a lane in pieces needs and the call lacks */
    uint8_t *allowed;        /* a tile's mask, made from the excluded indices */
    bool shows_worst;        /* some element of the tile is as bad as a sentinel */
    struct {
        char *minima;     /* of a sample's subsets, with the lanes interleaved */
        char *thresholds; /* of the pools, as the filter wants them */
        uint32_t *found;  /* positions that passed the filter */
        char *keys;       /* of the elements there */
    } panel;
    struct {
        char *keys, *indices; /* the standings */
        uint32_t *doubts;
        size_t packed, doubted; /* vectors of lanes so far */
    } insertion;
    uint32_t *ranking; /* of a batch of lanes in slots */
    char *leaders;
    struct columns columns;
    struct tournament tournament;
    struct bet bet; /* on the sign of the next lane's best */
    struct sorter sorter;
    struct key_range range; /* of the keys of its share in a parallel sort */
    struct span share;      /* that share, as a range of the first worker's records */
    uint32_t *counts;       /* of those keys, by bin */
    bool has_parts;         /* of the first worker: its pool's records still lie in those shares */
};

/* The plan's workers, with no buffers yet. NULL while the arena only measures. */
NO_INLINE struct worker *carve_workers(struct arena *arena, const struct job *job) {
    const size_t count = job->plan.workers;
    struct worker *workers = (struct worker *)carve(arena, count, sizeof *workers);
    struct thread *threads = (struct thread *)carve(arena, count, sizeof *threads);
    shared_counter *stops = (shared_counter *)carve(arena, 1, sizeof *stops);
    if (!workers) return NULL;
    *stops = 0;
    for (struct worker *worker = workers; worker < workers + count; worker++) {
        worker->job = job;
        worker->threads = threads;
        worker->stops = stops;
        worker->has_parts = false;
        worker->bet = (struct bet){!job->order.flip, 0, 0};
        worker->sorter.watch = (struct watch){&job->options, stops};
    }
    return workers;
}

/* Asks the caller whether the call is cancelled. */
NO_INLINE bool must_stop(const struct worker *worker) {
    return is_cancelled(&worker->job->options, worker->stops);
}

/* As must_stop(), without asking the caller again. */
FORCE_INLINE bool has_stopped(const struct worker *worker) { return counter_is_set(worker->stops); }

/* A parallel-for may have waited long, or have left tasks undone because the call is to stop. */
NO_INLINE void run_workers(struct worker *workers, size_t count, task_function *task,
                           void *argument) {
    run_tasks(&workers->job->options, workers->threads, count, task, argument);
    if (count > 1) must_stop(workers);
}

/* Appends what the other workers have found in a lane to the first one's records. Together they are
 * in index order. */
NO_INLINE void join_pools(struct worker *workers, size_t lane) {
    const size_t kw = workers->job->order.key_width;
    struct records *all = &workers->pools[lane].records;
    if (workers->has_parts) all->count = workers->share.end;
    workers->has_parts = false;
    for (size_t i = 1; i < workers->job->plan.workers; i++) {
        const struct records *part = &workers[i].pools[lane].records;
        memmove(all->keys + all->count * kw, part->keys, part->count * kw);
        memmove(all->indices + all->count, part->indices, part->count * sizeof *all->indices);
        all->count += part->count;
    }
}

#endif
