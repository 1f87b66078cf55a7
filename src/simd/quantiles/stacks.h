/* The route for short lanes, a stack of them at a time. */
#ifndef CTOPK_QUANTILES_STACKS_H
#define CTOPK_QUANTILES_STACKS_H

#include "results.h"

/* A stack's results are elements, or else the keys of narrow ones. */
FORCE_INLINE void write_row_as(size_t w, struct order o, const char *from, size_t lanes, char *to,
                               ptrdiff_t across) {
    const size_t kw = max_size(w, 4);
    for (size_t lane = 0; lane < lanes; lane++) {
        const int64_t found = load_int(kw, from + lane * kw);
        store_int(w, to + (ptrdiff_t)lane * across, w < 4 ? element_of(&o, found) : found);
    }
}

static void write_stack(const struct inquiry *in, const struct tile *tile, const struct stack *s) {
    const size_t w = in->job.order.width, kw = in->job.order.key_width;
    const ptrdiff_t across = tile->view[VALUES].across;
    for (size_t lane = 0; (in->question.k || tile->view[INDICES].at) && lane < s->lanes; lane++) {
        const int64_t number = BY_KEY_WIDTH(kw, load_int, s->numbers + lane * kw);
        if (in->question.k)
            write_kth(in, tile, lane, (size_t)number);
        else
            store_int(8, element_at(&tile->view[INDICES], lane, 0), number);
    }
    for (size_t row = 0; !in->question.k && row < 2 * in->question.count; row++) {
        const char *from = s->neighbours + row * s->pitch * kw;
        char *to = place_of_neighbour(in, tile, 0, row / 2, row % 2);
        if (across == (ptrdiff_t)kw && w == kw)
            memcpy(to, from, s->lanes * w);
        else
            BY_WIDTH(w, write_row_as, in->job.order, from, s->lanes, to, across);
    }
}

/* Bytes to prefetch along each row of a stack that is read in place. Each row is a stream. */
enum { STACK_AHEAD = 256 };

/* Returns whether a stack can be read in place, and sets what it prefetches. The memory would be
 * idle while a copy is sorted, so that is when the next stack is fetched: row by row if its lanes
 * share cache lines, and otherwise as one run. */
static bool aim_at_stack(const struct inquiry *in, const struct tile *tile, struct stack *s) {
    const struct view *x = &tile->view[SOURCE];
    const size_t kw = in->job.order.key_width, slots = in->job.kernels->vector_bytes / kw;
    const ptrdiff_t along = in->dims[0].size == tile->n ? in->dims[0].step[SOURCE] : 0;
    if (in->reads_row_by_row) {
        s->next = (uintptr_t)s->sorted; /* the copy does its own prefetching */
        s->next_lane = s->next_row = 0;
        return false;
    }
    const bool in_place =
        along && in->job.order.width == kw && is_adjacent(x, kw) && tile->lanes % slots == 0;
    s->next = (uintptr_t)x->at + (in_place ? STACK_AHEAD : tile->lanes * (size_t)x->across);
    s->next_lane = (size_t)x->across;
    s->next_row = (size_t)along * (magnitude(x->across) < magnitude(along) ? 1 : slots);
    return in_place;
}

static void run_stack(const struct inquiry *in, struct worker *worker, const struct tile *tile) {
    struct rank_scratch *scratch = scratch_of(in, worker);
    struct stack *s = &scratch->stack;
    s->lanes = tile->lanes;
    s->n = tile->n;
    s->pitch = in->pitch;
    s->mask = tile->view[MASK].at ? (const uint8_t *)worker->stage_mask : NULL;
    if (s->mask) stage_part(in, tile, MASK, 0, s->n, BY_ROW, worker->stage_mask);
    if (aim_at_stack(in, tile, s)) {
        TRACE(rank_turn, RANK_TURN_STACK_IN_PLACE);
        s->x = tile->view[SOURCE].at;
        s->along = in->dims[0].step[SOURCE];
    } else {
        if (in->reads_row_by_row) TRACE(rank_turn, RANK_TURN_STACK_BY_ROWS);
        stage_part(in, tile, SOURCE, 0, s->n, BY_ROW, worker->stage);
        s->x = widened(in, scratch, worker->stage, s->n * s->pitch, 0);
        s->along = (ptrdiff_t)(s->pitch * in->job.order.key_width);
    }
    in->job.kernels->rank_stack(&in->question, s);
    write_stack(in, tile, s);
}

#endif
