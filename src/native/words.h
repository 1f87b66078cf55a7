/* Integers that are rows of 64-bit words, with the least significant first. */
#ifndef WORDS_H
#define WORDS_H

#include "../simd/core/base.h"

typedef struct word_rows {
    const char *at;
    size_t rows, count;    /* the words in a row: 2 or 4 */
    ptrdiff_t pitch, step; /* bytes from row to row, and from word to word */
} word_rows;

enum { WORDS_AHEAD = 4096 /* bytes */, STRETCH = 4 /* rows: a cache line of the usual ones */ };

FORCE_INLINE uint64_t word_at(const char *row, ptrdiff_t step, size_t i) {
    return (uint64_t)load_int(8, row + (ptrdiff_t)i * step);
}

FORCE_INLINE bool rows_fit_as(size_t count, word_rows w) {
    uint64_t differences = 0;
    for (size_t i = 0; i < w.rows && !differences; i++, w.at += w.pitch) {
        const uint64_t sign = 0 - (word_at(w.at, w.step, 0) >> 63);
        prefetch(w.at, WORDS_AHEAD);
        UNROLL for (size_t j = 1; j < count; j++) differences |= word_at(w.at, w.step, j) ^ sign;
    }
    return !differences;
}

static bool rows_fit_one_word(const word_rows *w) {
    return w->count == 2 ? rows_fit_as(2, *w) : rows_fit_as(4, *w);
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

/* Whether a row lies on one side of the bound, which is -1 or 1. `flip` is for its top word. */
FORCE_INLINE bool lies_at(int side, size_t count, const word_rows *w, size_t i,
                          const uint64_t *bound, uint64_t flip) {
    uint64_t row[4];
    UNROLL for (size_t j = 0; j < count; j++) row[j] =
        word_at(w->at + (ptrdiff_t)i * w->pitch, w->step, j);
    row[count - 1] ^= flip;
    return side < 0 ? is_below(count, row, bound) : is_below(count, bound, row);
}

/* Gives a side to the rows from i on, as long as STRETCH of them in a row lie at it. */
FORCE_INLINE size_t pass_side(int side, size_t count, word_rows w, size_t i, const uint64_t *bound,
                              uint64_t flip, int8_t *signs) {
    for (; i + STRETCH <= w.rows; i += STRETCH) {
        prefetch(w.at + (ptrdiff_t)i * w.pitch, WORDS_AHEAD);
        UNROLL for (size_t j = 0; j < STRETCH;
                    j++) if (!lies_at(side, count, &w, i + j, bound, flip)) return i;
        memset(signs + i, side, STRETCH);
    }
    return i;
}

/* The bound is a threshold, so nearly all rows lie at one side of it, and need only that test. */
FORCE_INLINE void compare_rows_as(size_t count, word_rows w, const uint64_t *given, uint64_t flip,
                                  int8_t *signs) {
    uint64_t bound[4];
    UNROLL for (size_t j = 0; j < count; j++) bound[j] = given[j];
    bound[count - 1] ^= flip;
    for (size_t i = 0; i < w.rows;) {
        for (const size_t end = min_size(i + STRETCH, w.rows); i < end; i++)
            signs[i] = (int8_t)(lies_at(1, count, &w, i, bound, flip) -
                                lies_at(-1, count, &w, i, bound, flip));
        i = signs[i - 1] < 0 ? pass_side(-1, count, w, i, bound, flip, signs)
                             : pass_side(1, count, w, i, bound, flip, signs);
    }
}

/* Writes -1, 0 or 1 for each row. Flipping the sign bit makes signed integers rank as unsigned. */
static void compare_rows(const word_rows *w, const uint64_t *bound, bool is_signed, int8_t *signs) {
    const uint64_t flip = (uint64_t)is_signed << 63;
    if (w->count == 2)
        compare_rows_as(2, *w, bound, flip, signs);
    else
        compare_rows_as(4, *w, bound, flip, signs);
}

#endif
