/* Rolling quantiles: what random jobs seldom meet. */
#include "quantiles.h"
#include "suites.h"

static void known_answers(void) {
    const int16_t x[2][5] = {{5, 1, 4, 2, 8}, {9, 7, 3, 6, 0}};
    const uint8_t where[2][5] = {{1, 1, 1, 1, 1}, {1, 0, 1, 1, 0}};
    const ctopk_array a = {x, CTOPK_I16, 2, (size_t[]){2, 5}, NULL};
    const ctopk_mask mask = {.where = where[0]};
    const ctopk_options picking = {.size = sizeof picking, .flags = CTOPK_METHOD_LOWER};
    int16_t lower[2][10], upper[10];
    int64_t counts[10];
    CHECK_STATUS(ctopk_rolling_quantiles(&a, -1, &(ctopk_window){3, 1, 2}, &(double){0.5}, 1, &mask,
                                         lower, upper, counts, NULL),
                 CTOPK_OK);
    CHECK(!memcmp(lower, (int16_t[]){1, 4, 2, 4, 2, 0, 3, 3, 3, 0}, sizeof upper));
    CHECK(!memcmp(upper, (int16_t[]){5, 4, 2, 4, 8, 0, 9, 6, 6, 0}, sizeof upper));
    CHECK(!memcmp(counts, (int64_t[]){2, 3, 3, 3, 2, 0, 2, 2, 2, 0}, sizeof counts));
    CHECK_STATUS(ctopk_rolling_quantiles(&a, 0, &(ctopk_window){SIZE_MAX, 0, 0}, (double[]){0, 1},
                                         2, NULL, lower, NULL, NULL, &picking),
                 CTOPK_OK);
    CHECK(!memcmp(lower[0], (int16_t[]){5, 1, 4, 2, 8, 5, 1, 3, 2, 0}, sizeof upper));
    CHECK(!memcmp(lower[1], (int16_t[]){5, 1, 4, 2, 8, 9, 7, 4, 6, 8}, sizeof upper));
}

static size_t scratch_for(ctopk_dtype dtype, size_t n, size_t length) {
    const ctopk_array x = {NULL, dtype, 1, &n, NULL};
    const ctopk_mask mask = {.where = &(uint8_t){1}};
    size_t bytes;
    CHECK_STATUS(
        ctopk_rolling_workspace_size(&x, 0, &(ctopk_window){length, 0, 0}, 1, &mask, NULL, &bytes),
        CTOPK_OK);
    return bytes;
}

static void scratch_follows_the_window(void) {
    for (ctopk_dtype dtype = 1; dtype <= DTYPES; dtype++) {
        for (size_t length = 1; length < 1000000; length += 1 + length / 2) {
            const size_t bytes = scratch_for(dtype, (size_t)1 << 24, length);
            if (bytes > 400 * length + (512 << 10))
                FAIL("%zu bytes for a window of %zu", bytes, length);
            CHECK(scratch_for(dtype, (size_t)1 << 27, length) == bytes);
        }
        CHECK(scratch_for(dtype, 1000, SIZE_MAX) < 1 << 20);
    }
}

/* Every length around the sizes of the network and of a word of bits. */
static void short_windows(size_t effort) {
    rng r = {68};
    for (size_t length = 1; length < 70 + smaller(2 * effort, 200); length++) {
        const size_t lanes = length % 4 ? 1 : 1 + rng_scale(&r, 20), outer = length % 8 ? 1 : lanes;
        const size_t n = length + rng_below(&r, 1000 / lanes);
        const rank_job j = rank_job_of_windows(&r, outer, n, lanes / outer, length);
        rank_job_run(&j);
    }
}

/* Alternating and two-valued input has neighbours that lie far apart in a sorted block. */
static void long_windows(size_t effort) {
    static const pattern patterns[] = {ZIPPER, FEW_VALUES, ASCENDING, RANDOM,    DESCENDING,
                                       EDGES,  SAWTOOTH,   CONSTANT,  TWO_SCALES};
    rng r = {69};
    for (size_t i = 0; i < COUNT(patterns) + effort / 2; i++) {
        const size_t length = i % 4 == 0 ? 2000 + rng_below(&r, 4000) : 100 + rng_below(&r, 1000);
        const size_t n = i % 4 == 2 ? length - 2 + rng_below(&r, 5)
                                    : length * (i % 8 ? 2 : 5) + rng_below(&r, 2 * length);
        rank_job j = rank_job_of_windows(&r, 1, n, i % 4 == 3 ? 2 : 1, length);
        j.job.pattern = patterns[i % COUNT(patterns)];
        if (i % 5 < 4) j.job.flags |= CTOPK_NAN_OMIT;
        if (i % 4 == 2) j.count = 1 + rng_scale(&r, 30);
        rank_job_run(&j);
    }
}

void test_quantile_windows(size_t effort) {
    known_answers();
    scratch_follows_the_window();
    short_windows(effort);
    long_windows(effort);
}
