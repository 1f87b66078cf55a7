/* What sampling does to an array of keys: it finds the best, sums their weights, and takes out
 * those in a range. It is all integer arithmetic, so every back end gets the same bits. The arrays
 * need RECORD_SLACK.
 *
 * core/scale.h lists the steps from a key to its weight, and make_scale() in sampling/weights.h
 * derives the constants. The examples here continue that one: float32 at temperature 1, with a best
 * logit of 10 and a unit of 2^-23. */
#ifndef CTOPK_KERNELS_WEIGH_H
#define CTOPK_KERNELS_WEIGH_H

#include "filter.h"
#include "introselect.h"

/* The negated logits of a vector of keys, in units. A positive logit is negated by taking the
 * complement, as its key was, which is off by one unit at most.
 *
 * The logit 8 has the biased exponent 130 and a fraction of zero. Lifting it and setting the
 * leading bit gives 2^31, and the shift down by 135 - 130 leaves 2^26, which is 8 in units. The
 * result is the complement of that, -67108865. */
V_INLINE vec_t fixed_logits(size_t w, bool usual, const struct scale *s, vec_t keys) {
    const vec_t zero = v_set(w, 0), centred = v_sub(w, keys, v_set(w, s->offset));
    const vec_t positive = v_less(w, centred, zero), bits = v_xor(centred, positive);
    vec_t exponents = v_shift_right(w, bits, s->fraction_bits),
          leading_bit = v_set(w, s->leading_bit);
    if (!usual) {
        /* A subnormal has no leading bit, and counts as having the exponent 1. */
        const vec_t subnormal = v_equal(w, zero, exponents);
        leading_bit = v_xor(leading_bit, v_and(leading_bit, subnormal));
        exponents = v_sub(w, exponents, subnormal);
    }
    const vec_t lifted = v_or(v_shift_each_left(w, bits, v_set(w, s->lift)), leading_bit);
    const vec_t down = v_sub(w, v_set(w, s->exponent), exponents);
    return v_xor(v_shift_each_right(w, lifted, down), positive);
}

/* The depths of as many keys as a vector has 4-byte slots. A key beyond the horizon must weigh
 * nothing. A usual scale clamps it to the horizon, and any other gives it the depth 2^31 - 1, which
 * is more than 255 halvings. */
V_INLINE vec_t depths_of(size_t w, bool usual, const struct scale *s, const char *keys) {
    const vec_t horizon = v_set(w, s->horizon), origin = v_set(4, s->origin);
    if (usual)
        return v_sub(4, fixed_logits(4, true, s, v_min(4, v_load_once(4, keys), horizon)), origin);
    vec_t logits[2], beyond[2];
    UNROLL for (size_t j = 0; j < ISA_SLOTS(4) / ISA_SLOTS(w); j++) {
        const vec_t v = v_load(w, keys + j * ISA_SLOTS(w) * w);
        logits[j] = fixed_logits(w, false, s, v);
        beyond[j] = v_less(w, horizon, v);
    }
    const vec_t depths = v_sub(4, w == 4 ? logits[0] : v_narrow(logits), origin);
    return v_and(v_or(depths, w == 4 ? beyond[0] : v_narrow(beyond)), v_set(4, INT32_MAX));
}

/* About 2^(32 - f), where the low 18 bits of each slot are the fraction f, from 0 up to 1. The top
 * 3 of those choose one of eight parabolas, and the other 15 are its argument r:
 *
 *     start - slope * r + bend * (r^2 / 2^16)
 *
 * The parabolas follow 0.99999 times the curve, so that the value at f = 0 fits 32 bits. That
 * factor is the same for all weights, and cancels. Each is the parabola with integer terms that
 * strays least from its eighth, and the relative error is below 6e-6. A change to any of these
 * numbers changes the tokens that users get. */
V_INLINE vec_t falling_powers(vec_t logs) {
    static const uint32_t starts[8] = {4294902625, 3938449956, 3611571768, 3311820769,
                                       3036956559, 2784898417, 2553768368, 2341814347};
    static const uint32_t slopes[8] = {11348, 10407, 9543, 8750, 8025, 7358, 6748, 6188};
    static const uint32_t bends[8] = {941, 864, 792, 725, 667, 610, 560, 514};
    const vec_t eighth = v_shift_right(4, logs, 15), rest = v_and(logs, v_set(4, 0x7fff));
    const vec_t square = v_multiply_short_high(rest, rest);
    const vec_t line =
        v_sub(4, v_lookup(starts, eighth), v_multiply_short(v_lookup(slopes, eighth), rest));
    return v_add(4, line, v_multiply_short(v_lookup(bends, eighth), square));
}

/* Adds the weights of a vector of depths to sums of 8 bytes. The fraction of the halvings gives a
 * power, which goes into the upper half of 8 bytes and is shifted down by the whole halvings. From
 * 64 on, that leaves zero.
 *
 * The logit 8 has 23.88539 halvings. Its fraction gives 2325022505, and that times 2^32, shifted
 * down by 23, is its weight of 1190411522560. */
V_INLINE vec_t add_weights(vec_t sums, vec_t depths, vec_t rate) {
    vec_t logs[2];
    UNROLL for (size_t j = 0; j < ISA_SLOTS(4) / ISA_SLOTS(8); j++) logs[j] =
        v_multiply_wide(depths, rate, j);
    const vec_t powers = falling_powers(v_uppers(logs));
    UNROLL for (size_t j = 0; j < ISA_SLOTS(4) / ISA_SLOTS(8); j++) {
        const vec_t whole = v_shift_right(8, logs[j], LOG2_BITS);
        sums = v_add(8, sums, v_shift_each_right(8, v_as_uppers(powers, j), whole));
    }
    return sums;
}

V_INLINE uint64_t sum_weights_as(size_t w, bool usual, struct scale s, const char *keys,
                                 size_t count) {
    const vec_t rate = v_set(4, s.rate);
    vec_t sums = v_set(8, 0);
    /* Depths and weights have a loop each, because as one loop the steps would be too long a chain
     * for the CPU to overlap well. A block of depths takes 1 KiB, and stays in the L1 cache. */
    enum { BLOCK = 256 };
    uint32_t depths[BLOCK];
    for (size_t first = 0; first < count; first += BLOCK) {
        const size_t some = min_size(BLOCK, count - first);
        UNROLL_FOUR for (size_t i = 0; i < some; i += ISA_SLOTS(4))
            v_store(4, depths + i, depths_of(w, usual, &s, keys + (first + i) * w));
        UNROLL_FOUR for (size_t i = 0; i < some; i += ISA_SLOTS(4)) sums =
            add_weights(sums, v_load(4, depths + i), rate);
    }
    UNROLL for (size_t d = 1; d < ISA_SLOTS(8); d *= 2) sums = v_add(8, sums, v_swap(8, sums, d));
    return (uint64_t)v_first(8, sums);
}

/* The sum of the keys' weights. It fills up their last vector, in the slack, with keys that weigh
 * nothing. */
V_KERNEL uint64_t sum_weights(const struct scale *s, char *keys, size_t count) {
    if (IS_WIDTH(KEY_WIDTHS, s->key_width, 8)) {
        for (size_t i = count; i % ISA_SLOTS(4); i++) store_int(8, keys + i * 8, INT64_MAX);
        return sum_weights_as(8, false, *s, keys, count);
    }
    if (count % ISA_SLOTS(4)) v_store(4, keys + count * 4, v_set(4, INT32_MAX));
    return s->usual ? sum_weights_as(4, true, *s, keys, count)
                    : sum_weights_as(4, false, *s, keys, count);
}

/* The least of one key or more. find_range() needs MOST_COUNTED keys, so fewer are padded in the
 * slack with copies of the first. */
V_KERNEL int64_t least_of_keys(size_t w, char *keys, size_t count) {
    const int64_t first = BY_KEY_WIDTH(w, load_int, keys);
    for (size_t i = count; i < MOST_COUNTED; i++) BY_KEY_WIDTH(w, store_int, keys + i * w, first);
    return find_range(w, keys, max_size(count, MOST_COUNTED)).low;
}

V_INLINE int64_t load_logits_as(size_t w, const struct order *o, struct runs in, char *keys) {
    const size_t slots = ISA_SLOTS(w), step = min_size(4 * slots, STRIP);
    const struct v_order vo = spread_order(w, o);
    vec_t least = v_set(w, int_max(w));
    for (size_t i = 0; i < in.length; i += step) {
        const size_t at = min_size(i, in.length - step); /* the last step overlaps the one before */
        prefetch_bytes(in.x + at * w, in.ahead, step * w);
        UNROLL for (size_t j = 0; j < step; j += slots) {
            const vec_t loose = loose_keys(w, true, &vo, in.x + (at + j) * w);
            /* The two zeros get the same key: a mask counts as -1. */
            const vec_t exact = v_add(w, loose, v_equal(w, loose, vo.offset));
            v_store_wide(w, keys + (at + j) * max_size(w, 4), exact);
            least = v_min(w, least, exact);
        }
    }
    return v_first(w, spread_least(w, least));
}

/* Does the work of map_keys() and least_of_keys() in one pass, over one run of at least STRIP
 * elements. NaNs keep their loose keys, which is enough to show that the lane has one. */
V_KERNEL int64_t load_logits(const struct order *o, const struct runs *in, char *keys) {
    ASSERT(o->is_float && in->count == 1 && in->length >= STRIP);
    return BY_FLOAT_WIDTH(o->width, load_logits_as, o, *in, keys);
}

V_INLINE size_t list_between_as(size_t w, const char *keys, size_t count, struct key_range range,
                                uint32_t *found) {
    /* Adding `shift` moves the range to the bottom of the signed integers. Keys below the range
     * wrap round to the top, so one comparison tests both ends. */
    const vec_t shift = v_set(w, (int64_t)((uint64_t)int_min(w) - (uint64_t)range.low));
    struct v_predicate p = {.shift = shift, .limit = v_add(w, v_set(w, range.high), shift)};
    size_t listed = 0;
    for (size_t i = 0; i < count; i += STRIP) {
        const uint64_t outside = mark_strip(w, TEST_SHIFTED, &p, keys + i * w);
        listed += list_bits(~outside & low_bits(count - i), (uint32_t)i, found + listed);
    }
    return listed;
}

/* Lists the positions of the keys in a range, and returns how many there are. */
V_KERNEL size_t list_between(size_t w, const char *keys, size_t count, struct key_range range,
                             uint32_t *found) {
    return BY_KEY_WIDTH(w, list_between_as, keys, count, range, found);
}

/* Copies the keys that are strictly below the pivot, or above it, and returns how many. */
V_KERNEL size_t copy_side(size_t w, const char *keys, size_t count, int64_t pivot, bool above,
                          char *out) {
    return IS_WIDTH(KEY_WIDTHS, w, 8) ? keep_side(8, keys, count, v_set(8, pivot), above, out)
                                      : keep_side(4, keys, count, v_set(4, pivot), above, out);
}

#endif
