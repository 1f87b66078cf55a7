/* A bet: a kernel takes a cheaper way that is right for most data, such as comparing floats by
 * their bits, and checks afterwards that it was right here. A lost bet costs the work twice, so
 * bets back off exponentially: each one lost in a row doubles the turns that go without one. */
#ifndef CTOPK_CORE_BET_H
#define CTOPK_CORE_BET_H

#include "base.h"

/* Data that always loses then costs one turn in this many more. */
enum { LONGEST_PAUSE = 63 };

struct bet {
    bool negative;            /* for a bet on a sign, which one */
    size_t pause, next_pause; /* turns to go without a bet: now, and after the next loss */
};

/* Does this turn bet? If not, it counts towards the pause. */
FORCE_INLINE bool places_bet(struct bet *bet) { return !bet->pause || (bet->pause--, false); }

/* Notes the outcome, and returns it. */
FORCE_INLINE bool settle_bet(struct bet *bet, bool won) {
    bet->pause = won ? 0 : bet->next_pause;
    bet->next_pause = won ? 0 : min_size(2 * bet->next_pause + 1, LONGEST_PAUSE);
    return won;
}

#endif
