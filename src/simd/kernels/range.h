/* What one pass tells about some keys: their range, and where their order breaks. */
#ifndef CTOPK_KERNELS_RANGE_H
#define CTOPK_KERNELS_RANGE_H

#include "sample_minima.h"

V_INLINE struct key_range find_range_as(size_t w, const char *keys, size_t count) {
    const size_t slots = ISA_SLOTS(w), step = min_size(4 * slots, MOST_COUNTED),
                 last = count - step;
    vec_t low = v_load(w, keys), high = low;
    for (size_t i = 0; i < count; i += step) {
        const char *at = keys + min_size(i, last) * w;
        prefetch_bytes(at, SORT_AHEAD, step * w);
        vec_t v[4];
        UNROLL for (size_t j = 0; j < 4; j++) v[j] = v_load(w, at + j * slots % step * w);
        low = v_min(w, low, v_min(w, v_min(w, v[0], v[1]), v_min(w, v[2], v[3])));
        high = v_max(w, high, v_max(w, v_max(w, v[0], v[1]), v_max(w, v[2], v[3])));
    }
    struct key_range range = {v_first(w, spread_least(w, low)),
                              ~v_first(w, spread_least(w, v_xor(high, v_set(w, -1))))};
    return range;
}

/* The least and greatest of at least MOST_COUNTED keys. The last step overlaps the one before, so
 * it needs no slack. */
V_KERNEL struct key_range find_range(size_t w, const char *keys, size_t count) {
    return IS_WIDTH(KEY_OR_WORD_WIDTHS, w, 8) ? find_range_as(8, keys, count)
                                              : find_range_as(4, keys, count);
}

/* Do the keys never fall, or with `falling` never rise? There must be more than a vector of
 * them. */
V_INLINE bool is_monotonic(size_t w, const char *keys, size_t count, bool falling) {
    const size_t slots = ISA_SLOTS(w), last = count - 1 - slots;
    for (size_t i = 0; i < last + slots; i += slots) {
        const char *at = keys + min_size(i, last) * w;
        vec_t a = v_load(w, at), b = v_load(w, at + w);
        if (v_any(falling ? v_less(w, a, b) : v_less(w, b, a))) return false;
    }
    return true;
}

V_INLINE size_t list_breaks_as(size_t w, const char *keys, size_t count, bool falling,
                               uint32_t start, uint32_t *breaks) {
    const size_t slots = ISA_SLOTS(w);
    size_t found = 0;
    for (size_t i = 1; i < count; i += 32) {
        vec_t falls[32];
        UNROLL for (size_t j = 0; j < 32 / slots; j++) {
            const char *at = keys + (i + j * slots) * w;
            falls[j] = v_less(w, v_load_once(w, at), v_load_once(w, at - w));
        }
        uint64_t bits = (v_bits32(w, falls) ^ (falling ? UINT32_MAX : 0)) & low_bits(count - i);
        for (; bits; bits &= bits - 1) breaks[found++] = start + (uint32_t)i + first_bit(bits);
    }
    return found;
}

/* Lists the places where a new run begins, as start + i for key i, and returns how many there are.
 * A rising run ends at a key that is less than the one before. A `falling` run ends at a key that
 * is not less, so it has no ties, and reversing it is stable. The keys need RECORD_SLACK. */
V_KERNEL size_t list_breaks(size_t w, const char *keys, size_t count, bool falling, uint32_t start,
                            uint32_t *breaks) {
    return BY_KEY_WIDTH(w, list_breaks_as, keys, count, falling, start, breaks);
}

#endif
