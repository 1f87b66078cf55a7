/* What the tests of queries share: columns in a plain form, the oracle, and the faults. */
#ifndef TABLE_H
#define TABLE_H

#include <stdatomic.h>

#include "job.h"

enum { MOST_KEYS = 4, MOST_LABELS = 3 };

typedef struct table_tally {
    bool every_fault; /* set by the caller: fail at each allocation and question, not at a few */
    size_t failed_allocations, cancelled, short_workspaces, short_outputs, bad_codes, bad_texts;
    size_t most_threads, most_tasks, extra_ties;
} table_tally;

/* A column as the oracle sees it. */
typedef struct field {
    uint32_t flags;
    bool *nulls;     /* NULL if it has none */
    uint32_t *ranks; /* equal for rows that tie, and the least for the best */
    ctopk_dtype dtype;
    tensor values; /* if it holds numbers */
} field;

#define LAST_RANK UINT32_MAX /* of a null, and of a NaN that ranks last */

typedef struct table {
    job job;
    rng r;
    size_t n, keys, labels;
    bool keeps_ties;
    field fields[MOST_KEYS + MOST_LABELS]; /* the keys, and then the labels */
    tensor where;

    /* The answer, for the groups that have a result, in the order of their labels. */
    int64_t *rows, *offsets;
    size_t groups;

    /* Makes the call, and checks its results or else that it has written none. */
    ctopk_status (*call)(struct table *t);
    ctopk_status excused; /* a failure that any call may have, or zero */
    ctopk_options options;
    atomic_size_t questions;
    size_t yes_at;
    table_tally *tally;

    /* All its memory, and the part of that which another thread may rewrite. */
    buffer *buffers, inputs[4];
    size_t buffer_count, input_count, guarded;
} table;

/* Takes a job of any function as rows along its longest dimension, and draws k, the number of keys,
 * the mask and whether to keep ties. */
void table_open(table *t, const job *given, table_tally *tally);
void table_close(table *t);

/* Memory of an exact size, which lasts until the table is closed. */
tensor table_vector(table *t, size_t width, size_t count, layout order);
void *table_memory(table *t, size_t count, size_t size);
void table_may_rewrite(table *t, buffer input);

static inline bool one_in(table *t, size_t count) { return rng_below(&t->r, count) == 0; }
static inline lane lane_of(const tensor *t) { return tensor_lane(t, 0, 0); }
static inline bool is_null(const field *f, size_t row) { return f->nulls && f->nulls[row]; }

/* For each row one of `count` things: evenly, skewed, mostly one, in runs or in turn. */
uint32_t *table_draw(table *t, size_t count);
/* Gives a column its flags and its nulls. */
field *table_field(table *t, size_t number);
void table_fill_numbers(table *t, field *f);
void table_rank_numbers(table *t, field *f);
/* An Arrow bitmap for some rows, with noise around it. */
const uint8_t *table_bitmap(table *t, const field *f, size_t begin, size_t end, size_t *first_bit);

bool table_competes(const table *t, size_t row);
void table_solve(table *t);

/* Makes the call once, and requires a status. */
void table_expect(table *t, ctopk_status wanted);
/* The same for a call that succeeds, and then with the faults that the job asks for. */
void table_try(table *t);
/* Runs a function for each back end and kind. */
void table_run(table *t, void (*perform)(table *t));

/* A job for ctopk_topk_rows. With a recipe its keys are plain, and it has no mask. */
typedef struct recipe {
    size_t values, groups; /* of the first key, and of the codes if not zero */
    bool misleads;         /* the sample for the bound has the best rows */
    bool keeps_ties;       /* of one key; or else a second key breaks them */
} recipe;
void rows_run(const job *given, const recipe *plain, table_tally *tally);

/* A job for src/native/queries.h. */
void request_run(const job *given, table_tally *tally);

#endif
