/* Omits NaN. The job ranks it last, so it is chosen only where a lane runs out of numbers. */
#ifndef CTOPK_IO_OMIT_H
#define CTOPK_IO_OMIT_H

#include "results.h"

FORCE_INLINE bool is_in_lane(const struct tile *tile, struct result r) {
    return (uint64_t)r.index < tile->n;
}

/* Reads a result back. Without indices, one that looks like padding is as good as padding. */
FORCE_INLINE struct result get_result(size_t w, const struct order *o, const struct tile *tile,
                                      size_t lane, size_t place) {
    const struct view *values = &tile->view[VALUES], *indices = &tile->view[INDICES];
    struct result r = padding_of(o, tile);
    if (indices->at) r.index = load_int(8, element_at(indices, lane, place));
    if (values->at)
        r.value = load_int(w, element_at(values, lane, place));
    else if (is_in_lane(tile, r))
        r.value = load_int(w, element_at(&tile->view[SOURCE], lane, (size_t)r.index));
    if (!indices->at && r.value != o->padding) r.index = 0;
    return r;
}

/* From the back, each NaN or padding changes places with the last result that is neither. */
FORCE_INLINE void drop_nans_as(size_t w, const struct order *o, const struct tile *tile,
                               bool sorted) {
    for (size_t lane = 0; lane < tile->lanes; lane++)
        for (size_t place = tile->k, end = place; place-- > 0;) {
            const struct result r = get_result(w, o, tile, lane, place);
            if (is_in_lane(tile, r) && loose_key(w, true, o, r.value) < o->ceiling) {
                if (sorted) break;
                continue;
            }
            put_result(w, tile, lane, place, get_result(w, o, tile, lane, --end));
            put_result(w, tile, lane, end, padding_of(o, tile));
        }
}

/* Turns the NaNs that were chosen into padding at the end of each lane. */
NO_INLINE void drop_nans(const struct order *o, const struct tile *tile, bool sorted) {
    BY_WIDTH(o->width, drop_nans_as, o, tile, sorted);
}

#endif
