/* The kind of column that holds byte strings: in Arrow's layouts, NumPy's, or a list of pointers.
 * Bytes rank as unsigned numbers, which for UTF-8 is the order of the code points. */
#ifndef TEXTS_H
#define TEXTS_H

#include "../simd/rows/columns.h"
#include "queries.h"

enum { ITEMS_AHEAD = 4096 /* bytes */, VIEW_BYTES = 16, INLINE_BYTES = 12, DIGIT_BYTES = 7 };

/* Calls f with the layout as a constant. */
#define BY_LAYOUT(layout, f, ...)                                                                  \
    ((layout) == TEXTS_VIEWS        ? f(TEXTS_VIEWS, __VA_ARGS__)                                  \
     : (layout) == TEXTS_OFFSETS_32 ? f(TEXTS_OFFSETS_32, __VA_ARGS__)                             \
     : (layout) == TEXTS_OFFSETS_64 ? f(TEXTS_OFFSETS_64, __VA_ARGS__)                             \
     : (layout) == TEXTS_LISTED     ? f(TEXTS_LISTED, __VA_ARGS__)                                 \
                                    : f(TEXTS_FIXED, __VA_ARGS__))

/* A text, and how many bytes may be read from its beginning on. Reading beyond its end, and
 * masking, takes no branch on its size. */
struct padded_text {
    const char *at;
    size_t size, readable;
};

NO_INLINE void note_fault(const struct key *key) { fetch_increment(key->faults); }

/* A text that claims bytes outside its buffer is a fault, and reads as an empty one. So does a
 * null's view, which is arbitrary. */
FORCE_INLINE struct padded_text read_text(text_layout layout, const struct key *key,
                                          const struct column_chunk *c, size_t row) {
    const char *item = item_of(c, row);
    if (layout == TEXTS_LISTED) {
        text t;
        memcpy(&t, item, sizeof t);
        return (struct padded_text){t.at, t.size, t.size};
    }
    if (layout == TEXTS_FIXED) {
        const size_t adjacent = c->stride == (ptrdiff_t)c->extent ? c->end - row : 1;
        return (struct padded_text){item, c->extent, c->extent * adjacent};
    }
    if (layout == TEXTS_VIEWS) {
        const uint32_t size = (uint32_t)load_int(4, item);
        if (size <= INLINE_BYTES)
            return (struct padded_text){item + 4, size, (c->end - row) * VIEW_BYTES - 4};
        const int64_t buffer = load_int(4, item + 8), begin = load_int(4, item + 12);
        if ((uint64_t)buffer < c->extent && begin >= 0 && c->buffers[buffer] && size <= INT32_MAX) {
            const int64_t extent = load_int(8, c->sizes + 8 * buffer);
            if (begin + size <= extent)
                return (struct padded_text){c->buffers[buffer] + begin, size,
                                            (size_t)(extent - begin)};
        }
        if (is_valid(c, row)) note_fault(key);
        return (struct padded_text){item, 0, 0};
    }
    const size_t w = layout == TEXTS_OFFSETS_32 ? 4 : 8;
    const uint64_t begin = (uint64_t)load_int(w, item), end = (uint64_t)load_int(w, item + w);
    if (!SELDOM(begin > end || end > c->extent))
        return (struct padded_text){c->buffers[0] + begin, (size_t)(end - begin),
                                    c->extent - (size_t)begin};
    note_fault(key);
    return (struct padded_text){item, 0, 0};
}

static struct padded_text text_at(const struct key *key, size_t row) {
    const struct column_chunk *c = chunk_of(&key->column, key->column.chunks, row);
    return read_text((text_layout)key->column.format, key, c, row);
}

/* Eight bytes as a number that ranks as they do. Compilers make one load of this. */
FORCE_INLINE uint64_t load_big_endian(const char *at) {
    const uint8_t *b = (const uint8_t *)at;
    return (uint64_t)b[0] << 56 | (uint64_t)b[1] << 48 | (uint64_t)b[2] << 40 |
           (uint64_t)b[3] << 32 | (uint64_t)b[4] << 24 | (uint64_t)b[5] << 16 |
           (uint64_t)b[6] << 8 | b[7];
}

/* The same for the bytes of a text from an offset on, padded with zeros. */
FORCE_INLINE uint64_t bytes_at(struct padded_text t, size_t offset) {
    static const uint64_t masks[9] = {0,
                                      UINT64_MAX << 56,
                                      UINT64_MAX << 48,
                                      UINT64_MAX << 40,
                                      UINT64_MAX << 32,
                                      UINT64_MAX << 24,
                                      UINT64_MAX << 16,
                                      UINT64_MAX << 8,
                                      UINT64_MAX};
    const size_t left = min_size(t.size - min_size(offset, t.size), 8);
    if (!SELDOM(offset + 8 > t.readable)) return load_big_endian(t.at + offset) & masks[left];
    if (left && t.size >= 8) return load_big_endian(t.at + t.size - 8) << (64 - 8 * left);
    uint64_t bytes = 0;
    for (size_t i = 0; i < left; i++) bytes |= (uint64_t)(uint8_t)t.at[offset + i] << (56 - 8 * i);
    return bytes;
}

/* Less than, equal to or more than zero, for texts that agree before an offset. */
FORCE_INLINE int compare_texts(struct padded_text a, struct padded_text b, size_t offset) {
    const size_t common = min_size(a.size, b.size);
    while (offset + 8 <= common && load_int(8, a.at + offset) == load_int(8, b.at + offset))
        offset += 8;
    for (; offset < common; offset += 8) {
        const uint64_t x = bytes_at(a, offset), y = bytes_at(b, offset);
        if (x != y) return (x > y) - (x < y);
    }
    return (a.size > b.size) - (a.size < b.size);
}

FORCE_INLINE uint64_t flip_of_texts(const struct key *key) {
    return (uint64_t)(key->largest ? INT64_MAX : INT64_MIN);
}

/* A digit is seven bytes, above one more than the number that are left, which counts up to eight.
 * So a text precedes all that continue it, even with zeros, and no digit is a null's. */
FORCE_INLINE void read_texts_as(text_layout layout, const struct key *key, size_t offset,
                                struct rows rows, int64_t *digits) {
    const uint64_t flip = flip_of_texts(key);
    const struct column_chunk *c = key->column.chunks;
    for (size_t i = 0; rows.list && i < rows.count; i++) {
        c = chunk_of(&key->column, c, row_at(rows, i));
        prefetch_near(item_of(c, row_at(rows, i)), 0);
    }
    for (size_t i = 0; layout != TEXTS_FIXED && rows.list && i < rows.count; i++) {
        c = chunk_of(&key->column, c, row_at(rows, i));
        prefetch_near(read_text(layout, key, c, row_at(rows, i)).at, (ptrdiff_t)offset);
    }
    for (size_t i = 0; i < rows.count; i++) {
        c = chunk_of(&key->column, c, row_at(rows, i));
        const struct padded_text t = read_text(layout, key, c, row_at(rows, i));
        const size_t left = min_size(t.size - min_size(offset, t.size), DIGIT_BYTES + 1);
        digits[i] = (int64_t)((bytes_at(t, offset) >> 8 << 8 | (left + 1)) ^ flip);
    }
}

static void read_texts(const struct key *key, size_t depth, struct rows rows, int64_t *digits) {
    BY_LAYOUT(key->column.format, read_texts_as, key, depth * DIGIT_BYTES, rows, digits);
}

static bool text_goes_on(const struct key *key, size_t depth, int64_t digit) {
    return (void)depth, (uint8_t)((uint64_t)digit ^ flip_of_texts(key)) == DIGIT_BYTES + 2;
}

/* How many texts between offsets, of `count` from a row on, plainly lose by their first bytes. */
FORCE_INLINE size_t count_losers_as(size_t w, const struct column_chunk *c, size_t row,
                                    size_t count, uint64_t flip, uint64_t head) {
    const char *offsets = item_of(c, row), *bytes = c->buffers[0];
    const uint64_t limit = c->extent - min_size(c->extent, 8);
    uint64_t begin = (uint64_t)load_int(w, offsets), end;
    size_t i = 0;
    for (; i < count; i++, begin = end) {
        end = (uint64_t)load_int(w, offsets + (i + 1) * w);
        if (end < begin || end >= limit) break;
        const struct padded_text t = {bytes + begin, (size_t)(end - begin), SIZE_MAX};
        if ((bytes_at(t, 0) ^ flip) <= head) break;
    }
    return i;
}

NO_INLINE size_t count_losers(const struct column_chunk *c, size_t row, size_t count, uint64_t flip,
                              uint64_t head) {
    return BY_INDEX_WIDTH(c->stride, count_losers_as, c, row, count, flip, head);
}

/* Nearly all texts lose to a bound, and most of them by their first sixteen bytes. */
FORCE_INLINE void mark_texts_as(text_layout layout, const struct key *key, struct padded_text bound,
                                bool strict, size_t first, size_t count, uint64_t *bits) {
    const uint64_t flip = key->largest ? UINT64_MAX : 0;
    const uint64_t heads[2] = {bytes_at(bound, 0) ^ flip, bytes_at(bound, 8) ^ flip};
    const struct column_chunk *next = chunk_of(&key->column, key->column.chunks, first);
    bool last_tied = false; /* as all may, if they begin alike */
    memset(bits, 0, divide_up(count, STRIP) * 8);
    for (size_t row = first; row < first + count;) {
        const struct column_chunk c = *next++;
        for (const size_t end = min_size(first + count, c.end); row < end; row++) {
            if ((layout == TEXTS_OFFSETS_32 || layout == TEXTS_OFFSETS_64) && !last_tied &&
                (row += count_losers(next - 1, row, end - row, flip, heads[0])) == end)
                break;
            const struct padded_text t = read_text(layout, key, &c, row);
            const uint64_t head = bytes_at(t, 0) ^ flip;
            if (layout == TEXTS_VIEWS) prefetch(item_of(&c, row), ITEMS_AHEAD);
            last_tied = head == heads[0];
            if (head > heads[0]) continue;
            if (head == heads[0]) {
                if ((bytes_at(t, 8) ^ flip) > heads[1]) continue;
                const int sign = compare_texts(t, bound, 8);
                if (sign ? (sign > 0) != key->largest : strict) continue;
            }
            bits[(row - first) / STRIP] |= (uint64_t)1 << (row - first) % STRIP;
        }
    }
}

static void mark_texts(const struct key *key, size_t bound, bool strict, size_t first, size_t count,
                       uint64_t *bits) {
    const struct padded_text t = text_at(key, bound);
    BY_LAYOUT(key->column.format, mark_texts_as, key, t, strict, first, count, bits);
}

static const struct kind texts_kind = {read_texts, text_goes_on, mark_texts};

#endif
