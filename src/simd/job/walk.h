/* The walk over the lanes of an array, by offset and step. The dimensions are put in memory order
 * and merged, as NumPy's iterator does, and one of them is cut into tiles. Any tile can be reached
 * directly from its number, so threads can share the walk. */
#ifndef CTOPK_JOB_WALK_H
#define CTOPK_JOB_WALK_H

#include "job.h"

/* The walk takes lanes in any order. A job that has to know which is which calls this first, and
 * lane_number() then gives a lane's place in C order. */
static void number_lanes(struct job *job) {
    for (size_t d = job->ndim, step = 1; d-- > 0; step *= job->dims[d].size)
        job->dims[d].number_step = step;
}

/* A broadcast dimension has no neighbours in memory, so it goes outermost. */
FORCE_INLINE size_t dim_distance(const struct dim *dim) { return magnitude(dim->step[SOURCE]) - 1; }

/* Makes a dimension run the other way, from what was its last entry. */
static void reverse_dim(struct tile *whole, struct dim *dim) {
    for (size_t i = 0; i < OPERANDS; i++) {
        if (whole->view[i].at) whole->view[i].at += (ptrdiff_t)(dim->size - 1) * dim->step[i];
        dim->step[i] = -dim->step[i];
    }
    whole->number += (dim->size - 1) * dim->number_step;
    dim->number_step = 0 - dim->number_step;
}

/* Puts dimensions in the order of the input's memory, innermost first, and makes each run forwards
 * there. Drops those of size 1, and returns how many are left. */
static size_t sort_dims(struct tile *whole, struct dim *dims, size_t ndim) {
    size_t count = 0;
    for (size_t d = 0; d < ndim; d++) {
        if (dims[d].size == 1) continue;
        struct dim dim = dims[d];
        if (dim.step[SOURCE] < 0) reverse_dim(whole, &dim);
        size_t at = count++;
        for (; at > 0 && dim_distance(&dims[at - 1]) >= dim_distance(&dim); at--)
            dims[at] = dims[at - 1];
        dims[at] = dim;
    }
    return count;
}

/* Does the outer dimension start where the inner one ends, in every operand? */
static bool continues(const struct dim *inner, const struct dim *outer) {
    for (size_t i = 0; i < OPERANDS; i++)
        if (outer->step[i] != inner->step[i] * (ptrdiff_t)inner->size) return false;
    return outer->number_step == inner->number_step * inner->size;
}

/* Joins each dimension to the one inside it, if it continues that. Returns how many are left, which
 * is at least one. */
static size_t merge_dims(struct dim *dims, size_t ndim) {
    size_t count = 1;
    if (!ndim) dims[0] = (struct dim){.size = 1};
    for (size_t d = 1; d < ndim; d++) {
        if (continues(&dims[count - 1], &dims[d]))
            dims[count - 1].size *= dims[d].size;
        else
            dims[count++] = dims[d];
    }
    return count;
}

static void simplify_dims(struct job *job) {
    job->ndim = merge_dims(job->dims, sort_dims(&job->whole, job->dims, job->ndim));
}

static size_t count_tiles(const struct job *job) {
    const size_t size = job->dims[job->plan.tile_dim].size;
    if (job->ndim == 1 && size <= job->plan.tile_lanes) return 1;
    const size_t layers = job->plan.tile_layers > 1 ? job->dims[layer_dim(&job->plan)].size : 1;
    return job->lanes / size / layers * divide_up(layers, job->plan.tile_layers) *
           ((size - job->plan.least_lanes) / job->plan.tile_lanes + 1);
}

/* A tile's number has a digit for each dimension, innermost first. The digit counts tiles along the
 * dimension that they divide, and otherwise entries, or several layers at a time. */
NO_INLINE void seek_tile(const struct job *job, size_t number, struct tile *tile) {
    *tile = job->whole;
    for (size_t d = 0; d < job->ndim; d++) {
        const struct dim *dim = &job->dims[d];
        const bool tiled = d == job->plan.tile_dim, layered = d == layer_dim(&job->plan);
        const size_t unit = tiled ? job->plan.tile_lanes : layered ? job->plan.tile_layers : 1;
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
        tile->number += position * dim->number_step;
        if (tiled) tile->lanes = count, tile->number_step = dim->number_step;
        if (layered) tile->layers = count;
    }
}

#endif
