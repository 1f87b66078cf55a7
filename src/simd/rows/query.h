/* A query: the first k rows of a stable sort by several keys, overall or in each group.
 *
 * It first rules out most rows by little more than their first key: rows/shortlist.h does so
 * overall, and rows/heaps.h in groups. rows/ranking.h then sorts what is left, and reads a later
 * key only where the earlier ones tie. This file has what they share: scratch, and threads.
 *
 * How much is left depends on the data, so scratch is taken stage by stage. The workspace query
 * runs the same code that takes it, for the most that each stage can meet. */
#ifndef CTOPK_ROWS_QUERY_H
#define CTOPK_ROWS_QUERY_H

#include "../core/span.h"
#include "../core/threads.h"
#include "numbers.h"

/* Goes before each allocation, and keeps what follows as well aligned as that is. */
struct lease {
    struct lease *next;
    size_t size;
};

struct query {
    ctopk_options options;
    const struct kernels *kernels;
    size_t n, k; /* k is at most n */
    bool keeps_ties;
    /* The first `key_count` rank the rows. Any others can only keep rows from competing. */
    const struct key *keys;
    size_t key_count, all_keys;
    const struct key *where; /* NULL, or a key whose nulls do not compete */

    /* The results, in scratch. Group g has those from offsets[g] on, and there is always one. */
    int64_t *rows, *offsets;
    size_t groups;

    ctopk_status status; /* the first failure, after which every step does nothing */
    shared_counter stops, faults, short_sorts;
    size_t workers; /* the most that any step has */
    struct thread *threads;
    bool is_measuring;
    struct arena arena; /* the workspace, if there is one */
    struct lease *leases;
};

FORCE_INLINE bool allocates(const struct query *q) { return !q->is_measuring && !q->arena.base; }

/* Scratch for `count` things, or NULL if the query has failed or is only being measured. */
static void *take(struct query *q, uint64_t count, size_t size) {
    if (q->status != CTOPK_OK) return NULL;
    if (!allocates(q)) return carve(&q->arena, capped(count), size);
    const uint64_t bytes = capped(count) * size + sizeof(struct lease);
    struct lease *lease = bytes < TOO_MUCH && bytes <= PTRDIFF_MAX
                              ? (struct lease *)CTOPK_MALLOC((size_t)bytes)
                              : NULL;
    if (!lease) return q->status = CTOPK_ERROR_MEMORY, NULL;
    *lease = (struct lease){q->leases, (size_t)bytes};
    q->leases = lease;
    return lease + 1;
}

/* The allocation that holds some scratch, which the query then forgets. NULL if there is none. */
static struct lease *detach(struct query *q, const void *scratch) {
    struct lease **link = &q->leases;
    while (*link && (const void *)(*link + 1) != scratch) link = &(*link)->next;
    struct lease *lease = *link;
    if (lease) *link = lease->next;
    return lease;
}

static void give_back(struct query *q, const void *scratch) {
    struct lease *lease = detach(q, scratch);
    if (lease) CTOPK_FREE(lease);
}

/* Gives a call of the library a part of the query's workspace. */
static void lend_workspace(struct query *q, ctopk_options *options, size_t size) {
    options->workspace = take(q, size, 1);
    options->workspace_size = size;
}

/* Moves the first `used` things into room for `count`. */
static void *take_more(struct query *q, void *old, size_t used, uint64_t count, size_t size) {
    void *more = take(q, count, size);
    if (more && used) memcpy(more, old, used * size);
    give_back(q, old);
    return more;
}

FORCE_INLINE size_t workers_for(const struct query *q, size_t things, double cycles_each) {
    return q->workers > 1
               ? min_size(plan_workers(&q->options, (double)things * cycles_each), q->workers)
               : 1;
}

/* Starts a query that has its options, its rows and its arena. */
static void open_query(struct query *q) {
    q->workers = plan_workers(&q->options, (double)q->n * (double)RANK_WORK);
    if (q->workers > 1) q->threads = (struct thread *)take(q, q->workers, sizeof *q->threads);
}

static void close_query(struct query *q) {
    while (q->leases) give_back(q, q->leases + 1);
}

FORCE_INLINE bool should_stop(struct query *q) { return is_cancelled(&q->options, &q->stops); }

static void note_status(struct query *q, ctopk_status status) {
    if (q->status == CTOPK_OK) q->status = status;
}

/* Runs a task once for each worker. Only the calling thread reads or writes the status. */
static ctopk_status run_step(struct query *q, size_t workers, task_function *task, void *context) {
    if (q->status != CTOPK_OK) return q->status;
    if (workers > 1) TRACE(shortcut, SHORTCUT_SHARED_QUERY);
    run_tasks(&q->options, q->threads, workers, task, context);
    if (workers > 1) should_stop(q); /* as run_workers() does */
    if (counter_is_set(&q->stops)) note_status(q, CTOPK_ERROR_CANCELLED);
    if (counter_is_set(&q->faults)) note_status(q, CTOPK_ERROR_OFFSETS);
    if (counter_is_set(&q->short_sorts)) note_status(q, CTOPK_ERROR_MEMORY);
    return q->status;
}

typedef void part_function(void *context, size_t worker, struct span part);

struct parts {
    struct query *q;
    size_t count, each;
    part_function *run;
    void *context;
    shared_counter next;
};

static void take_parts(void *argument, size_t worker) {
    struct parts *p = (struct parts *)argument;
    for (size_t first; (first = fetch_add(&p->next, p->each)) < p->count && !should_stop(p->q);)
        p->run(p->context, worker, (struct span){first, min_size(first + p->each, p->count)});
}

/* Cuts `count` things into parts of `each`, which the workers take in turn. */
static ctopk_status share(struct query *q, size_t workers, size_t count, size_t each,
                          part_function *run, void *context) {
    struct parts parts = {q, count, each, run, context, 0};
    return run_step(q, count > each ? min_size(workers, divide_up(count, each)) : 1, take_parts,
                    &parts);
}

/* A row from each run of `step`, at places that fall in with no period of the data. */
static void list_sample(size_t step, size_t first, size_t count, int64_t *list) {
    for (size_t i = first; i < first + count; i++)
        *list++ =
            (int64_t)(i * step + (size_t)((uint32_t)(i * 0x9e3779b9u) * (uint64_t)step >> 32));
}

/* A caller's `where`, as the validity of a column that has no items. */
struct byte_mask {
    struct column_chunk chunk;
    struct key key;
};

static void set_where(struct query *q, struct byte_mask *mask, const uint8_t *bytes,
                      ptrdiff_t stride) {
    mask->chunk = (struct column_chunk){
        .end = q->n, .flags = bytes, .validity = VALID_BYTES, .flag_stride = stride};
    mask->key.column = (struct column){.chunks = &mask->chunk, .count = 1, .has_nulls = true};
    mask->key.kernels = q->kernels;
    q->where = bytes ? &mask->key : NULL;
}

static bool omits_rows(const struct query *q) {
    bool omits = false;
    for (size_t i = 0; i < q->all_keys; i++) omits |= q->keys[i].omits;
    return omits;
}

/* Writes -1 for each row that competes, and 0 for each other. */
static void find_competitors(const struct query *q, struct rows rows, int64_t *verdicts) {
    memset(verdicts, -1, rows.count * 8);
    if (q->where) fill_nulls(q->where, rows, 0, verdicts);
    for (size_t i = 0; i < q->all_keys; i++)
        if (q->keys[i].omits) zero_absent(&q->keys[i], rows, verdicts);
}

#endif
