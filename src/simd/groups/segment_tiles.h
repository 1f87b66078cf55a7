/* Runs a tile of segments: a range of them that has about as much work as any other tile. */
#ifndef CTOPK_GROUPS_SEGMENT_TILES_H
#define CTOPK_GROUPS_SEGMENT_TILES_H

#include "../driver/ragged.h"
#include "../job/segments.h"
#include "short_segments.h"

/* In dividing the work, a segment counts as this many elements more than it has. */
enum { SEGMENT_WEIGHT = 32 };

/* How much of the work comes before segment i. */
static uint64_t weight_before(const struct segments *s, size_t i) {
    const struct span span = read_span(8, s->offsets, 0, i, s->length);
    return span.end - span.begin + (uint64_t)i * SEGMENT_WEIGHT;
}

/* A segment of n > 0 elements as a lane, with k > 0 results at `place` of the outputs. */
static struct tile segment_lane(const struct tile *whole, bool relative, size_t begin, size_t n,
                                size_t place, size_t k) {
    struct tile lane = *whole;
    lane.room = lane.k = k;
    narrow_tile(&lane, begin, n);
    if (relative) lane.start = 0;
    skip_places(&lane, place);
    return lane;
}

static void run_segment_lane(struct worker *worker, const struct tile *lane) {
    worker->shows_worst = false;
    if (lane->n > worker->job->plan.piece)
        run_pieces(worker, lane);
    else
        run_ragged_lane(worker, lane);
}

struct segment_workers {
    const struct segments *segments;
    struct worker *workers;
    struct short_segments *shorts;
};

/* The first segment of a tile. */
static size_t find_tile(const struct segments *s, size_t number, size_t tiles) {
    const uint64_t weight = (weight_before(s, s->count) / tiles + 1) * number;
    size_t low = 0, high = number ? s->count : 0;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (weight_before(s, middle) < weight)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Do a queue's worth of segments, from number i on, lie as if all were like that one? */
FORCE_INLINE bool are_equal(const struct segments *s, size_t i, struct short_segment first) {
    const char *offsets = (const char *)(s->offsets + i);
    uint64_t differences =
        (uint64_t)load_int(8, offsets + QUEUE_LENGTH * 8) - first.begin - QUEUE_LENGTH * first.n;
    if (differences || first.n < TRANSPOSED_ROWS) return false;
    for (size_t j = 1; j < QUEUE_LENGTH; j++)
        differences |= (uint64_t)load_int(8, offsets + j * 8) - (first.begin + j * first.n);
    return !differences && QUEUE_LENGTH * first.n <= s->length - first.begin &&
           QUEUE_LENGTH * first.k <= s->capacity - first.place;
}

static void run_segment_tile(struct worker *worker, const void *context, size_t number) {
    const struct segment_workers *all = (const struct segment_workers *)context;
    const struct segments s = *all->segments;
    const struct job *job = worker->job;
    struct short_segments *shorts = &all->shorts[worker - all->workers];
    const bool in_place = job->order.width >= 4 && is_usual(job, s.relative) &&
                          is_contiguous(&job->whole.view[SOURCE], job->order.width);
    struct short_queue *const queues = shorts->queues;
    const size_t end = find_tile(&s, number + 1, job->plan.tiles), longest_short = shorts->longest;
    for (size_t i = find_tile(&s, number, job->plan.tiles); i < end; i++) {
        const struct span in = segment_at(&s, i),
                          out = read_span(8, s.places, i, i + 1, s.capacity);
        const size_t n = in.end - in.begin, k = min_size(min_size(s.k, n), out.end - out.begin);
        if (!k || n > s.longest_whole) continue;
        if (n > longest_short) {
            const struct tile lane =
                segment_lane(&job->whole, s.relative, in.begin, n, out.begin, k);
            run_segment_lane(worker, &lane);
            continue;
        }
        struct short_queue *queue = &queues[(n - 1) / KEY_SLOTS];
        const struct short_segment segment = {in.begin, out.begin, (uint8_t)n, (uint8_t)k};
        if (in_place && end - i >= QUEUE_LENGTH && are_equal(&s, i, segment)) {
            BY_KEY_WIDTH(job->order.width, run_equal_segments, job, shorts, segment);
            i += QUEUE_LENGTH - 1;
            continue;
        }
        const size_t place = queue->count++;
        queue->segments[place] = segment;
        if (place + 1 == QUEUE_LENGTH)
            run_queue(job, s.length, s.relative, shorts, (n - 1) / KEY_SLOTS);
    }
    for (size_t i = 0; i < shorts->longest / KEY_SLOTS; i++)
        if (shorts->queues[i].count) run_queue(job, s.length, s.relative, shorts, i);
}

#endif
