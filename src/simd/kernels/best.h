/* k = 1: the minimum of a whole lane, and where it first occurs. */
#ifndef CTOPK_KERNELS_BEST_H
#define CTOPK_KERNELS_BEST_H

#include "../core/gate.h"
#include "minima.h"

/* Folds floats by their raw bits, as signed and as unsigned integers. */
V_INLINE void fold_extremes(size_t w, bool greatest, const char *x, size_t bytes, vec_t *as_signed,
                            vec_t *as_unsigned) {
    const size_t step = ISA_SLOTS(w) * w;
    vec_t s[2] = {v_load(w, x), v_load(w, x)}, u[2] = {s[0], s[0]};
    for (size_t i = 0; i < bytes; i += 8 * step) {
        UNROLL for (size_t j = 0; j < 8; j++) {
            const vec_t v = v_load(w, x + i + j * step);
            s[j % 2] = greatest ? v_max(w, s[j % 2], v) : v_min(w, s[j % 2], v);
            u[j % 2] = greatest ? v_max_unsigned(w, u[j % 2], v) : v_min_unsigned(w, u[j % 2], v);
        }
    }
    *as_signed = greatest ? v_max(w, s[0], s[1]) : v_min(w, s[0], s[1]);
    *as_unsigned = greatest ? v_max_unsigned(w, u[0], u[1]) : v_min_unsigned(w, u[0], u[1]);
}

/* Does the gate admit any of some eights of vectors? If so, it admits one of their extremes. */
V_INLINE bool admits_any(size_t w, const struct gate *gate, const char *x, size_t bytes) {
    const size_t step = ISA_SLOTS(w) * w;
    const vec_t limit = v_set(w, gate->limit), negative_limit = v_set(w, gate->negative_limit);
    vec_t a = v_set(w, int_max(w)), b = a;
    if (!gate->by_sign) {
        const vec_t shift = v_set(w, gate->shift);
        for (size_t i = 0; i < bytes; i += 8 * step) {
            UNROLL for (size_t j = 0; j < 8; j += 2) {
                a = v_min(w, a, v_add(w, v_load_once(w, x + i + j * step), shift));
                b = v_min(w, b, v_add(w, v_load_once(w, x + i + (j + 1) * step), shift));
            }
        }
        return !v_all(v_less(w, limit, v_min(w, a, b)));
    }
    if (gate->admits) fold_extremes(w, false, x, bytes, &a, &b);
    if (!gate->admits) fold_extremes(w, true, x, bytes, &a, &b);
    a = v_less(w, v_by_sign(w, a, negative_limit, limit), a);
    b = v_less(w, v_by_sign(w, b, negative_limit, limit), b);
    return gate->admits ? !v_all(v_and(a, b)) : v_any(v_or(a, b));
}

/* The position of the first key within a bound in a block, which has one
 * unless another thread has overwritten it. */
V_INLINE size_t search_block(size_t w, bool is_float, const struct v_order *o, const char *x,
                             size_t size, vec_t bound) {
    const size_t slots = ISA_SLOTS(w);
    size_t found = 0;
    UNROLL for (size_t i = size; i > 0; i -= 32) {
        vec_t fails[32];
        UNROLL for (size_t j = 0; j < 32 / slots; j++) fails[j] =
            v_less(w, bound, loose_keys(w, is_float, o, x + (i - 32 + j * slots) * w));
        const uint64_t bits = (uint32_t)~v_bits32(w, fails);
        found = bits ? i - 32 + first_bit(bits | (uint64_t)1 << 32) : found;
    }
    return found;
}

/* Each slot notes its best key and the first block that had it, without
 * a branch; then the one winning block is searched. The last block overlaps the
 * one before, and a leg has as many as a byte can number. */
V_INLINE size_t find_best_as(size_t w, bool is_float, size_t block, const struct order *o,
                             const struct v_order *vo, const char *x, size_t n, size_t skip,
                             ptrdiff_t ahead) {
    const size_t slots = ISA_SLOTS(w), last = n - block;
    const bool skips = is_float && w < 8 && skip;
    const size_t leg = (skips ? skip : w == 1 ? 127 : 4096) * block;
    struct gate gate = {false, 0, int_max(w), 0, UINT64_MAX};
    bool improving = true;
    const vec_t worst = v_set(w, int_max(w));
    int64_t best = int_max(w);
    size_t winner = 0;
    for (size_t start = 0; start < n && best > o->floor; start += leg) {
        if (skips && !improving && n - start >= leg &&
            !admits_any(w, &gate, x + start * w, leg * w))
            continue;
        vec_t keys = worst, blocks = v_set(w, 0), number = blocks;
        for (size_t i = start; i < start + min_size(leg, n - start); i += block) {
            const char *at = x + min_size(i, last) * w;
            vec_t least[2];
            prefetch_bytes(at, ahead, block * w);
            UNROLL for (size_t j = 0; j < block / slots; j++) {
                const vec_t v = loose_keys(w, is_float, vo, at + j * slots * w);
                least[j % 2] = j < 2 ? v : v_min(w, least[j % 2], v);
            }
            if (block > slots) least[0] = v_min(w, least[0], least[1]);
            least[0] = exact_keys(w, is_float, vo, least[0]);
            blocks = v_max(w, blocks, v_and(number, v_less(w, least[0], keys)));
            keys = v_min(w, keys, least[0]);
            number = v_add(w, number, v_set(w, 1));
        }
        const vec_t least = spread_least(w, keys);
        improving = v_first(w, least) < best;
        if (!improving) continue;
        best = v_first(w, least);
        if (skips && best > o->floor) gate = make_gate(o, best - 1);
        blocks = spread_least(w, v_max(w, blocks, v_and(worst, v_less(w, least, keys))));
        winner = min_size(start + (size_t)v_first(w, blocks) * block, last);
    }
    return winner +
           search_block(w, is_float, vo, x + winner * w, block, v_set(w, bound_through(o, best)));
}

V_INLINE void find_each_best(size_t w, bool is_float, const struct order *o, struct runs in,
                             size_t skip, uint32_t *best) {
    const size_t block = max_size(8 * ISA_SLOTS(w), 32);
    const struct v_order vo = spread_order(w, o);
    for (size_t i = 0; i < in.count; i++) {
        const char *x = in.x + (ptrdiff_t)i * in.stride;
        best[i] =
            (uint32_t)(in.length >= 2 * block
                           ? find_best_as(w, is_float, block, o, &vo, x, in.length, skip, in.ahead)
                           : find_best_as(w, is_float, 32, o, &vo, x, in.length, 0, in.ahead));
    }
}

/* The index of the best element of each run, which must have BEST_LEAST_N. Unless `skip` is zero,
 * floats are first tested that many blocks at a time, which is cheaper than making their keys. */
V_KERNEL void find_best(const struct order *o, const struct runs *in, size_t skip, uint32_t *best) {
    ASSERT(in->length >= BEST_LEAST_N);
    BY_FORMAT(o, find_each_best, *in, skip, best);
}

#endif
