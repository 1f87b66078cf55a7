/* Segments whose results go straight to the outputs, or else by way of lists of candidates. */
#ifndef CTOPK_GROUPS_SEGMENT_LISTS_H
#define CTOPK_GROUPS_SEGMENT_LISTS_H

#include "candidates.h"
#include "segment_jobs.h"

struct segment_lists {
    bool used; /* else the results go straight to the outputs */
    int64_t *places, *entries;
    size_t *counts;     /* of the results, and then their offsets */
    size_t index_width; /* if not zero, each element is followed by the index to report for it */
    struct arena arena; /* for run_segments() */
};

/* Points the job at the lists or at the outputs, and measures or takes the scratch. */
static void carve_segments(struct arena *arena, struct job *job, const struct results *results,
                           struct segments *s, struct segment_lists *lists) {
    struct view values = results->values, indices = results->indices;
    s->relative = lists->used;
    s->capacity = results->capacity;
    s->places = results->offsets;
    if (lists->used) {
        job->sorted = true;
        s->capacity = min_size(multiply_sizes(s->count, s->k), s->length);
        s->places = lists->places = (int64_t *)carve(arena, capped(s->count) + 1, 8);
        lists->counts = (size_t *)carve(arena, capped(s->count) + 1, sizeof(size_t));
        lists->entries = (int64_t *)carve(arena, capped(s->capacity), 8);
        values.at = NULL;
        indices.at = (char *)lists->entries;
        indices.along = 8;
    }
    job->whole.view[VALUES] = values;
    job->whole.view[INDICES] = indices;
    const struct arena rest = {.size = segments_scratch(job, s)};
    lists->arena = rest;
    lists->arena.base = (char *)carve(arena, capped(rest.size), 1);
}

FORCE_INLINE struct candidates list_of(const struct segments *s, const struct segment_lists *lists,
                                       size_t i) {
    const struct span in = segment_at(s, i), at = read_span(8, s->places, i, i + 1, s->capacity);
    const struct candidates list = {(const char *)(lists->entries + at.begin), 8,
                                    in.end > in.begin ? at.end - at.begin : 0, in.begin,
                                    in.end - in.begin};
    return list;
}

FORCE_INLINE size_t next_equal_as(size_t w, const struct order *o, struct view x, int64_t key,
                                  size_t i, size_t end) {
    while (i < end && read_key_as(w, o, element_at(&x, 0, i)) != key) i++;
    return i;
}

/* The next competitor that equals the element at `last`, or `end`. */
static size_t next_tie(struct results *results, size_t last, size_t end) {
    const struct order *o = &results->job->order;
    const struct view *x = &results->job->whole.view[SOURCE],
                      *mask = &results->job->whole.view[MASK];
    const int64_t key = read_key(o, element_at(x, 0, last));
    for (size_t i = last + 1; i < end && !stops_at(results, i - 1);) {
        const size_t poll = min_size((i | (POLL_STEPS - 1)) + 1, end);
        i = BY_WIDTH(o->width, next_equal_as, o, *x, key, i, poll);
        if (i == poll) continue;
        if (!mask->at || *element_at(mask, 0, i)) return i;
        i++;
    }
    return end;
}

static void count_segment_results(struct results *results, const struct segments *s,
                                  const struct segment_lists *lists) {
    for (size_t i = 0; i < s->count && !stops_at(results, i) && !stop_status(results); i++) {
        const struct candidates list = list_of(s, lists, i);
        const size_t end = list.begin + list.n;
        size_t count = count_listed(results, &list);
        if (count > results->k)
            for (size_t at = listed(&list, results->k); (at = next_tie(results, at, end)) < end;)
                count++;
        lists->counts[i] = count;
    }
}

static void write_segment_results(struct results *results, const struct segments *s,
                                  const struct segment_lists *lists) {
    const struct view x = results->job->whole.view[SOURCE];
    const size_t w = results->job->order.width, index_width = lists->index_width;
    for (size_t i = 0; i < s->count && !stop_status(results); i++) {
        const struct candidates list = list_of(s, lists, i);
        const size_t first = lists->counts[i], count = lists->counts[i + 1] - first;
        for (size_t rank = 0, at = 0; rank < count; rank++) {
            if (stops_at(results, first + rank)) return;
            /* If the input has changed, the ties may run out early. */
            at = rank < list.count
                     ? listed(&list, rank)
                     : min_size(next_tie(results, at, list.begin + list.n), s->length - 1);
            const char *element = element_at(&x, 0, at);
            copy_result(results, first + rank, element,
                        index_width ? BY_INDEX_WIDTH(index_width, load_int, element + w)
                                    : (int64_t)at);
        }
    }
}

/* Turns the first `count` indices from positions into what follows the elements there. */
static void report_indices(struct results *results, const struct segments *s, size_t index_width,
                           size_t count) {
    const struct view x = results->job->whole.view[SOURCE], indices = results->indices;
    const size_t w = results->job->order.width, last = s->length - 1;
    for (size_t i = 0; i < count && !stops_at(results, i); i++) {
        char *index = element_at(&indices, 0, i);
        const char *element = element_at(&x, 0, min_size((size_t)load_int(8, index), last));
        store_int(8, index, BY_INDEX_WIDTH(index_width, load_int, element + w));
    }
}

static bool lacks_capacity(const struct results *results, const struct segments *s) {
    return has_outputs(results) &&
           min_size(multiply_sizes(s->count, s->k), s->length) > results->capacity &&
           count_places(s, NULL) > results->capacity;
}

/* The caller has ruled out lacks_capacity(), unless there are lists. */
static ctopk_status select_in_segments(struct job *job, struct results *results, struct segments *s,
                                       struct segment_lists *lists) {
    if (!lists->used) {
        const size_t total = count_places(s, results->offsets);
        if (has_outputs(results)) CHECK(run_segments(job, s, &lists->arena));
        if (lists->index_width && results->indices.at)
            report_indices(results, s, lists->index_width, total);
        return stop_status(results);
    }
    count_places(s, lists->places);
    CHECK(run_segments(job, s, &lists->arena));
    count_segment_results(results, s, lists);
    CHECK(publish_offsets(results, lists->counts, s->count));
    if (has_outputs(results)) write_segment_results(results, s, lists);
    return stop_status(results);
}

#endif
