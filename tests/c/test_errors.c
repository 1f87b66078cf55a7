/* Each mistake gets its own status and writes nothing. Every case makes one change to a call that
 * is known to succeed. */
#include <string.h>

#include "hooks.h"
#include "suites.h"
#include "ways.h"

/* The arguments of all the calls. Those that take arrays get 2 x 4 elements, segments 8. */
static struct arguments {
    float data[8];
    size_t shape[CTOPK_MAX_DIMS + 1], k, held, segments, capacity, bytes;
    ptrdiff_t strides[2];
    int axis;
    uint64_t start;
    int64_t offsets[3], exclude_offsets[3], excluded[3];
    ctopk_array x;
    ctopk_output out;
    ctopk_mask mask;
    ctopk_options options;
    /* What is passed, so that a case can make it NULL. */
    const ctopk_array *x_pointer;
    const ctopk_output *out_pointer;
    const int64_t *offsets_pointer;
    int64_t *out_offsets_pointer;
    size_t *bytes_pointer;
} a;

static struct {
    float values[8];
    int64_t indices[8], offsets[3];
} results;

enum {
    CALL_TOPK = 1 << 0,
    CALL_MASKED = 1 << 1,
    CALL_UPDATE = 1 << 2,
    CALL_ARGSORT = 1 << 3,
    CALL_SEGMENTS = 1 << 4,
    CALL_SIZE = 1 << 5,
    CALL_SEGMENT_SIZE = 1 << 6,
    SELECTING = CALL_TOPK | CALL_MASKED | CALL_UPDATE,
    WITH_AXIS = SELECTING | CALL_ARGSORT | CALL_SIZE,
    SEGMENTED = CALL_SEGMENTS | CALL_SEGMENT_SIZE,
    READING = SELECTING | CALL_ARGSORT | CALL_SEGMENTS,
    ALL = WITH_AXIS | SEGMENTED
};

static void reset(int call) {
    a = (struct arguments){.data = {3, 1, 4, 1, 5, 9, 2, 6},
                           .shape = {call & SEGMENTED ? 8 : 2, 4},
                           .k = 2,
                           .segments = 2,
                           .capacity = 4,
                           .axis = 1,
                           .offsets = {0, 3, 8},
                           .exclude_offsets = {0, 1, 3},
                           .excluded = {2, 3, 0},
                           .x = {a.data, CTOPK_F32, call & SEGMENTED ? 1 : 2, a.shape, NULL},
                           .out = {results.values, results.indices, NULL, NULL},
                           .mask = {NULL, NULL, a.exclude_offsets, a.excluded, 3, CTOPK_I64},
                           .options = {.size = sizeof a.options},
                           .x_pointer = &a.x,
                           .out_pointer = &a.out,
                           .offsets_pointer = a.offsets,
                           .out_offsets_pointer = results.offsets,
                           .bytes_pointer = &a.bytes};
    memset(&results, POISON, sizeof results);
    hook = (hooks){0};
}

static ctopk_status make(int call) {
    const ctopk_array *x = a.x_pointer;
    const ctopk_output *out = a.out_pointer;
    switch (call) {
    case CALL_TOPK: return ctopk_topk(x, a.axis, a.k, out, &a.options);
    case CALL_MASKED: return ctopk_topk_masked(x, a.axis, a.k, &a.mask, out, &a.options);
    case CALL_UPDATE: return ctopk_topk_update(x, a.axis, a.k, a.start, a.held, out, &a.options);
    case CALL_ARGSORT:
        return ctopk_argsort(x, a.axis, a.out.indices, a.out.index_strides, &a.options);
    case CALL_SEGMENTS:
        return ctopk_segment_topk(x, a.offsets_pointer, a.segments, a.k, out, a.capacity,
                                  a.out_offsets_pointer, &a.options);
    case CALL_SIZE:
        return ctopk_workspace_size(x, a.axis, a.k, NULL, out, &a.options, a.bytes_pointer);
    default:
        return ctopk_segment_workspace_size(x, a.offsets_pointer, a.segments, a.k, &a.options,
                                            a.bytes_pointer);
    }
}

static void expect(int call, ctopk_status wanted, const char *change, int line) {
    ctopk_status got = make(call);
    if (got != wanted)
        fail(__FILE__, line, "call %#x after `%s` gave status %d, not %d", (unsigned)call, change,
             (int)got, (int)wanted);
    if (got != CTOPK_OK && !buffer_is_poison(&(buffer){(void *)&results, sizeof results, NULL}))
        fail(__FILE__, line, "call %#x after `%s` failed but wrote", (unsigned)call, change);
    CHECK(!hook.held.bytes);
}

/* Each of `calls`, after the change, gives `status`. */
#define EXPECT(status, calls, ...)                                                                 \
    for (int call = 1; call < ALL; call *= 2)                                                      \
        if (call & (calls)) reset(call), (__VA_ARGS__), expect(call, status, #__VA_ARGS__, __LINE__)

static void null_pointers(void) {
    EXPECT(CTOPK_ERROR_NULL, ALL, a.x_pointer = NULL);
    EXPECT(CTOPK_ERROR_NULL, ALL, a.x.shape = NULL);
    EXPECT(CTOPK_ERROR_NULL, READING, a.x.data = NULL);
    EXPECT(CTOPK_ERROR_NULL, SELECTING, a.out_pointer = NULL);
    EXPECT(CTOPK_ERROR_NULL, CALL_UPDATE, a.out.values = NULL);
    EXPECT(CTOPK_ERROR_NULL, CALL_UPDATE | CALL_ARGSORT, a.out.indices = NULL);
    EXPECT(CTOPK_ERROR_NULL, CALL_MASKED, a.mask.exclude_indices = NULL);
    EXPECT(CTOPK_ERROR_NULL, CALL_MASKED, a.mask.exclude_offsets = NULL);
    EXPECT(CTOPK_ERROR_NULL, SEGMENTED, a.offsets_pointer = NULL);
    EXPECT(CTOPK_ERROR_NULL, CALL_SEGMENTS, a.out_offsets_pointer = NULL);
    EXPECT(CTOPK_ERROR_NULL, CALL_SIZE | CALL_SEGMENT_SIZE, a.bytes_pointer = NULL);
}

static void enums_and_flags(void) {
    const int32_t wild[] = {-1, DTYPES + 1, 256 + 1, INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < COUNT(wild); i++) {
        EXPECT(CTOPK_ERROR_DTYPE, ALL, a.x.dtype = wild[i]);
        EXPECT(CTOPK_ERROR_DTYPE, CALL_MASKED, a.mask.exclude_dtype = wild[i]);
        EXPECT(CTOPK_ERROR_OPTIONS, ALL, a.options.kind = wild[i]);
        EXPECT(CTOPK_ERROR_OPTIONS, ALL, a.options.isa = wild[i]);
    }
    EXPECT(CTOPK_ERROR_DTYPE, ALL, a.x.dtype = 0);
    EXPECT(CTOPK_ERROR_DTYPE, CALL_MASKED, a.mask.exclude_dtype = CTOPK_U64);
    EXPECT(CTOPK_ERROR_OPTIONS, ALL, a.options.kind = CTOPK_KIND_SORT + 1);
    EXPECT(CTOPK_ERROR_OPTIONS, ALL, a.options.isa = LAST_ISA + 1);
    EXPECT(CTOPK_ERROR_OPTIONS, ALL, a.options.size = 0);
    for (ctopk_isa isa = CTOPK_ISA_SCALAR; isa <= LAST_ISA; isa++)
        EXPECT(isa_available(isa) ? CTOPK_OK : CTOPK_ERROR_ISA, ALL, a.options.isa = isa);

    for (uint32_t flag = CTOPK_KEEP_TIES; flag; flag *= 2)
        EXPECT(CTOPK_ERROR_FLAGS, ALL, a.options.flags = flag);
    EXPECT(CTOPK_OK, CALL_MASKED | CALL_SIZE, a.options.flags = CTOPK_NAN_OMIT);
    EXPECT(CTOPK_ERROR_FLAGS, ALL & ~(CALL_MASKED | CALL_SIZE), a.options.flags = CTOPK_NAN_OMIT);
    EXPECT(CTOPK_ERROR_FLAGS, SELECTING | SEGMENTED, a.options.flags = CTOPK_DESCENDING);
    EXPECT(CTOPK_ERROR_FLAGS, CALL_ARGSORT, a.options.flags = CTOPK_SMALLEST);
    EXPECT(CTOPK_ERROR_FLAGS, CALL_ARGSORT | CALL_UPDATE, a.options.flags = CTOPK_UNSORTED);
}

static void axes_and_counts(void) {
    const int axes[] = {2, -3, INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < COUNT(axes); i++) EXPECT(CTOPK_ERROR_AXIS, WITH_AXIS, a.axis = axes[i]);
    EXPECT(CTOPK_ERROR_SHAPE, ALL, a.x.ndim = CTOPK_MAX_DIMS + 1);
    EXPECT(CTOPK_ERROR_SHAPE, ALL, a.x.ndim = SIZE_MAX);
    EXPECT(CTOPK_ERROR_SHAPE, SEGMENTED, a.x.ndim = 2);
    EXPECT(CTOPK_ERROR_SHAPE, CALL_MASKED, a.x.ndim = 3, a.shape[2] = 1);
    EXPECT(CTOPK_ERROR_K, CALL_TOPK | CALL_MASKED, a.k = 5);
    EXPECT(CTOPK_ERROR_K, CALL_TOPK | CALL_MASKED, a.k = SIZE_MAX);
    EXPECT(CTOPK_ERROR_K, CALL_UPDATE, a.held = 3);
}

static void overflows(void) {
    EXPECT(CTOPK_ERROR_OVERFLOW, ALL, a.shape[0] = SIZE_MAX);
    EXPECT(CTOPK_ERROR_OVERFLOW, ALL, a.shape[0] = SIZE_MAX / 4 + 1);
    EXPECT(CTOPK_ERROR_OVERFLOW, WITH_AXIS,
           a.shape[0] = a.shape[1] = (size_t)1 << 4 * sizeof(size_t));
    const ptrdiff_t steps[] = {PTRDIFF_MAX, PTRDIFF_MIN, PTRDIFF_MAX / 2, PTRDIFF_MIN / 2};
    for (size_t i = 0; i < COUNT(steps); i++) {
        const ptrdiff_t strides[] = {steps[i], steps[i]};
        EXPECT(CTOPK_ERROR_OVERFLOW, ALL, a.x.strides = strides);
        EXPECT(CTOPK_ERROR_OVERFLOW, READING, a.k = 3, a.capacity = 6,
               a.out.index_strides = strides);
        EXPECT(CTOPK_ERROR_OVERFLOW, SELECTING | CALL_SEGMENTS, a.k = 3, a.capacity = 6,
               a.out.value_strides = strides);
        EXPECT(CTOPK_ERROR_OVERFLOW, CALL_MASKED, a.mask.where = (const uint8_t *)a.data,
               a.mask.where_strides = strides);
    }
    EXPECT(CTOPK_ERROR_OVERFLOW, CALL_UPDATE, a.start = (uint64_t)INT64_MAX - 2);
    EXPECT(CTOPK_ERROR_OVERFLOW, CALL_UPDATE, a.start = UINT64_MAX);
    EXPECT(CTOPK_ERROR_OVERFLOW, CALL_UPDATE | CALL_SIZE, a.k = SIZE_MAX);
    /* A broadcast input takes no memory, but its outputs and scratch would. */
    EXPECT(CTOPK_ERROR_OVERFLOW, CALL_TOPK | CALL_ARGSORT | CALL_SIZE, a.x.strides = a.strides,
           a.shape[0] = 1, a.k = a.shape[1] = SIZE_MAX / 8);
}

static void offsets_and_exclusions(void) {
    EXPECT(CTOPK_ERROR_OFFSETS, SEGMENTED, a.offsets[0] = -1);
    EXPECT(CTOPK_ERROR_OFFSETS, SEGMENTED, a.offsets[2] = 2);
    EXPECT(CTOPK_ERROR_OFFSETS, SEGMENTED, a.offsets[2] = 9);
    EXPECT(CTOPK_ERROR_OFFSETS, SEGMENTED, a.offsets[1] = INT64_MIN);
    EXPECT(CTOPK_ERROR_OFFSETS, SEGMENTED, a.offsets[2] = ((int64_t)1 << 32) + 8);
    EXPECT(CTOPK_ERROR_OFFSETS, SEGMENTED, a.segments = 0, a.offsets[0] = 9);
    EXPECT(CTOPK_ERROR_CAPACITY, CALL_SEGMENTS, a.capacity = 3);
    EXPECT(CTOPK_ERROR_OFFSETS, CALL_MASKED, a.exclude_offsets[0] = -1);
    EXPECT(CTOPK_ERROR_OFFSETS, CALL_MASKED, a.exclude_offsets[2] = 0);
    EXPECT(CTOPK_ERROR_OFFSETS, CALL_MASKED, a.exclude_offsets[2] = 4);
    EXPECT(CTOPK_ERROR_EXCLUDE, CALL_MASKED, a.excluded[2] = 4);
    EXPECT(CTOPK_ERROR_EXCLUDE, CALL_MASKED, a.excluded[2] = -1);
    EXPECT(CTOPK_ERROR_EXCLUDE, CALL_MASKED, a.excluded[2] = (int64_t)1 << 32);
}

static void one_line_calls(void) {
    reset(CALL_TOPK);
    float *values = results.values;
    int64_t *indices = results.indices;
    CHECK_STATUS(ctopk_topk_f32(NULL, 8, 2, 0, values, indices), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_topk_f32(a.data, 8, 9, 0, values, indices), CTOPK_ERROR_K);
    CHECK_STATUS(ctopk_topk_f32(a.data, 8, 2, CTOPK_DESCENDING, values, indices),
                 CTOPK_ERROR_FLAGS);
    CHECK_STATUS(ctopk_topk_f32(a.data, 8, 2, CTOPK_NAN_OMIT, values, indices), CTOPK_ERROR_FLAGS);
    CHECK_STATUS(ctopk_topk_f32(a.data, SIZE_MAX, 2, 0, values, indices), CTOPK_ERROR_OVERFLOW);
    CHECK(buffer_is_poison(&(buffer){(void *)&results, sizeof results, NULL}));
}

void test_errors(size_t effort) {
    (void)effort;
    EXPECT(CTOPK_OK, ALL, a.k = 2);
    null_pointers();
    enums_and_flags();
    axes_and_counts();
    overflows();
    offsets_and_exclusions();
    one_line_calls();
}
