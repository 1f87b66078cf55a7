/* Compiles the kernels over the back end that was included last, and makes its table. It has no
 * guard, and lifts theirs, so that the next back end can have its turn. */
#include "keys.h"
#include "minima.h"
#include "filter.h"
#include "best.h"
#include "survey.h"
#include "panel.h"
#include "introselect.h"
#include "sieve.h"
#include "transpose.h"
#include "insertion.h"
#include "network.h"
#include "packed.h"
#include "sort.h"

/* The kernels gather verdicts 32 at a time, and scratch is padded for this much. */
_Static_assert(ISA_SLOTS(4) * 4 <= MAX_VECTOR_BYTES, "the kernels cannot take vectors this wide");

#define KERNEL(name) .name = ISA_NAME(name)
static const struct kernels ISA_NAME(kernels) = {
    .vector_bytes = ISA_SLOTS(4) * 4,
    KERNEL(map_keys),
    KERNEL(fold_minima),
    KERNEL(find_best),
    KERNEL(filter_lane),
    KERNEL(filter_panel),
    KERNEL(survey_blocks),
    KERNEL(filter_blocks),
    KERNEL(sieve_lanes),
    KERNEL(find_kth),
    KERNEL(introselect),
    KERNEL(find_range),
    KERNEL(order_if_monotonic),
    KERNEL(sort_few),
    KERNEL(stable_sort),
    KERNEL(transpose_keys),
    KERNEL(turn_lanes),
    KERNEL(insert_rows),
    KERNEL(pack_rows),
    KERNEL(unpack_standings),
    KERNEL(read_standings),
};
#undef KERNEL

#undef CTOPK_KERNELS_KEYS_H
#undef CTOPK_KERNELS_MINIMA_H
#undef CTOPK_KERNELS_FILTER_H
#undef CTOPK_KERNELS_BEST_H
#undef CTOPK_KERNELS_SURVEY_H
#undef CTOPK_KERNELS_PANEL_H
#undef CTOPK_KERNELS_INTROSELECT_H
#undef CTOPK_KERNELS_SIEVE_H
#undef CTOPK_KERNELS_TRANSPOSE_H
#undef CTOPK_KERNELS_INSERTION_H
#undef CTOPK_KERNELS_NETWORK_H
#undef CTOPK_KERNELS_PACKED_H
#undef CTOPK_KERNELS_SORT_H

#undef ISA_TARGET
#undef ISA_SLOTS
#undef UNROLL
#define UNROLL UNROLL_SHORT
/* Outside a back end a name stands for itself, as it does in the table. */
#undef ISA_NAME
#define ISA_NAME(x) x
