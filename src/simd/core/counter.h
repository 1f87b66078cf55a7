/* An atomic counter. Threads take work from one, so that a slow thread holds nobody up, or raise
 * one as a flag. No other memory is ordered by it: joining the threads does that. */
#ifndef CTOPK_CORE_COUNTER_H
#define CTOPK_CORE_COUNTER_H

#include "base.h"

#if defined(GNU_C)
typedef size_t shared_counter;
FORCE_INLINE size_t fetch_add(shared_counter *next, size_t count) {
    return __atomic_fetch_add(next, count, __ATOMIC_RELAXED);
}
FORCE_INLINE bool counter_is_set(shared_counter *next) {
    return __atomic_load_n(next, __ATOMIC_RELAXED) != 0;
}
#elif defined(_MSC_VER) && defined(_WIN64)
typedef volatile __int64 shared_counter;
FORCE_INLINE size_t fetch_add(shared_counter *next, size_t count) {
    return (size_t)_InterlockedExchangeAdd64(next, (__int64)count);
}
FORCE_INLINE bool counter_is_set(shared_counter *next) { return *next != 0; }
#elif defined(_MSC_VER)
typedef volatile long shared_counter;
FORCE_INLINE size_t fetch_add(shared_counter *next, size_t count) {
    return (size_t)_InterlockedExchangeAdd(next, (long)count);
}
FORCE_INLINE bool counter_is_set(shared_counter *next) { return *next != 0; }
#else
#include <stdatomic.h>
typedef atomic_size_t shared_counter;
FORCE_INLINE size_t fetch_add(shared_counter *next, size_t count) {
    return atomic_fetch_add(next, count);
}
FORCE_INLINE bool counter_is_set(shared_counter *next) { return atomic_load(next) != 0; }
#endif

FORCE_INLINE size_t fetch_increment(shared_counter *next) { return fetch_add(next, 1); }

#endif
