/* Makes a job's calls, injecting the faults that it asks for. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "hooks.h"
#include "scene.h"
#include "ways.h"

/* The arguments of one call. */
typedef struct call {
    scene *scene;
    ctopk_array x;
    ctopk_output out;
    ctopk_options options;
    uint64_t start;
    size_t held;
    tally tally;
    atomic_size_t questions; /* that `cancel` was asked */
} call;

typedef struct own_task {
    void (*task)(void *argument, size_t i);
    void *argument;
    size_t i;
    pthread_t thread;
} own_task;

static void *run_own_task(void *argument) {
    own_task *t = argument;
    t->task(t->argument, t->i);
    return NULL;
}

void run_on_own_threads(size_t count, void (*task)(void *, size_t), void *argument) {
    own_task *tasks = allocate(count, sizeof *tasks);
    for (size_t i = 0; i < count; i++) {
        tasks[i] = (own_task){.task = task, .argument = argument, .i = i};
        CHECK(pthread_create(&tasks[i].thread, NULL, run_own_task, &tasks[i]) == 0);
    }
    for (size_t i = 0; i < count; i++) CHECK(pthread_join(tasks[i].thread, NULL) == 0);
    free(tasks);
}

static void parallel_for(void *context, size_t count, void (*task)(void *, size_t),
                         void *argument) {
    call *c = context;
    if (count > c->tally.most_tasks) c->tally.most_tasks = count;
    if (c->scene->job->executor == BACKWARDS_LOOP)
        while (count--) task(argument, count);
    else
        run_on_own_threads(count, task, argument);
}

/* Says yes just once, which must be enough for all threads. */
static int cancel(void *context) {
    call *c = context;
    CHECK(!c->scene->job->old_options);
    return atomic_fetch_add(&c->questions, 1) + 1 == c->scene->job->cancel_at;
}

static ctopk_status call_one_line(const call *c) {
    const void *x = c->x.data;
    size_t n = c->scene->n, k = c->scene->job->k;
    uint32_t flags = c->options.flags;
    void *values = c->out.values;
    int64_t *indices = c->out.indices;
    switch (c->x.dtype) {
    case CTOPK_I8: return ctopk_topk_i8(x, n, k, flags, values, indices);
    case CTOPK_I16: return ctopk_topk_i16(x, n, k, flags, values, indices);
    case CTOPK_I32: return ctopk_topk_i32(x, n, k, flags, values, indices);
    case CTOPK_I64: return ctopk_topk_i64(x, n, k, flags, values, indices);
    case CTOPK_U8: return ctopk_topk_u8(x, n, k, flags, values, indices);
    case CTOPK_U16: return ctopk_topk_u16(x, n, k, flags, values, indices);
    case CTOPK_U32: return ctopk_topk_u32(x, n, k, flags, values, indices);
    case CTOPK_U64: return ctopk_topk_u64(x, n, k, flags, values, indices);
    case CTOPK_F32: return ctopk_topk_f32(x, n, k, flags, values, indices);
    case CTOPK_F64: return ctopk_topk_f64(x, n, k, flags, values, indices);
    default: FAIL("dtype %d has no one-line call", (int)c->x.dtype);
    }
}

static ctopk_status invoke(const call *c) {
    const scene *s = c->scene;
    const job *j = s->job;
    switch (j->function) {
    case TOPK: return ctopk_topk(&c->x, j->axis, j->k, &c->out, &c->options);
    case MASKED: return ctopk_topk_masked(&c->x, j->axis, j->k, &s->mask, &c->out, &c->options);
    case ARGSORT:
        return ctopk_argsort(&c->x, j->axis, c->out.indices, c->out.index_strides, &c->options);
    case UPDATE:
        return ctopk_topk_update(&c->x, j->axis, j->k, c->start, c->held, &c->out, &c->options);
    case SEGMENTS:
        return ctopk_segment_topk(&c->x, (const void *)s->offsets.bytes, s->segments, j->k, &c->out,
                                  s->values.shape[0], (void *)s->out_offsets.bytes, &c->options);
    default: return call_one_line(c);
    }
}

/* Asks without any data, as a caller does who has only the shapes so far. */
static size_t workspace_size(const call *c) {
    const scene *s = c->scene;
    const job *j = s->job;
    ctopk_array x = c->x;
    x.data = NULL;
    ctopk_output strides = {NULL, NULL, c->out.value_strides, c->out.index_strides};
    bool dense = !strides.value_strides && !strides.index_strides;
    size_t bytes = SIZE_MAX;
    if (j->function == SEGMENTS)
        CHECK_STATUS(ctopk_segment_workspace_size(&x, (const void *)s->offsets.bytes, s->segments,
                                                  j->k, &c->options, &bytes),
                     CTOPK_OK);
    else
        CHECK_STATUS(ctopk_workspace_size(&x, j->axis, j->function == ARGSORT ? s->n : j->k,
                                          j->function == MASKED ? &s->mask : NULL,
                                          dense ? NULL : &strides, &c->options, &bytes),
                     CTOPK_OK);
    return bytes;
}

/* Exclusions that are being rewritten may be invalid when the call checks them. */
static ctopk_status invoke_until_valid(const call *c) {
    const job *j = c->scene->job;
    ctopk_status status;
    do status = invoke(c);
    while (j->rewritten && j->with_exclude &&
           (status == CTOPK_ERROR_OFFSETS || status == CTOPK_ERROR_EXCLUDE));
    return status;
}

/* Makes a call that is told to stop if it asks often enough, and undoes what it wrote. */
static void rehearse_cancelling(call *c) {
    const scene *s = c->scene;
    const job *j = s->job;
    const buffer *outputs[] = {&s->values.memory, &s->indices.memory, &s->out_offsets};
    buffer before[COUNT(outputs)];
    for (size_t i = 0; i < COUNT(outputs); i++) before[i] = buffer_copy(outputs[i]);

    hook = (hooks){.refuse_threads = j->refuse_threads, .place = j->place};
    atomic_store(&c->questions, 0);
    const ctopk_status status = invoke_until_valid(c);
    const bool told = atomic_load(&c->questions) >= j->cancel_at;
    CHECK_STATUS(status, told ? CTOPK_ERROR_CANCELLED : CTOPK_OK);
    CHECK(!hook.held.bytes);
    c->tally.cancellations += told;
    atomic_store(&c->questions, j->cancel_at); /* from here on the answer is no */

    for (size_t i = 0; i < COUNT(outputs); i++) {
        if (before[i].size) memcpy(outputs[i]->bytes, before[i].bytes, before[i].size);
        buffer_free(&before[i]);
    }
}

/* Makes the call once. It must succeed, or else give `allowed` and leave the outputs alone. */
static bool attempt(call *c, uint64_t refuse_allocations, ctopk_status allowed) {
    const scene *s = c->scene;
    const job *j = s->job;
    const buffer *outputs[] = {&s->values.memory, &s->indices.memory, &s->out_offsets};
    buffer before[COUNT(outputs)] = {{0}};
    for (size_t i = 0; allowed && i < COUNT(outputs); i++) before[i] = buffer_copy(outputs[i]);

    hook = (hooks){refuse_allocations, j->refuse_threads, .place = j->place};
    const ctopk_status status = invoke_until_valid(c);
    CHECK(!hook.held.bytes);
    if (c->options.workspace) CHECK(hook.allocations == 0);
    if (j->threads < 2 || j->executor != BUILT_IN) CHECK(hook.threads == 0);
    if (hook.threads > c->tally.most_threads) c->tally.most_threads = hook.threads;

    if (status != CTOPK_OK) {
        CHECK_STATUS(status, allowed);
        for (size_t i = 0; i < COUNT(outputs); i++) CHECK(buffer_equal(&before[i], outputs[i]));
    }
    for (size_t i = 0; i < COUNT(outputs); i++) buffer_free(&before[i]);
    return status == CTOPK_OK;
}

static bool attempt_in_workspace(call *c, size_t size, ctopk_status allowed) {
    /* On the heap, an odd address; against a guard page, whatever the size gives. */
    placement place = c->scene->job->place;
    size_t shift = place == ON_HEAP;
    buffer workspace = buffer_new(size + shift, place);
    c->options.workspace = workspace.bytes + shift;
    c->options.workspace_size = size;
    bool done = attempt(c, 0, allowed);
    c->options.workspace = NULL;
    c->options.workspace_size = 0;
    buffer_free(&workspace);
    return done;
}

/* Goes through the job's faults until the call succeeds. */
static void perform(call *c) {
    scratch mode = c->scene->job->scratch;
    if (c->scene->job->cancel_at) rehearse_cancelling(c);
    if (mode == ALLOCATED) {
        attempt(c, 0, CTOPK_OK);
    } else if (mode == FAILING_ALLOCATIONS) {
        for (size_t i = 0; !attempt(c, (uint64_t)1 << i, CTOPK_ERROR_MEMORY); i++) {
            CHECK(hook.allocations > i);
            c->tally.failed_allocations++;
        }
    } else {
        size_t size = workspace_size(c);
        if (mode == SHORT_WORKSPACE && size > 0) {
            if (attempt_in_workspace(c, size - 1, CTOPK_ERROR_WORKSPACE)) return;
            c->tally.short_workspaces++;
        }
        attempt_in_workspace(c, size, CTOPK_OK);
    }
}

static void push_blocks(call *c) {
    const scene *s = c->scene;
    rng r = {s->job->seed};
    size_t blocks = 1 + rng_below(&r, 5), cuts[6] = {0}, order[5] = {0};
    for (size_t i = 1; i < blocks; i++) {
        size_t left = s->n - cuts[i - 1] + 1, other = rng_below(&r, i + 1);
        cuts[i] = cuts[i - 1] + (rng_below(&r, 2) ? rng_below(&r, left) : rng_scale(&r, left) - 1);
        order[i] = order[other];
        order[other] = i;
    }
    cuts[blocks] = s->n;

    ctopk_array whole = c->x;
    size_t shape[TENSOR_MAX_DIMS];
    memcpy(shape, s->x.shape, sizeof shape);
    c->x.shape = shape;
    c->x.strides = s->x.strides;
    c->held = 0;
    for (size_t i = 0; i < blocks; i++) {
        size_t begin = cuts[order[i]], length = cuts[order[i] + 1] - begin;
        shape[s->axis] = length;
        c->x.data =
            length && s->lanes ? lane_skip(tensor_lane(&s->x, s->axis, 0), begin).first : NULL;
        c->start = s->start + begin;
        perform(c);
        c->held = smaller(s->job->k, c->held + length);
    }
    c->x = whole;
}

static call first_call(scene *s) {
    const job *j = s->job;
    call c = {.scene = s};
    c.x = (ctopk_array){s->x.data, j->dtype, j->ndim, j->shape, tensor_strides(&s->x)};
    if (!j->no_values && j->function != ARGSORT) {
        c.out.values = s->values.data;
        c.out.value_strides = tensor_strides(&s->values);
    }
    if (!j->no_indices) {
        c.out.indices = (void *)s->indices.data;
        c.out.index_strides = tensor_strides(&s->indices);
    }
    c.options = (ctopk_options){.size = sizeof c.options, .flags = j->flags, .threads = j->threads};
    if (j->function == ARGSORT)
        c.options.flags =
            (j->flags & CTOPK_NAN_LAST) | (j->flags & CTOPK_SMALLEST ? 0 : CTOPK_DESCENDING);
    if (j->executor != BUILT_IN) c.options.parallel_for = parallel_for;
    if (j->cancel_at || j->old_options) c.options.cancel = cancel;
    if (j->old_options) c.options.size = offsetof(ctopk_options, cancel);
    return c;
}

tally job_run(const job *j) {
    current_job = j;
    scene s;
    scene_build(&s, j);
    buffer input = buffer_copy(&s.x.memory);
    call c = first_call(&s);
    c.options.parallel_context = c.options.cancel_context = &c;
    current_options = &c.options;
    rewriter *writer = j->rewritten ? rewriter_start(&s) : NULL;

    /* The one-line calls take no options, so one run covers them. */
    bool has_options = j->function != ONE_LINE;
    ctopk_kind last_kind = j->every_kind && has_options ? CTOPK_KIND_SORT : CTOPK_KIND_AUTO;
    for (c.options.isa = CTOPK_ISA_SCALAR; c.options.isa <= LAST_ISA; c.options.isa++) {
        if (has_options ? !isa_available(c.options.isa) : c.options.isa != ctopk_best_isa())
            continue;
        for (c.options.kind = CTOPK_KIND_AUTO; c.options.kind <= last_kind; c.options.kind++) {
            ways_taken = turns_taken = 0;
            if (j->function == UPDATE)
                push_blocks(&c);
            else
                perform(&c);
            c.tally.ways[c.options.isa] |= ways_taken;
            c.tally.turns[c.options.isa] |= turns_taken;
            scene_check(&s);
        }
    }

    if (writer)
        rewriter_stop(writer);
    else
        CHECK(buffer_equal(&input, &s.x.memory));
    buffer_free(&input);
    scene_free(&s);
    hook = (hooks){0};
    current_job = NULL;
    current_options = NULL;
    return c.tally;
}
