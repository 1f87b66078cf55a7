/* The route of kernels/leaders.h: it folds each block of a tile's rows, ranks the blocks' leaders,
 * and reads again the few blocks whose runners-up may have a place too. */
#ifndef CTOPK_ROUTES_LEADERS_H
#define CTOPK_ROUTES_LEADERS_H

#include "slots.h"

/* One lane's best so far, in order, with exact keys. */
struct chosen {
    int64_t keys[LEADERS_MAX_K];
    uint32_t indices[LEADERS_MAX_K];
};

FORCE_INLINE bool beats_place(const struct chosen *c, size_t place, int64_t key, size_t index) {
    return key < c->keys[place] || (key == c->keys[place] && index < c->indices[place]);
}

/* Gives a place to each element of a block that deserves one, but its leader, which has had one.
 * It starts next to that, so that in a trend the best come first. */
FORCE_INLINE void reread_block_as(size_t w, const struct job *job, const struct tile *tile,
                                  size_t lane, size_t block, size_t leader, struct chosen *c) {
    const struct order *o = &job->order;
    const struct view x = tile->view[SOURCE], mask = tile->view[MASK];
    const size_t begin = block * job->plan.block, last = tile->k - 1;
    int64_t threshold = threshold_through(o, c->keys[last]);
    for (size_t done = 1, length = min_size(job->plan.block, tile->n - begin); done < length;
         done++) {
        const size_t i = done <= leader - begin ? leader - done : begin + done;
        int64_t key = loose_key(w, true, o, load_int(w, element_at(&x, lane, i)));
        if (mask.at) key = *element_at(&mask, lane, i) ? key : int_max(w);
        if (key > threshold) continue;
        key = merge_key(o, key);
        if (!beats_place(c, last, key, i)) continue;
        size_t place = last;
        for (; place > 0 && beats_place(c, place - 1, key, i); place--) {
            c->keys[place] = c->keys[place - 1];
            c->indices[place] = c->indices[place - 1];
        }
        c->keys[place] = key;
        c->indices[place] = (uint32_t)i;
        threshold = threshold_through(o, c->keys[last]);
    }
}

/* The leaders of one lane, and the numbers of its best blocks. */
struct lane_leaders {
    const char *at;
    size_t pitch, field; /* bytes to the next block, and to the next field */
    const uint32_t *blocks;
    size_t step; /* to the next of those */
};

FORCE_INLINE int64_t leader_field(size_t kw, const struct lane_leaders *l, size_t place,
                                  enum leader_field field) {
    return load_int(kw, l->at + l->blocks[place * l->step] * l->pitch + (size_t)field * l->field);
}

NO_INLINE void admit_runners_up(const struct job *job, const struct tile *tile, size_t lane,
                                const struct lane_leaders *l, uint32_t *ranking) {
    const struct order *o = &job->order;
    const size_t kw = o->key_width, k = tile->k;
    struct chosen c;
    TRACE(shortcut, SHORTCUT_RUNNERS_UP);
    for (size_t i = 0; i < k; i++) {
        c.keys[i] = merge_key(o, BY_KEY_WIDTH(kw, leader_field, l, i, LEADER_KEY));
        c.indices[i] = ranking[i * tile->lanes];
    }
    for (size_t i = 0; i < k; i++) {
        const size_t block = l->blocks[i * l->step];
        const int64_t key = merge_key(o, BY_KEY_WIDTH(kw, leader_field, l, i, RUNNER_UP_KEY));
        if (beats_place(&c, k - 1, key, block * job->plan.block))
            BY_KEY_WIDTH(kw, reread_block_as, job, tile, lane, block, ranking[i * tile->lanes], &c);
    }
    for (size_t i = 0; i < k; i++) ranking[i * tile->lanes] = c.indices[i];
}

/* Fills the ranking, rank after rank, for the gang of lanes from `first` on. */
FORCE_INLINE void rank_gang_as(size_t kw, struct worker *worker, const struct tile *tile,
                               size_t first, struct lane_leaders l) {
    const size_t k = tile->k, lanes = tile->lanes;
    for (size_t lane = first; lane < first + l.step; lane++, l.at += kw, l.blocks++) {
        int64_t runner_up = INT64_MAX;
        for (size_t i = 0; i < k; i++) {
            const int64_t key = leader_field(kw, &l, i, RUNNER_UP_KEY);
            runner_up = key < runner_up ? key : runner_up;
            worker->ranking[i * lanes + lane] = (uint32_t)leader_field(kw, &l, i, LEADER_INDEX);
        }
        if (runner_up <=
            threshold_through(&worker->job->order, leader_field(kw, &l, k - 1, LEADER_KEY)))
            admit_runners_up(worker->job, tile, lane, &l, worker->ranking + lane);
    }
}

FORCE_INLINE void copy_indices(size_t w, const char *from, size_t count, uint32_t *to) {
    for (size_t i = 0; i < count; i++) to[i] = (uint32_t)load_int(w, from + i * w);
}

static void run_leaders(struct worker *worker, const struct tile *tile) {
    const struct job *job = worker->job;
    const struct order *o = &job->order;
    const size_t slots = job->plan.least_lanes, field = slots * o->width, block = job->plan.block;
    const size_t pitch = (divide_up(tile->lanes, slots) * LEADER_FIELDS | 1) * field;
    size_t blocks = 0;
    for (size_t begin = 0; begin < tile->n; begin += block, blocks++) {
        const size_t end = min_size(begin + block, tile->n);
        for (size_t row = begin; row < end; row += job->plan.tile_rows) {
            const struct lanes in =
                lanes_in_slots(worker, tile, row, min_size(job->plan.tile_rows, end - row));
            job->plan.in_slots->fold_leaders(o, &in, tile->k, row, row == begin,
                                             worker->leaders + blocks * pitch);
        }
    }
    struct lane_leaders l = {worker->leaders, pitch, field, worker->columns.words, slots};
    for (size_t next = 0; next < tile->lanes; next += slots, l.at += LEADER_FIELDS * field) {
        const size_t first = min_size(next, tile->lanes - slots);
        if (tile->k == 1) {
            BY_KEY_WIDTH(o->width, copy_indices, l.at + LEADER_INDEX * field, slots,
                         worker->ranking + first);
            continue;
        }
        job->plan.in_slots->rank_leaders(o, l.at, pitch, blocks, tile->k, &worker->columns);
        BY_KEY_WIDTH(o->width, rank_gang_as, worker, tile, first, l);
    }
    const struct ranking ranking = {worker->ranking, 1, tile->lanes};
    emit(&job->order, tile, ranking, tile->k);
}

#endif
