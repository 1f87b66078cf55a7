/* The sort and the output of one long lane, each step split among a team of workers. Worker 0
 * leads: between steps it runs alone, and its pools end up with the result. */
#ifndef CTOPK_SORT_PARALLEL_H
#define CTOPK_SORT_PARALLEL_H

#include "../io/emit.h"
#include "choice.h"
#include "../driver/validate.h"

struct team {
    struct worker *workers;
    size_t size;
    struct outlet *outlet;
    struct records from, to;
    size_t k;
    struct radix radix;
    struct pairs pairs; /* pairs.at is NULL if it deals records */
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

/* Do the counts suit pairs? A bucket is then sorted in its worker's share of the records. */
static bool suits_pairs(struct team *team) {
    const size_t bins = team->radix.bins, count = team->from.count;
    uint32_t *totals = team->workers->sorter.ends;
    if (finishes_sort(&team->radix)) return false;
    for (size_t bin = 0; bin < bins; bin++) {
        totals[bin] = 0;
        for (size_t i = 0; i < team->size; i++) totals[bin] += team->workers[i].sorter.counts[bin];
    }
    team->pairs.lumpy = are_lumpy(totals, bins, count);
    const struct crowding crowding = add_up(totals, bins, NETWORK_MOST);
    return crowding.fullest <= count / team->size / 4 &&
           choose_split(team->workers->job->order.key_width, count, team->pairs.lumpy, crowding) !=
               SORT_SPLIT;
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
        if (!finishes_sort(&team->radix)) team->workers->sorter.ends[bin] = place;
    }
}

static void deal_share(void *argument, size_t i) {
    struct team *team = (struct team *)argument;
    const struct job *job = team->workers->job;
    const struct span part = share_of(team, i, team->from.count);
    const struct records from = {team->from.keys, team->from.indices, part.end};
    const size_t kw = job->order.key_width;
    uint32_t *next = team->workers[i].sorter.counts;
    if (team->pairs.at)
        job->kernels->deal_pairs(kw, &team->radix, next, from, part.begin, team->pairs.at);
    else
        job->kernels->deal_records(kw, &team->radix, next, from, part.begin, team->to);
}

static void sort_buckets(void *argument, size_t i) {
    struct team *team = (struct team *)argument;
    const struct job *job = team->workers->job;
    const size_t kw = job->order.key_width;
    struct sorter sorter = team->workers[i].sorter;
    sorter.outlet = team->outlet;
    for (size_t b; (b = take_ticket(&team->next_bucket)) < team->radix.bins;) {
        const size_t start = b ? team->workers->sorter.ends[b - 1] : 0;
        if (start >= team->k || (team->k > WORDS_MOST && must_stop(team->workers))) break;
        const struct records bucket = {team->to.keys + start * kw, team->to.indices + start,
                                       team->workers->sorter.ends[b] - start};
        if (bucket.count)
            job->kernels->stable_sort(kw, &sorter, bucket, false, team->k - start,
                                      team->from.keys + start * kw);
    }
}

static void sort_pair_buckets(void *argument, size_t i) {
    struct team *team = (struct team *)argument;
    const struct job *job = team->workers->job;
    const size_t kw = job->order.key_width, bins = team->radix.bins;
    const size_t share = share_of(team, i, team->from.count).begin;
    struct writer writer = *(const struct writer *)team->outlet; /* each bucket changes it */
    struct sorter sorter = team->workers[i].sorter;
    struct pairs pairs = team->pairs;
    sorter.outlet = &writer.outlet;
    pairs.keys += kw == 4 ? share * 4 : 0;
    pairs.indices += share;
    pairs.spare += share * kw;
    for (size_t b; (b = take_ticket(&team->next_bucket) * TEAM_PAIR_BUCKETS) < bins;)
        job->kernels->sort_pairs(kw, &sorter, &pairs, b, min_size(b + TEAM_PAIR_BUCKETS, bins));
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
    char *const loan =
        may_borrow(kw, &workers->sorter, pool->positions, r->count) ? outlet->loan : NULL;
    if (outlet) outlet->loan = NULL; /* only the first split can use it */
    run_workers(workers, size, range_share, &team);
    struct key_range range = workers->range;
    for (size_t i = 1; i < size; i++) range = join_ranges(range, workers[i].range);
    team.radix = job->kernels->fit_radix(
        kw, r->keys, r->count, range, loan ? pair_buckets(kw, r->count) : bucket_count(r->count));
    if (pool->positions) team.from.indices = NULL;
    run_workers(workers, size, count_share, &team);
    if (has_stopped(workers)) return;
    if (loan && suits_pairs(&team)) {
        team.pairs = (struct pairs){loan,
                                    &team.radix,
                                    workers->sorter.ends,
                                    last_index(*r, pool->positions),
                                    team.pairs.lumpy,
                                    r->keys,
                                    r->indices,
                                    workers->spare};
    } else {
        team.to.keys = finishes_sort(&team.radix) ? NULL : workers->spare;
        if (!pool->positions) r->indices = team.to.indices = workers->spare_indices;
        if (outlet) outlet->first = r->indices;
    }
    TRACE(sort, team.pairs.at ? SORT_TEAM_PAIRS : SORT_TEAM);
    add_up_shares(&team);
    run_workers(workers, size, deal_share, &team);
    if (has_stopped(workers)) return;
    if (team.to.keys)
        run_workers(workers, size, team.pairs.at ? sort_pair_buckets : sort_buckets, &team);
    else
        team_deliver(workers, size, *r, k, outlet);
}

#endif
