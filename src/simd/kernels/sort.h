/* The stable sort. It orders the indices of records and spoils their keys. `positions` says that
 * the indices are 0, 1, 2, ... and have not been written.
 *
 * A few records are placed by counting, and up to WORDS_MOST go to words.h. More are first split
 * into buckets, by pairs.h if they can be, as are those that crowd into one bin. Nothing here
 * touches memory past the records, so threads can sort neighbouring buckets. */
#ifndef CTOPK_KERNELS_SORT_H
#define CTOPK_KERNELS_SORT_H

#include "introselect.h"
#include "pairs.h"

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
    TRACE(sort, SORT_FEW);
    BY_KEY_WIDTH(w, sort_few_as, *r, positions);
}

V_INLINE bool are_monotonic_as(size_t w, const char *keys, size_t count) {
    return is_monotonic(w, keys, count, false) || is_monotonic(w, keys, count, true);
}

/* Do more than RANK_MAX keys never fall, or else never rise? */
V_KERNEL bool are_monotonic(size_t w, const char *keys, size_t count) {
    ASSERT(count > RANK_MAX);
    return BY_KEY_WIDTH(w, are_monotonic_as, keys, count);
}

V_INLINE void sort_monotonic_as(size_t w, struct records *sorted, bool positions) {
    const struct records r = *sorted;
    if (positions) fill_with_positions(r.indices, r.count);
    if (load_int(w, r.keys) <= load_int(w, r.keys + (r.count - 1) * w)) return;
    sorted->keys = NULL;
    /* Equal keys are reversed twice, so they keep their order. */
    for (size_t start = 0, i = 1; i <= r.count; i++) {
        if (i < r.count && load_int(w, r.keys + i * w) == load_int(w, r.keys + start * w)) continue;
        reverse_indices(r.indices + start, i - start);
        start = i;
    }
    reverse_indices(r.indices, r.count);
}

/* Sorts records whose keys are monotonic. Sets r->keys to NULL if that leaves them out of order. */
V_KERNEL void sort_monotonic(size_t w, struct records *r, bool positions) {
    BY_KEY_WIDTH(w, sort_monotonic_as, r, positions);
}

/* sort_few() for records that have no slack. */
V_INLINE void sort_few_alone(size_t w, struct records r, bool positions) {
    char keys[RANK_MAX * 8];
    uint32_t indices[RANK_MAX];
    const struct records copy = {(char *)memcpy(keys, r.keys, r.count * w), indices, r.count};
    if (!positions) memcpy(indices, r.indices, r.count * sizeof *indices);
    sort_few(w, &copy, positions);
    memcpy(r.indices, indices, r.count * sizeof *indices);
}

/* Scattering a word costs the same on any back end, while the network is as fast as it is wide. */
V_INLINE size_t word_bins(size_t count) {
    const size_t slots = ISA_SLOTS(4), bin = slots > 1 ? 24 * slots : INSERTED_WORDS;
    if (count <= (slots > 1 ? NETWORK_MOST / KEY_SLOTS * slots : SAMPLED_KEYS)) return 1;
    return min_size(max_size(count / bin, LEAST_BUCKETS), RADIX_BINS);
}

/* Chooses the method. For any but the first two it fits a radix to the keys, and if that has
 * several bins it counts the records into them, and leaves in s->counts where each bin begins. */
V_INLINE enum sort_method choose_sort(size_t w, const struct sorter *s, struct records r,
                                      bool positions, struct radix *radix) {
    if (r.count <= RANK_MAX) return SORT_FEW;
    if (are_monotonic(w, r.keys, r.count)) return SORT_MONOTONIC;
    const bool few = r.count <= most_words(positions),
               borrows = !few && may_borrow(w, s, positions, r.count);
    const struct key_range range =
        s->range && positions ? *s->range : find_range(w, r.keys, r.count);
    *radix = fit_radix(w, r.keys, r.count, range,
                       few       ? word_bins(r.count)
                       : borrows ? pair_buckets(w, r.count)
                                 : bucket_count(r.count));
    if (radix->bins == 1) return few && r.count <= NETWORK_MOST ? SORT_WORDS : SORT_SPLIT;
    count_bins(w, radix, r.keys, r.count, s->counts);
    /* Words that stay undecided send the sort back to keys that have left the cache. */
    const bool lumpy = r.count > FETCHED_MOST && are_lumpy(s->counts, radix->bins, r.count);
    const struct crowding crowding = prefix_sum(s->counts, radix->bins, NETWORK_MOST);
    if (finishes_sort(radix)) return SORT_COUNTING;
    if (few && !lumpy && !crowding.records) return SORT_BINNED_WORDS;
    if (lumpy) TRACE(shortcut, SHORTCUT_LUMPY);
    return borrows ? choose_split(w, r.count, lumpy, crowding) : SORT_SPLIT;
}

V_KERNEL void stable_sort(size_t w, const struct sorter *s, struct records r, bool positions,
                          size_t k, char *spare);

/* Sorts and delivers the buckets of bins [first, end), unless it is called off. */
V_KERNEL void sort_pairs(size_t w, const struct sorter *s, const struct pairs *scattered,
                         size_t first, size_t end) {
    const struct pairs p = *scattered;
    const bool wide = IS_WIDTH(KEY_WIDTHS, w, 8);
    for (size_t i = first, start = i ? p.ends[i - 1] : 0; i < end; start = p.ends[i++]) {
        const struct records bucket = {wide ? p.spare + 2 * NETWORK_MOST * 4 : p.keys, p.indices,
                                       p.ends[i] - start};
        if (!bucket.count) continue;
        if (p.last >= WORDS_MOST && is_called_off(&s->watch)) return;
        char *const pairs = p.at + start * 8;
        const unsigned position_bits = bit_length(bucket.count - 1);
        struct wording by = {1u << 31, (uint32_t)low_bits(position_bits), 0};
        s->sink->first = bucket.indices;
        s->sink->first_rank = start;
        if (wide ? bucket.count > NETWORK_MOST
                 : p.lumpy || !makes_exact_words(p.radix, i, bucket.count)) {
            part_pairs(pairs, p.last, bucket, by, NULL);
            for (size_t j = 0; wide && j < bucket.count; j++)
                memcpy(bucket.keys + j * 8, p.keys + (size_t)bucket.indices[j] * 8, 8);
            stable_sort(w, s, bucket, false, bucket.count,
                        wide ? bucket.keys + bucket.count * 8 : p.spare);
            continue;
        }
        TRACE(shortcut, SHORTCUT_WORDS_FROM_PAIRS);
        if (!wide) {
            const uint32_t key = (uint32_t)load_int(4, pairs + 4);
            by.base = key - (normalize(p.radix, key - (uint32_t)p.radix->low) &
                             (uint32_t)low_bits(p.radix->shift));
            by.shift = 32 - p.radix->shift;
        }
        part_pairs(pairs, p.last, bucket, by, s->work);
        sort_bucket_words(s, bucket, wide ? p.keys : NULL, by.position_mask,
                          (uint32_t *)(void *)p.spare, pairs);
    }
}

/* Sorts more than FETCHED_MOST counted records, for which choose_split() has chosen pairs. */
V_INLINE void sort_on_loan(size_t w, const struct sorter *s, const struct radix *radix,
                           struct records r, bool positions, bool lumpy, char *spare, char *loan) {
    const struct pairs p = {loan,  radix,  s->ends,   last_index(r, positions),
                            lumpy, r.keys, r.indices, spare};
    const struct records from = {r.keys, positions ? NULL : r.indices, r.count};
    scatter_pairs(w, radix, s->counts, from, 0, loan);
    memcpy(s->ends, s->counts, radix->bins * sizeof *s->ends);
    sort_pairs(w, s, &p, 0, radix->bins);
}

/* Writes the size of each bucket that is not empty over the first of its old keys. */
V_INLINE void note_bucket_sizes(size_t w, const uint32_t *ends, size_t bins, char *keys) {
    for (size_t i = 0, start = 0; i < bins; start = ends[i++])
        if (ends[i] > start) store_int(4, keys + start * w, (int64_t)(ends[i] - start));
}

/* Delivers at least the first k records and returns true. Or else splits them: their keys are then
 * in `spare`, and where each bucket's keys were is the number that it holds. */
V_INLINE bool sort_or_split(size_t w, const struct sorter *s, struct records r, bool positions,
                            size_t k, char *spare) {
    const struct records keyless = {NULL, r.indices, r.count};
    struct radix radix;
    const enum sort_method method = choose_sort(w, s, r, positions, &radix);
    char *const loan = s->sink ? s->sink->loan : NULL;
    TRACE(sort, method);
    if (loan) s->sink->loan = NULL; /* only the first split can use it */
    switch (method) {
    case SORT_FEW:
        sort_few_alone(w, r, positions);
        deliver(s->sink, keyless);
        break;
    case SORT_MONOTONIC:
        sort_monotonic(w, &r, positions);
        deliver(s->sink, r);
        break;
    case SORT_WORDS:
    case SORT_BINNED_WORDS: sort_as_words(w, s, &radix, r, positions, k, spare); break;
    case SORT_PAIRS:
    case SORT_LUMPY_PAIRS:
        sort_on_loan(w, s, &radix, r, positions, method == SORT_LUMPY_PAIRS, spare, loan);
        break;
    case SORT_COUNTING:
        split_records(w, s, &radix, r, positions, spare);
        deliver(s->sink, keyless);
        break;
    case SORT_SPLIT:
        split_records(w, s, &radix, r, positions, spare);
        note_bucket_sizes(w, s->counts, radix.bins, r.keys);
        return false;
    }
    return true;
}

/* Delivers at least the first k records in order. `spare` has room for the keys, and is aligned
 * like them. At each split the two change places.
 *
 * A bucket is one of more than 32 bins, and even a gap has a tenth of those. So a split takes more
 * than a bit off the range, and no input is split 64 deep. */
V_KERNEL void stable_sort(size_t w, const struct sorter *s, struct records r, bool positions,
                          size_t k, char *spare) {
    char *const sides[2] = {r.keys, spare};
    uint32_t ends[64]; /* of the splits that are under way */
    for (size_t start = 0, count = r.count, depth = 0;; positions = false) {
        const struct records part = {sides[depth % 2] + start * w, r.indices + start, count};
        if (sort_or_split(w, s, part, positions, k - start, sides[1 - depth % 2] + start * w)) {
            for (start += count; depth && start == ends[depth - 1];) depth--;
            if (!depth || start >= k || (r.count > WORDS_MOST && is_called_off(&s->watch))) return;
        } else {
            ASSERT(depth < sizeof ends / sizeof *ends);
            ends[depth++] = (uint32_t)(start + count);
        }
        count = (uint32_t)load_int(4, sides[1 - depth % 2] + start * w);
    }
}

#endif
