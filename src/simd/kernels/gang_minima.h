/* The start of the first round of kernels/tournament.h. It finds the minimum of each block of a
 * gang of contiguous lanes, and writes a row of them for each block.
 *
 * Each lane is read along its length with whole vectors, so a block leaves a vector of minima for
 * each lane. extreme_of_each() then reduces all of those together to one row.
 *
 * The minima are loose keys, or else *flipped bits*, which take less than half the work. Those are
 * a float's bits with the flip of one chosen sign, whichever sign it has, and with no offset. Of a
 * double only the upper half counts, and the lower half is written as zero. bet_on_sign() in
 * kernels/argmin.h shows how flipped bits rank the floats, and win_by_sign() in
 * kernels/tournament.h checks whether they were good enough for a gang. */
#ifndef CTOPK_KERNELS_GANG_MINIMA_H
#define CTOPK_KERNELS_GANG_MINIMA_H

#include "argmin.h"
#include "slots.h"

/* Returns a vector whose slot i is the extreme of all the slots of vs[i], and overwrites `vs`. It
 * is a transpose that reduces as it goes: each level combines the vectors in pairs, so 8 vectors
 * take 4 + 2 + 1 steps, where reducing each by itself would take 3 apiece. It moves w-byte slots,
 * but compares `by` bytes at a time. */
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

/* Folds the vector at byte `at` of each lane into that lane's entry of `kept`, or starts the entry
 * if `fresh`. It compares the keys of `o`, or if that is NULL the bits, in 4-byte slots. Unless
 * `highest` is NULL, its two vectors are raised to the greatest unsigned bits. */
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

/* Writes a row of minima for each of b.count blocks. A last block that is not whole, which only k =
 * 1 has, starts up to a vector early so as to end with the lane. Meanwhile it prefetches the first
 * half of a later gang. */
V_INLINE void fold_blocks(size_t w, bool is_float, const struct v_order *o, enum extreme extreme,
                          const struct lanes *in, const char *x, struct blocks b, vec_t *highest) {
    const size_t slots = ISA_SLOTS(w), step = slots * w, pitch = ISA_SLOTS(4) * w;
    const size_t bytes = in->n * w;
    const vec_t upper = v_set(w, -((int64_t)1 << 32));
    struct trickle next = start_trickle(x, in->ahead, in->across, bytes);
    for (size_t part = 0; part < ROW_PARTS(w); part++) {
        const char *lanes[ISA_SLOTS(4)];
        char *to = b.minima + part * step;
        UNROLL for (size_t i = 0; i < slots; i++) lanes[i] =
            x + (ptrdiff_t)(part * slots + i) * in->across;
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

/* The other half of that later gang. The second round prefetches it a share at a time, so that the
 * memory is busy during both rounds. */
V_INLINE struct paced_trickle rest_of_gang(size_t w, const struct lanes *in, const char *x) {
    const ptrdiff_t half = (ptrdiff_t)(ISA_SLOTS(4) / 2 * (size_t)in->across);
    const struct paced_trickle rest = {start_trickle(x, in->ahead + half, in->across, in->n * w),
                                       0};
    return rest;
}

V_INLINE void fold_keys_as(size_t w, bool is_float, const struct order *o, const struct lanes *in,
                           const char *x, const struct blocks *b) {
    const struct v_order vo = spread_order(w, o);
    fold_blocks(w, is_float, &vo, LEAST, in, x, *b, NULL);
}

/* Writes the minima as loose keys, for the gang that starts at x. */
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
    /* With its sign bit flipped, a negative NaN is above infinity. The upper half of a double
     * cannot tell the two apart, so w / 8 lowers the limit to count a negative infinity too. */
    const vec_t size = v_xor(v_max_unsigned(4, highest[0], highest[1]), v_set(w, int_min(w)));
    return o->offset < 0 ||
           !v_any(v_less(w, v_set(w, infinity_bits(w, o) - (int64_t)(w / 8)), size));
}

/* Writes the minima as the flipped bits of the given sign. Returns false if NaN comes first and the
 * gang may have a negative one, which would not show in the minima. */
V_APART bool fold_by_sign(const struct order *o, bool negative, const struct lanes *in,
                          const char *x, const struct blocks *b) {
    return BY_KEY_WIDTH(o->width, fold_by_sign_as, o, negative, in, x, b);
}

#endif
