/* The filter for a bound that admits a crowd. Listing positions and then fetching their elements
 * pays while most strips have few; here each vector is compressed straight into records. */
#ifndef CTOPK_KERNELS_CROWD_H
#define CTOPK_KERNELS_CROWD_H

#include "keys.h"

V_INLINE void admit_crowd_as(size_t w, bool is_float, const struct order *o, struct lane_scan *scan,
                             uint32_t start, struct records *r, size_t capacity) {
    const size_t slots = ISA_SLOTS(w), group = ISA_SLOTS(4), end = scan->n - STRIP;
    const struct v_order vo = spread_order(w, o);
    const vec_t bound = v_set(w, scan->bound);
    const struct records to = *r;
    const char *x = scan->x;
    size_t i = scan->done, count = to.count;
    vec_t indices = v_add(4, v_iota(4), v_set(4, (int64_t)(start + i)));
    for (; i <= end && count < capacity; i += STRIP) {
        prefetch_bytes(x + i * w, scan->ahead ? scan->ahead : SORT_AHEAD, STRIP * w);
        UNROLL for (size_t at = 0; at < STRIP; at += group) {
            const size_t first = count;
            uint32_t group_bits = 0;
            UNROLL for (size_t j = 0; j < group; j += slots) {
                const vec_t keys = loose_keys(w, is_float, &vo, x + (i + at + j) * w);
                const uint32_t bits = v_bits(w, v_less(w, bound, keys)) ^ (uint32_t)low_bits(slots);
                v_store(w, to.keys + count * w, v_compress(w, keys, bits));
                count += v_count(bits);
                group_bits |= bits << j;
            }
            v_store(4, to.indices + first, v_compress(4, indices, group_bits));
            indices = v_add(4, indices, v_set(4, (int64_t)group));
        }
    }
    for (size_t j = to.count; is_float && j < count; j += slots)
        v_store(w, to.keys + j * w, exact_keys(w, true, &vo, v_load(w, to.keys + j * w)));
    scan->done = i;
    r->count = count;
}

/* Adds records for what the bound admits, a strip at a time, until they reach `capacity` or less
 * than a strip is left. The scan has no mask, its elements are as wide as keys, and its first has
 * the index `start`. */
V_KERNEL void admit_crowd(const struct order *o, struct lane_scan *scan, uint32_t start,
                          struct records *r, size_t capacity) {
    ASSERT(o->width == o->key_width && !scan->mask && scan->n - scan->done >= STRIP);
    if (o->is_float)
        BY_KEY_WIDTH(o->width, admit_crowd_as, true, o, scan, start, r, capacity);
    else
        BY_KEY_WIDTH(o->width, admit_crowd_as, false, o, scan, start, r, capacity);
}

#endif
