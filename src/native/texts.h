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

/* Rows that are read at once. */
enum { TEXT_BLOCK = 512 };

FORCE_INLINE bool read_between_offsets(size_t w, const text_chunk *c, const char *item, text *to) {
    const uint64_t begin = (uint64_t)load_int(w, item), end = (uint64_t)load_int(w, item + w);
    if (begin > end || end > c->extent) return false;
    *to = (text){begin < end ? c->buffers[0] + begin : item, (size_t)(end - begin)};
    return true;
}

FORCE_INLINE bool read_view(const text_chunk *c, const char *item, size_t bit, text *to) {
    enum { INLINE_BYTES = 12 };
    const bool is_null = c->validity && !(c->validity[bit / 8] >> bit % 8 & 1);
    const int64_t size = is_null ? 0 : load_int(4, item);
    *to = (text){item + 4, (size_t)size};
    if (size <= INLINE_BYTES) return size >= 0;
    const int64_t buffer = load_int(4, item + 8), begin = load_int(4, item + 12);
    if ((uint64_t)buffer >= c->extent || begin < 0 ||
        begin + size > load_int(8, c->sizes + 8 * buffer) || !c->buffers[buffer])
        return false;
    to->at = c->buffers[buffer] + begin;
    return true;
}

FORCE_INLINE bool read_chunk_as(text_layout layout, const text_chunk *given, size_t first,
                                size_t count, text *to) {
    const text_chunk c = *given;
    const char *item = c.items + (ptrdiff_t)first * c.stride;
    bool sound = true;
    for (size_t i = 0; i < count; i++, item += c.stride) {
        switch (layout) {
        case TEXTS_LISTED: memcpy(&to[i], item, sizeof *to); break;
        case TEXTS_FIXED: to[i] = (text){item, c.extent}; break;
        case TEXTS_OFFSETS_32: sound &= read_between_offsets(4, &c, item, &to[i]); break;
        case TEXTS_OFFSETS_64: sound &= read_between_offsets(8, &c, item, &to[i]); break;
        case TEXTS_VIEWS: sound &= read_view(&c, item, c.first_bit + first + i, &to[i]); break;
        }
    }
    return sound;
}

static bool read_chunk(const text_chunk *c, size_t first, size_t count, text *to) {
    if (c->layout == TEXTS_VIEWS) return read_chunk_as(TEXTS_VIEWS, c, first, count, to);
    if (c->layout == TEXTS_OFFSETS_32) return read_chunk_as(TEXTS_OFFSETS_32, c, first, count, to);
    return read_chunk_as(c->layout, c, first, count, to);
}

/* Finds `count` texts from `row` on. False if one of them claims bytes outside its buffer. */
static bool read_texts(const text_column *column, size_t row, size_t count, text *to) {
    const text_chunk *chunk = column->chunks;
    for (size_t left = column->count; left > 1; left -= left / 2)
        if (chunk[left / 2].begin <= row) chunk += left / 2;
    for (size_t some; count; count -= some, row += some, to += some, chunk++) {
        some = min_size(count, chunk->end - row);
        if (!read_chunk(chunk, row - chunk->begin, some, to)) return false;
    }
    return true;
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

/* Writes how each of rows [row, end) compares with `other`. Fails as read_texts() does. */
static bool compare_column(const text_column *column, size_t row, size_t end, text other,
                           text *block, int8_t *signs) {
    for (size_t count; row < end; row += count) {
        count = min_size(end - row, TEXT_BLOCK);
        if (!read_texts(column, row, count, block)) return false;
        for (size_t i = 0; i < count; i++) signs[row + i] = (int8_t)compare_texts(block[i], other);
    }
    return true;
}

#endif
