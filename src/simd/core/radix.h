/* The scale on which one step of the sort measures its keys.
 *
 * A key's mark is its distance from the least key, in 32 bits or fewer. The top bits of a mark
 * choose a bin, and the next go into a word for the network, so the keys should cover the scale
 * evenly. Floats of both signs do not: nine tenths of their range lie between -0.01 and 0.01. Nor
 * do integers with an outlier. So gaps are squeezed, up to two, as NaNs or zeros add another:
 *
 *     distance   0 ... 400 [ 401 ........ 16400 ] 16401 ... 17000     the gap is 400 to 16400
 *     mark       0 ... 400 [ 400 ... 650 ]          651 ...  1250     its squeeze is 6
 *
 * A greater key never has a lesser mark, but different keys may have the same. */
#ifndef CTOPK_CORE_RADIX_H
#define CTOPK_CORE_RADIX_H

#include "records.h"

enum { RADIX_BINS = 4096 };

struct gap {
    uint32_t low, high; /* the distances of the keys to either side */
    unsigned squeeze;
};

struct radix {
    int64_t low;
    unsigned down;      /* the low bits of a distance that do not fit */
    struct gap gaps[2]; /* the first is the longer */
    uint32_t top;       /* the greatest mark */
    unsigned shift;     /* the bits of a mark below its bin's number */
    size_t bins;
};

/* A scale with no gap, and one bin. */
FORCE_INLINE struct radix straight_radix(struct key_range range) {
    const unsigned bits = bit_length(key_span(range)), down = bits > 32 ? bits - 32 : 0;
    const struct radix radix = {.low = range.low,
                                .down = down,
                                .top = (uint32_t)(key_span(range) >> down),
                                .shift = bits - down,
                                .bins = 1};
    return radix;
}

/* The least shift that takes `span` below `limit`. */
FORCE_INLINE unsigned shift_below(uint32_t span, size_t limit) {
    if (span < limit) return 0;
    const unsigned shift = bit_length(span) - bit_length(limit);
    return shift + (span >> shift >= limit);
}

FORCE_INLINE uint32_t gap_length(struct gap gap) { return gap.high - gap.low; }

/* A gap is only a sample's guess, so it keeps a quarter to a half as much of the scale as the rest.
 */
FORCE_INLINE void squeeze_gaps(struct radix *radix, struct gap a, struct gap b) {
    const bool ordered = gap_length(a) >= gap_length(b);
    const struct gap gaps[2] = {ordered ? a : b, ordered ? b : a};
    const uint32_t rest = radix->top - gap_length(a) - gap_length(b);
    for (size_t i = 0; i < 2 && gap_length(gaps[i]) > rest; i++) {
        const uint32_t length = gap_length(gaps[i]);
        TRACE(shortcut, SHORTCUT_SQUEEZED_GAP);
        radix->gaps[i] = gaps[i];
        radix->gaps[i].squeeze = shift_below(length, max_size(rest / 2, 256));
        radix->top -= length - (length >> radix->gaps[i].squeeze);
    }
    radix->shift = bit_length(radix->top);
}

FORCE_INLINE uint32_t normalize(const struct radix *radix, uint32_t distance) {
    uint32_t normalized = distance;
    for (size_t i = 0; i < 2; i++) {
        const struct gap gap = radix->gaps[i];
        const uint32_t in_gap = (uint32_t)min_size(max_size(distance, gap.low), gap.high) - gap.low;
        normalized -= in_gap - (in_gap >> gap.squeeze);
    }
    return normalized;
}

/* Cuts the scale into more than half of `most` bins, or one for each mark. */
FORCE_INLINE void choose_bins(struct radix *radix, size_t most) {
    radix->shift = shift_below(radix->top, most);
    radix->bins = (size_t)(radix->top >> radix->shift) + 1;
}

/* Do a key's bin and the next `bits` bits of its mark tell it from all others? */
FORCE_INLINE bool is_exact(const struct radix *radix, unsigned bits) {
    return !radix->down && !radix->gaps[0].squeeze && radix->shift <= bits;
}

/* The same for the keys of one of several bins, which need only lie clear of the gaps. */
FORCE_INLINE bool is_exact_bin(const struct radix *radix, size_t bin, unsigned bits) {
    if (radix->down || radix->shift > bits) return false;
    for (const struct gap *gap = radix->gaps; gap < radix->gaps + 2 && gap->squeeze; gap++)
        if (bin >= normalize(radix, gap->low) >> radix->shift &&
            bin <= normalize(radix, gap->high) >> radix->shift)
            return false;
    return true;
}

/* With a bin for each key, scattering the indices is all there is to do. */
FORCE_INLINE bool finishes_sort(const struct radix *radix) {
    return radix->bins > 1 && is_exact(radix, 0);
}

/* Do the counts leap from bin to bin? Then the keys are ties or clusters, not a smooth spread. */
static bool are_lumpy(const uint32_t *counts, size_t bins, size_t total) {
    uint64_t rises = 0;
    for (size_t i = 1; i < bins; i++)
        rises += counts[i] > counts[i - 1] ? counts[i] - counts[i - 1] : 0;
    return rises > total / 4;
}

struct crowding {
    size_t fullest; /* the greatest count */
    size_t records; /* in all the bins that have more than `most` */
};

/* Turns counts into the place where each bin begins. */
static struct crowding prefix_sum(uint32_t *counts, size_t bins, uint32_t most) {
    uint32_t place = 0, greatest = 0, crowded = 0;
    for (size_t i = 0; i < bins; i++) {
        const uint32_t count = counts[i];
        counts[i] = place;
        place += count;
        greatest = count > greatest ? count : greatest;
        crowded += count > most ? count : 0;
    }
    const struct crowding crowding = {greatest, crowded};
    return crowding;
}

#endif
