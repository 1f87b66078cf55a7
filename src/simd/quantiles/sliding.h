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
    const int64_t top = q->top;
    const bool takes_all = q->nan == NAN_COMPETES;
    const uint8_t *const mask = s->mask;
    const struct records r = *records;
    uint32_t *const ranks = s->scratch->ranks + s->chunk.inside.begin;
    size_t kept = 0;
    for (size_t i = 0, last = *free - 1; i < r.count; i++) {
        const int64_t key = load_int(kw, r.keys + i * kw);
        const bool competes = (takes_all | (key < top)) & (!mask || mask[i]);
        ranks[i] = (uint32_t)(last - (i - kept));
        put_record(kw, &r, kept, key, (uint32_t)i);
        kept += competes;
    }
    *free -= r.count - kept;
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

/* Counts each window's competitors. The sheet gets the same, but zero where it counts as empty. */
static void count_windows(struct sliding *s) {
    const struct question *q = &s->r->in.question;
    const struct span inside = s->chunk.inside;
    const size_t length = s->r->length, competitors = s->competitors, least = q->least;
    const uint32_t *const ranks = s->scratch->ranks;
    uint32_t *const sizes = s->scratch->sizes;
    int64_t *const counts = s->scratch->sheet.numbers;
    size_t size = 0, fewest = length, most = 0;
    for (size_t i = 0; i + 1 < length; i++) size += ranks[i] < competitors;
    for (size_t i = 0, count = s->chunk.count; i < count; size -= ranks[i++] < competitors) {
        size += ranks[i + length - 1] < competitors;
        sizes[i] = (uint32_t)size;
        counts[i] = size < least ? 0 : (int64_t)size;
        fewest = min_size(fewest, size), most = max_size(most, size);
    }
    s->fewest = fewest, s->most = most;
    for (size_t i = inside.begin, window = 0; q->nan == NAN_SPOILS && i < inside.end; i++) {
        if (ranks[i] < competitors || (s->mask && !s->mask[i - inside.begin])) continue;
        for (window = max_size(window, i - min_size(i, length - 1));
             window <= i && window < s->chunk.count; window++)
            counts[window] = 0;
    }
}

/* Returns whether any window has two neighbours. */
static bool ask_windows(const struct sliding *s, size_t fraction) {
    uint32_t *const by_size = s->scratch->by_size, *const asked = s->scratch->asked;
    const uint32_t *const sizes = s->scratch->sizes;
    const size_t fewest = s->fewest;
    uint32_t all = 0;
    for (size_t size = fewest; size <= s->most; size++) {
        const struct neighbours ranks = ranks_of(&s->r->in.question, fraction, size + !size);
        all |= by_size[size - fewest] = (uint32_t)(ranks.lower + ranks.upper);
    }
    asked[0] = by_size[0];
    for (size_t i = 0, count = s->most > fewest ? s->chunk.count : 0; i < count; i++)
        asked[i] = by_size[sizes[i] - fewest];
    return all % 2;
}

FORCE_INLINE void fetch_found_as(size_t w, const struct sliding *s, const uint32_t *found,
                                 const int64_t *counts, char *to) {
    const struct question *q = &s->r->in.question;
    const uint32_t *const order = s->worker->indices;
    const char *const x = s->x;
    const size_t count = s->chunk.count;
    const int64_t nothing = element_of(&q->order, q->nothing);
    size_t i = 0;
    for (; !counts && i < count; i++) memcpy(to + i * w, x + order[found[i]] * w, w);
    for (; i < count; i++)
        store_int(w, to + i * w, counts[i] ? load_int(w, x + order[found[i]] * w) : nothing);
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
    if (s.competitors == chunk.places && r->length >= in->question.least)
        a.counts = NULL;
    else
        count_windows(&s);
    if (s.most > s.fewest) TRACE(rank_turn, RANK_TURN_WINDOW_GAPS);
    for (; a.first_fraction < in->question.count && !must_stop(worker); a.first_fraction++) {
        const bool has_upper = ask_windows(&s, a.first_fraction);
        const struct slide slide = {
            r->length,         chunk.count,
            scratch->ranks,    scratch->asked,
            s.most > s.fewest, lay_out_bits(scratch->bits, chunk.places + 1),
            scratch->found[0], has_upper ? scratch->found[1] : NULL};
        in->job.kernels->slide_window(&slide);
        for (size_t side = 0; side <= has_upper; side++)
            BY_WIDTH(w, fetch_found_as, &s, scratch->found[side], a.counts,
                     sheet_cell(w, &scratch->sheet, 0, side, 0));
        a.upper = sheet_cell(w, &scratch->sheet, 0, has_upper, 0);
        in->receiver->take(in->receiver, &a);
    }
}

#endif
