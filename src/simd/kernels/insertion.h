/* Selection by insertion: each slot of a vector follows one lane, and inserts
 * every key into its sorted best k without a branch. */
#ifndef CTOPK_KERNELS_INSERTION_H
#define CTOPK_KERNELS_INSERTION_H

#include "keys.h"

/* Inserts a key into `size` places, the last of which is empty if `grows`. The
 * comparison is strict, so an earlier equal key stays ahead. */
V_INLINE void insert_key(size_t w, vec_t *keys, vec_t *indices, size_t size, bool grows, vec_t key,
                         vec_t index) {
    vec_t enters = grows ? v_set(w, -1) : v_less(w, key, keys[size - 1]);
    UNROLL for (size_t i = size - 1; i > 0; i--) {
        vec_t above = v_less(w, key, keys[i - 1]);
        if (w == 4) keys[i] = v_min(w, keys[i], v_max(w, key, keys[i - 1]));
        if (w == 8) keys[i] = v_select(above, keys[i - 1], v_select(enters, key, keys[i]));
        indices[i] = v_select(above, indices[i - 1], v_select(enters, index, indices[i]));
        enters = above;
    }
    keys[0] = w == 4 ? v_min(w, keys[0], key) : v_select(enters, key, keys[0]);
    indices[0] = v_select(enters, index, indices[0]);
}

/* The exact key of the next row of a vector of lanes. */
V_INLINE vec_t next_key(size_t w, bool is_float, const struct v_order *o, const struct runs *in,
                        const char **x) {
    const char *at = *x;
    *x += in->stride;
    prefetch(at, in->ahead);
    return is_float ? exact_keys(w, true, o, loose_keys(w, true, o, at))
                    : loose_keys(w, false, o, at);
}

/* If k is `constant`, the standings stay in registers. Otherwise unrolling by k would only take
 * room. */
V_INLINE void insert_rows_as(size_t w, bool is_float, bool constant, size_t k,
                             const struct order *o, struct standings s, struct runs in,
                             size_t first) {
    const size_t slots = ISA_SLOTS(w), last = in.length - slots, pitch = s.lanes * w;
    const struct v_order vo = spread_order(w, o);
    const vec_t worst = v_set(w, int_max(w)), one = v_set(w, 1);
    /* The last vector overlaps the one before, but has standings of its own. */
    for (size_t lane = 0; lane < in.length; lane += slots) {
        vec_t keys[INSERT_MAX_K], indices[INSERT_MAX_K], index = v_set(w, (int64_t)first);
        const char *x = in.x + min_size(lane, last) * w;
        size_t row = 0;
        if (first) {
            UNROLL for (size_t i = 0; i < k; i++) {
                keys[i] = v_load(w, s.keys + i * pitch + lane * w);
                indices[i] = v_load(w, s.indices + i * pitch + lane * w);
            }
        } else if (constant) {
            UNROLL for (; row < k; row++, index = v_add(w, index, one)) {
                keys[row] = worst;
                indices[row] = index;
                insert_key(w, keys, indices, row + 1, true, next_key(w, is_float, &vo, &in, &x),
                           index);
            }
        }
        for (; row < in.count; row++, index = v_add(w, index, one)) {
            const bool grows = !constant && first + row < k;
            if (grows) keys[row] = indices[row] = worst;
            insert_key(w, keys, indices, grows ? row + 1 : k, grows,
                       next_key(w, is_float, &vo, &in, &x), index);
        }
        UNROLL for (size_t i = 0; i < k; i++) {
            v_store(w, s.keys + i * pitch + lane * w, keys[i]);
            v_store(w, s.indices + i * pitch + lane * w, indices[i]);
        }
    }
}

/* The most common k have instances of their own; for 4-byte keys, those that are seldom packed. */
V_INLINE bool insert_in_registers(size_t w, bool is_float, const struct order *o,
                                  struct standings s, struct runs in, size_t first) {
    switch (s.k) {
    case 1: insert_rows_as(w, is_float, true, 1, o, s, in, first); return true;
    case 2: insert_rows_as(w, is_float, true, 2, o, s, in, first); return true;
    case 3: insert_rows_as(w, is_float, true, 3, o, s, in, first); return true;
    case 4: insert_rows_as(w, is_float, true, 4, o, s, in, first); return true;
    }
    if (w == 4) return false;
    switch (s.k) {
    case 5: insert_rows_as(w, is_float, true, 5, o, s, in, first); return true;
    case 6: insert_rows_as(w, is_float, true, 6, o, s, in, first); return true;
    case 8: insert_rows_as(w, is_float, true, 8, o, s, in, first); return true;
    default: return false;
    }
}

/* Enters runs of 4 or 8-byte elements, one of each lane and at least a vector
 * long, with the indices first, first + 1, ... The first call has first = 0 and
 * at least k runs. */
V_KERNEL void insert_rows(const struct order *o, const struct standings *s, const struct runs *in,
                          size_t first) {
    ASSERT(s->k <= INSERT_MAX_K && in->length >= ISA_SLOTS(o->width) &&
           (first || in->count >= s->k));
    const bool done = o->is_float
                          ? BY_KEY_WIDTH(o->width, insert_in_registers, true, o, *s, *in, first)
                          : BY_KEY_WIDTH(o->width, insert_in_registers, false, o, *s, *in, first);
    if (!done) BY_KEY_WIDTH(o->width, insert_rows_as, o->is_float, false, s->k, o, *s, *in, first);
}

V_INLINE void read_standings_as(size_t w, struct standings s, size_t count, uint32_t *ranking) {
    const size_t slots = ISA_SLOTS(w), last = (count - 1) / slots * slots;
    for (size_t i = 0; i < s.k; i++) {
        char *row = s.indices + i * s.lanes * w;
        v_store(w, row + (count - slots) * w, v_load(w, row + last * w));
        for (size_t lane = 0; w == 8 && lane < count; lane++)
            store_int(4, ranking + i * s.lanes + lane, load_int(w, row + lane * w));
    }
}

/* Turns s->indices, in place, into k rows of s->lanes 32-bit indices, for runs of `length`. */
V_KERNEL void read_standings(size_t w, const struct standings *s, size_t length) {
    BY_KEY_WIDTH(w, read_standings_as, *s, length, (uint32_t *)(void *)s->indices);
}

#endif
