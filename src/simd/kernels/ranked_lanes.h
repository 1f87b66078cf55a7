/* The network's route: ranks whole lanes as the columns of kernels/columns.h, a gang at a time, and
 * writes their indices. */
#ifndef CTOPK_KERNELS_RANKED_LANES_H
#define CTOPK_KERNELS_RANKED_LANES_H

#include "columns.h"

V_INLINE void store_indices(bool wide, char *to, vec_t v) {
    if (wide)
        v_store_indices(4, to, v);
    else
        v_store(4, to, v);
}

/* Writes the rows' numbers from k rows of words as indices, of 4 bytes each or, if `wide`, of 8.
 * The steps are in bytes. In the output either the lanes are adjacent, or else they are contiguous
 * and k fills a vector, so that squares can be transposed. */
V_INLINE void write_rows(bool wide, const uint32_t *rows, vec_t mask, size_t k, char *to,
                         ptrdiff_t along, ptrdiff_t across) {
    const size_t slots = ISA_SLOTS(4), width = wide ? 8 : 4;
    if (across == (ptrdiff_t)width) {
        for (size_t i = 0; i < k; i++, to += along) {
            if (wide) prefetch_bytes(to, 2 * CACHE_LINE, slots * 8);
            store_indices(wide, to, v_and(v_load_once(4, rows + i * slots), mask));
        }
        return;
    }
    for (size_t next = 0; next < k; next += slots) {
        const size_t rank = min_size(next, k - slots);
        vec_t v[ISA_SLOTS(4)];
        UNROLL_SLOTS for (size_t i = 0; i < slots; i++) v[i] =
            v_and(v_load_once(4, rows + (rank + i) * slots), mask);
        v_transpose(4, v);
        UNROLL_SLOTS for (size_t i = 0; i < slots; i++)
            store_indices(wide, to + (ptrdiff_t)i * across + rank * width, v[i]);
    }
}

/* Sixteen lanes of output that are a multiple of 1 KiB apart would crowd a few sets of the cache.
 * So they are transposed into the room of the keys, which are done with, and written from there. */
V_INLINE void write_lanes_in_turn(const struct columns *c, vec_t mask, size_t k, char *to) {
    char *const lanes = c->keys;
    TRACE(shortcut, SHORTCUT_LANES_IN_TURN);
    write_rows(false, c->words, mask, k, lanes, 4, (ptrdiff_t)(k * 4));
    for (size_t i = 0; i < k * ISA_SLOTS(4); i += ISA_SLOTS(4))
        v_store_indices(4, to + i * 8, v_load_once(4, lanes + i * 4));
}

/* Finds the best k of each lane by the network, with a row for each element. Of the outputs it
 * writes only the indices. The last gang overlaps the one before. */
V_KERNEL void rank_lanes(const struct order *o, const struct lanes *in, size_t k,
                         const struct columns *c, const struct outputs *out) {
    const size_t slots = ISA_SLOTS(4);
    const size_t across = out->destination == TO_DENSE_LANES ? 8 * k : 8;
    const struct places ranking = out->ranking;
    ASSERT(in->count >= slots);
    for (size_t next = 0; next < in->count; next += slots) {
        const size_t first = min_size(next, in->count - slots);
        load_gang(o, in, in->x + (ptrdiff_t)first * in->across, c->keys);
        const struct ahead ahead = {(uintptr_t)out->indices + first * across + WRITE_AHEAD,
                                    out->destination == TO_DENSE_LANES ? slots * across : 0};
        const vec_t mask = v_set(4, order_columns(o->width, c, in->n, k, ahead));
        if (out->destination == TO_RANKING)
            write_rows(false, c->words, mask, k, (char *)(ranking.at + first * ranking.lane_step),
                       (ptrdiff_t)ranking.rank_step * 4, (ptrdiff_t)ranking.lane_step * 4);
        else if (HAS_BASE && across % 1024 == 0)
            write_lanes_in_turn(c, mask, k, out->indices + first * across);
        else
            write_rows(true, c->words, mask, k, out->indices + first * across, out->index_along,
                       (ptrdiff_t)across);
    }
}

#endif
