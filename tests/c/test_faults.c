/* Scarce memory, threads and stack, and an input that changes under the call. */
#include <pthread.h>
#include <stdio.h>

#include "quantiles.h"
#include "suites.h"

void test_memory_faults(size_t effort) {
    rng r = {5};
    tally seen[FUNCTIONS] = {{0}};
    for (size_t i = 0; i < 200 + 5 * effort; i++) {
        job j = job_random(&r, 5000);
        j.scratch = i % 2 && j.function != ONE_LINE ? SHORT_WORKSPACE : FAILING_ALLOCATIONS;
        tally t = job_run(&j);
        seen[j.function].failed_allocations += t.failed_allocations;
        seen[j.function].short_workspaces += t.short_workspaces;
    }
    for (size_t f = 0; f < FUNCTIONS; f++) {
        CHECK(seen[f].failed_allocations > 0);
        CHECK(f == ONE_LINE || seen[f].short_workspaces > 0);
    }
}

/* Each start fails in turn, and then all of them. The answer is right every time. */
void test_thread_faults(size_t effort) {
    rng r = {6};
    size_t refused = 0;
    for (size_t i = 0; i < THREADED_JOBS * ((effort + 99) / 100); i++) {
        job j = job_for_threads(&r, i);
        j.threads = 3;
        j.executor = BUILT_IN;
        j.refuse_threads = UINT64_MAX;
        size_t starts = job_run(&j).most_threads;
        CHECK(starts > 0 || !ALWAYS_SHARED);
        refused += starts;
        for (size_t start = 0; start < smaller(starts, 63); start++) {
            j.refuse_threads = (uint64_t)1 << start;
            size_t now = job_run(&j).most_threads;
            if (now > starts) starts = now;
        }
    }
    CHECK(refused > 0);
}

#if defined(_WIN32) || defined(__wasi__)
void test_stack(size_t effort) { (void)effort, FAIL("this system cannot give a thread a stack"); }
#else
typedef struct stack_run {
    size_t effort;
    uintptr_t top;
} stack_run;

static void run_rank_jobs(rng *r) {
    for (size_t i = 0; i < 4; i++) {
        rank_job jobs[6];
        jobs[0] = rank_job_of_shape(r, 9, 100, 1);
        jobs[1] = rank_job_of_shape(r, 1, 2000, 1);
        jobs[2] = rank_job_of_shape(r, 1, 70000, 1);
        jobs[3] = rank_job_of_windows(r, 1, 500, 1, 5);
        jobs[4] = rank_job_of_windows(r, 1, 2500, 1, 1100);
        jobs[5] = rank_job_of_groups(r, 30000, i % 2 ? 2 : 900 * (i + 1));
        for (rank_job *j = jobs; j < jobs + COUNT(jobs); j++) {
            if (!j->window.length && !j->groups) j->count = i < 2 ? i : 25 * i;
            j->job.dtype = i == 3 ? CTOPK_F16 : i == 2 ? CTOPK_F64 : j->job.dtype;
            j->job.flags |= CTOPK_NAN_OMIT;
            j->job.executor = BACKWARDS_LOOP;
            rank_job_run(j);
        }
    }
}

static void *run_on_small_stack(void *argument) {
    stack_run *run = argument;
    run->top = (uintptr_t)__builtin_frame_address(0);
    rng r = {7};
    for (size_t i = 0; i < 200 + 3 * run->effort; i++) {
        job j = job_random(&r, i % 10 ? 3000 : 200000);
        j.executor = BACKWARDS_LOOP; /* so that the tasks run on this stack too */
        job_run(&j);
    }
    run_rank_jobs(&r);
    run_long_queries(&r, 10 + run->effort / 5);
    return NULL;
}

/* Some systems refuse a thread stack as small as 64 KiB, so this paints a larger one and measures
 * how deep the jobs went. A quarter is left for the caller and the C library. */
void test_stack(size_t effort) {
    buffer stack = buffer_new((size_t)1 << 20, AFTER_GUARD);
    stack_run run = {effort, 0};
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstack(&attributes, stack.bytes, stack.size) == 0);
    CHECK(pthread_create(&thread, &attributes, run_on_small_stack, &run) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    CHECK(pthread_attr_destroy(&attributes) == 0);

    const unsigned char *deepest = stack.bytes;
    while (*deepest == POISON) deepest++;
    size_t used = run.top - (uintptr_t)deepest;
    printf("stack used: %zu bytes\n", used);
    CHECK(used <= 48 * 1024);
    buffer_free(&stack);
}
#endif

/* The calls must end, stay inside their buffers and give indices in range. */
void test_rewrite(size_t effort) {
    rng r = {8};
    for (size_t done = 0; done < 2 * effort;) {
        job j = job_random(&r, 100000);
        if (job_elements(&j) < 2000) continue; /* over before the other thread is back */
        j.rewritten = true;
        j.executor = BACKWARDS_LOOP;
        job_run(&j);
        done++;
    }
}
