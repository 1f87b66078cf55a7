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
 * Both of those are mostly in the same word of the set, and a step then takes no branch. */
#ifndef CTOPK_KERNELS_SLIDE_H
#define CTOPK_KERNELS_SLIDE_H

#include "names.h"

V_INLINE void flip_member(const struct bit_tree *members, uint64_t *bits, size_t rank, bool adds) {
    const uint64_t before = bits[rank / 64], after = before ^ (uint64_t)1 << rank % 64;
    bits[rank / 64] = after;
    if (SELDOM(!(adds ? before : after))) flip_above(members, rank / 64);
}

/* Fills the set with the first window, and a last member that ends every search upwards. Returns
 * the one that has `below` others before it. */
V_KERNEL size_t open_window(const struct slide *s, size_t below) {
    uint64_t *const bits = s->members.levels[0];
    memset(bits, 0, s->members.words * 8);
    for (size_t i = 0; i < s->length; i++) flip_member(&s->members, bits, s->ranks[i], true);
    flip_member(&s->members, bits, s->length + s->count - 1, true);
    size_t word = 0;
    for (; count_bits(bits[word]) <= below; word++) below -= count_bits(bits[word]);
    uint64_t rest = bits[word];
    while (below--) rest &= rest - 1;
    return word * 64 + first_bit(rest);
}

V_INLINE void slide_window_as(bool varies, bool has_upper, const struct slide *given) {
    const struct slide s = *given;
    uint64_t *const bits = s.members.levels[0];
    size_t asked = s.asked[0], at = open_window(given, asked / 2);
    for (size_t i = 0;;) {
        s.lower[i] = (uint32_t)at;
        if (has_upper) {
            const uint64_t above = bits[at / 64] >> at % 64 >> 1;
            const size_t next = SELDOM(!above) ? nearest_member(&given->members, at, true)
                                               : at + 1 + first_bit(above);
            s.upper[i] = (uint32_t)(at + (next - at) * (asked % 2));
        }
        const size_t leaves = s.ranks[i];
        if (++i == s.count) return;
        const size_t enters = s.ranks[i + s.length - 1];
        flip_member(&given->members, bits, enters, true);
        flip_member(&given->members, bits, leaves, false);
        ptrdiff_t steps = (ptrdiff_t)(leaves < at) - (ptrdiff_t)(enters < at);
        if (varies) steps += (ptrdiff_t)(s.asked[i] / 2 - asked / 2), asked = s.asked[i];
        steps += (leaves == at) & (steps >= 0);
        const uint64_t word = bits[at / 64], above = word >> at % 64 >> 1;
        const uint64_t under = word << (63 - at % 64) << 1;
        const size_t up = 0 - (size_t)(steps > 0), down = 0 - (size_t)(steps < 0);
        if (SELDOM(((above == 0) & up) | ((under == 0) & down) |
                   (varies && (size_t)(steps + 1) > 2))) {
            for (; steps; steps += steps > 0 ? -1 : 1)
                at = nearest_member(&given->members, at, steps > 0);
        } else {
            at += ((v_lowest(above) + 1) & up) - ((65 - bit_length(under | 1)) & down);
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
