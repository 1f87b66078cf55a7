/* The one step between planning and running. Whether keys can be packed with their indices depends
 * on the data, so a large job tries it on its first few lanes, and writes no result. */
#ifndef CTOPK_DRIVER_TRIAL_H
#define CTOPK_DRIVER_TRIAL_H

#include "../plan/job.h"
#include "../routes/insertion.h"

/* A trial is too small to tell a few doubts from none, so it fails only if most are in doubt. */
static bool packs_well(struct worker *worker, const struct tile *tile, struct standings s) {
    return 2 * rank_packed(worker, tile, s) <= vectors_of(worker->job, tile);
}

/* Tries the planned packing, and then a window around a k-th key that the first try found. */
static bool passes_trial(struct job *job, struct worker *worker) {
    struct tile tile;
    seek_tile(job, 0, &tile);
    tile.lanes = min_size(tile.lanes, TRIAL_LANES);
    /* Exclusions are too few to matter here. */
    if (!is_masked(job)) tile.view[MASK].at = NULL;
    worker->shows_worst = false;
    const struct standings s = tile_standings(worker, &tile);
    if (packs_well(worker, &tile, s)) return true;
    const size_t kth = (size_t)load_int(4, s.indices + (s.k - 1) * s.lanes * 4);
    plan_window(job, read_key(&job->order, element_at(&tile.view[SOURCE], 0, kth)),
                bit_length(tile.n - 1));
    return packs_well(worker, &tile, s);
}

#endif
