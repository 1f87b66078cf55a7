/* The k-th element and the quantiles of lanes: what random jobs seldom meet. */
#include "quantiles.h"
#include "suites.h"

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

/* What NumPy gives for the numbers from 0 to 7, rounded down and up. */
static void each_method(void) {
    static const struct {
        uint32_t flag;
        const char *lower, *upper;
    } methods[METHOD_COUNT] = {
        {CTOPK_METHOD_LINEAR, "00112345567", "01223456677"},
        {CTOPK_METHOD_LOWER, "00112345567", NULL},
        {CTOPK_METHOD_HIGHER, "01223456677", NULL},
        {CTOPK_METHOD_NEAREST, "01122456667", NULL},
        {CTOPK_METHOD_MIDPOINT, "00112345567", "01223456677"},
        {CTOPK_METHOD_INTERPOLATED_INVERTED_CDF, "00011345567", "00112356677"},
        {CTOPK_METHOD_INVERTED_CDF, "00112356677", NULL},
        {CTOPK_METHOD_CLOSEST_OBSERVATION, "00111355567", NULL},
        {CTOPK_METHOD_AVERAGED_INVERTED_CDF, "00112356677", "00122456677"},
        {CTOPK_METHOD_HAZEN, "00112355567", "01122456677"},
        {CTOPK_METHOD_WEIBULL, "00011356677", "00122467777"},
        {CTOPK_METHOD_MEDIAN_UNBIASED, "00011355677", "01122466777"},
        {CTOPK_METHOD_NORMAL_UNBIASED, "00011355667", "01122466777"},
    };
    static const double fractions[] = {0,      0.09375,  0.1875,    0.25,     0.3125, 0.5,
                                       0.6875, 0.796875, 0.8046875, 0.921875, 1};
    const ctopk_array a = {"52703614", CTOPK_U8, 1, (size_t[]){8}, NULL};
    for (size_t i = 0; i < COUNT(methods); i++) {
        const ctopk_options options = {.size = sizeof options, .flags = methods[i].flag};
        char lower[COUNT(fractions) + 1] = "", upper[COUNT(fractions) + 1] = "";
        CHECK(methods[i].flag == i * METHOD_STEP);
        CHECK_STATUS(ctopk_quantiles(&a, &last, 1, fractions, COUNT(fractions), NULL, lower,
                                     methods[i].upper ? upper : NULL, NULL, &options),
                     CTOPK_OK);
        if (strcmp(lower, methods[i].lower) ||
            (methods[i].upper && strcmp(upper, methods[i].upper)))
            FAIL("method %zu gave %s and %s", i, lower, upper);
    }
}

static void other_byte_order(void) {
    const ctopk_array a = {(uint16_t[]){0x0300, 0x0001, 0x0200}, CTOPK_U16, 1, (size_t[]){3}, NULL};
    const ctopk_options swapped = {.size = sizeof swapped, .flags = CTOPK_SWAPPED};
    uint16_t lower, upper;
    int64_t index;
    CHECK_STATUS(ctopk_kth(&a, &last, 1, 1, NULL, &lower, &index, &swapped), CTOPK_OK);
    CHECK(lower == 0x0100 && index == 1);
    CHECK_STATUS(
        ctopk_quantiles(&a, &last, 1, &(double){0.25}, 1, NULL, &lower, &upper, NULL, &swapped),
        CTOPK_OK);
    CHECK(lower == 2 && upper == 3);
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

static ctopk_dtype narrow_dtype(size_t i) {
    static const ctopk_dtype dtypes[] = {CTOPK_U8,   CTOPK_F16,  CTOPK_I8, CTOPK_I16,
                                         CTOPK_BF16, CTOPK_BOOL, CTOPK_U16};
    return dtypes[i % COUNT(dtypes)];
}

/* A lane's counts and indices need not fit the width of its elements. */
static void narrow_stacks(size_t effort) {
    static const size_t lengths[] = {127, 128, 129, 255, 256, 257, 300, 520};
    rng r = {64};
    for (size_t i = 0; i < 16 + effort / 2; i++) {
        const size_t n = i % 9 < 8 ? lengths[i % 9] : 600 + rng_below(&r, 3600);
        const size_t lanes = 16 + rng_below(&r, n < 600 ? 55 : 20), outer = i % 5 ? 1 : lanes;
        rank_job j = rank_job_of_shape(&r, outer, n, lanes / outer);
        j.job.dtype = narrow_dtype(i);
        j.job.with_where = rng_below(&r, 2);
        rank_job_run(&j);
    }
}

/* Those that are too long for a stack and too short for a sample. */
static void rows(size_t effort) {
    static const ctopk_dtype dtypes[] = {CTOPK_F64, CTOPK_F32, CTOPK_I64};
    /* Bisection counts in bytes: 255 vectors, of either size. */
    static const size_t limits[] = {4064, 8160, 4096, 8160, 4064, 8192};
    rng r = {65};
    for (size_t i = 0; i < 3 * PATTERNS + 4 * effort; i++) {
        const size_t n = i % 11 ? 28 + rng_scale(&r, 4200) : limits[i / 11 % COUNT(limits)];
        const size_t lanes = n > 1000 ? 3 : 1 + rng_scale(&r, n > 200 ? 8 : 40);
        rank_job j = rank_job_of_shape(&r, i % 7 ? lanes : 1, n, i % 7 ? 1 : lanes);
        j.job.dtype = i % 4 < 3 ? dtypes[i % 4] : j.job.dtype;
        j.job.pattern = (pattern)(i % PATTERNS);
        j.count = i % 5;
        rank_job_run(&j);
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

/* Long lanes with many fractions, and narrow ones with fewer too. */
static void histograms(size_t effort) {
    static const pattern patterns[] = {BELL,       FEW_VALUES, MOSTLY_ONE, OUTLIERS,
                                       TWO_SCALES, ASCENDING,  SKEWED,     EDGES,
                                       RANDOM,     QUANTISED,  SPIKES};
    rng r = {66};
    for (size_t i = 0; i < COUNT(patterns) + effort / 2; i++) {
        const size_t n = 37000 + rng_below(&r, i % 16 == 12 ? 200000 : 9000);
        rank_job j = rank_job_of_shape(&r, 1, n, i % 8 == 5 ? 2 : 1);
        j.job.pattern = patterns[i % COUNT(patterns)];
        if (i % 2) j.job.dtype = narrow_dtype(i / 2);
        if (i % 4 != 1) j.count = 5 + rng_scale(&r, 4000);
        if (i % 3) j.job.flags |= CTOPK_NAN_OMIT;
        rank_job_run(&j);
    }
}

void test_quantile_calls(size_t effort) {
    known_answers();
    whole_positions();
    each_method();
    other_byte_order();
    long_lanes_need_little_scratch();
    short_lanes(effort);
    narrow_stacks(effort);
    rows(effort);
    long_lanes(effort);
    histograms(effort);
}
