#include "scene.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static lane dense_lane(const buffer *b, size_t width) {
    return (lane){b->bytes, (ptrdiff_t)width, width};
}

static void fill_input(scene *s, rng *r) {
    const job *j = s->job;
    /* Either all lanes are alike, or neighbours differ in range and sometimes in pattern. */
    size_t variety = rng_below(r, 8);
    rng first = *r;
    for (size_t i = 0; i < s->lanes; i++) {
        pattern p = variety == 1 ? (pattern)rng_below(r, PATTERNS) : j->pattern;
        if (variety == 0) *r = first;
        pattern_fill(tensor_lane(&s->x, s->axis, i), s->n, format_of(j->dtype), p, r);
    }
    if (j->literal)
        memcpy(s->x.memory.bytes, j->literal, smaller(j->literal_size, s->x.memory.size));
}

/* The best of a lane in order, for the caller to free. */
static entry *ranking(const scene *s, size_t number) {
    entry *entries = allocate(s->n, sizeof *entries);
    lane x = tensor_lane(&s->x, s->axis, number);
    for (size_t i = 0; i < s->n; i++) entries[i] = (entry){lane_get(x, i), (int64_t)i};
    oracle_sort(entries, s->n, format_of(s->job->dtype), !(s->job->flags & CTOPK_SMALLEST),
                s->job->flags & CTOPK_NAN_LAST);
    return entries;
}

/* Hiding just the best misleads any threshold that ignores the mask. */
static void hide_best(const scene *s, size_t number, rng *r) {
    entry *best = ranking(s, number);
    lane where = tensor_lane(&s->where, s->axis, number);
    for (size_t i = 0, hidden = rng_scale(r, s->n); i < s->n; i++)
        lane_set(where, (size_t)best[i].index, i >= hidden);
    free(best);
}

static void build_where(scene *s, rng *r) {
    const job *j = s->job;
    s->where = tensor_new(1, j->ndim, j->shape, j->where, j->place, r);
    /* Either all lanes have the same share of holes, or each has its own style. */
    size_t variety = rng_below(r, 4), distance = 1 + rng_scale(r, 128);
    for (size_t i = 0; s->n && i < s->lanes; i++) {
        lane where = tensor_lane(&s->where, s->axis, i);
        if (variety == 0)
            hide_best(s, i, r);
        else if (variety == 1)
            for (size_t at = 0; at < s->n; at++)
                lane_set(where, at, (rng_below(r, distance) == 0) == distance % 2);
        else
            pattern_fill_mask(where, s->n, r);
    }
    s->mask.where = s->where.data;
    s->mask.where_strides = tensor_strides(&s->where);
}

/* Unsorted and repeating, from none of a row to nearly all of it, at random or the best. */
static void build_exclude(scene *s, rng *r) {
    s->mask.exclude_dtype = rng_below(r, 2) ? CTOPK_I32 : CTOPK_I64;
    size_t width = format_of(s->mask.exclude_dtype)->width, count = 0;
    size_t most = rng_below(r, 2) ? 4 * s->n : s->n / 16 + 2;
    s->offsets = buffer_new((s->lanes + 1) * width, s->job->place);
    for (size_t i = 0; i <= s->lanes; i++) {
        if (i && s->n) count += rng_scale(r, most) - 1;
        lane_set(dense_lane(&s->offsets, width), i, count);
    }
    s->excluded = buffer_new(count * width, s->job->place);
    for (size_t i = 0; i < count; i++)
        lane_set(dense_lane(&s->excluded, width), i, rng_below(r, s->n));
    for (size_t row = 0, at = 0; s->n && s->job->seed % 4 == 0 && row < s->lanes; row++) {
        entry *best = ranking(s, row);
        for (size_t i = 0; at < lane_get(dense_lane(&s->offsets, width), row + 1); i++)
            lane_set(dense_lane(&s->excluded, width), at++, (uint64_t)best[i % s->n].index);
        free(best);
    }
    s->mask.exclude_offsets = s->offsets.bytes;
    s->mask.exclude_indices = s->excluded.bytes;
    s->mask.exclude_count = count;
}

/* Ragged, with empty ones; sometimes they leave out both ends of x. Returns the room needed. */
static size_t build_segments(scene *s, rng *r) {
    size_t margin = rng_below(r, 4) ? 0 : rng_below(r, s->n / 4 + 1), end = s->n - margin;
    size_t longest = rng_scale(r, s->n + 1) + 1, most = 2 * s->n + 2, room = 0;
    bool even = rng_below(r, 2);
    int64_t *cuts = allocate(most + 1, sizeof *cuts);
    cuts[0] = (int64_t)margin;
    for (size_t at = margin; s->segments < most && (at < end || rng_below(r, 2));) {
        size_t length = even ? rng_below(r, longest + 1) : rng_scale(r, longest + 1) - 1;
        length = smaller(length, end - at);
        room += smaller(length, s->job->k);
        cuts[++s->segments] = (int64_t)(at += length);
    }
    s->offsets = buffer_new((s->segments + 1) * sizeof *cuts, s->job->place);
    s->out_offsets = buffer_new(s->offsets.size, s->job->place);
    memcpy(s->offsets.bytes, cuts, s->offsets.size);
    free(cuts);
    return room;
}

/* Sets the flag of each element that the masks take out of the lane. */
static void mark_absent(const scene *s, size_t number, bool *absent) {
    memset(absent, 0, s->n * sizeof *absent);
    if (s->job->with_where) {
        lane where = tensor_lane(&s->where, s->axis, number);
        for (size_t i = 0; i < s->n; i++) absent[i] = lane_get(where, i) == 0;
    }
    if (s->job->with_exclude) {
        size_t width = format_of(s->mask.exclude_dtype)->width;
        lane offsets = dense_lane(&s->offsets, width), excluded = dense_lane(&s->excluded, width);
        for (uint64_t i = lane_get(offsets, number); i < lane_get(offsets, number + 1); i++)
            absent[lane_get(excluded, (size_t)i)] = true;
    }
}

/* Fills in a->entries from x[begin..end), given a->count. */
static void solve(const scene *s, answer *a, lane x, size_t begin, size_t end, const bool *absent) {
    const format *f = format_of(s->job->dtype);
    bool descending = !(s->job->flags & CTOPK_SMALLEST);
    a->entries = allocate(end - begin, sizeof *a->entries);
    size_t found = 0;
    for (size_t i = begin; i < end; i++) {
        const entry e = {lane_get(x, i), (int64_t)(s->start + i)};
        if (!absent[i] && !(s->job->flags & CTOPK_NAN_OMIT && oracle_is_nan(e, f)))
            a->entries[found++] = e;
    }
    oracle_sort(a->entries, found, f, descending, s->job->flags & CTOPK_NAN_LAST);
    a->competitors = smaller(found, a->count);
    for (size_t i = found; i < a->count; i++)
        a->entries[i] = (entry){oracle_padding(f, descending), (int64_t)s->n};
    a->least_index = (int64_t)(s->start + begin);
    a->greatest_index = (int64_t)(s->start + end) - (s->job->function != MASKED);
}

static void solve_all(scene *s) {
    bool segmented = s->job->function == SEGMENTS, *absent = allocate(s->n, sizeof *absent);
    s->answer_count = segmented ? s->segments : s->lanes;
    s->answers = allocate(s->answer_count, sizeof *s->answers);
    for (size_t i = 0, written = 0; i < s->answer_count; i++) {
        answer *a = &s->answers[i];
        size_t number = segmented ? 0 : i, begin = 0, end = s->n;
        a->values = tensor_lane(&s->values, s->axis, number);
        a->indices = tensor_lane(&s->indices, s->axis, number);
        a->room = s->values.shape[s->axis];
        if (segmented) {
            begin = (size_t)lane_get(dense_lane(&s->offsets, 8), i);
            end = (size_t)lane_get(dense_lane(&s->offsets, 8), i + 1);
            a->room = smaller(s->job->k, end - begin);
            if (a->room) {
                a->values = lane_skip(a->values, written);
                a->indices = lane_skip(a->indices, written);
            }
            written += a->room;
        } else {
            mark_absent(s, i, absent);
        }
        a->count = smaller(a->room, end - begin);
        solve(s, a, tensor_lane(&s->x, s->axis, number), begin, end, absent);
    }
    free(absent);
}

void scene_build(scene *s, const job *j) {
    rng r = {j->seed};
    *s = (scene){.job = j, .axis = (size_t)(j->axis < 0 ? j->axis + (int)j->ndim : j->axis)};
    s->n = j->shape[s->axis];
    s->lanes = 1;
    for (size_t d = 0; d < j->ndim; d++) s->lanes *= d == s->axis ? 1 : j->shape[d];
    s->x = tensor_new(format_of(j->dtype)->width, j->ndim, j->shape, j->input, j->place, &r);
    fill_input(s, &r);
    if (j->with_where) build_where(s, &r);
    if (j->with_exclude) build_exclude(s, &r);
    if (j->function == UPDATE) {
        const uint64_t starts[] = {0, 0, UINT32_MAX - s->n / 2, (uint64_t)INT64_MAX - s->n};
        s->start = starts[rng_below(&r, COUNT(starts))];
    }

    size_t shape[TENSOR_MAX_DIMS];
    memcpy(shape, j->shape, sizeof shape);
    shape[s->axis] = j->function == ARGSORT ? s->n : j->k;
    if (j->function == SEGMENTS) {
        shape[0] = build_segments(s, &r);
        shape[0] += rng_below(&r, 4) == 0;
    }
    s->values = tensor_new(s->x.width, j->ndim, shape, j->values, j->place, &r);
    s->indices = tensor_new(8, j->ndim, shape, j->indices, j->place, &r);
    solve_all(s);
}

static int by_index_then_bits(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->index != b->index) return a->index < b->index ? -1 : 1;
    return (a->bits > b->bits) - (a->bits < b->bits);
}

static void check_answer(const job *j, const answer *a, size_t number, entry *got, entry *wanted) {
    bool has_values = !j->no_values && j->function != ARGSORT, has_indices = !j->no_indices;
    for (size_t i = 0; i < a->count; i++) {
        got[i].bits = has_values ? lane_get(a->values, i) : 0;
        got[i].index = has_indices ? (int64_t)lane_get(a->indices, i) : 0;
        wanted[i].bits = has_values ? a->entries[i].bits : 0;
        wanted[i].index = has_indices ? a->entries[i].index : 0;
    }
    if (j->flags & CTOPK_UNSORTED) {
        qsort(got, a->competitors, sizeof *got, by_index_then_bits);
        qsort(wanted, a->competitors, sizeof *wanted, by_index_then_bits);
    }
    for (size_t i = 0; i < a->count; i++) {
        bool in_range = got[i].index >= a->least_index && got[i].index <= a->greatest_index;
        if (j->rewritten ? has_indices && !in_range : by_index_then_bits(&got[i], &wanted[i]) != 0)
            FAIL("lane %zu, rank %zu: got index %" PRId64 " (bits %" PRIx64 "), not %" PRId64
                 " (bits %" PRIx64 ")",
                 number, i, got[i].index, got[i].bits, wanted[i].index, wanted[i].bits);
    }
    for (size_t i = 0; i < a->room; i++) {
        if (has_values) lane_set(a->values, i, 0x0101010101010101u * POISON);
        if (has_indices) lane_set(a->indices, i, 0x0101010101010101u * POISON);
    }
}

void scene_check(scene *s) {
    size_t most = smaller(s->n, s->values.shape[s->axis]), written = 0;
    entry *entries = allocate(2 * most, sizeof *entries);
    for (size_t i = 0; i < s->answer_count; i++)
        check_answer(s->job, &s->answers[i], i, entries, entries + most);
    free(entries);
    CHECK(buffer_is_poison(&s->values.memory));
    CHECK(buffer_is_poison(&s->indices.memory));

    if (s->job->function != SEGMENTS) return;
    for (size_t i = 0; i <= s->segments; i++) {
        if (i) written += s->answers[i - 1].count;
        CHECK(lane_get(dense_lane(&s->out_offsets, 8), i) == written);
    }
    memset(s->out_offsets.bytes, POISON, s->out_offsets.size);
}

void scene_free(scene *s) {
    buffer *buffers[] = {&s->x.memory, &s->where.memory, &s->values.memory, &s->indices.memory,
                         &s->offsets,  &s->excluded,     &s->out_offsets};
    for (size_t i = 0; i < COUNT(buffers); i++) buffer_free(buffers[i]);
    for (size_t i = 0; i < s->answer_count; i++) free(s->answers[i].entries);
    free(s->answers);
}
