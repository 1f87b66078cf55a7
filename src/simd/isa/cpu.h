/* Which vector back ends this build holds, and whether the CPU can run them. */
#ifndef CTOPK_ISA_CPU_H
#define CTOPK_ISA_CPU_H

#include "../core/base.h"

#if defined(CTOPK_NO_SIMD)
#elif ((defined(__x86_64__) && defined(__GNUC__)) || defined(_M_X64)) && !defined(_M_ARM64EC)
#define CTOPK_HAS_AVX2
/* MinGW's GCC cannot align these vectors on the stack, and no Mac has a CPU that gains by them. */
#if defined(__ELF__) && (__GNUC__ >= 8 || __clang_major__ >= 8) && !defined(CTOPK_NO_AVX512)
#define CTOPK_HAS_AVX512
#endif
#elif (defined(__aarch64__) && defined(__ARM_NEON) && !defined(__AARCH64EB__)) || defined(_M_ARM64)
#define CTOPK_HAS_NEON
#endif

enum { CPU_KNOWN = 1, CPU_AVX2 = 2, CPU_AMD = 4, CPU_FROM_ZEN_5 = 8, CPU_AVX512 = 16 };

/* From the first four letters of the maker's name, and the signature in leaf 1 of CPUID. */
FORCE_INLINE unsigned traits_of_model(const void *maker, uint32_t signature) {
    const uint32_t family = (signature >> 8 & 15) + (signature >> 20 & 255);
    return memcmp(maker, "Auth", 4) ? 0 : CPU_AMD | (family >= 26 ? CPU_FROM_ZEN_5 : 0);
}

/* Zen 4 runs 64-byte vectors in halves, and some Xeons slow down for them. */
FORCE_INLINE ctopk_isa best_of_x86(unsigned traits) {
    if (traits & CPU_AVX512 && traits & CPU_FROM_ZEN_5) return CTOPK_ISA_AVX512;
    return traits & CPU_AVX2 ? CTOPK_ISA_AVX2 : CTOPK_ISA_SCALAR;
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

/* Given that it has AVX2. */
static bool cpu_has_avx512(void) {
#ifdef CTOPK_HAS_AVX512
    const uint32_t f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
    const uint32_t vbmi_vbmi2 = 1u << 1 | 1u << 6, masks_zmm = 0xe0;
    const struct cpuid features = read_cpuid(7);
    return (features.b & f_dq_bw_vl) == f_dq_bw_vl && (features.c & vbmi_vbmi2) == vbmi_vbmi2 &&
           (saved_registers() & masks_zmm) == masks_zmm;
#else
    return false;
#endif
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
    traits = CPU_KNOWN | traits_of_model(&maker, read_cpuid(1).a);
    if (cpu_has_avx2()) traits |= CPU_AVX2 | (cpu_has_avx512() ? CPU_AVX512 : 0);
#ifdef GNU_C
    __atomic_store_n(&known, traits, __ATOMIC_RELAXED);
#else
    known = traits;
#endif
    return traits;
}

static ctopk_isa detect_isa(void) { return best_of_x86(cpu_traits()); }
#elif defined(CTOPK_HAS_NEON)
static ctopk_isa detect_isa(void) { return CTOPK_ISA_NEON; }
#else
static ctopk_isa detect_isa(void) { return CTOPK_ISA_SCALAR; }
#endif

#ifndef CTOPK_HAS_AVX2
FORCE_INLINE unsigned cpu_traits(void) { return CPU_KNOWN; }
#endif

FORCE_INLINE bool cpu_runs(ctopk_isa isa) {
    switch (isa) {
    case CTOPK_ISA_SCALAR: return true;
    case CTOPK_ISA_AVX2: return cpu_traits() & CPU_AVX2;
    case CTOPK_ISA_AVX512: return cpu_traits() & CPU_AVX512;
    case CTOPK_ISA_NEON: return detect_isa() == CTOPK_ISA_NEON;
    default: return false;
    }
}

#endif
