/* Finds several ranks among the same keys, by multiple selection: introselect finds the middle one
 * of the wanted ranks, and its key divides both the keys and the other ranks in two. */
#ifndef CTOPK_KERNELS_PICKS_H
#define CTOPK_KERNELS_PICKS_H

#include "introselect.h"

/* The greatest key below a pivot; there must be one. It pads the keys with two vectors of the
 * pivot.
 *
 * With wrapping, pivot + int_max - key is the least integer for the key pivot - 1, and grows as the
 * key falls. Keys from the pivot up come out greater than all of those. So a plain minimum finds
 * the answer, with no comparison or mask. */
V_INLINE int64_t find_previous(size_t w, char *keys, size_t count, int64_t pivot) {
    const size_t slots = ISA_SLOTS(w);
    const vec_t from = v_set(w, (int64_t)((uint64_t)pivot + (uint64_t)int_max(w)));
    vec_t least[2];
    UNROLL_SHORT for (size_t j = 0; j < 2; j++) {
        v_store(w, keys + (count + j * slots) * w, v_set(w, pivot));
        least[j] = v_set(w, int_max(w));
    }
    for (size_t i = 0; i < count; i += 2 * slots) {
        UNROLL_SHORT for (size_t j = 0; j < 2; j++) least[j] =
            v_min(w, least[j], v_sub(w, from, v_load_once(w, keys + (i + j * slots) * w)));
    }
    return v_first(w, v_sub(w, from, spread_least(w, v_min(w, least[0], least[1]))));
}

V_KERNEL void find_picks(size_t w, char *keys, size_t count, char *spare, size_t base,
                         struct pick *picks, size_t wanted);

V_INLINE void find_picks_as(size_t w, char *keys, size_t count, char *spare, size_t base,
                            struct pick *picks, size_t wanted) {
    size_t first = wanted / 2, ties = 0;
    /* A fraction asks for two neighbouring ranks. Select the upper, since find_previous() then
     * gives the lower in one pass. */
    if (first + 1 < wanted && picks[first].rank + 1 == picks[first + 1].rank) first++;
    size_t kth = picks[first].rank - base + 1, end = first + 1;
    const int64_t key = find_rank(w, keys, count, &kth, kth, spare, &ties);
    /* The ranks from `below` up to `through` have this key. Picks [first, end) are those that have
     * been filled in, and that range grows in both directions. */
    const size_t below = base + kth - ties;
    while (first && picks[first - 1].rank >= below) first--;
    for (size_t i = first; i < end; i++) picks[i].key = key, picks[i].ties = picks[i].rank - below;
    if (first && picks[first - 1].rank + 1 == below) {
        picks[--first].key = find_previous(w, keys, count, key);
        picks[first].ties = 0;
    }
    /* The lower keys wait at the start of `spare`, and the search of the upper keys uses the rest
     * of it. After that `keys` is free, and serves as the spare for the lower ones. */
    const size_t lower = first ? keep_side(w, keys, count, v_set(w, key), false, spare) : 0;
    const size_t upper = end < wanted ? keep_side(w, keys, count, v_set(w, key), true, keys) : 0;
    const size_t through = base + count - upper;
    for (; end < wanted && picks[end].rank < through; end++)
        picks[end].key = key, picks[end].ties = picks[end].rank - below;
    if (end < wanted)
        find_picks(w, keys, upper, spare + lower * w, through, picks + end, wanted - end);
    if (first) find_picks(w, spare, lower, keys, base, picks, first);
}

/* Fills in `wanted` picks, one or more, whose ranks must not fall. The least of the keys has the
 * rank `base`. It spoils as many entries of `spare` as there are keys, and for several picks the
 * keys too. Both arrays need RECORD_SLACK. */
V_KERNEL void find_picks(size_t w, char *keys, size_t count, char *spare, size_t base,
                         struct pick *picks, size_t wanted) {
    ASSERT(wanted && base <= picks->rank && picks[wanted - 1].rank - base < count);
    BY_KEY_WIDTH(w, find_picks_as, keys, count, spare, base, picks, wanted);
}

#endif
