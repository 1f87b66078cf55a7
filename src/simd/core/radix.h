/* One level of a stable radix sort, most significant bits first.
 *
 * Keys are counted in bins by the top bits of key - low. Real keys crowd into a
 * few bins, so neighbouring bins are then joined into buckets of about equal
 * size, few enough for the scatter to stay in cache. If no bits lie below the
 * bins', this is a counting sort: the scatter goes by bin and finishes the job.
 *
 * The keys may come in pieces, each with its own counts, for threads to share. */
#ifndef CTOPK_CORE_RADIX_H
#define CTOPK_CORE_RADIX_H

#include "records.h"
#include "widths.h"

enum { RADIX_BINS = 4096, RADIX_BUCKETS = 256 };

struct radix {
    int64_t low;
    unsigned shift;
    size_t bins, buckets;
    uint8_t *bucket_of;           /* RADIX_BINS entries */
    uint32_t ends[RADIX_BUCKETS]; /* of the buckets; none in a counting sort */
};

/* Chooses the bins for `count` keys: a quarter as many, or as many if that finishes the sort. */
static void radix_begin(struct radix *r, struct key_range range, size_t count, uint8_t *bucket_of) {
    unsigned span_bits = bit_length(key_span(range));
    unsigned bits = bit_length(min_size(max_size(count / 4, 256), RADIX_BINS)) - 1;
    r->low = range.low;
    r->shift =
        key_span(range) < min_size(count, RADIX_BINS) || span_bits < bits ? 0 : span_bits - bits;
    r->bins = (size_t)(key_span(range) >> r->shift) + 1;
    r->bucket_of = bucket_of;
}

FORCE_INLINE size_t bin_of(size_t w, const char *key, int64_t low, unsigned shift) {
    return (size_t)(((uint64_t)load_int(w, key) - (uint64_t)low) >> shift);
}

FORCE_INLINE void radix_count_as(size_t w, int64_t low, unsigned shift, const char *keys,
                                 size_t count, uint32_t *counts) {
    UNROLL for (size_t i = 0; i < count; i++) counts[bin_of(w, keys + i * w, low, shift)]++;
}

static void radix_count(size_t w, const struct radix *r, const char *keys, size_t count,
                        uint32_t *counts) {
    memset(counts, 0, r->bins * sizeof *counts);
    BY_KEY_WIDTH(w, radix_count_as, r->low, r->shift, keys, count, counts);
}

/* Forms buckets of up to `target` keys, doubled as often as needed (a fuller bin stands alone) and
 * turns the counts of each piece, RADIX_BINS apart, into its write positions. */
static void radix_arrange(struct radix *r, size_t count, size_t target, uint32_t *counts,
                          size_t pieces) {
    /* Two neighbouring buckets always exceed the target, which bounds their number. */
    while (target <= count / (RADIX_BUCKETS / 2 - 1)) target *= 2;
    size_t bucket = 0, size = 0, position = 0;
    uint16_t first_bins[RADIX_BUCKETS + 1] = {0};
    for (size_t bin = 0; r->shift && bin < r->bins; bin++) {
        size_t here = counts[bin];
        for (size_t p = 1; p < pieces; p++) here += counts[p * RADIX_BINS + bin];
        if (size + here > target && size && here) {
            first_bins[++bucket] = (uint16_t)bin;
            size = 0;
        }
        size += here;
        r->bucket_of[bin] = (uint8_t)bucket;
    }
    r->buckets = r->shift ? bucket + 1 : 0;
    first_bins[r->buckets] = (uint16_t)r->bins;
    for (size_t i = 0; i < (r->shift ? r->buckets : r->bins); i++) {
        size_t from = r->shift ? first_bins[i] : i, to = r->shift ? first_bins[i + 1] : i + 1;
        for (uint32_t *own = counts; own < counts + pieces * RADIX_BINS; own += RADIX_BINS) {
            size_t start = position;
            for (size_t bin = from; bin < to; bin++) position += own[bin];
            own[i] = (uint32_t)start;
        }
        if (r->shift) r->ends[i] = (uint32_t)position;
    }
}

/* Finding the places of a batch first keeps the counters' updates from waiting on the writes. */
enum { SCATTER_BATCH = 256 };
enum { MOVE_KEYS = 1, MOVE_INDICES = 2, MOVE_POSITIONS = 4, MOVE_BY_BIN = 8 };

FORCE_INLINE void radix_scatter_as(size_t w, unsigned moves, const struct radix *r, uint32_t *next,
                                   struct records from, size_t begin, struct records to) {
    const int64_t low = r->low;
    const unsigned shift = moves & MOVE_BY_BIN ? 0 : r->shift;
    const uint8_t *bucket_of = r->bucket_of;
    for (size_t first = begin; first < from.count; first += SCATTER_BATCH) {
        const size_t count = min_size(from.count - first, SCATTER_BATCH);
        uint32_t places[SCATTER_BATCH];
        UNROLL for (size_t j = 0; j < count; j++) {
            const size_t bin = bin_of(w, from.keys + (first + j) * w, low, shift);
            places[j] = next[moves & MOVE_BY_BIN ? bin : bucket_of[bin]]++;
        }
        UNROLL for (size_t j = 0; j < count; j++) {
            const size_t i = first + j, at = places[j];
            /* There are too many streams of writes for the hardware to follow. */
            if (moves & MOVE_KEYS) prefetch(to.keys + at * w, CACHE_LINE);
            if (moves & (MOVE_INDICES | MOVE_POSITIONS)) prefetch(to.indices + at, CACHE_LINE);
            if (moves & MOVE_KEYS) memcpy(to.keys + at * w, from.keys + i * w, w);
            if (moves & MOVE_INDICES) to.indices[at] = from.indices[i];
            if (moves & MOVE_POSITIONS) to.indices[at] = (uint32_t)i;
        }
    }
}

/* Moves records [begin, from.count) to their places, advancing `next`. NULL
 * from.indices stands for 0, 1, 2, ... A counting sort moves no keys. */
static void radix_scatter(size_t w, const struct radix *r, uint32_t *next, struct records from,
                          size_t begin, struct records to) {
#define SCATTER(moves) BY_KEY_WIDTH(w, radix_scatter_as, moves, r, next, from, begin, to)
    if (!r->shift && from.indices)
        SCATTER(MOVE_BY_BIN | MOVE_INDICES);
    else if (!r->shift)
        SCATTER(MOVE_BY_BIN | MOVE_POSITIONS);
    else if (!to.indices)
        SCATTER(MOVE_KEYS);
    else if (!to.keys)
        SCATTER(MOVE_INDICES);
    else if (from.indices)
        SCATTER(MOVE_KEYS | MOVE_INDICES);
    else
        SCATTER(MOVE_KEYS | MOVE_POSITIONS);
#undef SCATTER
}

/* Scatters records so that the keys end up in `spare` and the indices where
 * they were. Unless those are just `positions`, they are first copied to `aside`,
 * or, if that is NULL, take a pass of their own through `spare`. */
static void radix_move(size_t w, const struct radix *r, uint32_t *next, struct records from,
                       bool positions, char *spare, uint32_t *aside) {
    struct records to = {spare, from.indices, 0};
    if (positions) {
        from.indices = NULL;
    } else if (aside || !r->shift) {
        from.indices = (uint32_t *)memcpy(aside ? (void *)aside : spare, from.indices,
                                          from.count * sizeof *aside);
    } else {
        struct records via = {NULL, (uint32_t *)(void *)spare, 0};
        radix_scatter(w, r, next, from, 0, via);
        memcpy(from.indices, spare, from.count * sizeof *from.indices);
        for (size_t i = 0; i < r->buckets; i++) next[i] = i ? r->ends[i - 1] : 0;
        to.indices = NULL;
    }
    radix_scatter(w, r, next, from, 0, to);
}

#endif
