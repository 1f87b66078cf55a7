/* What quantiles/histograms.h tells kernels/histogram.h. */
#ifndef CTOPK_CORE_HISTOGRAM_H
#define CTOPK_CORE_HISTOGRAM_H

#include "bisection.h"
#include "counter.h"

enum {
    MOST_BIN_RANGES = 4, /* each costs a pass five instructions for each vector */
    /* A bin is left unused after each 2^this. Or the counts of round numbers would all fall into a
     * few sets of the cache. */
    BIN_SKEW = 6,
};

/* Sends keys to bins, in their order. Some rising ranges of 4-byte or short keys are each cut into
 * bins of 2^shift keys. A key between them goes where their nearest ends both do.
 *
 *     keys      ... -9 -8 -7 -6 ... 20 21 22 23 ...      ranges -9 to -6 and 20 to 23
 *     bins       0   0  0  1  1  1   1  2  3  4  4       shifts 1 and 0 */
struct binning {
    struct shortening shortening; /* for 8-byte keys */
    struct key_range ranges[MOST_BIN_RANGES];
    unsigned shifts[MOST_BIN_RANGES];
    size_t count, bins;
};

static size_t bin_of(const struct binning *b, size_t key_width, int64_t key) {
    size_t bin = 0;
    if (key_width == 8) key = short_key(&b->shortening, key);
    for (size_t i = 0; i < b->count; i++)
        bin += (size_t)((clamped(key, b->ranges[i]) - b->ranges[i].low) >> b->shifts[i]);
    return bin + (bin >> BIN_SKEW);
}

/* How many of some bins are in use. */
FORCE_INLINE size_t used_bins(size_t bins) { return bins - bins / ((1 << BIN_SKEW) + 1); }

/* Keys are counted in this many streams. An increment has to wait for the last one of the same
 * count, so where many keys share a bin each stream has a copy of the counts. */
enum { COUNT_STREAMS = 4 };

/* A bin whose keys a pass keeps. If it has a `common` key, that is left out, and the others are
 * counted. */
struct wanted_bin {
    size_t number, below, count; /* it has the ranks [below, below + count) */
    bool has_common;
    int64_t common;
    shared_counter sides[2]; /* below and above it */
};

enum { HISTOGRAM_BLOCK = 2048 }; /* the longest stretch: its keys and bins stay in the L1 cache */

/* One worker's part in the passes over a lane. */
struct histogram {
    const struct binning *binning;
    char *keys;        /* room for a stretch's, with RECORD_SLACK */
    uint32_t *numbers; /* and for their bins */
    /* The first pass adds to these: `lower` counts the keys below the top. */
    uint32_t *counts;
    size_t copy_pitch; /* from one stream's counts to the next's, or zero */
    size_t shown, lower;
    /* The later ones look up each bin: whether it is wanted, and if so which of those it is. */
    const uint8_t *is_wanted;
    const uint16_t *places;
    struct wanted_bin *wanted;
};

#endif
