/* An inquiry is a call of ctopk_kth or ctopk_quantiles: its job, its plan and its scratch. */
#ifndef CTOPK_JOB_INQUIRY_H
#define CTOPK_JOB_INQUIRY_H

#include "job.h"

enum rank_method {
    RANK_SORTED,   /* short lanes get a slot each, and a network sorts them */
    RANK_LOADED,   /* introselect, on all keys of a lane */
    RANK_BRACKETED /* the same, on the keys in brackets that a sample gives */
};

/* The turns that a tile takes by what it finds. */
enum rank_turn {
    RANK_TURN_STACK_IN_PLACE, /* its lanes lie side by side and fill their vectors */
    RANK_TURN_STACK_BY_ROWS,  /* its rows collide in the cache, so they are fetched one by one */
    RANK_TURN_SAMPLED_NAN,    /* the sample has a NaN that spoils the lane, so no pass is needed */
    RANK_TURN_TIED_ENDS,      /* the keys at a bracket's ends are counted, and not kept */
    RANK_TURN_MORE_BRACKETS,  /* they do not all fit one pass */
    RANK_TURN_SPLIT_RANGE,    /* a rank is outside the brackets, among too many keys to keep */
    RANK_TURN_MISSED          /* or among few enough */
};

/* A dimension along which a lane runs. */
struct lane_dim {
    size_t size;
    ptrdiff_t step[MASK + 1];
};

/* A rank that is wanted. Until its key is found, that lies in [low, high), where the keys have the
 * ranks [below, through). */
struct target {
    size_t rank, below, through;
    int64_t low, high;
    bool is_found, is_picked; /* the latter while it is sought in the pool */
    int64_t key;
    size_t ties; /* the lower ranks that have the same key */
};

/* Two places in the sorted sample, counted from 1, and the keys there. Place 0 is below every key,
 * and the place after the last is the top. */
struct bracket {
    size_t first, last;
    int64_t low, high;
    bool has_ties; /* at one of its ends */
};

/* How far one lane has got. */
struct search {
    struct fences fences; /* of the next pass; none if it is done */
    char *pool;
    shared_counter kept; /* by this pass. If that is more than the pool holds, the pool is void. */
    bool is_counted;
    size_t competitors, index;
    struct target *targets; /* of rising ranks */
    size_t target_count;
    struct bracket *brackets, *brackets_end; /* those that no pass has taken yet */
};

/* The scratch of one worker. */
struct rank_scratch {
    struct search *searches; /* for each lane of a batch */
    struct bracket *brackets;
    struct pick *picks;
    char *spare, *passed, *widened;
    struct stack stack;
};

/* A tile of its job has the first element of each lane, and the lane's first results: in VALUES the
 * k-th or the first lower neighbour, and in INDICES the index or the count. */
struct inquiry {
    struct job job;
    struct question question;
    struct lane_dim dims[CTOPK_MAX_DIMS]; /* innermost first; at least two */
    size_t ndim;
    char *lower, *upper;
    enum rank_method method;
    size_t batch;          /* lanes that are read together */
    size_t block;          /* elements of each that are read at once */
    size_t pitch;          /* entries from one lane of the stage to the next, or from row to row */
    bool reads_row_by_row; /* a stack is copied, and only the next of its rows is prefetched */
    size_t sample;         /* its size */
    size_t capacity;       /* of a pool */
    struct worker *workers;
    struct rank_scratch *scratches;
};

FORCE_INLINE struct rank_scratch *scratch_of(const struct inquiry *in,
                                             const struct worker *worker) {
    return &in->scratches[worker - in->workers];
}

#endif
