#include "table.h"

#include <stdlib.h>

#include "hooks.h"
#include "scene.h"
#include "ways.h"

enum { MOST_GUARDED = 6, FEW_FAULTS = 3 };

static ctopk_parallel_for parallel_for;
static int cancel(void *context);

tensor table_vector(table *t, size_t width, size_t count, layout order) {
    const bool is_guarded = t->guarded < MOST_GUARDED && one_in(t, 3);
    const tensor v =
        tensor_new(width, 1, &count, order, is_guarded ? t->job.place : ON_HEAP, &t->r);
    t->guarded += is_guarded;
    if (t->buffer_count % 64 == 0)
        CHECK(t->buffers = realloc(t->buffers, (t->buffer_count + 64) * sizeof *t->buffers));
    t->buffers[t->buffer_count++] = v.memory;
    return v;
}

void *table_memory(table *t, size_t count, size_t size) {
    return table_vector(t, size, count, DENSE).data;
}

void table_may_rewrite(table *t, buffer input) {
    const size_t seen = ++t->input_count;
    const size_t place = seen <= COUNT(t->inputs) ? seen - 1 : rng_below(&t->r, seen);
    if (place < COUNT(t->inputs)) t->inputs[place] = input;
}

/* A mask that lets in the sample for the bound, and little else, makes that bound too close. */
static void build_where(table *t) {
    t->where = table_vector(t, 1, t->n, t->job.where);
    table_may_rewrite(t, t->where.memory);
    const lane where = lane_of(&t->where);
    pattern_fill_mask(where, t->n, &t->r);
    if (!one_in(t, 4)) return;
    int64_t *sample = table_memory(t, t->n, sizeof *sample);
    for (size_t i = 0, rarity = rng_scale(&t->r, 200); i < t->n; i++)
        lane_set(where, i, one_in(t, rarity));
    for (size_t i = list_bound_sample(t->n, t->job.k, sample); i-- > 0;)
        lane_set(where, (size_t)sample[i], 1);
}

void table_open(table *t, const job *given, table_tally *tally) {
    current_job = given;
    *t = (table){.job = *given, .r = {given->seed}, .tally = tally};
    job *j = &t->job;
    t->n = j->shape[0];
    for (size_t d = 1; d < j->ndim; d++)
        if (j->shape[d] > t->n) t->n = j->shape[d];
    t->options = (ctopk_options){.size = sizeof t->options,
                                 .threads = j->threads,
                                 .parallel_for = j->executor == BUILT_IN ? NULL : parallel_for,
                                 .parallel_context = t,
                                 .cancel = j->cancel_at ? cancel : NULL,
                                 .cancel_context = t};
    current_options = &t->options;
    const size_t limits[] = {0, t->n, t->n + 1, SIZE_MAX};
    if (one_in(t, 2)) j->k = rng_scale(&t->r, 40);
    if (one_in(t, 12)) j->k = limits[rng_below(&t->r, COUNT(limits))];
    t->keys = rng_scale(&t->r, MOST_KEYS);
    t->keeps_ties = one_in(t, 3);
    if ((j->with_where = one_in(t, 3))) build_where(t);
}

void table_close(table *t) {
    while (t->buffer_count) buffer_free(&t->buffers[--t->buffer_count]);
    free(t->buffers);
    hook = (hooks){0};
    current_job = NULL;
    current_options = NULL;
}

/* ---- Columns ---- */

uint32_t *table_draw(table *t, size_t count) {
    uint32_t *drawn = table_memory(t, t->n, sizeof *drawn);
    for (size_t row = 0, spread = rng_below(&t->r, 6); row < t->n; row++)
        drawn[row] = (uint32_t)(spread == 0                    ? rng_scale(&t->r, count) - 1
                                : spread == 1 && !one_in(t, 8) ? count / 2
                                : spread == 2                  ? (uint64_t)row * count / t->n
                                : spread == 3                  ? row % count
                                                               : rng_below(&t->r, count));
    return drawn;
}

field *table_field(table *t, size_t number) {
    field *f = &t->fields[number];
    f->flags = number >= t->keys || one_in(t, 2) ? CTOPK_SMALLEST : 0;
    if (number < t->keys && one_in(t, 2)) f->flags |= CTOPK_NAN_LAST;
    if (t->keys && one_in(t, 5)) f->flags |= CTOPK_NAN_OMIT;
    f->ranks = table_memory(t, t->n, sizeof *f->ranks);
    if (one_in(t, 2)) return f;
    const tensor mask = table_vector(t, 1, t->n, DENSE);
    pattern_fill_mask(lane_of(&mask), t->n, &t->r);
    f->nulls = table_memory(t, t->n, sizeof *f->nulls);
    for (size_t i = 0; i < t->n; i++) f->nulls[i] = !mask.data[i];
    return f;
}

/* A pattern; a few values of one, which tie; the extremes, whose digits meet that of a null; or a
 * short range of bits with some outliers, which may reach an extreme too. */
void table_fill_numbers(table *t, field *f) {
    static const ctopk_dtype widest[] = {CTOPK_I64, CTOPK_U64, CTOPK_TIME, CTOPK_F64};
    const bool is_first = f == t->fields, is_label = f >= t->fields + t->keys;
    f->dtype = one_in(t, 4) ? widest[rng_below(&t->r, COUNT(widest))]
               : is_first   ? t->job.dtype
                            : (ctopk_dtype)(1 + rng_below(&t->r, DTYPES));
    const format *type = format_of(f->dtype);
    const layout order = is_first       ? t->job.input
                         : one_in(t, 2) ? DENSE
                                        : (layout)rng_below(&t->r, LAYOUTS);
    f->values = table_vector(t, type->width, t->n, order);
    const lane x = lane_of(&f->values);
    const size_t style = is_label && one_in(t, 2) ? 0 : rng_below(&t->r, 5);
    const pattern p = style == 1 ? EDGES
                      : is_first ? t->job.pattern
                                 : (pattern)rng_below(&t->r, PATTERNS);
    pattern_fill(x, t->n, type, p, &t->r);
    if (style > 2) return;

    const size_t count = rng_scale(&t->r, one_in(t, 2) ? 8 : t->n + 1);
    const size_t rarity = rng_scale(&t->r, 4 * t->n + 1) + 8;
    const uint64_t starts[] = {0, 0 - (uint64_t)count, type->sign, type->sign - count,
                               rng_next(&t->r)};
    const uint64_t start = starts[rng_below(&t->r, COUNT(starts))];
    const uint32_t *drawn = table_draw(t, count);
    const tensor few = table_vector(t, type->width, count, DENSE);
    const lane values = lane_of(&few);
    pattern_fill(values, count, type, p, &t->r);
    for (size_t i = 0; i < t->n; i++)
        if (style || !one_in(t, rarity))
            lane_set(x, i, style ? lane_get(values, drawn[i]) : start + drawn[i]);
}

const uint8_t *table_bitmap(table *t, const field *f, size_t begin, size_t end, size_t *first_bit) {
    const size_t first = *first_bit = one_in(t, 3) ? 0 : rng_below(&t->r, 80);
    const tensor bytes = table_vector(t, 1, (first + end - begin + 7) / 8, DENSE);
    table_may_rewrite(t, bytes.memory);
    for (size_t i = 0; i < bytes.memory.size; i++) bytes.data[i] = (uint8_t)rng_next(&t->r);
    for (size_t row = begin, bit = first; row < end; row++, bit++) {
        bytes.data[bit / 8] |= (uint8_t)(1 << bit % 8);
        bytes.data[bit / 8] ^= (uint8_t)(f->nulls[row] << bit % 8);
    }
    return bytes.data;
}

/* ---- The oracle ---- */

void table_rank_numbers(table *t, field *f) {
    const format *type = format_of(f->dtype);
    const lane x = lane_of(&f->values);
    const bool nan_is_last = f->flags & (CTOPK_SMALLEST | CTOPK_NAN_LAST | CTOPK_NAN_OMIT);
    entry *all = allocate(t->n, sizeof *all);
    for (size_t i = 0; i < t->n; i++) all[i] = (entry){lane_get(x, i), (int64_t)i};
    oracle_sort(all, t->n, type, !(f->flags & CTOPK_SMALLEST), false);
    for (uint32_t i = 0, rank = 0; i < t->n; i++) {
        const size_t row = (size_t)all[i].index;
        rank += i && !oracle_are_equal(all[i - 1], all[i], type);
        f->ranks[row] =
            is_null(f, row) || (nan_is_last && oracle_is_nan(all[i], type)) ? LAST_RANK : rank;
    }
    free(all);
}

bool table_competes(const table *t, size_t row) {
    for (const field *f = t->fields; f < t->fields + t->keys + t->labels; f++)
        if (f->flags & CTOPK_NAN_OMIT && f->ranks[row] == LAST_RANK) return false;
    return !t->job.with_where || lane_get(lane_of(&t->where), row);
}

static bool rows_tie(const field *fields, size_t count, int64_t a, int64_t b) {
    while (count && fields->ranks[a] == fields->ranks[b]) fields++, count--;
    return !count;
}

/* A stable sort by each column in turn, the least important first. */
static void sort_by(const field *fields, size_t count, entry *rows, size_t n) {
    while (count--) {
        for (size_t i = 0; i < n; i++) rows[i].bits = fields[count].ranks[rows[i].index];
        oracle_sort(rows, n, format_of(CTOPK_U32), false, false);
    }
}

void table_solve(table *t) {
    const field *labels = t->fields + t->keys;
    entry *all = allocate(t->n, sizeof *all);
    size_t count = 0, kept = 0;
    for (size_t i = 0; t->job.k && i < t->n; i++)
        if (table_competes(t, i)) all[count++].index = (int64_t)i;
    sort_by(t->fields, t->keys, all, count);
    sort_by(labels, t->labels, all, count);
    t->rows = table_memory(t, count, sizeof *t->rows);
    t->offsets = table_memory(t, count + 2, sizeof *t->offsets);
    t->offsets[0] = t->offsets[1] = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t row = all[i].index;
        t->groups += !i || !rows_tie(labels, t->labels, row, all[i - 1].index);
        const bool is_extra = kept - (size_t)t->offsets[t->groups - 1] >= t->job.k;
        if (is_extra && !(t->keeps_ties && rows_tie(t->fields, t->keys, row, t->rows[kept - 1])))
            continue;
        t->tally->extra_ties += is_extra;
        t->rows[kept++] = row;
        t->offsets[t->groups] = (int64_t)kept;
    }
    if (!t->labels) t->groups = 1;
    free(all);
}

/* ---- Calls ---- */

/* In a loop the first task takes nearly all the work, so each has its turn at being that. */
static void parallel_for(void *context, size_t count, void (*task)(void *, size_t),
                         void *argument) {
    table *t = context;
    if (count > t->tally->most_tasks) t->tally->most_tasks = count;
    if (t->job.executor == OWN_THREADS)
        run_on_own_threads(count, task, argument);
    else
        for (size_t i = count, first = rng_below(&t->r, count); i-- > 0;)
            task(argument, (first + i) % count);
}

/* Says yes just once, which must be enough for all threads. In a job that is rewritten it changes
 * the input instead, as another thread would that always came between the same two steps. */
static int cancel(void *context) {
    table *t = context;
    const bool is_due = atomic_fetch_add(&t->questions, 1) + 1 == t->yes_at;
    for (size_t i = 0; is_due && t->job.rewritten && i < COUNT(t->inputs); i++)
        if (t->inputs[i].size && one_in(t, 2))
            memset(t->inputs[i].bytes, "\0\0\0\1\x7f\xff"[rng_below(&t->r, 6)], t->inputs[i].size);
    return is_due && !t->job.rewritten;
}

/* The faults count from 1. One that the call meets decides its status. */
static void attempt(table *t, size_t refuse_at, size_t yes_at, ctopk_status wanted) {
    const job *j = &t->job;
    hook = (hooks){.refuse_threads = j->refuse_threads,
                   .place = j->place,
                   .allows_more = true,
                   .refuse_at = refuse_at};
    atomic_store(&t->questions, 0);
    t->yes_at = yes_at;
    const ctopk_status status = t->call(t);
    CHECK(!hook.held.bytes && !hook.more && !(t->options.workspace && hook.allocations));
    if (j->threads < 2 || j->executor != BUILT_IN) CHECK(hook.threads == 0);
    if (hook.threads > t->tally->most_threads) t->tally->most_threads = hook.threads;
    if (refuse_at && hook.allocations >= refuse_at) wanted = CTOPK_ERROR_MEMORY;
    if (yes_at && !j->rewritten && atomic_load(&t->questions) >= yes_at)
        wanted = CTOPK_ERROR_CANCELLED;
    if (status != wanted && !(status && status == t->excused))
        FAIL("status %d, not %d, refusing allocation %zu and cancelling at question %zu",
             (int)status, (int)wanted, refuse_at, yes_at);
    t->tally->failed_allocations += status == CTOPK_ERROR_MEMORY;
    t->tally->cancelled += status == CTOPK_ERROR_CANCELLED;
}

void table_expect(table *t, ctopk_status wanted) { attempt(t, 0, 0, wanted); }

static size_t next_fault(table *t, size_t count) {
    return t->tally->every_fault ? 1 : 1 + rng_below(&t->r, 2 * count / FEW_FAULTS + 1);
}

void table_try(table *t) {
    table_expect(t, CTOPK_OK);
    const size_t allocations = t->job.scratch == FAILING_ALLOCATIONS ? hook.allocations : 0;
    const size_t questions = t->job.cancel_at ? atomic_load(&t->questions) : 0;
    for (size_t at = 0; (at += next_fault(t, allocations)) <= allocations;)
        attempt(t, at, 0, CTOPK_OK);
    for (size_t at = 0; (at += next_fault(t, questions)) <= questions;) {
        buffer before[COUNT(t->inputs)] = {{0}};
        for (size_t i = 0; t->job.rewritten && i < COUNT(before); i++)
            before[i] = buffer_copy(&t->inputs[i]);
        attempt(t, 0, at, CTOPK_OK);
        for (size_t i = 0; i < COUNT(before); i++) {
            if (before[i].size) memcpy(t->inputs[i].bytes, before[i].bytes, before[i].size);
            buffer_free(&before[i]);
        }
    }
}

void table_run(table *t, void (*perform)(table *t)) {
    const job *j = &t->job;
    buffer *inputs[] = {&t->inputs[0], &t->inputs[1], &t->inputs[2], &t->inputs[3]};
    rewriter *writer =
        j->rewritten && !j->cancel_at ? rewriter_start_on(inputs, COUNT(inputs), j->seed) : NULL;
    const ctopk_kind last_kind = j->every_kind ? CTOPK_KIND_SORT : CTOPK_KIND_AUTO;
    for (t->options.isa = CTOPK_ISA_SCALAR; t->options.isa <= LAST_ISA; t->options.isa++)
        for (t->options.kind = 0; isa_available(t->options.isa) && t->options.kind <= last_kind;
             t->options.kind++)
            perform(t);
    if (writer) rewriter_stop(writer);
}
