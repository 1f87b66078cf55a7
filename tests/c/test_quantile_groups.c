/* The quantiles of groups: what random jobs seldom meet. */
#include "hooks.h"
#include "quantiles.h"
#include "suites.h"

static void known_answers(void) {
    const int32_t x[] = {7, 3, 9, 1, 5, 8, 2};
    const int8_t labels[] = {2, 0, 2, 2, 0, -1, 2};
    const size_t n = COUNT(x);
    const ctopk_array a = {x, CTOPK_I32, 1, &n, NULL}, codes = {labels, CTOPK_I8, 1, &n, NULL};
    const ctopk_mask mask = {.where = (const uint8_t[]){1, 1, 1, 1, 1, 0, 1}};
    int32_t lower[6], upper[6];
    int64_t counts[3];
    CHECK_STATUS(ctopk_group_quantiles(&a, &codes, 3, (double[]){0.5, 1}, 2, &mask, lower, upper,
                                       counts, NULL),
                 CTOPK_OK);
    CHECK(!memcmp(lower, (int32_t[]){3, 0, 2, 5, 0, 9}, sizeof lower));
    CHECK(!memcmp(upper, (int32_t[]){5, 0, 7, 5, 0, 9}, sizeof upper));
    CHECK(!memcmp(counts, (int64_t[]){2, 0, 4}, sizeof counts));
}

static void scratch_follows_the_length(void) {
    for (size_t n = 1; n < 5000000; n *= 7) {
        for (size_t groups = 1; groups < 50000000; groups *= 31) {
            const ctopk_array x = {NULL, CTOPK_F64, 1, &n, NULL};
            size_t bytes;
            CHECK_STATUS(ctopk_group_quantile_workspace_size(&x, groups, 1, NULL, &bytes),
                         CTOPK_OK);
            if (bytes > 64 * n + (4 << 20))
                FAIL("%zu bytes for %zu groups of %zu rows", bytes, groups, n);
        }
    }
}

/* Groups that each method would take if they were lanes, in one call. */
static void mixed_sizes(size_t effort) {
    static const size_t usual[] = {0, 0, 1, 1, 1, 10, 10, 10};
    rng r = {70};
    for (size_t i = 0; i < 3 + effort / 5; i++) {
        size_t sizes[2000], n = 0;
        const size_t groups = i % 2 ? 300 : COUNT(sizes);
        for (size_t g = 0; g < groups; g++) sizes[g] = usual[rng_below(&r, COUNT(usual))];
        for (size_t g = 0; g < 10; g++)
            sizes[rng_below(&r, groups)] = g % 2 ? rng_scale(&r, 3000) : 400;
        sizes[i % 3 ? rng_below(&r, groups) : groups - 1] = 40000;
        for (size_t g = 0; g < groups; g++) n += sizes[g];
        rank_job j = rank_job_of_groups(&r, n, groups);
        j.sizes = sizes;
        j.count = i % 3 == 1 ? 5 + rng_scale(&r, 100) : j.count;
        if (i % 4 < 3) j.job.flags |= CTOPK_NAN_OMIT;
        rank_job_run(&j);
    }
}

/* From one group to more groups than rows, and more than two bytes can number. */
static void any_number_of_groups(size_t effort) {
    static const size_t groups[] = {1, 3, 40, 700, 5000, 70000};
    rng r = {71};
    for (size_t i = 0; i < COUNT(groups) + effort / 2; i++) {
        const size_t n = 5000 + rng_below(&r, i % 7 == 6 ? 150000 : 30000);
        rank_job j = rank_job_of_groups(&r, n, groups[i % COUNT(groups)]);
        j.spread = (spread)((i + 3) % SPREADS);
        j.job.cancel_at = i % 2 ? rng_scale(&r, 30) : 0;
        rank_job_run(&j);
    }
}

void test_quantile_groups(size_t effort) {
    hook = (hooks){.allows_more = true};
    known_answers();
    scratch_follows_the_length();
    mixed_sizes(effort);
    any_number_of_groups(effort);
}
