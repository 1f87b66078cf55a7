/* Makes the keys that a question asks about, and short keys of those. */
#ifndef CTOPK_KERNELS_LOADING_H
#define CTOPK_KERNELS_LOADING_H

#include "introselect.h"

/* A vector of keys as the question wants them: exact if it `merges`, and otherwise loose. */
V_INLINE vec_t asked_keys(size_t w, bool merges, const struct v_order *o, const char *from) {
    const vec_t keys = loose_keys(w, w > 1, o, from);
    return merges ? exact_keys(w, w > 1, o, keys) : keys;
}

/* A hidden element gets the greatest key, so it ranks behind all competitors or ties with them. */
V_INLINE vec_t hide_keys(size_t w, vec_t keys, vec_t hidden) {
    return w >= 4 ? v_select(hidden, v_set(w, int_max(w)), keys)
                  : v_max(w, keys, v_xor(hidden, v_set(w, int_min(w))));
}

/* A kernel must not call ranks_of(): between AVX2 code and plain arithmetic on floats, a CPU may
 * stall for a hundred cycles. */
V_APART struct neighbours find_neighbours(struct method m, double fraction, size_t competitors) {
    return neighbours_of(m, fraction, competitors);
}

/* The sum of slots that have no sign. */
V_INLINE size_t sum_of_counts(size_t w, vec_t v) {
    if (w >= 4) return sum_of_slots(w, v);
    if (ISA_SLOTS(w) == 1) return (size_t)((uint64_t)v_first(w, v) & low_bits(8 * w));
    const vec_t bytes = v_set(2, 0xff), halves = v_set(4, 0xffff);
    if (w == 1) v = v_add(2, v_and(v, bytes), v_and(v_shift_right(4, v, 8), bytes));
    return sum_of_slots(4, v_add(4, v_and(v, halves), v_shift_right(4, v, 16)));
}

V_APART size_t count_shown(const struct stretch *in) {
    size_t shown = in->length, i = 0;
    for (; in->mask && i + 32 <= in->length; i += 32)
        shown -= count_bits(hidden_bits(in->mask + i));
    for (; in->mask && i < in->length; i++) shown -= !in->mask[i];
    return shown;
}

/* How many vectors of w-byte elements it takes to fill one of 4-byte keys, or else 1. */
#define KEY_PARTS(w) ((w) == 8 ? ISA_SLOTS(4) / ISA_SLOTS(8) : 1)

V_INLINE vec_t upper_halves(const vec_t *parts) {
    return ISA_SLOTS(4) > 1 ? v_odds(parts[0], parts[KEY_PARTS(8) - 1]) : v_uppers(parts);
}

/* Complementing the highs lets both be reduced together, in alternate slots. */
V_INLINE struct key_range range_of_slots(size_t w, vec_t low, vec_t high) {
    vec_t pair[2] = {low, v_xor(high, v_set(w, -1))};
    if (w == 4 && ISA_SLOTS(4) > 1) {
        v_pair_up(4, pair[0], pair[1], pair);
        vec_t v = v_min(4, pair[0], pair[1]);
        UNROLL for (size_t d = 2; d < ISA_SLOTS(4); d *= 2) v = v_min(4, v, v_swap(4, v, d));
        const int64_t both = v_first(8, v);
        return (struct key_range){int_wrap(4, (uint64_t)both), ~(both >> 32)};
    }
    return (struct key_range){v_first(w, spread_least(w, pair[0])),
                              ~v_first(w, spread_least(w, pair[1]))};
}

/* Takes the elements from `at` on that fill a vector of keys or short keys, and returns that.
 * Unless it is `plain`, the question may merge keys and the stretch may have a mask. */
V_INLINE vec_t load_some_keys(size_t w, bool plain, bool merges, const struct v_order *o,
                              struct stretch in, size_t at, char *keys, char *shorts) {
    const size_t parts = KEY_PARTS(w);
    vec_t v[2];
    UNROLL_SHORT for (size_t j = 0; j < parts; j++) {
        const size_t i = at + j * ISA_SLOTS(w);
        v[j] = asked_keys(w, !plain && merges, o, in.x + i * w);
        if (!plain && in.mask) v[j] = hide_keys(w, v[j], hidden_slots(w, in.mask + i));
        v_store_wide(w, keys + i * max_size(w, 4), v[j]);
    }
    if (w == 8) v_store(4, shorts + at * 4, v[0] = upper_halves(v));
    return v[0];
}

V_INLINE struct key_range load_keys_as(size_t w, bool plain, const struct question *q,
                                       struct stretch in, char *keys, char *shorts) {
    const size_t step = KEY_PARTS(w) * ISA_SLOTS(w), sw = min_size(w, 4);
    const size_t last = max_size(in.length, step) - step; /* its vector overlaps the one before */
    const struct v_order o = spread_order(w, &q->order);
    const bool merges = q->merges_keys;
    vec_t low = v_set(sw, int_max(sw)), high = v_set(sw, int_min(sw));
    size_t i = 0;
    for (; plain && ISA_SLOTS(4) > 1 && i + 4 * step <= in.length; i += 4 * step) {
        vec_t v[4];
        prefetch_bytes(in.x + i * w, in.ahead, 4 * step * w);
        UNROLL_SHORT for (size_t j = 0; j < 4; j++) v[j] =
            load_some_keys(w, true, false, &o, in, i + j * step, keys, shorts);
        low = v_min(sw, low, v_min(sw, v_min(sw, v[0], v[1]), v_min(sw, v[2], v[3])));
        high = v_max(sw, high, v_max(sw, v_max(sw, v[0], v[1]), v_max(sw, v[2], v[3])));
    }
    for (; i < in.length; i += step) {
        prefetch_bytes(in.x + i * w, in.ahead, step * w);
        const vec_t v = load_some_keys(w, plain, merges, &o, in, min_size(i, last), keys, shorts);
        low = v_min(sw, low, v), high = v_max(sw, high, v);
    }
    return range_of_slots(sw, low, high);
}

/* Writes a stretch's keys, and returns their range. Of 8-byte keys it also writes the upper halves
 * to `shorts`, and the range is theirs. A stretch of under BASE_VECTOR_BYTES elements must lie in
 * scratch, as that many may be read and written. */
V_APART struct key_range load_keys(const struct question *q, const struct stretch *in, char *keys,
                                   char *shorts) {
    if (in->mask || q->merges_keys)
        return BY_WIDTH_OR_KEY(q->order.width, load_keys_as, false, q, *in, keys, shorts);
    return BY_WIDTH_OR_KEY(q->order.width, load_keys_as, true, q, *in, keys, shorts);
}

/* Both arrays are taken as whole vectors of short keys. */
V_KERNEL void shorten_keys(const struct shortening *s, const char *keys, size_t count,
                           char *shorts) {
    const vec_t low = v_set(8, s->range.low), high = v_set(8, s->range.high);
    const unsigned shift = s->shift;
    for (size_t i = 0; i < count; i += ISA_SLOTS(4)) {
        vec_t v[2];
        UNROLL_SHORT for (size_t j = 0; j < KEY_PARTS(8); j++) {
            v[j] = v_min(8, v_max(8, v_load(8, keys + (i + j * ISA_SLOTS(8)) * 8), low), high);
            v[j] = v_shift_right(8, v_sub(8, v[j], low), shift);
        }
        v_store(4, shorts + i * 4, v_xor(v_narrow(v), v_set(4, INT32_MIN)));
    }
}

/* The keys need a vector of slack. */
V_KERNEL size_t count_lower(size_t w, const char *keys, size_t count, int64_t top) {
    return IS_WIDTH(KEY_WIDTHS, w, 8) ? count_below(8, keys, count, v_set(8, top))
                                      : count_below(4, keys, count, v_set(4, top));
}

/* The keys and the mask need a vector of slack. */
V_INLINE size_t keep_competitors_as(size_t kw, const struct question *q, const uint8_t *mask,
                                    struct records r) {
    const size_t slots = ISA_SLOTS(kw), step = ISA_SLOTS(4);
    const vec_t last = v_set(kw, last_competitor(q, kw));
    vec_t indices = v_iota(4);
    size_t kept = 0;
    for (size_t i = 0; i < r.count;
         i += step, indices = v_add(4, indices, v_set(4, (int64_t)step))) {
        vec_t keys[2];
        uint32_t bits = (uint32_t)low_bits(min_size(r.count - i, step));
        if (mask) bits &= ~v_bits(4, hidden_slots(4, mask + i));
        UNROLL_SHORT for (size_t j = 0; j < step / slots; j++) {
            keys[j] = v_load(kw, r.keys + (i + j * slots) * kw);
            bits &= ~(v_less_bits(kw, last, keys[j]) << j * slots);
        }
        v_store(4, r.indices + kept, v_compress(4, indices, bits));
        UNROLL_SHORT for (size_t j = 0; j < step / slots; j++) {
            const uint32_t own = bits >> j * slots & (uint32_t)low_bits(slots);
            v_store(kw, r.keys + kept * kw, v_compress(kw, keys[j], own));
            kept += v_count(own);
        }
    }
    return kept;
}

/* Makes records of the competitors among some keys, and returns their number. */
V_KERNEL size_t keep_competitors(const struct question *q, const uint8_t *mask, struct records r) {
    return BY_KEY_WIDTH(q->order.key_width, keep_competitors_as, q, mask, r);
}

V_INLINE void swap_bytes_as(size_t w, char *x, size_t count) {
    for (size_t i = 0; w > 1 && i < count; i += ISA_SLOTS(w)) {
        const vec_t v = v_load(w, x + i * w);
        v_store(w, x + i * w,
                ISA_SLOTS(w) > 1 ? v_swap(1, v, w - 1) : v_set(w, swapped(w, v_first(w, v))));
    }
}

/* Changes the byte order of elements in scratch, and of the rest of their last vector. */
V_KERNEL void swap_bytes(size_t w, char *x, size_t count) { BY_WIDTH(w, swap_bytes_as, x, count); }

#endif
