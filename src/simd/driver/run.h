/* Plans a job, lays out its scratch, and takes each tile down its route. */
#ifndef CTOPK_DRIVER_RUN_H
#define CTOPK_DRIVER_RUN_H

#include "../io/exclude.h"
#include "../io/omit.h"
#include "../io/sentinels.h"
#include "../plan/small.h"
#include "../routes/insertion.h"
#include "../routes/leaders.h"
#include "../routes/panel.h"
#include "../routes/small.h"
#include "ragged.h"
#include "scratch.h"
#include "tiles.h"

static void run_tile(struct worker *worker, const void *unused, size_t number) {
    const struct job *job = worker->job;
    struct tile tile;
    (void)unused;
    seek_tile(job, number, &tile);
    if (job->mask.exclude_offsets) spell_out_exclusions(worker, &tile);
    char *const mask = tile.view[MASK].at;
    if (job->hides_whole_lanes) tile.view[MASK].at = NULL;
    worker->shows_worst = false;
    switch (job->plan.route) {
    case ROUTE_LANES: run_lanes(worker, &tile); break;
    case ROUTE_PIECES: run_pieces(worker, &tile); break;
    case ROUTE_PANEL: run_panel(worker, &tile); break;
    case ROUTE_DIRECT:
    case ROUTE_NETWORK:
    case ROUTE_TOURNAMENT: run_slots(worker, &tile); break;
    case ROUTE_LEADERS: run_leaders(worker, &tile); break;
    case ROUTE_INSERTION: run_insertion(worker, &tile); break;
    }
    if (!(mask || job->omits_nan) || has_stopped(worker)) return;
    /* What should not have competed, and was chosen for want of better, becomes padding. */
    tile.view[MASK].at = mask;
    if (job->hides_whole_lanes) pad_hidden_lanes(&job->order, &tile);
    const bool staged_values =
        has_slots(&job->plan) && job->plan.destination != TO_RANKING && tile.view[VALUES].at;
    if (job->plan.sentinels)
        replace_sentinels(&job->order, &tile, worker->shows_worst, staged_values);
    if (job->omits_nan) drop_nans(&job->order, &tile, job->sorted);
}

static ctopk_status run_job(struct job *job) {
    const struct view *view = job->whole.view;
    if (job->lanes && job->whole.n && !view[SOURCE].at) return CTOPK_ERROR_NULL;
    if (!has_work(job) || !(view[VALUES].at || view[INDICES].at)) return CTOPK_OK;
    if (plan_small_call(job)) {
        run_small(job);
        return CTOPK_OK;
    }
    struct arena arena;
    plan_job(job);
    CHECK(open_arena(&arena, &job->options, layout_size(job)));
    const ctopk_status status = run_tiles(make_workers(&arena, job), run_tile, NULL);
    close_arena(&arena);
    return status;
}

#endif
