/* The planner's constants, each with its reason. Nothing in the planner changes
 * a result. Costs are rough cycles; the crossovers were measured on AVX2 with the
 * `sweep`, `kinds` and `threads` benchmarks. */
#ifndef CTOPK_PLAN_TUNING_H
#define CTOPK_PLAN_TUNING_H

#include "../core/slots.h"

/* These two are macros so that a test build can lower them, and reach rare paths with small inputs.
 */
#ifndef CTOPK_PIECE_LENGTH
#define CTOPK_PIECE_LENGTH 0x80000000u /* a longer lane goes in pieces, for 32-bit indices */
#endif
#ifndef CTOPK_THREAD_WORK
#define CTOPK_THREAD_WORK 400000 /* cycles that repay starting and joining a thread */
#endif

/* Loading every element, against filtering by a threshold. */
enum {
    /* Up to this length, finding a threshold costs more than it saves. */
    SHORT_LANE = 48,
    /* Nor does one pay once k is a third of n. */
    LOAD_FRACTION = 3,
    /* Except up to a half of a lane this long, whose records would not stay in the cache. That is
     * for unsorted results only: a sort of all the records can use any order that they have. */
    HALVED_LEAST_N = 1 << 21,
    /* In a panel it stops paying sooner, as survivors go to their lanes one by one. */
    PANEL_LOAD_FRACTION = 14,
    /* But longer lanes cannot be loaded a cache line's worth at a time, and still fit POOL_BYTES.
     */
    PANEL_LOADED_MOST_N = 8192,
    /* A lane that is sorted whole anyway is loaded from a fifth, unless k is small
     * enough for its survivors to be ranked by counting. */
    SORTED_LOAD_FRACTION = 5,
    COUNTED_K = 20,
};

/* Thresholds. */
enum {
    /* The sieve needs the lane and its copy in the L1 cache, and its subsets to be few. */
    SIEVE_BYTES = 12288,
    SIEVE_MAX_K = 256,
    /* A survey pays if it leaves most blocks unread: it needs this many for each of k, and
     * more for 8-byte keys, whose minima are slow. A shorter lane is better off in
     * the sieve, and in a longer one a sample costs next to nothing. */
    BLOCKS_PER_RESULT = 3,
    WIDE_BLOCKS_PER_RESULT = 8,
    BY_BLOCKS_LEAST_N = 1800,
    BY_BLOCKS_MOST_BYTES = 1 << 17,
    /* Other lanes this short are read twice, for a threshold that cannot miss: a
     * sample of them would be too small to be tight. */
    READ_TWICE_BYTES = 4096,
    READ_TWICE_MAX_K = 16,
    /* The j-th best of 4j subset minima lets 15% more through than the j-th best
     * element would; of 3j, 22%; of 2j, 39%, which for a small j is only a few. */
    SAMPLE_SUBSETS = 4,
    FULL_SUBSETS = 3,
    FEW_SUBSETS = 2,
    /* What a needless survivor costs, against sampling 8 bytes. */
    LANE_SURVIVOR_COST = 8,
    PANEL_SURVIVOR_COST = 40,
    /* A sample reads runs of a cache line for a panel, and for a lane of this many elements or a
       vector. */
    SAMPLE_RUN = 16,
    /* Nor is a short lane read twice for a k above this part of it: too many would pass. */
    READ_TWICE_FRACTION = 16,
    /* The minima of a panel's safe threshold need scratch of their own, so only a small k has one.
     */
    PANEL_SAFE_MAX_K = 128,
    /* A threshold may be a quarter looser than asked if that saves a round of partitioning; for a
     * large rank, where the survivors cost more than the round, by 24 and 3%. */
    ROUGH_FRACTION = 4,
    ROUGH_LEAST = 24,
    ROUGH_LARGE_FRACTION = 32,
    /* Tenths of a standard deviation of safety in a sampled threshold: about one
     * lane in 500 is redone. One miss redoes a whole panel, so it has more. */
    LANE_MARGIN = 26,
    PANEL_MARGIN = 40,
    /* Room in a pool, beyond 2k, for a loose threshold's survivors. It grows with
     * the lane up to a limit, since a flood of ties fills it before it is stopped. */
    ROOM_LEAST = 32,
    ROOM_FRACTION = 32,
    ROOM_MOST = 512,
    PANEL_ROOM_MOST = 64, /* it has hundreds of pools */
    /* A heap tightens the threshold after every batch, which beats cutting a pool
     * when k is tiny and the sample is a small part of the lane. */
    HEAP_MAX_K = 4,
    HEAP_LEAST_N = 16384,
    /* From this share of a lane on, enough strips have a survivor for all to be listed. And from
     * that one, most have more than are listed quickly. */
    FUSED_FRACTION = 400,
    COMPRESS_FRACTION = 22,
    /* Lanes of this many bytes in all are taken to come from beyond the cache. */
    UNCACHED_BYTES = 16 << 20,
    /* The search for k = 1 cannot be cancelled, and on a longer lane a scan is as fast. */
    ARGMIN_MOST_N = 1 << 22,
    /* Without vectors, inserting each better element beats finding a threshold first up to this
     * length.
     */
    PLAIN_MOST_N = 16384,
};

/* Up to 32 subsets are ranked by counting, 8 at a time, so a small k takes the fewest eights
 * that give it about two each: the greatest k for 8, 16 and 32 subsets. A survey's needless
 * survivors each cost a block, so it moves up sooner. */
static const uint8_t sieve_subset_limits[3] = {4, 10, COUNTED_K},
                     block_subset_limits[3] = {4, 8, 14};

/* The cycles for a lane, which decide tiles and threads. */
enum {
    /* A scan is limited by memory, or for narrow elements by about 3 bytes' worth of arithmetic. */
    SCAN_BYTES_PER_CYCLE = 20,
    SCAN_LEAST_WIDTH = 3,
    /* Each result costs this, and half a cycle for each doubling of k to sort it. */
    RESULT_WORK = 4,
    /* Finding a threshold and calling the kernels; a very short lane takes insertion, at 2 an
     * element.
     */
    LANE_WORK = 200,
    INSERTION_WORK = 2,
};

/* Tiles and memory. */
enum {
    /* How far to prefetch. It must cover the memory's latency at full speed, and
     * for short lanes reach the next ones before their first pass does. */
    READ_AHEAD = 16384,
    GANG_AHEAD = 4096, /* or two gangs of lanes, since one is all read before it is worked on */
    /* Up to this size, a lane and the next fit an L2 cache of 1 MiB with their scratch. */
    NEXT_LANE_BYTES = 448 << 10,
    /* The hardware's own prefetcher stops at each page, which costs a Skylake server a third of its
     * speed. But a lone lane of up to this size may well be in the L2 cache already. */
    STREAM_AHEAD = 8192,
    CACHED_LANE_BYTES = 1 << 20,
    JOINED_LANE_BYTES = 2048, /* shorter lanes interrupt a stream too often for the hardware */
    SAMPLE_AHEAD = 256,       /* runs: more would push the first out again */
    /* Strips that a scan marks at once. An overflow wastes those beyond it, so a
     * scan starts small, and again after each. */
    FIRST_STRIPS = 16,
    /* The records of all lanes in a tile should stay in the L2 cache. Pools may be
     * larger by a factor, as their room beyond 2k is seldom touched. */
    POOL_BYTES = 1 << 20,
    UNTOUCHED_FACTOR = 2,
    /* A panel reads this much of each row, a page, which the hardware prefetches; less
     * if it loads them all, as each lane is then a stream of writes. With fewer
     * than PANEL_LEAST_LANES it gains nothing over taking lanes singly. */
    PANEL_ROW_BYTES = 4096,
    PANEL_MOST_LANES = 1024,
    PANEL_LOADED_LANES = 64,
    PANEL_LEAST_LANES = 4,
    /* A lane that is not contiguous is copied whole up to this size, as the copy stays in the L2
       cache. */
    COPY_BYTES = 1 << 17,
    /* So should the mask that is made of a panel's excluded indices, or nearly. */
    EXCLUDED_PANEL_BYTES = 2 << 20,
    /* With fewer adjacent lanes than this, a tile of fewer elements than that is mostly overhead.
     */
    NARROW_DIM = 16,
    SMALL_TILE = 160,
    /* Short lanes take each step in batches that fit the L1 cache: one lane's
     * steps wait for each other, but those of several overlap. Lanes whose
     * outputs interleave are batched at any length, to write whole cache lines. */
    BATCH_LANES = 16,
    BATCH_BYTES = 8192,
};

/* Insertion. */
enum {
    /* The standings' keys, and as many indices, stay in the L1 cache. */
    STANDINGS_BYTES = 12288,
    /* So do staged keys, for up to this many lanes and rows. */
    STAGED_SIDE = 256,
    /* Rows read at once from the array. Each is a stream to prefetch, and at a
     * power-of-two stride all share one set of the cache; but a call should have
     * ADJACENT_ELEMENTS to do. */
    ADJACENT_ROWS = 8,
    ADJACENT_ELEMENTS = 2048,
    /* Tiles that share their cache lines with the next should leave them in the L1 cache, but must
     * have some vectors of lanes to be worth starting. */
    SHARED_TILE_BYTES = 28 << 10,
    SHARED_TILE_VECTORS = 4,
    /* Confirming a vector of lanes is about this many times as fast as doing it again. */
    CONFIRM_GAIN = 6,
    /* With fewer places, packing and confirming cost more than not packing at all. */
    CONFIRM_LEAST_K = 3,
    /* Doing a vector of lanes again costs about this many times what packing saves on it.
     * A few doubts early on prove nothing. */
    DOUBT_COST = 3,
    DOUBT_SLACK = 8,
    /* A trial shows whether doubts rule packing out. It must be a small part of the job. */
    TRIAL_LANES = 16,
    LANES_PER_TRIAL = 8,
};

/* The longest lanes for which it wins: [strided][narrow or 4 bytes][k up to 1, 2, 4, 8, 16, 32].
 * Contiguous lanes mostly stop at STAGED_SIDE, past which they are no longer staged whole.
 * Four-byte keys have no kernel for k = 1. */
static const uint16_t insertion_limits[2][2][6] = {
    {{0, 0, 208, 256, 256, 384}, {0, 0, 256, 256, 256, 0}},
    {{2048, 400, 400, 512, 700, 1200}, {0, 640, 512, 400, 400, 400}},
};

/* The other routes that give each lane a slot. */
enum {
    /* If the keys do not pack, the direct route takes strided lanes up to this size. */
    UNPACKED_DIRECT_BYTES = 512,
    /* And half a gang of lanes, up to this product of n and k. */
    HALF_GANG_STEPS = 512,
    /* A tournament's two rounds pay from this size on, if they leave out most of the lane. */
    TOURNAMENT_LEAST_BYTES = 448,
    TOURNAMENT_FRACTION = 13,
    TOURNAMENT_MAX_K = 32,
    TOURNAMENT_BALANCE = 21,
    /* For k = 1, longer lanes repay taking one at a time, which reads one stream. */
    SEARCHED_MOST_N = 768,
    DOUBLES_SEARCHED_MOST_N = 1536,
    WIDE_SEARCHED_MOST_N = 320,    /* for 8-byte integers */
    UNCACHED_SEARCHED_BYTES = 640, /* from beyond the cache, little else matters */
    /* Leaders pay once a lane is this many times k, or too many blocks are read again. In a longer
     * lane than that, a panel's sample costs little, and its scan has half the work. */
    LEADERS_FRACTION = 18,
    LEADERS_MOST_BYTES = 48 << 10,
    LEADERS_BALANCE = 4,
    /* Those of a tile are written once and read once, so they may be somewhat more than the L2
     * cache holds. It matters more that the tile reads most of a page from each row. */
    LEADERS_BYTES = 1536 << 10,
    LEADERS_LEAST_ROW_BYTES = 3072,
    LEADERS_MOST_BLOCKS = 256,
    /* The network takes what is too short for those two. Beyond their k, and for narrow elements,
     * it is up against a threshold, which pays from a smaller multiple of k. */
    NETWORK_ANY_K_N = 112,
    THRESHOLD_FRACTION = 6,
    /* The direct route's fifth place spills registers, so packing wins on longer lanes. */
    FIFTH_PLACE_N = 24,
};

/* A tournament's blocks grow with the lane, until a survey's second reading is the smaller: the
 * most bytes for a k up to 8, 16 and 32. */
static const uint16_t tournament_bytes[3] = {32768, 16384, 6144};

/* The longest lanes for the direct route: [strided][narrow, 4 or 8 bytes][k - 1]. Each of its
 * places takes five steps for an element, where a packed one takes two. */
static const uint8_t direct_limits[2][3][DIRECT_MAX_K] = {
    {{64, 192, 16, 12}, {72, 112, 24, 20}, {56, 56, 24, 12}},
    {{32, 12, 12, 12}, {64, 48, 36, 36}, {64, 64, 64, 48}},
};

/* And for the network: [strided][narrow, 4 or 8 bytes]. Its rows should stay in the L1 cache, and
 * longer lanes leave a word too few bits for the key, of which a double's exponent takes many. */
static const uint16_t network_limits[2][3] = {{1024, 1280, 576}, {1024, 2048, 768}};

/* Threads. */
enum {
    MAX_WORKERS = 256,
    /* Splitting a tile has its own costs, so it must keep this many more threads busy, in percent.
     */
    SPLIT_ADVANTAGE = 120,
    /* A scan asks whether it is cancelled after this many elements: a few milliseconds. */
    POLL_LENGTH = 1 << 22,
    /* A caller's parallel-for is taken to have its threads ready, which divides the least
     * work for each by this. */
    READY_DISCOUNT = 2,
    /* Starting a thread holds up the caller for about a sixth of the least work. */
    STARTS_PER_THREAD_WORK = 6,
    /* A tile of lanes is worth this many cycles: enough to hide the walk, little
     * enough for threads to finish together. They take tiles in some dozens of
     * batches each, to keep the counter cool, and want a few each to even out. */
    TILE_WORK = 40000,
    BATCHES_PER_WORKER = 32,
    TILES_PER_WORKER = 4,
};

#endif
