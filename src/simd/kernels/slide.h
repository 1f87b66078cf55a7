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

#include "keys.h"

/* The keys and the mask need a vector of slack. */
V_INLINE size_t keep_competitors_as(size_t kw, const struct question *q, const uint8_t *mask,
                                    struct records r) {
    const size_t slots = ISA_SLOTS(kw), step = ISA_SLOTS(4);
    const vec_t last = v_set(kw, last_competitor(q, kw));
    vec_t indices = v_iota(4);
    size_t kept = 0;
    for (size_t i = 0; i < r.count;
         i += step, indices = v_add(4, indices, v_set(4, (int64_t)step))) {
        vec_t keys[2];
        uint32_t bits = (uint32_t)low_bits(min_size(r.count - i, step));
        if (mask) bits &= ~v_bits(4, hidden_slots(4, mask + i));
        UNROLL_SHORT for (size_t j = 0; j < step / slots; j++) {
            keys[j] = v_load(kw, r.keys + (i + j * slots) * kw);
            bits &= ~(v_bits(kw, v_less(kw, last, keys[j])) << j * slots);
        }
        v_store(4, r.indices + kept, v_compress(4, indices, bits));
        UNROLL_SHORT for (size_t j = 0; j < step / slots; j++) {
            const uint32_t own = bits >> j * slots & (uint32_t)low_bits(slots);
            v_store(kw, r.keys + kept * kw, v_compress(kw, keys[j], own));
            kept += v_count(own);
        }
    }
    return kept;
}

/* Makes records of the competitors among some keys, and returns their number. */
V_KERNEL size_t keep_competitors(const struct question *q, const uint8_t *mask, struct records r) {
    return BY_KEY_WIDTH(q->order.key_width, keep_competitors_as, q, mask, r);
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
