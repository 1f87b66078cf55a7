/* The constants that turn the keys of one lane of logits into weights. make_scale() in
 * sampling/weights.h derives them, with a worked example, and kernels/weigh.h applies them. */
#ifndef CTOPK_CORE_SCALE_H
#define CTOPK_CORE_SCALE_H

#include "base.h"

/* A depth times the rate is a number of halvings, with this many bits after the point. That leaves
 * 18 of them in the upper half of the 64-bit product, as falling_powers() needs: 3 to choose a
 * parabola, and 15 for its short multiplications. */
enum { LOG2_BITS = 50 };

/* A key becomes a weight in four steps:
 *
 *     fixed    = the negated logit, as a whole number of units, modulo 2^32
 *     depth    = fixed - origin, modulo 2^31
 *     halvings = depth * rate / 2^LOG2_BITS
 *     weight   = 2^(64 - halvings), rounded down */
struct scale {
    size_t key_width;
    /* The order's offset, which is taken off a key to get at the float's bits. */
    int64_t offset;
    /* The width of the float's fraction, and the shift up that puts its significand at the top of a
     * slot, or past the top if the logits are too large for 32 bits. */
    unsigned fraction_bits, lift;
    /* The leading bit, which floats do not store, where lifting puts it. Zero if it falls off. */
    int64_t leading_bit;
    /* A shift down by this, less its biased exponent, puts a lifted significand in units. */
    int64_t exponent;
    /* Keys above this one weigh nothing, and their depths would not be valid. */
    int64_t horizon;
    /* The `fixed` of depth zero. That logit is greater than the best by the headroom. */
    uint32_t origin;
    uint32_t rate; /* halvings for each unit, times 2^LOG2_BITS; it has exactly 28 bits */
    /* In the usual case, keys of 4 bytes have a shorter loop. That needs three things:
     * subnormal logits come to zero units, no bit falls off in lifting, and the horizon itself
     * weighs nothing, so that keys can simply be clamped to it. */
    bool usual;
};

#endif
