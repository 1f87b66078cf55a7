/* All of a call's scratch is one block, taken before any output is written.
 *
 * The same code runs twice: over an arena with no base, which only adds up the sizes, and then
 * over the block. Under AddressSanitizer a red zone follows each buffer. */
#ifndef CTOPK_CORE_ARENA_H
#define CTOPK_CORE_ARENA_H

#include "base.h"

#if defined(CTOPK_MALLOC) != defined(CTOPK_FREE)
#error "Define both CTOPK_MALLOC and CTOPK_FREE, or neither"
#endif
#ifndef CTOPK_MALLOC
#define CTOPK_MALLOC(size) malloc(size)
#define CTOPK_FREE(pointer) free(pointer)
#endif

#if defined(__SANITIZE_ADDRESS__)
#define HAS_RED_ZONES
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HAS_RED_ZONES
#endif
#endif

#ifdef HAS_RED_ZONES
#include <sanitizer/asan_interface.h>
enum { RED_ZONE = 2 * CACHE_LINE };
#define POISON(at, size) __asan_poison_memory_region(at, size)
#define UNPOISON(at, size) __asan_unpoison_memory_region(at, size)
#else
enum { RED_ZONE = 0 };
#define POISON(at, size) ((void)0)
#define UNPOISON(at, size) ((void)0)
#endif

struct arena {
    char *base;
    uint64_t used;
    size_t size; /* from the base on */
    void *owned; /* the allocation, unless the caller lent a workspace */
};

/* More than any machine has. A count that may be greater goes through capped(), so that no sum can
 * wrap. */
#define TOO_MUCH ((uint64_t)1 << 48)

FORCE_INLINE uint64_t capped(uint64_t count) { return count < TOO_MUCH ? count : TOO_MUCH; }

/* The next buffer, on a cache line; NULL while measuring. */
FORCE_INLINE void *carve(struct arena *arena, uint64_t count, uint64_t size) {
    char *part = arena->base ? arena->base + (size_t)arena->used : NULL;
    arena->used += (count * size + RED_ZONE + CACHE_LINE - 1) & ~(uint64_t)(CACHE_LINE - 1);
    ASSERT(!part || arena->used <= arena->size);
    if (part) UNPOISON(part, (size_t)(count * size));
    return part;
}

/* The block that a measured arena needs, at any alignment. SIZE_MAX if it overflows. */
FORCE_INLINE size_t measured_size(const struct arena *arena) {
    const uint64_t size = arena->used + CACHE_LINE;
    return size >= TOO_MUCH || size > PTRDIFF_MAX ? SIZE_MAX : (size_t)size;
}

/* Takes back every buffer. */
static void reset_arena(struct arena *arena) {
    arena->used = 0;
    POISON(arena->base, arena->size);
}

/* Takes a block of a measured size from the caller's workspace, or else from the allocator. */
static ctopk_status open_arena(struct arena *arena, const ctopk_options *options, size_t size) {
    char *block = (char *)options->workspace;
    arena->owned = NULL;
    if (size == SIZE_MAX) return CTOPK_ERROR_OVERFLOW;
    if (block && options->workspace_size < size) return CTOPK_ERROR_WORKSPACE;
    if (!block) arena->owned = block = (char *)CTOPK_MALLOC(size);
    if (!block) return CTOPK_ERROR_MEMORY;
    const size_t skipped = (0 - (uintptr_t)block) % CACHE_LINE;
    arena->base = block + skipped;
    arena->size = size - skipped;
    reset_arena(arena);
    return CTOPK_OK;
}

static void close_arena(struct arena *arena) {
    UNPOISON(arena->base, arena->size);
    if (arena->owned) CTOPK_FREE(arena->owned);
}

#endif
