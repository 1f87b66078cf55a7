/* The settings and scratch of the stable sort. */
#ifndef CTOPK_CORE_SORTER_H
#define CTOPK_CORE_SORTER_H

#include "arena.h"
#include "radix.h"

enum {
    /* The network's cost per record grows with log^2, and the bits left for the
     * key shrink; above this a radix level is cheaper. */
    SORT_LEAF = 2048,
    SORT_BUCKET = 512,
};

struct sorter {
    size_t leaf;        /* the most records for a sorting network: a power of two, 64 to 2048 */
    size_t bucket;      /* the size that radix buckets aim for; at most `leaf` */
    char *leaf_scratch; /* leaf_scratch_size() bytes */
    uint32_t *counts;   /* RADIX_BINS entries; only used above `leaf` records, like the next */
    uint8_t *bucket_of;
    uint32_t *aside; /* saves a pass over up to `aside_count` records; may be the leaf scratch */
    size_t aside_count;
};

/* A network pass settles at least 21 bits of a key; each needs two words and a key per record. */
static size_t leaf_scratch_size(size_t w, size_t leaf) { return (w / 2) * (leaf + 8) * (8 + w); }

/* Scratch to sort up to `most` records, all but `counts`, which a team needs side by side. */
FORCE_INLINE void carve_sorter(struct arena *arena, struct sorter *s, size_t w, size_t most,
                               size_t aside_count) {
    const size_t padded = min_size(2 * min_size(most, SORT_LEAF), SORT_LEAF);
    s->leaf = SORT_LEAF;
    s->bucket = SORT_BUCKET;
    s->aside_count = max_size(aside_count, leaf_scratch_size(w, padded) / 4);
    s->aside = (uint32_t *)carve(arena, s->aside_count, 4);
    s->leaf_scratch = (char *)s->aside;
    s->bucket_of = (uint8_t *)carve(arena, most > SORT_LEAF ? RADIX_BINS : 0, 1);
}

#endif
