/* A counting sort that brings the keys of each group together, in *parts* of neighbouring groups.
 *
 * Scattering rows among many groups at once would miss the cache at every row. So then they are
 * only scattered among the parts, by the high bits of their groups, and the low bits go along as a
 * *tag*. A worker later takes a part, and sorts it by its tags within the cache. Either way each
 * worker counts only some hundred *streams*, so scratch does not grow as groups times threads. */
#ifndef CTOPK_ROWS_PARTITION_H
#define CTOPK_ROWS_PARTITION_H

#include "../plan/group_quantiles.h"
#include "grouping.h"

struct partition {
    struct query *q;
    struct order order;
    struct view values;
    const uint32_t *group_of; /* each row; NO_GROUP if it does not count */
    size_t groups;
    struct part_plan plan;
    size_t shares;   /* of the rows */
    size_t *cursors; /* for each share, one for each stream; first its counts */
    /* Of the streams. Each part is followed by RECORD_SLACK, and one more stream takes the rows
     * that do not count. */
    size_t *starts;
    size_t room; /* entries of the next two */
    char *keys;
    uint16_t *tags;
    bool is_counted;
};

FORCE_INLINE size_t *cursors_of(const struct partition *p, size_t share) {
    return p->cursors + share * round_up(p->plan.streams + 1, CACHE_LINE);
}

FORCE_INLINE size_t stream_of(struct part_plan plan, size_t group) {
    return min_size(group >> plan.tag_bits, plan.streams);
}

/* Rows go in fours, whose groups are all read before the first count or cursor is written: some
 * CPUs let no load pass a store whose address is not yet known. */
static void count_stretch(const struct partition *p, size_t *counts, size_t row, size_t end) {
    const uint32_t *const group_of = p->group_of;
    const struct part_plan plan = p->plan;
    for (size_t streams[4]; row + 4 <= end; row += 4) {
        UNROLL for (size_t j = 0; j < 4; j++) streams[j] = stream_of(plan, group_of[row + j]);
        UNROLL for (size_t j = 0; j < 4; j++) counts[streams[j]]++;
    }
    for (; row < end; row++) counts[stream_of(plan, group_of[row])]++;
}

FORCE_INLINE void scatter_row(size_t w, bool has_tags, const struct partition *p, size_t *cursors,
                              uint32_t group, int64_t element) {
    const size_t kw = max_size(w, 4), at = cursors[has_tags ? stream_of(p->plan, group)
                                                            : min_size(group, p->plan.streams)]++;
    store_int(kw, p->keys + at * kw, loose_key(w, true, &p->order, element));
    prefetch(p->keys, (ptrdiff_t)(at * kw + 2 * CACHE_LINE));
    if (has_tags) p->tags[at] = (uint16_t)group;
}

FORCE_INLINE void scatter_stretch_as(size_t w, bool has_tags, struct partition p, size_t *cursors,
                                     size_t row, size_t end) {
    for (; row + 4 <= end; row += 4) {
        uint32_t groups[4];
        int64_t elements[4];
        UNROLL for (size_t j = 0; j < 4; j++) {
            groups[j] = p.group_of[row + j];
            elements[j] = load_int(w, element_at(&p.values, 0, row + j));
        }
        UNROLL for (size_t j = 0; j < 4; j++)
            scatter_row(w, has_tags, &p, cursors, groups[j], elements[j]);
    }
    for (; row < end; row++)
        scatter_row(w, has_tags, &p, cursors, p.group_of[row],
                    load_int(w, element_at(&p.values, 0, row)));
}

static void pass_over_share(void *context, size_t worker, struct span number) {
    const struct partition *p = (const struct partition *)context;
    const struct span rows = share_of(p->q->n, p->shares, number.begin);
    size_t *cursors = cursors_of(p, number.begin);
    (void)worker;
    if (!p->is_counted) memset(cursors, 0, (p->plan.streams + 1) * sizeof *cursors);
    for (size_t row = rows.begin; row < rows.end && !should_stop(p->q); row += STRETCH) {
        const size_t end = min_size(row + STRETCH, rows.end);
        if (!p->is_counted)
            count_stretch(p, cursors, row, end);
        else if (p->plan.tag_bits)
            BY_WIDTH(p->order.width, scatter_stretch_as, true, *p, cursors, row, end);
        else
            BY_WIDTH(p->order.width, scatter_stretch_as, false, *p, cursors, row, end);
    }
}

FORCE_INLINE size_t first_stream(const struct partition *p, size_t part) {
    return min_size(part << (p->plan.part_bits - p->plan.tag_bits), p->plan.streams);
}

FORCE_INLINE struct span span_of_part(const struct partition *p, size_t part) {
    return (struct span){p->starts[first_stream(p, part)],
                         p->starts[first_stream(p, part + 1)] - RECORD_SLACK};
}

FORCE_INLINE size_t groups_in_part(const struct partition *p, size_t part) {
    return min_size(p->groups - (part << p->plan.part_bits), (size_t)1 << p->plan.part_bits);
}

/* For one that has its query, its order, its values, its groups and its plan. */
static void take_partition(struct partition *p) {
    struct query *q = p->q;
    p->shares = workers_for(q, q->n, SCATTER_WORK);
    p->room = add_sizes(q->n, p->plan.parts * RECORD_SLACK);
    p->cursors = (size_t *)take(q, (uint64_t)p->shares * round_up(p->plan.streams + 1, CACHE_LINE),
                                sizeof *p->cursors);
    p->starts = (size_t *)take(q, p->plan.streams + 1, sizeof *p->starts);
    p->tags = (uint16_t *)take(q, p->plan.tag_bits ? p->room : 0, 2);
    p->keys = (char *)take(q, p->room, p->order.key_width);
}

static ctopk_status scatter_parts(struct partition *p) {
    p->is_counted = false;
    CHECK(share(p->q, p->shares, p->shares, 1, pass_over_share, p));
    for (size_t stream = 0, part = 0, at = 0; stream <= p->plan.streams; stream++) {
        if (stream == first_stream(p, part + 1)) at += RECORD_SLACK, part++;
        p->starts[stream] = at;
        for (size_t i = 0; i < p->shares; i++) {
            const size_t count = cursors_of(p, i)[stream];
            cursors_of(p, i)[stream] = at;
            at += count;
        }
    }
    p->is_counted = true;
    return share(p->q, p->shares, p->shares, 1, pass_over_share, p);
}

/* Writes how many rows each group of a part has. */
static void count_in_part(const struct partition *p, size_t part, size_t *counts) {
    const struct span span = span_of_part(p, part);
    const size_t groups = groups_in_part(p, part), low = (size_t)low_bits(p->plan.tag_bits);
    const size_t *const starts = p->starts + first_stream(p, part);
    const uint16_t *const tags = p->tags;
    for (size_t i = 0; i < groups; i++)
        counts[i] = low ? 0 : (i + 1 < groups ? starts[i + 1] : span.end) - starts[i];
    size_t i = low ? span.begin : span.end;
    for (size_t tag[4]; i + 4 <= span.end; i += 4) {
        UNROLL for (size_t j = 0; j < 4; j++) tag[j] = tags[i + j] & low;
        UNROLL for (size_t j = 0; j < 4; j++) counts[tag[j]]++;
    }
    for (; i < span.end; i++) counts[tags[i] & low]++;
}

/* The cursors start where the part's groups are to. */
FORCE_INLINE void sort_by_tags_as(size_t kw, const struct partition *p, struct span span,
                                  size_t *cursors, char *to) {
    const uint16_t *const tags = p->tags;
    const char *const keys = p->keys;
    const size_t low = (size_t)low_bits(p->plan.tag_bits);
    size_t i = span.begin;
    for (size_t at[4]; i + 4 <= span.end; i += 4) {
        int64_t key[4];
        prefetch(keys + i * kw, SORT_AHEAD);
        UNROLL for (size_t j = 0; j < 4; j++) {
            at[j] = tags[i + j] & low;
            key[j] = load_int(kw, keys + (i + j) * kw);
        }
        UNROLL for (size_t j = 0; j < 4; j++) at[j] = cursors[at[j]]++;
        UNROLL for (size_t j = 0; j < 4; j++) store_int(kw, to + at[j] * kw, key[j]);
    }
    for (; i < span.end; i++) memcpy(to + cursors[tags[i] & low]++ * kw, keys + i * kw, kw);
}

#endif
