/* A query without groups. It guesses a *bound*, a row that at least k rows beat or are, from a
 * sample. One pass marks the rows that reach it, and only those are ranked. If they turn out to be
 * too few, a larger sample gives a bound that is sure to do.
 *
 * The bound is a whole row, its position included, so a first key with few values leaves no more
 * rows than one with many. Where many tie with it, the next key is compared with vectors too. */
#ifndef CTOPK_ROWS_SHORTLIST_H
#define CTOPK_ROWS_SHORTLIST_H

#include "first_digits.h"

enum { STRETCH_STRIPS = STRETCH / STRIP };

struct shortlist {
    struct query *q;
    size_t bound; /* n if there is none */
    bool omits;
    uint64_t *bits; /* one for each row. A stretch with few has their rows in its place. */
    size_t *counts; /* of the bits in each stretch; then of those before it, and of all */
};

/* As a kind's `mark`, for any bound, and with the nulls in their place. */
static void mark_rows(const struct key *key, size_t bound, bool strict, size_t first, size_t count,
                      uint64_t *bits) {
    int64_t is_present = -1;
    zero_absent(key, (struct rows){NULL, bound, 1}, &is_present);
    if (is_present)
        key->column.kind->mark(key, bound, strict, first, count, bits);
    else if (strict && key->nan_is_last)
        mark_within(key, key->null - 1, first, count, bits);
    else
        memset(bits, -1, divide_up(count, STRIP) * 8);
    if (is_present || strict) clear_nulls(key, first, count, bits);
}

/* Lists marked rows from the strip `*strip` on, whole strips at a time, while there is room. */
static size_t list_marked(const uint64_t *bits, size_t *strip, size_t end, size_t room,
                          int64_t *list) {
    size_t count = 0, i = *strip;
    for (; i < end && count + STRIP <= room; i++)
        for (uint64_t left = bits[i]; left; left &= left - 1)
            list[count++] = (int64_t)(i * STRIP + first_bit(left));
    *strip = i;
    return count;
}

FORCE_INLINE void unmark(uint64_t *bits, int64_t row) {
    bits[(size_t)row / STRIP] &= ~((uint64_t)1 << (size_t)row % STRIP);
}

/* Unmarks the listed rows that lose to the bound. They tie with it before this key. */
static void compare_listed(const struct shortlist *s, const struct key *key, int64_t *list,
                           size_t count) {
    struct query *q = s->q;
    int64_t digits[ROW_BLOCK];
    for (size_t depth = 0; count && key < q->keys + q->key_count;) {
        const int64_t bound = digit_of(key, depth, s->bound);
        size_t tied = 0;
        read_digits(key, depth, (struct rows){list, 0, count}, digits);
        FOR_EACH_WHERE(i, count, digits[i] > bound, unmark(s->bits, list[i]));
        FOR_EACH_WHERE(i, count, digits[i] == bound,
                       if ((size_t)list[i] != s->bound) list[tied++] = list[i]);
        count = tied;
        if (goes_on(key, depth, bound) && !should_stop(q))
            depth++;
        else
            key++, depth = 0;
    }
    for (size_t i = 0; !q->keeps_ties && i < count; i++)
        if ((size_t)list[i] > s->bound) unmark(s->bits, list[i]);
}

/* Of the rows that are marked, which reach the bound on the first key, leaves those that reach it
 * on all. */
static void compare_marked(const struct shortlist *s, size_t first, size_t count) {
    const struct query *q = s->q;
    const size_t strips = divide_up(count, STRIP), most = count / DENSE_ROWS;
    const struct key *key = q->keys, *end = key + q->key_count;
    uint64_t *open = s->bits + first / STRIP, marked[STRETCH_STRIPS], won[STRETCH_STRIPS] = {0};
    int64_t list[ROW_BLOCK];
    while (q->kernels->count_marks(open, strips) > most) {
        TRACE(shortcut, SHORTCUT_DENSE_TIES);
        mark_rows(key, s->bound, true, first, count, marked);
        for (size_t i = 0; i < strips; i++) won[i] |= open[i] & marked[i], open[i] &= ~marked[i];
        if (++key == end || q->kernels->count_marks(open, strips) <= most) break;
        mark_rows(key, s->bound, false, first, count, marked);
        for (size_t i = 0; i < strips; i++) open[i] &= marked[i];
    }
    for (size_t i = 0, row = first; key == end && !q->keeps_ties && i < strips; i++, row += STRIP)
        open[i] &= s->bound < row ? 0 : low_bits(s->bound - row + 1);
    for (size_t i = first / STRIP, last = i + strips; key < end && i < last;)
        compare_listed(s, key, list, list_marked(s->bits, &i, last, ROW_BLOCK, list));
    for (size_t i = 0; key > q->keys && i < strips; i++) open[i] |= won[i];
}

static void unmark_omitted(const struct shortlist *s, size_t strip, size_t end) {
    int64_t list[ROW_BLOCK], competes[ROW_BLOCK];
    while (strip < end) {
        const struct rows rows = {list, 0, list_marked(s->bits, &strip, end, ROW_BLOCK, list)};
        find_competitors(s->q, rows, competes);
        FOR_EACH_WHERE(i, rows.count, !competes[i], unmark(s->bits, list[i]));
    }
}

/* So that the calling thread need not read all bits again. */
FORCE_INLINE bool keeps_list(size_t marked, struct span stretch) {
    return marked <= min_size(STRIP, (stretch.end - stretch.begin) / STRIP);
}

static void mark_stretch(void *context, size_t worker, struct span part) {
    const struct shortlist *s = (const struct shortlist *)context;
    const struct query *q = s->q;
    const size_t count = part.end - part.begin, strips = divide_up(count, STRIP);
    uint64_t *bits = s->bits + part.begin / STRIP;
    (void)worker;
    if (s->bound < q->n)
        mark_rows(q->keys, s->bound, false, part.begin, count, bits);
    else
        memset(bits, -1, strips * 8);
    bits[strips - 1] &= low_bits(count - (strips - 1) * STRIP);
    if (q->where) clear_nulls(q->where, part.begin, count, bits);
    if (s->bound < q->n) compare_marked(s, part.begin, count);
    if (s->omits) unmark_omitted(s, part.begin / STRIP, part.begin / STRIP + strips);
    const size_t marked = s->counts[part.begin / STRETCH] = q->kernels->count_marks(bits, strips);
    if (!marked || !keeps_list(marked, part)) return;
    int64_t list[STRIP];
    size_t strip = part.begin / STRIP;
    memcpy(bits, list, 8 * list_marked(s->bits, &strip, strip + strips, SIZE_MAX, list));
}

static void list_stretch(void *context, size_t worker, struct span part) {
    const struct shortlist *s = (const struct shortlist *)context;
    size_t strip = part.begin / STRIP;
    const size_t *before = s->counts + part.begin / STRETCH, marked = before[1] - before[0];
    int64_t *rows = s->q->rows + before[0];
    (void)worker;
    if (keeps_list(marked, part))
        memcpy(rows, s->bits + strip, marked * 8);
    else
        list_marked(s->bits, &strip, divide_up(part.end, STRIP), SIZE_MAX, rows);
}

static struct row_sort ranking_of(struct query *q, size_t count) {
    return (struct row_sort){
        .q = q, .key = q->keys, .rows = (int64_t *)take(q, count, 8), .count = count};
}

/* The row with a rank among the competitors in a sample, or n if they are fewer. */
static size_t find_bound(struct query *q, struct guess guess) {
    if (!guess.rank) return q->n;
    const size_t size = q->n / guess.step;
    struct row_sort r = ranking_of(q, size);
    r.most = size;
    if (r.rows) r.count = 0;
    for (size_t first = 0; r.rows && first < size; first += ROW_BLOCK) {
        int64_t *list = r.rows + r.count, competes[ROW_BLOCK];
        const struct rows rows = {list, 0, min_size(size - first, ROW_BLOCK)};
        list_sample(guess.step, first, rows.count, list);
        find_competitors(q, rows, competes);
        FOR_EACH_WHERE(i, rows.count, competes[i] & 1, r.rows[r.count++] = list[i]);
    }
    if (r.count < guess.rank) return q->n;
    open_ranking(&r, q->key_count, guess.rank, false);
    return !q->is_measuring && rank_all(&r) == CTOPK_OK ? (size_t)r.rows[guess.rank - 1] : q->n;
}

/* Marks the competitors that reach the bound, and returns their number. */
static size_t mark_shortlist(struct shortlist *s, struct guess guess) {
    struct query *q = s->q;
    size_t total = 0, width = 0; /* the second key is read throughout if the first has few values */
    for (const struct key *key = q->keys; key < q->keys + min_size(q->all_keys, 2); key++)
        width += key->column.kind == &numbers_kind ? key->order.width : WIDE_KEY_BYTES;
    const double work = (double)max_size(width, SCAN_LEAST_WIDTH) / (double)SCAN_BYTES_PER_CYCLE;
    s->bound = find_bound(q, guess);
    if (s->bound < q->n) TRACE(shortcut, SHORTCUT_BOUND);
    if (q->is_measuring) return 0;
    if (share(q, workers_for(q, q->n, work), q->n, STRETCH, mark_stretch, s) != CTOPK_OK) return 0;
    for (size_t i = 0; i < divide_up(q->n, STRETCH); i++) {
        const size_t count = s->counts[i];
        s->counts[i] = total;
        total += count;
    }
    return s->counts[divide_up(q->n, STRETCH)] = total;
}

static ctopk_status rank_shortlist(struct query *q, struct guess guess) {
    struct shortlist s = {q, q->n, omits_rows(q), NULL, NULL};
    s.bits = (uint64_t *)take(q, divide_up(q->n, STRIP), 8);
    s.counts = (size_t *)take(q, divide_up(q->n, STRETCH) + 1, sizeof *s.counts);
    size_t count = mark_shortlist(&s, guess);
    if (q->is_measuring || (count < q->k && s.bound < q->n)) {
        if (!q->is_measuring) TRACE(shortcut, SHORTCUT_SURE_BOUND);
        count = mark_shortlist(&s, guess_bound(q->n, q->k, true));
    }
    struct row_sort r = ranking_of(q, q->is_measuring ? q->n : count);
    open_ranking(&r, q->key_count, q->k, q->keeps_ties);
    q->offsets = (int64_t *)take(q, 2, 8);
    if (q->is_measuring || q->status != CTOPK_OK) return q->status;
    q->rows = r.rows;
    q->groups = 1;
    share(q, workers_for(q, count, COPY_WORK), q->n, STRETCH, list_stretch, &s);
    CHECK(rank_all(&r));
    q->offsets[0] = 0;
    q->offsets[1] = (int64_t)end_of_results(&r, 0, count);
    return CTOPK_OK;
}

/* A measurement is for any mask, so for the greater of the two ways. */
static ctopk_status run_overall(struct query *q) {
    const struct guess guess = guess_bound(q->n, q->k, false);
    const uint64_t before = q->arena.used;
    if (!guess.rank && (q->is_measuring || !(q->where || omits_rows(q)))) {
        CHECK(select_in_all(q));
        if (!q->is_measuring) return CTOPK_OK;
    }
    const uint64_t for_all = q->arena.used;
    q->arena.used = before;
    CHECK(rank_shortlist(q, guess));
    if (q->arena.used < for_all) q->arena.used = for_all;
    return CTOPK_OK;
}

#endif
