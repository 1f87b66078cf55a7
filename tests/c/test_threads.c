/* Work shared among threads, calls from several threads at once, and calls after fork. */
#include <pthread.h>

#include "suites.h"

#define SCALE (ALWAYS_SHARED ? 20 : 1000)

job job_for_threads(rng *r, size_t number) {
    static const struct {
        function function;
        size_t outer, n, inner;
    } cases[THREADED_JOBS] = {
        {TOPK, SCALE, 1000, 1},       {TOPK, 1, 1000 * SCALE, 1},     {TOPK, 1, 100, 10 * SCALE},
        {MASKED, SCALE, 1000, 1},     {ARGSORT, SCALE, 300, 1},       {ARGSORT, 1, 300 * SCALE, 1},
        {UPDATE, 2 * SCALE, 1000, 1}, {SEGMENTS, 1, 1000 * SCALE, 1},
    };
    number %= THREADED_JOBS;
    job j = job_of_shape(r, cases[number].function, cases[number].outer, cases[number].n,
                         cases[number].inner);
    j.dtype = number % 2 ? CTOPK_F32 : CTOPK_I64;
    j.k = 20 + rng_below(r, 60);
    j.input = DENSE;
    j.every_kind = false;
    j.scratch = rng_below(r, 2) ? ALLOCATED : WORKSPACE;
    j.refuse_threads = 0;
    return j;
}

/* A k for which the workers divide one pool, and sort pairs in scratch. */
static void share_a_large_k(size_t effort) {
    rng r = {8};
    for (size_t i = 0; i < 2 + effort / 20; i++) {
        job j = job_of_shape(&r, i % 4 == 3 ? MASKED : TOPK, 1, 400000, 1);
        j.dtype = i % 3 == 2 ? j.dtype : CTOPK_I32;
        j.k = 125000;
        j.pattern = i ? j.pattern : RANDOM;
        j.input = DENSE;
        j.flags = i ? j.flags : 0;
        j.every_kind = false;
        j.threads = 2 + (uint32_t)(i % 2);
        j.executor = BUILT_IN;
        job_run(&j);
    }
}

void test_threads(size_t effort) {
    rng r = {9};
    share_a_large_k(effort);
    size_t shared = 0;
    for (size_t i = 0; i < THREADED_JOBS * ((effort + 99) / 100); i++) {
        job j = job_for_threads(&r, i);
        j.threads = 2 + (uint32_t)rng_below(&r, 7);
        j.executor = (executor)(i % EXECUTORS);
        tally t = job_run(&j);
        shared += j.executor == BUILT_IN ? t.most_threads > 0 : t.most_tasks > 1;
        CHECK(shared == i + 1 || !ALWAYS_SHARED);
    }
    CHECK(shared > 0);
    for (size_t i = 0; i < 10 * effort; i++) {
        job j = job_random(&r, i % 10 ? 5000 : 50000);
        if (j.function == ONE_LINE) continue;
        j.threads = i % 50 ? 2 + (uint32_t)(i % 3) : UINT32_MAX;
        j.executor = i % 50 ? BUILT_IN : BACKWARDS_LOOP;
        j.every_kind = i % 7 == 0;
        job_run(&j);
    }
}

typedef struct caller {
    pthread_t thread;
    rng r;
    size_t jobs;
} caller;

static void *call_repeatedly(void *argument) {
    caller *c = argument;
    for (size_t i = 0; i < c->jobs; i++) {
        job j = job_random(&c->r, 5000);
        j.place = ON_HEAP;
        job_run(&j);
    }
    return NULL;
}

void test_callers(size_t effort) {
    caller callers[4];
    for (size_t i = 0; i < COUNT(callers); i++) {
        callers[i] = (caller){.r = {10 + i}, .jobs = 5 * effort};
        CHECK(pthread_create(&callers[i].thread, NULL, call_repeatedly, &callers[i]) == 0);
    }
    for (size_t i = 0; i < COUNT(callers); i++) CHECK(pthread_join(callers[i].thread, NULL) == 0);
}

#if defined(_WIN32) || defined(__wasi__)
void test_fork(size_t effort) { (void)effort, FAIL("this system has no fork"); }
#else
#include <sys/wait.h>
#include <unistd.h>

/* A child has none of its parent's threads, and must not wait for them. */
void test_fork(size_t effort) {
    (void)effort;
    rng r = {20};
    job j = job_for_threads(&r, 4);
    CHECK(j.function == ARGSORT);
    j.threads = 2;
    j.executor = BUILT_IN;
    CHECK(job_run(&j).most_threads > 0);
    pid_t child = fork();
    CHECK(child >= 0);
    if (child == 0) {
        alarm(120);
        _exit(job_run(&j).most_threads > 0 ? 0 : 1);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child);
    CHECK(WIFEXITED(status) && WEXITSTATUS(status) == 0);
}
#endif
