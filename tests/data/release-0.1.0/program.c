/* Calls every function of the header beside it. It is linked with the current library. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "ctopk.h"

#define ONE_LINE(suffix, type)                                                                     \
    do {                                                                                           \
        const type x[] = {2, 7, 1, 8, 2};                                                          \
        type values[2];                                                                            \
        int64_t indices[2];                                                                        \
        assert(ctopk_topk_##suffix(x, 5, 2, CTOPK_SMALLEST, values, indices) == CTOPK_OK);         \
        assert(values[0] == 1 && values[1] == 2 && indices[0] == 2 && indices[1] == 0);            \
    } while (0)

#define ASSERT_BEGINS(array, ...)                                                                  \
    assert(memcmp(array, (const int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__})) == 0)

static void one_line_calls(void) {
    ONE_LINE(i8, int8_t);
    ONE_LINE(i16, int16_t);
    ONE_LINE(i32, int32_t);
    ONE_LINE(i64, int64_t);
    ONE_LINE(u8, uint8_t);
    ONE_LINE(u16, uint16_t);
    ONE_LINE(u32, uint32_t);
    ONE_LINE(u64, uint64_t);
    ONE_LINE(f32, float);
    ONE_LINE(f64, double);
}

static void array_calls(ctopk_options *options) {
    static const int64_t data[] = {2, 7, 1, 8, 2, 8};
    const ctopk_array rows = {data, CTOPK_I64, 2, (const size_t[]){2, 3}, NULL};
    const ctopk_array flat = {data, CTOPK_I64, 1, (const size_t[]){6}, NULL};
    int64_t values[6], indices[6], out_offsets[3];
    const ctopk_output out = {values, indices, NULL, NULL};

    assert(ctopk_topk(&rows, -1, 2, &out, options) == CTOPK_OK);
    ASSERT_BEGINS(values, 7, 2, 8, 8);
    ASSERT_BEGINS(indices, 1, 0, 0, 2);
    assert(ctopk_topk(&rows, -1, 4, &out, options) == CTOPK_ERROR_K);
    assert(ctopk_argsort(&flat, 0, indices, NULL, options) == CTOPK_OK);
    ASSERT_BEGINS(indices, 2, 0, 4, 1, 3, 5);

    const ctopk_mask mask = {(const uint8_t[]){1, 0, 1, 1, 1, 0},
                             NULL,
                             (const int32_t[]){0, 0, 1},
                             (const int32_t[]){0},
                             1,
                             CTOPK_I32};
    assert(ctopk_topk_masked(&rows, 1, 2, &mask, &out, options) == CTOPK_OK);
    ASSERT_BEGINS(indices, 0, 2, 1, 3);

    assert(ctopk_topk_update(&flat, 0, 3, 10, 0, &out, options) == CTOPK_OK);
    assert(ctopk_topk_update(&flat, 0, 3, 0, 3, &out, options) == CTOPK_OK);
    ASSERT_BEGINS(indices, 3, 5, 13);

    const int64_t offsets[] = {0, 1, 6};
    size_t bytes, segment_bytes;
    assert(ctopk_workspace_size(&flat, 0, 2, NULL, NULL, options, &bytes) == CTOPK_OK);
    assert(ctopk_segment_workspace_size(&flat, offsets, 2, 2, options, &segment_bytes) == CTOPK_OK);
    options->workspace = malloc(bytes + segment_bytes);
    options->workspace_size = bytes;
    assert(ctopk_topk(&flat, 0, 2, &out, options) == CTOPK_OK);
    ASSERT_BEGINS(indices, 3, 5);
    options->workspace_size = segment_bytes;
    assert(ctopk_segment_topk(&flat, offsets, 2, 2, &out, 6, out_offsets, options) == CTOPK_OK);
    ASSERT_BEGINS(indices, 0, 3, 5);
    ASSERT_BEGINS(out_offsets, 0, 1, 3);
    free(options->workspace);
}

static void run_tasks(void *count_of_runs, size_t count, void (*task)(void *, size_t),
                      void *argument) {
    ++*(int *)count_of_runs;
    while (count--) task(argument, count);
}

/* Long enough to be shared out, and to consult any option that is looked at only now and then. */
static void long_call(ctopk_options *options) {
    const size_t shape[] = {200, 10000}, size = shape[0] * shape[1];
    uint8_t *data = malloc(size);
    int64_t *indices = malloc(size * sizeof *indices);
    for (size_t i = 0; i < size; i++) data[i] = (uint8_t)(i % 250);
    const ctopk_array x = {data, CTOPK_U8, 2, shape, NULL};
    int runs = 0;
    options->threads = 2;
    options->parallel_for = run_tasks;
    options->parallel_context = &runs;
    options->flags = CTOPK_DESCENDING;
    assert(ctopk_argsort(&x, 1, indices, NULL, options) == CTOPK_OK && runs > 0);
    ASSERT_BEGINS(indices + size - shape[1], 249, 499, 749);
    free(indices);
    free(data);
}

int main(void) {
    /* What lies behind the options must not be taken for the fields of a later version. */
    ctopk_options options[2];
    memset(options, 0xff, sizeof options);
    one_line_calls();
    options[0] = (ctopk_options){.size = sizeof options[0], .isa = ctopk_best_isa()};
    array_calls(options);
    options[0] = (ctopk_options){.size = sizeof options[0]};
    long_call(options);
    assert(*ctopk_version() && *ctopk_status_string(CTOPK_ERROR_K));
    return 0;
}
