/* Plans the insertion of packed words: when it wins, and its sizes. */
#ifndef CTOPK_PLAN_INSERTION_H
#define CTOPK_PLAN_INSERTION_H

#include "../job/job.h"

enum {
    /* The standings' keys, and as many indices, stay in the L1 cache. */
    STANDINGS_BYTES = 12288,
    /* So do staged keys, for up to this many lanes and rows. */
    STAGED_SIDE = 256,
    /* Rows that are read at once from the array. Each is a stream to prefetch, and at a stride that
     * is a power of two all share one set of the cache. But a call of the kernel should have
     * ADJACENT_ELEMENTS to do. */
    ADJACENT_ROWS = 8,
    ADJACENT_ELEMENTS = 2048,
    /* The network wins for any k up to this length. Leaders pay once a lane is longer than that by
     * this many times k: in a shorter one, too many blocks are read again. */
    NETWORK_ANY_K_N = 112,
    LEADERS_FRACTION = 18,
};

/* The longest lanes for which insertion wins: [strided][narrow or 4 bytes][k up to 1, 2, 4, 8, 16,
 * 32]. Contiguous lanes mostly stop at STAGED_SIDE, past which they are no longer staged whole.
 * Four-byte keys have no kernel for k = 1. */
static const uint16_t insertion_limits[2][2][6] = {
    {{0, 0, 208, 256, 256, 384}, {0, 0, 256, 256, 256, 0}},
    {{2048, 400, 400, 512, 700, 1200}, {0, 640, 512, 400, 400, 400}},
};

FORCE_INLINE bool repays_leaders(size_t n, size_t k) {
    return n > LEADERS_FRACTION * k + NETWORK_ANY_K_N;
}

static bool suits_insertion(const struct job *job, bool strided) {
    const size_t n = job->whole.n, k = job->whole.k, w = job->order.width;
    if (w == 8 || k > INSERT_MAX_K) return false;
    const bool sorts = !strided && k >= REGISTER_ROWS && k == n;
    const bool leaves_to_leaders = strided && w == 4 && k > REGISTER_ROWS && repays_leaders(n, k);
    return !sorts && !leaves_to_leaders && n <= insertion_limits[strided][w / 4][bit_length(k - 1)];
}

static void plan_insertion(struct job *job, bool strided) {
    struct plan *plan = &job->plan;
    const size_t n = job->whole.n, k = job->whole.k, w = job->order.width;
    const bool in_place = w == 4 && job->dims[plan->tile_dim].step[SOURCE] == 4 && !is_masked(job);
    /* Contiguous lanes are staged whole if they fit; any tile must hold k rows. */
    const size_t rows = round_up(strided ? k : min_size(n, STAGED_SIDE), KEY_SLOTS);
    plan->batch = plan->tile_lanes =
        in_place ? round_up(STANDINGS_BYTES / (k * w), plan->gang)
                 : min_size(STAGE / rows / plan->gang * plan->gang, strided ? STAGE : STAGED_SIDE);
}

/* The kernel takes rows by the eight. */
static size_t plan_adjacent_rows(const struct tile *tile) {
    return round_up(max_size(max_size(tile->k, ADJACENT_ROWS), ADJACENT_ELEMENTS / tile->lanes), 8);
}

#endif
