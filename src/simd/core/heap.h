/* Heap select and heapsort, on a binary heap of the best k records with the worst at its root. A
 * heap does not keep records in index order, so ties are broken by comparing indices. If the call
 * is cancelled, the records are left whole but in no order. */
#ifndef CTOPK_CORE_HEAP_H
#define CTOPK_CORE_HEAP_H

#include "cancel.h"
#include "records.h"
#include "widths.h"

/* A heap of more records than this asks whether to stop, once in so many sifts. That is seldom
 * enough for the question to cost little, and often enough for a prompt stop. */
enum { HEAP_POLL = 4096 };

FORCE_INLINE bool heap_stops(const struct watch *watch, size_t size) {
    return size > HEAP_POLL && is_called_off(watch);
}

/* Does record i rank after the one with this key and index? */
FORCE_INLINE bool is_worse(size_t w, const struct records *r, size_t i, int64_t key,
                           uint32_t index) {
    int64_t other = load_int(w, r->keys + i * w);
    return (other > key) | ((other == key) & (r->indices[i] > index));
}

/* Puts a record into the heap at `hole`, or further down if a child there is worse than it. */
FORCE_INLINE void sift_down(size_t w, const struct records *r, size_t size, size_t hole,
                            int64_t key, uint32_t index) {
    for (size_t child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {
        if (child + 1 < size)
            child += is_worse(w, r, child + 1, load_int(w, r->keys + child * w), r->indices[child]);
        if (!is_worse(w, r, child, key, index)) break;
        put_record(w, r, hole, load_int(w, r->keys + child * w), r->indices[child]);
    }
    put_record(w, r, hole, key, index);
}

/* A part of Floyd's bottom-up construction of a heap of k. It sifts down records [begin, end), last
 * first. Those from `end` on must already be the roots of heaps. */
FORCE_INLINE void heapify(size_t w, struct records r, size_t k, size_t begin, size_t end) {
    for (size_t i = end; i-- > begin;)
        sift_down(w, &r, k, i, load_int(w, r.keys + i * w), r.indices[i]);
}

/* Each of records [begin, end) that beats the root of the heap of k takes its place. */
FORCE_INLINE void challenge_heap(size_t w, struct records r, size_t k, size_t begin, size_t end) {
    for (size_t i = begin; i < end; i++) {
        int64_t key = load_int(w, r.keys + i * w);
        if (is_worse(w, &r, 0, key, r.indices[i])) sift_down(w, &r, k, 0, key, r.indices[i]);
    }
}

FORCE_INLINE int64_t heap_select_as(size_t w, struct records r, size_t k, bool is_heap,
                                    const struct watch *watch) {
    for (size_t end = is_heap ? 0 : k / 2, begin; end && !heap_stops(watch, k); end = begin) {
        begin = end - min_size(end, HEAP_POLL);
        heapify(w, r, k, begin, end);
    }
    for (size_t i = k; i < r.count && !heap_stops(watch, k); i += HEAP_POLL)
        challenge_heap(w, r, k, i, min_size(i + HEAP_POLL, r.count));
    return load_int(w, r.keys);
}

/* Keeps the best k records as a heap, and returns the worst key kept. `is_heap` says that the first
 * k already form one. */
static int64_t heap_select(size_t w, struct records *r, size_t k, bool is_heap,
                           const struct watch *watch) {
    ASSERT(0 < k && k <= r->count);
    int64_t worst = BY_KEY_WIDTH(w, heap_select_as, *r, k, is_heap, watch);
    r->count = k;
    return worst;
}

FORCE_INLINE void heap_sort_as(size_t w, struct records r, const struct watch *watch) {
    for (size_t size = r.count; size > 1 && !heap_stops(watch, size);)
        for (const size_t least = size - min_size(size - 1, HEAP_POLL); size > least;) {
            uint32_t worst = r.indices[0];
            size--;
            sift_down(w, &r, size, 0, load_int(w, r.keys + size * w), r.indices[size]);
            r.indices[size] = worst;
        }
}

/* Puts the indices of a heap in order, best first. It spoils the keys. */
static void heap_sort(size_t w, const struct records *r, const struct watch *watch) {
    BY_KEY_WIDTH(w, heap_sort_as, *r, watch);
}

#endif
