/* The functions of ctopk.h for sampling. Any lane may turn out to be bad, so all results wait in
 * scratch until the last lane is done. */
#ifndef CTOPK_SAMPLING_API_H
#define CTOPK_SAMPLING_API_H

#include "../driver/run.h"
#include "../driver/validate.h"
#include "lane.h"

/* Rough cycles: for each token that is weighed and selected among, and what is fixed for a lane. */
enum { TOKEN_WORK = 3, ROW_WORK = 1500 };

/* The token that a lane drew, or how many it keeps and where they wait. */
struct outcome {
    size_t first;
    uint32_t number;
    ctopk_status status;
};

struct row_batch {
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

/* Lanes count in C order, so the dimensions stay as they came. */
static struct tile lane_of_row(const struct job *job, size_t row) {
    struct tile lane = job->whole;
    for (size_t d = job->ndim - 1; d-- > 0; row /= job->dims[d].size) {
        for (size_t i = SOURCE; i <= MASK; i++) {
            if (!lane.view[i].at) continue;
            lane.view[i].across = job->dims[d].step[i];
            lane.view[i].at = element_at(&lane.view[i], row % job->dims[d].size, 0);
        }
    }
    return lane;
}

/* Checks every lane's settings, and plans by their k alone. Each worker takes whole lanes. */
static ctopk_status plan_batch(struct row_batch *b, size_t *detail) {
    struct job *job = &b->job;
    struct plan *plan = &job->plan;
    const size_t n = job->whole.n, rows = job->lanes;
    uint64_t tokens = 0;
    b->most_k = 1;
    for (size_t row = 0; row < rows; row++) {
        struct settings settings;
        if (!read_settings(&b->sources, row, n, &settings))
            return blame(detail, row, CTOPK_ERROR_SETTING);
        b->most_k = max_size(b->most_k, settings.k);
        tokens += settings.k;
    }
    const double work =
        (lane_work(job, n, 0) + ROW_WORK) * (double)rows + (double)tokens * TOKEN_WORK;
    b->capacity = min_size(b->capacity, (size_t)tokens);
    plan->route = ROUTE_LANES;
    plan->piece = n;
    plan->pools = 1;
    plan->split = plan->trial = false;
    plan->tile_lanes = (size_t)(TILE_WORK * (double)rows / work) + 1;
    plan->tiles = divide_up(rows, plan->tile_lanes);
    plan->workers = min_size(plan_workers(&job->options, work), plan->tiles);
    plan_pools(job, max_size(n, 1), b->most_k, true);
    return CTOPK_OK;
}

static ctopk_status read_batch(struct row_batch *b, const ctopk_array *x,
                               const ctopk_sampling *sampling, const ctopk_options *options) {
#ifdef CTOPK_NO_SAMPLING
    return CTOPK_ERROR_LEFT_OUT;
#endif
    struct job *job = &b->job;
    size_t n;
    CHECK(begin_job(job, x, options, CTOPK_SMALLEST));
    if (job->options.flags) return CTOPK_ERROR_FLAGS;
    if (!job->order.is_float) return CTOPK_ERROR_DTYPE;
    if (read_length(x, -1, &n) != CTOPK_OK) return CTOPK_ERROR_SHAPE;
    CHECK(read_sized(sampling, &b->sources.given, sizeof *sampling));
    job->options.kind = CTOPK_KIND_INTROSELECT; /* which leaves pools in index order */
    job->mask.where = b->sources.given.where;
    job->mask.where_strides = b->sources.given.where_strides;
    CHECK(read_operands(job, x, -1, 0, &no_output));
    job->whole.k = n;
    const bool fits = n <= (uint32_t)1 << 31 && job->lanes < PTRDIFF_MAX / 8;
    return fits && strides_fit(&b->sources, job->lanes) ? CTOPK_OK : CTOPK_ERROR_OVERFLOW;
}

/* The buffers that follow those of the workers. */
static void carve_batch(struct arena *arena, struct row_batch *b) {
    const struct plan *plan = &b->job.plan;
    b->outcomes = (struct outcome *)carve(arena, capped(b->job.lanes), sizeof *b->outcomes);
    b->kept = (uint32_t *)carve(arena, capped(b->capacity), sizeof *b->kept);
    b->kept_count = (shared_counter *)carve(arena, 1, sizeof *b->kept_count);
    b->others = (char **)carve(arena, plan->workers, sizeof *b->others);
    for (size_t i = 0; i < plan->workers; i++) {
        char *other = (char *)carve(arena, plan->pitch, b->job.order.key_width);
        if (other) b->others[i] = other;
    }
}

static size_t batch_size(struct row_batch *b) {
    struct arena arena = {0};
    carve_batch(&arena, b);
    return add_sizes(plan_size(&b->job), measured_size(&arena));
}

/* Sorts what a lane keeps and leaves it to wait, unless it is clear that not all will fit. */
static void store_kept(const struct row_batch *b, struct logits *logits, size_t count,
                       struct outcome *outcome) {
    outcome->number = (uint32_t)count;
    outcome->first = fetch_add(b->kept_count, count);
    if (outcome->first + count > b->capacity || (count > SORT_LEAF && must_stop(logits->worker)))
        return;
    rank_pool(logits->worker, &logits->lane_plan, logits->contenders.pool, count, true);
    memcpy(b->kept + outcome->first, logits->contenders.pool->records.indices,
           count * sizeof *b->kept);
}

static ctopk_status run_row(const struct row_batch *b, struct worker *worker, size_t number) {
    const struct job *job = &b->job;
    struct logits logits;
    logits.worker = worker;
    logits.lane = lane_of_row(job, number);
    /* Another thread may have changed the settings since they were checked. */
    if (!read_settings(&b->sources, number, logits.lane.n, &logits.settings))
        return CTOPK_ERROR_SETTING;
    logits.settings.k = min_size(logits.settings.k, b->most_k);
    logits.contenders.kernels = job->kernels;
    logits.contenders.key_width = job->order.key_width;
    logits.contenders.pool = worker->pools;
    logits.contenders.weight = 0;
    logits.contenders.spare = worker->spare;
    logits.contenders.other = b->others[worker - b->workers];
    CHECK(open_logits(&logits));
    if (logits.lane.n > POLL_LENGTH && must_stop(worker)) return CTOPK_ERROR_CANCELLED;
    struct cut kept;
    CHECK(keep_tokens(&logits, b->tokens != NULL, &kept));
    if (logits.lane.n > POLL_LENGTH && must_stop(worker)) return CTOPK_ERROR_CANCELLED;
    if (b->tokens)
        b->outcomes[number].number = draw_token(&logits, kept.weight);
    else
        store_kept(b, &logits, kept.before + kept.ties, &b->outcomes[number]);
    return CTOPK_OK;
}

static void run_rows(struct worker *worker, const void *context, size_t tile) {
    const struct row_batch *b = (const struct row_batch *)context;
    const size_t first = tile * b->job.plan.tile_lanes;
    for (size_t i = first; i < min_size(first + b->job.plan.tile_lanes, b->job.lanes); i++)
        b->outcomes[i].status = run_row(b, worker, i);
}

static void write_kept(struct worker *worker, const void *context, size_t tile) {
    const struct row_batch *b = (const struct row_batch *)context;
    const size_t first = tile * b->job.plan.tile_lanes;
    for (size_t i = first; i < min_size(first + b->job.plan.tile_lanes, b->job.lanes); i++) {
        const struct ranking ranking = {b->kept + b->outcomes[i].first, 0, 1};
        const size_t count = b->outcomes[i].number;
        const struct span out = read_span(8, b->offsets, i, i + 1, b->capacity);
        struct tile lane = lane_of_row(worker->job, i);
        lane.view[VALUES] = b->values;
        lane.view[INDICES] = b->indices;
        for (size_t j = VALUES; j <= INDICES; j++)
            if (lane.view[j].at) lane.view[j].at = element_at(&lane.view[j], 0, out.begin);
        emit(&worker->job->order, &lane, ranking, min_size(count, out.end - out.begin));
    }
}

static ctopk_status write_batch(struct row_batch *b, size_t *detail) {
    struct job *job = &b->job;
    const bool writes_kept = b->values.at || b->indices.at;
    for (size_t i = 0; i < job->lanes; i++)
        if (b->outcomes[i].status != CTOPK_OK) return blame(detail, i, b->outcomes[i].status);
    const size_t total = fetch_add(b->kept_count, 0);
    if (writes_kept && total > b->capacity) return blame(detail, total, CTOPK_ERROR_CAPACITY);
    int64_t end = 0;
    for (size_t i = 0; i < job->lanes; i++) {
        const int64_t number = b->outcomes[i].number;
        if (b->tokens) store_int(8, (char *)b->tokens + i * 8, number);
        if (b->offsets) store_int(8, (char *)b->offsets + (i + 1) * 8, end += number);
    }
    if (b->offsets) store_int(8, b->offsets, 0);
    if (!writes_kept) return CTOPK_OK;
    job->plan.workers =
        min_size(job->plan.workers, plan_workers(&job->options, (double)total * RESULT_WORK));
    return run_tiles(b->workers, write_kept, b);
}

static ctopk_status run_batch_of_rows(struct row_batch *b, size_t *detail) {
    struct job *job = &b->job;
    struct arena arena;
    if (job->whole.n && !job->whole.view[SOURCE].at) return CTOPK_ERROR_NULL;
    CHECK(plan_batch(b, detail));
    CHECK(open_arena(&arena, &job->options, batch_size(b)));
    b->workers = make_workers(&arena, job);
    carve_batch(&arena, b);
    *b->kept_count = 0;
    ctopk_status status = run_tiles(b->workers, run_rows, b);
    if (status == CTOPK_OK) status = write_batch(b, detail);
    close_arena(&arena);
    return status;
}

static void clear_batch(struct row_batch *b, size_t capacity) {
    const struct view none = {NULL, 0, 0};
    b->sources.uniform = NULL;
    b->sources.uniform_stride = 0;
    b->capacity = capacity;
    b->tokens = b->offsets = NULL;
    b->values = b->indices = none;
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
    struct row_batch b;
    if (!out) out = &no_output;
    clear_batch(&b, out->values || out->indices ? capacity : 0);
    CHECK(read_batch(&b, logits, sampling, options));
    if (!out_offsets) return CTOPK_ERROR_NULL;
    if (!b.job.lanes) return store_int(8, out_offsets, 0), CTOPK_OK;
    b.offsets = out_offsets;
    b.capacity = min_size(b.capacity, b.job.lanes * b.job.whole.n);
    CHECK(read_output(out->values, out->value_strides, b.job.order.width, b.capacity, &b.values));
    CHECK(read_output(out->indices, out->index_strides, 8, b.capacity, &b.indices));
    return run_batch_of_rows(&b, detail);
}

CTOPK_API ctopk_status ctopk_sample(const ctopk_array *logits, const ctopk_sampling *sampling,
                                    const double *uniform, ptrdiff_t uniform_stride,
                                    int64_t *tokens, size_t *detail, const ctopk_options *options) {
    struct row_batch b;
    clear_batch(&b, 0);
    b.sources.uniform = uniform;
    b.sources.uniform_stride = uniform_stride;
    b.tokens = tokens;
    CHECK(read_batch(&b, logits, sampling, options));
    if (!b.job.lanes) return CTOPK_OK;
    return uniform && tokens ? run_batch_of_rows(&b, detail) : CTOPK_ERROR_NULL;
}

CTOPK_API ctopk_status ctopk_sampling_workspace_size(const ctopk_array *logits,
                                                     const ctopk_sampling *sampling,
                                                     size_t capacity, const ctopk_options *options,
                                                     size_t *bytes) {
    struct row_batch b;
    clear_batch(&b, capacity);
    CHECK(read_batch(&b, logits, sampling, options));
    if (!bytes) return CTOPK_ERROR_NULL;
    if (b.job.lanes) CHECK(plan_batch(&b, NULL));
    const size_t size = b.job.lanes ? batch_size(&b) : 0;
    if (size > PTRDIFF_MAX) return CTOPK_ERROR_OVERFLOW;
    *bytes = size;
    return CTOPK_OK;
}

#endif
