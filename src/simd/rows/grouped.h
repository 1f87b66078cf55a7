/* A query in groups. Heaps, or else buckets, find each group's first k rows by their first digit,
 * with all that tie with the k-th. The ties are then ranked, and the groups cut back. */
#ifndef CTOPK_ROWS_GROUPED_H
#define CTOPK_ROWS_GROUPED_H

#include "../groups/buckets.h"
#include "heaps.h"

/* Whether the first digit leaves anything to decide. */
FORCE_INLINE bool ranks_ties(const struct query *q) {
    return q->key_count > 1 || !q->keys->is_exact;
}

struct first_digits {
    const struct key *key;
    int64_t *digits;
};

static void read_first_digits(void *context, size_t worker, struct span part) {
    const struct first_digits *f = (const struct first_digits *)context;
    (void)worker;
    for (size_t i = part.begin; i < part.end; i += ROW_BLOCK)
        read_digits(f->key, 0, (struct rows){NULL, i, min_size(part.end - i, ROW_BLOCK)},
                    f->digits + i);
}

/* Most rows are results here, or tie with one, so this alone copies the columns. */
static ctopk_status fill_buckets(struct query *q, struct grouping *grouping) {
    const struct numbering all = number_rows(q, grouping);
    const struct first_digits first = {q->keys, (int64_t *)take(q, q->n, 8)};
    const bool with_ties = (q->keeps_ties || ranks_ties(q)) && q->k < q->n;
    const size_t room = with_ties ? q->n : min_size(multiply_sizes(grouping->count, q->k), q->n);
    q->groups = grouping->count;
    q->offsets = (int64_t *)take(q, (uint64_t)q->groups + 1, 8);
    q->rows = (int64_t *)take(q, room, 8);
    const ctopk_array x = {first.digits, CTOPK_I64, 1, &q->n, NULL};
    const ctopk_array codes = {all.groups, CTOPK_U32, 1, &q->n, NULL};
    const ctopk_mask mask = {.where = all.competes};
    const ctopk_output out = {NULL, q->rows, NULL, NULL};
    ctopk_options options = q->options;
    struct group_call call;
    options.flags = CTOPK_SMALLEST | (with_ties ? CTOPK_KEEP_TIES : 0);
    CHECK(read_groups(&call, &x, q->groups, q->k, &mask, &out, room, &options));
    if (!allocates(q)) {
        CHECK(measure_buckets(&call, &options.workspace_size));
        options.workspace = take(q, options.workspace_size, 1);
        if (!options.workspace) return q->status;
        CHECK(read_groups(&call, &x, q->groups, q->k, &mask, &out, room, &options));
    }
    CHECK(share(q, workers_for(q, q->n, COPY_WORK), q->n, STRETCH, read_first_digits,
                (void *)(uintptr_t)&first));
    CHECK(read_codes(&call.groups, &codes));
    note_status(q, run_bucket_call(&call, q->offsets));
    give_back(q, all.groups);
    give_back(q, first.digits);
    return q->status;
}

static void mark_first_digits(void *context, size_t worker, struct span part) {
    const struct row_sort *r = (const struct row_sort *)context;
    int64_t digits[ROW_BLOCK + 1];
    (void)worker;
    for (size_t i = part.begin; i < part.end; i += ROW_BLOCK) {
        const struct rows rows = {r->rows + i, 0, min_size(part.end - i, ROW_BLOCK)};
        digits[0] = digit_of(r->key, 0, (size_t)r->rows[i - (i > 0)]);
        read_digits(r->key, 0, rows, digits + 1);
        mark_digits(r->key, 0, digits + 1, rows.count, r->marks + i);
    }
}

static ctopk_status break_ties(struct query *q, size_t count) {
    struct row_sort r = {.q = q, .key = q->keys, .rows = q->rows, .count = count};
    open_ranking(&r, q->key_count, q->k, q->keeps_ties);
    if (q->is_measuring || !count) return q->status;
    CHECK(share(q, r.workers, count, STRETCH / 4, mark_first_digits, &r));
    for (size_t i = 0; i < q->groups && (size_t)q->offsets[i] < count; i++)
        r.marks[q->offsets[i]] = APART;
    CHECK(rank_runs(&r, 1));
    for (size_t group = 0, begin = 0, kept = 0; group < q->groups; group++) {
        const size_t end = (size_t)q->offsets[group + 1], last = end_of_results(&r, begin, end);
        if (kept == begin) kept = begin = last;
        while (begin < last) q->rows[kept++] = q->rows[begin++];
        q->offsets[group + 1] = (int64_t)kept;
        begin = end;
    }
    return CTOPK_OK;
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
    if (!ranks_ties(q)) return CTOPK_OK;
    return break_ties(q, q->is_measuring ? count : (size_t)q->offsets[q->groups]);
}

#endif
