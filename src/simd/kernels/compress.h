/* The compress-store filter, for a threshold that admits a large share of a lane.
 *
 * kernels/filter.h lists positions, and their elements are fetched afterwards, which pays while
 * most strips have few. Here each vector's admitted keys are moved to its front, the whole vector
 * is stored at the end of the records, and the end advances by the number admitted. The next store
 * overwrites the rest. The indices go the same way. With the threshold 4, the keys 7 2 9 4 at index
 * 8 append the keys 2 4 and the indices 9 11. */
#ifndef CTOPK_KERNELS_COMPRESS_H
#define CTOPK_KERNELS_COMPRESS_H

#include "keys.h"

V_INLINE void filter_compressing_as(bool is_float, const struct order *o, struct lane_scan *scan,
                                    uint32_t start, struct records *r, size_t capacity) {
    const size_t slots = ISA_SLOTS(4), end = scan->n - STRIP;
    const struct v_order vo = spread_order(4, o);
    const vec_t threshold = v_set(4, scan->threshold);
    const struct records to = *r;
    const char *x = scan->x;
    size_t i = scan->done, count = to.count;
    vec_t indices = v_add(4, v_iota(4), v_set(4, (int64_t)(start + i)));
    for (; i <= end && count < capacity; i += STRIP) {
        prefetch_bytes(x + i * 4, scan->ahead ? scan->ahead : SORT_AHEAD, STRIP * 4);
        /* Four verdicts come first, so that no load waits to learn where a store goes. */
        UNROLL for (size_t at = i; at < i + STRIP; at += 4 * slots) {
            vec_t keys[4];
            uint32_t bits[4];
            UNROLL for (size_t j = 0; j < 4; j++) {
                keys[j] = loose_keys(4, is_float, &vo, x + (at + j * slots) * 4);
                bits[j] = v_less_bits(4, threshold, keys[j]) ^ (uint32_t)low_bits(slots);
            }
            UNROLL for (size_t j = 0; j < 4; j++) {
                const vec_t kept = v_compress(4, keys[j], bits[j]),
                            chosen = v_compress(4, indices, bits[j]);
                v_store(4, to.keys + count * 4, kept);
                v_store(4, to.indices + count, chosen);
                count += v_count(bits[j]);
                indices = v_add(4, indices, v_set(4, (int64_t)slots));
            }
        }
    }
    /* Records hold exact keys. It is cheaper to merge only those that were kept. */
    for (size_t j = to.count; is_float && j < count; j += slots)
        v_store(4, to.keys + j * 4, exact_keys(4, true, &vo, v_load(4, to.keys + j * 4)));
    scan->done = i;
    r->count = count;
}

/* Adds records for what the threshold admits, a strip at a time, until they reach `capacity` or
 * less than a strip is left. The scan has no mask, and its first element has the index `start`. It
 * is for 4-byte elements: a vector holds too few wider ones to gain by it. */
V_KERNEL void filter_compressing(const struct order *o, struct lane_scan *scan, uint32_t start,
                                 struct records *r, size_t capacity) {
    ASSERT(o->width == 4 && !scan->mask && scan->n - scan->done >= STRIP);
    if (o->is_float)
        filter_compressing_as(true, o, scan, start, r, capacity);
    else
        filter_compressing_as(false, o, scan, start, r, capacity);
}

#endif
