/* Ragged segments of one vector: each is a lane with its own n, k and method. */
#ifndef CTOPK_DRIVER_SEGMENTS_H
#define CTOPK_DRIVER_SEGMENTS_H

#include "run.h"
#include "validate.h"

struct segments {
    const int64_t *offsets, *out_offsets;
    size_t count;
    size_t length;   /* of the vector */
    size_t capacity; /* of the outputs */
};

/* Plans segments of `total` elements, as lanes as long as the longest. */
static void plan_segments(struct job *job, size_t segments, size_t total) {
    struct plan *plan = &job->plan;
    const size_t n = plan->piece = plan_piece(job->whole.n), typical = total / segments + 1;
    const double work = lane_work(job, typical, min_size(job->whole.k, typical));
    plan->route = n < job->whole.n ? ROUTE_PIECES : ROUTE_LANES;
    job->sorted |= plan->route == ROUTE_PIECES;
    plan->pools = 1;
    plan->tile_lanes = (size_t)(TILE_WORK / work) + 1;
    plan->tiles = divide_up(segments, plan->tile_lanes);
    plan->split = plan->trial = false;
    plan->workers = min_size(plan_workers(&job->options, work * (double)segments), plan->tiles);
    plan_pools(job, n, min_size(job->whole.k, n), true);
}

/* Describes the vector, and then shrinks job->whole to the longest segment. */
static ctopk_status read_segments(struct job *job, const ctopk_array *x,
                                  const ctopk_options *options, size_t k, const ctopk_output *out,
                                  struct segments *segments) {
#ifdef CTOPK_NO_SEGMENTS
    return CTOPK_ERROR_LEFT_OUT;
#endif
    CHECK(begin_job(job, x, options, TOPK_FLAGS));
    if (!segments->offsets) return CTOPK_ERROR_NULL;
    if (x->ndim != 1) return CTOPK_ERROR_SHAPE;
    segments->length = x->shape[0];
    segments->capacity = min_size(segments->capacity, segments->length);
    CHECK(read_operands(job, x, 0, segments->capacity, out));
    CHECK(check_offsets(8, segments->offsets, segments->count, segments->length, &job->whole.n));
    job->whole.k = min_size(k, job->whole.n);
    if (!has_work(job)) return CTOPK_OK;
    const struct span all = read_span(8, segments->offsets, 0, segments->count, segments->length);
    plan_segments(job, segments->count, all.end - all.begin);
    return CTOPK_OK;
}

/* Returns how many results there will be, and writes their offsets if asked. */
static size_t count_results(const struct segments *segments, size_t k, int64_t *out_offsets) {
    size_t total = 0;
    for (size_t i = 0; i < segments->count; i++) {
        const struct span span = read_span(8, segments->offsets, i, i + 1, segments->length);
        if (out_offsets) store_int(8, (char *)out_offsets + i * 8, (int64_t)total);
        total += min_size(k, span.end - span.begin);
    }
    if (out_offsets) store_int(8, (char *)out_offsets + segments->count * 8, (int64_t)total);
    return total;
}

static void run_segments(struct worker *worker, const void *context, size_t number) {
    const struct job *job = worker->job;
    const struct segments *segments = (const struct segments *)context;
    const size_t first = number * job->plan.tile_lanes;
    for (size_t i = first; i < min_size(first + job->plan.tile_lanes, segments->count); i++) {
        const struct span in = read_span(8, segments->offsets, i, i + 1, segments->length);
        const struct span out = read_span(8, segments->out_offsets, i, i + 1, segments->capacity);
        struct tile lane = job->whole;
        lane.k = min_size(lane.k, out.end - out.begin);
        if (!lane.k || in.begin == in.end) continue;
        narrow_tile(&lane, in.begin, min_size(in.end - in.begin, lane.n));
        lane.room = lane.k;
        for (size_t j = VALUES; j <= INDICES; j++)
            if (lane.view[j].at) lane.view[j].at = element_at(&lane.view[j], 0, out.begin);
        if (lane.n > job->plan.piece)
            run_pieces(worker, &lane);
        else
            run_odd_lane(worker, &lane);
    }
}

static ctopk_status run_segment_job(const struct job *job, const struct segments *segments,
                                    int64_t *out_offsets) {
    const struct view *view = job->whole.view;
    const bool writes = has_work(job) && (view[VALUES].at || view[INDICES].at);
    struct arena arena;
    if (!writes) return count_results(segments, job->whole.k, out_offsets), CTOPK_OK;
    if (!view[SOURCE].at) return CTOPK_ERROR_NULL;
    if (count_results(segments, job->whole.k, NULL) > segments->capacity)
        return CTOPK_ERROR_CAPACITY;
    CHECK(open_arena(&arena, &job->options, scratch_size(job)));
    count_results(segments, job->whole.k, out_offsets);
    const ctopk_status status = run_tiles(make_workers(&arena, job), run_segments, segments);
    close_arena(&arena);
    return status;
}

CTOPK_API ctopk_status ctopk_segment_topk(const ctopk_array *x, const int64_t *offsets,
                                          size_t segments, size_t k, const ctopk_output *out,
                                          size_t capacity, int64_t *out_offsets,
                                          const ctopk_options *options) {
    struct segments s = {offsets, out_offsets, segments, 0, capacity};
    struct job job;
    if (!out_offsets) return CTOPK_ERROR_NULL;
    CHECK(read_segments(&job, x, options, k, out ? out : &no_output, &s));
    return run_segment_job(&job, &s, out_offsets);
}

CTOPK_API ctopk_status ctopk_segment_workspace_size(const ctopk_array *x, const int64_t *offsets,
                                                    size_t segments, size_t k,
                                                    const ctopk_options *options, size_t *bytes) {
    struct segments s = {offsets, NULL, segments, 0, 0};
    struct job job;
    if (!bytes) return CTOPK_ERROR_NULL;
    CHECK(read_segments(&job, x, options, k, &no_output, &s));
    return report_scratch(&job, bytes);
}

#endif
