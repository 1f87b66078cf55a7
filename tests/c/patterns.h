/* Fills lanes with the inputs that trouble selection and sorting. */
#ifndef PATTERNS_H
#define PATTERNS_H

#include "oracle.h"
#include "tensor.h"

typedef enum pattern {
    RANDOM,
    BELL,
    CONSTANT,
    FEW_VALUES,
    ASCENDING,
    DESCENDING,
    NOISY_ASCENDING,
    NOISY_DESCENDING,
    NEARLY_SORTED,
    ORGAN_PIPE,
    SAWTOOTH,
    ZIPPER,     /* two interleaved ramps, bad for a median of three */
    SPIKES,     /* both extremes recur at a fixed distance, which misleads a sample */
    BURST,      /* both extremes crowd into one stretch */
    MOSTLY_ONE, /* mostly one edge value: zero, an infinity, NaN, a limit */
    TWO_SCALES, /* a few distant clusters whose members differ in their low bits */
    SKEWED,     /* each halving of the range holds as many elements */
    EDGES,      /* only edge values */
    SWAPS,      /* sorted, but for some neighbours that changed places */
    RUNS,       /* two to nine sorted runs whose ranges overlap */
    LATE,       /* sorted, but for some that belong a little or a lot earlier */
    QUANTISED,  /* a bell of values whose low bits are all zero */
    OUTLIERS,   /* a narrow band, and a few far from it */
    PATTERNS
} pattern;

/* The generator picks the range of values, from two neighbours to all of the type, and whether
 * edge values are sprinkled over the pattern. */
void pattern_fill(lane l, size_t n, const format *f, pattern p, rng *r);

/* Fills a lane of a `where` mask: empty, full, sparse, dense, or one stretch. */
void pattern_fill_mask(lane l, size_t n, rng *r);

#endif
