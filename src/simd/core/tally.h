/* A counting sort of a whole lane whose keys have a short range, as those of 1- and 2-byte elements
 * have. A key is its own bin, and a record's index is its position. So no key moves, and the
 * indices can go straight into the caller's output. */
#ifndef CTOPK_CORE_TALLY_H
#define CTOPK_CORE_TALLY_H

#include "sorter.h"
#include "span.h"

enum {
    TALLY_BINS = 1 << 16, /* whose counts should stay in the L2 cache */
    /* Each bin is a stream of writes. In one this long, few lines come too soon for a prefetch. */
    LONG_STREAM_BYTES = 16 * CACHE_LINE,
};

/* Each bin costs about as much as a record. */
FORCE_INLINE bool suits_tally(size_t count, struct key_range range) {
    return count > SHORT_SORT && key_span(range) < min_size(count, TALLY_BINS);
}

/* What all who share a tally have in common. Each has a table of counts, and a part of the keys. */
struct tally {
    size_t key_width;
    struct records records;
    struct key_range range;
    char *output; /* the loan, if the indices may go straight there, and otherwise NULL */
};

FORCE_INLINE struct tally tally_for(size_t w, const struct sink *sink, char *loan, struct records r,
                                    struct key_range range) {
    return (struct tally){w, r, range, loan && sink->loan_is_all ? loan : NULL};
}

/* Where the count of the key zero would be, which may be outside any object. */
FORCE_INLINE uintptr_t zero_of(const struct tally *t, uint32_t *table) {
    return (uintptr_t)table - (uintptr_t)t->range.low * sizeof *table;
}

FORCE_INLINE uint32_t *count_of(size_t w, uintptr_t zero, const char *keys, size_t i) {
    return (uint32_t *)(zero + (uintptr_t)load_int(w, keys + i * w) * sizeof(uint32_t));
}

FORCE_INLINE void tally_keys_as(size_t w, uintptr_t zero, const char *keys, struct span part) {
    size_t i = part.begin;
    for (; i + 8 <= part.end; i += 8) {
        prefetch(keys + i * w, SORT_AHEAD);
        UNROLL_SHORT for (size_t j = 0; j < 8; j++)(*count_of(w, zero, keys, i + j))++;
    }
    for (; i < part.end; i++) (*count_of(w, zero, keys, i))++;
}

/* Sets `counts` to how often each key of the range occurs in a part. */
NO_INLINE void tally_keys(const struct tally *t, struct span part, uint32_t *counts) {
    memset(counts, 0, ((size_t)key_span(t->range) + 1) * sizeof *counts);
    BY_KEY_WIDTH(t->key_width, tally_keys_as, zero_of(t, counts), t->records.keys, part);
}

FORCE_INLINE char *take_place(size_t w, size_t index_width, uintptr_t zero, const char *keys,
                              size_t i, char *to) {
    return to + (size_t)(*count_of(w, zero, keys, i))++ * index_width;
}

/* The loop is bound by its number of instructions, so only every other write prefetches, where that
 * is enough: in a long stream its next line, and in one that has no next line its own. */
FORCE_INLINE void scatter_positions_as(size_t w, size_t index_width, uintptr_t zero,
                                       const char *keys, struct span part, size_t per_bin,
                                       char *to) {
    const size_t stream = per_bin * index_width;
    const ptrdiff_t ahead = stream < CACHE_LINE ? 0 : CACHE_LINE;
    const size_t end =
        part.begin + (ahead && stream < LONG_STREAM_BYTES ? 0 : (part.end - part.begin) / 8 * 8);
    for (size_t i = part.begin; i < end; i += 8) {
        UNROLL_SHORT for (size_t j = 0; j < 8; j += 2) {
            char *const at = take_place(w, index_width, zero, keys, i + j, to);
            prefetch_near(at, ahead);
            store_int(index_width, at, (int64_t)(i + j));
            store_int(index_width, take_place(w, index_width, zero, keys, i + j + 1, to),
                      (int64_t)(i + j + 1));
        }
    }
    UNROLL_SHORT for (size_t i = end; i < part.end; i++)
        append_to_stream(index_width, take_place(w, index_width, zero, keys, i, to), (int64_t)i);
}

/* Writes each position of a part to its place in the output, or else among the indices. `next` has
 * the first free place of each key, and advances. */
NO_INLINE void scatter_positions(const struct tally *t, struct span part, uint32_t *next) {
    const size_t w = t->key_width;
    const size_t per_bin = quotient(part.end - part.begin, (size_t)key_span(t->range) + 1);
    const uintptr_t zero = zero_of(t, next);
    const struct records r = t->records;
    if (t->output)
        BY_KEY_WIDTH(w, scatter_positions_as, 8, zero, r.keys, part, per_bin, t->output);
    else
        BY_KEY_WIDTH(w, scatter_positions_as, 4, zero, r.keys, part, per_bin, (char *)r.indices);
}

/* The whole sort on one thread. `spare` has room for the keys. */
NO_INLINE void sort_by_tally(const struct tally *t, char *spare) {
    const struct span all = {0, t->records.count};
    uint32_t *const next = (uint32_t *)(void *)spare, place = 0;
    tally_keys(t, all, next);
    UNROLL_FOUR for (size_t i = 0, bins = (size_t)key_span(t->range) + 1; i < bins; i++) {
        const uint32_t count = next[i];
        next[i] = place;
        place += count;
    }
    scatter_positions(t, all, next);
}

#endif
