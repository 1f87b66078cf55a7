/* A tile is some neighbouring lanes of each operand, reached by offset and step. A *row* of a tile
 * is one element of each of its lanes. For axis 0 of a C-ordered matrix, the names fit the picture:
 *
 *                 across -->
 *     along      a0  b0  c0     <- row 0
 *       |        a1  b1  c1
 *       v        a2  b2  c2
 *                ^ lane a */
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
    size_t layers;              /* of such lanes: see plan.tile_layers */
    size_t k;                   /* how many to select: at most n */
    size_t room;                /* entries in each lane of the outputs: at least k */
    size_t held;                /* of these, how many hold earlier results to merge with */
    int64_t start;              /* added to each index */
    size_t number, number_step; /* of the first lane, and to the next: see number_lanes() */
};

FORCE_INLINE char *element_at(const struct view *view, size_t lane, size_t index) {
    return view->at + ((ptrdiff_t)lane * view->across + (ptrdiff_t)index * view->along);
}

/* Do the elements of a lane, w bytes each, follow one another in memory? */
FORCE_INLINE bool is_contiguous(const struct view *view, size_t w) {
    return view->along == (ptrdiff_t)w;
}

/* Do neighbouring lanes lie side by side, so that the elements of a row follow one another? */
FORCE_INLINE bool is_adjacent(const struct view *view, size_t w) {
    return view->across == (ptrdiff_t)w;
}

/* The order in which some elements of a tile are taken: lane after lane, or row after row. */
enum order_of_runs { BY_LANE, BY_ROW };

/* The order in which a tile's elements lie closest. */
FORCE_INLINE enum order_of_runs natural_order(const struct tile *tile) {
    const struct view *x = &tile->view[SOURCE];
    return x->across && magnitude(x->across) < magnitude(x->along) ? BY_ROW : BY_LANE;
}

/* The output whose layout decides the order of writing. Indices are never narrower than values. */
FORCE_INLINE const struct view *main_output(const struct tile *tile) {
    return &tile->view[tile->view[INDICES].at ? INDICES : VALUES];
}

FORCE_INLINE size_t lane_number(const struct tile *tile, size_t lane) {
    return tile->number + lane * tile->number_step;
}

/* Moves a tile's first lane on by `lanes`. */
FORCE_INLINE void skip_lanes(struct tile *tile, size_t lanes) {
    UNROLL for (size_t i = 0; i < OPERANDS; i++) {
        if (tile->view[i].at) tile->view[i].at = element_at(&tile->view[i], lanes, 0);
    }
    tile->number += lanes * tile->number_step;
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

/* Moves a tile's outputs on by some places. */
FORCE_INLINE void skip_places(struct tile *tile, size_t places) {
    for (size_t i = VALUES; i <= INDICES; i++)
        if (tile->view[i].at) tile->view[i].at = element_at(&tile->view[i], 0, places);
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
