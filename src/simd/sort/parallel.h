/* The sort and the output of one long lane, shared among several workers. It is the first split of
 * kernels/sort.h as a parallel counting sort: each worker counts and then scatters its share of the
 * records, and then they take buckets to sort until none is left. Between two steps the first
 * worker runs alone, and its pool or sink gets the result. A share is an equal part of the pool, or
 * else what the worker's own scan has found, which saves joining those. */
#ifndef CTOPK_SORT_PARALLEL_H
#define CTOPK_SORT_PARALLEL_H

#include "../core/root.h"
#include "../core/tally.h"
#include "../io/writer.h"
#include "choice.h"

/* Buckets of pairs that a worker takes at once, so that it reads them as one stream. */
enum { PAIR_BUCKETS_AT_ONCE = 16 };
/* Touching one of this many pairs maps all pages, even the smallest. */
enum { PAIRS_IN_A_PAGE = 4096 / 8 };

struct shared_sort {
    struct worker *workers;
    size_t size;
    struct sink *sink;
    struct records from, to;
    size_t k;
    struct radix radix;
    struct pairs pairs; /* pairs.at is NULL if it scatters records */
    struct tally tally;
    shared_counter next_bucket;
};

static void range_share(void *argument, size_t i) {
    struct shared_sort *sort = (struct shared_sort *)argument;
    const struct job *job = sort->workers->job;
    const struct span part = sort->workers[i].share;
    const size_t kw = job->order.key_width;
    sort->workers[i].range =
        job->kernels->find_range(kw, sort->from.keys + part.begin * kw, part.end - part.begin);
}

static void count_share(void *argument, size_t i) {
    struct shared_sort *sort = (struct shared_sort *)argument;
    const struct job *job = sort->workers->job;
    const struct span part = sort->workers[i].share;
    const size_t kw = job->order.key_width;
    sort->workers[i].counts = sort->workers[i].sorter.counts;
    job->kernels->count_bins(kw, &sort->radix, sort->from.keys + part.begin * kw,
                             part.end - part.begin, sort->workers[i].counts);
    /* All workers scatter to every page, so each would wait for all that are not yet mapped. */
    const struct span pairs = share_of(sort->from.count, sort->size, i);
    for (size_t at = pairs.begin; sort->pairs.at && at < pairs.end; at += PAIRS_IN_A_PAGE)
        sort->pairs.at[at * 8] = 0;
}

/* Do the counts suit pairs? A bucket is then sorted in its worker's part of the pool. */
static bool suits_pairs(struct shared_sort *sort) {
    const size_t bins = sort->radix.bins, count = sort->from.count;
    uint32_t *totals = sort->workers->sorter.ends;
    if (finishes_sort(&sort->radix)) return false;
    for (size_t bin = 0; bin < bins; bin++) {
        totals[bin] = 0;
        for (size_t i = 0; i < sort->size; i++) totals[bin] += sort->workers[i].counts[bin];
    }
    sort->pairs.lumpy = are_lumpy(totals, bins, count);
    const struct crowding crowding = prefix_sum(totals, bins, NETWORK_MOST);
    return crowding.fullest <= count / sort->size / 4 &&
           choose_split(sort->workers->job->order.key_width, count, sort->pairs.lumpy, crowding) !=
               SORT_SPLIT;
}

/* Turns each worker's counts into the places where its share of each bin begins. Unless `ends` is
 * NULL, it gets the end of each bin. */
NO_INLINE void prefix_sum_shares(const struct worker *workers, size_t size, size_t bins,
                                 uint32_t *ends) {
    uint32_t place = 0;
    for (size_t bin = 0; bin < bins; bin++) {
        for (const struct worker *worker = workers; worker < workers + size; worker++) {
            const uint32_t count = worker->counts[bin];
            worker->counts[bin] = place;
            place += count;
        }
        if (ends) ends[bin] = place;
    }
}

static void scatter_share(void *argument, size_t i) {
    struct shared_sort *sort = (struct shared_sort *)argument;
    const struct job *job = sort->workers->job;
    const struct span part = sort->workers[i].share;
    const struct records from = {sort->from.keys, sort->from.indices, part.end};
    const size_t kw = job->order.key_width;
    uint32_t *next = sort->workers[i].counts;
    if (sort->pairs.at)
        job->kernels->scatter_pairs(kw, &sort->radix, next, from, part.begin, sort->pairs.at);
    else
        job->kernels->scatter_records(kw, &sort->radix, next, from, part.begin, sort->to);
}

static void tally_share(void *argument, size_t i) {
    const struct shared_sort *sort = (const struct shared_sort *)argument;
    tally_keys(&sort->tally, sort->workers[i].share, sort->workers[i].counts);
}

static void scatter_tally_share(void *argument, size_t i) {
    const struct shared_sort *sort = (const struct shared_sort *)argument;
    scatter_positions(&sort->tally, sort->workers[i].share, sort->workers[i].counts);
}

static void sort_buckets(void *argument, size_t i) {
    struct shared_sort *sort = (struct shared_sort *)argument;
    const struct job *job = sort->workers->job;
    const size_t kw = job->order.key_width;
    struct sorter sorter = sort->workers[i].sorter;
    sorter.sink = sort->sink;
    for (size_t b; (b = fetch_increment(&sort->next_bucket)) < sort->radix.bins;) {
        const size_t start = b ? sort->workers->sorter.ends[b - 1] : 0;
        if (start >= sort->k || (sort->k > WORDS_MOST && must_stop(sort->workers))) break;
        const struct records bucket = {sort->to.keys + start * kw, sort->to.indices + start,
                                       sort->workers->sorter.ends[b] - start};
        if (bucket.count)
            job->kernels->stable_sort(kw, &sorter, bucket, false, sort->k - start,
                                      sort->from.keys + start * kw);
    }
}

static void sort_pair_buckets(void *argument, size_t i) {
    struct shared_sort *sort = (struct shared_sort *)argument;
    const struct job *job = sort->workers->job;
    const size_t kw = job->order.key_width, room = job->plan.pitch / sort->size * i;
    size_t bins = sort->radix.bins;
    while (bins > 1 && sort->pairs.ends[bins - 2] >= sort->k) bins--;
    struct writer writer = *(const struct writer *)sort->sink; /* each bucket changes it */
    struct sorter sorter = sort->workers[i].sorter;
    struct pairs pairs = sort->pairs;
    sorter.sink = &writer.sink;
    pairs.indices += room;
    if (kw == 4) pairs.keys += room * 4;
    /* A bucket's own keys take at most a quarter of a share. */
    pairs.spare =
        kw == 4 ? pairs.keys + sort->from.count / sort->size / 2 * 4 : pairs.spare + room * kw;
    for (size_t b; (b = fetch_increment(&sort->next_bucket) * PAIR_BUCKETS_AT_ONCE) < bins;)
        job->kernels->sort_pairs(kw, &sorter, &pairs, b, min_size(b + PAIR_BUCKETS_AT_ONCE, bins));
}

static void deliver_share(void *argument, size_t i) {
    const struct shared_sort *sort = (const struct shared_sort *)argument;
    const struct span part = share_of(sort->k, sort->size, i);
    const struct records share = {NULL, sort->to.indices + part.begin, part.end - part.begin};
    deliver(sort->sink, share);
}

/* Hands the first k of the records' indices, as they are, to a sink if there is one. */
NO_INLINE void parallel_deliver(struct worker *workers, size_t size, struct records r, size_t k,
                                struct sink *sink) {
    struct shared_sort sort = {.workers = workers, .size = size, .sink = sink, .to = r, .k = k};
    if (sink) run_workers(workers, size, deliver_share, &sort);
}

/* Gives each of `size` workers an equal share of the records. */
NO_INLINE void deal_shares(struct worker *workers, size_t size, size_t count) {
    for (size_t i = 0; i < size; i++) workers[i].share = share_of(count, size, i);
}

/* The tables of counts lie in the spare keys, with no cache line in common. One worker sums them
 * all, so the longer they are, the fewer workers have one. */
FORCE_INLINE void share_tally(struct shared_sort *sort) {
    struct worker *const workers = sort->workers;
    const size_t bins = (size_t)key_span(sort->tally.range) + 1, pitch = bins + 2 * CACHE_LINE / 4;
    const size_t size = min_size(sort->size, root_of((double)(sort->from.count / pitch), 2));
    if (size == 1) {
        sort_by_tally(&sort->tally, workers->spare);
    } else {
        TRACE(shortcut, SHORTCUT_PARALLEL_TALLY);
        deal_shares(workers, size, sort->from.count);
        for (size_t i = 0; i < size; i++)
            workers[i].counts = (uint32_t *)(void *)workers->spare + i * pitch;
        run_workers(workers, size, tally_share, sort);
        if (has_stopped(workers)) return;
        prefix_sum_shares(workers, size, bins, NULL);
        run_workers(workers, size, scatter_tally_share, sort);
    }
    if (!sort->tally.output && !has_stopped(workers))
        parallel_deliver(workers, sort->size, sort->from, sort->k, sort->sink);
}

/* Can the records that a scan has left in parts be sorted from there? Each worker must take its
 * own, and keys that may be in order already are better joined. */
FORCE_INLINE bool can_sort_parts(const struct worker *workers) {
    const struct job *job = workers->job;
    const struct records *r = &workers->pools->records;
    return sorters_for(&job->plan, r->count) == job->plan.workers &&
           !job->kernels->are_monotonic(job->order.key_width, r->keys, workers->share.end);
}

/* Where the first split can put pairs, or NULL. More than k do not fit the loan, but those of
 * 4-byte keys fit where their records would go: the spare keys, and the spare indices after them.
 */
FORCE_INLINE char *room_for_pairs(struct worker *workers, size_t size, const struct pool *pool) {
    const struct job *job = workers->job;
    const size_t kw = job->order.key_width, count = pool->records.count;
    struct sink *sink = workers->sorter.sink;
    if (may_borrow(kw, &workers->sorter, pool->positions, count)) return sink->loan;
    if (!sink || kw != 4 || !workers->spare_indices || count / size <= FETCHED_MOST) return NULL;
    TRACE(shortcut, SHORTCUT_SPARE_PAIRS);
    sink->loan_is_all = false;
    return workers->spare;
}

/* stable_sort() of a pool, by `size` workers. */
static void parallel_sort(struct worker *workers, size_t size, struct pool *pool, size_t k) {
    const struct job *job = workers->job;
    const size_t kw = job->order.key_width;
    struct records *r = &pool->records;
    struct sink *sink = workers->sorter.sink;
    struct shared_sort sort = {
        .workers = workers, .size = size, .sink = sink, .from = *r, .to = *r, .k = k};
    /* The keys at the front of the pool stand for all, where a guess will do. */
    const size_t front = workers->has_parts ? workers->share.end : r->count;
    if (workers->has_parts) TRACE(shortcut, SHORTCUT_SORTED_PARTS);
    if (!workers->has_parts) deal_shares(workers, size, r->count);
    if (job->kernels->are_monotonic(kw, r->keys, front)) {
        TRACE(sort, SORT_MONOTONIC);
        job->kernels->sort_monotonic(kw, &sort.to, pool->positions);
        parallel_deliver(workers, size, *r, k, sink);
        return;
    }
    run_workers(workers, size, range_share, &sort);
    struct key_range range = workers->range;
    for (size_t i = 1; i < size; i++) range = join_ranges(range, workers[i].range);
    if (pool->positions && suits_tally(r->count, range)) {
        sort.tally = tally_for(kw, sink, sink ? sink->loan : NULL, *r, range);
        share_tally(&sort);
        return;
    }
    char *const room = sort.pairs.at = room_for_pairs(workers, size, pool);
    if (sink) sink->loan = NULL; /* only the first split can use it */
    sort.radix = job->kernels->fit_radix(kw, r->keys, front, range,
                                         room ? pair_buckets(r->count) : bucket_count(r->count));
    if (pool->positions) sort.from.indices = NULL;
    run_workers(workers, size, count_share, &sort);
    if (has_stopped(workers)) return;
    if (room && suits_pairs(&sort)) {
        const struct records all = {NULL, r->indices, workers[size - 1].share.end};
        sort.pairs = (struct pairs){room,
                                    &sort.radix,
                                    workers->sorter.ends,
                                    last_index(all, pool->positions),
                                    sort.pairs.lumpy,
                                    r->keys,
                                    r->indices,
                                    workers->spare};
    } else {
        sort.pairs.at = NULL;
        sort.to.keys = finishes_sort(&sort.radix) ? NULL : workers->spare;
        if (!pool->positions) r->indices = sort.to.indices = workers->spare_indices;
        if (sink) sink->first = r->indices;
    }
    TRACE(shortcut, sort.pairs.at ? SHORTCUT_PARALLEL_PAIRS : SHORTCUT_PARALLEL_SPLIT);
    prefix_sum_shares(workers, size, sort.radix.bins, sort.to.keys ? workers->sorter.ends : NULL);
    run_workers(workers, size, scatter_share, &sort);
    if (has_stopped(workers)) return;
    if (sort.to.keys)
        run_workers(workers, size, sort.pairs.at ? sort_pair_buckets : sort_buckets, &sort);
    else
        parallel_deliver(workers, size, *r, k, sink);
}

#endif
