/* Where most rows are results, the library's own selections take the first digits of all rows as an
 * array. Like the heaps, they leave the first k of each group with all that tie with the k-th. The
 * ties are then ranked, and the groups cut back. */
#ifndef CTOPK_ROWS_FIRST_DIGITS_H
#define CTOPK_ROWS_FIRST_DIGITS_H

#include "ranking.h"

/* Whether the first digit leaves anything to decide. */
FORCE_INLINE bool ranks_ties(const struct query *q) {
    return q->key_count > 1 || !q->keys->is_exact;
}

/* The first key itself if it is an array, or else a copy of its digits. */
struct digit_array {
    struct query *q;
    ctopk_array x;
    char *copy;
    ctopk_options options; /* for a selection in it */
};

static struct digit_array take_digit_array(struct query *q) {
    const struct key *key = q->keys;
    const struct column *column = &key->column;
    const bool are_numbers = column->kind == &numbers_kind;
    const bool with_ties = (q->keeps_ties || ranks_ties(q)) && q->k < q->n;
    struct digit_array a = {q, {NULL, CTOPK_I64, 1, &q->n, NULL}, NULL, q->options};
    a.options.flags = with_ties ? CTOPK_KEEP_TIES : 0;
    if (are_numbers && column->count == 1 && !column->has_nulls && !column->table) {
        a.x =
            (ctopk_array){column->chunks->items, column->format, 1, &q->n, &column->chunks->stride};
        a.options.flags |=
            (key->largest ? 0 : CTOPK_SMALLEST) | (key->nan_is_last ? CTOPK_NAN_LAST : 0);
        return a;
    }
    /* In four bytes, a null's digit becomes the greatest, if no number has that. */
    const bool may_clash = key->order.width == 4 && column->has_nulls && !key->nan_is_last;
    if (WIDTHS & 4 && are_numbers && key->order.width <= 4 && !may_clash) a.x.dtype = CTOPK_I32;
    a.x.data = a.copy = (char *)take(q, q->n, dtype_traits[a.x.dtype].width);
    a.options.flags |= CTOPK_SMALLEST;
    return a;
}

static void copy_first_digits(void *context, size_t worker, struct span part) {
    const struct digit_array *a = (const struct digit_array *)context;
    int64_t digits[ROW_BLOCK];
    (void)worker;
    for (size_t first = part.begin; first < part.end; first += ROW_BLOCK) {
        const struct rows rows = {NULL, first, min_size(part.end - first, ROW_BLOCK)};
        const bool is_wide = a->x.dtype == CTOPK_I64;
        read_digits(a->q->keys, 0, rows, is_wide ? (int64_t *)(void *)a->copy + first : digits);
        int32_t *narrow = (int32_t *)(void *)a->copy + first;
        for (size_t i = 0; !is_wide && i < rows.count; i++)
            narrow[i] = (int32_t)(digits[i] < INT32_MAX ? digits[i] : INT32_MAX);
    }
}

static ctopk_status fill_digit_array(struct digit_array *a) {
    const size_t count = a->copy ? a->q->n : 0;
    return share(a->q, workers_for(a->q, count, COPY_WORK), count, STRETCH, copy_first_digits, a);
}

/* Takes the query's results, for what a selection in a digit array gives. */
static ctopk_output take_results(const struct digit_array *a, size_t groups, size_t *room) {
    struct query *q = a->q;
    *room =
        a->options.flags & CTOPK_KEEP_TIES ? q->n : min_size(multiply_sizes(groups, q->k), q->n);
    q->groups = groups;
    q->offsets = (int64_t *)take(q, (uint64_t)groups + 1, 8);
    q->rows = (int64_t *)take(q, *room, 8);
    return (ctopk_output){NULL, q->rows, NULL, NULL};
}

/* In one group the digits rise, so those at a block's ends may tell all, and spare reads at random.
 */
static void mark_first_digits(void *context, size_t worker, struct span part) {
    const struct row_sort *r = (const struct row_sort *)context;
    const struct key *key = r->key;
    const bool marks_only_nulls =
        !r->keeps_ties && key == r->last_key && key->column.kind == &numbers_kind;
    int64_t digits[ROW_BLOCK + 1];
    (void)worker;
    for (size_t i = part.begin; i < part.end; i += ROW_BLOCK) {
        const struct rows rows = {r->rows + i, 0, min_size(part.end - i, ROW_BLOCK)};
        const int64_t last = digit_of(key, 0, row_at(rows, rows.count - 1));
        digits[0] = digit_of(key, 0, (size_t)r->rows[i - (i > 0)]);
        if (r->q->groups == 1 && marks_only_nulls && last != INT64_MAX) {
            memset(r->marks + i, APART, rows.count);
        } else if (r->q->groups == 1 && digits[0] == last) {
            memset(r->marks + i, goes_on(key, 0, last) ? GOING : TIED, rows.count);
        } else {
            read_digits(key, 0, rows, digits + 1);
            mark_digits(key, 0, digits + 1, rows.count, r->marks + i);
        }
    }
}

/* Finishes the query's results. A measurement takes them to be `most` rows. */
static ctopk_status break_ties(struct query *q, size_t most) {
    if (q->status != CTOPK_OK || !ranks_ties(q)) return q->status;
    const size_t count = q->is_measuring ? most : (size_t)q->offsets[q->groups];
    struct row_sort r = {.q = q, .key = q->keys, .rows = q->rows, .count = count};
    open_ranking(&r, q->key_count, q->k, q->keeps_ties);
    if (q->is_measuring || !count) return q->status;
    CHECK(share(q, r.workers, count, SHORT_STRETCH, mark_first_digits, &r));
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

/* A query without groups, in which all rows compete. */
static ctopk_status select_in_all(struct query *q) {
    struct digit_array a = take_digit_array(q);
    const int64_t bounds[2] = {0, (int64_t)q->n};
    size_t room;
    const ctopk_output out = take_results(&a, 1, &room);
    struct segment_call call;
    CHECK(read_segments(&call, &a.x, bounds, 1, q->k, NULL, &out, room, &a.options, RAGGED_FLAGS));
    if (!allocates(q)) lend_workspace(q, &call.job.options, segment_call_scratch(&call));
    if (!q->is_measuring && fill_digit_array(&a) == CTOPK_OK)
        note_status(q, run_segment_call(&call, q->offsets));
    give_back(q, a.copy);
    return break_ties(q, room);
}

#endif
