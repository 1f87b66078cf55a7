/* Brings a few elements of any layout into scratch, where kernels can read them
 * as vectors. */
#ifndef CTOPK_DRIVER_STAGE_H
#define CTOPK_DRIVER_STAGE_H

#include "plan_job.h"

/* For lanes that are contiguous and need no staging. */
static struct runs lanes_as_runs(const struct tile *tile, size_t w) {
    const struct view *x = &tile->view[SOURCE];
    const size_t bytes = tile->n * w;
    const bool apart = bytes < READ_AHEAD && magnitude(x->across) > 2 * bytes;
    const struct runs runs = {x->at, tile->lanes, tile->n, x->across,
                              apart ? plan_read_ahead(x->across, bytes) : READ_AHEAD};
    return runs;
}

FORCE_INLINE void stage_rows_as(size_t w, struct view x, size_t lanes, size_t first, size_t rows,
                                char *to) {
    x.at = element_at(&x, 0, first);
    if (x.across == (ptrdiff_t)w && lanes * w >= 32) {
        for (size_t i = 0; i < rows; i++)
            memcpy(to + i * lanes * w, element_at(&x, 0, i), lanes * w);
    } else if (lanes < 8) {
        for (size_t lane = 0; lane < lanes; lane++) {
            UNROLL for (size_t i = 0; i < rows; i++)
                memcpy(to + (i * lanes + lane) * w, element_at(&x, lane, i), w);
        }
    } else {
        for (size_t i = 0; i < rows; i++)
            for (size_t lane = 0; lane < lanes; lane++)
                memcpy(to + (i * lanes + lane) * w, element_at(&x, lane, i), w);
    }
}

/* Copies elements [first, first + count) of one lane. */
static void stage_lane(size_t w, const struct view *x, size_t lane, size_t first, size_t count,
                       char *to) {
    const struct view one = {element_at(x, lane, 0), x->along, 0};
    if (is_contiguous(x, w))
        memcpy(to, element_at(x, lane, first), count * w);
    else
        BY_WIDTH_OR_BYTE(w, stage_rows_as, one, 1, first, count, to);
}

/* Copies rows [first, first + rows) into one dense run. */
static void stage_rows(size_t w, const struct tile *tile, size_t first, size_t rows, char *to) {
    const struct view *x = &tile->view[SOURCE];
    if (tile->lanes == 1)
        stage_lane(w, x, 0, first, rows, to);
    else if (is_dense(tile, w))
        memcpy(to, element_at(x, 0, first), rows * tile->lanes * w);
    else
        BY_WIDTH(w, stage_rows_as, *x, tile->lanes, first, rows, to);
}

FORCE_INLINE void blank_rows_as(size_t w, struct view mask, size_t lanes, size_t first, size_t rows,
                                int64_t blank, char *staged) {
    size_t done = 0;
    /* Most masks leave out little: pass over eight bytes at a time while none is zero. */
    for (; lanes == 1 && mask.along == 1 && done + 8 <= rows; done += 8) {
        const uint64_t bytes = (uint64_t)load_int(8, mask.at + first + done),
                       ones = UINT64_MAX / 255;
        if ((bytes - ones) & ~bytes & ones << 7) break;
    }
    for (size_t lane = 0; lane < lanes; lane++) {
        for (size_t i = done; i < rows; i++) {
            char *at = staged + (i * lanes + lane) * w;
            const int64_t out = -(int64_t)!*element_at(&mask, lane, first + i);
            store_int(w, at, (load_int(w, at) & ~out) | (blank & out));
        }
    }
}

/* Gives the staged elements that the mask leaves out the worst key. */
static void blank_rows(const struct order *o, const struct tile *tile, size_t first, size_t rows,
                       char *staged) {
    BY_WIDTH(o->width, blank_rows_as, tile->view[MASK], tile->lanes, first, rows, o->last, staged);
}

/* Puts the keys of up to plan.tile_rows rows in worker->tile_keys, and returns
 * the number of keys from one row to the next. */
static size_t stage_keys(struct worker *worker, const struct tile *tile, size_t first,
                         size_t rows) {
    const struct kernels *kernels = worker->job->kernels;
    const struct order *o = &worker->job->order;
    const struct view *x = &tile->view[SOURCE];
    const size_t w = o->width, lanes = tile->lanes, padded = round_up(lanes, KEY_SLOTS);
    struct runs in = {element_at(x, 0, first), 1, rows * lanes, 0, READ_AHEAD};
    if (is_contiguous(x, w)) {
        struct runs each = {in.x, lanes, rows, x->across, plan_read_ahead(x->across, rows * w)};
        kernels->map_keys(o, x->across == (ptrdiff_t)(rows * w) ? &in : &each, worker->lane_keys,
                          rows);
        kernels->transpose_keys(o->key_width, worker->lane_keys, rows, lanes, rows,
                                worker->tile_keys, padded);
        return padded;
    }
    if (!is_dense(tile, w) && is_adjacent(x, w) && lanes * w >= kernels->vector_bytes) {
        struct runs each = {in.x, rows, lanes, x->along, plan_read_ahead(x->along, lanes * w)};
        kernels->map_keys(o, &each, worker->tile_keys, padded);
        return padded;
    }
    if (!is_dense(tile, w)) {
        stage_rows(w, tile, first, rows, worker->stage);
        in.x = worker->stage;
    }
    kernels->map_keys(o, &in, worker->tile_keys, 0);
    return lanes;
}

#endif
