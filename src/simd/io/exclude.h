/* Spells a tile's excluded indices out as a mask, so that the routes know of masks only. */
#ifndef CTOPK_IO_EXCLUDE_H
#define CTOPK_IO_EXCLUDE_H

#include "../core/span.h"
#include "stage.h"

FORCE_INLINE void mark_excluded_as(size_t w, const ctopk_mask *mask, const struct tile *tile) {
    const char *indices = (const char *)mask->exclude_indices;
    const struct view allowed = tile->view[MASK];
    for (size_t lane = 0, n = tile->n; lane < tile->lanes; lane++) {
        const size_t number = lane_number(tile, lane);
        const struct span listed =
            read_span(w, mask->exclude_offsets, number, number + 1, mask->exclude_count);
        for (size_t i = listed.begin; i < listed.end; i++) {
            const uint64_t index = (uint64_t)load_int(w, indices + i * w);
            if (index < n) *element_at(&allowed, lane, (size_t)index) = 0;
        }
    }
}

/* Gives the tile a mask that is laid out as its elements are, and that takes in any that it had. */
static void spell_out_exclusions(struct worker *worker, struct tile *tile) {
    const struct job *job = worker->job;
    char *allowed = (char *)worker->allowed;
    const enum order_of_runs by =
        goes_by_rows(&job->plan) || has_slots(&job->plan) ? natural_order(tile) : BY_LANE;
    const struct view by_lane = {allowed, 1, (ptrdiff_t)tile->n},
                      by_row = {allowed, (ptrdiff_t)tile->lanes, 1};
    if (job->mask.where)
        stage_grid(job, 1, grid_of(&tile->view[MASK], tile->lanes, 0, tile->n, by), allowed);
    else
        memset(allowed, 1, tile->lanes * tile->n);
    tile->view[MASK] = by == BY_LANE ? by_lane : by_row;
    BY_INDEX_WIDTH(dtype_traits[job->mask.exclude_dtype].width, mark_excluded_as, &job->mask, tile);
}

#endif
