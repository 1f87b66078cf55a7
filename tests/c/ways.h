/* The ways that a call can go: the values of the planner's enums, and its other choices. */
#ifndef WAYS_H
#define WAYS_H

#include <stdbool.h>

#include "ctopk.h"

/* With -Wall, inside.h warns unless these lists, but OTHER_WAYS, name every value of their enums.
 */
#define ROUTES(X)                                                                                  \
    X(ROUTE_LANES)                                                                                 \
    X(ROUTE_PIECES)                                                                                \
    X(ROUTE_PANEL)                                                                                 \
    X(ROUTE_DIRECT) X(ROUTE_NETWORK) X(ROUTE_TOURNAMENT) X(ROUTE_LEADERS) X(ROUTE_INSERTION)
#define READINGS(X) X(READ_IN_PLACE) X(READ_COPY) X(READ_UNZIPPED) X(READ_STAGED)
#define METHODS(X)                                                                                 \
    X(METHOD_ARGMIN)                                                                               \
    X(METHOD_PLAIN) X(METHOD_LOAD) X(METHOD_SIEVE) X(METHOD_BLOCK_MINIMA) X(METHOD_SCAN)
#define FILTERS(X) X(FILTER_MARKED) X(FILTER_FUSED) X(FILTER_COMPRESS)
#define DESTINATIONS(X) X(TO_RANKING) X(TO_ADJACENT_LANES) X(TO_DENSE_LANES)
#define OTHER_WAYS(X) X(LAYERS) X(CONTEST) X(SAMPLED) X(HEAP) X(SENTINELS) X(SHARED) X(SPLIT)
#define WAYS(X) ROUTES(X) READINGS(X) METHODS(X) FILTERS(X) DESTINATIONS(X) OTHER_WAYS(X)

/* And the turns that it takes by what it finds. */
#define SORTS(X)                                                                                   \
    X(SORT_FEW)                                                                                    \
    X(SORT_MONOTONIC)                                                                              \
    X(SORT_TALLY)                                                                                  \
    X(SORT_WORDS)                                                                                  \
    X(SORT_BINNED_WORDS) X(SORT_COUNTING) X(SORT_PAIRS) X(SORT_LUMPY_PAIRS) X(SORT_SPLIT)
/* clang-format off */
#define SHORTCUTS(X)                                                                               \
    X(SHORTCUT_SMALL_CALL) X(SHORTCUT_HIDDEN_LANES) X(SHORTCUT_FETCHED_VALUES) X(SHORTCUT_CONTEST_BET) X(SHORTCUT_HALVED_KEYS)  \
    X(SHORTCUT_CLAMPED_ROWS) X(SHORTCUT_MONOTONIC_ROWS) X(SHORTCUT_BUBBLED_ROWS)                   \
    X(SHORTCUT_UNDECIDED_CUT) X(SHORTCUT_CROWDED_COLUMN) X(SHORTCUT_GANG_BET)                     \
    X(SHORTCUT_TIED_BLOCKS) X(SHORTCUT_TREND) X(SHORTCUT_RUNNERS_UP) X(SHORTCUT_LANES_IN_TURN)         \
    X(SHORTCUT_DOUBT) X(SHORTCUT_PACKING_GIVEN_UP) X(SHORTCUT_LANE_BET) X(SHORTCUT_HALVES_BET)     \
    X(SHORTCUT_FLIPPED_BITS) X(SHORTCUT_SIEVE_FLOOD) X(SHORTCUT_HELD_THRESHOLD) \
    X(SHORTCUT_SAFE_THRESHOLD) X(SHORTCUT_ONE_LIMIT) X(SHORTCUT_CLOSED_POOL) X(SHORTCUT_TRANSPOSED_COPY)                         \
    X(SHORTCUT_BACKWARD_COPY) X(SHORTCUT_DOUBLE_COPY) X(SHORTCUT_REPEATED_COPY)                    \
    X(SHORTCUT_SELECTED_FIRST) X(SHORTCUT_ROUGH_RANK) X(SHORTCUT_SELECTED_WORDS)                   \
    X(SHORTCUT_SQUEEZED_GAP) X(SHORTCUT_BINS_FOR_TIES) X(SHORTCUT_LUMPY) \
    X(SHORTCUT_TIES_IN_ORDER) X(SHORTCUT_WORDS_FROM_PAIRS) X(SHORTCUT_FALLING_RUNS)                \
    X(SHORTCUT_DECODED_VALUES) X(SHORTCUT_KEPT_VALUES) X(SHORTCUT_SHORT_SEGMENTS)                  \
    X(SHORTCUT_EQUAL_SEGMENTS) X(SHORTCUT_COPIED_SEGMENT) X(SHORTCUT_GIANT_SEGMENT)                \
    X(SHORTCUT_GROUP_BUCKETS)                                                                      \
    X(SHORTCUT_LOADED_LOGITS) X(SHORTCUT_MERGED_RUNS) X(SHORTCUT_PARALLEL_SPLIT) \
    X(SHORTCUT_PARALLEL_PAIRS) X(SHORTCUT_SPARE_PAIRS) X(SHORTCUT_SORTED_PARTS) \
    X(SHORTCUT_OVERFLOWED_PART) X(SHORTCUT_PARALLEL_TALLY)
/* clang-format on */
#define TURNS(X) SORTS(X) SHORTCUTS(X)

/* The same for the k-th element and quantiles. */
/* clang-format off */
#define RANK_METHODS(X)                                                                            \
    X(RANK_SORTED) X(RANK_BISECTED) X(RANK_LOADED) X(RANK_BRACKETED) X(RANK_COUNTED)               \
    X(RANK_STACKED_WINDOWS) X(RANK_SLIDING)
#define RANK_TURNS(X)                                                                              \
    X(RANK_TURN_STACK_IN_PLACE) X(RANK_TURN_STACK_BY_ROWS) X(RANK_TURN_SHARED_SAMPLE)              \
    X(RANK_TURN_FEW_FRAMES) X(RANK_TURN_UNMERGED_HALVES)                                           \
    X(RANK_TURN_SKIPPED_BLOCKS) X(RANK_TURN_SAMPLED_NAN) X(RANK_TURN_TIED_ENDS)                    \
    X(RANK_TURN_MORE_BRACKETS) X(RANK_TURN_SPLIT_RANGE) X(RANK_TURN_MISSED)                        \
    X(RANK_TURN_CLOSE_KEYS) X(RANK_TURN_TIED_SHORT_KEYS) X(RANK_TURN_EXACT_BINS)                   \
    X(RANK_TURN_COPIED_COUNTS) X(RANK_TURN_COMMON_KEY) X(RANK_TURN_MORE_BINS)                      \
    X(RANK_TURN_CROWDED_BIN) X(RANK_TURN_WINDOW_GAPS) X(RANK_TURN_PARTS_OF_GROUPS)                 \
    X(RANK_TURN_STACKED_GROUPS) X(RANK_TURN_BISECTED_GROUPS) X(RANK_TURN_SELECTED_GROUPS)
/* clang-format on */
#define FENCE_LAYOUTS(X) X(FENCES_TOP) X(FENCES_BRACKET) X(FENCES_NARROW_BRACKET) X(FENCES_ANY)
#define RANK_WAYS(X) RANK_METHODS(X) FENCE_LAYOUTS(X) RANK_TURNS(X)

/* And the turns of a query. */
#define QUERY_TURNS(X)                                                                             \
    X(SHORTCUT_BOUND)                                                                              \
    X(SHORTCUT_SURE_BOUND)                                                                         \
    X(SHORTCUT_DENSE_TIES)                                                                         \
    X(SHORTCUT_LONG_RUNS)                                                                          \
    X(SHORTCUT_GROUP_HEAPS)                                                                        \
    X(SHORTCUT_RUNS_OF_A_GROUP)                                                                    \
    X(SHORTCUT_TIES_SET_ASIDE)                                                                     \
    X(SHORTCUT_HEAPS_GIVEN_UP)                                                                     \
    X(SHORTCUT_SHARED_QUERY) X(SHORTCUT_PROBED_IDS) X(SHORTCUT_PROBED_VIEWS) X(SHORTCUT_VIEW_MEMO)

#define WAY_NUMBER(name) WAY_##name,
enum { WAYS(WAY_NUMBER) WAY_COUNT };
enum { TURNS(WAY_NUMBER) TURN_COUNT };
enum { RANK_WAYS(WAY_NUMBER) RANK_WAY_COUNT };
enum { QUERY_TURNS(WAY_NUMBER) QUERY_TURN_COUNT };
_Static_assert(WAY_COUNT < 64 && TURN_COUNT < 64 && RANK_WAY_COUNT < 64, "each has a bit");
#define WAY(name) ((uint64_t)1 << WAY_##name)

/* The library adds those that it takes on this thread. */
extern _Thread_local uint64_t ways_taken, turns_taken, rank_ways_taken, query_turns_taken;

/* Whether this build and CPU have the back end. */
bool isa_available(ctopk_isa isa);
/* Lists the elements of a lane that its first sample for so many fractions reads, and returns how
 * many.
 */
size_t list_sampled(ctopk_dtype dtype, size_t n, size_t fractions, size_t *indices);
/* The same for the sample from which a query for k of n rows guesses its bound. */
size_t list_bound_sample(size_t n, size_t k, int64_t *rows);
/* How far ahead a CPU of this maker and signature prefetches a stream; negative for the L1 cache.
 */
ptrdiff_t stream_distance(const char *maker, uint32_t signature, int uncached);
ctopk_isa default_of_x86(const char *maker, uint32_t signature, int has_avx512);
/* The vectors that are planned for the best 8, or the medians, of some rows of floats. */
size_t planned_vector_bytes(ctopk_isa isa, int is_median, size_t lanes, size_t n);

#endif
