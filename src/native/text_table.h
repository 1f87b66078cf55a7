/* Numbers texts by first appearance, exactly.
 *
 * A hash table with linear probing, whose slots hold the texts of up to 24 bytes themselves, so
 * that a row costs one look at memory. Of a longer text a slot holds 16 bytes and a hash of the
 * rest, so each is also compared with the first that got its number. If two differ, the caller
 * starts again with other seeds. Both factors of every product in a hash depend on the seeds, so no
 * pair of texts collides by habit.
 *
 * Rows go through each step a block at a time, so that their waits for memory overlap. */
#ifndef TEXT_TABLE_H
#define TEXT_TABLE_H

#include "label_table.h"
#include "texts.h"

enum { KEY_BYTES = 24, TEXT_BLOCK = 256 /* rows */ };

typedef struct text_slot {
    uint64_t words[KEY_BYTES / 8]; /* padded with zeros */
    uint32_t size;                 /* plus one, and at most KEY_BYTES + 2 */
    uint32_t number;               /* the code plus one. Both are zero in an empty slot. */
} text_slot;

typedef struct text_block {
    text texts[TEXT_BLOCK];
    text_slot keys[TEXT_BLOCK]; /* with the place of their home slot as the number */
    bool has_long_text;
} text_block;

typedef struct text_table {
    label_table *labels;
    text *distinct; /* by code, with room for all that `labels` may hold */
    text_block *block;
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

FORCE_INLINE uint64_t word_of(const char *at) { return (uint64_t)load_int(8, at); }

/* Of all but the first 16 bytes of a long text. The last 16 overlap those before them. */
static uint64_t hash_of_rest(const label_table *table, text t) {
    uint64_t state = table->seeds[0] + t.size * (table->seeds[1] | 1);
    for (size_t i = 16; i < t.size; i += 16) {
        const char *at = t.at + min_size(i, t.size - 16);
        state = fold_product(word_of(at) ^ table->seeds[2], word_of(at + 8) ^ state);
    }
    return state;
}

/* `readable` bytes from the text's beginning are in its buffer. Reading on beyond its end, and
 * masking, takes no branch on its size. */
FORCE_INLINE text_slot key_of_text(const label_table *table, text t, size_t readable) {
    static const uint64_t masks[2 * KEY_BYTES / 8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX};
    if (t.size > KEY_BYTES)
        return (text_slot){
            {word_of(t.at), word_of(t.at + 8), hash_of_rest(table, t)}, KEY_BYTES + 2, 0};
    const char *mask = (const char *)masks + KEY_BYTES - t.size;
    char copy[KEY_BYTES];
    if (readable < KEY_BYTES) t.at = memcpy(memset(copy, 0, KEY_BYTES), t.at, t.size);
    return (text_slot){{word_of(t.at) & word_of(mask), word_of(t.at + 8) & word_of(mask + 8),
                        word_of(t.at + 16) & word_of(mask + 16)},
                       (uint32_t)t.size + 1,
                       0};
}

FORCE_INLINE size_t home_of_key(const label_table *table, text_slot key) {
    const uint64_t *seeds = table->seeds;
    const uint64_t front = fold_product(key.words[0] ^ seeds[0], key.words[1] ^ seeds[1]);
    return (size_t)(fold_product(front + key.size, key.words[2] ^ seeds[2]) >> (64 - table->bits));
}

FORCE_INLINE text_slot *slot_at(const label_table *table, size_t i) {
    return (text_slot *)table->slots + (i & (((size_t)1 << table->bits) - 1));
}

FORCE_INLINE bool holds(const text_slot *slot, const text_slot *key) {
    return !((slot->words[0] ^ key->words[0]) | (slot->words[1] ^ key->words[1]) |
             (slot->words[2] ^ key->words[2]) | (slot->size ^ key->size));
}

/* The key's slot, or the empty one where it belongs. The search starts at place i. */
FORCE_INLINE text_slot *find_key(const label_table *table, const text_slot *key, size_t i) {
    while (!holds(slot_at(table, i), key) && slot_at(table, i)->number) i++;
    return slot_at(table, i);
}

/* Enters the keys of `count` old slots into a larger table. */
static void move_texts(const label_table *table, const void *slots, size_t count) {
    for (const text_slot *old = slots, *end = old + count; old < end; old++)
        if (old->number) *find_key(table, old, home_of_key(table, *old)) = *old;
}

/* Takes `count` rows of a chunk: those from `row` on, or if `picks` is given, those of them. */
FORCE_INLINE bool make_keys_as(text_layout layout, label_table table, text_chunk c, size_t row,
                               const uint16_t *picks, size_t count, text_block *block) {
    block->has_long_text = false;
    for (size_t i = 0; i < count; i++) {
        text t;
        size_t readable;
        if (!read_text(layout, &c, row + (picks ? picks[i] : i), &t, &readable)) return false;
        text_slot key = key_of_text(&table, t, readable);
        key.number = (uint32_t)home_of_key(&table, key);
        prefetch_near((text_slot *)table.slots + key.number, 0);
        if (t.size > KEY_BYTES) block->has_long_text = true;
        block->texts[i] = t;
        block->keys[i] = key;
    }
    return true;
}

/* Returns how many keys it has coded, which is fewer if the table is full. */
FORCE_INLINE size_t code_keys(size_t w, text_table t, size_t count, char *codes) {
    const label_table table = *t.labels;
    const text_slot *keys = t.block->keys;
    uint16_t missed[TEXT_BLOCK];
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        const text_slot *slot = (text_slot *)table.slots + keys[i].number;
        store_code(w, codes, i, slot->number - 1);
        missed[left] = (uint16_t)i;
        left += !holds(slot, &keys[i]);
    }
    for (size_t j = 0; j < left; j++) prefetch_near(slot_at(&table, keys[missed[j]].number + 2), 0);
    for (size_t j = 0; j < left; j++) {
        const size_t i = missed[j];
        text_slot *slot = find_key(&table, &keys[i], keys[i].number);
        if (!slot->number) {
            if (t.labels->count == table.most) return i;
            t.distinct[t.labels->count] = t.block->texts[i];
            *slot = keys[i];
            slot->number = (uint32_t)++t.labels->count;
        }
        store_code(w, codes, i, slot->number - 1);
    }
    return count;
}

FORCE_INLINE size_t load_code(size_t w, const char *codes, size_t i) {
    return (size_t)((uint64_t)load_int(w, codes + i * w) & low_bits(8 * w));
}

/* Whether each long text of a block equals the first that got its code. */
FORCE_INLINE bool confirm_codes(size_t w, text_table t, size_t count, const char *codes) {
    for (size_t i = 0; i < count; i++) prefetch_near(&t.distinct[load_code(w, codes, i)], 0);
    for (size_t i = 0; i < count; i++) prefetch_near(t.distinct[load_code(w, codes, i)].at, 16);
    for (size_t i = 0; i < count; i++) {
        const text a = t.block->texts[i], b = t.distinct[load_code(w, codes, i)];
        if (a.size > KEY_BYTES && (a.size != b.size || memcmp(a.at, b.at, a.size))) return false;
    }
    return true;
}

/* Codes the block's `*count` keys, and lowers the count if the table gets full. */
FORCE_INLINE text_outcome code_block_as(size_t w, text_table t, size_t *count, char *codes) {
    *count = code_keys(w, t, *count, codes);
    return !t.block->has_long_text || confirm_codes(w, t, *count, codes) ? TEXTS_NUMBERED
                                                                         : TEXTS_COLLIDE;
}

/* The same for up to TEXT_BLOCK rows of a chunk. */
static text_outcome code_rows(const text_table *t, const text_chunk *c, size_t row, size_t *count,
                              char *codes, size_t code_width) {
    if (!BY_LAYOUT(c->layout, make_keys_as, *t->labels, *c, row, NULL, *count, t->block))
        return TEXTS_OUTSIDE;
    return BY_WIDTH_IN(1 | 2 | 4, code_width, code_block_as, *t, count, codes);
}

#endif
