/* The definition of sampling in ctopk.h, by a sort and a running sum. It needs no libm, and keeps
 * its doubles in a range where flush-to-zero and -ffast-math do no harm. */
#include <stdlib.h>
#include <string.h>

#include "sampling.h"

#define TOLERANCE 1e-5
/* The share of its last weight by which a start may fall short of p. */
#define GRACE 1e-5

/* significand * 2^exponent */
typedef struct parts {
    double significand;
    int exponent;
} parts;

static parts parts_of(const format *f, uint64_t bits) {
    uint64_t unit = f->infinity & (0 - f->infinity), magnitude = bits & (f->sign - 1);
    int exponent = (int)(magnitude / unit), bias = (int)(f->infinity / unit / 2);
    double significand = (double)(int64_t)(magnitude % unit + (exponent ? unit : 0));
    significand /= (double)(int64_t)unit;
    return (parts){bits & f->sign ? -significand : significand, (exponent ? exponent : 1) - bias};
}

static uint64_t bits_of(const double *x) {
    uint64_t bits;
    memcpy(&bits, x, sizeof bits);
    return bits;
}

static double power_of_two(int exponent) {
    uint64_t bits = exponent < -600 ? 0 : (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

static double exp_of_minus(double x) {
    if (x > 700) return 0;
    double term = 1, sum = 1;
    for (int i = 1; i < 18; i++) sum += term *= x / 1024 / i;
    for (int i = 0; i < 10; i++) sum *= sum;
    return 1 / sum;
}

static double weight_of(const format *f, uint64_t best, uint64_t logit, uint64_t temperature) {
    if (temperature == format_of(CTOPK_F64)->infinity) return 1;
    parts a = parts_of(f, best), b = parts_of(f, logit);
    parts t = parts_of(format_of(CTOPK_F64), temperature);
    int top = a.exponent > b.exponent ? a.exponent : b.exponent;
    volatile double gap = a.significand * power_of_two(a.exponent - top) -
                          b.significand * power_of_two(b.exponent - top);
    int scale = top - t.exponent;
    return exp_of_minus(gap / t.significand * power_of_two(scale < 200 ? scale : 200));
}

/* Sorts the row's competitors, and returns the status that they call for. */
static ctopk_status rank_row(const logits *l, size_t row, entry *entries, size_t *count) {
    const format *f = format_of(l->dtype);
    *count = 0;
    if (!l->n) return CTOPK_ERROR_NO_TOKEN;
    lane x = tensor_lane(&l->x, l->x.ndim - 1, row);
    lane where = l->where.data ? tensor_lane(&l->where, l->x.ndim - 1, row) : x;
    for (size_t i = 0; i < l->n; i++) {
        uint64_t bits = lane_get(x, i);
        if ((l->where.data && !lane_get(where, i)) || bits == (f->sign | f->infinity)) continue;
        if ((bits & f->infinity) == f->infinity) return CTOPK_ERROR_LOGIT;
        entries[(*count)++] = (entry){bits, (int64_t)i};
    }
    oracle_sort(entries, *count, f, true, false);
    return *count ? CTOPK_OK : CTOPK_ERROR_NO_TOKEN;
}

static void check_row(const logits *l, size_t row, const entry *entries, size_t count,
                      const results *got) {
    const format *f = format_of(l->dtype);
    const request *asked = request_of(l, row);
    const uint64_t temperature = bits_of(&asked->temperature);
    const size_t first = (size_t)entry_of(&got->offsets, row);
    const size_t kept = (size_t)entry_of(&got->offsets, row + 1) - first;
    if (asked->k) count = smaller(count, (size_t)asked->k);
    if (!temperature) count = 1;
    CHECK(kept >= 1 && kept <= count);

    double *weights = allocate(count, sizeof *weights), total = 0, kept_weight = 0;
    for (size_t i = 0; i < count; i++) {
        total += weights[i] = i ? weight_of(f, entries->bits, entries[i].bits, temperature) : 1;
        if (i < kept) kept_weight = total;
    }
    const double last = weights[kept - 1];
    double shorter = 0;
    for (size_t i = 0; asked->p < 1 && i + 1 < kept; i++)
        CHECK((shorter += weights[i]) + GRACE * weights[i] < (asked->p + TOLERANCE) * total);
    CHECK(kept == 1 || last >= asked->min_p * (1 - 1e-9));
    CHECK(kept == count ||
          (asked->p < 1 && kept_weight + GRACE * last >= (asked->p - TOLERANCE) * total) ||
          weights[kept] < asked->min_p * (1 + 1e-9));

    const lane values = {got->values.bytes, (ptrdiff_t)f->width, f->width};
    bool drawn = false;
    double running = 0;
    for (size_t i = 0; i < kept; running += weights[i++]) {
        CHECK(entry_of(&got->indices, first + i) == entries[i].index);
        CHECK(lane_get(values, first + i) == entries[i].bits);
        if (entries[i].index != entry_of(&got->tokens, row)) continue;
        CHECK(running <= (asked->uniform + TOLERANCE) * kept_weight);
        CHECK(running + weights[i] > (asked->uniform - TOLERANCE) * kept_weight);
        drawn = true;
    }
    CHECK(drawn);
    free(weights);
}

void check_results(const logits *l, const results *got) {
    entry *entries = allocate(l->n + 1, sizeof *entries);
    ctopk_status status = CTOPK_OK;
    for (size_t row = 0, count; row < l->rows && status == CTOPK_OK; row++) {
        status = rank_row(l, row, entries, &count);
        if (status != CTOPK_OK) CHECK(got->detail == row && results_are_poison(got));
        if (status == CTOPK_OK && got->status == CTOPK_OK) check_row(l, row, entries, count, got);
    }
    CHECK_STATUS(got->status, status);
    CHECK(status != CTOPK_OK || entry_of(&got->offsets, 0) == 0);
    free(entries);
}
