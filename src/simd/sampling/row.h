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
    struct upcoming next; /* the row that this worker is likely to take next */
    struct settings settings;
    struct method method;
    struct field field;
    struct real temperature;
    int64_t best;
    int64_t limit; /* the bound that min_p sets, or else the one that leaves out -inf */
    bool exceeds;  /* are there keys above it? */
};

/* Leaves the row's best k in the pool, in index order. */
static void fill_field(struct row *row) {
    struct worker *worker = row->worker;
    const struct job *job = worker->job;
    const struct order *o = &job->order;
    struct pool *pool = worker->pools;
    const size_t k = row->lane.k;
    plan_method(job, row->lane.n, k, &row->method);
    fill_pools(worker, &row->lane, &row->method);
    if (pool->records.count <= k) return;
    if (pool->positions) fill_with_positions(pool->records.indices, pool->records.count);
    pool->positions = false;
    cut_pool(job->kernels, o, pool, k, false, worker->spare);
}

/* Finds the competitors, and checks them. */
static ctopk_status open_row(struct row *row) {
    const struct job *job = row->worker->job;
    const struct order *o = &job->order;
    const struct settings *s = &row->settings;
    const struct key_range finite = finite_keys(o);
    if (!row->lane.n) return CTOPK_ERROR_NO_TOKEN;
    row->lane.k = row->lane.room = s->p && s->temperature ? s->k : 1;
    fill_field(row);
    const struct records *r = &row->field.pool->records;
    if (!r->count) return CTOPK_ERROR_NO_TOKEN;
    const struct key_range range = job->kernels->span_keys(o->key_width, r->keys, r->count);
    if (range.low < finite.low) return CTOPK_ERROR_LOGIT;
    if (range.low > finite.high) return CTOPK_ERROR_NO_TOKEN;
    row->best = range.low;
    row->temperature = decode_temperature(s->temperature ? s->temperature : DOUBLE_ONE);
    row->limit = s->min_p ? bound_of_min_p(o, row->best, row->temperature, s->min_p) : finite.high;
    row->exceeds = range.high > row->limit;
    return CTOPK_OK;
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
    f->weight = f->kernels->sum_weights(&f->scale, r->keys, r->count, row->next);
}

/* Applies p and min_p. What is kept is the cut's start of the field. Its weight is known only if
 * `weighs` asks for it, and its key means nothing. */
static struct cut keep_tokens(struct row *row, bool weighs) {
    struct field *f = &row->field;
    const bool has_p = row->settings.p < DOUBLE_ONE;
    uint64_t target = UINT64_MAX;
    if (has_p) {
        weigh_row(row);
        target = nearest_share(row->settings.p, f->weight);
        target += !target;
    }
    /* A logit of -inf weighs nothing, so it must be taken out only if weights do not decide. */
    if (row->exceeds && (row->settings.min_p || !(has_p || weighs))) {
        const size_t count = pick_within(f, row->limit);
        if (has_p) f->weight = weigh_keys(f, f->spare, count);
        keep_picked(f, count);
    }
    if (!has_p && weighs) weigh_row(row);
    const struct cut all = {0, f->pool->records.count, 0, f->weight};
    return target <= f->weight ? cut_field(f, target) : all;
}

static uint32_t draw_token(struct row *row) {
    const uint64_t kept = keep_tokens(row, true).weight;
    const uint64_t passed = nearest_share(row->settings.uniform, kept);
    return token_at(&row->field, cut_field(&row->field, passed < kept ? passed + 1 : kept));
}

#endif
