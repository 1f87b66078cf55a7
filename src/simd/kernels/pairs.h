/* The long sort that borrows the caller's index output, which has 8 bytes for each record (the loan
 * of core/sorter.h). One pass scatters each record there as a *pair*: its index, and then 4 bytes
 * of its key. That is one stream of writes for each bucket, where a plain split has two. A bucket
 * lies just where its results belong, so once it has been sorted in the cache, they overwrite the
 * lines that were just read. sort_pairs() in sort.h goes through the buckets.
 *
 * A pair holds all of a 4-byte key. Of an 8-byte key it holds the *residue*: the 32 bits that
 * follow those which chose its bin. Its index must then be its position, so that the whole key can
 * be found when words are settled. */
#ifndef CTOPK_KERNELS_PAIRS_H
#define CTOPK_KERNELS_PAIRS_H

#include "words.h"

/* The residues of as many 8-byte keys as a vector has 4-byte slots, with their sign bits flipped:
 *
 *     [ the low `shift` bits of the normalized key | the top of the `down` bits that were dropped ]
 *
 * Outside the gaps, a normalized key is its distance less a constant, so the dropped bits continue
 * it. Inside a gap they do not, as bits above them have been squeezed out, and they could put keys
 * in the wrong order. There a shift by 32 or more clears them. */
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
    uint32_t bins[SORT_BATCH + MAX_SLOTS], pairs[SORT_BATCH + MAX_SLOTS][2];
    for (size_t first = begin, batch; first < from.count; first += batch) {
        batch = next_batch(from.count - first);
        for (size_t done = 0; done < batch; done += slots) {
            const size_t i = min_size(done, batch - slots);
            const char *keys = from.keys + (first + i) * w;
            const vec_t distance = distances(w, keys, low, radix.down);
            const vec_t normalized = normalize_vector(distance, radix.gaps[0], radix.gaps[1]);
            vec_t two[2];
            prefetch_bytes(keys, SORT_AHEAD, slots * w);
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

/* Scatters records [begin, from.count), at least MAX_SLOTS, as pairs. `next` has the first free
 * place of each bin, and advances. If from.indices is NULL, the indices are positions. */
V_KERNEL void scatter_pairs(size_t w, const struct radix *radix, uint32_t *next,
                            struct records from, size_t begin, char *to) {
    BY_KEY_WIDTH(w, scatter_pairs_as, *radix, next, from, begin, to);
}

/* How the 4-byte keys of a bucket become the key bits of words: (key - base) << shift. */
struct word_format {
    uint32_t base, position_mask;
    unsigned shift;
};

/* Takes pairs apart into records with 4-byte keys, and makes their words unless `words` is NULL.
 * The pairs come from the caller's memory, so each index is clamped to `last` before anything is
 * read by it. */
V_INLINE void unpack_pairs(const char *pairs, uint32_t last, struct records to,
                           struct word_format by, uint32_t *words) {
    const size_t slots = ISA_SLOTS(4);
    const vec_t base = v_set(4, by.base), key_bits = v_set(4, ~by.position_mask);
    vec_t positions = v_add(4, v_iota(4), v_set(4, INT32_MIN));
    size_t i = 0;
    for (; i + slots <= to.count; i += slots) {
        const vec_t a = v_load(4, pairs + i * 8), b = v_load(4, pairs + i * 8 + slots * 4);
        const vec_t keys = v_odds(a, b);
        if (!words) prefetch_bytes(pairs + i * 8, SORT_AHEAD, slots * 8);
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

/* Sorts the words that unpack_pairs() has left in s->work, and delivers their bucket. `output` is
 * the bucket's place in the loan. `whole` has the 8-byte keys to settle the words by, or is NULL if
 * the words are exact; there are then more than INSERTED_WORDS of them. */
V_INLINE void sort_bucket_words(const struct sorter *s, struct records bucket, const char *whole,
                                uint32_t position_mask, uint32_t *sorted, char *output) {
    const struct word_keys keys = {whole, bucket.indices, position_mask};
    const size_t count = bucket.count;
    if (count <= INSERTED_WORDS) {
        insert_words(8, keys, (uint32_t *)memcpy(sorted, s->work, count * sizeof *sorted), count);
    } else {
        /* While the network runs, it prefetches pairs of the buckets to come. */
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
