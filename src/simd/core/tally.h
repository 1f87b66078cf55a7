/* A counting sort of a whole lane whose keys have a short range, as those of 1- and 2-byte elements
 * have. A key is its own bin, and a record's index is its position. So no key moves, and the
 * indices can go straight into the caller's output. */
#ifndef CTOPK_CORE_TALLY_H
#define CTOPK_CORE_TALLY_H

#include "sorter.h"

enum { TALLY_BINS = 1 << 16 }; /* whose counts should stay in the L2 cache */

/* Each bin costs about as much as a record. */
FORCE_INLINE bool suits_tally(size_t count, struct key_range range) {
    return count > SHORT_SORT && key_span(range) < min_size(count, TALLY_BINS);
}

/* `zero` is where the count of that key would be, which may be outside any object. */
FORCE_INLINE uint32_t *tally_of(size_t w, uintptr_t zero, struct records r, size_t i) {
    return (uint32_t *)(zero + (uintptr_t)load_int(w, r.keys + i * w) * sizeof(uint32_t));
}

/* Writes each position to its place in `to`, in `index_width` bytes. `next` has each key's count,
 * and then its first free place. */
FORCE_INLINE void sort_by_tally_as(size_t w, size_t index_width, struct records r,
                                   struct key_range range, uint32_t *next, char *to) {
    const size_t bins = (size_t)key_span(range) + 1;
    const uintptr_t zero = (uintptr_t)next - (uintptr_t)range.low * sizeof *next;
    uint32_t place = 0;
    memset(next, 0, bins * sizeof *next);
    UNROLL_SHORT for (size_t i = 0; i < r.count; i++)(*tally_of(w, zero, r, i))++;
    UNROLL_FOUR for (size_t i = 0; i < bins; i++) {
        const uint32_t count = next[i];
        next[i] = place;
        place += count;
    }
    UNROLL_SHORT for (size_t i = 0; i < r.count; i++) append_to_stream(
        index_width, to + (size_t)(*tally_of(w, zero, r, i))++ * index_width, (int64_t)i);
}

/* Sorts and delivers records whose indices are positions. `loan` is the sink's, or NULL. */
NO_INLINE void sort_by_tally(size_t w, const struct sink *sink, char *loan, struct records r,
                             struct key_range range, char *spare) {
    uint32_t *const next = (uint32_t *)(void *)spare;
    const bool is_final = loan && sink->loan_is_all;
    if (is_final)
        BY_KEY_WIDTH(w, sort_by_tally_as, 8, r, range, next, loan);
    else
        BY_KEY_WIDTH(w, sort_by_tally_as, 4, r, range, next, (char *)r.indices);
    r.keys = NULL;
    if (!is_final) deliver(sink, r);
}

#endif
