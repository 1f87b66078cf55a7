/* Which vector back end this build holds, and whether the CPU can run it. */
#ifndef CTOPK_ISA_CPU_H
#define CTOPK_ISA_CPU_H

#include "../core/base.h"

#if defined(CTOPK_NO_SIMD)
#elif ((defined(__x86_64__) && defined(__GNUC__)) || defined(_M_X64)) && !defined(_M_ARM64EC)
#define CTOPK_HAS_AVX2
#elif (defined(__aarch64__) && defined(__ARM_NEON) && !defined(__AARCH64EB__)) || defined(_M_ARM64)
#define CTOPK_HAS_NEON
#endif

enum { CPU_KNOWN = 1, CPU_AVX2 = 2, CPU_AMD = 4, CPU_FROM_ZEN_5 = 8 };

/* From the first four letters of the maker's name, and the signature in leaf 1 of CPUID. */
FORCE_INLINE unsigned traits_of_model(const void *maker, uint32_t signature) {
    const uint32_t family = (signature >> 8 & 15) + (signature >> 20 & 255);
    return memcmp(maker, "Auth", 4) ? 0 : CPU_AMD | (family >= 26 ? CPU_FROM_ZEN_5 : 0);
}

#if defined(CTOPK_HAS_AVX2)
#ifdef _MSC_VER
#include <immintrin.h>
#endif

struct cpuid {
    uint32_t a, b, c, d;
};

static struct cpuid read_cpuid(uint32_t leaf) {
    struct cpuid r;
#ifdef GNU_C
    __asm__ volatile("cpuid" : "=a"(r.a), "=b"(r.b), "=c"(r.c), "=d"(r.d) : "a"(leaf), "c"(0));
#else
    int words[4];
    __cpuidex(words, (int)leaf, 0);
    memcpy(&r, words, sizeof r);
#endif
    return r;
}

/* The register files that the operating system saves on a task switch. */
static uint32_t saved_registers(void) {
#ifdef GNU_C
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
#else
    return (uint32_t)_xgetbv(0);
#endif
}

static bool cpu_has_avx2(void) {
    const uint32_t popcnt_osxsave_avx = 1u << 23 | 1u << 27 | 1u << 28;
    const uint32_t bmi_avx2_bmi2 = 1u << 3 | 1u << 5 | 1u << 8;
    const uint32_t xmm_ymm = 6, lzcnt = 1u << 5;
    return read_cpuid(0).a >= 7 && (read_cpuid(1).c & popcnt_osxsave_avx) == popcnt_osxsave_avx &&
           (saved_registers() & xmm_ymm) == xmm_ymm &&
           (read_cpuid(7).b & bmi_avx2_bmi2) == bmi_avx2_bmi2 && read_cpuid(0x80000001).c & lzcnt;
}

/* CPUID traps in a virtual machine, so the answer is kept. This is the library's only global state;
 * racing threads store the same value. */
static unsigned cpu_traits(void) {
    static volatile unsigned known;
#ifdef GNU_C
    unsigned traits = __atomic_load_n(&known, __ATOMIC_RELAXED);
#else
    unsigned traits = known;
#endif
    if (traits) return traits;
    const uint32_t maker = read_cpuid(0).b;
    traits = CPU_KNOWN | (cpu_has_avx2() ? CPU_AVX2 : 0) | traits_of_model(&maker, read_cpuid(1).a);
#ifdef GNU_C
    __atomic_store_n(&known, traits, __ATOMIC_RELAXED);
#else
    known = traits;
#endif
    return traits;
}

static ctopk_isa detect_isa(void) {
    return cpu_traits() & CPU_AVX2 ? CTOPK_ISA_AVX2 : CTOPK_ISA_SCALAR;
}
#elif defined(CTOPK_HAS_NEON)
static ctopk_isa detect_isa(void) { return CTOPK_ISA_NEON; }
#else
static ctopk_isa detect_isa(void) { return CTOPK_ISA_SCALAR; }
#endif

#ifndef CTOPK_HAS_AVX2
FORCE_INLINE unsigned cpu_traits(void) { return CPU_KNOWN; }
#endif

/* Can this CPU run a back end? One that is not the best for every CPU that has it lists the better
 * ones too. */
FORCE_INLINE bool cpu_runs(ctopk_isa isa) {
    switch (isa) {
    case CTOPK_ISA_SCALAR: return true;
    case CTOPK_ISA_AVX2: return detect_isa() == CTOPK_ISA_AVX2;
    case CTOPK_ISA_NEON: return detect_isa() == CTOPK_ISA_NEON;
    default: return false;
    }
}

#endif
