/* A plan says how a job will be done. The functions in plan/ fill it in from the job's shapes and
 * options, and the code in io/, sort/ and routes/ only reads it. All plans give equal results. */
#ifndef CTOPK_JOB_PLAN_H
#define CTOPK_JOB_PLAN_H

#include "../core/table.h"
#include "tile.h"

/* A longer lane goes in pieces, so that an index within one fits 32 bits. A test build lowers it,
 * to reach that route with small inputs. */
#ifndef CTOPK_PIECE_LENGTH
#define CTOPK_PIECE_LENGTH 0x80000000u
#endif

enum {
    /* Elements that are staged or filtered at once: as many as the panel's filter takes. */
    STAGE = STRIP * PANEL_STRIPS,
    /* The most lanes that go through each step together. One short lane's steps wait for each
     * other, but the CPU can overlap those of several. */
    BATCH_LANES = 16,
    /* The longest lane of a small call, for a k up to MOST_COUNTED and for a larger one. Its
     * buffers are on the call stack, of which a Python thread may have only 32 KiB. */
    SMALL_N = 256,
    SMALL_SORT_N = 128,
};

/* The order in which a tile's elements are visited. run_tile() switches on it. */
enum route {
    ROUTE_LANES,  /* lane after lane, each by the method of plan.lane */
    ROUTE_PIECES, /* the same, a piece at a time */
    ROUTE_PANEL,  /* all lanes together, in memory order, each with its own threshold and pool */
    /* The rest give each lane a slot of a vector, and have no pool. They must come last. */
    ROUTE_DIRECT,     /* short lanes and a tiny k, by insertion in registers */
    ROUTE_NETWORK,    /* short lanes, whole, by a sorting network */
    ROUTE_TOURNAMENT, /* contiguous lanes: the minima of blocks are ranked, and then k blocks */
    ROUTE_LEADERS, /* adjacent lanes: the best of each block is found in memory order, and ranked */
    ROUTE_INSERTION /* insertion of packed words, which may leave some lanes to plan.kernel */
};

/* How the kernels get at the elements. */
enum reading {
    READ_IN_PLACE, /* where they lie */
    READ_COPY,     /* from a copy of a batch of lanes, which has sentinels in place of a mask */
    READ_UNZIPPED, /* from one copy of a batch's two layers, whose elements alternate */
    READ_STAGED    /* from a copy of one part of a lane at a time */
};

/* ---- Routes with pools ---- */

/* How a lane's candidates are found. apply_method() switches on it. */
enum lane_method {
    /* These two need no pool, and write their results themselves. */
    METHOD_ARGMIN, /* k = 1 */
    METHOD_PLAIN,  /* a small k with no vectors: insertion behind a branch */
    /* These fill a pool. */
    METHOD_LOAD,         /* every element becomes a record */
    METHOD_SIEVE,        /* short lanes: a safe threshold and its filter in one kernel */
    METHOD_BLOCK_MINIMA, /* those give a safe threshold, and show which blocks to scan */
    METHOD_SCAN          /* a scan of the whole, from a sampled threshold if there is a sample */
};

/* How a scan turns its verdicts into records. */
enum filter {
    FILTER_MARKED,  /* it marks many strips, and then lists those that are not empty */
    FILTER_FUSED,   /* it lists each strip at once */
    FILTER_COMPRESS /* it compresses each vector straight into records */
};

/* How the results of a batch of lanes are written. finish_pools() switches on it. */
enum writing {
    WRITE_TOGETHER,   /* when all are ranked, in the order of the outputs' memory */
    WRITE_SINGLY,     /* each lane's many results as they are sorted, while they are in the cache */
    WRITE_INTERLEAVED /* together, but each lane's values are made as it is sorted */
};

/* Which elements of each lane to read for a threshold: `rounds` times `per_round` runs of `length`
 * elements, `stride` apart. Folding the rounds onto each other leaves the minima of per_round *
 * length subsets, and the threshold is one of those, from the rank-th best to the rough_rank-th.
 * With 2 runs of 3 in each of 2 rounds, and a letter for each subset:
 *
 *     . a b c . . d e f . . a b c . . d e f .        first = 1, stride = 5 */
struct sample {
    size_t first, length, stride, per_round, rounds; /* no rounds: no sample */
    size_t rank, rough_rank;
};

FORCE_INLINE size_t sample_subsets(const struct sample *s) {
    return s->rounds ? s->per_round * s->length : 0;
}

/* How to reduce lanes of one n and k. */
struct lane_plan {
    enum reading reading;
    enum lane_method method;
    enum filter filter;
    enum writing writing;
    bool heap;           /* heap select takes the place of introselect and the sort */
    bool looks_for_runs; /* before a lane is loaded and sorted: see sort/presorted.h */
    bool divides_pool;   /* workers that split the lane have only a part of the capacity each */
    size_t capacity;     /* records to collect before cutting them back to k */
    /* The sieve and the block minima take the minima of this many subsets, and as a threshold any
     * from the k-th best of those to the rough_k-th. */
    size_t subsets, rough_k;
    /* A scan tries a threshold that k elements are likely to pass, and then one that they must. */
    struct sample likely, safe;
};

/* ---- Routes with slots ---- */

/* What ranks a batch of whole lanes, or those that insertion leaves in doubt. rank_in_slots()
 * switches on it. */
enum slot_kernel { KERNEL_DIRECT, KERNEL_CONTEST, KERNEL_NETWORK, KERNEL_TOURNAMENT };

/* ---- The whole ---- */

struct plan {
    enum route route;
    enum reading reading;
    bool sentinels;      /* hidden elements are staged as the worst there is: see io/sentinels.h */
    size_t piece;        /* the most elements of a lane to take at once */
    size_t batch;        /* lanes that go through each step together */
    size_t stage_length; /* the most elements to stage at once */

    /* Tiles. */
    size_t tiles;
    size_t tile_dim;    /* the dimension that they divide */
    size_t tile_lanes;  /* the lanes in each, but the last of a dimension */
    size_t least_lanes; /* the last takes in any fewer than this that would be left */
    size_t tile_layers; /* if above one, a tile repeats that often along layer_dim() */
    size_t tile_rows;   /* rows to stage at once */

    /* Threads. */
    size_t workers;
    bool split;   /* the workers share each tile, in place of taking one each */
    size_t share; /* elements of a lane for each of them */
    /* Up to `sorters` of them also share its sort, as far as each gets this many records. */
    size_t sorters, sorter_records;

    /* For the routes with pools. */
    struct lane_plan lane;
    bool ragged;   /* lanes differ in n or k, so each gets a lane_plan when its turn comes */
    size_t pools;  /* lanes whose records a worker holds at once */
    size_t region; /* records in a pool, or if it is split in each worker's part of it */
    size_t pitch;  /* records from one pool to the next */
    size_t most_sieved, most_by_blocks; /* the longest lanes for those two methods */
    size_t most_queued;                 /* the longest segments that count as short */

    /* For the routes with slots. */
    const struct slot_kernels *in_slots;
    size_t gang; /* its lanes, but at least KEY_SLOTS: batches and rows are padded to this */
    enum slot_kernel kernel;
    enum order_of_runs staging; /* of a copy */
    enum destination destination;
    bool ranks_by_lane;   /* a ranking goes lane after lane, and not rank after rank */
    size_t block;         /* elements in a block of a tournament, or of leaders */
    size_t adjacent_rows; /* that insertion takes at once where they lie in the array */
};

FORCE_INLINE bool has_slots(const struct plan *plan) { return plan->route >= ROUTE_DIRECT; }

/* Are a tile's lanes read together, some rows at a time? */
FORCE_INLINE bool goes_by_rows(const struct plan *plan) {
    return plan->route == ROUTE_PANEL || plan->route == ROUTE_LEADERS ||
           plan->route == ROUTE_INSERTION;
}

/* The innermost dimension that tiles do not divide. */
FORCE_INLINE size_t layer_dim(const struct plan *plan) { return !plan->tile_dim; }

/* How many layers go through a kernel with slots as one. plan.batch counts the lanes of all. */
FORCE_INLINE size_t joined_layers(const struct plan *plan) {
    return plan->reading == READ_UNZIPPED ? 2 : 1;
}

/* In any tile. */
FORCE_INLINE size_t most_lanes(const struct plan *plan) {
    return plan->tile_lanes + plan->least_lanes - 1;
}

/* The most lanes that one scan reads together. */
FORCE_INLINE size_t lanes_together(const struct plan *plan) {
    return plan->route == ROUTE_PANEL ? plan->tile_lanes : 1;
}

#endif
