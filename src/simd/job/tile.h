/* A tile: some neighbouring lanes of each operand, reached by offset and step. A "row" of a
 * tile is one element of each of its lanes. */
#ifndef CTOPK_JOB_TILE_H
#define CTOPK_JOB_TILE_H

#include "../core/base.h"

enum { SOURCE, MASK, VALUES, INDICES, OPERANDS };

/* Where an operand's lanes lie; `at` is NULL if the call does not have it. */
struct view {
    char *at;
    ptrdiff_t along, across; /* bytes to the next element of a lane, and to the next lane */
};

struct tile {
    struct view view[OPERANDS];
    size_t lanes, n;
    size_t layers; /* of such lanes: see plan.tile_layers */
    size_t k;      /* how many to select: at most n */
    size_t room;   /* entries in each lane of the outputs: at least k */
    size_t held;   /* of these, how many hold earlier results to merge with */
    int64_t start; /* added to each index */
    size_t row;    /* the first lane's position in its dimension */
};

FORCE_INLINE char *element_at(const struct view *view, size_t lane, size_t index) {
    return view->at + ((ptrdiff_t)lane * view->across + (ptrdiff_t)index * view->along);
}

/* Do the elements of a lane, w bytes each, follow one another in memory? */
FORCE_INLINE bool is_contiguous(const struct view *view, size_t w) {
    return view->along == (ptrdiff_t)w;
}

/* Do neighbouring lanes, element by element? */
FORCE_INLINE bool is_adjacent(const struct view *view, size_t w) {
    return view->across == (ptrdiff_t)w;
}

/* Moves a tile's first lane on by `lanes`. */
FORCE_INLINE void skip_lanes(struct tile *tile, size_t lanes) {
    UNROLL for (size_t i = 0; i < OPERANDS; i++) {
        if (tile->view[i].at) tile->view[i].at = element_at(&tile->view[i], lanes, 0);
    }
    tile->row += lanes;
}

/* Up to `lanes` of a tile's lanes, from `first` on. */
NO_INLINE struct tile part_of(const struct tile *tile, size_t first, size_t lanes) {
    struct tile part = *tile;
    skip_lanes(&part, first);
    part.lanes = min_size(lanes, tile->lanes - first);
    return part;
}

/* Narrows a tile to elements [begin, begin + n) of its lanes. */
static void narrow_tile(struct tile *tile, size_t begin, size_t n) {
    for (size_t i = SOURCE; i <= MASK; i++)
        if (tile->view[i].at) tile->view[i].at = element_at(&tile->view[i], 0, begin);
    tile->start += (int64_t)begin;
    tile->n = n;
    tile->k = min_size(tile->k, n);
}

/* Do the tile's elements fill one run of memory, with its lanes interleaved? */
FORCE_INLINE bool is_dense(const struct tile *tile, size_t w) {
    const struct view *x = &tile->view[SOURCE];
    return x->along == (ptrdiff_t)(tile->lanes * w) &&
           (tile->lanes == 1 || x->across == (ptrdiff_t)w);
}

/* The chosen indices of a tile's lanes, best first. */
struct ranking {
    const uint32_t *at;
    size_t lane_step, rank_step;
};

#endif
