/* The long sort that borrows its index output. One pass scatters each record there as a *pair* of
 * its index and 4 bytes of its key. Each bucket is then sorted in the cache, and its results
 * overwrite the lines that were just read.
 *
 * A pair holds all of a 4-byte key. Of an 8-byte one it holds the *residue*: the 32 bits that
 * follow those which chose its bin. Its index must then be its position, to find the whole key by.
 */
#ifndef CTOPK_KERNELS_PAIRS_H
#define CTOPK_KERNELS_PAIRS_H

#include "words.h"

/* The residues of a vector's worth of 8-byte keys, with their sign bits flipped. Outside the gaps a
 * mark is its distance less a constant, so the bits that the distance gave up can follow it. */
V_INLINE vec_t residues(const struct radix *radix, const char *keys, vec_t distance,
                        vec_t normalized) {
    vec_t parts[2], squeezed = v_set(4, 0);
    const vec_t up = v_set(8, 64 - radix->down);
    UNROLL for (size_t j = 0; j < ISA_SLOTS(4) / ISA_SLOTS(8); j++) {
        const vec_t whole =
            v_sub(8, v_load_once(8, keys + j * ISA_SLOTS(8) * 8), v_set(8, radix->low));
        parts[j] = v_shift_right(8, v_shift_each_left(8, whole, up), 32);
    }
    UNROLL for (size_t i = 0; i < 2; i++) {
        if (!radix->gaps[i].squeeze) break;
        const vec_t in_gap = v_sub(4, distance, v_set(4, radix->gaps[i].low));
        const vec_t length = v_set(4, gap_length(radix->gaps[i]));
        squeezed = v_or(squeezed, v_equal(4, v_min_unsigned(4, in_gap, length), in_gap));
    }
    const vec_t rest = v_shift_each_right(
        4, v_narrow(parts), v_or(v_set(4, radix->shift), v_and(squeezed, v_set(4, 32))));
    return v_xor(v_or(v_shift_each_left(4, normalized, v_set(4, 32 - radix->shift)), rest),
                 v_set(4, INT32_MIN));
}

V_INLINE void scatter_pairs_as(size_t w, struct radix radix, uint32_t *next, struct records from,
                               size_t begin, char *to) {
    const size_t slots = ISA_SLOTS(4);
    const vec_t low = v_set(w, radix.low);
    uint32_t bins[SORT_BATCH + KEY_SLOTS], pairs[SORT_BATCH + KEY_SLOTS][2];
    for (size_t first = begin, batch; first < from.count; first += batch) {
        batch = next_batch(from.count - first);
        for (size_t done = 0; done < batch; done += slots) {
            const size_t i = min_size(done, batch - slots);
            const char *keys = from.keys + (first + i) * w;
            const vec_t distance = distances(w, keys, low, radix.down);
            const vec_t normalized = normalize_vector(distance, radix.gaps[0], radix.gaps[1]);
            vec_t two[2];
            prefetch(keys, SORT_AHEAD);
            v_zip(4,
                  from.indices ? v_load(4, from.indices + first + i)
                               : v_add(4, v_iota(4), v_set(4, (int64_t)(first + i))),
                  w == 4 ? v_load(4, keys) : residues(&radix, keys, distance, normalized), two);
            v_store(4, bins + i, v_shift_right(4, normalized, radix.shift));
            v_store(4, pairs[i], two[0]);
            v_store(4, (uint32_t *)pairs + 2 * i + slots, two[1]);
        }
        UNROLL for (size_t i = 0; i < batch; i++)
            append_to_stream(8, to + (size_t)next[bins[i]]++ * 8, load_int(8, pairs[i]));
    }
}

/* Scatters records [begin, from.count), at least KEY_SLOTS. NULL from.indices stands for positions.
 */
V_KERNEL void scatter_pairs(size_t w, const struct radix *radix, uint32_t *next,
                            struct records from, size_t begin, char *to) {
    BY_KEY_WIDTH(w, scatter_pairs_as, *radix, next, from, begin, to);
}

/* How the 4-byte keys of a bucket become the key bits of words: (key - base) << shift. */
struct wording {
    uint32_t base, position_mask;
    unsigned shift;
};

/* Takes pairs apart again, holds each index to `last`, and makes their words. */
V_INLINE void part_pairs(const char *pairs, uint32_t last, struct records to, struct wording by,
                         uint32_t *words) {
    const size_t slots = ISA_SLOTS(4);
    const vec_t base = v_set(4, by.base), key_bits = v_set(4, ~by.position_mask);
    vec_t positions = v_add(4, v_iota(4), v_set(4, INT32_MIN));
    size_t i = 0;
    for (; i + slots <= to.count; i += slots) {
        const vec_t a = v_load(4, pairs + i * 8), b = v_load(4, pairs + i * 8 + slots * 4);
        const vec_t keys = v_odds(a, b);
        if (!words) prefetch(pairs + i * 8, SORT_AHEAD);
        v_store(4, to.keys + i * 4, keys);
        v_store(4, to.indices + i, v_min_unsigned(4, v_evens(4, a, b), v_set(4, last)));
        if (words)
            v_store(
                4, words + i,
                v_xor(v_and(v_shift_left(v_sub(4, keys, base), by.shift), key_bits), positions));
        positions = v_add(4, positions, v_set(4, (int64_t)slots));
    }
    for (; i < to.count; i++) {
        const uint32_t index = (uint32_t)load_int(4, pairs + i * 8);
        const uint32_t key = (uint32_t)load_int(4, pairs + i * 8 + 4);
        put_record(4, &to, i, key, index < last ? index : last);
        if (words)
            words[i] = ((key - by.base) << by.shift & ~by.position_mask) ^ (uint32_t)i ^ 1u << 31;
    }
}

/* Sorts a bucket whose words need no scale of their own, and delivers it. Unless `whole` is NULL,
 * it has the keys to settle them by. */
V_INLINE void sort_bucket_words(const struct sorter *s, struct records bucket, const char *whole,
                                uint32_t position_mask, uint32_t *sorted, char *output) {
    const struct word_keys keys = {whole, bucket.indices, position_mask};
    const size_t count = bucket.count;
    if (count <= INSERTED_WORDS) {
        insert_words(8, keys, (uint32_t *)memcpy(sorted, s->work, count * sizeof *sorted), count);
    } else {
        const struct ahead next = {(uintptr_t)output + count * 8 + SORT_AHEAD, count * 8};
        sort_words(s->work, count, sorted, 2 * NETWORK_MOST, next);
        if (whole) settle_words(8, &keys, sorted, count, s->work);
    }
    if (!s->sink->loan_is_all) {
        deliver_words(4, s, bucket, false, sorted, count, position_mask);
        return;
    }
    UNROLL for (size_t i = 0; i < count; i++)
        store_int(8, output + i * 8, bucket.indices[sorted[i] & position_mask]);
}

#endif
