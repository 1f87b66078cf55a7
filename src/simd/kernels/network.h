/* Batcher's bitonic sorting network, for signed 32-bit words.
 *
 * A sequence is *bitonic* if it rises and then falls, or is a rotation of one that does. A *stage*
 * compares each element of its first half with the one half its length further on, and puts the
 * lesser first. Both halves are then bitonic, and nothing in the first exceeds anything in the
 * second, so repeating that on the halves sorts it. To merge two rising runs, the first stage is
 * *mirrored*: it compares the first element with the last, the second with the last but one, and so
 * on. That has the same effect, and no run ever has to be sorted in reverse.
 *
 * The words form a matrix with one vector for each row, and ranks run down the columns. With 4
 * slots and 8 rows, the ranks end up as:
 *
 *     row 0     0   8  16  24
 *     row 1     1   9  17  25
 *     ...
 *     row 7     7  15  23  31
 *
 * So most comparators are a plain minimum and maximum of two rows, with no shuffle. sort_words()
 * takes four steps:
 * 1. It sorts the columns of each *block* of 8, 10 or 12 rows, in registers. The number of blocks
 *    is a power of two, and having three sizes keeps the padding small.
 * 2. It merges runs of blocks, two at a time, until each column is sorted.
 * 3. It merges the columns, two at a time. Only the first stages of these merges cross slots.
 * 4. It transposes the matrix, to write the words out in order.
 *
 * The first two steps alone, sort_columns(), sort a separate lane in each slot. The functions that
 * take a `w` also do that for keys of other widths, whose rows have as many bytes. */
#ifndef CTOPK_KERNELS_NETWORK_H
#define CTOPK_KERNELS_NETWORK_H

#include "names.h"

V_INLINE void exchange(size_t w, vec_t *a, vec_t *b) {
    vec_t low = v_min(w, *a, *b);
    *b = v_max(w, *a, *b);
    *a = low;
}

/* One stage within a vector, between the slots that are `distance` apart. */
V_INLINE vec_t exchange_slots(vec_t v, size_t distance) {
    vec_t other = v_swap(4, v, distance);
    return v_blend(distance, v_min(4, v, other), v_max(4, v, other));
}

/* Sorts the columns of 1, 2, 4 or 8 vectors, if they are bitonic. */
V_INLINE void merge_registers(size_t w, vec_t *v, size_t count) {
    UNROLL_SHORT for (size_t stage = 0; stage < 3; stage++) {
        const size_t distance = count >> 1 >> stage;
        UNROLL_SHORT for (size_t i = 0; i < count; i++) {
            if (distance && !(i & distance)) exchange(w, &v[i], &v[i + distance]);
        }
    }
}

/* The first log2(count) stages of merging each `span` rows. Those stages only compare rows that are
 * a multiple of span / count apart, so it loads `count` such rows, and runs all the stages on them
 * in registers. If `mirror`, each half of a span is sorted, and the first stage is mirrored.
 * Otherwise the span is bitonic. */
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

/* Sorts the columns of up to 8 vectors, by the 19 comparators of Batcher's odd-even merge sort. A
 * missing row acts as one of greatest keys, which never move, so its comparators are left out. */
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

/* Sorts the columns of 8, 10 or 12 vectors. `bitonic` says that they are so already, which saves
 * comparators. A stage can halve a bitonic run of any even length, and the runs of 3 or 5 rows that
 * this may leave are simply sorted. */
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

/* One pass over memory in the merge of each *span rows. It runs up to three stages, since 8 rows
 * fit the vector registers, but does not go below a block. It sets *span to the length of the
 * bitonic runs that remain. */
V_INLINE void merge_rows_once(size_t w, bool mirror, uint32_t *words, size_t rows, size_t *span,
                              size_t block) {
    if (ISA_SLOTS(4) > 1 && *span >= 8 * block) {
        merge_rows_by(w, 8, mirror, words, rows, *span);
        *span /= 8;
    } else if (*span >= 4 * block) {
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

/* The size of block of which a run of the network has a power of two. */
V_INLINE size_t block_rows(size_t run) {
    const size_t odd = run >> first_bit(run);
    return odd == 5 ? 10 : odd == 3 ? 12 : 8;
}

V_INLINE void sort_columns_as(size_t w, uint32_t *words, size_t count, size_t run,
                              struct ahead ahead) {
    const size_t block = block_rows(run);
    /* The prefetching is spread evenly: one share for the blocks, and two for each round of
     * merges. */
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

/* Sorts the columns of each `run` rows, where `run` is a result of network_size(). The rows from
 * `count` on must be padding of greatest keys, up to the end of the last run. */
V_KERNEL void sort_columns(uint32_t *words, size_t count, size_t run, struct ahead ahead) {
    sort_columns_as(4, words, count, run, ahead);
}

/* The stages that cross slots when each `span` columns are merged into one run. Ranks run down the
 * columns, so the mirror image of a word is in the opposite column of its span, and as far from the
 * bottom as the word is from the top. Hence it takes two such rows together. */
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

/* Runs mirror_slots() on all the rows. In the same pass it runs the next log2(parts) stages, which
 * leave `parts` bitonic runs in each column. */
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

/* Writes the words column after column, by transposing a square at a time. It writes `all` of the
 * matrix, or else the first `count` words and nothing beyond them. The vector that straddles the
 * count then waits in `last`. */
V_INLINE void read_columns(const uint32_t *words, size_t rows, bool all, size_t count,
                           uint32_t *to) {
    const size_t slots = ISA_SLOTS(4);
    uint32_t last[ISA_SLOTS(4)] = {0};
    size_t last_at = count;
    for (size_t next = 0; next < rows; next += slots) {
        const size_t row = min_size(next, rows - slots);
        vec_t v[ISA_SLOTS(4)];
        UNROLL_SLOTS for (size_t i = 0; i < slots; i++) v[i] = v_load(4, words + (row + i) * slots);
        v_transpose(4, v);
        UNROLL_SLOTS for (size_t i = 0; i < slots; i++) {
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

/* Sorts `count` words into `sorted`, which has `room` for at least as many. It spoils `words`, and
 * pads them there: that array must hold the network's size, at least 8 vectors, and one vector
 * more. */
V_KERNEL void sort_words(uint32_t *words, size_t count, uint32_t *sorted, size_t room,
                         struct ahead ahead) {
#ifdef BASE_NAME
    if (network_size(count) < ISA_SLOTS(4) * ISA_SLOTS(4)) { /* it reads out whole squares */
        BASE_NAME(sort_words)(words, count, sorted, room, ahead);
        return;
    }
#endif
    const size_t slots = ISA_SLOTS(4), size = max_size(network_size(count), 8 * slots),
                 rows = size / slots;
    for (size_t i = count; i < size; i += slots) v_store(4, words + i, v_set(4, INT32_MAX));
    const size_t block = block_rows(rows);
    sort_columns(words, rows, rows, ahead);
    /* merge_rows() is best at three stages for each pass. The one or two that would be left over go
     * into the pass that crosses slots. */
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
