/* Prints, for each call, the parts of the library that it needs and a checksum of its results, or
 * else "left-out". */
#include <stdio.h>
#include <string.h>

#include "ctopk.h"

enum { N = 6000, POISON = 0xa5 };

static uint64_t input[N], values[N];
static int64_t indices[N], offsets_out[N];
static const ctopk_output out = {values, indices, NULL, NULL};

static void clear(void) {
    memset(values, POISON, sizeof values);
    memset(indices, POISON, sizeof indices);
}

static unsigned long long checksum(void) {
    unsigned long long sum = 0;
    for (size_t i = 0; i < N; i++) sum = (sum * 31 + values[i]) * 31 + (uint64_t)indices[i];
    return sum;
}

static void report(int width, const char *feature, ctopk_status status) {
    const unsigned long long sum = checksum();
    clear();
    printf("%d_BYTE %s: ", width, feature);
    if (status == CTOPK_OK)
        printf("%llx\n", sum);
    else
        puts(status == CTOPK_ERROR_LEFT_OUT && sum == checksum() ? "left-out" : "failed");
}

static void try_dtype(ctopk_dtype dtype, int width) {
    const ctopk_array lane = {input, dtype, 1, (const size_t[]){N}, NULL};
    const ctopk_array table = {input, dtype, 2, (const size_t[]){N / 12, 12}, NULL};
    const ctopk_mask mask = {.where = (const uint8_t *)input};
    for (size_t k = 1; k < N / 12; k *= 7) {
        report(width, "", ctopk_topk(&lane, 0, k, &out, NULL));
        report(width, "", ctopk_topk(&table, 0, k, &out, NULL));
        report(width, "", ctopk_topk_masked(&lane, 0, k, &mask, &out, NULL));
        report(width, "", ctopk_topk_update(&lane, 0, k, 0, 0, &out, NULL));
    }
    report(width, "", ctopk_topk(&table, 1, 3, &out, NULL));
    report(width, "", ctopk_argsort(&lane, 0, indices, NULL, NULL));
    const int64_t offsets[] = {0, 5, 100, N};
    report(width, "SEGMENTS", ctopk_segment_topk(&lane, offsets, 3, 9, &out, N, offsets_out, NULL));
    const ctopk_array codes = {input, CTOPK_U8, 1, lane.shape, NULL};
    const ctopk_options ties = {.size = sizeof ties, .flags = CTOPK_KEEP_TIES};
    const ctopk_key keys[] = {{lane, 0, (const uint8_t *)input, 3},
                              {lane, CTOPK_SMALLEST, NULL, 0}};
    for (size_t k = 1; k < 99; k *= 50) {
        report(width, "GROUPS",
               ctopk_group_topk(&lane, &codes, 256, k, &mask, &out, N, offsets_out, NULL));
        report(width, "GROUPS",
               ctopk_group_topk(&lane, &codes, 256, k, NULL, &out, N, offsets_out, &ties));
        report(width, "8_BYTE ROWS",
               ctopk_topk_rows(keys, 2, NULL, 0, k, &mask, indices, N, offsets_out, NULL));
        report(width, "8_BYTE ROWS GROUPS",
               ctopk_topk_rows(keys, 2, &codes, 256, k, &mask, indices, N, offsets_out, NULL));
    }
    const int last = -1;
    const double fractions[] = {0.1, 0.5};
    report(width, "QUANTILES", ctopk_kth(&table, &last, 1, 5, &mask, values, indices, NULL));
    report(width, "QUANTILES",
           ctopk_quantiles(&lane, &last, 1, fractions, 2, NULL, values, values + 2, indices, NULL));
    const ctopk_options lower = {.size = sizeof lower, .flags = CTOPK_METHOD_LOWER};
    for (ctopk_window window = {3, 1, 1}; window.length < 999; window.length *= 99)
        report(width, "QUANTILES",
               ctopk_rolling_quantiles(&lane, 0, &window, fractions, 1, &mask, values, NULL,
                                       indices, &lower));
    report(width, "QUANTILES GROUPS",
           ctopk_group_quantiles(&lane, &codes, 256, fractions, 2, &mask, values, values + 512,
                                 indices, NULL));
    if (dtype < CTOPK_F16 || dtype > CTOPK_F64) return;
    const double p = 0.9;
    const ctopk_sampling sampling = {.size = sizeof sampling, .p = &p};
    report(width, "SAMPLING", ctopk_top_p(&lane, &sampling, &out, N, offsets_out, NULL, NULL));
    report(width, "SAMPLING", ctopk_sample(&table, &sampling, &p, 0, indices, NULL, NULL));
}

int main(void) {
    static const int widths[] = {
        [CTOPK_BOOL] = 1, [CTOPK_I8] = 1,   [CTOPK_U8] = 1,  [CTOPK_I16] = 2,  [CTOPK_U16] = 2,
        [CTOPK_F16] = 2,  [CTOPK_BF16] = 2, [CTOPK_I32] = 4, [CTOPK_U32] = 4,  [CTOPK_F32] = 4,
        [CTOPK_I64] = 8,  [CTOPK_U64] = 8,  [CTOPK_F64] = 8, [CTOPK_TIME] = 8,
    };
    /* Without these bits no element is a NaN or an infinity. */
    for (size_t i = 0; i < N; i++)
        input[i] = (i * i + 1) * 0x9e3779b97f4a7c15u & ~0x4000400040004000u;
    clear();
    const void *x = input;
    void *median = values;
    report(1, "", ctopk_argsort_u8(x, N, 0, indices));
    report(2, "", ctopk_argsort_i16(x, N, 0, indices));
    report(4, "", ctopk_argsort_f32(x, N, 0, indices));
    report(8, "", ctopk_argsort_i64(x, N, 0, indices));
    report(1, "QUANTILES", ctopk_median_u8(x, N, 0, median));
    report(2, "QUANTILES", ctopk_median_i16(x, N, 0, median));
    report(4, "QUANTILES", ctopk_median_f32(x, N, 0, median));
    report(8, "QUANTILES", ctopk_median_i64(x, N, 0, median));
    for (ctopk_dtype dtype = CTOPK_BOOL; dtype <= CTOPK_TIME; dtype++)
        try_dtype(dtype, widths[dtype]);
    return 0;
}
