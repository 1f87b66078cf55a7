/* Plans the samples that give a scan its threshold.
 *
 * A sample is folded into the minima of subsets, which is cheap, and one of those is the threshold.
 * At least j elements pass the j-th best minimum. So if the subsets cover the lane, the k-th best
 * is safe. A sample of a small part takes a lower rank, which k of the whole lane are likely to
 * pass. */
#ifndef CTOPK_PLAN_SAMPLE_H
#define CTOPK_PLAN_SAMPLE_H

#include "../core/root.h"
#include "../job/plan.h"

enum {
    /* The j-th best of 4j minima lets 15% more through than the j-th best element would. Of 3j it
     * lets 22% more through, and of 2j 39%, which for a small j is only a few. */
    SAMPLE_SUBSETS = 4,
    FULL_SUBSETS = 3,
    FEW_SUBSETS = 2,
    /* A lane this short is read twice, for a safe threshold, as a sample of it would be too small
     * to be tight. But k must be small, and a small part of n, or too many would pass. */
    READ_TWICE_BYTES = 4096,
    READ_TWICE_MAX_K = 16,
    READ_TWICE_FRACTION = 16,
    /* What a needless survivor costs, against sampling 8 bytes. A panel's go to their pools
     * singly. */
    LANE_SURVIVOR_COST = 8,
    PANEL_SURVIVOR_COST = 40,
    /* A lane's sample reads runs of this many elements, a cache line of 4-byte ones. */
    SAMPLE_RUN = 16,
    /* Tenths of a standard deviation of safety in a likely threshold: about one lane in 500 is
     * scanned again. One miss repeats a whole panel, so that has more. */
    LANE_MARGIN = 26,
    PANEL_MARGIN = 40,
    /* A threshold may be a quarter looser than asked if that saves a round of partitioning. For a
     * large rank the survivors cost more than the round, so it may be looser by only 24 and 3%. */
    ROUGH_FRACTION = 4,
    ROUGH_LEAST = 24,
    ROUGH_LARGE_FRACTION = 32,
};

/* The loosest rank that will do for a threshold. */
static size_t rough_rank(size_t rank) {
    return rank + min_size(rank / ROUGH_FRACTION, ROUGH_LEAST + rank / ROUGH_LARGE_FRACTION);
}

/* Elements of each lane in a sampled run: together a vector or more, and about a cache line. */
NO_INLINE size_t run_length(size_t w, size_t lanes) {
    return lanes == 1 ? max_size(SAMPLE_RUN, BASE_VECTOR_BYTES / w)
                      : divide_up(CACHE_LINE, lanes * w);
}

/* Subsets that cover the lane. The k-th best of their minima is a safe threshold. */
static struct sample plan_safe_sample(size_t w, size_t lanes, size_t n, size_t k, size_t capacity) {
    struct sample s = {0, run_length(w, lanes), 0, 0, 0, k, rough_rank(k)};
    const size_t wanted = (k <= READ_TWICE_MAX_K ? FEW_SUBSETS : FULL_SUBSETS) * k;
    s.per_round = min_size(divide_up(wanted, s.length), capacity / s.length);
    const size_t subsets = s.per_round * s.length;
    if (subsets < k) return s;
    s.stride = s.length;
    s.rounds = n / subsets;
    s.first = n % subsets / 2;
    return s;
}

/* The rank in a sample that fewer than k of the lane are unlikely to reach. The
 * sample's share of the best k is Poisson. For a margin of z deviations its skew adds
 * (z^2 - 1) / 6, and 1.5 goes to the rank above. */
static size_t likely_rank(size_t lanes, size_t n, size_t k, size_t size) {
    const double mean = (double)k * (double)size / (double)n;
    const double tenths = lanes == 1 ? LANE_MARGIN : PANEL_MARGIN;
    const double spread = (double)root_of(mean * tenths * tenths, 2) / 10;
    return min_size(k, (size_t)(mean + spread + tenths * tenths / 600 + 1.35));
}

/* A sample spread evenly over the lane, so that a trend cannot mislead it. Reading 1/skip of the
 * lane, and selecting among its subsets, costs pass / skip. It lets some 2 sqrt(k skip) needless
 * survivors through. skip balances the two. */
static struct sample plan_likely_sample(size_t w, size_t lanes, size_t n, size_t k,
                                        size_t capacity) {
    if (n <= READ_TWICE_BYTES / w && k <= min_size(READ_TWICE_MAX_K, n / READ_TWICE_FRACTION))
        return plan_safe_sample(w, lanes, n, k, capacity);
    /* In units of 8 bytes; a subset costs about half as much again to select among. */
    const double pass = (double)n * (double)w / 8 + 1.5 * (double)SAMPLE_SUBSETS * (double)k;
    const double ratio = pass / (lanes == 1 ? LANE_SURVIVOR_COST : PANEL_SURVIVOR_COST);
    const size_t skip = max_size(root_of(ratio * ratio / (double)k, 3), 2);
    struct sample s = {0, run_length(w, lanes), 0, 0, 0, 0, 0};
    const size_t runs = divide_up(n / skip + 1, s.length);
    const size_t subsets = SAMPLE_SUBSETS * likely_rank(lanes, n, k, runs * s.length);
    s.per_round = min_size(min_size(divide_up(subsets, s.length), runs), capacity / s.length);
    if (!s.per_round) return s;
    s.rounds = (runs + s.per_round / 2) / s.per_round;
    s.stride = max_size(n / (s.per_round * s.rounds), 1);
    /* A short stride loses much by rounding, and a trend would flood in from an unread end. */
    s.rounds = n / (s.per_round * s.stride);
    if (s.rounds) s.per_round = min_size(n / (s.rounds * s.stride), capacity / s.length);
    s.rank = likely_rank(lanes, n, k, s.per_round * s.rounds * s.length);
    s.rough_rank = rough_rank(s.rank);
    if (s.stride < s.length || s.rank > s.per_round * s.length) s.rounds = 0;
    s.first = (n - s.per_round * s.rounds * s.stride + s.stride - s.length) / 2;
    return s;
}

#endif
