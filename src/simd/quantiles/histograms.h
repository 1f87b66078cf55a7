/* The route for many fractions of a long lane, whose brackets would take many passes.
 *
 * One pass counts the keys in each of some thousand bins, which shows the bin of every wanted rank.
 * A second keeps the keys of those bins, and the ranks are picked among them. A small sample says
 * where the bins should lie, and which keys are so common that they would flood the pool. If it has
 * misled, the brackets of quantiles/passes.h find what is left. */
#ifndef CTOPK_QUANTILES_HISTOGRAMS_H
#define CTOPK_QUANTILES_HISTOGRAMS_H

#include "binning.h"
#include "passes.h"

enum { SHARED_BIN_PART = 8 }; /* if one key in so many has the same bin, the counts are copied */

struct census {
    const struct inquiry *in;
    struct worker *worker;
    const struct tile *tile;
    struct rank_scratch *scratch; /* the first worker's */
    struct search *search;
    struct binning binning;
    size_t fitted; /* how many picks the scratch has from the sample */
    size_t copies; /* of the counts */
    bool is_exact; /* each bin but the first and the last has one key */
    bool keeps;    /* the first pass is over */
};

/* The pool has the `keys` of a sample, one or more. */
static void open_census(struct census *c, size_t keys) {
    const struct inquiry *in = c->in;
    struct pick *picks = c->scratch->picks;
    struct binning *b = &c->binning;
    const size_t count = c->fitted = min_size(keys, FITTED_KEYS), run = count / SHARED_BIN_PART;
    for (size_t i = 0; i < count; i++) picks[i].rank = i * (keys - 1) / max_size(count - 1, 1);
    in->job.kernels->find_picks(in->job.order.key_width, c->search->pool, keys, c->scratch->spare,
                                0, picks, count);
    bool is_shared = (in->bin_sample - keys) * SHARED_BIN_PART > in->bin_sample;
    for (size_t i = run; i < count; i++) is_shared |= picks[i].key == picks[i - run].key;
    c->is_exact = fit_bins(&in->question, picks, count,
                           used_bins(in->bins / (is_shared ? COUNT_STREAMS : 1)), b);
    c->copies = b->bins * COUNT_STREAMS <= in->bins ? COUNT_STREAMS : 1;
    if (c->copies > 1) TRACE(rank_turn, RANK_TURN_COPIED_COUNTS);
}

/* The i-th share of a pass. All workers add to the first one's pool. */
static void census_share(void *argument, size_t i) {
    const struct census *c = (const struct census *)argument;
    const struct inquiry *in = c->in;
    const size_t kw = in->job.order.key_width, share = in->job.plan.share;
    const size_t end = min_size((i + 1) * share, c->tile->n);
    struct worker *worker = c->worker + i;
    struct histogram h = scratch_of(in, worker)->histogram;
    if (!c->keeps) memset(h.counts, 0, c->copies * c->binning.bins * 4);
    for (size_t first = i * share; first < end && !stops_before(in, worker, first);
         first += in->block) {
        const struct block block = read_block(in, worker, c->tile, first, end);
        const struct stretch stretch = stretch_of(&block, 0);
        if (!c->keeps) {
            in->job.kernels->count_keys(&in->question, &stretch, &h);
            continue;
        }
        const size_t count = in->job.kernels->keep_wanted(&in->question, &stretch, &h);
        const size_t at = fetch_add(&c->search->kept, count);
        if (at + count <= in->capacity) memcpy(c->search->pool + at * kw, h.keys, count * kw);
    }
    scratch_of(in, worker)->histogram = h;
}

/* Returns false if the call is to stop. */
static bool run_census(struct census *c) {
    const struct histogram *first = &c->scratch->histogram;
    for (size_t i = 0; i < splitters_of(c->in); i++) {
        struct histogram *h = &c->scratch[i].histogram;
        h->binning = &c->binning;
        h->copy_pitch = c->copies > 1 ? c->binning.bins : 0;
        h->shown = h->lower = 0;
        /* The tables take the place of the first worker's counts. */
        h->places = (const uint16_t *)first->counts;
        h->is_wanted = (const uint8_t *)(h->places + c->binning.bins);
        h->wanted = first->wanted;
    }
    run_workers(c->worker, splitters_of(c->in), census_share, c);
    return !must_stop(c->worker);
}

static void add_counts(uint32_t *restrict to, const uint32_t *restrict from, size_t bins) {
    size_t i = 0;
    for (; i + 16 <= bins; i += 16) /* a fixed count, which compilers vectorize */
        for (size_t j = 0; j < 16; j++) to[i + j] += from[i + j];
    for (; i < bins; i++) to[i] += from[i];
}

/* Lists the targets, and the bins of those whose keys the counts do not tell. Returns how many bins
 * that makes. Keys from the top on are behind all others, in the last bins that have any. */
static size_t list_wanted_bins(const struct census *c) {
    const struct inquiry *in = c->in;
    const struct binning *b = &c->binning;
    struct histogram *h = &c->scratch->histogram;
    struct search *s = c->search;
    size_t wanted = 0, bin = 0, below = 0;
    for (size_t i = 1; i < splitters_of(in) * c->copies; i++) {
        const struct histogram *other = &c->scratch[i / c->copies].histogram;
        add_counts(h->counts, other->counts + i % c->copies * b->bins, b->bins);
        if (i % c->copies == 0) h->shown += other->shown, h->lower += other->lower;
    }
    list_targets(in, s, h->shown, h->lower);
    for (struct target *t = s->targets; t < s->targets + s->target_count; t++) {
        while (t->rank >= below + h->counts[bin]) below += h->counts[bin++];
        t->is_found = t->rank >= h->lower || (c->is_exact && bin > 0 && bin < b->bins - 1);
        t->key = b->ranges[0].low + (int64_t)used_bins(bin);
        if (t->is_found && in->job.order.key_width == 8)
            t->key = key_of_short(&b->shortening, t->key);
        if (t->rank >= h->lower) t->key = in->question.top;
        if (t->is_found && t->rank < h->lower) TRACE(rank_turn, RANK_TURN_EXACT_BINS);
        if (t->is_found || (wanted && h->wanted[wanted - 1].number == bin)) continue;
        h->wanted[wanted++] = (struct wanted_bin){
            .number = bin, .below = below, .count = min_size(h->counts[bin], h->lower - below)};
    }
    return wanted;
}

/* Gives each wanted bin the key that repeats most among its part of the sample, if any does. */
static void find_common_keys(const struct census *c, struct wanted_bin *bin, size_t count) {
    const struct pick *picks = c->scratch->picks;
    const struct wanted_bin *const end = bin + count;
    size_t most = 0;
    for (size_t i = 0; i < c->fitted; i++) {
        const size_t ties = picks[i].ties;
        const size_t number = bin_of(&c->binning, c->in->job.order.key_width, picks[i].key);
        while (bin < end && bin->number < number) bin++, most = 0;
        if (bin == end || bin->number > number || ties <= most) continue;
        TRACE(rank_turn, RANK_TURN_COMMON_KEY);
        bin->has_common = true, bin->common = picks[i].key, most = ties;
    }
}

/* Finds the targets in some bins, whose keys the pool has. False if it has not just those, as when
 * it has overflowed, or another thread has changed the lane. */
static bool pick_in_bins(const struct census *c, const struct wanted_bin *bin,
                         const struct wanted_bin *end) {
    struct search *s = c->search;
    struct target *t = s->targets, *const last = t + s->target_count;
    struct pick *picks = c->scratch->picks;
    size_t picked = 0, before = 0;
    for (struct target *each = t; each < last; each++) each->is_picked = false;
    for (; bin < end; bin++) {
        const size_t less = bin->has_common ? bin->sides[0] : bin->count;
        const size_t kept = less + (bin->has_common ? bin->sides[1] : 0);
        if (kept > bin->count) return false;
        for (; t < last && t->rank < bin->below + bin->count; t++) {
            if (t->is_found) continue;
            const size_t rank = t->rank - bin->below, dropped = bin->count - kept;
            t->key = bin->common;
            t->is_found = rank - less < dropped;
            t->is_picked = !t->is_found;
            if (t->is_picked) picks[picked++].rank = before + rank - (rank < less ? 0 : dropped);
        }
        before += kept;
    }
    if (before != s->kept || before > c->in->capacity) return false;
    pick_targets(c->in, c->scratch, s, picked);
    return true;
}

/* Takes the wanted bins through as many passes as the pool needs. A bin with a common key is first
 * trusted to have few others. Returns false if some targets are left. */
static bool keep_wanted_bins(struct census *c, size_t count) {
    struct wanted_bin *const wanted = c->scratch->histogram.wanted;
    uint16_t *const places = (uint16_t *)c->scratch->histogram.counts;
    uint8_t *const is_wanted = (uint8_t *)(places + c->binning.bins);
    const size_t capacity = c->in->capacity;
    bool trusts = true;
    c->keeps = true;
    for (size_t i = 0; i < count; i++)
        if (wanted[i].count > capacity && !wanted[i].has_common) return false;
    for (size_t first = 0, end; first < count; first = end) {
        size_t expected = 0;
        if (first) TRACE(rank_turn, RANK_TURN_MORE_BINS);
        memset(is_wanted, 0, c->binning.bins);
        for (end = first; end < count && end - first <= UINT16_MAX; end++) {
            expected += trusts && wanted[end].has_common ? 0 : wanted[end].count;
            if (end > first && expected > capacity - capacity / 8) break;
            is_wanted[wanted[end].number] = 1;
            places[wanted[end].number] = (uint16_t)(end - first);
            wanted[end].sides[0] = wanted[end].sides[1] = 0;
        }
        c->search->kept = 0;
        c->scratch->histogram.wanted = wanted + first;
        const bool goes_on = run_census(c);
        c->scratch->histogram.wanted = wanted;
        if (!goes_on) return false;
        if (pick_in_bins(c, wanted + first, wanted + end)) continue;
        if (!trusts) return false;
        trusts = false, end = first;
    }
    return true;
}

/* Returns whether the search is done. */
static bool take_census(struct census *c) {
    struct search *s = c->search;
    run_pass(c->in, c->worker, c->tile, c->in->bin_sample);
    if (is_spoilt(c->in, s)) return true;
    if (has_stopped(c->worker) || !s->kept) return false;
    open_census(c, s->kept);
    if (!run_census(c)) return false;
    const size_t count = list_wanted_bins(c);
    find_common_keys(c, c->scratch->histogram.wanted, count);
    return keep_wanted_bins(c, count);
}

/* The tile has one lane. */
static void run_histogram(const struct inquiry *in, struct worker *worker,
                          const struct tile *tile) {
    struct rank_scratch *scratch = scratch_of(in, worker);
    struct census c = {
        .in = in, .worker = worker, .tile = tile, .scratch = scratch, .search = scratch->searches};
    open_search(in, c.search);
    if (!take_census(&c) && !has_stopped(worker)) {
        TRACE(rank_turn, RANK_TURN_CROWDED_BIN);
        keep_all_keys(in, c.search);
        run_passes(in, worker, tile);
    }
    close_searches(in, worker, tile);
}

#endif
