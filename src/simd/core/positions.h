/* Where a fraction stands among a lane's competitors, by each method of ctopk.h. */
#ifndef CTOPK_CORE_POSITIONS_H
#define CTOPK_CORE_POSITIONS_H

#include "base.h"

/* What becomes of a position. From ROUND_DOWN on, the method picks an element. */
enum rounding {
    NOT_ROUNDED,
    ROUND_TO_HALF,
    ROUND_UP_OR_HALF,
    ROUND_DOWN,
    ROUND_UP,
    ROUND_TO_EVEN,
    ROUND_TO_ODD
};

/* Among c competitors, the fraction f stands at (f (parts c + extra) - less) / parts. The product
 * is the only step that is not done in integers, so no compiler can fuse it with another. */
struct method {
    int8_t parts, extra, less;
    uint8_t rounding;
};

enum { METHOD_FLAGS = 0xf00, METHOD_SHIFT = 8 };

static const struct method methods[] = {
    [CTOPK_METHOD_LINEAR >> METHOD_SHIFT] = {1, -1, 0, NOT_ROUNDED},
    [CTOPK_METHOD_LOWER >> METHOD_SHIFT] = {1, -1, 0, ROUND_DOWN},
    [CTOPK_METHOD_HIGHER >> METHOD_SHIFT] = {1, -1, 0, ROUND_UP},
    [CTOPK_METHOD_NEAREST >> METHOD_SHIFT] = {1, -1, 0, ROUND_TO_EVEN},
    [CTOPK_METHOD_MIDPOINT >> METHOD_SHIFT] = {1, -1, 0, ROUND_TO_HALF},
    [CTOPK_METHOD_INTERPOLATED_INVERTED_CDF >> METHOD_SHIFT] = {1, 0, 1, NOT_ROUNDED},
    [CTOPK_METHOD_INVERTED_CDF >> METHOD_SHIFT] = {1, 0, 1, ROUND_UP},
    [CTOPK_METHOD_CLOSEST_OBSERVATION >> METHOD_SHIFT] = {1, 0, 1, ROUND_TO_ODD},
    [CTOPK_METHOD_AVERAGED_INVERTED_CDF >> METHOD_SHIFT] = {1, 0, 1, ROUND_UP_OR_HALF},
    [CTOPK_METHOD_HAZEN >> METHOD_SHIFT] = {2, 0, 1, NOT_ROUNDED},
    [CTOPK_METHOD_WEIBULL >> METHOD_SHIFT] = {1, 1, 1, NOT_ROUNDED},
    [CTOPK_METHOD_MEDIAN_UNBIASED >> METHOD_SHIFT] = {3, 1, 2, NOT_ROUNDED},
    [CTOPK_METHOD_NORMAL_UNBIASED >> METHOD_SHIFT] = {8, 2, 5, NOT_ROUNDED},
};

/* NULL if the flags name none. */
FORCE_INLINE const struct method *method_in(uint32_t flags) {
    const size_t number = (flags & METHOD_FLAGS) >> METHOD_SHIFT;
    return number < sizeof methods / sizeof *methods ? &methods[number] : NULL;
}

FORCE_INLINE bool picks_element(struct method m) { return m.rounding >= ROUND_DOWN; }

/* Going through memory rounds it to a double, even on a CPU with wider registers. */
FORCE_INLINE double as_rounded(double x) {
    const volatile double stored = x;
    return stored;
}

FORCE_INLINE double product_of(struct method m, double fraction, size_t competitors) {
    const uint64_t span = (uint64_t)m.parts * competitors + (uint64_t)m.extra;
    return as_rounded(fraction * (double)(int64_t)span);
}

/* How far a position is from its lower neighbour, for one competitor or more. It is at least 0 and
 * below 1, but arbitrary where the neighbours are one element. */
FORCE_INLINE double weight_of(struct method m, double fraction, size_t competitors) {
    if (m.rounding == ROUND_TO_HALF || m.rounding == ROUND_UP_OR_HALF) return 0.5;
    const double product = product_of(m, fraction, competitors);
    const double rest = product - (double)(int64_t)product;
    if (m.parts == 1) return rest;
    const double weight =
        ((double)(((int64_t)product + m.parts - m.less) % m.parts) + rest) / m.parts;
    return weight < 1 ? weight : 0;
}

/* Two ranks, which are the same or follow each other. */
struct neighbours {
    size_t lower, upper;
};

/* For one competitor or more. The slack is what rounding does to a fraction such as 0.29 or
 * 1 - 0.95: the position is whole if that of the fraction, give or take so much, reaches a whole
 * number. Until the end, ranks count from 1 here, so that none is negative. */
FORCE_INLINE struct neighbours neighbours_of(struct method m, double fraction, size_t competitors) {
    const double slack = fraction > 0x1p-50 ? 0x1p-51 : 0; /* only zero stands at zero */
    const double low = product_of(m, as_rounded(fraction - slack), competitors);
    const double high = product_of(m, as_rounded(fraction + slack), competitors);
    const uint64_t parts = (uint64_t)m.parts, lead = (uint64_t)(m.parts - m.less);
    uint64_t upper = (uint64_t)(int64_t)low + (low > 0) + lead;
    uint64_t lower = (uint64_t)(int64_t)high + lead;
    lower = lower < upper ? lower : upper;
    if (parts > 1) lower /= parts, upper = (upper + parts - 1) / parts;
    if (m.rounding == ROUND_UP_OR_HALF) {
        const uint64_t next = lower + 1;
        lower = upper, upper = next;
    } else if (m.rounding >= ROUND_TO_EVEN) {
        const double weight = weight_of(m, fraction, competitors);
        const bool tie_goes_up = lower % 2 == (m.rounding == ROUND_TO_ODD);
        lower = upper = (weight > 0.5) | ((weight == 0.5) & tie_goes_up) ? upper : lower;
    } else if (picks_element(m)) {
        lower = upper = m.rounding == ROUND_UP ? upper : lower;
    }
    const struct neighbours ranks = {
        (size_t)(lower < competitors ? lower + !lower : competitors) - 1,
        (size_t)(upper < competitors ? upper + !upper : competitors) - 1};
    return ranks;
}

#endif
