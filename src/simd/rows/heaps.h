/* Groups that are much larger than k: one pass, with a heap of first digits for each group.
 *
 * The worst digit of a heap is its group's threshold. The pass goes in rounds. First the workers
 * share out the rows, and list those that are within their thresholds. Then they share out the
 * groups, and each offers those rows to its own heaps. So there is one heap for each group, however
 * many workers there are.
 *
 * A heap compares rows as well as digits, so the stretches may come in any order. They come
 * scrambled, which makes a trend in the values as cheap as noise. Rows that tie with a threshold
 * and find no place are set aside, if a later digit or the caller may still want them. */
#ifndef CTOPK_ROWS_HEAPS_H
#define CTOPK_ROWS_HEAPS_H

#include "../core/heap.h"
#include "grouping.h"

#define NO_ROW UINT32_MAX /* a heap starts full of these, with the greatest digit */

struct entrant {
    int64_t digit;
    uint32_t row, group;
};

/* One worker's part in listing rows. */
struct lister {
    struct entrant *offers;
    size_t count;
    struct span rest; /* of its stretch */
    bool has_new_group;
    bool lists_few, meets_runs; /* as it did in its last block */
};

struct heaps {
    struct query *q;
    struct grouping *grouping;
    bool keeps_all_ties, has_outsiders;
    bool seeks_ties;     /* they were too many to set aside, so the rows are read again */
    size_t count, room;  /* of the heaps */
    char *heaps;         /* each is k digits and then k rows */
    int64_t *thresholds; /* after one for NO_GROUP, which lets all rows through */
    struct lister *listers;
    size_t workers, owners, limit; /* a round ends when one worker has listed `limit` rows */
    shared_counter turns, round_is_over;
    struct entrant *ties;
    size_t tie_room;
    shared_counter tie_count;
    int64_t *tie_words; /* for their sort */
    ctopk_options tie_options;
};

FORCE_INLINE struct records heap_of(char *heaps, size_t k, size_t group) {
    char *digits = heaps + group * k * 12;
    return (struct records){digits, (uint32_t *)(void *)(digits + k * 8), k};
}

FORCE_INLINE bool sets_ties_aside(const struct heaps *h) {
    return (h->keeps_all_ties || !h->q->keys->is_exact) && !h->seeks_ties;
}

/* Groups for a part of a step. */
FORCE_INLINE size_t heaps_in_part(const struct query *q) { return divide_up(SHORT_STRETCH, q->k); }

static void clear_heaps(void *context, size_t worker, struct span part) {
    const struct heaps *h = (const struct heaps *)context;
    const size_t k = h->q->k;
    (void)worker;
    for (size_t group = h->count + part.begin; group < h->count + part.end; group++) {
        const struct records heap = heap_of(h->heaps, k, group);
        h->thresholds[group + 1] = INT64_MAX;
        for (size_t i = 0; i < k; i++) put_record(8, &heap, i, INT64_MAX, NO_ROW);
    }
}

/* Gives each group that is new a heap. */
static void add_heaps(struct heaps *h) {
    struct query *q = h->q;
    const size_t count = h->grouping->count, added = count - h->count;
    if (count > h->room || !h->thresholds) {
        /* One block, which gets huge pages sooner than two would. */
        h->room = max_size(count, 2 * h->room);
        int64_t *block = (int64_t *)take(q, capped(h->room * (uint64_t)(2 + 3 * q->k)) + 2, 4);
        if (!block) return;
        if (h->count) {
            memcpy(block, h->thresholds, (h->count + 1) * 8);
            memcpy(block + h->room + 1, h->heaps, h->count * q->k * 12);
        }
        give_back(q, h->thresholds);
        h->thresholds = block;
        h->heaps = (char *)(block + h->room + 1);
        h->thresholds[0] = INT64_MAX;
    }
    if (added)
        share(q, workers_for(q, added * q->k, FILTER_WORK), added, heaps_in_part(q), clear_heaps,
              h);
    h->count = count;
}

#endif
