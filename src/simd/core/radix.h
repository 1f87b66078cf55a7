/* The radix: how one step of the sort turns keys into bins and words.
 *
 * A key's *distance* is how far it lies above the least key, cut to its top 32 bits if the keys
 * span more. Its *normalized key* is that distance with the gaps squeezed, as below. The top bits
 * of a normalized key are the number of its bin, which is the digit of an MSD radix sort. The bits
 * after them go into a word for the network (kernels/words.h).
 *
 * Both work best if the keys cover their range evenly. Floats of both signs do not: for float32 of
 * about unit size, nine tenths of the keys in the range stand for numbers between -0.01 and 0.01.
 * Nor do integers with an outlier. So a long *gap*, in which a sample found no key, is squeezed:
 * distances within it lose their low bits. There may be two, as NaNs or zeros add another.
 *
 *     distance     0 ... 400 [ 401 ........ 16400 ] 16401 ... 17000    the gap is 400 to 16400
 *     normalized   0 ... 400 [ 400 ... 650 ]          651 ...  1250    its squeeze is 6 bits
 *
 * If at most 64 bins are wanted, `shift` is then 5 and there are 40. The distance 16500 is
 * normalized to 750 = 23 * 32 + 14, so it falls in bin 23, and its word begins with the 5 bits of
 * 14.
 *
 * A greater key never has a lesser normalized key, even in a gap, so a wrong guess at a gap costs
 * only time. But different keys may have the same one, unless the radix is *exact*. */
#ifndef CTOPK_CORE_RADIX_H
#define CTOPK_CORE_RADIX_H

#include "records.h"

/* The most bins. Their counts take 16 KiB, and so can stay in the L1 cache. */
enum { RADIX_BINS = 4096 };

struct gap {
    uint32_t low, high; /* the distances of the keys to either side */
    unsigned squeeze;   /* the low bits that distances in the gap lose; 0 if there is no gap */
};

struct radix {
    int64_t low;        /* the least key */
    unsigned down;      /* the low bits that are dropped for a distance to fit 32 bits */
    struct gap gaps[2]; /* the first is the longer */
    uint32_t top;       /* the greatest normalized key */
    unsigned shift;     /* the bits of a normalized key below its bin's number */
    size_t bins;
};

/* A radix with no gap and one bin. */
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

/* Squeezes each of two gaps that is longer than the `rest` of the range, outside both. A gap is
 * only a sample's guess, and may hold keys after all. So it is left a quarter to a half as long as
 * the rest, and is never squeezed below a length of 128. Such keys then still spread over several
 * bins, and stable_sort() relies on that to limit its depth. */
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

/* Cuts the normalized keys into at most `most` bins. There are more than half that many, or else
 * there is one for each normalized key. */
FORCE_INLINE void choose_bins(struct radix *radix, size_t most) {
    radix->shift = shift_below(radix->top, most);
    radix->bins = (size_t)(radix->top >> radix->shift) + 1;
}

/* Do a key's bin and the next `bits` bits of its normalized key tell it from all other keys? */
FORCE_INLINE bool is_exact(const struct radix *radix, unsigned bits) {
    return !radix->down && !radix->gaps[0].squeeze && radix->shift <= bits;
}

/* The same for the keys of one of several bins, which need only lie clear of the gaps. */
NO_INLINE bool is_exact_bin(const struct radix *radix, size_t bin, unsigned bits) {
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

/* Do the counts leap up and down from bin to bin? Then the keys are ties or clusters, and many of
 * their words would be undecided. Over one smooth hump the rises add up to just the fullest bin,
 * while over isolated spikes they add up to the total. The line is drawn at a quarter of it. */
NO_INLINE bool are_lumpy(const uint32_t *counts, size_t bins, size_t total) {
    uint64_t rises = 0;
    for (size_t i = 1; i < bins; i++)
        rises += counts[i] > counts[i - 1] ? counts[i] - counts[i - 1] : 0;
    return rises > total / 4;
}

/* How unevenly the records fall into the bins. */
struct crowding {
    size_t fullest; /* the greatest count */
    size_t records; /* in all the bins that have more than `most` */
};

/* Turns counts into the place where each bin begins, by an exclusive prefix sum. A bin is crowded
 * if it has more than `most` records. */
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
