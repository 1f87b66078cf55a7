/* The stable sort. It puts the indices of records in order, and spoils their keys. Throughout,
 * `positions` says that the indices are 0, 1, 2, ... and have not been written.
 *
 * It is an MSD radix sort whose digit is fitted to the keys at each step (core/radix.h). A *split*
 * is one such step: it counts the records into bins and scatters them, in their order, as a
 * counting sort does. The records of a bin are then a *bucket*, which is sorted by itself. Records
 * that are few enough need no split, and a sorting network finishes them as 32-bit words (words.h).
 * The first split of a long sort goes into the caller's output, if it can (pairs.h).
 *
 * Records arrive in index order and every step is stable, so indices are never compared. Sorted
 * records go to the sink (core/sorter.h), or stay in place if there is none.
 *
 * Threads can sort neighbouring buckets, because the sort touches nothing past its records. There
 * are two exceptions, which need the usual slack: sort_few(), and the selection in the bucket that
 * holds the k-th record, after which no bucket is wanted. */
#ifndef CTOPK_KERNELS_SORT_H
#define CTOPK_KERNELS_SORT_H

#include "../core/tally.h"
#include "introselect.h"
#include "pairs.h"

/* Sorts by counting: a record's place is the number of lesser keys, plus the number of equal ones
 * that have been placed before it. */
V_INLINE void sort_few_as(size_t w, struct records r, bool positions) {
    const size_t slots = ISA_SLOTS(w);
    char ranks[MOST_COUNTED * 8];
    uint32_t indices[MOST_COUNTED];
    uint8_t ties[MOST_COUNTED] = {0};
    UNROLL for (size_t i = 0; i < MOST_COUNTED; i += ISA_SLOTS(4))
        v_store(4, indices + i,
                positions ? v_add(4, v_iota(4), v_set(4, (int64_t)i)) : v_load(4, r.indices + i));
    for (size_t i = 0; i < r.count; i += 2 * slots) {
        vec_t pair[2] = {v_load(w, r.keys + i * w), v_load(w, r.keys + (i + slots) * w)}, below[2];
        rank_two_vectors(w, r.keys, r.count, pair, below);
        v_store(w, ranks + i * w, below[0]);
        v_store(w, ranks + (i + slots) * w, below[1]);
    }
    for (size_t i = 0; i < r.count; i++) {
        size_t rank = (size_t)load_int(w, ranks + i * w);
        r.indices[rank + ties[rank]++] = indices[i];
    }
}

/* Sorts up to MOST_COUNTED records. It may read that many, whatever the count. */
V_KERNEL void sort_few(size_t w, const struct records *r, bool positions) {
    ASSERT(r->count <= MOST_COUNTED);
    TRACE(sort, SORT_FEW);
    BY_KEY_WIDTH(w, sort_few_as, *r, positions);
}

V_INLINE bool are_monotonic_as(size_t w, const char *keys, size_t count) {
    return is_monotonic(w, keys, count, false) || is_monotonic(w, keys, count, true);
}

/* Do the keys never fall, or else never rise? There must be more than MOST_COUNTED. */
V_KERNEL bool are_monotonic(size_t w, const char *keys, size_t count) {
    ASSERT(count > MOST_COUNTED);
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

/* Sorts records whose keys are monotonic. Only indices move, so if they had to be reversed it sets
 * r->keys to NULL. */
V_KERNEL void sort_monotonic(size_t w, struct records *r, bool positions) {
    BY_KEY_WIDTH(w, sort_monotonic_as, r, positions);
}

/* sort_few() for records that have no slack. */
V_INLINE void sort_few_alone(size_t w, struct records r, bool positions) {
    char keys[MOST_COUNTED * 8];
    uint32_t indices[MOST_COUNTED];
    const struct records copy = {(char *)memcpy(keys, r.keys, r.count * w), indices, r.count};
    if (!positions) memcpy(indices, r.indices, r.count * sizeof *indices);
    sort_few(w, &copy, positions);
    memcpy(r.indices, indices, r.count * sizeof *indices);
}

/* How many bins to scatter `count` words into, or 1 if a single network should take them all.
 * Scattering a word costs the same on any back end, while the network is faster the more slots a
 * vector has, so bins grow with the slots. A bin is meant to hold about 24 rows: smaller
 * bins have cheaper networks, but more padding and more streams of writes. Without vectors, the
 * bins are meant to be small enough for insertion. */
V_INLINE size_t word_bins(size_t count) {
    const size_t slots = ISA_SLOTS(4), bin = slots > 1 ? 24 * slots : INSERTED_WORDS * 3 / 4;
    if (count <= (slots > 1 ? NETWORK_MOST : SAMPLED_KEYS)) return 1;
    return min_size(max_size(count / bin, LEAST_BUCKETS), RADIX_BINS);
}

/* Chooses the method, which is the first of these that applies. Records are "few" if they can all
 * be words: up to WORDS_MOST if they are positions, and otherwise up to FETCHED_MOST.
 *
 *     SORT_FEW            There are at most MOST_COUNTED records.
 *     SORT_MONOTONIC      The keys never fall, or never rise.
 *     SORT_TALLY          They are a whole lane, with fewer possible keys than records.
 *     SORT_WORDS          They are few, and fit_radix() gives them one bin.
 *     SORT_COUNTING       Each bin stands for one key, so a scatter finishes the sort.
 *     SORT_BINNED_WORDS   They are few and not lumpy, and every bin fits the network.
 *     SORT_PAIRS          They are not few, may use the loan, and choose_split() agrees.
 *     SORT_LUMPY_PAIRS    The same, for lumpy keys of 4 bytes.
 *     SORT_SPLIT          Anything else.
 *
 * For all but the first two it fills in *range, and for all but the first three *radix. If that has
 * several bins, it leaves in s->counts the place where each begins. */
V_INLINE enum sort_method choose_sort(size_t w, const struct sorter *s, struct records r,
                                      bool positions, struct key_range *range,
                                      struct radix *radix) {
    if (r.count <= MOST_COUNTED) return SORT_FEW;
    if (are_monotonic(w, r.keys, r.count)) return SORT_MONOTONIC;
    const bool few = r.count <= most_words(positions),
               borrows = !few && may_borrow(w, s, positions, r.count);
    *range = find_range(w, r.keys, r.count);
    if (positions && suits_tally(r.count, *range)) return SORT_TALLY;
    *radix = fit_radix(w, r.keys, r.count, *range,
                       few       ? word_bins(r.count)
                       : borrows ? pair_buckets(r.count)
                                 : bucket_count(r.count));
    /* More keys than the network takes always get several bins, as they are not all equal. */
    ASSERT(radix->bins > 1 || r.count <= NETWORK_MOST);
    if (radix->bins == 1) return SORT_WORDS;
    count_bins(w, radix, r.keys, r.count, s->counts);
    /* Lumpy keys leave many words undecided, and settling those reads their keys at random. That
     * matters only if the keys are too many to stay in the cache. */
    const bool lumpy = r.count > FETCHED_MOST && are_lumpy(s->counts, radix->bins, r.count);
    const struct crowding crowding = prefix_sum(s->counts, radix->bins, NETWORK_MOST);
    if (finishes_sort(radix)) return SORT_COUNTING;
    if (few && !lumpy && !crowding.records) return SORT_BINNED_WORDS;
    if (lumpy) TRACE(shortcut, SHORTCUT_LUMPY);
    return borrows ? choose_split(w, r.count, lumpy, crowding) : SORT_SPLIT;
}

V_KERNEL void stable_sort(size_t w, const struct sorter *s, struct records r, bool positions,
                          size_t k, char *spare);

/* Sorts and delivers the buckets of pairs in bins [first, end), unless it is called off. Each
 * bucket is copied out of the loan before its results overwrite it, and takes one of two ways:
 *
 * - Usually its words are made straight from the pairs, and go to the network.
 * - If 4-byte keys are lumpy or would not make exact words, or 8-byte keys are too many for the
 *   network, the bucket becomes ordinary records for stable_sort().
 *
 * The first 2 * NETWORK_MOST words of p.spare take the network's output. With 8-byte keys p.keys is
 * still needed for settling, so the bucket's own keys go into p.spare after those words. */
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
        /* This suits residues, which only need their sign bits flipped back. */
        struct word_format by = {1u << 31, (uint32_t)low_bits(position_bits), 0};
        s->sink->first = bucket.indices;
        s->sink->first_rank = start;
        if (wide ? bucket.count > NETWORK_MOST
                 : p.lumpy || !makes_exact_words(p.radix, i, bucket.count)) {
            unpack_pairs(pairs, p.last, bucket, by, NULL);
            for (size_t j = 0; wide && j < bucket.count; j++)
                memcpy(bucket.keys + j * 8, p.keys + (size_t)bucket.indices[j] * 8, 8);
            stable_sort(w, s, bucket, false, bucket.count,
                        wide ? bucket.keys + bucket.count * 8 : p.spare);
            continue;
        }
        TRACE(shortcut, SHORTCUT_WORDS_FROM_PAIRS);
        if (!wide) {
            /* The words hold the bits below the bin's number. So the base is the least key that the
             * bin could have, which any of its keys gives. */
            const uint32_t key = (uint32_t)load_int(4, pairs + 4);
            by.base = key - (normalize(p.radix, key - (uint32_t)p.radix->low) &
                             (uint32_t)low_bits(p.radix->shift));
            by.shift = 32 - p.radix->shift;
        }
        unpack_pairs(pairs, p.last, bucket, by, s->work);
        sort_bucket_words(s, bucket, wide ? p.keys : NULL, by.position_mask,
                          (uint32_t *)(void *)p.spare, pairs);
    }
}

/* Sorts more than FETCHED_MOST records that choose_sort() has counted and chosen pairs for. Once
 * they are in the loan, their own arrays serve as room for one bucket at a time. The ends of the
 * buckets are copied, because a bucket's own sort overwrites s->counts. */
V_INLINE void sort_on_loan(size_t w, const struct sorter *s, const struct radix *radix,
                           struct records r, bool positions, bool lumpy, char *spare, char *loan) {
    const struct pairs p = {loan,  radix,  s->ends,   last_index(r, positions),
                            lumpy, r.keys, r.indices, spare};
    const struct records from = {r.keys, positions ? NULL : r.indices, r.count};
    scatter_pairs(w, radix, s->counts, from, 0, loan);
    memcpy(s->ends, s->counts, radix->bins * sizeof *s->ends);
    sort_pairs(w, s, &p, 0, radix->bins);
}

/* Writes the size of each bucket that is not empty into the buffer that the keys have just left, at
 * the place where that bucket begins. */
V_INLINE void note_bucket_sizes(size_t w, const uint32_t *ends, size_t bins, char *keys) {
    for (size_t i = 0, start = 0; i < bins; start = ends[i++])
        if (ends[i] > start) store_int(4, keys + start * w, (int64_t)(ends[i] - start));
}

/* One step of stable_sort(). Either it sorts the records, delivers at least the first k, and
 * returns true. Or it splits them into buckets, and returns false. After a split, the keys are in
 * `spare` and the indices in r.indices, both bucket by bucket, and r.keys holds the buckets'
 * sizes. */
V_INLINE bool sort_or_split(size_t w, const struct sorter *s, struct records r, bool positions,
                            size_t k, char *spare) {
    const struct records keyless = {NULL, r.indices, r.count};
    struct key_range range;
    struct radix radix;
    const enum sort_method method = choose_sort(w, s, r, positions, &range, &radix);
    char *const loan = s->sink ? s->sink->loan : NULL;
    TRACE(sort, method);
    /* Pairs are placed from the start of the loan, so only a step that has all the records can use
     * it. Hence sort_pairs(), which calls stable_sort() for some buckets, recurses only once. */
    if (loan) s->sink->loan = NULL;
    switch (method) {
    case SORT_FEW:
        sort_few_alone(w, r, positions);
        deliver(s->sink, keyless);
        break;
    case SORT_MONOTONIC:
        sort_monotonic(w, &r, positions);
        deliver(s->sink, r);
        break;
    case SORT_TALLY: {
        const struct tally tally = tally_for(w, s->sink, loan, r, range);
        sort_by_tally(&tally, spare);
        if (!tally.output) deliver(s->sink, keyless);
        break;
    }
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

/* Sorts the records, and delivers at least the first k in order. `spare` has room for the keys, and
 * is aligned like them.
 *
 * It visits the buckets depth first, from left to right, in a loop: recursion would need an array
 * of bucket ends for each level. The keys move between two buffers, the `sides`, which change
 * places at each split. The side that the keys have left is free, so it stores the sizes of the
 * buckets. At the top of the loop:
 * 1. The records before `start` have been delivered, and the next part is [start, start + count).
 * 2. That part lies within `depth` splits, and ends[d] is where the records of split d end.
 * 3. Its keys are in sides[depth % 2], and the same range of the other side is its spare. Indices
 *    always stay in r.indices.
 * 4. Each bucket that is still waiting has its keys on one side, and its size at its first place on
 *    the other. A step writes only within its own part, so both survive until their turn.
 *
 * For example, suppose that a split went by one decimal digit, and that two records could be sorted
 * without one. Sizes are in brackets:
 *
 *     place               0    1    2    3    4    5    6    7
 *     at first    side 0  35   12   31   70   35   17   38   31      depth 0
 *
 *     split all   side 0  (2)  .    (5)  .    .    .    .    (1)     depth 1, ends = {8}
 *                 side 1  12   17   35   31   35   38   31   70
 *
 *     deliver [0, 2), and then
 *     split       side 0  .    .    31   31   35   35   38   (1)     depth 2, ends = {8, 7}
 *     [2, 7)      side 1  .    .    (2)  .    (2)  .    (1)  70
 *
 * It then delivers [2, 4), [4, 6) and [6, 7) from side 0. Now `start` has reached ends[1], so the
 * depth falls to 1, where the size (1) is on side 0 and its key 70 on side 1.
 *
 * No input is split 64 deep. A split has more than 32 bins, and even a squeezed gap covers a tenth
 * of them. So every bucket has less than half the range of keys that was split, and a range has at
 * most 64 bits. */
V_KERNEL void stable_sort(size_t w, const struct sorter *s, struct records r, bool positions,
                          size_t k, char *spare) {
    char *const sides[2] = {r.keys, spare};
    uint32_t ends[64];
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
