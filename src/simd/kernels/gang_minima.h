/* The minimum of each block of a gang of contiguous lanes, as a row for each block.
 *
 * Floats of one sign are in the order of their bits, which takes less than half the work of their
 * keys. So a gang first bets that its best have the sign that the last gang's had, and keeps
 * *bets* in place of keys: the bits, flipped as the keys of that sign are, but with no offset. Of
 * an 8-byte element only the upper half counts. kernels/tournament.h checks the outcome. */
#ifndef CTOPK_KERNELS_GANG_MINIMA_H
#define CTOPK_KERNELS_GANG_MINIMA_H

#include "argmin.h"
#include "slots.h"

/* Slot i gets the extreme of vs[i], which are spoilt. It compares `by` bytes at a time. */
V_INLINE vec_t extreme_of_each(size_t w, size_t by, enum extreme extreme, vec_t *vs) {
    UNROLL for (size_t level = 1; level < bit_length(ISA_SLOTS(w)); level++) {
        const size_t pairs = ISA_SLOTS(w) >> level;
        UNROLL for (size_t i = 0; i < pairs; i++) {
            vec_t pair[2];
            v_pair_up(w << (level - 1), vs[2 * i], vs[2 * i + 1], pair);
            vs[i] = more_extreme(by, extreme, pair[0], pair[1]);
        }
    }
    return vs[0];
}

/* Goes by the keys of `o`, or if that is NULL by an extreme of the bits, in 4-byte slots. Unless
 * `highest` is NULL, it follows the greatest unsigned ones. */
V_INLINE void fold_step(size_t w, bool is_float, const struct v_order *o, enum extreme extreme,
                        const char *const *lanes, size_t at, bool fresh, vec_t *kept,
                        vec_t *highest) {
    UNROLL for (size_t i = 0; i < ISA_SLOTS(w); i++) {
        const vec_t v = o         ? loose_keys(w, is_float, o, lanes[i] + at)
                        : highest ? v_load(w, lanes[i] + at)
                                  : v_load_once(w, lanes[i] + at);
        kept[i] = fresh ? v : more_extreme(o ? w : 4, extreme, kept[i], v);
        if (highest) highest[i % 2] = v_max_unsigned(4, highest[i % 2], v);
    }
}

/* Writes a row for each of b->count blocks. A last one that is not whole starts up to a vector
 * early. It prefetches half of a later gang, and leaves the rest to its caller. */
V_INLINE void fold_blocks(size_t w, bool is_float, const struct v_order *o, enum extreme extreme,
                          const struct lanes *in, const char *x, struct blocks b, vec_t *highest) {
    const size_t slots = ISA_SLOTS(w), step = slots * w, pitch = ISA_SLOTS(4) * w;
    const size_t bytes = in->n * w;
    const vec_t upper = v_set(w, -((int64_t)1 << 32));
    struct trickle next = start_trickle(x, in->ahead, in->across, bytes);
    for (size_t part = 0; part < ROW_PARTS(w); part++) {
        const char *lanes[ISA_SLOTS(4)];
        char *to = b.minima + part * step;
        point_at_lanes(w, x + (ptrdiff_t)(part * slots) * in->across, in->across, lanes);
        for (size_t at = 0, left = b.count; left; left--, to += pitch) {
            size_t end = at + b.length * w;
            vec_t kept[ISA_SLOTS(4)];
            if (end > bytes) at = bytes - round_up(bytes - at, step), end = bytes;
            trickle(&next, slots * step / 2);
            fold_step(w, is_float, o, extreme, lanes, at, true, kept, highest);
            while ((at += step) < end) {
                trickle(&next, slots * step / 2);
                fold_step(w, is_float, o, extreme, lanes, at, false, kept, highest);
            }
            vec_t row = extreme_of_each(w, o ? w : 4, extreme, kept);
            if (!o) row = v_xor(row, v_set(w, flip_for(w, extreme)));
            v_store(w, to, o || w == 4 ? row : v_and(row, upper));
        }
    }
}

/* The other half, which goes a share at a time, so that the memory works through the second round.
 */
V_INLINE struct rest rest_of_gang(size_t w, const struct lanes *in, const char *x) {
    const ptrdiff_t half = (ptrdiff_t)(ISA_SLOTS(4) / 2 * (size_t)in->across);
    const struct rest rest = {start_trickle(x, in->ahead + half, in->across, in->n * w), 0};
    return rest;
}

V_INLINE void fold_keys_as(size_t w, bool is_float, const struct order *o, const struct lanes *in,
                           const char *x, const struct blocks *b) {
    const struct v_order vo = spread_order(w, o);
    fold_blocks(w, is_float, &vo, LEAST, in, x, *b, NULL);
}

/* Writes loose keys, for the gang that starts at x. */
V_APART void fold_keys(const struct order *o, const struct lanes *in, const char *x,
                       const struct blocks *b) {
    BY_WIDE_FORMAT(o, fold_keys_as, in, x, b);
}

V_INLINE bool fold_by_sign_as(size_t w, const struct order *o, bool negative,
                              const struct lanes *in, const char *x, const struct blocks *b) {
    vec_t highest[2] = {v_set(w, 0), v_set(w, 0)};
    if (!o->flip && negative)
        fold_blocks(w, true, NULL, GREATEST_UNSIGNED, in, x, *b, NULL);
    else if (!o->flip)
        fold_blocks(w, true, NULL, LEAST, in, x, *b, NULL);
    else if (negative)
        fold_blocks(w, true, NULL, LEAST_UNSIGNED, in, x, *b, highest);
    else
        fold_blocks(w, true, NULL, GREATEST, in, x, *b, highest);
    /* An upper half cannot tell an infinity from a NaN. */
    const vec_t size = v_xor(v_max_unsigned(4, highest[0], highest[1]), v_set(w, int_min(w)));
    return o->offset < 0 || !v_any(v_less(w, v_set(w, infinity_bits(w, o) - w / 8), size));
}

/* Writes bets. Returns false if a NaN may come first and not show in them, as a negative one does.
 */
V_APART bool fold_by_sign(const struct order *o, bool negative, const struct lanes *in,
                          const char *x, const struct blocks *b) {
    return BY_KEY_WIDTH(o->width, fold_by_sign_as, o, negative, in, x, b);
}

#endif
