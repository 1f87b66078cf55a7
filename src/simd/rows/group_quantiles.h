/* The quantiles of groups, as a query: rows/partition.h brings each group's keys together, and
 * quantiles/runs.h answers them, a part at a time. */
#ifndef CTOPK_ROWS_GROUP_QUANTILES_H
#define CTOPK_ROWS_GROUP_QUANTILES_H

#include "../quantiles/questions.h"
#include "../quantiles/runs.h"
#include "partition.h"

struct part_scratch {
    struct run_scratch runs;
    size_t *bounds; /* of a part's groups */
};

struct group_inquiry {
    struct partition partition;
    struct run_inquiry runs;
    /* For sorting a part by its tags, or selecting in it: room for the largest, for each worker. If
     * that would be more than all parts take, the pitch is zero, and they lie as their keys do. */
    char *spare;
    size_t spare_pitch;
    struct part_scratch *scratches;
    shared_counter filled; /* groups that have a row */
};

static void answer_part(void *context, size_t worker, struct span number) {
    struct group_inquiry *in = (struct group_inquiry *)context;
    const struct partition *p = &in->partition;
    const size_t part = number.begin, kw = p->order.key_width;
    const struct span span = span_of_part(p, part);
    const bool has_tags = p->plan.tag_bits > 0;
    size_t *const bounds = in->scratches[worker].bounds, filled = 0;
    char *const keys = p->keys + span.begin * kw;
    char *const spare = in->spare + (in->spare_pitch ? worker * in->spare_pitch : span.begin) * kw;
    const struct key_runs runs = {has_tags ? spare : keys, has_tags ? keys : spare, bounds,
                                  groups_in_part(p, part)};
    count_in_part(p, part, bounds + 1);
    bounds[0] = 0;
    /* A group's end is its cursor, until it is sorted. */
    for (size_t i = 1, at = 0; i <= runs.count; i++) {
        const size_t count = bounds[i];
        bounds[i] = has_tags ? at : at + count;
        at += count, filled += count > 0;
    }
    if (has_tags) TRACE(rank_turn, RANK_TURN_PARTS_OF_GROUPS);
    if (has_tags) BY_KEY_WIDTH(kw, sort_by_tags_as, p, span, bounds + 1, spare);
    fetch_add(&in->filled, filled);
    answer_runs(&in->runs, &in->scratches[worker].runs, runs, part << p->plan.part_bits);
}

/* Returns the size of the largest part, or SIZE_MAX if introselect cannot count a group's keys. */
static size_t measure_parts(const struct partition *p, size_t *counts) {
    const size_t most = (size_t)1 << 31;
    size_t largest = 0;
    for (size_t part = 0; part < p->plan.parts; part++) {
        const struct span span = span_of_part(p, part);
        largest = max_size(largest, span.end - span.begin);
        if (span.end - span.begin <= most) continue;
        count_in_part(p, part, counts);
        for (size_t i = 0; i < groups_in_part(p, part); i++)
            if (counts[i] > most) return SIZE_MAX;
    }
    return largest;
}

static void carve_parts(struct arena *arena, struct group_inquiry *in, size_t workers) {
    in->scratches = (struct part_scratch *)carve(arena, workers, sizeof *in->scratches);
    for (size_t i = 0; i < workers; i++) {
        struct part_scratch unused, *s = in->scratches ? &in->scratches[i] : &unused;
        carve_runs(arena, &in->runs, &s->runs);
        s->bounds =
            (size_t *)carve(arena, groups_in_part(&in->partition, 0) + 1, sizeof *s->bounds);
    }
}

static void take_part_scratches(struct group_inquiry *in, size_t workers) {
    struct arena arena = {0};
    carve_parts(&arena, in, workers);
    const size_t size = measured_size(&arena);
    char *block = (char *)take(in->partition.q, size, 1);
    if (!block) return;
    arena = (struct arena){block + (0 - (uintptr_t)block) % CACHE_LINE, 0, size - CACHE_LINE, NULL};
    carve_parts(&arena, in, workers);
}

/* For one that is open, and whose partition has the group of each row. */
static ctopk_status answer_groups(struct group_inquiry *in) {
    struct partition *p = &in->partition;
    struct query *q = p->q;
    const size_t kw = p->order.key_width;
    if (!p->groups || q->status != CTOPK_OK) return q->status;
    in->runs.plan = plan_runs(q->kernels, kw, in->runs.question.count, q->n);
    p->plan = plan_parts(q->n, p->groups);
    const size_t workers =
        min_size(workers_for(q, add_sizes(q->n, p->groups), SCATTER_WORK), p->plan.parts);
    take_partition(p);
    take_part_scratches(in, workers);
    if (q->is_measuring) take(q, p->room, kw);
    if (q->is_measuring || q->status != CTOPK_OK) return q->status;
    CHECK(scatter_parts(p));
    const size_t largest = measure_parts(p, in->scratches->bounds);
    if (largest == SIZE_MAX) return CTOPK_ERROR_OVERFLOW;
    in->spare_pitch = round_up(largest + RECORD_SLACK, CACHE_LINE);
    if (in->spare_pitch > p->room / workers) in->spare_pitch = 0;
    in->spare = (char *)take(q, in->spare_pitch ? in->spare_pitch * workers : p->room, kw);
    return share(q, workers, p->plan.parts, 1, answer_part, in);
}

/* Checks the values, the options and the number of fractions. */
static ctopk_status begin_group_inquiry(struct group_inquiry *in, struct job *job,
                                        const ctopk_array *x, size_t groups, size_t count,
                                        const ctopk_mask *mask, const ctopk_options *options) {
#if defined(CTOPK_NO_QUANTILES) || defined(CTOPK_NO_GROUPS)
    return CTOPK_ERROR_LEFT_OUT;
#endif
    struct question *q = &in->runs.question;
    CHECK(begin_job(job, x, options, FRACTION_FLAGS));
    CHECK(read_mask(job, mask));
    if (x->ndim != 1) return CTOPK_ERROR_SHAPE;
    CHECK(read_operands(job, x, 0, 0, &no_output));
    *in = (struct group_inquiry){
        .partition = {.order = job->order, .values = job->whole.view[SOURCE], .groups = groups},
        .runs = {.kernels = job->kernels, .question.count = count, .order = job->order}};
    CHECK(pose_question(q, job, x->dtype));
    make_order(&q->order, job->order.key_width == 8 ? CTOPK_I64 : CTOPK_I32, false, false);
    if (groups >= UINT32_MAX || multiply_sizes(groups, multiply_sizes(count, 8)) > PTRDIFF_MAX)
        return CTOPK_ERROR_OVERFLOW;
    return count ? CTOPK_OK : CTOPK_ERROR_FRACTION;
}

/* Gives it an open query, a checked copy of the fractions, and the receiver. */
static void open_group_inquiry(struct group_inquiry *in, struct query *q, const double *fractions,
                               struct neighbour_arrays *to) {
    const size_t count = in->runs.question.count, groups = in->partition.groups;
    double *copy = (double *)take(q, count, sizeof *copy);
    in->partition.q = q;
    in->runs.question.fractions = copy;
    if (!copy) return;
    in->runs.receiver = receiver_of(to, in->runs.question.method, groups);
    if (groups && !(fractions && in->runs.receiver)) note_status(q, CTOPK_ERROR_NULL);
    note_status(q, copy_fractions(fractions, fractions ? count : 0, copy));
}

#endif
