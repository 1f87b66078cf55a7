/* Floating point done in integers, for the few sums and products that a lane's settings need. No
 * compiler flag or rounding mode can change the results, and the exponent is an int, so nothing
 * that is made from a few doubles overflows or underflows. */
#ifndef CTOPK_SAMPLING_REAL_H
#define CTOPK_SAMPLING_REAL_H

#include "../core/base.h"

/* The number mantissa * 2^exponent. The mantissa's top bit is set, unless the number is zero. */
struct real {
    uint64_t mantissa;
    int exponent;
    bool negative;
};

/* An IEEE-style format. A "magnitude" is the bits of one of its numbers, without the sign. */
struct float_format {
    int fraction_bits, bias;
};

static const struct float_format double_format = {52, 1023};
#define DOUBLE_ONE ((uint64_t)1023 << 52)
#define DOUBLE_INFINITY ((uint64_t)2047 << 52)

FORCE_INLINE uint64_t infinity_of(struct float_format f) {
    return (uint64_t)(2 * f.bias + 1) << f.fraction_bits;
}

/* Subnormal numbers are spaced like those with the exponent 1, so they count as having it. */
FORCE_INLINE int biased_exponent(struct float_format f, uint64_t magnitude) {
    const int exponent = (int)(magnitude >> f.fraction_bits);
    return exponent ? exponent : 1;
}

FORCE_INLINE uint64_t shifted_down(uint64_t x, int bits) { return bits < 64 ? x >> bits : 0; }

/* The upper 64 bits of the 128-bit product. */
static uint64_t multiply_high(uint64_t a, uint64_t b) {
    const uint64_t a0 = (uint32_t)a, a1 = a >> 32, b0 = (uint32_t)b, b1 = b >> 32;
    const uint64_t middle = a1 * b0 + (a0 * b0 >> 32);
    return a1 * b1 + (middle >> 32) + ((a0 * b1 + (uint32_t)middle) >> 32);
}

static struct real make_real(uint64_t integer, int exponent, bool negative) {
    enum { BELOW_ALL = -100000 }; /* zero's exponent, so that it is the smaller term of any sum */
    const int spare = 64 - (int)bit_length(integer);
    const struct real zero = {0, BELOW_ALL, false};
    if (!integer) return zero;
    const struct real x = {integer << spare, exponent - spare, negative};
    return x;
}

/* Taking exponent - 1 out of the exponent's bits leaves the leading bit of a normal number in
 * place, and takes nothing from a subnormal one. */
static struct real decode_real(struct float_format f, uint64_t magnitude, bool negative) {
    const int exponent = biased_exponent(f, magnitude);
    return make_real(magnitude - ((uint64_t)(exponent - 1) << f.fraction_bits),
                     exponent - f.bias - f.fraction_bits, negative);
}

/* Rounds x towards minus infinity in the format, and returns the magnitude. So a negative x rounds
 * away from zero. An x whose exponent is too great for the format gives the greatest finite
 * magnitude. The mantissa's leading bit adds the last 1 to the exponent's bits, which undoes
 * decode_real(). */
static uint64_t encode_floor(struct float_format f, struct real x) {
    const int exponent = x.exponent + 63 + f.bias, biased = exponent < 1 ? 1 : exponent;
    if (exponent > 2 * f.bias) return infinity_of(f) - 1;
    const int dropped = 63 - f.fraction_bits + biased - exponent;
    const bool away = x.negative && (x.mantissa & low_bits((size_t)dropped));
    return ((uint64_t)(biased - 1) << f.fraction_bits) + shifted_down(x.mantissa, dropped) + away;
}

/* This and add_reals() truncate: they drop the bits that do not fit the mantissa. */
static struct real multiply_reals(struct real a, struct real b) {
    return make_real(multiply_high(a.mantissa, b.mantissa), a.exponent + b.exponent + 64,
                     a.negative != b.negative);
}

static struct real add_reals(struct real a, struct real b) {
    const int exponent = (a.exponent > b.exponent ? a.exponent : b.exponent) + 1;
    const uint64_t x = shifted_down(a.mantissa, exponent - a.exponent);
    const uint64_t y = shifted_down(b.mantissa, exponent - b.exponent);
    if (a.negative == b.negative) return make_real(x + y, exponent, a.negative);
    return make_real(x > y ? x - y : y - x, exponent, x > y ? a.negative : b.negative);
}

/* -ln(x) for x in (0, 1]: never less, and at most 2^-52 more.
 *
 * x is y * 2^(exponent + 63) with y in [1, 2), and log2(y) is found a bit at a time. Squaring y
 * doubles its logarithm, so the next bit is 1 if the square reaches 2, and the square is then
 * halved. The whole part of -log2(x) is at most 1074, which takes 11 bits and leaves 53 for the
 * fraction. Adding 1 in the last place makes up for the truncation in multiplying by ln(2). */
static struct real negated_log(struct real x) {
    enum { BITS = 53 };
    const struct real ln2 = {0xb17217f7d1cf79ab, -64, false};
    uint64_t mantissa = x.mantissa, fraction = 0;
    for (int i = 0; i < BITS; i++) {
        mantissa = multiply_high(mantissa, mantissa);
        fraction = 2 * fraction + (mantissa >> 63);
        mantissa <<= !(mantissa >> 63);
    }
    const uint64_t halvings = ((uint64_t)(-63 - x.exponent) << BITS) - fraction;
    return multiply_reals(make_real(halvings + 1, -BITS, false), ln2);
}

/* 1 / x to 31 bits, for x above zero. The quotient is 2^64 / (mantissa / 2^32), hence the 96. */
static struct real invert_real(struct real x) {
    return make_real(UINT64_MAX / (x.mantissa >> 32), -96 - x.exponent, false);
}

/* 2^64 * exp(-x) to 30 bits, for x from 0 to 8. It sums the Taylor series of exp(-x / 1024) up to
 * the fourth power, by Horner's rule, and squares the sum ten times. All are fractions of 2^64, so
 * `reduced` is x * 2^(64 - 10), and a complement subtracts from 1. */
static uint64_t negated_exp(struct real x) {
    const uint64_t reduced = shifted_down(x.mantissa, -54 - x.exponent);
    uint64_t power = UINT64_MAX;
    for (unsigned term = 4; term > 0; term--) power = ~(multiply_high(reduced, power) / term);
    for (int i = 0; i < 10; i++) power = multiply_high(power, power);
    return power;
}

/* The integer nearest to share * whole. `share` has the bits of a double in [0, 1], and the whole
 * is below 2^63. */
static uint64_t nearest_share(uint64_t share, uint64_t whole) {
    const struct real x =
        multiply_reals(decode_real(double_format, share, false), make_real(whole, 0, false));
    const uint64_t twice = shifted_down(x.mantissa, -1 - x.exponent);
    return twice / 2 + twice % 2;
}

#endif
