/* Turns the filled heaps of rows/heaps.h, and their ties, into a query's results. */
#ifndef CTOPK_ROWS_HEAP_RESULTS_H
#define CTOPK_ROWS_HEAP_RESULTS_H

#include "heap_offers.h"
#include "ranking.h"

/* Puts the rows of each heap in order, best first, and counts them. */
static void settle_heaps(void *context, size_t worker, struct span part) {
    const struct heaps *h = (const struct heaps *)context;
    const struct watch watch = {&h->q->options, &h->q->stops};
    (void)worker;
    for (size_t group = part.begin, k = h->q->k; group < part.end; group++) {
        const struct records heap = heap_of(h->heaps, k, group);
        size_t count = 0;
        if (k > SLIDE_MOST)
            heap_sort_as(8, heap, &watch);
        else
            reverse_indices(heap.indices, k);
        for (size_t i = 0; i < k; i++) count += heap.indices[i] != NO_ROW;
        h->q->offsets[group + 1] = (int64_t)count;
    }
}

/* Each threshold then becomes the place for the group's first tie. */
static void copy_heaps(void *context, size_t worker, struct span part) {
    const struct heaps *h = (const struct heaps *)context;
    const struct query *q = h->q;
    (void)worker;
    for (size_t group = part.begin, k = q->k; group < part.end; group++) {
        const uint32_t *from = heap_of(h->heaps, k, group).indices;
        const int64_t begin = q->offsets[group];
        const size_t count = min_size((size_t)(q->offsets[group + 1] - begin), k);
        for (size_t i = 0; i < count; i++) q->rows[(size_t)begin + i] = from[i];
        h->thresholds[group + 1] = begin + (int64_t)count;
    }
}

static void open_tie_sort(struct heaps *h, size_t count) {
    h->tie_words = (int64_t *)take(h->q, 2 * (uint64_t)count, 8);
    h->tie_options = take_sort_options(h->q, count, count, h->q->workers);
}

/* A heap has the first of the rows that tie with its threshold. The others follow it in order. */
static void append_ties(struct heaps *h, size_t count) {
    struct query *q = h->q;
    const int64_t bounds[2] = {0, (int64_t)count};
    int64_t ends[2];
    const size_t most = allocates(q) ? count : min_size(most_ties(h), q->n);
    open_tie_sort(h, most);
    if (q->status != CTOPK_OK) return;
    TRACE(shortcut, SHORTCUT_TIES_SET_ASIDE);
    int64_t *rows = h->tie_words, *order = rows + count;
    for (size_t i = 0; i < count; i++) rows[i] = h->ties[i].row;
    if (!select_digits(q, rows, bounds, 1, most, most, order, ends, h->tie_options))
        note_status(q, should_stop(q) ? CTOPK_ERROR_CANCELLED : CTOPK_ERROR_MEMORY);
    for (size_t i = 0; q->status == CTOPK_OK && i < count; i++)
        q->rows[h->thresholds[h->ties[order[i]].group + 1]++] = rows[order[i]];
}

/* Advances a group's cursor for each row that ties with the last of its settled heap, and comes
 * after it. Unless `to` is NULL, the row is written there. */
NO_INLINE void seek_ties(const struct heaps *h, int64_t *cursors, int64_t *to) {
    struct query *q = h->q;
    int64_t digits[ROW_BLOCK], competes[ROW_BLOCK];
    uint32_t groups[ROW_BLOCK];
    uint8_t verdicts[ROW_BLOCK];
    for (size_t first = 0;
         first < q->n && q->status == CTOPK_OK && (first % STRETCH || !should_stop(q));) {
        const struct rows rows = {NULL, first, min_size(q->n - first, ROW_BLOCK)};
        read_digits(q->keys, 0, rows, digits);
        h->grouping->find(h->grouping, 0, rows, groups);
        find_competitors(q, rows, competes);
        for (size_t i = 0; i < rows.count; i++) verdicts[i] = competes[i] & 1;
        add_missing(q, h->grouping, rows, verdicts, groups);
        for (size_t i = 0; i < rows.count; i++, first++) {
            const size_t g = groups[i];
            if (!competes[i] || g >= h->count || digits[i] != h->thresholds[g + 1]) continue;
            if (first <= heap_of(h->heaps, q->k, g).indices[q->k - 1]) continue;
            if (to && cursors[g] < q->offsets[g + 1]) to[cursors[g]] = (int64_t)first;
            cursors[g]++;
        }
    }
    if (counter_is_set(&q->stops)) note_status(q, CTOPK_ERROR_CANCELLED);
}

static void place_sought_ties(const struct heaps *h) {
    struct query *q = h->q;
    int64_t *cursors = (int64_t *)take(q, h->count, 8);
    if (q->status != CTOPK_OK) return;
    /* Should the input change meanwhile, every place still has a row. */
    memset(q->rows, 0, (size_t)q->offsets[h->count] * 8);
    for (size_t g = 0; g < h->count; g++) cursors[g] = q->offsets[g] + (int64_t)q->k;
    seek_ties(h, cursors, q->rows);
    give_back(q, cursors);
}

/* Gives the query each group's first k rows by their first digit, and the ties that were kept. */
static ctopk_status empty_heaps(struct heaps *h) {
    struct query *q = h->q;
    const size_t ties = drop_stale_ties(h);
    const size_t workers = workers_for(q, h->count * q->k, FILTER_WORK);
    q->groups = h->count;
    q->offsets = (int64_t *)take(q, (uint64_t)h->count + 1, 8);
    CHECK(share(q, workers, h->count, heaps_in_part(q), settle_heaps, h));
    for (size_t i = 0; i < ties; i++) q->offsets[h->ties[i].group + 1]++;
    if (h->seeks_ties) seek_ties(h, q->offsets + 1, NULL);
    q->offsets[0] = 0;
    for (size_t i = 0; i < h->count; i++) /* if the input changes, a row may count twice */
        q->offsets[i + 1] = (int64_t)min_size((size_t)(q->offsets[i + 1] + q->offsets[i]), q->n);
    q->rows = (int64_t *)take(q, (uint64_t)q->offsets[h->count], 8);
    if (h->seeks_ties) place_sought_ties(h);
    CHECK(share(q, workers, h->count, heaps_in_part(q), copy_heaps, h));
    if (ties) append_ties(h, ties);
    return q->status;
}

/* Takes what the functions above may, and returns the most rows that they leave. */
static size_t measure_heaps(struct heaps *h) {
    struct query *q = h->q;
    const size_t ties = sets_ties_aside(h) ? most_ties(h) : 0;
    const size_t rows = min_size(h->grouping->count * q->k + ties, q->n);
    take(q, (uint64_t)h->grouping->count + 1, 8);
    take(q, rows, 8);
    take(q, ties, sizeof *h->ties);
    if (ties) open_tie_sort(h, min_size(ties, q->n));
    return rows;
}

static void close_heaps(struct heaps *h) {
    give_back(h->q, h->thresholds);
    give_back(h->q, h->ties);
    give_back(h->q, h->tie_words);
}

#endif
