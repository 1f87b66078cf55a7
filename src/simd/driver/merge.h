/* The merge of new results with those that the outputs hold. */
#ifndef CTOPK_DRIVER_MERGE_H
#define CTOPK_DRIVER_MERGE_H

#include "../core/order.h"
#include "tile.h"

/* Merges from the back, so that an entry has moved before its place is taken. */
FORCE_INLINE void merge_lane_as(size_t w, const struct order *o, const struct tile *tile,
                                size_t lane, struct ranking ranking, size_t count) {
    const struct view values = tile->view[VALUES], indices = tile->view[INDICES];
    const size_t room = tile->room;
    for (size_t held = tile->held; count > 0; count--) {
        const uint32_t chosen =
            ranking.at[lane * ranking.lane_step + (count - 1) * ranking.rank_step];
        const int64_t value = load_int(w, element_at(&tile->view[SOURCE], lane, chosen));
        const int64_t key = exact_key(w, o, value), index = tile->start + chosen;
        for (; held > 0; held--) {
            const int64_t old_value = load_int(w, element_at(&values, lane, held - 1));
            const int64_t old_index = load_int(8, element_at(&indices, lane, held - 1));
            const int64_t old_key = exact_key(w, o, old_value);
            if (old_key < key || (old_key == key && old_index <= index)) break;
            if (held + count > room) continue;
            store_int(w, element_at(&values, lane, held + count - 1), old_value);
            store_int(8, element_at(&indices, lane, held + count - 1), old_index);
        }
        if (held + count > room) continue;
        store_int(w, element_at(&values, lane, held + count - 1), value);
        store_int(8, element_at(&indices, lane, held + count - 1), index);
    }
}

static void merge_results(const struct order *o, const struct tile *tile, struct ranking ranking,
                          size_t count) {
    for (size_t lane = 0; lane < tile->lanes; lane++)
        BY_WIDTH(o->width, merge_lane_as, o, tile, lane, ranking, count);
}

#endif
