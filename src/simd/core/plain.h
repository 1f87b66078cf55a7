/* The scan and the insertion of the scalar back end. The vector kernels avoid branches by computing
 * masks and minima for every element. With no vectors to fill, a branch that is seldom taken is
 * cheaper, so these skip blocks that have nothing to offer and look closely at the rest. */
#ifndef CTOPK_CORE_PLAIN_H
#define CTOPK_CORE_PLAIN_H

#include "predicate.h"
#include "table.h"

enum {
    /* Elements that share one branch. More would save branches, but a block that passes is read
     * again element by element. */
    PLAIN_BLOCK = 16,
    /* A lane's first elements enter its best k so often that a branch on them cannot be predicted.
     * So this many are inserted without one, if k is small enough for visiting every place to cost
     * less than a wrong prediction. */
    BLIND_LENGTH = 8,
    BLIND_MAX_K = 4,
};

/* A predicate with a limit for each sign needs no test of the sign. To admit what is above the
 * limits, compare as signed with the positive limit, which no negative pattern exceeds, and as
 * unsigned with the negative limit, which no positive pattern exceeds. To admit what is at or below
 * them, the signed and the unsigned comparison change places. */
enum predicate_form { PREDICATE_ONE_RUN, PREDICATE_ABOVE, PREDICATE_BELOW };

/* Tests the top `bits` bits of each element of a block. The arithmetic has exactly that width, so
 * that a compiler can vectorize it. */
#define RETURN_ANY_ADMITTED(bits, top_limit, top_negative)                                         \
    do {                                                                                           \
        typedef uint##bits##_t unsigned_t;                                                         \
        typedef int##bits##_t signed_t;                                                            \
        const unsigned_t limit = (unsigned_t)(top_limit), negative = (unsigned_t)(top_negative);   \
        const unsigned_t shift = (unsigned_t)predicate->shift;                                     \
        unsigned_t any = 0;                                                                        \
        for (size_t i = 0; i < PLAIN_BLOCK; i++) {                                                 \
            const unsigned_t top =                                                                 \
                (unsigned_t)((uint64_t)load_int(w, x + i * w) >> (8 * w - bits));                  \
            if (form == PREDICATE_ONE_RUN)                                                         \
                any |= (unsigned_t)(-((signed_t)(top + shift) <= (signed_t)limit));                \
            if (form == PREDICATE_ABOVE)                                                           \
                any |= (unsigned_t)(-((signed_t)top > (signed_t)limit) | -(top > negative));       \
            if (form == PREDICATE_BELOW)                                                           \
                any |= (unsigned_t)(-((signed_t)top <= (signed_t)negative) | -(top <= limit));     \
        }                                                                                          \
        return any != 0;                                                                           \
    } while (0)

/* Does the predicate admit any of the PLAIN_BLOCK elements at x? Few CPUs that use this back end
 * can compare 8-byte slots. So two runs of doubles are tested by their upper halves, with limits
 * rounded outwards, which may give a false yes but never a false no. One run of 8-byte elements
 * takes a branch for each. */
FORCE_INLINE bool any_admitted(size_t w, enum predicate_form form,
                               const struct predicate *predicate, const char *x) {
    if (w == 1) RETURN_ANY_ADMITTED(8, predicate->limit, predicate->negative_limit);
    if (w == 2) RETURN_ANY_ADMITTED(16, predicate->limit, predicate->negative_limit);
    if (w == 4) RETURN_ANY_ADMITTED(32, predicate->limit, predicate->negative_limit);
    if (form == PREDICATE_BELOW)
        RETURN_ANY_ADMITTED(32, predicate->limit >> 32, predicate->negative_limit >> 32);
    if (form == PREDICATE_ABOVE)
        RETURN_ANY_ADMITTED(32, ((predicate->limit + 1) >> 32) - 1,
                            ((predicate->negative_limit + 1) >> 32) - 1);
    for (size_t half = 0; half < PLAIN_BLOCK; half += 8) {
        UNROLL_SHORT for (size_t i = half; i < half + 8; i++) {
            if ((int64_t)((uint64_t)load_int(8, x + i * 8) + (uint64_t)predicate->shift) <=
                predicate->limit)
                return true;
        }
    }
    return false;
}
#undef RETURN_ANY_ADMITTED

FORCE_INLINE size_t skip_blocks_as(size_t w, enum predicate_form form, struct predicate predicate,
                                   const char *x, size_t i, size_t n) {
    while (n - i >= PLAIN_BLOCK && !any_admitted(w, form, &predicate, x + i * w)) i += PLAIN_BLOCK;
    return i;
}

/* Moves i past the whole blocks of x[i .. n) in which the predicate is sure to admit nothing. */
static size_t skip_blocks(size_t w, const struct predicate *predicate, const char *x, size_t i,
                          size_t n) {
    if (FLOAT_WIDTHS == 0 || predicate->test == TEST_SHIFTED)
        return BY_WIDTH(w, skip_blocks_as, PREDICATE_ONE_RUN, *predicate, x, i, n);
    if (predicate->admits)
        return BY_FLOAT_WIDTH(w, skip_blocks_as, PREDICATE_BELOW, *predicate, x, i, n);
    return BY_FLOAT_WIDTH(w, skip_blocks_as, PREDICATE_ABOVE, *predicate, x, i, n);
}

FORCE_INLINE size_t filter_plainly_as(size_t w, bool is_float, const struct order *given,
                                      struct lane_scan *scan, uint32_t *found, size_t room) {
    const struct order o = *given;
    const struct lane_scan s = *scan;
    const struct predicate predicate = make_predicate(given, s.threshold);
    size_t i = s.done, count = 0;
    while (i < s.n && count < min_size(room, STRIP)) {
        i = skip_blocks(w, &predicate, s.x, i, s.n);
        for (const size_t end = min_size(i + PLAIN_BLOCK, s.n); i < end; i++) {
            found[count] = (uint32_t)i;
            count += (loose_key(w, is_float, &o, load_int(w, s.x + i * w)) <= s.threshold) &
                     (!s.mask || s.mask[i]);
        }
    }
    scan->done = i;
    return count;
}

/* The scalar back end's filter_lane(), which kernels/filter.h describes. */
static size_t filter_plainly(const struct order *o, struct lane_scan *scan, uint32_t *found,
                             size_t room) {
    return BY_FORMAT(o, filter_plainly_as, scan, found, room);
}

/* The index of the first element from i on whose loose key is below `worst`, or else n. The i-th
 * element of a random lane enters the best k with a chance of k / i. Before `early`, a block can
 * expect half an entry or more, so too few would be skipped to repay making a predicate. */
FORCE_INLINE size_t next_better(size_t w, bool is_float, const struct order *o, const char *x,
                                size_t i, size_t n, size_t k, int64_t worst) {
    const size_t early = min_size(2 * PLAIN_BLOCK * k, n);
    for (; i < early; i++)
        if (loose_key(w, is_float, o, load_int(w, x + i * w)) < worst) return i;
    if (i == n || worst == o->floor) return n;
    const struct predicate predicate = make_predicate(o, worst - 1);
    while (i < n) {
        i = skip_blocks(w, &predicate, x, i, n);
        for (const size_t end = min_size(i + PLAIN_BLOCK, n); i < end; i++)
            if (loose_key(w, is_float, o, load_int(w, x + i * w)) < worst) return i;
    }
    return n;
}

/* The exact key of element i. Only floats and bools have loose keys that need merging. */
FORCE_INLINE int64_t key_at(size_t w, bool is_float, const struct order *o, const char *x,
                            size_t i) {
    const int64_t key = loose_key(w, is_float, o, load_int(w, x + i * w));
    return is_float || w == 1 ? merge_key(o, key) : key;
}

/* Branch-free insertion into `size` sorted places, whose worst ends up in one more place after
 * them. From the first place that the key beats, `moved` is all ones, and each place swaps with the
 * record that is carried. It stays set so that equal keys move down in their order. */
FORCE_INLINE void insert_blindly(int64_t *keys, uint32_t *indices, size_t size, int64_t key,
                                 uint32_t index) {
    int64_t moved = 0;
    for (size_t place = 0; place < size; place++) {
        moved |= -(int64_t)(key < keys[place]);
        const int64_t key_change = (key ^ keys[place]) & moved;
        const uint32_t index_change = (index ^ indices[place]) & (uint32_t)moved;
        keys[place] ^= key_change;
        indices[place] ^= index_change;
        key ^= key_change;
        index ^= index_change;
    }
    keys[size] = key;
    indices[size] = index;
}

/* An insertion sort that keeps only its first k places. */
FORCE_INLINE void insert_plainly_as(size_t w, bool is_float, const struct order *given,
                                    struct runs in, size_t k, uint32_t *best) {
    const struct order o = *given;
    int64_t keys[INSERT_MAX_K];
    for (size_t run = 0; run < in.count; run++, best += k) {
        const char *x = in.x + (ptrdiff_t)run * in.stride;
        size_t i = 0;
        for (; k <= BLIND_MAX_K && i < min_size(BLIND_LENGTH, in.length); i++)
            insert_blindly(keys, best, min_size(i, k), key_at(w, is_float, &o, x, i), (uint32_t)i);
        for (; i < in.length; i++) {
            size_t place = min_size(i, k - 1);
            if (i >= k &&
                (i = next_better(w, is_float, &o, x, i, in.length, k, keys[place])) == in.length)
                break;
            const int64_t key = key_at(w, is_float, &o, x, i);
            if (i >= k && key >= keys[place]) continue;
            for (; place > 0 && key < keys[place - 1]; place--) {
                keys[place] = keys[place - 1];
                best[place] = best[place - 1];
            }
            keys[place] = key;
            best[place] = (uint32_t)i;
        }
    }
}

/* Writes the indices of the best k of each run, best first. It may overwrite one more entry of
 * `best` after the last. */
static void insert_plainly(const struct order *o, const struct runs *in, size_t k, uint32_t *best) {
    ASSERT(0 < k && k <= INSERT_MAX_K && k <= in->length);
    BY_FORMAT(o, insert_plainly_as, *in, k, best);
}

#endif
