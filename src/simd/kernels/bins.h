/* Fits a radix (core/radix.h) to some keys, and scatters them into its bins, either as whole
 * records or as one word for each. These are the passes of a counting sort: count_bins(), then
 * prefix_sum(), then a scatter, which keeps the order within each bin. Threads can share a pass by
 * taking a range of the records each.
 *
 * Each pass goes by batches. A vector loop works out the bins of a batch, and a scalar loop then
 * counts or moves its records. */
#ifndef CTOPK_KERNELS_BINS_H
#define CTOPK_KERNELS_BINS_H

#include "range.h"

/* The distances from `low` of as many keys as a vector has 4-byte slots. */
V_INLINE vec_t distances(size_t w, const char *keys, vec_t low, unsigned down) {
    if (w == 4) return v_sub(4, v_load_once(4, keys), low);
    vec_t parts[2];
    UNROLL for (size_t j = 0; j < ISA_SLOTS(4) / ISA_SLOTS(8); j++) parts[j] =
        v_shift_right(8, v_sub(8, v_load_once(8, keys + j * ISA_SLOTS(8) * 8), low), down);
    return v_narrow(parts);
}

V_INLINE uint32_t least_unsigned(vec_t v) {
    const vec_t sign = v_set(4, INT32_MIN);
    return (uint32_t)v_first(4, v_xor(spread_least(4, v_xor(v, sign)), sign));
}

/* The gap that a sample leaves round the middle of the distances from `low` to `high`. Any gap that
 * is more than half of that range contains its middle, so no sort is needed to find it. Once the
 * middle is subtracted, with wrapping, the nearest distance above it is the least unsigned number,
 * and the nearest below it is the greatest. */
V_INLINE struct gap find_gap(const uint32_t *sample, size_t size, uint32_t low, uint32_t high) {
    const uint32_t middle = high - (high - low) / 2;
    struct gap gap = {low, high, 0};
    if (low == high) return gap;
    vec_t least = v_set(4, high - middle), greatest = v_set(4, low - middle);
    for (size_t i = 0; i < size; i += ISA_SLOTS(4)) {
        const vec_t v = v_sub(4, v_load_once(4, sample + i), v_set(4, middle));
        least = v_min_unsigned(4, least, v);
        greatest = v_max_unsigned(4, greatest, v);
    }
    gap.low = middle + ~least_unsigned(v_xor(greatest, v_set(4, -1)));
    gap.high = middle + least_unsigned(least);
    return gap;
}

/* Writes the distances of `size` keys, taken as whole vectors at even steps through all the
 * keys. */
V_INLINE void sample_distances(size_t w, const struct radix *radix, const char *keys, size_t count,
                               size_t size, uint32_t *sample) {
    const size_t step = count / size;
    for (size_t i = 0; i < size; i += ISA_SLOTS(4))
        v_store(4, sample + i,
                distances(w, keys + i * step * w, v_set(w, radix->low), radix->down));
}

/* Are two keys equal at least one time in eight? It compares the two halves of the sample, which
 * makes size / 2 trials. */
V_INLINE bool is_full_of_ties(const uint32_t *sample, size_t size) {
    size_t ties = 0;
    for (size_t i = 0; i < size / 2; i += ISA_SLOTS(4))
        ties += v_count(v_bits(
            4, v_equal(4, v_load_once(4, sample + i), v_load_once(4, sample + size / 2 + i))));
    return ties >= size / 16;
}

/* Fits a radix to keys that lie within `range`, with up to `most` bins. It takes more bins in two
 * cases:
 *
 * - The range has no more possible keys than there are records, or than RADIX_BINS, and the sort is
 *   not short. A bin for each key then makes a counting sort.
 * - One large network would get keys that are full of ties. With bins, most of the values have one
 *   to themselves, and such a bin skips the network. */
V_KERNEL struct radix fit_radix(size_t w, const char *keys, size_t count, struct key_range range,
                                size_t most) {
    struct radix radix = straight_radix(range);
    if (count > SHORT_SORT && key_span(range) < min_size(count, RADIX_BINS)) {
        most = RADIX_BINS;
    } else if (count * w > SAMPLED_KEYS * 8 &&
               (most > 1 || !is_exact(&radix, 32 - bit_length(count - 1)))) {
        /* Gaps matter only if there are bins to fill evenly, or if the words lose bits of their
         * keys. Up to 2 KiB of keys, too few words collide to repay a sample, and a short sort
         * takes a smaller one. */
        const size_t size = count > SHORT_SORT ? SAMPLED_KEYS : SAMPLED_KEYS / 4;
        uint32_t sample[SAMPLED_KEYS];
        BY_KEY_WIDTH(w, sample_distances, &radix, keys, count, size, sample);
        const struct gap gap = find_gap(sample, size, 0, radix.top);
        /* Only a gap that is longer than the rest is squeezed, but a second one may make it so.
         * That is looked for on the longer side of the first. */
        if (gap_length(gap) > radix.top / 4) {
            const bool below = gap.low > radix.top - gap.high;
            squeeze_gaps(&radix, gap,
                         find_gap(sample, size, below ? 0 : gap.high, below ? gap.low : radix.top));
        }
        if (count > NETWORK_MOST / 2 && most == 1 && is_full_of_ties(sample, size)) {
            TRACE(shortcut, SHORTCUT_BINS_FOR_TIES);
            most = LEAST_BUCKETS;
        }
    }
    if (most > 1) choose_bins(&radix, most);
    return radix;
}

/* What squeezing a gap takes off some distances. */
V_INLINE vec_t squeezed_out(vec_t distance, struct gap gap) {
    const vec_t low = v_set(4, gap.low), high = v_set(4, gap.high);
    const vec_t in_gap = v_sub(4, v_min_unsigned(4, v_max_unsigned(4, distance, low), high), low);
    return v_sub(4, in_gap, v_shift_right(4, in_gap, gap.squeeze));
}

/* normalize() for a vector. */
V_INLINE vec_t normalize_vector(vec_t distance, struct gap gap, struct gap second) {
    if (!gap.squeeze) return distance;
    const vec_t normalized = v_sub(4, distance, squeezed_out(distance, gap));
    return second.squeeze ? v_sub(4, normalized, squeezed_out(distance, second)) : normalized;
}

/* The shift up drops the bin's number from a normalized key, and the position replaces the low bits
 * of what remains (see words.h). The network compares signed integers, so a word's sign bit must be
 * flipped. Counting the positions from INT32_MIN does that in the same exclusive or. */
V_INLINE void classify_keys_as(size_t w, bool has_bins, bool has_words, const struct radix *radix,
                               const char *keys, size_t first, size_t count, uint32_t *bins,
                               uint32_t *words, uint32_t position_mask) {
    const size_t slots = ISA_SLOTS(4);
    const vec_t low = v_set(w, radix->low), key_bits = v_set(4, ~position_mask);
    const struct gap gap = radix->gaps[0], second = radix->gaps[1];
    const unsigned down = radix->down, shift = radix->shift;
    keys += first * w;
    /* Whole vectors, and then one that overlaps them. */
    for (size_t i = 0, end = count - slots;; i = count - slots, end = count) {
        vec_t positions = v_add(4, v_iota(4), v_set(4, INT32_MIN + (int64_t)(first + i)));
        for (; i < end; i += slots) {
            const vec_t normalized =
                normalize_vector(distances(w, keys + i * w, low, down), gap, second);
            if (has_bins) v_store(4, bins + i, v_shift_right(4, normalized, shift));
            if (has_words)
                v_store(4, words + i,
                        v_xor(v_and(v_shift_left(normalized, 32 - shift), key_bits), positions));
            positions = v_add(4, positions, v_set(4, (int64_t)slots));
        }
        if (end == count) break;
    }
}

/* For `count` keys from `first` on, at least MAX_SLOTS, writes their bins, their words or both. The
 * array that is not wanted is NULL. */
V_KERNEL void classify_keys(size_t w, const struct radix *radix, const char *keys, size_t first,
                            size_t count, uint32_t *bins, uint32_t *words, uint32_t position_mask) {
#define CLASSIFY(has_bins, has_words)                                                              \
    BY_KEY_WIDTH(w, classify_keys_as, has_bins, has_words, radix, keys, first, count, bins, words, \
                 position_mask)
    if (!words)
        CLASSIFY(true, false);
    else if (!bins)
        CLASSIFY(false, true);
    else
        CLASSIFY(true, true);
#undef CLASSIFY
}

/* The last batch also takes a remainder that would be too short for classify_keys(). */
V_INLINE size_t next_batch(size_t left) {
    return left < SORT_BATCH + MAX_SLOTS ? left : SORT_BATCH;
}

/* Sets `counts` to the number of keys in each bin. There must be at least MAX_SLOTS keys. */
V_KERNEL void count_bins(size_t w, const struct radix *radix, const char *keys, size_t count,
                         uint32_t *counts) {
    uint32_t bins[SORT_BATCH + MAX_SLOTS];
    memset(counts, 0, radix->bins * sizeof *counts);
    for (size_t first = 0, batch; first < count; first += batch) {
        batch = next_batch(count - first);
        prefetch_bytes(keys + first * w, SORT_AHEAD, SORT_BATCH * w);
        classify_keys(w, radix, keys, first, batch, bins, NULL, 0);
        UNROLL for (size_t i = 0; i < batch; i++) counts[bins[i]]++;
    }
}

/* Scatters a word for each key. `next` has the first free place of each bin, and advances. */
V_KERNEL void scatter_words(size_t w, const struct radix *radix, uint32_t *next, const char *keys,
                            size_t count, uint32_t position_mask, uint32_t *to) {
    uint32_t bins[SORT_BATCH + MAX_SLOTS], words[SORT_BATCH + MAX_SLOTS];
    for (size_t first = 0, batch; first < count; first += batch) {
        batch = next_batch(count - first);
        classify_keys(w, radix, keys, first, batch, bins, words, position_mask);
        UNROLL for (size_t i = 0; i < batch; i++)
            append_to_stream(4, (char *)(to + next[bins[i]]++), words[i]);
    }
}

V_INLINE void scatter_indices_as(bool positions, const uint32_t *from, size_t first,
                                 const uint32_t *bins, size_t count, uint32_t *next, uint32_t *to) {
    UNROLL for (size_t i = first; i < first + count; i++) append_to_stream(
        4, (char *)(to + next[bins[i - first]]++), positions ? (uint32_t)i : from[i]);
}

/* This loop spends its time waiting for memory, so unrolling it would gain nothing. */
V_INLINE void scatter_as(size_t w, bool has_indices, bool positions, struct records from,
                         size_t first, const uint32_t *bins, size_t count, uint32_t *next,
                         struct records to) {
    for (size_t i = first; i < first + count; i++) {
        const size_t at = next[bins[i - first]]++;
        append_to_stream(w, to.keys + at * w, load_int(w, from.keys + i * w));
        if (has_indices)
            append_to_stream(4, (char *)(to.indices + at),
                             positions ? (uint32_t)i : from.indices[i]);
    }
}

/* Moves records [begin, from.count), at least MAX_SLOTS, to their bins. NULL from.indices stands
 * for 0, 1, 2, ... Either array of `to` may be NULL, and is then left out. */
V_KERNEL void scatter_records(size_t w, const struct radix *radix, uint32_t *next,
                              struct records from, size_t begin, struct records to) {
    uint32_t bins[SORT_BATCH + MAX_SLOTS];
    for (size_t first = begin, batch; first < from.count; first += batch) {
        batch = next_batch(from.count - first);
        prefetch_bytes(from.keys + first * w, SORT_AHEAD, SORT_BATCH * w);
        classify_keys(w, radix, from.keys, first, batch, bins, NULL, 0);
        if (!to.indices)
            BY_KEY_WIDTH(w, scatter_as, false, false, from, first, bins, batch, next, to);
        else if (!to.keys && from.indices)
            scatter_indices_as(false, from.indices, first, bins, batch, next, to.indices);
        else if (!to.keys)
            scatter_indices_as(true, from.indices, first, bins, batch, next, to.indices);
        else if (from.indices)
            BY_KEY_WIDTH(w, scatter_as, true, false, from, first, bins, batch, next, to);
        else
            BY_KEY_WIDTH(w, scatter_as, true, true, from, first, bins, batch, next, to);
    }
}

/* Scatters records that choose_sort() has counted. The indices end up in their own array, bin by
 * bin, and the keys in `spare`, unless the bins finish the sort and the keys are no longer needed.
 * s->counts is left with the end of each bin.
 *
 * Indices cannot be scattered in place, so unless they are positions they are first copied aside:
 * to s->room if they fit, and otherwise to `spare`. */
V_KERNEL void split_records(size_t w, const struct sorter *s, const struct radix *radix,
                            struct records from, bool positions, char *spare) {
    const size_t bytes = from.count * sizeof *from.indices;
    const bool fits = from.count <= s->room_count;
    uint32_t *next = s->counts;
    struct records to = {finishes_sort(radix) ? NULL : spare, from.indices, 0};
    from.indices =
        positions ? NULL : (uint32_t *)memcpy(fits ? (void *)s->room : spare, to.indices, bytes);
    if (!positions && !fits && to.keys) {
        /* The copied indices are where the keys must go, so they take a pass of their own. That
         * advances each bin's start to the next bin's, and moving them up by one restores them. */
        const struct records indices_only = {NULL, to.indices, 0};
        scatter_records(w, radix, next, from, 0, indices_only);
        memmove(next + 1, next, (radix->bins - 1) * sizeof *next);
        next[0] = 0;
        to.indices = NULL;
    }
    scatter_records(w, radix, next, from, 0, to);
}

#endif
