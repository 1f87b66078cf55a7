/* The routes that give each lane a slot, which random jobs seldom meet: they need many lanes, and
 * most of their code is for elements of 4 and 8 bytes. */
#include "suites.h"

#include <stdlib.h>

/* n, from half the figure up to it, and the most k. */
static const struct {
    size_t n, k;
    bool strided;
} sizes[] = {
    {4, 4, false},   {12, 4, false},    {60, 2, false},    {9, 4, true},     {40, 4, true},
    {20, 20, false}, {100, 100, false}, {600, 600, false}, {70, 70, true},   {500, 60, true},
    {200, 1, false}, {1400, 1, false},  {250, 8, false},   {1500, 8, false}, {900, 32, false},
    {200, 4, true},  {900, 16, true},   {2000, 32, true},  {10, 5, true},    {24, 5, true},
};

static job job_in_slots(rng *r, size_t number) {
    static const ctopk_dtype dtypes[] = {CTOPK_F32, CTOPK_F32, CTOPK_F64, CTOPK_F64, CTOPK_I32,
                                         CTOPK_U32, CTOPK_I64, CTOPK_U64, CTOPK_TIME};
    static const function functions[] = {TOPK, TOPK, TOPK, TOPK, MASKED, UPDATE};
    const size_t most_n = sizes[number].n, most_k = sizes[number].k;
    const size_t n = most_n - rng_below(r, most_n / 2 + 1);
    const size_t lanes = 8 + rng_scale(r, 4 + 12000 / most_n), layers = rng_below(r, 4) ? 1 : 3;
    const function f =
        most_k == most_n && rng_below(r, 2) ? ARGSORT : functions[rng_below(r, COUNT(functions))];
    job j = sizes[number].strided ? job_of_shape(r, f, layers, n, lanes)
                                  : job_of_shape(r, f, lanes, n, rng_below(r, 4) ? 1 : 2);
    j.k = 1 + rng_below(r, smaller(n, most_k));
    j.every_kind = false;
    if (rng_below(r, 8)) j.dtype = dtypes[rng_below(r, COUNT(dtypes))];
    if (rng_below(r, 4)) j.input = j.values = j.indices = DENSE;
    if (rng_below(r, 4)) j.threads = 1;
    return j;
}

/* Runs the job on these elements, and frees them. */
static void run_on(job j, lane x, size_t count) {
    j.input = DENSE;
    j.literal = x.first;
    j.literal_size = count * x.width;
    job_run(&j);
    free(x.first);
}

/* A pattern gives each lane a range of its own, which loses every bet that a group makes. These are
 * floats of one range, but for a few that are the special cases of such a bet. */
static void check_alike_lanes(rng *r, job j) {
    j.dtype = rng_below(r, 2) ? CTOPK_F32 : CTOPK_F64;
    const format *f = format_of(j.dtype);
    const uint64_t one = f->infinity >> 1 & f->infinity, unit = f->infinity & (0 - f->infinity);
    const uint64_t specials[] = {0,           1,  f->infinity, f->infinity + 1, f->infinity - 1,
                                 f->sign - 1, one};
    const uint64_t sign = rng_below(r, 2) ? f->sign : 0, either = rng_below(r, 3) ? 0 : f->sign;
    const uint64_t spread = (8 * unit - 1) >> (rng_below(r, 2) ? 0 : rng_below(r, 6 * f->width));
    const uint64_t kept = ~(uint64_t)0 << (rng_below(r, 2) ? 0 : rng_below(r, 6 * f->width));
    const size_t count = job_elements(&j), rarity = rng_scale(r, count);
    const lane x = {allocate(count, f->width), (ptrdiff_t)f->width, f->width};
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = rng_next(r), any_sign = rng_next(r) & f->sign;
        lane_set(x, i,
                 rng_below(r, 4 * rarity)
                     ? (one + (bits & spread & kept)) | (sign ^ (any_sign & either))
                     : specials[rng_below(r, COUNT(specials))] | any_sign);
    }
    run_on(j, x, count);
}

/* Close integers and a few far ones at either end, which crowd columns until they are clamped. */
static void check_lanes_with_outliers(rng *r, job j) {
    j.dtype = rng_below(r, 2) ? CTOPK_I32 : CTOPK_I64;
    const size_t w = format_of(j.dtype)->width, count = job_elements(&j);
    const size_t rarity = 2 + rng_scale(r, 300), range = 2 + rng_scale(r, 20000);
    const lane x = {allocate(count, w), (ptrdiff_t)w, w};
    for (size_t i = 0; i < count; i++)
        lane_set(x, i, rng_below(r, rarity) ? rng_below(r, range) : rng_next(r));
    run_on(j, x, count);
}

void test_slots(size_t effort) {
    rng r = {34};
    for (size_t i = 0; i < COUNT(sizes) * (2 + effort); i++) {
        const job j = job_in_slots(&r, i % COUNT(sizes));
        job_run(&j);
        check_alike_lanes(&r, job_in_slots(&r, i % COUNT(sizes)));
        check_lanes_with_outliers(&r, job_in_slots(&r, i % COUNT(sizes)));
        /* And one long lane, which makes the same bets for k = 1. */
        job lone = job_of_shape(&r, TOPK, 1 + rng_below(&r, 3), 600 + rng_scale(&r, 20000), 1);
        lone.k = 1;
        lone.every_kind = false;
        if (i % 3 == 0) check_alike_lanes(&r, lone);
    }
}
