/* Cancelling. job_run() checks the status, that nothing leaks, and that the next call is right. */
#include <stdlib.h>

#include "suites.h"

static int count_question(void *context) { return ++*(size_t *)context, 0; }

/* However the work is laid out, none of it may run long without a question. */
static void long_calls_keep_asking(void) {
    enum { ELEMENTS = 1 << 23, LEAST_QUESTIONS = 2 };
    static const struct {
        size_t shape[2], k;
        int axis;
    } calls[] = {
        {{1, ELEMENTS}, 1, 1},      {{1, ELEMENTS}, 100, 1},     {{ELEMENTS / 512, 512}, 4, 1},
        {{ELEMENTS / 4, 4}, 10, 0}, {{ELEMENTS / 64, 64}, 1, 0}, {{512, ELEMENTS / 512}, 4, 0},
    };
    uint32_t *x = allocate(ELEMENTS, sizeof *x);
    int64_t *indices = allocate(ELEMENTS / 128, sizeof *indices);
    rng r = {50};
    for (size_t i = 0; i < ELEMENTS; i++) x[i] = (uint32_t)rng_next(&r);
    for (size_t i = 0; i < COUNT(calls); i++) {
        size_t questions = 0;
        const ctopk_array array = {x, CTOPK_U32, 2, calls[i].shape, NULL};
        const ctopk_output out = {.indices = indices};
        const ctopk_options options = {
            .size = sizeof options, .cancel = count_question, .cancel_context = &questions};
        CHECK_STATUS(ctopk_topk(&array, calls[i].axis, calls[i].k, &out, &options), CTOPK_OK);
        if (questions < LEAST_QUESTIONS)
            FAIL("%zu x %zu along axis %d, k = %zu, asked %zu times", calls[i].shape[0],
                 calls[i].shape[1], calls[i].axis, calls[i].k, questions);
    }
    free(x);
    free(indices);
}

/* Says yes to one question, if its number is not 0. */
typedef struct inquiry {
    size_t asked, yes_at;
} inquiry;

static int answer(void *context) {
    inquiry *q = context;
    return ++q->asked == q->yes_at;
}

static void loop(void *context, size_t count, void (*task)(void *, size_t), void *argument) {
    (void)context;
    while (count--) task(argument, count);
}

/* Work that is too little for a scan to ask about, but for its heap or its sort. */
static void heaps_and_sorts_keep_asking(void) {
    enum { N = 1 << 20, LEAST_QUESTIONS = 20 };
    static const struct {
        enum { LANES, ONE_SEGMENT, ONE_GROUP } call;
        ctopk_kind kind;
        uint32_t flags, threads;
        size_t lanes, k;
    } calls[] = {
        {LANES, CTOPK_KIND_HEAP, 0, 1, 1, N / 8},
        {LANES, CTOPK_KIND_HEAP, CTOPK_UNSORTED, 1, 1, N / 8},
        {LANES, CTOPK_KIND_HEAP, CTOPK_UNSORTED, 1, 1, N / 2},
        {LANES, CTOPK_KIND_HEAP, 0, 1, 4, N / 8},
        {ONE_SEGMENT, CTOPK_KIND_HEAP, 0, 1, 1, N / 8},
        {ONE_GROUP, CTOPK_KIND_HEAP, 0, 1, 1, N / 4},
        {ONE_GROUP, CTOPK_KIND_HEAP, 0, 2, 1, N / 8},
        {LANES, CTOPK_KIND_AUTO, 0, 1, 1, N},
        {LANES, CTOPK_KIND_AUTO, 0, 2, 1, N},
    };
    uint32_t *x = allocate(N, sizeof *x), *values = allocate(N, sizeof *values);
    int64_t *indices = allocate(N, sizeof *indices), offsets[2];
    const int64_t whole[] = {0, N};
    const ctopk_array codes = {whole, CTOPK_I64, 1, (size_t[]){N}, (ptrdiff_t[]){0}};
    const ctopk_output out = {values, indices, NULL, NULL};
    rng r = {52};
    for (size_t i = 0; i < N; i++) x[i] = (uint32_t)rng_next(&r);
    for (size_t i = 0; i < COUNT(calls); i++) {
        const size_t lanes = calls[i].lanes, k = calls[i].k;
        const ctopk_array array = {x, CTOPK_U32, 1 + (lanes > 1), (size_t[]){N / lanes, lanes},
                                   NULL};
        inquiry q = {0, 0};
        const ctopk_options options = {.size = sizeof options,
                                       .flags = calls[i].flags,
                                       .kind = calls[i].kind,
                                       .threads = calls[i].threads,
                                       .parallel_for = loop,
                                       .cancel = answer,
                                       .cancel_context = &q};
        /* First to the end, and then stopping ever earlier. */
        do {
            q.asked = 0;
            const ctopk_status status =
                calls[i].call == LANES ? ctopk_topk(&array, 0, k, &out, &options)
                : calls[i].call == ONE_SEGMENT
                    ? ctopk_segment_topk(&array, whole, 1, k, &out, N, offsets, &options)
                    : ctopk_group_topk(&array, &codes, 1, k, NULL, &out, N, offsets, &options);
            CHECK_STATUS(status, q.yes_at ? CTOPK_ERROR_CANCELLED : CTOPK_OK);
            if (!q.yes_at && q.asked < LEAST_QUESTIONS)
                FAIL("call %zu asked %zu times", i, q.asked);
            q.yes_at = q.yes_at ? q.yes_at / 3 : q.asked * 3 / 4;
        } while (q.yes_at);
    }
    free(x);
    free(values);
    free(indices);
}

void test_cancel(size_t effort) {
    rng r = {51};
    size_t cancellations[FUNCTIONS] = {0};
    for (size_t i = 0; i < 100 + 5 * effort; i++) {
        job j = job_random(&r, i % 10 ? 5000 : 100000);
        j.executor = BACKWARDS_LOOP; /* real threads, started for each tiny lane, take seconds */
        j.cancel_at = i % 2 ? 1 : rng_scale(&r, 12);
        j.old_options = false;
        cancellations[j.function] += job_run(&j).cancellations;
    }
    /* Each function and way to split, where small jobs are enough for that. */
    for (size_t i = 0; ALWAYS_SHARED && i < 3 * THREADED_JOBS; i++) {
        job j = job_for_threads(&r, i);
        j.threads = 3;
        j.executor = EMULATED ? BACKWARDS_LOOP : (executor)(i % EXECUTORS);
        j.cancel_at = 1 + i / THREADED_JOBS;
        j.old_options = false;
        cancellations[j.function] += job_run(&j).cancellations;
    }
    for (function f = 0; f < FUNCTIONS; f++) CHECK(cancellations[f] > 0 || f == ONE_LINE);
    if (effort <= 10) return; /* the rest take too long where each job is slow */
    long_calls_keep_asking();
    heaps_and_sorts_keep_asking();
}
