/* The route for longer lanes: passes over a batch of them, until each one's search is done. */
#ifndef CTOPK_QUANTILES_PASSES_H
#define CTOPK_QUANTILES_PASSES_H

#include "results.h"
#include "search.h"

/* Only lanes of some length ask, as each tile has asked already. */
FORCE_INLINE bool stops_before(const struct inquiry *in, struct worker *worker, size_t first) {
    enum { POLLED_BLOCKS = 64 };
    return first && first / in->block % POLLED_BLOCKS == 0 && must_stop(worker);
}

struct pass {
    const struct inquiry *in;
    struct worker *first_worker;
    const struct tile *tile;
    bool is_sample; /* it goes over the lanes' samples */
    size_t length, share;
};

/* The i-th share of a pass. Each worker counts by its own copy of the fences. The order of a pool
 * does not matter, so they all add to the first worker's. */
static void pass_share(void *argument, size_t i) {
    const struct pass *pass = (const struct pass *)argument;
    const struct inquiry *in = pass->in;
    const size_t kw = in->job.order.key_width, end = min_size((i + 1) * pass->share, pass->length);
    struct worker *worker = pass->first_worker + i;
    struct rank_scratch *scratch = scratch_of(in, worker);
    struct block block = {.length = 0};
    for (size_t first = i * pass->share; first < end && !stops_before(in, worker, first);
         first += in->block) {
        if (!pass->is_sample) block = read_block(in, worker, pass->tile, first, end);
        for (size_t lane = 0; lane < pass->tile->lanes; lane++) {
            struct search *s = &scratch_of(in, pass->first_worker)->searches[lane];
            struct fences *fences = &scratch->searches[lane].fences;
            if (!fences->count) continue;
            if (pass->is_sample)
                block = read_sample(in, worker, pass->tile, lane, pass->length, first, end);
            const struct stretch stretch = stretch_of(&block, lane);
            if (!in->sample) {
                s->kept += in->job.kernels->filter_by_fences(&in->question, &stretch, fences,
                                                             s->pool + s->kept * kw);
                continue;
            }
            const size_t count =
                in->job.kernels->filter_by_fences(&in->question, &stretch, fences, scratch->passed);
            const size_t at = fetch_add(&s->kept, count);
            if (at + count > in->capacity) continue;
            memcpy(s->pool + at * kw, scratch->passed, count * kw);
            if (in->question.k && !pass->is_sample)
                s->yields[quotient(first, in->block)] =
                    (struct yield){(uint32_t)at, (uint32_t)count};
        }
    }
}

FORCE_INLINE size_t splitters_of(const struct inquiry *in) {
    return in->job.plan.split ? in->job.plan.workers : 1;
}

/* Over a sample of some size, or with zero over the whole lanes. */
static void run_pass(const struct inquiry *in, struct worker *worker, const struct tile *tile,
                     size_t sample) {
    const bool is_sample = sample > 0;
    const size_t splitters = !is_sample             ? splitters_of(in)
                             : sample == in->sample ? in->samplers
                                                    : 1;
    struct rank_scratch *scratches = scratch_of(in, worker);
    struct pass pass = {in, worker, tile, is_sample, tile->n, in->job.plan.share};
    if (is_sample) pass.length = sample, pass.share = divide_up(sample, splitters);
    if (is_sample && splitters > 1) TRACE(rank_turn, RANK_TURN_SHARED_SAMPLE);
    for (size_t i = 1; i < splitters; i++)
        for (size_t lane = 0; lane < tile->lanes; lane++)
            scratches[i].searches[lane].fences = scratches->searches[lane].fences;
    run_workers(worker, splitters, pass_share, &pass);
    for (size_t i = 1; i < splitters; i++) {
        for (size_t lane = 0; lane < tile->lanes; lane++) {
            struct fences *all = &scratches->searches[lane].fences;
            const struct fences *part = &scratches[i].searches[lane].fences;
            all->shown += part->shown;
            for (size_t fence = 0; fence < all->count; fence++)
                all->below[fence] += part->below[fence];
        }
    }
}

FORCE_INLINE size_t count_equal_as(size_t w, const char *keys, size_t count, int64_t key) {
    uint32_t equal = 0;
    size_t i = 0;
    /* A fixed count lets the compiler use vectors. */
    for (; w == 4 && i + 16 <= count; i += 16)
        for (size_t j = 0; j < 16; j++)
            equal += (int32_t)load_int(4, keys + (i + j) * 4) == (int32_t)key;
    for (; i < count; i++) equal += load_int(w, keys + i * w) == key;
    return equal;
}

/* Where the block with a lane's k-th element starts, if its key was picked from the pool. That
 * still holds each block's share of the elements with this key. Those of earlier blocks are taken
 * off the target's ties. */
static size_t locate_block(const struct inquiry *in, const struct search *s) {
    const size_t kw = in->job.order.key_width;
    struct target *t = s->targets;
    size_t first = 0;
    if (!in->sample || !t->is_picked) return 0;
    TRACE(rank_turn, RANK_TURN_SKIPPED_BLOCKS);
    for (const struct yield *y = s->yields; first + in->block < in->job.whole.n; y++) {
        const size_t equal =
            BY_KEY_WIDTH(kw, count_equal_as, s->pool + y->at * kw, y->count, t->key);
        if (equal > t->ties) break;
        t->ties -= equal;
        first += in->block;
    }
    return first;
}

/* Reads the lanes once more, as far as their k-th elements. An index stays n if there is none. */
static void find_indices(const struct inquiry *in, struct worker *worker, const struct tile *tile) {
    struct rank_scratch *scratch = scratch_of(in, worker);
    size_t left = 0, first = tile->n;
    for (size_t lane = 0; lane < tile->lanes; lane++) {
        struct search *s = &scratch->searches[lane];
        /* Until it is found, an index is where to start. That is in range, should the lane change.
         */
        s->index = s->target_count ? locate_block(in, s) : tile->n;
        first = min_size(first, s->index);
        left += s->target_count;
    }
    for (; left && first < tile->n && !stops_before(in, worker, first); first += in->block) {
        struct block block = {.length = 0};
        for (size_t lane = 0; lane < tile->lanes; lane++) {
            struct search *s = &scratch->searches[lane];
            if (!s->target_count || first < s->index) continue;
            if (!block.length) block = read_block(in, worker, tile, first, tile->n);
            const struct stretch stretch = stretch_of(&block, lane);
            const size_t at = in->job.kernels->find_tie(&in->question, &stretch, s->targets->key,
                                                        &s->targets->ties);
            if (at < block.length) s->index = first + at, s->target_count = 0, left--;
        }
    }
}

static void note_search(const struct question *q, const struct search *s, const struct sheet *sheet,
                        size_t lane) {
    const struct target *t = s->targets;
    sheet->numbers[lane] = (int64_t)(q->k ? s->index : s->competitors);
    for (size_t i = 0; !q->k && i < q->count; i++) {
        int64_t keys[2] = {q->nothing, q->nothing};
        if (s->competitors) {
            const struct neighbours ranks = ranks_of(q, i, s->competitors);
            while (t->rank < ranks.lower) t++;
            keys[0] = t->key;
            keys[1] = t[ranks.upper - ranks.lower].key;
        }
        note_neighbours(&q->order, sheet, i, lane, keys[0], keys[1]);
    }
}

/* Takes searches that keep all keys, until each has found all of its targets. */
static void run_passes(const struct inquiry *in, struct worker *worker, const struct tile *tile) {
    struct rank_scratch *scratch = scratch_of(in, worker);
    size_t open = tile->lanes;
    if (in->sample) run_pass(in, worker, tile, in->sample);
    for (size_t lane = 0; in->sample && lane < tile->lanes; lane++) {
        if (has_stopped(worker)) return;
        settle_sample(in, scratch, lane);
        open -= !scratch->searches[lane].fences.count;
    }
    while (open) {
        run_pass(in, worker, tile, 0);
        if (in->sample && must_stop(worker)) return;
        for (struct search *s = scratch->searches; s < scratch->searches + tile->lanes; s++) {
            if (!s->fences.count) continue;
            settle_pass(in, scratch, s);
            open -= !s->fences.count;
        }
    }
}

static void close_searches(const struct inquiry *in, struct worker *worker,
                           const struct tile *tile) {
    const struct rank_scratch *scratch = scratch_of(in, worker);
    if (has_stopped(worker)) return;
    if (in->question.k) find_indices(in, worker, tile);
    for (size_t lane = 0; lane < tile->lanes; lane++)
        note_search(&in->question, &scratch->searches[lane], &scratch->sheet, lane);
    hand_in(in, tile, &scratch->sheet, true);
}

static void run_searches(const struct inquiry *in, struct worker *worker, const struct tile *tile) {
    for (size_t lane = 0; lane < tile->lanes; lane++)
        open_search(in, &scratch_of(in, worker)->searches[lane]);
    run_passes(in, worker, tile);
    close_searches(in, worker, tile);
}

#endif
