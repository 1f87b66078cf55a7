/* A bet is a checked guess. A kernel takes a cheaper way that is right for most data, such as
 * comparing floats by their bits, and checks afterwards that it was right here. If it was not, the
 * kernel does that work again in the safe way, so a bet never changes a result.
 *
 * A lost bet is wasted work, so bets back off exponentially. After successive losses, the next 0,
 * 1, 3, 7, ... chunks or gangs go without a bet. One win starts that series again. */
#ifndef CTOPK_CORE_BET_H
#define CTOPK_CORE_BET_H

#include "base.h"

/* Data that always loses wastes a bet on one chunk or gang in 64. A longer pause would waste less,
 * but be slower to notice that the data has changed. */
enum { LONGEST_PAUSE = 63 };

struct bet {
    bool negative;            /* for a bet on a sign, which one */
    size_t pause, next_pause; /* bets to leave out: now, and after the next loss */
};

/* Should this chunk or gang bet? If not, it counts towards the pause. */
FORCE_INLINE bool places_bet(struct bet *bet) { return !bet->pause || (bet->pause--, false); }

/* Notes the outcome, and returns it. */
FORCE_INLINE bool settle_bet(struct bet *bet, bool won) {
    bet->pause = won ? 0 : bet->next_pause;
    bet->next_pause = won ? 0 : min_size(2 * bet->next_pause + 1, LONGEST_PAUSE);
    return won;
}

#endif
