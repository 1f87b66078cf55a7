/* The primitives of isa/primitives.h on AVX2. */
#ifndef CTOPK_ISA_AVX2_H
#define CTOPK_ISA_AVX2_H

#include "cpu.h"
#include "primitives.h"

#if defined(CTOPK_HAS_AVX2)
#include <immintrin.h>
/* Targeting MSVC, clang leaves out the intrinsics that its flags do not turn on. */
#if defined(__clang__) && defined(_MSC_VER)
#include <smmintrin.h>

#include <avxintrin.h>

#include <avx2intrin.h>
#include <bmiintrin.h>
#include <popcntintrin.h>
#endif

/* MinGW's GCC passes a vector through a stack slot that it fails to align (GCC bug 54412). Forced
 * inlining leaves no such call; without it, the assembler is told to assume no alignment. */
#if defined(__MINGW64__) && !defined(__clang__) && !defined(__OPTIMIZE__)
#define ASSEMBLE_AS(from, to) ".macro " #from " operands:vararg\n" #to " \\operands\n.endm\n"
__asm__(ASSEMBLE_AS(vmovdqa, vmovdqu) ASSEMBLE_AS(vmovaps, vmovups) ASSEMBLE_AS(vmovapd, vmovupd));
#endif

#undef ISA_NAME
#define ISA_NAME(x) avx2_##x
#ifdef GNU_C
#define ISA_TARGET __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt")))
#else
#define ISA_TARGET
#endif
#define ISA_SLOTS(w) ((size_t)32 / (w))

typedef __m256i vec_t;

/* The form of an intrinsic for slots of w bytes. */
#define AVX2_UP_TO_4(w, op, a, b)                                                                  \
    ((w) == 1 ? op##_epi8(a, b) : (w) == 2 ? op##_epi16(a, b) : op##_epi32(a, b))
#define AVX2_UP_TO_8(w, op, a, b) ((w) == 8 ? op##_epi64(a, b) : AVX2_UP_TO_4(w, op, a, b))

V_INLINE vec_t v_load_once(size_t w, const void *from) {
    return (void)w, _mm256_loadu_si256((const __m256i *)from);
}
/* Or GCC reads memory again for each use of v, and keeps it there if it is to be halved. */
V_INLINE vec_t avx2_in_register(vec_t v) {
#if defined(__GNUC__) && !defined(__clang__)
    __asm__("" : "+x"(v));
#endif
    return v;
}
V_INLINE vec_t v_load(size_t w, const void *from) { return avx2_in_register(v_load_once(w, from)); }
V_INLINE vec_t v_load_bytes(size_t w, const uint8_t *from) {
    return w == 1   ? v_load_once(w, from)
           : w == 2 ? _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)from))
           : w == 4 ? _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)from))
                    : _mm256_cvtepu8_epi64(_mm_cvtsi32_si128((int)load_int(4, from)));
}
V_INLINE void v_store(size_t w, void *to, vec_t v) {
    (void)w, _mm256_storeu_si256((__m256i *)to, v);
}
V_INLINE void v_store_wide(size_t w, void *to, vec_t v) {
    char *p = (char *)to;
    __m128i low = _mm256_castsi256_si128(v), high = _mm256_extracti128_si256(v, 1);
    if (w == 1) {
        v_store(4, p, _mm256_cvtepi8_epi32(low));
        v_store(4, p + 32, _mm256_cvtepi8_epi32(_mm_srli_si128(low, 8)));
        v_store(4, p + 64, _mm256_cvtepi8_epi32(high));
        v_store(4, p + 96, _mm256_cvtepi8_epi32(_mm_srli_si128(high, 8)));
    } else if (w == 2) {
        v_store(4, p, _mm256_cvtepi16_epi32(low));
        v_store(4, p + 32, _mm256_cvtepi16_epi32(high));
    } else {
        v_store(w, p, v);
    }
}
V_INLINE void v_store_indices(size_t w, void *to, vec_t v) {
    v = avx2_in_register(v);
    v_store(8, to, w == 8 ? v : _mm256_cvtepu32_epi64(_mm256_castsi256_si128(v)));
    if (w == 4) v_store(8, (char *)to + 32, _mm256_cvtepu32_epi64(_mm256_extracti128_si256(v, 1)));
}
V_INLINE vec_t v_set(size_t w, int64_t x) {
    return w == 1   ? _mm256_set1_epi8((char)x)
           : w == 2 ? _mm256_set1_epi16((short)x)
           : w == 4 ? _mm256_set1_epi32((int)x)
                    : _mm256_set1_epi64x(x);
}
/* Broadcasts and blends need no shuffle unit, and beat the gather instruction on most CPUs. */
V_INLINE vec_t v_gather(size_t w, const char *from, ptrdiff_t step) {
    vec_t v[8];
    if (w == 4 && step == 12) { /* three loads hold them all, and each in a slot of its own */
        v[0] = _mm256_blend_epi32(v_load_once(4, from), v_load_once(4, from + 28), 0x24);
        v[0] = _mm256_blend_epi32(v[0], v_load_once(4, from + 56), 0x92);
        return _mm256_permutevar8x32_epi32(v[0], _mm256_setr_epi32(0, 3, 6, 2, 5, 1, 4, 7));
    }
    UNROLL for (size_t i = 0; i < ISA_SLOTS(w); i++) v[i] =
        v_set(w, load_int(w, from + (ptrdiff_t)i * step));
    if (w == 4) {
        UNROLL for (size_t i = 0; i < 4; i++) v[i] =
            _mm256_blend_epi32(v[2 * i], v[2 * i + 1], 0xaa);
    }
    return _mm256_blend_epi32(_mm256_blend_epi32(v[0], v[1], 0xcc),
                              _mm256_blend_epi32(v[2], v[3], 0xcc), 0xf0);
}
V_INLINE vec_t v_iota(size_t w) {
    return w == 4 ? _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7) : _mm256_setr_epi64x(0, 1, 2, 3);
}
V_INLINE int64_t v_first(size_t w, vec_t v) {
    return int_wrap(w, (uint64_t)_mm_cvtsi128_si64(_mm256_castsi256_si128(v)));
}

V_INLINE vec_t v_select(vec_t mask, vec_t yes, vec_t no) {
    return _mm256_castps_si256(_mm256_blendv_ps(_mm256_castsi256_ps(no), _mm256_castsi256_ps(yes),
                                                _mm256_castsi256_ps(mask)));
}
V_INLINE vec_t v_by_sign(size_t w, vec_t v, vec_t if_negative, vec_t otherwise) {
    if (w == 2) return _mm256_blendv_epi8(otherwise, if_negative, _mm256_srai_epi16(v, 15));
    if (w == 4) return v_select(v, if_negative, otherwise); /* it reads only the sign bits */
    return _mm256_castpd_si256(_mm256_blendv_pd(
        _mm256_castsi256_pd(otherwise), _mm256_castsi256_pd(if_negative), _mm256_castsi256_pd(v)));
}

V_INLINE vec_t v_and(vec_t a, vec_t b) { return _mm256_and_si256(a, b); }
V_INLINE vec_t v_or(vec_t a, vec_t b) { return _mm256_or_si256(a, b); }
V_INLINE vec_t v_xor(vec_t a, vec_t b) { return _mm256_xor_si256(a, b); }
V_INLINE vec_t v_add(size_t w, vec_t a, vec_t b) { return AVX2_UP_TO_8(w, _mm256_add, a, b); }
V_INLINE vec_t v_sub(size_t w, vec_t a, vec_t b) { return AVX2_UP_TO_8(w, _mm256_sub, a, b); }
V_INLINE vec_t v_less(size_t w, vec_t a, vec_t b) { return AVX2_UP_TO_8(w, _mm256_cmpgt, b, a); }
V_INLINE vec_t v_equal(size_t w, vec_t a, vec_t b) { return AVX2_UP_TO_8(w, _mm256_cmpeq, a, b); }
V_INLINE vec_t v_min(size_t w, vec_t a, vec_t b) {
    return w == 8 ? v_by_sign(8, v_less(8, a, b), a, b) : AVX2_UP_TO_4(w, _mm256_min, a, b);
}
V_INLINE vec_t v_max(size_t w, vec_t a, vec_t b) {
    return w == 8 ? v_by_sign(8, v_less(8, a, b), b, a) : AVX2_UP_TO_4(w, _mm256_max, a, b);
}
V_INLINE vec_t v_min_unsigned(size_t w, vec_t a, vec_t b) {
    return w == 2 ? _mm256_min_epu16(a, b) : _mm256_min_epu32(a, b);
}
V_INLINE vec_t v_max_unsigned(size_t w, vec_t a, vec_t b) {
    return w == 2 ? _mm256_max_epu16(a, b) : _mm256_max_epu32(a, b);
}
V_INLINE vec_t v_with_sign(size_t w, vec_t v, vec_t signs) {
    return w == 4 ? _mm256_sign_epi32(v, signs) : v_by_sign(8, signs, v_sub(8, v_set(8, 0), v), v);
}
V_INLINE vec_t v_shift_left(vec_t v, unsigned bits) { return _mm256_sllv_epi32(v, v_set(4, bits)); }
V_INLINE vec_t v_shift_right(size_t w, vec_t v, unsigned bits) {
    return w == 4 ? _mm256_srlv_epi32(v, v_set(4, bits)) : _mm256_srlv_epi64(v, v_set(8, bits));
}
V_INLINE vec_t v_shift_signed(vec_t v, unsigned bits) {
    return _mm256_srav_epi32(v, v_set(4, bits));
}

V_INLINE vec_t v_shift_each_left(size_t w, vec_t v, vec_t counts) {
    return w == 4 ? _mm256_sllv_epi32(v, counts) : _mm256_sllv_epi64(v, counts);
}
V_INLINE vec_t v_shift_each_right(size_t w, vec_t v, vec_t counts) {
    return w == 4 ? _mm256_srlv_epi32(v, counts) : _mm256_srlv_epi64(v, counts);
}
V_INLINE vec_t v_multiply_short(vec_t a, vec_t b) { return _mm256_madd_epi16(a, b); }
V_INLINE vec_t v_multiply_short_high(vec_t a, vec_t b) { return _mm256_mulhi_epi16(a, b); }
V_INLINE vec_t v_lookup(const uint32_t *table, vec_t v) {
    return _mm256_permutevar8x32_epi32(v_load_once(4, table), v);
}
V_INLINE vec_t v_multiply_wide(vec_t a, vec_t b, size_t part) {
    return part ? _mm256_mul_epu32(_mm256_shuffle_epi32(a, 0xf5), _mm256_shuffle_epi32(b, 0xf5))
                : _mm256_mul_epu32(a, b);
}
V_INLINE vec_t v_uppers(const vec_t *parts) {
    return _mm256_castps_si256(
        _mm256_shuffle_ps(_mm256_castsi256_ps(parts[0]), _mm256_castsi256_ps(parts[1]), 0xdd));
}
V_INLINE vec_t v_as_uppers(vec_t v, size_t part) {
    return part ? _mm256_unpackhi_epi32(v_set(4, 0), v) : _mm256_unpacklo_epi32(v_set(4, 0), v);
}

V_INLINE bool v_any(vec_t mask) { return _mm256_movemask_epi8(mask) != 0; }
V_INLINE bool v_all(vec_t mask) { return (uint32_t)_mm256_movemask_epi8(mask) >= UINT32_MAX; }
V_INLINE uint32_t v_bits(size_t w, vec_t mask) {
    return (uint32_t)(w == 4 ? _mm256_movemask_ps(_mm256_castsi256_ps(mask))
                             : _mm256_movemask_pd(_mm256_castsi256_pd(mask)));
}
V_INLINE uint32_t v_bits32(size_t w, const vec_t *m) {
    vec_t bytes = m[0];
    if (w == 2) {
        bytes = _mm256_permute4x64_epi64(_mm256_packs_epi16(m[0], m[1]), 0xd8);
    } else if (w == 4) {
        bytes = _mm256_packs_epi16(_mm256_packs_epi32(m[0], m[1]), _mm256_packs_epi32(m[2], m[3]));
        bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    } else if (w == 8) {
        /* Packing works within halves, which end up holding alternate pairs of slots. */
        vec_t a =
            _mm256_packs_epi32(_mm256_packs_epi32(m[0], m[1]), _mm256_packs_epi32(m[2], m[3]));
        vec_t b =
            _mm256_packs_epi32(_mm256_packs_epi32(m[4], m[5]), _mm256_packs_epi32(m[6], m[7]));
        bytes = _mm256_permute4x64_epi64(_mm256_packs_epi16(a, b), 0xd8);
        bytes =
            _mm256_shuffle_epi8(bytes, _mm256_setr_epi64x(0x0b0a030209080100, 0x0f0e07060d0c0504,
                                                          0x0b0a030209080100, 0x0f0e07060d0c0504));
    }
    return (uint32_t)_mm256_movemask_epi8(bytes);
}
V_INLINE size_t v_count(uint32_t bits) { return (size_t)_mm_popcnt_u32(bits); }
V_INLINE unsigned v_lowest(uint64_t bits) { return (unsigned)_tzcnt_u64(bits); }

V_INLINE vec_t v_swap(size_t w, vec_t v, size_t d) {
    const int64_t bytes = (int64_t)(w * d), low = 0x0706050403020100, high = 0x0f0e0d0c0b0a0908;
    if (bytes >= 16) return _mm256_permutevar8x32_epi32(v, v_xor(v_iota(4), v_set(4, bytes / 4)));
    return _mm256_shuffle_epi8(v, v_xor(_mm256_setr_epi64x(low, high, low, high), v_set(1, bytes)));
}
V_INLINE vec_t v_blend(size_t d, vec_t a, vec_t b) {
    return d == 1   ? _mm256_blend_epi32(a, b, 0xaa)
           : d == 2 ? _mm256_blend_epi32(a, b, 0xcc)
                    : _mm256_blend_epi32(a, b, 0xf0);
}

/* Byte j of entry m is the position of the j-th set bit of m: what a shuffle needs to move the
 * chosen slots of a vector to its front. */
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

V_INLINE vec_t v_chosen(uint32_t bits) {
    return _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&set_bit_positions[bits]));
}
V_INLINE vec_t v_compress(size_t w, vec_t v, uint32_t bits) {
    return _mm256_permutevar8x32_epi32(v, v_chosen(w == 8 ? doubled_bits[bits] : bits));
}
V_INLINE vec_t v_evens(size_t w, vec_t a, vec_t b) {
    const vec_t low = w == 1 ? v_set(2, 0xff) : v_set(4, 0xffff);
    vec_t halves = _mm256_unpacklo_epi64(a, b);
    if (w == 1) halves = _mm256_packus_epi16(v_and(a, low), v_and(b, low));
    if (w == 2) halves = _mm256_packus_epi32(v_and(a, low), v_and(b, low));
    if (w == 4)
        halves = _mm256_castps_si256(
            _mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), 0x88));
    return _mm256_permute4x64_epi64(halves, 0xd8);
}
V_INLINE vec_t v_odds(vec_t a, vec_t b) {
    const vec_t parts[2] = {a, b};
    return _mm256_permute4x64_epi64(v_uppers(parts), 0xd8);
}
V_INLINE vec_t v_narrow(const vec_t *vs) { return v_evens(4, vs[0], vs[1]); }
V_INLINE vec_t v_halve(const vec_t *vs) {
    const vec_t lowers = _mm256_castps_si256(
        _mm256_shuffle_ps(_mm256_castsi256_ps(vs[0]), _mm256_castsi256_ps(vs[1]), 0x88));
    return _mm256_permute4x64_epi64(v_or(v_uppers(vs), v_min_unsigned(4, lowers, v_set(4, 1))),
                                    0xd8);
}
V_INLINE vec_t v_saturate(const vec_t *vs) {
    return _mm256_packs_epi16(_mm256_packs_epi32(vs[0], vs[1]), _mm256_packs_epi32(vs[2], vs[3]));
}
/* Or GCC copies the counts in every round of the loop. */
V_INLINE vec_t v_tally(vec_t counts, vec_t a, vec_t b) {
    return avx2_in_register(v_sub(1, counts, v_less(1, a, b)));
}
V_INLINE vec_t v_sum_bytes(const vec_t *vs) {
    vec_t sums[4];
    UNROLL for (size_t i = 0; i < 4; i++) sums[i] = _mm256_sad_epu8(vs[i], v_set(1, 0));
    vec_t all = v_or(v_or(sums[0], _mm256_slli_epi64(sums[1], 16)),
                     v_or(_mm256_slli_epi64(sums[2], 32), _mm256_slli_epi64(sums[3], 48)));
    all = v_add(2, all, _mm256_shuffle_epi32(all, 0x4e));
    return v_add(2, all, _mm256_permute2x128_si256(all, all, 1));
}
V_INLINE vec_t v_spread_byte(vec_t v, size_t i) {
    return _mm256_shuffle_epi8(v, v_set(1, (int64_t)(2 * i)));
}
/* The slots of a and b in turn, from the lower or the upper part of each half. */
V_INLINE vec_t avx2_unpack(size_t w, bool upper, vec_t a, vec_t b) {
    if (w == 4) return upper ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b);
    return upper ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b);
}
V_INLINE void v_zip(size_t w, vec_t a, vec_t b, vec_t *pair) {
    const vec_t low = avx2_unpack(w, false, a, b), high = avx2_unpack(w, true, a, b);
    pair[0] = _mm256_permute2x128_si256(low, high, 0x20);
    pair[1] = _mm256_permute2x128_si256(low, high, 0x31);
}
/* Slot i of vs[j] goes to place 3i + j, so the slots of one vector all land in different slots. */
V_INLINE void v_zip_three(size_t w, vec_t *vs) {
#define BLEND_THREE(a, b, c, from_b, from_c)                                                       \
    _mm256_blend_epi32(_mm256_blend_epi32(a, b, from_b), c, from_c)
    const vec_t a =
        w == 4 ? _mm256_permutevar8x32_epi32(vs[0], _mm256_setr_epi32(0, 3, 6, 1, 4, 7, 2, 5))
               : _mm256_permute4x64_epi64(vs[0], 0x6c);
    const vec_t b =
        w == 4 ? _mm256_permutevar8x32_epi32(vs[1], _mm256_setr_epi32(5, 0, 3, 6, 1, 4, 7, 2))
               : _mm256_permute4x64_epi64(vs[1], 0xb1);
    const vec_t c =
        w == 4 ? _mm256_permutevar8x32_epi32(vs[2], _mm256_setr_epi32(2, 5, 0, 3, 6, 1, 4, 7))
               : _mm256_permute4x64_epi64(vs[2], 0xc6);
    vs[0] = w == 4 ? BLEND_THREE(a, b, c, 0x92, 0x24) : BLEND_THREE(a, b, c, 0x0c, 0x30);
    vs[1] = w == 4 ? BLEND_THREE(c, a, b, 0x92, 0x24) : BLEND_THREE(b, c, a, 0x0c, 0x30);
    vs[2] = w == 4 ? BLEND_THREE(b, c, a, 0x92, 0x24) : BLEND_THREE(c, a, b, 0x0c, 0x30);
#undef BLEND_THREE
}
V_INLINE void v_pair_up(size_t bytes, vec_t a, vec_t b, vec_t *pair) {
    pair[0] = bytes == 16 ? _mm256_blend_epi32(a, b, 0xf0) : avx2_unpack(bytes, false, a, b);
    pair[1] = bytes == 16 ? _mm256_permute2x128_si256(a, b, 0x21) : avx2_unpack(bytes, true, a, b);
}
/* Transposes the square in each half of a vector for each slot of a half. */
V_INLINE void avx2_transpose_halves(size_t w, const vec_t *vs, vec_t *to) {
    UNROLL for (size_t i = 0; i < 2; i++) {
        const vec_t a = avx2_unpack(w, i, vs[0], vs[1]);
        if (w == 8) to[i] = a;
        UNROLL for (size_t j = 0; w == 4 && j < 2; j++) to[2 * i + j] =
            avx2_unpack(8, j, a, avx2_unpack(4, i, vs[2], vs[3]));
    }
}
V_INLINE vec_t avx2_load_halves(const char *low, const char *high) {
    return _mm256_inserti128_si256(_mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)low)),
                                   _mm_loadu_si128((const __m128i *)high), 1);
}
V_INLINE void v_load_columns(size_t w, const char *from, ptrdiff_t step, vec_t *rows) {
    const ptrdiff_t half = (ptrdiff_t)ISA_SLOTS(w) / 2;
    vec_t vs[4];
    UNROLL for (ptrdiff_t i = 0; i < half; i++) vs[i] =
        avx2_load_halves(from + i * step, from + (half + i) * step);
    avx2_transpose_halves(w, vs, rows);
}
V_INLINE void v_transpose(size_t w, vec_t *vs) {
    const size_t half = ISA_SLOTS(w) / 2;
    vec_t t[8];
    UNROLL for (size_t i = 0; i < 2 * half; i += half) avx2_transpose_halves(w, vs + i, t + i);
    UNROLL for (size_t i = 0; i < half; i++) {
        vs[i] = _mm256_permute2x128_si256(t[i], t[i + half], 0x20);
        vs[i + half] = _mm256_permute2x128_si256(t[i], t[i + half], 0x31);
    }
}
#endif

#endif
