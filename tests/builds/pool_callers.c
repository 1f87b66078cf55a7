/* Several callers share the extension's parked threads; each task must run exactly once. A caller
 * that waits must go on asking whether to stop. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "thread_pool.h"

enum { CALLERS = 3, ROUNDS = 300, MOST_TASKS = 6 };

static void count_run(void *runs, size_t i) { ((int *)runs)[i]++; }

static void *call(void *wrong) {
    for (size_t round = 0; round < ROUNDS; round++) {
        const size_t count = 1 + round % MOST_TASKS;
        int runs[MOST_TASKS] = {0};
        pooled_parallel_for(NULL, count, count_run, runs);
        for (size_t i = 0; i < MOST_TASKS; i++) *(int *)wrong += runs[i] != (i < count);
    }
    return NULL;
}

static pthread_t main_thread;
static atomic_bool watched;
static pid_t child;
static bool rejoined;

static int fork_and_stop(void *unused) {
    (void)unused;
    struct batch *batch = leave_batch();
    if (!rejoined) child = fork();
    rejoined = rejoin_batch(batch);
    return 1;
}

/* The caller's task ends at once, and the other only when the waiting caller has had a yes. */
static void outlast_caller(void *unused, size_t i) {
    (void)unused, (void)i;
    if (pthread_equal(pthread_self(), main_thread))
        while (!atomic_load(&watched)) usleep(100);
    else
        for (; !watch_batch(fork_and_stop); usleep(100)) atomic_store(&watched, true);
}

static bool waiting_caller_asks_and_may_fork(void) {
    int status;
    main_thread = pthread_self();
    pooled_parallel_for(NULL, 2, outlast_caller, NULL);
    if (child == 0) _exit(rejoined ? 1 : 7);
    return rejoined && waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7;
}

int main(void) {
    pthread_t callers[CALLERS];
    int wrong[CALLERS] = {0}, total = 0;
    for (size_t i = 0; i < CALLERS; i++)
        if (pthread_create(&callers[i], NULL, call, &wrong[i])) return 2;
    for (size_t i = 0; i < CALLERS; i++) {
        pthread_join(callers[i], NULL);
        total += wrong[i];
    }
    alarm(60);
    total += !waiting_caller_asks_and_may_fork();
    /* This makes the pool's threads leave; the sanitizer reports any that was not joined. */
    if (fork() == 0) _exit(0);
    printf("%d wrong\n", total);
    return total != 0;
}
