/* A bitonic sorting network for signed 32-bit words.
 *
 * The words form a matrix with one vector per row, and ranks run down the
 * columns. So most comparators are a plain minimum and maximum of two rows; only
 * the last few merges cross slots, and one transpose ends the sort. The rows are a
 * power of two of blocks, each 8, 10 or 12 rows that fit in registers.
 *
 * The steps that take a `w` also sort columns of 8-byte keys, whose rows are as long. */
#ifndef CTOPK_KERNELS_NETWORK_H
#define CTOPK_KERNELS_NETWORK_H

#include "names.h"

V_INLINE void exchange(size_t w, vec_t *a, vec_t *b) {
    vec_t low = v_min(w, *a, *b);
    *b = v_max(w, *a, *b);
    *a = low;
}

V_INLINE vec_t exchange_slots(vec_t v, size_t distance) {
    vec_t other = v_swap(4, v, distance);
    return v_blend(distance, v_min(4, v, other), v_max(4, v, other));
}

/* Sorts `count` vectors, up to 8, whose columns are bitonic. */
V_INLINE void merge_registers(size_t w, vec_t *v, size_t count) {
    UNROLL_SHORT for (size_t stage = 0; stage < 3; stage++) {
        const size_t distance = count >> 1 >> stage;
        UNROLL_SHORT for (size_t i = 0; i < count; i++) {
            if (distance && !(i & distance)) exchange(w, &v[i], &v[i + distance]);
        }
    }
}

/* The first stages of merging each `span` rows, on `count` rows at a time. If
 * `mirror`, the two halves of a span are sorted, not yet one bitonic run. */
V_INLINE void merge_rows_by(size_t w, size_t count, bool mirror, uint32_t *words, size_t rows,
                            size_t span) {
    const size_t slots = ISA_SLOTS(4), gap = span / count * slots;
    for (uint32_t *block = words; block < words + rows * slots; block += span * slots) {
        for (size_t at = 0; at < gap; at += slots) {
            const size_t upper = mirror ? gap - slots - at : at;
            vec_t v[8];
            UNROLL_SHORT for (size_t i = 0; i < count; i++) v[i] =
                v_load(4, block + i * gap + (i < count / 2 ? at : upper));
            if (mirror) {
                UNROLL_SHORT for (size_t i = 0; i < count / 2; i++)
                    exchange(w, &v[i], &v[count - 1 - i]);
                merge_registers(w, v, count / 2);
                merge_registers(w, v + count / 2, count / 2);
            } else {
                merge_registers(w, v, count);
            }
            UNROLL_SHORT for (size_t i = 0; i < count; i++)
                v_store(4, block + i * gap + (i < count / 2 ? at : upper), v[i]);
        }
    }
}

V_INLINE void exchange_among(size_t w, vec_t *v, size_t count, size_t i, size_t j) {
    if (j < count) exchange(w, &v[i], &v[j]);
}

/* Sorts the columns of up to 8 vectors, by those of Batcher's 19 comparators that lie among them.
 */
V_INLINE void sort_some_registers(size_t w, vec_t *v, size_t count) {
    UNROLL_SHORT for (size_t i = 0; i < 8; i += 4) {
        exchange_among(w, v, count, i, i + 1);
        exchange_among(w, v, count, i + 2, i + 3);
        exchange_among(w, v, count, i, i + 2);
        exchange_among(w, v, count, i + 1, i + 3);
        exchange_among(w, v, count, i + 1, i + 2);
    }
    UNROLL_SHORT for (size_t i = 0; i < 4; i++) exchange_among(w, v, count, i, i + 4);
    UNROLL_SHORT for (size_t i = 2; i < 4; i++) exchange_among(w, v, count, i, i + 2);
    UNROLL_SHORT for (size_t i = 1; i < 7; i += 2) exchange_among(w, v, count, i, i + 1);
}

V_INLINE void sort_registers(size_t w, vec_t *v) { sort_some_registers(w, v, 8); }

/* Sorts the columns of 8, 10 or 12 vectors, which may be `bitonic`. A stage halves a bitonic
 * run of any even length; the 3 or 5 rows that may remain are simply sorted. */
V_INLINE void sort_block(size_t w, vec_t *v, size_t count, bool bitonic) {
    const size_t half = count / 2;
    if (!bitonic && count == 8) {
        sort_registers(w, v);
        return;
    }
    if (!bitonic) {
        sort_some_registers(w, v, half);
        sort_some_registers(w, v + half, half);
    }
    UNROLL_SHORT for (size_t i = 0; i < half; i++)
        exchange(w, &v[i], &v[bitonic ? half + i : count - 1 - i]);
    UNROLL_SHORT for (size_t h = 0; h < 2; h++) {
        vec_t *part = v + h * half;
        if (half == 5) {
            sort_some_registers(w, part, 5);
        } else if (half == 6) {
            UNROLL_SHORT for (size_t i = 0; i < 3; i++) exchange(w, &part[i], &part[i + 3]);
            sort_some_registers(w, part, 3);
            sort_some_registers(w, part + 3, 3);
        } else {
            merge_registers(w, part, half);
        }
    }
}

V_INLINE void sort_blocks_as(size_t w, size_t count, bool bitonic, uint32_t *words, size_t rows) {
    const size_t slots = ISA_SLOTS(4), half = count / 2;
    for (uint32_t *block = words; block < words + rows * slots; block += count * slots) {
        vec_t v[12];
        UNROLL_SHORT for (size_t i = 0; i < half; i++) {
            v[i] = v_load(4, block + i * slots);
            v[half + i] = v_load(4, block + (half + i) * slots);
        }
        sort_block(w, v, count, bitonic);
        UNROLL_SHORT for (size_t i = 0; i < half; i++) v_store(4, block + i * slots, v[i]);
        UNROLL_SHORT for (size_t i = half; i < count; i++) v_store(4, block + i * slots, v[i]);
    }
}

V_INLINE void sort_blocks(size_t w, size_t block, bool bitonic, uint32_t *words, size_t rows) {
    switch (block) {
    case 8: sort_blocks_as(w, 8, bitonic, words, rows); break;
    case 10: sort_blocks_as(w, 10, bitonic, words, rows); break;
    default: sort_blocks_as(w, 12, bitonic, words, rows); break;
    }
}

/* One pass of merging each *span rows, of up to three stages. Leaves the spans that remain. */
V_INLINE void merge_rows_once(size_t w, bool mirror, uint32_t *words, size_t rows, size_t *span,
                              size_t block) {
    if (*span >= 8 * block) {
        merge_rows_by(w, 8, mirror, words, rows, *span);
        *span /= 8;
    } else if (*span == 4 * block) {
        merge_rows_by(w, 4, mirror, words, rows, *span);
        *span /= 4;
    } else {
        merge_rows_by(w, 2, mirror, words, rows, *span);
        *span /= 2;
    }
}

V_INLINE void merge_rows_as(size_t w, uint32_t *words, size_t rows, size_t span, size_t block) {
    while (span > block) merge_rows_once(w, false, words, rows, &span, block);
    sort_blocks(w, block, true, words, rows);
}

/* Finishes the merge of each `span` rows, whose columns are bitonic. */
V_KERNEL void merge_rows(uint32_t *words, size_t rows, size_t span, size_t block) {
    merge_rows_as(4, words, rows, span, block);
}

V_INLINE size_t block_rows(size_t run) {
    const size_t odd = run >> first_bit(run);
    return odd == 5 ? 10 : odd == 3 ? 12 : 8;
}

V_INLINE void sort_columns_as(size_t w, uint32_t *words, size_t count, size_t run,
                              struct ahead ahead) {
    const size_t block = block_rows(run);
    const size_t passes = 2 * (first_bit(run) - first_bit(block)) + 1;
    const size_t share = ahead.bytes ? quotient(ahead.bytes, passes) : 0;
    prefetch_share(&ahead, share);
    sort_blocks(w, block, false, words, count);
    for (size_t merged = 2 * block; merged <= run; merged *= 2) {
        /* A run that is followed by nothing but padding needs no merging. */
        const size_t odd = count == run ? 0 : count - quotient(count, merged) * merged;
        const size_t rows = odd <= merged / 2 ? count - odd : count;
        size_t span = merged;
        prefetch_share(&ahead, share);
        merge_rows_once(w, true, words, rows, &span, block);
        prefetch_share(&ahead, share);
        if (w == 4)
            merge_rows(words, rows, span, block);
        else
            merge_rows_as(w, words, rows, span, block);
    }
}

/* Sorts the columns of each `run` rows, which is a size of the network. The rows from `count` on
 * are padding, and must fill the last run. */
V_KERNEL void sort_columns(uint32_t *words, size_t count, size_t run, struct ahead ahead) {
    sort_columns_as(4, words, count, run, ahead);
}

/* The stages that cross slots when each `span` columns are merged, for two rows that are equally
 * far from the top and the bottom. */
V_INLINE void mirror_slots(vec_t *top, vec_t *bottom, size_t span) {
    vec_t low = *top, high = v_swap(4, *bottom, span - 1);
    exchange(4, &low, &high);
    *top = v_blend(span / 2, low, high);
    *bottom = v_swap(4, v_blend(span / 2, high, low), span - 1);
    UNROLL_SHORT for (size_t distance = span / 4; distance > 0; distance /= 2) {
        *top = exchange_slots(*top, distance);
        *bottom = exchange_slots(*bottom, distance);
    }
}

/* Those stages, and in the same pass the ones that leave `parts` bitonic runs in each column. */
V_INLINE void mirror_columns(size_t parts, uint32_t *words, size_t rows, size_t span) {
    const size_t slots = ISA_SLOTS(4), gap = rows / parts * slots;
    for (uint32_t *up = words, *down = words + gap - slots; up < down; up += slots, down -= slots) {
        vec_t top[4], bottom[4];
        UNROLL_SHORT for (size_t i = 0; i < parts; i++) {
            top[i] = v_load(4, up + i * gap);
            bottom[parts - 1 - i] = v_load(4, down + (parts - 1 - i) * gap);
            mirror_slots(&top[i], &bottom[parts - 1 - i], span);
        }
        merge_registers(4, top, parts);
        merge_registers(4, bottom, parts);
        UNROLL_SHORT for (size_t i = 0; i < parts; i++) {
            v_store(4, up + i * gap, top[i]);
            v_store(4, down + i * gap, bottom[i]);
        }
    }
}

/* Writes the words column after column: `all`, or the first `count` and nothing beyond them. */
V_INLINE void read_columns(const uint32_t *words, size_t rows, bool all, size_t count,
                           uint32_t *to) {
    const size_t slots = ISA_SLOTS(4);
    uint32_t last[ISA_SLOTS(4)] = {0};
    size_t last_at = count;
    for (size_t next = 0; next < rows; next += slots) {
        const size_t row = min_size(next, rows - slots);
        vec_t v[ISA_SLOTS(4)];
        UNROLL_SHORT for (size_t i = 0; i < slots; i++) v[i] = v_load(4, words + (row + i) * slots);
        v_transpose(4, v);
        UNROLL_SHORT for (size_t i = 0; i < slots; i++) {
            const size_t at = i * rows + row;
            if (all || at + slots <= count) {
                v_store(4, to + at, v[i]);
            } else if (at < last_at) {
                v_store(4, last, v[i]);
                last_at = at;
            }
        }
    }
    for (size_t at = last_at; at < count; at++) to[at] = last[at - last_at];
}

/* Sorts `count` words into `sorted`, which has `room` for at least as many. They are spoilt, and
 * padded to the network's size and by less than a vector more. */
V_KERNEL void sort_words(uint32_t *words, size_t count, uint32_t *sorted, size_t room,
                         struct ahead ahead) {
    const size_t slots = ISA_SLOTS(4), size = max_size(network_size(count), 8 * slots),
                 rows = size / slots;
    for (size_t i = count; i < size; i += slots) v_store(4, words + i, v_set(4, INT32_MAX));
    const size_t block = block_rows(rows);
    sort_columns(words, rows, rows, ahead);
    /* What does not fill a pass of three stages goes with the stages that cross slots. */
    const size_t parts = (size_t)1 << (first_bit(rows) - first_bit(block)) % 3;
    UNROLL_SHORT for (size_t stage = 1; stage < bit_length(slots); stage++) {
        if (parts == 1)
            mirror_columns(1, words, rows, (size_t)1 << stage);
        else if (parts == 2)
            mirror_columns(2, words, rows, (size_t)1 << stage);
        else
            mirror_columns(4, words, rows, (size_t)1 << stage);
        merge_rows(words, rows, rows >> first_bit(parts), block);
    }
    if (room >= size)
        read_columns(words, rows, true, count, sorted);
    else
        read_columns(words, rows, false, count, sorted);
}

#endif
