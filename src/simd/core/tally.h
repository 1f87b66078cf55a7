/* A counting sort of a whole lane whose keys have a short range, as those of 1- and 2-byte elements
 * have. A key is its own bin, and a record's index is its position. So no key moves, and the
 * indices can go straight into the caller's output. */
#ifndef CTOPK_CORE_TALLY_H
#define CTOPK_CORE_TALLY_H

#include "sorter.h"

enum {
    TALLY_BINS = 1 << 16, /* whose counts should stay in the L2 cache */
    /* Each bin is a stream of writes. In one this long, few lines come too soon for a prefetch. */
    LONG_STREAM_BYTES = 16 * CACHE_LINE,
};

/* Each bin costs about as much as a record. */
FORCE_INLINE bool suits_tally(size_t count, struct key_range range) {
    return count > SHORT_SORT && key_span(range) < min_size(count, TALLY_BINS);
}

/* `zero` is where the count of that key would be, which may be outside any object. */
FORCE_INLINE uint32_t *tally_of(size_t w, uintptr_t zero, struct records r, size_t i) {
    return (uint32_t *)(zero + (uintptr_t)load_int(w, r.keys + i * w) * sizeof(uint32_t));
}

FORCE_INLINE char *take_place(size_t w, size_t index_width, uintptr_t zero, struct records r,
                              size_t i, char *to) {
    return to + (size_t)(*tally_of(w, zero, r, i))++ * index_width;
}

/* Writes each position to its place in `to`, in `index_width` bytes. The loop is bound by its
 * number of instructions, so only every other write prefetches, where that is enough: in a long
 * stream its next line, and in one that has no next line its own. */
FORCE_INLINE void scatter_positions(size_t w, size_t index_width, uintptr_t zero, struct records r,
                                    size_t bins, char *to) {
    const size_t stream = quotient(r.count, bins) * index_width;
    const ptrdiff_t ahead = stream < CACHE_LINE ? 0 : CACHE_LINE;
    const size_t end = ahead && stream < LONG_STREAM_BYTES ? 0 : r.count / 8 * 8;
    for (size_t i = 0; i < end; i += 8) {
        UNROLL_SHORT for (size_t j = i; j < i + 8; j += 2) {
            char *const at = take_place(w, index_width, zero, r, j, to);
            prefetch_near(at, ahead);
            store_int(index_width, at, (int64_t)j);
            store_int(index_width, take_place(w, index_width, zero, r, j + 1, to), (int64_t)j + 1);
        }
    }
    UNROLL_SHORT for (size_t i = end; i < r.count; i++)
        append_to_stream(index_width, take_place(w, index_width, zero, r, i, to), (int64_t)i);
}

/* Leaves in `next` the first place of each key, and returns what tally_of() needs. */
FORCE_INLINE uintptr_t tally_keys(size_t w, struct records r, int64_t low, size_t bins,
                                  uint32_t *next) {
    const uintptr_t zero = (uintptr_t)next - (uintptr_t)low * sizeof *next;
    uint32_t place = 0;
    memset(next, 0, bins * sizeof *next);
    UNROLL_SHORT for (size_t i = 0; i < r.count; i++)(*tally_of(w, zero, r, i))++;
    UNROLL_FOUR for (size_t i = 0; i < bins; i++) {
        const uint32_t count = next[i];
        next[i] = place;
        place += count;
    }
    return zero;
}

/* Sorts and delivers records whose indices are positions. `loan` is the sink's, or NULL. */
NO_INLINE void sort_by_tally(size_t w, const struct sink *sink, char *loan, struct records r,
                             struct key_range range, char *spare) {
    const size_t bins = (size_t)key_span(range) + 1;
    const uintptr_t zero =
        BY_KEY_WIDTH(w, tally_keys, r, range.low, bins, (uint32_t *)(void *)spare);
    const bool is_final = loan && sink->loan_is_all;
    if (is_final)
        BY_KEY_WIDTH(w, scatter_positions, 8, zero, r, bins, loan);
    else
        BY_KEY_WIDTH(w, scatter_positions, 4, zero, r, bins, (char *)r.indices);
    r.keys = NULL;
    if (!is_final) deliver(sink, r);
}

#endif
