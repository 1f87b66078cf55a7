/* Folds a sample of a lane or a panel into the minima of subsets. routes/sample.h takes one of
 * those as a threshold, which costs far less than selecting among all the sampled elements.
 *
 * The sample's runs take turns, and a *round* is one run for each turn. A subset is the elements at
 * one position of all the runs that have the same turn. With two turns and runs of two keys:
 *
 *     round 0    7 3    9 4
 *     round 1    5 8    1 6
 *     minima     5 3    1 4
 *
 * So folding needs only minima of whole vectors, and nothing crosses slots. */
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
        /* Four rounds share each load and store of the minima. At the end, the last round stands in
         * for any that are missing, which changes no minimum. */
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

/* Folds run i into array i % per_round of `minima`. Each array has in->length loose keys, and keeps
 * the minimum at each position, starting anew if `fresh`. A run that is shorter than a vector is
 * read and written as a whole one, so it must be in scratch. */
V_KERNEL void fold_minima(const struct order *o, const struct runs *in, size_t per_round,
                          bool fresh, char *minima) {
    BY_FORMAT(o, fold_minima_as, *in, per_round, fresh, minima);
}

#endif
