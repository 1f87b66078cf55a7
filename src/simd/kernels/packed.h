/* Selection by branch-free insertion of packed words. Each slot follows one lane, as in
 * kernels/direct.h, which explains the insertion. But here the index takes the place of the key's
 * lowest bits, so a place in the *standings* costs one minimum and one maximum, and no selects.
 *
 * Words are in the true order unless the bits that were given up would have decided something. To
 * check that, the standings have k + 1 places. If the key's bits rise strictly from each place to
 * the next, the first k are in order, and everything else is worse than the k-th, because it is no
 * better than the extra place. Otherwise the lane is *in doubt*.
 *
 * For example, with 8-bit words, four elements and k = 2:
 *
 *     index   key         word
 *       0     010001 11   010001 00   second place
 *       1     000100 10   000100 01   first place
 *       2     010001 01   010001 10   the extra place
 *       3     100000 00   100000 11
 *
 * The second place and the extra one have the same bits of key, so the lane is in doubt, and indeed
 * index 2 should have been second. routes/insertion.h has such lanes ranked again by an exact
 * kernel.
 *
 * Keys of 1 or 2 bytes have free bits once they are widened. They are shifted left to make room,
 * and so give up nothing. */
#ifndef CTOPK_KERNELS_PACKED_H
#define CTOPK_KERNELS_PACKED_H

#include "keys.h"
#include "network.h"

/* The words for a vector of elements of one row. Keys that have free bits come as integers. */
V_INLINE vec_t packed_word(bool is_float, const struct v_order *o, const struct standings *s,
                           const char *at, vec_t index) {
    vec_t word = loose_keys(4, is_float, o, at);
    if (!is_float) word = v_shift_left(word, s->free_bits);
    return v_or(v_and(word, v_set(4, ~(int64_t)low_bits(s->index_bits))), index);
}

/* Enters the rows into the standings of `count` adjacent vectors of lanes, one or two. */
V_INLINE void pack_vectors(bool is_float, size_t k, size_t count, const struct v_order *o,
                           const struct standings *s, const struct runs *in, size_t lane,
                           size_t first) {
    const size_t slots = ISA_SLOTS(4), pitch = s->lanes * 4;
    const char *x = in->x + min_size(lane, in->length - slots) * 4;
    char *standings = s->keys + lane * 4;
    /* Up to five places and the extra one. A larger k goes to pack_eights(). */
    vec_t words[2][6], index = v_set(4, (int64_t)first);
    UNROLL for (size_t j = 0; j < count; j++) {
        UNROLL for (size_t i = 0; i <= k; i++) words[j][i] =
            first ? v_load(4, standings + i * pitch + j * slots * 4) : v_set(4, INT32_MAX);
    }
    for (size_t row = 0; row < in->count; row++, x += in->stride) {
        prefetch_bytes(x, in->ahead, count * slots * 4);
        UNROLL for (size_t j = 0; j < count; j++) {
            const vec_t word = packed_word(is_float, o, s, x + j * slots * 4, index);
            UNROLL for (size_t i = k; i > 0; i--) words[j][i] =
                v_min(4, words[j][i], v_max(4, word, words[j][i - 1]));
            words[j][0] = v_min(4, words[j][0], word);
        }
        index = v_add(4, index, v_set(4, 1));
    }
    UNROLL for (size_t j = 0; j < count; j++) {
        UNROLL for (size_t i = 0; i <= k; i++)
            v_store(4, standings + i * pitch + j * slots * 4, words[j][i]);
    }
}

V_INLINE void pack_rows_as(bool is_float, size_t k, const struct order *o, struct standings s,
                           struct runs in, size_t first) {
    const size_t slots = ISA_SLOTS(4);
    const struct v_order vo = spread_order(4, o);
    size_t lane = 0;
    /* Two at a time share the work of the loop, if their standings fit the registers. */
    for (; slots > 1 && k <= 3 && lane + 2 * slots <= in.length; lane += 2 * slots)
        pack_vectors(is_float, k, 2, &vo, &s, &in, lane, first);
    for (; lane < in.length; lane += slots) pack_vectors(is_float, k, 1, &vo, &s, &in, lane, first);
}

/* A bitonic merge of 8 sorted rows of words with 8 sorted places. The lesser half goes to the
 * places, in order, and the greater half stays in `v`, as a bitonic run. */
V_INLINE void merge_eight(vec_t *v, char *places, size_t pitch) {
    vec_t kept[8];
    UNROLL for (size_t i = 0; i < 8; i++) {
        kept[i] = v_load(4, places + i * pitch);
        exchange(4, &kept[i], &v[7 - i]);
    }
    merge_registers(4, kept, 8);
    UNROLL for (size_t i = 0; i < 8; i++) v_store(4, places + i * pitch, kept[i]);
}

V_INLINE void load_eight(bool is_float, const struct v_order *o, const struct standings *s,
                         const struct runs *in, const char *x, vec_t index, vec_t *v) {
    UNROLL for (size_t i = 0; i < 8; i++, x += in->stride) {
        prefetch(x, in->ahead);
        v[i] = packed_word(is_float, o, s, x, index);
        index = v_add(4, index, v_set(4, 1));
    }
}

/* Insertion takes two steps for each word and place. From six places on, it is cheaper to sort 8
 * rows of words in registers, and merge them into each 8 places in turn, with the losers going on
 * to the next. `places` is k rounded up to a multiple of 8. If that is more than k, the extra place
 * is among them. If not, it is one more row, with the least word that has fallen off the end. */
V_INLINE void pack_eights(bool is_float, size_t places, const struct order *o, struct standings s,
                          struct runs in, size_t first) {
    const size_t slots = ISA_SLOTS(4), last = in.length - slots, pitch = s.lanes * 4;
    const struct v_order vo = spread_order(4, o);
    const vec_t worst = v_set(4, INT32_MAX), one = v_set(4, 1);
    for (size_t lane = 0; lane < in.length; lane += slots) {
        const char *x = in.x + min_size(lane, last) * 4;
        char *standings = s.keys + lane * 4, *extra = standings + places * pitch;
        vec_t index = v_set(4, (int64_t)first);
        if (!first) v_store(4, extra, worst);
        for (size_t row = 0; row < in.count; row += 8) {
            vec_t v[8];
            if (row + 8 <= in.count) {
                if (is_float)
                    load_eight(true, &vo, &s, &in, x, index, v);
                else
                    load_eight(false, &vo, &s, &in, x, index, v);
                x += 8 * in.stride;
                index = v_add(4, index, v_set(4, 8));
            } else {
                int32_t rest[8][MAX_SLOTS];
                for (size_t i = 0; i < 8; i++) v_store(4, rest[i], worst);
                for (size_t i = 0; row + i < in.count; i++, x += in.stride) {
                    prefetch(x, in.ahead);
                    v_store(4, rest[i], packed_word(is_float, &vo, &s, x, index));
                    index = v_add(4, index, one);
                }
                UNROLL for (size_t i = 0; i < 8; i++) v[i] = v_load(4, rest[i]);
            }
            sort_registers(4, v);
            const size_t filled = min_size(first + row, places);
            for (size_t place = 0; place < filled; place += 8) {
                merge_eight(v, standings + place * pitch, pitch);
                if (place + 8 < places) merge_registers(4, v, 8);
            }
            if (filled < places) {
                UNROLL for (size_t i = 0; i < 8; i++)
                    v_store(4, standings + (filled + i) * pitch, v[i]);
            } else if (s.k == places) {
                UNROLL for (size_t i = 1; i < 8; i++) v[0] = v_min(4, v[0], v[i]);
                v_store(4, extra, v_min(4, v[0], v_load(4, extra)));
            }
        }
    }
}

V_INLINE void pack_rows_by_k(bool is_float, const struct order *o, struct standings s,
                             struct runs in, size_t first) {
    switch (s.k) {
    case 2: pack_rows_as(is_float, 2, o, s, in, first); break;
    case 3: pack_rows_as(is_float, 3, o, s, in, first); break;
    case 4: pack_rows_as(is_float, 4, o, s, in, first); break;
    default: pack_rows_as(is_float, 5, o, s, in, first); break;
    }
}

/* Enters rows into the standings, which are k + 1 rows of s->keys, with room for k + 8. Each run of
 * `in` is a row of 4-byte elements, at least a vector long, and they have the indices from `first`
 * on. That must be a multiple of 8, and zero starts the standings anew. The last vector of a row
 * overlaps the one before, but has standings of its own. */
V_KERNEL void pack_rows(const struct order *o, const struct standings *s, const struct runs *in,
                        size_t first) {
    ASSERT((s->k > 1 || !o->is_float) && first % 8 == 0 && in->length >= ISA_SLOTS(4));
    if (s->k > 8)
        pack_eights(o->is_float, round_up(s->k, 8), o, *s, *in, first);
    else if (s->k > 5)
        pack_eights(o->is_float, 8, o, *s, *in, first);
    else if (WIDTHS & 3 && s->k == 1) /* only narrow keys come */
        pack_rows_as(false, 1, o, *s, *in, first);
    else if (o->is_float)
        pack_rows_by_k(true, o, *s, *in, first);
    else
        pack_rows_by_k(false, o, *s, *in, first);
}

/* Writes k rows of indices to s->indices, for `length` lanes. It lists in `doubts` the first lane
 * of each vector that has a lane in doubt, among the first `real` lanes, and returns their number.
 *
 * Two neighbouring places are beyond doubt if the worst key that the first could stand for, `high`,
 * is better than the best that the second could, `low`. For floats those are made exact, since two
 * zeros or two NaNs can differ in their top bits and still tie. */
V_KERNEL size_t unpack_standings(const struct order *o, const struct standings *given,
                                 size_t length, size_t real, uint32_t *doubts) {
    const struct standings s = *given;
    const size_t slots = ISA_SLOTS(4);
    const struct v_order vo = spread_order(4, o);
    const vec_t index_bits = v_set(4, (int64_t)low_bits(s.index_bits)),
                key_bits = v_xor(index_bits, v_set(4, -1));
    const bool is_float = o->is_float;
    size_t count = 0;
    for (size_t lane = 0; lane < length; lane += slots) {
        const size_t start = min_size(lane, length - slots);
        vec_t sure = v_set(4, -1), word = v_load(4, s.keys + lane * 4);
        for (size_t i = 0; i < s.k; i++) {
            const vec_t next = v_load(4, s.keys + ((i + 1) * s.lanes + lane) * 4);
            v_store(4, s.indices + (i * s.lanes + start) * 4, v_and(word, index_bits));
            vec_t high = v_or(word, index_bits), low = v_and(next, key_bits);
            if (is_float) {
                high = exact_keys(4, true, &vo, high);
                low = exact_keys(4, true, &vo, low);
            }
            sure = v_and(sure, v_less(4, high, low));
            word = next;
        }
        doubts[count] = (uint32_t)start;
        count += start < real && (~v_bits(4, sure) & low_bits(min_size(slots, real - start))) != 0;
    }
    return count;
}

#endif
