/* One result at a time: a value and its index, in outputs of which either may be absent. */
#ifndef CTOPK_IO_RESULTS_H
#define CTOPK_IO_RESULTS_H

#include "../core/order.h"
#include "../job/tile.h"

struct result {
    int64_t value, index;
};

FORCE_INLINE void store_result(size_t w, const struct view *values, const struct view *indices,
                               size_t lane, size_t place, struct result r) {
    if (values->at) store_int(w, element_at(values, lane, place), r.value);
    if (indices->at) store_int(8, element_at(indices, lane, place), r.index);
}

/* The same in a tile's outputs. */
FORCE_INLINE void put_result(size_t w, const struct tile *tile, size_t lane, size_t place,
                             struct result r) {
    store_result(w, &tile->view[VALUES], &tile->view[INDICES], lane, place, r);
}

/* What fills the places of a lane that has too few competitors. */
FORCE_INLINE struct result padding_of(const struct order *o, const struct tile *tile) {
    const struct result padding = {o->padding, (int64_t)tile->n};
    return padding;
}

/* Pads a lane's outputs from `count` on. */
NO_INLINE void write_padding(const struct order *o, const struct tile *tile, size_t lane,
                             size_t count) {
    for (size_t place = count; place < tile->k; place++)
        BY_WIDTH(o->width, put_result, tile, lane, place, padding_of(o, tile));
}

#endif
