/* Spells a row's label as a fixed number of words, which a table can hash and compare.
 *
 * A number's words are its digits. A text's are its size and its bytes, as many as a sample calls
 * for. Of a *long* text, which has more, the last word is a hash of it all, so that two of those
 * still have to be compared. The words of a block lie in rows of ROW_BLOCK, one for each word. */
#ifndef LABEL_WORDS_H
#define LABEL_WORDS_H

#include "../simd/rows/numbers.h"
#include "texts.h"
#include "words.h"

enum { MOST_TEXT_WORDS = 8 };

FORCE_INLINE size_t bytes_in_words(size_t words) { return 8 * words - 4; }

/* The two halves of the product, folded together. */
FORCE_INLINE uint64_t fold_product(uint64_t a, uint64_t b) {
#ifdef __SIZEOF_INT128__
    return a * b ^ (uint64_t)(__extension__(unsigned __int128) a * b >> 64);
#else
    return a * b ^ ((a >> 32) * (b >> 32) + ((a >> 32) * (uint32_t)b >> 32) +
                    ((uint32_t)a * (b >> 32) >> 32));
#endif
}

/* Of eight bytes or more. Both factors of every product depend on the seeds, so no pair of texts
 * collides by habit. A test build keeps few bits, so that many do. */
static uint64_t hash_text(const uint64_t *seeds, struct padded_text t) {
    uint64_t state = seeds[0] + t.size;
    for (size_t i = 0; i < t.size; i += 16)
        state = fold_product((uint64_t)load_int(8, t.at + min_size(i, t.size - 8)) ^ seeds[1],
                             (uint64_t)load_int(8, t.at + min_size(i + 8, t.size - 8)) ^ state);
    return ROW_STEP(state, state % 2);
}

/* From ones + MOST_TEXT_BYTES - size on, a mask for so many bytes. */
enum { MOST_TEXT_BYTES = 8 * MOST_TEXT_WORDS };
static const uint64_t ones[2 * MOST_TEXT_WORDS] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                                   UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};

FORCE_INLINE uint64_t load_masked(size_t w, const char *at, size_t size, size_t offset) {
    const char *mask = (const char *)ones + MOST_TEXT_BYTES - size;
    return (uint64_t)(load_int(w, at + offset) & load_int(w, mask + offset));
}

/* Returns whether it is long. */
FORCE_INLINE bool spell_text(const uint64_t *seeds, struct padded_text t, size_t count,
                             uint64_t *words) {
    const size_t most = bytes_in_words(count), size = min_size(t.size, most);
    char copy[MOST_TEXT_BYTES];
    const char *at =
        t.readable >= most ? t.at : (const char *)memcpy(memset(copy, 0, sizeof copy), t.at, size);
    /* In the order of a view, or two texts that begin with each other's size would be alike. */
    const uint32_t head[2] = {(uint32_t)min_size(t.size, INT32_MAX),
                              (uint32_t)load_masked(4, at, size, 0)};
    memcpy(words, head, 8);
    for (size_t j = 1; j < count; j++)
        words[j * ROW_BLOCK] = load_masked(8, at, size, bytes_in_words(j));
    if (t.size > most) words[(count - 1) * ROW_BLOCK] = hash_text(seeds, t);
    return t.size > most;
}

/* A view that holds its text is nearly its first two words. Spells rows until one does not. */
NO_INLINE size_t spell_views(const char *views, size_t count, uint64_t *words) {
    size_t i = 0;
    UNROLL_FOUR for (; i < count; i++) {
        const char *view = views + i * VIEW_BYTES;
        const size_t size = (uint32_t)load_int(4, view);
        if (size > INLINE_BYTES) break;
        prefetch(view, ITEMS_AHEAD);
        const uint64_t low = load_masked(8, view, 4 + size, 0),
                       high = load_masked(8, view, 4 + size, 8);
        words[i] = low, words[ROW_BLOCK + i] = high;
    }
    return i;
}

/* The texts of views lie anywhere, so all are asked for before any is read. */
static void prefetch_viewed(const struct column_chunk *c, const char *view, size_t count) {
    for (; count--; view += VIEW_BYTES) {
        const size_t buffer = (uint32_t)load_int(4, view + 8);
        prefetch(view, ITEMS_AHEAD);
        if (buffer < c->extent)
            prefetch_near(c->buffers[buffer], (ptrdiff_t)load_int(4, view + 12));
    }
}

/* Takes `length` rows of one chunk. */
FORCE_INLINE bool spell_run(size_t count, text_layout layout, const struct key *key,
                            const uint64_t *seeds, struct column_chunk c, size_t row, size_t length,
                            uint64_t *words) {
    bool any_is_long = false, is_prefetched = layout != TEXTS_VIEWS;
    for (size_t i = 0; i < length;) {
        const char *item = item_of(&c, row + i);
        if (layout == TEXTS_VIEWS && (uint32_t)load_int(4, item) <= INLINE_BYTES) {
            const size_t end = i + spell_views(item, length - i, words + i);
            for (; count > 2 && i < end; i++)
                for (size_t j = 2; j < count; j++) words[j * ROW_BLOCK + i] = 0;
            i = end;
            continue;
        }
        if (!is_prefetched) prefetch_viewed(&c, item, length - i), is_prefetched = true;
        any_is_long |= spell_text(seeds, read_text(layout, key, &c, row + i), count, words + i);
        i++;
    }
    return any_is_long;
}

FORCE_INLINE bool spell_texts_as(text_layout layout, const struct key *key, const uint64_t *seeds,
                                 size_t count, struct rows rows, uint64_t *words) {
    const struct column_chunk *c = key->column.chunks;
    bool any_is_long = false;
    for (size_t i = 0, length; i < rows.count; i += length) {
        const size_t row = row_at(rows, i);
        c = chunk_of(&key->column, c, row);
        length = rows.list ? 1 : min_size(rows.count - i, c->end - row);
        any_is_long |= count == 2 ? spell_run(2, layout, key, seeds, *c, row, length, words + i)
                       : count == 3
                           ? spell_run(3, layout, key, seeds, *c, row, length, words + i)
                           : spell_run(count, layout, key, seeds, *c, row, length, words + i);
    }
    return any_is_long;
}

/* Writes `count` words for each row. Returns whether any text is long. */
static bool spell_label(const struct key *key, const uint64_t *seeds, size_t count,
                        struct rows rows, uint64_t *words) {
    if (key->column.kind != &texts_kind) {
        for (size_t j = 0; j < count; j++)
            read_digits(key, j, rows, (int64_t *)words + j * ROW_BLOCK);
        return false;
    }
    const bool any_is_long =
        BY_LAYOUT(key->column.format, spell_texts_as, key, seeds, count, rows, words);
    for (size_t j = 0; j < count; j++) fill_nulls(key, rows, -1, (int64_t *)words + j * ROW_BLOCK);
    return any_is_long;
}

/* How many words a label takes, judged by some of its rows. */
static size_t count_label_words(const struct key *key, const int64_t *sample, size_t size) {
    if (key->column.kind == &words_kind) return 2 + word_count(key);
    if (key->column.kind == &numbers_kind) return key->is_exact ? 1 : 2;
    size_t longest = INLINE_BYTES;
    for (size_t i = 0; i < size; i++) {
        const size_t bytes = text_at(key, (size_t)sample[i]).size;
        if (bytes <= bytes_in_words(MOST_TEXT_WORDS)) longest = max_size(longest, bytes);
    }
    return divide_up(longest + 4, 8);
}

/* For two rows that have the same words. */
static bool have_same_label(const struct key *key, size_t count, size_t a, size_t b) {
    if (key->column.kind != &texts_kind) return true;
    const struct padded_text t = text_at(key, a);
    if (t.size <= bytes_in_words(count) || digit_of(key, 0, a) == key->null) return true;
    const struct padded_text other = text_at(key, b);
    return t.size == other.size && !memcmp(t.at, other.at, t.size);
}

#endif
