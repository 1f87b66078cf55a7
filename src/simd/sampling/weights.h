/* Weights as integers. A sum of integers has no order, so every back end finds the same one.
 *
 * A weight depends on its logit, the lane's best logit and the temperature alone, and is within
 * 7e-6 of exp((logit - best) / temperature) times a constant. That puts any share of their sum
 * within 3.5e-6. Rounding each down to an integer takes at most 2^-23 more off a whole lane.
 *
 * Keys are those of the order "largest first, NaN first": less the offset, a key is the magnitude
 * of a negative logit, or the complement of that of a positive one. */
#ifndef CTOPK_SAMPLING_WEIGHTS_H
#define CTOPK_SAMPLING_WEIGHTS_H

#include "../core/table.h"
#include "real.h"

/* Headroom is the octaves by which the best weight stays below 2^64. With the first, FEW_TOKENS
 * weights fit 63 bits, and with the second those of any lane do. */
enum { FEW_TOKENS = 1 << 20, USUAL_HEADROOM = 21, MOST_HEADROOM = 32 };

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

/* Infinity becomes a number so great that no two logits differ by it. */
static struct real decode_temperature(uint64_t bits) {
    struct real temperature = decode_real(double_format, bits, false);
    if (bits == DOUBLE_INFINITY) temperature.exponent *= 2;
    return temperature;
}

/* The threshold that admits the weights of at least min_p, a double in (0, 1]. */
static int64_t threshold_of_min_p(const struct order *o, int64_t best, struct real temperature,
                                  uint64_t min_p) {
    const struct real nats = negated_log(decode_real(double_format, min_p, false));
    return threshold_within(o, best, multiply_reals(nats, temperature));
}

/* The unit of depth is the power of two of which 2^29 make 64 to 128 octaves, and the horizon
 * lies half as far again. So 31 bits tell any depth, however large the logits themselves are.
 * At temperature 1 the unit is 2^-23, and the horizon is 96 below the best logit. */
static struct scale make_scale(const struct order *o, int64_t best, struct real temperature,
                               unsigned headroom) {
    const uint64_t log2e = 0xb8aa3b295c17f0bb; /* times 2^63 */
    const struct float_format f = format_of_order(o);
    const uint64_t quotient = log2e / (temperature.mantissa >> 32);
    const int surplus = (int)bit_length(quotient) - 28;
    const int unit = temperature.exponent + 95 - LOG2_BITS - surplus;
    const uint64_t rate = quotient >> surplus;
    const int64_t horizon = threshold_within(o, best, make_real(3, unit + 28, false));

    /* A significand that fills 32 bits is in units at this exponent. Those of greater numbers are
     * lifted further, and lose bits that the best logit loses too. Their exponents then differ by
     * one at most, so the low 31 bits still come out right. */
    const int natural = unit + f.bias + 31, bits = 8 * (int)o->key_width;
    const uint64_t first = magnitude_of_key(o, best), last = magnitude_of_key(o, horizon);
    const int greatest = biased_exponent(f, first > last ? first : last);
    const int excess = greatest > natural ? greatest - natural : 0;
    const struct real logit = decode_real(f, first, false);
    const int up = logit.exponent - unit;
    const uint64_t fixed =
        up < 0 ? shifted_down(logit.mantissa, -up) : logit.mantissa << min_size((size_t)up, 32);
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
        .plain = natural > 32 && !excess && horizon < finite_keys(o).high,
    };
    return s;
}

/* The least headroom with which `count` weights fit 63 bits, if they come to `sum` with
 * MOST_HEADROOM. */
static unsigned fitting_headroom(uint64_t sum, size_t count) {
    return bit_length(sum + count) + MOST_HEADROOM - 63;
}

#endif
