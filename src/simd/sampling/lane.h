/* One row of logits, from its elements to what it keeps or draws. The lane's own methods find its
 * best k, or load it whole. From then on only scratch is read, until a close call starts over. */
#ifndef CTOPK_SAMPLING_LANE_H
#define CTOPK_SAMPLING_LANE_H

#include "../routes/lanes.h"
#include "cut.h"
#include "settings.h"

/* A close call is settled if the cut's last token has 1 / CLOSE_CALL_SHARE of the weight. All up to
 * it are then heavy: within HEAVY_NATS of the best. A change to either changes tokens. */
enum { CLOSE_CALL_SHARE = 1024, HEAVY_NATS = 8 };

struct row {
    struct worker *worker;
    struct tile lane;
    struct settings settings;
    struct method method;
    struct field field;
    int64_t best; /* its key */
    struct real temperature;
};

/* Leaves the row's best k in the pool, in index order, and returns the best key. If all are
 * hidden, that is the worst there is. */
static int64_t fill_field(struct row *row) {
    struct worker *worker = row->worker;
    const struct job *job = worker->job;
    const struct order *o = &job->order;
    const struct tile *lane = &row->lane;
    struct pool *pool = worker->pools;
    struct records *r = &pool->records;
    plan_method(job, job->plan.reading, lane->n, lane->k, &row->method);
    if (lane->k == lane->n && lane->n >= STRIP && !is_masked(job) &&
        is_contiguous(&lane->view[SOURCE], o->width)) {
        const struct runs in = {lane->view[SOURCE].at, 1, lane->n, 0, READ_AHEAD};
        open_pools(worker, pool, 1);
        r->count = lane->n;
        pool->positions = true;
        TRACE(shortcut, SHORTCUT_LOADED_LOGITS);
        return job->kernels->load_logits(o, &in, r->keys);
    }
    fill_pools(worker, lane, &row->method);
    if (r->count > lane->k) {
        if (pool->positions) fill_with_positions(r->indices, r->count);
        pool->positions = false;
        cut_pool(job->kernels, o, pool, lane->k, false, worker->spare, &worker->sorter.watch);
    }
    return r->count ? job->kernels->least_of_keys(o->key_width, r->keys, r->count) : INT64_MAX;
}

/* Finds the competitors, and checks them. */
static ctopk_status open_row(struct row *row) {
    const struct settings *s = &row->settings;
    const struct key_range finite = finite_keys(&row->worker->job->order);
    if (!row->lane.n) return CTOPK_ERROR_NO_TOKEN;
    row->lane.k = row->lane.room = s->p && s->temperature ? s->k : 1;
    row->best = fill_field(row);
    if (row->best < finite.low) return CTOPK_ERROR_LOGIT;
    if (row->best > finite.high) return CTOPK_ERROR_NO_TOKEN;
    row->temperature = decode_temperature(s->temperature ? s->temperature : DOUBLE_ONE);
    return CTOPK_OK;
}

/* Drops the tokens that min_p cuts, and those of -inf. Returns whether there were any. */
static bool drop_unlikely(struct row *row) {
    const struct order *o = &row->worker->job->order;
    const uint64_t min_p = row->settings.min_p;
    const size_t count =
        pick_within(&row->field, min_p ? bound_of_min_p(o, row->best, row->temperature, min_p)
                                       : finite_keys(o).high);
    if (count == row->field.pool->records.count) return false;
    keep_picked(&row->field, count);
    return true;
}

/* A very long row is weighed twice, so that its weights can be as fine as their sum allows. */
static void weigh_row(struct row *row) {
    struct field *f = &row->field;
    const struct records *r = &f->pool->records;
    const struct order *o = &row->worker->job->order;
    unsigned headroom = SHORT_ROW_HEADROOM;
    if (r->count > SHORT_ROW) {
        f->scale = make_scale(o, row->best, row->temperature, LONG_ROW_HEADROOM);
        headroom = fitting_headroom(weigh_keys(f, r->keys, r->count), r->count);
    }
    f->scale = make_scale(o, row->best, row->temperature, headroom);
    f->weight = weigh_keys(f, r->keys, r->count);
}

/* What p asks of a start of the ranking: see find_cut(). */
struct goal {
    uint64_t target, grace;
};

/* A start that falls short has no token as heavy as the target. */
static struct goal weigh_for_p(struct row *row) {
    weigh_row(row);
    const uint64_t target = nearest_share(row->settings.p, row->field.weight);
    const struct goal goal = {target + !target, grace_of(target)};
    return goal;
}

static struct cut cut_row(struct row *row, struct goal goal, bool weighs) {
    struct field *f = &row->field;
    const struct records *r = &f->pool->records;
    const bool has_p = row->settings.p < DOUBLE_ONE;
    /* A logit of -inf weighs nothing, so it must be taken out only if weights do not decide. */
    const bool drops = row->settings.min_p || !(has_p || weighs);
    if (drops && drop_unlikely(row) && has_p) f->weight = weigh_keys(f, r->keys, r->count);
    if (!has_p && weighs) weigh_row(row);
    const struct cut all = {0, r->count, 0, f->weight, 0};
    return goal.target - goal.grace <= f->weight ? cut_field(f, goal.target, goal.grace) : all;
}

/* The weights' error, up to 3.5e-6 of their sum, may exceed a grace. Returns the weight of the
 * start for which that leaves it in doubt, or 0. A cut among tokens too light for a grace to be
 * worth measuring is left as it is. */
static uint64_t find_close_call(const struct row *row, struct cut cut, struct goal goal,
                                uint64_t whole) {
    const uint64_t start = cut.weight < goal.target ? cut.weight : cut.weight - cut.each;
    const uint64_t gap = goal.target - start, error = whole >> 18;
    if (cut.each < whole / CLOSE_CALL_SHARE || gap > error + goal.grace) return 0;
    return gap <= error + grace_of(weigh_key(&row->field, row->best)) ? start : 0;
}

/* By how much a start of the whole field falls short of p, when the heavy tokens are weighed to
 * 1e-8. Sets *grace to its grace in the same unit. */
static int64_t measure_shortfall(const struct row *row, struct cut start, int64_t *grace) {
    const struct field *f = &row->field;
    const struct order *o = &row->worker->job->order;
    const struct real depth = multiply_reals(make_real(HEAVY_NATS, 0, false), row->temperature);
    const struct real coldness = invert_real(row->temperature);
    struct real best = negated_logit(o, row->best);
    best.negative = !best.negative;
    /* At half the scale, so that the new sum still fits 63 bits. */
    const uint64_t unit = weigh_key(f, row->best) / 2;
    const size_t count = pick_within(f, bound_within(o, row->best, depth));
    uint64_t whole = (f->weight - weigh_keys(f, f->spare, count)) / 2, before = 0, each = 0;
    for (size_t i = 0; i < count; i++) {
        const int64_t key = BY_KEY_WIDTH(f->key_width, load_int, f->spare + i * f->key_width);
        const struct real nats = multiply_reals(add_reals(best, negated_logit(o, key)), coldness);
        const uint64_t weight = multiply_high(negated_exp(nats), unit);
        whole += weight;
        if (key < start.key) before += weight;
        if (key == start.key) each = weight;
    }
    *grace = (int64_t)grace_of(each);
    return (int64_t)nearest_share(row->settings.p, whole) - (int64_t)(before + start.ties * each);
}

/* Applies p and min_p. What is kept is the cut's start of the field. Its weight is known only if
 * `weighs` asks for it, and its key means nothing. */
static ctopk_status keep_tokens(struct row *row, bool weighs, struct cut *kept) {
    const struct field *f = &row->field;
    const struct records *r = &f->pool->records;
    const bool has_p = row->settings.p < DOUBLE_ONE;
    struct goal goal = {UINT64_MAX, 0};
    if (has_p) goal = weigh_for_p(row);
    const uint64_t whole = f->weight;
    *kept = cut_row(row, goal, weighs);
    const uint64_t start = has_p ? find_close_call(row, *kept, goal, whole) : 0;
    if (!start) return CTOPK_OK;
    /* Cutting has dropped tokens, so the row is read again. It may have changed meanwhile. */
    CHECK(open_row(row));
    goal = weigh_for_p(row);
    if (start < goal.target) {
        int64_t grace;
        const int64_t shortfall =
            measure_shortfall(row, find_cut(f, r->keys, r->count, start, 0), &grace);
        /* One that is well past p is for the ordinary weights to judge, as any other is. */
        if (shortfall <= grace && (shortfall >= -grace || start == kept->weight))
            goal.target = start, goal.grace = 0;
        else if (goal.grace >= goal.target - start)
            goal.grace = goal.target - start - 1;
    }
    *kept = cut_row(row, goal, weighs);
    return CTOPK_OK;
}

static uint32_t draw_token(struct row *row, uint64_t kept) {
    const uint64_t passed = nearest_share(row->settings.uniform, kept);
    return token_at(&row->field, cut_field(&row->field, passed < kept ? passed + 1 : kept, 0));
}

#endif
