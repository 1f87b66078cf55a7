#ifndef CTOPK_THREAD_POOL_H
#define CTOPK_THREAD_POOL_H

#include <stdbool.h>

#include "ctopk.h"

/* For ctopk_options.parallel_for. */
extern ctopk_parallel_for *const pooled_parallel_for;

/* The rest is for a cancel function. A batch is the tasks of one parallel-for. */
struct batch;

/* If this thread is running a task, has the batch's caller ask `cancel` now and then while it
 * waits for the others. Returns whether that has had a yes. */
bool watch_batch(int (*cancel)(void *unused));

/* These go round code that may fork, or make calls of its own. False means that this is now a
 * child, without the batch's other threads. The parallel-for then returns with tasks undone, so
 * the cancel function must say yes until the call ends. */
struct batch *leave_batch(void);
bool rejoin_batch(struct batch *batch);

#endif
