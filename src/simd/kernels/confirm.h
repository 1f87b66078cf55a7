/* Checks a result of kernels/packed.h that is in doubt, which costs far less than finding it again.
 * Most doubts are true ties, which the index in a word's low bits has already put in order.
 *
 * Rank the elements by exact key and then by index. The k chosen ones are the best k, in order, if:
 *
 * 1. Each comes strictly before the next. They are then k different elements, and none of them
 *    comes after the last.
 * 2. Exactly n - k elements of the lane come after the last. Only k do not, so those are the
 *    chosen.
 *
 * The second takes one pass that counts. For example, take the keys 5 3 5 5 and k = 2. The choice
 * of the indices 1 and 0 is confirmed, because two elements come after index 0. The choice of 1 and
 * 2 is in order as well, but only one element comes after index 2, so it fails. */
#ifndef CTOPK_KERNELS_CONFIRM_H
#define CTOPK_KERNELS_CONFIRM_H

#include "keys.h"

/* Which lanes of a vector have their chosen elements in order? */
V_INLINE vec_t chosen_in_order(bool is_float, const struct v_order *o, const struct standings *s,
                               size_t lane) {
    vec_t sure = v_set(4, -1), key = v_set(4, INT32_MIN), index = v_set(4, -1);
    for (size_t at = lane * 4; at < s->k * s->lanes * 4; at += s->lanes * 4) {
        const vec_t next = exact_keys(4, is_float, o, loose_keys(4, is_float, o, s->keys + at));
        const vec_t next_index = v_load(4, s->indices + at);
        sure = v_and(sure, v_or(v_less(4, key, next),
                                v_and(v_equal(4, key, next), v_less(4, index, next_index))));
        key = next;
        index = next_index;
    }
    /* The count needs a threshold that admits only keys better than the k-th. There is none if the
     * k-th is the floor, so such a lane fails. */
    return v_and(sure, v_less(4, o->floor, key));
}

V_INLINE size_t confirm_rows_as(bool is_float, const struct order *o, struct standings s,
                                struct runs in, size_t first, size_t n, uint32_t *doubts) {
    const size_t slots = ISA_SLOTS(4), last_row = (s.k - 1) * s.lanes * 4;
    const struct v_order vo = spread_order(4, o);
    const vec_t one = v_set(4, 1);
    size_t count = 0;
    for (size_t lane = 0; lane < in.length; lane += slots) {
        const size_t start = min_size(lane, in.length - slots);
        const char *x = in.x + start * 4;
        char *tally = s.keys + (s.k * s.lanes + lane) * 4;
        const vec_t kth = exact_keys(4, is_float, &vo,
                                     loose_keys(4, is_float, &vo, s.keys + last_row + start * 4));
        const vec_t kth_index = v_load(4, s.indices + last_row + start * 4),
                    better = v_sub(4, kth, one);
        /* As threshold_through(). */
        vec_t as_good = is_float ? v_sub(4, kth, v_equal(4, kth, v_sub(4, vo.offset, one))) : kth;
        as_good = v_select(v_less(4, kth, vo.ceiling), as_good, v_set(4, INT32_MAX));
        vec_t after = first ? v_load(4, tally) : v_set(4, 0), index = v_set(4, (int64_t)first);
        for (size_t row = 0; row < in.count; row++, x += in.stride) {
            /* Up to the k-th's own index, an element comes after it only by being worse. Beyond
             * that index, a tie does too. */
            const vec_t threshold = v_select(v_less(4, kth_index, index), better, as_good);
            after = v_sub(4, after, v_less(4, threshold, loose_keys(4, is_float, &vo, x)));
            index = v_add(4, index, one);
        }
        v_store(4, tally, after);
        if (first + in.count < n) continue;
        doubts[count] = (uint32_t)start;
        count += !v_all(v_and(chosen_in_order(is_float, &vo, &s, start),
                              v_equal(4, after, v_set(4, (int64_t)(n - s.k)))));
    }
    return count;
}

/* Takes the n rows in one or more calls, as pack_rows() does. The result to check is in s->indices,
 * and the elements that it names are in k rows of s->keys, whose next row keeps the counts between
 * calls. The call with the last row lists the first lane of each vector that fails, and returns
 * their number. */
V_KERNEL size_t confirm_rows(const struct order *o, const struct standings *s,
                             const struct runs *in, size_t first, size_t n, uint32_t *doubts) {
    ASSERT(o->width == 4 && in->length >= ISA_SLOTS(4));
    return o->is_float ? confirm_rows_as(true, o, *s, *in, first, n, doubts)
                       : confirm_rows_as(false, o, *s, *in, first, n, doubts);
}

#endif
