/* ctopk_group_topk and ctopk_segment_topk_masked. */
#include <string.h>

#include "ragged.h"
#include "suites.h"

static const float scores[] = {4, 9, 6, 2, 7, 6, 1};
static const int8_t labels[] = {2, 0, 2, 2, 0, 2, -1};
static const uint8_t labelled[] = {1, 1, 1, 1, 1, 1, 0};
static const size_t rows = COUNT(scores);

static void known_answers(void) {
    const ctopk_array x = {scores, CTOPK_F32, 1, &rows, NULL},
                      codes = {labels, CTOPK_I8, 1, &rows, NULL};
    const ctopk_mask mask = {.where = labelled};
    const ctopk_options ties = {.size = sizeof ties, .flags = CTOPK_KEEP_TIES};
    float values[4];
    int64_t indices[4], offsets[4];
    const ctopk_output out = {values, indices, NULL, NULL};
    CHECK_STATUS(ctopk_group_topk(&x, &codes, 3, 2, &mask, &out, 4, offsets, NULL), CTOPK_OK);
    CHECK(!memcmp(values, (float[]){9, 7, 6, 6}, sizeof values));
    CHECK(!memcmp(indices, (int64_t[]){1, 4, 2, 5}, sizeof indices));
    CHECK(!memcmp(offsets, (int64_t[]){0, 2, 2, 4}, sizeof offsets));
    CHECK_STATUS(ctopk_group_topk(&x, &codes, 3, 1, &mask, NULL, 0, offsets, &ties), CTOPK_OK);
    CHECK(!memcmp(offsets, (int64_t[]){0, 1, 1, 3}, sizeof offsets));

    const int64_t bounds[] = {0, 2, 6, 7};
    CHECK_STATUS(ctopk_segment_topk_masked(&x, bounds, 3, 2, &mask, NULL, 0, offsets, &ties),
                 CTOPK_OK);
    CHECK(!memcmp(offsets, (int64_t[]){0, 2, 5, 5}, sizeof offsets));
}

static void mistakes(void) {
    const size_t fewer = rows - 1, none = 0, square[] = {2, 2};
    const ctopk_array x = {scores, CTOPK_F32, 1, &fewer, NULL},
                      codes = {labels, CTOPK_I8, 1, &fewer, NULL};
    const ctopk_array longer = {labels, CTOPK_I8, 1, &rows, NULL},
                      matrix = {labels, CTOPK_I8, 2, square, NULL};
    const ctopk_array absent = {NULL, CTOPK_I8, 1, &fewer, NULL},
                      empty = {NULL, CTOPK_I8, 1, &none, NULL};
    const int64_t bounds[] = {0, 2};
    const ctopk_mask excluding = {.exclude_offsets = bounds, .exclude_dtype = CTOPK_I64};
    ctopk_options options = {.size = sizeof options, .flags = CTOPK_DESCENDING};
    int64_t offsets[4] = {-1, -1, -1, -1};
    size_t bytes;
#define GROUPS(x, codes, groups, mask, options)                                                    \
    ctopk_group_topk(x, codes, groups, 1, mask, NULL, 0, offsets, options)
    CHECK_STATUS(GROUPS(NULL, &codes, 3, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(GROUPS(&x, NULL, 3, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(GROUPS(&absent, &codes, 3, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(GROUPS(&x, &absent, 3, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(GROUPS(&x, &x, 3, NULL, NULL), CTOPK_ERROR_DTYPE);
    CHECK_STATUS(GROUPS(&x, &longer, 3, NULL, NULL), CTOPK_ERROR_SHAPE);
    CHECK_STATUS(GROUPS(&x, &matrix, 3, NULL, NULL), CTOPK_ERROR_SHAPE);
    CHECK_STATUS(GROUPS(&matrix, &codes, 3, NULL, NULL), CTOPK_ERROR_SHAPE);
    CHECK_STATUS(GROUPS(&x, &codes, 3, &excluding, NULL), CTOPK_ERROR_SHAPE);
    CHECK_STATUS(GROUPS(&x, &codes, 3, NULL, &options), CTOPK_ERROR_FLAGS);
    CHECK_STATUS(GROUPS(&x, &codes, SIZE_MAX, NULL, NULL), CTOPK_ERROR_OVERFLOW);
    CHECK_STATUS(GROUPS(&x, &codes, 2, NULL, NULL), CTOPK_ERROR_CODE);
    CHECK_STATUS(GROUPS(&x, &codes, 0, NULL, NULL), CTOPK_ERROR_CODE);
    CHECK_STATUS(GROUPS(&longer, &longer, 300, NULL, NULL), CTOPK_ERROR_CODE); /* -1 is not 255 */
    CHECK_STATUS(ctopk_group_topk(&x, &codes, 3, 1, NULL, NULL, 0, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_group_workspace_size(&x, 3, 1, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_segment_topk_masked(&x, bounds, 1, 1, &excluding, NULL, 0, offsets, NULL),
                 CTOPK_ERROR_SHAPE);
    CHECK_STATUS(ctopk_segment_masked_workspace_size(&x, NULL, 1, 1, NULL, NULL, &bytes),
                 CTOPK_ERROR_NULL);
    options.flags = CTOPK_KEEP_TIES;
    CHECK_STATUS(ctopk_segment_topk(&x, bounds, 1, 1, NULL, 0, offsets, &options),
                 CTOPK_ERROR_FLAGS);
    CHECK(offsets[0] == -1);
    CHECK_STATUS(GROUPS(&empty, &empty, 0, NULL, NULL), CTOPK_OK);
    CHECK(offsets[0] == 0 && offsets[1] == -1);
    const ctopk_mask nothing = {.where = labelled + 6, .where_strides = (ptrdiff_t[]){0}};
    options.flags = 0;
    for (options.kind = 0; options.kind <= CTOPK_KIND_SORT; options.kind++) {
        offsets[0] = -1;
        CHECK_STATUS(GROUPS(&x, &codes, 0, &nothing, &options), CTOPK_OK);
        CHECK(offsets[0] == 0 && offsets[1] == -1);
    }
}

/* Neither threads nor a huge k multiply the scratch. */
static void scratch_sizes(void) {
    enum { SMALL = 1000, GIANT = 2000000 };
    static int64_t offsets[SMALL + 2];
    for (size_t i = 1; i < COUNT(offsets); i++)
        offsets[i] = offsets[i - 1] + (i == SMALL / 2 ? GIANT : 100);
    const size_t n = (size_t)offsets[SMALL + 1];
    const ctopk_array x = {NULL, CTOPK_F32, 1, &n, NULL};
    const ctopk_options many = {.size = sizeof many, .threads = 64};
    size_t alone, shared;
    CHECK_STATUS(ctopk_segment_workspace_size(&x, offsets, SMALL + 1, GIANT, NULL, &alone),
                 CTOPK_OK);
    CHECK_STATUS(ctopk_segment_workspace_size(&x, offsets, SMALL + 1, GIANT, &many, &shared),
                 CTOPK_OK);
    CHECK(shared < 2 * alone);
    CHECK_STATUS(ctopk_group_workspace_size(&x, SMALL, SIZE_MAX, &many, &shared), CTOPK_OK);
    CHECK(shared < 48 * n);
}

void test_group_calls(size_t effort) {
    known_answers();
    mistakes();
    scratch_sizes();
    rng r = {21};
    ragged_tally tally = {0};
    for (size_t i = 0; i < 200 + 2 * effort; i++) {
        job j =
            i % 50 ? job_random(&r, 6000) : job_of_shape(&r, SEGMENTS, 1, 40000 + 1000 * effort, 1);
        j.scratch = i % 4 == 0 ? SHORT_WORKSPACE : FAILING_ALLOCATIONS;
        ragged_run(&j, &tally);
    }
    CHECK(tally.failed_allocations && tally.short_workspaces && tally.short_outputs);
    CHECK(tally.bad_codes && tally.cancelled && tally.extra_ties);
}

/* Threads that start, threads that do not, and a caller's own. */
void test_group_threads(size_t effort) {
    rng r = {22};
    ragged_tally tally = {0};
    for (size_t i = 0; i < 6 + effort / 3; i++) {
        job j = job_of_shape(&r, SEGMENTS, 1, ALWAYS_SHARED ? 20000 : 250000, 1);
        j.every_kind = false;
        j.threads = (uint32_t)(2 + rng_below(&r, 7));
        j.executor = i % 3 ? BUILT_IN : BACKWARDS_LOOP;
        j.refuse_threads = i % 3 == 1 ? rng_next(&r) : 0;
        ragged_run(&j, &tally);
    }
    CHECK(tally.most_threads && tally.most_tasks > 1);
}

/* Another thread rewrites the values, the mask and the codes. */
void test_group_rewrite(size_t effort) {
    rng r = {23};
    ragged_tally tally = {0};
    for (size_t i = 0; i < effort; i++) {
        job j = job_of_shape(&r, SEGMENTS, 1, 2000 + rng_below(&r, 30000), 1);
        j.rewritten = true;
        j.executor = BACKWARDS_LOOP;
        ragged_run(&j, &tally);
    }
}
