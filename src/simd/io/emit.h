/* Writes results: each chosen index, and a bit copy of the element that it names. */
#ifndef CTOPK_IO_EMIT_H
#define CTOPK_IO_EMIT_H

#include "../job/job.h"
#include "merge.h"

enum {
    /* Results go out across the lanes if each has fewer than this: a longer loop. */
    SHORT_LINE = 8,
    /* The values of this many results lie beyond the cache, so they are prefetched. */
    LONG_LINE = 4096,
    GATHER_AHEAD = 96,
};

/* Results as lines, which run either down each lane or across the lanes. Steps
 * go to the next result in a line [0] and to the next line [1]. */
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
enum contiguity { STRIDED, DENSE_OUTPUTS, ALL_DENSE };

FORCE_INLINE void write_lines(size_t w, bool has_values, bool has_indices,
                              enum contiguity contiguity, const struct lines *given) {
    const struct lines l = *given;
    const bool dense = contiguity != STRIDED;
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
        write_lines(w, true, false, STRIDED, l);
    else if (!dense || l->value_step[0] != (ptrdiff_t)w)
        write_lines(w, true, true, STRIDED, l);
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
    const struct view *main = indices->at ? indices : values;
    const size_t ranks = end - begin;
    const bool few = ranks < SHORT_LINE || (ranking.rank_step > 1 && ranks <= INSERT_MAX_K);
    const bool contiguous =
        values->at && values->along == (ptrdiff_t)w && indices->at && indices->along == 8;
    if (!begin && few && contiguous) {
        BY_WIDTH(w, write_short_lanes, ranks, tile, ranking);
        return;
    }
    /* Follow the outputs' memory order, unless its lines are too short to be worth a loop. */
    const bool across = magnitude(main->across) < magnitude(main->along)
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
        write_lines(w, false, true, STRIDED, &l);
}

/* Writes (key - offset) ^ flip for each key. */
FORCE_INLINE void write_elements_as(size_t w, const char *keys, size_t count, uint64_t offset,
                                    uint64_t flip, struct view to) {
    const size_t kw = max_size(w, 4);
    size_t i = 0;
    /* A fixed count between local arrays again. */
    for (; w >= 4 && is_contiguous(&to, w) && (i + 8) <= count; i += 8) {
        prefetch(to.at + i * w, WRITE_AHEAD);
        UNROLL for (size_t at = i * w; at < (i + 8) * w; at += 16) {
            uint32_t narrow[4];
            uint64_t wide[2];
            memcpy(w == 4 ? (void *)narrow : wide, keys + at, 16);
            for (size_t j = 0; w == 4 && j < 4; j++)
                narrow[j] = (narrow[j] - (uint32_t)offset) ^ (uint32_t)flip;
            for (size_t j = 0; w == 8 && j < 2; j++) wide[j] = (wide[j] - offset) ^ flip;
            memcpy(to.at + at, w == 4 ? (void *)narrow : wide, 16);
        }
    }
    for (; i < count; i++)
        store_int(w, element_at(&to, 0, i),
                  (int64_t)(((uint64_t)load_int(kw, keys + i * kw) - offset) ^ flip));
}

/* The first of some sorted keys from `begin` on that is above `key`, or their number. */
FORCE_INLINE size_t first_above(size_t kw, struct records sorted, size_t begin, int64_t key) {
    size_t end = sorted.count;
    if (load_int(kw, sorted.keys + (end - 1) * kw) <= key) return end;
    while (begin < end) {
        const size_t middle = begin + (end - begin) / 2;
        if (load_int(kw, sorted.keys + middle * kw) <= key)
            begin = middle + 1;
        else
            end = middle;
    }
    return begin;
}

/* Writes a lane's values from sorted keys, which saves a random read of the input for each. Only
 * the floor, a float's zeros and the ceiling stand for more than one element, and send it back
 * there. They cut the keys into runs of one sign, in which the same bits are flipped. */
static void write_values(const struct order *o, const struct tile *lane, struct records sorted) {
    const size_t kw = o->key_width;
    const int64_t zero = o->is_float ? o->offset - 1 : o->ceiling;
    const struct ranking ranking = {sorted.indices, 0, 1};
    TRACE(shortcut, SHORTCUT_DECODED_VALUES);
    for (size_t begin = 0, end; begin < sorted.count; begin = end) {
        const int64_t key = BY_KEY_WIDTH(kw, load_int, sorted.keys + begin * kw);
        const bool shared = is_shared_key(o, key);
        end = BY_KEY_WIDTH(kw, first_above, sorted, begin,
                           shared ? key : (key < zero ? zero : o->ceiling) - 1);
        if (shared) {
            write_ranks(o->width, lane, ranking, begin, end);
            continue;
        }
        const uint64_t offset = (uint64_t)o->offset;
        const uint64_t flip = (uint64_t)element_of(o, key) ^ ((uint64_t)key - offset);
        const struct view to = {element_at(&lane->view[VALUES], 0, begin), lane->view[VALUES].along,
                                0};
        BY_WIDTH(o->width, write_elements_as, sorted.keys + begin * kw, end - begin, offset, flip,
                 to);
    }
}

/* A sink into the outputs of one lane, which hold nothing yet. */
struct writer {
    struct sink sink;
    const struct order *order;
    const struct tile *lane;
    uint32_t *ranking; /* if not NULL, it gets a copy of the indices */
};

static void write_sorted(const struct sink *sink, size_t rank, struct records sorted) {
    const struct writer *writer = (const struct writer *)sink;
    const struct ranking ranking = {sorted.indices, 0, 1};
    struct tile rest = *writer->lane;
    if (rank >= rest.k) return;
    sorted.count = min_size(sorted.count, rest.k - rank);
    if (writer->ranking)
        memcpy(writer->ranking + rank, sorted.indices, sorted.count * sizeof *sorted.indices);
    for (size_t i = VALUES; i <= INDICES; i++)
        if (rest.view[i].at) rest.view[i].at = element_at(&rest.view[i], 0, rank);
    if (sorted.keys && sink->wants_keys) {
        struct tile values = rest;
        values.view[INDICES].at = rest.view[VALUES].at = NULL;
        write_values(writer->order, &values, sorted);
        if (!rest.view[INDICES].at) return;
    }
    write_ranks(writer->order->width, &rest, ranking, 0, sorted.count);
}

/* `indices` are those of the records that will be sorted. */
FORCE_INLINE struct writer writer_of(const struct order *o, const struct tile *lane,
                                     const uint32_t *indices) {
    const struct sink sink = {.take = write_sorted,
                              .first = indices,
                              .wants_keys = lane->view[VALUES].at != NULL,
                              .has_elements = is_contiguous(&lane->view[SOURCE], o->width)};
    const struct writer writer = {sink, o, lane, NULL};
    return writer;
}

/* Copies a tile's values, rank after rank, from lanes that lie `pitch` bytes apart. */
FORCE_INLINE void interleave_values(size_t w, const struct tile *tile, const char *from,
                                    size_t pitch) {
    const struct view to = tile->view[VALUES];
    for (size_t rank = 0, k = tile->k, lanes = tile->lanes; rank < k; rank++)
        for (size_t lane = 0; lane < lanes; lane++)
            memcpy(element_at(&to, lane, rank), from + lane * pitch + rank * w, w);
}

/* Fills the first lane's outputs from `count` on with the index n. */
NO_INLINE void write_padding(const struct order *o, const struct tile *tile, size_t count) {
    const struct view *values = &tile->view[VALUES], *indices = &tile->view[INDICES];
    for (size_t i = count; i < tile->k; i++) {
        if (values->at) BY_WIDTH(o->width, store_int, element_at(values, 0, i), o->padding);
        if (indices->at) store_int(8, element_at(indices, 0, i), (int64_t)tile->n);
    }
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
        if (!tile->held) write_padding(&job->order, &lane, pools[i].records.count);
    }
}

#endif
