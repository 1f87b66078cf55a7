/* Sorts rows by their digits, the most significant first, as far as the first k of each run.
 *
 * Each place has a *mark*, which says how its row stands to the one before. Rows that are not yet
 * apart form a *run*. A step reads one digit for the rows of all runs, selects in those as in
 * segments, and marks them anew. With k = 4:
 *
 *     by day      9 | 7  7  7  7 | .  .      the rows after the k-th and its ties are dropped
 *     by score    . | 8 | 4  4 | 1           only the four that tied are read
 *     by name     . | . | a | b | .
 *
 * The selection is stable, so rows that tie on every key must come in order, and stay so. */
#ifndef CTOPK_ROWS_RANKING_H
#define CTOPK_ROWS_RANKING_H

#include "../groups/segments.h"
#include "query.h"

enum mark {
    APART, /* it begins a run */
    TIED,  /* it waits for the next key */
    GOING  /* it waits for the next digit of this key */
};

/* Some runs, and the scratch to rank them. The arrays after `begins` have them end to end. */
struct batch {
    struct row_sort *ranking;
    size_t runs, depth, room;
    int64_t *begins;         /* of the runs, among the places of the ranking */
    int64_t *offsets, *ends; /* of the runs, and of what is selected from them */
    int64_t *held, *digits;  /* their rows, and a digit of each */
    int64_t *picks;          /* the selection */
    ctopk_options options;   /* for that */
    shared_counter goes_on;
};

struct row_sort {
    struct query *q;
    const struct key *key, *last_key;
    size_t k;
    bool keeps_ties;
    int64_t *rows;
    uint8_t *marks;
    size_t count;
    size_t most;            /* the count that a workspace was measured for, or zero for all rows */
    const int64_t *through; /* NULL, or the row that each entry of `rows` stands for */
    size_t depth, workers;
    size_t *cuts;       /* for each slice, where its first run starts */
    struct span *longs; /* and the long run that it ends in, if any */
    struct batch *batches, all;
};

FORCE_INLINE bool ties_matter(const struct row_sort *r) {
    return r->keeps_ties || r->key < r->last_key || !r->key->is_exact;
}

/* ---- Selecting among digits ---- */

/* Options for a selection of k or k - 1 among up to `most` digits. They have a part of any
 * workspace. Less work may take more scratch, so only the very numbers that were measured do. */
static ctopk_options take_sort_options(struct query *q, size_t most, size_t k, size_t workers) {
    ctopk_options options = q->options;
    options.flags = CTOPK_SMALLEST;
    options.threads = (uint32_t)workers;
    if (allocates(q) || !most) return options;
    const ctopk_array x = {NULL, CTOPK_I64, 1, &most, NULL};
    struct segments worst = {
        .count = divide_up(most, 2), .k = min_size(k, most), .length = most, .longest = most};
    struct job job;
    note_status(q, begin_job(&job, &x, &options, CTOPK_SMALLEST));
    if (q->status == CTOPK_OK) note_status(q, read_operands(&job, &x, 0, 0, &no_output));
    if (q->status != CTOPK_OK) return options;
    plan_segments(&job, &worst, most);
    size_t size = segments_scratch(&job, &worst);
    worst.k = max_size(min_size(k - 1, most), 1);
    size = max_size(size, segments_scratch(&job, &worst));
    lend_workspace(q, &options, add_sizes(size, 2 * CACHE_LINE + RED_ZONE));
    return options;
}

/* The places of the least k digits of each run. A failure is reported by the next run_step(). */
static bool select_digits(struct query *q, const int64_t *digits, const int64_t *offsets,
                          size_t runs, size_t most, size_t k, int64_t *picks, int64_t *ends,
                          ctopk_options options) {
    const size_t count = (size_t)offsets[runs];
    const ctopk_array x = {digits, CTOPK_I64, 1, &count, NULL};
    const ctopk_output out = {NULL, picks, NULL, NULL};
    struct segment_call call;
    struct segments *s = &call.segments;
    ctopk_status status =
        read_segments(&call, &x, offsets, runs, k, NULL, &out, count, &options, CTOPK_SMALLEST);
    if (status == CTOPK_OK) status = run_segment_call(&call, ends);
    if (status == CTOPK_ERROR_WORKSPACE) { /* it is sure to be enough for the worst, alone */
        s->k = min_size(k, most), s->longest = s->longest_whole = most, s->workers = 1;
        status = run_segment_call(&call, ends);
    }
    if (status == CTOPK_OK) return true;
    fetch_increment(status == CTOPK_ERROR_CANCELLED ? &q->stops : &q->short_sorts);
    return false;
}

/* ---- One digit of a batch of runs ---- */

static void open_batch(struct row_sort *r, struct batch *b, size_t room, size_t runs,
                       size_t workers) {
    int64_t *at = (int64_t *)take(r->q, 3 * ((uint64_t)room + runs + 1), 8);
    *b = (struct batch){.ranking = r, .room = room, .begins = at};
    b->options = take_sort_options(r->q, room, r->k + 1, workers);
    if (!at) return;
    b->offsets = at += runs + 1;
    b->ends = at += runs + 1;
    b->digits = at += runs + 1;
    b->picks = at += b->room;
    b->held = at + b->room;
}

FORCE_INLINE void add_run(struct batch *b, struct span run) {
    if (!b->runs) b->offsets[0] = 0;
    b->begins[b->runs] = (int64_t)run.begin;
    b->offsets[b->runs + 1] = b->offsets[b->runs] + (int64_t)(run.end - run.begin);
    b->runs++;
}

/* The last of `count` rising offsets that is not above a place. */
static size_t find_offset(const int64_t *offsets, size_t count, size_t place) {
    size_t at = 0;
    for (; count > 1; count -= count / 2)
        at += (size_t)offsets[at + count / 2] <= place ? count / 2 : 0;
    return at;
}

static void read_ranked(const struct row_sort *r, size_t depth, struct rows rows, int64_t *digits) {
    int64_t list[ROW_BLOCK];
    for (size_t i = 0; r->through && i < rows.count; i++) list[i] = r->through[row_at(rows, i)];
    if (r->through) rows.list = list;
    read_digits(r->key, depth, rows, digits);
}

static void gather_digits(void *context, size_t worker, struct span part) {
    const struct batch *b = (const struct batch *)context;
    const struct row_sort *r = b->ranking;
    (void)worker;
    for (size_t run = find_offset(b->offsets, b->runs, part.begin), i = part.begin; i < part.end;
         run++) {
        const int64_t *from = r->rows + b->begins[run] + (i - (size_t)b->offsets[run]);
        for (const size_t end = min_size((size_t)b->offsets[run + 1], part.end); i < end; i++)
            b->held[i] = *from++;
    }
    for (size_t i = part.begin; i < part.end; i += ROW_BLOCK) {
        const struct rows rows = {b->held + i, 0, min_size(part.end - i, ROW_BLOCK)};
        read_ranked(r, b->depth, rows, b->digits + i);
    }
}

/* Marks `count` digits against those before them, which include digits[-1]. */
static bool mark_digits(const struct key *key, size_t depth, const int64_t *digits, size_t count,
                        uint8_t *marks) {
    bool any_goes_on = false;
    for (size_t i = 0; i < count; i++) marks[i] = digits[i] == (digits - 1)[i] ? TIED : APART;
    for (size_t i = 0; !key->is_exact && i < count; i++) {
        if (marks[i] == APART) continue;
        if (i && marks[i - 1] != APART)
            marks[i] = marks[i - 1];
        else if (goes_on(key, depth, digits[i]))
            marks[i] = GOING, any_goes_on = true;
    }
    return any_goes_on;
}

/* One more than k were selected from a run. If that one ties, it is followed by all others that
 * do. The places after those keep stale rows, which never reach the results. */
static void finish_run(const struct batch *b, size_t run) {
    const struct row_sort *r = b->ranking;
    const size_t begin = (size_t)b->begins[run], last = (size_t)b->offsets[run + 1];
    const size_t end = begin + last - (size_t)b->offsets[run];
    size_t at = begin + (size_t)(b->ends[run + 1] - b->ends[run]);
    if (at == end) return;
    const size_t first = at, pick = (size_t)b->picks[b->ends[run + 1] - 1];
    const uint8_t mark = r->marks[at - 1];
    const int64_t *later = b->digits + pick + 1, digit = later[-1];
    const size_t count = mark == APART ? 0 : last - pick - 1;
    FOR_EACH_WHERE(i, count, later[i] == digit, r->rows[at++] = b->held[pick + 1 + i]);
    memset(r->marks + first, mark, at - first);
    memset(r->marks + at, APART, end - at);
}

/* Puts a part of the selection into the ranking. */
static void place_picks(void *context, size_t worker, struct span part) {
    struct batch *b = (struct batch *)context;
    const struct row_sort *r = b->ranking;
    const int64_t *picks = b->picks, *held = b->held, *all_digits = b->digits;
    const bool is_marked = ties_matter(r);
    bool any_goes_on = false;
    int64_t digits[ROW_BLOCK + 1];
    (void)worker;
    for (size_t run = find_offset(b->ends, b->runs, part.begin), i = part.begin; i < part.end;) {
        const size_t rank = i - (size_t)b->ends[run], place = (size_t)b->begins[run] + rank;
        const size_t count = min_size(min_size((size_t)b->ends[run + 1], part.end) - i, ROW_BLOCK);
        int64_t *rows = r->rows + place;
        for (size_t j = 0; j < count; j++) rows[j] = held[picks[i + j]];
        if (is_marked) {
            for (size_t j = 0; j < count; j++) digits[j + 1] = all_digits[picks[i + j]];
            digits[0] = rank ? all_digits[picks[i - 1]] : ~digits[1];
            any_goes_on |= mark_digits(r->key, b->depth, digits + 1, count, r->marks + place);
        }
        if ((i += count) < (size_t)b->ends[run + 1]) continue;
        if (is_marked) finish_run(b, run);
        run++;
    }
    if (any_goes_on) fetch_increment(&b->goes_on);
}

static bool select_in_batch(struct batch *b) {
    const struct row_sort *r = b->ranking;
    b->goes_on = 0;
    return select_digits(r->q, b->digits, b->offsets, b->runs, b->room, r->k + ties_matter(r),
                         b->picks, b->ends, b->options);
}

/* ---- One key of all runs ---- */

/* The first place in a span that has a mark, or the span's end. */
FORCE_INLINE size_t find_mark(const struct row_sort *r, size_t begin, size_t end, enum mark mark) {
    const uint8_t *at =
        begin < end ? (const uint8_t *)memchr(r->marks + begin, (int)mark, end - begin) : NULL;
    return at ? (size_t)(at - r->marks) : end;
}

/* Takes the runs that start in a slice through all digits of the key, except for a long one. */
static void rank_slice(void *context, size_t worker, struct span part) {
    const struct row_sort *r = (const struct row_sort *)context;
    struct batch *b = &r->batches[worker];
    struct span slice = {r->cuts[part.begin], r->cuts[part.end]}, *longer = &r->longs[part.begin];
    *longer = (struct span){0, 0};
    for (b->depth = r->depth; !should_stop(r->q); b->depth++) {
        const enum mark waiting = b->depth ? GOING : TIED;
        b->runs = 0;
        for (size_t at = slice.begin; (at = find_mark(r, at, slice.end, waiting)) < slice.end;) {
            const struct span run = {at - 1, find_mark(r, at, slice.end, APART)};
            if (run.end - run.begin > LONG_RUN)
                *longer = run, slice.end = run.begin;
            else
                add_run(b, run);
            at = run.end;
        }
        if (!b->runs) return;
        gather_digits(b, 0, (struct span){0, (size_t)b->offsets[b->runs]});
        if (!select_in_batch(b)) return;
        place_picks(b, 0, (struct span){0, (size_t)b->ends[b->runs]});
        if (!counter_is_set(&b->goes_on)) return;
    }
}

/* A workspace has room once, for all rows. */
static void make_room_for_long_runs(struct row_sort *r, size_t count) {
    if (count <= r->all.room) return;
    give_back(r->q, r->all.begins);
    count = allocates(r->q) ? count : r->most;
    open_batch(r, &r->all, count, count / LONG_RUN, r->workers);
}

/* One digit of the long runs. Returns whether any goes on. */
static bool rank_long_runs(struct row_sort *r, size_t slices) {
    struct batch *b = &r->all;
    size_t count = 0;
    for (size_t i = 0; i < slices; i++) count += r->longs[i].end - r->longs[i].begin;
    make_room_for_long_runs(r, count);
    if (!count || r->q->status != CTOPK_OK) return false;
    b->runs = 0;
    for (size_t i = 0; i < slices; i++)
        if (r->longs[i].end) add_run(b, r->longs[i]);
    TRACE(shortcut, SHORTCUT_LONG_RUNS);
    const size_t workers = workers_for(r->q, count, RANK_WORK);
    b->depth = r->depth;
    if (share(r->q, workers, count, SHORT_STRETCH, gather_digits, b) != CTOPK_OK) return false;
    const size_t picked = select_in_batch(b) ? (size_t)b->ends[b->runs] : 0;
    return share(r->q, workers, picked, SHORT_STRETCH, place_picks, b) == CTOPK_OK &&
           counter_is_set(&b->goes_on);
}

/* Completes a ranking that has its query, its first key and its count. */
static void open_ranking(struct row_sort *r, size_t key_count, size_t k, bool keeps_ties) {
    struct query *q = r->q;
    r->most = allocates(q) ? r->count : r->most ? r->most : q->n;
    const size_t slices = divide_up(r->count, SLICE), room = min_size(r->most, SLICE + LONG_RUN);
    r->last_key = r->key + (key_count - 1);
    r->k = min_size(k, r->most);
    r->keeps_ties = keeps_ties;
    r->workers = workers_for(q, r->most, RANK_WORK);
    r->marks = (uint8_t *)take(q, r->count, 1);
    r->cuts = (size_t *)take(q, (uint64_t)slices + 1, sizeof *r->cuts);
    r->longs = (struct span *)take(q, slices, sizeof *r->longs);
    r->batches = (struct batch *)take(q, r->workers, sizeof *r->batches);
    for (size_t i = 0; i < r->workers; i++) {
        struct batch unused;
        open_batch(r, r->batches ? &r->batches[i] : &unused, room, room / 2, 1);
    }
    if (q->is_measuring && r->count > LONG_RUN) make_room_for_long_runs(r, r->count);
}

/* Ranks the runs that the marks show, from a depth of the first key on. */
static ctopk_status rank_runs(struct row_sort *r, size_t depth) {
    const size_t slices = divide_up(r->count, SLICE);
    for (;; r->key++, depth = 0) {
        r->depth = depth;
        for (bool goes = !(depth && r->key->is_exact); goes; r->depth++) {
            r->cuts[slices] = r->count;
            for (size_t i = slices; i-- > 0;) {
                const size_t end = min_size((i + 1) * SLICE, r->count);
                r->cuts[i] = find_mark(r, i * SLICE, end, APART);
                if (r->cuts[i] == end) r->cuts[i] = r->cuts[i + 1];
            }
            CHECK(share(r->q, r->workers, slices, 1, rank_slice, r));
            goes = rank_long_runs(r, slices);
        }
        if (r->key == r->last_key || r->q->status != CTOPK_OK) break;
    }
    give_back(r->q, r->all.begins);
    return r->q->status;
}

/* Ranks all rows as one run. */
static ctopk_status rank_all(struct row_sort *r) {
    if (r->q->status != CTOPK_OK || !r->count) return r->q->status;
    memset(r->marks, TIED, r->count);
    r->marks[0] = APART;
    return rank_runs(r, 0);
}

/* Where the results end among the ranked rows of a group. */
FORCE_INLINE size_t end_of_results(const struct row_sort *r, size_t begin, size_t end) {
    const size_t kth = min_size(begin + r->k, end);
    return r->keeps_ties ? find_mark(r, kth, end, APART) : kth;
}

#endif
