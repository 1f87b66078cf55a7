/* Quantiles as the extension takes them: each worker interpolates what it has found, straight into
 * the result. */
#ifndef QUANTILES_H
#define QUANTILES_H

#include "../simd/core/positions.h"
#include "queries.h"

enum { LONG_DOUBLES = 0 }; /* in place of a dtype */

/* What a call is asked, and where its results go. Arrays are laid out as for ctopk_quantiles, and
 * any may be NULL. */
typedef struct delivery {
    const double *fractions;
    size_t count;
    ctopk_mask mask;
    ctopk_options options;
    char *lower, *upper;
    int64_t *counts;
    char *found; /* the quantiles between the neighbours */
    ctopk_dtype from, to;
    bool has_empty; /* becomes true if a lane is empty */
} delivery;

ctopk_status deliver_lanes(const ctopk_array *x, const int *axes, size_t axis_count, delivery *d);
ctopk_status deliver_windows(const ctopk_array *x, int axis, const ctopk_window *window,
                             delivery *d);

/* For the results of number_labels(). Also writes the first row of each group, or -1. */
ctopk_status deliver_groups(const ctopk_array *x, const uint32_t *group_of, size_t groups,
                            int64_t *firsts, delivery *d);

/* Only writes `found`, from the neighbours and counts that so many lanes have. */
void deliver_between(const delivery *d, size_t lanes);

#endif
