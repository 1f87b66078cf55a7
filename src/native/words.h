/* The kind of column that holds integers of two or four 64-bit words, as decimals are stored.
 *
 * Most fit one word, whatever their precision says, and then that is their only digit. The others
 * share the least or the greatest digit, which goes on: to one that tells the nulls from the rest,
 * and then to the words, the most significant first. */
#ifndef WORDS_H
#define WORDS_H

#include "../simd/rows/columns.h"

enum { MOST_WORDS = 4, WORDS_AHEAD = 4096 /* bytes */ };

FORCE_INLINE size_t word_count(const struct key *key) { return magnitude(key->column.format); }

/* Counts from the least significant. */
FORCE_INLINE uint64_t word_at(size_t count, const char *item, size_t i) {
    const uint16_t one = 1;
    return (uint64_t)load_int(8, item + 8 * (load_int(1, &one) ? i : count - 1 - i));
}

/* What makes a word rank as an unsigned number, the best first. */
FORCE_INLINE uint64_t flip_of_word(const struct key *key, size_t count, size_t i) {
    return (key->largest ? UINT64_MAX : 0) ^ (uint64_t)(key->column.format < 0 && i == count - 1)
                                                 << 63;
}

static void read_words(const struct key *key, size_t depth, struct rows rows, int64_t *digits) {
    const size_t count = word_count(key), word = depth > 1 ? count + 1 - depth : 0;
    const struct column_chunk *c = key->column.chunks;
    for (size_t i = 0; i < rows.count; i++) {
        c = chunk_of(&key->column, c, row_at(rows, i));
        const char *item = item_of(c, row_at(rows, i));
        const uint64_t low = word_at(count, item, word), top = word_at(count, item, count - 1);
        if (depth) {
            const uint64_t flip = flip_of_word(key, count, word) ^ (uint64_t)INT64_MIN;
            digits[i] = depth > 1 ? (int64_t)(low ^ flip) : 0;
            continue;
        }
        const uint64_t sign = key->column.format < 0 ? 0 - (top >> 63) : 0;
        uint64_t excess = (low ^ sign) >> 63;
        for (size_t j = 1; j < count; j++) excess |= word_at(count, item, j) ^ sign;
        digits[i] = (int64_t)((excess ? sign ^ INT64_MAX : low) ^ (key->largest ? UINT64_MAX : 0));
    }
}

static bool words_go_on(const struct key *key, size_t depth, int64_t digit) {
    if (!depth) return digit == INT64_MIN || digit == INT64_MAX;
    return depth == 1 ? digit == 0 : depth <= word_count(key);
}

/* Whether a < b, without their signs: the borrow that is left after subtracting word by word. */
FORCE_INLINE bool is_below(size_t count, const uint64_t *a, const uint64_t *b) {
#ifdef __SIZEOF_INT128__ /* which compilers turn into two instructions */
    if (count == 2)
        return __extension__((unsigned __int128)a[1] << 64 | a[0]) <
               __extension__((unsigned __int128)b[1] << 64 | b[0]);
#endif
    bool borrow = false;
    UNROLL for (size_t j = 0; j < count; j++) borrow = (a[j] < b[j]) | ((a[j] == b[j]) & borrow);
    return borrow;
}

FORCE_INLINE void load_words(size_t count, const char *item, const uint64_t *flips, uint64_t *to) {
    UNROLL for (size_t j = 0; j < count; j++) to[j] = word_at(count, item, j) ^ flips[j];
}

/* A row is within a bound unless it is beyond it, which with all bits flipped is below it. So both
 * questions are one comparison. */
FORCE_INLINE void mark_words_as(size_t count, const struct key *key, size_t bound, bool strict,
                                size_t first, size_t rows, uint64_t *bits) {
    const struct column_chunk *c = chunk_of(&key->column, key->column.chunks, bound);
    const uint64_t inversion = strict ? 0 : UINT64_MAX;
    /* Unlike a kernel's, this loop needs a hint on every CPU. */
    const ptrdiff_t ahead =
        ahead_of_column(&key->column, 8 * count) == NEAR_AHEAD ? NEAR_AHEAD : WORDS_AHEAD;
    uint64_t flips[MOST_WORDS], limit[MOST_WORDS], words[MOST_WORDS];
    UNROLL for (size_t j = 0; j < count; j++) flips[j] = flip_of_word(key, count, j) ^ inversion;
    load_words(count, item_of(c, bound), flips, limit);
    for (size_t row = first; row < first + rows; row += STRIP) {
        uint64_t below = 0;
        c = chunk_of(&key->column, c, row);
        if (row + STRIP <= c->end && c->stride == (ptrdiff_t)(8 * count)) {
            const char *items = item_of(c, row);
            for (size_t i = STRIP; i > 0; i -= 4) {
                prefetch_stream(items + (STRIP - i) * 8 * count, ahead, CACHE_LINE);
                UNROLL for (size_t j = 1; j <= 4; j++) {
                    load_words(count, items + (i - j) * 8 * count, flips, words);
                    below += below + is_below(count, words, limit);
                }
            }
        } else {
            for (size_t i = 0; i < min_size(first + rows - row, STRIP); i++) {
                c = chunk_of(&key->column, c, row + i);
                load_words(count, item_of(c, row + i), flips, words);
                below |= (uint64_t)is_below(count, words, limit) << i;
            }
        }
        *bits++ = below ^ inversion;
    }
}

static void mark_words(const struct key *key, size_t bound, bool strict, size_t first, size_t count,
                       uint64_t *bits) {
    if (word_count(key) == 2)
        mark_words_as(2, key, bound, strict, first, count, bits);
    else
        mark_words_as(4, key, bound, strict, first, count, bits);
}

static const struct kind words_kind = {read_words, words_go_on, mark_words};

#endif
