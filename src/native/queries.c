/* See queries.h. */
#include "queries.h"

#include "../simd/rows/grouped.h"
#include "../simd/rows/shortlist.h"
#include "labels.h"

const struct kind *const kind_of_numbers = &numbers_kind, *const kind_of_words = &words_kind,
                         *const kind_of_texts = &texts_kind;

struct open_request {
    struct query query;
    struct byte_mask where;
};

static ctopk_status open_request(struct open_request *o, const request *r) {
    struct query *q = &o->query;
    *q = (struct query){.options = r->options,
                        .kernels = find_kernels(r->options.isa),
                        .n = r->n,
                        .k = min_size(r->k, r->n),
                        .keeps_ties = r->keeps_ties,
                        .key_count = r->key_count,
                        .all_keys = r->key_count + r->label_count};
    set_where(q, &o->where, r->where, r->where_stride);
    open_query(q);
    struct key *keys = (struct key *)take(q, q->all_keys, sizeof *keys);
    for (size_t i = 0; keys && i < q->all_keys; i++) {
        keys[i] =
            (struct key){.column = r->terms[i].column, .kernels = q->kernels, .faults = &q->faults};
        order_key(&keys[i], r->terms[i].flags);
    }
    q->keys = keys;
    return q->status;
}

static numbers hand_over(struct query *q, void *at, size_t count, size_t width) {
    return (numbers){at, count, width, detach(q, at)->size};
}

void release_numbers(void *at) { CTOPK_FREE((struct lease *)at - 1); }

static ctopk_status close_request(struct query *q, numbers *rows, numbers *offsets) {
    if (q->status == CTOPK_OK) {
        *rows = hand_over(q, q->rows, (size_t)q->offsets[q->groups], 8);
        *offsets = hand_over(q, q->offsets, q->groups + 1, 8);
    }
    close_query(q);
    return q->status;
}

/* ---- The order of groups ---- */

/* Sorts `count` groups by the labels in a row of each, or without `through` in rows 0, 1, 2, ... */
static int64_t *sort_groups(struct query *q, const int64_t *through, size_t count) {
    struct row_sort r = ranking_of(q, count);
    r.key = q->keys + q->key_count;
    for (size_t i = 0; r.rows && i < count; i++) r.rows[i] = (int64_t)i;
    r.through = through;
    open_ranking(&r, q->all_keys - q->key_count, count, false);
    rank_all(&r);
    return r.rows;
}

struct move {
    const struct query *q;
    const int64_t *order, *rows, *offsets;
};

static void move_rows(void *context, size_t worker, struct span part) {
    const struct move *m = (const struct move *)context;
    const int64_t *offsets = m->q->offsets;
    (void)worker;
    for (size_t group = find_offset(offsets, m->q->groups, part.begin), i = part.begin;
         i < part.end; group++) {
        const int64_t *from = m->rows + m->offsets[m->order[group]] + (i - (size_t)offsets[group]);
        for (const size_t end = min_size((size_t)offsets[group + 1], part.end); i < end; i++)
            m->q->rows[i] = *from++;
    }
}

/* Makes the results of a query those of q->groups given groups, in the order of their labels. */
static void order_groups(struct query *q, const int64_t *through, const int64_t *rows,
                         const int64_t *offsets) {
    struct move m = {q, sort_groups(q, through, q->groups), rows, offsets};
    const size_t count = (size_t)offsets[q->groups];
    q->rows = (int64_t *)take(q, count, 8);
    q->offsets = (int64_t *)take(q, (uint64_t)q->groups + 1, 8);
    if (q->status != CTOPK_OK) return;
    q->offsets[0] = 0;
    for (size_t i = 0; i < q->groups; i++)
        q->offsets[i + 1] = q->offsets[i] + (offsets[m.order[i] + 1] - offsets[m.order[i]]);
    share(q, workers_for(q, q->groups + count / 16, RANK_WORK), count, SHORT_STRETCH, move_rows,
          &m);
}

static void drop_empty_groups(struct query *q) {
    size_t kept = 0;
    for (size_t i = 0; i < q->groups; i++) {
        const int64_t end = q->offsets[i + 1], begin = q->offsets[kept];
        q->offsets[kept + 1] = end;
        kept += end > begin;
    }
    q->groups = kept;
}

static ctopk_status run_by_labels(struct query *q, const request *r) {
    struct labels labels;
    CHECK(open_labels(&labels, q, r->seeds));
    CHECK(run_in_groups(q, &labels.grouping));
    drop_empty_groups(q);
    if (!r->orders_groups || !labels.entries) return CTOPK_OK; /* ranges are in order */
    int64_t *through = (int64_t *)take(q, q->groups, 8);
    for (size_t i = 0; through && i < q->groups; i++) through[i] = q->rows[q->offsets[i]];
    order_groups(q, through, q->rows, q->offsets);
    return q->status;
}

static void answer_with_nothing(struct query *q, size_t groups) {
    q->groups = groups;
    q->rows = (int64_t *)take(q, 0, 8);
    q->offsets = (int64_t *)take(q, 2, 8);
    if (q->offsets) q->offsets[0] = q->offsets[1] = 0;
}

ctopk_status answer_request(const request *r, numbers *rows, numbers *offsets) {
    struct open_request o;
    struct query *q = &o.query;
    if (open_request(&o, r) == CTOPK_OK && q->k)
        note_status(q, r->label_count ? run_by_labels(q, r) : run_overall(q));
    else
        answer_with_nothing(q, !r->label_count);
    return close_request(q, rows, offsets);
}

ctopk_status reorder_groups(const request *r, const int64_t *given_rows,
                            const int64_t *given_offsets, numbers *rows, numbers *offsets) {
    struct open_request o;
    if (open_request(&o, r) == CTOPK_OK) {
        o.query.groups = r->n;
        order_groups(&o.query, NULL, given_rows, given_offsets);
    }
    return close_request(&o.query, rows, offsets);
}

/* ---- Ranks ---- */

struct ranks {
    const uint32_t *groups;
    uint32_t *of_group;
    char *of_row;
    size_t width;
};

FORCE_INLINE void give_ranks_as(size_t w, struct ranks r, struct span part) {
    for (size_t i = part.begin; i < part.end; i++)
        store_int(w, r.of_row + i * w, r.of_group[r.groups[i]]);
}

static void give_ranks(void *context, size_t worker, struct span part) {
    const struct ranks *r = (const struct ranks *)context;
    (void)worker;
    BY_WIDTH_IN(1 | 2 | 4, r->width, give_ranks_as, *r, part);
}

/* Leaves the first row of each rank as the query's rows, and their number as its groups. */
static ctopk_status find_ranks(struct query *q, const request *r, struct ranks *ranks) {
    struct labels labels;
    CHECK(open_labels(&labels, q, r->seeds));
    const uint32_t *groups = ranks->groups = number_rows(q, &labels.grouping).groups;
    const size_t count = labels.grouping.count;
    uint32_t *of_group = ranks->of_group = (uint32_t *)take(q, count, 4);
    int64_t *firsts = (int64_t *)take(q, count, 8);
    if (q->status != CTOPK_OK) return q->status;
    memset(of_group, 0, count * 4);
    for (size_t row = 0; row < q->n && q->groups < count; row++) {
        firsts[q->groups] = (int64_t)row;
        q->groups += !of_group[groups[row]];
        of_group[groups[row]] = 1;
    }
    q->rows = sort_groups(q, firsts, q->groups);
    for (size_t i = 0; q->status == CTOPK_OK && i < q->groups; i++) {
        q->rows[i] = firsts[q->rows[i]];
        of_group[groups[q->rows[i]]] = (uint32_t)i;
    }
    ranks->width = q->groups <= 1 << 8 ? 1 : q->groups <= 1 << 16 ? 2 : 4;
    ranks->of_row = (char *)take(q, q->n, ranks->width);
    return share(q, workers_for(q, q->n, COPY_WORK), q->n, STRETCH, give_ranks, ranks);
}

ctopk_status rank_labels(const request *r, numbers *ranks, numbers *firsts) {
    struct open_request o;
    struct query *q = &o.query;
    struct ranks found = {NULL, NULL, NULL, 1};
    if (open_request(&o, r) == CTOPK_OK && q->n) {
        find_ranks(q, r, &found);
    } else {
        q->rows = (int64_t *)take(q, 0, 8);
        found.of_row = (char *)take(q, 0, 1);
    }
    if (q->status == CTOPK_OK) {
        *ranks = hand_over(q, found.of_row, q->n, found.width);
        *firsts = hand_over(q, q->rows, q->groups, 8);
    }
    close_query(q);
    return q->status;
}

ctopk_status number_labels(const request *r, numbers *group_of, size_t *groups, bool *in_order) {
    struct open_request o;
    struct query *q = &o.query;
    struct labels labels = {.entries = 0};
    const bool has_rows =
        open_request(&o, r) == CTOPK_OK && q->n && open_labels(&labels, q, r->seeds) == CTOPK_OK;
    void *all = has_rows ? number_competitors(q, &labels.grouping) : take(q, 0, 4);
    if (q->status == CTOPK_OK) *group_of = hand_over(q, all, q->n, 4);
    *groups = labels.grouping.count, *in_order = !labels.entries;
    close_query(q);
    return q->status;
}

/* ---- Copies ---- */

#define SPREAD(b)                                                                                  \
    {(b) & 1,      (b) >> 1 & 1, (b) >> 2 & 1, (b) >> 3 & 1,                                       \
     (b) >> 4 & 1, (b) >> 5 & 1, (b) >> 6 & 1, (b) >> 7}
#define SPREAD_4(b) SPREAD(b), SPREAD(b + 1), SPREAD(b + 2), SPREAD(b + 3)
#define SPREAD_16(b) SPREAD_4(b), SPREAD_4(b + 4), SPREAD_4(b + 8), SPREAD_4(b + 12)
#define SPREAD_64(b) SPREAD_16(b), SPREAD_16(b + 16), SPREAD_16(b + 32), SPREAD_16(b + 48)
const uint8_t spread_bits[256][8] = {SPREAD_64(0), SPREAD_64(64), SPREAD_64(128), SPREAD_64(192)};

struct copy {
    struct query *q;
    struct key key;
    const int64_t *list;
    size_t width;
    char *items;
    uint8_t *valid;
};

static void copy_block(const struct copy *copy, struct rows rows, char *items) {
    const struct column *column = &copy->key.column;
    const struct column_chunk *c = column->chunks;
    if (column->kind == &numbers_kind) copy_items(copy->width, column, rows, items);
    for (size_t i = 0; column->kind != &numbers_kind && i < rows.count; i++) {
        const size_t row = row_at(rows, i);
        c = chunk_of(column, c, row);
        if (column->kind == &words_kind) {
            memcpy(items + i * copy->width, item_of(c, row), copy->width);
        } else {
            const struct padded_text t = read_text((text_layout)column->format, &copy->key, c, row);
            ((text *)(void *)items)[i] = (text){t.at, is_valid(c, row) ? t.size : 0};
        }
    }
}

static void copy_validity(const struct key *key, struct rows rows, uint8_t *valid) {
    const struct column_chunk *c = key->column.chunks;
    for (size_t i = 0; rows.list && i < rows.count; i++) {
        c = chunk_of(&key->column, c, row_at(rows, i));
        valid[i] = is_valid(c, row_at(rows, i));
    }
    for (size_t i = 0; !rows.list && i < rows.count; i += STRIP) {
        const size_t some = min_size(rows.count - i, STRIP);
        const uint64_t bits = valid_bits(key, &c, rows.first + i, some);
        uint8_t last[STRIP], *to = some < STRIP ? last : valid + i;
        UNROLL for (size_t j = 0; j < STRIP; j += 8)
            memcpy(to + j, spread_bits[bits >> j & 255], 8);
        if (some < STRIP) memcpy(valid + i, last, some);
    }
}

/* The list is the caller's. Unless gather() can take it, each block of it is copied and checked
 * before it is used. */
static void copy_part(void *context, size_t worker, struct span part) {
    const struct copy *copy = (const struct copy *)context;
    const struct column *column = &copy->key.column;
    const uint64_t n = copy->q->n;
    int64_t list[ROW_BLOCK];
    (void)worker;
    if (copy->list && copy->items && !copy->valid && column->kind == &numbers_kind &&
        column->count == 1 && !column->table) {
        const struct rows rows = {copy->list + part.begin, part.begin, part.end - part.begin};
        if (!gather(copy->width, column->chunks, rows, copy->items + part.begin * copy->width))
            fetch_increment(&copy->q->faults);
        return;
    }
    for (size_t first = part.begin, count; first < part.end; first += count) {
        bool is_outside = false;
        count = copy->list ? min_size(part.end - first, ROW_BLOCK) : part.end - first;
        if (copy->list) memcpy(list, copy->list + first, count * 8);
        for (size_t i = 0; copy->list && i < count; i++) is_outside |= (uint64_t)list[i] >= n;
        if (is_outside) {
            fetch_increment(&copy->q->faults);
            return;
        }
        const struct rows rows = {copy->list ? list : NULL, first, count};
        if (copy->items) copy_block(copy, rows, copy->items + first * copy->width);
        if (copy->valid) copy_validity(&copy->key, rows, copy->valid + first);
    }
}

ctopk_status copy_rows(const struct column *column, size_t width, const int64_t *list, size_t count,
                       char *items, uint8_t *valid, const ctopk_options *options) {
    struct query q = {.options = *options, .n = count};
    struct copy copy = {
        &q,    {.column = *column, .kernels = find_kernels(options->isa), .faults = &q.faults},
        list,  width,
        items, valid};
    open_query(&q);
    q.n = column->count ? column->chunks[column->count - 1].end : 0;
    share(&q, workers_for(&q, count, list ? RANK_WORK : 1), count, list ? SHORT_STRETCH : STRETCH,
          copy_part, &copy);
    close_query(&q);
    return q.status;
}
