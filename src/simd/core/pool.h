/* A pool: the candidates for one result, and the threshold that keeps the rest out.
 * Whoever fills it cuts it back to k when it is full, so it never grows with the input. */
#ifndef CTOPK_CORE_POOL_H
#define CTOPK_CORE_POOL_H

#include "heap.h"
#include "table.h"

struct pool {
    struct records records;
    int64_t threshold; /* keys above it are out */
    bool seeded;       /* the first threshold was a guess, so fewer than k may pass it */
    bool closed;       /* nothing can beat the k that are held */
    bool is_heap;      /* the first k records form a heap */
    bool measured;     /* its worker has the range of the keys */
    bool positions;    /* the indices are 0, 1, 2, ... and have not been written */
};

/* Makes an empty pool that admits everything. */
FORCE_INLINE void open_pool(const struct order *o, struct pool *pool, char *keys,
                            uint32_t *indices) {
    pool->records.keys = keys;
    pool->records.indices = indices;
    pool->records.count = 0;
    pool->threshold = int_max(o->width);
    pool->seeded = pool->closed = pool->is_heap = pool->measured = pool->positions = false;
}

/* Admits only what is no worse than `key`. */
static void seed_pool(const struct order *o, struct pool *pool, int64_t key) {
    pool->threshold = threshold_through(o, key);
    pool->seeded = pool->threshold < int_max(o->width);
}

/* Keeps the best k, by heap select or else by introselect, which needs `spare` for a copy of the
 * keys. Later elements lose a tie with those held, so from now on they must be better. */
static void cut_pool(const struct kernels *kernels, const struct order *o, struct pool *pool,
                     size_t k, bool heap, char *spare, const struct watch *watch) {
    const int64_t worst =
        heap ? heap_select(o->key_width, &pool->records, k, pool->is_heap, watch)
             : kernels->introselect(o->key_width, &pool->records, false, k, k, spare);
    pool->is_heap = heap;
    pool->closed = worst == o->floor;
    if (pool->closed) TRACE(shortcut, SHORTCUT_CLOSED_POOL);
    pool->threshold = pool->closed ? int_min(o->width) : worst - 1;
}

#endif
