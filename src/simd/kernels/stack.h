/* Finds ranks in a stack: short lanes side by side, each in a slot of its own. The network sorts
 * the whole keys of a vector of lanes at once, and the key of rank r is then in row r. No index
 * goes along, so it needs no words and no settling, and its time does not depend on the data. */
#ifndef CTOPK_KERNELS_STACK_H
#define CTOPK_KERNELS_STACK_H

#include "fences.h"
#include "network.h"
#include "slots.h"

V_APART void sort_wide_columns(uint32_t *words, size_t count, size_t run) {
    sort_columns_as(8, words, count, run, nothing_ahead);
}

/* Sorts the keys of a vector of lanes into s->sorted, and returns their numbers of competitors, as
 * count_competitors() would. Hidden elements and omitted NaNs sort behind all the competitors. */
V_INLINE vec_t sort_slots(size_t w, const struct question *q, const struct v_order *o,
                          const struct stack *s, size_t lane, size_t rows) {
    const vec_t top = v_set(w, q->top);
    vec_t shown = v_set(w, (int64_t)s->n), lower = v_set(w, 0);
    const char *const x = s->x + lane * w;
    uintptr_t next = s->next + lane * s->next_lane;
    for (size_t row = 0, at = lane; row < s->n; row++, at += s->pitch, next += s->next_row) {
        prefetch((const void *)next, 0);
        vec_t keys = asked_keys(w, q->merges_keys, o, x + (ptrdiff_t)row * s->along);
        if (s->mask) {
            const vec_t hidden = hidden_slots(w, s->mask + at);
            keys = hide_keys(w, keys, hidden);
            shown = v_add(w, shown, hidden);
        }
        lower = v_sub(w, lower, v_less(w, keys, top));
        v_store(w, s->sorted + row * ISA_SLOTS(w) * w, keys);
    }
    /* Given the true count, the network skips runs of padding. That costs it some divisions, which
     * a few rows of padding do not repay. */
    const size_t count = rows - s->n < REGISTER_ROWS ? rows : s->n;
    if (w == 8)
        sort_wide_columns((uint32_t *)(void *)s->sorted, count, rows);
    else
        sort_columns((uint32_t *)(void *)s->sorted, count, rows, nothing_ahead);
    if (q->nan == NAN_COMPETES) return shown;
    return q->nan == NAN_OMITTED ? lower : v_and(lower, v_equal(w, lower, shown));
}

/* The index of each lane's k-th element, or n if it has fewer than k competitors. Equal keys rank
 * by index. So if m of the first k sorted keys equal the k-th, the answer is the m-th element of
 * the lane with that key. `missing` starts at m and falls at each such element, and the index is
 * the number of rows after which it is still positive. The last row need not be read for that, so
 * the index is in range even if another thread has changed the lane. */
V_INLINE vec_t index_of_kth(size_t w, const struct question *q, const struct v_order *o,
                            const struct stack *s, size_t lane, vec_t competitors) {
    const size_t step = ISA_SLOTS(w) * w;
    const vec_t key = v_load(w, s->sorted + (q->k - 1) * step), none = v_set(w, 0);
    const char *const x = s->x + lane * w;
    vec_t missing = none, index = none;
    for (size_t row = 0; row < q->k; row++)
        missing = v_sub(w, missing, v_equal(w, v_load_once(w, s->sorted + row * step), key));
    for (size_t row = 0, at = lane; row + 1 < s->n; row++, at += s->pitch) {
        vec_t equal =
            v_equal(w, asked_keys(w, q->merges_keys, o, x + (ptrdiff_t)row * s->along), key);
        /* On masks, "less" means that the first is set and the second is not. */
        if (s->mask) equal = v_less(w, equal, hidden_slots(w, s->mask + at));
        missing = v_add(w, missing, equal);
        index = v_sub(w, index, v_less(w, none, missing));
    }
    return v_select(v_less(w, competitors, v_set(w, (int64_t)q->k)), v_set(w, (int64_t)s->n),
                    index);
}

/* Writes the keys of the two neighbours of each fraction. `are_whole` says that all the lanes have
 * n competitors. They then want the same ranks, and a whole row is copied at once. */
V_INLINE void pick_neighbours(size_t w, const struct question *q, const struct stack *s,
                              size_t lane, bool are_whole) {
    const size_t slots = ISA_SLOTS(w), step = slots * w;
    for (size_t j = 0; j < q->count; j++) {
        const struct margin fraction = margin_of(q->fractions[j]);
        char *const lower = s->neighbours + (2 * j * s->pitch + lane) * w;
        char *const upper = lower + s->pitch * w;
        if (are_whole) {
            const struct neighbours ranks = neighbours_of(fraction, s->n);
            v_store(w, lower, v_load_once(w, s->sorted + ranks.lower * step));
            v_store(w, upper, v_load_once(w, s->sorted + ranks.upper * step));
            continue;
        }
        for (size_t at = 0; at < step; at += w) {
            const size_t competitors = (size_t)load_int(w, s->numbers + lane * w + at);
            const struct neighbours ranks = neighbours_of(fraction, competitors + !competitors);
            const int64_t low = load_int(w, s->sorted + ranks.lower * step + at);
            const int64_t high = load_int(w, s->sorted + ranks.upper * step + at);
            store_int(w, lower + at, competitors ? low : q->nothing);
            store_int(w, upper + at, competitors ? high : q->nothing);
        }
    }
}

V_INLINE void rank_stack_as(size_t w, struct question q, struct stack s) {
    const size_t slots = ISA_SLOTS(w), rows = network_size(s.n);
    const struct v_order o = spread_order(w, &q.order);
    /* Sorting leaves this padding behind all the keys, so it serves every vector of lanes. */
    for (size_t row = s.n; row < rows; row++)
        v_store(w, s.sorted + row * slots * w, v_set(w, int_max(w)));
    for (size_t lane = 0; lane < s.lanes; lane += slots) {
        const vec_t competitors = sort_slots(w, &q, &o, &s, lane, rows);
        v_store(w, s.numbers + lane * w,
                q.k ? index_of_kth(w, &q, &o, &s, lane, competitors) : competitors);
        if (!q.k)
            pick_neighbours(w, &q, &s, lane,
                            v_all(v_equal(w, competitors, v_set(w, (int64_t)s.n))));
    }
    /* The neighbours are turned from keys back into elements. */
    for (size_t row = 0; !q.k && row < 2 * q.count; row++) {
        for (size_t lane = 0; lane < s.lanes; lane += slots) {
            char *const at = s.neighbours + (row * s.pitch + lane) * w;
            v_store(w, at, elements_of(w, true, &o, v_load(w, at)));
        }
    }
}

/* Answers the question for each lane of a stack. It reads and writes whole vectors, so every row
 * must have room up to the end of its last one. */
V_KERNEL void rank_stack(const struct question *q, const struct stack *s) {
    BY_KEY_WIDTH(q->order.width, rank_stack_as, *q, *s);
}

#endif
