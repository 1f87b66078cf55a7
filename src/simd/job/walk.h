/* Walks the lanes of an array by offset and step, a tile at a time. Any tile can
 * be reached directly, so threads can share the walk. */
#ifndef CTOPK_JOB_WALK_H
#define CTOPK_JOB_WALK_H

#include "job.h"

/* A broadcast dimension has no neighbours in memory, so it goes outermost. */
FORCE_INLINE size_t dim_distance(const struct dim *dim) { return magnitude(dim->step[SOURCE]) - 1; }

static bool continues(const struct dim *inner, const struct dim *outer) {
    for (size_t i = 0; i < OPERANDS; i++)
        if (outer->step[i] != inner->step[i] * (ptrdiff_t)inner->size) return false;
    return true;
}

/* Lanes may be taken in any order, so they are taken as the input lies in memory. */
static void face_forward(struct tile *whole, struct dim *dim) {
    for (size_t i = 0; i < OPERANDS; i++) {
        if (whole->view[i].at) whole->view[i].at += (ptrdiff_t)(dim->size - 1) * dim->step[i];
        dim->step[i] = -dim->step[i];
    }
}

/* Leaves as few dimensions as possible, but at least one, innermost first. */
static void simplify_dims(struct job *job) {
    struct dim *dims = job->dims;
    size_t count = 0;
    for (size_t d = 0; d < job->ndim; d++) {
        struct dim dim = dims[d];
        if (dim.size == 1) continue;
        /* Excluded indices go by the number of the row. */
        if (dim.step[SOURCE] < 0 && !job->mask.exclude_offsets) face_forward(&job->whole, &dim);
        size_t at = count++;
        for (; at > 0 && dim_distance(&dims[at - 1]) >= dim_distance(&dim); at--)
            dims[at] = dims[at - 1];
        dims[at] = dim;
    }
    if (!count) memset(dims[0].step, 0, sizeof dims[0].step);
    job->ndim = 1;
    for (size_t d = 1; d < count; d++) {
        if (continues(&dims[job->ndim - 1], &dims[d]))
            dims[job->ndim - 1].size *= dims[d].size;
        else
            dims[job->ndim++] = dims[d];
    }
}

NO_INLINE void seek_tile(const struct job *job, size_t number, struct tile *tile) {
    *tile = job->whole;
    for (size_t d = 0; d < job->ndim; d++) {
        const struct dim *dim = &job->dims[d];
        const bool tiled = d == job->plan.tile_dim;
        const size_t unit = tiled ? job->plan.tile_lanes : d == 1 ? job->plan.tile_layers : 1;
        const size_t least = tiled ? job->plan.least_lanes : 1;
        size_t position = number * unit;
        if (d + 1 < job->ndim) {
            const size_t places = unit > 1 ? quotient(dim->size - least, unit) + 1 : dim->size;
            const size_t rest = quotient(number, places);
            position = (number - rest * places) * unit;
            number = rest;
        }
        for (size_t i = 0; i < OPERANDS; i++) {
            if (tile->view[i].at) tile->view[i].at += (ptrdiff_t)position * dim->step[i];
            if (tiled) tile->view[i].across = dim->step[i];
        }
        const size_t count = dim->size - position < unit + least ? dim->size - position : unit;
        if (tiled) tile->lanes = count, tile->row = position;
        if (!tiled && d == 1) tile->layers = count;
    }
}

#endif
