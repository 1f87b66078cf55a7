/* Counters that threads share: tickets, which hand out 0, 1, 2, ... to whoever asks, so that a slow
 * thread holds nobody up; and the verdict of the caller's cancel function. */
#ifndef CTOPK_CORE_COUNTER_H
#define CTOPK_CORE_COUNTER_H

#include "base.h"

#if defined(GNU_C)
typedef size_t ticket_counter;
FORCE_INLINE size_t take_tickets(ticket_counter *next, size_t count) {
    return __atomic_fetch_add(next, count, __ATOMIC_RELAXED);
}
FORCE_INLINE bool any_ticket_taken(ticket_counter *next) {
    return __atomic_load_n(next, __ATOMIC_RELAXED) != 0;
}
#elif defined(_MSC_VER) && defined(_WIN64)
typedef volatile __int64 ticket_counter;
FORCE_INLINE size_t take_tickets(ticket_counter *next, size_t count) {
    return (size_t)_InterlockedExchangeAdd64(next, (__int64)count);
}
FORCE_INLINE bool any_ticket_taken(ticket_counter *next) { return *next != 0; }
#elif defined(_MSC_VER)
typedef volatile long ticket_counter;
FORCE_INLINE size_t take_tickets(ticket_counter *next, size_t count) {
    return (size_t)_InterlockedExchangeAdd(next, (long)count);
}
FORCE_INLINE bool any_ticket_taken(ticket_counter *next) { return *next != 0; }
#else
#include <stdatomic.h>
typedef atomic_size_t ticket_counter;
FORCE_INLINE size_t take_tickets(ticket_counter *next, size_t count) {
    return atomic_fetch_add(next, count);
}
FORCE_INLINE bool any_ticket_taken(ticket_counter *next) { return atomic_load(next) != 0; }
#endif

FORCE_INLINE size_t take_ticket(ticket_counter *next) { return take_tickets(next, 1); }

/* Asks the caller whether to stop. `stops` starts at zero, and one yes holds for all threads. */
FORCE_INLINE bool is_cancelled(const ctopk_options *options, ticket_counter *stops) {
    if (!options->cancel) return false;
    if (!any_ticket_taken(stops) && options->cancel(options->cancel_context)) take_ticket(stops);
    return any_ticket_taken(stops);
}

/* The same question, for an algorithm that knows nothing of its call. */
struct watch {
    const ctopk_options *options;
    ticket_counter *stops;
};

NO_INLINE bool is_called_off(const struct watch *watch) {
    return is_cancelled(watch->options, watch->stops);
}

#endif
