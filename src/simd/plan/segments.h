/* Plans a job of segments. Workers take whole ones, in tiles of about equal work. Each worker needs
 * the scratch for the longest that it may meet, so the few giants are left out. Those follow one by
 * one, each planned as a job of its own, which splits it among the threads. */
#ifndef CTOPK_PLAN_SEGMENTS_H
#define CTOPK_PLAN_SEGMENTS_H

#include "../job/segments.h"
#include "job.h"

enum {
    /* A tile's end empties the queues of short segments, so it should have enough to fill them. */
    SEGMENT_TILE_WORK = 8 * TILE_WORK,
    /* Beyond this many keys, or half as many of 8 bytes, a threshold saves more than a pool
     * costs. */
    SHORT_SEGMENT = 192,
};
_Static_assert(SHORT_SEGMENT <= UINT8_MAX,
               "a short segment's length and positions are held in bytes");

/* The most threads that one segment of n elements can use. */
static size_t plan_splitters(const struct job *job, size_t n, size_t k) {
    return plan_workers(&job->options, lane_work(job, n, min_size(k, n)));
}

/* Giants are the longest segments, as long as each has work for more threads than there are
 * giants. Lengths of equally many bits go together. Returns the longest of the rest. */
static size_t plan_giants(const struct job *job, const struct segments *s) {
    size_t counts[8 * sizeof(size_t) + 1] = {0}, longest[8 * sizeof(size_t) + 1] = {0}, giants = 0;
    for (size_t i = 0; i < s->count; i++) {
        const struct span in = segment_at(s, i);
        const size_t n = min_size(in.end - in.begin, s->longest), bits = bit_length(n);
        counts[bits]++;
        longest[bits] = max_size(longest[bits], n);
    }
    for (size_t bits = bit_length(s->longest); bits > 0; bits--) {
        giants += counts[bits];
        if (counts[bits] && plan_splitters(job, longest[bits], s->k) <= giants)
            return longest[bits];
    }
    return 1;
}

/* Settles the workers and the giants, for segments of `total` elements in all. Before there are
 * offsets it plans for the worst. */
static void plan_segments(const struct job *job, struct segments *s, size_t total) {
    const size_t typical = total / s->count + 1;
    s->work = lane_work(job, typical, min_size(s->k, typical)) * (double)s->count;
    s->workers = min_size(plan_workers(&job->options, s->work), s->count);
    s->longest_whole = !s->offsets ? divide_up(s->longest, s->workers)
                       : plan_splitters(job, s->longest, s->k) > 1 ? plan_giants(job, s)
                                                                   : s->longest;
    /* Workers beyond these would only wait for the one that has the longest. */
    const double useful =
        2 * s->work / lane_work(job, s->longest_whole, min_size(s->k, s->longest_whole));
    if (useful < (double)s->workers) s->workers = (size_t)useful + 1;
}

/* Plans the job of `workers` who take whole segments of up to n elements. */
static void plan_segment_job(struct job *job, const struct segments *s, size_t n, size_t workers) {
    struct plan *plan = &job->plan;
    job->whole.n = n;
    job->whole.room = job->whole.k = min_size(s->k, n);
    plan_ragged_job(job, plan_piece(n), s->k);
    const double tiles = s->work / (double)SEGMENT_TILE_WORK,
                 most = (double)s->count * (double)TILES_PER_WORKER;
    plan->tiles =
        max_size((size_t)(tiles < most ? tiles : most) + 1, (workers - 1) * TILES_PER_WORKER);
    plan->workers = workers;
    if (job->options.kind == CTOPK_KIND_AUTO && has_vectors(job))
        plan->most_queued =
            min_size(SHORT_SEGMENT * 4 / job->order.key_width, round_up(n, KEY_SLOTS));
}

#endif
