/* Jobs for ctopk_kth and ctopk_quantiles, with their oracle. */
#ifndef QUANTILES_H
#define QUANTILES_H

#include "job.h"

/* Of the job it takes the input, the flags, the threads and the faults. */
typedef struct rank_job {
    job job;
    uint64_t axes;
    size_t count;  /* of the fractions, which the seed chooses. Zero asks for the k-th. */
    bool misleads; /* the elements that a lane's sample reads have a pattern of their own */
} rank_job;

/* Its `ways` have bits of RANK_WAYS. */
tally rank_job_run(const rank_job *j);

rank_job rank_job_random(rng *r, size_t elements);
/* A random job along the middle axis of an outer x n x inner array. */
rank_job rank_job_of_shape(rng *r, size_t outer, size_t n, size_t inner);

#endif
