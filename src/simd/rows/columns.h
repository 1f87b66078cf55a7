/* Columns that are read where they lie, in chunks and with nulls, and the keys that rank them.
 *
 * A key gives each row a string of *digits*: 64-bit integers, of which the smaller is the better.
 * Two rows rank as the first digits in which they differ. Equal digits end the comparison, unless
 * that digit *goes on*. A number has one digit, its exact key (core/order.h), and a null's is the
 * greatest. But integers of 8 bytes leave no digit to spare, so there the greatest goes on to a
 * second, which tells the nulls from the rest:
 *
 *     smallest first    7       INT64_MAX        null
 *     digits            7       INT64_MAX, 0     INT64_MAX, INT64_MAX
 *
 * The engine knows no more of a column than that. The Python package adds kinds of its own. */
#ifndef CTOPK_ROWS_COLUMNS_H
#define CTOPK_ROWS_COLUMNS_H

#include "../io/prefetch.h"
#include "../job/job.h"
#include "../plan/rows.h"
#include "chunks.h"

struct key {
    struct column column;
    const struct kernels *kernels;
    shared_counter *faults; /* raised by a kind that finds its items to be corrupt */
    struct order order;     /* for numbers */
    bool largest;
    bool omits;       /* a row that is null or NaN here does not compete */
    bool nan_is_last; /* it has NaNs, and they tie with the nulls */
    bool is_exact;    /* no digit goes on */
    int64_t null;     /* the first digit of a null */
};

/* Up to ROW_BLOCK rows: those in a list, or without one those from `first` on. */
struct rows {
    const int64_t *list;
    size_t first, count;
};

struct kind {
    /* What it writes for a null is arbitrary, here and in `mark`. */
    void (*read)(const struct key *key, size_t depth, struct rows rows, int64_t *digits);
    bool (*goes_on)(const struct key *key, size_t depth, int64_t digit);
    /* Sets a bit for each of `count` rows that beats the row `bound`, or unless `strict` ties with
     * it. The bound is no null. Bits past the last row are arbitrary. */
    void (*mark)(const struct key *key, size_t bound, bool strict, size_t first, size_t count,
                 uint64_t *bits);
};

enum { ROWS_AHEAD = 2 * ROW_BLOCK }; /* from those that are read to those that are prefetched */

/* For a pass over all its items, of `bytes` each. */
FORCE_INLINE ptrdiff_t ahead_of_column(const struct column *column, size_t bytes) {
    const size_t rows = column->chunks[column->count - 1].end;
    return ahead_of_stream(cpu_traits(), rows > UNCACHED_BYTES / bytes);
}

/* Runs a statement for each i below a count that meets a condition, which is tested without a
 * branch, a strip at a time. Appending each i to a list would do too, but some CPUs let no load
 * pass a store whose address is not yet known, and there it takes three times as long. */
#define MEET_(i, condition) (i--, met_ += met_ + (condition))
#define FOR_EACH_WHERE(i, count, condition, statement)                                             \
    for (size_t strip_ = 0; strip_ < (count); strip_ += STRIP) {                                   \
        uint64_t met_ = 0;                                                                         \
        size_t i = min_size(strip_ + STRIP, count);                                                \
        while (i % 4) MEET_(i, condition);                                                         \
        while (i != strip_) /* with `>`, GCC 12 for s390x runs this only once */                   \
            MEET_(i, condition), MEET_(i, condition), MEET_(i, condition), MEET_(i, condition);    \
        for (; met_; met_ &= met_ - 1) {                                                           \
            i = strip_ + first_bit(met_);                                                          \
            statement;                                                                             \
        }                                                                                          \
    }

FORCE_INLINE size_t row_at(struct rows rows, size_t i) {
    return rows.list ? (size_t)rows.list[i] : rows.first + i;
}

/* The chunk that has a row. It tries `last`, which is any of them, first. */
FORCE_INLINE const struct column_chunk *chunk_of(const struct column *column,
                                                 const struct column_chunk *last, size_t row) {
    if (row - last->begin < last->end - last->begin) return last;
    const struct column_chunk *c = column->chunks;
    for (size_t left = column->count; left > 1; left -= left / 2)
        c += c[left / 2].begin <= row ? left / 2 : 0;
    return c;
}

FORCE_INLINE const char *item_of(const struct column_chunk *c, size_t row) {
    return c->items + (ptrdiff_t)(row - c->begin) * c->stride;
}

FORCE_INLINE bool is_valid(const struct column_chunk *c, size_t row) {
    const size_t i = row - c->begin, bit = c->first_bit + i;
    if (!c->flags) return true;
    if (c->validity == VALID_BITS) return c->flags[bit / 8] >> bit % 8 & 1;
    return !c->flags[(ptrdiff_t)i * c->flag_stride] == (c->validity == NULL_BYTES);
}

/* A bit for each of up to a strip of rows that is no null. `*chunk` follows the chunks. */
static uint64_t valid_bits(const struct key *key, const struct column_chunk **chunk, size_t row,
                           size_t count) {
    const struct column_chunk *c = *chunk = chunk_of(&key->column, *chunk, row);
    uint64_t bits = 0;
    if (!c->flags && row + count <= c->end) return UINT64_MAX;
    if (row + STRIP <= c->end) {
        if (c->validity == VALID_BITS) {
            const size_t bit = c->first_bit + row - c->begin, shift = bit % 8;
            const uint8_t *b = c->flags + bit / 8;
            bits = (uint64_t)b[0] | (uint64_t)b[1] << 8 | (uint64_t)b[2] << 16 |
                   (uint64_t)b[3] << 24 | (uint64_t)b[4] << 32 | (uint64_t)b[5] << 40 |
                   (uint64_t)b[6] << 48 | (uint64_t)b[7] << 56;
            return shift ? bits >> shift | (uint64_t)b[8] << (64 - shift) : bits;
        }
        if (c->flag_stride == 1)
            return key->kernels->mark_nonzero(c->flags + (row - c->begin)) ^
                   (c->validity == NULL_BYTES ? UINT64_MAX : 0);
    }
    for (size_t i = 0; i < count; i++) {
        c += row + i == c->end;
        bits |= (uint64_t)is_valid(c, row + i) << i;
    }
    return bits;
}

/* Clears the bits of the nulls among `count` rows. */
static void clear_nulls(const struct key *key, size_t first, size_t count, uint64_t *bits) {
    const struct column_chunk *c = key->column.chunks;
    for (size_t i = 0; key->column.has_nulls && i < count; i += STRIP)
        if (bits[i / STRIP])
            bits[i / STRIP] &= valid_bits(key, &c, first + i, min_size(count - i, STRIP));
}

/* Stores `null` in the place of each row that is one. */
static void fill_nulls(const struct key *key, struct rows rows, int64_t null, int64_t *digits) {
    const struct column_chunk *c = key->column.chunks;
    if (!key->column.has_nulls) return;
    for (size_t i = 0; rows.list && i < rows.count; i++) {
        c = chunk_of(&key->column, c, row_at(rows, i));
        digits[i] ^= (digits[i] ^ null) & ((int64_t)is_valid(c, row_at(rows, i)) - 1);
    }
    for (size_t i = 0; !rows.list && i < rows.count; i += STRIP) {
        const size_t some = min_size(rows.count - i, STRIP);
        uint64_t nulls = ~valid_bits(key, &c, rows.first + i, some) & low_bits(some);
        for (; nulls; nulls &= nulls - 1) digits[i + first_bit(nulls)] = null;
    }
}

static void read_digits(const struct key *key, size_t depth, struct rows rows, int64_t *digits) {
    key->column.kind->read(key, depth, rows, digits);
    fill_nulls(key, rows, depth ? INT64_MAX : key->null, digits);
}

static int64_t digit_of(const struct key *key, size_t depth, size_t row) {
    int64_t digit;
    read_digits(key, depth, (struct rows){NULL, row, 1}, &digit);
    return digit;
}

FORCE_INLINE bool goes_on(const struct key *key, size_t depth, int64_t digit) {
    return !key->is_exact && key->column.kind->goes_on(key, depth, digit);
}

#endif
