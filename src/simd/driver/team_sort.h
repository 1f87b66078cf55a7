/* The sort and the output of one long lane, each step split among a team of workers. Worker 0
 * leads: between steps it runs alone, and its pools end up with the result. */
#ifndef CTOPK_DRIVER_TEAM_SORT_H
#define CTOPK_DRIVER_TEAM_SORT_H

#include "emit.h"
#include "plan_sort.h"
#include "validate.h"

struct team {
    struct worker *workers;
    size_t size;
    struct outlet *outlet;
    struct records from, to;
    size_t k;
    struct radix radix;
    ticket_counter next_bucket;
};

/* A worker's part of `count` things. */
static struct span share_of(const struct team *team, size_t worker, size_t count) {
    const uint64_t workers = team->size;
    struct span span = {(size_t)(count * (uint64_t)worker / workers),
                        (size_t)(count * (uint64_t)(worker + 1) / workers)};
    return span;
}

static void range_share(void *argument, size_t i) {
    struct team *team = (struct team *)argument;
    const struct job *job = team->workers->job;
    const struct span part = share_of(team, i, team->from.count);
    const size_t kw = job->order.key_width;
    team->workers[i].range =
        job->kernels->find_range(kw, team->from.keys + part.begin * kw, part.end - part.begin);
}

static void count_share(void *argument, size_t i) {
    struct team *team = (struct team *)argument;
    const struct job *job = team->workers->job;
    const struct span part = share_of(team, i, team->from.count);
    const size_t kw = job->order.key_width;
    job->kernels->count_bins(kw, &team->radix, team->from.keys + part.begin * kw,
                             part.end - part.begin, team->workers[i].sorter.counts);
}

/* Turns each worker's counts into the places where its share of each bin begins. */
static void add_up_shares(struct team *team) {
    uint32_t place = 0;
    for (size_t bin = 0; bin < team->radix.bins; bin++) {
        for (size_t i = 0; i < team->size; i++) {
            uint32_t *count = &team->workers[i].sorter.counts[bin];
            place += *count;
            *count = place - *count;
        }
        if (!finishes_sort(&team->radix)) team->workers->bucket_ends[bin] = place;
    }
}

static void deal_share(void *argument, size_t i) {
    struct team *team = (struct team *)argument;
    const struct job *job = team->workers->job;
    const struct span part = share_of(team, i, team->from.count);
    const struct records from = {team->from.keys, team->from.indices, part.end};
    job->kernels->deal_records(job->order.key_width, &team->radix, team->workers[i].sorter.counts,
                               from, part.begin, team->to);
}

static void sort_buckets(void *argument, size_t i) {
    struct team *team = (struct team *)argument;
    const struct job *job = team->workers->job;
    const size_t kw = job->order.key_width;
    struct sorter sorter = team->workers[i].sorter;
    sorter.outlet = team->outlet;
    for (size_t b; (b = take_ticket(&team->next_bucket)) < team->radix.bins;) {
        const size_t start = b ? team->workers->bucket_ends[b - 1] : 0;
        if (start >= team->k || (team->k > WORDS_MOST && must_stop(team->workers))) break;
        const struct records bucket = {team->to.keys + start * kw, team->to.indices + start,
                                       team->workers->bucket_ends[b] - start};
        if (bucket.count)
            job->kernels->stable_sort(kw, &sorter, bucket, false, team->k - start,
                                      team->from.keys + start * kw);
    }
}

static void deliver_share(void *argument, size_t i) {
    const struct team *team = (const struct team *)argument;
    const struct span part = share_of(team, i, team->k);
    const struct records share = {NULL, team->to.indices + part.begin, part.end - part.begin};
    deliver(team->outlet, share);
}

/* Hands the first k of the records' indices, as they are, to an outlet if there is one. */
static void team_deliver(struct worker *workers, size_t size, struct records r, size_t k,
                         struct outlet *outlet) {
    struct team team = {.workers = workers, .size = size, .outlet = outlet, .to = r, .k = k};
    if (outlet) run_workers(workers, size, deliver_share, &team);
}

/* The stable sort into the leader's outlet, with its first split shared by position and the rest
 * by bucket. */
static void team_sort(struct worker *workers, size_t size, struct pool *pool, size_t k) {
    const struct job *job = workers->job;
    const size_t kw = job->order.key_width;
    struct records *r = &pool->records;
    struct outlet *outlet = workers->sorter.outlet;
    struct team team = {
        .workers = workers, .size = size, .outlet = outlet, .from = *r, .to = *r, .k = k};
    if (job->kernels->order_if_monotonic(kw, &team.to, pool->positions)) {
        team_deliver(workers, size, *r, k, outlet);
        return;
    }
    TRACE(sort, SORT_TEAM);
    run_workers(workers, size, range_share, &team);
    struct key_range range = workers->range;
    for (size_t i = 1; i < size; i++) range = join_ranges(range, workers[i].range);
    team.radix = job->kernels->fit_radix(kw, r->keys, r->count, range, bucket_count(r->count));
    team.to.keys = finishes_sort(&team.radix) ? NULL : workers->spare;
    if (pool->positions)
        team.from.indices = NULL;
    else
        r->indices = team.to.indices = workers->spare_indices;
    if (outlet) outlet->first = r->indices;
    run_workers(workers, size, count_share, &team);
    if (has_stopped(workers)) return;
    add_up_shares(&team);
    run_workers(workers, size, deal_share, &team);
    if (team.to.keys)
        run_workers(workers, size, sort_buckets, &team);
    else
        team_deliver(workers, size, *r, k, outlet);
}

#endif
