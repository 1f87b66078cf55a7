/* Short lanes and a tiny k. Each slot follows one lane, and inserts every key into its sorted best
 * k without a branch. Keys and indices stay in registers from the first row to the outputs. */
#ifndef CTOPK_KERNELS_DIRECT_H
#define CTOPK_KERNELS_DIRECT_H

#include "slots.h"

struct podium {
    vec_t keys[ADJACENT_MAX_K], indices[ADJACENT_MAX_K];
};

/* Enters a key among the `held` of k places that are taken. The comparison is strict, so an
 * earlier equal key stays ahead. */
V_INLINE void enter_key(size_t w, size_t k, size_t held, struct podium *p, vec_t key, vec_t index) {
    /* Each comparison is made as late as it can be, so that only two take up registers. */
    vec_t beats[ADJACENT_MAX_K];
    if (held >= k) beats[k - 1] = v_less(w, key, p->keys[k - 1]);
    UNROLL for (size_t j = 0; j < min_size(held + 1, k); j++) {
        const size_t i = min_size(held, k - 1) - j;
        vec_t new_key = key, new_index = index;
        if (i > 0) {
            beats[i - 1] = v_less(w, key, p->keys[i - 1]);
            new_key = w == 4 ? v_max(w, key, p->keys[i - 1])
                             : v_select(beats[i - 1], p->keys[i - 1], key);
            new_index = v_select(beats[i - 1], p->indices[i - 1], index);
        }
        if (i < held) {
            new_key =
                w == 4 ? v_min(w, new_key, p->keys[i]) : v_select(beats[i], new_key, p->keys[i]);
            new_index = v_select(beats[i], new_index, p->indices[i]);
        }
        p->keys[i] = new_key;
        p->indices[i] = new_index;
    }
}

/* For contiguous lanes. The last rows that are turned overlap those before. */
V_INLINE void enter_turned(size_t w, bool is_float, size_t k, const struct v_centre *c,
                           const struct lanes *in, const char *x, struct podium *p) {
    const char *lanes[ISA_SLOTS(4)];
    vec_t rows[TURNED_ROWS], index = v_set(w, TURNED_ROWS);
    point_at_lanes(w, x, in->across, lanes);
    turn_rows(w, lanes, 0, rows);
    prefetch_bytes(x, in->ahead, TURNED_ROWS * ISA_SLOTS(w) * w);
    UNROLL for (size_t i = 0; i < TURNED_ROWS; i++)
        enter_key(w, k, i, p, centred_keys(w, is_float, c, rows[i]), v_set(w, (int64_t)i));
    for (size_t next = TURNED_ROWS; next < in->n; next += TURNED_ROWS) {
        const size_t row = min_size(next, in->n - TURNED_ROWS);
        turn_rows(w, lanes, row, rows);
        prefetch_bytes(x, in->ahead + (ptrdiff_t)(next * ISA_SLOTS(w) * w),
                       TURNED_ROWS * ISA_SLOTS(w) * w);
        UNROLL for (size_t i = 0; i < TURNED_ROWS; i++) {
            if (i + 1 < TURNED_ROWS && row + i < next) continue;
            enter_key(w, k, k, p, centred_keys(w, is_float, c, rows[i]), index);
            index = v_sub(w, index, v_set(w, -1));
        }
    }
}

/* For adjacent lanes. */
V_INLINE void enter_rows(size_t w, bool is_float, size_t k, const struct v_centre *c,
                         const struct lanes *in, const char *x, struct podium *p) {
    vec_t index = v_set(w, (int64_t)k);
    UNROLL for (size_t i = 0; i < k; i++, x += in->along) {
        prefetch(x, in->ahead);
        enter_key(w, k, i, p, centred_keys(w, is_float, c, v_load(w, x)), v_set(w, (int64_t)i));
    }
    for (size_t left = in->n - k; left; left--, x += in->along) {
        prefetch(x, in->ahead);
        enter_key(w, k, k, p, centred_keys(w, is_float, c, v_load(w, x)), index);
        index = v_sub(w, index, v_set(w, -1));
    }
}

V_INLINE void fetch_elements_as(size_t w, struct lanes in, const char *x, size_t k, char *rows) {
    for (; k; k--, rows += ISA_SLOTS(w) * w) {
        const char *lane = x;
        int64_t elements[ISA_SLOTS(4)];
        UNROLL for (size_t i = 0; i < ISA_SLOTS(w); i++) {
            elements[i] = load_int(w, lane + (ptrdiff_t)load_int(w, rows + i * w) * in.along);
            if (i + 1 < ISA_SLOTS(w)) lane += in.across;
        }
        UNROLL for (size_t i = 0; i < ISA_SLOTS(w); i++) store_int(w, rows + i * w, elements[i]);
    }
}

/* Replaces k vectors of indices by the elements that they name. */
V_APART void fetch_elements(size_t w, const struct lanes *in, const char *x, size_t k, char *rows) {
    TRACE(shortcut, SHORTCUT_FETCHED_VALUES);
    BY_KEY_WIDTH(w, fetch_elements_as, *in, x, k, rows);
}

/* Turns the keys into their elements. A zero or a NaN shares its key, so it is read again. */
V_INLINE void restore_elements(size_t w, bool is_float, size_t k, const struct v_centre *c,
                               const struct lanes *in, const char *x, struct podium *p) {
    /* Adding `turn` makes the magnitudes from 1 on the least integers, and zero the greatest. */
    const vec_t turn = v_set(w, int_max(w)), most = v_add(w, c->infinity, turn);
    vec_t shared = v_set(w, 0);
    UNROLL for (size_t i = 0; i < k; i++) {
        const vec_t key = p->keys[i], size = v_with_sign(w, key, key);
        if (!is_float) {
            p->keys[i] = v_xor(w == 8 ? v_sub(w, key, c->offset) : key, c->flip);
            continue;
        }
        shared = v_or(shared, v_less(w, most, v_add(w, size, turn)));
        p->keys[i] = v_or(size, v_and(v_xor(key, c->flip), v_set(w, int_min(w))));
    }
    if (!is_float || !v_any(shared)) return;
    char rows[ADJACENT_MAX_K][MAX_VECTOR_BYTES], *row = rows[0];
    UNROLL for (size_t i = 0; i < k; i++) v_store(w, row + i * ISA_SLOTS(w) * w, p->indices[i]);
    fetch_elements(w, in, x, k, row);
    UNROLL for (size_t i = 0; i < k; i++) p->keys[i] = v_load(w, row + i * ISA_SLOTS(w) * w);
}

/* From a vector for each place to the places of one lane after another. */
V_INLINE void interleave_places(size_t w, size_t k, vec_t *v) {
    vec_t evens[2], odds[2];
    if (k == 2) v_zip(w, v[0], v[1], v);
    if (k == 3) v_zip_three(w, v);
    if (k != 4) return;
    v_zip(w, v[0], v[2], evens);
    v_zip(w, v[1], v[3], odds);
    v_zip(w, evens[0], odds[0], v);
    v_zip(w, evens[1], odds[1], v + 2);
}

/* Half a vector of indices overwrites as many more, which come later or are padding. */
V_INLINE void store_ranking(size_t w, size_t k, const struct podium *p, struct places to,
                            size_t lane) {
    UNROLL for (size_t i = 0; i < k; i++) {
        const vec_t twice[2] = {p->indices[i], p->indices[i]};
        v_store(4, to.at + i * to.rank_step + lane, w == 4 ? twice[0] : v_narrow(twice));
    }
}

V_INLINE void store_places(size_t w, size_t k, const struct podium *p, char *values,
                           ptrdiff_t value_step, char *indices, ptrdiff_t index_step) {
    UNROLL for (size_t i = 0; i < k; i++) {
        v_store(w, values + (ptrdiff_t)i * value_step, p->keys[i]);
        v_store_indices(w, indices + (ptrdiff_t)i * index_step, p->indices[i]);
    }
}

V_INLINE void select_as(size_t w, bool is_float, bool turns, size_t k, const struct order *o,
                        const struct lanes *given, const struct layers *layers,
                        const struct outputs *out) {
    const size_t slots = ISA_SLOTS(w);
    const struct lanes in = *given;
    const struct v_centre c = spread_centre(w, o);
    const ptrdiff_t across = turns ? in.across : (ptrdiff_t)w;
    const struct outputs to = *out;
    const size_t last = in.count - slots;
    const char *first = in.x;
    char *values = to.values, *indices = to.indices;
    for (size_t left = layers->count;;) {
        for (size_t lane = 0;; lane = min_size(lane + slots, last)) {
            const char *x = first + (ptrdiff_t)lane * across;
            struct podium p;
            if (turns)
                enter_turned(w, is_float, k, &c, &in, x, &p);
            else
                enter_rows(w, is_float, k, &c, &in, x, &p);
            if (to.destination != TO_RANKING) restore_elements(w, is_float, k, &c, given, x, &p);
            if (to.destination == TO_RANKING) {
                store_ranking(w, k, &p, to.ranking, lane);
            } else if (k > 1 && k <= DIRECT_MAX_K && to.destination == TO_DENSE_LANES) {
                interleave_places(w, k, p.keys);
                interleave_places(w, k, p.indices);
                store_places(w, k, &p, values + lane * k * w, (ptrdiff_t)(slots * w),
                             indices + lane * k * 8, (ptrdiff_t)(slots * 8));
            } else {
                store_places(w, k, &p, values + lane * w, to.value_along, indices + lane * 8,
                             to.index_along);
            }
            if (lane == last) break;
        }
        if (!--left) return;
        first += layers->x;
        values += layers->values;
        indices += layers->indices;
    }
}

/* Each instance is a function of its own, or compilers keep its standings in memory. */
#define DIRECT_INSTANCE(name, w, is_float, turns, k)                                               \
    V_APART void ISA_NAME(name)(const struct order *o, const struct lanes *in,                     \
                                const struct layers *layers, const struct outputs *out) {          \
        select_as(w, is_float, turns, k, o, in, layers, out);                                      \
    }
#define DIRECT_ENTRY(name, w, is_float, turns, k) KEY_WIDTHS &w ? ISA_NAME(name) : NULL,
#define EACH_K(X, name, ...)                                                                       \
    X(name##_1, __VA_ARGS__, 1)                                                                    \
    X(name##_2, __VA_ARGS__, 2) X(name##_3, __VA_ARGS__, 3) X(name##_4, __VA_ARGS__, 4)
#define EACH_LAYOUT(X, name, w, is_float)                                                          \
    EACH_K(X, name##_adjacent, w, is_float, false) EACH_K(X, name##_turned, w, is_float, true)
#define EACH_DIRECT(X)                                                                             \
    EACH_LAYOUT(X, direct_i32, 4, false)                                                           \
    EACH_LAYOUT(X, direct_f32, 4, true)                                                            \
    EACH_LAYOUT(X, direct_i64, 8, false)                                                           \
    EACH_LAYOUT(X, direct_f64, 8, true)                                                            \
    X(direct_i32_adjacent_5, 4, false, false, 5) X(direct_f32_adjacent_5, 4, true, false, 5)
EACH_DIRECT(DIRECT_INSTANCE)

/* Finds the best k of lanes that are adjacent, or else contiguous and TURNED_ROWS long. The two
 * instances with a fifth place come last, and cannot write TO_DENSE_LANES. */
V_KERNEL void select_directly(const struct order *o, const struct lanes *in, size_t k,
                              const struct layers *layers, const struct outputs *out) {
    static void (*const instances[])(const struct order *, const struct lanes *,
                                     const struct layers *,
                                     const struct outputs *) = {EACH_DIRECT(DIRECT_ENTRY)};
    const size_t turns = turns_lanes(o->width, in), format = o->width / 8 * 2 + o->is_float;
    ASSERT(k <= (turns || format > 1 ? DIRECT_MAX_K : ADJACENT_MAX_K));
    ASSERT(k <= in->n && in->count >= ISA_SLOTS(o->width));
    ASSERT((turns || in->across == (ptrdiff_t)o->width));
    instances[k > DIRECT_MAX_K ? 8 * DIRECT_MAX_K + format
                               : (2 * format + turns) * DIRECT_MAX_K + k - 1](o, in, layers, out);
}

#endif
