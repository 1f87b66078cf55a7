/* A counting sort of a whole lane whose keys have a short range, as those of 1- and 2-byte elements
 * have. A key is its own bin, and a record's index is its position. So no key moves, and the
 * indices can go straight into the caller's output. */
#ifndef CTOPK_CORE_TALLY_H
#define CTOPK_CORE_TALLY_H

#include "sorter.h"

enum {
    /* The most bins, whose counts should stay in the L2 cache. */
    TALLY_BINS = 1 << 16,
    /* Each bin costs about as much as a record, so there must be this many records for each. */
    RECORDS_PER_BIN = 1,
    /* Each bin is a stream of writes. Up to this many, all keep a line in the cache, and a write
     * prefetches its stream's next one. Otherwise it prefetches the place of a later record. */
    STREAMED_BINS = 4096,
    TALLY_AHEAD = 24,
};

FORCE_INLINE bool suits_tally(size_t count, struct key_range range) {
    return count > SHORT_SORT && key_span(range) < min_size(count / RECORDS_PER_BIN, TALLY_BINS);
}

struct tally {
    const char *keys;
    size_t count;
    int64_t low;
    uint32_t *next; /* for each bin: its count, and then its first free place */
};

FORCE_INLINE uint32_t *tally_of(size_t w, struct tally t, size_t position) {
    return t.next + (size_t)(load_int(w, t.keys + position * w) - t.low);
}

/* Writes each position to its place in `to`, in `index_width` bytes. */
FORCE_INLINE void place_positions(size_t index_width, size_t w, struct tally t, size_t bins,
                                  char *to) {
    size_t i = 0;
    if (bins > STREAMED_BINS) {
        UNROLL_FOUR for (; i < t.count - TALLY_AHEAD; i++) {
            prefetch_near(to + (size_t)*tally_of(w, t, i + TALLY_AHEAD) * index_width, 0);
            store_int(index_width, to + (size_t)(*tally_of(w, t, i))++ * index_width, (int64_t)i);
        }
    }
    UNROLL_FOUR for (; i < t.count; i++) {
        char *const at = to + (size_t)(*tally_of(w, t, i))++ * index_width;
        prefetch_near(at, CACHE_LINE);
        store_int(index_width, at, (int64_t)i);
    }
}

FORCE_INLINE void sort_by_tally_as(size_t w, struct tally t, size_t bins, size_t index_width,
                                   char *to) {
    uint32_t place = 0;
    memset(t.next, 0, bins * sizeof *t.next);
    UNROLL_FOUR for (size_t i = 0; i < t.count; i++)++ *tally_of(w, t, i);
    UNROLL_FOUR for (size_t i = 0; i < bins; i++) {
        const uint32_t count = t.next[i];
        t.next[i] = place;
        place += count;
    }
    BY_INDEX_WIDTH(index_width, place_positions, w, t, bins, to);
}

/* Sorts and delivers records whose indices are positions. `loan` is the sink's, or NULL. */
NO_INLINE void sort_by_tally(size_t w, const struct sink *sink, char *loan, struct records r,
                             struct key_range range, char *spare) {
    const struct tally t = {r.keys, r.count, range.low, (uint32_t *)(void *)spare};
    const bool is_final = loan && sink->loan_is_all;
    BY_KEY_WIDTH(w, sort_by_tally_as, t, (size_t)key_span(range) + 1, is_final ? 8 : 4,
                 is_final ? loan : (char *)r.indices);
    r.keys = NULL;
    if (!is_final) deliver(sink, r);
}

#endif
