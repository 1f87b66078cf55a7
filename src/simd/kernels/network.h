/* A bitonic sorting network for signed 32-bit words.
 *
 * The words form a matrix with one vector per row, and ranks run down the
 * columns. So most comparators are a plain minimum and maximum of two rows; only
 * the last few merges cross slots, and one transpose ends the sort. */
#ifndef CTOPK_KERNELS_NETWORK_H
#define CTOPK_KERNELS_NETWORK_H

#include "transpose.h"

V_INLINE void exchange(vec_t *a, vec_t *b) {
    vec_t low = v_min(4, *a, *b);
    *b = v_max(4, *a, *b);
    *a = low;
}

V_INLINE vec_t exchange_slots(vec_t v, size_t distance) {
    vec_t lower = v_equal(4, v_and(v_iota(4), v_set(4, (int64_t)distance)), v_set(4, 0));
    vec_t other = v_swap(4, v, distance);
    return v_select(lower, v_min(4, v, other), v_max(4, v, other));
}

/* Sorts `count` vectors, up to 8, whose columns are bitonic. */
V_INLINE void merge_registers(vec_t *v, size_t count) {
    UNROLL for (size_t stage = 0; stage < 3; stage++) {
        const size_t distance = count >> 1 >> stage;
        UNROLL for (size_t i = 0; i < count; i++) {
            if (distance && !(i & distance)) exchange(&v[i], &v[i + distance]);
        }
    }
}

/* The first stages of merging each `span` rows, on `count` rows at a time. If
 * `mirror`, the two halves of a span are sorted, not yet one bitonic run. */
V_INLINE void merge_rows_by(size_t count, bool mirror, uint32_t *words, size_t rows, size_t span) {
    const size_t slots = ISA_SLOTS(4), gap = span / count * slots;
    for (uint32_t *block = words; block < words + rows * slots; block += span * slots) {
        for (size_t at = 0; at < gap; at += slots) {
            const size_t upper = mirror ? gap - slots - at : at;
            vec_t v[8];
            UNROLL for (size_t i = 0; i < count; i++) v[i] =
                v_load(4, block + i * gap + (i < count / 2 ? at : upper));
            if (mirror) {
                UNROLL for (size_t i = 0; i < count / 2; i++) exchange(&v[i], &v[count - 1 - i]);
                merge_registers(v, count / 2);
                merge_registers(v + count / 2, count / 2);
            } else {
                merge_registers(v, count);
            }
            UNROLL for (size_t i = 0; i < count; i++)
                v_store(4, block + i * gap + (i < count / 2 ? at : upper), v[i]);
        }
    }
}

/* Finishes the merge of each `span` rows, three stages to a pass. */
V_KERNEL void merge_rows(uint32_t *words, size_t rows, size_t span) {
    for (; span >= 8; span /= 8) merge_rows_by(8, false, words, rows, span);
    if (span == 4) merge_rows_by(4, false, words, rows, 4);
    if (span == 2) merge_rows_by(2, false, words, rows, 2);
}

/* Sorts the columns of 8 vectors, by Batcher's 19 comparators. */
V_INLINE void sort_registers(vec_t *v) {
    UNROLL for (size_t i = 0; i < 8; i += 4) {
        exchange(&v[i], &v[i + 1]);
        exchange(&v[i + 2], &v[i + 3]);
        exchange(&v[i], &v[i + 2]);
        exchange(&v[i + 1], &v[i + 3]);
        exchange(&v[i + 1], &v[i + 2]);
    }
    UNROLL for (size_t i = 0; i < 4; i++) exchange(&v[i], &v[i + 4]);
    UNROLL for (size_t i = 2; i < 4; i++) exchange(&v[i], &v[i + 2]);
    UNROLL for (size_t i = 1; i < 7; i += 2) exchange(&v[i], &v[i + 1]);
}

V_INLINE void sort_eights(uint32_t *words, size_t rows) {
    const size_t slots = ISA_SLOTS(4);
    for (uint32_t *block = words; block < words + rows * slots; block += 8 * slots) {
        vec_t v[8];
        UNROLL for (size_t i = 0; i < 8; i++) v[i] = v_load(4, block + i * slots);
        sort_registers(v);
        UNROLL for (size_t i = 0; i < 8; i++) v_store(4, block + i * slots, v[i]);
    }
}

/* The stages that cross slots when each `span` columns are merged. */
V_INLINE void mirror_columns(uint32_t *words, size_t rows, size_t span) {
    const size_t slots = ISA_SLOTS(4);
    const vec_t lower = v_equal(4, v_and(v_iota(4), v_set(4, (int64_t)span / 2)), v_set(4, 0));
    for (uint32_t *top = words, *bottom = words + (rows - 1) * slots; top < bottom;
         top += slots, bottom -= slots) {
        vec_t low = v_load(4, top), high = v_swap(4, v_load(4, bottom), span - 1);
        exchange(&low, &high);
        vec_t a = v_select(lower, low, high), b = v_swap(4, v_select(lower, high, low), span - 1);
        UNROLL for (size_t distance = span / 4; distance > 0; distance /= 2) {
            a = exchange_slots(a, distance);
            b = exchange_slots(b, distance);
        }
        v_store(4, top, a);
        v_store(4, bottom, b);
    }
}

/* Sorts `count` words, a power of two and at least 8 vectors, into `sorted`. */
V_KERNEL void sort_words(uint32_t *words, size_t count, uint32_t *sorted) {
    const size_t slots = ISA_SLOTS(4), rows = count / slots;
    ASSERT(rows >= 8 && (count & (count - 1)) == 0);
    sort_eights(words, rows);
    for (size_t span = 16; span <= rows; span *= 2) {
        merge_rows_by(8, true, words, rows, span);
        merge_rows(words, rows, span / 8);
    }
    UNROLL for (size_t stage = 1; stage < bit_length(slots); stage++) {
        mirror_columns(words, rows, (size_t)1 << stage);
        merge_rows(words, rows, rows);
    }
    transpose_keys_as(4, (const char *)words, slots, rows, slots, (char *)sorted, rows);
}

#endif
