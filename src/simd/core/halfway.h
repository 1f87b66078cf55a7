/* The mean of two neighbours, the lower first, which is the median of an even count. Nothing
 * overflows on the way. The Python package takes its medians from here too. */
#ifndef CTOPK_CORE_HALFWAY_H
#define CTOPK_CORE_HALFWAY_H

#include "base.h"

/* Rounded once. Where the sum does not fit, a double drops the last bits of the mean. An odd last
 * bit then stands for a half, so that it cannot pass for a tie. */
FORCE_INLINE double halfway_integers(uint64_t lower, uint64_t upper, bool is_signed) {
    const uint64_t distance = upper - lower, whole = lower + distance / 2;
    const uint64_t limit = (uint64_t)1 << 62, marked = whole | (distance & 1);
    if (is_signed ? whole + limit < 2 * limit : whole < limit)
        return 0.5 * (double)(int64_t)(lower + upper);
    return is_signed ? (double)(int64_t)marked : (double)marked;
}

/* The first function is NumPy's formula. Where that is not finite, the second halves the neighbours
 * apart. Going through memory keeps -ffast-math from turning it into the first. */
#define DEFINE_HALFWAY(name, real)                                                                 \
    FORCE_INLINE real name(real low, real high) { return (low + high) / 2; }                       \
                                                                                                   \
    FORCE_INLINE real name##_apart(real low, real high) {                                          \
        const volatile real halves[] = {low / 2, high / 2};                                        \
        return halves[0] + halves[1];                                                              \
    }

DEFINE_HALFWAY(halfway_singles, float)
DEFINE_HALFWAY(halfway_doubles, double)

#endif
