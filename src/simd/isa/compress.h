/* The tables behind v_compress. */
#ifndef CTOPK_ISA_COMPRESS_H
#define CTOPK_ISA_COMPRESS_H

#include "cpu.h"

#if defined(CTOPK_HAS_AVX2) || defined(CTOPK_HAS_NEON)
/* Byte j of entry m is the position of the j-th set bit of m: what a shuffle
 * needs to move the chosen slots of a vector to its front. */
#define ONES(m) (((m) * 0x08040201ull >> 3 & 0x11111111) * 0x11111111 >> 28 & 15)
#define PLACE(m, i) (((m) >> (i) & 1ull) * (i) << 8 * ONES((m) & ((1 << (i)) - 1)))
#define SET_BITS(m)                                                                                \
    PLACE(m, 1) | PLACE(m, 2) | PLACE(m, 3) | PLACE(m, 4) | PLACE(m, 5) | PLACE(m, 6) | PLACE(m, 7)
#define SET_BITS_4(m) SET_BITS(m), SET_BITS(m + 1), SET_BITS(m + 2), SET_BITS(m + 3)
#define SET_BITS_16(m) SET_BITS_4(m), SET_BITS_4(m + 4), SET_BITS_4(m + 8), SET_BITS_4(m + 12)
#define SET_BITS_64(m) SET_BITS_16(m), SET_BITS_16(m + 16), SET_BITS_16(m + 32), SET_BITS_16(m + 48)
static const uint64_t set_bit_positions[256] = {SET_BITS_64(0), SET_BITS_64(64), SET_BITS_64(128),
                                                SET_BITS_64(192)};

/* Four slot bits, each doubled: a 64-bit slot moves as two 32-bit slots. */
static const uint8_t doubled_bits[16] = {0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
                                         0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff};
#endif

#endif
