/* Sampling: the tokens that every platform must give, bad arguments, and faults. */
#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

#include "hooks.h"
#include "sampling.h"
#include "scene.h"
#include "suites.h"

#ifdef __SSE__
#include <xmmintrin.h>
#endif

static uint64_t mix(uint64_t digest, int64_t number) {
    rng r = {digest ^ (uint64_t)number};
    return rng_next(&r);
}

/* The least uniform number, in units of 2^-52, at which a lone row's token stops being its best.
 * It shows a change in the last bit of any weight, which one draw seldom would. */
static int64_t find_turn(logits *l, const ctopk_options *options) {
    results got = results_new(l, 0, ON_HEAP);
    int64_t turn = 0, best = -1;
    for (int bit = 52; bit >= 0; bit--) {
        const int64_t trial = bit == 52 ? 0 : turn | (int64_t)1 << bit;
        request_of(l, 0)->uniform = (double)trial * 0x1p-52;
        CHECK_STATUS(call_sample(l, options, &got), CTOPK_OK);
        if (bit == 52) best = entry_of(&got.tokens, 0);
        if (entry_of(&got.tokens, 0) == best) turn = trial;
    }
    results_free(&got);
    return turn;
}

static uint64_t digest_of(ctopk_dtype dtype, const ctopk_options *options, bool checked) {
    rng r = {(uint64_t)dtype};
    uint64_t digest = 0;
    for (size_t i = 0; i < 41; i++) {
        const logits_plan plan = {
            .dtype = dtype, .ndim = 2, .shape = {i ? 1 : 12, i ? 5 + i : 4500}};
        logits l;
        logits_build(&l, &plan, &r);
        results got = run_both(&l, options, ON_HEAP);
        if (checked) check_results(&l, &got);
        for (size_t row = 0; row < l.rows; row++)
            digest = mix(mix(digest, entry_of(&got.tokens, row)), entry_of(&got.offsets, row + 1));
        if (i) digest = mix(digest, find_turn(&l, options));
        results_free(&got);
        logits_free(&l);
    }
    return digest;
}

/* Flushes subnormals to zero and rounds upward, or undoes that. */
static void toggle_floating_point_modes(void) {
#if defined(__SSE__)
    _mm_setcsr(_mm_getcsr() ^ 0xc040);
#elif defined(__aarch64__)
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control ^ 0x1400000));
#endif
}

/* Users replay their seeds, so these digests must never change. */
void test_sampling_golden(size_t effort) {
    static const uint64_t digests[] = {0x8d21699fa6350856, 0xb1a389598318f097, 0xcef44983a501f9d9,
                                       0x5b395fec9fa9e519};
    (void)effort;
    for (size_t i = 0; i < 2 * COUNT(digests); i++) {
        const ctopk_dtype dtype = CTOPK_F16 + (ctopk_dtype)(i / 2);
        const ctopk_options options = {.size = sizeof options,
                                       .isa = i % 2 ? CTOPK_ISA_AUTO : CTOPK_ISA_SCALAR};
        const uint64_t digest = digest_of(dtype, &options, i % 2 == 0);
        if (digest != digests[i / 2])
            FAIL("dtype %d on isa %d gave %#" PRIx64, (int)dtype, (int)options.isa, digest);
        toggle_floating_point_modes();
    }
}

/* Each build must settle these alike. The logits are the logarithms of the shares. */
void test_sampling_edge(size_t effort) {
    static const double tenths[] = {-2.3025850929940455, -0.6931471805599453, -2.3025850929940455,
                                    -1.2039728043259361};
    /* 0.34, 0.33, and 0.03 eleven times: the ordinary weights are too coarse for its graces. */
    static double percents[13] = {-1.0788096613719298, -1.1086626245216111};
    /* 1, and e^-16 twelve times. */
    static double cliff[13];
    static const struct {
        const double *x;
        size_t n;
        double p;
        int64_t kept, last;
    } cases[] = {
        {tenths, 4, 0.8, 2, 3},           {tenths, 4, 0.8000029, 2, 3},
        {tenths, 4, 0.8000031, 3, 0},     {tenths, 4, 0.5, 1, 1},
        {tenths, 4, 0.9, 3, 0},           {percents, 13, 0.7, 3, 2},
        {percents, 13, 0.70000029, 3, 2}, {percents, 13, 0.70000031, 4, 3},
        {percents, 13, 0.76, 5, 4},       {cliff, 13, 0.9999999, 1, 0},
    };
    const double uniform = 0.99999999;
    (void)effort;
    for (size_t i = 2; i < COUNT(percents); i++) percents[i] = -3.506557897319982;
    for (size_t i = 1; i < COUNT(cliff); i++) cliff[i] = -16;
    for (size_t i = 0; i < 2 * COUNT(cases); i++) {
        const ctopk_options options = {.size = sizeof options,
                                       .isa = i % 2 ? CTOPK_ISA_AUTO : CTOPK_ISA_SCALAR};
        const ctopk_array array = {cases[i / 2].x, CTOPK_F64, 1, &cases[i / 2].n, NULL};
        const ctopk_sampling sampling = {.size = sizeof sampling, .p = &cases[i / 2].p};
        int64_t offsets[2], token;
        CHECK_STATUS(ctopk_top_p(&array, &sampling, NULL, 0, offsets, NULL, &options), CTOPK_OK);
        CHECK_STATUS(ctopk_sample(&array, &sampling, &uniform, 0, &token, NULL, &options),
                     CTOPK_OK);
        if (offsets[1] != cases[i / 2].kept || token != cases[i / 2].last)
            FAIL("case %zu kept %" PRId64 " and drew %" PRId64, i / 2, offsets[1], token);
    }
}

static void check_refused(const logits *l, const ctopk_options *options, ctopk_status status,
                          size_t detail) {
    results got = results_new(l, l->rows * l->n, ON_HEAP);
    CHECK_STATUS(call_top_p(l, options, &got), status);
    CHECK(got.detail == detail);
    got.detail = 0;
    CHECK_STATUS(call_sample(l, options, &got), status);
    CHECK(got.detail == detail && results_are_poison(&got));
    results_free(&got);
}

static void check_bad_settings(logits *l) {
    static const uint64_t least_negative = 0x8000000000000001, nan = 0x7ff8000000000000;
    static const uint64_t above_one = 0x3ff0000000000001;
    static const struct {
        size_t offset;
        const uint64_t *bits;
    } cases[] = {
        {offsetof(request, k), &least_negative},
        {offsetof(request, p), &least_negative},
        {offsetof(request, p), &above_one},
        {offsetof(request, p), &nan},
        {offsetof(request, min_p), &least_negative},
        {offsetof(request, min_p), &above_one},
        {offsetof(request, min_p), &nan},
        {offsetof(request, temperature), &least_negative},
        {offsetof(request, temperature), &nan},
    };
    const request good = *request_of(l, 2);
    for (size_t i = 0; i < COUNT(cases); i++) {
        memcpy((char *)request_of(l, 2) + cases[i].offset, cases[i].bits, 8);
        check_refused(l, NULL, CTOPK_ERROR_SETTING, 2);
        *request_of(l, 2) = good;
    }
    results got = results_new(l, 0, ON_HEAP);
    request_of(l, 2)->uniform = 1;
    CHECK_STATUS(call_sample(l, NULL, &got), CTOPK_ERROR_SETTING);
    CHECK(got.detail == 2 && results_are_poison(&got));
    *request_of(l, 2) = good;
    results_free(&got);
}

static void check_bad_descriptors(const logits *good) {
    logits l = *good;
    check_refused(&l, &(ctopk_options){.size = sizeof(ctopk_options), .flags = CTOPK_SMALLEST},
                  CTOPK_ERROR_FLAGS, 0);
    l.array.dtype = CTOPK_I32;
    check_refused(&l, NULL, CTOPK_ERROR_DTYPE, 0);
    l = *good, l.array.ndim = 0;
    check_refused(&l, NULL, CTOPK_ERROR_SHAPE, 0);
    l = *good, l.array.data = NULL;
    check_refused(&l, NULL, CTOPK_ERROR_NULL, 0);
    l = *good, l.sampling.size = 0;
    check_refused(&l, NULL, CTOPK_ERROR_OPTIONS, 0);
    l = *good, l.sampling.p_stride = PTRDIFF_MIN;
    check_refused(&l, NULL, CTOPK_ERROR_OVERFLOW, 0);
    l = *good, l.array.shape = (size_t[]){4, 0x80000001}, l.array.strides = (ptrdiff_t[]){0, 0};
    check_refused(&l, NULL, CTOPK_ERROR_OVERFLOW, 0);
}

/* Defaults, shared settings, strided and missing outputs, and room that falls short. */
static void check_forms_of_call(void) {
    static const float x[] = {0, 3, 2, -1, 1, 1, 1, 1};
    static const double p = 0.875, uniform = 0.75;
    const ctopk_array array = {x, CTOPK_F32, 2, (size_t[]){2, 4}, NULL};
    const ctopk_sampling sampling = {.size = sizeof sampling, .p = &p};
    const ctopk_sampling older = {.size = offsetof(ctopk_sampling, p), .p = &p};
    int64_t offsets[3] = {7, 7, 7}, indices[6] = {0}, tokens[2];
    float values[12] = {0};
    size_t detail = 0;
    const ctopk_output backwards = {NULL, indices + 5, NULL, (ptrdiff_t[]){-8}};
    const ctopk_output spaced = {values, NULL, (ptrdiff_t[]){8}, NULL};
    CHECK_STATUS(ctopk_top_p(&array, &sampling, &backwards, 5, offsets, &detail, NULL),
                 CTOPK_ERROR_CAPACITY);
    CHECK(detail == 6 && offsets[0] == 7 && indices[5] == 0);
    CHECK_STATUS(ctopk_top_p(&array, &sampling, &backwards, 6, offsets, NULL, NULL), CTOPK_OK);
    CHECK(memcmp(indices, (int64_t[]){3, 2, 1, 0, 2, 1}, sizeof indices) == 0);
    CHECK_STATUS(ctopk_top_p(&array, &sampling, &spaced, SIZE_MAX, offsets, NULL, NULL), CTOPK_OK);
    CHECK(values[0] == 3 && values[1] == 0 && values[2] == 2 && values[10] == 1);
    CHECK_STATUS(ctopk_top_p(&array, &older, NULL, 0, offsets, NULL, NULL), CTOPK_OK);
    CHECK(offsets[0] == 0 && offsets[1] == 4 && offsets[2] == 8);
    CHECK_STATUS(ctopk_sample(&array, NULL, &uniform, 0, tokens, NULL, NULL), CTOPK_OK);
    CHECK(tokens[0] == 2 && tokens[1] == 3);

    CHECK_STATUS(ctopk_top_p(&array, NULL, NULL, 0, NULL, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_sample(NULL, NULL, &uniform, 0, tokens, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_sample(&array, NULL, NULL, 0, tokens, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_sample(&array, NULL, &uniform, 0, NULL, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_sampling_workspace_size(&array, NULL, 0, NULL, NULL), CTOPK_ERROR_NULL);
}

void test_sampling_errors(size_t effort) {
    const logits_plan plan = {.dtype = CTOPK_F32, .ndim = 2, .shape = {4, 100}};
    rng r = {1};
    logits l;
    (void)effort;
    logits_build(&l, &plan, &r);
    check_forms_of_call();
    check_bad_settings(&l);
    check_bad_descriptors(&l);
    lane_set(tensor_lane(&l.x, 1, 3), 99, 0xffc00000);
    check_refused(&l, NULL, CTOPK_ERROR_LOGIT, 3);
    for (size_t i = 0; i < l.n; i++) lane_set(tensor_lane(&l.x, 1, 1), i, 0xff800000);
    check_refused(&l, NULL, CTOPK_ERROR_NO_TOKEN, 1);
    logits_free(&l);
}

static void check_scarce_memory(const logits *l) {
    ctopk_options options = {.size = sizeof options};
    hook = (hooks){.refuse_allocations = UINT64_MAX};
    check_refused(l, NULL, CTOPK_ERROR_MEMORY, 0);
    hook = (hooks){0};
    size_t bytes;
    CHECK_STATUS(ctopk_sampling_workspace_size(&l->array, &l->sampling, 0, NULL, &bytes), CTOPK_OK);
    buffer workspace = buffer_new(bytes - 1, BEFORE_GUARD);
    options.workspace = workspace.bytes;
    options.workspace_size = workspace.size;
    check_refused(l, &options, CTOPK_ERROR_WORKSPACE, 0);
    CHECK(hook.allocations == 0);
    buffer_free(&workspace);
}

static int cancel_at_zero(void *countdown) {
    return atomic_fetch_sub((atomic_int *)countdown, 1) == 0;
}

/* Each question is answered with yes in turn, until the call no longer asks that many. */
static void check_cancelling(const logits *l, const results *expected) {
    atomic_int countdown;
    const ctopk_options options = {
        .size = sizeof options, .cancel = cancel_at_zero, .cancel_context = &countdown};
    results got = results_new(l, expected->capacity, BEFORE_GUARD);
    for (int draws = 0; draws < 2; draws++) {
        int asked = 0;
        do {
            atomic_init(&countdown, asked);
            (draws ? call_sample : call_top_p)(l, &options, &got);
            CHECK_STATUS(got.status,
                         atomic_load(&countdown) < 0 ? CTOPK_ERROR_CANCELLED : CTOPK_OK);
            asked += 1 + asked / 2;
        } while (got.status != CTOPK_OK);
        CHECK(asked > 1 && !hook.held.bytes);
    }
    CHECK(results_equal(&got, expected));
    results_free(&got);
}

/* Returns how many threads the library asked for. */
static size_t check_threads(const logits *l, const results *expected, uint64_t refused) {
    hook = (hooks){.refuse_threads = refused};
    results got =
        run_both(l, &(ctopk_options){.size = sizeof(ctopk_options), .threads = 3}, ON_HEAP);
    const size_t threads = hook.threads;
    hook = (hooks){0};
    CHECK(results_equal(&got, expected));
    results_free(&got);
    return threads;
}

/* Any row may seem bad for a moment. Otherwise every token must be in range. */
static void check_rewriting(logits *l, uint64_t seed) {
    buffer *targets[] = {&l->x.memory, &l->where.memory, &l->requests};
    results got = results_new(l, l->rows * l->n, BEFORE_GUARD);
    hook = (hooks){.place = BEFORE_GUARD};
    rewriter *w = rewriter_start_on(targets, 2 + seed % 2, seed);
    for (size_t i = 0; i < 12; i++) {
        const ctopk_status status = (i % 2 ? call_sample : call_top_p)(l, NULL, &got);
        if (status == CTOPK_ERROR_CAPACITY || status >= CTOPK_ERROR_SETTING) continue;
        CHECK_STATUS(status, CTOPK_OK);
        const size_t count = i % 2 ? l->rows : (size_t)entry_of(&got.offsets, l->rows);
        for (size_t j = 0; j < count; j++)
            CHECK((uint64_t)entry_of(i % 2 ? &got.tokens : &got.indices, j) < l->n);
    }
    rewriter_stop(w);
    hook = (hooks){0};
    results_free(&got);
}

/* Builds one round's batch, and returns what the calls give when nothing goes wrong. */
static results build_round(logits *l, size_t round, size_t rows) {
    rng r = {round};
    const logits_plan plan = {.dtype = CTOPK_F16 + (ctopk_dtype)(round % 4),
                              .ndim = 2,
                              .shape = {rows, 9000},
                              .input = round % 5 == 4 ? SPACED : DENSE,
                              .with_where = round % 3 == 2};
    logits_build(l, &plan, &r);
    return run_both(l, NULL, ON_HEAP);
}

void test_sampling_faults(size_t effort) {
    for (size_t round = 0; round < 1 + effort / 4; round++) {
        logits l;
        results expected = build_round(&l, round, 6);
        check_scarce_memory(&l);
        check_cancelling(&l, &expected);
        results_free(&expected);
        logits_free(&l);
    }
}

/* The threads start, or some do, or none does. */
void test_sampling_threads(size_t effort) {
    static const uint64_t refusals[] = {0, 0x5555555555555555, UINT64_MAX};
    size_t threads = 0;
    for (size_t round = 0; round < 3 + effort / 10; round++) {
        logits l;
        results expected = build_round(&l, round, 60);
        threads += check_threads(&l, &expected, refusals[round % COUNT(refusals)]);
        results_free(&expected);
        logits_free(&l);
    }
    CHECK(threads > 0);
}

void test_sampling_rewrite(size_t effort) {
    for (size_t round = 0; round < 1 + effort / 2; round++) {
        logits l;
        results unused = build_round(&l, round, 4);
        check_rewriting(&l, round / 4);
        results_free(&unused);
        logits_free(&l);
    }
}
