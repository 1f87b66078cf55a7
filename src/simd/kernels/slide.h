/* Follows a rank through windows that slide over some elements, which have been sorted once.
 *
 * A window is a set of ranks. A step adds one member and drops one, so the wanted member stays, or
 * gives way to the next one above or below. Its median, for example:
 *
 *     ranks       4 0 6 2 5 1 3        members
 *     window 0    4 0 6                x . . .[x]. x
 *     window 1      0 6 2              x .[x]. . . x
 *     window 2        6 2 5            . . x . .[x]x
 *
 * Its neighbours are mostly in the same word of the set, and a step then takes no branch. */
#ifndef CTOPK_KERNELS_SLIDE_H
#define CTOPK_KERNELS_SLIDE_H

#include "names.h"

/* To be called when a word of the first level has become zero, or is zero no more. */
V_APART void flip_above(const struct bit_tree *tree, size_t word) {
    for (size_t level = 1; level < tree->depth; level++, word /= 64) {
        const uint64_t before = tree->levels[level][word / 64];
        if ((tree->levels[level][word / 64] ^= (uint64_t)1 << word % 64) && before) return;
    }
}

/* The nearest member above or below a number. There must be one. */
V_APART size_t nearest_member(const struct bit_tree *tree, size_t at, bool is_above) {
    size_t level = 0;
    uint64_t word;
    for (;; level++, at /= 64) {
        ASSERT(level < tree->depth);
        word =
            tree->levels[level][at / 64] & (is_above ? ~(uint64_t)1 << at % 64 : low_bits(at % 64));
        if (word) break;
    }
    for (at /= 64;; word = tree->levels[--level][at]) {
        at = at * 64 + (is_above ? first_bit(word) : bit_length(word) - 1);
        if (!level) return at;
    }
}

V_INLINE void flip_member(const struct bit_tree *members, uint64_t *bits, size_t rank, bool adds) {
    const uint64_t before = bits[rank / 64], after = before ^ (uint64_t)1 << rank % 64;
    bits[rank / 64] = after;
    if (SELDOM(!(adds ? before : after))) flip_above(members, rank / 64);
}

/* Fills the set with the first window, and the members that end every search upwards. Returns
 * the one that has `below` others before it. */
V_KERNEL size_t open_window(const struct slide *s, size_t below) {
    uint64_t *const bits = s->members.levels[0];
    memset(bits, 0, s->members.words * 8);
    for (size_t i = 0; i < 2; i++) flip_member(&s->members, bits, s->stop + i, true);
    for (size_t i = 0; i < s->length; i++) flip_member(&s->members, bits, s->ranks[i], true);
    size_t word = 0;
    for (; count_bits(bits[word]) <= below; word++) below -= count_bits(bits[word]);
    uint64_t rest = bits[word];
    while (below--) rest &= rest - 1;
    return word * 64 + first_bit(rest);
}

/* Each step waits for `at`. The word that has it seldom changes, so its load need not. */
V_INLINE void slide_window_as(bool varies, bool has_upper, const struct slide *s) {
    const struct bit_tree *const members = &s->members;
    const uint32_t *const leaving = s->ranks, *const entering = leaving + s->length;
    const uint32_t *const asked = s->asked;
    uint32_t *const lower = s->lower, *const upper = s->upper;
    uint64_t *const bits = members->levels[0];
    size_t at = open_window(s, asked[0] / 2), word = at / 64;
    for (size_t i = 0, last = s->count - 1;; i++) {
        lower[i] = (uint32_t)at;
        if (has_upper) {
            const uint64_t above = bits[word] >> at % 64 >> 1;
            const size_t next =
                SELDOM(!above) ? nearest_member(members, at, true) : at + 1 + v_lowest(above);
            upper[i] = (uint32_t)(varies ? at + (next - at) * (asked[i] % 2) : next);
        }
        if (i == last) return;
        const size_t leaves = leaving[i], enters = entering[i];
        flip_member(members, bits, enters, true);
        flip_member(members, bits, leaves, false);
        /* It goes up by `rise` if that is positive, and down by `fall` if that is negative. They
         * differ only if it has left itself. */
        const int64_t change =
            (varies ? (int64_t)(asked[i + 1] / 2) - asked[i] / 2 : 0) - (enters < at);
        const int64_t rise = change + (leaves <= at), fall = change + (leaves < at);
        const size_t up = (size_t)(-rise >> 63), down = (size_t)(fall >> 63);
        const size_t next = at + ((v_lowest(bits[word] >> at % 64 >> 1) + 1) & up) -
                            ((65 - bit_length(bits[word] << (63 - at % 64) << 1 | 1)) & down);
        if (SELDOM(next / 64 != word || (varies && (uint64_t)(rise + fall + 2) > 4))) {
            for (int64_t steps = up ? rise : -fall; steps > 0; steps--)
                at = nearest_member(members, at, up);
            word = at / 64;
        } else {
            at = next;
        }
    }
}

V_KERNEL void slide_window(const struct slide *s) {
    if (s->varies)
        s->upper ? slide_window_as(true, true, s) : slide_window_as(true, false, s);
    else
        s->upper ? slide_window_as(false, true, s) : slide_window_as(false, false, s);
}

#endif
