/* Finds ranks in a stack: short lanes side by side, each in a slot of its own. The network sorts
 * the whole keys of a vector of lanes at once, and the key of rank r is then in row r. No index
 * goes along, so it needs no words and no settling, and its time does not depend on the data. The
 * slots are as wide as the elements, so a vector takes four times as many bytes as floats. */
#ifndef CTOPK_KERNELS_STACK_H
#define CTOPK_KERNELS_STACK_H

#include "loading.h"
#include "network.h"
#include "slots.h"

V_APART void sort_other_columns(size_t w, uint32_t *words, size_t count, size_t run) {
    BY_WIDTH_IN(WIDTHS & ~4, w, sort_columns_as, words, count, run, nothing_ahead);
}

V_INLINE const char *stacked_row(size_t w, const struct stack *s, size_t lane, size_t row) {
    prefetch((const void *)(s->next + lane * s->next_lane + row * s->next_row), 0);
    return s->x + lane * w + (ptrdiff_t)row * s->along;
}

/* Sorts the keys of a vector of lanes into s->sorted, where hidden elements and omitted NaNs are
 * behind all the competitors. Returns whether each lane has n of those, and in that case sorts only
 * each `run` rows. */
V_INLINE bool sort_slots(size_t w, const struct question *q, const struct v_order *o,
                         const struct stack *s, size_t lane, size_t rows, size_t run) {
    const size_t step = ISA_SLOTS(w) * w;
    const vec_t last = v_set(w, last_competitor(q, w));
    /* On masks, "less" means that the first is set and the second is not. */
    const vec_t unused = v_load_once(w, ones_after(min_size((s->lanes - lane) * w, step)));
    vec_t absent = v_set(w, s->n < q->least ? -1 : 0);
    if (s->n <= FEW_FRAMES && !s->mask && !q->merges_keys) {
        vec_t v[FEW_FRAMES];
        TRACE(rank_turn, RANK_TURN_FEW_FRAMES);
        UNROLL_SHORT for (size_t row = 0; row < FEW_FRAMES; row++) v[row] =
            row < s->n ? loose_keys(w, w > 1, o, stacked_row(w, s, lane, row))
                       : v_set(w, int_max(w));
        sort_some_registers(w, v, FEW_FRAMES);
        UNROLL_SHORT for (size_t row = 0; row < FEW_FRAMES; row++)
            v_store(w, s->sorted + row * step, v[row]);
        absent = v_or(absent, v_less(w, last, v_load_once(w, s->sorted + (s->n - 1) * step)));
        return !v_any(v_less(w, absent, unused));
    }
    for (size_t row = 0; row < s->n; row++) {
        vec_t keys = asked_keys(w, q->merges_keys, o, stacked_row(w, s, lane, row));
        if (w > 1) absent = v_or(absent, v_less(w, last, keys));
        if (s->mask) {
            const vec_t hidden = hidden_slots(w, s->mask + lane + row * s->mask_pitch);
            absent = v_or(absent, hidden);
            keys = hide_keys(w, keys, hidden);
        }
        v_store(w, s->sorted + row * step, keys);
    }
    const bool are_whole = !v_any(v_less(w, absent, unused));
    /* Given the true count, the network skips runs of padding. That costs it some divisions, which
     * a few rows of padding do not repay. */
    const size_t count = rows - s->n < REGISTER_ROWS ? rows : s->n;
    if (w == 4)
        sort_columns((uint32_t *)(void *)s->sorted, count, are_whole ? run : rows, nothing_ahead);
    else
        sort_other_columns(w, (uint32_t *)(void *)s->sorted, count, are_whole ? run : rows);
    return are_whole;
}

/* The sum of the neighbours' ranks, each counted from 1. An empty lane has those of row -1. */
V_INLINE size_t listed_rows(const struct question *q, const struct stack *s, size_t fraction,
                            size_t competitors) {
    uint16_t unlisted = UINT16_MAX, *entry = &unlisted;
    if (competitors <= s->most_listed)
        entry = &s->ranks[fraction * (s->most_listed + 1) + competitors];
    if (SELDOM(*entry == UINT16_MAX)) {
        const struct neighbours ranks =
            find_neighbours(q->method, q->fractions[fraction], competitors + !competitors);
        *entry = (uint16_t)(competitors ? 2 + ranks.lower + ranks.upper : 0);
    }
    return *entry;
}

/* Gives the keys of a rank and of the one before, among two sorted runs of rows that follow each
 * other. This is the first stage of their merge, with its mirror at that rank: each pair has one
 * key that is before the rank, and one that is not. */
V_INLINE void cut_runs(size_t w, const char *first, size_t run, size_t rank, vec_t *keys) {
    const size_t step = ISA_SLOTS(w) * w, unpaired = rank < run ? rank : rank - run - (rank > run);
    const char *const second = first + run * step;
    const vec_t a = v_load(w, first + unpaired * step), b = v_load(w, second + unpaired * step);
    vec_t low = rank > run ? v_max(w, a, b) : v_set(w, int_min(w));
    vec_t high = rank < run ? v_min(w, a, b) : v_set(w, int_max(w));
    ROLLED for (size_t i = rank - min_size(rank, run); i < min_size(rank, run); i++) {
        vec_t lesser = v_load(w, first + i * step),
              greater = v_load(w, second + (rank - 1 - i) * step);
        exchange(w, &lesser, &greater);
        low = v_max(w, low, lesser), high = v_min(w, high, greater);
    }
    keys[0] = low, keys[1] = high;
}

/* The two neighbours of each fraction, as keys, for lanes that all have n competitors. */
V_INLINE void pick_rows(size_t w, const struct question *q, const struct stack *s,
                        const struct sheet *sheet, size_t lane, size_t rows, size_t run) {
    for (size_t j = 0; j < q->count; j++) {
        const size_t sum = listed_rows(q, s, j, s->n) - 2;
        const struct neighbours ranks = {sum / 2, sum - sum / 2};
        vec_t keys[2];
        if (run < rows) {
            TRACE(rank_turn, RANK_TURN_UNMERGED_HALVES);
            cut_runs(w, s->sorted, run, ranks.upper, keys);
            if (ranks.lower == ranks.upper) keys[0] = keys[1];
        } else {
            keys[0] = v_load_once(w, s->sorted + ranks.lower * ISA_SLOTS(w) * w);
            keys[1] = v_load_once(w, s->sorted + ranks.upper * ISA_SLOTS(w) * w);
        }
        v_store(w, sheet_cell(w, sheet, j, false, lane), keys[0]);
        v_store(w, sheet_cell(w, sheet, j, true, lane), keys[1]);
    }
}

/* Each lane's competitors in some rows, as count_competitors() gives them but for its least. */
V_INLINE vec_t count_slots(size_t w, const struct question *q, const struct stack *s, size_t lane,
                           size_t first, size_t end) {
    vec_t shown = v_set(w, (int64_t)(end - first)), lower = v_set(w, 0);
    ROLLED for (size_t row = first; s->mask && q->nan != NAN_OMITTED && row < end; row++) shown =
        v_add(w, shown, hidden_slots(w, s->mask + lane + row * s->mask_pitch));
    if (w == 1 || q->nan == NAN_COMPETES) return shown;
    ROLLED for (size_t row = first; row < end; row++) {
        const vec_t keys = v_load_once(w, s->sorted + row * ISA_SLOTS(w) * w);
        lower = v_sub(w, lower, v_less(w, keys, v_set(w, q->top)));
    }
    return q->nan == NAN_OMITTED ? lower : v_and(lower, v_equal(w, lower, shown));
}

V_INLINE void store_numbers(size_t w, bool adds, vec_t v, int64_t *numbers) {
    char slots[MAX_VECTOR_BYTES];
    v_store(w, slots, v);
    ROLLED for (size_t i = 0; i < ISA_SLOTS(w); i++) numbers[i] =
        (adds ? numbers[i] : 0) + load_int(w, slots + i * w);
}

/* The index of each lane's k-th element, or n if it has fewer than k competitors. Equal keys rank
 * by index. So if m of the first k sorted keys equal the k-th, the answer is the m-th element of
 * the lane with that key. `missing` starts at m and falls at each such element, and the index is
 * the number of rows after which it is still positive. The last row need not be read for that, so
 * the index is in range even if another thread has changed the lane. A slot must hold n. */
V_INLINE vec_t index_of_kth(size_t w, const struct question *q, const struct v_order *o,
                            const struct stack *s, size_t lane, bool are_whole) {
    const size_t step = ISA_SLOTS(w) * w;
    const vec_t key = v_load(w, s->sorted + (q->k - 1) * step), none = v_set(w, 0);
    const char *const x = s->x + lane * w;
    vec_t missing = none, index = none;
    ROLLED for (size_t row = 0; row < q->k; row++) missing =
        v_sub(w, missing, v_equal(w, v_load_once(w, s->sorted + row * step), key));
    for (size_t row = 0, at = lane; row + 1 < s->n; row++, at += s->mask_pitch) {
        vec_t equal =
            v_equal(w, asked_keys(w, q->merges_keys, o, x + (ptrdiff_t)row * s->along), key);
        if (s->mask) equal = v_less(w, equal, hidden_slots(w, s->mask + at));
        missing = v_add(w, missing, equal);
        index = v_sub(w, index, v_less(w, none, missing));
    }
    if (are_whole) return index;
    const vec_t lacks = v_less(w, count_slots(w, q, s, lane, 0, s->n), v_set(w, (int64_t)q->k));
    return v_max(w, index, v_and(lacks, v_set(w, (int64_t)s->n)));
}

/* The two neighbours of each fraction, as keys, for lanes whose competitors must be counted. */
V_INLINE void pick_singly(size_t w, const struct question *q, const struct stack *s,
                          const struct sheet *sheet, size_t lane) {
    const size_t slots = ISA_SLOTS(w), step = slots * w, most = w == 1 ? INT8_MAX : s->n;
    int64_t *const counts = sheet->numbers + lane;
    for (size_t row = 0; row < s->n; row += most)
        store_numbers(w, row > 0, count_slots(w, q, s, lane, row, min_size(row + most, s->n)),
                      counts);
    ROLLED for (size_t i = 0; q->least > 1 && i < slots; i++) counts[i] =
        (size_t)counts[i] < q->least ? 0 : counts[i];
    for (size_t j = 0; j < q->count; j++) {
        char *const lower = sheet_cell(w, sheet, j, false, lane);
        char *const upper = sheet_cell(w, sheet, j, true, lane);
        ROLLED for (size_t i = 0; i < slots; i++) {
            const size_t rows = listed_rows(q, s, j, (size_t)counts[i]);
            const char *const column = s->sorted - step + i * w;
            const int64_t low = load_int(w, column + rows / 2 * step);
            const int64_t high = load_int(w, column + (rows - rows / 2) * step);
            store_int(w, lower + i * w, low), store_int(w, upper + i * w, high);
        }
    }
}

V_INLINE bool rank_stack_as(size_t w, struct question q, struct stack s, struct sheet sheet) {
    const size_t slots = ISA_SLOTS(w), step = slots * w, rows = network_size(s.n);
    const struct v_order o = spread_order(w, &q.order);
    /* The last merge takes four stages or more, and a fraction needs about two of those. */
    const size_t run = !q.k && q.count <= 2 && rows >= 2 * REGISTER_ROWS ? rows / 2 : rows;
    size_t counted = 0; /* the lanes whose numbers have been written */
    v_store(w, s.sorted - step, v_set(w, q.nothing));
    /* Sorting leaves this padding behind all the keys, so it serves every vector of lanes. */
    ROLLED for (size_t row = s.n; row < rows; row++)
        v_store(w, s.sorted + row * step, v_set(w, int_max(w)));
    for (size_t lane = 0; lane < s.lanes; lane += slots) {
        const bool are_whole = sort_slots(w, &q, &o, &s, lane, rows, run);
        if (q.k) {
            store_numbers(w, false, index_of_kth(w, &q, &o, &s, lane, are_whole),
                          sheet.numbers + lane);
            counted = lane + slots;
        } else if (!are_whole) {
            ROLLED while (counted < lane) sheet.numbers[counted++] = (int64_t)s.n;
            pick_singly(w, &q, &s, &sheet, lane);
            counted += slots;
        } else {
            pick_rows(w, &q, &s, &sheet, lane, rows, run);
        }
    }
    ROLLED while (counted && counted < s.lanes) sheet.numbers[counted++] = (int64_t)s.n;
    /* The neighbours are turned from keys back into elements. */
    for (size_t row = 0; !q.k && row < 2 * q.count; row++) {
        ROLLED for (size_t lane = 0; lane < s.lanes; lane += slots) {
            char *const at = sheet_cell(w, &sheet, row / 2, row % 2, lane);
            v_store(w, at, elements_of(w, w > 1, &o, v_load(w, at)));
        }
    }
    return counted > 0;
}

/* Answers the question for each lane of a stack. Returns whether it has written the sheet's
 * numbers, which it spares if they all are n competitors. It reads and writes whole vectors, so
 * every row must have room up to the end of its last one. */
V_KERNEL bool rank_stack(const struct question *q, const struct stack *s,
                         const struct sheet *sheet) {
    return BY_WIDTH_OR_KEY(q->order.width, rank_stack_as, *q, *s, *sheet);
}

#endif
