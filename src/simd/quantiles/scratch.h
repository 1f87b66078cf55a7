/* The state of an inquiry's workers, and the sizes of their buffers. */
#ifndef CTOPK_QUANTILES_SCRATCH_H
#define CTOPK_QUANTILES_SCRATCH_H

#include "../job/inquiry.h"
#include "../job/worker.h"

/* The turns that a tile takes by what it finds. */
enum rank_turn {
    RANK_TURN_STACK_IN_PLACE, /* its lanes lie side by side and fill their vectors */
    RANK_TURN_STACK_BY_ROWS,  /* its rows collide in the cache, so they are fetched one by one */
    RANK_TURN_SHARED_SAMPLE,  /* several workers take the sample */
    RANK_TURN_SKIPPED_BLOCKS, /* the pool shows which block has the k-th element */
    RANK_TURN_SAMPLED_NAN,    /* the sample has a NaN that spoils the lane, so no pass is needed */
    RANK_TURN_TIED_ENDS,      /* the keys at a bracket's ends are counted, and not kept */
    RANK_TURN_MORE_BRACKETS,  /* they do not all fit one pass */
    RANK_TURN_SPLIT_RANGE,    /* a rank is outside the brackets, among too many keys to keep */
    RANK_TURN_MISSED          /* or among few enough */
};

/* A rank that is wanted. Until its key is found, that lies in [low, high), where the keys have the
 * ranks [below, through). */
struct target {
    size_t rank, below, through;
    int64_t low, high;
    bool is_found, is_picked; /* the latter while it is sought in the pool */
    int64_t key;
    size_t ties; /* the lower ranks that have the same key */
};

/* Two places in the sorted sample, counted from 1, and the keys there. Place 0 is below every key,
 * and the place after the last is the top. */
struct bracket {
    size_t first, last;
    int64_t low, high;
    bool has_ties; /* at one of its ends */
};

/* The keys that a pass has kept from one block: a range of the pool. */
struct yield {
    uint32_t at, count;
};

/* How far one lane has got. */
struct search {
    struct fences fences; /* of the next pass; none if it is done */
    char *pool;
    struct yield *yields; /* of each block, for a k */
    shared_counter kept;  /* by this pass. If that is more than the pool holds, the pool is void. */
    bool is_counted;
    size_t competitors, index;
    struct target *targets; /* of rising ranks */
    size_t target_count;
    struct bracket *brackets, *brackets_end; /* those that no pass has taken yet */
};

/* The scratch of one worker. */
struct rank_scratch {
    struct search *searches; /* for each lane of a batch */
    struct bracket *brackets;
    struct pick *picks;
    char *spare, *passed, *widened;
    struct stack stack;
};

FORCE_INLINE struct rank_scratch *scratch_of(const struct inquiry *in,
                                             const struct worker *worker) {
    return &in->scratches[worker - in->workers];
}

static void carve_stack(struct arena *arena, const struct inquiry *in,
                        struct rank_scratch *scratch) {
    const size_t kw = in->job.order.key_width;
    struct stack *s = &scratch->stack;
    s->sorted = (char *)carve(arena, network_size(in->block), MAX_VECTOR_BYTES);
    s->numbers = (char *)carve(arena, in->pitch, kw);
    s->neighbours = (char *)carve(arena, capped(in->question.count), 2 * in->pitch * kw);
}

/* Where workers split a pass, all but the one that `owns` the pools have nothing in their searches
 * but fences. */
static void carve_searches(struct arena *arena, const struct inquiry *in, bool owns,
                           struct rank_scratch *scratch) {
    const size_t kw = in->job.order.key_width;
    const uint64_t fractions = capped(in->question.count), keys = in->capacity + RECORD_SLACK;
    scratch->searches = (struct search *)carve(arena, in->batch, sizeof *scratch->searches);
    if (in->sample) scratch->passed = (char *)carve(arena, in->block + RECORD_SLACK, kw);
    if (!owns) return;
    const bool may_be_k = in->sample && in->question.count == 1;
    const uint64_t blocks = may_be_k ? capped(divide_up(in->job.whole.n, in->block)) : 0;
    scratch->spare = (char *)carve(arena, keys, kw);
    scratch->picks = (struct pick *)carve(arena, 2 * fractions, sizeof *scratch->picks);
    scratch->brackets = (struct bracket *)carve(arena, in->sample ? fractions * in->batch : 0,
                                                sizeof *scratch->brackets);
    for (size_t i = 0; i < in->batch; i++) {
        struct search unused, *s = scratch->searches ? &scratch->searches[i] : &unused;
        s->pool = (char *)carve(arena, keys, kw);
        s->yields = (struct yield *)carve(arena, blocks, sizeof *s->yields);
        s->targets = (struct target *)carve(arena, 2 * fractions, sizeof *s->targets);
    }
}

/* Returns the room for a copy of the fractions, unless the arena only measures. */
NO_INLINE double *carve_inquiry(struct arena *arena, struct inquiry *in) {
    const struct job *job = &in->job;
    const size_t count = job->plan.workers;
    const bool is_stack = in->method == RANK_SORTED;
    /* Narrow elements become keys a vector at a time, however few they are. */
    const size_t staged = (is_stack ? in->block : in->batch) * in->pitch + MAX_VECTOR_BYTES;
    const size_t widened = is_stack ? staged : in->block + MAX_VECTOR_BYTES;
    in->workers = carve_workers(arena, job);
    in->scratches = (struct rank_scratch *)carve(arena, count, sizeof *in->scratches);
    for (size_t i = 0; i < count; i++) {
        struct worker no_worker, *worker = in->workers ? &in->workers[i] : &no_worker;
        struct rank_scratch no_scratch, *scratch = in->scratches ? &in->scratches[i] : &no_scratch;
        worker->stage = (char *)carve(arena, staged, job->order.width);
        worker->stage_mask = (char *)carve(arena, job->mask.where ? staged : 0, 1);
        scratch->widened = (char *)carve(arena, job->order.width < 4 ? widened : 0, 4);
        if (is_stack)
            carve_stack(arena, in, scratch);
        else
            carve_searches(arena, in, i == 0 || !job->plan.split, scratch);
    }
    return (double *)carve(arena, capped(in->question.count), sizeof(double));
}

static size_t inquiry_size(struct inquiry *in) {
    struct arena arena = {0};
    carve_inquiry(&arena, in);
    return measured_size(&arena);
}

#endif
