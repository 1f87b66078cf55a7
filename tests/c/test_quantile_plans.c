/* Each way that the k-th element and quantiles can go is taken by some job. */
#include "quantiles.h"
#include "suites.h"
#include "ways.h"

/* Each method has its regime, and each turn of a search is taken by one of the first few seeds. */
void check_quantile_plans(void) {
    static const struct {
        int way;
        ctopk_dtype dtype;
        size_t outer, n, inner, count;
        pattern pattern;
        bool misleads;
        size_t window, groups;
    } regimes[] = {
        {WAY_RANK_SORTED, CTOPK_F32, 1, 31, 64, 1, BELL, false, 0, 0},
        {WAY_RANK_SORTED, CTOPK_F64, 20, 30, 1, 0, BELL, false, 0, 0},
        {WAY_RANK_SORTED, CTOPK_U8, 1, 300, 32, 1, BELL, false, 0, 0},
        {WAY_RANK_BISECTED, CTOPK_F32, 8, 500, 1, 1, BELL, false, 0, 0},
        {WAY_RANK_LOADED, CTOPK_F32, 1, 1500, 1, 1, BELL, false, 0, 0},
        {WAY_RANK_BRACKETED, CTOPK_F32, 1, 20000, 1, 1, BELL, false, 0, 0},
        {WAY_RANK_COUNTED, CTOPK_F64, 1, 20000, 1, 20, BELL, false, 0, 0},
        {WAY_RANK_STACKED_WINDOWS, CTOPK_F32, 1, 500, 1, 1, BELL, false, 5, 0},
        {WAY_RANK_SLIDING, CTOPK_F32, 1, 1000, 1, 1, BELL, false, 300, 0},
        {WAY_FENCES_TOP, CTOPK_F32, 1, 1500, 1, 1, BELL, false, 0, 0},
        {WAY_FENCES_BRACKET, CTOPK_I64, 1, 20000, 1, 1, RANDOM, false, 0, 0},
        {WAY_FENCES_NARROW_BRACKET, CTOPK_I32, 1, 900000, 1, 1, RANDOM, false, 0, 0},
        {WAY_FENCES_ANY, CTOPK_I64, 1, 50000, 1, 5, RANDOM, false, 0, 0},
        {WAY_RANK_TURN_STACK_IN_PLACE, CTOPK_F32, 1, 31, 64, 0, BELL, false, 0, 0},
        {WAY_RANK_TURN_STACK_BY_ROWS, CTOPK_F64, 1, 17, 8192, 1, BELL, false, 0, 0},
        {WAY_RANK_TURN_FEW_FRAMES, CTOPK_F32, 1, 5, 64, 1, BELL, false, 0, 0},
        {WAY_RANK_TURN_UNMERGED_HALVES, CTOPK_I32, 1, 31, 64, 1, BELL, false, 0, 0},
        {WAY_RANK_TURN_SHARED_SAMPLE, CTOPK_I32, 1, 900000, 1, 5, RANDOM, false, 0, 0},
        {WAY_RANK_TURN_SKIPPED_BLOCKS, CTOPK_I32, 1, 20000, 3, 0, RANDOM, false, 0, 0},
        {WAY_RANK_TURN_SAMPLED_NAN, CTOPK_F32, 1, 20000, 1, 1, EDGES, false, 0, 0},
        {WAY_RANK_TURN_TIED_ENDS, CTOPK_I32, 1, 20000, 1, 1, FEW_VALUES, false, 0, 0},
        {WAY_RANK_TURN_MORE_BRACKETS, CTOPK_I32, 1, 120000, 1, 60, RANDOM, true, 0, 0},
        {WAY_RANK_TURN_SPLIT_RANGE, CTOPK_I64, 1, 20000, 1, 0, RANDOM, true, 0, 0},
        {WAY_RANK_TURN_MISSED, CTOPK_I64, 1, 20000, 1, 1, RANDOM, true, 0, 0},
        {WAY_RANK_TURN_CLOSE_KEYS, CTOPK_I64, 8, 200, 1, 1, BELL, false, 0, 0},
        {WAY_RANK_TURN_TIED_SHORT_KEYS, CTOPK_I64, 8, 200, 1, 1, TWO_SCALES, false, 0, 0},
        {WAY_RANK_TURN_EXACT_BINS, CTOPK_U8, 1, 40000, 1, 20, RANDOM, false, 0, 0},
        {WAY_RANK_TURN_COPIED_COUNTS, CTOPK_I64, 1, 20000, 1, 20, FEW_VALUES, false, 0, 0},
        {WAY_RANK_TURN_COMMON_KEY, CTOPK_I64, 1, 20000, 1, 20, MOSTLY_ONE, false, 0, 0},
        {WAY_RANK_TURN_MORE_BINS, CTOPK_I64, 1, 50000, 1, 128, SKEWED, false, 0, 0},
        {WAY_RANK_TURN_CROWDED_BIN, CTOPK_I64, 1, 30000, 1, 20, RANDOM, true, 0, 0},
        {WAY_RANK_TURN_WINDOW_GAPS, CTOPK_I32, 1, 1000, 1, 1, BELL, false, 300, 0},
        {WAY_RANK_TURN_PARTS_OF_GROUPS, CTOPK_I32, 1, 5000, 1, 1, BELL, false, 0, 3000},
        {WAY_RANK_TURN_STACKED_GROUPS, CTOPK_I32, 1, 2000, 1, 1, BELL, false, 0, 200},
        {WAY_RANK_TURN_BISECTED_GROUPS, CTOPK_I32, 1, 4000, 1, 1, BELL, false, 0, 10},
        {WAY_RANK_TURN_SELECTED_GROUPS, CTOPK_I32, 1, 6000, 1, 1, BELL, false, 0, 1},
    };
#define RANK_WAY_NAME(name) #name,
    static const char *const names[] = {RANK_WAYS(RANK_WAY_NAME)};
    const uint64_t of_vectors = WAY(RANK_SORTED) | WAY(RANK_BISECTED) | WAY(RANK_STACKED_WINDOWS) |
                                WAY(RANK_TURN_STACK_IN_PLACE) | WAY(RANK_TURN_STACK_BY_ROWS) |
                                WAY(RANK_TURN_FEW_FRAMES) | WAY(RANK_TURN_UNMERGED_HALVES) |
                                WAY(RANK_TURN_CLOSE_KEYS) | WAY(RANK_TURN_TIED_SHORT_KEYS) |
                                WAY(RANK_TURN_STACKED_GROUPS) | WAY(RANK_TURN_BISECTED_GROUPS);
    uint64_t listed = 0;
    for (size_t i = 0; i < COUNT(regimes); i++) {
        const uint64_t wanted = (uint64_t)1 << regimes[i].way;
        bool reached = wanted & of_vectors && ctopk_best_isa() == CTOPK_ISA_SCALAR;
        rng r = {i};
        for (size_t tries = 0; !reached; tries++) {
            if (tries == 20) FAIL("%s was not reached", names[regimes[i].way]);
            rank_job j = regimes[i].groups ? rank_job_of_groups(&r, regimes[i].n, regimes[i].groups)
                                           : rank_job_of_shape(&r, regimes[i].outer, regimes[i].n,
                                                               regimes[i].inner);
            j.window.length = regimes[i].window;
            j.job.dtype = regimes[i].dtype;
            j.job.pattern = regimes[i].pattern;
            j.job.input = DENSE;
            j.job.flags = 0;
            j.job.threads = wanted == WAY(RANK_TURN_SHARED_SAMPLE) ? 2 : 0;
            j.job.executor = BACKWARDS_LOOP;
            j.job.with_where = false;
            j.count = regimes[i].count;
            j.misleads = regimes[i].misleads;
            reached = rank_job_run(&j).ways[ctopk_best_isa()] & wanted;
        }
        listed |= wanted;
    }
    CHECK(listed == ((uint64_t)1 << RANK_WAY_COUNT) - 1);
}
