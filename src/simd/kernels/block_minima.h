/* The filter for a lane that has many more blocks than k.
 *
 * One pass reads the lane, and folds each block into a vector of minima. These *block minima* serve
 * twice. Folded further, they are the minima of some subsets of the lane, whose k-th best is a safe
 * threshold that few more than k elements pass (see kernels/sieve.h). Then they show which blocks
 * have anything within that threshold, so that only those are read again. The last block overlaps
 * the one before. */
#ifndef CTOPK_KERNELS_BLOCK_MINIMA_H
#define CTOPK_KERNELS_BLOCK_MINIMA_H

#include "filter.h"

V_INLINE vec_t least_in_block(size_t w, bool is_float, bool masked, const struct v_order *o,
                              const struct lane_scan *scan, size_t start) {
    const size_t slots = ISA_SLOTS(w);
    vec_t least[2] = {v_set(w, int_max(w)), v_set(w, int_max(w))};
    UNROLL for (size_t i = 0; i < block_length(w); i += 2 * slots) {
        UNROLL for (size_t j = 0; j < 2; j++) {
            const size_t at = start + i + j * slots;
            const vec_t keys = masked
                                   ? masked_keys(w, is_float, o, scan->x + at * w, scan->mask + at)
                                   : loose_keys(w, is_float, o, scan->x + at * w);
            least[j] = i ? v_min(w, least[j], keys) : keys;
        }
    }
    return v_min(w, least[0], least[1]);
}

V_INLINE void fold_block_minima_as(size_t w, bool is_float, const struct order *o,
                                   struct lane_scan scan, size_t subsets, char *best) {
    const size_t step = ISA_SLOTS(w) * w, block = block_length(w), blocks = scan.n / block;
    const struct v_order vo = spread_order(w, o);
    ASSERT(blocks && subsets % ISA_SLOTS(w) == 0);
    for (size_t i = 0; i * block < scan.n; i++) {
        const size_t start = min_size(i * block, scan.n - block);
        prefetch_bytes(scan.x + start * w, scan.ahead, block * w);
        v_store(w, scan.minima + i * step,
                scan.mask ? least_in_block(w, is_float, true, &vo, &scan, start)
                          : least_in_block(w, is_float, false, &vo, &scan, start));
    }
    /* mark_passing_blocks() reads the minima of four blocks at a time, so three more pad them. */
    UNROLL for (size_t i = 0; i < 3; i++)
        v_store(w, scan.minima + (divide_up(scan.n, block) + i) * step, v_set(w, int_max(w)));
    /* Entry i of the minima goes to subset i % subsets. A last block that overlaps is left out: an
     * element in two subsets would count twice towards k, and the threshold would not be safe. */
    for (size_t subset = 0; subset < subsets; subset += ISA_SLOTS(w)) {
        vec_t least[2] = {v_set(w, int_max(w)), v_set(w, int_max(w))};
        size_t at = subset * w;
        for (; at + subsets * w < blocks * step; at += 2 * subsets * w) {
            least[0] = v_min(w, least[0], v_load_once(w, scan.minima + at));
            least[1] = v_min(w, least[1], v_load_once(w, scan.minima + at + subsets * w));
        }
        if (at < blocks * step) least[0] = v_min(w, least[0], v_load_once(w, scan.minima + at));
        v_store_wide(w, best + subset * max_size(w, 4), v_min(w, least[0], least[1]));
    }
}

/* Fills scan->minima, for a lane of at least a block. It also writes to `best` the least loose key,
 * widened to at least 4 bytes, of each of `subsets` subsets that share no element. Their number
 * must fill whole vectors. */
V_KERNEL void fold_block_minima(const struct order *o, const struct lane_scan *scan, size_t subsets,
                                char *best) {
    BY_FORMAT(o, fold_block_minima_as, *scan, subsets, best);
}

/* Finds the next blocks that have a minimum within the threshold, until they make scan.strips
 * strips or up to three blocks more, and moves *scanned past them. For each of their strips that
 * admits anything, it writes the admitted bits to `masks` and the first index to `starts`. Returns
 * the number of those strips. */
V_INLINE size_t mark_passing_blocks(size_t w, bool is_float, const struct order *o,
                                    struct lane_scan scan, size_t *scanned, uint64_t *masks,
                                    uint32_t *starts) {
    const size_t step = ISA_SLOTS(w) * w, block = block_length(w);
    const struct v_order vo = spread_order(w, o);
    const vec_t threshold = v_set(w, scan.threshold);
    const size_t end = divide_up(scan.n, block);
    uint32_t hits[MOST_STRIPS + 4];
    size_t count = 0, i = scan.done / block, marked = 0;
    for (; i < end && count * (block / STRIP) < scan.strips; i += 4) {
        UNROLL for (size_t j = 0; j < 4; j++) {
            hits[count] = (uint32_t)(i + j);
            count += !v_all(v_less(w, threshold, v_load_once(w, scan.minima + (i + j) * step)));
        }
    }
    /* The padding passes a threshold that admits everything. */
    while (count && hits[count - 1] >= end) count--;
    *scanned = min_size(i * block, scan.n);
    for (size_t hit = 0; hit < count; hit++) {
        const size_t start = min_size(hits[hit] * block, scan.n - block);
        UNROLL for (size_t j = 0; j < block; j += STRIP) {
            const uint64_t bits =
                admitted_bits(w, is_float, &vo, scan.x + (start + j) * w, false, NULL, threshold);
            masks[marked] = bits;
            starts[marked] = (uint32_t)(start + j);
            marked += bits != 0;
        }
    }
    return marked;
}

/* As filter_lane(), for a lane whose block minima are in scan->minima. It may return zero although
 * the scan is not done. */
V_KERNEL size_t filter_blocks(const struct order *o, struct lane_scan *scan, uint32_t *found,
                              size_t room) {
    enum { MOST_MARKED = MOST_STRIPS + 4 * 4 }; /* four more blocks, of up to four strips */
    uint64_t masks[MOST_MARKED];
    uint32_t starts[MOST_MARKED];
    size_t scanned, count = 0, done = scan->done;
    const size_t marked = BY_FORMAT(o, mark_passing_blocks, *scan, &scanned, masks, starts);
    const uint8_t *mask = scan->mask;
    for (size_t i = 0; i < marked; i++) {
        uint64_t bits = masks[i];
        /* Drop what was listed already, by an earlier call or from a block that this one
         * overlaps. */
        if (starts[i] < done) bits &= ~low_bits(done - starts[i]);
        if (mask) bits &= nonzero_bits(mask + starts[i]);
        if (count >= room && bits) {
            scan->done = (size_t)starts[i] + first_bit(bits);
            return count;
        }
        count += list_bits(bits, starts[i], found + count);
        done = max_size(done, (size_t)starts[i] + STRIP);
    }
    scan->done = max_size(scanned, done);
    scan->strips = MOST_STRIPS;
    return count;
}

#endif
