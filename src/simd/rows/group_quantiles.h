/* The quantiles of groups, as a query: a counting sort brings each group's keys together, and
 * quantiles/runs.h answers them.
 *
 * Scattering rows among many groups at once would miss the cache at every row. So the first step
 * scatters them into a few hundred *parts*, by the high bits of their groups, and the low bits go
 * along as a *tag*. A worker then takes a part, sorts it by its tags and answers its groups, all
 * within the cache. Each worker counts only parts, so scratch does not grow as groups times
 * threads.
 */
#ifndef CTOPK_ROWS_GROUP_QUANTILES_H
#define CTOPK_ROWS_GROUP_QUANTILES_H

#include "../quantiles/questions.h"
#include "../quantiles/runs.h"
#include "grouping.h"

struct part_scratch {
    struct run_scratch runs;
    size_t *bounds; /* of a part's groups */
};

struct partition {
    struct query *q;
    struct run_inquiry in;
    struct view values;
    const uint32_t *group_of; /* each row; NO_GROUP if it does not count */
    size_t groups;
    unsigned tag_bits;
    size_t parts; /* one more takes the rows that do not count */
    size_t shares;
    size_t *cursors; /* for each share of the rows, one for each part; first its counts */
    size_t *starts;  /* of the parts, each of which is followed by RECORD_SLACK */
    char *keys;
    uint16_t *tags;
    /* Where a part is sorted by its tags: room for the largest, for each worker. If that would be
     * more than all the parts take, the pitch is zero, and each has the place that its keys have.
     */
    char *sorted;
    size_t sorted_pitch;
    struct part_scratch *scratches;
    shared_counter filled; /* groups that have a row */
};

FORCE_INLINE size_t part_of_group(size_t group, unsigned tag_bits, size_t parts) {
    return min_size(group >> tag_bits, parts);
}

/* Rows go in fours, whose groups are all read before the first count or cursor is written: some
 * CPUs let no load pass a store whose address is not yet known. */
#define FOR_EACH_OF_FOUR(j) UNROLL_SHORT for (size_t j = 0; j < 4; j++)

static void count_stretch(const struct partition *p, size_t *counts, size_t row, size_t end) {
    const uint32_t *const group_of = p->group_of;
    const unsigned bits = p->tag_bits;
    const size_t parts = p->parts;
    for (size_t part[4]; row + 4 <= end; row += 4) {
        FOR_EACH_OF_FOUR(j) part[j] = part_of_group(group_of[row + j], bits, parts);
        FOR_EACH_OF_FOUR(j) counts[part[j]]++;
    }
    for (; row < end; row++) counts[part_of_group(group_of[row], bits, parts)]++;
}

FORCE_INLINE void scatter_row(size_t w, bool has_tags, const struct partition *p, size_t *cursors,
                              uint32_t group, int64_t element) {
    const size_t kw = max_size(w, 4),
                 at = cursors[part_of_group(group, has_tags ? p->tag_bits : 0, p->parts)]++;
    store_int(kw, p->keys + at * kw, loose_key(w, true, &p->in.order, element));
    prefetch(p->keys, (ptrdiff_t)(at * kw + 2 * CACHE_LINE));
    if (has_tags) p->tags[at] = (uint16_t)group;
}

FORCE_INLINE void scatter_stretch_as(size_t w, bool has_tags, struct partition p, size_t *cursors,
                                     size_t row, size_t end) {
    for (; row + 4 <= end; row += 4) {
        uint32_t groups[4];
        int64_t elements[4];
        FOR_EACH_OF_FOUR(j)
        groups[j] = p.group_of[row + j],
        elements[j] = load_int(w, element_at(&p.values, 0, row + j));
        FOR_EACH_OF_FOUR(j) scatter_row(w, has_tags, &p, cursors, groups[j], elements[j]);
    }
    for (; row < end; row++)
        scatter_row(w, has_tags, &p, cursors, p.group_of[row],
                    load_int(w, element_at(&p.values, 0, row)));
}

/* Counts a share of the rows, or once there is room for their keys scatters it. */
static void pass_over_share(void *context, size_t worker, struct span number) {
    const struct partition *p = (const struct partition *)context;
    const struct span rows = share_of(p->q->n, p->shares, number.begin);
    size_t *cursors = p->cursors + number.begin * round_up(p->parts + 1, CACHE_LINE);
    (void)worker;
    for (size_t row = rows.begin; row < rows.end && !should_stop(p->q); row += STRETCH) {
        const size_t end = min_size(row + STRETCH, rows.end);
        if (!p->keys)
            count_stretch(p, cursors, row, end);
        else if (p->tag_bits)
            BY_WIDTH(p->in.order.width, scatter_stretch_as, true, *p, cursors, row, end);
        else
            BY_WIDTH(p->in.order.width, scatter_stretch_as, false, *p, cursors, row, end);
    }
}

/* Turns the counts into cursors, and returns the size of the largest part. */
static size_t lay_out_parts(struct partition *p) {
    size_t at = 0, largest = 0;
    for (size_t part = 0; part <= p->parts; part++) {
        p->starts[part] = at;
        for (size_t i = 0; i < p->shares; i++) {
            size_t *cursor = &p->cursors[i * round_up(p->parts + 1, CACHE_LINE) + part],
                   count = *cursor;
            *cursor = at;
            at += count;
        }
        if (part < p->parts) largest = max_size(largest, at - p->starts[part]), at += RECORD_SLACK;
    }
    return largest;
}

FORCE_INLINE size_t size_of_part(const struct partition *p, size_t part) {
    return p->starts[part + 1] - RECORD_SLACK - p->starts[part];
}

FORCE_INLINE size_t groups_in_part(const struct partition *p, size_t part) {
    return min_size(p->groups - (part << p->tag_bits), (size_t)1 << p->tag_bits);
}

/* Writes how many rows each group of a part has. */
static void count_tags(const struct partition *p, size_t part, size_t *counts) {
    const uint16_t *const tags = p->tags + p->starts[part];
    const size_t size = size_of_part(p, part), low = (size_t)low_bits(p->tag_bits);
    size_t i = 0;
    memset(counts, 0, groups_in_part(p, part) * sizeof *counts);
    for (size_t tag[4]; i + 4 <= size; i += 4) {
        FOR_EACH_OF_FOUR(j) tag[j] = tags[i + j] & low;
        FOR_EACH_OF_FOUR(j) counts[tag[j]]++;
    }
    for (; i < size; i++) counts[tags[i] & low]++;
}

FORCE_INLINE void sort_by_tags_as(size_t kw, const struct partition *p, size_t part,
                                  size_t *cursors, char *to) {
    const uint16_t *const tags = p->tags + p->starts[part];
    const char *const keys = p->keys + p->starts[part] * kw;
    const size_t size = size_of_part(p, part), low = (size_t)low_bits(p->tag_bits);
    size_t i = 0;
    for (size_t at[4]; i + 4 <= size; i += 4) {
        int64_t key[4];
        prefetch(keys + i * kw, SORT_AHEAD);
        FOR_EACH_OF_FOUR(j) at[j] = tags[i + j] & low, key[j] = load_int(kw, keys + (i + j) * kw);
        FOR_EACH_OF_FOUR(j) at[j] = cursors[at[j]]++;
        FOR_EACH_OF_FOUR(j) store_int(kw, to + at[j] * kw, key[j]);
    }
    for (; i < size; i++) memcpy(to + cursors[tags[i] & low]++ * kw, keys + i * kw, kw);
}

static void answer_part(void *context, size_t worker, struct span number) {
    struct partition *p = (struct partition *)context;
    const size_t part = number.begin, kw = p->in.order.key_width;
    size_t *const bounds = p->scratches[worker].bounds, filled = size_of_part(p, part) > 0;
    char *const keys = p->keys + p->starts[part] * kw;
    char *const other =
        p->sorted + (p->sorted_pitch ? worker * p->sorted_pitch : p->starts[part]) * kw;
    struct key_runs runs = {keys, other, bounds, groups_in_part(p, part)};
    bounds[0] = 0, bounds[1] = size_of_part(p, part);
    if (p->tag_bits) {
        TRACE(rank_turn, RANK_TURN_PARTS_OF_GROUPS);
        count_tags(p, part, bounds + 1);
        filled = 0;
        for (size_t i = 1, at = 0; i <= runs.count; i++) {
            const size_t count = bounds[i];
            bounds[i] = at, at += count, filled += count > 0;
        }
        BY_KEY_WIDTH(kw, sort_by_tags_as, p, part, bounds + 1, other);
        runs.keys = other, runs.spare = keys;
    }
    fetch_add(&p->filled, filled);
    answer_runs(&p->in, &p->scratches[worker].runs, runs, part << p->tag_bits);
}

/* Introselect counts in 32 bits. */
static bool has_giant_group(const struct partition *p) {
    const uint64_t most = (uint64_t)1 << 31;
    for (size_t part = 0; part < p->parts; part++) {
        if (size_of_part(p, part) <= most) continue;
        if (!p->tag_bits) return true;
        count_tags(p, part, p->scratches->bounds);
        for (size_t i = 0; i < groups_in_part(p, part); i++)
            if (p->scratches->bounds[i] > most) return true;
    }
    return false;
}

static void carve_parts(struct arena *arena, struct partition *p, size_t workers) {
    p->scratches = (struct part_scratch *)carve(arena, workers, sizeof *p->scratches);
    for (size_t i = 0; i < workers; i++) {
        struct part_scratch unused, *s = p->scratches ? &p->scratches[i] : &unused;
        carve_runs(arena, &p->in, &s->runs);
        s->bounds = (size_t *)carve(arena, groups_in_part(p, 0) + 1, sizeof *s->bounds);
    }
}

static void take_part_scratches(struct partition *p, size_t workers) {
    struct arena arena = {0};
    carve_parts(&arena, p, workers);
    const size_t size = measured_size(&arena);
    char *block = (char *)take(p->q, size, 1);
    if (!block) return;
    arena = (struct arena){block + (0 - (uintptr_t)block) % CACHE_LINE, 0, size - CACHE_LINE, NULL};
    carve_parts(&arena, p, workers);
}

/* For a partition that has its query, its inquiry but for the plan, its values and its groups. */
static ctopk_status answer_groups(struct partition *p) {
    struct query *q = p->q;
    const size_t kw = p->in.order.key_width;
    if (!p->groups || q->status != CTOPK_OK) return q->status;
    p->in.plan = plan_runs(q->kernels, kw, p->in.question.count, q->n);
    p->tag_bits = plan_parts(q->n, p->groups);
    p->parts = ((p->groups - 1) >> p->tag_bits) + 1;
    p->shares = workers_for(q, q->n, SCATTER_WORK);
    const size_t workers = min_size(workers_for(q, q->n + p->groups, SCATTER_WORK), p->parts);
    const uint64_t cursors = (uint64_t)p->shares * round_up(p->parts + 1, CACHE_LINE);
    const uint64_t room = q->n + (uint64_t)p->parts * RECORD_SLACK;
    p->cursors = (size_t *)take(q, cursors, sizeof *p->cursors);
    p->starts = (size_t *)take(q, p->parts + 1, sizeof *p->starts);
    p->tags = (uint16_t *)take(q, p->tag_bits ? room : 0, 2);
    char *const keys = (char *)take(q, room, kw);
    take_part_scratches(p, workers);
    if (q->is_measuring) take(q, room, kw);
    if (q->is_measuring || q->status != CTOPK_OK) return q->status;
    memset(p->cursors, 0, (size_t)cursors * sizeof *p->cursors);
    CHECK(share(q, p->shares, p->shares, 1, pass_over_share, p));
    p->sorted_pitch = round_up(lay_out_parts(p) + RECORD_SLACK, CACHE_LINE);
    if ((uint64_t)p->sorted_pitch * workers > room) p->sorted_pitch = 0;
    p->sorted = (char *)take(q, p->sorted_pitch ? p->sorted_pitch * workers : room, kw);
    p->keys = keys;
    CHECK(share(q, p->shares, p->shares, 1, pass_over_share, p));
    if (has_giant_group(p)) return CTOPK_ERROR_OVERFLOW;
    return share(q, workers, p->parts, 1, answer_part, p);
}

/* Checks the values, the options and the count, and starts a partition from them. */
static ctopk_status read_partition(struct partition *p, struct job *job, const ctopk_array *x,
                                   size_t count, const ctopk_mask *mask,
                                   const ctopk_options *options) {
#if defined(CTOPK_NO_QUANTILES) || defined(CTOPK_NO_GROUPS)
    return CTOPK_ERROR_LEFT_OUT;
#endif
    CHECK(begin_job(job, x, options, FRACTION_FLAGS));
    CHECK(read_mask(job, mask));
    if (x->ndim != 1) return CTOPK_ERROR_SHAPE;
    CHECK(read_operands(job, x, 0, 0, &no_output));
    *p = (struct partition){
        .in = {.kernels = job->kernels, .question.count = count, .order = job->order},
        .values = job->whole.view[SOURCE]};
    CHECK(pose_question(&p->in.question, job, x->dtype));
    make_order(&p->in.question.order, job->order.key_width == 8 ? CTOPK_I64 : CTOPK_I32, false,
               false);
    return count ? CTOPK_OK : CTOPK_ERROR_FRACTION;
}

/* Takes a checked copy of the fractions, and the receiver. */
static void open_partition(struct partition *p, struct query *q, const double *fractions,
                           struct neighbour_arrays *to) {
    const size_t count = p->in.question.count;
    double *copy = (double *)take(q, count, sizeof *copy);
    p->q = q;
    p->in.question.fractions = copy;
    if (!copy) return;
    p->in.receiver = receiver_of(to, p->in.question.method, p->groups);
    if (p->groups && !(fractions && p->in.receiver)) note_status(q, CTOPK_ERROR_NULL);
    note_status(q, copy_fractions(fractions, fractions ? count : 0, copy));
}

#endif
