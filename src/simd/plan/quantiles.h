/* Plans an inquiry. The plan does not depend on the values of the fractions or of k, so
 * neither does the scratch. */
#ifndef CTOPK_PLAN_QUANTILES_H
#define CTOPK_PLAN_QUANTILES_H

#include "../job/inquiry.h"
#include "job.h"

enum {
    SORTED_MOST_N = 4096,   /* of narrow elements; wider ones would leave the cache sooner */
    SORTED_LEAST_N = 64,    /* for each fraction: shorter lanes are sorted, however few */
    SORTED_LEAST_LANES = 4, /* fewer leave most slots of a vector empty */
    /* A stack should stay in the L2 cache. Where its lanes lie side by side it is read a row at a
     * time, and memory is fastest if those are long. One that is transposed should stay in the L1
     * cache. */
    STACK_BYTES = 131072,
    STACK_ROW_BYTES = 512,
    STACK_MOST_LANES = 2048, /* so that their results are still in the cache for the receiver */
    TRANSPOSED_STACK_BYTES = 32768,
    /* Addresses that are a multiple of CACHE_WAY_BYTES apart share one set of an L2 cache, which
     * holds CACHE_WAYS lines. */
    CACHE_WAY_BYTES = 65536,
    CACHE_WAYS = 16,
    /* Bisection takes each fraction by itself, and four lanes or fractions at once. A batch should
     * stay in the L1 cache. */
    BISECTED_MOST_FRACTIONS = 8,
    BISECTED_FOR_A_KEY_BYTE = 2048, /* elements times fractions; introselect shares its passes */
    BISECTED_LEAST_HUNTS = 2,
    BISECTED_BYTES = 20480,
    BISECTED_BATCH_BYTES = 65536, /* of those that are handed in together */
    /* From this many fractions on, two passes with a histogram beat those that brackets need. It
     * has a bin for every few elements, and at most a few more than 2-byte elements can fill. */
    COUNTED_LEAST_FRACTIONS = 7,
    BYTES_COUNTED_LEAST_FRACTIONS = 4, /* for bytes, one pass does */
    ELEMENTS_FOR_A_BIN = 8,
    MOST_BINS = 67 << 10,
    MOST_BIN_SAMPLE = 4096,
    /* The bins of this many fractions hold about all of a lane. Up to the next, its pool stays
     * small. */
    FRACTIONS_FOR_A_LANE = 4096,
    MOST_FRUGAL_FRACTIONS = 128,
    /* Up to this size of its keys, a sample and a pass cost a lane more than introselect on the
     * whole. Further fractions have brackets of their own, so each adds half as much again. */
    LOADED_MOST_BYTES = 32768,
    MOST_PLANNED_FRACTIONS = 8, /* more take further passes, in the same scratch */
    /* A pool takes at most this part of its lane's bytes, and as much again to select in. But it
     * may always have this many bytes, and the next for each fraction, which lets a short lane have
     * a small sample. */
    POOL_FRACTION = 24,
    POOL_LEAST_BYTES = 32768,
    POOL_BYTES_EACH = 16384,
    POOL_MOST = 1 << 30, /* introselect counts in 32 bits */
    /* What a sampled element costs, against one in the pool. */
    SAMPLED_COST = 4,
    SAMPLE_MOST = 1 << 22, /* as selecting in it cannot be cancelled */
    /* Lanes that share cache lines are read together, as many as fill this many bytes, and have no
     * more than this many fractions between them. */
    SHARED_ROW_BYTES = 128,
    BATCH_FRACTIONS = 4096,
    /* A pass takes this many elements in a cycle. The other methods take so many cycles each. */
    PASSED_PER_CYCLE = 2,
    SELECT_WORK = 2,
    COUNT_WORK = 2,
    SAMPLE_WORK = 24, /* each sampled element misses the cache */
};

/* The least distance between two elements of a lane, unless they are all the same one. */
static size_t least_step(const struct inquiry *in) {
    size_t least = SIZE_MAX;
    for (size_t d = 0; d < in->ndim; d++)
        least = min_size(least, magnitude(in->dims[d].step[SOURCE]) - 1);
    return least + 1;
}

/* A bracket holds about `width / sqrt(s)` of a lane, if the sample has s elements. So the two cost
 * least together where s^3 = (width n / 2 SAMPLED_COST)^2, but the brackets should fit the pool. */
static void plan_bracket(struct inquiry *in, size_t fractions) {
    const struct order *o = &in->job.order;
    const size_t n = in->job.whole.n;
    /* Brackets away from the median are narrower, so each further one counts as 0.8 of the
     * first. */
    const double width = (double)BRACKET_MARGIN / 10.0 * (0.2 + 0.8 * (double)fractions);
    const double balance = width * (double)n / (2 * SAMPLED_COST);
    const size_t least = (POOL_LEAST_BYTES + POOL_BYTES_EACH * fractions) / o->key_width;
    const size_t most = min_size(max_size(n / POOL_FRACTION / (o->key_width / o->width), least),
                                 min_size(n, POOL_MOST));
    /* The root of the sample whose brackets fill 4/5 of the largest pool. */
    const double fitting = 1.25 * width * (double)n / (double)most;
    const size_t side = root_of(balance, 3);
    in->sample = fitting * fitting < (double)most ? (size_t)(fitting * fitting) : most;
    in->sample =
        min_size(max_size(in->sample, side * side), min_size(most, min_size(n / 2, SAMPLE_MOST)));
    /* A pool has room for half as much again as its brackets are expected to hold. */
    const double wanted = 1.5 * width * (double)n / (double)root_of((double)in->sample, 2);
    in->capacity = wanted < (double)most && fractions < MOST_PLANNED_FRACTIONS
                       ? max_size((size_t)wanted, in->sample)
                       : most;
}

/* An odd number of cache lines of elements or of their mask, so that rows spread over the cache. */
static size_t stage_pitch(size_t length) { return round_up(length, CACHE_LINE) | CACHE_LINE; }

FORCE_INLINE bool lanes_share_lines(const struct inquiry *in, const struct dim *dim) {
    return dim->step[SOURCE] && magnitude(dim->step[SOURCE]) < least_step(in);
}

/* The longest lanes for the network, whose cost for each element grows with log^2. The tables have
 * the lengths at which bisection passes it, by width: one of the two needs the lanes transposed.
 * Further fractions cost only bisection more, and empty slots only the network. */
static size_t most_sorted(const struct inquiry *in, const struct dim *dim, size_t fractions) {
    static const uint16_t side_by_side[] = {2048, 1536, 256, 96};
    static const uint16_t end_to_end[] = {200, 144, 128, 48};
    const size_t w = in->job.order.width, slots = in->job.kernels->vector_bytes / w;
    const size_t usual = (lanes_share_lines(in, dim) ? side_by_side : end_to_end)[first_bit(w)];
    const bool is_steep = w < 8 || in->question.count > BISECTED_MOST_FRACTIONS;
    const size_t most = min_size(usual * fractions * (is_steep ? fractions : 1),
                                 SORTED_MOST_N / max_size(w / 2, 1));
    const size_t filled = min_size(dim->size, slots);
    const size_t fitting = max_size(most * filled * filled / (slots * slots),
                                    min_size(most, SORTED_LEAST_N * fractions));
    return in->question.k && w == 1 ? min_size(fitting, INT8_MAX)
                                    : fitting; /* an index must fit a slot */
}

FORCE_INLINE size_t most_bisected(const struct kernels *kernels) {
    return UINT8_MAX * kernels->vector_bytes / BISECTED_BLOCK * BISECTED_BLOCK;
}

/* The dimension that tiles should divide: the innermost, unless it leaves slots empty. */
static size_t fullest_dim(const struct job *job) {
    size_t best = 0;
    for (size_t d = 1; d < job->ndim && job->dims[best].size < KEY_SLOTS; d++)
        if (job->dims[d].size > job->dims[best].size) best = d;
    return best;
}

static enum rank_method plan_rank_method(struct inquiry *in, size_t fractions) {
    struct job *job = &in->job;
    const size_t n = job->whole.n, kw = job->order.key_width, count = in->question.count;
    const size_t d = fullest_dim(job), lanes = job->dims[d].size;
    const size_t many =
        job->order.width == 1 ? BYTES_COUNTED_LEAST_FRACTIONS : COUNTED_LEAST_FRACTIONS;
    if (n > LOADED_MOST_BYTES / kw * (1 + fractions) / 2)
        return count >= many && bit_length(n) <= 32 ? RANK_COUNTED : RANK_BRACKETED;
    if (!n || !has_vectors(job)) return RANK_LOADED;
    const bool is_sorted =
        lanes >= SORTED_LEAST_LANES && n <= most_sorted(in, &job->dims[d], fractions);
    const bool is_bisected = n >= BISECTED_BLOCK && n <= most_bisected(job->kernels) &&
                             count <= BISECTED_MOST_FRACTIONS &&
                             n * count <= BISECTED_FOR_A_KEY_BYTE * kw &&
                             min_size(lanes, MOST_BISECTED) * count >= BISECTED_LEAST_HUNTS;
    if (!is_sorted && !is_bisected) return RANK_LOADED;
    job->plan.tile_dim = d;
    return is_sorted ? RANK_SORTED : RANK_BISECTED;
}

/* How many lanes of up to n keys are bisected together. */
static size_t plan_together(size_t kw, size_t n, size_t fractions) {
    const size_t fitting = BISECTED_BYTES / (n * (kw == 8 ? 12 : 4) + n * fractions) * fractions;
    return divide_up(min_size(max_size(fitting / 4 * 4, 4), MOST_BISECTED / fractions * fractions),
                     fractions);
}

/* Each pass keeps as many wanted bins as fit the pool, so very many fractions get a larger one. The
 * counts of the worker with the pool lie in its spare keys. */
static void plan_histogram(struct inquiry *in) {
    const size_t n = in->job.whole.n;
    const size_t wanted = multiply_sizes(n / FRACTIONS_FOR_A_LANE, in->question.count);
    if (in->question.count > MOST_FRUGAL_FRACTIONS)
        in->capacity = max_size(in->capacity, min_size(wanted, min_size(n, POOL_MOST)));
    in->bins = min_size(min_size(n / ELEMENTS_FOR_A_BIN, MOST_BINS),
                        in->capacity * (in->job.order.key_width / 4));
    in->bin_sample = min_size(min_size(n / 32, MOST_BIN_SAMPLE), in->capacity);
}

/* Do more rows of a stack share each set of the cache than it holds, as images of 512x512 do? Rows
 * that were prefetched together would then push each other out before they are read. */
static bool rows_collide(const struct inquiry *in) {
    const size_t distance = (size_t)in->dims[0].step[SOURCE] | CACHE_WAY_BYTES;
    return in->dims[0].size > CACHE_WAYS * CACHE_WAY_BYTES / (distance & (0 - distance));
}

/* How much is read at once, and how it lies in the stage. */
static void plan_reads(struct inquiry *in) {
    const struct dim *dim = &in->job.dims[in->job.plan.tile_dim];
    const size_t n = in->job.whole.n, w = in->job.order.width;
    const bool shares_lines = lanes_share_lines(in, dim);
    in->reads_row_by_row = in->method == RANK_SORTED && shares_lines && rows_collide(in);
    if (in->method == RANK_SORTED) {
        in->job.plan.in_slots = slots_for(in->job.kernels, w, dim->size);
        const size_t vector = max_size(in->job.plan.in_slots->vector_bytes, BASE_VECTOR_BYTES);
        const size_t slots = vector / min_size(w, 4);
        const size_t least = shares_lines ? STACK_ROW_BYTES / w : slots;
        const size_t bytes = shares_lines ? STACK_BYTES : TRANSPOSED_STACK_BYTES;
        const size_t fitting =
            min_size(bytes / w / max_size(n, in->question.count), STACK_MOST_LANES);
        in->batch = min_size(max_size(fitting / slots * slots, least), dim->size);
        in->block = n;
        /* Rows that are a multiple of four cache lines apart would crowd into few sets. */
        const size_t row = round_up(in->batch * w, vector);
        in->pitch = (row % (4 * CACHE_LINE) ? row : row + CACHE_LINE) / w;
        return;
    }
    const size_t most = min_size(dim->size, BATCH_FRACTIONS / in->question.count);
    const size_t sharing = shares_lines ? SHARED_ROW_BYTES / magnitude(dim->step[SOURCE]) : 1;
    in->batch = in->method == RANK_COUNTED ? 1 : max_size(min_size(sharing, most), 1);
    in->block = min_size(max_size(n, 1),
                         min_size(in->bins ? HISTOGRAM_BLOCK : STAGE, COPY_BYTES / w / in->batch));
    if (in->method == RANK_BISECTED) {
        in->job.plan.in_slots = slots_for(in->job.kernels, 1, n / 2); /* as each lane is padded */
        in->together =
            min_size(plan_together(in->job.order.key_width, n, in->question.count), most);
        in->batch = min_size(
            round_up(max_size(in->batch, BISECTED_BATCH_BYTES / (n * w)), in->together), most);
        in->block = n;
    }
    in->pitch = stage_pitch(in->block);
}

/* Only the sample of a long lane, and the passes over it, can be split among threads. */
static void plan_inquiry_threads(struct inquiry *in) {
    struct job *job = &in->job;
    struct plan *plan = &job->plan;
    const size_t n = job->whole.n;
    const size_t narrowness = in->method == RANK_SORTED ? 4 / min_size(job->order.width, 4) : 1;
    const double work =
        in->bins     ? (double)n * (double)COUNT_WORK
        : in->sample ? (double)n / (double)PASSED_PER_CYCLE
                     : (double)n * (double)SELECT_WORK / (double)narrowness + (double)SELECT_WORK;
    const size_t workers = plan_workers(&job->options, work * (double)job->lanes);
    const size_t splitters = in->sample ? plan_workers(&job->options, work * (double)in->batch) : 1;
    plan_tiles(job, round_up((size_t)((double)TILE_WORK / work) + 1, in->batch));
    plan_sharing(plan, workers, splitters);
    plan->share = plan->split ? round_up(divide_up(n, splitters), in->block) : n;
    const double sampling = (double)in->sample * (double)in->batch * (double)SAMPLE_WORK;
    in->samplers = plan->split ? min_size(splitters, plan_workers(&job->options, sampling)) : 1;
}

static void plan_inquiry(struct inquiry *in) {
    const size_t fractions = min_size(in->question.count, MOST_PLANNED_FRACTIONS);
    begin_plan(&in->job, in->job.whole.n);
    in->method = plan_rank_method(in, fractions);
    in->sample = in->bins = 0;
    in->capacity = in->job.whole.n;
    if (in->method >= RANK_BRACKETED) plan_bracket(in, fractions);
    if (in->method == RANK_COUNTED) plan_histogram(in);
    plan_reads(in);
    plan_inquiry_threads(in);
}

#endif
