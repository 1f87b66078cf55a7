/* Compiler differences and scalar helpers. A parameter named `w` is always a width in bytes: 1, 2,
 * 4 or 8. Integers of any width travel sign-extended. */
#ifndef CTOPK_CORE_BASE_H
#define CTOPK_CORE_BASE_H

#include "../ctopk.h"
#include "shortcuts.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#ifdef _MSC_VER
#include <intrin.h>
#endif

#if defined(__wasi__) && !defined(_REENTRANT) && !defined(CTOPK_NO_THREADS)
#define CTOPK_NO_THREADS /* WASI has threads only under -pthread */
#endif

/* Targeting MSVC, clang has GNU's extensions and does not say so. */
#if defined(__GNUC__) || defined(__clang__)
#define GNU_C
#endif

/* Some helpers serve only some CPUs, or parts that a build may leave out. Clang reports an unused
 * inline function unless it is in a header, and a vendored copy has it in ctopk.c. */
#ifdef __clang__
#define INLINE_HELPER static inline __attribute__((unused))
#else
#define INLINE_HELPER static inline
#endif

/* Forced inlining turns constant parameters into separate instances. Without the optimizer it would
 * only multiply the code and the stack, and under GCC's address sanitizer it would take minutes to
 * compile. */
#if defined(GNU_C) && defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
/* GCC warns about UNROLL if a sanitizer checks a division in the loop's condition. */
#if defined(__GNUC__) && __GNUC__ >= 8
#define FORCE_INLINE                                                                               \
    INLINE_HELPER __attribute__((always_inline, no_sanitize("integer-divide-by-zero")))
#else
#define FORCE_INLINE INLINE_HELPER __attribute__((always_inline))
#endif
#elif defined(_MSC_VER) && !defined(GNU_C)
#define FORCE_INLINE static __forceinline
#else
#define FORCE_INLINE INLINE_HELPER
#endif

/* For a function whose large frame must not become its caller's, or whose copies would only take
 * room. */
#if defined(GNU_C)
#define NO_INLINE static __attribute__((noinline))
#elif defined(_MSC_VER)
#define NO_INLINE static __declspec(noinline)
#else
#define NO_INLINE static
#endif

/* Goes before a loop whose count is a constant once it is inlined. In the scalar back
 * end most such loops are long, so there UNROLL does nothing, and only UNROLL_SHORT does. GCC warns
 * about the pragma on a loop that a sanitizer has put a check into. */
#if defined(__clang__) && defined(__OPTIMIZE__)
#pragma clang diagnostic ignored "-Wpass-failed"
#define UNROLL_SHORT _Pragma("clang loop unroll(full)")
#elif defined(__GNUC__) && __GNUC__ >= 8 && defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define UNROLL_SLOTS _Pragma("GCC unroll 16")
#ifdef __aarch64__ /* 32 verdicts on 8-byte elements take 16 of its vectors */
#define UNROLL_SHORT UNROLL_SLOTS
#else
#define UNROLL_SHORT _Pragma("GCC unroll 8")
#endif
#else
#define UNROLL_SHORT
#endif
#ifndef UNROLL_SLOTS /* for a loop over the 4-byte slots of a vector, which may be 16 */
#define UNROLL_SLOTS UNROLL_SHORT
#endif
#define UNROLL UNROLL_SHORT

/* Goes before a short loop whose count is not known. Clang needs no telling. */
#if defined(__GNUC__) && __GNUC__ >= 8 && defined(__OPTIMIZE__) && !defined(__SANITIZE_ADDRESS__)
#define UNROLL_FOUR _Pragma("GCC unroll 4")
#else
#define UNROLL_FOUR
#endif

/* Goes before a loop that clang would make many times as large, to no gain. */
#ifdef __clang__
#define ROLLED _Pragma("clang loop unroll(disable) vectorize(disable)")
#else
#define ROLLED
#endif

#ifdef GNU_C
#define SELDOM(condition) __builtin_expect(!!(condition), 0)
#else
#define SELDOM(condition) (condition)
#endif

/* A precondition that test builds check. */
#ifdef CTOPK_ASSERTIONS
#include <assert.h>
#define ASSERT(condition) assert(condition)
#else
#define ASSERT(condition) ((void)0)
#endif

/* Tells a test build which way a call went. `what` names the type of the value. */
#ifdef CTOPK_TRACE
#define TRACE(what, value) CTOPK_TRACE(what, value)
#else
#define TRACE(what, value) ((void)0)
#endif

#define CHECK(call)                                                                                \
    do {                                                                                           \
        const ctopk_status status_ = (call);                                                       \
        if (status_ != CTOPK_OK) return status_;                                                   \
    } while (0)

enum { CACHE_LINE = 64 };

FORCE_INLINE size_t min_size(size_t a, size_t b) { return a < b ? a : b; }
FORCE_INLINE size_t max_size(size_t a, size_t b) { return a > b ? a : b; }
FORCE_INLINE size_t divide_up(size_t a, size_t b) { return a / b + (a % b != 0); }
/* For a divisor that is not a constant: 64-bit division takes three times as long on many CPUs. */
FORCE_INLINE size_t quotient(size_t a, size_t b) {
    return (uint64_t)(a | b) >> 32 ? a / b : (uint32_t)a / (uint32_t)b;
}
FORCE_INLINE size_t round_up(size_t a, size_t b) { return divide_up(a, b) * b; }
FORCE_INLINE size_t magnitude(ptrdiff_t a) { return a < 0 ? 0 - (size_t)a : (size_t)a; }

/* These two stick at SIZE_MAX, so one check at the end finds any overflow. */
FORCE_INLINE size_t add_sizes(size_t a, size_t b) { return a > SIZE_MAX - b ? SIZE_MAX : a + b; }
FORCE_INLINE size_t multiply_sizes(size_t a, size_t b) {
#ifdef GNU_C
    size_t product;
    return __builtin_mul_overflow(a, b, &product) ? SIZE_MAX : product;
#else
    if ((a | b) >> (4 * sizeof(size_t)) == 0) return a * b;
    return b && a > SIZE_MAX / b ? SIZE_MAX : a * b;
#endif
}

FORCE_INLINE int64_t int_max(size_t w) { return INT64_MAX >> (64 - 8 * w); }
FORCE_INLINE int64_t int_min(size_t w) { return -int_max(w) - 1; }
FORCE_INLINE int64_t int_wrap(size_t w, uint64_t x) {
    return (int64_t)(x << (64 - 8 * w)) >> (64 - 8 * w);
}

/* Which of some integers to keep. */
enum extreme { LEAST, GREATEST, LEAST_UNSIGNED, GREATEST_UNSIGNED };

/* The bits to flip for that one to be the least. */
FORCE_INLINE int64_t flip_for(size_t w, enum extreme extreme) {
    return (extreme == GREATEST || extreme == GREATEST_UNSIGNED ? -1 : 0) ^
           (extreme == LEAST_UNSIGNED || extreme == GREATEST_UNSIGNED ? int_min(w) : 0);
}

FORCE_INLINE int64_t load_int(size_t w, const void *from) {
    union {
        int8_t i8;
        int16_t i16;
        int32_t i32;
        int64_t i64;
    } x;
    memcpy(&x, from, w);
    return w == 1 ? x.i8 : w == 2 ? x.i16 : w == 4 ? x.i32 : x.i64;
}

FORCE_INLINE void store_int(size_t w, void *to, int64_t x) {
    int8_t i8 = (int8_t)x;
    int16_t i16 = (int16_t)x;
    int32_t i32 = (int32_t)x;
    memcpy(to, w == 1 ? (void *)&i8 : w == 2 ? (void *)&i16 : w == 4 ? (void *)&i32 : &x, w);
}

/* An integer in the other byte order. */
FORCE_INLINE int64_t swapped(size_t w, int64_t x) {
    uint64_t other = 0;
    UNROLL_SHORT for (size_t i = 0; i < w; i++) other = other << 8 | ((uint64_t)x >> 8 * i & 255);
    return int_wrap(w, other);
}

/* The lowest `n` bits, for n up to 64. */
FORCE_INLINE uint64_t low_bits(size_t n) { return n < 64 ? ((uint64_t)1 << n) - 1 : UINT64_MAX; }

FORCE_INLINE unsigned count_bits(uint64_t x) {
#ifdef GNU_C
    return (unsigned)__builtin_popcountll(x);
#else
    x -= x >> 1 & 0x5555555555555555u;
    x = (x & 0x3333333333333333u) + (x >> 2 & 0x3333333333333333u);
    return (unsigned)(((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u >> 56);
#endif
}

/* The position of the lowest set bit; x must not be zero. */
FORCE_INLINE unsigned first_bit(uint64_t x) {
#if defined(GNU_C)
    return (unsigned)__builtin_ctzll(x);
#elif defined(_MSC_VER) && defined(_WIN64)
    unsigned long at;
    _BitScanForward64(&at, x);
    return (unsigned)at;
#else
    return count_bits(~x & (x - 1));
#endif
}

/* How many bits it takes to write x. */
FORCE_INLINE unsigned bit_length(uint64_t x) {
#ifdef GNU_C
    return x ? 64 - (unsigned)__builtin_clzll(x) : 0;
#else
    for (unsigned shift = 1; shift < 64; shift *= 2) x |= x >> shift;
    return count_bits(x);
#endif
}

/* A hint only, so the address may lie outside any object. It asks for the L2 cache, which can have
 * more requests in flight than the L1 cache. */
FORCE_INLINE void prefetch(const void *base, ptrdiff_t offset) {
    const char *address = (const char *)((uintptr_t)base + (uintptr_t)offset);
#if defined(GNU_C)
    __builtin_prefetch(address, 0, 2);
#elif defined(_M_X64) && !defined(_M_ARM64EC)
    _mm_prefetch(address, _MM_HINT_T1);
#else
    (void)address;
#endif
}

/* The same into the L1 cache, for what will be used at once. */
FORCE_INLINE void prefetch_near(const void *base, ptrdiff_t offset) {
    const char *address = (const char *)((uintptr_t)base + (uintptr_t)offset);
#if defined(GNU_C)
    __builtin_prefetch(address, 0, 3);
#elif defined(_M_X64) && !defined(_M_ARM64EC)
    _mm_prefetch(address, _MM_HINT_T0);
#else
    (void)address;
#endif
}

FORCE_INLINE void prefetch_bytes(const void *base, ptrdiff_t offset, size_t bytes) {
    UNROLL for (size_t i = 0; i < bytes; i += CACHE_LINE) prefetch(base, offset + (ptrdiff_t)i);
}

#endif
