/* The filter for lanes that fit in the L1 cache, where a call for each step would cost more than
 * the steps do.
 *
 * One pass copies a lane's loose keys to scratch, and finds the minima of some subsets: element i
 * belongs to subset i % subsets. The k best minima are k different elements, so the k-th of them is
 * a safe threshold. It seldom admits many more than k, since the best elements mostly fall into
 * different subsets. For example, with four subsets and k = 2:
 *
 *     keys      7 3 9 4
 *               5 8 1 6
 *               8 9 2 7
 *     minima    5 3 1 4
 *
 * The threshold is 3, and it admits 3, 1 and 2. Only the copy is read after the first pass, so
 * there are at least k candidates even if another thread changes the input. */
#ifndef CTOPK_KERNELS_SIEVE_H
#define CTOPK_KERNELS_SIEVE_H

#include "filter.h"
#include "introselect.h"

/* Copies the lane's loose keys, and writes each subset's minimum, widened to at least 4 bytes. It
 * goes down the lane once for each two vectors of subsets, whose minima stay in registers. A tail
 * of less than two vectors is copied but joins no subset, which can only loosen the threshold. */
V_INLINE void copy_and_fold(size_t w, bool is_float, const struct v_order *o, const char *x,
                            size_t n, ptrdiff_t ahead, size_t subsets, char *copy, char *minima) {
    const size_t step = ISA_SLOTS(w) * w, row = subsets * w, kw = max_size(w, 4);
    ASSERT(subsets % (2 * ISA_SLOTS(w)) == 0 && subsets <= n);
    for (size_t column = 0; column < row; column += 2 * step) {
        vec_t least[2] = {v_set(w, int_max(w)), v_set(w, int_max(w))};
        for (size_t at = column; at + 2 * step <= n * w; at += row) {
            prefetch(x + at, ahead);
            UNROLL for (size_t j = 0; j < 2; j++) {
                const vec_t keys = loose_keys(w, is_float, o, x + at + j * step);
                v_store(w, copy + at + j * step, keys);
                least[j] = v_min(w, least[j], keys);
            }
        }
        UNROLL for (size_t j = 0; j < 2; j++)
            v_store_wide(w, minima + (column + j * step) / w * kw, least[j]);
    }
    const size_t end = n * w - 2 * step;
    if (n * w % (2 * step) == 0) return;
    UNROLL for (size_t j = 0; j < 2; j++)
        v_store(w, copy + end + j * step, loose_keys(w, is_float, o, x + end + j * step));
}

/* The k-th best of the minima, or for many of them a value that up to `most` reach. copy_and_fold()
 * needs two vectors of subsets, which may be more than are wanted, so the `count` minima are first
 * folded in half until `subsets` are left. */
V_INLINE int64_t sieve_threshold(size_t kw, char *minima, size_t count, size_t subsets, size_t k,
                                 size_t most) {
    for (; count >= 2 * subsets; count /= 2) {
        for (size_t i = 0; i < count / 2 * kw; i += ISA_SLOTS(kw) * kw)
            v_store(kw, minima + i,
                    v_min(kw, v_load(kw, minima + i), v_load(kw, minima + count / 2 * kw + i)));
    }
    return count <= MOST_COUNTED ? kth_of_few(kw, minima, count, k - 1)
                                 : find_kth(kw, minima, count, &k, most, minima);
}

/* Which of the n copied keys in the strip at `start` the threshold admits. */
V_INLINE uint64_t sieve_bits(size_t w, const char *copy, size_t start, size_t n, vec_t threshold) {
    const struct v_order same = {v_set(w, 0), v_set(w, 0), v_set(w, 0), v_set(w, 0), v_set(w, 0)};
    const uint64_t bits = admitted_bits(w, false, &same, copy + start * w, false, NULL, threshold);
    return start + STRIP <= n ? bits : bits & low_bits(n - start);
}

V_INLINE void sieve_lanes_as(size_t w, bool is_float, const struct order *o, struct runs in,
                             struct sieve s) {
    const size_t kw = max_size(w, 4), n = in.length;
    const size_t folded = round_up(s.subsets, 2 * ISA_SLOTS(w));
    const struct v_order vo = spread_order(w, o);
    for (size_t lane = 0; lane < in.count; lane++) {
        char *keys = s.first.keys + lane * s.pitch * kw;
        uint32_t *indices = s.first.indices + lane * s.pitch;
        copy_and_fold(w, is_float, &vo, in.x + (ptrdiff_t)lane * in.stride, n, in.ahead, folded,
                      s.copy, s.minima);
        const int64_t kth = sieve_threshold(kw, s.minima, folded, s.subsets, s.k, s.most);
        vec_t threshold = v_set(w, threshold_through(o, kth));
        size_t count = 0;
        for (size_t start = 0, flood = s.flood; start < n; start += STRIP) {
            /* At least k are listed by then. A later key that only ties with the threshold can no
             * longer win, so the rest of the lane must be strictly better. */
            if (SELDOM(count >= flood)) {
                const int64_t worst = merge_key(o, kth);
                TRACE(shortcut, SHORTCUT_SIEVE_FLOOD);
                if (worst <= o->floor) break;
                threshold = v_set(w, worst - 1);
                flood = SIZE_MAX;
            }
            count += list_bits(sieve_bits(w, s.copy, start, n, threshold), (uint32_t)start,
                               indices + count);
        }
        for (size_t i = 0; i < count; i++)
            store_int(kw, keys + i * kw, load_int(w, s.copy + (size_t)indices[i] * w));
        s.counts[lane] = count;
    }
    /* Records hold exact keys, and only those of floats and bools differ from the loose ones. */
    const struct v_order wide = spread_order(kw, o);
    for (size_t lane = 0; (is_float || w == 1) && lane < in.count; lane++) {
        char *keys = s.first.keys + lane * s.pitch * kw;
        for (size_t i = 0; i < s.counts[lane]; i += 2 * ISA_SLOTS(kw)) {
            UNROLL for (size_t j = 0; j < 2; j++) {
                char *at = keys + (i + j * ISA_SLOTS(kw)) * kw;
                const vec_t loose = v_load(kw, at);
                v_store(kw, at,
                        is_float ? exact_keys(kw, true, &wide, loose)
                                 : v_min(kw, v_max(kw, loose, wide.floor), wide.ceiling));
            }
        }
    }
}

/* Makes records of the candidates of each run, in index order. There are at least k, and there can
 * be as many as the run is long. */
V_KERNEL void sieve_lanes(const struct order *o, const struct runs *in, const struct sieve *s) {
    BY_FORMAT(o, sieve_lanes_as, *in, *s);
}

#endif
