/* The route that inserts packed words. It hands what that leaves in doubt to a kernel that is
 * exact. */
#ifndef CTOPK_ROUTES_INSERTION_H
#define CTOPK_ROUTES_INSERTION_H

#include "slots.h"

enum {
    /* Doing a vector of lanes again costs about this many times what packing saves on it. A few
     * doubts early on prove nothing. */
    DOUBT_COST = 3,
    DOUBT_SLACK = 8,
};

/* Should a worker go on packing, if it had to do `doubted` of `packed` vectors of lanes again? */
static bool packing_pays(size_t packed, size_t doubted) {
    return doubted * DOUBT_COST <= packed + DOUBT_SLACK * DOUBT_COST;
}

/* Some rows of a tile for the kernel: as elements if those are as wide as keys, and otherwise as
 * staged keys. */
static struct runs rows_to_pack(struct worker *worker, const struct tile *tile, size_t first,
                                size_t rows) {
    const struct job *job = worker->job;
    const size_t padded = round_up(tile->lanes, job->plan.gang);
    struct runs in = {worker->tile_keys, rows, tile->lanes, (ptrdiff_t)(padded * 4), 0};
    if (IS_NARROW(job->order.width)) {
        in.length = padded;
        in.stride = (ptrdiff_t)(stage_keys(worker, tile, first, rows) * 4);
        return in;
    }
    const struct tile part = unmasked_rows(worker, tile, first, rows);
    const struct view *x = &part.view[SOURCE];
    if (is_adjacent(x, 4)) {
        in.x = x->at;
        in.stride = x->along;
        in.ahead = tile->view[MASK].at ? 0 : ahead_of_rows(tile, x, first, rows);
    } else {
        const struct grid grid = grid_of(x, tile->lanes, 0, rows, BY_ROW);
        job->kernels->copy_runs(4, &grid.runs, grid.step, worker->tile_keys, padded);
        if (natural_order(tile) == BY_LANE) in.ahead = ahead_from_copy(tile, 1, in.x);
    }
    return in;
}

/* Leaves k rows of indices in s->indices, but for some vectors of lanes, which it lists in
 * worker->insertion.doubts. Returns their number. */
static size_t rank_packed(struct worker *worker, const struct tile *tile,
                          const struct standings *s) {
    const struct job *job = worker->job;
    const struct order *o = order_in_slots(job);
    const bool in_place =
        job->order.width == 4 && !tile->view[MASK].at && is_adjacent(&tile->view[SOURCE], 4);
    const size_t most = in_place ? job->plan.adjacent_rows : job->plan.tile_rows;
    struct runs in = {NULL, 0, 0, 0, 0};
    for (size_t row = 0; row < tile->n; row += most) {
        in = rows_to_pack(worker, tile, row, min_size(most, tile->n - row));
        job->plan.in_slots->pack_rows(o, s, &in, row);
    }
    const size_t doubts = job->plan.in_slots->unpack_standings(o, s, in.length, tile->lanes,
                                                               worker->insertion.doubts);
    ASSERT(job->order.width == 4 || s->index_bits <= s->free_bits);
    return job->order.width == 4 ? doubts : 0;
}

/* Ranks so many lanes exactly, from `first` on or else the tile's last ones. */
static void settle_doubt(struct worker *worker, const struct tile *tile, const struct standings *s,
                         size_t first, size_t lanes) {
    first = min_size(first, tile->lanes - lanes);
    const struct tile part = part_of(tile, first, lanes);
    const struct outputs out = {.ranking = {(uint32_t *)(void *)s->indices + first, 1, s->lanes}};
    TRACE(shortcut, SHORTCUT_DOUBT);
    rank_in_slots(worker, &part, &out);
}

static void run_insertion(struct worker *worker, const struct tile *tile) {
    const struct job *job = worker->job;
    const struct standings s = {worker->insertion.keys,
                                worker->insertion.indices,
                                tile->k,
                                round_up(tile->lanes, job->plan.gang),
                                bit_length(tile->n - 1),
                                (unsigned)(32 - 8 * job->order.width)};
    const size_t gang = job->plan.least_lanes;
    if (packing_pays(worker->insertion.packed, worker->insertion.doubted)) {
        const size_t doubts = rank_packed(worker, tile, &s);
        worker->insertion.packed += divide_up(tile->lanes, gang);
        worker->insertion.doubted += doubts;
        for (size_t i = 0; i < doubts; i++)
            settle_doubt(worker, tile, &s, worker->insertion.doubts[i], gang);
    } else {
        /* The stage holds the whole lanes of one gang. */
        const size_t lanes = job->plan.reading == READ_IN_PLACE ? tile->lanes : gang;
        TRACE(shortcut, SHORTCUT_PACKING_GIVEN_UP);
        for (size_t i = 0; i < tile->lanes; i += lanes) settle_doubt(worker, tile, &s, i, lanes);
    }
    const struct ranking ranking = {(const uint32_t *)(void *)s.indices, 1, s.lanes};
    emit(&job->order, tile, ranking, tile->k);
}

#endif
