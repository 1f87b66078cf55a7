#include "hooks.h"

#include <errno.h>
#include <stdlib.h>
#ifdef _WIN32
#include <process.h>
#else
#include <pthread.h>
#endif

#include "check.h"

_Thread_local hooks hook;

static bool refused(uint64_t mask, size_t request) { return mask >> smaller(request, 63) & 1; }

void *hooked_malloc(size_t size) {
    if (refused(hook.refuse_allocations, hook.allocations++)) return NULL;
    if (hook.allocations == hook.refuse_at) return NULL;
    if (hook.held.bytes) {
        CHECK(hook.allows_more);
        hook.more++;
        return buffer_new(size, ON_HEAP).bytes;
    }
    /* Against a guard page, the size decides the alignment, which must be malloc's. */
    size_t unit = hook.place == BEFORE_GUARD ? _Alignof(max_align_t) : 1;
    hook.held = buffer_new((size + unit - 1) / unit * unit, hook.place);
    return hook.held.bytes;
}

void hooked_free(void *pointer) {
    if (pointer == hook.held.bytes) {
        buffer_free(&hook.held);
    } else {
        CHECK(hook.more--);
        free(pointer);
    }
}

#ifdef _WIN32
uintptr_t hooked_beginthreadex(void *security, unsigned stack_size, unsigned (*start)(void *),
                               void *argument, unsigned flags, unsigned *id) {
    if (refused(hook.refuse_threads, hook.threads++)) return 0;
    return _beginthreadex(security, stack_size, start, argument, flags, id);
}
#else
int hooked_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*start)(void *), void *argument) {
    if (refused(hook.refuse_threads, hook.threads++)) return EAGAIN;
    return pthread_create(thread, attributes, start, argument);
}
#endif
