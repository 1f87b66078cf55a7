/* The primitives of isa/primitives.h on AVX-512. Its base is AVX2. */
#ifndef CTOPK_ISA_AVX512_H
#define CTOPK_ISA_AVX512_H

#include "avx2.h"

#if defined(CTOPK_HAS_AVX512)
#undef ISA_NAME
#undef ISA_TARGET
#undef ISA_SLOTS
#define ISA_NAME(x) avx512_##x
#define BASE_NAME(x) avx2_##x
/* These versions of clang have a feature for the full width, which a caller may turn off. */
#if defined(__clang__) && __clang_major__ >= 18 && __clang_major__ < 22
#define AVX512_WIDTH ",evex512"
#else
#define AVX512_WIDTH
#endif
/* A kernel that is left to the base goes unused. */
#define ISA_TARGET                                                                                 \
    __attribute__((unused, target("avx2,bmi,bmi2,lzcnt,popcnt,avx512f,avx512bw,avx512dq,"          \
                                  "avx512vl,avx512vbmi,avx512vbmi2" AVX512_WIDTH)))
#define ISA_SLOTS(w) ((size_t)64 / (w))

typedef __m512i vec_t;

/* The form of an intrinsic for slots of w bytes, whose name may go on after the width. */
#define AT_4_OR_8(w, op, end, ...)                                                                 \
    ((w) == 4 ? _mm512_##op##_epi32##end(__VA_ARGS__) : _mm512_##op##_epi64##end(__VA_ARGS__))
#define AT_ANY(w, op, end, ...)                                                                    \
    ((w) == 1   ? _mm512_##op##_epi8##end(__VA_ARGS__)                                             \
     : (w) == 2 ? _mm512_##op##_epi16##end(__VA_ARGS__)                                            \
                : AT_4_OR_8(w, op, end, __VA_ARGS__))

V_INLINE __m256i avx512_half(vec_t v, size_t i) {
    return i ? _mm512_extracti64x4_epi64(v, 1) : _mm512_castsi512_si256(v);
}
V_INLINE vec_t avx512_join(__m256i low, __m256i high) {
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

V_INLINE vec_t v_load_once(size_t w, const void *from) { return (void)w, _mm512_loadu_si512(from); }
V_INLINE vec_t v_load(size_t w, const void *from) {
    vec_t v = v_load_once(w, from);
#ifndef __clang__
    __asm__("" : "+v"(v)); /* as in avx2_in_register() */
#endif
    return v;
}
V_INLINE vec_t v_load_bytes(size_t w, const uint8_t *from) {
    return w == 1   ? v_load_once(w, from)
           : w == 2 ? _mm512_cvtepu8_epi16(avx2_v_load_once(1, from))
           : w == 4 ? _mm512_cvtepu8_epi32(_mm_loadu_si128((const __m128i *)from))
                    : _mm512_cvtepu8_epi64(_mm_loadl_epi64((const __m128i *)from));
}
V_INLINE void v_store(size_t w, void *to, vec_t v) { (void)w, _mm512_storeu_si512(to, v); }
V_INLINE void v_store_wide(size_t w, void *to, vec_t v) {
    if (w >= 4) v_store(w, to, v);
    UNROLL for (size_t i = 0; w < 4 && i < 2; i++) {
        const __m256i half = avx512_half(v, i);
        char *const at = (char *)to + i * 128 / w;
        v_store(4, at,
                w == 2 ? _mm512_cvtepi16_epi32(half)
                       : _mm512_cvtepi8_epi32(_mm256_castsi256_si128(half)));
        if (w == 1) v_store(4, at + 64, _mm512_cvtepi8_epi32(_mm256_extracti128_si256(half, 1)));
    }
}
V_INLINE void v_store_indices(size_t w, void *to, vec_t v) {
    UNROLL for (size_t i = 0; i < 8 / w; i++)
        v_store(8, (char *)to + 64 * i, w == 8 ? v : _mm512_cvtepu32_epi64(avx512_half(v, i)));
}
V_INLINE vec_t v_set(size_t w, int64_t x) {
    return w == 1   ? _mm512_set1_epi8((char)x)
           : w == 2 ? _mm512_set1_epi16((short)x)
           : w == 4 ? _mm512_set1_epi32((int)x)
                    : _mm512_set1_epi64(x);
}
V_INLINE vec_t v_gather(size_t w, const char *from, ptrdiff_t step) {
    return avx512_join(avx2_v_gather(w, from, step),
                       avx2_v_gather(w, from + (ptrdiff_t)ISA_SLOTS(2 * w) * step, step));
}
/* Constants that compilers see through: slot i of w bytes gets f(i). */
#define BY_EIGHTS(f, i) f(i + 7), f(i + 6), f(i + 5), f(i + 4), f(i + 3), f(i + 2), f(i + 1), f(i)
#define APPLY(f, ...) f(__VA_ARGS__)
#define EACH_SLOT(w, f)                                                                            \
    ((w) == 4 ? APPLY(_mm512_set_epi32, BY_EIGHTS(f, 8), BY_EIGHTS(f, 0))                          \
              : APPLY(_mm512_set_epi64, BY_EIGHTS(f, 0)))
#define FOUR_BYTES(i) (0x03020100 + 0x04040404 * (i))
V_INLINE vec_t v_iota(size_t w) { return EACH_SLOT(w, ); }
V_INLINE int64_t v_first(size_t w, vec_t v) { return avx2_v_first(w, avx512_half(v, 0)); }

V_INLINE vec_t v_and(vec_t a, vec_t b) { return _mm512_and_si512(a, b); }
V_INLINE vec_t v_or(vec_t a, vec_t b) { return _mm512_or_si512(a, b); }
V_INLINE vec_t v_xor(vec_t a, vec_t b) { return _mm512_xor_si512(a, b); }
V_INLINE vec_t v_add(size_t w, vec_t a, vec_t b) { return AT_ANY(w, add, , a, b); }
V_INLINE vec_t v_sub(size_t w, vec_t a, vec_t b) { return AT_ANY(w, sub, , a, b); }
V_INLINE vec_t v_min(size_t w, vec_t a, vec_t b) { return AT_ANY(w, min, , a, b); }
V_INLINE vec_t v_max(size_t w, vec_t a, vec_t b) { return AT_ANY(w, max, , a, b); }
V_INLINE vec_t v_min_unsigned(size_t w, vec_t a, vec_t b) {
    return w == 2 ? _mm512_min_epu16(a, b) : _mm512_min_epu32(a, b);
}
V_INLINE vec_t v_max_unsigned(size_t w, vec_t a, vec_t b) {
    return w == 2 ? _mm512_max_epu16(a, b) : _mm512_max_epu32(a, b);
}

/* A comparison gives bits. GCC does not see that a mask made from those can be undone. */
#undef verdict_t
#undef v_judge
#undef v_choose
#undef v_less_bits
#define verdict_t uint32_t
#define v_judge avx512_less_bits
#define v_choose avx512_choose
#define v_less_bits avx512_less_bits
/* GCC 12 joins a comparison with the widening of its bits, and may then spill the narrow form and
 * load the wide one. The empty statements keep the two steps apart. */
V_INLINE uint32_t avx512_less_bits(size_t w, vec_t a, vec_t b) {
    __mmask16 of_4 = _mm512_cmplt_epi32_mask(a, b);
    __mmask8 of_8 = _mm512_cmplt_epi64_mask(a, b);
#ifndef __clang__
    __asm__("" : "+k"(of_4));
    __asm__("" : "+k"(of_8));
#endif
    return w == 4 ? (uint32_t)of_4 : (uint32_t)of_8;
}
V_INLINE vec_t avx512_choose(size_t w, uint32_t bits, vec_t yes, vec_t no) {
    return w == 2   ? _mm512_mask_mov_epi16(no, bits, yes)
           : w == 4 ? _mm512_mask_mov_epi32(no, (__mmask16)bits, yes)
                    : _mm512_mask_mov_epi64(no, (__mmask8)bits, yes);
}
#define AS_MASK(op, bits, a, b) _mm512_movm_epi##bits(_mm512_##op##_epi##bits##_mask(a, b))
#define COMPARE(w, op, a, b)                                                                       \
    ((w) == 1   ? AS_MASK(op, 8, a, b)                                                             \
     : (w) == 2 ? AS_MASK(op, 16, a, b)                                                            \
     : (w) == 4 ? AS_MASK(op, 32, a, b)                                                            \
                : AS_MASK(op, 64, a, b))
V_INLINE vec_t v_less(size_t w, vec_t a, vec_t b) { return COMPARE(w, cmplt, a, b); }
V_INLINE vec_t v_equal(size_t w, vec_t a, vec_t b) { return COMPARE(w, cmpeq, a, b); }
/* Of the first 32 slots. */
V_INLINE uint32_t v_bits(size_t w, vec_t mask) {
    return w == 1   ? (uint32_t)_mm512_movepi8_mask(mask)
           : w == 2 ? _mm512_movepi16_mask(mask)
           : w == 4 ? _mm512_movepi32_mask(mask)
                    : _mm512_movepi64_mask(mask);
}
V_INLINE uint32_t v_bits32(size_t w, const vec_t *masks) {
    uint32_t bits = v_bits(w, masks[0]);
    UNROLL for (size_t i = 1; i < w / 2; i++) bits |= v_bits(w, masks[i]) << i * ISA_SLOTS(w);
    return bits;
}
V_INLINE vec_t v_select(vec_t mask, vec_t yes, vec_t no) {
    return _mm512_ternarylogic_epi32(mask, yes, no, 0xca);
}
V_INLINE vec_t v_by_sign(size_t w, vec_t v, vec_t if_negative, vec_t otherwise) {
    return v_choose(w, v_bits(w, v), if_negative, otherwise);
}
V_INLINE vec_t v_with_sign(size_t w, vec_t v, vec_t signs) {
    const vec_t zero = v_set(w, 0);
    return w == 4 ? _mm512_mask_sub_epi32(v, _mm512_movepi32_mask(signs), zero, v)
                  : _mm512_mask_sub_epi64(v, _mm512_movepi64_mask(signs), zero, v);
}
V_INLINE bool v_any(vec_t mask) { return _mm512_movepi8_mask(mask) != 0; }
V_INLINE bool v_all(vec_t mask) { return _mm512_movepi8_mask(mask) == UINT64_MAX; }
V_INLINE size_t v_count(uint32_t bits) { return avx2_v_count(bits); }
V_INLINE unsigned v_lowest(uint64_t bits) { return avx2_v_lowest(bits); }

V_INLINE vec_t v_shift_each_left(size_t w, vec_t v, vec_t counts) {
    return AT_4_OR_8(w, sllv, , v, counts);
}
V_INLINE vec_t v_shift_each_right(size_t w, vec_t v, vec_t counts) {
    return AT_4_OR_8(w, srlv, , v, counts);
}
V_INLINE vec_t v_shift_left(vec_t v, unsigned bits) { return _mm512_sllv_epi32(v, v_set(4, bits)); }
V_INLINE vec_t v_shift_right(size_t w, vec_t v, unsigned bits) {
    return v_shift_each_right(w, v, v_set(w, bits));
}
V_INLINE vec_t v_shift_signed(vec_t v, unsigned bits) {
    return _mm512_srav_epi32(v, v_set(4, bits));
}
V_INLINE vec_t v_multiply_short(vec_t a, vec_t b) { return _mm512_madd_epi16(a, b); }
V_INLINE vec_t v_multiply_short_high(vec_t a, vec_t b) { return _mm512_mulhi_epi16(a, b); }
V_INLINE vec_t v_lookup(const uint32_t *table, vec_t v) {
    return _mm512_permutexvar_epi32(v, _mm512_broadcast_i64x4(avx2_v_load_once(4, table)));
}
V_INLINE vec_t v_multiply_wide(vec_t a, vec_t b, size_t part) {
    if (part) a = v_shift_right(8, a, 32), b = v_shift_right(8, b, 32);
    return _mm512_mul_epu32(a, b);
}
V_INLINE vec_t v_uppers(const vec_t *parts) {
    return _mm512_mask_shuffle_epi32(parts[1], 0x5555, parts[0], _MM_PERM_DDBB);
}
V_INLINE vec_t v_as_uppers(vec_t v, size_t part) {
    return part ? _mm512_maskz_mov_epi32(0xaaaa, v) : _mm512_slli_epi64(v, 32);
}

V_INLINE vec_t v_swap(size_t w, vec_t v, size_t d) {
    const vec_t bytes = v_xor(EACH_SLOT(4, FOUR_BYTES), v_set(1, (int64_t)(w * d)));
    return w * d < 16 ? _mm512_shuffle_epi8(v, bytes) : _mm512_permutexvar_epi8(bytes, v);
}
V_INLINE vec_t v_blend(size_t d, vec_t a, vec_t b) {
    return v_choose(4, d == 1 ? 0xaaaa : d == 2 ? 0xcccc : d == 4 ? 0xf0f0 : 0xff00, b, a);
}
/* The forms that fill with zeros wait for their destination on Zen 4 and 5. */
V_INLINE vec_t v_compress(size_t w, vec_t v, uint32_t bits) {
    return w == 4 ? _mm512_mask_compress_epi32(v, (__mmask16)bits, v)
                  : _mm512_mask_compress_epi64(v, (__mmask8)bits, v);
}
/* It takes the bits of a whole strip. */
V_INLINE vec_t v_chosen(uint64_t bits) {
    const vec_t bytes = EACH_SLOT(4, FOUR_BYTES);
    return _mm512_cvtepu8_epi32(
        _mm512_castsi512_si128(_mm512_mask_compress_epi8(bytes, bits, bytes)));
}

/* Slot i gets the one at place f(i) among those of a and then b. */
#define DRAW(w, f, a, b) AT_4_OR_8(w, permutex2var, , a, EACH_SLOT(w, f), b)
#define TWICE(i) (2 * (i))
#define TWICE_AND_ONE(i) (2 * (i) + 1)
V_INLINE vec_t v_evens(size_t w, vec_t a, vec_t b) {
    return w == 1   ? avx512_join(_mm512_cvtepi16_epi8(a), _mm512_cvtepi16_epi8(b))
           : w == 2 ? avx512_join(_mm512_cvtepi32_epi16(a), _mm512_cvtepi32_epi16(b))
                    : DRAW(w, TWICE, a, b);
}
V_INLINE vec_t v_odds(vec_t a, vec_t b) { return DRAW(4, TWICE_AND_ONE, a, b); }
V_INLINE vec_t v_narrow(const vec_t *vs) { return v_evens(4, vs[0], vs[1]); }
V_INLINE vec_t v_halve(const vec_t *vs) {
    return v_or(v_odds(vs[0], vs[1]), v_min_unsigned(4, v_narrow(vs), v_set(4, 1)));
}
V_INLINE vec_t v_saturate(const vec_t *vs) {
    return _mm512_packs_epi16(_mm512_packs_epi32(vs[0], vs[1]), _mm512_packs_epi32(vs[2], vs[3]));
}
V_INLINE vec_t v_tally(vec_t counts, vec_t a, vec_t b) {
    return _mm512_mask_sub_epi8(counts, _mm512_cmplt_epi8_mask(a, b), counts, v_set(1, -1));
}
V_INLINE vec_t v_sum_bytes(const vec_t *vs) {
    vec_t all = _mm512_sad_epu8(vs[0], v_set(1, 0));
    UNROLL for (size_t i = 1; i < 4; i++) all = v_or(
        all, v_shift_each_left(8, _mm512_sad_epu8(vs[i], v_set(1, 0)), v_set(8, 16 * (int64_t)i)));
    all = v_add(2, all, v_swap(8, all, 1));
    return v_add(2, v_add(2, all, v_swap(8, all, 2)),
                 v_add(2, v_swap(8, all, 4), v_swap(8, all, 6)));
}
V_INLINE vec_t v_spread_byte(vec_t v, size_t i) {
    return _mm512_shuffle_epi8(v, v_set(1, (int64_t)(2 * i)));
}
/* Place p of the result is slot p / ways of input p % ways. A third input is drawn in afterwards.
 */
#define ZIPPED(ways, i) ((first + (i)) / ways + ((first + (i)) % ways == 1) * slots)
#define OF_TWO(i) ZIPPED(2, i)
#define OF_THREE(i) ZIPPED(3, i)
#define OR_THIRD(i) ((first + (i)) % 3 == 2 ? OF_THREE(i) + slots : (i))
V_INLINE vec_t avx512_zipped(size_t w, int ways, int part, const vec_t *vs) {
    const int slots = (int)ISA_SLOTS(w), first = part * slots;
    if (ways == 2) return DRAW(w, OF_TWO, vs[0], vs[1]);
    const vec_t two = DRAW(w, OF_THREE, vs[0], vs[1]);
    return DRAW(w, OR_THIRD, two, vs[2]);
}
V_INLINE void v_zip(size_t w, vec_t a, vec_t b, vec_t *pair) {
    const vec_t both[3] = {a, b, b};
    UNROLL for (int i = 0; i < 2; i++) pair[i] = avx512_zipped(w, 2, i, both);
}
V_INLINE void v_zip_three(size_t w, vec_t *vs) {
    const vec_t all[3] = {vs[0], vs[1], vs[2]};
    UNROLL for (int i = 0; i < 3; i++) vs[i] = avx512_zipped(w, 3, i, all);
}
/* The even or the odd pieces of a and b in turn. */
V_INLINE vec_t avx512_pieces(size_t bytes, bool odd, vec_t a, vec_t b) {
#define PIECE_AT(i) (((i) & size ? 16 + (i) - size : (i)) + odd * size)
    const int size = (int)bytes / 4;
    if (bytes == 4)
        return odd ? _mm512_mask_shuffle_epi32(b, 0x5555, a, _MM_PERM_DDBB)
                   : _mm512_mask_shuffle_epi32(a, 0xaaaa, b, _MM_PERM_CCAA);
    if (bytes == 8) return odd ? _mm512_unpackhi_epi64(a, b) : _mm512_unpacklo_epi64(a, b);
    return DRAW(4, PIECE_AT, a, b);
}
V_INLINE void v_pair_up(size_t bytes, vec_t a, vec_t b, vec_t *pair) {
    pair[0] = avx512_pieces(bytes, false, a, b), pair[1] = avx512_pieces(bytes, true, a, b);
}
/* Transposes the squares that `count` vectors hold side by side. Each round swaps the two corners
 * of squares that are twice as large as those of the round before. */
V_INLINE void avx512_transpose(size_t w, vec_t *vs, size_t count) {
    UNROLL for (size_t round = 0; round < 4; round++) {
        const size_t d = (size_t)1 << round;
        UNROLL_SLOTS for (size_t i = 0; i < count; i++) {
            vec_t pair[2];
            if (i & d || i + d >= count) continue;
            v_pair_up(w * d, vs[i], vs[i + d], pair);
            vs[i] = pair[0], vs[i + d] = pair[1];
        }
    }
}
V_INLINE void v_transpose(size_t w, vec_t *vs) { avx512_transpose(w, vs, ISA_SLOTS(w)); }
V_INLINE void v_load_columns(size_t w, const char *from, ptrdiff_t step, vec_t *rows) {
    const ptrdiff_t side = w == 4 ? 4 : 2;
    const char *at[4];
    UNROLL for (ptrdiff_t j = 0; j < 4; j++) {
        at[j] = from + j * side * step;
        __asm__("" : "+r"(at[j])); /* or each slot gets a pointer, and they are spilled */
    }
    UNROLL for (ptrdiff_t i = 0; i < side; i++) rows[i] =
        avx512_join(avx2_load_halves(at[0] + i * step, at[1] + i * step),
                    avx2_load_halves(at[2] + i * step, at[3] + i * step));
    avx512_transpose(w, rows, (size_t)side);
}

#undef AT_4_OR_8
#undef AT_ANY
#undef BY_EIGHTS
#undef APPLY
#undef EACH_SLOT
#undef FOUR_BYTES
#undef AS_MASK
#undef COMPARE
#undef DRAW
#undef TWICE
#undef TWICE_AND_ONE
#undef ZIPPED
#undef OF_TWO
#undef OF_THREE
#undef OR_THIRD
#undef PIECE_AT
#endif

#endif
