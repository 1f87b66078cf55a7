/* Writes one lane's results to the outputs. */
#ifndef CTOPK_QUANTILES_RESULTS_H
#define CTOPK_QUANTILES_RESULTS_H

#include "reading.h"

/* Where a lane's lower or upper neighbour of a fraction goes. */
FORCE_INLINE char *place_of_neighbour(const struct inquiry *in, const struct tile *tile,
                                      size_t lane, size_t fraction, bool is_upper) {
    const ptrdiff_t offset = element_at(&tile->view[VALUES], lane, 0) - in->lower;
    return (is_upper ? in->upper : in->lower) + offset +
           fraction * in->job.lanes * in->job.order.width;
}

NO_INLINE void store_element(size_t w, char *to, int64_t element) {
    BY_WIDTH(w, store_int, to, element);
}

/* An index of n is padding. */
NO_INLINE void write_kth(const struct inquiry *in, const struct tile *tile, size_t lane,
                         size_t index) {
    const struct order *o = &in->job.order;
    const struct view *view = tile->view;
    if (view[INDICES].at) store_int(8, element_at(&view[INDICES], lane, 0), (int64_t)index);
    if (!view[VALUES].at) return;
    const char *x = element_at(&view[SOURCE], lane, 0);
    store_element(o->width, element_at(&view[VALUES], lane, 0),
                  index < tile->n
                      ? BY_WIDTH(o->width, load_int, x + offset_in_lane(in, SOURCE, index))
                      : o->padding);
}

#endif
