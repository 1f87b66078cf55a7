/* Plans the quantiles of groups: the parts that rows are scattered into, and the limits between the
 * methods for a group's run of keys. */
#ifndef CTOPK_PLAN_GROUP_QUANTILES_H
#define CTOPK_PLAN_GROUP_QUANTILES_H

#include "quantiles.h"
#include "rows.h"

enum {
    /* A part with tags is two streams of writes, and beyond a few those miss the L1 cache. So there
     * are more only where that keeps a part near the size of the L2 cache. */
    LEAST_PART_ROWS = ROW_STEP(8192, 32),
    MOST_PART_ROWS = ROW_STEP(65536, 128),
    FEW_PARTS = ROW_STEP(160, 4),
    MOST_STREAMS = ROW_STEP(1280, 16),
    /* Groups of this size are parts by themselves, since a batch of them would gain nothing. */
    LONE_GROUP_ROWS = ROW_STEP(4096, 64),
    MOST_TAG_BITS = 16,
    RUN_BATCH = 32,          /* runs that fill one sheet; whole vectors of keys */
    STACKED_RUN_BYTES = 256, /* at least a block of bisection, which takes the next longer runs */
    BISECTED_RUN_MOST = 4096,
    SCATTER_WORK = 6, /* cycles for a row */
};

/* Zero if the method is not used. */
struct run_plan {
    size_t most_stacked, most_bisected; /* lengths */
    /* Bisection takes no further runs once it has more keys than are `cached`. */
    size_t cached_keys, bisected_keys;
};

/* For runs of up to n keys. A stack reads past a run's end, within its slack. */
static struct run_plan plan_runs(const struct kernels *kernels, size_t kw, size_t fractions,
                                 size_t n) {
    struct run_plan plan = {0, 0, 0, 0};
    if (!kernels->in_slots) return plan;
    plan.most_stacked = min_size(
        STACKED_RUN_BYTES / kw * min_size(fractions, MOST_PLANNED_FRACTIONS), RECORD_SLACK);
    if (fractions > BISECTED_MOST_FRACTIONS || n <= plan.most_stacked) return plan;
    plan.most_bisected = min_size(n, min_size(most_bisected(kernels), BISECTED_RUN_MOST));
    plan.cached_keys = BISECTED_BYTES / (kw == 8 ? 12u : 4u) / 2;
    plan.bisected_keys =
        min_size(4 * round_up(plan.most_bisected, BISECTED_BLOCK) + plan.cached_keys,
                 round_up(n, BISECTED_BLOCK) + MOST_BISECTED * BISECTED_BLOCK);
    return plan;
}

struct part_plan {
    unsigned part_bits; /* a part has the groups whose numbers differ only in so many */
    unsigned tag_bits;  /* the same, or zero if each group is a stream */
    size_t parts, streams;
};

/* For one group or more. */
static struct part_plan plan_parts(size_t n, size_t groups) {
    const size_t few = min_size(n / LEAST_PART_ROWS + 1, FEW_PARTS);
    const size_t most = min_size(max_size(few, n / MOST_PART_ROWS), MOST_STREAMS);
    const bool has_tags = groups > MOST_STREAMS;
    unsigned bits = has_tags || n / groups < LONE_GROUP_ROWS ? 2 : 0;
    while (bits && bits < MOST_TAG_BITS && (groups - 1) >> bits >= most) bits++;
    const size_t parts = ((groups - 1) >> bits) + 1;
    return (struct part_plan){bits, has_tags ? bits : 0, parts, has_tags ? parts : groups};
}

#endif
