/* Compiles the kernels once for each back end of this build, and finds the one for a call. */
#ifndef CTOPK_BACKENDS_H
#define CTOPK_BACKENDS_H

#include "core/table.h"
#include "isa/cpu.h"

#include "isa/scalar.h"
#include "kernels/instance.h"

#if defined(CTOPK_HAS_AVX2)
#include "isa/avx2.h"
#elif defined(CTOPK_HAS_NEON)
#include "isa/neon.h"
#endif
#if defined(CTOPK_HAS_AVX2) || defined(CTOPK_HAS_NEON)
#include "kernels/instance.h"
#endif

#ifdef CTOPK_HAS_AVX512
#include "isa/avx512.h"
#include "kernels/instance.h"
#endif

/* NULL if the CPU or the build lacks it. */
static const struct kernels *find_kernels(ctopk_isa isa) {
    if (isa == CTOPK_ISA_AUTO) isa = detect_isa();
    if (!cpu_runs(isa)) return NULL;
#ifdef CTOPK_HAS_AVX2
    if (isa == CTOPK_ISA_AVX2) return &avx2_kernels;
#endif
#ifdef CTOPK_HAS_AVX512
    if (isa == CTOPK_ISA_AVX512) return &avx512_kernels;
#endif
#ifdef CTOPK_HAS_NEON
    if (isa == CTOPK_ISA_NEON) return &neon_kernels;
#endif
    return &scalar_kernels;
}

#endif
