/* Jobs for ctopk_topk_rows. */
#include "codes.h"
#include "table.h"
#include "targets.h"
#include "ways.h"

typedef struct row_call {
    table t;
    ctopk_key keys[MOST_KEYS];
    tensor codes, rows, offsets;
    ctopk_dtype code_dtype;
    size_t groups, capacity;
} row_call;

static void fill_by_recipe(table *t, field *f, const recipe *plain) {
    int64_t *sample = table_memory(t, t->n, sizeof *sample);
    *f = (field){.ranks = f->ranks, .dtype = CTOPK_I32, .values = table_vector(t, 4, t->n, DENSE)};
    for (size_t i = 0; i < t->n; i++)
        lane_set(lane_of(&f->values), i, rng_below(&t->r, f == t->fields ? plain->values : t->n));
    for (size_t i = plain->misleads ? list_bound_sample(t->n, t->job.k, sample) : 0; i-- > 0;)
        lane_set(lane_of(&f->values), (size_t)sample[i], plain->values + i);
}

static void build_key(row_call *c, size_t number, const recipe *plain) {
    table *t = &c->t;
    field *f = table_field(t, number);
    ctopk_key *key = &c->keys[number];
    if (plain)
        fill_by_recipe(t, f, plain);
    else
        table_fill_numbers(t, f);
    table_rank_numbers(t, f);
    table_may_rewrite(t, f->values.memory);
    key->values = (ctopk_array){f->values.data, f->dtype, 1, &t->n, tensor_strides(&f->values)};
    key->flags = f->flags;
    if (f->nulls) key->validity = table_bitmap(t, f, 0, t->n, &key->first_bit);
}

static bool is_hidden(const table *t, size_t row) {
    return t->job.with_where && !lane_get(lane_of(&t->where), row);
}

/* A hidden row may have any code. */
static void build_codes(row_call *c, const recipe *plain) {
    table *t = &c->t;
    c->code_dtype = draw_code_dtype(&t->r);
    const format *f = format_of(c->code_dtype);
    c->groups = plain ? plain->groups : rng_scale(&t->r, one_in(t, 2) ? 70 : t->n + 3);
    c->groups = smaller(c->groups, most_groups(f));
    const uint32_t *drawn = t->fields[t->keys].ranks = table_draw(t, c->groups);
    c->codes = table_vector(t, f->width, t->n, (layout)rng_below(&t->r, BROADCAST));
    table_may_rewrite(t, c->codes.memory);
    for (size_t i = 0; i < t->n; i++)
        lane_set(lane_of(&c->codes), i, is_hidden(t, i) ? rng_next(&t->r) : drawn[i]);
}

static void check_results(const row_call *c) {
    const table *t = &c->t;
    const int64_t *rows = (const void *)c->rows.data, *offsets = (const void *)c->offsets.data;
    CHECK(offsets[0] == 0);
    for (size_t code = 0, g = 0; code < c->groups; code++) {
        CHECK(offsets[code] <= offsets[code + 1]);
        g += g < t->groups &&
             (!t->labels || t->fields[t->keys].ranks[t->rows[t->offsets[g]]] == code);
        CHECK(t->job.rewritten || offsets[code + 1] == t->offsets[g]);
    }
    const size_t count = t->job.no_indices ? 0 : (size_t)offsets[c->groups];
    CHECK(count <= c->capacity);
    for (size_t i = 0; i < count; i++)
        CHECK(t->job.rewritten ? (uint64_t)rows[i] < t->n : rows[i] == t->rows[i]);
    CHECK(
        buffer_is_poison(&(buffer){c->rows.data + 8 * count, c->rows.memory.size - 8 * count, 0}));
}

static ctopk_array codes_of(const row_call *c, const void *data) {
    return (ctopk_array){data, c->code_dtype, 1, &c->t.n, tensor_strides(&c->codes)};
}

static ctopk_status call_rows(table *t) {
    const row_call *c = (const row_call *)t;
    const job *j = &t->job;
    const ctopk_array codes = codes_of(c, c->codes.data);
    const ctopk_mask mask = {.where = t->where.data, .where_strides = tensor_strides(&t->where)};
    memset(c->rows.data, POISON, c->rows.memory.size);
    memset(c->offsets.data, POISON, c->offsets.memory.size);
    const ctopk_status status = ctopk_topk_rows(
        c->keys, t->keys, t->labels ? &codes : NULL, t->labels ? c->groups : j->seed % 3, j->k,
        j->with_where ? &mask : NULL, j->no_indices ? NULL : (void *)c->rows.data,
        j->no_indices ? 0 : c->capacity, (void *)c->offsets.data, &t->options);
    if (status == CTOPK_OK)
        check_results(c);
    else if (status != CTOPK_ERROR_CANCELLED)
        CHECK(buffer_is_poison(&c->rows.memory) && buffer_is_poison(&c->offsets.memory));
    return status;
}

/* Asks without any data. */
static size_t workspace_size(const row_call *c) {
    const table *t = &c->t;
    const ctopk_array codes = codes_of(c, NULL);
    ctopk_key keys[MOST_KEYS];
    size_t bytes;
    for (size_t i = 0; i < t->keys; i++) keys[i] = c->keys[i], keys[i].values.data = NULL;
    CHECK_STATUS(ctopk_rows_workspace_size(keys, t->keys, t->labels ? &codes : NULL, c->groups,
                                           t->job.k, &t->options, &bytes),
                 CTOPK_OK);
    return bytes;
}

static void try_mistakes(row_call *c) {
    table *t = &c->t;
    if (c->capacity && !t->job.no_indices) {
        c->capacity--;
        table_expect(t, CTOPK_ERROR_CAPACITY);
        c->capacity++;
        t->tally->short_outputs++;
    }
    const size_t row = t->n ? rng_below(&t->r, t->n) : 0;
    if (!t->labels || !t->n || is_hidden(t, row)) return;
    lane_set(lane_of(&c->codes), row, draw_bad_code(&t->r, c->codes.width, c->groups));
    table_expect(t, CTOPK_ERROR_CODE);
    lane_set(lane_of(&c->codes), row, t->fields[t->keys].ranks[row]);
    t->tally->bad_codes++;
}

static void perform(table *t) {
    row_call *c = (row_call *)t;
    const job *j = &t->job;
    buffer workspace = {0};
    t->options.flags = t->keeps_ties ? CTOPK_KEEP_TIES : 0;
    if (j->scratch == WORKSPACE || j->scratch == SHORT_WORKSPACE) {
        const size_t size = workspace_size(c), shift = j->place == ON_HEAP;
        workspace = buffer_new(size + shift, j->place);
        t->options.workspace = workspace.bytes + shift;
        if (j->scratch == SHORT_WORKSPACE && size) {
            t->options.workspace_size = size - 1;
            table_expect(t, CTOPK_ERROR_WORKSPACE);
            t->tally->short_workspaces++;
        }
        t->options.workspace_size = size;
    }
    table_try(t);
    if (j->scratch >= FAILING_ALLOCATIONS && !j->rewritten) try_mistakes(c);
    t->options.workspace = NULL;
    t->options.workspace_size = 0;
    buffer_free(&workspace);
}

void rows_run(const job *given, const recipe *plain, table_tally *tally) {
    row_call c = {.groups = 1};
    table *t = &c.t;
    table_open(t, given, tally);
    if (plain) {
        t->job.k = given->k, t->job.with_where = false;
        t->keeps_ties = plain->keeps_ties, t->keys = plain->keeps_ties ? 1 : 2;
    }
    t->labels = plain ? plain->groups > 0 : one_in(t, 2);
    for (size_t i = 0; i < t->keys; i++) build_key(&c, i, plain);
    if (t->labels) build_codes(&c, plain);
    table_solve(t);
    c.capacity = given->rewritten ? t->n : (size_t)t->offsets[t->groups];
    c.rows = table_vector(t, 8, c.capacity, DENSE);
    c.offsets = table_vector(t, 8, c.groups + 1, DENSE);
    t->call = call_rows;
    t->excused = given->rewritten && t->labels ? CTOPK_ERROR_CODE : CTOPK_OK;
    table_run(t, perform);
    table_close(t);
}

void check_topk_rows(const uint8_t *bytes, size_t size, size_t elements) {
    const job j = job_decode(bytes, size, elements);
    rows_run(&j, NULL, &(table_tally){0});
}
