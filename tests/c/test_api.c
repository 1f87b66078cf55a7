/* Answers worked out by hand, and the promises of ctopk.h that no random job reaches. */
#include <math.h>
#include <string.h>

#include "suites.h"

#define SAME(array, type, ...)                                                                     \
    CHECK(memcmp(array, (const type[]){__VA_ARGS__}, sizeof((const type[]){__VA_ARGS__})) == 0)

static void ties_zeros_and_nans(void) {
    const float x[] = {1, NAN, -0.0f, INFINITY, 0.0f, -NAN, 1, -INFINITY};
    float values[8];
    int64_t indices[8];
    CHECK_STATUS(ctopk_topk_f32(x, 8, 8, 0, values, indices), CTOPK_OK);
    SAME(indices, int64_t, 1, 5, 3, 0, 6, 2, 4, 7);
    SAME(values, float, NAN, -NAN, INFINITY, 1, 1, -0.0f, 0.0f, -INFINITY);
    CHECK_STATUS(ctopk_topk_f32(x, 8, 8, CTOPK_NAN_LAST, NULL, indices), CTOPK_OK);
    SAME(indices, int64_t, 3, 0, 6, 2, 4, 7, 1, 5);
    CHECK_STATUS(ctopk_topk_f32(x, 8, 8, CTOPK_SMALLEST, NULL, indices), CTOPK_OK);
    SAME(indices, int64_t, 7, 2, 4, 0, 6, 3, 1, 5);
}

static void extremes(void) {
    int64_t indices[3];
    CHECK_STATUS(ctopk_topk_i8((int8_t[]){-128, 127, 0}, 3, 3, 0, NULL, indices), CTOPK_OK);
    SAME(indices, int64_t, 1, 2, 0);
    const uint64_t huge[] = {UINT64_MAX - 1, 0, UINT64_MAX};
    CHECK_STATUS(ctopk_topk_u64(huge, 3, 3, 0, NULL, indices), CTOPK_OK);
    SAME(indices, int64_t, 2, 0, 1);
    const double subnormals[] = {0, 0x1p-1074, 0x1p-1073};
    CHECK_STATUS(ctopk_topk_f64(subnormals, 3, 3, 0, NULL, indices), CTOPK_OK);
    SAME(indices, int64_t, 2, 1, 0);
}

static void arrays_without_options(void) {
    const int32_t data[] = {5, 1, 7, 5, 9, 2};
    const ctopk_array x = {data, CTOPK_I32, 2, (size_t[]){2, 3}, NULL};
    int32_t values[6];
    int64_t indices[6];
    const ctopk_output out = {values, indices, NULL, NULL};
    CHECK_STATUS(ctopk_topk(&x, 0, 1, &out, NULL), CTOPK_OK);
    SAME(values, int32_t, 5, 9, 7);
    SAME(indices, int64_t, 0, 1, 0);
    CHECK_STATUS(ctopk_argsort(&x, -1, indices, NULL, NULL), CTOPK_OK);
    SAME(indices, int64_t, 1, 0, 2, 2, 0, 1);
    CHECK_STATUS(ctopk_topk_masked(&x, 1, 1, NULL, &out, NULL), CTOPK_OK);
    SAME(indices, int64_t, 2, 1);
    const ctopk_mask mask = {.where = (uint8_t[]){0, 1, 0, 1, 0, 1}};
    CHECK_STATUS(ctopk_topk_masked(&x, 1, 2, &mask, &out, NULL), CTOPK_OK);
    SAME(values, int32_t, 1, INT32_MIN, 5, 2);
    SAME(indices, int64_t, 1, 3, 0, 2);
    CHECK_STATUS(ctopk_topk(&x, 1, 2, &(ctopk_output){0}, NULL), CTOPK_OK);
}

static void omitted_nans(void) {
    const float data[] = {NAN, -INFINITY, 2, -NAN};
    const ctopk_array x = {data, CTOPK_F32, 1, (size_t[]){4}, NULL};
    const ctopk_options options = {.size = sizeof options, .flags = CTOPK_NAN_OMIT};
    float values[3];
    int64_t indices[3];
    const ctopk_output out = {values, indices, NULL, NULL};
    CHECK_STATUS(ctopk_topk_masked(&x, 0, 3, NULL, &out, &options), CTOPK_OK);
    SAME(values, float, 2, -INFINITY, -INFINITY);
    SAME(indices, int64_t, 2, 1, 4);
    const int64_t least[] = {INT64_MIN, 7};
    ctopk_array y = {least, CTOPK_TIME, 1, (size_t[]){2}, NULL};
    const ctopk_output only_indices = {.indices = indices};
    CHECK_STATUS(ctopk_topk_masked(&y, 0, 2, NULL, &only_indices, &options), CTOPK_OK);
    SAME(indices, int64_t, 1, 2);
    y.dtype = CTOPK_I64;
    CHECK_STATUS(ctopk_topk_masked(&y, 0, 2, NULL, &only_indices, &options), CTOPK_OK);
    SAME(indices, int64_t, 1, 0);
}

static void most_dimensions(void) {
    size_t shape[CTOPK_MAX_DIMS];
    for (size_t d = 0; d < CTOPK_MAX_DIMS; d++) shape[d] = d == 3 || d == 63 ? 2 : 1;
    const ctopk_array x = {(uint8_t[]){4, 8, 6, 2}, CTOPK_U8, CTOPK_MAX_DIMS, shape, NULL};
    int64_t indices[2];
    CHECK_STATUS(ctopk_topk(&x, 3, 1, &(ctopk_output){.indices = indices}, NULL), CTOPK_OK);
    SAME(indices, int64_t, 1, 0);
}

static void segment_capacity_query(void) {
    const ctopk_array x = {(int16_t[]){3, 8, 5, 1}, CTOPK_I16, 1, (size_t[]){4}, NULL};
    const int64_t offsets[] = {0, 3, 3, 4};
    int64_t out_offsets[4], indices[3];
    CHECK_STATUS(ctopk_segment_topk(&x, offsets, 3, 2, NULL, 0, out_offsets, NULL), CTOPK_OK);
    SAME(out_offsets, int64_t, 0, 2, 2, 3);
    const ctopk_output out = {.indices = indices};
    CHECK_STATUS(ctopk_segment_topk(&x, offsets, 3, 2, &out, 3, out_offsets, NULL), CTOPK_OK);
    SAME(indices, int64_t, 1, 2, 3);
    CHECK_STATUS(ctopk_segment_topk(&x, offsets, 3, SIZE_MAX, NULL, 0, out_offsets, NULL),
                 CTOPK_OK);
    SAME(out_offsets, int64_t, 0, 3, 3, 4);
}

static void nothing_to_do(void) {
    CHECK_STATUS(ctopk_topk_f32(NULL, 0, 0, 0, NULL, NULL), CTOPK_OK);
    const ctopk_array no_lanes = {NULL, CTOPK_F32, 2, (size_t[]){0, 5}, NULL};
    CHECK_STATUS(ctopk_topk(&no_lanes, 1, 5, &(ctopk_output){0}, NULL), CTOPK_OK);
}

/* A caller built against an older header has a shorter struct, and a newer one a longer. */
static void options_of_other_versions(void) {
    const ctopk_array x = {(int32_t[]){5, 1, 7}, CTOPK_I32, 1, (size_t[]){3}, NULL};
    int64_t index;
    const ctopk_output out = {.indices = &index};
    struct {
        ctopk_options known;
        uint64_t unknown;
    } newer = {{.size = sizeof newer, .flags = CTOPK_SMALLEST}, 0};
    CHECK_STATUS(ctopk_topk(&x, 0, 1, &out, &newer.known), CTOPK_OK);
    CHECK(index == 1);
    newer.unknown = 1;
    CHECK_STATUS(ctopk_topk(&x, 0, 1, &out, &newer.known), CTOPK_ERROR_OPTIONS);

    ctopk_options older = {.size = offsetof(ctopk_options, isa), .flags = CTOPK_SMALLEST};
    buffer cut = buffer_new(older.size, BEFORE_GUARD);
    memcpy(cut.bytes, &older, older.size);
    index = -1;
    CHECK_STATUS(ctopk_topk(&x, 0, 1, &out, (const void *)cut.bytes), CTOPK_OK);
    CHECK(index == 1);
    buffer_free(&cut);
}

/* A struct that ends before `cancel`, with nothing readable after it. Its last fields still count.
 */
static void options_without_cancel(void) {
    struct first_options {
        size_t size;
        uint32_t flags;
        int32_t kind, isa;
        uint32_t threads;
        void *workspace;
        size_t workspace_size;
        ctopk_parallel_for *parallel_for;
        void *parallel_context;
    } first = {.size = sizeof first, .flags = CTOPK_SMALLEST};
    CHECK(sizeof first == offsetof(ctopk_options, cancel));
    const ctopk_array x = {(int32_t[1000]){[400] = -1}, CTOPK_I32, 1, (size_t[]){1000}, NULL};
    int64_t indices[1000];
    const ctopk_output out = {.indices = indices};
    buffer cut = buffer_new(sizeof first, BEFORE_GUARD);
    memcpy(cut.bytes, &first, sizeof first);
    CHECK_STATUS(ctopk_topk(&x, 0, 1000, &out, (const void *)cut.bytes), CTOPK_OK);
    CHECK(indices[0] == 400);
    first.workspace = &first;
    first.workspace_size = 1;
    memcpy(cut.bytes, &first, sizeof first);
    CHECK_STATUS(ctopk_topk(&x, 0, 1000, &out, (const void *)cut.bytes), CTOPK_ERROR_WORKSPACE);
    buffer_free(&cut);
}

/* Compiled programs hold these numbers, so a change is an ABI break. */
static void pinned_numbers(void) {
    const ctopk_status statuses[] = {CTOPK_OK,
                                     CTOPK_ERROR_NULL,
                                     CTOPK_ERROR_DTYPE,
                                     CTOPK_ERROR_AXIS,
                                     CTOPK_ERROR_K,
                                     CTOPK_ERROR_FLAGS,
                                     CTOPK_ERROR_OPTIONS,
                                     CTOPK_ERROR_ISA,
                                     CTOPK_ERROR_SHAPE,
                                     CTOPK_ERROR_OVERFLOW,
                                     CTOPK_ERROR_MEMORY,
                                     CTOPK_ERROR_WORKSPACE,
                                     CTOPK_ERROR_OFFSETS,
                                     CTOPK_ERROR_EXCLUDE,
                                     CTOPK_ERROR_CAPACITY,
                                     CTOPK_ERROR_CANCELLED,
                                     CTOPK_ERROR_LEFT_OUT};
    const ctopk_dtype dtypes[] = {CTOPK_BOOL, CTOPK_I8,  CTOPK_I16, CTOPK_I32, CTOPK_I64,
                                  CTOPK_U8,   CTOPK_U16, CTOPK_U32, CTOPK_U64, CTOPK_F16,
                                  CTOPK_BF16, CTOPK_F32, CTOPK_F64, CTOPK_TIME};
    const int32_t others[] = {CTOPK_SMALLEST,         CTOPK_UNSORTED,  CTOPK_NAN_LAST,
                              CTOPK_DESCENDING,       CTOPK_KIND_AUTO, CTOPK_KIND_HEAP,
                              CTOPK_KIND_INTROSELECT, CTOPK_KIND_SORT, CTOPK_ISA_AUTO,
                              CTOPK_ISA_SCALAR,       CTOPK_ISA_AVX2,  CTOPK_ISA_NEON,
                              CTOPK_ISA_AVX512};
    const ctopk_status of_sampling[] = {CTOPK_ERROR_SETTING, CTOPK_ERROR_LOGIT,
                                        CTOPK_ERROR_NO_TOKEN};
    const int32_t of_groups[] = {CTOPK_ERROR_CODE, CTOPK_NAN_OMIT, CTOPK_KEEP_TIES};
    const int32_t of_quantiles[] = {CTOPK_ERROR_FRACTION, CTOPK_ERROR_WINDOW, CTOPK_ERROR_EMPTY,
                                    CTOPK_SWAPPED, CTOPK_MAX_DIMS};
    SAME(of_sampling, int32_t, 18, 19, 20);
    SAME(of_groups, int32_t, 17, 16, 32);
    SAME(of_quantiles, int32_t, 21, 22, 23, 64, 64);
    SAME(others, int32_t, 1, 2, 4, 8, 0, 1, 2, 3, 0, 1, 2, 3, 4);
    for (size_t i = 0; i < COUNT(dtypes); i++) CHECK(dtypes[i] == (ctopk_dtype)i + 1);
    for (ctopk_status s = 0; s <= CTOPK_ERROR_EMPTY; s++) {
        CHECK((size_t)s >= COUNT(statuses) || statuses[s] == s);
        for (ctopk_status other = -1; other < s; other++)
            CHECK(strcmp(ctopk_status_string(s), ctopk_status_string(other)) != 0);
    }
    CHECK(strcmp(ctopk_status_string(CTOPK_ERROR_EMPTY + 1), ctopk_status_string(-1)) == 0);
    CHECK(*ctopk_status_string(INT32_MIN) && *ctopk_status_string(INT32_MAX));
    CHECK(strcmp(ctopk_version(), CTOPK_VERSION) == 0);
}

void test_known_answers(size_t effort) {
    (void)effort;
    ties_zeros_and_nans();
    extremes();
    arrays_without_options();
    omitted_nans();
    most_dimensions();
    segment_capacity_query();
    nothing_to_do();
    options_of_other_versions();
    options_without_cancel();
    pinned_numbers();
}
