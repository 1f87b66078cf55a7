/* The state of an inquiry's workers, and the sizes of their buffers. */
#ifndef CTOPK_QUANTILES_SCRATCH_H
#define CTOPK_QUANTILES_SCRATCH_H

#include "../job/inquiry.h"
#include "../job/worker.h"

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
    bool has_ties; /* many, at one of its ends */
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
    char *spare, *passed;
    struct sheet sheet;
    struct stack stack;
    struct bisection bisection;
    struct histogram histogram;
};

FORCE_INLINE struct rank_scratch *scratch_of(const struct inquiry *in,
                                             const struct worker *worker) {
    return &in->scratches[worker - in->workers];
}

static void carve_sheet(struct arena *arena, size_t w, size_t fractions, size_t lanes,
                        struct sheet *sheet) {
    sheet->pitch = lanes;
    sheet->neighbours = (char *)carve(arena, capped(fractions), 2 * lanes * w);
    sheet->numbers = (int64_t *)carve(arena, lanes, 8);
}

/* For lanes of up to n elements. */
static void carve_stack(struct arena *arena, size_t fractions, size_t n, struct stack *s) {
    enum { MOST_RANKS = 1 << 15 };
    s->sorted =
        (char *)carve(arena, network_size(n) + CACHE_LINE / MAX_VECTOR_BYTES, MAX_VECTOR_BYTES);
    if (s->sorted) s->sorted += CACHE_LINE;
    s->most_listed = min_size(n, MOST_RANKS / fractions);
    s->ranks = (uint16_t *)carve(arena, capped(fractions), 2 * (s->most_listed + 1));
    if (s->ranks) memset(s->ranks, -1, fractions * 2 * (s->most_listed + 1));
    s->next = (uintptr_t)s->sorted; /* nothing to prefetch */
    s->next_lane = s->next_row = 0;
}

/* For lanes of up to n elements, with so many `keys` and `hunts` between them. */
static void carve_bisection(struct arena *arena, size_t kw, size_t n, size_t keys, size_t hunts,
                            struct bisection *b) {
    const size_t padded = round_up(n, MAX_VECTOR_BYTES);
    b->ahead = nothing_ahead;
    b->keys = (char *)carve(arena, keys + RECORD_SLACK, kw);
    b->shorts = (char *)carve(arena, kw == 8 ? keys : 0, 4);
    b->spare = (char *)carve(arena, kw == 8 ? padded + RECORD_SLACK : 0, 8);
    b->digits = (char *)carve(arena, round_up(hunts, 4), padded);
}

/* The counts of the worker that `owns` the pool are done with before it needs its spare keys. */
static void carve_histogram(struct arena *arena, const struct inquiry *in, bool owns,
                            struct rank_scratch *scratch) {
    struct histogram *h = &scratch->histogram;
    h->keys = scratch->passed;
    h->numbers = (uint32_t *)carve(arena, in->block + RECORD_SLACK, 4);
    h->counts = (uint32_t *)(owns ? (void *)scratch->spare : carve(arena, in->bins, 4));
    h->wanted = (struct wanted_bin *)carve(
        arena, owns ? min_size(2 * in->question.count, in->bins) : 0, sizeof *h->wanted);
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
    scratch->picks = (struct pick *)carve(arena, 2 * fractions + (in->bins ? FITTED_KEYS : 0),
                                          sizeof *scratch->picks);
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
    const size_t w = job->order.width, fractions = in->question.count;
    /* Kernels take the stage a vector at a time, however few its elements are. */
    const size_t staged = (is_stack ? in->block : in->batch) * in->pitch + MAX_VECTOR_BYTES;
    in->workers = carve_workers(arena, job);
    in->scratches = (struct rank_scratch *)carve(arena, count, sizeof *in->scratches);
    for (size_t i = 0; i < count; i++) {
        struct worker no_worker, *worker = in->workers ? &in->workers[i] : &no_worker;
        struct rank_scratch no_scratch, *scratch = in->scratches ? &in->scratches[i] : &no_scratch;
        const bool owns = i == 0 || !job->plan.split;
        worker->stage = (char *)carve(arena, staged, w);
        worker->stage_mask = (char *)carve(arena, job->mask.where ? staged : 0, 1);
        carve_sheet(arena, w, fractions, is_stack ? in->pitch : in->batch, &scratch->sheet);
        if (is_stack)
            carve_stack(arena, fractions, in->block, &scratch->stack);
        else if (in->method == RANK_BISECTED)
            carve_bisection(arena, job->order.key_width, in->block,
                            in->together * round_up(in->block, MAX_VECTOR_BYTES),
                            in->together * fractions, &scratch->bisection);
        else
            carve_searches(arena, in, owns, scratch);
        if (in->bins) carve_histogram(arena, in, owns, scratch);
    }
    return (double *)carve(arena, capped(in->question.count), sizeof(double));
}

static size_t inquiry_size(struct inquiry *in) {
    struct arena arena = {0};
    carve_inquiry(&arena, in);
    return measured_size(&arena);
}

#endif
