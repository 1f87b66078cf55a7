/* ctopk_topk_rows, and in a build that has them the extension's queries. */
#include "hooks.h"
#include "suites.h"
#include "table.h"
#include "ways.h"

/* Enough rows for several stretches, and for a long run. */
#ifdef CTOPK_SHORT_STEPS
enum { LONG = 700 };
#else
enum { LONG = 40000 };
#endif

static const int64_t days[] = {7, INT64_MAX, 7, 0, 7, 3, 7};
static const float scores[] = {4, 9, 6, 2, 6, 8, 1};
static const uint8_t dated[] = {0xdf, 0x01}; /* from bit 2 on: row 3 is null */
static const int8_t shops[] = {2, 0, 2, 0, 2, 0, -1};
static const size_t n = COUNT(days);
static const ctopk_key by_day = {{days, CTOPK_I64, 1, &n, NULL}, CTOPK_SMALLEST, dated, 2};
static const ctopk_key by_score = {{scores, CTOPK_F32, 1, &n, NULL}, 0, NULL, 0};
static const ctopk_array codes = {shops, CTOPK_I8, 1, &n, NULL};

static void known_answers(void) {
    const ctopk_key keys[] = {by_day, by_score};
    const ctopk_mask mask = {.where = (const uint8_t[]){1, 1, 1, 1, 1, 1, 0}};
    const ctopk_options ties = {.size = sizeof ties, .flags = CTOPK_KEEP_TIES};
    int64_t rows[7], offsets[4];
    CHECK_STATUS(ctopk_topk_rows(keys, 2, NULL, 0, 9, NULL, rows, 7, offsets, NULL), CTOPK_OK);
    CHECK(offsets[1] == 7 && !memcmp(rows, (int64_t[]){5, 2, 4, 0, 6, 1, 3}, sizeof rows));
    CHECK_STATUS(ctopk_topk_rows(keys, 2, &codes, 3, 1, &mask, rows, 3, offsets, &ties), CTOPK_OK);
    CHECK(!memcmp(offsets, (int64_t[]){0, 1, 1, 3}, sizeof offsets));
    CHECK(!memcmp(rows, (int64_t[]){5, 2, 4}, 3 * sizeof *rows));
}

static void mistakes(void) {
    const size_t fewer = n - 1, none = 0, square[] = {n, 1};
    const struct {
        ctopk_key key;
        ctopk_status status;
    } seconds[] = {
        {{.values = {NULL, CTOPK_F32, 1, &n, NULL}}, CTOPK_ERROR_NULL},
        {{.values = {scores, CTOPK_F32, 1, NULL, NULL}}, CTOPK_ERROR_NULL},
        {{.values = {scores, 0, 1, &n, NULL}}, CTOPK_ERROR_DTYPE},
        {{.values = {scores, CTOPK_F32, 1, &fewer, NULL}}, CTOPK_ERROR_SHAPE},
        {{.values = {scores, CTOPK_F32, 2, square, NULL}}, CTOPK_ERROR_SHAPE},
        {{.values = {scores, CTOPK_F32, 0, NULL, NULL}}, CTOPK_ERROR_SHAPE},
        {{.values = {scores, CTOPK_F32, 1, &n, (ptrdiff_t[]){PTRDIFF_MAX}}}, CTOPK_ERROR_OVERFLOW},
        {{by_score.values, CTOPK_KEEP_TIES, NULL, 0}, CTOPK_ERROR_FLAGS},
        {{by_score.values, CTOPK_UNSORTED, NULL, 0}, CTOPK_ERROR_FLAGS},
        {{by_score.values, 0, dated, SIZE_MAX - fewer}, CTOPK_ERROR_OVERFLOW},
    };
    const ctopk_array absent = {NULL, CTOPK_I8, 1, &n, NULL},
                      shorter = {shops, CTOPK_I8, 1, &fewer, NULL};
    const ctopk_mask excluding = {.exclude_offsets = days, .exclude_dtype = CTOPK_I64};
    const ctopk_options smallest = {.size = sizeof smallest, .flags = CTOPK_SMALLEST};
    int64_t offsets[4] = {-1, -1, -1, -1};
    size_t bytes = 1;
#define ROWS(keys, count, codes, groups, mask, options)                                            \
    ctopk_topk_rows(keys, count, codes, groups, 1, mask, NULL, 0, offsets, options)
    for (size_t i = 0; i < COUNT(seconds); i++) {
        const ctopk_key keys[] = {by_day, seconds[i].key};
        CHECK_STATUS(ROWS(keys, 2, NULL, 0, NULL, NULL), seconds[i].status);
        if (!i) continue; /* the size needs no data */
        CHECK_STATUS(ctopk_rows_workspace_size(keys, 2, NULL, 0, 1, NULL, &bytes),
                     seconds[i].status);
    }
    CHECK_STATUS(ROWS(NULL, 1, NULL, 0, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ROWS(&by_day, 0, NULL, 0, NULL, NULL), CTOPK_ERROR_SHAPE);
    CHECK_STATUS(ROWS(&by_day, 1, NULL, 0, &excluding, NULL), CTOPK_ERROR_SHAPE);
    CHECK_STATUS(ROWS(&by_day, 1, NULL, 0, NULL, &smallest), CTOPK_ERROR_FLAGS);
    CHECK_STATUS(ROWS(&by_day, 1, &absent, 3, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK_STATUS(ROWS(&by_day, 1, &by_score.values, 3, NULL, NULL), CTOPK_ERROR_DTYPE);
    CHECK_STATUS(ROWS(&by_day, 1, &shorter, 3, NULL, NULL), CTOPK_ERROR_SHAPE);
    CHECK_STATUS(ROWS(&by_day, 1, &codes, SIZE_MAX, NULL, NULL), CTOPK_ERROR_OVERFLOW);
    CHECK_STATUS(ROWS(&by_day, 1, &codes, 0, NULL, NULL), CTOPK_ERROR_CODE);
    CHECK_STATUS(ROWS(&by_day, 1, &codes, 300, NULL, NULL), CTOPK_ERROR_CODE); /* -1 is not 255 */
    CHECK_STATUS(ctopk_topk_rows(&by_day, 1, NULL, 0, 1, NULL, NULL, 0, NULL, NULL),
                 CTOPK_ERROR_NULL);
    CHECK_STATUS(ctopk_rows_workspace_size(&by_day, 1, NULL, 0, 1, NULL, NULL), CTOPK_ERROR_NULL);
    CHECK(offsets[0] == -1 && bytes == 1);

    const ctopk_key empty = {.values = {NULL, CTOPK_F32, 1, &none, NULL}};
    CHECK_STATUS(ROWS(&empty, 1, NULL, 0, NULL, NULL), CTOPK_OK);
    CHECK(offsets[0] == 0 && offsets[1] == 0 && offsets[2] == -1);
    const size_t huge = PTRDIFF_MAX / 2;
    const ctopk_key repeated = {.values = {scores, CTOPK_U8, 1, &huge, (ptrdiff_t[]){0}}};
    CHECK_STATUS(ctopk_rows_workspace_size(&repeated, 1, NULL, 0, 1, NULL, &bytes),
                 CTOPK_ERROR_OVERFLOW);
}

static job job_of_rows(rng *r, size_t rows) {
    job j = job_of_shape(r, SEGMENTS, 1, rows, 1);
    j.executor = BACKWARDS_LOOP;
    j.every_kind = false;
    return j;
}

/* With the extension, every other job is one of its requests. */
static void run(const job *j, size_t number, table_tally *tally) {
#ifdef WITH_EXTENSION
    if (number % 2) {
        request_run(j, tally);
        return;
    }
#endif
    (void)number;
    rows_run(j, NULL, tally);
}

void run_long_queries(rng *r, size_t count) {
    for (size_t i = 0; i < count; i++) {
        const job j = job_of_rows(r, LONG + rng_below(r, LONG));
        run(&j, i, &(table_tally){0});
    }
}

/* A selection among fewer rows than a workspace was measured for may want more scratch than that.
 * Few jobs meet one. The first here does with the usual steps, and the second with short ones. */
static void try_workspaces(rng *r, size_t count) {
    static const job rare[] = {
        {.dtype = CTOPK_U8,
         .shape = {4076},
         .k = 96,
         .pattern = SKEWED,
         .seed = 1865223790u,
         .input = C_ORDER,
         .where = C_ORDER,
         .threads = 2},
        {.dtype = CTOPK_U16,
         .shape = {1862},
         .k = 107,
         .pattern = RANDOM,
         .seed = 471200096u,
         .input = C_ORDER,
         .where = C_ORDER,
         .threads = 16},
    };
    for (size_t i = 0; i < COUNT(rare) + count; i++) {
        job j = i < COUNT(rare) ? rare[i] : job_of_rows(r, 1 + rng_below(r, 6000));
        if (i % 7 == 6) j.threads = i % 2 ? 16 : UINT32_MAX;
        j.ndim = 1;
        j.scratch = WORKSPACE;
        j.executor = BACKWARDS_LOOP;
        rows_run(&j, NULL, &(table_tally){0});
    }
}

void test_row_calls(size_t effort) {
    hook = (hooks){.allows_more = true};
    known_answers();
    mistakes();
    rng r = {61};
    table_tally tally = {0};
    for (size_t i = 0; i < 200 + 2 * effort; i++) {
        job j = job_of_rows(&r, i % 40 < 2 ? 0 : rng_scale(&r, 3000));
        j.scratch = i % 4 ? FAILING_ALLOCATIONS : SHORT_WORKSPACE;
        run(&j, i, &tally);
    }
    CHECK(tally.failed_allocations && tally.short_workspaces && tally.short_outputs);
    CHECK(tally.bad_codes && tally.extra_ties);
#ifdef WITH_EXTENSION
    CHECK(tally.bad_texts);
#endif
    try_workspaces(&r, 8 * effort);
    run_long_queries(&r, effort * (LONG < 1000 ? 40 : 1));
}

/* Each allocation fails in turn, and each question is the one that cancels. */
void test_row_cancel(size_t effort) {
    rng r = {62};
    table_tally tally = {.every_fault = true};
    for (size_t i = 0; i < 4 + 2 * effort; i++) {
        job j = job_of_rows(&r, 100 + rng_below(&r, LONG / 10 + 200));
        j.scratch = i % 8 ? FAILING_ALLOCATIONS : WORKSPACE;
        j.cancel_at = 1;
        run(&j, i, &tally);
    }
    CHECK(tally.failed_allocations && tally.cancelled);
}

/* Threads that start, threads that do not, and a caller's own. */
void test_row_threads(size_t effort) {
    rng r = {63};
    table_tally tally = {0};
    for (size_t i = 0; i < (LONG < 1000 ? 30 * effort : 6 + effort / 5); i++) {
        job j = job_of_rows(&r, ALWAYS_SHARED ? LONG : 150000);
        j.threads = (uint32_t)(2 + rng_below(&r, 7));
        j.executor = i % 3 ? BUILT_IN : OWN_THREADS;
        j.refuse_threads = i % 3 == 1 ? rng_next(&r) : 0;
        run(&j, i, &tally);
    }
    CHECK(tally.most_threads && tally.most_tasks > 1);
}

/* Too many ties for heaps to set aside, so that they read the rows again. */
static void run_crowded_heaps(rng *r, bool rewritten) {
    job j = job_of_rows(r, 2 * LONG + 1500);
    j.k = 3;
    j.threads = 1;
    j.scratch = rng_below(r, 2) ? ALLOCATED : WORKSPACE;
    j.no_indices = false;
    j.cancel_at = j.rewritten = rewritten;
    rows_run(&j, &(recipe){.values = 1, .groups = 20, .keeps_ties = true},
             &(table_tally){.every_fault = true});
}

/* Another thread rewrites the values, the nulls, the mask and the codes, or offsets and views. */
void test_row_rewrite(size_t effort) {
    rng r = {64};
    for (size_t i = 0; i < 2 * effort; i++) {
        job j = job_of_rows(&r, 2000 + rng_below(&r, LONG / 2));
        j.rewritten = true;
        j.cancel_at = i / 2 % 2; /* which has the questions do the rewriting */
        run(&j, i, &(table_tally){0});
        if (i % 8 == 0) run_crowded_heaps(&r, true);
    }
}

/* For each shortcut of a query, a call that takes it, checked against the oracle. */
void test_row_shortcuts(size_t effort) {
#define TURN_NAME(name) #name,
    static const char *const names[] = {QUERY_TURNS(TURN_NAME)};
    static const struct {
        size_t rows, k;
        recipe recipe;
        uint32_t threads;
    } calls[WAY_SHORTCUT_PROBED_IDS] = {
        [WAY_SHORTCUT_BOUND] = {3000, 10, {.values = 3000}, 1},
        [WAY_SHORTCUT_SURE_BOUND] = {3000, 40, {.values = 3000, .misleads = true}, 1},
        [WAY_SHORTCUT_DENSE_TIES] = {3000, 10, {.values = 3}, 1},
        [WAY_SHORTCUT_LONG_RUNS] = {LONG, LONG, {.values = 1}, 1},
        [WAY_SHORTCUT_GROUP_HEAPS] = {3000, 3, {.values = 3000, .groups = 5}, 1},
        [WAY_SHORTCUT_RUNS_OF_A_GROUP] = {3000, 3, {.values = 3000, .groups = 1}, 1},
        [WAY_SHORTCUT_TIES_SET_ASIDE] = {3000, 3, {.values = 30, .groups = 5}, 1},
        [WAY_SHORTCUT_HEAPS_GIVEN_UP] = {2 * LONG + 1000, 3, {.values = 1, .groups = 5}, 1},
        [WAY_SHORTCUT_SHARED_QUERY] = {80000, 3, {.values = 80000, .groups = 5}, 2},
    };
    rng r = {65};
    (void)effort;
    for (size_t i = 0; i < COUNT(calls); i++) {
        job j = job_of_rows(&r, calls[i].rows);
        j.k = calls[i].k;
        j.threads = calls[i].threads;
        j.scratch = i % 2 ? WORKSPACE : ALLOCATED;
        j.cancel_at = 0;
        j.no_indices = false;
        query_turns_taken = 0;
        rows_run(&j, &calls[i].recipe, &(table_tally){0});
#ifdef CTOPK_PIECE_LENGTH
        if (calls[i].recipe.groups && calls[i].rows > CTOPK_PIECE_LENGTH) continue; /* no heaps */
#endif
        if (!(query_turns_taken >> i & 1)) FAIL("%s was not reached", names[i]);
    }
    query_turns_taken = 0;
    run_crowded_heaps(&r, false);
    CHECK(!(query_turns_taken & (WAY(SHORTCUT_HEAPS_GIVEN_UP) | WAY(SHORTCUT_TIES_SET_ASIDE))));
#if defined(WITH_EXTENSION) && defined(CTOPK_SHORT_STEPS)
    const uint64_t of_labels =
        WAY(SHORTCUT_PROBED_IDS) | WAY(SHORTCUT_PROBED_VIEWS) | WAY(SHORTCUT_VIEW_MEMO);
    for (size_t tries = 0; (query_turns_taken & of_labels) != of_labels; tries++) {
        const job j = job_of_rows(&r, 300);
        CHECK(tries < 5000);
        request_run(&j, &(table_tally){0});
    }
#endif
}
