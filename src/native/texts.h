/* Columns of byte strings, read where they lie: Arrow's layouts, NumPy's, and lists of pointers.
 * Bytes rank as unsigned numbers, which for UTF-8 is the order of the code points. */
#ifndef TEXTS_H
#define TEXTS_H

#include "../simd/core/base.h"

typedef struct text {
    const char *at;
    size_t size;
} text;

typedef enum text_layout {
    TEXTS_LISTED,     /* an item is a `text` */
    TEXTS_FIXED,      /* it is the `extent` bytes themselves */
    TEXTS_OFFSETS_32, /* it and the next delimit some of the `extent` bytes of buffers[0] */
    TEXTS_OFFSETS_64,
    TEXTS_VIEWS /* it is a size, and up to 12 bytes or else a place in one of `extent` buffers */
} text_layout;

/* Rows [begin, end) of a column, which have one layout. */
typedef struct text_chunk {
    text_layout layout;
    size_t begin, end;
    const char *items;
    ptrdiff_t stride;
    size_t extent;
    const char *const *buffers;
    /* For views: an int64 for each buffer, and the validity, since a null's view is arbitrary. */
    const char *sizes;
    const uint8_t *validity;
    size_t first_bit;
} text_chunk;

typedef struct text_column {
    const text_chunk *chunks;
    size_t count;
} text_column;

enum { ITEMS_AHEAD = 2048 /* bytes */, VIEW_BYTES = 16, INLINE_BYTES = 12 };

/* Calls f with the layout as a constant, for those that long columns have. */
#define BY_LAYOUT(layout, f, ...)                                                                  \
    ((layout) == TEXTS_VIEWS        ? f(TEXTS_VIEWS, __VA_ARGS__)                                  \
     : (layout) == TEXTS_OFFSETS_32 ? f(TEXTS_OFFSETS_32, __VA_ARGS__)                             \
     : (layout) == TEXTS_OFFSETS_64 ? f(TEXTS_OFFSETS_64, __VA_ARGS__)                             \
                                    : f(layout, __VA_ARGS__))

FORCE_INLINE bool read_between_offsets(size_t w, const text_chunk *c, const char *item, text *to,
                                       size_t *readable) {
    const uint64_t begin = (uint64_t)load_int(w, item), end = (uint64_t)load_int(w, item + w);
    if (begin > end || end > c->extent) return false;
    *to = (text){c->extent ? c->buffers[0] + begin : item, (size_t)(end - begin)};
    *readable = c->extent - (size_t)begin;
    return true;
}

/* A null is an empty text. */
FORCE_INLINE uint32_t size_of_view(const text_chunk *c, const char *item, size_t row) {
    const size_t bit = c->first_bit + row - c->begin;
    const uint32_t shown = c->validity ? c->validity[bit / 8] >> bit % 8 & 1 : 1;
    return (uint32_t)load_int(4, item) & (0 - shown);
}

FORCE_INLINE bool read_view(const text_chunk *c, const char *item, size_t row, text *to,
                            size_t *readable) {
    const uint32_t size = size_of_view(c, item, row);
    *to = (text){item + 4, size};
    *readable = (c->end - row) * VIEW_BYTES - 4;
    if (size <= INLINE_BYTES) return true;
    const int64_t buffer = load_int(4, item + 8), begin = load_int(4, item + 12);
    if ((uint64_t)buffer >= c->extent || begin < 0 || !c->buffers[buffer]) return false;
    const int64_t extent = load_int(8, c->sizes + 8 * buffer);
    if (size > INT32_MAX || begin + size > extent) return false;
    to->at = c->buffers[buffer] + begin;
    *readable = (size_t)(extent - begin);
    return true;
}

/* Also says how many bytes may be read from the text's beginning on. */
FORCE_INLINE bool read_text(text_layout layout, const text_chunk *c, size_t row, text *to,
                            size_t *readable) {
    const char *item = c->items + (ptrdiff_t)(row - c->begin) * c->stride;
    prefetch(item, ITEMS_AHEAD);
    switch (layout) {
    case TEXTS_LISTED:
        memcpy(to, item, sizeof *to);
        *readable = to->size;
        return true;
    case TEXTS_FIXED:
        *to = (text){item, c->extent};
        *readable = c->extent * (c->stride == (ptrdiff_t)c->extent ? c->end - row : 1);
        return true;
    case TEXTS_OFFSETS_32: return read_between_offsets(4, c, item, to, readable);
    case TEXTS_OFFSETS_64: return read_between_offsets(8, c, item, to, readable);
    default: return read_view(c, item, row, to, readable);
    }
}

/* Eight bytes as a number that ranks as they do. Compilers make one load of this. */
FORCE_INLINE uint64_t load_big_endian(const char *at) {
    const uint8_t *b = (const uint8_t *)at;
    return (uint64_t)b[0] << 56 | (uint64_t)b[1] << 48 | (uint64_t)b[2] << 40 |
           (uint64_t)b[3] << 32 | (uint64_t)b[4] << 24 | (uint64_t)b[5] << 16 |
           (uint64_t)b[6] << 8 | b[7];
}

/* -1, 0 or 1. Most texts differ early, where a call of memcmp would be most of the cost. */
FORCE_INLINE int compare_texts(text a, text b) {
    const size_t common = min_size(a.size, b.size);
    size_t i = 0;
    for (; i + 8 <= common; i += 8) {
        const uint64_t x = load_big_endian(a.at + i), y = load_big_endian(b.at + i);
        if (x != y) return (x > y) - (x < y);
    }
    for (; i < common; i++) {
        const uint8_t x = (uint8_t)a.at[i], y = (uint8_t)b.at[i];
        if (x != y) return (x > y) - (x < y);
    }
    return (a.size > b.size) - (a.size < b.size);
}

/* Lists rows [row, end) of a chunk, or else writes how each compares with `other`. */
FORCE_INLINE bool visit_as(text_layout layout, text_chunk c, size_t row, size_t end, text *list,
                           text other, int8_t *signs) {
    for (size_t i = 0; i < end - row; i++) {
        text t;
        size_t readable;
        if (!read_text(layout, &c, row + i, &t, &readable)) return false;
        if (list)
            list[i] = t;
        else
            signs[i] = (int8_t)compare_texts(t, other);
    }
    return true;
}

FORCE_INLINE bool visit(const text_column *column, size_t row, size_t end, text *list, text other,
                        int8_t *signs) {
    const text_chunk *c = column->chunks;
    for (size_t left = column->count; left > 1; left -= left / 2)
        if (c[left / 2].begin <= row) c += left / 2;
    for (size_t stop; row < end; row = stop, c++) {
        stop = min_size(end, c->end);
        if (!BY_LAYOUT(c->layout, visit_as, *c, row, stop, list, other, signs)) return false;
        if (list)
            list += stop - row;
        else
            signs += stop - row;
    }
    return true;
}

/* These two take rows [row, end). False means that a text claims bytes outside its buffer. */
static bool read_texts(const text_column *column, size_t row, size_t end, text *list) {
    return list && visit(column, row, end, list, (text){NULL, 0}, NULL);
}

static bool compare_column(const text_column *column, size_t row, size_t end, text other,
                           int8_t *signs) {
    return visit(column, row, end, NULL, other, signs);
}

#endif
