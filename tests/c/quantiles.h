/* Jobs for ctopk_kth and for the quantiles of lanes, windows and groups. */
#ifndef QUANTILES_H
#define QUANTILES_H

#include "codes.h"
#include "job.h"

/* Method number i has the flag i * METHOD_STEP. */
#define METHOD_STEP 0x100u
#define METHOD_BITS 0xf00u
enum { METHOD_COUNT = 13 };
bool method_picks(uint32_t flags);

/* Of the job it takes the input, the threads, the faults, and those flags that the call takes. */
typedef struct rank_job {
    job job;
    uint64_t axes;
    size_t count;        /* of the fractions, which the seed chooses. Zero asks for the k-th. */
    bool misleads;       /* the elements that a lane's sample reads have a pattern of their own */
    bool no_upper;       /* if the method picks */
    ctopk_window window; /* if it has a length, it rolls along the only axis */
    size_t groups;       /* if there are any, the input is 1-D */
    spread spread;
    const size_t *sizes; /* of the groups, in place of a spread */
} rank_job;

/* Its `ways` have bits of RANK_WAYS. */
tally rank_job_run(const rank_job *j);

/* A random job along the middle axis of an outer x n x inner array. */
rank_job rank_job_of_shape(rng *r, size_t outer, size_t n, size_t inner);
rank_job rank_job_of_windows(rng *r, size_t outer, size_t n, size_t inner, size_t length);
rank_job rank_job_of_groups(rng *r, size_t n, size_t groups);

#endif
