/* Stands in for src/native/thread_pool.c in the model of more cores: see suites/cores.py. It runs
 * the tasks of a step one after another, and adds up the time that sharing them evenly would save.
 * Compile with -DCORES=8 and -DSTEP_SECONDS=20e-6, or other values. */
#include <time.h>

#include "thread_pool.h"

__attribute__((visibility("default"))) double model_seconds_saved;

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void run_step(void *context, size_t count, void (*task)(void *, size_t), void *argument) {
    (void)context;
    /* A step inside a task finds no idle core, so what it claims to save is dropped. */
    const double saved_before = model_seconds_saved, start = cpu_seconds();
    for (size_t i = 0; i < count; i++) task(argument, i);
    const double serial = cpu_seconds() - start, busy = count < CORES ? (double)count : CORES;
    if (count) model_seconds_saved = saved_before + serial - (serial / busy + STEP_SECONDS);
}

ctopk_parallel_for *const pooled_parallel_for = run_step;

/* No caller ever waits for another thread. */
bool watch_batch(int (*cancel)(void *unused)) { return (void)cancel, false; }
struct batch *leave_batch(void) { return NULL; }
bool rejoin_batch(struct batch *batch) { return (void)batch, true; }
