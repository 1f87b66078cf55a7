/* The stable sort. It orders the indices of records and spoils their keys.
 * `positions` says that the indices are 0, 1, 2, ... and have not been written.
 *
 * A few records are placed by counting. Up to sorter.leaf of them are packed
 * into 32-bit words, the top varying bits of the key above the position, and
 * sorted by a network; runs that those bits left undecided are sorted again.
 * More are first split by radix. Nothing here touches memory past the records,
 * so threads can sort neighbouring buckets. */
#ifndef CTOPK_KERNELS_SORT_H
#define CTOPK_KERNELS_SORT_H

#include "../core/radix.h"
#include "introselect.h"
#include "network.h"

V_KERNEL void sort_leaf(size_t w, struct records r, bool positions, char *scratch);
V_KERNEL void stable_sort(size_t w, const struct sorter *s, struct records r, bool positions,
                          size_t k, char *spare);

V_INLINE void sort_few_as(size_t w, struct records r, bool positions) {
    const size_t slots = ISA_SLOTS(w);
    char ranks[RANK_MAX * 8];
    uint32_t indices[RANK_MAX];
    uint8_t ties[RANK_MAX] = {0};
    UNROLL for (size_t i = 0; i < RANK_MAX; i += ISA_SLOTS(4))
        v_store(4, indices + i,
                positions ? v_add(4, v_iota(4), v_set(4, (int64_t)i)) : v_load(4, r.indices + i));
    for (size_t i = 0; i < r.count; i += 2 * slots) {
        vec_t pair[2] = {v_load(w, r.keys + i * w), v_load(w, r.keys + (i + slots) * w)}, below[2];
        rank_pair(w, r.keys, r.count, pair, below);
        v_store(w, ranks + i * w, below[0]);
        v_store(w, ranks + (i + slots) * w, below[1]);
    }
    for (size_t i = 0; i < r.count; i++) {
        size_t rank = (size_t)load_int(w, ranks + i * w);
        r.indices[rank + ties[rank]++] = indices[i];
    }
}

/* Sorts up to RANK_MAX records. Unlike the rest, it reads that many whatever the count. */
V_KERNEL void sort_few(size_t w, const struct records *r, bool positions) {
    ASSERT(r->count <= RANK_MAX);
    BY_KEY_WIDTH(w, sort_few_as, *r, positions);
}

V_INLINE bool is_monotonic(size_t w, const char *keys, size_t count, bool falling) {
    const size_t slots = ISA_SLOTS(w), last = count - 1 - slots;
    for (size_t i = 0; i < last + slots; i += slots) {
        const char *at = keys + min_size(i, last) * w;
        vec_t a = v_load(w, at), b = v_load(w, at + w);
        if (v_any(falling ? v_less(w, a, b) : v_less(w, b, a))) return false;
    }
    return true;
}

V_INLINE bool order_if_monotonic_as(size_t w, struct records r, bool positions) {
    const bool rising = is_monotonic(w, r.keys, r.count, false);
    if (!rising && !is_monotonic(w, r.keys, r.count, true)) return false;
    if (positions) fill_with_positions(r.indices, r.count);
    if (rising) return true;
    /* Equal keys are reversed twice, so they keep their order. */
    for (size_t start = 0, i = 1; i <= r.count; i++) {
        if (i < r.count && load_int(w, r.keys + i * w) == load_int(w, r.keys + start * w)) continue;
        reverse_indices(r.indices + start, i - start);
        start = i;
    }
    reverse_indices(r.indices, r.count);
    return true;
}

/* Sorts more than RANK_MAX records if their keys never fall or never rise. */
V_KERNEL bool order_if_monotonic(size_t w, struct records r, bool positions) {
    ASSERT(r.count > RANK_MAX);
    return BY_KEY_WIDTH(w, order_if_monotonic_as, r, positions);
}

/* The sign bit is flipped for the signed network. Padding ties with no real
 * word, since the last position is free whenever there is padding. */
V_INLINE void pack_words(size_t w, struct records r, int64_t low, unsigned shift,
                         unsigned position_bits, uint32_t *words) {
    const size_t slots = ISA_SLOTS(4), parts = slots / ISA_SLOTS(w);
    for (size_t i = r.count / slots * slots; i < (size_t)1 << position_bits; i += slots)
        v_store(4, words + i, v_set(4, INT32_MAX));
    const vec_t marks = v_xor(v_iota(4), v_set(4, INT32_MIN));
    for (size_t i = 0; i < r.count; i += slots) {
        const size_t at = min_size(i, r.count - slots);
        vec_t tops[2];
        UNROLL for (size_t j = 0; j < parts; j++) {
            vec_t keys = v_load(w, r.keys + (at + j * ISA_SLOTS(w)) * w);
            tops[j] = v_shift_right(w, v_sub(w, keys, v_set(w, low)), shift);
        }
        vec_t top = v_shift_left(w == 4 ? tops[0] : v_narrow(tops), position_bits);
        v_store(4, words + at, v_add(4, top, v_add(4, marks, v_set(4, (int64_t)at))));
    }
}

/* Sorts words of equal top bits by the whole keys at their positions. */
V_INLINE void sort_run(size_t w, const char *keys, uint32_t *run, size_t count,
                       uint32_t position_mask, char *scratch) {
    struct records r = {scratch, run, count};
    for (size_t i = 0; i < count; i++)
        memcpy(r.keys + i * w, keys + (run[i] & position_mask) * w, w);
    sort_leaf(w, r, false, scratch + round_up(count, 8) * w);
}

V_INLINE void repair_runs(size_t w, const char *keys, uint32_t *sorted, size_t count,
                          uint32_t position_mask, char *scratch) {
    const size_t slots = ISA_SLOTS(4);
    const vec_t top_bits = v_set(4, ~(int64_t)position_mask);
    for (size_t i = 0; i + 1 < count; i += slots) {
        vec_t change = v_and(v_xor(v_load(4, sorted + i), v_load(4, sorted + i + 1)), top_bits);
        for (uint32_t same = v_bits(4, v_equal(4, change, v_set(4, 0))); same; same &= same - 1) {
            size_t start = i + first_bit(same), end = start + 2;
            if (end > count) break;
            const uint32_t first = sorted[start], second = sorted[start + 1];
            if (load_int(w, keys + (first & position_mask) * w) <=
                load_int(w, keys + (second & position_mask) * w))
                continue;
            while (start > 0 && (sorted[start - 1] ^ first) <= position_mask) start--;
            while (end < count && (sorted[end] ^ first) <= position_mask) end++;
            if (end - start > 2) {
                sort_run(w, keys, sorted + start, end - start, position_mask, scratch);
            } else {
                sorted[start] = second;
                sorted[start + 1] = first;
            }
        }
    }
}

V_INLINE void sort_leaf_as(size_t w, struct records r, bool positions, char *scratch) {
    if (r.count <= RANK_MAX) {
        char keys[RANK_MAX * 8];
        uint32_t indices[RANK_MAX];
        const struct records copy = {keys, indices, r.count};
        for (size_t i = 0; i < r.count; i++)
            put_record(w, &copy, i, load_int(w, r.keys + i * w),
                       positions ? (uint32_t)i : r.indices[i]);
        sort_few(w, &copy, false);
        for (size_t i = 0; i < r.count; i++) r.indices[i] = indices[i];
        return;
    }
    const size_t slots = ISA_SLOTS(4);
    const struct key_range range = find_range_as(w, r.keys, r.count);
    const unsigned position_bits = bit_length(r.count - 1);
    const unsigned bits = bit_length(key_span(range)) + position_bits;
    const unsigned shift = bits > 32 ? bits - 32 : 0;
    const size_t padded = (size_t)1 << position_bits;
    const uint32_t position_mask = (uint32_t)padded - 1;
    uint32_t *sorted = (uint32_t *)(void *)scratch, *words = sorted + padded + 8;
    pack_words(w, r, range.low, shift, position_bits, words);
    sort_words(words, padded, sorted);
    if (shift) repair_runs(w, r.keys, sorted, r.count, position_mask, (char *)words);
    if (positions) {
        for (size_t i = 0; i < r.count; i += slots) {
            const size_t at = min_size(i, r.count - slots);
            v_store(4, r.indices + at, v_and(v_load(4, sorted + at), v_set(4, position_mask)));
        }
    } else {
        memcpy(words, r.indices, r.count * sizeof *words);
        UNROLL for (size_t i = 0; i < r.count; i++) r.indices[i] = words[sorted[i] & position_mask];
    }
}

V_KERNEL void sort_leaf(size_t w, struct records r, bool positions, char *scratch) {
    BY_KEY_WIDTH(w, sort_leaf_as, r, positions, scratch);
}

/* The keys move to `spare`, and their old place is the spare of the next level.
 * Each level takes 8 bits or more off the range of a bucket, or makes it far
 * smaller, so the recursion is about a dozen deep at most. */
V_KERNEL void sort_by_radix(size_t w, const struct sorter *s, struct records r, bool positions,
                            size_t k, char *spare) {
    struct radix radix;
    radix_begin(&radix, find_range(w, r.keys, r.count), r.count, s->bucket_of);
    radix_count(w, &radix, r.keys, r.count, s->counts);
    radix_arrange(&radix, r.count, s->bucket, s->counts, 1);
    radix_move(w, &radix, s->counts, r, positions, spare,
               r.count <= s->aside_count ? s->aside : NULL);
    for (size_t i = 0, start = 0; i < radix.buckets && start < k; start = radix.ends[i++]) {
        struct records bucket = {spare + start * w, r.indices + start, radix.ends[i] - start};
        stable_sort(w, s, bucket, false, k - start, r.keys + start * w);
    }
}

/* Puts at least the first k indices in order. `spare` has room for the keys. */
V_KERNEL void stable_sort(size_t w, const struct sorter *s, struct records r, bool positions,
                          size_t k, char *spare) {
    if (r.count > RANK_MAX && order_if_monotonic(w, r, positions)) return;
    if (r.count <= s->leaf)
        sort_leaf(w, r, positions, s->leaf_scratch);
    else
        sort_by_radix(w, s, r, positions, k, spare);
}

#endif
