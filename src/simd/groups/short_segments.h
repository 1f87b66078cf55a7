/* Segments so short that setting up a pool for each would take longer than selecting.
 *
 * They wait in queues by length, with a queue for every KEY_SLOTS elements more. A full queue is
 * copied into lanes of equal length. Sentinels fill each up, and lose every tie as they come later.
 * A kernel then ranks all those lanes at once, one to a slot. */
#ifndef CTOPK_GROUPS_SHORT_SEGMENTS_H
#define CTOPK_GROUPS_SHORT_SEGMENTS_H

#include "../driver/scratch.h"
#include "../routes/slots.h"

enum {
    /* Queues of this many, with their copies, about fill the L1 cache. */
    QUEUE_LENGTH = 32,
    RANKING_PITCH = QUEUE_LENGTH + KEY_SLOTS,
    /* Queues jump about in the input, which hides the stream from the hardware. */
    SHORT_AHEAD = 8192,
};

struct short_segment {
    size_t begin, place; /* in the input and in the outputs */
    uint8_t n, k;
};

struct short_queue {
    size_t count;
    struct short_segment segments[QUEUE_LENGTH];
};

/* A worker's scratch. */
struct short_segments {
    size_t longest; /* a multiple of KEY_SLOTS; zero if none count as short */
    struct short_queue *queues;
    char *elements, *keys; /* only narrow elements are made keys */
    uint8_t *positions;    /* of the elements that a mask lets in */
    uint32_t *ranking;     /* rank after rank, RANKING_PITCH apart */
    struct columns columns;
    struct sorter sorter;
};

static void carve_short_segments(struct arena *arena, const struct job *job, size_t longest,
                                 struct short_segments *s) {
    const size_t w = job->order.width, cells = QUEUE_LENGTH * longest;
    const size_t k = min_size(job->whole.k, longest);
    s->longest = longest;
    s->queues = NULL;
    if (!longest) return;
    s->queues = (struct short_queue *)carve(arena, longest / KEY_SLOTS, sizeof *s->queues);
    /* Lanes are filled up KEY_SLOTS elements at a time, starting anywhere. */
    s->elements = (char *)carve(arena, cells + KEY_SLOTS, w);
    s->positions = (uint8_t *)carve(arena, is_masked(job) ? cells : 0, 1);
    s->keys = (char *)carve(arena, w < 4 ? cells : 0, 4);
    s->ranking = (uint32_t *)carve(arena, RANKING_PITCH * k, 4);
    if (k > DIRECT_MAX_K)
        carve_columns(arena, job->order.key_width, KEY_SLOTS, longest, k, &s->sorter, &s->columns);
    for (size_t i = 0; s->queues && i < longest / KEY_SLOTS; i++) s->queues[i].count = 0;
}

/* Fills a lane of `pitch` elements for each segment, and counts its competitors. Copying a whole
 * lane, where the vector's `length` allows, keeps the loops' counts from varying. */
FORCE_INLINE void stage_queue_as(size_t w, const struct job *job, size_t length,
                                 const struct short_segments *s, const struct short_queue *queue,
                                 size_t pitch, size_t longest, uint8_t *competitors) {
    const struct view x = job->whole.view[SOURCE], mask = job->whole.view[MASK];
    char worst[KEY_SLOTS * 8];
    for (size_t i = 0; i < KEY_SLOTS; i++) store_int(w, worst + i * w, job->order.last);
    char *copy = s->elements;
    for (size_t lane = 0, lanes = queue->count; lane < lanes; lane++, copy += pitch * w) {
        const struct short_segment segment = queue->segments[lane];
        const char *from = element_at(&x, 0, segment.begin);
        prefetch(from, SHORT_AHEAD);
        size_t count = segment.n;
        if (mask.at) {
            uint8_t *positions = s->positions + lane * pitch;
            for (size_t i = count = 0; i < segment.n; i++) {
                memcpy(copy + count * w, from + (ptrdiff_t)i * x.along, w);
                positions[count] = (uint8_t)i;
                count += *element_at(&mask, 0, segment.begin + i) != 0;
            }
        } else if (is_contiguous(&x, w) && pitch <= length - segment.begin) {
            memcpy(copy, from, KEY_SLOTS * w);
            for (size_t i = KEY_SLOTS; i < pitch; i += KEY_SLOTS)
                memcpy(copy + i * w, from + i * w, KEY_SLOTS * w);
        } else {
            const size_t copied = min_size(pitch, length - segment.begin);
            for (size_t i = 0; i < copied; i++)
                memcpy(copy + i * w, from + (ptrdiff_t)i * x.along, w);
        }
        competitors[lane] = (uint8_t)count;
        for (; count < longest; count += KEY_SLOTS) memcpy(copy + count * w, worst, KEY_SLOTS * w);
    }
}

/* One instance is for is_usual(). */
FORCE_INLINE void write_queue_as(size_t w, bool usual, const struct job *job, bool relative,
                                 const struct short_segments *s, const struct short_queue *queue,
                                 size_t pitch, const uint8_t *competitors) {
    struct view values = job->whole.view[VALUES], indices = job->whole.view[INDICES];
    const uint32_t *ranking = s->ranking;
    const bool masked = !usual && job->whole.view[MASK].at;
    const char *copy = s->elements;
    if (usual) values.along = (ptrdiff_t)w, indices.along = 8;
    for (size_t lane = 0, lanes = queue->count; lane < lanes; lane++, copy += pitch * w) {
        const struct short_segment segment = queue->segments[lane];
        const size_t start = !usual && relative ? 0 : segment.begin;
        size_t rank = 0;
        do {
            size_t chosen = ranking[rank * RANKING_PITCH + lane];
            if (usual || values.at)
                memcpy(element_at(&values, 0, segment.place + rank), copy + chosen * w, w);
            if (masked)
                chosen = rank < competitors[lane] ? s->positions[lane * pitch + chosen] : segment.n;
            if (usual || indices.at)
                store_int(8, element_at(&indices, 0, segment.place + rank),
                          (int64_t)(start + chosen));
        } while (++rank < segment.k);
    }
}

static void rank_segments(const struct job *job, const struct short_segments *s,
                          const struct lanes *in, size_t k) {
    const struct outputs out = {.ranking = {s->ranking, 1, RANKING_PITCH}};
    const struct layers one = {.count = 1};
    if (k <= DIRECT_MAX_K)
        job->kernels->in_slots->select_directly(order_in_slots(job), in, k, &one, &out);
    else
        job->kernels->in_slots->rank_lanes(order_in_slots(job), in, k, &s->columns, &out);
}

/* Does the job have no mask, and both outputs, which are contiguous? */
FORCE_INLINE bool is_usual(const struct job *job, bool relative) {
    const struct view *values = &job->whole.view[VALUES], *indices = &job->whole.view[INDICES];
    return !relative && values->at && indices->at && is_contiguous(values, job->order.width) &&
           is_contiguous(indices, 8);
}

/* A queue's worth of segments that are all like the first are lanes of equal length already. */
FORCE_INLINE void run_equal_segments(size_t w, const struct job *job,
                                     const struct short_segments *s, struct short_segment first) {
    const struct view *view = job->whole.view;
    const struct lanes in = {view[SOURCE].at + first.begin * w, QUEUE_LENGTH, first.n, (ptrdiff_t)w,
                             (ptrdiff_t)(first.n * w),          SHORT_AHEAD};
    const uint32_t *ranking = s->ranking;
    char *values = view[VALUES].at + first.place * w, *indices = view[INDICES].at + first.place * 8;
    TRACE(shortcut, SHORTCUT_EQUAL_SEGMENTS);
    rank_segments(job, s, &in, first.k);
    for (size_t rank = 0; rank < first.k; rank++, ranking += RANKING_PITCH) {
        for (size_t lane = 0; lane < QUEUE_LENGTH; lane++) {
            const size_t from = lane * first.n + ranking[lane], to = lane * first.k + rank;
            memcpy(values + to * w, in.x + from * w, w);
            store_int(8, indices + to * 8, (int64_t)(first.begin + from));
        }
    }
}

/* Writes the results of the segments in a queue, and empties it. Indices count from the start of
 * the vector, or if `relative` of the segment; they must be, for a mask's padding to be told. */
static void run_queue(const struct job *job, size_t length, bool relative, struct short_segments *s,
                      size_t number) {
    struct short_queue *queue = &s->queues[number];
    const size_t w = job->order.width, kw = job->order.key_width, pitch = (number + 1) * KEY_SLOTS;
    size_t longest = 0;
    for (size_t i = 0; i < queue->count && longest < pitch; i++)
        longest = max_size(longest, queue->segments[i].n);
    const size_t n = max_size(longest, TRANSPOSED_ROWS), k = min_size(job->whole.k, longest);
    const size_t lanes = max_size(queue->count, KEY_SLOTS);
    uint8_t competitors[QUEUE_LENGTH];
    BY_WIDTH(w, stage_queue_as, job, length, s, queue, pitch, n, competitors);
    if (queue->count < lanes) /* the kernels take a gang or more */
        memset(s->elements + queue->count * pitch * w, 0, (lanes - queue->count) * pitch * w);

    const struct runs all = {s->elements, 1, lanes * pitch, 0, 0};
    const struct lanes in = {w < 4 ? s->keys : s->elements, lanes, n, (ptrdiff_t)kw,
                             (ptrdiff_t)(pitch * kw),       0};
    if (w < 4) job->kernels->map_keys(&job->order, &all, s->keys, 0);
    TRACE(shortcut, SHORTCUT_SHORT_SEGMENTS);
    rank_segments(job, s, &in, k);

    if (is_usual(job, relative))
        BY_WIDTH(w, write_queue_as, true, job, relative, s, queue, pitch, competitors);
    else
        BY_WIDTH(w, write_queue_as, false, job, relative, s, queue, pitch, competitors);
    queue->count = 0;
}

#endif
