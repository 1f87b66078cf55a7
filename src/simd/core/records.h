/* The records that selection and sorting work on. */
#ifndef CTOPK_CORE_RECORDS_H
#define CTOPK_CORE_RECORDS_H

#include "base.h"

/* Candidates for one lane: keys and their 32-bit indices, in parallel arrays. They stay in index
 * order unless they form a heap, so a stable method needs to compare keys only. */
struct records {
    char *keys;
    uint32_t *indices;
    size_t count;
};
/* Kernels may read and write this many entries past the last record, so that their loops can go by
 * whole vectors or strips and need no scalar tail. It must cover a strip and two of the widest
 * vectors, which core/table.h asserts. */
enum { RECORD_SLACK = 128 };

NO_INLINE void fill_with_positions(uint32_t *indices, size_t count) {
    size_t i = 0;
    for (; i + 8 <= count; i += 8) /* a fixed count, which compilers vectorize */
        for (uint32_t j = 0; j < 8; j++) indices[i + j] = (uint32_t)i + j;
    for (; i < count; i++) indices[i] = (uint32_t)i;
}

FORCE_INLINE void reverse_indices(uint32_t *indices, size_t count) {
    for (size_t i = 0; i < count / 2; i++) {
        uint32_t held = indices[i];
        indices[i] = indices[count - 1 - i];
        indices[count - 1 - i] = held;
    }
}

FORCE_INLINE void put_record(size_t w, const struct records *r, size_t i, int64_t key,
                             uint32_t index) {
    store_int(w, r->keys + i * w, key);
    r->indices[i] = index;
}

/* A systematic sample: cuts keys or elements into `count` runs of `step`, and copies the middle one
 * of each. */
FORCE_INLINE void pick_evenly(size_t w, const char *from, size_t step, size_t count, char *to) {
    for (size_t i = 0; i < count; i++) memcpy(to + i * w, from + (step * i + step / 2) * w, w);
}

/* Both ends are included. */
struct key_range {
    int64_t low, high;
};

FORCE_INLINE struct key_range join_ranges(struct key_range a, struct key_range b) {
    const struct key_range both = {a.low < b.low ? a.low : b.low,
                                   a.high > b.high ? a.high : b.high};
    return both;
}

FORCE_INLINE int64_t clamped(int64_t key, struct key_range range) {
    return key < range.low ? range.low : key > range.high ? range.high : key;
}

FORCE_INLINE uint64_t key_span(struct key_range range) {
    return (uint64_t)range.high - (uint64_t)range.low;
}

#endif
