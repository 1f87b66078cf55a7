/* Numbers the groups that some labels make, for a query.
 *
 * Labels that a sample shows to be integers in short ranges need no table: each is a digit in a
 * radix of its own, and together they are the group's number. Any other row, such as one that is
 * outside a range after all, goes to a hash table with linear probing. A slot holds only a number,
 * so the table can be sparse and still small. The groups' words lie beside it, end to end. */
#ifndef LABELS_H
#define LABELS_H

#include "../simd/rows/grouping.h"
#include "label_words.h"
#include "view_memo.h"

enum {
    LEAST_LABEL_SAMPLE = ROW_STEP(1024, 128),
    /* An empty group costs what several rows do. So the ranges serve if they are short, by
     * themselves or beside the rows, or else if about one in so many of their labels occurs. */
    SHORT_RANGE = ROW_STEP(256, 4),
    ROWS_FOR_A_RECORD = 8,
    NUMBERS_FOR_A_GROUP = 4,
    /* Empty slots spare second probes, as long as the table stays in a cache. */
    FIRST_SLOT_BITS = ROW_STEP(12, 4),
    SPARSE_SLOT_BITS = ROW_STEP(16, 6),
    ROOMY_SLOT_BITS = 18,
    ROWS_FOR_A_SLOT = 8, /* repay clearing the largest sparse table from the start */
};

struct label {
    const struct key *key;
    size_t words;
    uint64_t least, range; /* of its digits */
};

struct labels {
    struct grouping grouping;
    struct label *each;
    size_t count, words; /* of the labels, and of all their words */
    size_t in_ranges;    /* groups that are numbered without the table; the others follow them */
    uint64_t seeds[2];
    uint64_t *blocks; /* the words of ROW_BLOCK rows, for each worker */
    struct view_memo memo;
    bool probes_in_place; /* until an entry is long */
    /* The table. Its entries count from 1, and an empty slot names a blank one. */
    uint32_t *slots;
    unsigned bits;
    size_t entries, room;
    uint64_t *spellings; /* the words of each entry */
    int64_t *firsts;     /* and a row that has them */
};

/* `pitch` is the distance between the words. Turning a product round brings the half that all bits
 * have reached to where the next product carries it on. */
FORCE_INLINE size_t home_of(const struct labels *l, size_t count, const uint64_t *words,
                            size_t pitch) {
    uint64_t state = l->seeds[1];
    size_t j = 0;
    for (; count > 2 && j + 2 <= count; j += 2)
        state = fold_product(words[j * pitch] ^ l->seeds[0], words[(j + 1) * pitch] ^ state);
    for (; j < count; j++) {
        state = (words[j * pitch] + (j ? state : 0)) * (l->seeds[0] | 1);
        state = state << 32 | state >> 32;
    }
    return (size_t)(state * 0x9e3779b97f4a7c15u >> (64 - l->bits));
}

FORCE_INLINE bool is_spelt(const struct labels *l, size_t count, size_t entry,
                           const uint64_t *words, size_t pitch) {
    uint64_t difference = 0;
    UNROLL for (size_t j = 0; j < count; j++) difference |=
        l->spellings[entry * count + j] ^ words[j * pitch];
    return !difference;
}

/* The slot of a row's entry, or the empty one where that belongs. */
static uint32_t *find_slot(const struct labels *l, const uint64_t *words, size_t row,
                           bool may_be_long) {
    const size_t count = l->words;
    for (size_t i = home_of(l, count, words, ROW_BLOCK);; i = (i + 1) & (size_t)low_bits(l->bits)) {
        const size_t entry = l->slots[i];
        bool is_same = is_spelt(l, count, entry, words, ROW_BLOCK);
        for (size_t j = 0; may_be_long && entry && is_same && j < l->count; j++)
            is_same =
                have_same_label(l->each[j].key, l->each[j].words, row, (size_t)l->firsts[entry]);
        if (!entry || is_same) return &l->slots[i];
    }
}

/* Spells the labels from one on. */
static bool spell_rows(const struct labels *l, size_t first, struct rows rows, uint64_t *words) {
    bool any_is_long = false;
    for (size_t j = first; j < l->count; words += l->each[j++].words * ROW_BLOCK)
        any_is_long |= spell_label(l->each[j].key, l->seeds, l->each[j].words, rows, words);
    return any_is_long;
}

/* In a sparse table nearly every entry is in its home. In a larger one, all rows probe once, then
 * those that met another entry probe again, and so on. Each step is a loop without branches, so
 * that the rows wait for memory together. */
FORCE_INLINE void find_entries_as(size_t count, const struct labels *given, struct rows rows,
                                  const uint64_t *words, uint32_t *groups) {
    const struct labels l = *given;
    const size_t last = (size_t)low_bits(l.bits);
    uint32_t left[ROW_BLOCK], places[ROW_BLOCK];
    size_t waiting = 0;
    if (l.bits <= SPARSE_SLOT_BITS) {
        UNROLL_FOUR for (size_t i = 0; i < rows.count; i++) {
            const size_t entry = l.slots[home_of(&l, count, words + i, ROW_BLOCK)];
            groups[i] = (uint32_t)entry - 1;
            if (SELDOM(!is_spelt(&l, count, entry, words + i, ROW_BLOCK)) && entry)
                groups[i] = *find_slot(given, words + i, 0, false) - 1;
        }
        return;
    }
    UNROLL_FOUR for (size_t i = 0; i < rows.count; i++) groups[i] =
        l.slots[home_of(&l, count, words + i, ROW_BLOCK)] - 1;
    FOR_EACH_WHERE(i, rows.count,
                   !is_spelt(&l, count, (uint32_t)(groups[i] + 1), words + i, ROW_BLOCK), {
                       places[waiting] = (uint32_t)home_of(&l, count, words + i, ROW_BLOCK);
                       left[waiting++] = (uint32_t)i;
                   });
    for (size_t step = 1, some; (some = waiting) > 0; step++) {
        for (size_t j = 0; j < some; j++)
            groups[left[j]] = (l.slots[(places[j] + step) & last] - 1) |
                              (0 - (uint32_t)(groups[left[j]] == NO_GROUP));
        waiting = 0;
        FOR_EACH_WHERE(j, some,
                       (groups[left[j]] != NO_GROUP) & !is_spelt(&l, count,
                                                                 (uint32_t)(groups[left[j]] + 1),
                                                                 words + left[j], ROW_BLOCK),
                       {
                           places[waiting] = places[j];
                           left[waiting++] = left[j];
                       });
    }
}

/* The first label's items are one word if that is all, and else two. Lists the rows whose entries
 * are not in their homes. */
FORCE_INLINE size_t probe_items_as(size_t count, const struct labels *given, const char *items,
                                   size_t rows, const uint64_t *words, uint32_t *groups,
                                   uint32_t *left) {
    const struct labels l = *given;
    uint32_t *next = left;
    UNROLL_FOUR for (size_t i = 0; i < rows; i++) {
        const char *item = items + i * min_size(count, 2) * 8;
        const uint64_t raw[3] = {(uint64_t)load_int(8, item),
                                 count > 1 ? (uint64_t)load_int(8, item + 8) : 0,
                                 count > 2 ? words[2 * ROW_BLOCK + i] : 0};
        const size_t entry = l.slots[home_of(&l, count, raw, 1)];
        prefetch(item, ITEMS_AHEAD);
        groups[i] = (uint32_t)entry - 1;
        if (SELDOM(!is_spelt(&l, count, entry, raw, 1))) *next++ = (uint32_t)i;
    }
    return (size_t)(next - left);
}

/* An int64 is its own word, and a view that holds its text its own two, unless the bytes after the
 * text are not zero. So they are looked up where they lie, and spelt only if that fails. False if
 * all rows must be spelt. */
NO_INLINE bool find_in_place(const struct labels *l, struct rows rows, uint64_t *words,
                             uint32_t *groups) {
    const struct column *column = &l->each->key->column;
    const struct column_chunk *c = chunk_of(column, column->chunks, rows.first);
    const size_t own = l->each->words;
    const char *items = item_of(c, rows.first);
    uint32_t left[ROW_BLOCK];
    if (rows.first + rows.count > c->end || c->stride != (ptrdiff_t)(8 * own) ||
        spell_rows(l, 1, rows, words + own * ROW_BLOCK))
        return false;
    size_t count = l->words == 1   ? probe_items_as(1, l, items, rows.count, words, groups, left)
                   : l->words == 2 ? probe_items_as(2, l, items, rows.count, words, groups, left)
                                   : probe_items_as(3, l, items, rows.count, words, groups, left);
    if (count < rows.count) TRACE(shortcut, own == 1 ? SHORTCUT_PROBED_IDS : SHORTCUT_PROBED_VIEWS);
    while (count--) {
        const size_t i = left[count];
        words[i] = (uint64_t)load_int(8, items + i * own * 8);
        if (own == 2 && !spell_views(items + i * VIEW_BYTES, 1, words + i)) return false;
        groups[i] = *find_slot(l, words + i, 0, false) - 1;
    }
    return true;
}

static bool can_probe_in_place(const struct labels *l) {
    const struct column *c = &l->each->key->column;
    if (c->has_nulls) return false;
    if (are_views(l->each->key)) return l->each->words == 2 && l->words <= 3;
    return c->kind == &numbers_kind && c->format == CTOPK_I64 && !c->table && l->words == 1;
}

/* Numbers the groups in the table as if there were no others. */
static void find_entries(const struct labels *l, size_t worker, struct rows rows,
                         uint32_t *groups) {
    uint64_t *words = l->blocks + worker * l->words * ROW_BLOCK;
    if (l->probes_in_place && !rows.list && l->bits <= SPARSE_SLOT_BITS &&
        find_in_place(l, rows, words, groups))
        return;
    const bool any_is_long = spell_rows(l, 0, rows, words);
    switch (l->words) {
    case 1: find_entries_as(1, l, rows, words, groups); break;
    case 2: find_entries_as(2, l, rows, words, groups); break;
    case 3: find_entries_as(3, l, rows, words, groups); break;
    default: find_entries_as(l->words, l, rows, words, groups);
    }
    for (size_t i = 0; any_is_long && i < rows.count; i++)
        groups[i] = *find_slot(l, words + i, row_at(rows, i), true) - 1;
}

/* Appends a label to the numbers of some rows. Its items rank as integers, once they are flipped.
 */
FORCE_INLINE bool append_label_as(size_t w, bool is_first, struct label label, const char *items,
                                  int64_t flip, size_t count, uint32_t *groups) {
    const uint64_t least = label.least ^ (uint64_t)flip;
    bool any_is_outside = false;
    for (size_t first = 0; first < count; first += 8) {
        prefetch(items, (ptrdiff_t)((first + ROWS_AHEAD) * w));
        UNROLL for (size_t j = 0; j < 8; j++) {
            const size_t i = first + j;
            if (i == count) break;
            const uint64_t digit = ((uint64_t)load_int(w, items + i * w) - least) & low_bits(8 * w);
            if (SELDOM(digit >= label.range || (!is_first && groups[i] == NO_GROUP)))
                groups[i] = NO_GROUP, any_is_outside = true;
            else
                groups[i] = (uint32_t)(is_first ? digit : groups[i] * label.range + digit);
        }
    }
    return any_is_outside;
}

/* Returns whether any row is outside a range. Those get NO_GROUP. */
static bool number_in_ranges(const struct labels *l, struct rows rows, uint32_t *groups) {
    bool any_is_outside = false;
    for (const struct label *label = l->each; label < l->each + l->count; label++) {
        const struct key *key = label->key;
        int64_t digits[ROW_BLOCK], flip = key->order.flip;
        size_t w = key->order.width;
        const char *items;
        if (key->column.format < CTOPK_I8 || key->column.format > CTOPK_U64 || rows.list ||
            key->column.has_nulls || find_items(key, rows.first, rows.count, &items) < rows.count) {
            read_digits(key, 0, rows, digits);
            items = (const char *)digits, w = 8, flip = 0;
        }
        any_is_outside |=
            label == l->each
                ? BY_WIDTH(w, append_label_as, true, *label, items, flip, rows.count, groups)
                : BY_WIDTH(w, append_label_as, false, *label, items, flip, rows.count, groups);
    }
    return any_is_outside;
}

static void find_labels(const struct grouping *self, size_t worker, struct rows rows,
                        uint32_t *groups) {
    const struct labels *l = (const struct labels *)self;
    int64_t list[ROW_BLOCK];
    uint32_t found[ROW_BLOCK];
    size_t count = 0;
    if (l->memo.cells) {
        count = recall_groups(&l->memo, rows, groups, list);
    } else if (!l->in_ranges) {
        find_entries(l, worker, rows, groups);
    } else if (number_in_ranges(l, rows, groups)) {
        FOR_EACH_WHERE(i, rows.count, groups[i] == NO_GROUP,
                       list[count++] = (int64_t)(rows.first + i));
    }
    if (!count) return;
    find_entries(l, worker, (struct rows){list, 0, count}, found);
    for (size_t i = 0; i < count; i++)
        if (found[i] != NO_GROUP)
            groups[(size_t)list[i] - rows.first] = (uint32_t)l->in_ranges + found[i];
}

static void compare_labels(const struct grouping *self, size_t worker, struct rows rows,
                           uint64_t *differences) {
    const struct labels *l = (const struct labels *)self;
    uint64_t *words = l->blocks + worker * l->words * ROW_BLOCK;
    memset(differences, spell_rows(l, 0, rows, words), rows.count * 8); /* a hash is not sure */
    for (size_t j = 0; j < l->words; j++, words += ROW_BLOCK)
        for (size_t i = 1; i < rows.count; i++) differences[i - 1] |= words[i - 1] ^ words[i];
}

/* Makes the table four times as large, or begins it. */
static void grow_table(struct labels *l, struct query *q) {
    const unsigned first =
        q->n >> SPARSE_SLOT_BITS >= ROWS_FOR_A_SLOT ? SPARSE_SLOT_BITS : FIRST_SLOT_BITS;
    const unsigned bits = l->bits ? l->bits + 2 : first;
    const uint64_t slots = (uint64_t)1 << bits;
    const uint64_t room = slots / (bits <= SPARSE_SLOT_BITS  ? ROW_STEP(32, 8)
                                   : bits <= ROOMY_SLOT_BITS ? 4
                                                             : 2);
    const size_t used = l->bits ? l->entries + 1 : 0;
    if (room + l->in_ranges >= NO_GROUP) note_status(q, CTOPK_ERROR_OVERFLOW);
    give_back(q, l->slots);
    l->slots = (uint32_t *)take(q, slots, 4);
    l->spellings = (uint64_t *)take_more(q, l->spellings, used, room + 1, l->words * 8);
    l->firsts = (int64_t *)take_more(q, l->firsts, used, room + 1, 8);
    if (q->status != CTOPK_OK) return;
    l->bits = bits, l->room = (size_t)room;
    memset(l->slots, 0, (size_t)slots * 4);
    memset(l->spellings, 0, l->words * 8);
    for (size_t entry = 1; entry <= l->entries; entry++) {
        size_t i = home_of(l, l->words, l->spellings + entry * l->words, 1);
        while (l->slots[i]) i = (i + 1) & (size_t)low_bits(bits);
        l->slots[i] = (uint32_t)entry;
        if (entry % STRETCH == 0 && should_stop(q)) break;
    }
    if (counter_is_set(&q->stops)) note_status(q, CTOPK_ERROR_CANCELLED);
}

static void add_labels(struct grouping *self, struct query *q, struct rows rows, uint32_t *groups) {
    struct labels *l = (struct labels *)self;
    const bool any_is_long = spell_rows(l, 0, rows, l->blocks);
    l->probes_in_place &= !any_is_long;
    for (size_t i = 0; l->bits > SPARSE_SLOT_BITS && i < rows.count; i++)
        prefetch_near(l->slots + home_of(l, l->words, l->blocks + i, ROW_BLOCK), 0);
    for (size_t i = 0, entry = 0; i < rows.count; i++) {
        groups[i] = (uint32_t)(l->in_ranges + entry - 1); /* a group's rows often lie together */
        if (entry && !any_is_long && is_spelt(l, l->words, entry, l->blocks + i, ROW_BLOCK))
            continue;
        if (l->entries == l->room) grow_table(l, q);
        if (q->status != CTOPK_OK) return;
        uint32_t *slot = find_slot(l, l->blocks + i, row_at(rows, i), any_is_long);
        if (!*slot) {
            *slot = (uint32_t)++l->entries;
            l->firsts[l->entries] = rows.list[i];
            for (size_t j = 0; j < l->words; j++)
                l->spellings[l->entries * l->words + j] = l->blocks[j * ROW_BLOCK + i];
        }
        entry = *slot;
        groups[i] = (uint32_t)(l->in_ranges + entry - 1);
    }
    if (l->memo.cells) remember_groups(&l->memo, rows, groups);
    self->count = l->in_ranges + l->entries;
}

/* Guesses a label's range, with a margin unless the sample is all rows. Zero if it has none. */
static size_t guess_range(struct label *label, const int64_t *sample, size_t size, size_t n) {
    const struct key *key = label->key;
    int64_t least = INT64_MAX, most = INT64_MIN, digits[ROW_BLOCK];
    for (size_t first = 0; key->column.kind == &numbers_kind && first < size; first += ROW_BLOCK) {
        const struct rows rows = {sample + first, 0, min_size(size - first, ROW_BLOCK)};
        read_digits(key, 0, rows, digits);
        for (size_t i = 0; i < rows.count; i++) {
            least = digits[i] < least ? digits[i] : least;
            most = digits[i] > most && digits[i] != key->null ? digits[i] : most;
        }
    }
    if (most < least || (uint64_t)most - (uint64_t)least >= NO_GROUP / 2) return 0;
    const uint64_t span = (uint64_t)most - (uint64_t)least, margin = size < n ? span / 32 : 0;
    /* It stays within the digits that the dtype has, and below that of a null. */
    const int64_t lowest = int_min(key->order.width),
                  highest = key->order.ceiling - (key->order.ceiling == key->null);
    const uint64_t below = (uint64_t)least - (uint64_t)lowest,
                   above = (uint64_t)highest - (uint64_t)most;
    label->least = (uint64_t)least - (margin < below ? margin : below);
    label->range = (uint64_t)most - label->least + 1 + (margin < above ? margin : above);
    return (size_t)label->range;
}

/* Among g equally likely groups, d distinct ones come with about d * d / 2g repeats. */
static bool ranges_are_filled(const struct labels *l, struct query *q, const int64_t *sample,
                              size_t size) {
    uint8_t *seen = (uint8_t *)take(q, l->in_ranges / 8 + 1, 1);
    double distinct = 0, repeats = 0.5;
    if (!seen) return false;
    memset(seen, 0, l->in_ranges / 8 + 1);
    for (size_t first = 0; first < size; first += ROW_BLOCK) {
        const struct rows rows = {sample + first, 0, min_size(size - first, ROW_BLOCK)};
        uint32_t groups[ROW_BLOCK];
        number_in_ranges(l, rows, groups);
        for (const uint32_t *group = groups; group < groups + rows.count; group++) {
            if (*group == NO_GROUP) continue;
            *(seen[*group / 8] >> *group % 8 & 1 ? &repeats : &distinct) += 1;
            seen[*group / 8] |= (uint8_t)(1 << *group % 8);
        }
    }
    give_back(q, seen);
    const double unseen = size < q->n ? distinct * distinct / (2 * repeats) : 0;
    return (distinct + unseen) * NUMBERS_FOR_A_GROUP >= (double)l->in_ranges;
}

/* For a query with rows, whose keys after those that rank are the labels. */
static ctopk_status open_labels(struct labels *l, struct query *q, const uint64_t *seeds) {
    const size_t step =
        max_size(q->n / max_size(2 * root_of((double)q->n, 2), LEAST_LABEL_SAMPLE), 1);
    const size_t size = q->n / step;
    int64_t *sample = (int64_t *)take(q, size, 8);
    *l = (struct labels){{0, find_labels, add_labels, compare_labels},
                         .count = q->all_keys - q->key_count,
                         .in_ranges = 1,
                         .seeds = {seeds[0], seeds[1]}};
    l->each = (struct label *)take(q, l->count, sizeof *l->each);
    if (q->status != CTOPK_OK) return q->status;
    list_sample(step, 0, size, sample);
    for (size_t j = 0; j < l->count; j++) {
        struct label *label = &l->each[j];
        label->key = &q->keys[q->key_count + j];
        l->words += label->words = count_label_words(label->key, sample, size);
        l->in_ranges = multiply_sizes(l->in_ranges, guess_range(label, sample, size, q->n));
    }
    if (l->in_ranges > SHORT_RANGE && l->in_ranges > q->n / ROWS_FOR_A_RECORD / max_size(q->k, 1) &&
        (l->in_ranges / 2 > q->n || l->in_ranges >= NO_GROUP / 2 ||
         !ranges_are_filled(l, q, sample, size)))
        l->in_ranges = 0;
    l->grouping.count = l->in_ranges;
    l->probes_in_place = can_probe_in_place(l);
    if (l->count == 1 && are_mostly_in_buffers(l->each->key, sample, size))
        open_memo(&l->memo, q, &l->each->key->column);
    l->blocks = (uint64_t *)take(q, (uint64_t)q->workers * l->words, ROW_BLOCK * 8);
    grow_table(l, q);
    return q->status;
}

#endif
