/* The routes for lanes that a kernel takes whole, many at a time: stacks, and bisection. */
#ifndef CTOPK_QUANTILES_BATCHES_H
#define CTOPK_QUANTILES_BATCHES_H

#include "results.h"

/* Bytes to prefetch along each row of a stack that is read in place. Each row is a stream. */
enum { STACK_AHEAD = 256 };

/* Returns whether a stack can be read in place, and sets what it prefetches. The memory would be
 * idle while a copy is sorted, so that is when the next stack is fetched: row by row if its lanes
 * share cache lines, and otherwise as one run. */
static bool aim_at_stack(const struct inquiry *in, const struct tile *tile, struct stack *s) {
    const struct view *x = &tile->view[SOURCE];
    const size_t w = in->job.order.width, slots = in->job.plan.in_slots->vector_bytes / w;
    const ptrdiff_t along = in->dims[0].size == tile->n ? in->dims[0].step[SOURCE] : 0;
    if (in->reads_row_by_row) return false; /* the copy does its own prefetching */
    const bool in_place = along && !in->is_swapped && is_adjacent(x, w) && tile->lanes % slots == 0;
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
    s->mask_pitch = in->pitch;
    s->mask = tile->view[MASK].at ? (const uint8_t *)worker->stage_mask : NULL;
    if (s->mask) stage_part(in, tile, MASK, 0, s->n, BY_ROW, worker->stage_mask, in->pitch);
    if (aim_at_stack(in, tile, s)) {
        TRACE(rank_turn, RANK_TURN_STACK_IN_PLACE);
        s->x = tile->view[SOURCE].at;
        s->along = in->dims[0].step[SOURCE];
    } else {
        if (in->reads_row_by_row) TRACE(rank_turn, RANK_TURN_STACK_BY_ROWS);
        stage_part(in, tile, SOURCE, 0, s->n, BY_ROW, worker->stage, in->pitch);
        s->x = worker->stage;
        s->along = (ptrdiff_t)(in->pitch * in->job.order.width);
    }
    hand_in(in, tile, &scratch->sheet,
            in->job.plan.in_slots->rank_stack(&in->question, s, &scratch->sheet));
}

/* Lanes that lie end to end are prefetched while those before them are bisected, and others while
 * they are loaded. */
static void run_bisection(const struct inquiry *in, struct worker *worker,
                          const struct tile *tile) {
    struct rank_scratch *scratch = scratch_of(in, worker);
    struct bisection *b = &scratch->bisection;
    struct block block = read_block(in, worker, tile, 0, tile->n);
    const size_t bytes = tile->n * in->job.order.width, across = (size_t)block.view[SOURCE].across;
    const bool is_stream = block.ahead && across >= bytes && across - bytes <= CACHE_LINE;
    if (is_stream) block.ahead = 0;
    for (size_t first = 0; first < tile->lanes; first += b->count) {
        b->count = min_size(tile->lanes - first, in->together);
        for (size_t i = 0; i < b->count; i++)
            b->lanes[i] = stretch_of(&block, b->columns[i] = first + i);
        b->ahead.at = (uintptr_t)b->lanes->x + b->count * across;
        b->ahead.bytes = is_stream ? b->count * across : 0;
        in->job.plan.in_slots->bisect_lanes(&in->question, b, &scratch->sheet);
    }
    hand_in(in, tile, &scratch->sheet, true);
}

#endif
