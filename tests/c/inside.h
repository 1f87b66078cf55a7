/* The library, and the test code that must see its private parts. */
#include "ways.h"

struct plan;
static void trace_plan(const struct plan *plan);
static void trace_sort(int64_t method);
static void trace_shortcut(int64_t shortcut);
static void trace_rank_method(int64_t method);
static void trace_rank_turn(int64_t turn);
static void trace_fence_layout(int64_t layout);
#define CTOPK_TRACE(what, value) trace_##what(value)

#include "ctopk.c"

_Thread_local uint64_t ways_taken, turns_taken, rank_ways_taken, query_turns_taken;

#define TAKE(name)                                                                                 \
    case name: ways_taken |= WAY(name); break;
#define TURN(name)                                                                                 \
    case name: turns_taken |= WAY(name); break;

static void trace_sort(int64_t method) {
    switch ((enum sort_method)method) { SORTS(TURN) }
}

#define QUERY_TURN(name)                                                                           \
    case name: query_turns_taken |= WAY(name); break;

static void trace_shortcut(int64_t shortcut) {
    switch ((enum shortcut)shortcut) { SHORTCUTS(TURN) QUERY_TURNS(QUERY_TURN) }
}

#define RANK_WAY(name)                                                                             \
    case name: rank_ways_taken |= WAY(name); break;

static void trace_rank_method(int64_t method) {
    switch ((enum rank_method)method) { RANK_METHODS(RANK_WAY) }
}

static void trace_rank_turn(int64_t turn) {
    switch ((enum rank_turn)turn) { RANK_TURNS(RANK_WAY) }
}

static void trace_fence_layout(int64_t layout) {
    switch ((enum fence_layout)layout) { FENCE_LAYOUTS(RANK_WAY) }
}

size_t list_sampled(ctopk_dtype dtype, size_t n, size_t fractions, size_t *indices) {
    const ctopk_array x = {NULL, dtype, 1, &n, NULL};
    struct inquiry in;
    if (begin_inquiry(&in, &x, 0, fractions, NULL, NULL, 0) != CTOPK_OK) return 0;
    if (read_lanes(&in, &x, &(int){0}, 1, NULL, NULL) != CTOPK_OK) return 0;
    plan_inquiry(&in);
    const size_t sample = in.bins ? in.bin_sample : in.sample;
    for (size_t i = 0; i < sample; i++) indices[i] = sampled_index(i, sampled_part(n, sample));
    return sample;
}

size_t list_bound_sample(size_t n, size_t k, int64_t *rows) {
    if (!n || !k) return 0;
    const size_t step = guess_bound(n, min_size(k, n), false).step;
    list_sample(step, 0, n / step, rows);
    return n / step;
}

bool isa_available(ctopk_isa isa) { return cpu_runs(isa); }

ptrdiff_t stream_distance(const char *maker, uint32_t signature, int uncached) {
    const ptrdiff_t ahead = ahead_of_stream(traits_of_model(maker, signature), uncached);
    return ahead == NEAR_AHEAD ? -ahead : ahead;
}

ctopk_isa default_of_x86(const char *maker, uint32_t signature, int has_avx512) {
    return best_of_x86(traits_of_model(maker, signature) | CPU_AVX2 |
                       (has_avx512 ? CPU_AVX512 : 0));
}

size_t planned_vector_bytes(ctopk_isa isa, int is_median, size_t lanes, size_t n) {
    const size_t shape[] = {lanes, n};
    const ctopk_array x = {NULL, CTOPK_F32, 2, shape, NULL};
    const ctopk_options options = {.size = sizeof options, .isa = isa};
    struct inquiry in;
    if (is_median) {
        if (begin_inquiry(&in, &x, 0, 1, NULL, &options, 0) != CTOPK_OK) return 0;
        if (read_lanes(&in, &x, &(int){1}, 1, NULL, NULL) != CTOPK_OK) return 0;
        plan_inquiry(&in);
    } else {
        if (begin_job(&in.job, &x, &options, 0) != CTOPK_OK) return 0;
        if (read_operands(&in.job, &x, 1, 8, &no_output) != CTOPK_OK) return 0;
        plan_job(&in.job);
    }
    return in.job.plan.in_slots ? in.job.plan.in_slots->vector_bytes : 0;
}

static void trace_slots(const struct plan *plan) {
    if (plan->route == ROUTE_INSERTION) return;
    switch (plan->reading) { READINGS(TAKE) }
    switch (plan->destination) { DESTINATIONS(TAKE) }
    if (plan->tile_layers > 1) ways_taken |= WAY(LAYERS);
    if (plan->kernel == KERNEL_CONTEST) ways_taken |= WAY(CONTEST);
}

static void trace_plan(const struct plan *plan) {
    switch (plan->route) { ROUTES(TAKE) }
    if (plan->workers > 1) ways_taken |= plan->split ? WAY(SPLIT) : WAY(SHARED);
    if (plan->sentinels) ways_taken |= WAY(SENTINELS);
    if (has_slots(plan)) {
        trace_slots(plan);
        return;
    }
    switch (plan->lane.method) { METHODS(TAKE) }
    if (plan->lane.likely.rounds) ways_taken |= WAY(SAMPLED);
    if (plan->lane.heap) ways_taken |= WAY(HEAP);
    if (plan->route == ROUTE_PANEL) return;
    switch (plan->reading) { READINGS(TAKE) }
    if (plan->lane.method != METHOD_SCAN) return;
    switch (plan->lane.filter) { FILTERS(TAKE) }
}
