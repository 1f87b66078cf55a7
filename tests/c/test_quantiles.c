/* The k-th element and quantiles: what random jobs seldom meet. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "quantiles.h"
#include "suites.h"
#include "ways.h"

static const int last = -1;

static void known_answers(void) {
    const float x[2][5] = {{4, 1, 6, 4, 3}, {2, 8, 5, 7, 9}};
    const uint8_t where[2][5] = {{1, 1, 1, 1, 0}, {0, 0, 0, 0, 0}};
    const ctopk_array a = {x, CTOPK_F32, 2, (size_t[]){2, 5}, NULL};
    const ctopk_mask mask = {.where = where[0]};
    float lower[2][2], upper[2][2];
    int64_t numbers[2];
    CHECK_STATUS(ctopk_kth(&a, (int[]){1}, 1, 3, NULL, lower, numbers, NULL), CTOPK_OK);
    CHECK(lower[0][0] == 4 && numbers[0] == 3 && lower[0][1] == 7 && numbers[1] == 3);
    CHECK_STATUS(ctopk_kth(&a, (int[]){-1, 0}, 2, 2, NULL, lower, numbers, NULL), CTOPK_OK);
    CHECK(lower[0][0] == 8 && numbers[0] == 6);
    CHECK_STATUS(
        ctopk_quantiles(&a, &last, 1, (double[]){0.5, 1}, 2, &mask, lower, upper, numbers, NULL),
        CTOPK_OK);
    CHECK(lower[0][0] == 4 && upper[0][0] == 4 && lower[1][0] == 6 && upper[1][0] == 6);
    CHECK(numbers[0] == 4 && numbers[1] == 0);
    CHECK(memcmp(&lower[0][1], &(uint32_t){0x7fc00000}, 4) == 0);
    const ctopk_array point = {x, CTOPK_F32, 0, NULL, NULL};
    CHECK_STATUS(
        ctopk_quantiles(&point, NULL, 0, &(double){0.3}, 1, NULL, lower, upper, NULL, NULL),
        CTOPK_OK);
    CHECK(lower[0][0] == 4 && upper[0][0] == 4);
}

/* As doubles, 0.29 * 100 is below 29 and 0.07 * 100 above 7. One lane is searched, and eight are
 * a stack. */
static void whole_positions(void) {
    int32_t x[101], lower[2 * 8], upper[2 * 8];
    for (int32_t i = 0; i <= 100; i++) x[i] = i;
    for (size_t lanes = 1; lanes <= 8; lanes *= 8) {
        const ctopk_array a = {x, CTOPK_I32, 2, (size_t[]){lanes, 101}, (ptrdiff_t[]){0, 4}};
        for (int32_t i = 0; i <= 100; i++) {
            const double around[] = {i ? i / 100.0 - 1e-14 : 0, i / 100.0};
            CHECK_STATUS(ctopk_quantiles(&a, &last, 1, around, 2, NULL, lower, upper, NULL, NULL),
                         CTOPK_OK);
            CHECK(lower[0] == i - (i > 0) && upper[0] == i);
            CHECK(lower[lanes] == i && upper[lanes] == i);
        }
    }
}

static void errors(void) {
    const int32_t x[6] = {0}, offsets[3] = {0};
    const ctopk_array a = {x, CTOPK_I32, 2, (size_t[]){2, 3}, NULL};
    const ctopk_array absent = {NULL, CTOPK_I32, 2, a.shape, NULL};
    const ctopk_array vast = {x, CTOPK_I32, 3, (size_t[]){PTRDIFF_MAX / 2, 5, 0}, NULL};
    const ctopk_mask excluding = {.exclude_offsets = offsets, .exclude_dtype = CTOPK_I32};
    const ctopk_options unsorted = {.size = sizeof unsorted, .flags = CTOPK_UNSORTED};
    const ctopk_options smallest = {.size = sizeof smallest, .flags = CTOPK_SMALLEST};
    const uint64_t nan = 0x7ff8000000000000u;
    double bad[][2] = {{-0.1, 0.5}, {0.5, 1.1}, {0.6, 0.5}, {0.5, 0}}, half = 0.5;
    buffer out = buffer_new(64, ON_HEAP);
    void *to = out.bytes;
    size_t bytes;
    memcpy(&bad[3][1], &nan, 8);
    CHECK_STATUS(ctopk_kth(NULL, &last, 1, 1, NULL, to, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_kth(&absent, &last, 1, 1, NULL, to, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_kth(&a, NULL, 1, 1, NULL, to, NULL, NULL), CTOPK_ERROR_NULL);
    const int bad_axes[][2] = {{0, 2}, {-3, 1}, {1, 1}, {1, -1}, {INT_MIN, 0}};
    for (size_t i = 0; i < COUNT(bad_axes); i++)
        CHECK_STATUS(ctopk_kth(&a, bad_axes[i], 2, 1, NULL, to, NULL, NULL), CTOPK_ERROR_AXIS);
    CHECK_STATUS(ctopk_kth(&a, &last, 1, 0, NULL, to, NULL, NULL), CTOPK_ERROR_K);
    CHECK_STATUS(ctopk_kth(&a, &last, 1, 4, NULL, to, NULL, NULL), CTOPK_ERROR_K);
    CHECK_STATUS(ctopk_kth(&a, &last, 1, 1, &excluding, to, NULL, NULL), CTOPK_ERROR_SHAPE);
    CHECK_STATUS(ctopk_kth(&a, &last, 1, 1, NULL, to, NULL, &unsorted), CTOPK_ERROR_FLAGS);
    CHECK_STATUS(ctopk_quantiles(&a, &last, 1, &half, 1, NULL, to, to, to, &smallest),
                 CTOPK_ERROR_FLAGS);
    CHECK_STATUS(ctopk_quantiles(&a, &last, 1, NULL, 1, NULL, to, to, to, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_quantiles(&a, &last, 1, &half, 1, NULL, to, NULL, to, NULL),
                 CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_quantiles(&a, &last, 1, &half, 0, NULL, to, to, to, NULL),
                 CTOPK_ERROR_FRACTION);
    CHECK_STATUS(ctopk_quantiles(&vast, &last, 1, &half, 1, NULL, to, to, to, NULL),
                 CTOPK_ERROR_OVERFLOW);
    CHECK_STATUS(ctopk_quantiles(&a, &last, 1, &half, SIZE_MAX / 2, NULL, to, to, to, NULL),
                 CTOPK_ERROR_OVERFLOW);
    for (size_t i = 0; i < COUNT(bad); i++)
        CHECK_STATUS(ctopk_quantiles(&a, &last, 1, bad[i], 2, NULL, to, to, to, NULL),
                     CTOPK_ERROR_FRACTION);
    CHECK_STATUS(ctopk_quantile_workspace_size(&a, &last, 1, 1, NULL, NULL, NULL),
                 CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_quantile_workspace_size(&a, &last, 1, 0, NULL, NULL, &bytes),
                 CTOPK_ERROR_FRACTION);
    CHECK(buffer_is_poison(&out));
    buffer_free(&out);
}

static void long_lanes_need_little_scratch(void) {
    const uint8_t where = 1;
    const ctopk_mask mask = {.where = &where};
    for (ctopk_dtype dtype = 1; dtype <= DTYPES; dtype++) {
        for (size_t size = (size_t)8 << 20; size <= (size_t)1 << 29; size *= 2) {
            const ctopk_array x = {NULL, dtype, 1, (size_t[]){size / format_of(dtype)->width},
                                   NULL};
            for (size_t count = 1; count < 200; count *= 2) {
                size_t bytes;
                CHECK_STATUS(
                    ctopk_quantile_workspace_size(&x, &last, 1, count, &mask, NULL, &bytes),
                    CTOPK_OK);
                if (bytes >= size / 10)
                    FAIL("%zu bytes for %zu fractions of %zu", bytes, count, size);
            }
        }
    }
}

/* Every length around the sizes of the network and of a pass's steps. */
static void short_lanes(size_t effort) {
    rng r = {60};
    for (size_t n = 0; n < 30 + smaller(effort, 100); n++) {
        const rank_job across = rank_job_of_shape(&r, 1, n, 4 + rng_below(&r, 30));
        const rank_job along = rank_job_of_shape(&r, 1 + rng_below(&r, 12), n, 1);
        rank_job_run(&across);
        rank_job_run(&along);
    }
}

static void long_lanes(size_t effort) {
    rng r = {61};
    for (size_t i = 0; i < 3 * effort; i++) {
        const size_t n = i % 20 == 19 ? 66000 + rng_below(&r, 90000) : 8200 + rng_below(&r, 20000);
        rank_job j = rank_job_of_shape(&r, 1, n, i % 4 ? 1 : 3);
        j.job.pattern = (pattern)(i % PATTERNS);
        j.count = n > 60000 ? 1 + rng_scale(&r, 200) : i % 3;
        if (i % 5 == 0) { /* a lane of two dimensions */
            j.job.shape[0] = rng_scale(&r, 3000);
            j.job.shape[1] = n / j.job.shape[0] + 1;
            j.axes = 3;
        }
        rank_job_run(&j);
    }
}

void test_quantile_calls(size_t effort) {
    known_answers();
    whole_positions();
    errors();
    long_lanes_need_little_scratch();
    short_lanes(effort);
    long_lanes(effort);
}

void test_quantile_threads(size_t effort) {
    const size_t elements = ALWAYS_SHARED ? 30000 : 1700000;
    rng r = {62};
    size_t cancellations = 0;
    for (size_t i = 0; i < (ALWAYS_SHARED ? 8 + effort / 2 : 4); i++) {
        const size_t n = i % 4 == 0 ? 30 : i % 4 == 1 ? 1500 : i % 4 == 2 ? elements : elements / 3;
        rank_job j = rank_job_of_shape(&r, i % 4 < 2 ? elements / n : 1, n, i % 4 == 3 ? 3 : 1);
        if (!ALWAYS_SHARED && effort < 50 && i != 2) continue;
        j.job.input = DENSE;
        j.job.dtype = ALWAYS_SHARED ? j.job.dtype : CTOPK_I32;
        j.job.threads = 2 + (uint32_t)(i % 3);
        j.job.executor = BUILT_IN;
        j.job.cancel_at = i % 3;
        j.job.flags |= CTOPK_NAN_OMIT; /* or a NaN in the sample leaves nothing to share */
        j.count = i / 4 % 2;
        const tally t = rank_job_run(&j);
        CHECK(t.most_threads > 0);
        cancellations += t.cancellations;
    }
    CHECK(cancellations > 0);
}

/* The calls must end, stay inside their buffers and give indices in range. */
void test_quantile_rewrite(size_t effort) {
    rng r = {63};
    for (size_t i = 0; i < effort; i++) {
        const size_t n = i % 2 ? 60000 : rng_scale(&r, 3000);
        rank_job j = rank_job_of_shape(&r, 1, n, 60000 / n);
        j.job.rewritten = true;
        j.job.executor = BACKWARDS_LOOP;
        rank_job_run(&j);
    }
}

/* Each method has its regime, and each turn of a search is taken by one of the first few seeds. */
void check_quantile_plans(void) {
    static const struct {
        int way;
        ctopk_dtype dtype;
        size_t outer, n, inner, count;
        pattern pattern;
        bool misleads;
    } regimes[] = {
        {WAY_RANK_SORTED, CTOPK_F32, 1, 31, 64, 1, BELL, false},
        {WAY_RANK_SORTED, CTOPK_F64, 20, 100, 1, 0, BELL, false},
        {WAY_RANK_LOADED, CTOPK_F32, 8, 1500, 1, 1, BELL, false},
        {WAY_RANK_BRACKETED, CTOPK_F32, 1, 20000, 1, 1, BELL, false},
        {WAY_FENCES_TOP, CTOPK_F32, 1, 1500, 1, 1, BELL, false},
        {WAY_FENCES_BRACKET, CTOPK_I64, 1, 20000, 1, 1, RANDOM, false},
        {WAY_FENCES_NARROW_BRACKET, CTOPK_I32, 1, 900000, 1, 1, RANDOM, false},
        {WAY_FENCES_ANY, CTOPK_I64, 1, 50000, 1, 5, RANDOM, false},
        {WAY_RANK_TURN_STACK_IN_PLACE, CTOPK_F32, 1, 31, 64, 0, BELL, false},
        {WAY_RANK_TURN_STACK_BY_ROWS, CTOPK_F64, 1, 17, 8192, 1, BELL, false},
        {WAY_RANK_TURN_SHARED_SAMPLE, CTOPK_I32, 1, 900000, 1, 5, RANDOM, false},
        {WAY_RANK_TURN_SKIPPED_BLOCKS, CTOPK_I32, 1, 20000, 3, 0, RANDOM, false},
        {WAY_RANK_TURN_SAMPLED_NAN, CTOPK_F32, 1, 20000, 1, 1, EDGES, false},
        {WAY_RANK_TURN_TIED_ENDS, CTOPK_I32, 1, 20000, 1, 1, FEW_VALUES, false},
        {WAY_RANK_TURN_MORE_BRACKETS, CTOPK_I32, 1, 120000, 1, 60, RANDOM, false},
        {WAY_RANK_TURN_SPLIT_RANGE, CTOPK_I64, 1, 20000, 1, 0, RANDOM, true},
        {WAY_RANK_TURN_MISSED, CTOPK_I64, 1, 20000, 1, 1, RANDOM, true},
    };
#define RANK_WAY_NAME(name) #name,
    static const char *const names[] = {RANK_WAYS(RANK_WAY_NAME)};
    uint64_t listed = 0;
    for (size_t i = 0; i < COUNT(regimes); i++) {
        const uint64_t wanted = (uint64_t)1 << regimes[i].way;
        const uint64_t of_vectors =
            WAY(RANK_SORTED) | WAY(RANK_TURN_STACK_IN_PLACE) | WAY(RANK_TURN_STACK_BY_ROWS);
        bool reached = wanted & of_vectors && ctopk_best_isa() == CTOPK_ISA_SCALAR;
        rng r = {i};
        for (size_t tries = 0; !reached; tries++) {
            if (tries == 20) FAIL("%s was not reached", names[regimes[i].way]);
            rank_job j = rank_job_of_shape(&r, regimes[i].outer, regimes[i].n, regimes[i].inner);
            j.job.dtype = regimes[i].dtype;
            j.job.pattern = regimes[i].pattern;
            j.job.input = DENSE;
            j.job.flags = 0;
            j.job.threads = wanted == WAY(RANK_TURN_SHARED_SAMPLE) ? 2 : 0;
            j.job.executor = BACKWARDS_LOOP;
            j.job.with_where = false;
            j.count = regimes[i].count;
            j.misleads = regimes[i].misleads;
            reached = rank_job_run(&j).ways[ctopk_best_isa()] & wanted;
        }
        listed |= wanted;
    }
    CHECK(listed == ((uint64_t)1 << RANK_WAY_COUNT) - 1);
}
