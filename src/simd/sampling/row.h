/* One row of logits, from its elements to what it keeps or draws. The lane's own methods find its
 * best k, or load it whole. From then on only scratch is read. */
#ifndef CTOPK_SAMPLING_ROW_H
#define CTOPK_SAMPLING_ROW_H

#include "../driver/lanes.h"
#include "cut.h"
#include "settings.h"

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
    plan_method(job, lane->n, lane->k, &row->method);
    if (lane->k == lane->n && lane->n >= STRIP && !is_masked(job) &&
        is_contiguous(&lane->view[SOURCE], o->width)) {
        const struct runs in = {lane->view[SOURCE].at, 1, lane->n, 0, READ_AHEAD};
        open_pools(worker, pool, 1);
        r->count = lane->n;
        pool->positions = true;
        return job->kernels->load_logits(o, &in, r->keys);
    }
    fill_pools(worker, lane, &row->method);
    if (r->count > lane->k) {
        if (pool->positions) fill_with_positions(r->indices, r->count);
        pool->positions = false;
        cut_pool(job->kernels, o, pool, lane->k, false, worker->spare);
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

/* Applies p and min_p. What is kept is the cut's start of the field. Its weight is known only if
 * `weighs` asks for it, and its key means nothing. */
static struct cut keep_tokens(struct row *row, bool weighs) {
    struct field *f = &row->field;
    const struct records *r = &f->pool->records;
    const bool has_p = row->settings.p < DOUBLE_ONE;
    uint64_t target = UINT64_MAX;
    if (has_p) {
        weigh_row(row);
        target = nearest_share(row->settings.p, f->weight);
        target += !target;
    }
    /* A logit of -inf weighs nothing, so it must be taken out only if weights do not decide. */
    const bool drops = row->settings.min_p || !(has_p || weighs);
    if (drops && drop_unlikely(row) && has_p) f->weight = weigh_keys(f, r->keys, r->count);
    if (!has_p && weighs) weigh_row(row);
    const struct cut all = {0, r->count, 0, f->weight};
    return target <= f->weight ? cut_field(f, target) : all;
}

static uint32_t draw_token(struct row *row) {
    const uint64_t kept = keep_tokens(row, true).weight;
    const uint64_t passed = nearest_share(row->settings.uniform, kept);
    return token_at(&row->field, cut_field(&row->field, passed < kept ? passed + 1 : kept));
}

#endif
