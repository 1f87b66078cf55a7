/* The primitives of isa/primitives.h on little-endian AArch64. */
#ifndef CTOPK_ISA_NEON_H
#define CTOPK_ISA_NEON_H

#include "cpu.h"
#include "primitives.h"

#if defined(CTOPK_HAS_NEON)
#include <arm_neon.h>

#undef ISA_NAME
#define ISA_NAME(x) neon_##x
#define ISA_TARGET
#define ISA_SLOTS(w) ((size_t)16 / (w))

/* In a loop, GCC copies a vector that is viewed at another width, so this is the commonest. */
typedef uint32x4_t vec_t;

/* View a vector as slots of another type, and back. */
#define AS(type, v) vreinterpretq_##type##_u32(v)
#define FROM(type, v) vreinterpretq_u32_##type(v)

V_INLINE vec_t neon_constant(uint64_t low, uint64_t high) {
    return vcombine_u32(vcreate_u32(low), vcreate_u32(high));
}

V_INLINE vec_t v_load(size_t w, const void *from) {
    return (void)w, FROM(u8, vld1q_u8((const uint8_t *)from));
}
V_INLINE vec_t v_load_once(size_t w, const void *from) { return v_load(w, from); }
V_INLINE vec_t v_load_bytes(size_t w, const uint8_t *from) {
    if (w == 1) return v_load(w, from);
    const uint16x8_t halves = vmovl_u8(vcreate_u8((uint64_t)load_int(16 / w, from)));
    const uint32x4_t words = vmovl_u16(vget_low_u16(halves));
    return w == 2 ? FROM(u16, halves) : w == 4 ? words : FROM(u64, vmovl_u32(vget_low_u32(words)));
}
V_INLINE vec_t v_gather(size_t w, const char *from, ptrdiff_t step) {
    if (w == 8)
        return neon_constant((uint64_t)load_int(8, from), (uint64_t)load_int(8, from + step));
    int32x4_t v = vdupq_n_s32((int32_t)load_int(4, from));
    v = vsetq_lane_s32((int32_t)load_int(4, from + step), v, 1);
    v = vsetq_lane_s32((int32_t)load_int(4, from + 2 * step), v, 2);
    return FROM(s32, vsetq_lane_s32((int32_t)load_int(4, from + 3 * step), v, 3));
}
V_INLINE void v_store(size_t w, void *to, vec_t v) { (void)w, vst1q_u8((uint8_t *)to, AS(u8, v)); }
V_INLINE void neon_store_16_as_32(char *to, int16x8_t v) {
    v_store(4, to, FROM(s32, vmovl_s16(vget_low_s16(v))));
    v_store(4, to + 16, FROM(s32, vmovl_high_s16(v)));
}
V_INLINE void v_store_wide(size_t w, void *to, vec_t v) {
    if (w == 1) {
        neon_store_16_as_32((char *)to, vmovl_s8(vget_low_s8(AS(s8, v))));
        neon_store_16_as_32((char *)to + 32, vmovl_high_s8(AS(s8, v)));
    } else if (w == 2) {
        neon_store_16_as_32((char *)to, AS(s16, v));
    } else {
        v_store(w, to, v);
    }
}
V_INLINE void v_store_indices(size_t w, void *to, vec_t v) {
    v_store(8, to, w == 8 ? v : FROM(u64, vmovl_u32(vget_low_u32(v))));
    if (w == 4) v_store(8, (char *)to + 16, FROM(u64, vmovl_high_u32(v)));
}
V_INLINE vec_t v_set(size_t w, int64_t x) {
    return w == 1   ? FROM(s8, vdupq_n_s8((int8_t)x))
           : w == 2 ? FROM(s16, vdupq_n_s16((int16_t)x))
           : w == 4 ? FROM(s32, vdupq_n_s32((int32_t)x))
                    : FROM(s64, vdupq_n_s64(x));
}
V_INLINE vec_t v_iota(size_t w) {
    return w == 4 ? neon_constant(0x100000000, 0x300000002) : neon_constant(0, 1);
}
V_INLINE int64_t v_first(size_t w, vec_t v) { return int_wrap(w, vgetq_lane_u64(AS(u64, v), 0)); }

V_INLINE vec_t v_and(vec_t a, vec_t b) { return vandq_u32(a, b); }
V_INLINE vec_t v_or(vec_t a, vec_t b) { return vorrq_u32(a, b); }
V_INLINE vec_t v_xor(vec_t a, vec_t b) { return veorq_u32(a, b); }
/* Unsigned, because GCC spells these with C operators, for which signed slots may not wrap. */
V_INLINE vec_t v_add(size_t w, vec_t a, vec_t b) {
    return w == 1   ? FROM(u8, vaddq_u8(AS(u8, a), AS(u8, b)))
           : w == 2 ? FROM(u16, vaddq_u16(AS(u16, a), AS(u16, b)))
           : w == 4 ? vaddq_u32(a, b)
                    : FROM(u64, vaddq_u64(AS(u64, a), AS(u64, b)));
}
V_INLINE vec_t v_sub(size_t w, vec_t a, vec_t b) {
    return w == 1   ? FROM(u8, vsubq_u8(AS(u8, a), AS(u8, b)))
           : w == 2 ? FROM(u16, vsubq_u16(AS(u16, a), AS(u16, b)))
           : w == 4 ? vsubq_u32(a, b)
                    : FROM(u64, vsubq_u64(AS(u64, a), AS(u64, b)));
}
V_INLINE vec_t v_less(size_t w, vec_t a, vec_t b) {
    return w == 1   ? FROM(u8, vcltq_s8(AS(s8, a), AS(s8, b)))
           : w == 2 ? FROM(u16, vcltq_s16(AS(s16, a), AS(s16, b)))
           : w == 4 ? vcltq_s32(AS(s32, a), AS(s32, b))
                    : FROM(u64, vcltq_s64(AS(s64, a), AS(s64, b)));
}
V_INLINE vec_t v_equal(size_t w, vec_t a, vec_t b) {
    return w == 1   ? FROM(u8, vceqq_u8(AS(u8, a), AS(u8, b)))
           : w == 2 ? FROM(u16, vceqq_u16(AS(u16, a), AS(u16, b)))
           : w == 4 ? vceqq_u32(a, b)
                    : FROM(u64, vceqq_u64(AS(u64, a), AS(u64, b)));
}
V_INLINE vec_t v_select(vec_t mask, vec_t yes, vec_t no) {
#ifdef __clang__
    __asm__("" : "+w"(mask)); /* or it makes three instructions of this one */
#endif
    return vbslq_u32(mask, yes, no);
}
V_INLINE vec_t v_min(size_t w, vec_t a, vec_t b) {
    return w == 1   ? FROM(s8, vminq_s8(AS(s8, a), AS(s8, b)))
           : w == 2 ? FROM(s16, vminq_s16(AS(s16, a), AS(s16, b)))
           : w == 4 ? FROM(s32, vminq_s32(AS(s32, a), AS(s32, b)))
                    : v_select(v_less(8, a, b), a, b);
}
V_INLINE vec_t v_max(size_t w, vec_t a, vec_t b) {
    return w == 1   ? FROM(s8, vmaxq_s8(AS(s8, a), AS(s8, b)))
           : w == 2 ? FROM(s16, vmaxq_s16(AS(s16, a), AS(s16, b)))
           : w == 4 ? FROM(s32, vmaxq_s32(AS(s32, a), AS(s32, b)))
                    : v_select(v_less(8, a, b), b, a);
}
V_INLINE vec_t v_min_unsigned(size_t w, vec_t a, vec_t b) {
    return w == 2 ? FROM(u16, vminq_u16(AS(u16, a), AS(u16, b))) : vminq_u32(a, b);
}
V_INLINE vec_t v_max_unsigned(size_t w, vec_t a, vec_t b) {
    return w == 2 ? FROM(u16, vmaxq_u16(AS(u16, a), AS(u16, b))) : vmaxq_u32(a, b);
}
V_INLINE vec_t v_shift_left(vec_t v, unsigned bits) {
    return vshlq_u32(v, vdupq_n_s32((int32_t)bits));
}
V_INLINE vec_t v_shift_right(size_t w, vec_t v, unsigned bits) {
    return w == 4 ? vshlq_u32(v, vdupq_n_s32(-(int32_t)bits))
                  : FROM(u64, vshlq_u64(AS(u64, v), vdupq_n_s64(-(int64_t)bits)));
}
V_INLINE vec_t v_shift_signed(vec_t v, unsigned bits) {
    return FROM(s32, vshlq_s32(AS(s32, v), vdupq_n_s32(-(int32_t)bits)));
}

/* A shift reads the low byte of its count, and goes right if that is negative. */
V_INLINE vec_t neon_shift(size_t w, vec_t v, vec_t counts, bool right) {
    counts = v_min_unsigned(4, counts, v_set(4, 64));
    if (right) counts = v_sub(4, v_set(4, 0), counts);
    return w == 4 ? vshlq_u32(v, AS(s32, counts))
                  : FROM(u64, vshlq_u64(AS(u64, v), AS(s64, counts)));
}
V_INLINE vec_t v_shift_each_left(size_t w, vec_t v, vec_t counts) {
    return neon_shift(w, v, counts, false);
}
V_INLINE vec_t v_shift_each_right(size_t w, vec_t v, vec_t counts) {
    return neon_shift(w, v, counts, true);
}
V_INLINE vec_t v_multiply_short(vec_t a, vec_t b) { return vmulq_u32(a, b); }
V_INLINE vec_t v_multiply_short_high(vec_t a, vec_t b) {
    return vshrq_n_u32(v_multiply_short(a, b), 16);
}
V_INLINE vec_t v_lookup(const uint32_t *table, vec_t v) {
    const uint8x16x2_t bytes = vld1q_u8_x2((const uint8_t *)table);
    const vec_t places = vmlaq_n_u32(v_set(4, 0x03020100), v_and(v, v_set(4, 7)), 0x04040404);
    return FROM(u8, vqtbl2q_u8(bytes, AS(u8, places)));
}
V_INLINE vec_t v_multiply_wide(vec_t a, vec_t b, size_t part) {
    return FROM(u64, part ? vmull_high_u32(a, b) : vmull_u32(vget_low_u32(a), vget_low_u32(b)));
}
V_INLINE vec_t v_uppers(const vec_t *parts) { return vuzp2q_u32(parts[0], parts[1]); }
V_INLINE vec_t v_as_uppers(vec_t v, size_t part) {
    const uint32x4_t zero = vdupq_n_u32(0);
    return part ? vzip2q_u32(zero, v) : vzip1q_u32(zero, v);
}

V_INLINE vec_t v_by_sign(size_t w, vec_t v, vec_t if_negative, vec_t otherwise) {
    return v_select(v_less(w, v, v_set(w, 0)), if_negative, otherwise);
}
V_INLINE vec_t v_with_sign(size_t w, vec_t v, vec_t signs) {
    const vec_t negative = v_less(w, signs, v_set(w, 0));
    return v_sub(w, v_xor(v, negative), negative);
}
/* Four bits for each byte of a mask. */
V_INLINE uint64_t neon_nibbles(vec_t mask) {
    return vget_lane_u64(vreinterpret_u64_u8(vshrn_n_u16(AS(u16, mask), 4)), 0);
}
V_INLINE bool v_any(vec_t mask) { return neon_nibbles(mask) != 0; }
V_INLINE bool v_all(vec_t mask) { return neon_nibbles(mask) == UINT64_MAX; }
V_INLINE uint32_t v_bits(size_t w, vec_t mask) {
    vec_t weights = w == 4 ? neon_constant(0x200000001, 0x800000004) : neon_constant(1, 2);
    return vaddvq_u32(v_and(mask, weights));
}
V_INLINE vec_t v_evens(size_t w, vec_t a, vec_t b) {
    return w == 1   ? FROM(u8, vuzp1q_u8(AS(u8, a), AS(u8, b)))
           : w == 2 ? FROM(u16, vuzp1q_u16(AS(u16, a), AS(u16, b)))
           : w == 4 ? vuzp1q_u32(a, b)
                    : FROM(u64, vuzp1q_u64(AS(u64, a), AS(u64, b)));
}
/* Narrow masks become a byte for each slot. A wide slot has room for all 32 bits, so it takes those
 * of each vector's place from that vector, and then keeps those of its own place. Whole bytes are
 * taken by transposing, since a select overwrites an operand, which GCC often copies first. */
V_INLINE uint32_t v_bits32(size_t w, const vec_t *masks) {
    if (w < 4) {
        const vec_t weights = neon_constant(0x8040201008040201, 0x8040201008040201);
        const vec_t low = w == 1 ? masks[0] : v_evens(1, masks[0], masks[1]),
                    high = w == 1 ? masks[1] : v_evens(1, masks[2], masks[3]);
        uint8x16_t sums = vpaddq_u8(AS(u8, v_and(low, weights)), AS(u8, v_and(high, weights)));
        sums = vpaddq_u8(sums, sums);
        return vgetq_lane_u32(FROM(u8, vpaddq_u8(sums, sums)), 0);
    }
    const size_t per_byte = w / 2;
    vec_t merged[4];
    UNROLL for (size_t i = 0; i < per_byte; i++) {
        uint16x8_t pairs[2];
        UNROLL for (size_t j = 0; j < 2; j++) pairs[j] = vreinterpretq_u16_u8(vtrn1q_u8(
            AS(u8, masks[i + 2 * j * per_byte]), AS(u8, masks[i + (2 * j + 1) * per_byte])));
        merged[i] = FROM(u16, vtrn1q_u16(pairs[0], pairs[1]));
    }
    UNROLL for (size_t i = 0; i < 2; i++) merged[i] =
        w == 4 ? merged[i] : v_select(v_set(4, 0x33333333), merged[2 * i], merged[2 * i + 1]);
    const vec_t own = w == 4 ? neon_constant(0x2222222211111111, 0x8888888844444444)
                             : neon_constant(0x55555555, 0xaaaaaaaa);
    return vaddvq_u32(v_and(v_select(v_set(4, 0x0f0f0f0f), merged[0], merged[1]), own));
}
/* General registers have no instruction for it. */
V_INLINE size_t v_count(uint32_t bits) {
    static const uint8_t counts[16] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
    return counts[bits];
}
V_INLINE unsigned v_lowest(uint64_t bits) {
    return bits ? first_bit(bits) : 64; /* as the instruction does */
}

V_INLINE vec_t v_swap(size_t w, vec_t v, size_t d) {
    vec_t bytes = neon_constant(0x0706050403020100, 0x0f0e0d0c0b0a0908);
    return FROM(u8, vqtbl1q_u8(AS(u8, v), AS(u8, v_xor(bytes, v_set(1, (int64_t)(w * d))))));
}
V_INLINE vec_t v_blend(size_t d, vec_t a, vec_t b) {
    return v_select(v_equal(4, v_and(v_iota(4), v_set(4, (int64_t)d)), v_set(4, 0)), a, b);
}

/* For each choice among four slots, the bytes that move them to the front. */
#define SLOT(i) (0x03020100u + 0x04040404u * (i))
static const uint32_t neon_chosen_bytes[16][4] = {{SLOT(0)},
                                                  {SLOT(0)},
                                                  {SLOT(1)},
                                                  {SLOT(0), SLOT(1)},
                                                  {SLOT(2)},
                                                  {SLOT(0), SLOT(2)},
                                                  {SLOT(1), SLOT(2)},
                                                  {SLOT(0), SLOT(1), SLOT(2)},
                                                  {SLOT(3)},
                                                  {SLOT(0), SLOT(3)},
                                                  {SLOT(1), SLOT(3)},
                                                  {SLOT(0), SLOT(1), SLOT(3)},
                                                  {SLOT(2), SLOT(3)},
                                                  {SLOT(0), SLOT(2), SLOT(3)},
                                                  {SLOT(1), SLOT(2), SLOT(3)},
                                                  {SLOT(0), SLOT(1), SLOT(2), SLOT(3)}};
/* Of two slots, only the second alone has to move. */
static const uint32_t neon_chosen_pairs[4][4] = {{SLOT(0), SLOT(1)},
                                                 {SLOT(0), SLOT(1)},
                                                 {SLOT(2), SLOT(3)},
                                                 {SLOT(0), SLOT(1), SLOT(2), SLOT(3)}};
#undef SLOT
V_INLINE vec_t v_compress(size_t w, vec_t v, uint32_t bits) {
    return FROM(u8, vqtbl1q_u8(AS(u8, v), AS(u8, v_load(4, w == 4 ? neon_chosen_bytes[bits]
                                                                  : neon_chosen_pairs[bits]))));
}
V_INLINE vec_t v_chosen(uint32_t bits) { return v_compress(4, v_iota(4), bits); }
V_INLINE vec_t v_odds(vec_t a, vec_t b) { return vuzp2q_u32(a, b); }
V_INLINE void v_zip(size_t w, vec_t a, vec_t b, vec_t *pair) {
    pair[0] = w == 4 ? vzip1q_u32(a, b) : FROM(u64, vzip1q_u64(AS(u64, a), AS(u64, b)));
    pair[1] = w == 4 ? vzip2q_u32(a, b) : FROM(u64, vzip2q_u64(AS(u64, a), AS(u64, b)));
}
V_INLINE void v_zip_three(size_t w, vec_t *vs) {
    uint64_t slots[6];
    const uint32x4x3_t fours = {{vs[0], vs[1], vs[2]}};
    const uint64x2x3_t eights = {{AS(u64, vs[0]), AS(u64, vs[1]), AS(u64, vs[2])}};
    if (w == 4) vst3q_u32((uint32_t *)(void *)slots, fours);
    if (w == 8) vst3q_u64(slots, eights);
    UNROLL for (size_t i = 0; i < 3; i++) vs[i] = v_load(w, slots + 2 * i);
}
V_INLINE void v_pair_up(size_t bytes, vec_t a, vec_t b, vec_t *pair) { v_zip(bytes, a, b, pair); }
V_INLINE vec_t v_narrow(const vec_t *vs) { return v_evens(4, vs[0], vs[1]); }
V_INLINE vec_t v_halve(const vec_t *vs) {
    return v_or(v_uppers(vs), v_min_unsigned(4, v_narrow(vs), v_set(4, 1)));
}
V_INLINE vec_t v_saturate(const vec_t *vs) {
    const int16x8_t low = vqmovn_high_s32(vqmovn_s32(AS(s32, vs[0])), AS(s32, vs[1]));
    const int16x8_t high = vqmovn_high_s32(vqmovn_s32(AS(s32, vs[2])), AS(s32, vs[3]));
    return FROM(s8, vqmovn_high_s16(vqmovn_s16(low), high));
}
V_INLINE vec_t v_tally(vec_t counts, vec_t a, vec_t b) { return v_sub(1, counts, v_less(1, a, b)); }
V_INLINE vec_t v_sum_bytes(const vec_t *vs) {
    const uint16x8_t halves =
        vpaddq_u16(vpaddq_u16(vpaddlq_u8(AS(u8, vs[0])), vpaddlq_u8(AS(u8, vs[1]))),
                   vpaddq_u16(vpaddlq_u8(AS(u8, vs[2])), vpaddlq_u8(AS(u8, vs[3]))));
    return FROM(u16, vpaddq_u16(halves, halves));
}
V_INLINE vec_t v_spread_byte(vec_t v, size_t i) {
    return FROM(u8, vqtbl1q_u8(AS(u8, v), AS(u8, v_set(1, (int64_t)(2 * i)))));
}
V_INLINE void v_transpose(size_t w, vec_t *vs) {
    const size_t half = ISA_SLOTS(w) / 2;
    if (w == 4) {
        UNROLL for (size_t i = 0; i < 4; i += 2) {
            uint32x4_t a = vs[i], b = vs[i + 1];
            vs[i] = vtrn1q_u32(a, b);
            vs[i + 1] = vtrn2q_u32(a, b);
        }
    }
    UNROLL for (size_t i = 0; i < half; i++) {
        uint64x2_t a = AS(u64, vs[i]), b = AS(u64, vs[i + half]);
        vs[i] = FROM(u64, vtrn1q_u64(a, b));
        vs[i + half] = FROM(u64, vtrn2q_u64(a, b));
    }
}
V_INLINE void v_load_columns(size_t w, const char *from, ptrdiff_t step, vec_t *rows) {
    UNROLL for (size_t i = 0; i < ISA_SLOTS(w); i++) rows[i] =
        v_load(w, from + (ptrdiff_t)i * step);
    v_transpose(w, rows);
}

#undef AS
#undef FROM
#endif

#endif
