/* The library under test, with its allocator and its thread starts routed to hooks.c. */
#include <stddef.h>

void *hooked_malloc(size_t size);
void hooked_free(void *pointer);
/* The fuzzer's CTOPK_PIECE_LENGTH, a variable so that it meets long lanes both whole and cut. */
extern size_t fuzz_piece;

#define CTOPK_MALLOC(size) hooked_malloc(size)
#define CTOPK_FREE(pointer) hooked_free(pointer)
#ifdef _WIN32
#include <process.h> /* first, or it would declare the hook as imported from a DLL */
uintptr_t hooked_beginthreadex(void *security, unsigned stack_size, unsigned (*start)(void *),
                               void *argument, unsigned flags, unsigned *id);
#define _beginthreadex hooked_beginthreadex
#else
#define pthread_create hooked_pthread_create
#endif

#include "inside.h"

#ifdef WITH_EXTENSION
#include "../../src/native/queries.c"

/* A stream keeps blocks between calls, which the hooks do not allow. */
#undef CTOPK_MALLOC
#undef CTOPK_FREE
#define CTOPK_MALLOC malloc
#define CTOPK_FREE free
#define allocate_scratch malloc
static const struct {
    void (*release)(void *block);
} scratch_source = {free};
#include "../../src/native/stream.c"
#endif
