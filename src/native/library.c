/* The C library as the Python extension builds it: with scratch that tracemalloc
 * can see, on huge pages where NumPy would use them for an array. */
#define _DEFAULT_SOURCE 1 /* for madvise */
#include "library.h"

#include <stdint.h>
#ifndef _WIN32
#include <stdatomic.h>
#endif
#ifdef __linux__
#include <sys/mman.h>
#endif

struct scratch_source scratch_source;

void advise_huge_pages(void *block, size_t size) {
#ifdef MADV_HUGEPAGE
    const uintptr_t page = 4096, skip = (0 - (uintptr_t)block) % page;
    if (block && scratch_source.huge_pages && size >= (size_t)4 << 20)
        madvise((char *)block + skip, size - skip, MADV_HUGEPAGE);
#else
    (void)block, (void)size;
#endif
}

static void *allocate_scratch(size_t size) {
    void *block = scratch_source.allocate(size);
    advise_huge_pages(block, size);
    return block;
}

#ifdef _WIN32 /* MSVC's C has no atomics */
#define CTOPK_MALLOC(size) allocate_scratch(size)
#define CTOPK_FREE(pointer) scratch_source.release(pointer)
#else
/* Allocating is a tenth of a small call's time, so one call at a time has this block. */
static _Alignas(64) char small_block[24576];
static atomic_flag small_block_is_taken = ATOMIC_FLAG_INIT;

static void *take_scratch(size_t size) {
    const bool fits = size <= sizeof small_block;
    if (fits && !atomic_flag_test_and_set_explicit(&small_block_is_taken, memory_order_acquire))
        return small_block;
    return allocate_scratch(size);
}

static void give_back_scratch(void *block) {
    if (block == small_block)
        atomic_flag_clear_explicit(&small_block_is_taken, memory_order_release);
    else
        scratch_source.release(block);
}

#define CTOPK_MALLOC(size) take_scratch(size)
#define CTOPK_FREE(pointer) give_back_scratch(pointer)
#endif
#include "../simd/ctopk.c"

#include "quantiles.c"
#include "queries.c"
#include "stream.c"
#include "ties.c"
