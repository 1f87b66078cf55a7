/* The mapping from elements to keys, on vectors. core/order.h explains it. */
#ifndef CTOPK_KERNELS_KEYS_H
#define CTOPK_KERNELS_KEYS_H

#include "names.h"

/* The constants of an order, each in every slot. */
struct v_order {
    vec_t flip, flip_negative, offset, floor, ceiling;
};

V_INLINE struct v_order spread_order(size_t w, const struct order *o) {
    struct v_order v = {v_set(w, o->flip), v_set(w, o->flip_negative), v_set(w, o->offset),
                        v_set(w, o->floor), v_set(w, o->ceiling)};
    return v;
}

/* loose_key() for a vector. Of the integers, only times, which have 8 bytes, have an offset. */
V_INLINE vec_t loose_keys_of(size_t w, bool is_float, const struct v_order *o, vec_t x) {
    x = v_xor(x, is_float ? v_by_sign(w, x, o->flip_negative, o->flip) : o->flip);
    return is_float || w == 8 ? v_add(w, x, o->offset) : x;
}

V_INLINE vec_t loose_keys(size_t w, bool is_float, const struct v_order *o, const char *from) {
    return loose_keys_of(w, is_float, o, v_load(w, from));
}

V_INLINE vec_t hidden_slots(size_t w, const uint8_t *mask) {
    return v_equal(w, v_load_bytes(w, mask), v_set(w, 0));
}

/* As loose_keys(), but a hidden element gets the greatest key. With its sign bit flipped, the mask
 * of hidden slots is the greatest integer in those and the least in the others, so a maximum does
 * the work of a select, at any width. */
V_INLINE vec_t masked_keys(size_t w, bool is_float, const struct v_order *o, const char *from,
                           const uint8_t *mask) {
    const vec_t hidden = hidden_slots(w, mask);
    return v_max(w, loose_keys(w, is_float, o, from), v_xor(hidden, v_set(w, int_min(w))));
}

/* A bit for each of 32 bytes of a mask that is zero. */
V_INLINE uint32_t hidden_bits(const uint8_t *mask) {
#ifdef BASE_NAME
    return BASE_NAME(hidden_bits)(mask);
#else
    vec_t is_zero[32];
    UNROLL for (size_t j = 0; j < 32 / ISA_SLOTS(1); j++) is_zero[j] =
        v_equal(1, v_load(1, mask + j * ISA_SLOTS(1)), v_set(1, 0));
    return v_bits32(1, is_zero);
#endif
}

/* merge_key() for a vector. Of the integers, only bools, which have 1 byte, need the clamp. A true
 * comparison is -1, so adding it moves a float's second zero onto the first. */
V_INLINE vec_t exact_keys(size_t w, bool is_float, const struct v_order *o, vec_t keys) {
    if (is_float || w == 1) keys = v_min(w, v_max(w, keys, o->floor), o->ceiling);
    return is_float ? v_add(w, keys, v_equal(w, keys, o->offset)) : keys;
}

V_INLINE vec_t more_extreme(size_t w, enum extreme extreme, vec_t a, vec_t b) {
    if (extreme == LEAST) return v_min(w, a, b);
    if (extreme == GREATEST) return v_max(w, a, b);
    return extreme == LEAST_UNSIGNED ? v_min_unsigned(w, a, b) : v_max_unsigned(w, a, b);
}

V_INLINE void map_vector(size_t w, bool is_float, const struct v_order *o, const char *x,
                         char *to) {
    v_store_wide(w, to, exact_keys(w, is_float, o, loose_keys(w, is_float, o, x)));
}

V_INLINE void map_keys_as(size_t w, bool is_float, const struct order *o, struct runs in,
                          char *keys, size_t pitch) {
    const size_t slots = ISA_SLOTS(w), kw = max_size(w, 4);
    const struct v_order vo = spread_order(w, o);
    for (size_t run = 0; run < in.count; run++, keys += pitch * kw) {
        const char *x = in.x + (ptrdiff_t)run * in.stride;
        if (in.length < slots) {
            for (size_t i = 0; i < in.length; i++)
                store_int(kw, keys + i * kw, exact_key(w, o, load_int(w, x + i * w)));
            continue;
        }
        size_t i = 0;
        for (; slots > 1 && (i + slots) * w + CACHE_LINE <= in.length * w; i += CACHE_LINE / w) {
            prefetch(x + i * w, in.ahead);
            UNROLL for (size_t j = 0; j < CACHE_LINE / w; j += slots)
                map_vector(w, is_float, &vo, x + (i + j) * w, keys + (i + j) * kw);
        }
        for (; i < in.length; i += slots) {
            const size_t at = min_size(i, in.length - slots); /* the last overlaps the one before */
            prefetch(x + at * w, in.ahead);
            map_vector(w, is_float, &vo, x + at * w, keys + at * kw);
        }
    }
}

/* Writes the exact keys of each run, `pitch` keys apart. */
V_KERNEL void map_keys(const struct order *o, const struct runs *in, char *keys, size_t pitch) {
    BY_FORMAT(o, map_keys_as, *in, keys, pitch);
}

#endif
