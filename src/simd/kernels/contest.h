/* The best element of each of many short adjacent lanes. It is kernels/direct.h for k = 1, with two
 * savings. A *contest* takes several vectors of lanes, which share the work of the loop. And it
 * compares loose keys, which are cheaper than centred ones. For floats that is a bet that no winner
 * is a zero or a NaN, which could tie with an earlier element of other bits. */
#ifndef CTOPK_KERNELS_CONTEST_H
#define CTOPK_KERNELS_CONTEST_H

#include "direct.h"

/* Writes the results of the contest that starts at a lane. Returns whether they are right. */
V_INLINE bool hold_contest(size_t w, bool is_float, const struct order *order, struct lanes in,
                           size_t lane, struct outputs to) {
    const size_t slots = ISA_SLOTS(w), bytes = CONTEST_VECTORS * slots * w;
    const struct v_order o = spread_order(w, order);
    const char *x = in.x + lane * w;
    struct podium p[CONTEST_VECTORS];
    vec_t index = v_set(w, 0), plain = v_set(w, -1);
    UNROLL for (size_t j = 0; j < CONTEST_VECTORS; j++)
        enter_key(w, 1, 0, &p[j], v_set(w, int_max(w)), index);
    for (size_t left = in.n; left; left--, x += in.along) {
        prefetch_bytes(x, CONTEST_AHEAD, bytes);
        UNROLL for (size_t j = 0; j < CONTEST_VECTORS; j++)
            enter_key(w, 1, 1, &p[j], loose_keys(w, is_float, &o, x + j * slots * w), index);
        index = v_sub(w, index, v_set(w, -1));
    }
    UNROLL for (size_t j = 0; j < CONTEST_VECTORS; j++, lane += slots) {
        const vec_t best = p[j].keys[0] = elements_of(w, is_float, &o, p[j].keys[0]);
        plain = v_and(plain, are_plain(w, v_set(w, infinity_bits(w, order)),
                                       v_and(best, v_set(w, int_max(w)))));
        if (to.destination == TO_RANKING)
            store_ranking(w, 1, &p[j], to.ranking, lane);
        else
            store_places(w, 1, &p[j], to.values + lane * w, 0, to.indices + lane * 8, 0);
    }
    return !is_float || v_all(plain);
}

/* Holds contests from lane `next` on, and returns where the first that is lost starts, or else the
 * number of lanes. The last is moved back to overlap the one before. */
V_INLINE size_t win_contests(size_t w, bool is_float, const struct order *given, struct lanes in,
                             size_t next, struct bet *bet, struct outputs to) {
    const size_t step = CONTEST_VECTORS * ISA_SLOTS(w);
    const struct order o = *given;
    for (; next < in.count; next += step) {
        const size_t lane = min_size(next, in.count - step);
        if (!settle_bet(bet, hold_contest(w, is_float, &o, in, lane, to))) return lane;
        TRACE(shortcut, SHORTCUT_CONTEST_BET);
    }
    return in.count;
}

/* Lanes whose bet is lost go to select_directly(), with all that its pause covers. */
V_KERNEL void hold_contests(const struct order *o, const struct lanes *in, struct bet *bet,
                            const struct outputs *out) {
    const size_t w = o->width, step = CONTEST_VECTORS * ISA_SLOTS(4) * 4 >> first_bit(w);
    const struct layers one = {.count = 1};
    ASSERT(in->across == (ptrdiff_t)w);
    for (size_t next = 0; next < in->count;) {
        const bool bets = in->count >= step && places_bet(bet);
        if (bets) next = BY_WIDE_FORMAT(o, win_contests, *in, next, bet, *out);
        if (next == in->count) return;
        const size_t left = in->count - next, paused = min_size(bet->pause, quotient(left, step));
        struct lanes rest = *in;
        struct outputs to = *out;
        bet->pause -= paused;
        rest.count = left < (paused + 2) * step ? left : (paused + 1) * step;
        rest.x += next * w;
        if (to.destination == TO_RANKING)
            to.ranking.at += next;
        else
            to.values += next * w, to.indices += next * 8;
        select_directly(o, &rest, 1, &one, &to);
        next += rest.count;
    }
}

#endif
