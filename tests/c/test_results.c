/* Exact agreement with the oracle, from empty lanes to long ones. */
#include "suites.h"

static const ctopk_dtype by_width[4][5] = {
    {CTOPK_BOOL, CTOPK_I8, CTOPK_U8, CTOPK_I8, CTOPK_U8},
    {CTOPK_I16, CTOPK_U16, CTOPK_F16, CTOPK_BF16, CTOPK_F16},
    {CTOPK_I32, CTOPK_U32, CTOPK_F32, CTOPK_F32, CTOPK_F32},
    {CTOPK_I64, CTOPK_U64, CTOPK_F64, CTOPK_F64, CTOPK_TIME},
};

static function array_function(rng *r) {
    static const function functions[] = {TOPK, TOPK, TOPK, MASKED, ARGSORT, UPDATE};
    return functions[rng_below(r, COUNT(functions))];
}

/* Runs a dense array of each element width, with every buffer touching a guard page. */
static void run_against_guard(rng *r, function f, size_t outer, size_t n, size_t inner,
                              placement place) {
    for (size_t width = 0; width < COUNT(by_width); width++) {
        job j = job_of_shape(r, f, outer, n, inner);
        j.dtype = by_width[width][rng_below(r, COUNT(by_width[width]))];
        j.input = j.values = j.indices = j.where = DENSE;
        j.place = place;
        j.threads = 1;
        j.every_kind = outer * inner == 1;
        job_run(&j);
    }
}

static size_t rounds(size_t effort) { return (effort + 19) / 20; }

/* One contiguous lane of every length, through every function. */
void test_lengths(size_t effort) {
    static const function functions[] = {TOPK, MASKED, ARGSORT, UPDATE, SEGMENTS};
    rng r = {1};
    for (size_t round = 0; round < rounds(effort); round++) {
        for (size_t n = 0; n <= 300; n++) {
            for (size_t f = 0; f < COUNT(functions); f++)
                run_against_guard(&r, functions[f], 1, n, 1, BEFORE_GUARD);
            run_against_guard(&r, array_function(&r), 1, n, 1, AFTER_GUARD);
        }
    }
}

/* Every remainder of the kernels that take several lanes at once, and of the unrolled scans. */
void test_tails(size_t effort) {
    rng r = {2};
    for (size_t round = 0; round < rounds(effort); round++) {
        placement place = round % 3 == 2 ? AFTER_GUARD : BEFORE_GUARD;
        for (size_t count = 1; count <= 140; count++) {
            run_against_guard(&r, array_function(&r), count, rng_scale(&r, 64), 1, place);
            run_against_guard(&r, array_function(&r), 1, rng_scale(&r, 300), count, place);
            run_against_guard(&r, TOPK, 1 + rng_below(&r, 40), count, 1, place);
        }
        for (size_t tail = 0; tail < 256; tail += effort < 50 ? 5 : 1)
            run_against_guard(&r, TOPK, 1, 1024 * rng_scale(&r, 3) + tail, 1, place);
    }
}

/* Sizes at which the planner samples, stages and splits, under each pattern in turn. */
void test_large(size_t effort) {
    static const size_t shapes[][3] = {
        {1, 300000, 1}, {1, 70000, 1}, {3, 20000, 1}, {40, 1500, 1}, {5000, 12, 1}, {1, 30000, 3},
        {1, 5000, 20},  {2, 700, 70},  {1, 100, 900}, {1, 9, 8000},  {1, 40000, 1},
    };
    rng r = {4};
    for (size_t i = 0; i < 2 * effort; i++) {
        const size_t *shape = shapes[i % COUNT(shapes)];
        function f = shape[0] * shape[2] == 1 && i % 5 == 0 ? SEGMENTS : array_function(&r);
        job j = job_of_shape(&r, f, shape[0], shape[1] + rng_below(&r, shape[1] / 4), shape[2]);
        j.pattern = (pattern)(i % PATTERNS);
        job_run(&j);
    }
}

/* Methods that need a dense layout and a narrow range of k, which random jobs seldom meet. */
void test_regimes(size_t effort) {
    static const struct {
        function f;
        size_t outer, least_n, most_n, inner, most_k;
    } regimes[] = {
        {TOPK, 2, 1800, 16000, 1, 12},  /* block minima */
        {MASKED, 2, 600, 16000, 1, 12}, /* the same under a mask */
        {TOPK, 1, 33000, 40000, 1, 1},  /* stretches skipped for k = 1 */
        {TOPK, 130, 32, 256, 1, 32},    /* packed insertion, and what it leaves in doubt */
        {TOPK, 1, 1, 64, 333, 1},       /* contests */
        {MASKED, 1, 1, 64, 77, 1},      /* the same on a copy */
        {UPDATE, 1, 32, 300, 130, 32},  /* packed insertion along a strided axis */
    };
    rng r = {5};
    for (size_t i = 0; i < (PATTERNS + effort) * COUNT(regimes); i++) {
        const size_t at = i % COUNT(regimes), least = regimes[at].least_n;
        const size_t n = least + rng_below(&r, regimes[at].most_n - least + 1);
        job j = job_of_shape(&r, regimes[at].f, regimes[at].outer, n, regimes[at].inner);
        if (rng_below(&r, 2)) j.dtype = CTOPK_F32;
        j.k = 1 + rng_below(&r, regimes[at].most_k);
        j.pattern = (pattern)(i % PATTERNS);
        j.input = j.where = DENSE;
        j.threads = 1;
        j.every_kind = false;
        job_run(&j);
        if (regimes[at].most_k == 1) { /* 2-byte floats skip by primitives of their own */
            job narrow = j;
            narrow.dtype = i % 2 ? CTOPK_F16 : CTOPK_BF16;
            job_run(&narrow);
        }
        if (j.function != TOPK || i % 7) continue;
        j.rewritten = true;
        job_run(&j);
    }
}
