/* The route for long windows: a chunk's elements are sorted once, and kernels/slide.h then follows
 * each fraction through their ranks. Places that do not compete rank behind all that do. So every
 * window has the same number of members, and only the rank that it asks for varies. */
#ifndef CTOPK_QUANTILES_SLIDING_H
#define CTOPK_QUANTILES_SLIDING_H

#include "answers.h"
#include "reading.h"
#include "window_scratch.h"

/* One lane's chunk. */
struct sliding {
    const struct rolling *r;
    struct worker *worker;
    struct window_scratch *scratch;
    struct chunk_of_windows chunk;
    const char *x;       /* its elements, staged */
    const uint8_t *mask; /* and theirs, or NULL */
    size_t competitors;
    size_t fewest, most; /* that a window has */
};

/* Keeps the competitors as records, and gives each other element the last rank that is free. */
FORCE_INLINE void drop_gaps_as(size_t kw, struct sliding *s, struct records *records,
                               size_t *free) {
    const struct question *q = &s->r->in.question;
    const struct kernels *kernels = s->r->in.job.kernels;
    const struct records r = *records;
    uint32_t *const ranks = s->scratch->ranks + s->chunk.inside.begin;
    size_t kept = 0;
    for (size_t first = 0; first < r.count; first += STRIP) {
        const uint64_t all = low_bits(r.count - first);
        uint64_t competes = s->mask ? kernels->mark_nonzero(s->mask + first) & all : all;
        if (q->nan != NAN_COMPETES) {
            uint64_t numbers;
            kernels->mark_lane(&q->order, q->top - 1, s->x + first * q->order.width, 1, 0,
                               &numbers);
            competes &= numbers;
        }
        for (uint64_t gaps = competes ^ all; gaps; gaps &= gaps - 1)
            ranks[first + first_bit(gaps)] = (uint32_t)--*free;
        for (; competes; competes &= competes - 1) {
            const size_t i = first + first_bit(competes);
            put_record(kw, &r, kept++, load_int(kw, r.keys + i * kw), (uint32_t)i);
        }
    }
    records->count = kept;
}

/* Fills in the ranks, and leaves the competitors' indices in order in worker->indices. */
static void rank_places(struct sliding *s) {
    const struct inquiry *in = &s->r->in;
    const struct span inside = s->chunk.inside;
    const size_t kw = in->job.order.key_width;
    struct worker *worker = s->worker;
    uint32_t *const ranks = s->scratch->ranks;
    struct records r = {worker->keys, worker->indices, inside.end - inside.begin};
    const struct stretch stretch = {s->x, s->mask, r.count, 0};
    const int64_t highest =
        in->job.kernels->load_keys(&in->question, &stretch, r.keys, worker->spare).high;
    const bool may_have_nan =
        in->question.nan != NAN_COMPETES && highest >= in->question.top >> (kw == 8 ? 32 : 0);
    const bool positions = !s->mask && !may_have_nan;
    size_t free = s->chunk.places;
    for (size_t i = 0; i < inside.begin; i++) ranks[i] = (uint32_t)--free;
    for (size_t i = inside.end; i < s->chunk.places; i++) ranks[i] = (uint32_t)--free;
    if (!positions) BY_KEY_WIDTH(kw, drop_gaps_as, s, &r, &free);
    if (r.count)
        in->job.kernels->stable_sort(kw, &worker->sorter, r, positions, r.count, worker->spare);
    if (has_stopped(worker)) return;
    UNROLL_FOUR for (size_t i = 0; i < r.count; i++) ranks[inside.begin + r.indices[i]] =
        (uint32_t)i;
    s->competitors = r.count;
}

static void count_windows(struct sliding *s) {
    const uint32_t *const ranks = s->scratch->ranks, competitors = (uint32_t)s->competitors;
    const size_t length = s->r->length;
    int64_t *const counts = s->scratch->sheet.numbers;
    size_t size = 0;
    for (size_t i = 0; i < length; i++) size += ranks[i] < competitors;
    size_t fewest = size, most = size;
    counts[0] = (int64_t)size;
    for (size_t i = 0, last = s->chunk.count - 1; i < last; i++) {
        size += (size_t)(ranks[i + length] < competitors) - (ranks[i] < competitors);
        counts[i + 1] = (int64_t)size;
        if (SELDOM(size - fewest > most - fewest))
            fewest = min_size(fewest, size), most = max_size(most, size);
    }
    s->fewest = fewest, s->most = most;
}

/* The counts for the receiver, which are zero where a window has too few, or a NaN that spoils it.
 * NULL if no window is empty. */
static const int64_t *mark_empty_windows(const struct sliding *s) {
    const struct question *q = &s->r->in.question;
    const struct span inside = s->chunk.inside;
    const size_t count = s->chunk.count, least = max_size(q->least, 1);
    const bool may_spoil = q->nan == NAN_SPOILS && s->competitors < inside.end - inside.begin;
    const int64_t *const sizes = s->scratch->sheet.numbers;
    int64_t *const counts = s->scratch->counts;
    if (s->fewest >= least && !may_spoil) return NULL;
    for (size_t i = 0; i < count; i++) counts[i] = (size_t)sizes[i] < least ? 0 : sizes[i];
    for (size_t i = inside.begin, window = 0; may_spoil && i < inside.end; i++) {
        if (s->scratch->ranks[i] < s->competitors || (s->mask && !s->mask[i - inside.begin]))
            continue;
        for (window = max_size(window, i - min_size(i, s->r->length - 1));
             window <= i && window < count; window++)
            counts[window] = 0;
    }
    return counts;
}

/* Returns whether any window has two neighbours. */
static bool ask_windows(const struct sliding *s, size_t fraction) {
    struct asked_rank *const by_size = s->scratch->by_size;
    uint32_t *const asked = s->scratch->asked;
    const int64_t *const sizes = s->scratch->sheet.numbers;
    const size_t fewest = s->fewest, count = s->most > fewest ? s->chunk.count : 0;
    bool has_upper = false;
    for (size_t size = fewest; size <= s->most; size++) {
        const struct neighbours ranks = ranks_of(&s->r->in.question, fraction, size + !size);
        by_size[size - fewest] =
            (struct asked_rank){(uint32_t)ranks.lower, 0 - (uint32_t)(ranks.upper - ranks.lower)};
        has_upper |= ranks.upper > ranks.lower;
    }
    asked[0] = by_size->lower;
    UNROLL_FOUR for (size_t i = 0; i < count; i++) asked[i] =
        by_size[(size_t)sizes[i] - fewest].lower;
    return has_upper;
}

/* A window without competitors has found a place that has no index. */
FORCE_INLINE void fetch_found_as(size_t w, const struct sliding *s, bool has_upper,
                                 const int64_t *emptied) {
    const struct question *q = &s->r->in.question;
    const struct window_scratch scratch = *s->scratch;
    const uint32_t *const order = s->worker->indices;
    const char *const x = s->x;
    const size_t count = s->chunk.count, fewest = s->fewest, varies = s->most > fewest;
    char *const lower = sheet_cell(w, &scratch.sheet, 0, false, 0), *const upper = sheet_cell(
                                                                        w, &scratch.sheet, 0, true,
                                                                        0);
    const int64_t nothing = element_of(&q->order, q->nothing);
    size_t i = 0;
    for (; !emptied && !has_upper && i < count; i++)
        memcpy(lower + i * w, x + order[scratch.found[0][i]] * w, w);
    for (; i < count; i++) {
        int64_t low = nothing, high = nothing;
        if (!emptied || emptied[i]) {
            const uint32_t two =
                scratch.by_size[varies ? (size_t)scratch.sheet.numbers[i] - fewest : 0].has_upper;
            const uint32_t first = scratch.found[0][i], next = scratch.found[has_upper][i];
            low = load_int(w, x + order[first] * w);
            high = load_int(w, x + order[first ^ ((first ^ next) & two)] * w);
        }
        store_int(w, lower + i * w, low), store_int(w, upper + i * w, high);
    }
}

/* The tile has one lane. */
static void slide_windows(const struct rolling *r, struct worker *worker, const struct tile *tile,
                          struct chunk_of_windows chunk) {
    const struct inquiry *in = &r->in;
    const size_t w = in->job.order.width, length = chunk.inside.end - chunk.inside.begin;
    struct window_scratch *scratch = &r->scratches[worker - in->workers];
    struct sliding s = {r, worker, scratch, chunk, worker->stage, NULL, 0, r->length, r->length};
    stage_part(in, tile, SOURCE, chunk.element, length, BY_LANE, worker->stage, length);
    if (tile->view[MASK].at) {
        stage_part(in, tile, MASK, chunk.element, length, BY_LANE, worker->stage_mask, length);
        s.mask = (const uint8_t *)worker->stage_mask;
    }
    rank_places(&s);
    if (has_stopped(worker)) return;
    struct answers a = answers_on(&scratch->sheet, w, 1, chunk.count);
    a.number = tile->number + chunk.first * r->number_step, a.number_step = r->number_step;
    a.n = r->length;
    const bool are_whole = s.competitors == chunk.places && r->length >= in->question.least;
    if (!are_whole) count_windows(&s);
    const int64_t *emptied = are_whole ? NULL : mark_empty_windows(&s);
    a.counts = are_whole ? NULL : emptied ? emptied : a.counts;
    if (s.most > s.fewest) TRACE(rank_turn, RANK_TURN_WINDOW_GAPS);
    for (; a.first_fraction < in->question.count && !must_stop(worker); a.first_fraction++) {
        const bool has_upper = ask_windows(&s, a.first_fraction);
        const struct slide slide = {
            r->length,         chunk.count,
            scratch->ranks,    scratch->asked,
            s.most > s.fewest, lay_out_bits(scratch->bits, chunk.places + 1),
            scratch->found[0], has_upper ? scratch->found[1] : NULL};
        in->job.kernels->slide_window(&slide);
        BY_WIDTH(w, fetch_found_as, &s, has_upper, emptied);
        a.upper = sheet_cell(w, &scratch->sheet, 0, has_upper, 0);
        in->receiver->take(in->receiver, &a);
    }
}

#endif
