/* Selects in each segment of one vector. That is one job for most of them, and one for each giant:
 * see plan/segments.h. All are laid out in the same arena, one after another. */
#ifndef CTOPK_GROUPS_SEGMENT_JOBS_H
#define CTOPK_GROUPS_SEGMENT_JOBS_H

#include "../driver/run.h"
#include "../plan/segments.h"
#include "segment_tiles.h"

/* Follows the workers' scratch in the arena. */
static struct short_segments *carve_queues(struct arena *arena, const struct job *job) {
    const size_t workers = job->plan.workers, longest = job->plan.most_queued;
    struct short_segments unused,
        *all = (struct short_segments *)carve(arena, workers, sizeof *all);
    for (size_t i = 0; i < workers; i++)
        carve_short_segments(arena, job, longest, all ? &all[i] : &unused);
    return all;
}

/* Plans the job of whole segments, and measures its scratch. */
static size_t plan_and_measure(struct job *job, const struct segments *s, size_t n,
                               size_t workers) {
    struct arena arena = {0};
    plan_segment_job(job, s, n, workers);
    carve_queues(&arena, job);
    return add_sizes(layout_size(job), measured_size(&arena));
}

/* For run_segments(). It covers one worker for the longest, who takes over what does not fit. */
static size_t segments_scratch(struct job *job, const struct segments *s) {
    const size_t shared = plan_and_measure(job, s, s->longest_whole, s->workers);
    if (s->longest_whole == s->longest && s->offsets) return shared;
    const size_t alone = plan_and_measure(job, s, s->longest, 1);
    plan_job(job);
    return max_size(max_size(shared, alone), layout_size(job));
}

/* A measured size allows for aligning the block, which an open arena has done. */
FORCE_INLINE bool fits_in(const struct arena *arena, size_t size) {
    return size <= arena->size + CACHE_LINE;
}

static ctopk_status run_giant(struct job *job, const struct segments *s, const struct tile *lane,
                              struct arena *arena) {
    TRACE(shortcut, SHORTCUT_GIANT_SEGMENT);
    job->whole = *lane;
    plan_job(job);
    if (fits_in(arena, layout_size(job)))
        return run_tiles(make_workers(arena, job), run_tile, NULL);
    plan_segment_job(job, s, s->longest, 1);
    struct worker *alone = make_workers(arena, job);
    if (!must_stop(alone)) run_segment_lane(alone, lane);
    return has_stopped(alone) ? CTOPK_ERROR_CANCELLED : CTOPK_OK;
}

/* Writes each segment's results at its place in the outputs, padded as a masked lane's are. */
static ctopk_status run_segments(struct job *job, struct segments *s, struct arena *arena) {
    const struct tile whole = job->whole;
    /* Only scratch that was measured before there were offsets can be too small. */
    while (!fits_in(arena, plan_and_measure(job, s, s->longest_whole, s->workers))) {
        ASSERT(s->workers > 1 || s->longest_whole < s->longest);
        if (s->workers == 1) s->longest_whole = s->longest;
        s->workers = divide_up(s->workers, 2);
    }
    struct segment_workers all = {s, make_workers(arena, job), NULL};
    all.shorts = carve_queues(arena, job);
    CHECK(run_tiles(all.workers, run_segment_tile, &all));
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
