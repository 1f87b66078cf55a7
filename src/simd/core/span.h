/* Ranges of entries. */
#ifndef CTOPK_CORE_SPAN_H
#define CTOPK_CORE_SPAN_H

#include "base.h"

struct span {
    size_t begin, end;
};

/* The entries from offsets[first] to offsets[last]. The offsets have been checked, but they are the
 * caller's and another thread may have changed them, so a span outside `length` is made empty. */
FORCE_INLINE struct span read_span(size_t w, const void *offsets, size_t first, size_t last,
                                   size_t length) {
    const uint64_t begin = (uint64_t)load_int(w, (const char *)offsets + first * w);
    const uint64_t end = (uint64_t)load_int(w, (const char *)offsets + last * w);
    struct span span = {0, 0};
    if (begin <= end && end <= length) {
        span.begin = (size_t)begin;
        span.end = (size_t)end;
    }
    return span;
}

/* The i-th of some equal shares of `count` things. */
static struct span share_of(size_t count, size_t shares, size_t i) {
    const struct span span = {(size_t)(count * (uint64_t)i / shares),
                              (size_t)(count * (uint64_t)(i + 1) / shares)};
    return span;
}

#endif
