/* The argsort and the median of one vector. Floats are given and compared by their bits, since one
 * build has -ffast-math. */
#include <stdlib.h>
#include <string.h>

#include "oracle.h"
#include "suites.h"

#define EACH_TYPE(X)                                                                               \
    X(i8, int8_t, CTOPK_I8, double)                                                                \
    X(i16, int16_t, CTOPK_I16, double)                                                             \
    X(i32, int32_t, CTOPK_I32, double)                                                             \
    X(i64, int64_t, CTOPK_I64, double)                                                             \
    X(u8, uint8_t, CTOPK_U8, double)                                                               \
    X(u16, uint16_t, CTOPK_U16, double)                                                            \
    X(u32, uint32_t, CTOPK_U32, double)                                                            \
    X(u64, uint64_t, CTOPK_U64, double)                                                            \
    X(f32, float, CTOPK_F32, float)                                                                \
    X(f64, double, CTOPK_F64, double)

/* The elements are small enough for the sum of two to be exact. */
#define DEFINE_CHECK(suffix, type, dtype, real)                                                    \
    static void check_##suffix(rng *r, size_t n) {                                                 \
        type *x = malloc(n * sizeof *x);                                                           \
        int64_t *order = malloc(n * sizeof *order);                                                \
        CHECK(x && order);                                                                         \
        const int least = format_of(dtype)->family == UNSIGNED ? 0 : -128;                         \
        for (size_t i = 0; i < n; i++) x[i] = (type)(least + (int)rng_below(r, 256));              \
        for (int rises = 0; rises < 2; rises++) {                                                  \
            CHECK_STATUS(ctopk_argsort_##suffix(x, n, rises ? 0 : CTOPK_DESCENDING, order),        \
                         CTOPK_OK);                                                                \
            for (size_t i = 0; i < n; i++) CHECK((uint64_t)order[i] < n);                          \
            for (size_t i = 1; i < n; i++) {                                                       \
                const type a = x[order[i - 1]], b = x[order[i]];                                   \
                CHECK(a == b ? order[i - 1] < order[i] : (a < b) == rises);                        \
            }                                                                                      \
        }                                                                                          \
        real median;                                                                               \
        CHECK_STATUS(ctopk_median_##suffix(x, n, 0, &median), CTOPK_OK);                           \
        CHECK(2 * median == (real)x[order[(n - 1) / 2]] + (real)x[order[n / 2]]);                  \
        free(x);                                                                                   \
        free(order);                                                                               \
    }
EACH_TYPE(DEFINE_CHECK)

#define MEDIAN_IS(expected, suffix, type, ...)                                                     \
    do {                                                                                           \
        const type x[] = {__VA_ARGS__};                                                            \
        double median;                                                                             \
        CHECK_STATUS(ctopk_median_##suffix(x, COUNT(x), 0, &median), CTOPK_OK);                    \
        CHECK(memcmp(&median, &(double){expected}, sizeof median) == 0);                           \
    } while (0)

static void extreme_integers(void) {
    MEDIAN_IS(-0.5, i8, int8_t, INT8_MAX, INT8_MIN);
    MEDIAN_IS(65534.5, u16, uint16_t, UINT16_MAX, UINT16_MAX - 1);
    MEDIAN_IS(-2147483647.5, i32, int32_t, INT32_MIN, INT32_MIN + 1);
    MEDIAN_IS(4294967294.5, u32, uint32_t, UINT32_MAX, UINT32_MAX - 1);
    MEDIAN_IS(-0.5, i64, int64_t, INT64_MAX, INT64_MIN);
    MEDIAN_IS(0, i64, int64_t, INT64_MAX, -INT64_MAX);
    MEDIAN_IS(-0x1p63, i64, int64_t, INT64_MIN, INT64_MIN);
    MEDIAN_IS(0x1p63, i64, int64_t, INT64_MAX, INT64_MAX - 1);
    MEDIAN_IS(0x1p63, u64, uint64_t, 0, UINT64_MAX);
    MEDIAN_IS(0x1p64, u64, uint64_t, UINT64_MAX);
    /* Each is halfway between two doubles, so a half decides which is nearer. */
    const int64_t tie = ((int64_t)1 << 62) + 512;
    const uint64_t high_tie = ((uint64_t)1 << 63) + 1024;
    MEDIAN_IS(0x1p62, i64, int64_t, tie, tie);
    MEDIAN_IS(0x1.0000000000001p62, i64, int64_t, tie, tie + 1);
    MEDIAN_IS(-0x1p62, i64, int64_t, -tie, -tie + 1);
    MEDIAN_IS(-0x1.0000000000001p62, i64, int64_t, -tie, -tie - 1);
    MEDIAN_IS(0x1p63, u64, uint64_t, high_tie, high_tie - 1);
    MEDIAN_IS(0x1.0000000000001p63, u64, uint64_t, high_tie, high_tie + 1);
}

static uint64_t median_of_bits(ctopk_dtype dtype, uint32_t flags, const uint64_t *bits, size_t n) {
    union {
        uint32_t narrow[4];
        uint64_t wide[4];
        float singles[4];
        double doubles[4];
    } x, median;
    if (dtype == CTOPK_F64) {
        memcpy(x.wide, bits, 8 * n);
        CHECK_STATUS(ctopk_median_f64(x.doubles, n, flags, median.doubles), CTOPK_OK);
        return median.wide[0];
    }
    for (size_t i = 0; i < n; i++) x.narrow[i] = (uint32_t)bits[i];
    CHECK_STATUS(ctopk_median_f32(x.singles, n, flags, median.singles), CTOPK_OK);
    return median.narrow[0];
}

#define MEDIAN(flags, ...)                                                                         \
    median_of_bits(dtype, flags, (uint64_t[]){__VA_ARGS__}, COUNT(((uint64_t[]){__VA_ARGS__})))

static void extreme_floats(ctopk_dtype dtype) {
    const uint64_t minus = format_of(dtype)->sign, infinity = format_of(dtype)->infinity;
    const uint64_t most = infinity - 1, nan = infinity + 1;
    CHECK(MEDIAN(0, most) == most);
    CHECK(MEDIAN(0, most, most - 2) == most - 1);
    CHECK(MEDIAN(0, minus | most, minus | (most - 2)) == (minus | (most - 1)));
    CHECK(MEDIAN(0, most, minus | most) == 0);
    CHECK(MEDIAN(0, minus, 0, minus) == minus);
    CHECK(MEDIAN(0, infinity, minus | most) == infinity);
    CHECK(MEDIAN(0, minus | infinity, minus | infinity) == (minus | infinity));
    CHECK((MEDIAN(0, infinity, minus | infinity) & ~minus) > infinity);
    CHECK((MEDIAN(0, 0, 0, minus | nan, 0) & ~minus) > infinity);
    CHECK(MEDIAN(CTOPK_NAN_OMIT, nan, most, minus | nan, most - 2) == most - 1);
    CHECK((MEDIAN(CTOPK_NAN_OMIT, nan, nan) & ~minus) > infinity);
}

static void nan_last(void) {
    const union {
        uint32_t bits[3];
        float singles[3];
    } x = {{0, 0x7fc00000, 0x7f800000}};
    int64_t order[3];
    CHECK_STATUS(ctopk_argsort_f32(x.singles, 3, CTOPK_DESCENDING, order), CTOPK_OK);
    CHECK(order[0] == 1 && order[1] == 2 && order[2] == 0);
    CHECK_STATUS(ctopk_argsort_f32(x.singles, 3, CTOPK_DESCENDING | CTOPK_NAN_LAST, order),
                 CTOPK_OK);
    CHECK(order[0] == 2 && order[1] == 0 && order[2] == 1);
}

static void failures_write_nothing(void) {
    const float x[] = {2, 1};
    float median = 7;
    int64_t order[] = {7, 7};
    CHECK_STATUS(ctopk_argsort_f32(NULL, 0, 0, NULL), CTOPK_OK);
    CHECK_STATUS(ctopk_argsort_f32(NULL, 2, 0, order), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_argsort_f32(x, 2, 0, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_argsort_f32(x, 2, CTOPK_SMALLEST, order), CTOPK_ERROR_FLAGS);
    CHECK_STATUS(ctopk_argsort_f32(x, SIZE_MAX, 0, order), CTOPK_ERROR_OVERFLOW);
    CHECK_STATUS(ctopk_median_f32(NULL, 0, 0, &median), CTOPK_ERROR_EMPTY);
    CHECK_STATUS(ctopk_median_f32(x, 0, CTOPK_NAN_OMIT, &median), CTOPK_ERROR_EMPTY);
    CHECK_STATUS(ctopk_median_f32(NULL, 2, 0, &median), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_median_f32(x, 2, 0, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_median_f32(x, 2, CTOPK_METHOD_LOWER, &median), CTOPK_ERROR_FLAGS);
    CHECK_STATUS(ctopk_median_f32(x, 2, CTOPK_SWAPPED, &median), CTOPK_ERROR_FLAGS);
    CHECK_STATUS(ctopk_median_f32(x, SIZE_MAX, 0, &median), CTOPK_ERROR_OVERFLOW);
    CHECK(median == 7 && order[0] == 7 && order[1] == 7);
}

#define CALL_CHECK(suffix, type, dtype, real) check_##suffix(&r, n);

void test_vectors(size_t effort) {
    rng r = {11};
    for (size_t i = 0; i < 4 + 2 * effort; i++) {
        const size_t n = i < 4 ? i + 1 : rng_scale(&r, 5000);
        EACH_TYPE(CALL_CHECK)
    }
    extreme_integers();
    extreme_floats(CTOPK_F32);
    extreme_floats(CTOPK_F64);
    nan_last();
    failures_write_nothing();
}
