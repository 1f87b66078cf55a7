/* The weights of logits, as integers. A sum of integers does not depend on the order of its terms,
 * so every back end finds the same one.
 *
 * A weight depends only on its logit, the lane's best logit and the temperature. It is a constant
 * times exp((logit - best) / temperature), with a relative error of at most 7e-6, which puts any
 * share of the sum within 3.5e-6. Rounding each weight down to an integer takes at most another
 * 2^-23 off the sum of a lane.
 *
 * Keys are those of the order "largest first, NaN first" (core/order.h). With the order's offset
 * taken off, the key of a negative logit is its magnitude, and the key of a positive logit is the
 * complement of its magnitude. So keys rise with the negated logit, and the code works with
 * that. */
#ifndef CTOPK_SAMPLING_WEIGHTS_H
#define CTOPK_SAMPLING_WEIGHTS_H

#include "../core/table.h"
#include "real.h"

/* The headroom keeps a sum of weights below 2^63: the best token weighs just under 2^(64 -
 * headroom). USUAL_HEADROOM allows for FEW_TOKENS weights (2^43 * 2^20), and MOST_HEADROOM for the
 * longest lane (2^32 * 2^31). The less headroom there is, the lighter a token can be before its
 * weight rounds to zero. */
enum { FEW_TOKENS = 1 << 20, USUAL_HEADROOM = 21, MOST_HEADROOM = 32 };

/* The offset of this order is the number of NaNs of one sign, which is 2^fraction_bits - 1. */
static struct float_format format_of_order(const struct order *o) {
    const int fraction_bits = (int)bit_length((uint64_t)o->offset);
    const struct float_format f = {fraction_bits, (int)(int_max(o->width) >> fraction_bits) / 2};
    return f;
}

FORCE_INLINE uint64_t magnitude_of_key(const struct order *o, int64_t key) {
    return (uint64_t)(key < o->offset ? ~(key - o->offset) : key - o->offset);
}

static struct real negated_logit(const struct order *o, int64_t key) {
    return decode_real(format_of_order(o), magnitude_of_key(o, key), key < o->offset);
}

/* The keys of the greatest finite logit, and of the least. */
static struct key_range finite_keys(const struct order *o) {
    const int64_t greatest = (int64_t)infinity_of(format_of_order(o)) - 1;
    const struct key_range range = {~greatest + o->offset, greatest + o->offset};
    return range;
}

/* The threshold that admits the finite logits that are at most `distance` below the best. */
static int64_t threshold_within(const struct order *o, int64_t best, struct real distance) {
    const struct float_format f = format_of_order(o);
    const struct real negated = add_reals(negated_logit(o, best), distance);
    const int64_t bits = (int64_t)encode_floor(f, negated);
    return (negated.negative ? ~bits : bits) + o->offset;
}

/* Infinity decodes as 2^1024, which the difference of two doubles can reach. Doubling its exponent
 * gives 2^1985, against which all differences vanish, so all finite logits weigh the same. */
static struct real decode_temperature(uint64_t bits) {
    struct real temperature = decode_real(double_format, bits, false);
    if (bits == DOUBLE_INFINITY) temperature.exponent *= 2;
    return temperature;
}

/* The threshold that admits the tokens that weigh at least min_p times as much as the best. They
 * lie within -ln(min_p) * temperature of it. `min_p` has the bits of a double in (0, 1]. */
static int64_t threshold_of_min_p(const struct order *o, int64_t best, struct real temperature,
                                  uint64_t min_p) {
    const struct real nats = negated_log(decode_real(double_format, min_p, false));
    return threshold_within(o, best, multiply_reals(nats, temperature));
}

/* Works out the constants with which kernels/weigh.h weighs the keys of one lane. For a temperature
 * T, it computes
 *
 *     weight   = 2^(64 - halvings)
 *     halvings = headroom + (best - logit) * log2(e) / T  =  depth * rate / 2^LOG2_BITS
 *     depth    = room + (best - logit) / 2^unit
 *
 * The depth is an integer of 31 bits, however large the logits are. It is counted in *units* of
 * 2^unit, and `room` is the headroom in units. The unit is a power of two, so that a shift turns a
 * float into units, and all the rest of log2(e) / T goes into the rate.
 *
 * 1. The rate. T is m * 2^x, where m has 64 bits. `log2e` is scaled by 2^63 and is divided by the
 *    top half of m, so the quotient is log2(e) / T * 2^(x + 95), with 95 = 63 + 32. It has 32 or 33
 *    bits, and dropping the `surplus` leaves a rate of exactly 28 bits.
 * 2. The unit. By the formulas above, the rate must be log2(e) / T * 2^(unit + LOG2_BITS). Equating
 *    the two powers gives unit = x + 95 - surplus - LOG2_BITS. As the rate is between 2^27 and
 *    2^28, 2^29 units make 64 to 128 halvings, and 64 halvings take any weight down to nothing.
 * 3. The horizon is the last key that gets a true depth. It lies 3 * 2^28 units below the best
 *    logit. That is half as far again as 2^29, so it still weighs nothing after it has been rounded
 *    to a number of the format, provided that the scale is a usual one (core/scale.h).
 * 4. Why the rate has 28 bits. A headroom of 32 takes up to 2^28 units, so the horizon's depth is
 *    at most about 2^30. One bit fewer in the rate would halve the unit, and these depths would no
 *    longer fit 31 bits. One more would only make the unit coarser.
 *
 * For float32 at T = 1 = 2^63 * 2^-63, with a best logit of 10 and a headroom of 21:
 *
 *     quotient   6196328018, of 33 bits      surplus    5
 *     rate       193635250                   unit       -63 + 95 - 5 - 50 = -23
 *     room       21 * 2^50 / rate + 1 = 122105341
 *     horizon    the key of 10 - 3 * 2^28 * 2^-23 = -86
 *     natural    -23 + 127 + 31 = 135, the biased exponent of the floats from 256 up to 512
 *     lift       32 - 1 - 23 = 8             exponent   135, as there is no excess
 *     origin     ~(10 * 2^23) - room = -205991422
 *
 *     logit   negated, in units   depth       halvings   weight
 *        10           -83886081   122105341   21.00000   8795960576000   0.99998 * 2^43
 *         8           -67108865   138882557   23.88539   1190411522560   0.135336 of that, e^-2
 *        -1             8388608   214380030   36.86965       146908106
 *       -20           167772160   373763582   64.28085               0 */
static struct scale make_scale(const struct order *o, int64_t best, struct real temperature,
                               unsigned headroom) {
    const uint64_t log2e = 0xb8aa3b295c17f0bb; /* times 2^63 */
    const struct float_format f = format_of_order(o);
    const uint64_t quotient = log2e / (temperature.mantissa >> 32);
    const int surplus = (int)bit_length(quotient) - 28;
    const int unit = temperature.exponent + 95 - LOG2_BITS - surplus;
    const uint64_t rate = quotient >> surplus;
    const int64_t horizon = threshold_within(o, best, make_real(3, unit + 28, false));

    /* The kernel turns a float into units by two shifts. It *lifts* the significand until the
     * leading bit is the top bit of the slot, and then shifts it down by `exponent` less the
     * float's own biased exponent. A significand that fills 32 bits has its leading bit at 2^31, so
     * it is already in units if its biased exponent is unit + bias + 31, the `natural` one. Keys of
     * 8 bytes are lifted 32 bits further, and so come down by `bits - 32` more.
     *
     * A logit with a greater exponent, by some `excess`, does not fit 32 bits. It is lifted that
     * much further, and its top bits fall off. This is harmless, because only its difference from
     * the best logit is wanted, and that fits 31 bits. Such logits are so large that the exponents
     * from the best to the horizon differ by one at most. So the shift down is by at most one bit
     * more, and the low 31 bits are still right. */
    const int natural = unit + f.bias + 31, bits = 8 * (int)o->key_width;
    const uint64_t first = magnitude_of_key(o, best), last = magnitude_of_key(o, horizon);
    const int greatest = biased_exponent(f, first > last ? first : last);
    const int excess = greatest > natural ? greatest - natural : 0;
    /* The best logit's magnitude in units, as the kernel will find it. Its low 32 bits are all that
     * count, and a shift up by 32 already clears those. */
    const struct real logit = decode_real(f, first, false);
    const int up = logit.exponent - unit;
    const uint64_t fixed =
        up < 0 ? shifted_down(logit.mantissa, -up) : logit.mantissa << min_size((size_t)up, 32);
    /* Rounded up, so that the best weight stays below 2^(64 - headroom). */
    const uint64_t room = ((uint64_t)headroom << LOG2_BITS) / rate + 1;
    const struct scale s = {
        .key_width = o->key_width,
        .offset = o->offset,
        .fraction_bits = (unsigned)f.fraction_bits,
        .lift = (unsigned)(bits - 1 - f.fraction_bits + excess),
        .leading_bit = excess ? 0 : int_min(o->key_width),
        .exponent = natural + excess + bits - 32,
        .horizon = horizon,
        .origin = (uint32_t)((best < o->offset ? ~fixed : fixed) - room),
        .rate = (uint32_t)rate,
        /* Above 32, the shift down leaves nothing of a subnormal's 32 bits. A horizon that is the
         * least finite logit may have been cut short, and may have a weight. */
        .usual = natural > 32 && !excess && horizon < finite_keys(o).high,
    };
    return s;
}

/* The least headroom with which `count` weights fit 63 bits, if they come to `sum` with
 * MOST_HEADROOM. Adding the count makes up for each of them having been rounded down. */
static unsigned fitting_headroom(uint64_t sum, size_t count) {
    return bit_length(sum + count) + MOST_HEADROOM - 63;
}

#endif
