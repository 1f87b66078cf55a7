/* Long sorts: the sizes at which the method changes, and inputs built against each method. */
#include "suites.h"

#include <stdlib.h>

/* A sort of one lane, or a top-k that keeps a good part of it. */
static job long_job(rng *r, size_t n) {
    static const size_t fractions[] = {1, 1, 2, 3, 10};
    job j = job_of_shape(r, rng_below(r, 3) ? TOPK : ARGSORT, 1, n, 1);
    j.k = n / fractions[rng_below(r, COUNT(fractions))];
    j.every_kind = false;
    j.scratch = ALLOCATED;
    if (rng_below(r, 4)) j.input = DENSE;
    if (rng_below(r, 4)) j.flags &= ~CTOPK_UNSORTED;
    if (rng_below(r, 3)) j.threads = 1;
    return j;
}

/* Every size of the network, full and with one word in its last step. */
static void check_network_sizes(rng *r, size_t most) {
    for (size_t quarter = 16; 4 * quarter <= most; quarter *= 2) {
        for (size_t i = 8; i < 14; i++) {
            job j = long_job(r, i / 2 * quarter + i % 2);
            j.k = j.shape[0];
            j.pattern = i % 3 ? BELL : RANDOM;
            job_run(&j);
        }
    }
}

typedef int64_t builder(rng *r, size_t i, size_t n);

/* A crowd near zero and a few at every scale above it, so that each split peels off little. */
static int64_t staircase(rng *r, size_t i, size_t n) {
    (void)n;
    return i % 256 ? (int64_t)rng_below(r, 1 << 13) : (int64_t)1 << i / 256 % 63;
}

/* Clusters within clusters, whose words are undecided time after time. */
static int64_t nested_clusters(rng *r, size_t i, size_t n) {
    (void)i, (void)n;
    return (int64_t)(rng_next(r) & 0x4000200010000c03u);
}

/* Long runs that tie with one another. */
static int64_t tying_runs(rng *r, size_t i, size_t n) {
    return (int64_t)(i % (n / 3) / 100) + (rng_below(r, 500) == 0);
}

/* Strictly in order, but for some that repeat an earlier one. */
static int64_t repeats(rng *r, size_t i, size_t n) {
    (void)n;
    return (int64_t)(rng_below(r, 200) ? i : rng_below(r, i + 1));
}

/* Three runs, of which the last two alternate: merging gives up after it has written much. */
static int64_t late_zipper(rng *r, size_t i, size_t n) {
    (void)r;
    return (int64_t)(i < n / 2 ? i : n + (i - n / 2) % (n / 4 + 1));
}

static void check_built(rng *r, builder *build, size_t n) {
    int64_t *elements = malloc(n * sizeof *elements);
    if (!elements) FAIL("no memory for %zu elements", n);
    for (size_t i = 0; i < n; i++) elements[i] = build(r, i, n);
    for (uint32_t flags = 0; flags <= CTOPK_SMALLEST; flags++) {
        job j = long_job(r, n);
        j.dtype = CTOPK_I64;
        j.input = DENSE;
        j.k = n - rng_below(r, n / 2);
        j.flags = flags;
        j.literal = (const uint8_t *)elements;
        j.literal_size = n * sizeof *elements;
        job_run(&j);
    }
    free(elements);
}

/* Columns, whose outputs interleave. */
static void check_columns(rng *r, size_t n) {
    job j = job_of_shape(r, TOPK, 1, n, 4 + rng_below(r, 3));
    j.k = 2049 + rng_below(r, 50);
    j.input = j.values = j.indices = DENSE;
    j.flags &= ~CTOPK_UNSORTED;
    j.every_kind = false;
    job_run(&j);
}

/* A lane that is split into its index output: whole, selected from, or filtered. */
static void check_loan(rng *r, size_t number) {
    static const size_t fractions[] = {7, 1, 2};
    job j = long_job(r, 524289 + rng_below(r, 999));
    j.dtype = number % 2 ? CTOPK_F64 : CTOPK_F32;
    j.function = TOPK;
    j.k = j.shape[0] / fractions[number % COUNT(fractions)];
    j.pattern = number < 6 ? BELL : j.pattern;
    j.indices = number % 4 ? DENSE : SHIFTED;
    j.no_indices = false;
    j.flags &= ~CTOPK_UNSORTED;
    j.threads = 1;
    job_run(&j);
}

/* The same on several workers, which each need a share of more than 65,536 records. */
static void check_shared_loan(rng *r, size_t number) {
    static const ctopk_dtype dtypes[] = {CTOPK_F32, CTOPK_F64, CTOPK_I32, CTOPK_I64, CTOPK_F16};
    static const function functions[] = {ARGSORT, ARGSORT, TOPK, MASKED};
    const uint32_t threads = 2 + number % 3 / 2;
    job j = job_of_shape(r, functions[number % COUNT(functions)], 1,
                         threads * 66000 + rng_below(r, 30000), 1);
    j.dtype = dtypes[number % COUNT(dtypes)];
    j.k = j.shape[j.axis];
    j.pattern = number < 2 || rng_below(r, 3) == 0 ? BELL : j.pattern;
    j.indices = DENSE;
    j.no_indices = j.every_kind = false;
    j.flags &= ~CTOPK_UNSORTED;
    j.threads = threads;
    if (number < 2) j.executor = BUILT_IN;
    job_run(&j);
}

void test_sort_threads(size_t effort) {
    rng r = {35};
    for (size_t i = 0; i < 4 + effort / 2; i++) check_shared_loan(&r, i);
}

void test_sorts(size_t effort) {
    static builder *const builders[] = {staircase, nested_clusters, tying_runs, repeats,
                                        late_zipper};
    /* Past the network, past the records that words may name, and past the positions. */
    static const size_t sizes[] = {2049, 5000, 12289, 40000, 9000, 20000, 3000, 140000, 524289};
    rng r = {33};
    check_network_sizes(&r, effort < 10 ? 1024 : 16384);
    for (size_t i = 0; i < COUNT(builders) * (2 + effort / 25); i++)
        check_built(&r, builders[i % COUNT(builders)], (i % 2 ? 20000 : 3000) + rng_below(&r, 999));
    for (size_t i = 0; i < 2 + effort / 4; i++) check_columns(&r, i % 2 ? 2100 : 33000);
    for (size_t i = 0; i < 2 + effort / 12; i++) check_loan(&r, i);
    for (size_t i = 0; i < COUNT(sizes) + effort / 2; i++) {
        job j = long_job(&r, sizes[i % COUNT(sizes)]);
        job_run(&j);
    }
}
