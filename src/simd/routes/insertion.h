/* The route that inserts packed words. It tries to confirm what that leaves in doubt, and hands the
 * rest to a kernel that is exact. */
#ifndef CTOPK_ROUTES_INSERTION_H
#define CTOPK_ROUTES_INSERTION_H

#include "slots.h"

enum {
    /* Confirming a vector of lanes is about this many times as fast as doing it again. */
    CONFIRM_GAIN = 6,
    /* With fewer places, packing and confirming cost more than not packing at all. */
    CONFIRM_LEAST_K = 3,
    /* Doing a vector of lanes again costs about this many times what packing saves on it. A few
     * doubts early on prove nothing. */
    DOUBT_COST = 3,
    DOUBT_SLACK = 8,
};

/* Is it cheaper to try to confirm a whole tile than to do its vectors that are in doubt again? */
static bool confirming_pays(size_t k, size_t vectors, size_t doubts) {
    return k >= CONFIRM_LEAST_K && doubts * CONFIRM_GAIN > vectors;
}

/* Should a worker go on packing, if it had to do `doubted` of `packed` vectors of lanes again? */
static bool packing_pays(size_t packed, size_t doubted) {
    return doubted * DOUBT_COST <= packed + DOUBT_SLACK * DOUBT_COST;
}

/* Hands a tile's rows to the kernels, some at a time: as elements if those are as wide as keys,
 * and otherwise as staged keys, which are their own keys as ascending integers. */
struct feed {
    const struct tile *tile;
    const struct order *keys_by; /* NULL for elements */
    struct order order;          /* of what is handed out */
    size_t most, first;          /* rows at once, and the first of those in `rows` */
    struct runs rows;
};

static void begin_feed(const struct job *job, const struct tile *tile, const struct order *window,
                       struct feed *feed) {
    const struct order ascending = {.width = job->order.key_width};
    feed->tile = tile;
    feed->keys_by = window ? window : job->order.width == 4 ? NULL : &job->order;
    feed->order = feed->keys_by ? ascending : job->order;
    const bool in_place = !feed->keys_by && !tile->view[MASK].at &&
                          is_adjacent(&tile->view[SOURCE], job->order.width);
    feed->most = in_place ? job->plan.adjacent_rows : job->plan.tile_rows;
    feed->first = SIZE_MAX;
}

static const struct runs *feed_rows(struct worker *worker, struct feed *feed, size_t first) {
    const struct job *job = worker->job;
    const struct tile *tile = feed->tile;
    const size_t w = job->order.width, rows = min_size(feed->most, tile->n - first),
                 padded = round_up(tile->lanes, KEY_SLOTS);
    struct runs in = {worker->tile_keys, rows, tile->lanes, (ptrdiff_t)(padded * w), 0};
    if (feed->first == first) return &feed->rows;
    if (feed->keys_by) {
        in.length = padded;
        in.stride = (ptrdiff_t)(stage_keys(worker, feed->keys_by, tile, first, rows) *
                                job->order.key_width);
    } else {
        const struct tile part = unmasked_rows(worker, tile, first, rows);
        const struct view *x = &part.view[SOURCE];
        if (is_adjacent(x, w)) {
            in.x = x->at;
            in.stride = x->along;
            in.ahead = tile->view[MASK].at ? 0 : ahead_of_rows(tile, x, first, rows);
        } else {
            const struct grid grid = grid_of(x, tile->lanes, 0, rows, BY_ROW);
            job->kernels->copy_runs(w, &grid.runs, grid.step, worker->tile_keys, padded);
            if (natural_order(tile) == BY_LANE) in.ahead = ahead_from_copy(tile, 1, in.x);
        }
    }
    feed->first = first;
    feed->rows = in;
    return &feed->rows;
}

/* Copies the 4-byte elements that s->indices names to s->keys, with sentinels as they were
 * staged. */
static void fetch_chosen(const struct order *o, const struct tile *tile,
                         const struct standings *s) {
    const struct view x = tile->view[SOURCE], mask = tile->view[MASK];
    for (size_t place = 0, lanes = tile->lanes; place < s->k; place++) {
        const char *indices = s->indices + place * s->lanes * 4;
        char *to = s->keys + place * s->lanes * 4;
        for (size_t lane = 0; lane < lanes; lane++)
            memcpy(to + lane * 4, element_at(&x, lane, (size_t)load_int(4, indices + lane * 4)), 4);
        for (size_t lane = 0; mask.at && lane < lanes; lane++)
            if (!*element_at(&mask, lane, (size_t)load_int(4, indices + lane * 4)))
                store_int(4, to + lane * 4, o->last);
    }
}

static size_t vectors_of(const struct job *job, const struct tile *tile) {
    return divide_up(tile->lanes, gang_lanes(job));
}

/* Leaves k rows of indices in s.indices, but for some vectors of lanes, which it lists in
 * worker->insertion.doubts. Returns their number. */
static size_t rank_packed(struct worker *worker, const struct tile *tile, struct standings s) {
    const struct job *job = worker->job;
    const struct kernels *kernels = job->kernels;
    uint32_t *doubts = worker->insertion.doubts;
    struct feed feed;
    s.window = job->plan.packing == PACK_WINDOW ? &job->plan.window : NULL;
    s.index_bits = bit_length(tile->n - 1);
    s.free_bits = s.window ? s.index_bits : (unsigned)(32 - 8 * job->order.width);
    begin_feed(job, tile, s.window, &feed);
    for (size_t row = 0; row < tile->n; row += feed.most)
        kernels->pack_rows(&feed.order, &s, feed_rows(worker, &feed, row), row);
    size_t count =
        kernels->unpack_standings(&feed.order, &s, feed.rows.length, tile->lanes, doubts);
    if (job->order.width < 4) {
        ASSERT(s.index_bits <= s.free_bits);
        return 0;
    }
    if (!confirming_pays(s.k, vectors_of(job, tile), count)) return count;
    TRACE(shortcut, SHORTCUT_CONFIRMED);
    if (s.window) begin_feed(job, tile, NULL, &feed);
    fetch_chosen(&job->order, tile, &s);
    for (size_t row = 0; row < tile->n; row += feed.most)
        count = kernels->confirm_rows(&job->order, &s, feed_rows(worker, &feed, row), row, tile->n,
                                      doubts);
    return count;
}

/* Ranks the vector of lanes from `first` on exactly. */
static void settle_doubt(struct worker *worker, const struct tile *tile, const struct standings *s,
                         size_t first) {
    const struct tile part = part_of(tile, first, worker->job->plan.least_lanes);
    const struct outputs out = {.ranking = {(uint32_t *)(void *)s->indices + first, 1, s->lanes}};
    TRACE(shortcut, SHORTCUT_DOUBT);
    rank_in_slots(worker, &part, &out);
}

static struct standings tile_standings(const struct worker *worker, const struct tile *tile) {
    const struct standings s = {worker->insertion.keys,
                                worker->insertion.indices,
                                tile->k,
                                round_up(tile->lanes, KEY_SLOTS),
                                0,
                                0,
                                NULL};
    return s;
}

static void run_insertion(struct worker *worker, const struct tile *tile) {
    const struct job *job = worker->job;
    const struct standings s = tile_standings(worker, tile);
    const size_t vectors = vectors_of(job, tile), gang = job->plan.least_lanes;
    if (packing_pays(worker->insertion.packed, worker->insertion.doubted)) {
        const size_t doubts = rank_packed(worker, tile, s);
        worker->insertion.packed += vectors;
        worker->insertion.doubted += doubts;
        for (size_t i = 0; i < doubts; i++)
            settle_doubt(worker, tile, &s,
                         min_size(worker->insertion.doubts[i], tile->lanes - gang));
    } else {
        TRACE(shortcut, SHORTCUT_PACKING_GIVEN_UP);
        for (size_t i = 0; i < vectors; i++)
            settle_doubt(worker, tile, &s, min_size(i * gang, tile->lanes - gang));
    }
    const struct ranking ranking = {(const uint32_t *)(void *)s.indices, 1, s.lanes};
    emit(&job->order, tile, ranking, tile->k);
}

#endif
