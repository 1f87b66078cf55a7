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
    if (effort > 10) long_calls_keep_asking(); /* they take too long where each job is slow */
}
