/* Reads a gang of lanes into slots, as rows of centred keys. core/slots.h explains those rows.
 *
 * A *centred* key is exact, like those of core/order.h: equal elements have equal keys. For an
 * integer the two are the same. For a float it is the bits of the magnitude, negated if the element
 * has the better sign, and all NaNs get one value beyond the infinities. For float32 with the
 * smallest first:
 *
 *     element   bits       exact key   centred key
 *     -1.5      bfc00000   bfc00000    c0400000
 *     -0.0      80000000   ff800000    00000000
 *     +0.0      00000000   ff800000    00000000
 *     +1.5      3fc00000   3f400001    3fc00000
 *     NaN       any        7f000002    7fc00000
 *
 * So the centred key of a round number, a zero, an infinity or a NaN always ends in zero bits,
 * which kernels/columns.h can give up without loss. It also takes two steps fewer to make. It must
 * never be compared with a threshold or with a key of another kind. */
#ifndef CTOPK_KERNELS_SLOTS_H
#define CTOPK_KERNELS_SLOTS_H

#include "keys.h"

/* How many vectors make a row of w-byte slots. */
#define ROW_PARTS(w) (ISA_SLOTS(4) / ISA_SLOTS(w))

struct v_centre {
    vec_t flip, offset;  /* for a float, the flip is of its sign alone */
    vec_t infinity, nan; /* the magnitude of an infinity, and the centred key of a NaN */
};

V_INLINE struct v_centre spread_centre(size_t w, const struct order *o) {
    const int64_t infinity = infinity_bits(w, o), nan = quiet_nan_bits(w, o);
    const struct v_centre c = {v_set(w, o->is_float ? o->flip & int_min(w) : o->flip),
                               v_set(w, o->offset), v_set(w, infinity),
                               v_set(w, o->offset > 0 ? -nan : nan)};
    return c;
}

V_INLINE vec_t centred_keys(size_t w, bool is_float, const struct v_centre *c, vec_t x) {
    if (!is_float) return w == 8 ? v_add(w, v_xor(x, c->flip), c->offset) : v_xor(x, c->flip);
    const vec_t size = v_and(x, v_set(w, int_max(w)));
    return v_choose(w, v_judge(w, c->infinity, size), c->nan,
                    v_with_sign(w, size, v_xor(x, c->flip)));
}

/* element_of() for a vector. */
V_INLINE vec_t elements_of(size_t w, bool is_float, const struct v_order *o, vec_t keys) {
    const vec_t flipped = is_float || w == 8 ? v_sub(w, keys, o->offset) : keys;
    return v_xor(flipped, is_float
                              ? v_by_sign(w, v_xor(flipped, o->flip), o->flip_negative, o->flip)
                              : o->flip);
}

V_INLINE void centre_rows_as(size_t w, bool is_float, const struct order *o, const char *loose,
                             size_t pitch, size_t count, char *keys) {
    const size_t row = ISA_SLOTS(4) * w;
    const struct v_order vo = spread_order(w, o);
    const struct v_centre c = spread_centre(w, o);
    for (size_t i = 0; i < count; i++, loose += pitch, keys += row) {
        if (pitch > row)
            prefetch_bytes(loose, (ptrdiff_t)(2 * LEADER_FIELDS * row), LEADER_FIELDS * row);
        UNROLL for (size_t at = 0; at < row; at += ISA_SLOTS(w) * w) v_store(
            w, keys + at,
            centred_keys(w, is_float, &c, elements_of(w, is_float, &vo, v_load(w, loose + at))));
    }
}

/* Converts `count` rows of loose keys, `pitch` bytes apart, to consecutive rows of centred keys.
 * Rows with gaps between them are those of kernels/leaders.h, so it then prefetches the leaders of
 * the gang after the next. */
V_KERNEL void centre_rows(const struct order *o, const char *loose, size_t pitch, size_t count,
                          char *keys) {
    BY_WIDE_FORMAT(o, centre_rows_as, loose, pitch, count, keys);
}

/* Are the lanes contiguous, and long enough to be transposed by transpose_rows()? */
V_INLINE bool transposes_lanes(size_t w, const struct lanes *in) {
    return in->along == (ptrdiff_t)w && in->n >= TRANSPOSED_ROWS;
}

/* Reads TRANSPOSED_ROWS elements, from index `row` on, of each of a vector's worth of contiguous
 * lanes, and transposes them into that many rows. */
V_INLINE void transpose_rows(size_t w, const char *x, ptrdiff_t across, size_t row, vec_t *rows) {
    UNROLL for (size_t i = 0; i < TRANSPOSED_ROWS; i += 16 / w)
        v_load_columns(w, x + (row + i) * w, across, rows + i);
}

V_INLINE void load_gang_as(size_t w, bool is_float, const struct order *o, struct lanes in,
                           const char *x, char *keys) {
    const size_t slots = ISA_SLOTS(w), pitch = ISA_SLOTS(4) * w;
    const struct v_centre c = spread_centre(w, o);
    struct trickle next = start_trickle(x, in.ahead, in.across, in.n * w);
    for (size_t part = 0; part < ROW_PARTS(w); part++) {
        const char *first = x + (ptrdiff_t)(part * slots) * in.across;
        char *to = keys + part * slots * w;
        if (!transposes_lanes(w, &in)) {
            for (size_t row = 0; row < in.n; row++, first += in.along) {
                const vec_t v =
                    in.across == (ptrdiff_t)w ? v_load(w, first) : v_gather(w, first, in.across);
                prefetch(first, in.ahead);
                v_store(w, to + row * pitch, centred_keys(w, is_float, &c, v));
            }
            continue;
        }
        /* The last rows overlap those before. */
        for (size_t end = TRANSPOSED_ROWS; end < in.n + TRANSPOSED_ROWS; end += TRANSPOSED_ROWS) {
            const size_t row = min_size(end, in.n) - TRANSPOSED_ROWS;
            vec_t rows[TRANSPOSED_ROWS];
            trickle(&next, TRANSPOSED_ROWS * slots * w);
            transpose_rows(w, first, in.across, row, rows);
            UNROLL for (size_t i = 0; i < TRANSPOSED_ROWS; i++)
                v_store(w, to + (row + i) * pitch, centred_keys(w, is_float, &c, rows[i]));
        }
    }
}

/* Writes n rows of centred keys for the gang of lanes that starts at x. The lanes may have any
 * layout: contiguous ones are transposed, adjacent ones loaded, and others gathered. */
V_APART void load_gang(const struct order *o, const struct lanes *in, const char *x, char *keys) {
    BY_WIDE_FORMAT(o, load_gang_as, *in, x, keys);
}

#endif
