/* Masks for the methods that take none. Each hidden element is staged as a sentinel: the worst
 * element there is. Sentinels are chosen only if a lane runs out of better ones, and then they
 * come last, where this turns them into padding. Real elements that are as bad tie with them,
 * so if a tile has any, that end of the result is made again. */
#ifndef CTOPK_IO_SENTINELS_H
#define CTOPK_IO_SENTINELS_H

#include "results.h"

FORCE_INLINE bool is_worst(size_t w, const struct order *o, const struct view *x, size_t lane,
                           size_t i) {
    return loose_key(w, true, o, load_int(w, element_at(x, lane, i))) >= o->ceiling;
}

/* How many of a lane's results are better than a sentinel. */
FORCE_INLINE size_t count_better(size_t w, const struct order *o, const struct tile *tile,
                                 size_t lane, bool shows_worst) {
    const struct view *x = &tile->view[SOURCE], *mask = &tile->view[MASK],
                      *indices = &tile->view[INDICES];
    size_t count = 0;
    if (!indices->at) {
        for (size_t i = 0; i < tile->n && count < tile->k; i++)
            count += *element_at(mask, lane, i) && !is_worst(w, o, x, lane, i);
        return count;
    }
    for (count = tile->k; count > 0; count--) {
        /* The outputs are the caller's, so what is read back from them is kept in range. */
        const size_t i =
            min_size((size_t)load_int(8, element_at(indices, lane, count - 1)), tile->n - 1);
        if (*element_at(mask, lane, i) && !(shows_worst && is_worst(w, o, x, lane, i))) break;
    }
    return count;
}

/* The first lane from `lane` on whose last result is hidden. Most have enough that are not. */
static size_t next_short_lane(const struct tile *tile, size_t lane) {
    const struct view mask = tile->view[MASK], indices = tile->view[INDICES];
    const char *last = element_at(&indices, 0, tile->k - 1);
    for (const size_t lanes = tile->lanes, n = tile->n; lane < lanes; lane++) {
        const size_t i = (size_t)load_int(8, last + (ptrdiff_t)lane * indices.across);
        if (i >= n || !*element_at(&mask, lane, i)) break;
    }
    return lane;
}

/* The same, if the values are those that were staged. */
FORCE_INLINE size_t next_sentinel_lane(size_t w, const struct order *o, const struct tile *tile,
                                       size_t lane) {
    const struct view values = tile->view[VALUES];
    const char *last = element_at(&values, 0, tile->k - 1);
    const int64_t sentinel = o->last;
    for (; values.across == (ptrdiff_t)w && lane + 8 <= tile->lanes; lane += 8) {
        bool any = false;
        UNROLL for (size_t i = 0; i < 8; i++) any |= load_int(w, last + (lane + i) * w) == sentinel;
        if (any) break;
    }
    while (lane < tile->lanes && load_int(w, last + (ptrdiff_t)lane * values.across) != sentinel)
        lane++;
    return lane;
}

FORCE_INLINE void replace_sentinels_as(size_t w, const struct order *o, const struct tile *given,
                                       bool shows_worst, bool staged_values) {
    const struct tile tile = *given;
    const struct view *x = &tile.view[SOURCE];
    for (size_t lane = 0; lane < tile.lanes; lane++) {
        if (!shows_worst && tile.view[INDICES].at)
            lane = staged_values ? next_sentinel_lane(w, o, &tile, lane)
                                 : next_short_lane(given, lane);
        if (lane == tile.lanes) return;
        size_t place = count_better(w, o, &tile, lane, shows_worst);
        /* More are shown than have a place only if another thread has changed the elements. Then
         * any element will do, so that a lane with k competitors still gets no padding. */
        for (size_t i = 0, shown = 0; shows_worst && place < tile.k && i < tile.n; i++)
            if (*element_at(&tile.view[MASK], lane, i) &&
                (++shown > place || is_worst(w, o, x, lane, i)))
                put_result(w, &tile, lane, place++,
                           (struct result){load_int(w, element_at(x, lane, i)), (int64_t)i});
        for (; place < tile.k; place++) put_result(w, &tile, lane, place, padding_of(o, &tile));
    }
}

/* Mends the sorted results of a tile that was staged with sentinels. */
static void replace_sentinels(const struct order *o, const struct tile *tile, bool shows_worst,
                              bool staged_values) {
    BY_WIDTH(o->width, replace_sentinels_as, o, tile, shows_worst, staged_values);
}

/* For a mask with one byte for each lane, which the route was not given. */
static void pad_hidden_lanes(const struct order *o, const struct tile *tile) {
    TRACE(shortcut, SHORTCUT_HIDDEN_LANES);
    for (size_t lane = 0; lane < tile->lanes; lane++)
        if (!*element_at(&tile->view[MASK], lane, 0)) write_padding(o, tile, lane, 0);
}

#endif
