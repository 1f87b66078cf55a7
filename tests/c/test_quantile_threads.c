/* The k-th element and quantiles on several threads, and while another one writes the input. */
#include "quantiles.h"
#include "suites.h"

static tally share(rank_job *j, size_t number) {
    j->job.input = DENSE;
    j->job.dtype = ALWAYS_SHARED ? j->job.dtype : CTOPK_I32;
    j->job.threads = 2 + (uint32_t)(number % 3);
    j->job.executor = BUILT_IN;
    j->job.cancel_at = number % 3;
    j->job.flags |= CTOPK_NAN_OMIT; /* or a NaN in the sample leaves nothing to share */
    const tally t = rank_job_run(j);
    CHECK(t.most_threads > 0);
    return t;
}

static void share_lanes(size_t effort) {
    const size_t elements = ALWAYS_SHARED ? 40000 : 1700000;
    rng r = {62};
    size_t cancellations = 0;
    for (size_t i = 0; i < (ALWAYS_SHARED ? 11 + effort / 3 : 4); i++) {
        const size_t n = i % 4 == 0 ? 30 : i % 4 == 1 ? 1500 : i % 4 == 2 ? elements : elements / 3;
        rank_job j = rank_job_of_shape(&r, i % 4 < 2 ? elements / n : 1, n, i % 4 == 3 ? 3 : 1);
        if (!ALWAYS_SHARED && effort < 50 && i != 2) continue;
        /* A stack of narrow elements is little work. */
        if (ALWAYS_SHARED && i % 4 == 0)
            j.job.shape[0] *= 4 / smaller(format_of(j.job.dtype)->width, 4);
        j.count = i / 4 % 3 == 0 ? 0 : i / 4 % 3 == 1 && i % 4 < 3 ? 21 : 1;
        cancellations += share(&j, i).cancellations;
    }
    CHECK(cancellations > 0);
}

static void share_windows_and_groups(size_t effort) {
    const size_t n = ALWAYS_SHARED ? 20000 : 150000;
    rng r = {67};
    size_t cancellations[2] = {0, 0};
    for (size_t i = 0; i < (ALWAYS_SHARED ? 4 + effort / 8 : 1 + effort / 50); i++) {
        const size_t lanes = i % 4 < 2 ? 1 : 5, groups = i % 4 == 3 ? 2 : i % 2 ? 5000 : 60;
        rank_job jobs[2];
        jobs[0] = rank_job_of_windows(&r, 1, n / lanes, lanes, i % 2 ? 7 : 300);
        jobs[1] = rank_job_of_groups(&r, n, groups);
        for (size_t at = 0; at < 2; at++)
            cancellations[at] += share(&jobs[at], i + 1).cancellations;
    }
    CHECK(cancellations[0] > 0 && cancellations[1] > 0);
}

void test_quantile_threads(size_t effort) {
    share_lanes(effort);
    share_windows_and_groups(effort);
}

static void run_rewritten(rank_job j) {
    j.job.rewritten = true;
    j.job.executor = BACKWARDS_LOOP;
    rank_job_run(&j);
}

/* The calls must end, stay inside their buffers and give indices and counts in range. */
void test_quantile_rewrite(size_t effort) {
    rng r = {63};
    for (size_t i = 0; i < effort + 1; i++) {
        const size_t n = i % 2 ? 60000 : rng_scale(&r, 3000), lanes = 60000 / n;
        const size_t outer = i % 4 == 2 ? lanes : 1;
        run_rewritten(rank_job_of_shape(&r, outer, n, lanes / outer));
        run_rewritten(rank_job_of_windows(&r, 1, 8000, 1, rng_scale(&r, i % 2 ? 9000 : 40)));
        run_rewritten(rank_job_of_groups(&r, 40000, rng_scale(&r, 9000)));
    }
}
