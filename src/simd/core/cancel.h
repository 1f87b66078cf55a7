/* Asks the caller's cancel function whether to stop, and remembers a yes for all threads. */
#ifndef CTOPK_CORE_CANCEL_H
#define CTOPK_CORE_CANCEL_H

#include "counter.h"

NO_INLINE bool ask_caller(const ctopk_options *options, shared_counter *stops) {
    if (!counter_is_set(stops) && options->cancel(options->cancel_context)) fetch_increment(stops);
    return counter_is_set(stops);
}

/* `stops` starts at zero, and one yes holds for all threads. */
FORCE_INLINE bool is_cancelled(const ctopk_options *options, shared_counter *stops) {
    return options->cancel && ask_caller(options, stops);
}

/* The same question, for an algorithm that knows nothing of its call. */
struct watch {
    const ctopk_options *options;
    shared_counter *stops;
};

NO_INLINE bool is_called_off(const struct watch *watch) {
    return is_cancelled(watch->options, watch->stops);
}

#endif
