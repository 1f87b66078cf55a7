/* Writes one lane's many results as its sort delivers them, while they are in the cache. */
#ifndef CTOPK_IO_WRITER_H
#define CTOPK_IO_WRITER_H

#include "emit.h"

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
    skip_places(&rest, rank);
    if (sorted.keys && sink->wants_keys) {
        struct tile values = rest;
        values.view[INDICES].at = rest.view[VALUES].at = NULL;
        write_values(writer->order, &values, sorted);
        if (!rest.view[INDICES].at) return;
    }
    write_ranks(writer->order->width, &rest, ranking, 0, sorted.count);
}

/* `indices` are those of the records that will be sorted. */
NO_INLINE struct writer writer_of(const struct order *o, const struct tile *lane,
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

#endif
