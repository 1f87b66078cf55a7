/* Selects in each segment of one vector: each is a lane with its own n, k and method.
 *
 * A crew takes whole segments, in tiles of about equal work. Every one of its workers needs the
 * scratch for the longest that it may meet, so the few giants are left out. They follow one by
 * one, each planned as a job of its own, which shares it among the threads. */
#ifndef CTOPK_GROUPS_SEGMENT_JOBS_H
#define CTOPK_GROUPS_SEGMENT_JOBS_H

#include "../driver/run.h"
#include "short_segments.h"
#include "../driver/validate.h"

enum {
    /* In dividing the work, a segment counts as this many elements more than it has. */
    SEGMENT_WEIGHT = 32,
    /* A tile's end empties the queues of short segments, so it should have enough to fill them. */
    SEGMENT_TILE_WORK = 8 * TILE_WORK,
};

struct segments {
    const int64_t *offsets;
    const int64_t *places; /* the offsets of their results */
    size_t count, k;
    size_t length, capacity; /* of the vector, and of the outputs */
    size_t longest;          /* no segment is longer, and the scratch has room for this one */
    bool relative;           /* indices count from the start of their segment */
    /* The plan. */
    double work;
    size_t longest_whole, workers;
};

FORCE_INLINE struct span segment_at(const struct segments *s, size_t i) {
    return read_span(8, s->offsets, i, i + 1, s->length);
}

/* How much of the work comes before segment i. */
static uint64_t weight_before(const struct segments *s, size_t i) {
    const struct span span = read_span(8, s->offsets, 0, i, s->length);
    return span.end - span.begin + (uint64_t)i * SEGMENT_WEIGHT;
}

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

/* Plans for segments of `total` elements. Before there are offsets it plans for the worst. */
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

/* Makes the job one of `workers` who each take lanes of up to n elements. */
static void plan_crew(struct job *job, const struct segments *s, size_t n, size_t workers) {
    struct plan *plan = &job->plan;
    job->whole.n = n;
    job->whole.room = job->whole.k = min_size(s->k, n);
    plan->piece = plan_piece(n);
    plan->route = plan->piece < n ? ROUTE_PIECES : ROUTE_LANES;
    job->sorted |= plan->route == ROUTE_PIECES;
    plan->pools = plan->tile_lanes = plan->least_lanes = plan->tile_layers = 1;
    plan->split = plan->trial = job->hides_whole_lanes = false;
    plan->workers = workers;
    const double tiles = s->work / SEGMENT_TILE_WORK, most = (double)s->count * TILES_PER_WORKER;
    plan->tiles =
        max_size((size_t)(tiles < most ? tiles : most) + 1, (workers - 1) * TILES_PER_WORKER);
    plan_pools(job, plan->piece, min_size(s->k, plan->piece), true);
}

/* Follows the workers' scratch in the arena. */
static struct short_segments *carve_queues(struct arena *arena, const struct job *job) {
    const size_t workers = job->plan.workers, longest = plan_short_segments(job, job->whole.n);
    struct short_segments unused,
        *all = (struct short_segments *)carve(arena, workers, sizeof *all);
    for (size_t i = 0; i < workers; i++)
        carve_short_segments(arena, job, longest, all ? &all[i] : &unused);
    return all;
}

/* Plans a crew, and measures its scratch. */
static size_t plan_and_measure(struct job *job, const struct segments *s, size_t n,
                               size_t workers) {
    struct arena arena = {0};
    plan_crew(job, s, n, workers);
    carve_queues(&arena, job);
    return add_sizes(plan_size(job), measured_size(&arena));
}

/* For run_segments(). It covers one worker for the longest, who takes over what does not fit. */
static size_t segments_scratch(struct job *job, const struct segments *s) {
    const size_t crew = plan_and_measure(job, s, s->longest_whole, s->workers);
    if (s->longest_whole == s->longest && s->offsets) return crew;
    const size_t alone = plan_and_measure(job, s, s->longest, 1);
    plan_job(job, false);
    return max_size(max_size(crew, alone), plan_size(job));
}

/* A segment of n > 0 elements as a lane, with k > 0 results at `place` of the outputs. */
static struct tile segment_lane(const struct tile *whole, bool relative, size_t begin, size_t n,
                                size_t place, size_t k) {
    struct tile lane = *whole;
    lane.room = lane.k = k;
    narrow_tile(&lane, begin, n);
    if (relative) lane.start = 0;
    for (size_t i = VALUES; i <= INDICES; i++)
        if (lane.view[i].at) lane.view[i].at = element_at(&lane.view[i], 0, place);
    return lane;
}

static void run_segment_lane(struct worker *worker, const struct tile *lane) {
    worker->shows_worst = false;
    if (lane->n > worker->job->plan.piece)
        run_pieces(worker, lane);
    else
        run_odd_lane(worker, lane);
}

struct segment_crew {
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
    if (differences || first.n < TURNED_ROWS) return false;
    for (size_t j = 1; j < QUEUE_LENGTH; j++)
        differences |= (uint64_t)load_int(8, offsets + j * 8) - (first.begin + j * first.n);
    return !differences && QUEUE_LENGTH * first.n <= s->length - first.begin &&
           QUEUE_LENGTH * first.k <= s->capacity - first.place;
}

static void run_segment_tile(struct worker *worker, const void *context, size_t number) {
    const struct segment_crew *crew = (const struct segment_crew *)context;
    const struct segments s = *crew->segments;
    const struct job *job = worker->job;
    struct short_segments *shorts = &crew->shorts[worker - crew->workers];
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

static void run_lone_segment(struct worker *worker, const void *lane, size_t number) {
    (void)number;
    run_segment_lane(worker, (const struct tile *)lane);
}

/* A measured size allows for aligning the block, which an open arena has done. */
FORCE_INLINE bool fits_in(const struct arena *arena, size_t size) {
    return size <= arena->size + CACHE_LINE;
}

static ctopk_status run_giant(struct job *job, const struct segments *s, const struct tile *lane,
                              struct arena *arena) {
    TRACE(shortcut, SHORTCUT_GIANT_SEGMENT);
    job->whole = *lane;
    plan_job(job, false);
    if (fits_in(arena, plan_size(job))) return run_tiles(make_workers(arena, job), run_tile, NULL);
    plan_crew(job, s, s->longest, 1);
    job->plan.tiles = 1;
    return run_tiles(make_workers(arena, job), run_lone_segment, lane);
}

/* Writes each segment's results at its place in the job's outputs, padded as a masked lane's are.
 */
static ctopk_status run_segments(struct job *job, struct segments *s, struct arena *arena) {
    const struct tile whole = job->whole;
    /* Only scratch that was measured before there were offsets can be too small. */
    while (!fits_in(arena, plan_and_measure(job, s, s->longest_whole, s->workers))) {
        ASSERT(s->workers > 1 || s->longest_whole < s->longest);
        if (s->workers == 1) s->longest_whole = s->longest;
        s->workers = divide_up(s->workers, 2);
    }
    struct segment_crew crew = {s, make_workers(arena, job), NULL};
    crew.shorts = carve_queues(arena, job);
    CHECK(run_tiles(crew.workers, run_segment_tile, &crew));
    for (size_t i = 0; s->longest_whole < s->longest && i < s->count; i++) {
        const struct span in = segment_at(s, i),
                          out = read_span(8, s->places, i, i + 1, s->capacity);
        const size_t n = min_size(in.end - in.begin, s->longest),
                     k = min_size(min_size(s->k, n), out.end - out.begin);
        if (!k || n <= s->longest_whole) continue;
        const struct tile lane = segment_lane(&whole, s->relative, in.begin, n, out.begin, k);
        CHECK(run_giant(job, s, &lane, arena));
    }
    job->whole = whole;
    return CTOPK_OK;
}

/* Returns how many results there will be, and writes their offsets unless `places` is NULL. */
static size_t count_places(const struct segments *segments, int64_t *places) {
    const struct segments s = *segments;
    size_t total = 0;
    for (size_t i = 0; i < s.count; i++) {
        const struct span in = segment_at(&s, i);
        if (places) store_int(8, (char *)places + i * 8, (int64_t)total);
        total += min_size(s.k, in.end - in.begin);
    }
    if (places) store_int(8, (char *)places + s.count * 8, (int64_t)total);
    return total;
}

#endif
