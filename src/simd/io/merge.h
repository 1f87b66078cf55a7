/* The merge of two results of one lane. Each is best first, and of two equal values the one with
 * the lower index comes first, whichever result it is in. */
#ifndef CTOPK_IO_MERGE_H
#define CTOPK_IO_MERGE_H

#include "results.h"

/* One lane of the outputs. Its first `count` entries are an earlier result. */
struct held {
    struct view values, indices;
    size_t count;
};

/* The result to merge into it. Either `ranking` picks the elements of a lane whose first has the
 * index `start`, or it is NULL, and the values are in order, beside their `indices`. */
struct arrivals {
    const char *values;
    ptrdiff_t value_step;
    const uint32_t *ranking;
    size_t rank_step;
    int64_t start;
    const int64_t *indices;
    size_t count;
};

struct entry {
    int64_t key;
    struct result result;
};

enum { MOVED_AT_ONCE = 8 }; /* entries that repay a call of memmove */

FORCE_INLINE struct entry held_entry(size_t w, const struct order *o, const struct held *h,
                                     size_t i) {
    const int64_t value = load_int(w, element_at(&h->values, 0, i));
    const int64_t index = load_int(8, element_at(&h->indices, 0, i));
    const struct entry entry = {exact_key(w, o, value), {value, index}};
    return entry;
}

FORCE_INLINE struct entry arriving_entry(size_t w, const struct order *o, const struct arrivals *a,
                                         size_t i) {
    const size_t at = a->ranking ? a->ranking[i * a->rank_step] : i;
    const int64_t value = load_int(w, a->values + (ptrdiff_t)at * a->value_step);
    const int64_t index = a->ranking ? a->start + (int64_t)at : a->indices[i];
    const struct entry entry = {exact_key(w, o, value), {value, index}};
    return entry;
}

FORCE_INLINE bool precedes(struct entry a, struct entry b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.result.index < b.result.index));
}

/* Drops from the ends of both sides what would not be among the first `room`. */
FORCE_INLINE void drop_losers(size_t w, const struct order *o, struct held *h, struct arrivals *a,
                              size_t room) {
    if (h->count + a->count <= room) return;
    size_t least = room - h->count, most = min_size(a->count, room);
    while (least < most) {
        const size_t i = least + (most - least) / 2;
        if (precedes(arriving_entry(w, o, a, i), held_entry(w, o, h, room - 1 - i)))
            least = i + 1;
        else
            most = i;
    }
    a->count = least;
    h->count = room - least;
}

/* How many held entries precede this one: strides back from the end, then bisects. */
FORCE_INLINE size_t find_place(size_t w, const struct order *o, const struct held *h,
                               struct entry entry, size_t stride) {
    size_t place = h->count;
    while (place >= stride && precedes(entry, held_entry(w, o, h, place - stride))) place -= stride;
    for (stride /= 2; stride; stride /= 2)
        if (place >= stride && precedes(entry, held_entry(w, o, h, place - stride)))
            place -= stride;
    return place;
}

/* Moves the held entries from `first` on towards the end. */
FORCE_INLINE void make_way(size_t w, const struct held *h, size_t first, size_t distance) {
    const size_t count = h->count - first;
    char *values = element_at(&h->values, 0, first), *indices = element_at(&h->indices, 0, first);
    const ptrdiff_t value_step = h->values.along, index_step = h->indices.along;
    if (count >= MOVED_AT_ONCE && value_step == (ptrdiff_t)w && index_step == 8) {
        memmove(values + distance * w, values, count * w);
        memmove(indices + distance * 8, indices, count * 8);
        return;
    }
    for (ptrdiff_t i = (ptrdiff_t)count - 1, to = i + (ptrdiff_t)distance; i >= 0; i--, to--) {
        memcpy(values + to * value_step, values + i * value_step, w);
        memcpy(indices + to * index_step, indices + i * index_step, 8);
    }
}

FORCE_INLINE void merge_lane_as(size_t w, struct order o, struct held h, struct arrivals a,
                                size_t room) {
    drop_losers(w, &o, &h, &a, room);
    if (!a.count) return;
    /* About the distance between two arrivals' places, as in Hwang and Lin's merge. */
    const size_t stride = (size_t)1 << bit_length(h.count >> bit_length(a.count));
    for (; a.count; a.count--) {
        const struct entry entry = arriving_entry(w, &o, &a, a.count - 1);
        const size_t place = find_place(w, &o, &h, entry, stride);
        make_way(w, &h, place, a.count);
        store_result(w, &h.values, &h.indices, 0, place + a.count - 1, entry.result);
        h.count = place;
    }
}

/* Leaves the best `room` of both in `held`, or all if there are fewer. It works from the back, so
 * that an entry has moved before its place is taken. */
static void merge_lane(const struct order *o, const struct held *held,
                       const struct arrivals *arrivals, size_t room) {
    ASSERT(held->count <= room);
    BY_WIDTH(o->width, merge_lane_as, *o, *held, *arrivals, room);
}

/* Merges `count` ranked elements of each lane into what the outputs hold. */
static void merge_results(const struct order *o, const struct tile *tile, struct ranking ranking,
                          size_t count) {
    const struct view *x = &tile->view[SOURCE], *values = &tile->view[VALUES],
                      *indices = &tile->view[INDICES];
    for (size_t lane = 0; count && lane < tile->lanes; lane++) {
        /* Late in a stream, most lanes have nothing to add. */
        const char *first = element_at(x, lane, ranking.at[lane * ranking.lane_step]);
        if (tile->held == tile->room &&
            read_key(o, first) > read_key(o, element_at(values, lane, tile->held - 1)))
            continue;
        const struct held held = {{element_at(values, lane, 0), values->along, 0},
                                  {element_at(indices, lane, 0), indices->along, 0},
                                  tile->held};
        const struct arrivals arrivals = {.values = element_at(x, lane, 0),
                                          .value_step = x->along,
                                          .ranking = ranking.at + lane * ranking.lane_step,
                                          .rank_step = ranking.rank_step,
                                          .start = tile->start,
                                          .count = count};
        merge_lane(o, &held, &arrivals, tile->room);
    }
}

#endif
