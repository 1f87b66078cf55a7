/* Finds the best k of some rows of keys, in order, for each slot by itself.
 *
 * A sorting network does the same comparisons whatever the data, so with minima and maxima of whole
 * rows it sorts every column at once, with no shuffle and no set-up for each lane.
 * kernels/network.h has Batcher's networks for that. But a minimum cannot carry an index along, so
 * each key and the number of its row are first packed into one 32-bit *word*:
 *
 * 1. Take the key's distance from the least key of its column, and shift it left as far as the
 *    column's greatest distance allows.
 * 2. Give up the lowest bits, to make room for the number of the row.
 * 3. Round to odd: set the last bit that is kept if any bit that was given up was set. This is the
 *    sticky bit of floating-point arithmetic.
 *
 * Rounding keeps the order, and an even result can only come from a distance that lost nothing. So:
 *
 * - Words with different distances are in the order of their keys.
 * - Words with the same even distance have equal keys, and their rows' numbers put them in index
 *   order. Ties among small integers or round floats therefore cost nothing.
 * - Words with the same odd distance are *undecided*. The network leaves them next to each other,
 *   and they are then *settled* by their whole keys.
 *
 * For example, with 8-bit words, four rows, and keys that leave no room for a shift:
 *
 *     row   key   distance    word
 *      0    200   110000 00   110000 00
 *      1     43   001000 11   001001 01   undecided
 *      2     41   001000 01   001001 10   undecided
 *      3      8   000000 00   000000 11
 *
 * The network gives the rows 3 1 2 0, and settling corrects that to 3 2 1 0. If k is 2, the
 * undecided pair lies across the *cut* after the k-th word, so settling must look beyond that too.
 *
 * A column is *crowded* if so many of its keys lie in a small part of its range that settling would
 * be slow. It is then sorted by itself. order_columns_as() puts these steps together. */
#ifndef CTOPK_KERNELS_COLUMNS_H
#define CTOPK_KERNELS_COLUMNS_H

#include "slots.h"
#include "sort.h"

/* For each slot, the left shift that takes the highest bit of its span to the top, or just short of
 * it. This is a binary search that counts leading zeros. The span first grows by 1/256, which
 * leaves room for make_words_as() to round the least key down by up to 16 of the word's bits. */
V_INLINE vec_t filling_shifts(size_t w, vec_t span) {
    vec_t shifts = v_set(w, 0);
    span = v_or(span, v_add(w, span, v_shift_right(w, span, 8)));
    if (!v_any(v_equal(w, v_shift_right(w, span, 8 * (unsigned)w - 1), shifts))) return shifts;
    UNROLL for (unsigned step = 4 * (unsigned)w; step > 0; step /= 2) {
        const vec_t top = v_shift_right(w, span, 8 * (unsigned)w - step);
        const vec_t shift = v_and(v_equal(w, top, v_set(w, 0)), v_set(w, step));
        span = v_shift_each_left(w, span, shift);
        shifts = v_add(w, shifts, shift);
    }
    return shifts;
}

/* Writes a row of words for each of `count` rows of keys, which may be where the words go.
 * `row_mask` has the bits for the row's number, and no key is shifted by more than `most_shift`.
 * The word of an 8-byte key is the upper half of its distance, so the lower half is `lost` too. */
V_INLINE void make_words_as(size_t w, const char *keys, size_t count, uint32_t row_mask,
                            unsigned most_shift, uint32_t *words) {
    const size_t step = ISA_SLOTS(w) * w, pitch = ISA_SLOTS(4) * w;
    const uint64_t lost = w == 4 ? row_mask : (uint64_t)row_mask << 32 | UINT32_MAX;
    vec_t low[2], high[2], shifts[2], base[2], row = v_set(4, 0);
    UNROLL for (size_t j = 0; j < ROW_PARTS(w); j++) low[j] = high[j] = v_load(w, keys + j * step);
    for (size_t i = count % 2; i < count; i += 2) {
        UNROLL for (size_t j = 0; j < ROW_PARTS(w); j++) {
            const vec_t a = v_load(w, keys + i * pitch + j * step);
            const vec_t b = v_load(w, keys + (i + 1) * pitch + j * step);
            low[j] = v_min(w, low[j], v_min(w, a, b));
            high[j] = v_max(w, high[j], v_max(w, a, b));
        }
    }
    UNROLL for (size_t j = 0; j < ROW_PARTS(w); j++) {
        shifts[j] = v_min(4, filling_shifts(w, v_sub(w, high[j], low[j])), v_set(w, most_shift));
        /* The base is rounded down to have zeros in the lost bits and the odd bit, so that a key
         * that ends in zeros has a distance that does. Flipping its sign bit flips that of each
         * distance, which the network compares as signed. */
        base[j] = v_and(v_shift_each_left(w, low[j], shifts[j]), v_set(w, (int64_t)(~lost << 1)));
        base[j] = v_xor(base[j], v_set(w, int_min(w)));
    }
    const vec_t below = v_set(w, (int64_t)lost), kept = v_set(4, ~row_mask);
    for (size_t i = 0; i < count; i++, row = v_add(4, row, v_set(4, 1))) {
        vec_t parts[2];
        UNROLL for (size_t j = 0; j < ROW_PARTS(w); j++) {
            const vec_t key = v_load_once(w, keys + i * pitch + j * step);
            const vec_t distance = v_sub(w, v_shift_each_left(w, key, shifts[j]), base[j]);
            /* The sum carries into the odd bit exactly if one of the lost bits is set. */
            parts[j] = v_or(distance, v_add(w, v_and(distance, below), below));
            if (w == 8) parts[j] = v_shift_right(8, parts[j], 32);
        }
        const vec_t word = w == 8 ? v_narrow(parts) : parts[0];
        v_store(4, words + i * ISA_SLOTS(4), v_or(v_and(word, kept), row));
    }
}

/* The upper halves of a row of 8-byte keys, rounded to odd. */
V_INLINE vec_t halve_keys(const char *row) {
    vec_t parts[2];
    UNROLL for (size_t j = 0; j < ROW_PARTS(8); j++) parts[j] =
        v_load(8, row + j * ISA_SLOTS(8) * 8);
    return v_halve(parts);
}

/* Makes the words in the cheapest way. 8-byte keys take half the time if they are first rounded to
 * their upper halves. That is always right, but leaves many words undecided if the keys are close
 * together, so it first looks at three rows.
 *
 * A key that has been halved or `clamped` is odd if it may stand for several. Its word must then be
 * odd too, so the shift may take the key's last bit no further than the word's odd bit. */
V_INLINE void make_words(size_t w, const char *keys, size_t count, uint32_t row_mask, bool clamped,
                         uint32_t *words) {
    /* The span that three upper halves must have in every slot. A smaller one would halve more
     * gangs, but leave their words fewer bits to tell keys apart. */
    enum { FAR_APART = 1 << 14 };
    const size_t pitch = ISA_SLOTS(4) * w;
    const unsigned most_shift = clamped ? bit_length(row_mask) : 31;
    if (w == 4) {
        make_words_as(4, keys, count, row_mask, most_shift, words);
        return;
    }
    const vec_t a = halve_keys(keys), b = halve_keys(keys + count / 2 * pitch),
                c = halve_keys(keys + (count - 1) * pitch);
    const vec_t span = v_sub(4, v_max(4, v_max(4, a, b), c), v_min(4, v_min(4, a, b), c));
    if (v_any(v_equal(4, v_and(span, v_set(4, -FAR_APART)), v_set(4, 0)))) {
        make_words_as(8, keys, count, row_mask, 32 + most_shift, words);
        return;
    }
    TRACE(shortcut, SHORTCUT_HALVED_KEYS);
    for (size_t i = 0; i < count; i++)
        v_store(4, words + i * ISA_SLOTS(4), halve_keys(keys + i * pitch));
    make_words_as(4, (const char *)words, count, row_mask, bit_length(row_mask), words);
}

/* Writes the least REGISTER_ROWS keys of each column, in order, from a multiple of that many rows.
 * It takes one vector of each row. The minima of one sorted run and the reverse of another are the
 * lesser half of the two, as a bitonic run, which one merge sorts. */
V_INLINE void keep_least_rows_as(size_t w, const char *rows, size_t count, char *least) {
    const size_t pitch = ISA_SLOTS(4) * w;
    vec_t kept[REGISTER_ROWS], v[REGISTER_ROWS];
    UNROLL for (size_t i = 0; i < REGISTER_ROWS; i++) kept[i] = v_load(w, rows + i * pitch);
    sort_registers(w, kept);
    for (size_t row = REGISTER_ROWS; row < count; row += REGISTER_ROWS) {
        UNROLL for (size_t i = 0; i < REGISTER_ROWS; i++) v[i] =
            v_load(w, rows + (row + i) * pitch);
        sort_registers(w, v);
        UNROLL for (size_t i = 0; i < REGISTER_ROWS; i++) kept[i] =
            v_min(w, kept[i], v[REGISTER_ROWS - 1 - i]);
        merge_registers(w, kept, REGISTER_ROWS);
    }
    UNROLL for (size_t i = 0; i < REGISTER_ROWS; i++) v_store(w, least + i * pitch, kept[i]);
}

V_APART void keep_least_rows(size_t w, const char *rows, size_t count, char *least) {
    if (IS_WIDTH(KEY_OR_WORD_WIDTHS, w, 8))
        keep_least_rows_as(8, rows, count, least);
    else
        keep_least_rows_as(4, rows, count, least);
}

/* A few outliers widen a column's range, and leave its other keys too few bits. This copies the
 * rows, with each key clamped to a range that ignores them. It sorts a sample of REGISTER_ROWS
 * keys, drops the least and the greatest, and widens the range of the rest. Both ends are made odd,
 * so the keys that are moved there become undecided words, and are settled by their true keys. */
V_INLINE void clamp_rows(size_t w, const char *keys, size_t count, char *clamped) {
    /* The range grows at each end by 16 times its length. More would clamp fewer keys, but each
     * doubling takes a bit from all the others. */
    enum { REACH_BITS = 4 };
    const size_t step = ISA_SLOTS(w) * w, pitch = ISA_SLOTS(4) * w;
    TRACE(shortcut, SHORTCUT_CLAMPED_ROWS);
    for (size_t at = 0; at < pitch; at += step) {
        char sample[REGISTER_ROWS * ISA_SLOTS(4) * 8];
        ROLLED for (size_t i = 0; i < REGISTER_ROWS; i++) v_store(
            w, sample + i * pitch, v_load_once(w, keys + i * count / REGISTER_ROWS * pitch + at));
        keep_least_rows(w, sample, REGISTER_ROWS, sample);
        vec_t low = v_load(w, sample + pitch),
              high = v_load(w, sample + (REGISTER_ROWS - 2) * pitch);
        /* If this overflows, the range is still a range, though a poor one. */
        const vec_t reach = v_shift_each_left(w, v_sub(w, high, low), v_set(w, REACH_BITS));
        low = v_or(v_min(w, low, v_sub(w, low, reach)), v_set(w, 1));
        high = v_or(v_max(w, high, v_add(w, high, reach)), v_set(w, 1));
        ROLLED for (size_t i = at; i < count * pitch; i += pitch)
            v_store(w, clamped + i, v_min(w, high, v_max(w, low, v_load_once(w, keys + i))));
    }
}

/* Fills the rows from `count` on with a word that sorts last. */
V_INLINE void pad_rows(uint32_t *words, size_t count, size_t rows) {
    ROLLED for (size_t i = count; i < rows; i++)
        v_store(4, words + i * ISA_SLOTS(4), v_set(4, INT32_MAX));
}

/* Does each row lie below the next, or if `falling` above it? */
V_INLINE bool rows_are_monotonic(const uint32_t *words, size_t count, bool falling) {
    for (size_t i = 1; i < count; i++, words += ISA_SLOTS(4)) {
        const vec_t a = v_load(4, words), b = v_load(4, words + ISA_SLOTS(4));
        if (v_any(falling ? v_less(4, a, b) : v_less(4, b, a))) return false;
    }
    return true;
}

/* Compares each of the first `count` rows with its mirror image among the first `end`, and leaves
 * the lesser words in front. This is the first stage of a bitonic merge of two sorted runs. */
V_INLINE void mirror_rows(uint32_t *words, size_t count, size_t end) {
    for (size_t i = 0; i < count; i++) {
        uint32_t *const upper = words + i * ISA_SLOTS(4);
        uint32_t *const lower = words + (end - 1 - i) * ISA_SLOTS(4);
        vec_t a = v_load(4, upper), b = v_load(4, lower);
        exchange(4, &a, &b);
        v_store(4, upper, a);
        v_store(4, lower, b);
    }
}

/* Brings the least `run` words of each column to the front, in order. It sorts each run of that
 * many rows, and merges the others into the first, one by one. The words that lose stay behind in
 * no order, where settle_cut() can find them. Of the `rows` rows, those from `count` on are
 * padding. If all columns rise already, or all fall, the network is skipped. */
V_APART void front_least_rows(uint32_t *words, size_t count, size_t rows, size_t run,
                              struct ahead ahead) {
    const bool rising = rows_are_monotonic(words, count, false);
    if (rising || rows_are_monotonic(words, count, true)) {
        TRACE(shortcut, SHORTCUT_MONOTONIC_ROWS);
        mirror_rows(words, rising ? 0 : count / 2, count);
        return;
    }
    sort_columns(words, count, run, ahead);
    for (size_t end = 2 * run; end <= rows; end += run) {
        mirror_rows(words, run, end);
        merge_rows(words, run, run, block_rows(run));
    }
}

/* The state of settling. An *entry* is a position in an array of rows: row * slots + slot. */
struct settling {
    const char *keys;
    uint32_t *sorted, row_mask;
    int32_t moves_left[ISA_SLOTS(4)]; /* a column is crowded once this is negative */
    /* A bit for each crowded slot, repeated to fill 32 bits so that it can mask 32 entries at once.
     * UINT32_MAX / low_bits(slots) makes that pattern: for 8 slots it is 01010101 in
     * hexadecimal. */
    uint64_t crowded;
};

V_INLINE int64_t whole_key(size_t w, const struct settling *s, uint32_t word, size_t slot) {
    return load_int(w, s->keys + ((word & s->row_mask) * ISA_SLOTS(4) + slot) * w);
}

V_INLINE bool comes_first(size_t w, const struct settling *s, uint32_t word, uint32_t other,
                          size_t slot) {
    const int64_t key = whole_key(w, s, word, slot), other_key = whole_key(w, s, other, slot);
    return key < other_key || (key == other_key && word < other);
}

/* One step of an insertion sort by whole keys. It overwrites the word at `entry`, and moves the new
 * one towards the front of its column, until it is in place or the column has no moves left. */
V_INLINE void raise_word(size_t w, struct settling *s, uint32_t word, size_t entry) {
    const size_t slots = ISA_SLOTS(4), slot = entry % slots;
    for (; entry >= slots && s->moves_left[slot] >= 0 &&
           comes_first(w, s, word, s->sorted[entry - slots], slot);
         entry -= slots, s->moves_left[slot]--)
        s->sorted[entry] = s->sorted[entry - slots];
    s->sorted[entry] = word;
    if (s->moves_left[slot] < 0) s->crowded |= UINT32_MAX / low_bits(slots) << slot;
}

/* One pass of a bubble sort over k rows of whole keys, and their words with them. Equal keys are
 * not swapped, so they stay in index order. Returns the number of swaps in each slot. */
V_INLINE vec_t bubble_rows(size_t w, uint32_t *words, char *keys, size_t k) {
    const size_t slots = ISA_SLOTS(4), step = ISA_SLOTS(w) * w, pitch = slots * w;
    vec_t word = v_load(4, words), key[2], moved = v_set(4, 0);
    UNROLL for (size_t j = 0; j < ROW_PARTS(w); j++) key[j] = v_load(w, keys + j * step);
    for (; k > 1; k--, words += slots, keys += pitch) {
        const vec_t next_word = v_load(4, words + slots);
        vec_t passes[2];
        UNROLL for (size_t j = 0; j < ROW_PARTS(w); j++) {
            const vec_t next = v_load(w, keys + pitch + j * step);
            passes[j] = v_less(w, next, key[j]);
            v_store(w, keys + j * step, v_min(w, next, key[j]));
            key[j] = v_max(w, next, key[j]);
        }
        const vec_t swaps = w == 8 ? v_narrow(passes) : passes[0];
        v_store(4, words, v_select(swaps, next_word, word));
        word = v_select(swaps, word, next_word);
        moved = v_sub(4, moved, swaps);
    }
    v_store(4, words, word);
    UNROLL for (size_t j = 0; j < ROW_PARTS(w); j++) v_store(w, keys + j * step, key[j]);
    return moved;
}

/* Settles the first k rows when many words are undecided. Each is near its place, so a few passes
 * of a bubble sort over all slots at once cost less than a branch for each word. A column that
 * still moved in the last pass is crowded. `ranked` has room for k rows of keys. Returns the number
 * of passes. */
V_INLINE size_t settle_by_rows(size_t w, struct settling *s, size_t k, char *ranked) {
    /* A pass moves a word at most one row forward, so this is about the longest run of undecided
     * words that can be settled. Each pass costs the whole gang, even if one column needs it. */
    enum { MOST_PASSES = 24 };
    const size_t slots = ISA_SLOTS(4);
    const struct settling from = *s;
    /* The first pass over a shuffled run of m words swaps all but about ln m of them, which is more
     * than four in five once the run is too long for the passes. A column with that many swaps is
     * not waited for. The last term keeps a small k, which the passes can finish, from counting. */
    const vec_t too_many = v_set(4, (int64_t)(k - k / 5 + MOST_PASSES / 4));
    uint32_t moved = UINT32_MAX, hopeless = 0;
    TRACE(shortcut, SHORTCUT_BUBBLED_ROWS);
    for (size_t first = 0; first < k * slots; first += slots) {
        UNROLL_SLOTS for (size_t i = 0; i < slots; i++)
            store_int(w, ranked + (first + i) * w, whole_key(w, &from, from.sorted[first + i], i));
    }
    size_t passes = 0;
    for (; moved & ~hopeless && passes < MOST_PASSES; passes++) {
        const vec_t swaps = bubble_rows(w, s->sorted, ranked, k);
        moved = v_less_bits(4, v_set(4, 0), swaps);
        hopeless |= v_less_bits(4, too_many, swaps);
    }
    s->crowded = moved * (UINT32_MAX / low_bits(slots));
    return passes;
}

/* Settles the first k rows by an insertion sort that visits only the undecided words. It gives up,
 * and returns false, once the gang has had more of those than rows so far, beyond an allowance of
 * two for each slot. */
V_INLINE bool settle_neighbours(size_t w, struct settling *s, size_t k) {
    const size_t slots = ISA_SLOTS(4), entries = k * slots;
    const vec_t rows = v_set(4, s->row_mask), odd_rows = v_set(4, 2 * s->row_mask + 1);
    for (size_t first = slots, seen = 0; first < entries; first += 32) {
        vec_t undecided[32];
        UNROLL for (size_t j = 0; j < 32 / slots; j++) {
            const uint32_t *at = s->sorted + first + j * slots;
            /* With the rows' numbers covered, and the later word made odd, the two are equal only
             * if the earlier one is odd and the later has the same distance. */
            undecided[j] = v_equal(4, v_or(v_load_once(4, at - slots), rows),
                                   v_or(v_load_once(4, at), odd_rows));
        }
        uint64_t bits = v_bits32(4, undecided) & low_bits(entries - first) & ~s->crowded;
        if (!bits) continue;
        if ((seen += count_bits(bits)) > first / slots + 2 * slots) return false;
        for (; bits; bits &= (bits - 1) & ~s->crowded) {
            const size_t entry = first + first_bit(bits), slot = entry % slots;
            const uint32_t word = s->sorted[entry];
            if (whole_key(w, s, word, slot) < whole_key(w, s, s->sorted[entry - slots], slot))
                raise_word(w, s, word, entry);
        }
    }
    return true;
}

/* Settles the cut. A word that missed the first k rows may belong there if it is undecided against
 * `kth`, the k-th word as the network left it. Each such word that beats the present k-th by its
 * whole key takes that one's place, and is raised from there. They are sought in the `rows` rows at
 * `rest`. A word whose row's number is `count` or more is padding. */
V_INLINE void settle_cut(size_t w, struct settling *s, size_t k, vec_t kth, const uint32_t *rest,
                         size_t rows, size_t count) {
    const size_t slots = ISA_SLOTS(4), last_row = (k - 1) * slots;
    const vec_t mask = v_set(4, s->row_mask), odd = v_set(4, s->row_mask + 1);
    /* Such a word differs from the k-th only by a higher row's number, so it is above it by 1 to
     * `reach`, which is zero if the k-th is even. That is one unsigned comparison of word - next,
     * which also rules out any word at or below the k-th. Mostly the first loop finds none. */
    const vec_t reach = v_and(v_sub(4, v_or(kth, mask), kth), v_equal(4, v_and(kth, odd), odd));
    const vec_t next = v_add(4, kth, v_set(4, 1));
    vec_t nearest = reach;
    for (size_t i = 0; i < rows; i++)
        nearest = v_min_unsigned(4, nearest, v_sub(4, v_load_once(4, rest + i * slots), next));
    if (v_all(v_equal(4, nearest, reach))) return;
    TRACE(shortcut, SHORTCUT_UNDECIDED_CUT);
    for (size_t first = 0; first < rows * slots; first += 32) {
        vec_t within[32];
        UNROLL for (size_t j = 0; j < 32 / slots; j++) {
            const vec_t above = v_sub(4, v_load_once(4, rest + first + j * slots), next);
            within[j] = v_less(4, v_min_unsigned(4, above, reach), reach);
        }
        uint64_t bits = v_bits32(4, within) & low_bits(rows * slots - first) & ~s->crowded;
        for (; bits; bits &= (bits - 1) & ~s->crowded) {
            const size_t entry = first + first_bit(bits), slot = entry % slots;
            if ((rest[entry] & s->row_mask) < count &&
                comes_first(w, s, rest[entry], s->sorted[last_row + slot], slot))
                raise_word(w, s, rest[entry], last_row + slot);
        }
    }
}

/* Ranks a crowded column by itself, with the stable sort of its whole keys, and leaves only the
 * rows' numbers in its first k words. However far settling got, those words name k different rows,
 * so the worst of their keys is a safe threshold, and only what passes it is sorted. */
V_INLINE void sort_column_as(size_t w, const struct columns *c, const struct settling *s,
                             size_t slot, size_t count, size_t k) {
    const size_t slots = ISA_SLOTS(4);
    struct records r = {c->records.keys, c->records.indices, 0};
    int64_t threshold = INT64_MIN;
    TRACE(shortcut, SHORTCUT_CROWDED_COLUMN);
    ROLLED for (size_t i = 0; k < count && i < k; i++) {
        const int64_t key = whole_key(w, s, s->sorted[i * slots + slot], slot);
        threshold = key > threshold ? key : threshold;
    }
    const char *keys = s->keys + slot * w;
    ROLLED for (; k == count && r.count < count; r.count++)
        memcpy(r.keys + r.count * w, keys + r.count * slots * w, w);
    for (size_t first = 0; k < count && first < count; first += STRIP) {
        uint64_t bits = 0;
        ROLLED for (size_t i = min_size(first + STRIP, count); i-- > first;) bits =
            2 * bits + (load_int(w, keys + i * slots * w) <= threshold);
        for (; bits; bits &= bits - 1) {
            const size_t i = first + first_bit(bits);
            put_record(w, &r, r.count++, load_int(w, keys + i * slots * w), (uint32_t)i);
        }
    }
    stable_sort(w, c->sorter, r, k == count, k, c->spare);
    ROLLED for (size_t i = 0; i < k; i++) s->sorted[i * slots + slot] = r.indices[i];
}

V_APART void sort_column(size_t w, const struct columns *c, struct settling s, size_t slot,
                         size_t count, size_t k) {
    BY_KEY_WIDTH(w, sort_column_as, c, &s, slot, count, k);
}

/* Makes words, runs the network, and settles what that leaves undecided. If a run is `few` enough
 * rows for the registers, the least are written in front of the words, which all stay where they
 * are.
 *
 * A full sort, with k equal to `count`, also bets that the network pays. The bet is lost if
 * settling takes too many passes, or if half the columns are crowded. The result is right even so,
 * but later gangs try clamping, or stop it, and after more losses some skip the network. A
 * selection clamps once an eighth of the columns are crowded, for as long as that helps. */
V_INLINE uint32_t order_columns_as(size_t w, const struct columns *c, size_t count, size_t k,
                                   struct ahead ahead) {
    /* Twelve passes over 4-byte keys, or six over 8-byte keys, cost what the network saves. */
    enum { PASSES_BYTES = 48 };
    const size_t slots = ISA_SLOTS(4), run = network_run(count, k);
    const bool few = run == REGISTER_ROWS;
    const size_t rows = few ? round_up(count, REGISTER_ROWS) : quotient(count + run - 1, run) * run;
    uint32_t *words = c->words + (few ? REGISTER_ROWS * slots : 0);
    struct settling s;
    s.keys = c->keys;
    s.sorted = c->words;
    s.crowded = 0;
    /* Insertion is quadratic at worst. Two moves for each place, and some more for a small k, keep
     * it linear: a column that needs more is sorted by itself. */
    v_store(4, s.moves_left, v_set(4, (int64_t)(2 * k + MOST_COUNTED)));
    s.row_mask = (uint32_t)low_bits(bit_length(rows - 1));
    /* While the bet is paused, each column is sorted by itself. */
    if (k == count && !places_bet(&c->network->bet)) {
        ROLLED for (size_t slot = 0; slot < slots; slot++) sort_column(w, c, s, slot, count, k);
        return s.row_mask;
    }
    pad_rows(words, count, rows);
    const bool clamped = c->network->clamps;
    if (clamped) clamp_rows(w, c->keys, count, c->ranked);
    make_words(w, clamped ? c->ranked : c->keys, count, s.row_mask, clamped, words);
    if (few)
        keep_least_rows(4, (const char *)words, rows, (char *)s.sorted);
    else
        front_least_rows(words, count, rows, run, ahead);
    const vec_t kth = v_load(4, s.sorted + (k - 1) * slots);
    const size_t made_it = few ? 0 : k;
    const size_t passes = settle_neighbours(w, &s, k) ? 0 : settle_by_rows(w, &s, k, c->ranked);
    if (k < count) settle_cut(w, &s, k, kth, words + made_it * slots, rows - made_it, count);
    for (uint64_t crowded = s.crowded & low_bits(slots); crowded; crowded &= crowded - 1)
        sort_column(w, c, s, first_bit(crowded), count, k);
    const size_t crowds = count_bits(s.crowded & low_bits(slots));
    struct network_bet *const bets = c->network;
    if (k < count)
        bets->clamps = clamped ? settle_bet(&bets->clamping, 8 * crowds < slots)
                               : 8 * crowds >= slots && places_bet(&bets->clamping);
    else if (!settle_bet(&bets->bet, passes * w <= PASSES_BYTES && 2 * crowds < slots))
        bets->clamps = !clamped;
    return s.row_mask;
}

/* Ranks `count` rows of c->keys, and leaves the best k of each column, in order, as rows of
 * c->words. Returns the mask of the bits in which a word has the number of its row. There are at
 * most 15 such bits, which with the odd bit make the 16 that filling_shifts() allows for. */
V_APART uint32_t order_columns(size_t w, const struct columns *c, size_t count, size_t k,
                               struct ahead ahead) {
    ASSERT(0 < k && k <= count && count <= 1 << 15);
    return BY_KEY_WIDTH(w, order_columns_as, c, count, k, ahead);
}

/* The same, but it clears the other bits, so that c->words holds only the rows' numbers. */
V_APART void rank_columns(size_t w, const struct columns *c, size_t count, size_t k) {
    const vec_t mask = v_set(4, order_columns(w, c, count, k, nothing_ahead));
    uint32_t *const words = c->words;
    for (size_t i = 0; i < k * ISA_SLOTS(4); i += ISA_SLOTS(4))
        v_store(4, words + i, v_and(v_load_once(4, words + i), mask));
}

#endif
