/* The primitives of isa/primitives.h in plain C: a vector of one slot. */
#ifndef CTOPK_ISA_SCALAR_H
#define CTOPK_ISA_SCALAR_H

#include "primitives.h"

#undef ISA_NAME
#define ISA_NAME(x) scalar_##x
#define ISA_TARGET
#define ISA_SLOTS(w) ((size_t)1)
#undef UNROLL
#define UNROLL

typedef int64_t vec_t;

V_INLINE vec_t v_load(size_t w, const void *from) { return load_int(w, from); }
V_INLINE vec_t v_load_once(size_t w, const void *from) { return v_load(w, from); }
V_INLINE vec_t v_load_bytes(size_t w, const uint8_t *from) { return int_wrap(w, *from); }
V_INLINE vec_t v_gather(size_t w, const char *from, ptrdiff_t step) {
    return (void)step, v_load(w, from);
}
V_INLINE void v_store(size_t w, void *to, vec_t v) { store_int(w, to, v); }
V_INLINE void v_store_wide(size_t w, void *to, vec_t v) { store_int(max_size(w, 4), to, v); }
V_INLINE void v_load_columns(size_t w, const char *from, ptrdiff_t step, vec_t *rows) {
    (void)step;
    for (size_t j = 0; j < 16 / w; j++) rows[j] = v_load(w, from + j * w);
}
V_INLINE void v_store_indices(size_t w, void *to, vec_t v) {
    store_int(8, to, (int64_t)((uint64_t)v & low_bits(8 * w)));
}
V_INLINE vec_t v_set(size_t w, int64_t x) { return int_wrap(w, (uint64_t)x); }
V_INLINE vec_t v_iota(size_t w) { return (void)w, 0; }
V_INLINE int64_t v_first(size_t w, vec_t v) { return (void)w, v; }

V_INLINE vec_t v_and(vec_t a, vec_t b) { return a & b; }
V_INLINE vec_t v_or(vec_t a, vec_t b) { return a | b; }
V_INLINE vec_t v_xor(vec_t a, vec_t b) { return a ^ b; }
V_INLINE vec_t v_add(size_t w, vec_t a, vec_t b) { return int_wrap(w, (uint64_t)a + (uint64_t)b); }
V_INLINE vec_t v_sub(size_t w, vec_t a, vec_t b) { return int_wrap(w, (uint64_t)a - (uint64_t)b); }
V_INLINE vec_t v_min(size_t w, vec_t a, vec_t b) { return (void)w, a < b ? a : b; }
V_INLINE vec_t v_max(size_t w, vec_t a, vec_t b) { return (void)w, a > b ? a : b; }
V_INLINE vec_t v_min_unsigned(size_t w, vec_t a, vec_t b) {
    return (void)w, (uint64_t)a < (uint64_t)b ? a : b;
}
V_INLINE vec_t v_max_unsigned(size_t w, vec_t a, vec_t b) {
    return (void)w, (uint64_t)a > (uint64_t)b ? a : b;
}
V_INLINE vec_t v_less(size_t w, vec_t a, vec_t b) { return (void)w, -(vec_t)(a < b); }
V_INLINE vec_t v_equal(size_t w, vec_t a, vec_t b) { return (void)w, -(vec_t)(a == b); }
V_INLINE vec_t v_shift_left(vec_t v, unsigned bits) { return int_wrap(4, (uint64_t)v << bits); }
V_INLINE vec_t v_shift_right(size_t w, vec_t v, unsigned bits) {
    return int_wrap(w, ((uint64_t)v & low_bits(8 * w)) >> bits);
}
V_INLINE vec_t v_shift_signed(vec_t v, unsigned bits) { return v >> bits; }

V_INLINE vec_t v_shift_each_left(size_t w, vec_t v, vec_t counts) {
    return int_wrap(w, (uint64_t)v << (counts & 63)) & -(vec_t)((uint64_t)counts < 64);
}
V_INLINE vec_t v_shift_each_right(size_t w, vec_t v, vec_t counts) {
    return v_shift_right(w, v, (unsigned)(counts & 63)) & -(vec_t)((uint64_t)counts < 64);
}
V_INLINE vec_t v_multiply_short(vec_t a, vec_t b) { return a * b; }
V_INLINE vec_t v_multiply_short_high(vec_t a, vec_t b) { return a * b >> 16; }
V_INLINE vec_t v_lookup(const uint32_t *table, vec_t v) { return int_wrap(4, table[v & 7]); }
V_INLINE vec_t v_multiply_wide(vec_t a, vec_t b, size_t part) {
    return (void)part, int_wrap(8, (uint64_t)(uint32_t)a * (uint32_t)b);
}
V_INLINE vec_t v_uppers(const vec_t *parts) { return parts[0] >> 32; }
V_INLINE vec_t v_as_uppers(vec_t v, size_t part) {
    return (void)part, int_wrap(8, (uint64_t)v << 32);
}

V_INLINE vec_t v_select(vec_t mask, vec_t yes, vec_t no) { return no ^ (mask & (yes ^ no)); }
V_INLINE vec_t v_by_sign(size_t w, vec_t v, vec_t if_negative, vec_t otherwise) {
    return v_select(v_less(w, v, 0), if_negative, otherwise);
}
V_INLINE vec_t v_with_sign(size_t w, vec_t v, vec_t signs) {
    return v_by_sign(w, signs, v_sub(w, 0, v), v);
}
V_INLINE bool v_any(vec_t mask) { return mask != 0; }
V_INLINE bool v_all(vec_t mask) { return mask != 0; }
V_INLINE uint32_t v_bits(size_t w, vec_t mask) { return (void)w, (uint32_t)mask & 1; }
V_INLINE uint32_t v_bits32(size_t w, const vec_t *masks) {
    uint32_t bits = 0;
    for (unsigned i = 0; i < 32; i++) bits |= v_bits(w, masks[i]) << i;
    return bits;
}
V_INLINE size_t v_count(uint32_t bits) { return bits; }
V_INLINE unsigned v_lowest(uint64_t bits) { return first_bit(bits | (uint64_t)1 << 63); }

V_INLINE vec_t v_swap(size_t w, vec_t v, size_t d) { return (void)w, (void)d, v; }
V_INLINE vec_t v_blend(size_t d, vec_t a, vec_t b) { return (void)d, (void)b, a; }
V_INLINE vec_t v_compress(size_t w, vec_t v, uint32_t bits) { return (void)w, (void)bits, v; }
V_INLINE vec_t v_chosen(uint32_t bits) { return (void)bits, 0; }
V_INLINE vec_t v_evens(size_t w, vec_t a, vec_t b) { return (void)w, (void)b, a; }
V_INLINE vec_t v_odds(vec_t a, vec_t b) { return (void)a, b; }
V_INLINE void v_zip(size_t w, vec_t a, vec_t b, vec_t *pair) { (void)w, pair[0] = a, pair[1] = b; }
V_INLINE void v_zip_three(size_t w, vec_t *vs) { (void)w, (void)vs; }
V_INLINE void v_pair_up(size_t bytes, vec_t a, vec_t b, vec_t *pair) { v_zip(bytes, a, b, pair); }
V_INLINE vec_t v_narrow(const vec_t *vs) { return int_wrap(4, (uint64_t)vs[0]); }
V_INLINE vec_t v_halve(const vec_t *vs) { return vs[0] >> 32 | ((uint32_t)vs[0] != 0); }
V_INLINE vec_t v_saturate(const vec_t *vs) { return v_max(4, v_min(4, vs[0], 127), -128); }
V_INLINE vec_t v_tally(vec_t counts, vec_t a, vec_t b) { return v_sub(1, counts, v_less(1, a, b)); }
V_INLINE vec_t v_sum_bytes(const vec_t *vs) { return vs[0] & 255; }
V_INLINE vec_t v_spread_byte(vec_t v, size_t i) { return (void)i, int_wrap(1, (uint64_t)v); }
V_INLINE void v_transpose(size_t w, vec_t *vs) { (void)w, (void)vs; }

#endif
