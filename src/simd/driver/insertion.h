/* The route of a lane to each slot of a vector. It tries the packed kernel, and falls
 * back on the exact one for lanes that this leaves in doubt. */
#ifndef CTOPK_DRIVER_INSERTION_H
#define CTOPK_DRIVER_INSERTION_H

#include "emit.h"
#include "stage.h"

/* Leaves k rows of indices in s->indices. Returns the number of vectors of lanes
 * in doubt, listed in worker->insertion.doubts; none unless s->index_bits asks for packing.
 *
 * The kernels read the array itself if they can, or a copy of short lanes turned on
 * its side. Otherwise they read staged keys, which are their own keys as ascending integers. */
static size_t rank_by_insertion(struct worker *worker, const struct tile *tile,
                                const struct standings *s) {
    const struct job *job = worker->job;
    const struct kernels *kernels = job->kernels;
    const struct view *x = &tile->view[SOURCE];
    const size_t w = job->order.width, kw = job->order.key_width;
    const size_t vector = kernels->vector_bytes / w;
    const bool whole = w == kw && tile->lanes >= vector;
    const bool adjacent = whole && is_adjacent(x, w);
    const bool turns = whole && !adjacent && is_contiguous(x, w) && tile->n >= vector &&
                       tile->n <= job->plan.tile_rows;
    const struct order plain = {.width = kw}, *o = adjacent || turns ? &job->order : &plain;
    struct runs in = {worker->tile_keys, 0, adjacent || turns ? tile->lanes : s->lanes, x->along,
                      0};
    const size_t most = adjacent ? plan_adjacent_rows(tile, &in.ahead) : job->plan.tile_rows;
    for (size_t row = 0; row < tile->n; row += most) {
        in.count = min_size(most, tile->n - row);
        if (adjacent) {
            in.x = element_at(x, 0, row);
        } else if (turns) {
            const struct runs lanes = lanes_as_runs(tile, w);
            kernels->turn_lanes(w, &lanes, worker->tile_keys, s->lanes);
            in.stride = (ptrdiff_t)(s->lanes * w);
            /* The copy is about the size of the next tile, so reading it can prefetch that. */
            const uintptr_t next = (uintptr_t)x->at + tile->lanes * (size_t)x->across;
            in.ahead = (ptrdiff_t)(next - (uintptr_t)in.x);
        } else {
            in.stride = (ptrdiff_t)(stage_keys(worker, tile, row, in.count) * kw);
        }
        (s->index_bits ? kernels->pack_rows : kernels->insert_rows)(o, s, &in, row);
    }
    const size_t doubts = s->index_bits ? kernels->unpack_standings(o, s, in.length, tile->lanes,
                                                                    worker->insertion.doubts)
                                        : 0;
    kernels->read_standings(kw, s, in.length);
    return doubts;
}

/* Ranks one vector of lanes exactly. */
static void settle_doubt(struct worker *worker, const struct tile *tile, const struct standings *s,
                         size_t first) {
    const struct tile part = part_of(tile, first, worker->job->kernels->vector_bytes / 4);
    char *again = worker->insertion.again;
    const struct standings few = {again, again + s->k * KEY_SLOTS * 4, s->k, KEY_SLOTS, 0, 0};
    rank_by_insertion(worker, &part, &few);
    for (size_t i = 0; i < s->k; i++)
        memcpy(s->indices + (i * s->lanes + first) * 4, few.indices + i * KEY_SLOTS * 4,
               part.lanes * 4);
}

static struct standings tile_standings(const struct worker *worker, const struct tile *tile,
                                       bool packed) {
    const struct standings s = {worker->insertion.keys,
                                worker->insertion.indices,
                                tile->k,
                                round_up(tile->lanes, KEY_SLOTS),
                                packed ? bit_length(tile->n - 1) : 0,
                                packed ? (unsigned)(32 - 8 * worker->job->order.width) : 0};
    return s;
}

static size_t vectors_of(const struct job *job, const struct tile *tile) {
    return divide_up(tile->lanes, job->kernels->vector_bytes / 4);
}

/* Packs the first few lanes, writing no result, to learn whether ties rule packing out. */
static bool passes_trial(struct worker *worker) {
    struct tile tile;
    seek_tile(worker->job, 0, &tile);
    tile.lanes = min_size(tile.lanes, TRIAL_LANES);
    const struct standings s = tile_standings(worker, &tile, true);
    const size_t doubts = rank_by_insertion(worker, &tile, &s);
    return plan_accepts_trial(vectors_of(worker->job, &tile), doubts);
}

static void run_insertion(struct worker *worker, const struct tile *tile) {
    const struct job *job = worker->job;
    const struct standings exact = tile_standings(worker, tile, false);
    bool ranked = false;
    if (job->plan.packs &&
        plan_keeps_packing(worker->insertion.packed, worker->insertion.doubted)) {
        const struct standings packed = tile_standings(worker, tile, true);
        const size_t vectors = vectors_of(job, tile),
                     doubts = rank_by_insertion(worker, tile, &packed);
        worker->insertion.packed += vectors;
        worker->insertion.doubted += doubts;
        ranked = plan_settles_singly(vectors, doubts);
        for (size_t i = 0; ranked && i < doubts; i++)
            settle_doubt(worker, tile, &exact, worker->insertion.doubts[i]);
    }
    if (!ranked) rank_by_insertion(worker, tile, &exact);
    const struct ranking ranking = {(const uint32_t *)(void *)exact.indices, 1, exact.lanes};
    emit(&job->order, tile, ranking, tile->k);
}

#endif
