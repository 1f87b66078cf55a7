/* Selection by branch-free insertion, for short lanes and a tiny k. Each slot follows one lane, and
 * keeps its best k keys in order, with their indices. They stay in registers from the first row to
 * the outputs.
 *
 * Inserting a key into a sorted list leaves each place with one of three things: what it had, the
 * key, or what the place before it had. It is always the median of the three, so
 *
 *     new[i] = min(old[i], max(key, old[i - 1]))
 *
 * For example, inserting 4 into 2 5 7 gives min(2, 4), min(5, max(4, 2)) and min(7, max(4, 5)),
 * which is 2 4 5. The indices follow their keys by selects. After each row:
 *
 * 1. The places hold the lane's best elements so far, best first, as centred keys.
 * 2. Equal keys are in index order, because rows come in that order and a key must be strictly less
 *    to pass another. */
#ifndef CTOPK_KERNELS_DIRECT_H
#define CTOPK_KERNELS_DIRECT_H

#include "slots.h"

/* A vector of keys and a vector of indices for each place, best first. */
struct podium {
    vec_t keys[ADJACENT_MAX_K], indices[ADJACENT_MAX_K];
};

/* Inserts a row of keys into k places, of which `held` are taken so far. It goes from the last
 * place to the first, so that each still sees the old value of the one before. 8-byte slots have no
 * instruction for a minimum, so their keys are selected by the same comparisons as the indices. */
V_INLINE void enter_key(size_t w, size_t k, size_t held, struct podium *p, vec_t key, vec_t index) {
    /* Each comparison is made as late as it can be, so that only two take up registers. */
    verdict_t beats[ADJACENT_MAX_K];
    if (held >= k) beats[k - 1] = v_judge(w, key, p->keys[k - 1]);
    UNROLL for (size_t j = 0; j < min_size(held + 1, k); j++) {
        const size_t i = min_size(held, k - 1) - j;
        vec_t new_key = key, new_index = index;
        if (i > 0) {
            beats[i - 1] = v_judge(w, key, p->keys[i - 1]);
            new_key = w == 4 ? v_max(w, key, p->keys[i - 1])
                             : v_choose(w, beats[i - 1], p->keys[i - 1], key);
            new_index = v_choose(w, beats[i - 1], p->indices[i - 1], index);
        }
        if (i < held) {
            new_key =
                w == 4 ? v_min(w, new_key, p->keys[i]) : v_choose(w, beats[i], new_key, p->keys[i]);
            new_index = v_choose(w, beats[i], new_index, p->indices[i]);
        }
        p->keys[i] = new_key;
        p->indices[i] = new_index;
    }
}

/* Fills the podium from contiguous lanes. The last rows that are transposed overlap those before,
 * and the ones that have been entered already are skipped. */
V_INLINE void enter_transposed(size_t w, bool is_float, size_t k, const struct v_centre *c,
                               const struct lanes *in, const char *x, struct podium *p) {
    vec_t rows[TRANSPOSED_ROWS], index = v_set(w, TRANSPOSED_ROWS);
    transpose_rows(w, x, in->across, 0, rows);
    prefetch_bytes(x, in->ahead, TRANSPOSED_ROWS * ISA_SLOTS(w) * w);
    UNROLL for (size_t i = 0; i < TRANSPOSED_ROWS; i++)
        enter_key(w, k, i, p, centred_keys(w, is_float, c, rows[i]), v_set(w, (int64_t)i));
    for (size_t next = TRANSPOSED_ROWS; next < in->n; next += TRANSPOSED_ROWS) {
        const size_t row = min_size(next, in->n - TRANSPOSED_ROWS);
        transpose_rows(w, x, in->across, row, rows);
        prefetch_bytes(x, in->ahead + (ptrdiff_t)(next * ISA_SLOTS(w) * w),
                       TRANSPOSED_ROWS * ISA_SLOTS(w) * w);
        UNROLL for (size_t i = 0; i < TRANSPOSED_ROWS; i++) {
            if (i + 1 < TRANSPOSED_ROWS && row + i < next) continue;
            enter_key(w, k, k, p, centred_keys(w, is_float, c, rows[i]), index);
            index = v_sub(w, index, v_set(w, -1));
        }
    }
}

/* Fills the podium from adjacent lanes. */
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
        UNROLL_SLOTS for (size_t i = 0; i < ISA_SLOTS(w); i++) {
            elements[i] = load_int(w, lane + (ptrdiff_t)load_int(w, rows + i * w) * in.along);
            if (i + 1 < ISA_SLOTS(w)) lane += in.across;
        }
        UNROLL_SLOTS for (size_t i = 0; i < ISA_SLOTS(w); i++)
            store_int(w, rows + i * w, elements[i]);
    }
}

/* Replaces k vectors of indices by the elements that they name. */
V_APART void fetch_elements(size_t w, const struct lanes *in, const char *x, size_t k, char *rows) {
    TRACE(shortcut, SHORTCUT_FETCHED_VALUES);
    BY_KEY_WIDTH(w, fetch_elements_as, *in, x, k, rows);
}

/* Which magnitudes of floats are neither zero nor NaN? Adding the greatest integer wraps those from
 * 1 on round to the least, and makes zero the greatest. So one comparison tests both ends. */
V_INLINE vec_t are_plain(size_t w, vec_t infinity, vec_t sizes) {
    return v_less(w, v_add(w, sizes, v_set(w, int_max(w))), v_xor(infinity, v_set(w, int_min(w))));
}

/* Replaces the podium's keys by their elements. A centred key gives its element back, unless that
 * is a zero or a NaN, whose bits it has lost. If any slot has one of those, all the elements are
 * read again from the input. */
V_INLINE void restore_elements(size_t w, bool is_float, size_t k, const struct v_centre *c,
                               const struct lanes *in, const char *x, struct podium *p) {
    vec_t plain = v_set(w, -1);
    UNROLL for (size_t i = 0; i < k; i++) {
        const vec_t key = p->keys[i], size = v_with_sign(w, key, key);
        if (!is_float) {
            p->keys[i] = v_xor(w == 8 ? v_sub(w, key, c->offset) : key, c->flip);
            continue;
        }
        plain = v_and(plain, are_plain(w, c->infinity, size));
        p->keys[i] = v_or(size, v_and(v_xor(key, c->flip), v_set(w, int_min(w))));
    }
    if (!is_float || v_all(plain)) return;
    char rows[ADJACENT_MAX_K][MAX_VECTOR_BYTES], *row = rows[0];
    UNROLL for (size_t i = 0; i < k; i++) v_store(w, row + i * ISA_SLOTS(w) * w, p->indices[i]);
    fetch_elements(w, in, x, k, row);
    UNROLL for (size_t i = 0; i < k; i++) p->keys[i] = v_load(w, row + i * ISA_SLOTS(w) * w);
}

/* Rearranges a vector for each place into the order of a dense output, in which one lane's k places
 * follow another's. For k = 2, a0 b0 c0 d0 and a1 b1 c1 d1 become a0 a1 b0 b1 and c0 c1 d0 d1. */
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

/* Writes the indices as 4-byte entries. Those of 8-byte slots fill only half a vector, but a whole
 * one is stored. The extra entries belong to lanes that are written later, or are padding. */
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

/* Takes a vector of lanes at a time, in each layer. The last vector is moved back to overlap the
 * one before, so some lanes get the same result twice. */
V_INLINE void select_as(size_t w, bool is_float, bool transposes, size_t k, const struct order *o,
                        const struct lanes *given, const struct layers *layers,
                        const struct outputs *out) {
    const size_t slots = ISA_SLOTS(w);
    const struct lanes in = *given;
    const struct v_centre c = spread_centre(w, o);
    const ptrdiff_t across = transposes ? in.across : (ptrdiff_t)w;
    const struct outputs to = *out;
    const size_t last = in.count - slots;
    const char *first = in.x;
    char *values = to.values, *indices = to.indices;
    for (size_t left = layers->count;;) {
        for (size_t lane = 0;; lane = min_size(lane + slots, last)) {
            const char *x = first + (ptrdiff_t)lane * across;
            struct podium p;
            if (transposes)
                enter_transposed(w, is_float, k, &c, &in, x, &p);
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

/* There is an instance for each format, layout and k. Each is a function of its own, because
 * compilers otherwise keep the podium in memory. */
#define DIRECT_INSTANCE(name, w, is_float, transposes, k)                                          \
    V_APART void ISA_NAME(name)(const struct order *o, const struct lanes *in,                     \
                                const struct layers *layers, const struct outputs *out) {          \
        select_as(w, is_float, transposes, k, o, in, layers, out);                                 \
    }
/* Integers gain least by 64-byte vectors, so they are left to the base, to save room. */
#undef INTEGER_NAME
#ifdef BASE_NAME
#define INTEGER_NAME BASE_NAME
#else
#define INTEGER_NAME ISA_NAME
#endif
#define DIRECT_ENTRY(name, w, is_float, transposes, k)                                             \
    !(KEY_WIDTHS & w) ? NULL : is_float ? ISA_NAME(name) : INTEGER_NAME(name),
#define EACH_K(X, name, ...)                                                                       \
    X(name##_1, __VA_ARGS__, 1)                                                                    \
    X(name##_2, __VA_ARGS__, 2) X(name##_3, __VA_ARGS__, 3) X(name##_4, __VA_ARGS__, 4)
#define EACH_LAYOUT(X, name, w, is_float)                                                          \
    EACH_K(X, name##_adjacent, w, is_float, false) EACH_K(X, name##_transposed, w, is_float, true)
#define EACH_DIRECT(X)                                                                             \
    EACH_LAYOUT(X, direct_i32, 4, false)                                                           \
    EACH_LAYOUT(X, direct_f32, 4, true)                                                            \
    EACH_LAYOUT(X, direct_i64, 8, false)                                                           \
    EACH_LAYOUT(X, direct_f64, 8, true)                                                            \
    X(direct_i32_adjacent_5, 4, false, false, 5) X(direct_f32_adjacent_5, 4, true, false, 5)
EACH_DIRECT(DIRECT_INSTANCE)

/* Finds the best k of lanes that are adjacent, or else contiguous and at least TRANSPOSED_ROWS
 * long. The table of instances is in the order of EACH_DIRECT: four formats, each with two layouts,
 * each with DIRECT_MAX_K values of k. The two instances with a fifth place come after those, and
 * cannot write TO_DENSE_LANES. */
V_KERNEL void select_directly(const struct order *o, const struct lanes *in, size_t k,
                              const struct layers *layers, const struct outputs *out) {
    static void (*const instances[])(const struct order *, const struct lanes *,
                                     const struct layers *,
                                     const struct outputs *) = {EACH_DIRECT(DIRECT_ENTRY)};
    const size_t transposes = transposes_lanes(o->width, in),
                 format = o->width / 8 * 2 + o->is_float;
    ASSERT(k <= (transposes || format > 1 ? DIRECT_MAX_K : ADJACENT_MAX_K));
    ASSERT(k <= in->n && in->count >= ISA_SLOTS(o->width));
    ASSERT((transposes || in->across == (ptrdiff_t)o->width));
    instances[k > DIRECT_MAX_K ? 8 * DIRECT_MAX_K + format
                               : (2 * format + transposes) * DIRECT_MAX_K + k - 1](o, in, layers,
                                                                                   out);
}

#endif
