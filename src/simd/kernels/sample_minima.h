/* Folds a sample into the minima of subsets, among which a threshold is found. */
#ifndef CTOPK_KERNELS_SAMPLE_MINIMA_H
#define CTOPK_KERNELS_SAMPLE_MINIMA_H

#include "keys.h"

/* The least slot, in every slot. */
V_INLINE vec_t spread_least(size_t w, vec_t v) {
    UNROLL for (size_t d = 1; d < ISA_SLOTS(w); d *= 2) v = v_min(w, v, v_swap(w, v, d));
    return v;
}

V_INLINE vec_t least_of_four(size_t w, bool is_float, const struct v_order *o, const char *x,
                             ptrdiff_t second, ptrdiff_t third, ptrdiff_t fourth) {
    vec_t a = v_min(w, loose_keys(w, is_float, o, x), loose_keys(w, is_float, o, x + second));
    vec_t b =
        v_min(w, loose_keys(w, is_float, o, x + third), loose_keys(w, is_float, o, x + fourth));
    return v_min(w, a, b);
}

V_INLINE void fold_minima_as(size_t w, bool is_float, const struct order *o, struct runs in,
                             size_t per_round, bool fresh, char *minima) {
    const size_t step = ISA_SLOTS(w) * w, bytes = in.length * w, rounds = in.count / per_round;
    const size_t last = bytes > step ? bytes - step : 0;
    const ptrdiff_t round_stride = in.stride * (ptrdiff_t)per_round;
    const struct v_order vo = spread_order(w, o);
    for (size_t round = 0; round < rounds; round += 4, fresh = false) {
        /* Four rounds at a time; at the end, the last one stands in for those missing. */
        const size_t more = rounds - round - 1;
        const ptrdiff_t second = round_stride * (ptrdiff_t)min_size(more, 1);
        const ptrdiff_t third = round_stride * (ptrdiff_t)min_size(more, 2);
        const ptrdiff_t fourth = round_stride * (ptrdiff_t)min_size(more, 3);
        for (size_t turn = 0; turn < per_round; turn++) {
            const char *x = in.x + (ptrdiff_t)(round * per_round + turn) * in.stride;
            char *out = minima + turn * bytes;
            for (size_t i = 0; i < bytes; i += step) {
                size_t at = min_size(i, last);
                vec_t least = least_of_four(w, is_float, &vo, x + at, second, third, fourth);
                v_store(w, out + at, fresh ? least : v_min(w, least, v_load(w, out + at)));
            }
        }
    }
}

/* Scatters the runs in turn to `stacks` arrays of in.length loose keys, each of
 * which keeps its elementwise minima, starting anew if `fresh`. A run shorter
 * than a vector is read and written as a whole one, so it must be in scratch. */
V_KERNEL void fold_minima(const struct order *o, const struct runs *in, size_t per_round,
                          bool fresh, char *minima) {
    BY_FORMAT(o, fold_minima_as, *in, per_round, fresh, minima);
}

#endif
