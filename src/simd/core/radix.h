/* The scale on which one step of the sort measures its keys.
 *
 * A key's mark is its distance from the least key, in 32 bits or fewer. The top bits of a mark
 * choose a bin, and the next go into a word for the network, so the keys should cover the scale
 * evenly. Floats of both signs do not: nine tenths of their range lie between -0.01 and 0.01. Nor
 * do integers with an outlier. So a gap in the middle of the range is squeezed:
 *
 *     distance   0 ... 400 [ 401 ........ 16400 ] 16401 ... 17000     the gap is 400 to 16400
 *     mark       0 ... 400 [ 400 ... 650 ]          651 ...  1250     its squeeze is 6
 *
 * A greater key never has a lesser mark, but different keys may have the same. */
#ifndef CTOPK_CORE_RADIX_H
#define CTOPK_CORE_RADIX_H

#include "records.h"

enum { RADIX_BINS = 4096 };

struct radix {
    int64_t low;
    unsigned down; /* the low bits of a distance that do not fit */
    uint32_t gap_low, gap_high;
    unsigned squeeze;
    uint32_t top;   /* the greatest mark */
    unsigned shift; /* the bits of a mark below its bin's number */
    size_t bins;
};

/* A scale with no gap, and one bin. */
FORCE_INLINE struct radix straight_radix(struct key_range range) {
    const unsigned bits = bit_length(key_span(range)), down = bits > 32 ? bits - 32 : 0;
    const struct radix radix = {range.low,   down, 0, 0, 0, (uint32_t)(key_span(range) >> down),
                                bits - down, 1};
    return radix;
}

/* The least shift that takes `span` below `limit`. */
FORCE_INLINE unsigned shift_below(uint32_t span, size_t limit) {
    if (span < limit) return 0;
    const unsigned shift = bit_length(span) - bit_length(limit);
    return shift + (span >> shift >= limit);
}

/* A gap is only a sample's guess, so it keeps a fifth to a third of the scale. */
FORCE_INLINE void squeeze_gap(struct radix *radix, uint32_t low, uint32_t high) {
    const uint32_t gap = high - low, rest = radix->top - gap;
    if (gap <= rest) return;
    radix->gap_low = low;
    radix->gap_high = high;
    radix->squeeze = shift_below(gap, max_size(rest / 2, 256));
    radix->top = rest + (gap >> radix->squeeze);
    radix->shift = bit_length(radix->top);
}

/* Cuts the scale into more than half of `most` bins, or one for each mark. */
FORCE_INLINE void choose_bins(struct radix *radix, size_t most) {
    radix->shift = shift_below(radix->top, most);
    radix->bins = (size_t)(radix->top >> radix->shift) + 1;
}

/* Do a key's bin and the next `bits` bits of its mark tell it from all others? */
FORCE_INLINE bool is_exact(const struct radix *radix, unsigned bits) {
    return !radix->down && !radix->squeeze && radix->shift <= bits;
}

/* With a bin for each key, dealing the indices is all there is to do. */
FORCE_INLINE bool finishes_sort(const struct radix *radix) {
    return radix->bins > 1 && is_exact(radix, 0);
}

/* Turns counts into the place where each bin begins, and returns the greatest. */
static size_t add_up(uint32_t *counts, size_t bins) {
    uint32_t place = 0, greatest = 0;
    for (size_t i = 0; i < bins; i++) {
        const uint32_t count = counts[i];
        counts[i] = place;
        place += count;
        greatest = count > greatest ? count : greatest;
    }
    return greatest;
}

#endif
