/* Plans a job of sampling. Each worker takes whole lanes, and each lane has a k of its own. */
#ifndef CTOPK_PLAN_SAMPLING_H
#define CTOPK_PLAN_SAMPLING_H

#include "job.h"

/* Rough cycles: for each token that is weighed and selected among, and what is fixed for a lane. */
enum { TOKEN_WORK = 3, SAMPLING_WORK = 1500 };

/* `tokens` is the sum of the lanes' k. A lane is never cut into pieces, as its indices fit 32
 * bits. */
static void plan_sampling(struct job *job, size_t most_k, uint64_t tokens) {
    const size_t n = job->whole.n;
    const double lanes = (double)job->lanes;
    const double work = (lane_work(job, n, 0) + (double)SAMPLING_WORK) * lanes +
                        (double)tokens * (double)TOKEN_WORK;
    plan_ragged_job(job, max_size(n, 1), most_k);
    plan_tiles(job, (size_t)((double)TILE_WORK * lanes / work) + 1);
    plan_sharing(&job->plan, plan_workers(&job->options, work), 1);
}

/* Once all lanes are done, fewer of the same workers may do for writing the tokens that they
 * kept. */
static void plan_writing_tokens(struct job *job, size_t kept) {
    const size_t useful = plan_workers(&job->options, (double)kept * (double)RESULT_WORK);
    job->plan.workers = min_size(job->plan.workers, useful);
}

#endif
