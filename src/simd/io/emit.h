/* Writes results: each chosen index, and a bit copy of the element that it names. */
#ifndef CTOPK_IO_EMIT_H
#define CTOPK_IO_EMIT_H

#include "../job/worker.h"
#include "merge.h"

enum {
    /* Results go out across the lanes if each has fewer than this: a longer loop. */
    SHORT_LINE = 8,
    /* The values of this many results lie beyond the cache, so they are prefetched. */
    LONG_LINE = 4096,
    GATHER_AHEAD = 96,
};

/* Results as lines, which run either down each lane or across the lanes. Steps go to the next
 * result in a line [0] and to the next line [1]. */
struct lines {
    size_t count, length;
    const uint32_t *ranking;
    const char *x;
    char *values, *indices;
    ptrdiff_t ranking_step[2], x_step[2], value_step[2], index_step[2], along;
    int64_t start;
};

/* A fixed count between local arrays, which compilers vectorize. */
FORCE_INLINE void write_eight_indices(const uint32_t *ranking, int64_t start, char *to) {
    uint32_t narrow[4];
    int64_t wide[4];
    prefetch(to, WRITE_AHEAD);
    UNROLL for (size_t half = 0; half < 2; half++) {
        memcpy(narrow, ranking + 4 * half, sizeof narrow);
        for (size_t i = 0; i < 4; i++) wide[i] = start + narrow[i];
        memcpy(to + half * sizeof wide, wide, sizeof wide);
    }
}

/* What is contiguous along a line: nothing, its ranking and outputs, or the input too. */
enum contiguity { NOTHING_DENSE, DENSE_OUTPUTS, ALL_DENSE };

FORCE_INLINE void write_lines(size_t w, bool has_values, bool has_indices,
                              enum contiguity contiguity, const struct lines *given) {
    const struct lines l = *given;
    const bool dense = contiguity != NOTHING_DENSE;
    const ptrdiff_t length = (ptrdiff_t)l.length, ranking_step = dense ? 1 : l.ranking_step[0];
    const ptrdiff_t value_step = dense ? (ptrdiff_t)w : l.value_step[0];
    const ptrdiff_t index_step = dense ? 8 : l.index_step[0];
    const ptrdiff_t x_step = contiguity == ALL_DENSE ? 0 : l.x_step[0];
    const ptrdiff_t along = contiguity == ALL_DENSE ? (ptrdiff_t)w : l.along;
    for (ptrdiff_t line = 0; line < (ptrdiff_t)l.count; line++) {
        const uint32_t *ranking = l.ranking + line * l.ranking_step[1];
        const char *x = l.x + line * l.x_step[1];
        char *values = has_values ? l.values + line * l.value_step[1] : NULL;
        char *indices = has_indices ? l.indices + line * l.index_step[1] : NULL;
        ptrdiff_t i = 0;
        for (; dense && i + 8 <= length; i += 8) {
            if (has_indices) write_eight_indices(ranking + i, l.start, indices + i * 8);
            if (!has_values) continue;
            prefetch(values + i * value_step, WRITE_AHEAD);
            if (length >= LONG_LINE && i + GATHER_AHEAD + 8 <= length) {
                UNROLL for (ptrdiff_t j = GATHER_AHEAD; j < GATHER_AHEAD + 8; j++)
                    prefetch(x, (i + j) * x_step + (ptrdiff_t)ranking[i + j] * along);
            }
            UNROLL for (ptrdiff_t j = 0; j < 8; j++)
                memcpy(values + (i + j) * value_step,
                       x + ((i + j) * x_step + (ptrdiff_t)ranking[i + j] * along), w);
        }
        for (; i < length; i++) {
            const uint32_t index = ranking[i * ranking_step];
            if (has_indices) prefetch(indices + i * index_step, WRITE_AHEAD);
            if (has_indices) store_int(8, indices + i * index_step, l.start + index);
            if (has_values)
                memcpy(values + i * value_step, x + (i * x_step + (ptrdiff_t)index * along), w);
        }
    }
}

/* For lanes that are contiguous in both outputs, with a constant few ranks. */
FORCE_INLINE void write_short_lanes_as(size_t w, size_t ranks, const struct tile *tile,
                                       struct ranking ranking) {
    struct view x = tile->view[SOURCE], values = tile->view[VALUES], indices = tile->view[INDICES];
    const int64_t start = tile->start;
    for (size_t lane = 0, lanes = tile->lanes; lane < lanes; lane++) {
        const char *from = element_at(&x, lane, 0);
        char *value = element_at(&values, lane, 0), *index = element_at(&indices, lane, 0);
        prefetch(value, WRITE_AHEAD);
        prefetch(index, WRITE_AHEAD);
        UNROLL for (size_t i = 0; i < ranks; i++) {
            const size_t chosen = ranking.at[lane * ranking.lane_step + i * ranking.rank_step];
            store_int(8, index + i * 8, start + (int64_t)chosen);
            memcpy(value + i * w, from + (ptrdiff_t)chosen * x.along, w);
        }
    }
}

FORCE_INLINE void write_short_lanes(size_t w, size_t ranks, const struct tile *tile,
                                    struct ranking ranking) {
    switch (ranks) {
    case 1: write_short_lanes_as(w, 1, tile, ranking); break;
    case 2: write_short_lanes_as(w, 2, tile, ranking); break;
    case 3: write_short_lanes_as(w, 3, tile, ranking); break;
    case 4: write_short_lanes_as(w, 4, tile, ranking); break;
    default: write_short_lanes_as(w, ranks, tile, ranking); break;
    }
}

FORCE_INLINE void write_values_as(size_t w, bool dense, const struct lines *l) {
    if (!l->indices)
        write_lines(w, true, false, NOTHING_DENSE, l);
    else if (!dense || l->value_step[0] != (ptrdiff_t)w)
        write_lines(w, true, true, NOTHING_DENSE, l);
    else if (l->x_step[0] || l->along != (ptrdiff_t)w)
        write_lines(w, true, true, DENSE_OUTPUTS, l);
    else
        write_lines(w, true, true, ALL_DENSE, l);
}

/* Writes ranks [begin, end) of every lane. */
static void write_ranks(size_t w, const struct tile *tile, struct ranking ranking, size_t begin,
                        size_t end) {
    const struct view *x = &tile->view[SOURCE], *values = &tile->view[VALUES],
                      *indices = &tile->view[INDICES];
    const struct view *output = main_output(tile);
    const size_t ranks = end - begin;
    const bool few = ranks < SHORT_LINE || (ranking.rank_step > 1 && ranks <= INSERT_MAX_K);
    const bool contiguous =
        values->at && values->along == (ptrdiff_t)w && indices->at && indices->along == 8;
    if (!begin && few && contiguous) {
        BY_WIDTH(w, write_short_lanes, ranks, tile, ranking);
        return;
    }
    /* Follow the outputs' memory order, unless its lines are too short to be worth a loop. */
    const bool across = magnitude(output->across) < magnitude(output->along)
                            ? tile->lanes >= min_size(ranks, 4)
                            : ranks < SHORT_LINE && tile->lanes > ranks;
    struct lines l;
    l.count = across ? ranks : tile->lanes;
    l.length = across ? tile->lanes : ranks;
    l.ranking = ranking.at + begin * ranking.rank_step;
    l.x = x->at;
    l.values = values->at ? element_at(values, 0, begin) : NULL;
    l.indices = indices->at ? element_at(indices, 0, begin) : NULL;
    l.along = x->along;
    l.start = tile->start;
    l.ranking_step[across] = (ptrdiff_t)ranking.rank_step;
    l.ranking_step[!across] = (ptrdiff_t)ranking.lane_step;
    l.x_step[across] = 0;
    l.x_step[!across] = x->across;
    l.value_step[across] = values->along;
    l.value_step[!across] = values->across;
    l.index_step[across] = indices->along;
    l.index_step[!across] = indices->across;
    const bool dense = l.ranking_step[0] == 1 && l.index_step[0] == 8;
    if (l.values)
        BY_WIDTH(w, write_values_as, dense, &l);
    else if (dense)
        write_lines(w, false, true, DENSE_OUTPUTS, &l);
    else
        write_lines(w, false, true, NOTHING_DENSE, &l);
}

/* Writes `count` results for each lane, merged with any that the outputs hold. */
NO_INLINE void emit(const struct order *o, const struct tile *tile, struct ranking ranking,
                    size_t count) {
    if (tile->held)
        merge_results(o, tile, ranking, count);
    else
        write_ranks(o->width, tile, ranking, 0, count);
}

/* Does each of a tile's pools have k records or more? */
FORCE_INLINE bool are_full(const struct pool *pools, const struct tile *tile) {
    bool full = true;
    for (size_t i = 0; i < tile->lanes; i++) full &= pools[i].records.count >= tile->k;
    return full;
}

/* Writes the first k of each pool, padding those that a mask left short. */
static void emit_pools(const struct job *job, const struct tile *tile, const struct pool *pools) {
    if (are_full(pools, tile)) {
        const struct ranking ranking = {pools->records.indices, job->plan.pitch, 1};
        emit(&job->order, tile, ranking, tile->k);
        return;
    }
    for (size_t i = 0; i < tile->lanes; i++) {
        const struct ranking ranking = {pools[i].records.indices, 0, 1};
        const struct tile lane = part_of(tile, i, 1);
        emit(&job->order, &lane, ranking, pools[i].records.count);
        if (!tile->held) write_padding(&job->order, &lane, 0, pools[i].records.count);
    }
}

#endif
