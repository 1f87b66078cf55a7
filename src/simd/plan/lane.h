/* The planner, for one lane: which algorithm, and from which threshold. */
#ifndef CTOPK_PLAN_LANE_H
#define CTOPK_PLAN_LANE_H

#include "../sort/choice.h"

/* Elements of each lane in a sampled run: together a vector or more, and about a cache line. */
NO_INLINE size_t run_length(size_t w, size_t lanes) {
    return lanes == 1 ? max_size(SAMPLE_RUN, MAX_VECTOR_BYTES / w)
                      : divide_up(CACHE_LINE, lanes * w);
}

/* Subsets that cover the lane. The k-th best of their minima is a safe threshold. */
static struct sample plan_safe_sample(size_t w, size_t lanes, size_t n, size_t k, size_t capacity) {
    struct sample s = {0, run_length(w, lanes), 0, 0, 0, k};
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

/* A sample spread evenly over the lane, so that a trend cannot mislead it.
 * Reading 1/skip of the lane, and selecting among its subsets, costs pass / skip.
 * It lets some 2 sqrt(k skip) needless survivors through. skip balances the two. */
static struct sample plan_likely_sample(size_t w, size_t lanes, size_t n, size_t k,
                                        size_t capacity) {
    if (n <= READ_TWICE_BYTES / w && k <= min_size(READ_TWICE_MAX_K, n / READ_TWICE_FRACTION))
        return plan_safe_sample(w, lanes, n, k, capacity);
    /* In units of 8 bytes; a subset costs about half as much again to select among. */
    const double pass = (double)n * (double)w / 8 + 1.5 * SAMPLE_SUBSETS * (double)k;
    const double ratio = pass / (lanes == 1 ? LANE_SURVIVOR_COST : PANEL_SURVIVOR_COST);
    const size_t skip = max_size(root_of(ratio * ratio / (double)k, 3), 2);
    struct sample s = {0, run_length(w, lanes), 0, 0, 0, 0};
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
    if (s.stride < s.length || s.rank > s.per_round * s.length) s.rounds = 0;
    s.first = (n - s.per_round * s.rounds * s.stride + s.stride - s.length) / 2;
    return s;
}

/* The loosest rank that will do for a threshold. */
static size_t plan_rough_rank(size_t rank) {
    return rank + min_size(rank / ROUGH_FRACTION, ROUGH_LEAST + rank / ROUGH_LARGE_FRACTION);
}

static size_t plan_subsets(const uint8_t limits[3], size_t k) {
    for (size_t i = 0; i < 3; i++)
        if (k <= limits[i]) return (size_t)KEY_SLOTS << i;
    return FULL_SUBSETS * k;
}

/* The sieve's number of subsets, or zero if it does not suit. */
static size_t plan_sieve(const struct job *job, size_t n, size_t k) {
    const size_t w = job->order.width;
    if (job->options.kind == CTOPK_KIND_SORT || n > SIEVE_BYTES / w || n <= RANK_MAX ||
        k > SIEVE_MAX_K)
        return 0;
    const size_t wanted = plan_subsets(sieve_subset_limits, k);
    const size_t subsets = wanted <= RANK_MAX ? wanted : round_up(wanted, 2 * MAX_VECTOR_BYTES);
    return n * w >= 2 * MAX_VECTOR_BYTES && subsets <= n / LOAD_FRACTION ? subsets : 0;
}

/* A survey's number of subsets, or zero if it does not suit. As the lane has at least 192k
 * elements, they fit in plan_capacity(). */
static size_t plan_block_minima(const struct job *job, bool masked, size_t n, size_t k) {
    const size_t w = job->order.width, blocks = n / block_length(w);
    const struct view *mask = &job->whole.view[MASK];
    if (job->options.kind == CTOPK_KIND_SORT || n > BY_BLOCKS_MOST_BYTES / w ||
        k > blocks / (w == 8 ? WIDE_BLOCKS_PER_RESULT : BLOCKS_PER_RESULT) ||
        (masked ? mask->at && !is_contiguous(mask, 1) : n < BY_BLOCKS_LEAST_N))
        return 0;
    return round_up(plan_subsets(block_subset_limits, k), MAX_VECTOR_BYTES / w);
}

/* Records to gather before cutting them back to k; n if all elements are loaded. */
NO_INLINE size_t plan_capacity(const struct job *job, bool panel, size_t n, size_t k) {
    if (job->options.kind == CTOPK_KIND_SORT || n <= SHORT_LANE) return n;
    if (k >= n / LOAD_FRACTION) {
        const bool may_halve =
            job->options.flags & CTOPK_UNSORTED && job->order.width >= 4 && !panel;
        return may_halve && n >= HALVED_LEAST_N && k <= n / 2 ? k + k / 2 : n;
    }
    if (n <= 2 * ALWAYS_SORT && k > COUNTED_K && k >= n / SORTED_LOAD_FRACTION) return n;
    if (panel && k >= n / PANEL_LOAD_FRACTION + 4 && n <= PANEL_LOADED_MOST_N) return n;
    return min_size(n, 2 * k + ROOM_LEAST +
                           min_size(n / ROOM_FRACTION, panel ? PANEL_ROOM_MOST : ROOM_MOST));
}

/* The most that a method holds for a lane of up to n elements, whatever its length. */
static size_t plan_ragged_capacity(const struct job *job, size_t n, size_t k) {
    const size_t loaded =
        max_size(multiply_sizes(k + 1, LOAD_FRACTION), SIEVE_BYTES / job->order.width);
    return min_size(n, max_size(loaded, plan_capacity(job, false, n, k)));
}

static bool suits_plain(const struct job *job, size_t n, size_t k) {
    return !has_vectors(job) && job->options.kind == CTOPK_KIND_AUTO && k <= INSERT_MAX_K &&
           n <= PLAIN_MOST_N;
}

/* Read in place, it takes a lane that runs backwards, or a contiguous mask. */
static bool suits_argmin(const struct job *job, enum reading reading, size_t n, size_t k) {
    const struct view *x = &job->whole.view[SOURCE], *mask = &job->whole.view[MASK];
    const size_t w = job->order.width;
    if (k > 1 || n < ARGMIN_LEAST_N || n > ARGMIN_MOST_N || !has_vectors(job) ||
        job->options.kind != CTOPK_KIND_AUTO || job->plan.route != ROUTE_LANES || job->plan.split)
        return false;
    if (reading != READ_IN_PLACE) return reading == READ_COPY;
    if (!is_masked(job)) return magnitude(x->along) == w;
    return !job->plan.ragged && is_contiguous(x, w) &&
           (job->mask.exclude_offsets || is_contiguous(mask, 1));
}

/* The first of these that suits, and for a sieve or a survey its subsets. The first two leave no
 * pool, from which a piece would learn the number of its results. */
static enum lane_method plan_gather(const struct job *job, enum reading reading, size_t n, size_t k,
                                    size_t *subsets) {
    const struct plan *plan = &job->plan;
    const bool panel = plan->route == ROUTE_PANEL, whole = reading != READ_STAGED && !plan->split;
    const bool masked = is_masked(job) && reading != READ_COPY;
    if (suits_argmin(job, reading, n, k)) return METHOD_ARGMIN;
    if (whole && !masked && plan->route == ROUTE_LANES && suits_plain(job, n, k))
        return METHOD_PLAIN;
    if (whole && has_vectors(job)) {
        if ((*subsets = plan_block_minima(job, masked, n, k)) != 0) return METHOD_BLOCK_MINIMA;
        if (!masked && (*subsets = plan_sieve(job, n, k)) != 0) return METHOD_SIEVE;
    }
    return (panel || !masked) && plan_capacity(job, panel, n, k) == n ? METHOD_LOAD : METHOD_SCAN;
}

FORCE_INLINE bool is_uncached(const struct job *job) {
    return multiply_sizes(job->lanes, job->whole.n) > UNCACHED_BYTES / job->order.width;
}

/* A vector holds too few wider elements for the last two to gain, and narrower ones are marked too
 * fast. */
static enum filter plan_filter(const struct job *job, enum reading reading, size_t n, size_t k) {
    if (job->order.width != 4) return FILTER_MARKED;
    if (k >= n / COMPRESS_FRACTION && (!is_masked(job) || reading == READ_COPY))
        return FILTER_COMPRESS;
    /* Waiting for memory leaves the time to list every strip. */
    const bool uncached = job->lanes > 1 && is_uncached(job);
    return has_vectors(job) && (k >= n / FUSED_FRACTION || uncached) ? FILTER_FUSED : FILTER_MARKED;
}

/* A segment is copied for the same reasons as a lane, if it is short enough for the sieve. */
static enum reading plan_odd_reading(const struct job *job, const struct tile *lane) {
    const struct plan *plan = &job->plan;
    const bool plain = plan->reading == READ_IN_PLACE && !is_masked(job);
    return !plain && plan->route == ROUTE_LANES &&
                   lane->n <= min_size(plan->most_sieved, plan->stage_length)
               ? READ_COPY
               : plan->reading;
}

static void plan_method(const struct job *job, enum reading reading, size_t n, size_t k,
                        struct lane_plan *m) {
    const size_t lanes = lanes_together(&job->plan), w = job->order.width;
    const ctopk_kind kind = job->options.kind;
    m->reading = reading;
    m->method = plan_gather(job, reading, n, k, &m->subsets);
    m->heap = kind == CTOPK_KIND_HEAP || (kind == CTOPK_KIND_AUTO && k <= HEAP_MAX_K &&
                                          n >= HEAP_LEAST_N && m->method == METHOD_SCAN);
    m->capacity = m->method == METHOD_SIEVE ? n : plan_capacity(job, lanes > 1, n, k);
    m->filter =
        m->method == METHOD_SCAN && lanes == 1 ? plan_filter(job, reading, n, k) : FILTER_MARKED;
    m->likely.rounds = m->safe.rounds = 0;
    if (m->method != METHOD_SCAN || m->capacity == n) return;
    m->likely = plan_likely_sample(w, lanes, n, k, m->capacity);
    if (lanes == 1 || k <= PANEL_SAFE_MAX_K)
        m->safe = plan_safe_sample(w, lanes, n, k, m->capacity);
}

FORCE_INLINE size_t sample_subsets(const struct sample *s) {
    return s->rounds ? s->per_round * s->length : 0;
}

/* Cycles for one lane: the scan, the sort and output of k, and what is fixed. */
static double lane_work(const struct job *job, size_t n, size_t k) {
    return (double)n * (double)max_size(job->order.width, SCAN_LEAST_WIDTH) / SCAN_BYTES_PER_CYCLE +
           (double)k * (RESULT_WORK + bit_length(k) / 2) +
           (double)min_size(INSERTION_WORK * n, LANE_WORK);
}

#endif
