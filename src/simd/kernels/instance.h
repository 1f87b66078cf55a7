/* Compiles the kernels over the back end that was included last, and makes its table. It has no
 * guard, and lifts theirs, so that the next back end can have its turn. */
#include "../core/plain.h"
#include "keys.h"
#include "filter.h"
#include "compress.h"
#include "range.h"
#include "introselect.h"
#include "network.h"
#include "packed.h"
#include "bins.h"
#include "words.h"
#include "pairs.h"
#include "sort.h"
#include "slots.h"
#include "direct.h"
#include "contest.h"
#include "columns.h"
#include "ranked_lanes.h"
#include "leaders.h"
#ifndef CTOPK_NO_SAMPLING
#include "weigh.h"
#endif
#ifndef CTOPK_NO_QUANTILES
#include "loading.h"
#include "fences.h"
#include "picks.h"
#include "stack.h"
#include "bisection.h"
#include "histogram.h"
#endif

#ifndef BASE_NAME
#include "copy.h"
#include "sample_minima.h"
#include "argmin.h"
#include "block_minima.h"
#include "panel.h"
#include "sieve.h"
#include "transpose.h"
#include "gang_minima.h"
#include "tournament.h"
#if !defined(CTOPK_NO_ROWS) || !defined(CTOPK_NO_GROUPS)
#include "marks.h"
#endif
#ifndef CTOPK_NO_QUANTILES
#include "slide.h"
#endif
/* They collect verdicts 32 at a time, and scratch is padded for this much. */
_Static_assert(ISA_SLOTS(4) * 4 <= BASE_VECTOR_BYTES, "vectors this wide need a base");
#define BASE_NAME ISA_NAME
#endif

#define KERNEL(name) .name = ISA_NAME(name)
/* These gain nothing by 64-byte vectors, as they wait for memory or work slot by slot. */
#define BASE_KERNEL(name) .name = BASE_NAME(name)
/* Some only pay with vectors. The planner knows, and they take no room in the scalar back end. */
#define VECTOR_KERNEL(name) .name = ISA_SLOTS(4) > 1 ? BASE_NAME(name) : NULL

static const struct slot_kernels ISA_NAME(slot_kernels) = {
    .vector_bytes = ISA_SLOTS(4) * 4,
    KERNEL(select_directly),
    KERNEL(hold_contests),
    KERNEL(rank_lanes),
    KERNEL(fold_leaders),
    KERNEL(rank_leaders),
    KERNEL(pack_rows),
    KERNEL(unpack_standings),
#ifndef CTOPK_NO_QUANTILES
    KERNEL(rank_stack),
    KERNEL(bisect_lanes),
#endif
};

static const struct kernels ISA_NAME(kernels) = {
    .vector_bytes = ISA_SLOTS(4) < KEY_SLOTS ? ISA_SLOTS(4) * 4 : BASE_VECTOR_BYTES,
    .in_slots = ISA_SLOTS(4) > 1 ? &BASE_NAME(slot_kernels) : NULL,
    .in_most_slots = ISA_SLOTS(4) > 1 ? &ISA_NAME(slot_kernels) : NULL,
    BASE_KERNEL(map_keys),
    BASE_KERNEL(copy_runs),
    VECTOR_KERNEL(unzip),
    BASE_KERNEL(write_sentinels),
    BASE_KERNEL(fold_minima),
    VECTOR_KERNEL(find_argmin),
    .filter_lane = ISA_SLOTS(4) > 1 ? ISA_NAME(filter_lane) : filter_plainly,
    KERNEL(filter_compressing),
    BASE_KERNEL(filter_panel),
    VECTOR_KERNEL(fold_block_minima),
    VECTOR_KERNEL(filter_blocks),
    VECTOR_KERNEL(sieve_lanes),
    KERNEL(find_kth),
    KERNEL(introselect),
    KERNEL(find_range),
    BASE_KERNEL(list_breaks),
    KERNEL(fit_radix),
    KERNEL(count_bins),
    KERNEL(scatter_records),
    KERNEL(scatter_pairs),
    KERNEL(sort_pairs),
    KERNEL(are_monotonic),
    KERNEL(sort_monotonic),
    KERNEL(sort_few),
    KERNEL(stable_sort),
    BASE_KERNEL(transpose_keys),
    VECTOR_KERNEL(hold_tournament),
#if !defined(CTOPK_NO_ROWS) || !defined(CTOPK_NO_GROUPS)
    BASE_KERNEL(mark_lane),
    BASE_KERNEL(count_marks),
    BASE_KERNEL(mark_nonzero),
#endif
#ifndef CTOPK_NO_SAMPLING
    KERNEL(sum_weights),
    KERNEL(least_of_keys),
    KERNEL(load_logits),
    KERNEL(list_between),
    KERNEL(copy_side),
#endif
#ifndef CTOPK_NO_QUANTILES
    BASE_KERNEL(load_keys),
    KERNEL(count_lower),
    BASE_KERNEL(swap_bytes),
    KERNEL(filter_by_fences),
    BASE_KERNEL(find_tie),
    KERNEL(find_picks),
    KERNEL(count_keys),
    KERNEL(keep_wanted),
    BASE_KERNEL(keep_competitors),
    BASE_KERNEL(slide_window),
#endif
};
#undef KERNEL
#undef BASE_KERNEL
#undef VECTOR_KERNEL

#undef CTOPK_KERNELS_KEYS_H
#undef CTOPK_KERNELS_COPY_H
#undef CTOPK_KERNELS_SAMPLE_MINIMA_H
#undef CTOPK_KERNELS_FILTER_H
#undef CTOPK_KERNELS_ARGMIN_H
#undef CTOPK_KERNELS_BLOCK_MINIMA_H
#undef CTOPK_KERNELS_PANEL_H
#undef CTOPK_KERNELS_COMPRESS_H
#undef CTOPK_KERNELS_RANGE_H
#undef CTOPK_KERNELS_INTROSELECT_H
#undef CTOPK_KERNELS_SIEVE_H
#undef CTOPK_KERNELS_TRANSPOSE_H
#undef CTOPK_KERNELS_NETWORK_H
#undef CTOPK_KERNELS_PACKED_H
#undef CTOPK_KERNELS_BINS_H
#undef CTOPK_KERNELS_WORDS_H
#undef CTOPK_KERNELS_PAIRS_H
#undef CTOPK_KERNELS_SORT_H
#undef CTOPK_KERNELS_SLOTS_H
#undef CTOPK_KERNELS_DIRECT_H
#undef CTOPK_KERNELS_CONTEST_H
#undef CTOPK_KERNELS_COLUMNS_H
#undef CTOPK_KERNELS_RANKED_LANES_H
#undef CTOPK_KERNELS_GANG_MINIMA_H
#undef CTOPK_KERNELS_TOURNAMENT_H
#undef CTOPK_KERNELS_LEADERS_H
#undef CTOPK_KERNELS_MARKS_H
#undef CTOPK_KERNELS_WEIGH_H
#undef CTOPK_KERNELS_LOADING_H
#undef CTOPK_KERNELS_FENCES_H
#undef CTOPK_KERNELS_PICKS_H
#undef CTOPK_KERNELS_STACK_H
#undef CTOPK_KERNELS_BISECTION_H
#undef CTOPK_KERNELS_HISTOGRAM_H
#undef CTOPK_KERNELS_SLIDE_H

#undef ISA_TARGET
#undef ISA_SLOTS
#undef BASE_NAME
#undef UNROLL
#define UNROLL UNROLL_SHORT
/* Outside a back end a name stands for itself, as it does in the table. */
#undef ISA_NAME
#define ISA_NAME(x) x
