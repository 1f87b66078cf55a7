/* Each mistake in asking for the k-th element or quantiles gives its status and writes nothing. */
#include <limits.h>

#include "hooks.h"
#include "quantiles.h"
#include "suites.h"
#include "ways.h"

enum { KTH = 1, LANES = 2, ROLLING = 4, GROUPED = 8 };
enum { OF_AXES = KTH | LANES | ROLLING, OF_FRACTIONS = LANES | ROLLING | GROUPED, ALL = 15 };

typedef struct request {
    const ctopk_array *x, *codes;
    const int *axes;
    size_t axis_count, k, count, groups;
    const ctopk_window *window;
    const double *fractions;
    const ctopk_mask *mask;
    void *lower, *upper;
    ctopk_options options;
} request;

static const int32_t numbers[6] = {0, 1, 2, 0, 1, 2};
static const size_t n = COUNT(numbers);
static const ctopk_array vector = {numbers, CTOPK_I32, 1, &n, NULL};
static int64_t out[18];

static request valid(void) {
    static const int axis = -1;
    static const ctopk_window window = {3, 1, 2};
    static const double fractions[] = {0.5, 1};
    return (request){&vector,
                     &vector,
                     &axis,
                     1,
                     1,
                     2,
                     3,
                     &window,
                     fractions,
                     NULL,
                     out,
                     out + 6,
                     {.size = sizeof(ctopk_options)}};
}

static ctopk_status call(unsigned function, const request *r) {
    int64_t *counts = out + 12;
    if (function == KTH)
        return ctopk_kth(r->x, r->axes, r->axis_count, r->k, r->mask, r->lower, counts,
                         &r->options);
    if (function == LANES)
        return ctopk_quantiles(r->x, r->axes, r->axis_count, r->fractions, r->count, r->mask,
                               r->lower, r->upper, counts, &r->options);
    if (function == ROLLING)
        return ctopk_rolling_quantiles(r->x, *r->axes, r->window, r->fractions, r->count, r->mask,
                                       r->lower, r->upper, counts, &r->options);
    return ctopk_group_quantiles(r->x, r->codes, r->groups, r->fractions, r->count, r->mask,
                                 r->lower, r->upper, counts, &r->options);
}

static ctopk_status measure(unsigned function, const request *r, size_t *bytes) {
    if (function == ROLLING)
        return ctopk_rolling_workspace_size(r->x, *r->axes, r->window, r->count, r->mask,
                                            &r->options, bytes);
    if (function == GROUPED)
        return ctopk_group_quantile_workspace_size(r->x, r->groups, r->count, &r->options, bytes);
    return ctopk_quantile_workspace_size(r->x, r->axes, r->axis_count, r->count, r->mask,
                                         &r->options, bytes);
}

static void expect(int line, unsigned calls, unsigned queries, ctopk_status wanted,
                   const request *r) {
    static const char *const names[] = {
        [KTH] = "the k-th", [LANES] = "lanes", [ROLLING] = "windows", [GROUPED] = "groups"};
    for (unsigned function = KTH; function <= GROUPED; function *= 2) {
        size_t bytes = 1;
        memset(out, POISON, sizeof out);
        if (calls & function)
            check_status(call(function, r), wanted, names[function], __FILE__, line);
        if (queries & function)
            check_status(measure(function, r, &bytes), wanted, "the size", __FILE__, line);
        if (bytes != 1 || !buffer_is_poison(&(buffer){(void *)out, sizeof out, NULL}))
            fail(__FILE__, line, "%s had an output written", names[function]);
    }
}

/* A change to a valid request gives the status from some calls, and some workspace queries. */
#define EXPECT(calls, queries, status, ...)                                                        \
    do {                                                                                           \
        request r = valid();                                                                       \
        __VA_ARGS__;                                                                               \
        expect(__LINE__, calls, queries, CTOPK_##status, &r);                                      \
    } while (0)
#define ARRAY(...) (&(ctopk_array){__VA_ARGS__})

static void arrays_and_axes(void) {
    const int bad_axes[][2] = {{2, 0}, {-3, 1}, {INT_MIN, 0}, {0, 2}, {1, 1}, {1, -1}};
    const ctopk_array matrix = {numbers, CTOPK_I32, 2, (size_t[]){2, 3}, NULL};
    const ctopk_mask excluding = {.exclude_offsets = numbers, .exclude_dtype = CTOPK_I32};
    EXPECT(ALL, ALL, ERROR_NULL, r.x = NULL);
    EXPECT(ALL, 0, ERROR_NULL, r.x = ARRAY(NULL, CTOPK_I32, 1, &n, NULL));
    EXPECT(ALL, ALL, ERROR_NULL, r.x = ARRAY(numbers, CTOPK_I32, 1, NULL, NULL));
    EXPECT(ALL, ALL, ERROR_DTYPE, r.x = ARRAY(numbers, 0, 1, &n, NULL));
    EXPECT(ALL, 0, ERROR_OVERFLOW,
           r.x = ARRAY(numbers, CTOPK_I32, 1, &n, (ptrdiff_t[]){PTRDIFF_MAX}));
    EXPECT(LANES, 0, ERROR_OVERFLOW,
           r.x = ARRAY(numbers, CTOPK_I32, 3, (size_t[]){PTRDIFF_MAX / 2, 5, 0}, NULL));
    EXPECT(ALL, OF_AXES, ERROR_SHAPE, r.mask = &excluding);
    EXPECT(OF_AXES, OF_AXES, ERROR_SHAPE, r.x = &matrix, r.mask = &excluding);
    EXPECT(GROUPED, GROUPED, ERROR_SHAPE, r.x = &matrix);
    EXPECT(KTH | LANES, LANES, ERROR_NULL, r.axes = NULL);
    EXPECT(OF_AXES, OF_AXES, ERROR_AXIS, r.x = ARRAY(numbers, CTOPK_I32, 0, NULL, NULL));
    for (size_t i = 0; i < COUNT(bad_axes); i++) {
        const unsigned calls = i < 3 ? OF_AXES : KTH | LANES;
        EXPECT(calls, calls, ERROR_AXIS, r.x = &matrix, r.axes = bad_axes[i], r.axis_count = 2);
    }
    EXPECT(KTH, 0, ERROR_K, r.k = 0);
    EXPECT(KTH, 0, ERROR_K, r.k = n + 1);
}

static void options(void) {
    const uint32_t strange[] = {CTOPK_UNSORTED, CTOPK_DESCENDING, CTOPK_KEEP_TIES, 0x80, 0x1000};
    for (size_t i = 0; i < COUNT(strange); i++)
        EXPECT(ALL, ALL, ERROR_FLAGS, r.options.flags = strange[i]);
    EXPECT(OF_FRACTIONS, ROLLING | GROUPED, ERROR_FLAGS, r.options.flags = CTOPK_SMALLEST);
    EXPECT(OF_FRACTIONS, ROLLING | GROUPED, ERROR_FLAGS, r.options.flags = CTOPK_NAN_LAST);
    EXPECT(GROUPED, GROUPED, ERROR_FLAGS, r.options.flags = CTOPK_SWAPPED);
    for (uint32_t method = METHOD_STEP; method <= METHOD_BITS; method += METHOD_STEP) {
        const bool is_known = method < METHOD_COUNT * METHOD_STEP;
        EXPECT(is_known ? KTH : ALL, is_known ? 0 : ALL, ERROR_FLAGS, r.options.flags = method);
    }
    EXPECT(ALL, ALL, ERROR_OPTIONS, r.options.size = 1);
    EXPECT(ALL, ALL, ERROR_ISA,
           r.options.isa = isa_available(CTOPK_ISA_NEON) ? CTOPK_ISA_AVX2 : CTOPK_ISA_NEON);
    EXPECT(ALL, 0, ERROR_WORKSPACE, r.options.workspace = out, r.options.workspace_size = 1);
    hook = (hooks){.refuse_allocations = UINT64_MAX};
    EXPECT(ALL, 0, ERROR_MEMORY, (void)0);
    hook = (hooks){.allows_more = true};
}

static void fractions_and_outputs(void) {
    const uint64_t nan = 0x7ff8000000000000u;
    double bad[][2] = {{-0.1, 0.5}, {0.5, 1.1}, {0.6, 0.5}, {0.5, 0}};
    memcpy(&bad[3][1], &nan, 8);
    for (size_t i = 0; i < COUNT(bad); i++)
        EXPECT(OF_FRACTIONS, 0, ERROR_FRACTION, r.fractions = bad[i]);
    EXPECT(OF_FRACTIONS, OF_FRACTIONS, ERROR_FRACTION, r.count = 0);
    EXPECT(OF_FRACTIONS, OF_FRACTIONS, ERROR_OVERFLOW, r.count = SIZE_MAX / 2);
    EXPECT(OF_FRACTIONS, 0, ERROR_NULL, r.fractions = NULL);
    EXPECT(OF_FRACTIONS, 0, ERROR_NULL, r.lower = NULL);
    EXPECT(OF_FRACTIONS, 0, ERROR_NULL, r.lower = NULL, r.options.flags = CTOPK_METHOD_LOWER);
    for (uint32_t method = 0; method < METHOD_COUNT * METHOD_STEP; method += METHOD_STEP)
        if (!method_picks(method))
            EXPECT(OF_FRACTIONS, 0, ERROR_NULL, r.upper = NULL, r.options.flags = method);
    const request r = valid();
    for (unsigned function = LANES; function <= GROUPED; function *= 2)
        CHECK_STATUS(measure(function, &r, NULL), CTOPK_ERROR_NULL);
}

static void windows(void) {
    const ctopk_window bad[] = {{0, 0, 0}, {3, 3, 0}, {3, SIZE_MAX, 0}, {3, 0, 4}};
    const size_t vast = ((size_t)1 << 28) + 1;
    EXPECT(ROLLING, ROLLING, ERROR_NULL, r.window = NULL);
    for (size_t i = 0; i < COUNT(bad); i++)
        EXPECT(ROLLING, ROLLING, ERROR_WINDOW, r.window = &bad[i]);
    EXPECT(ROLLING, ROLLING, ERROR_OVERFLOW, r.window = &(ctopk_window){vast, 0, 0},
           r.x = ARRAY(numbers, CTOPK_U8, 1, &vast, (ptrdiff_t[]){0}));
    EXPECT(ROLLING, 0, OK, r.x = ARRAY(NULL, CTOPK_I32, 1, &(size_t){0}, NULL));
}

static void codes(void) {
    const ctopk_array none = {NULL, CTOPK_I32, 1, &(size_t){0}, NULL};
    const uint32_t nans[COUNT(numbers)] = {[2] = 0x7fc00000, [5] = 0x7fc00000};
    EXPECT(GROUPED, 0, ERROR_NULL, r.codes = NULL);
    EXPECT(GROUPED, 0, ERROR_NULL, r.codes = ARRAY(NULL, CTOPK_I32, 1, &n, NULL));
    EXPECT(GROUPED, 0, ERROR_DTYPE, r.codes = ARRAY(numbers, CTOPK_F32, 1, &n, NULL));
    EXPECT(GROUPED, 0, ERROR_SHAPE, r.codes = ARRAY(numbers, CTOPK_I32, 1, &(size_t){5}, NULL));
    EXPECT(GROUPED, 0, ERROR_SHAPE, r.codes = ARRAY(numbers, CTOPK_I32, 2, (size_t[]){6, 1}, NULL));
    EXPECT(GROUPED, GROUPED, ERROR_OVERFLOW, r.groups = UINT32_MAX);
    EXPECT(GROUPED, 0, ERROR_CODE, r.groups = 2);
    EXPECT(GROUPED, 0, ERROR_CODE, r.groups = 0);
    EXPECT(GROUPED, 0, ERROR_CODE, r.groups = 300, /* -1 is not 255 */
           r.codes = ARRAY((int8_t[]){0, 0, 0, 0, 0, -1}, CTOPK_I8, 1, &n, NULL));
    EXPECT(GROUPED, 0, ERROR_CODE, r.groups = 2, r.x = ARRAY(nans, CTOPK_F32, 1, &n, NULL),
           r.options.flags = CTOPK_NAN_OMIT);
    EXPECT(GROUPED, 0, OK, r.groups = 0, r.x = r.codes = &none);
}

void test_quantile_errors(size_t effort) {
    (void)effort;
    hook = (hooks){.allows_more = true};
    arrays_and_axes();
    options();
    fractions_and_outputs();
    windows();
    codes();
    hook = (hooks){0};
}
