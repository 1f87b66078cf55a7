/* Numbers texts by first appearance, exactly.
 *
 * A label table numbers their 64-bit hashes, and each text is then compared with the first that
 * got its number. If two differ, the caller starts again with other seeds. Both factors of every
 * product in the hash depend on the seeds, so no pair of texts collides by habit. */
#ifndef TEXT_TABLE_H
#define TEXT_TABLE_H

#include "label_table.h"
#include "texts.h"

/* Rows that go through each step together. */
enum { TEXT_BLOCK = 512 };

typedef struct text_table {
    uint64_t seeds[3];
    text *distinct; /* by number, with room for all that the label table may hold */
    text block[TEXT_BLOCK];
    uint64_t hashes[TEXT_BLOCK];
} text_table;

typedef enum text_outcome { TEXTS_NUMBERED, TEXTS_COLLIDE, TEXTS_OUTSIDE } text_outcome;

/* The two halves of the product, folded together. */
FORCE_INLINE uint64_t fold_product(uint64_t a, uint64_t b) {
#ifdef __SIZEOF_INT128__
    return a * b ^ (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
#else
    return a * b ^ ((a >> 32) * (b >> 32) + ((a >> 32) * (uint32_t)b >> 32) +
                    ((uint32_t)a * (b >> 32) >> 32));
#endif
}

/* A text's last 16 bytes. Loads that overlap cover a shorter one, and read nothing beyond it. */
typedef struct text_tail {
    uint64_t first, last;
} text_tail;

FORCE_INLINE text_tail tail_of(text t) {
    const char *end = t.at + t.size;
    if (t.size >= 8)
        return (text_tail){(uint64_t)load_int(8, end - min_size(t.size, 16)),
                           (uint64_t)load_int(8, end - 8)};
    if (t.size >= 4)
        return (text_tail){(uint64_t)load_int(4, t.at), (uint64_t)load_int(4, end - 4)};
    if (!t.size) return (text_tail){0, 0};
    return (text_tail){(uint64_t)(uint8_t)t.at[0] << 8 | (uint8_t)t.at[t.size / 2],
                       (uint8_t)end[-1]};
}

FORCE_INLINE uint64_t hash_text(const uint64_t seeds[3], text t) {
    uint64_t state = seeds[0] + t.size * (seeds[1] | 1);
    for (size_t i = 0; i + 16 < t.size; i += 16)
        state = fold_product((uint64_t)load_int(8, t.at + i) ^ seeds[2],
                             (uint64_t)load_int(8, t.at + i + 8) ^ state);
    const text_tail tail = tail_of(t);
    return fold_product(tail.first ^ seeds[2], tail.last ^ state);
}

FORCE_INLINE bool are_equal(text a, text b) {
    if (a.size != b.size) return false;
    const text_tail x = tail_of(a), y = tail_of(b);
    return x.first == y.first && x.last == y.last &&
           (a.size <= 16 || !memcmp(a.at, b.at, a.size - 16));
}

FORCE_INLINE size_t load_code(size_t w, const char *codes, size_t i) {
    return (size_t)((uint64_t)load_int(w, codes + i * w) & low_bits(8 * w));
}

/* Records the texts of a block that are new, from number `known` on, and checks the others. */
FORCE_INLINE bool confirm_codes(size_t w, text_table *texts, const char *codes, size_t count,
                                size_t known) {
    enum { AHEAD = 8 };
    text *distinct = texts->distinct;
    bool equal = true;
    for (size_t i = 0; i < count; i++) {
        if (i + 2 * AHEAD < count) {
            const size_t soon = load_code(w, codes, i + AHEAD);
            prefetch_near(&distinct[load_code(w, codes, i + 2 * AHEAD)], 0);
            if (soon < known) prefetch_near(distinct[soon].at, 0);
        }
        const size_t code = load_code(w, codes, i);
        if (code == known)
            distinct[known++] = texts->block[i];
        else
            equal &= are_equal(distinct[code], texts->block[i]);
    }
    return equal;
}

/* Codes rows [*row, end), and moves *row on. It stops early if the label table is full. */
static text_outcome code_texts(label_table *table, text_table *texts, const text_column *column,
                               char *codes, size_t code_width, size_t *row, size_t end) {
    while (*row < end) {
        const size_t count = min_size(end - *row, TEXT_BLOCK), known = table->count;
        const label_rows hashed = {(const char *)texts->hashes, 8, codes + *row * code_width, 8,
                                   code_width};
        if (!read_texts(column, *row, *row + count, texts->block)) return TEXTS_OUTSIDE;
        for (size_t i = 0; i < count; i++) prefetch_near(texts->block[i].at, 0);
        for (size_t i = 0; i < count; i++)
            texts->hashes[i] = hash_text(texts->seeds, texts->block[i]);
        const size_t done = code_labels(table, &hashed, 0, count);
        if (!BY_WIDTH_IN(1 | 2 | 4, code_width, confirm_codes, texts, hashed.codes, done, known))
            return TEXTS_COLLIDE;
        *row += done;
        if (done < count) break;
    }
    return TEXTS_NUMBERED;
}

#endif
