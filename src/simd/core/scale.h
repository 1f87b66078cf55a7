/* How the keys of one lane of logits turn into weights. sampling/weights.h works it out, and
 * kernels/weigh.h applies it. */
#ifndef CTOPK_CORE_SCALE_H
#define CTOPK_CORE_SCALE_H

#include "base.h"

/* A depth times the rate is in octaves, with this many bits after the point. */
enum { LOG2_BITS = 50 };

/* A key becomes a logit in fixed point, then a depth of 31 bits, then octaves, and then the
 * weight 2^(64 - octaves). */
struct scale {
    size_t key_width;
    int64_t offset; /* of the order */
    unsigned fraction_bits, lift;
    int64_t leading_bit; /* the leading bit of a significand that has been lifted */
    int64_t exponent;    /* it then moves down by this, less its own exponent */
    int64_t horizon;     /* keys above it weigh nothing */
    uint32_t origin;     /* the logit of depth zero, which is some octaves above the best */
    uint32_t rate;
    /* Subnormal logits are as good as zero, no bit is lost in lifting, and the horizon itself
     * weighs nothing. */
    bool plain;
};

#endif
