/* Spells a lane's excluded indices out as a mask, so that the routes know of masks only. */
#ifndef CTOPK_DRIVER_EXCLUDE_H
#define CTOPK_DRIVER_EXCLUDE_H

#include "stage.h"
#include "validate.h"

FORCE_INLINE void mark_excluded_as(size_t w, const ctopk_mask *mask, const struct tile *lane,
                                   uint8_t *allowed, uint8_t mark) {
    const struct span row =
        read_span(w, mask->exclude_offsets, lane->row, lane->row + 1, mask->exclude_count);
    const char *indices = (const char *)mask->exclude_indices;
    for (size_t i = row.begin, n = lane->n; i < row.end; i++) {
        const uint64_t index = (uint64_t)load_int(w, indices + i * w);
        if (index < n) allowed[index] = mark;
    }
}

static void begin_excluding(struct worker *worker, struct tile *lane) {
    const struct job *job = worker->job;
    const struct view allowed = {(char *)worker->allowed, 1, 0};
    if (job->mask.where) {
        stage_lane(1, &lane->view[MASK], 0, 0, lane->n, (char *)worker->allowed);
    } else if (!worker->allowed_is_clear) {
        memset(worker->allowed, 1, lane->n);
        worker->allowed_is_clear = true;
    }
    lane->view[MASK] = allowed;
    BY_INDEX_WIDTH(dtype_traits[job->mask.exclude_dtype].width, mark_excluded_as, &job->mask, lane,
                   worker->allowed, 0);
}

/* Undoing the marks is cheaper than clearing the mask. */
static void end_excluding(struct worker *worker, const struct tile *lane) {
    const ctopk_mask *mask = &worker->job->mask;
    BY_INDEX_WIDTH(dtype_traits[mask->exclude_dtype].width, mark_excluded_as, mask, lane,
                   worker->allowed, 1);
}

#endif
