/* Hands a job's tiles to its workers. */
#ifndef CTOPK_DRIVER_TILES_H
#define CTOPK_DRIVER_TILES_H

#include "../job/worker.h"

/* A worker takes several tiles at a time, so that it comes to the shared counter about this
 * often. */
enum { TURNS_PER_WORKER = 32 };

typedef void tile_function(struct worker *worker, const void *context, size_t number);

struct tile_queue {
    struct worker *workers;
    tile_function *run;
    const void *context;
    shared_counter next;
};

static void take_tiles(void *argument, size_t i) {
    struct tile_queue *queue = (struct tile_queue *)argument;
    const struct plan *plan = &queue->workers->job->plan;
    const size_t some = plan->tiles / (plan->workers * TURNS_PER_WORKER) + 1;
    for (size_t first; (first = fetch_increment(&queue->next) * some) < plan->tiles;)
        for (size_t number = first; number < min_size(first + some, plan->tiles); number++) {
            if (must_stop(&queue->workers[i])) return;
            queue->run(&queue->workers[i], queue->context, number);
        }
}

/* Calls `run` for each tile. Workers that split tiles do so inside it, where the first one starts
 * the others for each step. */
static ctopk_status run_tiles(struct worker *workers, tile_function *run, const void *context) {
    const struct plan *plan = &workers->job->plan;
    struct tile_queue queue = {workers, run, context, 0};
    TRACE(plan, plan);
    if (plan->workers > 1 && !plan->split)
        run_workers(workers, plan->workers, take_tiles, &queue);
    else
        for (size_t number = 0; number < plan->tiles && !must_stop(workers); number++)
            run(workers, context, number);
    return has_stopped(workers) ? CTOPK_ERROR_CANCELLED : CTOPK_OK;
}

#endif
