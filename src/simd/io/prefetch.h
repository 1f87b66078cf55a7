/* How far ahead to prefetch. Each function gives the distance in bytes from what is read to what
 * should be prefetched meanwhile. It is only a hint, so it may wrap or point anywhere. */
#ifndef CTOPK_IO_PREFETCH_H
#define CTOPK_IO_PREFETCH_H

#include "../core/table.h"
#include "../isa/cpu.h"
#include "../job/tile.h"

enum {
    /* The usual distance. It must cover the memory's latency at full speed, and for short lanes
     * reach the next ones before their first pass does. */
    READ_AHEAD = 16384,
    /* A gang of lanes is all read before it is worked on, so it looks this far, or two gangs. */
    GANG_AHEAD = 4096,
    /* Up to this size, a lane and the next fit an L2 cache of 1 MiB with their scratch. */
    NEXT_LANE_BYTES = 448 << 10,
    /* The hardware's own prefetcher stops at each page, which costs a Skylake server a third of its
     * speed on a long stream. But a lone lane of up to 1 MiB may well be in the L2 cache
     * already. */
    STREAM_AHEAD = 8192,
    CACHED_LANE_BYTES = 1 << 20,
    /* Lanes shorter than this interrupt a stream too often for the hardware to follow it. */
    JOINED_LANE_BYTES = 2048,
};

/* For runs of `bytes` that are `stride` apart: a whole number of them. */
NO_INLINE ptrdiff_t ahead_of_run(ptrdiff_t stride, size_t bytes) {
    const size_t runs = quotient(READ_AHEAD, max_size(bytes, CACHE_LINE)) + 1;
    return (ptrdiff_t)((size_t)stride * runs);
}

/* For lanes of `bytes` that are read a gang at a time. */
static ptrdiff_t ahead_of_gang(const struct view *x, size_t gang, size_t bytes) {
    const size_t lanes = round_up(quotient(GANG_AHEAD, max_size(bytes, 16)) + 1, 2 * gang);
    return (ptrdiff_t)((size_t)x->across * (bytes > READ_AHEAD ? gang : lanes));
}

/* For a long stream, on a CPU with these traits. Zero is no prefetching. An AMD core follows a
 * stream best by itself: help costs a Zen 4 up to a third of its speed. But from beyond the cache,
 * a Zen 5 gains a quarter or more by the hint for L1. */
FORCE_INLINE ptrdiff_t ahead_of_stream(unsigned traits, bool uncached) {
    if (!(traits & CPU_AMD)) return STREAM_AHEAD;
    return traits & CPU_FROM_ZEN_5 && uncached ? NEAR_AHEAD : 0;
}

/* For a lane that is read as one long stream. */
static ptrdiff_t ahead_in_stream(const struct tile *tile, size_t w, bool uncached) {
    const bool alone = !tile->view[SOURCE].across && !tile->start;
    return alone && tile->n <= CACHED_LANE_BYTES / w ? 0 : ahead_of_stream(cpu_traits(), uncached);
}

/* Argmin reads lanes that lie end to end as one stream. Others get the `usual`. */
static ptrdiff_t ahead_of_argmin(const struct tile *tile, size_t w, bool uncached,
                                 ptrdiff_t usual) {
    const ptrdiff_t across = tile->view[SOURCE].across;
    const bool joined =
        across == (ptrdiff_t)(tile->n * w) && across >= JOINED_LANE_BYTES && !tile->view[MASK].at;
    return !across || (joined && cpu_traits() & CPU_AMD) ? ahead_in_stream(tile, w, uncached)
                                                         : usual;
}

/* The scan of a contiguous lane prefetches the next lane if it can, whose sample then comes from
 * the cache. */
static ptrdiff_t ahead_of_lane(const struct tile *tile, size_t w, bool uncached) {
    const ptrdiff_t across = tile->view[SOURCE].across;
    return across && tile->n <= NEXT_LANE_BYTES / w ? ahead_of_run(across, tile->n * w)
                                                    : ahead_in_stream(tile, w, uncached);
}

/* For a tile that is read `rows` rows at a time: the next ones, which after the last are the first
 * of the next tile. */
NO_INLINE ptrdiff_t ahead_of_rows(const struct tile *tile, const struct view *x, size_t first,
                                  size_t rows) {
    if (first + rows < tile->n) return (ptrdiff_t)((size_t)x->along * rows);
    return (ptrdiff_t)((size_t)x->across * tile->lanes - (size_t)x->along * first);
}

/* A kernel that reads a copy of a tile's lanes has the memory idle, so it prefetches the tile that
 * is `tiles` further on. This is the distance to that from the copy. */
static ptrdiff_t ahead_from_copy(const struct tile *tile, size_t tiles, const char *copy) {
    const struct view *x = &tile->view[SOURCE];
    const size_t lowest = x->along < 0 ? (size_t)x->along * (tile->n - 1) : 0;
    return (ptrdiff_t)((uintptr_t)x->at + lowest + tiles * tile->lanes * (size_t)x->across -
                       (uintptr_t)copy);
}

/* For a copy of runs whose elements are `step` apart: further along whichever way is the outer,
 * unless the inner is a long stream by itself. */
NO_INLINE ptrdiff_t ahead_of_grid(const struct runs *in, ptrdiff_t step) {
    const size_t span = in->length * magnitude(step);
    if (magnitude(in->stride) < magnitude(step) && in->count > 1)
        return ahead_of_run(step, in->count * magnitude(in->stride));
    if (in->stride && span <= READ_AHEAD) return ahead_of_run(in->stride, span);
    return (ptrdiff_t)((size_t)step *
                       quotient(STREAM_AHEAD, min_size(max_size(magnitude(step), 1), CACHE_LINE)));
}

#endif
