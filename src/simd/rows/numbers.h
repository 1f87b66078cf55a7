/* The kind of column that holds one of the library's dtypes, and how a key is set up. */
#ifndef CTOPK_ROWS_NUMBERS_H
#define CTOPK_ROWS_NUMBERS_H

#include "columns.h"

/* Listed rows of a column that outgrows the L2 cache are prefetched, so that more wait at once. */
enum { CACHED_ROWS = ROW_STEP(1 << 18, 256), LISTED_AHEAD = ROW_STEP(128, 8) };

FORCE_INLINE bool gather_item(size_t w, const struct column_chunk *c, const volatile int64_t *list,
                              size_t i, char *to) {
    const uint64_t row = (uint64_t)list[i];
    if (row < c->end) memcpy(to + i * w, c->items + (ptrdiff_t)row * c->stride, w);
    return row < c->end;
}

FORCE_INLINE bool gather_as(size_t w, struct column_chunk c, struct rows rows, char *to) {
    size_t i = 0;
    for (; c.end > CACHED_ROWS && i + LISTED_AHEAD < rows.count; i++) {
        prefetch_near(c.items, (ptrdiff_t)((size_t)rows.list[i + LISTED_AHEAD] * (size_t)c.stride));
        if (!gather_item(w, &c, rows.list, i, to)) return false;
    }
    for (; i < rows.count; i++)
        if (!gather_item(w, &c, rows.list, i, to)) return false;
    return true;
}

/* Copies listed rows of a column's only chunk, unless one is outside. The list may be the caller's,
 * which another thread can change. */
static bool gather(size_t w, const struct column_chunk *only, struct rows rows, char *to) {
    return BY_WIDTH(w, gather_as, *only, rows, to);
}

FORCE_INLINE void copy_items_as(size_t w, const struct column *column, struct rows rows, char *to) {
    const struct column_chunk *c = column->chunks;
    for (size_t i = 0; i < rows.count; i++) {
        c = chunk_of(column, c, row_at(rows, i));
        memcpy(to + i * w, item_of(c, row_at(rows, i)), w);
    }
}

static void copy_stored(size_t w, const struct column *column, struct rows rows, char *to) {
    for (const struct column_chunk *c = column->chunks; !rows.list && rows.count;) {
        c = chunk_of(column, c, rows.first);
        if (c->stride != (ptrdiff_t)w) break;
        const size_t some = min_size(rows.count, c->end - rows.first);
        memcpy(to, item_of(c, rows.first), some * w);
        rows.first += some, rows.count -= some, to += some * w;
    }
    if (rows.list && column->count == 1)
        gather(w, column->chunks, rows, to);
    else if (rows.count)
        BY_WIDTH(w, copy_items_as, column, rows, to);
}

/* The code of a null is arbitrary, so one outside the table names its first entry. */
FORCE_INLINE void copy_named_as(size_t w, size_t code_width, struct column column,
                                const char *codes, size_t count, char *to) {
    for (size_t i = 0; i < count; i++) {
        const uint64_t code =
            (uint64_t)load_int(code_width, codes + i * code_width) & low_bits(8 * code_width);
        memcpy(to + i * w, column.table + (size_t)(code < column.table_length ? code : 0) * w, w);
    }
}

FORCE_INLINE void copy_named(size_t code_width, size_t w, const struct column *column,
                             const char *codes, size_t count, char *to) {
    BY_WIDTH(w, copy_named_as, code_width, *column, codes, count, to);
}

/* Copies the numbers of any number of rows. */
static void copy_items(size_t w, const struct column *column, struct rows rows, char *to) {
    char codes[ROW_BLOCK * 8];
    if (!column->table) copy_stored(w, column, rows, to);
    for (size_t i = 0; column->table && i < rows.count; i += ROW_BLOCK) {
        const struct rows some = {rows.list ? rows.list + i : NULL, rows.first + i,
                                  min_size(rows.count - i, ROW_BLOCK)};
        copy_stored(column->code_width, column, some, codes);
        BY_WIDTH(column->code_width, copy_named, w, column, codes, some.count, to + i * w);
    }
}

/* How many of `count` rows, from `first` on, lie end to end at `*x`. */
static size_t find_items(const struct key *key, size_t first, size_t count, const char **x) {
    const struct column_chunk *c = chunk_of(&key->column, key->column.chunks, first);
    *x = item_of(c, first);
    if (key->column.table) return 0;
    return c->stride == (ptrdiff_t)key->order.width ? min_size(count, c->end - first) : 1;
}

static void read_numbers(const struct key *key, size_t depth, struct rows rows, int64_t *digits) {
    const size_t w = key->order.width;
    char stage[ROW_BLOCK * 8];
    int32_t narrow[ROW_BLOCK];
    struct runs in = {stage, 1, rows.count, 0, (ptrdiff_t)(ROWS_AHEAD * w)};
    if (depth) {
        memset(digits, 0, rows.count * 8);
        return;
    }
    if (rows.list || find_items(key, rows.first, rows.count, &in.x) < rows.count) {
        copy_items(w, &key->column, rows, stage);
        in.x = stage, in.ahead = 0;
    }
    key->kernels->map_keys(&key->order, &in, w == 8 ? (char *)digits : (char *)narrow, 0);
    if (w == 8) return;
    size_t i = 0;
    for (; i + 8 <= rows.count; i += 8) /* a fixed count, which compilers vectorize */
        UNROLL for (size_t j = 0; j < 8; j++) digits[i + j] = narrow[i + j];
    for (; i < rows.count; i++) digits[i] = narrow[i];
}

static bool number_goes_on(const struct key *key, size_t depth, int64_t digit) {
    return (void)key, !depth && digit == INT64_MAX;
}

/* Sets a bit for each row whose loose key is within a threshold. */
static void mark_within(const struct key *key, int64_t threshold, size_t first, size_t count,
                        uint64_t *bits) {
    const size_t w = key->order.width;
    const ptrdiff_t ahead = ahead_of_column(&key->column, w);
    char stage[ROW_BLOCK * 8];
    for (size_t done = 0, strips; done < count; done += strips * STRIP) {
        const char *x;
        strips = find_items(key, first + done, count - done, &x) / STRIP;
        if (!strips) {
            const size_t some = min_size(count - done, ROW_BLOCK);
            strips = divide_up(some, STRIP);
            copy_items(w, &key->column, (struct rows){NULL, first + done, some}, stage);
            memset(stage + some * w, 0, (strips * STRIP - some) * w);
            x = stage;
        }
        key->kernels->mark_lane(&key->order, threshold, x, strips, ahead, bits + done / STRIP);
    }
}

static void mark_numbers(const struct key *key, size_t bound, bool strict, size_t first,
                         size_t count, uint64_t *bits) {
    int64_t digit;
    read_numbers(key, 0, (struct rows){NULL, bound, 1}, &digit);
    if (strict && digit <= key->order.floor)
        memset(bits, 0, divide_up(count, STRIP) * 8);
    else
        mark_within(key, strict ? digit - 1 : threshold_through(&key->order, digit), first, count,
                    bits);
}

static const struct kind numbers_kind = {read_numbers, number_goes_on, mark_numbers};

enum { KEY_FLAGS = CTOPK_SMALLEST | CTOPK_NAN_LAST | CTOPK_NAN_OMIT };

/* Completes a key that has its column, its kernels and its faults. */
static void order_key(struct key *key, uint32_t flags) {
    const ctopk_dtype dtype = key->column.format;
    key->largest = !(flags & CTOPK_SMALLEST);
    key->nan_is_last = key->is_exact = false;
    key->null = INT64_MAX;
    if (key->column.kind == &numbers_kind) {
        make_order(&key->order, dtype, key->largest, flags & (CTOPK_NAN_LAST | CTOPK_NAN_OMIT));
        key->nan_is_last = (key->order.is_float || dtype == CTOPK_TIME) && flags & KEY_FLAGS;
        if (key->nan_is_last) key->null = key->order.ceiling;
        key->is_exact = !key->column.has_nulls || key->nan_is_last || key->order.width < 8 ||
                        flags & CTOPK_NAN_OMIT;
    }
    key->omits = flags & CTOPK_NAN_OMIT && (key->column.has_nulls || key->nan_is_last);
}

/* Sets to zero the entry of each row that is null, or a NaN that ties with the nulls. */
static void zero_absent(const struct key *key, struct rows rows, int64_t *entries) {
    int64_t digits[ROW_BLOCK];
    fill_nulls(key, rows, 0, entries);
    if (!key->nan_is_last) return;
    read_numbers(key, 0, rows, digits);
    for (size_t i = 0; i < rows.count; i++) entries[i] &= -(int64_t)(digits[i] != key->null);
}

#endif
