/* The second half of a round of rows/heaps.h, which offers the listed rows, and the rounds. */
#ifndef CTOPK_ROWS_HEAP_OFFERS_H
#define CTOPK_ROWS_HEAP_OFFERS_H

#include "heap_lists.h"

enum { HEAP_AHEAD = 12 }; /* offers from prefetching a heap to using it */

/* Returns the row that is left without a place. */
FORCE_INLINE struct entrant offer_row(const struct records *heap, struct entrant o) {
    const struct entrant worst = {load_int(8, heap->keys), heap->indices[0], o.group};
    if (!is_worse(8, heap, 0, o.digit, o.row)) return o;
    if (heap->count > SLIDE_MOST) {
        sift_down(8, heap, heap->count, 0, o.digit, o.row);
        return worst;
    }
    size_t i = 1;
    for (; i < heap->count && is_worse(8, heap, i, o.digit, o.row); i++)
        put_record(8, heap, i - 1, load_int(8, heap->keys + i * 8), heap->indices[i]);
    put_record(8, heap, i - 1, o.digit, o.row);
    return worst;
}

/* Takes up to ROW_BLOCK. A group's rows may lie together and get ever better. Taken from the end,
 * most are turned away. */
static void offer_rows(struct heaps *h, const struct entrant *offers, size_t count) {
    const size_t k = h->q->k, bytes = k * 12;
    const size_t step = count && offers[count - 1].digit < offers->digit ? SIZE_MAX : 1;
    const bool may_tie = sets_ties_aside(h);
    char *heaps = h->heaps;
    int64_t *thresholds = h->thresholds + 1;
    struct entrant ties[ROW_BLOCK];
    size_t tied = 0;
    for (size_t i = step == 1 ? 0 : count - 1; i < count; i += step) {
        const struct entrant o = offers[i];
        if (i + HEAP_AHEAD * step < count) {
            const size_t later = offers[i + HEAP_AHEAD * step].group;
            prefetch_near(heaps, (ptrdiff_t)(later * bytes));
            prefetch_near(heaps, (ptrdiff_t)(later * bytes + bytes - 1));
            prefetch_near(thresholds + later, 0);
        }
        const struct records heap = heap_of(heaps, k, o.group);
        if (o.digit > load_int(8, heap.keys)) continue;
        const struct entrant out = offer_row(&heap, o);
        thresholds[o.group] = load_int(8, heap.keys);
        if (may_tie && out.digit == thresholds[o.group] && out.row != NO_ROW &&
            (h->keeps_all_ties || goes_on(h->q->keys, 0, out.digit)))
            ties[tied++] = out;
    }
    if (tied) memcpy(h->ties + fetch_add(&h->tie_count, tied), ties, tied * sizeof *ties);
}

/* Groups go to their owners in runs, so that two seldom write to one cache line. */
FORCE_INLINE size_t owner_of(uint32_t group, uint64_t owners) {
    return (size_t)((uint32_t)(group / 16 * 0x9e3779b9u) * owners >> 32);
}

static void offer_as_owner(void *context, size_t owner) {
    struct heaps *h = (struct heaps *)context;
    const size_t owners = h->owners;
    struct entrant own[ROW_BLOCK];
    for (const struct lister *l = h->listers; l < h->listers + h->workers; l++) {
        for (size_t first = 0; owners == 1 && first < l->count; first += ROW_BLOCK)
            offer_rows(h, l->offers + first, min_size(l->count - first, ROW_BLOCK));
        for (size_t first = 0; owners > 1 && first < l->count;) {
            size_t count = 0;
            for (; first < l->count && count + STRIP <= ROW_BLOCK; first += STRIP) {
                const struct entrant *offers = l->offers + first;
                const size_t some = min_size(l->count - first, STRIP);
                FOR_EACH_WHERE(i, some, owner_of(offers[i].group, owners) == owner,
                               own[count++] = offers[i]);
            }
            offer_rows(h, own, count);
        }
    }
}

/* Drops the ties that their thresholds have passed since, and returns how many are left. */
static size_t drop_stale_ties(struct heaps *h) {
    const size_t count = fetch_add(&h->tie_count, 0);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        h->ties[kept] = h->ties[i];
        kept += h->ties[i].digit == h->thresholds[h->ties[i].group + 1];
    }
    h->tie_count = kept;
    return kept;
}

FORCE_INLINE size_t most_ties(const struct heaps *h) {
    return h->q->n / ROWS_FOR_A_TIE + h->workers * (MOST_OFFERS + ROW_BLOCK);
}

/* False if there are too many already, and a later digit has to rank them. */
static bool make_room_for_ties(struct heaps *h, size_t more) {
    struct query *q = h->q;
    if (!sets_ties_aside(h) || fetch_add(&h->tie_count, 0) + more <= h->tie_room) return true;
    const size_t kept = drop_stale_ties(h);
    if (kept + more > most_ties(h)) {
        give_back(q, h->ties);
        h->ties = NULL, h->tie_count = 0;
        return h->seeks_ties = q->key_count == 1 && q->keys->is_exact;
    }
    if (2 * (kept + more) > h->tie_room && h->tie_room < most_ties(h)) {
        h->tie_room = allocates(q) ? min_size(4 * (kept + more), most_ties(h)) : most_ties(h);
        h->ties = (struct entrant *)take_more(q, h->ties, kept, h->tie_room, sizeof *h->ties);
    }
    return true;
}

static void open_heaps(struct heaps *h, struct query *q, struct grouping *grouping) {
    *h = (struct heaps){.q = q, .grouping = grouping};
    h->keeps_all_ties = q->keeps_ties || q->key_count > 1;
    h->has_outsiders = q->where || omits_rows(q);
    h->workers = workers_for(q, q->n, FILTER_WORK);
    h->listers = (struct lister *)take(q, h->workers, sizeof *h->listers);
    for (size_t i = 0; i < h->workers; i++) {
        const size_t room = (h->workers > 1 ? MOST_OFFERS : ROW_BLOCK) + ROW_BLOCK;
        const struct lister l = {.offers = (struct entrant *)take(q, room, sizeof *l.offers)};
        if (h->listers) h->listers[i] = l;
    }
    add_heaps(h);
}

/* False if the query has failed, or if heaps turn out not to pay. Rounds start short, while most
 * groups are new and their thresholds let everything through. */
static bool fill_heaps(struct heaps *h, size_t most) {
    struct query *q = h->q;
    for (h->limit = h->workers > 1 ? LEAST_OFFERS : ROW_BLOCK / 2;;) {
        size_t count = 0;
        bool is_left = false;
        h->round_is_over = 0;
        if (run_step(q, h->workers, list_offers, h) != CTOPK_OK) return false;
        for (const struct lister *l = h->listers; l < h->listers + h->workers; l++) {
            add_new_groups(h, l);
            count += l->count;
            is_left |= l->count >= h->limit;
        }
        if (h->grouping->count > most || !make_room_for_ties(h, count)) return false;
        add_heaps(h);
        h->owners = min_size(workers_for(q, count, OFFER_WORK), divide_up(h->count + 1, 16));
        if (run_step(q, h->owners, offer_as_owner, h) != CTOPK_OK) return false;
        if (!is_left) return true;
        if (h->workers > 1) h->limit = min_size(2 * h->limit, MOST_OFFERS);
    }
}

#endif
