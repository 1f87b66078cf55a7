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
#include "ranking.h"

enum { HEAP_AHEAD = 12 }; /* offers from prefetching a heap to using it */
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

/* ---- Listing ---- */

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

/* ---- Offering ---- */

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

/* ---- From heaps to results ---- */

/* Puts the rows of each heap in order, best first, and counts them. */
static void settle_heaps(void *context, size_t worker, struct span part) {
    const struct heaps *h = (const struct heaps *)context;
    const struct watch watch = {&h->q->options, &h->q->stops};
    (void)worker;
    for (size_t group = part.begin, k = h->q->k; group < part.end; group++) {
        const struct records heap = heap_of(h->heaps, k, group);
        size_t count = 0;
        if (k > SLIDE_MOST)
            heap_sort_as(8, heap, &watch);
        else
            reverse_indices(heap.indices, k);
        for (size_t i = 0; i < k; i++) count += heap.indices[i] != NO_ROW;
        h->q->offsets[group + 1] = (int64_t)count;
    }
}

/* Each threshold then becomes the place for the group's first tie. */
static void copy_heaps(void *context, size_t worker, struct span part) {
    const struct heaps *h = (const struct heaps *)context;
    const struct query *q = h->q;
    (void)worker;
    for (size_t group = part.begin, k = q->k; group < part.end; group++) {
        const uint32_t *from = heap_of(h->heaps, k, group).indices;
        const int64_t begin = q->offsets[group];
        const size_t count = min_size((size_t)(q->offsets[group + 1] - begin), k);
        for (size_t i = 0; i < count; i++) q->rows[(size_t)begin + i] = from[i];
        h->thresholds[group + 1] = begin + (int64_t)count;
    }
}

static void open_tie_sort(struct heaps *h, size_t count) {
    h->tie_words = (int64_t *)take(h->q, 2 * (uint64_t)count, 8);
    h->tie_options = take_sort_options(h->q, count, count, h->q->workers);
}

/* A heap has the first of the rows that tie with its threshold. The others follow it in order. */
static void append_ties(struct heaps *h, size_t count) {
    struct query *q = h->q;
    const int64_t bounds[2] = {0, (int64_t)count};
    int64_t ends[2];
    const size_t most = allocates(q) ? count : min_size(most_ties(h), q->n);
    open_tie_sort(h, most);
    if (q->status != CTOPK_OK) return;
    TRACE(shortcut, SHORTCUT_TIES_SET_ASIDE);
    int64_t *rows = h->tie_words, *order = rows + count;
    for (size_t i = 0; i < count; i++) rows[i] = h->ties[i].row;
    if (!select_digits(q, rows, bounds, 1, most, most, order, ends, h->tie_options))
        note_status(q, should_stop(q) ? CTOPK_ERROR_CANCELLED : CTOPK_ERROR_MEMORY);
    for (size_t i = 0; q->status == CTOPK_OK && i < count; i++)
        q->rows[h->thresholds[h->ties[order[i]].group + 1]++] = rows[order[i]];
}

/* Advances a group's cursor for each row that ties with the last of its settled heap, and comes
 * after it. Unless `to` is NULL, the row is written there. */
NO_INLINE void seek_ties(const struct heaps *h, int64_t *cursors, int64_t *to) {
    struct query *q = h->q;
    int64_t digits[ROW_BLOCK], competes[ROW_BLOCK];
    uint32_t groups[ROW_BLOCK];
    uint8_t verdicts[ROW_BLOCK];
    for (size_t first = 0;
         first < q->n && q->status == CTOPK_OK && (first % STRETCH || !should_stop(q));) {
        const struct rows rows = {NULL, first, min_size(q->n - first, ROW_BLOCK)};
        read_digits(q->keys, 0, rows, digits);
        h->grouping->find(h->grouping, 0, rows, groups);
        find_competitors(q, rows, competes);
        for (size_t i = 0; i < rows.count; i++) verdicts[i] = competes[i] & 1;
        add_missing(q, h->grouping, rows, verdicts, groups);
        for (size_t i = 0; i < rows.count; i++, first++) {
            const size_t g = groups[i];
            if (!competes[i] || g >= h->count || digits[i] != h->thresholds[g + 1]) continue;
            if (first <= heap_of(h->heaps, q->k, g).indices[q->k - 1]) continue;
            if (to && cursors[g] < q->offsets[g + 1]) to[cursors[g]] = (int64_t)first;
            cursors[g]++;
        }
    }
    if (counter_is_set(&q->stops)) note_status(q, CTOPK_ERROR_CANCELLED);
}

static void place_sought_ties(const struct heaps *h) {
    struct query *q = h->q;
    int64_t *cursors = (int64_t *)take(q, h->count, 8);
    if (q->status != CTOPK_OK) return;
    /* Should the input change meanwhile, every place still has a row. */
    memset(q->rows, 0, (size_t)q->offsets[h->count] * 8);
    for (size_t g = 0; g < h->count; g++) cursors[g] = q->offsets[g] + (int64_t)q->k;
    seek_ties(h, cursors, q->rows);
    give_back(q, cursors);
}

/* Gives the query each group's first k rows by their first digit, and the ties that were kept. */
static ctopk_status empty_heaps(struct heaps *h) {
    struct query *q = h->q;
    const size_t ties = drop_stale_ties(h);
    const size_t workers = workers_for(q, h->count * q->k, FILTER_WORK);
    q->groups = h->count;
    q->offsets = (int64_t *)take(q, (uint64_t)h->count + 1, 8);
    CHECK(share(q, workers, h->count, heaps_in_part(q), settle_heaps, h));
    for (size_t i = 0; i < ties; i++) q->offsets[h->ties[i].group + 1]++;
    if (h->seeks_ties) seek_ties(h, q->offsets + 1, NULL);
    q->offsets[0] = 0;
    for (size_t i = 0; i < h->count; i++) /* if the input changes, a row may count twice */
        q->offsets[i + 1] = (int64_t)min_size((size_t)(q->offsets[i + 1] + q->offsets[i]), q->n);
    q->rows = (int64_t *)take(q, (uint64_t)q->offsets[h->count], 8);
    if (h->seeks_ties) place_sought_ties(h);
    CHECK(share(q, workers, h->count, heaps_in_part(q), copy_heaps, h));
    if (ties) append_ties(h, ties);
    return q->status;
}

/* Takes what the functions above may, and returns the most rows that they leave. */
static size_t measure_heaps(struct heaps *h) {
    struct query *q = h->q;
    const size_t ties = sets_ties_aside(h) ? most_ties(h) : 0;
    const size_t rows = min_size(h->grouping->count * q->k + ties, q->n);
    take(q, (uint64_t)h->grouping->count + 1, 8);
    take(q, rows, 8);
    take(q, ties, sizeof *h->ties);
    if (ties) open_tie_sort(h, min_size(ties, q->n));
    return rows;
}

static void close_heaps(struct heaps *h) {
    give_back(h->q, h->thresholds);
    give_back(h->q, h->ties);
    give_back(h->q, h->tie_words);
}

#endif
