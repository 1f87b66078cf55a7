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
    const struct tile *tile;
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
    const struct span part = share_of(team, i, team->from.count);
    const size_t kw = team->workers->job->order.key_width;
    radix_count(kw, &team->radix, team->from.keys + part.begin * kw, part.end - part.begin,
                team->workers[i].sorter.counts);
}

static void scatter_share(void *argument, size_t i) {
    struct team *team = (struct team *)argument;
    const struct span part = share_of(team, i, team->from.count);
    const struct records from = {team->from.keys, team->from.indices, part.end};
    radix_scatter(team->workers->job->order.key_width, &team->radix, team->workers[i].sorter.counts,
                  from, part.begin, team->to);
}

static void sort_buckets(void *argument, size_t i) {
    struct team *team = (struct team *)argument;
    const struct job *job = team->workers->job;
    const size_t kw = job->order.key_width;
    for (size_t b; (b = take_ticket(&team->next_bucket)) < team->radix.buckets;) {
        const size_t start = b ? team->radix.ends[b - 1] : 0;
        if (start >= team->k) break;
        const struct records bucket = {team->to.keys + start * kw, team->to.indices + start,
                                       team->radix.ends[b] - start};
        job->kernels->stable_sort(kw, &team->workers[i].sorter, bucket, false, team->k - start,
                                  team->from.keys + start * kw);
    }
}

/* The stable sort, with its first radix level split by position and the rest by bucket. */
static void team_sort(struct worker *workers, size_t size, struct pool *pool, size_t k) {
    const struct job *job = workers->job;
    if (job->kernels->order_if_monotonic(job->order.key_width, pool->records, pool->positions))
        return;
    struct team team = {
        .workers = workers, .size = size, .from = pool->records, .to = pool->records, .k = k};
    team.to.keys = workers->spare;
    if (pool->positions)
        team.from.indices = NULL;
    else
        team.to.indices = workers->spare_indices;
    run_workers(workers, team.size, range_share, &team);
    struct key_range range = workers->range;
    for (size_t i = 1; i < size; i++) {
        if (workers[i].range.low < range.low) range.low = workers[i].range.low;
        if (workers[i].range.high > range.high) range.high = workers[i].range.high;
    }
    radix_begin(&team.radix, range, team.from.count, workers->sorter.bucket_of);
    run_workers(workers, team.size, count_share, &team);
    radix_arrange(&team.radix, team.from.count, SORT_BUCKET, workers->sorter.counts, size);
    run_workers(workers, team.size, scatter_share, &team);
    if (team.radix.buckets) run_workers(workers, team.size, sort_buckets, &team);
    pool->records.indices = team.to.indices;
}

static void write_share(void *argument, size_t i) {
    const struct team *team = (const struct team *)argument;
    const struct span part = share_of(team, i, team->from.count);
    const struct ranking ranking = {team->from.indices, 0, 1};
    write_ranks(team->workers->job->order.width, team->tile, ranking, part.begin, part.end);
}

/* Writes all records of the leader's pool, for a tile of one lane. */
static void team_write(struct worker *workers, size_t size, const struct tile *tile) {
    struct team team = {
        .workers = workers, .size = size, .tile = tile, .from = workers->pools->records};
    run_workers(workers, team.size, write_share, &team);
}

#endif
