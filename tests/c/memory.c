#include "memory.h"

#include <stdlib.h>
#include <string.h>
#if defined(_WIN32)
#include <windows.h>
#elif !defined(__wasi__)
#include <sys/mman.h>
#endif

#include "check.h"

/* Regions are mapped once and reused, because system calls are slow under emulation. */
#define REGION_BYTES ((size_t)64 << 20)
#define GUARD_BYTES ((size_t)1 << 20)

typedef struct region {
    unsigned char *start;
    bool taken;
} region;

static region regions[12];

/* REGION_BYTES with a guard on each side. */
static unsigned char *map_region(void) {
#if defined(__wasi__) /* which cannot protect memory */
    return allocate(REGION_BYTES, 1);
#elif defined(_WIN32)
    unsigned char *map =
        VirtualAlloc(NULL, REGION_BYTES + 2 * GUARD_BYTES, MEM_RESERVE, PAGE_NOACCESS);
    CHECK(map && VirtualAlloc(map + GUARD_BYTES, REGION_BYTES, MEM_COMMIT, PAGE_READWRITE));
    return map + GUARD_BYTES;
#else
    unsigned char *map =
        mmap(NULL, REGION_BYTES + 2 * GUARD_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANON, -1, 0);
    CHECK(map != MAP_FAILED);
    CHECK(mprotect(map + GUARD_BYTES, REGION_BYTES, PROT_READ | PROT_WRITE) == 0);
    return map + GUARD_BYTES;
#endif
}

static region *take_region(void) {
    region *r = regions;
    while (r->taken) CHECK(++r < regions + COUNT(regions));
    if (!r->start) r->start = map_region();
    r->taken = true;
    return r;
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    CHECK(memory);
    return memory;
}

buffer buffer_new(size_t size, placement place) {
    buffer b = {.size = size};
    if (place == ON_HEAP || size > REGION_BYTES) {
        b.bytes = allocate(size, 1);
    } else {
        b.region = take_region();
        b.bytes = b.region->start + (place == BEFORE_GUARD ? REGION_BYTES - size : 0);
    }
    memset(b.bytes, POISON, size);
    return b;
}

buffer buffer_copy(const buffer *b) {
    buffer copy = {.bytes = allocate(b->size, 1), .size = b->size};
    if (b->size) memcpy(copy.bytes, b->bytes, b->size);
    return copy;
}

bool buffer_equal(const buffer *a, const buffer *b) {
    return a->size == b->size && (!a->size || memcmp(a->bytes, b->bytes, a->size) == 0);
}

bool buffer_is_poison(const buffer *b) {
    return !b->size || (b->bytes[0] == POISON && memcmp(b->bytes, b->bytes + 1, b->size - 1) == 0);
}

void buffer_free(buffer *b) {
    if (b->region)
        b->region->taken = false;
    else
        free(b->bytes);
    *b = (buffer){0};
}
