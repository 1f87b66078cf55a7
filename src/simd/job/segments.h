/* The segments of one vector, each of which is a lane with its own n and k. */
#ifndef CTOPK_JOB_SEGMENTS_H
#define CTOPK_JOB_SEGMENTS_H

#include "../core/span.h"

struct segments {
    const int64_t *offsets;
    const int64_t *places; /* the offsets of their results */
    size_t count, k;
    size_t length, capacity; /* of the vector, and of the outputs */
    size_t longest;          /* no segment is longer, and the scratch has room for this one */
    bool relative;           /* indices count from the start of their segment */
    /* The plan: some workers take whole segments of up to this length. The longer ones are
     * giants. */
    double work;
    size_t workers, longest_whole;
};

FORCE_INLINE struct span segment_at(const struct segments *s, size_t i) {
    return read_span(8, s->offsets, i, i + 1, s->length);
}

#endif
