#include "ragged.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "codes.h"
#include "hooks.h"
#include "scene.h"
#include "targets.h"
#include "ways.h"

typedef struct ragged {
    job job;
    /* Of the scene: x, where, values, indices and out_offsets. Its offsets hold the codes too. */
    scene s;
    rng r;
    bool grouped;
    size_t n, groups, capacity;
    size_t *group_of; /* `groups` for a row that is in none */
    tensor codes;
    ctopk_dtype code_dtype;
    entry *expected;
    int64_t *expected_offsets;
    ctopk_options options;
    ragged_tally *tally;
} ragged;

static lane lane_of(const tensor *t) { return tensor_lane(t, 0, 0); }

static bool is_hidden(const ragged *c, size_t row) {
    return c->job.with_where && !lane_get(lane_of(&c->s.where), row);
}

/* A hidden row may have any code. */
static void build_codes(ragged *c) {
    const format *f = format_of(c->code_dtype);
    c->codes =
        tensor_new(f->width, 1, &c->n, (layout)rng_below(&c->r, BROADCAST), c->job.place, &c->r);
    c->s.offsets = c->codes.memory;
    for (size_t i = 0; i < c->n; i++)
        lane_set(lane_of(&c->codes), i, is_hidden(c, i) ? rng_next(&c->r) : c->group_of[i]);
}

/* Segments get the sizes that the groups had, less a few rows at either end. */
static void build_offsets(ragged *c) {
    c->s.offsets = buffer_new(8 * (c->groups + 1), c->job.place);
    int64_t *offsets = (void *)c->s.offsets.bytes;
    size_t first = smaller(rng_below(&c->r, 3), c->n),
           end = c->n - smaller(rng_below(&c->r, 3), c->n - first);
    memset(offsets, 0, c->s.offsets.size);
    offsets[0] = (int64_t)first;
    for (size_t i = first; i < end; i++) offsets[c->group_of[i] + 1]++;
    for (size_t i = 0; i < c->n; i++) c->group_of[i] = c->groups;
    for (size_t g = 0; g < c->groups; g++) {
        offsets[g + 1] += offsets[g];
        for (int64_t i = offsets[g]; i < offsets[g + 1]; i++) c->group_of[i] = g;
    }
}

/* Sorts all competitors, and deals them out to their groups. */
static void solve(ragged *c) {
    const format *f = format_of(c->job.dtype);
    const uint32_t flags = c->job.flags;
    entry *all = allocate(c->n, sizeof *all), *last = allocate(c->groups, sizeof *last);
    size_t *taken = allocate(c->groups, sizeof *taken), count = 0, kept = 0;
    for (size_t i = 0; i < c->n; i++) {
        entry e = {lane_get(lane_of(&c->s.x), i), (int64_t)i};
        if (c->group_of[i] == c->groups || is_hidden(c, i)) continue;
        if (!(flags & CTOPK_NAN_OMIT && oracle_is_nan(e, f))) all[count++] = e;
    }
    oracle_sort(all, count, f, !(flags & CTOPK_SMALLEST), flags & CTOPK_NAN_LAST);
    for (size_t i = 0; i < count && c->job.k; i++) {
        size_t g = c->group_of[all[i].index];
        bool extra = taken[g] >= c->job.k;
        if (extra && !(flags & CTOPK_KEEP_TIES && oracle_are_equal(last[g], all[i], f))) continue;
        c->tally->extra_ties += extra;
        taken[g]++;
        last[g] = all[kept++] = all[i];
    }
    c->expected = allocate(kept, sizeof *c->expected);
    c->expected_offsets = allocate(c->groups + 1, sizeof *c->expected_offsets);
    for (size_t g = 0; g < c->groups; g++)
        c->expected_offsets[g + 1] = c->expected_offsets[g] + (int64_t)taken[g];
    while (kept--) {
        size_t g = c->group_of[all[kept].index];
        c->expected[(size_t)c->expected_offsets[g] + --taken[g]] = all[kept];
    }
    free(all);
    free(last);
    free(taken);
}

static void build(ragged *c) {
    const job *j = &c->job;
    const format *f = format_of(j->dtype), *code = format_of(c->code_dtype);
    c->s.x = tensor_new(f->width, 1, &c->n, j->input, j->place, &c->r);
    c->s.where = tensor_new(1, 1, &c->n, j->where, j->place, &c->r);
    pattern_fill(lane_of(&c->s.x), c->n, f, j->pattern, &c->r);
    pattern_fill_mask(lane_of(&c->s.where), c->n, &c->r);
    c->groups = rng_scale(&c->r, c->n + 3);
    if (c->grouped) c->groups = smaller(c->groups, most_groups(code));
    c->group_of = allocate(c->n, sizeof *c->group_of);
    const spread s = (spread)rng_below(&c->r, SPREADS);
    for (size_t i = 0; i < c->n; i++) c->group_of[i] = draw_group(&c->r, s, c->groups, i, c->n);
    (c->grouped ? build_codes : build_offsets)(c);
    solve(c);
    c->capacity = j->rewritten ? c->n : (size_t)c->expected_offsets[c->groups];
    c->s.values = tensor_new(f->width, 1, &c->capacity, j->values, j->place, &c->r);
    c->s.indices = tensor_new(8, 1, &c->capacity, j->indices, j->place, &c->r);
    c->s.out_offsets = buffer_new(8 * (c->groups + 1), j->place);
}

static void backwards(void *context, size_t count, void (*task)(void *, size_t), void *argument) {
    ragged_tally *tally = context;
    if (count > tally->most_tasks) tally->most_tasks = count;
    while (count--) task(argument, count);
}

/* Makes the call, or with `bytes` asks for its workspace. */
static ctopk_status invoke(ragged *c, size_t capacity, size_t *bytes) {
    const job *j = &c->job;
    const scene *s = &c->s;
    const ctopk_array x = {bytes ? NULL : s->x.data, j->dtype, 1, &c->n, tensor_strides(&s->x)};
    const ctopk_mask where = {.where = s->where.data, .where_strides = tensor_strides(&s->where)};
    const ctopk_mask *mask = j->with_where ? &where : NULL;
    const ctopk_output out = {j->no_values ? NULL : s->values.data,
                              j->no_indices ? NULL : (void *)s->indices.data,
                              tensor_strides(&s->values), tensor_strides(&s->indices)};
    const int64_t *offsets = (const void *)s->offsets.bytes;
    int64_t *out_offsets = (void *)s->out_offsets.bytes;
    if (!c->grouped && bytes)
        return ctopk_segment_masked_workspace_size(&x, offsets, c->groups, j->k, mask, &c->options,
                                                   bytes);
    if (!c->grouped)
        return ctopk_segment_topk_masked(&x, offsets, c->groups, j->k, mask, &out, capacity,
                                         out_offsets, &c->options);
    if (bytes) return ctopk_group_workspace_size(&x, c->groups, j->k, &c->options, bytes);
    const ctopk_array codes = {c->codes.data, c->code_dtype, 1, &c->n, tensor_strides(&c->codes)};
    return ctopk_group_topk(&x, &codes, c->groups, j->k, mask, &out, capacity, out_offsets,
                            &c->options);
}

static void poison_outputs(ragged *c) {
    buffer *outputs[] = {&c->s.values.memory, &c->s.indices.memory, &c->s.out_offsets};
    for (size_t i = 0; i < COUNT(outputs); i++)
        if (outputs[i]->size) memset(outputs[i]->bytes, POISON, outputs[i]->size);
}

static void check_untouched(const ragged *c) {
    CHECK(buffer_is_poison(&c->s.values.memory) && buffer_is_poison(&c->s.indices.memory));
    CHECK(buffer_is_poison(&c->s.out_offsets));
}

static int by_index(const void *a, const void *b) {
    const entry *x = a, *y = b;
    return (x->index > y->index) - (x->index < y->index);
}

/* Compares each result and poisons it again, so that any other write shows. */
static void check_results(ragged *c) {
    const job *j = &c->job;
    const int64_t *offsets = (const void *)c->s.out_offsets.bytes;
    const lane values = lane_of(&c->s.values), indices = lane_of(&c->s.indices);
    CHECK(offsets[0] == 0);
    for (size_t g = 0; g < c->groups; g++) {
        CHECK(offsets[g] <= offsets[g + 1] && (uint64_t)offsets[g + 1] <= c->capacity);
        CHECK(j->rewritten || offsets[g + 1] == c->expected_offsets[g + 1]);
        for (size_t i = (size_t)offsets[g]; i < (size_t)offsets[g + 1]; i++) {
            entry got = {lane_get(values, i), (int64_t)lane_get(indices, i)};
            CHECK(j->no_indices || (uint64_t)got.index < c->n);
            if (!j->no_values) lane_set(values, i, UINT64_MAX / 255 * POISON);
            if (!j->no_indices) lane_set(indices, i, UINT64_MAX / 255 * POISON);
            if (j->rewritten) continue;
            entry *wanted = &c->expected[i];
            if (j->flags & CTOPK_UNSORTED) {
                wanted = bsearch(&got, c->expected + offsets[g],
                                 (size_t)(offsets[g + 1] - offsets[g]), sizeof got, by_index);
                CHECK(wanted);
            }
            CHECK(j->no_indices || got.index == wanted->index);
            CHECK(j->no_values || got.bits == wanted->bits);
        }
    }
    memset(c->s.out_offsets.bytes, POISON, c->s.out_offsets.size);
    check_untouched(c);
}

/* The call must be right, or else give `allowed` and write nothing. Returns whether it failed. */
static bool fails(ragged *c, size_t capacity, uint64_t refuse_allocations, ctopk_status allowed) {
    const job *j = &c->job;
    hook = (hooks){.refuse_allocations = refuse_allocations,
                   .refuse_threads = j->refuse_threads,
                   .place = j->place};
    ctopk_status status = invoke(c, capacity, NULL);
    CHECK(!hook.held.bytes && hook.allocations <= !c->options.workspace);
    if (hook.threads > c->tally->most_threads) c->tally->most_threads = hook.threads;
    if (status == CTOPK_OK) {
        check_results(c);
        return false;
    }
    if (!(j->rewritten && status == CTOPK_ERROR_CODE)) CHECK_STATUS(status, allowed);
    if (status == CTOPK_ERROR_CANCELLED) poison_outputs(c);
    check_untouched(c);
    return true;
}

static bool fails_in_workspace(ragged *c, size_t size, ctopk_status allowed) {
    size_t shift = c->job.place == ON_HEAP;
    buffer workspace = buffer_new(size + shift, c->job.place);
    c->options.workspace = workspace.bytes + shift;
    c->options.workspace_size = size;
    bool failed = fails(c, c->capacity, 0, allowed);
    c->options.workspace = NULL;
    c->options.workspace_size = 0;
    buffer_free(&workspace);
    return failed;
}

/* Says yes once, when its count runs out. */
static int cancel_once(void *context) { return atomic_fetch_sub((atomic_int *)context, 1) == 0; }

static void try_faults(ragged *c) {
    const job *j = &c->job;
    if (c->capacity && !(j->no_values && j->no_indices)) {
        CHECK(fails(c, c->capacity - 1, 0, CTOPK_ERROR_CAPACITY));
        c->tally->short_outputs++;
    }
    const size_t row = c->n ? rng_below(&c->r, c->n) : 0;
    if (c->grouped && c->n && !is_hidden(c, row)) {
        lane_set(lane_of(&c->codes), row, draw_bad_code(&c->r, c->codes.width, c->groups));
        CHECK(fails(c, c->capacity, 0, CTOPK_ERROR_CODE));
        lane_set(lane_of(&c->codes), row, c->group_of[row]);
        c->tally->bad_codes++;
    }
    atomic_int left = (int)rng_scale(&c->r, 8) - 1;
    c->options.cancel = cancel_once;
    c->options.cancel_context = &left;
    bool cancelled = fails(c, c->capacity, 0, CTOPK_ERROR_CANCELLED);
    CHECK(cancelled == (atomic_load(&left) < 0));
    c->tally->cancelled += cancelled;
    c->options.cancel = NULL;
}

static void perform(ragged *c) {
    const scratch mode = c->job.scratch;
    size_t size = 0;
    if (mode == FAILING_ALLOCATIONS) {
        c->tally->failed_allocations += fails(c, c->capacity, 1, CTOPK_ERROR_MEMORY);
        if (!c->job.rewritten) try_faults(c);
    }
    if (mode == ALLOCATED || mode == FAILING_ALLOCATIONS) {
        fails(c, c->capacity, 0, CTOPK_OK);
        return;
    }
    CHECK_STATUS(invoke(c, 0, &size), CTOPK_OK);
    if (mode == SHORT_WORKSPACE && size)
        c->tally->short_workspaces += fails_in_workspace(c, size - 1, CTOPK_ERROR_WORKSPACE);
    fails_in_workspace(c, size, CTOPK_OK);
}

void ragged_run(const job *given, ragged_tally *tally) {
    current_job = given;
    ragged c = {.job = *given, .r = {given->seed}, .tally = tally};
    job *j = &c.job;
    c.s.job = j;
    for (size_t d = 0; d < j->ndim; d++)
        if (j->shape[d] > c.n) c.n = j->shape[d];
    c.grouped = rng_below(&c.r, 3) != 0;
    c.code_dtype = draw_code_dtype(&c.r);
    j->with_where = rng_below(&c.r, 3) == 0;
    j->with_exclude = c.grouped; /* which has the rewriter take on the codes */
    if (rng_below(&c.r, 2)) j->k = rng_scale(&c.r, 40);
    if (rng_below(&c.r, 40) == 0) j->k = SIZE_MAX;
    if (rng_below(&c.r, 3) == 0) j->flags |= CTOPK_NAN_OMIT;
    if (rng_below(&c.r, 3) == 0) j->flags |= CTOPK_KEEP_TIES;
    if (j->no_indices) j->flags &= ~CTOPK_UNSORTED;
    build(&c);
    for (size_t g = 0; g < c.groups && j->flags & CTOPK_UNSORTED; g++)
        qsort(c.expected + c.expected_offsets[g],
              (size_t)(c.expected_offsets[g + 1] - c.expected_offsets[g]), sizeof(entry), by_index);

    c.options = (ctopk_options){.size = sizeof c.options,
                                .flags = j->flags,
                                .threads = j->threads,
                                .parallel_context = tally};
    if (j->executor != BUILT_IN) c.options.parallel_for = backwards;
    current_options = &c.options;
    rewriter *writer = j->rewritten ? rewriter_start(&c.s) : NULL;
    const ctopk_kind last_kind = j->every_kind ? CTOPK_KIND_SORT : CTOPK_KIND_AUTO;
    for (c.options.isa = CTOPK_ISA_SCALAR; c.options.isa <= LAST_ISA; c.options.isa++)
        for (c.options.kind = 0; isa_available(c.options.isa) && c.options.kind <= last_kind;
             c.options.kind++)
            perform(&c);
    if (writer) rewriter_stop(writer);

    buffer *buffers[] = {&c.s.x.memory,       &c.s.where.memory, &c.s.values.memory,
                         &c.s.indices.memory, &c.s.offsets,      &c.s.out_offsets};
    for (size_t i = 0; i < COUNT(buffers); i++) buffer_free(buffers[i]);
    free(c.group_of);
    free(c.expected);
    free(c.expected_offsets);
    hook = (hooks){0};
    current_job = NULL;
    current_options = NULL;
}

void check_ragged(const uint8_t *bytes, size_t size, size_t elements) {
    const job j = job_decode(bytes, size, elements);
    ragged_tally tally = {0};
    ragged_run(&j, &tally);
}
