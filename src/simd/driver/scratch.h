/* The buffers of a job's workers, each with the reason for its size. */
#ifndef CTOPK_DRIVER_SCRATCH_H
#define CTOPK_DRIVER_SCRATCH_H

#include "../job/worker.h"
#include "../plan/job.h"

/* Pools lie `pitch` apart, which includes their slack; a scanned panel's share one at the end. */
FORCE_INLINE void carve_records(struct arena *arena, const struct job *job, struct worker *worker) {
    const struct plan *plan = &job->plan;
    const size_t kw = job->order.key_width, slack = plan->route == ROUTE_PANEL ? RECORD_SLACK : 0;
    const uint64_t records = (uint64_t)plan->pitch * plan->pools + slack;
    worker->keys = (char *)carve(arena, records, kw);
    worker->indices = (uint32_t *)carve(arena, records, 4);
    /* The keys of one pool, or the minima of subsets, which the planner keeps as few. A parallel
     * sort has indices after them, unless it is a full one, whose indices are positions. */
    const bool has_indices = plan->split && (job->whole.k < job->whole.n || is_masked(job));
    worker->spare = (char *)carve(arena, plan->pitch + slack, has_indices ? kw + 4 : kw);
    worker->spare_indices = has_indices && worker->spare
                                ? (uint32_t *)(void *)(worker->spare + (plan->pitch + slack) * kw)
                                : NULL;
    /* Either output's entries fit in 8 bytes. */
    if (plan->route == ROUTE_PIECES)
        worker->stand_in = (char *)carve(arena, capped(job->whole.k), 8);
}

NO_INLINE void carve_sort(struct arena *arena, struct sorter *s, size_t kw, size_t most,
                          size_t room) {
    carve_sorter(arena, s, kw, most, room);
}

FORCE_INLINE void carve_pools(struct arena *arena, const struct job *job, struct worker *worker) {
    const struct plan *plan = &job->plan;
    worker->pools = (struct pool *)carve(arena, plan->pools, sizeof(struct pool));
    /* At most a byte for each record of a full sort, whose memory has a limit. */
    const size_t aside = plan->pitch <= SHORT_SORT     ? 0
                         : plan->split                 ? plan->lane.capacity / plan->workers / 4
                         : job->whole.k < job->whole.n ? plan->pitch
                                                       : plan->pitch / 4;
    carve_sort(arena, &worker->sorter, job->order.key_width, plan->pitch, aside);
}

FORCE_INLINE void carve_lanes(struct arena *arena, const struct job *job, struct worker *worker) {
    const struct plan *plan = &job->plan;
    const size_t w = job->order.width, blocks = plan->most_by_blocks / block_length(w);
    /* A filter finds up to a strip more than there is room for. */
    worker->picked = (char *)carve(arena, min_size(plan->region + STRIP, PICK_LENGTH), w);
    /* The sieve reads its copy by the strip. */
    if (plan->most_sieved) worker->sieved = (char *)carve(arena, plan->most_sieved + STRIP, w);
    /* A vector for each block, the last of which may be partial, read four at a time. */
    if (blocks) worker->block_minima = (char *)carve(arena, blocks + 4, BASE_VECTOR_BYTES);
}

FORCE_INLINE void carve_tile_keys(struct arena *arena, const struct job *job,
                                  struct worker *worker) {
    const struct plan *plan = &job->plan;
    /* Rows are padded to whole vectors, and a transpose reads up to a square past the last. */
    const size_t keys =
        plan->tile_rows * round_up(most_lanes(plan), plan->gang) + KEY_SLOTS * KEY_SLOTS;
    worker->tile_keys = (char *)carve(arena, keys, job->order.key_width);
    worker->lane_keys = (char *)carve(arena, keys, job->order.key_width);
}

FORCE_INLINE void carve_panel(struct arena *arena, const struct job *job, struct worker *worker) {
    const struct plan *plan = &job->plan;
    const size_t w = job->order.width;
    const size_t subsets =
        max_size(sample_subsets(&plan->lane.likely), sample_subsets(&plan->lane.safe));
    /* A short run is folded as a whole vector. */
    worker->panel.minima =
        (char *)carve(arena, (uint64_t)subsets * plan->tile_lanes * w + BASE_VECTOR_BYTES, 1);
    /* They repeat, so that a strip can start at any lane. */
    worker->panel.thresholds = (char *)carve(arena, plan->tile_lanes + STRIP, w);
    /* All that is filtered at once may pass, and the filter writes a strip past that. */
    worker->panel.found = (uint32_t *)carve(arena, STAGE + STRIP, 4);
    worker->picked = (char *)carve(arena, STAGE, w);
    worker->panel.keys = (char *)carve(arena, STAGE, job->order.key_width);
}

FORCE_INLINE void carve_standings(struct arena *arena, const struct job *job,
                                  struct worker *worker) {
    const size_t k = job->whole.k, kw = job->order.key_width;
    const size_t lanes = round_up(most_lanes(&job->plan), job->plan.gang);
    /* Packing fills places by the eight, and keeps one more. */
    worker->insertion.keys = (char *)carve(arena, (k + 8) * lanes, kw);
    worker->insertion.indices = (char *)carve(arena, k * lanes, kw);
    /* One for each vector, of two lanes or more, and one written ahead. */
    worker->insertion.doubts = (uint32_t *)carve(arena, lanes / 2 + 1, 4);
    worker->insertion.packed = worker->insertion.doubted = 0;
}

/* To rank the best k of up to `rows`. */
NO_INLINE void carve_columns(struct arena *arena, size_t kw, size_t gang, size_t rows, size_t k,
                             struct sorter *sorter, struct columns *c) {
    /* Words are padded to a whole run, follow the rows that are sorted in registers, and are
     * settled 32 at a time. */
    const size_t words = rows + 2 * network_size(k) + REGISTER_ROWS + 32 / 4;
    c->keys = (char *)carve(arena, rows * gang, kw);
    c->words = (uint32_t *)carve(arena, words * gang, 4);
    c->ranked = (char *)carve(arena, rows * gang, kw);
    c->records.keys = (char *)carve(arena, rows + RECORD_SLACK, kw);
    c->records.indices = (uint32_t *)carve(arena, rows + RECORD_SLACK, 4);
    c->spare = (char *)carve(arena, rows + RECORD_SLACK, kw);
    c->sorter = sorter;
    c->network = (struct network_bet *)carve(arena, 1, sizeof *c->network);
    if (c->network) *c->network = (struct network_bet){.clamps = false};
    carve_sort(arena, sorter, kw, rows, 0);
}

/* The other routes with slots rank a batch at a time, whose last may have up to a gang more. */
static size_t carve_ranking(struct arena *arena, const struct job *job, struct worker *worker) {
    const size_t lanes = job->plan.batch + job->plan.gang;
    worker->ranking = (uint32_t *)carve(arena, (lanes + job->plan.gang) * job->whole.k, 4);
    if (IS_NARROW(job->order.width))
        worker->tile_keys = (char *)carve(arena, lanes * job->plan.tile_rows, 4);
    return lanes;
}

/* These two return the most rows that their network has to rank. */
FORCE_INLINE size_t carve_leaders(struct arena *arena, const struct job *job,
                                  struct worker *worker) {
    const size_t lanes = round_up(carve_ranking(arena, job, worker), job->plan.gang);
    const size_t blocks = divide_up(job->whole.n, job->plan.block);
    worker->leaders = (char *)carve(arena, (lanes * LEADER_FIELDS + job->plan.gang) * blocks,
                                    job->order.key_width);
    return blocks;
}

FORCE_INLINE size_t carve_tournament(struct arena *arena, const struct job *job,
                                     struct worker *worker) {
    const size_t n = job->whole.n, k = job->whole.k, kw = job->order.key_width,
                 block = job->plan.block;
    /* The finalists come from k blocks, and from what follows the last whole one. */
    const size_t blocks = divide_up(n, block), finalists = (k + 1) * block;
    struct tournament *t = &worker->tournament;
    carve_ranking(arena, job, worker);
    t->k = k;
    t->blocks.length = block;
    t->blocks.count = k == 1 ? blocks : n / block;
    t->bet = &worker->bet;
    t->columns = &worker->columns;
    t->pitch = round_up(finalists + KEY_SLOTS, 16) | 16; /* lists grow a vector at a time */
    t->blocks.minima = (char *)carve(arena, round_up(blocks, REGISTER_ROWS) * KEY_SLOTS, kw);
    if (k == 1) return 0;
    t->finalists = (char *)carve(arena, t->pitch * KEY_SLOTS, kw);
    t->indices = (uint32_t *)carve(arena, t->pitch * KEY_SLOTS, 4);
    return max_size(blocks, finalists);
}

/* Workers that split a tile use the records and the exclusions of the one that `owns` them. */
FORCE_INLINE void carve_buffers(struct arena *arena, const struct job *job, bool owns,
                                struct worker *worker) {
    const struct plan *plan = &job->plan;
    /* A filter reads a whole strip, however few elements are staged. */
    worker->stage = (char *)carve(arena, plan->stage_length + STRIP, job->order.width);
    if (is_masked(job)) worker->stage_mask = (char *)carve(arena, plan->stage_length + STRIP, 1);
    if (job->mask.exclude_offsets && owns)
        worker->allowed =
            (uint8_t *)carve(arena, capped(multiply_sizes(job->whole.n, most_lanes(plan))), 1);
    size_t rows = 0; /* for a network to rank */
    switch (plan->route) {
    case ROUTE_LANES:
    case ROUTE_PIECES: carve_lanes(arena, job, worker); break;
    case ROUTE_PANEL:
        if (plan->lane.method == METHOD_LOAD)
            carve_tile_keys(arena, job, worker);
        else
            carve_panel(arena, job, worker);
        break;
    case ROUTE_DIRECT: carve_ranking(arena, job, worker); break;
    case ROUTE_NETWORK:
        carve_ranking(arena, job, worker);
        rows = job->whole.n;
        break;
    case ROUTE_TOURNAMENT: rows = carve_tournament(arena, job, worker); break;
    case ROUTE_LEADERS: rows = carve_leaders(arena, job, worker); break;
    case ROUTE_INSERTION:
        carve_standings(arena, job, worker);
        carve_tile_keys(arena, job, worker);
        /* Narrow keys pack without loss, so they leave no doubts. */
        if (job->order.width == 4 && plan->kernel == KERNEL_NETWORK) rows = job->whole.n;
        break;
    }
    if (rows)
        carve_columns(arena, job->order.key_width, plan->gang, rows, job->whole.k, &worker->sorter,
                      &worker->columns);
    if (has_slots(plan)) return;
    carve_pools(arena, job, worker);
    if (owns) carve_records(arena, job, worker);
}

/* Returns the workers, unless the arena only measures. Those that split a tile have one set of
 * records, in which each has a region of every pool. */
static struct worker *lay_out(struct arena *arena, const struct job *job) {
    const struct plan *plan = &job->plan;
    const size_t kw = job->order.key_width, region = pool_pitch(plan->region);
    struct worker *workers = carve_workers(arena, job);
    for (size_t i = 0; i < plan->workers; i++) {
        struct worker unused, *worker = workers ? &workers[i] : &unused;
        carve_buffers(arena, job, !plan->split || i == 0, worker);
        if (!workers || !plan->split) continue;
        worker->keys = workers->keys + i * region * kw;
        worker->indices = workers->indices + i * region;
        worker->spare = workers->spare + i * region * kw;
    }
    return workers;
}

/* SIZE_MAX if it overflows. */
static size_t layout_size(const struct job *job) {
    struct arena arena = {0};
    lay_out(&arena, job);
    return measured_size(&arena);
}

static ctopk_status report_scratch(const struct job *job, size_t *bytes) {
    const size_t size = has_work(job) ? layout_size(job) : 0;
    if (size == SIZE_MAX) return CTOPK_ERROR_OVERFLOW;
    *bytes = size;
    return CTOPK_OK;
}

/* Lays the workers out in an open arena, in place of any that were there. */
static struct worker *make_workers(struct arena *arena, const struct job *job) {
    reset_arena(arena);
    return lay_out(arena, job);
}

#endif
