/* Each primitive of each back end, alone, against its definition on arrays of integers. */
#include "../../src/simd/isa/cpu.h"
#include "../../src/simd/isa/primitives.h"
#undef CHECK /* the tests have their own */

#include <inttypes.h>

#include "suites.h"

enum { MOST_SLOTS = 64, MOST_STEP = 40 };

/* A vector's slots, sign-extended. */
typedef struct slots {
    int64_t at[MOST_SLOTS];
} slots;

static uint64_t unsigned_of(size_t w, int64_t x) {
    return (uint64_t)x & UINT64_MAX >> (64 - 8 * w);
}

static int64_t signed_of(size_t w, uint64_t x) {
    const uint64_t sign = (uint64_t)1 << (8 * w - 1);
    return (int64_t)((unsigned_of(w, (int64_t)x) ^ sign) - sign);
}

/* Half are at or next to zero, a limit, or the carry between the halves of a slot. */
static slots draw_slots(rng *r, size_t w) {
    const uint64_t edges[] = {0, (uint64_t)1 << (8 * w - 1), (uint64_t)1 << 4 * w,
                              (uint64_t)1 << (4 * w - 1)};
    slots s;
    for (size_t i = 0; i < MOST_SLOTS; i++) {
        const uint64_t edge = edges[rng_below(r, COUNT(edges))] + rng_below(r, 3) - 1;
        s.at[i] = signed_of(w, rng_below(r, 2) ? edge : rng_next(r));
    }
    return s;
}

static slots mask_of(uint64_t bits) {
    slots s;
    for (size_t i = 0; i < MOST_SLOTS; i++) s.at[i] = bits >> i & 1 ? -1 : 0;
    return s;
}

/* None, all, one, all but one, or any of the lowest `count` bits. */
static uint64_t draw_bits(rng *r, size_t count) {
    const uint64_t one = (uint64_t)1 << rng_below(r, count), any = rng_next(r);
    const uint64_t choices[] = {0, UINT64_MAX, one, ~one, any, any, any, any};
    return choices[rng_below(r, COUNT(choices))] & UINT64_MAX >> (64 - count);
}

static const char *back_end;

static void expect(const char *call, size_t w, size_t slot, uint64_t got, uint64_t wanted) {
    if (got != wanted)
        FAIL("%s: %s with w = %zu gave %#" PRIx64 " in slot %zu, not %#" PRIx64, back_end, call, w,
             got, slot, wanted);
}

#include "../../src/simd/isa/scalar.h"
#include "primitives.h"

#if defined(CTOPK_HAS_AVX2) || defined(CTOPK_HAS_NEON)
#undef ISA_TARGET
#undef ISA_SLOTS
#include "../../src/simd/isa/avx2.h"
#include "../../src/simd/isa/neon.h"
#include "primitives.h"
#endif

#ifdef CTOPK_HAS_AVX512
#include "../../src/simd/isa/avx512.h"
#include "primitives.h"
#endif

#define CHECK_BACK_END(isa, name)                                                                  \
    if (cpu_runs(isa)) back_end = #name, name##_check_primitives(1000 + 100 * effort)

void test_primitives(size_t effort) {
    CHECK_BACK_END(CTOPK_ISA_SCALAR, scalar);
#ifdef CTOPK_HAS_AVX2
    CHECK_BACK_END(CTOPK_ISA_AVX2, avx2);
#endif
#ifdef CTOPK_HAS_AVX512
    CHECK_BACK_END(CTOPK_ISA_AVX512, avx512);
#endif
#ifdef CTOPK_HAS_NEON
    CHECK_BACK_END(CTOPK_ISA_NEON, neon);
#endif
}
