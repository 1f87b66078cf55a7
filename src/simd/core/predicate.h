/* A predicate is a threshold, restated as a test of the elements' own bits. It takes half the work
 * of mapping each element to its key and comparing that.
 *
 * Mostly the elements that a threshold admits form one run of consecutive bit patterns, which may
 * wrap round. The test is then the usual range check with one comparison: add `shift`, which takes
 * the start of the run to the least integer, and compare with `limit`. The run has a pattern for
 * each key up to the threshold, so it then ends at the threshold itself.
 *
 * Otherwise the elements are floats that form two runs, both at the low end or both at the high end
 * of their sign's patterns. Then the element's sign picks one of two limits.
 *
 * For example, take float32 with the largest first, and the threshold through 2.0.
 *
 * - With NaN last, it admits one run, from 40000000 (2.0) to 7f800000 (infinity). So `shift` is
 *   40000000, which takes 2.0 to 80000000, and `limit` is bf800000, where it takes infinity.
 * - With NaN first, it admits two runs: 40000000 to 7fffffff, and the negative NaNs from ff800001
 *   to ffffffff. A positive element must be above `limit`, 3fffffff, and a negative one above
 *   `negative_limit`, ff800000.
 *
 * If the threshold is positive, as there, only a NaN can be above the negative limit. A filter may
 * then bet that no NaN is negative, and compare every element with `limit` alone. */
#ifndef CTOPK_CORE_PREDICATE_H
#define CTOPK_CORE_PREDICATE_H

#include "order.h"

enum test {
    TEST_SHIFTED,  /* there is one run */
    TEST_BY_SIGN,  /* there are two, so each sign has a limit and `shift` is not used */
    TEST_ONE_LIMIT /* the same, but `negative_limit` is the negative infinity */
};

struct predicate {
    enum test test;
    int64_t shift, limit, negative_limit;
    uint64_t admits; /* all ones to admit the elements up to the limit, zero for those above */
};

/* `first` and `last` are the best and the worst element that the threshold admits. Floats make one
 * run in two cases, besides that of admitting everything. With NaN last, a threshold short of zero
 * admits only numbers of one sign. With NaN first, a threshold past zero leaves out only numbers of
 * one sign, and what is left of a circle is a run too. */
static struct predicate make_predicate(const struct order *o, int64_t threshold) {
    const int64_t min = int_min(o->width), first = element_of(o, min),
                  last = element_of(o, threshold);
    const bool nan_first = o->offset > 0, past_zero = threshold >= o->offset;
    struct predicate predicate = {TEST_SHIFTED, 0, threshold, 0, UINT64_MAX};
    if (!o->is_float || past_zero == nan_first || threshold == int_max(o->width)) {
        /* If the run goes from worse patterns to better ones, it starts at `last`. */
        const bool falling = o->is_float ? !nan_first : o->flip & 1;
        predicate.shift = int_wrap(o->width, (uint64_t)min - (uint64_t)(falling ? last : first));
        return predicate;
    }
    predicate.test = last < 0 ? TEST_BY_SIGN : TEST_ONE_LIMIT;
    predicate.limit = (last < 0 ? first : last) - nan_first;
    predicate.negative_limit = (last < 0 ? last : first) - nan_first;
    predicate.admits = nan_first ? 0 : UINT64_MAX;
    return predicate;
}

#endif
