/* Counts the library's allocations and thread starts, and makes chosen ones fail. */
#ifndef HOOKS_H
#define HOOKS_H

#include <stdint.h>

#include "memory.h"

typedef struct hooks {
    /* Bit i refuses the i-th request. */
    uint64_t refuse_allocations, refuse_threads;
    placement place;
    /* Requests so far, granted or not. */
    size_t allocations, threads;
    /* The library holds one allocation at most, except that a query has `more`, on the heap. */
    buffer held;
    bool allows_more;
    size_t more;
    size_t refuse_at; /* one more allocation to refuse, counting from 1 */
} hooks;

/* The hooks of the calling thread. */
extern _Thread_local hooks hook;

#endif
