/* A query in groups. Heaps, or else buckets, find the first k rows of each by their first digit. */
#ifndef CTOPK_ROWS_GROUPED_H
#define CTOPK_ROWS_GROUPED_H

#include "../groups/buckets.h"
#include "first_digits.h"
#include "heap_results.h"

/* Most rows are results here, or tie with one, so this copies the columns. */
static ctopk_status fill_buckets(struct query *q, struct grouping *grouping) {
    const struct numbering all = number_rows(q, grouping);
    struct digit_array a = take_digit_array(q);
    size_t room, size;
    const ctopk_output out = take_results(&a, grouping->count, &room);
    const ctopk_array codes = {all.groups, CTOPK_U32, 1, &q->n, NULL};
    const ctopk_mask mask = {.where = all.competes};
    struct group_call call;
    CHECK(read_groups(&call, &a.x, q->groups, q->k, &mask, &out, room, &a.options));
    if (!allocates(q)) {
        CHECK(measure_buckets(&call, &size));
        lend_workspace(q, &a.options, size);
        if (!a.options.workspace) return q->status;
        CHECK(read_groups(&call, &a.x, q->groups, q->k, &mask, &out, room, &a.options));
    }
    CHECK(fill_digit_array(&a));
    CHECK(read_codes(&call.groups, &codes));
    note_status(q, run_bucket_call(&call, q->offsets));
    give_back(q, all.groups);
    give_back(q, a.copy);
    return q->status;
}

/* The groups come in the order of their numbers. A workspace needs groups that are all known. */
static ctopk_status run_in_groups(struct query *q, struct grouping *grouping) {
    const size_t most = most_heaps(&q->options, q->n, q->k);
    size_t count = q->n;
    bool is_filled = false;
    if (most && grouping->count <= most) {
        struct heaps h;
        open_heaps(&h, q, grouping);
        if (q->is_measuring) {
            count = measure_heaps(&h);
            is_filled = !sets_ties_aside(&h) || most_ties(&h) >= q->n;
        } else if ((is_filled = fill_heaps(&h, most))) {
            TRACE(shortcut, SHORTCUT_GROUP_HEAPS);
            empty_heaps(&h);
        } else {
            TRACE(shortcut, SHORTCUT_HEAPS_GIVEN_UP);
        }
        close_heaps(&h);
    }
    if (q->status != CTOPK_OK) return q->status;
    if (!is_filled) {
        CHECK(fill_buckets(q, grouping));
        count = q->n;
    }
    return break_ties(q, count);
}

#endif
