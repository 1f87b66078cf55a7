/* A threshold, restated as a test of the elements' own bits, which takes half the
 * work of mapping each to its key.
 *
 * The elements that a threshold admits mostly form one run of bit patterns, which an
 * addition moves to the bottom of the signed range. Otherwise they are floats in
 * two runs, at the same end of each sign's patterns, so each sign has a limit.
 *
 * For example, take float32 with the largest first, and a threshold through 2.0.
 *   With NaN last, it admits 40000000 (2.0) to 7f800000 (infinity): one run. Keys
 *   rise as these patterns fall, so `shift` is 40000000, which takes 2.0 to the
 *   least integer, and `limit` is bf800000, where it takes infinity.
 *   With NaN first, it admits 40000000 to 7fffffff, and the negative NaNs, from
 *   ff800001 to ffffffff: two runs. A positive element must be above `limit`,
 *   3fffffff, and a negative one above `negative_limit`, ff800000. */
#ifndef CTOPK_CORE_PREDICATE_H
#define CTOPK_CORE_PREDICATE_H

#include "order.h"

struct predicate {
    bool by_sign;
    int64_t shift, limit, negative_limit;
    uint64_t admits; /* all ones to admit the elements up to the limit, zero for those above */
};

static struct predicate make_predicate(const struct order *o, int64_t threshold) {
    const int64_t min = int_min(o->width), first = element_of(o, min),
                  last = element_of(o, threshold);
    const bool nan_first = o->offset > 0, past_zero = threshold >= o->offset;
    struct predicate predicate = {false, 0, threshold, 0, UINT64_MAX};
    if (!o->is_float || past_zero == nan_first || threshold == int_max(o->width)) {
        const bool falling = o->is_float ? !nan_first : o->flip & 1;
        predicate.shift = int_wrap(o->width, (uint64_t)min - (uint64_t)(falling ? last : first));
        return predicate;
    }
    predicate.by_sign = true;
    predicate.limit = (last < 0 ? first : last) - nan_first;
    predicate.negative_limit = (last < 0 ? last : first) - nan_first;
    predicate.admits = nan_first ? 0 : UINT64_MAX;
    return predicate;
}

#endif
