/* Selection after Musser's introselect: quickselect with cheap pivots, and a safe rule to fall back
 * on if they make too little progress.
 *
 * It finds the k-th key by partitioning a copy of the keys alone. Each round counts the keys below
 * a pivot, and then copies only the side that holds the rank. A last pass over the records keeps
 * those that reach the k-th key, which leaves them in index order. Arrays here need
 * RECORD_SLACK. */
#ifndef CTOPK_KERNELS_INTROSELECT_H
#define CTOPK_KERNELS_INTROSELECT_H

#include "range.h"

/* For each slot of two vectors, counts the keys that are less. */
V_INLINE void rank_two_vectors(size_t w, const char *keys, size_t count, const vec_t *pair,
                               vec_t *ranks) {
    ranks[0] = ranks[1] = v_set(w, 0);
    for (size_t j = 0; j < count; j++) {
        vec_t key = v_set(w, load_int(w, keys + j * w));
        ranks[0] = v_sub(w, ranks[0], v_less(w, key, pair[0]));
        ranks[1] = v_sub(w, ranks[1], v_less(w, key, pair[1]));
    }
}

/* The key of a rank, counted from 0, by comparing all keys with all. It is the greatest key that
 * has no more than `rank` keys below it. */
V_INLINE int64_t kth_of_few(size_t w, const char *keys, size_t count, size_t rank) {
    const size_t slots = ISA_SLOTS(w);
    const vec_t none = v_set(w, int_min(w));
    vec_t greatest = none;
    for (size_t i = 0; i < count; i += 2 * slots) {
        vec_t pair[2] = {v_load(w, keys + i * w), v_load(w, keys + (i + slots) * w)}, ranks[2];
        rank_two_vectors(w, keys, count, pair, ranks);
        UNROLL for (size_t j = 0; j < 2; j++) {
            vec_t real = v_less(w, v_iota(w), v_set(w, (int64_t)count - (int64_t)(i + j * slots)));
            vec_t early = v_less(w, ranks[j], v_set(w, (int64_t)rank + 1));
            greatest = v_max(w, greatest, v_select(v_and(real, early), pair[j], none));
        }
    }
    return ~v_first(w, spread_least(w, v_xor(greatest, v_set(w, -1))));
}

/* The sum must be below 2^32, as a sum of counts is. */
V_INLINE size_t sum_of_slots(size_t w, vec_t v) {
    const size_t slots = ISA_SLOTS(w);
    UNROLL for (size_t d = 1; d < slots; d *= 2) v = v_add(w, v, v_swap(w, v, d));
    return (uint32_t)v_first(w, v);
}

V_INLINE size_t count_below(size_t w, const char *keys, size_t count, vec_t pivot) {
    const size_t slots = ISA_SLOTS(w);
    vec_t sums = v_set(w, 0);
    size_t i = 0, below = 0;
    if (HAS_BASE) { /* its comparisons give bits */
        for (; i + slots <= count; i += slots)
            below += v_count(v_less_bits(w, v_load_once(w, keys + i * w), pivot));
        const uint32_t last = v_less_bits(w, v_load_once(w, keys + i * w), pivot);
        return below + v_count(last & (uint32_t)low_bits(count - i));
    }
    for (; slots > 1 && i + 4 * slots <= count; i += 4 * slots) {
        vec_t less[4];
        UNROLL for (size_t j = 0; j < 4; j++) less[j] =
            v_less(w, v_load_once(w, keys + (i + j * slots) * w), pivot);
        sums = v_sub(w, sums, v_add(w, v_add(w, less[0], less[1]), v_add(w, less[2], less[3])));
    }
    for (; i + slots <= count; i += slots)
        sums = v_sub(w, sums, v_less(w, v_load_once(w, keys + i * w), pivot));
    const vec_t real = v_less(w, v_iota(w), v_set(w, (int64_t)(count - i)));
    sums = v_sub(w, sums, v_and(real, v_less(w, v_load_once(w, keys + i * w), pivot)));
    return sum_of_slots(w, sums);
}

/* Copies the keys that are strictly below the pivot, or strictly above it, in order, and returns
 * how many. `out` may be `keys`. Complementing both sides reverses the comparison. */
V_INLINE size_t keep_side(size_t w, const char *keys, size_t count, vec_t pivot, bool above,
                          char *out) {
    const size_t slots = ISA_SLOTS(w);
    const vec_t flip = v_set(w, above ? -1 : 0);
    char *to = out;
    uint32_t bits = 0;
    size_t i = 0;
    pivot = v_xor(pivot, flip);
    /* NEON is slow to move a mask into a general register, so it moves those of 32 keys at once. */
    for (; ISA_SLOTS(4) == 4 && i + 32 < count; i += 32) {
        vec_t v[32], chosen[32];
        UNROLL for (size_t j = 0; j < 32 / slots; j++) {
            v[j] = v_load(w, keys + i * w + j * slots * w);
            chosen[j] = v_less(w, v_xor(v[j], flip), pivot);
        }
        const uint64_t all = v_bits32(w, chosen);
        UNROLL for (size_t j = 0; j < 32 / slots; j++) {
            bits = (uint32_t)(all >> j * slots & low_bits(slots));
            v_store(w, to, v_compress(w, v[j], bits));
            to += v_count(bits) * w;
        }
    }
    for (; i < count; i += slots) {
        vec_t v = v_load(w, keys + i * w);
        bits = v_less_bits(w, v_xor(v, flip), pivot);
        v_store(w, to, v_compress(w, v, bits));
        to += v_count(bits) * w;
    }
    /* The last vector may have kept some slots that lie past the keys. */
    return (size_t)(to - out) / w - v_count(bits >> ((count - 1) % slots + 1));
}

/* A pivot from 8 evenly spaced keys: the one whose place among them matches the wanted rank. It
 * never takes the least or the greatest of them. So it leans to the middle, and the rank tends to
 * fall on the smaller side, which is the one to go on with. */
V_INLINE int64_t choose_pivot(size_t w, const char *keys, size_t count, size_t rank) {
    enum { PICKS = 8 };
    char picks[(PICKS + 2 * MAX_SLOTS) * 8];
    pick_evenly(w, keys, count / PICKS, PICKS, picks);
    return kth_of_few(w, picks, PICKS, 1 + rank / (count / (PICKS - 2) + 1));
}

V_KERNEL int64_t find_kth(size_t w, const char *keys, size_t count, size_t *k, size_t most,
                          char *spare);

/* A pivot for many keys, from a sample that is large enough to come close to the rank, as in Floyd
 * and Rivest's selection. It aims past the rank, towards the middle, by about the sample's error.
 * The rank then most likely falls on the smaller side, and near the end of it, so that the next
 * round leaves few keys. But ranks up to `excess` beyond would do as well, and if that window is as
 * wide as the error, it aims at the middle of the window. */
V_KERNEL int64_t sample_pivot(size_t w, const char *keys, size_t count, size_t rank,
                              size_t excess) {
    char picks[(MOST_PIVOT_SAMPLE + RECORD_SLACK) * 8];
    /* At most one key in 16 is sampled, to keep this cheap beside the round itself. An odd step
     * does not fall in with data whose period is a power of two. */
    const size_t step = max_size(divide_up(count, MOST_PIVOT_SAMPLE), 16) | 1, size = count / step;
    BY_KEY_OR_WORD_WIDTH(w, pick_evenly, keys, step, size, picks);
    size_t aim = min_size((rank + excess / 2) / step, size - 1);
    /* The sample's error is about the square root of the distance to its nearer end. */
    const size_t error = (size_t)1 << bit_length(min_size(aim, size - aim)) / 2;
    if (excess / step < error) aim = 2 * aim < size ? aim + error : aim - error;
    aim++;
    return find_kth(w, picks, size, &aim, aim, picks);
}

/* In each round, the wanted key has the rank `rank`, counted from 0, among the `count` keys that
 * are left. Keys that equal the pivot go to neither side, so ties cannot stall it, and all the keys
 * that equal the wanted one stay together until it is found. */
V_INLINE int64_t find_rank_as(size_t w, const char *keys, size_t count, size_t *k, size_t most,
                              char *spare, size_t *ties) {
    const size_t excess = most - *k;
    size_t rank = *k - 1;
    /* Rounds with a sampled pivot may read six times as many keys as there are, which ordinary
     * input does not need. After that, each pivot is the middle of the keys' range. That halves the
     * range, which no input survives more than 8 * w times, so the worst case is linear too. */
    uint64_t budget = 6 * (uint64_t)count;
    while (count > MOST_COUNTED) {
        int64_t pivot;
        if (budget >= count) {
            budget -= count;
            pivot = count > 2 * MOST_PIVOT_SAMPLE
                        ? sample_pivot(w, keys, count, rank, excess)
                        : choose_pivot(w, keys, count, min_size(rank + excess / 2, count - 1));
        } else {
            struct key_range range = find_range(w, keys, count);
            pivot = range.low + (int64_t)(key_span(range) / 2);
        }
        const size_t below = count_below(w, keys, count, v_set(w, pivot));
        const bool above = rank >= below;
        /* The keys below the pivot are at least k and at most `most`, so they will do. */
        if (!above && below - 1 - rank <= excess && excess) {
            TRACE(shortcut, SHORTCUT_ROUGH_RANK);
            *k += below - 1 - rank;
            return pivot - 1;
        }
        const size_t kept = keep_side(w, keys, count, v_set(w, pivot), above, spare);
        /* The rank is neither below the pivot nor above it. */
        if (above && rank < count - kept) {
            if (ties) *ties = rank + 1 - below;
            return pivot;
        }
        rank -= above ? count - kept : 0;
        count = kept;
        keys = spare;
    }
    const int64_t kth = kth_of_few(w, keys, count, rank);
    if (ties) *ties = rank + 1 - count_below(w, keys, count, v_set(w, kth));
    return kth;
}

/* As find_kth(). If it returns the k-th key and `ties` is not NULL, it sets *ties to how many of
 * the best k equal that key. If it stops early, it leaves *ties alone. */
V_KERNEL int64_t find_rank(size_t w, const char *keys, size_t count, size_t *k, size_t most,
                           char *spare, size_t *ties) {
    ASSERT(0 < *k && *k <= count && *k <= most);
    return BY_KEY_OR_WORD_WIDTH(w, find_rank_as, keys, count, k, most, spare, ties);
}

/* Returns the k-th least key, counted from 1. If `most` is above *k, it may stop early with a
 * threshold that admits between *k and `most` keys, and then sets *k to their number. That
 * threshold need not be one of the keys. Overwrites `spare`, which may be `keys`. */
V_KERNEL int64_t find_kth(size_t w, const char *keys, size_t count, size_t *k, size_t most,
                          char *spare) {
    return find_rank(w, keys, count, k, most, spare, NULL);
}

/* Moves k records to the front, in their order: those below the limit, and the first `ties` that
 * equal it. */
V_INLINE void keep_records(size_t w, struct records r, bool positions, size_t k, int64_t limit,
                           size_t ties) {
    const size_t slots = ISA_SLOTS(w), step = ISA_SLOTS(4);
    const vec_t pivot = v_set(w, limit);
    vec_t places = v_iota(4);
    for (size_t i = 0, kept = 0; kept < k; i += step) {
        const vec_t indices = positions ? places : v_load(4, r.indices + i);
        places = v_add(4, places, v_set(4, (int64_t)step));
        prefetch_bytes(r.keys + i * w, SORT_AHEAD, step * w);
        const size_t first = kept;
        uint32_t step_bits = 0;
        UNROLL for (size_t j = 0; j < step; j += slots) {
            vec_t v = v_load(w, r.keys + (i + j) * w);
            uint32_t bits = v_less_bits(w, v, pivot);
            if (ties) {
                uint32_t equal = v_bits(w, v_equal(w, v, pivot));
                while (v_count(equal) > ties) equal ^= 1u << (bit_length(equal) - 1);
                ties -= v_count(equal);
                bits |= equal;
            }
            v_store(w, r.keys + kept * w, v_compress(w, v, bits));
            kept += v_count(bits);
            step_bits |= bits << j;
        }
        v_store(4, r.indices + first, v_compress(4, indices, step_bits));
    }
}

/* Keeps the best records, at least k and at most `most`, for 0 < k <= r->count. If `most` is k, it
 * returns the worst key kept. `positions` says that the indices are 0, 1, 2, ... and have not been
 * written. */
V_KERNEL int64_t introselect(size_t w, struct records *r, bool positions, size_t k, size_t most,
                             char *spare) {
    size_t ties = 0;
    const int64_t kth = find_rank(w, r->keys, r->count, &k, most, spare, &ties);
    BY_KEY_WIDTH(w, keep_records, *r, positions, k, ties ? kth : kth + 1, ties);
    r->count = k;
    return kth;
}

#endif
