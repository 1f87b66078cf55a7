/* Pins the ways that each regime takes, and checks each against the oracle under many patterns, so
 * that retuning the planner cannot leave a way untested. If you meant to move a regime, copy in the
 * ways that the failure prints; if that leaves a way without a row, add one. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "suites.h"
#include "ways.h"

typedef struct regime {
    const char *name;
    function function;
    ctopk_dtype dtype;
    size_t outer, n, inner, k;
    layout input;
    uint32_t threads;
    unsigned bits;               /* of the random values that are pinned; 0 for all */
    const char *vector, *scalar; /* the ways on those back ends */
} regime;

/* clang-format off */
static const regime regimes[] = {
    /* name               function dtype      outer n      inner k     input  threads bits */
    {"one short lane",    TOPK,    CTOPK_F32, 1,    100,   1,    5,    DENSE,    1, 0,
     .vector = "", /* a small call: routes/small.h */
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_PLAIN"},
    {"one short sort",    ARGSORT, CTOPK_F64, 1,    128,   1,    0,    DENSE,    1, 0,
     .vector = "",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_LOAD"},
    {"argmax",            TOPK,    CTOPK_F32, 2,    9000,  1,    1,    DENSE,    1, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_ARGMIN",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_PLAIN"},
    {"tiny rows",         TOPK,    CTOPK_F32, 500,  8,     1,    2,    DENSE,    1, 0,
     .vector = "ROUTE_DIRECT READ_IN_PLACE TO_DENSE_LANES",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_PLAIN"},
    {"short narrow rows", TOPK,    CTOPK_F16, 100,  64,    1,    8,    DENSE,    1, 0,
     .vector = "ROUTE_INSERTION",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_PLAIN"},
    {"short rows",        TOPK,    CTOPK_F32, 200,  64,    1,    8,    DENSE,    1, 0,
     .vector = "ROUTE_INSERTION",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_PLAIN"},
    {"small integers",    TOPK,    CTOPK_I32, 200,  64,    1,    8,    DENSE,    1, 14,
     .vector = "ROUTE_INSERTION",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_PLAIN"},
    {"rows",              TOPK,    CTOPK_F32, 8,    1000,  1,    20,   DENSE,    1, 0,
     .vector = "ROUTE_TOURNAMENT READ_IN_PLACE TO_DENSE_LANES",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_PLAIN"},
    {"argmax of rows",    TOPK,    CTOPK_F64, 20,   200,   1,    1,    DENSE,    1, 0,
     .vector = "ROUTE_TOURNAMENT READ_IN_PLACE TO_DENSE_LANES",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_PLAIN"},
    {"few rows",          TOPK,    CTOPK_F32, 3,    1000,  1,    20,   DENSE,    1, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_SIEVE",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_PLAIN"},
    {"short wide rows",   TOPK,    CTOPK_F64, 40,   30,    1,    8,    DENSE,    1, 0,
     .vector = "ROUTE_NETWORK READ_IN_PLACE TO_RANKING",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_PLAIN"},
    {"sorted rows",       ARGSORT, CTOPK_F32, 20,   200,   1,    0,    DENSE,    1, 0,
     .vector = "ROUTE_NETWORK READ_IN_PLACE TO_DENSE_LANES",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_LOAD"},
    {"long rows",         TOPK,    CTOPK_F32, 2,    8000,  1,    5,    DENSE,    1, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_BLOCK_MINIMA",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_PLAIN"},
    {"one long lane",     TOPK,    CTOPK_F32, 1,    30000, 1,    300,  DENSE,    1, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_SCAN FILTER_FUSED SAMPLED",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_SCAN FILTER_MARKED SAMPLED"},
    {"few of many",       TOPK,    CTOPK_F32, 1,    40000, 1,    20,   DENSE,    1, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_SCAN FILTER_MARKED SAMPLED",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_SCAN FILTER_MARKED SAMPLED"},
    {"a tenth",           TOPK,    CTOPK_F32, 1,    9000,  1,    900,  DENSE,    1, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_SCAN FILTER_COMPRESS SAMPLED",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_SCAN FILTER_COMPRESS SAMPLED"},
    {"half",              TOPK,    CTOPK_F64, 2,    4000,  1,    2000, DENSE,    1, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_LOAD",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_LOAD"},
    {"sort",              ARGSORT, CTOPK_I32, 1,    9000,  1,    0,    DENSE,    1, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_LOAD",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_LOAD"},
    {"few long columns",  TOPK,    CTOPK_F32, 1,    6000,  3,    50,   DENSE,    1, 0,
     .vector = "ROUTE_PANEL METHOD_SCAN SAMPLED",
     .scalar = "ROUTE_PANEL METHOD_SCAN SAMPLED"},
    {"short columns",     TOPK,    CTOPK_F32, 1,    8,     300,  3,    DENSE,    1, 0,
     .vector = "ROUTE_DIRECT READ_IN_PLACE TO_ADJACENT_LANES",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN"},
    {"argmax of channels", TOPK,   CTOPK_F32, 1,    19,    300,  1,    DENSE,    1, 0,
     .vector = "ROUTE_DIRECT READ_IN_PLACE TO_ADJACENT_LANES CONTEST",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN"},
    {"a fifth place",     TOPK,    CTOPK_F32, 1,    20,    300,  5,    DENSE,    1, 0,
     .vector = "ROUTE_DIRECT READ_IN_PLACE TO_ADJACENT_LANES",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN"},
    {"short in layers",   TOPK,    CTOPK_F32, 40,   5,     9,    2,    DENSE,    1, 0,
     .vector = "ROUTE_DIRECT READ_IN_PLACE TO_ADJACENT_LANES LAYERS",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN"},
    {"long columns",      TOPK,    CTOPK_F32, 1,    1000,  40,   10,   DENSE,    1, 0,
     .vector = "ROUTE_LEADERS READ_IN_PLACE TO_RANKING",
     .scalar = "ROUTE_PANEL METHOD_SCAN SAMPLED"},
    {"sorted panel",      ARGSORT, CTOPK_F32, 1,    2100,  8,    0,    DENSE,    1, 0,
     .vector = "ROUTE_PANEL METHOD_LOAD",
     .scalar = "ROUTE_PANEL METHOD_LOAD"},
    {"sorted columns",    ARGSORT, CTOPK_F32, 1,    300,   40,   0,    DENSE,    1, 0,
     .vector = "ROUTE_NETWORK READ_IN_PLACE TO_ADJACENT_LANES",
     .scalar = "ROUTE_PANEL METHOD_LOAD"},
    {"tiny inner size",   TOPK,    CTOPK_F32, 30,   256,   2,    1,    DENSE,    1, 0,
     .vector = "ROUTE_TOURNAMENT READ_UNZIPPED TO_RANKING LAYERS",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN"},
    {"three to a row",    TOPK,    CTOPK_F32, 30,   256,   3,    1,    DENSE,    1, 0,
     .vector = "ROUTE_TOURNAMENT READ_COPY TO_RANKING",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN"},
    {"tall columns",      TOPK,    CTOPK_F32, 1,    20000, 16,   600,  DENSE,    1, 0,
     .vector = "ROUTE_PANEL METHOD_SCAN SAMPLED",
     .scalar = "ROUTE_PANEL METHOD_SCAN SAMPLED"},
    {"mirrored rows",     TOPK,    CTOPK_F32, 8,    1000,  1,    10,   MIRRORED, 1, 0,
     .vector = "ROUTE_TOURNAMENT READ_COPY TO_DENSE_LANES",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN"},
    {"few mirrored rows", TOPK,    CTOPK_F32, 3,    1000,  1,    10,   MIRRORED, 1, 0,
     .vector = "ROUTE_LANES READ_COPY METHOD_SIEVE",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN"},
    {"stepped lane",      TOPK,    CTOPK_I64, 1,    20000, 1,    2,    SPACED,   1, 0,
     .vector = "ROUTE_LANES READ_STAGED METHOD_SCAN FILTER_MARKED SAMPLED HEAP",
     .scalar = "ROUTE_LANES READ_STAGED METHOD_SCAN FILTER_MARKED SAMPLED HEAP"},
    {"masked tiny rows",  MASKED,  CTOPK_F32, 500,  8,     1,    2,    DENSE,    1, 0,
     .vector = "ROUTE_DIRECT READ_COPY TO_DENSE_LANES SENTINELS",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN SENTINELS"},
    {"masked rows",       MASKED,  CTOPK_F32, 8,    1000,  1,    10,   DENSE,    1, 0,
     .vector = "ROUTE_TOURNAMENT READ_COPY TO_DENSE_LANES SENTINELS",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN SENTINELS"},
    {"few masked rows",   MASKED,  CTOPK_F32, 3,    1000,  1,    10,   DENSE,    1, 0,
     .vector = "ROUTE_LANES READ_COPY METHOD_SIEVE SENTINELS",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN SENTINELS"},
    {"masked long rows",  MASKED,  CTOPK_F32, 2,    8000,  1,    5,    DENSE,    1, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_BLOCK_MINIMA",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_SCAN FILTER_MARKED SAMPLED"},
    {"masked long lane",  MASKED,  CTOPK_F32, 1,    30000, 1,    300,  DENSE,    1, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_SCAN FILTER_FUSED SAMPLED",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_SCAN FILTER_MARKED SAMPLED"},
    {"masked columns",    MASKED,  CTOPK_F32, 1,    64,    200,  4,    DENSE,    1, 0,
     .vector = "ROUTE_INSERTION SENTINELS",
     .scalar = "ROUTE_LANES READ_COPY METHOD_PLAIN SENTINELS"},
    {"masked leaders",    MASKED,  CTOPK_F32, 1,    2000,  20,   10,   DENSE,    1, 0,
     .vector = "ROUTE_LEADERS READ_COPY TO_RANKING SENTINELS",
     .scalar = "ROUTE_PANEL METHOD_SCAN SAMPLED"},
    {"masked panel",      MASKED,  CTOPK_F32, 1,    2000,  20,   40,   DENSE,    1, 0,
     .vector = "ROUTE_PANEL METHOD_SCAN SAMPLED",
     .scalar = "ROUTE_PANEL METHOD_SCAN SAMPLED"},
    {"rows on threads",   ARGSORT, CTOPK_F32, 120,  1000,  1,    0,    DENSE,    2, 0,
     .vector = "ROUTE_NETWORK READ_IN_PLACE TO_DENSE_LANES SHARED",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_LOAD SHARED"},
#ifndef CTOPK_THREAD_WORK
    {"one thread's sort", ARGSORT, CTOPK_F32, 1,    40000, 1,    0,    DENSE,    2, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_LOAD", /* so one thread loads it too */
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_LOAD"},
#endif
    {"a lane on threads", ARGSORT, CTOPK_F32, 1,    70000, 1,    0,    DENSE,    2, 0,
     .vector = "ROUTE_LANES READ_IN_PLACE METHOD_LOAD SPLIT",
     .scalar = "ROUTE_LANES READ_IN_PLACE METHOD_LOAD SPLIT"},
};
/* clang-format on */

enum { MOST_TEXT = 1000 };

static const char *describe(uint64_t ways, char text[MOST_TEXT]) {
#define WAY_NAME(name) #name,
    static const char *const names[] = {WAYS(WAY_NAME)};
    text[0] = 0;
    for (size_t i = 0; i < WAY_COUNT; i++) {
        if (ways >> i & 1) strcat(strcat(text, *text ? " " : ""), names[i]);
    }
    return text;
}

static job job_of_regime(rng *r, const regime *g, pattern p) {
    job j = job_of_shape(r, g->function, g->outer, g->n, g->inner);
    j.dtype = g->dtype;
    j.k = g->k;
    j.pattern = p;
    j.input = g->input;
    j.values = j.indices = j.where = DENSE;
    j.with_where = g->function == MASKED;
    j.with_exclude = j.every_kind = false;
    j.threads = g->threads;
    j.executor = BACKWARDS_LOOP; /* so that every task is traced on this thread */
    return j;
}

/* Some choices depend on the values, so the job that is pinned has plain ones. */
static tally run_on_random_bits(rng *r, const regime *g) {
    job j = job_of_regime(r, g, RANDOM);
    const size_t w = format_of(g->dtype)->width, count = g->outer * g->n * g->inner;
    const lane values = {allocate(count, w), (ptrdiff_t)w, w};
    for (size_t i = 0; i < count; i++) lane_set(values, i, rng_next(r) >> (64 - g->bits) % 64);
    j.literal = values.first;
    j.literal_size = count * w;
    j.flags = 0;
    j.scratch = ALLOCATED;
    j.no_values = j.no_indices = false;
    const tally t = job_run(&j);
    free(values.first);
    return t;
}

/* Pieces change the plan of every long lane, so such a build answers only for reaching them. */
#ifdef CTOPK_PIECE_LENGTH
static const bool in_pieces = true;
#else
static const bool in_pieces = false;
#endif

static bool is_as_pinned(const regime *g, ctopk_isa isa, uint64_t ways) {
    char text[MOST_TEXT];
    const bool scalar = isa == CTOPK_ISA_SCALAR;
    const char *pinned = scalar ? g->scalar : g->vector;
    if (in_pieces || strcmp(describe(ways, text), pinned) == 0) return true;
    fprintf(stderr, "%s, %s: \"%s\", not \"%s\"\n", g->name, scalar ? "scalar" : "vector", text,
            pinned);
    return false;
}

static void check_models(void) {
    enum { ZEN_4 = 0xa10f11, ZEN_5 = 0xb00f21, SKYLAKE = 0x50654 };
    CHECK(stream_distance("AuthenticAMD", ZEN_5, true) < 0);
    CHECK(stream_distance("AuthenticAMD", ZEN_5, false) == 0);
    CHECK(stream_distance("AuthenticAMD", ZEN_4, true) == 0);
    CHECK(stream_distance("GenuineIntel", SKYLAKE, true) > 0);
    CHECK(stream_distance("GenuineIntel", ZEN_5, true) > 0);
    CHECK(default_of_x86("AuthenticAMD", ZEN_5, true) == CTOPK_ISA_AVX512);
    CHECK(default_of_x86("AuthenticAMD", ZEN_5, false) == CTOPK_ISA_AVX2);
    CHECK(default_of_x86("AuthenticAMD", ZEN_4, true) == CTOPK_ISA_AVX2);
    CHECK(default_of_x86("GenuineIntel", SKYLAKE, true) == CTOPK_ISA_AVX2);
}

/* Lanes get the widest vectors that they fill, except in a tournament. */
static void check_vectors(void) {
    static const size_t widest[] = {
        [CTOPK_ISA_AVX2] = 32, [CTOPK_ISA_NEON] = 16, [CTOPK_ISA_AVX512] = 64};
    for (ctopk_isa isa = CTOPK_ISA_AVX2; isa <= LAST_ISA; isa++) {
        if (!isa_available(isa)) continue;
        const size_t base = smaller(widest[isa], 32);
        for (int is_median = 0; is_median < 2; is_median++) {
            CHECK(planned_vector_bytes(isa, is_median, 16, 30) == widest[isa]);
            CHECK(planned_vector_bytes(isa, is_median, 15, 30) == base);
            CHECK(planned_vector_bytes(isa, is_median, 99, 1000) ==
                  (is_median ? widest[isa] : base));
        }
    }
}

void test_plans(size_t effort) {
    size_t moved = 0;
    uint64_t reached = 0;
    for (const regime *g = regimes; g < regimes + COUNT(regimes); g++) {
        rng r = {g->n};
        const tally t = run_on_random_bits(&r, g);
        for (ctopk_isa isa = CTOPK_ISA_SCALAR; isa <= LAST_ISA; isa++) {
            if (isa_available(isa)) moved += !is_as_pinned(g, isa, t.ways[isa]);
            reached |= t.ways[isa];
        }
        for (size_t i = 0; i < smaller(effort / 3, PATTERNS); i++) {
            const job j = job_of_regime(&r, g, (pattern)(((size_t)(g - regimes) + i) % PATTERNS));
            job_run(&j);
        }
    }
    if (moved) FAIL("%zu plans are not the ones pinned", moved);

    /* Some ways are for vectors alone. */
    const uint64_t all = ((uint64_t)1 << WAY_COUNT) - 1, pieces = WAY(ROUTE_PIECES);
    const uint64_t wanted = in_pieces                              ? pieces
                            : ctopk_best_isa() == CTOPK_ISA_SCALAR ? 0
                                                                   : all & ~pieces;
    char text[MOST_TEXT];
    if (wanted & ~reached) FAIL("no regime reaches: %s", describe(wanted & ~reached, text));
    check_models();
    check_vectors();
    check_shortcuts(effort);
    check_quantile_plans();
}
