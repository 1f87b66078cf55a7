/* Segments so short that setting up a pool for each would take longer than selecting.
 *
 * They wait in queues by length, a queue for every KEY_SLOTS elements more. A full queue is
 * copied into the rows of a small matrix, where the worst element fills up each row and, coming
 * later, loses every tie. The insertion kernel then ranks all rows at once. */
#ifndef CTOPK_GROUPS_SHORT_SEGMENTS_H
#define CTOPK_GROUPS_SHORT_SEGMENTS_H

#include "../core/arena.h"
#include "../driver/job.h"

enum {
    /* Queues of this many, with their three matrices, about fill the L1 cache. */
    QUEUE_LENGTH = 32,
    SHORT_SEGMENT = 96,
    /* Queues jump about in the input, which hides the stream from the hardware. */
    SHORT_AHEAD = 8192,
    /* Insertion takes a step for each element and each of k, on a vector of segments. It beats
     * a pool while a segment's share of those steps is no more than this. */
    SHORT_SEGMENT_STEPS = 100,
};
_Static_assert(SHORT_SEGMENT <= UINT8_MAX, "lengths and positions are held in bytes");

struct short_segment {
    size_t begin, place; /* in the input and in the outputs */
    uint8_t n, k;
};

struct short_queue {
    size_t count, longest;
    struct short_segment segments[QUEUE_LENGTH];
};

/* A worker's scratch. */
struct short_segments {
    size_t longest; /* a multiple of KEY_SLOTS; zero if none count as short */
    struct short_queue *queues;
    char *elements, *keys, *turned_keys;
    uint8_t *positions; /* of the elements that a mask lets in */
    struct standings standings;
};

/* The longest segments that count as short, if none is longer than n. */
static size_t plan_short_segments(const struct job *job, size_t n, size_t k) {
    const size_t kw = job->order.key_width;
    /* 8-byte keys have no vector minimum, so a step takes half as long again. */
    const size_t steps =
        SHORT_SEGMENT_STEPS * (job->kernels->vector_bytes / kw) * 2 / (kw == 8 ? 3 : 2);
    size_t longest = job->options.kind == CTOPK_KIND_AUTO && has_vectors(job) ? SHORT_SEGMENT : 0;
    while (min_size(k, longest) > INSERT_MAX_K || longest * min_size(k, longest) > steps)
        longest -= KEY_SLOTS;
    return min_size(longest, round_up(n, KEY_SLOTS));
}

static void carve_short_segments(struct arena *arena, const struct job *job, size_t longest,
                                 struct short_segments *s) {
    const size_t kw = job->order.key_width, cells = QUEUE_LENGTH * longest;
    const size_t places = QUEUE_LENGTH * min_size(job->whole.k, longest);
    s->longest = longest;
    s->queues = (struct short_queue *)carve(arena, longest / KEY_SLOTS, sizeof *s->queues);
    /* Rows are filled up KEY_SLOTS elements at a time, starting anywhere. */
    s->elements = (char *)carve(arena, cells + KEY_SLOTS, job->order.width);
    s->positions = (uint8_t *)carve(arena, is_masked(job) ? cells : 0, 1);
    s->keys = (char *)carve(arena, cells, kw);
    s->turned_keys = (char *)carve(arena, cells, kw);
    s->standings.keys = (char *)carve(arena, places, kw);
    s->standings.indices = (char *)carve(arena, places, kw);
    s->standings.index_bits = s->standings.free_bits = 0;
    for (size_t i = 0; s->queues && i < longest / KEY_SLOTS; i++)
        s->queues[i].count = s->queues[i].longest = 0;
}

/* Fills a row of `pitch` elements for each segment, and counts its competitors. Copying a whole
 * row, where the vector's `length` allows, keeps the loops' counts from varying. */
FORCE_INLINE void stage_queue_as(size_t w, const struct job *job, size_t length,
                                 const struct short_segments *s, const struct short_queue *queue,
                                 size_t pitch, uint8_t *competitors) {
    const struct view x = job->whole.view[SOURCE], mask = job->whole.view[MASK];
    char worst[KEY_SLOTS * 8];
    for (size_t i = 0; i < KEY_SLOTS; i++) store_int(w, worst + i * w, job->order.last);
    char *row = s->elements;
    for (size_t lane = 0, lanes = queue->count; lane < lanes; lane++, row += pitch * w) {
        const struct short_segment segment = queue->segments[lane];
        const char *from = element_at(&x, 0, segment.begin);
        prefetch(from, SHORT_AHEAD);
        size_t count = segment.n;
        if (mask.at) {
            uint8_t *positions = s->positions + lane * pitch;
            for (size_t i = count = 0; i < segment.n; i++) {
                memcpy(row + count * w, from + (ptrdiff_t)i * x.along, w);
                positions[count] = (uint8_t)i;
                count += *element_at(&mask, 0, segment.begin + i) != 0;
            }
        } else if (is_contiguous(&x, w) && pitch <= length - segment.begin) {
            for (size_t i = 0; i < pitch; i += KEY_SLOTS)
                memcpy(row + i * w, from + i * w, KEY_SLOTS * w);
        } else {
            const size_t copied = min_size(pitch, length - segment.begin);
            for (size_t i = 0; i < copied; i++)
                memcpy(row + i * w, from + (ptrdiff_t)i * x.along, w);
        }
        competitors[lane] = (uint8_t)count;
        do memcpy(row + count * w, worst, KEY_SLOTS * w);
        while ((count += KEY_SLOTS) < pitch);
    }
}

/* The `usual` instance has no mask, and both outputs, which are contiguous. */
FORCE_INLINE void write_queue_as(size_t w, bool usual, const struct job *job, bool relative,
                                 const struct short_segments *s, const struct short_queue *queue,
                                 size_t pitch, const uint8_t *competitors) {
    struct view values = job->whole.view[VALUES], indices = job->whole.view[INDICES];
    const uint32_t *ranking = (const uint32_t *)(const void *)s->standings.indices;
    const size_t rank_step = s->standings.lanes;
    const bool masked = !usual && job->whole.view[MASK].at;
    const char *row = s->elements;
    if (usual) values.along = (ptrdiff_t)w, indices.along = 8;
    for (size_t lane = 0, lanes = queue->count; lane < lanes; lane++, row += pitch * w) {
        const struct short_segment segment = queue->segments[lane];
        const size_t start = !usual && relative ? 0 : segment.begin;
        size_t rank = 0;
        do {
            size_t chosen = ranking[rank * rank_step + lane];
            if (usual || values.at)
                memcpy(element_at(&values, 0, segment.place + rank), row + chosen * w, w);
            if (masked)
                chosen = rank < competitors[lane] ? s->positions[lane * pitch + chosen] : segment.n;
            if (usual || indices.at)
                store_int(8, element_at(&indices, 0, segment.place + rank),
                          (int64_t)(start + chosen));
        } while (++rank < segment.k);
    }
}

/* Writes the results of the segments in a queue, and empties it. Indices count from the start of
 * the vector, or if `relative` of the segment; they must be, for a mask's padding to be told. */
static void run_queue(const struct job *job, size_t length, bool relative, struct short_segments *s,
                      size_t number) {
    struct short_queue *queue = &s->queues[number];
    const size_t w = job->order.width, kw = job->order.key_width, pitch = (number + 1) * KEY_SLOTS;
    const size_t lanes = round_up(queue->count, KEY_SLOTS);
    uint8_t competitors[QUEUE_LENGTH];
    const size_t n = queue->longest;
    BY_WIDTH(w, stage_queue_as, job, length, s, queue, pitch, competitors);

    const struct runs all = {s->elements, 1, lanes * pitch, 0, 0};
    const struct runs rows = {s->turned_keys, n, lanes, (ptrdiff_t)(lanes * kw), 0};
    const struct order plain = {.width = kw};
    s->standings.k = min_size(job->whole.k, n);
    s->standings.lanes = lanes;
    job->kernels->map_keys(&job->order, &all, s->keys, 0);
    job->kernels->transpose_keys(kw, s->keys, pitch, lanes, n, s->turned_keys, lanes);
    job->kernels->insert_rows(&plain, &s->standings, &rows, 0);
    job->kernels->read_standings(kw, &s->standings, lanes);

    const struct view *values = &job->whole.view[VALUES], *indices = &job->whole.view[INDICES];
    if (!relative && values->at && indices->at && is_contiguous(values, w) &&
        is_contiguous(indices, 8))
        BY_WIDTH(w, write_queue_as, true, job, relative, s, queue, pitch, competitors);
    else
        BY_WIDTH(w, write_queue_as, false, job, relative, s, queue, pitch, competitors);
    queue->count = queue->longest = 0;
}

#endif
