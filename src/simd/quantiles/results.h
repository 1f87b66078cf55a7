/* Writes one lane's results to the outputs. */
#ifndef CTOPK_QUANTILES_RESULTS_H
#define CTOPK_QUANTILES_RESULTS_H

#include "../io/results.h"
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
    struct result r = padding_of(o, tile);
    if (index < tile->n) {
        const char *x =
            element_at(&tile->view[SOURCE], lane, 0) + offset_in_lane(in, SOURCE, index);
        r = (struct result){BY_WIDTH(o->width, load_int, x), (int64_t)index};
    }
    BY_WIDTH(o->width, put_result, tile, lane, 0, r);
}

#endif
