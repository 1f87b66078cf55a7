/* Masks, views and values that have code of their own, which random jobs seldom meet. */
#include "suites.h"

/* outer x n x inner, each from half the figure up to it, and the most k. */
typedef struct size_range {
    size_t outer, n, inner, k;
} size_range;

static size_t up_to(rng *r, size_t most) { return most - rng_below(r, (most + 1) / 2); }

static job job_in(rng *r, function f, size_range most) {
    const size_t outer = up_to(r, most.outer), n = up_to(r, most.n), inner = up_to(r, most.inner);
    job j = job_of_shape(r, f, outer, n, inner);
    j.k = up_to(r, smaller(n, rng_below(r, 2) ? most.k : rng_scale(r, most.k)));
    j.every_kind &= outer * n * inner < 10000;
    j.input = DENSE;
    if (rng_below(r, 3) == 0) j.dtype = CTOPK_F32;
    if (rng_below(r, 4)) j.threads = 1;
    return j;
}

static const size_range lanes[] = {
    {300, 8, 1, 4},    {9, 70, 1, 6},    {150, 64, 1, 8}, {70, 300, 1, 32},
    {20, 1200, 1, 16}, {3, 9000, 1, 20}, {1, 8, 500, 2},  {1, 64, 200, 8},
    {1, 1500, 40, 12}, {40, 200, 3, 2},  {200, 6, 9, 3},  {1, 20000, 1, 2000},
};

/* A hidden element must not pass for one at the type's limit, nor the reverse. */
void test_masks(size_t effort) {
    static const layout masks[] = {DENSE, DENSE, BROADCAST, FORTRAN, SPACED, MIRRORED, PADDED};
    static const pattern patterns[] = {EDGES, MOSTLY_ONE, RANDOM, FEW_VALUES, BELL};
    rng r = {30};
    for (size_t i = 0; i < COUNT(lanes) * (COUNT(masks) + effort); i++) {
        job j = job_in(&r, MASKED, lanes[i % COUNT(lanes)]);
        j.where = masks[i / COUNT(lanes) % COUNT(masks)];
        j.pattern = patterns[rng_below(&r, COUNT(patterns))];
        j.with_where |= !j.with_exclude;
        if (rng_below(&r, 4) == 0) j.input = rng_below(&r, 2) ? FORTRAN : MIRRORED;
        job_run(&j);
    }
}

/* Lanes that NaN leaves short, with a mask and without. */
void test_omitted_nan(size_t effort) {
    static const ctopk_dtype dtypes[] = {CTOPK_F16, CTOPK_BF16, CTOPK_F32, CTOPK_F64, CTOPK_TIME};
    static const size_range brief = {1, 256, 1, 32};
    rng r = {33};
    for (size_t i = 0; i < (COUNT(lanes) + 1) * (10 + effort); i++) {
        const size_t at = i % (COUNT(lanes) + 1);
        job j = job_in(&r, MASKED, at < COUNT(lanes) ? lanes[at] : brief);
        j.dtype = dtypes[rng_below(&r, COUNT(dtypes))];
        j.flags |= CTOPK_NAN_OMIT;
        j.pattern = rng_below(&r, 3) ? MOSTLY_ONE : EDGES;
        if (rng_below(&r, 2)) j.with_where = j.with_exclude = false;
        if (rng_below(&r, 4) == 0) j.k = j.shape[j.axis];
        job_run(&j);
    }
}

void test_views(size_t effort) {
    static const layout views[] = {MIRRORED, SPACED, STEPPED, REVERSED, PACKED, WINDOWS, DENSE};
    rng r = {31};
    for (size_t i = 0; i < COUNT(lanes) * (COUNT(views) + effort / 2); i++) {
        job j = job_in(&r, i % 5 ? TOPK : UPDATE, lanes[i % COUNT(lanes)]);
        j.input = views[i / COUNT(lanes) % COUNT(views)];
        job_run(&j);
    }
    /* Tall columns with a large k, whose pools do not fit side by side. */
    for (size_t i = 0; i < 2 + effort / 8; i++) {
        job j = job_in(&r, i % 4 == 3 ? MASKED : TOPK, (size_range){1, 40000, 24, 1});
        j.k = j.shape[0] / (2 + rng_below(&r, 40));
        job_run(&j);
    }
}

/* Orders that a sort may exploit, and values that leave few distinct keys or a wide empty range. */
void test_structure(size_t effort) {
    static const pattern patterns[] = {SWAPS, RUNS, LATE, QUANTISED, OUTLIERS, NEARLY_SORTED};
    static const size_range sizes[] = {
        {20, 300, 1, 32}, {2, 3000, 1, 3000}, {1, 30000, 1, 30000},
        {1, 300, 130, 8}, {1, 5000, 3, 5000},
    };
    rng r = {32};
    for (size_t i = 0; i < COUNT(patterns) * (COUNT(sizes) + effort); i++) {
        job j = job_in(&r, rng_below(&r, 2) ? ARGSORT : TOPK, sizes[i % COUNT(sizes)]);
        j.pattern = patterns[i % COUNT(patterns)];
        job_run(&j);
    }
}
