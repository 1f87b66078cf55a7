/* One lane of logits, from its elements to what it keeps or draws. The lane's own methods find its
 * best k, or load it whole. From then on only scratch is read, until a close call starts over. */
#ifndef CTOPK_SAMPLING_LANE_H
#define CTOPK_SAMPLING_LANE_H

#include "../routes/lanes.h"
#include "cut.h"
#include "settings.h"

/* A close call is settled if the cut's last token has 1 / CLOSE_CALL_SHARE of the weight. All up to
 * it are then heavy: within HEAVY_NATS of the best. A change to either changes tokens. */
enum { CLOSE_CALL_SHARE = 1024, HEAVY_NATS = 8 };

struct logits {
    struct worker *worker;
    struct tile lane;
    struct settings settings;
    struct lane_plan lane_plan;
    struct contenders contenders;
    int64_t best; /* its key */
    struct real temperature;
};

/* Leaves the lane's best k in the pool, in index order, and returns the best key. If all are
 * hidden, that is the worst there is. */
static int64_t find_contenders(struct logits *logits) {
    struct worker *worker = logits->worker;
    const struct job *job = worker->job;
    const struct order *o = &job->order;
    const struct tile *lane = &logits->lane;
    struct pool *pool = worker->pools;
    struct records *r = &pool->records;
    if (lane->k == lane->n && lane->n >= STRIP && !is_masked(job) &&
        is_contiguous(&lane->view[SOURCE], o->width)) {
        const struct runs in = {lane->view[SOURCE].at, 1, lane->n, 0, READ_AHEAD};
        open_pools(worker, pool, 1);
        r->count = lane->n;
        pool->positions = true;
        TRACE(shortcut, SHORTCUT_LOADED_LOGITS);
        return job->kernels->load_logits(o, &in, r->keys);
    }
    /* With the job's kind, and no outputs, every method fills the pool. */
    const bool has_pool = apply_method(worker, lane, &logits->lane_plan);
    ASSERT(has_pool);
    (void)has_pool;
    if (r->count > lane->k) {
        write_positions(pool);
        cut_pool(job->kernels, o, pool, lane->k, false, worker->spare, &worker->sorter.watch);
    }
    return r->count ? job->kernels->least_of_keys(o->key_width, r->keys, r->count) : INT64_MAX;
}

/* Finds the contenders, and checks them. */
static ctopk_status open_logits(struct logits *logits) {
    const struct settings *s = &logits->settings;
    const struct key_range finite = finite_keys(&logits->worker->job->order);
    logits->best = find_contenders(logits);
    if (logits->best < finite.low) return CTOPK_ERROR_LOGIT;
    if (logits->best > finite.high) return CTOPK_ERROR_NO_TOKEN;
    logits->temperature = decode_temperature(s->temperature ? s->temperature : DOUBLE_ONE);
    return CTOPK_OK;
}

/* Drops the tokens that min_p cuts, and those of -inf. Returns whether there were any. */
static bool drop_unlikely(struct logits *logits) {
    const struct order *o = &logits->worker->job->order;
    const uint64_t min_p = logits->settings.min_p;
    const size_t count = pick_within(
        &logits->contenders, min_p ? threshold_of_min_p(o, logits->best, logits->temperature, min_p)
                                   : finite_keys(o).high);
    if (count == logits->contenders.pool->records.count) return false;
    keep_picked(&logits->contenders, count);
    return true;
}

/* A very long lane is weighed twice, so that its weights can be as fine as their sum allows. */
static void weigh_lane(struct logits *logits) {
    struct contenders *c = &logits->contenders;
    const struct records *r = &c->pool->records;
    const struct order *o = &logits->worker->job->order;
    unsigned headroom = USUAL_HEADROOM;
    if (r->count > FEW_TOKENS) {
        c->scale = make_scale(o, logits->best, logits->temperature, MOST_HEADROOM);
        headroom = fitting_headroom(weigh_keys(c, r->keys, r->count), r->count);
    }
    c->scale = make_scale(o, logits->best, logits->temperature, headroom);
    c->weight = weigh_keys(c, r->keys, r->count);
}

/* What p asks of a start of the ranking: see find_cut(). */
struct goal {
    uint64_t target, grace;
};

/* A start that falls short has no token as heavy as the target. */
static struct goal weigh_for_p(struct logits *logits) {
    weigh_lane(logits);
    const uint64_t target = nearest_share(logits->settings.p, logits->contenders.weight);
    const struct goal goal = {target + !target, grace_of(target)};
    return goal;
}

static struct cut cut_lane(struct logits *logits, struct goal goal, bool weighs) {
    struct contenders *c = &logits->contenders;
    const struct records *r = &c->pool->records;
    const bool has_p = logits->settings.p < DOUBLE_ONE;
    /* A logit of -inf weighs nothing, so it must be taken out only if weights do not decide. */
    const bool drops = logits->settings.min_p || !(has_p || weighs);
    if (drops && drop_unlikely(logits) && has_p) c->weight = weigh_keys(c, r->keys, r->count);
    if (!has_p && weighs) weigh_lane(logits);
    const struct cut all = {0, r->count, 0, c->weight, 0};
    return goal.target - goal.grace <= c->weight ? cut_contenders(c, goal.target, goal.grace) : all;
}

/* The weights' error, up to 3.5e-6 of their sum, may exceed a grace. Returns the weight of the
 * start for which that leaves it in doubt, or 0. A cut among tokens too light for a grace to be
 * worth measuring is left as it is. */
static uint64_t find_close_call(const struct logits *logits, struct cut cut, struct goal goal,
                                uint64_t whole) {
    const uint64_t start = cut.weight < goal.target ? cut.weight : cut.weight - cut.each;
    const uint64_t gap = goal.target - start, error = whole >> 18;
    if (cut.each < whole / CLOSE_CALL_SHARE || gap > error + goal.grace) return 0;
    return gap <= error + grace_of(weigh_key(&logits->contenders, logits->best)) ? start : 0;
}

/* By how much a start of all the contenders falls short of p, when the heavy tokens are weighed to
 * 1e-8. Sets *grace to its grace in the same unit. */
static int64_t measure_shortfall(const struct logits *logits, struct cut start, int64_t *grace) {
    const struct contenders *c = &logits->contenders;
    const struct order *o = &logits->worker->job->order;
    const struct real depth = multiply_reals(make_real(HEAVY_NATS, 0, false), logits->temperature);
    const struct real coldness = invert_real(logits->temperature);
    struct real best = negated_logit(o, logits->best);
    best.negative = !best.negative;
    /* In units of twice the size, so that the new sum still fits 63 bits. */
    const uint64_t unit = weigh_key(c, logits->best) / 2;
    const size_t count = pick_within(c, threshold_within(o, logits->best, depth));
    uint64_t whole = (c->weight - weigh_keys(c, c->spare, count)) / 2, before = 0, each = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t key = BY_KEY_WIDTH(c->key_width, load_int, c->spare + i * c->key_width);
        const struct real nats = multiply_reals(add_reals(best, negated_logit(o, key)), coldness);
        const uint64_t weight = multiply_high(negated_exp(nats), unit);
        whole += weight;
        if (key < start.key) before += weight;
        if (key == start.key) each = weight;
    }
    *grace = (int64_t)grace_of(each);
    return (int64_t)nearest_share(logits->settings.p, whole) -
           (int64_t)(before + start.ties * each);
}

/* Applies p and min_p. What is kept is the cut's start of the contenders. Its weight is known only
 * if `weighs` asks for it, and its key means nothing. */
static ctopk_status keep_tokens(struct logits *logits, bool weighs, struct cut *kept) {
    const struct contenders *c = &logits->contenders;
    const struct records *r = &c->pool->records;
    const bool has_p = logits->settings.p < DOUBLE_ONE;
    struct goal goal = {UINT64_MAX, 0};
    if (has_p) goal = weigh_for_p(logits);
    const uint64_t whole = c->weight;
    *kept = cut_lane(logits, goal, weighs);
    const uint64_t start = has_p ? find_close_call(logits, *kept, goal, whole) : 0;
    if (!start) return CTOPK_OK;
    /* Cutting has dropped tokens, so the lane is read again. It may have changed meanwhile. */
    CHECK(open_logits(logits));
    goal = weigh_for_p(logits);
    if (start < goal.target) {
        int64_t grace;
        const int64_t shortfall =
            measure_shortfall(logits, find_cut(c, r->keys, r->count, start, 0), &grace);
        /* One that is well past p is for the ordinary weights to judge, as any other is. */
        if (shortfall <= grace && (shortfall >= -grace || start == kept->weight))
            goal.target = start, goal.grace = 0;
        else if (goal.grace >= goal.target - start)
            goal.grace = goal.target - start - 1;
    }
    *kept = cut_lane(logits, goal, weighs);
    return CTOPK_OK;
}

static uint32_t draw_token(struct logits *logits, uint64_t kept) {
    const uint64_t passed = nearest_share(logits->settings.uniform, kept);
    return token_at(&logits->contenders,
                    cut_contenders(&logits->contenders, passed < kept ? passed + 1 : kept, 0));
}

#endif
