/* The functions of ctopk.h for sampling. Any lane may turn out to be bad, so all results wait in
 * scratch until the last lane is done. */
#ifndef CTOPK_SAMPLING_API_H
#define CTOPK_SAMPLING_API_H

#include "../driver/scratch.h"
#include "../driver/tiles.h"
#include "../driver/validate.h"
#include "../plan/sampling.h"
#include "lane.h"

/* The token that a lane drew, or how many it keeps and where they wait. */
struct outcome {
    size_t first;
    uint32_t number;
    ctopk_status status;
};

struct sampling_call {
    struct job job;
    struct setting_sources sources;
    size_t most_k;   /* of any lane */
    size_t capacity; /* for kept tokens */
    /* The outputs: tokens if it draws, and otherwise the rest. */
    int64_t *tokens, *offsets;
    struct view values, indices;
    /* Scratch. */
    struct worker *workers;
    struct outcome *outcomes;
    char **others; /* a second spare for each worker */
    uint32_t *kept;
    shared_counter *kept_count;
};

static ctopk_status blame(size_t *detail, size_t number, ctopk_status status) {
    if (detail) *detail = number;
    return status;
}

/* Checks every lane's settings, and plans by their k alone. */
static ctopk_status prepare_sampling(struct sampling_call *call, size_t *detail) {
    struct job *job = &call->job;
    uint64_t tokens = 0;
    call->most_k = 1;
    for (size_t lane = 0; lane < job->lanes; lane++) {
        struct settings settings;
        if (!read_settings(&call->sources, lane, job->whole.n, &settings))
            return blame(detail, lane, CTOPK_ERROR_SETTING);
        call->most_k = max_size(call->most_k, settings.k);
        tokens += settings.k;
    }
    call->capacity = min_size(call->capacity, (size_t)tokens);
    plan_sampling(job, call->most_k, tokens);
    return CTOPK_OK;
}

static ctopk_status read_sampling(struct sampling_call *call, const ctopk_array *x,
                                  const ctopk_sampling *sampling, const ctopk_options *options) {
#ifdef CTOPK_NO_SAMPLING
    return CTOPK_ERROR_LEFT_OUT;
#endif
    struct job *job = &call->job;
    size_t n;
    CHECK(begin_job(job, x, options, CTOPK_SMALLEST));
    if (job->options.flags) return CTOPK_ERROR_FLAGS;
    if (!job->order.is_float) return CTOPK_ERROR_DTYPE;
    if (read_length(x, -1, &n) != CTOPK_OK) return CTOPK_ERROR_SHAPE;
    CHECK(read_sized(sampling, &call->sources.given, sizeof *sampling));
    job->options.kind = CTOPK_KIND_INTROSELECT; /* which leaves pools in index order */
    job->mask.where = call->sources.given.where;
    job->mask.where_strides = call->sources.given.where_strides;
    CHECK(read_operands(job, x, -1, 0, &no_output));
    job->whole.k = n;
    number_lanes(job);
    const bool fits = n <= (uint32_t)1 << 31 && job->lanes < PTRDIFF_MAX / 8;
    return fits && strides_fit(&call->sources, job->lanes) ? CTOPK_OK : CTOPK_ERROR_OVERFLOW;
}

/* The buffers that follow those of the workers. */
static void carve_sampling(struct arena *arena, struct sampling_call *call) {
    const struct plan *plan = &call->job.plan;
    call->outcomes =
        (struct outcome *)carve(arena, capped(call->job.lanes), sizeof *call->outcomes);
    call->kept = (uint32_t *)carve(arena, capped(call->capacity), sizeof *call->kept);
    call->kept_count = (shared_counter *)carve(arena, 1, sizeof *call->kept_count);
    call->others = (char **)carve(arena, plan->workers, sizeof *call->others);
    for (size_t i = 0; i < plan->workers; i++) {
        char *other = (char *)carve(arena, plan->pitch, call->job.order.key_width);
        if (other) call->others[i] = other;
    }
}

static size_t sampling_size(struct sampling_call *call) {
    struct arena arena = {0};
    carve_sampling(&arena, call);
    return add_sizes(layout_size(&call->job), measured_size(&arena));
}

/* Sorts what a lane keeps and leaves it to wait, unless it is clear that not all will fit. */
static void store_kept(const struct sampling_call *call, struct logits *logits, size_t count,
                       struct outcome *outcome) {
    outcome->number = (uint32_t)count;
    outcome->first = fetch_add(call->kept_count, count);
    if (outcome->first + count > call->capacity ||
        (count > SHORT_SORT && must_stop(logits->worker)))
        return;
    rank_pool(logits->worker, &logits->lane_plan, logits->contenders.pool, count, true);
    memcpy(call->kept + outcome->first, logits->contenders.pool->records.indices,
           count * sizeof *call->kept);
}

static ctopk_status sample_one(const struct sampling_call *call, struct worker *worker,
                               const struct tile *lane) {
    const struct job *job = &call->job;
    const size_t number = lane->number;
    struct logits logits;
    logits.worker = worker;
    logits.lane = *lane;
    /* Another thread may have changed the settings since they were checked. */
    if (!read_settings(&call->sources, number, logits.lane.n, &logits.settings))
        return CTOPK_ERROR_SETTING;
    /* With a p or a temperature of zero, only the best token matters. */
    const bool is_greedy = !logits.settings.p || !logits.settings.temperature;
    logits.lane.k = logits.lane.room = is_greedy ? 1 : min_size(logits.settings.k, call->most_k);
    if (!lane->n) return CTOPK_ERROR_NO_TOKEN;
    plan_lane(job, &logits.lane, job->plan.reading, &logits.lane_plan);
    logits.contenders.kernels = job->kernels;
    logits.contenders.key_width = job->order.key_width;
    logits.contenders.pool = worker->pools;
    logits.contenders.weight = 0;
    logits.contenders.spare = worker->spare;
    logits.contenders.other = call->others[worker - call->workers];
    CHECK(open_logits(&logits));
    if (logits.lane.n > POLL_LENGTH && must_stop(worker)) return CTOPK_ERROR_CANCELLED;
    struct cut kept;
    CHECK(keep_tokens(&logits, call->tokens != NULL, &kept));
    if (logits.lane.n > POLL_LENGTH && must_stop(worker)) return CTOPK_ERROR_CANCELLED;
    if (call->tokens)
        call->outcomes[number].number = draw_token(&logits, kept.weight);
    else
        store_kept(call, &logits, kept.before + kept.ties, &call->outcomes[number]);
    return CTOPK_OK;
}

static void sample_tile(struct worker *worker, const void *context, size_t number) {
    const struct sampling_call *call = (const struct sampling_call *)context;
    struct tile tile;
    seek_tile(&call->job, number, &tile);
    for (size_t i = 0; i < tile.lanes; i++) {
        const struct tile lane = part_of(&tile, i, 1);
        call->outcomes[lane.number].status = sample_one(call, worker, &lane);
    }
}

static void write_kept(struct worker *worker, const void *context, size_t number) {
    const struct sampling_call *call = (const struct sampling_call *)context;
    struct tile tile;
    seek_tile(&call->job, number, &tile);
    for (size_t i = 0; i < tile.lanes; i++) {
        struct tile lane = part_of(&tile, i, 1);
        const struct outcome *outcome = &call->outcomes[lane.number];
        const struct ranking ranking = {call->kept + outcome->first, 0, 1};
        const struct span out =
            read_span(8, call->offsets, lane.number, lane.number + 1, call->capacity);
        lane.view[VALUES] = call->values;
        lane.view[INDICES] = call->indices;
        skip_places(&lane, out.begin);
        emit(&worker->job->order, &lane, ranking, min_size(outcome->number, out.end - out.begin));
    }
}

static ctopk_status write_outcomes(struct sampling_call *call, size_t *detail) {
    struct job *job = &call->job;
    const bool writes_kept = call->values.at || call->indices.at;
    for (size_t i = 0; i < job->lanes; i++)
        if (call->outcomes[i].status != CTOPK_OK) return blame(detail, i, call->outcomes[i].status);
    const size_t total = fetch_add(call->kept_count, 0);
    if (writes_kept && total > call->capacity) return blame(detail, total, CTOPK_ERROR_CAPACITY);
    int64_t end = 0;
    for (size_t i = 0; i < job->lanes; i++) {
        const int64_t number = call->outcomes[i].number;
        if (call->tokens) store_int(8, (char *)call->tokens + i * 8, number);
        if (call->offsets) store_int(8, (char *)call->offsets + (i + 1) * 8, end += number);
    }
    if (call->offsets) store_int(8, call->offsets, 0);
    if (!writes_kept) return CTOPK_OK;
    plan_writing_tokens(job, total);
    return run_tiles(call->workers, write_kept, call);
}

static ctopk_status run_sampling(struct sampling_call *call, size_t *detail) {
    struct job *job = &call->job;
    struct arena arena;
    if (job->whole.n && !job->whole.view[SOURCE].at) return CTOPK_ERROR_NULL;
    CHECK(prepare_sampling(call, detail));
    CHECK(open_arena(&arena, &job->options, sampling_size(call)));
    call->workers = make_workers(&arena, job);
    carve_sampling(&arena, call);
    *call->kept_count = 0;
    ctopk_status status = run_tiles(call->workers, sample_tile, call);
    if (status == CTOPK_OK) status = write_outcomes(call, detail);
    close_arena(&arena);
    return status;
}

static void clear_sampling(struct sampling_call *call, size_t capacity) {
    const struct view none = {NULL, 0, 0};
    call->sources.uniform = NULL;
    call->sources.uniform_stride = 0;
    call->capacity = capacity;
    call->tokens = call->offsets = NULL;
    call->values = call->indices = none;
}

/* One of the 1-D outputs, whose entries are w bytes wide. */
static ctopk_status read_output(void *at, const ptrdiff_t *stride, size_t w, size_t capacity,
                                struct view *view) {
    view->at = (char *)at;
    view->along = stride && capacity > 1 ? *stride : (ptrdiff_t)w;
    const size_t extent = add_sizes(multiply_sizes(magnitude(view->along), capacity), w);
    return extent > PTRDIFF_MAX ? CTOPK_ERROR_OVERFLOW : CTOPK_OK;
}

CTOPK_API ctopk_status ctopk_top_p(const ctopk_array *logits, const ctopk_sampling *sampling,
                                   const ctopk_output *out, size_t capacity, int64_t *out_offsets,
                                   size_t *detail, const ctopk_options *options) {
    struct sampling_call call;
    if (!out) out = &no_output;
    clear_sampling(&call, out->values || out->indices ? capacity : 0);
    CHECK(read_sampling(&call, logits, sampling, options));
    if (!out_offsets) return CTOPK_ERROR_NULL;
    if (!call.job.lanes) return store_int(8, out_offsets, 0), CTOPK_OK;
    call.offsets = out_offsets;
    call.capacity = min_size(call.capacity, call.job.lanes * call.job.whole.n);
    CHECK(read_output(out->values, out->value_strides, call.job.order.width, call.capacity,
                      &call.values));
    CHECK(read_output(out->indices, out->index_strides, 8, call.capacity, &call.indices));
    return run_sampling(&call, detail);
}

CTOPK_API ctopk_status ctopk_sample(const ctopk_array *logits, const ctopk_sampling *sampling,
                                    const double *uniform, ptrdiff_t uniform_stride,
                                    int64_t *tokens, size_t *detail, const ctopk_options *options) {
    struct sampling_call call;
    clear_sampling(&call, 0);
    call.sources.uniform = uniform;
    call.sources.uniform_stride = uniform_stride;
    call.tokens = tokens;
    CHECK(read_sampling(&call, logits, sampling, options));
    if (!call.job.lanes) return CTOPK_OK;
    return uniform && tokens ? run_sampling(&call, detail) : CTOPK_ERROR_NULL;
}

CTOPK_API ctopk_status ctopk_sampling_workspace_size(const ctopk_array *logits,
                                                     const ctopk_sampling *sampling,
                                                     size_t capacity, const ctopk_options *options,
                                                     size_t *bytes) {
    struct sampling_call call;
    clear_sampling(&call, capacity);
    CHECK(read_sampling(&call, logits, sampling, options));
    if (!bytes) return CTOPK_ERROR_NULL;
    if (call.job.lanes) CHECK(prepare_sampling(&call, NULL));
    const size_t size = call.job.lanes ? sampling_size(&call) : 0;
    if (size > PTRDIFF_MAX) return CTOPK_ERROR_OVERFLOW;
    *bytes = size;
    return CTOPK_OK;
}

#endif
