/* The first half of a round of rows/heaps.h: lists the rows that are within their thresholds. */
#ifndef CTOPK_ROWS_HEAP_LISTS_H
#define CTOPK_ROWS_HEAP_LISTS_H

#include "heaps.h"

/* A stretch that nobody has had, or an empty one. Multiples of an odd step visit every number below
 * a power of two; at the golden ratio they are spread evenly throughout. */
static struct span take_stretch(struct heaps *h) {
    const size_t n = h->q->n, stretches = divide_up(n, STRETCH);
    const unsigned bits = bit_length(stretches - 1);
    const uint64_t step = 0x9e3779b97f4a7c15u >> 1 >> (63 - bits) | 1;
    for (size_t turn; !should_stop(h->q) && (turn = fetch_increment(&h->turns)) >> bits == 0;) {
        const size_t first = (size_t)(turn * step & low_bits(bits)) * STRETCH;
        if (first < n) return (struct span){first, min_size(first + STRETCH, n)};
    }
    return (struct span){0, 0};
}

static void drop_outsiders(const struct query *q, struct entrant *from, struct lister *l) {
    int64_t list[ROW_BLOCK], competes[ROW_BLOCK];
    const size_t count = (size_t)(l->offers + l->count - from);
    for (size_t i = 0; i < count; i++) list[i] = from[i].row;
    find_competitors(q, (struct rows){list, 0, count}, competes);
    l->count -= count;
    FOR_EACH_WHERE(i, count, competes[i] & 1, l->offers[l->count++] = from[i]);
}

static void list_rows(const struct heaps *h, size_t worker, struct rows rows, const int64_t *digits,
                      struct lister *l) {
    const int64_t *thresholds = h->thresholds;
    uint32_t groups[ROW_BLOCK];
    struct entrant *from = l->offers + l->count, *to = from;
    h->grouping->find(h->grouping, worker, rows, groups);
#define PASSES (digits[i] <= thresholds[(uint32_t)(groups[i] + 1)])
#define LIST (*to++ = (struct entrant){digits[i], (uint32_t)(rows.first + i), groups[i]})
    if (l->lists_few) {
        UNROLL_FOUR for (size_t i = 0; i < rows.count; i++) if (SELDOM(PASSES)) LIST;
    } else {
        FOR_EACH_WHERE(i, rows.count, PASSES, LIST);
    }
#undef PASSES
#undef LIST
    l->lists_few = to - from <= ROW_BLOCK / ROWS_FOR_A_BRANCH;
    l->meets_runs = to - from >= ROW_BLOCK / 4 && from[0].group == from[3].group &&
                    from[0].group == from[6].group && to[-1].group == to[-4].group;
    l->count += (size_t)(to - from);
}

/* A digit that at least k of a run reach: the worst of the best of k interleaved parts. */
static int64_t bound_run(const int64_t *digits, size_t count, size_t k) {
    int64_t bound = count < k ? INT64_MAX : INT64_MIN;
    for (size_t part = 0; count >= k && part < k; part++) {
        int64_t best = INT64_MAX;
        for (size_t i = part; i < count; i += k) best = digits[i] < best ? digits[i] : best;
        bound = best > bound ? best : bound;
    }
    return bound;
}

/* Where a group's rows lie together, they come before it has a threshold. So each run gets one of
 * its own, and its group is looked up once. False if the runs are too short. */
NO_INLINE bool list_runs(const struct heaps *h, size_t worker, struct rows rows, int64_t *digits,
                         struct lister *l) {
    const size_t k = h->q->k, before = l->count;
    uint64_t words[ROW_BLOCK];
    uint16_t ends[ROW_BLOCK];
    size_t runs = 0;
    if (k > ROW_BLOCK / RUN_FOR_A_RESULT) return false;
    h->grouping->compare(h->grouping, worker, rows, words);
    words[rows.count - 1] = 1;
    FOR_EACH_WHERE(i, rows.count, words[i] != 0, ends[runs++] = (uint16_t)(i + 1));
    if ((runs - 1) * max_size(LEAST_GROUP_RUN, k * RUN_FOR_A_RESULT) > rows.count) return false;
    TRACE(shortcut, SHORTCUT_RUNS_OF_A_GROUP);
    if (h->has_outsiders) {
        find_competitors(h->q, rows, (int64_t *)words);
        for (size_t i = 0; i < rows.count; i++) digits[i] = words[i] ? digits[i] : INT64_MAX;
    }
    struct entrant *to = l->offers + l->count;
    for (size_t run = 0, begin = 0; run < runs; begin = ends[run++]) {
        const size_t first = rows.first + begin, count = ends[run] - begin;
        const int64_t *own = digits + begin;
        uint32_t group;
        h->grouping->find(h->grouping, worker, (struct rows){NULL, first, 1}, &group);
        const int64_t bound = bound_run(own, count, k), held = h->thresholds[(uint32_t)(group + 1)];
        const int64_t threshold = bound < held ? bound : held;
        FOR_EACH_WHERE(i, count, own[i] <= threshold,
                       *to++ = ((struct entrant){own[i], (uint32_t)(first + i), group}));
    }
    l->count = (size_t)(to - l->offers);
    l->meets_runs = l->count > before;
    return true;
}

static void list_block(const struct heaps *h, size_t worker, struct rows rows, struct lister *l) {
    struct entrant *from = l->offers + l->count;
    int64_t digits[ROW_BLOCK];
    bool has_new_group = false;
    read_digits(h->q->keys, 0, rows, digits);
    if (!l->meets_runs || !list_runs(h, worker, rows, digits, l))
        list_rows(h, worker, rows, digits, l);
    const struct entrant *to = l->offers + l->count;
    for (const struct entrant *e = from; e < to; e++) has_new_group |= e->group == NO_GROUP;
    l->has_new_group |= has_new_group;
    if (to > from && h->has_outsiders) drop_outsiders(h->q, from, l);
}

static void list_offers(void *context, size_t worker) {
    struct heaps *h = (struct heaps *)context;
    struct lister l = h->listers[worker];
    l.count = 0, l.has_new_group = false;
    while (!counter_is_set(&h->round_is_over)) {
        if (l.rest.begin == l.rest.end) l.rest = take_stretch(h);
        const struct rows rows = {NULL, l.rest.begin,
                                  min_size(l.rest.end - l.rest.begin, ROW_BLOCK)};
        if (!rows.count) break;
        list_block(h, worker, rows, &l);
        l.rest.begin += rows.count;
        if (l.count >= h->limit) fetch_increment(&h->round_is_over);
    }
    h->listers[worker] = l;
}

static void add_new_groups(struct heaps *h, const struct lister *l) {
    for (size_t first = 0; l->has_new_group && first < l->count; first += ROW_BLOCK) {
        struct entrant *offers = l->offers + first;
        const size_t some = min_size(l->count - first, ROW_BLOCK);
        int64_t list[ROW_BLOCK];
        uint32_t groups[ROW_BLOCK];
        size_t count = 0;
        FOR_EACH_WHERE(i, some, offers[i].group == NO_GROUP, list[count++] = offers[i].row);
        if (!count) continue;
        h->grouping->add(h->grouping, h->q, (struct rows){list, 0, count}, groups);
        if (h->q->status != CTOPK_OK) return;
        count = 0;
        FOR_EACH_WHERE(i, some, offers[i].group == NO_GROUP, offers[i].group = groups[count++]);
    }
}

#endif
