/* Lanes that differ in n or k: segments, and the pieces of a very long lane. A plan for each would
 * take memory in proportion to their number, so each is planned when its turn comes, and then
 * run. */
#ifndef CTOPK_DRIVER_RAGGED_H
#define CTOPK_DRIVER_RAGGED_H

#include "../io/sentinels.h"
#include "../plan/lane.h"
#include "../routes/lanes.h"

/* Plans and runs one lane of up to plan.piece elements. */
static void run_ragged_lane(struct worker *worker, const struct tile *lane) {
    const struct job *job = worker->job;
    struct lane_plan lane_plan;
    plan_lane(job, lane, plan_ragged_reading(job, lane), &lane_plan);
    if (lane_plan.reading != READ_COPY) {
        run_batch(worker, lane, &lane_plan);
        return;
    }
    const struct tile copy = copy_lanes(worker, lane);
    TRACE(shortcut, SHORTCUT_COPIED_SEGMENT);
    run_batch(worker, &copy, &lane_plan);
    if (lane->view[MASK].at && !has_stopped(worker))
        replace_sentinels(&job->order, lane, worker->shows_worst, false);
}

/* Merges piece after piece of one lane into the outputs. That takes both of them, so scratch stands
 * in for one that the call lacks. */
static void run_pieces(struct worker *worker, const struct tile *lane) {
    const struct job *job = worker->job;
    struct tile rest = *lane;
    for (size_t i = VALUES; i <= INDICES; i++) {
        const struct view stand_in = {worker->stand_in, 8, 0};
        if (!rest.view[i].at) rest.view[i] = stand_in;
    }
    for (size_t begin = 0; begin < lane->n; begin += job->plan.piece) {
        struct tile piece = rest;
        narrow_tile(&piece, begin, min_size(job->plan.piece, lane->n - begin));
        run_ragged_lane(worker, &piece);
        if (must_stop(worker)) return;
        rest.held = min_size(rest.held + worker->pools->records.count, rest.room);
    }
    write_padding(&job->order, lane, 0, rest.held);
}

#endif
