/* Numbers integer labels 0, 1, 2, ... in the order in which they first appear.
 *
 * A hash table with linear probing. Every bit of a label reaches the bits that choose its slot,
 * and the seed is drawn for each call, so no set of labels crowds together on purpose or by
 * habit. The codes do not depend on the seed. The caller allocates the slots, zeroed. */
#ifndef LABEL_TABLE_H
#define LABEL_TABLE_H

#include "../simd/core/base.h"
#include "../simd/core/widths.h"

typedef struct label_slot {
    uint64_t label;
    uint64_t number; /* the code plus one; zero in an empty slot */
} label_slot;

typedef struct label_table {
    void *slots;   /* each a label_slot, or in a table of texts a text_slot */
    unsigned bits; /* there are 2^bits slots */
    uint64_t seeds[3];
    size_t count, most; /* labels held, and how many may be: fewer than the slots */
} label_table;

typedef struct label_rows {
    const char *labels;
    ptrdiff_t stride;
    char *codes;
    size_t width, code_width; /* in bytes */
} label_rows;

/* Above this size the slots miss the cache, so each is prefetched some rows ahead. */
enum { CACHED_SLOT_BITS = 15, SLOT_AHEAD = 24, LABELS_AHEAD = 4096 /* bytes */ };

FORCE_INLINE size_t home_of(const label_table *table, uint64_t label) {
    const uint64_t mixed = (label ^ table->seeds[0]) * 0x9e3779b97f4a7c15u;
    return (size_t)((mixed ^ mixed >> 32) * 0xd6e8feb86659fd93u >> (64 - table->bits));
}

/* The label's slot, or the empty one where it belongs. */
FORCE_INLINE label_slot *find_slot(const label_table *table, uint64_t label) {
    label_slot *slots = table->slots;
    size_t i = home_of(table, label);
    while (slots[i].label != label && slots[i].number)
        i = (i + 1) & (((size_t)1 << table->bits) - 1);
    return &slots[i];
}

FORCE_INLINE void store_code(size_t w, char *codes, size_t row, uint64_t code) {
    store_int(w, codes + row * w, (int64_t)code);
}

FORCE_INLINE size_t code_labels_as(size_t w, bool cached, label_table *given, label_rows rows,
                                   size_t row, size_t end) {
    label_table table = *given;
    for (const char *at = rows.labels + (ptrdiff_t)row * rows.stride; row < end;
         row++, at += rows.stride) {
        prefetch(at, LABELS_AHEAD);
        if (!cached && row + SLOT_AHEAD < end)
            prefetch((label_slot *)table.slots +
                         home_of(&table, (uint64_t)load_int(w, at + SLOT_AHEAD * rows.stride)),
                     0);
        const uint64_t label = (uint64_t)load_int(w, at);
        label_slot *slot = find_slot(&table, label);
        if (!slot->number) {
            if (table.count == table.most) break;
            slot->label = label;
            slot->number = ++table.count;
        }
        BY_WIDTH_IN(1 | 2 | 4, rows.code_width, store_code, rows.codes, row, slot->number - 1);
    }
    given->count = table.count;
    return row;
}

/* Codes rows [row, end). Returns where it stopped, which is early if the table is full. */
static size_t code_labels(label_table *table, const label_rows *rows, size_t row, size_t end) {
    if (table->bits <= CACHED_SLOT_BITS)
        return BY_WIDTH_IN(1 | 2 | 4 | 8, rows->width, code_labels_as, true, table, *rows, row,
                           end);
    return BY_WIDTH_IN(1 | 2 | 4 | 8, rows->width, code_labels_as, false, table, *rows, row, end);
}

/* Enters the labels of `count` old slots into a larger table. */
static void move_labels(const label_table *table, const void *slots, size_t count) {
    for (const label_slot *old = slots, *end = old + count; old < end; old++)
        if (old->number) *find_slot(table, old->label) = *old;
}

/* The table for labels in a short range: each has a place of its own, and needs no hash. */
typedef struct range_table {
    uint32_t *numbers; /* as in a slot, for each of `size` labels from `least` on */
    uint64_t least;
    size_t size, count, most; /* `most` is also the code of the labels outside the range */
} range_table;

FORCE_INLINE size_t code_range_as(size_t code_width, size_t w, range_table *given, label_rows rows,
                                  size_t row, size_t end) {
    range_table table = *given;
    for (const char *at = rows.labels + (ptrdiff_t)row * rows.stride; row < end;
         row++, at += rows.stride) {
        const uint64_t place = ((uint64_t)load_int(w, at) - table.least) & low_bits(8 * w);
        uint64_t code = table.most;
        prefetch(at, LABELS_AHEAD);
        if (place < table.size) {
            if (!table.numbers[place]) {
                if (table.count == table.most) break;
                table.numbers[place] = (uint32_t)++table.count;
            }
            code = table.numbers[place] - 1;
        }
        store_code(code_width, rows.codes, row, code);
    }
    given->count = table.count;
    return row;
}

FORCE_INLINE size_t code_range_of(size_t w, range_table *table, label_rows rows, size_t row,
                                  size_t end) {
    return BY_WIDTH_IN(1 | 2 | 4, rows.code_width, code_range_as, w, table, rows, row, end);
}

/* As code_labels(). */
static size_t code_range(range_table *table, const label_rows *rows, size_t row, size_t end) {
    return BY_WIDTH_IN(1 | 2 | 4 | 8, rows->width, code_range_of, table, *rows, row, end);
}

#endif
