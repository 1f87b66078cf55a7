/* Runs a rank job through its faults on each back end. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "hooks.h"
#include "rank_scene.h"
#include "scene.h"
#include "ways.h"

typedef struct trial {
    rank_scene s;
    buffer got[OUTPUTS];
    ctopk_options options;
    atomic_size_t questions;
    size_t refuse_at; /* the allocation that fails, counting from 1 */
    tally tally;
} trial;

static void backwards(void *context, size_t count, void (*task)(void *, size_t), void *argument) {
    trial *t = context;
    if (count > t->tally.most_tasks) t->tally.most_tasks = count;
    while (count--) task(argument, count);
}

static int cancel(void *context) {
    trial *t = context;
    return atomic_fetch_add(&t->questions, 1) + 1 == t->s.j->cancel_at;
}

/* Makes the call, or with `bytes` asks for its workspace. */
static ctopk_status invoke(trial *t, size_t *bytes) {
    const rank_scene *s = &t->s;
    const job *j = s->j;
    int axes[TENSOR_MAX_DIMS] = {0};
    size_t listed = 0;
    for (int d = (int)j->ndim; d-- > 0;)
        if (s->given->axes >> d & 1) axes[listed++] = (j->seed >> d) % 2 ? d : d - (int)j->ndim;
    const size_t count = s->given->count, groups = s->given->groups;
    const ctopk_window *window = &s->given->window;
    const ctopk_options *options = &t->options;
    const ctopk_array x = {bytes ? NULL : s->x.t.data, j->dtype, j->ndim, j->shape,
                           tensor_strides(&s->x.t)};
    const ctopk_array codes = {s->codes.data, s->code_dtype, 1, &s->n, tensor_strides(&s->codes)};
    const ctopk_mask mask = {.where = s->where.t.data,
                             .where_strides = tensor_strides(&s->where.t)};
    void *to[OUTPUTS];
    for (size_t i = 0; i < OUTPUTS; i++) to[i] = s->is_asked[i] ? t->got[i].bytes : NULL;
    if (groups)
        return bytes ? ctopk_group_quantile_workspace_size(&x, groups, count, options, bytes)
                     : ctopk_group_quantiles(&x, &codes, groups, s->fractions, count, &mask,
                                             to[LOWER], to[UPPER], to[NUMBERS], options);
    if (window->length)
        return bytes
                   ? ctopk_rolling_workspace_size(&x, axes[0], window, count, &mask, options, bytes)
                   : ctopk_rolling_quantiles(&x, axes[0], window, s->fractions, count, &mask,
                                             to[LOWER], to[UPPER], to[NUMBERS], options);
    if (bytes)
        return ctopk_quantile_workspace_size(&x, axes, listed, count + !count, &mask, options,
                                             bytes);
    return count ? ctopk_quantiles(&x, axes, listed, s->fractions, count, &mask, to[LOWER],
                                   to[UPPER], to[NUMBERS], options)
                 : ctopk_kth(&x, axes, listed, s->k, &mask, to[LOWER], to[NUMBERS], options);
}

/* If the input changes under a call, all that is known is a bound on its counts or indices. */
static size_t greatest_number(const rank_scene *s) {
    if (s->given->window.length) return smaller(s->given->window.length, s->n);
    /* A k-th is padding, with the index n, only if some elements may not compete. */
    return s->n - !(s->given->count || s->j->with_where || s->flags & CTOPK_NAN_OMIT);
}

static void compare(const trial *t, size_t output) {
    const rank_scene *s = &t->s;
    const rank_job *given = s->given;
    const size_t w = output == NUMBERS ? 8 : s->f->width;
    if (s->j->rewritten ? output != NUMBERS : buffer_equal(&t->got[output], &s->wanted[output]))
        return;
    for (size_t i = 0; i < t->got[output].size / w; i++) {
        const uint64_t wanted = lane_get(lane_at(s->wanted[output].bytes, w), i);
        uint64_t got = lane_get(lane_at(t->got[output].bytes, w), i);
        if (s->f->family == BOOLEAN && given->count && output != NUMBERS) got = got != 0;
        if (s->j->rewritten ? got > greatest_number(s) : got != wanted)
            FAIL("axes %" PRIx64 ", %zu fractions, window {%zu, %zu, %zu}, %zu groups, output %zu, "
                 "fraction %zu, place %zu: got %" PRIx64 ", not %" PRIx64,
                 given->axes, given->count, given->window.length, given->window.after,
                 given->window.min_count, given->groups, output, i / s->places, i % s->places, got,
                 wanted);
    }
}

/* Codes may change under a call, and one size of workspace serves both a k and a fraction. */
static bool is_excused(const rank_scene *s, ctopk_status status, ctopk_status wanted) {
    if (s->given->groups)
        return status == CTOPK_ERROR_CODE && (s->j->rewritten || status == wanted);
    return status == CTOPK_OK && wanted == CTOPK_ERROR_WORKSPACE && s->given->count <= 1 &&
           !s->given->window.length;
}

/* The call must give `wanted`, unless it is told to stop or meets the allocation that fails. */
static ctopk_status attempt(trial *t, ctopk_status wanted) {
    const rank_scene *s = &t->s;
    const job *j = s->j;
    const size_t asked = atomic_load(&t->questions);
    hook = (hooks){.refuse_threads = j->refuse_threads,
                   .place = j->place,
                   .allows_more = s->given->groups > 0,
                   .refuse_at = t->refuse_at};
    const ctopk_status status = invoke(t, NULL);
    const bool told = asked < j->cancel_at && atomic_load(&t->questions) >= j->cancel_at;
    const bool starved = t->refuse_at && hook.allocations >= t->refuse_at;
    if (told || starved)
        CHECK((told && status == CTOPK_ERROR_CANCELLED) ||
              (starved && status == CTOPK_ERROR_MEMORY) ||
              (status == CTOPK_ERROR_CODE && is_excused(s, status, wanted)));
    else if (!is_excused(s, status, wanted))
        CHECK_STATUS(status, wanted);
    CHECK(!hook.held.bytes && !hook.more && !(t->options.workspace && hook.allocations));
    t->tally.failed_allocations += starved;
    if (hook.threads > t->tally.most_threads) t->tally.most_threads = hook.threads;
    t->tally.cancellations += told;
    for (size_t i = 0; i < OUTPUTS; i++) {
        if (!s->is_asked[i] || (status != CTOPK_OK && status != CTOPK_ERROR_CANCELLED))
            CHECK(buffer_is_poison(&t->got[i]));
        else if (status == CTOPK_OK)
            compare(t, i);
        if (t->got[i].size) memset(t->got[i].bytes, POISON, t->got[i].size);
    }
    return status;
}

static ctopk_status expect(trial *t, ctopk_status wanted) {
    const ctopk_status status = attempt(t, wanted);
    return status == CTOPK_ERROR_CANCELLED ? attempt(t, wanted) : status;
}

/* Any row that the mask shows needs a good code, even if it is a NaN that is omitted. */
static void try_a_bad_code(trial *t) {
    const rank_scene *s = &t->s;
    rng r = {s->j->seed};
    entry *shown = allocate(s->n, sizeof *shown);
    const size_t count = rank_scene_read(s, 0, shown);
    if (count) {
        const lane codes = tensor_lane(&s->codes, 0, 0);
        const size_t row = (size_t)shown[rng_below(&r, count)].index;
        const uint64_t good = lane_get(codes, row);
        lane_set(codes, row, draw_bad_code(&r, codes.width, s->given->groups));
        expect(t, CTOPK_ERROR_CODE);
        lane_set(codes, row, good);
    }
    free(shown);
}

/* Goes through the job's faults until the call succeeds. */
static void perform(trial *t) {
    const job *j = t->s.j;
    buffer workspace = {0};
    atomic_store(&t->questions, 0);
    if ((j->scratch == WORKSPACE || j->scratch == SHORT_WORKSPACE) && t->s.places) {
        size_t size;
        CHECK_STATUS(invoke(t, &size), CTOPK_OK);
        workspace = buffer_new(size + 1, j->place);
        t->options.workspace = workspace.bytes + 1;
        t->options.workspace_size = size - 1;
        expect(t, CTOPK_ERROR_WORKSPACE);
        t->tally.short_workspaces++;
        t->options.workspace_size = size;
    }
    t->refuse_at = j->scratch == FAILING_ALLOCATIONS;
    while (expect(t, CTOPK_OK) == CTOPK_ERROR_MEMORY) t->refuse_at++;
    t->refuse_at = 0;
    if (t->s.given->groups && j->scratch >= FAILING_ALLOCATIONS && !j->rewritten) try_a_bad_code(t);
    t->options.workspace = NULL;
    t->options.workspace_size = 0;
    buffer_free(&workspace);
}

static void run_on_each_isa(trial *t) {
    rank_scene *s = &t->s;
    buffer input = buffer_copy(&s->x.t.memory);
    buffer *targets[] = {&s->x.t.memory, &s->where.t.memory, &s->codes.memory};
    /* Half the time the codes are spared, as bad ones end a call early. */
    rewriter *writer =
        s->j->rewritten ? rewriter_start_on(targets, 2 + s->j->seed % 2, s->j->seed) : NULL;
    if (!writer) rank_scene_solve(s);
    for (t->options.isa = CTOPK_ISA_SCALAR; t->options.isa <= LAST_ISA; t->options.isa++) {
        if (!isa_available(t->options.isa)) continue;
        rank_ways_taken = 0;
        perform(t);
        t->tally.ways[t->options.isa] = rank_ways_taken;
    }
    if (writer) rewriter_stop(writer);
    CHECK(writer || buffer_equal(&input, &s->x.t.memory));
    buffer_free(&input);
}

tally rank_job_run(const rank_job *given) {
    const job *j = &given->job;
    trial t = {0};
    current_job = j;
    current_options = &t.options;
    rank_scene_build(&t.s, given);
    for (size_t i = 0; i < OUTPUTS; i++) t.got[i] = buffer_new(t.s.wanted[i].size, j->place);
    t.options = (ctopk_options){
        .size = sizeof t.options,
        .flags = t.s.flags,
        .threads = j->threads,
        .parallel_for = j->executor == BACKWARDS_LOOP ? backwards : NULL,
        .parallel_context = &t,
        .cancel = j->cancel_at ? cancel : NULL,
        .cancel_context = &t,
    };
    if (t.s.k || given->count) run_on_each_isa(&t);
    for (size_t i = 0; i < OUTPUTS; i++) buffer_free(&t.got[i]);
    rank_scene_free(&t.s);
    hook = (hooks){0};
    current_job = NULL;
    current_options = NULL;
    return t.tally;
}
