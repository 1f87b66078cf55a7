/* Several callers share the extension's parked threads; each task must run exactly once. */
#include <pthread.h>
#include <stdio.h>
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

int main(void) {
    pthread_t callers[CALLERS];
    int wrong[CALLERS] = {0}, total = 0;
    for (size_t i = 0; i < CALLERS; i++)
        if (pthread_create(&callers[i], NULL, call, &wrong[i])) return 2;
    for (size_t i = 0; i < CALLERS; i++) {
        pthread_join(callers[i], NULL);
        total += wrong[i];
    }
    /* This makes the pool's threads leave; the sanitizer reports any that was not joined. */
    if (fork() == 0) _exit(0);
    printf("%d wrong\n", total);
    return total != 0;
}
