/* Plans the routes that give each lane a slot: which of them wins, and its sizes. */
#ifndef CTOPK_PLAN_SLOTS_H
#define CTOPK_PLAN_SLOTS_H

#include "../job/walk.h"
#include "insertion.h"
#include "lane.h"
#include "threads.h"

/* The crossovers were measured on AVX2, with the `sweep` benchmark. */
enum {
    /* The direct route takes half a gang of lanes up to this product of n and k. */
    HALF_GANG_STEPS = 512,
    /* Its fifth place spills registers, so packing wins on longer lanes. */
    FIFTH_PLACE_N = 24,
    /* A tournament's two rounds pay from this size on, if the lane is so many times k that they
     * leave out most of it. Its at most MOST_BLOCKS blocks should be twice k. */
    TOURNAMENT_LEAST_BYTES = 448,
    TOURNAMENT_FRACTION = 13,
    TOURNAMENT_MAX_K = MOST_BLOCKS / 2,
    TOURNAMENT_BALANCE = 21, /* see plan_tournament_block() */
    /* For k = 1, longer lanes repay argmin, which takes one at a time and so reads one stream. */
    SEARCHED_MOST_N = 768,
    DOUBLES_SEARCHED_MOST_N = 1536,
    WIDE_SEARCHED_MOST_N = 320,    /* for 8-byte integers */
    UNCACHED_SEARCHED_BYTES = 640, /* from beyond the cache, little else matters */
    /* In a lane longer than this a panel's sample costs little, and its scan has half the work that
     * finding leaders has. */
    LEADERS_MOST_BYTES = 48 << 10,
    LEADERS_BALANCE = 4,       /* see plan_leader_block() */
    LEADERS_MOST_BLOCKS = 256, /* so that a gang's leaders are ranked in the L1 cache */
    /* A tile should read a page of each row, which the hardware prefetches, or at least most of
     * one. That matters more than the cache: leaders are written once and read once, so they may be
     * somewhat more than the L2 cache holds. */
    PANEL_ROW_BYTES = 4096,
    LEADERS_LEAST_ROW_BYTES = 3072,
    LEADERS_BYTES = 1536 << 10,
    /* The network takes what is too short for a tournament or for leaders. Beyond their k, and for
     * narrow elements, it is up against a threshold, which pays from this multiple of k. */
    THRESHOLD_FRACTION = 6,
    /* Tiles that share their cache lines with the next should leave them in the L1 cache, but must
     * have some gangs of lanes to be worth starting. */
    SHARED_TILE_BYTES = 28 << 10,
    SHARED_TILE_GANGS = 4,
};

/* A tournament's blocks grow with the lane, until METHOD_BLOCK_MINIMA has less to read again. These
 * are the most bytes for a k up to 8, 16 and 32. */
static const uint16_t tournament_bytes[3] = {32768, 16384, 6144};

/* The longest lanes for the direct route: [strided][narrow, 4 or 8 bytes][k - 1]. Each of its
 * places takes five steps for an element, where a packed one takes two. */
static const uint8_t direct_limits[2][3][DIRECT_MAX_K] = {
    {{64, 192, 16, 12}, {72, 112, 24, 20}, {56, 56, 24, 12}},
    {{32, 12, 12, 12}, {64, 48, 36, 36}, {64, 64, 64, 64}},
};

/* And for the network: [strided][narrow, 4 or 8 bytes]. Its rows should stay in the L1 cache, and
 * longer lanes leave a word too few bits for the key, of which a double's exponent takes many. */
static const uint16_t network_limits[2][3] = {{1024, 1280, 576}, {1024, 2048, 768}};

static bool suits_tournament(const struct job *job) {
    const size_t n = job->whole.n, k = job->whole.k, w = job->order.width;
    const size_t searched = is_uncached(job)      ? UNCACHED_SEARCHED_BYTES / w
                            : w == 4              ? SEARCHED_MOST_N
                            : job->order.is_float ? DOUBLES_SEARCHED_MOST_N
                                                  : WIDE_SEARCHED_MOST_N;
    if (k == 1) return n >= ARGMIN_LEAST_N && n <= searched;
    return k <= TOURNAMENT_MAX_K &&
           n >= max_size(TOURNAMENT_LEAST_BYTES / w, TOURNAMENT_FRACTION * k) &&
           n <= tournament_bytes[bit_length((k - 1) / REGISTER_ROWS)] / w;
}

/* Of b blocks, about k^2 / 2b are read again, at n / b elements each. The sum of that and of
 * ranking them is least where b grows as the cube root of k^2 n. */
NO_INLINE size_t plan_leader_block(size_t n, size_t k) {
    const size_t best = root_of((double)LEADERS_BALANCE * (double)(k * k * n), 3);
    const size_t blocks = k == 1 ? 1 : min_size(best, LEADERS_MOST_BLOCKS);
    return min_size(round_up(divide_up(n, blocks), FOLDED_ROWS), n / k);
}

/* The most lanes whose leaders a tile has room for. */
static size_t lanes_with_leaders(size_t w, size_t n, size_t k) {
    const size_t bytes = divide_up(n, plan_leader_block(n, k)) * LEADER_FIELDS * w;
    return min_size(LEADERS_BYTES / bytes, PANEL_ROW_BYTES / w);
}

/* A tile that cuts the rows short would lose more in reading them than it gains. */
static bool suits_leaders(size_t w, size_t lanes, size_t n, size_t k) {
    return k <= LEADERS_MAX_K && n <= LEADERS_MOST_BYTES / w &&
           (k <= DIRECT_MAX_K || repays_leaders(n, k)) &&
           lanes_with_leaders(w, n, k) >= min_size(lanes, LEADERS_LEAST_ROW_BYTES / w);
}

static bool suits_network(size_t w, bool strided, size_t n, size_t k) {
    if (k == 1 || n > network_limits[strided][w / 4]) return false;
    if (IS_NARROW(w)) return n <= THRESHOLD_FRACTION * k;
    const size_t fraction = strided                 ? LEADERS_FRACTION
                            : k <= TOURNAMENT_MAX_K ? TOURNAMENT_FRACTION
                                                    : THRESHOLD_FRACTION;
    return n <= fraction * k + NETWORK_ANY_K_N;
}

/* Too few lanes for a gang may yet fill a vector of 8-byte slots, which is all that the direct
 * route needs. Their rows are short, so reading them is one stream, however many there are. */
static bool suits_half_gang(const struct job *job, size_t lanes) {
    const size_t k = job->whole.k;
    return job->order.width == 8 && lanes * 8 >= job->kernels->vector_bytes && k <= DIRECT_MAX_K &&
           job->whole.n <= HALF_GANG_STEPS / k;
}

static bool suits_fifth_place(const struct job *job) {
    return job->whole.k == ADJACENT_MAX_K && job->whole.n <= FIFTH_PLACE_N &&
           job->order.width == 4 && job->dims[job->plan.tile_dim].step[SOURCE] == 4 &&
           !is_masked(job);
}

/* Are the lanes of a tile closer to each other than their own elements are? */
static bool is_strided(const struct job *job) {
    const ptrdiff_t across = job->dims[job->plan.tile_dim].step[SOURCE];
    return across && magnitude(across) < magnitude(job->whole.view[SOURCE].along);
}

/* The first of these routes that suits, or else ROUTE_LANES. */
static enum route plan_slot_route(const struct job *job, bool strided) {
    const size_t n = job->whole.n, k = job->whole.k, w = job->order.width;
    const size_t lanes = job->dims[job->plan.tile_dim].size;
    if (!has_vectors(job) || job->options.kind != CTOPK_KIND_AUTO) return ROUTE_LANES;
    if (lanes < gang_lanes(job)) return suits_half_gang(job, lanes) ? ROUTE_DIRECT : ROUTE_LANES;
    if (k <= DIRECT_MAX_K && n <= direct_limits[strided][w / 4][k - 1]) return ROUTE_DIRECT;
    if (strided && suits_fifth_place(job)) return ROUTE_DIRECT;
    if (!IS_NARROW(w) && !strided && suits_tournament(job)) return ROUTE_TOURNAMENT;
    if (suits_insertion(job, strided)) return ROUTE_INSERTION;
    if (!IS_NARROW(w) && strided && suits_leaders(w, lanes, n, k)) return ROUTE_LEADERS;
    return suits_network(w, strided, n, k) ? ROUTE_NETWORK : ROUTE_LANES;
}

/* A block costs the first round about as much as TOURNAMENT_BALANCE / 10 elements cost the second,
 * so the sum is least where the n / block of the one and the k * block of the other weigh alike. */
static size_t plan_tournament_block(size_t slots, size_t n, size_t k) {
    if (k == 1) return ARGMIN_LEAST_N;
    const size_t best = root_of((double)TOURNAMENT_BALANCE * (double)n / 10 / (double)k, 2);
    return max_size((best + slots / 2) / slots * slots, round_up(n / (MOST_BLOCKS + 1) + 1, slots));
}

/* Can the route's kernel write the outputs itself? The scratch does not depend on it. */
static enum destination plan_destination(const struct job *job, const struct dim *dim) {
    const struct view *values = &job->whole.view[VALUES], *indices = &job->whole.view[INDICES];
    const ptrdiff_t w = (ptrdiff_t)job->order.width, k = (ptrdiff_t)job->whole.k;
    const enum route route = job->plan.route;
    const bool has_its_outputs = route == ROUTE_NETWORK ? !values->at : values->at && !IS_NARROW(w);
    if (job->whole.start || job->whole.held || !indices->at || !has_its_outputs ||
        route == ROUTE_LEADERS || route == ROUTE_INSERTION)
        return TO_RANKING;
    if (dim->step[INDICES] == 8 && (!values->at || dim->step[VALUES] == w))
        return route != ROUTE_TOURNAMENT ? TO_ADJACENT_LANES : k == 1 ? TO_DENSE_LANES : TO_RANKING;
    const bool dense = indices->along == 8 && dim->step[INDICES] == k * 8 &&
                       (!values->at || (values->along == w && dim->step[VALUES] == k * w));
    const bool interleaves = route == ROUTE_NETWORK ? (size_t)k >= job->plan.gang
                                                    : route != ROUTE_DIRECT || k <= DIRECT_MAX_K;
    return dense && interleaves ? TO_DENSE_LANES : TO_RANKING;
}

/* Insertion leaves its doubts to whichever exact kernel takes that k. */
static enum slot_kernel plan_slot_kernel(enum route route, size_t k) {
    if (route == ROUTE_TOURNAMENT) return KERNEL_TOURNAMENT;
    const bool is_direct = route == ROUTE_DIRECT || (route == ROUTE_INSERTION && k <= DIRECT_MAX_K);
    return is_direct ? KERNEL_DIRECT : KERNEL_NETWORK;
}

/* Can the kernel read the elements where they lie? Narrow ones are staged as keys anyway. */
static bool reads_in_place(const struct job *job, const struct dim *dim, enum route route) {
    const ptrdiff_t w = (ptrdiff_t)job->order.width;
    const bool adjacent = dim->step[SOURCE] == w, contiguous = job->whole.view[SOURCE].along == w;
    if (is_masked(job)) return false;
    if (IS_NARROW(w)) return true;
    if (route == ROUTE_LEADERS) return adjacent;
    switch (plan_slot_kernel(route, job->whole.k)) {
    case KERNEL_CONTEST:
    case KERNEL_DIRECT: return adjacent || (contiguous && job->whole.n >= TRANSPOSED_ROWS);
    case KERNEL_TOURNAMENT: return contiguous;
    case KERNEL_NETWORK: break; /* it gathers from any layout */
    }
    return true;
}

static void plan_leaders(struct job *job, size_t lanes) {
    struct plan *plan = &job->plan;
    const size_t n = job->whole.n, w = job->order.width;
    plan->block = plan_leader_block(n, job->whole.k);
    const size_t most = lanes_with_leaders(w, n, job->whole.k);
    plan->tile_lanes = round_up(divide_up(lanes, divide_up(lanes, most)), CACHE_LINE / 4);
    plan->batch = plan->tile_lanes;
    plan->tile_rows = FOLDED_ROWS * max_size(ADJACENT_ELEMENTS / FOLDED_ROWS / plan->tile_lanes, 1);
}

/* For the routes that take all of a lane at once. */
static void plan_batches(struct job *job, bool strided) {
    struct plan *plan = &job->plan;
    const size_t n = job->whole.n, k = job->whole.k, w = job->order.width;
    /* Of adjacent lanes, a batch should use whole cache lines. */
    const size_t least = strided ? min_size(CACHE_LINE / w, BASE_VECTOR_BYTES) : 1;
    if (plan->route == ROUTE_TOURNAMENT)
        plan->block = plan_tournament_block(job->kernels->vector_bytes / w, n, k);
    plan->tile_rows = n;
    /* What is staged, or read again for its values, should stay in the L1 cache. */
    plan->batch = round_up(max_size(STAGE / n, least), plan->gang);
    plan->tile_lanes =
        round_up((size_t)((double)TILE_WORK / lane_work(job, n, k)) + 1, plan->batch);
}

static const struct slot_kernels *plan_vectors(const struct job *job, size_t lanes) {
    return slots_for(job->kernels, 4, job->plan.route == ROUTE_TOURNAMENT ? 0 : lanes);
}

/* The mending of results for a mask or NaN knows of one layer only. */
FORCE_INLINE bool may_have_layers(const struct job *job) {
    return !job->mask.where && !job->mask.exclude_offsets && !job->omits_nan;
}

/* With an inner size of 2, copying one lane at a time would read everything twice. */
static bool suits_unzipping(const struct job *job, const struct dim *dim) {
    const ptrdiff_t w = (ptrdiff_t)job->order.width, along = job->whole.view[SOURCE].along;
    const enum route route = job->plan.route;
    return (route == ROUTE_DIRECT || route == ROUTE_TOURNAMENT) && !IS_NARROW(w) &&
           job->dims->size == 2 && job->dims->step[SOURCE] == w && along == 2 * w &&
           dim->step[SOURCE] == along * (ptrdiff_t)job->whole.n &&
           job->whole.n >= TRANSPOSED_ROWS && may_have_layers(job);
}

/* Fills in what goes with a route that has slots, and the shape of its tiles. */
static void plan_slots(struct job *job, bool strided) {
    struct plan *plan = &job->plan;
    const struct dim *dim = &job->dims[plan->tile_dim];
    plan->in_slots = plan_vectors(job, dim->size);
    plan->gang = max_size(plan->in_slots->vector_bytes / 4, KEY_SLOTS);
    plan->least_lanes = min_size(plan->in_slots->vector_bytes / 4, dim->size);
    plan->kernel = plan_slot_kernel(plan->route, job->whole.k);
    plan->destination = plan_destination(job, dim);
    plan->reading = reads_in_place(job, dim, plan->route) ? READ_IN_PLACE : READ_COPY;
    if (plan->route == ROUTE_INSERTION)
        plan_insertion(job, strided);
    else if (plan->route == ROUTE_LEADERS)
        plan_leaders(job, dim->size);
    else
        plan_batches(job, strided);
    if (suits_unzipping(job, dim)) {
        plan->reading = READ_UNZIPPED;
        plan->destination = TO_RANKING;
        plan->tile_layers = 2;
        plan->least_lanes = divide_up(plan->least_lanes, 2);
    } else if (plan->tile_dim) {
        const size_t bytes = magnitude(dim->step[SOURCE]) + magnitude(dim->step[VALUES]) +
                             magnitude(dim->step[INDICES]);
        const size_t gangs =
            max_size(SHARED_TILE_BYTES / (bytes + 1) / plan->gang, SHARED_TILE_GANGS);
        plan->tile_lanes = min_size(plan->tile_lanes, gangs * plan->gang);
    }
}

/* Few adjacent lanes make a tile that is mostly overhead, so it takes in several layers of them.
 * Returns whether this suits. */
static bool plan_layers(struct job *job) {
    struct plan *plan = &job->plan;
    const size_t lanes = job->dims->size, elements = multiply_sizes(lanes, job->whole.n);
    if (job->ndim == 1 || elements > STAGE / 2 || IS_NARROW(job->order.width) ||
        job->dims->step[INDICES] != 8 || !may_have_layers(job) ||
        plan_slot_route(job, true) != ROUTE_DIRECT || !reads_in_place(job, job->dims, ROUTE_DIRECT))
        return false;
    plan->route = ROUTE_DIRECT;
    plan_slots(job, true);
    plan->batch = plan->tile_lanes = lanes;
    plan->tile_layers = TILE_WORK / INSERTION_WORK / elements;
    return true;
}

/* As the kernel needs it, or else as the elements lie. Those that lie neither way are gathered,
 * which may as well make rows. */
static enum order_of_runs plan_staging_order(const struct job *job, const struct tile *tile) {
    const size_t w = job->order.width;
    if (job->plan.route == ROUTE_TOURNAMENT) return BY_LANE;
    const bool gathered = !IS_NARROW(w) && magnitude(tile->view[SOURCE].along) > 2 * w;
    const bool needs_rows = job->plan.route == ROUTE_LEADERS || tile->n < TRANSPOSED_ROWS;
    return needs_rows || gathered ? BY_ROW : natural_order(tile);
}

/* The network can write a ranking either way, so it follows the outputs. */
static bool plan_ranks_by_lane(const struct plan *plan, const struct tile *tile) {
    const struct view *output = main_output(tile);
    if (plan->route != ROUTE_NETWORK) return plan->route == ROUTE_TOURNAMENT;
    return tile->k >= plan->gang && magnitude(output->along) <= magnitude(output->across);
}

/* Its lanes must reach the kernel side by side. */
static bool suits_contest(const struct job *job, const struct tile *tile) {
    const struct plan *plan = &job->plan;
    return plan->route == ROUTE_DIRECT && tile->k == 1 && plan->tile_layers == 1 &&
           tile->lanes >= CONTEST_VECTORS * plan->least_lanes && plan->staging == BY_ROW &&
           (plan->reading == READ_COPY || IS_NARROW(job->order.width) ||
            is_adjacent(&tile->view[SOURCE], job->order.width));
}

/* Plans how elements get to the kernel and results from it, once the tiles are settled. */
static void plan_slot_staging(struct job *job) {
    struct plan *plan = &job->plan;
    const size_t n = job->whole.n;
    struct tile tile;
    seek_tile(job, 0, &tile);
    plan->staging = plan_staging_order(job, &tile);
    plan->ranks_by_lane = plan_ranks_by_lane(plan, &tile);
    if (suits_contest(job, &tile)) plan->kernel = KERNEL_CONTEST;
    if (plan->route == ROUTE_INSERTION) plan->adjacent_rows = plan_adjacent_rows(&tile);
    plan->batch = min_size(plan->batch, plan->tile_lanes * joined_layers(plan));
    plan->sentinels = is_masked(job);
    job->sorted |= plan->sentinels;
    plan->stage_length = (plan->batch + plan->gang) * plan->tile_rows;
    if (plan->route == ROUTE_INSERTION)
        plan->stage_length = max_size(plan->stage_length, plan->gang * n);
    else if (plan->reading == READ_IN_PLACE && !IS_NARROW(job->order.width))
        plan->stage_length = 0;
}

#endif
