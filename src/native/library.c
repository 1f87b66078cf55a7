/* The C library as the Python extension builds it: with scratch that tracemalloc
 * can see, on huge pages where NumPy would use them for an array. */
#define _DEFAULT_SOURCE 1 /* for madvise */
#include "library.h"

#include <stdint.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

struct scratch_source scratch_source;

static void *allocate_scratch(size_t size) {
    void *block = scratch_source.allocate(size);
#ifdef MADV_HUGEPAGE
    const uintptr_t page = 4096, skip = (0 - (uintptr_t)block) % page;
    if (block && scratch_source.huge_pages && size >= (size_t)4 << 20)
        madvise((char *)block + skip, size - skip, MADV_HUGEPAGE);
#endif
    return block;
}

#define CTOPK_MALLOC(size) allocate_scratch(size)
#define CTOPK_FREE(pointer) scratch_source.release(pointer)
#include "../simd/ctopk.c"

#include "stream.c"
#include "ties.c"
