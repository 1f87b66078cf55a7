/* For each method of the sort and each shortcut, a call that takes it, checked against the oracle.
 * So none can be turned off, or drift out of reach, unnoticed. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "suites.h"
#include "ways.h"

/* Element i of n, as a number. */
typedef double builder(rng *r, size_t i, size_t n);

static double fraction(rng *r) { return (double)(rng_next(r) >> 11) / 9007199254740992.0; }

#define BUILDER(name, value)                                                                       \
    static double name(rng *r, size_t i, size_t n) { return (void)r, (void)i, (void)n, (value); }
BUILDER(spread, 1e6 + 1e9 * fraction(r))
BUILDER(bell, fraction(r) + fraction(r) + fraction(r) - 1.5)
BUILDER(digits, (double)rng_below(r, 4))
BUILDER(thousands, (double)rng_below(r, 1000))
BUILDER(tenths, 0.1 * (double)rng_below(r, 4) - 0.15)
BUILDER(clusters, 1e7 * (double)rng_below(r, 20) + (double)rng_below(r, 9999))
BUILDER(outliers, i % 50 ? (double)rng_below(r, 200) : 2e9)
BUILDER(rising, (double)i)
BUILDER(two_rising, (double)(i % (n / 2 + 1)) + (i > n / 2 ? (double)n - 90 : 0) / 2)
BUILDER(two_falling, -two_rising(r, i, n))
BUILDER(limits, i % 3 ? 0 : 2147483647)
BUILDER(rarely_close, i / 64 % 40 == 39 ? 1e9 + (double)rng_below(r, 9) : spread(r, i, n))
BUILDER(soon_close, i < n / 8 ? spread(r, i, n) : 1e9 + (double)rng_below(r, 50))
/* The best, and fewer than k, are just where the sample for 300 of 40,000 reads. */
BUILDER(spikes, i % 444 == 234 + i / 444 % 16 ? spread(r, i, n) : fraction(r))

typedef struct turn {
    int turn;
    function function;
    ctopk_dtype dtype;
    size_t outer, n, inner, k;
    builder *build;
    layout input; /* and for a mask, its layout */
    uint32_t threads;
} turn;

/* clang-format off */
static const turn turns[] = {
    /* turn                          function  dtype      outer n       inner k       elements input threads */
    {WAY_SORT_FEW,                   ARGSORT,  CTOPK_F32, 1,    20,     1,    0,      bell,         DENSE,     1},
    {WAY_SORT_MONOTONIC,             ARGSORT,  CTOPK_F32, 1,    500,    1,    0,      rising,       DENSE,     1},
    {WAY_SORT_WORDS,                 ARGSORT,  CTOPK_F32, 1,    500,    1,    0,      bell,         DENSE,     1},
    {WAY_SORT_BINNED_WORDS,          ARGSORT,  CTOPK_I32, 1,    13000,  1,    0,      spread,       DENSE,     1},
    {WAY_SORT_TALLY,                 ARGSORT,  CTOPK_I32, 1,    3000,   1,    0,      thousands,    DENSE,     1},
    {WAY_SORT_COUNTING,              TOPK,     CTOPK_I32, 1,    30000,  1,    3000,   thousands,    DENSE,     1},
    {WAY_SORT_PAIRS,                 ARGSORT,  CTOPK_F64, 1,    524300, 1,    0,      bell,         DENSE,     1},
    {WAY_SORT_LUMPY_PAIRS,           TOPK,     CTOPK_I32, 1,    220000, 1,    70000,  clusters,     DENSE,     1},
    {WAY_SORT_SPLIT,                 ARGSORT,  CTOPK_I32, 1,    66000,  1,    0,      clusters,     DENSE,     1},
    {WAY_SHORTCUT_MERGED_RUNS,                  ARGSORT,  CTOPK_I32, 1,    2500,   1,    0,      two_rising,   DENSE,     1},
    {WAY_SHORTCUT_PARALLEL_TALLY,    ARGSORT,  CTOPK_I32, 1,    140000, 1,    0,      thousands,    DENSE,     2},
    {WAY_SHORTCUT_PARALLEL_SPLIT,                  ARGSORT,  CTOPK_F32, 1,    80000,  1,    0,      bell,         DENSE,     2},
    {WAY_SHORTCUT_PARALLEL_PAIRS,            ARGSORT,  CTOPK_F32, 1,    140000, 1,    0,      bell,         DENSE,     2},
    {WAY_SHORTCUT_SPARE_PAIRS,       TOPK,     CTOPK_F32, 1,    500000, 1,    130000, bell,         DENSE,     2},
    {WAY_SHORTCUT_SORTED_PARTS,      TOPK,     CTOPK_F64, 1,    300000, 1,    70000,  bell,         DENSE,     2},
    {WAY_SHORTCUT_OVERFLOWED_PART,   TOPK,     CTOPK_I32, 1,    300000, 1,    70000,  rising,       DENSE,     3},
    {WAY_SHORTCUT_SMALL_CALL,             TOPK,     CTOPK_F32, 1,    100,    1,    5,      bell,         DENSE,     1},
    {WAY_SHORTCUT_HIDDEN_LANES,      MASKED,   CTOPK_F32, 9,    1,      1,    1,      bell,         DENSE,     1},
    {WAY_SHORTCUT_FETCHED_VALUES,    TOPK,     CTOPK_F32, 40,   4,      1,    3,      digits,       DENSE,     1},
    {WAY_SHORTCUT_CONTEST_BET,       TOPK,     CTOPK_F32, 1,    19,     100,  1,      bell,         DENSE,     1},
    {WAY_SHORTCUT_HALVED_KEYS,       ARGSORT,  CTOPK_F64, 16,   20,     1,    0,      bell,         DENSE,     1},
    {WAY_SHORTCUT_CLAMPED_ROWS,      ARGSORT,  CTOPK_I32, 40,   500,    1,    0,      outliers,     DENSE,     1},
    {WAY_SHORTCUT_MONOTONIC_ROWS,    TOPK,     CTOPK_F32, 16,   100,    1,    50,     rising,       DENSE,     1},
    {WAY_SHORTCUT_BUBBLED_ROWS,      ARGSORT,  CTOPK_F64, 16,   100,    1,    0,      tenths,       DENSE,     1},
    {WAY_SHORTCUT_UNDECIDED_CUT,     TOPK,     CTOPK_F64, 16,   40,     1,    9,      tenths,       DENSE,     1},
    {WAY_SHORTCUT_CLAMPED_ROWS,      TOPK,     CTOPK_I32, 70,   500,    1,    100,    outliers,     DENSE,     1},
    {WAY_SHORTCUT_CROWDED_COLUMN,    ARGSORT,  CTOPK_I32, 16,   200,    1,    0,      outliers,     DENSE,     1},
    {WAY_SHORTCUT_LANES_IN_TURN,     ARGSORT,  CTOPK_F32, 17,   128,    1,    0,      bell,         DENSE,     1},
    {WAY_SHORTCUT_GANG_BET,         TOPK,     CTOPK_F64, 16,   256,    1,    8,      bell,         DENSE,     1},
    {WAY_SHORTCUT_TIED_BLOCKS,       TOPK,     CTOPK_F32, 16,   256,    1,    8,      digits,       DENSE,     1},
    {WAY_SHORTCUT_TREND,             TOPK,     CTOPK_F32, 16,   900,    1,    20,     rising,       DENSE,     1},
    {WAY_SHORTCUT_RUNNERS_UP,        TOPK,     CTOPK_F32, 1,    600,    16,   10,     bell,         DENSE,     1},
    {WAY_SHORTCUT_DOUBT,             TOPK,     CTOPK_I32, 200,  64,     1,    8,      rarely_close, DENSE,     1},
    {WAY_SHORTCUT_PACKING_GIVEN_UP,  TOPK,     CTOPK_I32, 400,  64,     1,    8,      soon_close,   DENSE,     1},
    {WAY_SHORTCUT_LANE_BET,          TOPK,     CTOPK_F32, 1,    2000,   1,    1,      bell,         DENSE,     1},
    {WAY_SHORTCUT_HALVES_BET,        TOPK,     CTOPK_F64, 1,    2000,   1,    1,      bell,         DENSE,     1},
    {WAY_SHORTCUT_FLIPPED_BITS,      TOPK,     CTOPK_I32, 1,    2000,   1,    1,      spread,       DENSE,     1},
    {WAY_SHORTCUT_SIEVE_FLOOD,       TOPK,     CTOPK_F32, 1,    1000,   1,    10,     digits,       DENSE,     1},
    {WAY_SHORTCUT_HELD_THRESHOLD,        UPDATE,   CTOPK_F32, 1,    60000,  1,    10,     bell,         DENSE,     1},
    {WAY_SHORTCUT_SAFE_THRESHOLD,        TOPK,     CTOPK_F32, 1,    40000,  1,    300,    spikes,       DENSE,     1},
    {WAY_SHORTCUT_ONE_LIMIT,         TOPK,     CTOPK_F32, 1,    40000,  1,    10,     bell,         DENSE,     1},
    {WAY_SHORTCUT_CLOSED_POOL,       TOPK,     CTOPK_I32, 1,    40000,  1,    10,     limits,       DENSE,     1},
    {WAY_SHORTCUT_TRANSPOSED_COPY,       TOPK,     CTOPK_F32, 200,  40,     1,    8,      bell,         DENSE,     1},
    {WAY_SHORTCUT_BACKWARD_COPY,     TOPK,     CTOPK_F32, 2,    500,    1,    10,     NULL,         MIRRORED,  1},
    {WAY_SHORTCUT_DOUBLE_COPY,       TOPK,     CTOPK_F32, 3,    256,    2,    1,      bell,         DENSE,     1},
    {WAY_SHORTCUT_REPEATED_COPY,     TOPK,     CTOPK_F32, 1,    500,    1,    10,     NULL,         BROADCAST, 1},
    {WAY_SHORTCUT_SELECTED_FIRST,    TOPK,     CTOPK_F32, 1,    20000,  1,    7000,   bell,         DENSE,     1},
    {WAY_SHORTCUT_ROUGH_RANK,        TOPK,     CTOPK_F32, 20,   2900,   1,    200,    bell,         DENSE,     1},
    {WAY_SHORTCUT_SELECTED_WORDS,    TOPK,     CTOPK_F32, 1,    2900,   1,    1000,   bell,         DENSE,     1},
    {WAY_SHORTCUT_SQUEEZED_GAP,      ARGSORT,  CTOPK_F32, 1,    2900,   1,    0,      bell,         DENSE,     1},
    {WAY_SHORTCUT_BINS_FOR_TIES,     ARGSORT,  CTOPK_F32, 1,    7000,   1,    0,      tenths,       DENSE,     1},
    {WAY_SHORTCUT_LUMPY,             ARGSORT,  CTOPK_I32, 1,    66000,  1,    0,      clusters,     DENSE,     1},
    {WAY_SHORTCUT_TIES_IN_ORDER,     ARGSORT,  CTOPK_F64, 1,    500,    1,    0,      tenths,       DENSE,     1},
    {WAY_SHORTCUT_WORDS_FROM_PAIRS,  TOPK,     CTOPK_F32, 1,    220000, 1,    70000,  spread,       DENSE,     1},
    {WAY_SHORTCUT_FALLING_RUNS,      ARGSORT,  CTOPK_F32, 1,    2500,   1,    0,      two_falling,  DENSE,     1},
    {WAY_SHORTCUT_DECODED_VALUES,    TOPK,     CTOPK_F32, 1,    20000,  1,    3000,   bell,         DENSE,     1},
    {WAY_SHORTCUT_KEPT_VALUES,       TOPK,     CTOPK_F32, 1,    2900,   4,    2100,   bell,         DENSE,     1},
    {WAY_SHORTCUT_SHORT_SEGMENTS,    SEGMENTS, CTOPK_F32, 1,    90,     1,    3,      bell,         DENSE,     1},
    {WAY_SHORTCUT_COPIED_SEGMENT,    SEGMENTS, CTOPK_F32, 1,    3000,   1,    3,      NULL,         STEPPED,   1},
};
/* clang-format on */

static void fill(const turn *t, rng *r, lane x, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const double wide = t->build(r, i, count);
        const float narrow = (float)wide;
        if (t->dtype == CTOPK_I32 || t->dtype == CTOPK_I64)
            lane_set(x, i, (uint64_t)(int64_t)wide);
        else
            memcpy(x.first + i * x.width, t->dtype == CTOPK_F32 ? (const void *)&narrow : &wide,
                   x.width);
    }
}

static uint64_t run_turn(const turn *t, uint64_t seed) {
    rng r = {seed};
    job j = job_of_shape(&r, t->function, t->outer, t->n, t->inner);
    const size_t w = format_of(t->dtype)->width, count = t->outer * t->n * t->inner;
    const lane x = {allocate(count, w), (ptrdiff_t)w, w};
    if (t->build) fill(t, &r, x, count);
    j.literal = x.first;
    j.literal_size = t->build ? count * w : 0;
    j.dtype = t->dtype;
    j.k = t->k;
    j.flags = t->function == ARGSORT ? CTOPK_SMALLEST : 0;
    j.input = t->input;
    j.values = j.indices = j.where = DENSE;
    j.with_where = t->function == MASKED;
    j.with_exclude = j.every_kind = j.no_values = j.no_indices = false;
    j.scratch = ALLOCATED;
    j.cancel_at = 0;
    j.threads = t->threads;
    j.executor = BACKWARDS_LOOP; /* so that every task is traced on this thread */
    const tally done = job_run(&j);
    free(x.first);
    return done.turns[ctopk_best_isa()];
}

static void run_in_order(void *context, size_t count, void (*task)(void *, size_t),
                         void *argument) {
    (void)context;
    for (size_t i = 0; i < count; i++) task(argument, i);
}

/* The calls that a job cannot describe. Their own suites check more than the best of each. */
static uint64_t run_other_calls(void) {
    enum { N = 100000, FEW = 200 };
    float *x = allocate(N, sizeof *x);
    int32_t *codes = allocate(N, sizeof *codes);
    int64_t *indices = allocate(N, sizeof *indices), offsets[FEW + 1];
    for (size_t i = 0; i < N; i++) x[i] = (float)(i * 7919 % N), codes[i] = (int32_t)(i % FEW);
    const size_t n = N, few = FEW, row[] = {1, FEW};
    const int64_t whole[] = {0, 5, N};
    const ctopk_array all = {x, CTOPK_F32, 1, &n, NULL}, labels = {codes, CTOPK_I32, 1, &n, NULL};
    const ctopk_array some = {x, CTOPK_F32, 1, &few, NULL}, logits = {x, CTOPK_F32, 2, row, NULL};
    const ctopk_array own_labels = {codes, CTOPK_I32, 1, &few, NULL};
    float best[FEW];
    const ctopk_output out = {NULL, indices, NULL, NULL}, both = {best, indices, NULL, NULL};
    const ctopk_options two = {.size = sizeof two, .threads = 2, .parallel_for = run_in_order};
    const ctopk_sampling plain = {.size = sizeof plain};
    const double uniform = 0.5;
    turns_taken = query_turns_taken = 0;
    CHECK_STATUS(ctopk_segment_topk(&all, whole, 2, N, &out, N, offsets, &two), CTOPK_OK);
    CHECK(x[indices[5]] == N - 1);
    int64_t even[FEW + 1];
    for (size_t i = 0; i <= FEW; i++) even[i] = (int64_t)i * 9;
    CHECK_STATUS(ctopk_segment_topk(&all, even, FEW, 1, &both, FEW, offsets, NULL), CTOPK_OK);
    for (size_t i = 0; i < FEW * 9; i++)
        CHECK(indices[i / 9] / 9 == (int64_t)i / 9 && x[i] <= best[i / 9] &&
              best[i / 9] == x[indices[i / 9]]);
    CHECK_STATUS(ctopk_group_topk(&all, &labels, FEW, 1, NULL, &out, N, offsets, NULL), CTOPK_OK);
    CHECK(x[indices[0]] == N - FEW);
#ifndef CTOPK_PIECE_LENGTH
    CHECK(query_turns_taken & WAY(SHORTCUT_GROUP_HEAPS));
#endif
    CHECK_STATUS(ctopk_group_topk(&some, &own_labels, FEW, 9, NULL, &out, N, offsets, NULL),
                 CTOPK_OK);
    CHECK(indices[FEW - 1] == FEW - 1);
    CHECK_STATUS(ctopk_sample(&logits, &plain, &uniform, 0, indices, NULL, NULL), CTOPK_OK);
    CHECK(x[indices[0]] > N - N / 100);
    free(x), free(codes), free(indices);
    return turns_taken;
}

void check_shortcuts(size_t effort) {
#define TURN_NAME(name) #name,
    static const char *const names[] = {TURNS(TURN_NAME)};
    const uint64_t by_other_calls = WAY(SHORTCUT_EQUAL_SEGMENTS) | WAY(SHORTCUT_GIANT_SEGMENT) |
                                    WAY(SHORTCUT_GROUP_BUCKETS) | WAY(SHORTCUT_LOADED_LOGITS);
    uint64_t reached = run_other_calls() & by_other_calls;
    for (const turn *t = turns; t < turns + COUNT(turns); t++) {
        /* Where the blocks or segments are drawn, not every draw suits. */
        const size_t draws = t->function == UPDATE || t->function == SEGMENTS || !t->build ? 12 : 1;
        for (size_t i = 0; i < draws + (t->n < 10000 ? effort / 25 : 0); i++)
            reached |= run_turn(t, i) & (uint64_t)1 << t->turn;
    }
    /* Pieces change the plan of every long lane, and most turns are for vectors alone. */
#ifdef CTOPK_PIECE_LENGTH
    const bool must_reach = false;
#else
    const bool must_reach = ctopk_best_isa() != CTOPK_ISA_SCALAR;
#endif
    /* Only one back end gains by each of these. */
    if (ctopk_best_isa() != CTOPK_ISA_AVX512) reached |= WAY(SHORTCUT_LANES_IN_TURN);
    if (ctopk_best_isa() != CTOPK_ISA_NEON) reached |= WAY(SHORTCUT_ONE_LIMIT);
    size_t missed = 0;
    for (size_t i = 0; must_reach && i < TURN_COUNT; i++) {
        if (reached >> i & 1) continue;
        fprintf(stderr, "%s was not reached\n", names[i]);
        missed++;
    }
    if (missed) FAIL("%zu turns were not reached", missed);
}
