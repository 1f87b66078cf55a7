/* See quantiles.h. */
#include "quantiles.h"

#include "../simd/quantiles/api.h"
#include "../simd/quantiles/windows.h"
#include "../simd/rows/group_quantiles.h"
#include "interpolation.h"

struct courier {
    struct neighbour_arrays arrays;
    const delivery *d;
    shared_counter empties;
};

static void take_answers(struct receiver *self, const struct answers *a) {
    struct courier *c = (struct courier *)self;
    bool has_empty = false;
    copy_answers(self, a);
    if (c->d->found) interpolate_answers(c->d, *method_in(c->d->options.flags), a, self->lanes);
    if (c->d->found || !a->counts || counter_is_set(&c->empties)) return;
    for (size_t i = 0; i < a->lanes; i++) has_empty |= !a->counts[i];
    if (has_empty) fetch_increment(&c->empties);
}

static struct courier courier_of(const delivery *d) {
    return (struct courier){{{take_answers, 0}, d->lower, d->upper, d->counts}, d, 0};
}

static ctopk_status close_delivery(delivery *d, struct courier *c, ctopk_status status) {
    d->has_empty = counter_is_set(&c->empties);
    return status;
}

ctopk_status deliver_lanes(const ctopk_array *x, const int *axes, size_t axis_count, delivery *d) {
    struct courier c = courier_of(d);
    return close_delivery(d, &c,
                          find_quantiles(x, axes, axis_count, d->fractions, d->count, &d->mask,
                                         &c.arrays, &d->options));
}

ctopk_status deliver_windows(const ctopk_array *x, int axis, const ctopk_window *window,
                             delivery *d) {
    struct courier c = courier_of(d);
    return close_delivery(d, &c,
                          find_rolling_quantiles(x, axis, window, d->fractions, d->count, &d->mask,
                                                 &c.arrays, &d->options));
}

/* It stops once it has met all the groups that have a row. */
static void find_first_rows(const struct partition *p, size_t filled, int64_t *firsts) {
    struct query *q = p->q;
    const size_t groups = p->groups;
    uint8_t *const seen = (uint8_t *)take(q, groups + 1, 1);
    if (!seen) return;
    memset(firsts, -1, groups * 8);
    memset(seen, 0, groups);
    seen[groups] = 1;
    for (size_t first = 0, met = 0; first < q->n && met < filled; first += ROW_BLOCK) {
        const uint32_t *const group_of = p->group_of + first;
        FOR_EACH_WHERE(i, min_size(q->n - first, ROW_BLOCK), !seen[min_size(group_of[i], groups)], {
            if (!seen[group_of[i]]) firsts[group_of[i]] = (int64_t)(first + i);
            met += !seen[group_of[i]];
            seen[group_of[i]] = 1;
        });
    }
}

ctopk_status deliver_groups(const ctopk_array *x, const uint32_t *group_of, size_t groups,
                            int64_t *firsts, delivery *d) {
    struct courier c = courier_of(d);
    struct group_inquiry in;
    struct job job;
    CHECK(begin_group_inquiry(&in, &job, x, groups, d->count, NULL, &d->options));
    struct query q = {.options = job.options, .kernels = job.kernels, .n = job.whole.n};
    in.partition.group_of = group_of;
    open_query(&q);
    open_group_inquiry(&in, &q, d->fractions, &c.arrays);
    note_status(&q, answer_groups(&in));
    find_first_rows(&in.partition, in.filled, firsts);
    close_query(&q);
    return q.status;
}

void deliver_between(const delivery *d, size_t lanes) {
    const size_t w = dtype_traits[d->from].width;
    const struct answers all = {d->lower, d->upper, w, lanes * w, 0, d->count,
                                lanes,    0,        1, d->counts, 0};
    if (lanes) interpolate_answers(d, *method_in(d->options.flags), &all, lanes);
}
