/* An inquiry is a call of ctopk_kth or ctopk_quantiles: a job whose lanes may run along several
 * dimensions, the question that it asks of each, and the rest of its plan. */
#ifndef CTOPK_JOB_INQUIRY_H
#define CTOPK_JOB_INQUIRY_H

#include "job.h"

/* Tenths of a standard deviation of safety on each side of a bracket: one lane in 1,000 misses, and
 * takes about five more passes. */
enum { BRACKET_MARGIN = 33 };

/* run_inquiry_tile() switches on it. */
enum rank_method {
    RANK_SORTED,   /* short lanes get a slot each, and a network sorts them */
    RANK_LOADED,   /* introselect, on all keys of a lane */
    RANK_BRACKETED /* the same, on the keys in brackets that a sample gives */
};

/* A tile of its job has the first element of each lane, and the lane's first results: in VALUES the
 * k-th or the first lower neighbour, and in INDICES the index or the count. */
struct inquiry {
    struct job job;
    struct question question;
    struct dim dims[CTOPK_MAX_DIMS]; /* along which a lane runs, innermost first; at least two */
    size_t ndim;
    char *lower, *upper;
    /* The plan. */
    enum rank_method method;
    size_t batch;          /* lanes that are read together */
    size_t block;          /* elements of each that are read at once */
    size_t pitch;          /* entries from one lane of the stage to the next, or from row to row */
    bool reads_row_by_row; /* a stack is copied, and only the next of its rows is prefetched */
    size_t sample;         /* its size */
    size_t samplers;       /* the workers that share it */
    size_t capacity;       /* of a pool */
    /* The scratch. */
    struct worker *workers;
    struct rank_scratch *scratches;
};

#endif
