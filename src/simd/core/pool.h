/* A pool holds the candidates for one result, and the threshold that keeps other elements out.
 * Whoever fills it cuts it back to k when it is full, so it never grows with the input.
 *
 * 1. Elements arrive in index order, so a new one loses a tie with any that is held.
 * 2. The threshold only falls. If at least k elements have passed it, the best k so far are held.
 * 3. A pool that was seeded may end with fewer than k. If the seed came from a sample,
 *    routes/fill.h then fills it again from a safer threshold. */
#ifndef CTOPK_CORE_POOL_H
#define CTOPK_CORE_POOL_H

#include "heap.h"
#include "table.h"

struct pool {
    struct records records;
    int64_t threshold; /* keys above it are out */
    bool seeded;       /* it started with a threshold, which fewer than k may pass */
    bool closed;       /* nothing can beat the k that are held */
    bool is_heap;      /* the first k records form a heap */
    bool positions;    /* the indices are 0, 1, 2, ... and have not been written */
};

/* Makes an empty pool that admits everything. */
FORCE_INLINE void open_pool(const struct order *o, struct pool *pool, char *keys,
                            uint32_t *indices) {
    pool->records.keys = keys;
    pool->records.indices = indices;
    pool->records.count = 0;
    pool->threshold = int_max(o->width);
    pool->seeded = pool->closed = pool->is_heap = pool->positions = false;
}

/* Admits only what is no worse than `key`. */
static void seed_pool(const struct order *o, struct pool *pool, int64_t key) {
    pool->threshold = threshold_through(o, key);
    pool->seeded = pool->threshold < int_max(o->width);
}

/* Keeps the best k, by heap select or else by introselect, which needs `spare` for a copy of the
 * keys. From now on an element must be strictly better than the worst of them. If that one has the
 * best key that there is, the pool is closed, and the scan can stop. */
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
