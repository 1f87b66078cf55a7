/* The driver's vocabulary: a call (job), how it will be done (plan), and a
 * thread's scratch (worker). */
#ifndef CTOPK_JOB_JOB_H
#define CTOPK_JOB_JOB_H

#include "../core/pool.h"
#include "../core/threads.h"
#include "../core/cancel.h"
#include "tile.h"

/* A dimension other than the axis. */
struct dim {
    size_t size;
    ptrdiff_t step[OPERANDS];
};

/* Which elements of each lane to read for a threshold: stacks * rounds runs of
 * `length`, `stride` apart. They fold into stacks * length subset minima, and the
 * rank-th best of those is the threshold. */
struct sample {
    size_t first, length, stride, per_round, rounds, rank; /* no rounds: no sample */
};

/* How a lane's candidates get into its pool. */
enum lane_method {
    METHOD_ARGMIN,       /* k = 1, by block minima: no pool at all */
    METHOD_PLAIN,        /* a small k with no vectors: each lane by insertion, and no pool either */
    METHOD_LOAD,         /* every element becomes a record */
    METHOD_SIEVE,        /* short lanes: a safe threshold and its filter in one kernel */
    METHOD_BLOCK_MINIMA, /* a safe threshold from block minima, and a scan of the blocks that pass
                            it */
    METHOD_SCAN          /* a scan of the whole, from a sampled threshold if there is a sample */
};

/* How the kernels get at the elements of a lane that is taken by itself. */
enum reading {
    READ_IN_PLACE, /* it is contiguous, or for k = 1 reversed */
    READ_COPY,     /* a batch of lanes is copied whole, and is then contiguous and has no mask */
    READ_STAGED    /* a part at a time */
};

/* How a scan turns its verdicts into records. */
enum filter {
    FILTER_MARKED,  /* it marks many strips, and then lists those that are not empty */
    FILTER_FUSED,   /* it lists each strip at once */
    FILTER_COMPRESS /* it compresses each vector straight into records */
};

/* How to reduce a lane of a given n and k. */
struct lane_plan {
    enum reading reading;
    enum lane_method method;
    enum filter filter;
    bool heap;                  /* heap select in place of introselect and the sort */
    size_t capacity;            /* records to gather before cutting them back to k */
    size_t subsets;             /* whose minima give the sieve or the survey its threshold */
    struct sample likely, safe; /* for a scan: a likely threshold, and a safe one if that fails */
};

/* The order in which a tile's elements are visited. */
enum route {
    ROUTE_LANES,  /* lane after lane */
    ROUTE_PIECES, /* the same, for lanes too long for 32-bit indices */
    ROUTE_PANEL,  /* all lanes together, in memory order, each with its own threshold */
    /* The rest give each lane a slot of a vector, and have no threshold and no pool. */
    ROUTE_DIRECT,     /* short lanes and a tiny k, by insertion in registers */
    ROUTE_NETWORK,    /* short lanes, whole, by a sorting network */
    ROUTE_TOURNAMENT, /* contiguous lanes: that on the minima of blocks, and then on k blocks */
    ROUTE_LEADERS,    /* adjacent lanes: that on the best of each block, found in memory order */
    ROUTE_INSERTION   /* insertion of packed words, which may leave doubts for the first two */
};

/* What insertion does with a key to make room for its index. */
enum index_packing {
    PACK_TOP_BITS, /* it gives up the lowest bits */
    PACK_WINDOW    /* it gives up the highest, after clamping the key to plan.window */
};

struct plan {
    enum route route;
    struct lane_plan lane;
    size_t piece;       /* the most elements of a lane to take at once */
    size_t tile_dim;    /* the dimension that tiles divide */
    size_t tile_lanes;  /* the lanes in a tile, but the last */
    size_t least_lanes; /* which takes in any fewer than this that would be left */
    size_t tile_layers; /* if above one, a tile repeats that often along the next dimension */
    size_t block;       /* of a tournament, or of leaders */
    enum destination destination;
    size_t tile_rows; /* how many elements of each to stage as keys at once */
    size_t tiles;
    enum reading reading;
    bool ragged;         /* lanes differ in length, and each plans its own method */
    bool sentinels;      /* hidden elements become the worst there is: see blanks.h */
    size_t stage_length; /* the most elements to stage at once */
    size_t pools;        /* lanes whose records a worker holds at once */
    size_t batch;        /* lanes that go through each step together */
    enum index_packing packing;
    struct order window;
    bool trial; /* if packing fails on the first lanes, a plan without it takes over */
    size_t workers;
    bool split;    /* the workers share each tile in place of taking one each */
    size_t share;  /* elements of a lane for each of them, when split */
    size_t region; /* records in each one's part of a pool */
    size_t most_by_blocks, most_sieved; /* the longest lanes that may be */
    size_t pitch;                       /* records from one pool to the next */
};

struct job {
    const struct kernels *kernels;
    struct order order;
    ctopk_options options;
    bool sorted;    /* asked for, or needed to merge pieces or to find sentinels */
    bool omits_nan; /* it is ranked last, and dropped from the results */
    ctopk_mask mask;
    bool hides_whole_lanes; /* the mask does no more than that, so the routes can ignore it */
    struct tile whole;      /* the first lane, with all that lanes have in common */
    size_t lanes, ndim;
    struct plan plan;
    struct dim dims[CTOPK_MAX_DIMS];
};

/* scratch.h gives each buffer its size. */
struct worker {
    const struct job *job;
    struct thread *threads; /* of all workers */
    shared_counter *stops;  /* shared too: see is_cancelled() */
    struct pool *pools;
    char *keys; /* of pool 0; the others follow at plan.pitch, as for the indices */
    uint32_t *indices;
    char *spare;             /* keys that a selection or a sort may overwrite */
    uint32_t *spare_indices; /* and their indices, for sorting as a team */
    char *stage;             /* a copy of elements that a kernel cannot read where they lie */
    char *stage_mask;        /* and of their mask */
    ptrdiff_t ahead_of_copy; /* from the stage to what its readers should prefetch */
    char *picked;            /* elements that passed a filter, on their way to being keys */
    char *sieved;            /* the loose keys of the lane in the sieve */
    char *block_minima;      /* of a surveyed lane */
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
    struct key_range range; /* of the keys that it loaded, or of its share in a team's sort */
};

/* Elements staged or filtered at once. */
enum { STAGE = STRIP * PANEL_STRIPS };

FORCE_INLINE bool is_masked(const struct job *job) {
    return (job->mask.where && !job->hides_whole_lanes) || job->mask.exclude_offsets;
}

FORCE_INLINE bool has_vectors(const struct job *job) { return job->kernels->vector_bytes > 4; }

FORCE_INLINE bool has_work(const struct job *job) { return job->lanes && job->whole.k; }

FORCE_INLINE bool has_slots(const struct plan *plan) { return plan->route >= ROUTE_DIRECT; }

/* Are a tile's lanes read together, some rows at a time? */
FORCE_INLINE bool goes_by_rows(const struct plan *plan) {
    return plan->route == ROUTE_PANEL || plan->route == ROUTE_LEADERS ||
           plan->route == ROUTE_INSERTION;
}

FORCE_INLINE size_t most_lanes(const struct plan *plan) {
    return plan->tile_lanes + plan->least_lanes - 1;
}

/* The most lanes that one scan covers. */
FORCE_INLINE size_t lanes_together(const struct plan *plan) {
    return plan->route == ROUTE_PANEL ? plan->tile_lanes : 1;
}

FORCE_INLINE bool must_stop(const struct worker *worker) {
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

#endif
