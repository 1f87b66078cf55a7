/* The first step of the filter by itself, for a query, which combines the bits of several keys. */
#ifndef CTOPK_KERNELS_MARKS_H
#define CTOPK_KERNELS_MARKS_H

#include "filter.h"

/* Writes a bit for each element of some strips whose loose key is within the threshold. */
V_KERNEL void mark_lane(const struct order *o, int64_t threshold, const char *x, size_t strips,
                        ptrdiff_t ahead, uint64_t *bits) {
    const struct predicate predicate = make_predicate(o, threshold);
    uint32_t halves[2 * MOST_STRIPS];
    bool has_lost = false;
    for (size_t first = 0; first < strips; first += MOST_STRIPS) {
        const size_t some = min_size(strips - first, MOST_STRIPS);
        mark_strips(o->width, &predicate, x + first * STRIP * o->width, some, ahead, &has_lost,
                    halves);
        for (size_t i = 0; i < some; i++)
            bits[first + i] =
                (halves[2 * i] | (uint64_t)halves[2 * i + 1] << 32) ^ predicate.admits;
    }
}

V_KERNEL size_t count_marks(const uint64_t *bits, size_t strips) {
    size_t count = 0;
    for (size_t i = 0; i < strips; i++) count += count_bits(bits[i]);
    return count;
}

/* A bit for each of a strip of bytes that is not zero. */
V_KERNEL uint64_t mark_nonzero(const uint8_t *bytes) { return nonzero_bits(bytes); }

#endif
