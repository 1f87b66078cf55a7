/* The route for long windows: a chunk's elements are sorted once, and kernels/slide.h then follows
 * each fraction through their ranks. Where some places do not compete, the windows differ in
 * their sizes, and so in the ranks that they ask for. */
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
    const uint8_t *mask;      /* staged as the elements are, or NULL */
    size_t competitors, stop; /* as in `struct slide` */
    size_t fewest, most;      /* competitors that a window has */
};

static void fill_ranks(uint32_t *ranks, size_t count, uint32_t rank) {
    for (size_t i = 0; i < count; i += 16) /* a fixed count, which compilers vectorize */
        for (size_t j = 0; j < 16; j++) ranks[i + j] = rank;
}

FORCE_INLINE void place_in_order_as(size_t w, const struct sliding *s) {
    const struct question *q = &s->r->in.question;
    const uint32_t *const order = s->worker->indices;
    const char *const x = s->worker->stage;
    uint32_t *const ranks = s->scratch->ranks + s->chunk.inside.begin;
    char *const sorted = s->worker->keys;
    for (size_t i = 0, count = s->competitors; i < count; i++) {
        const size_t index = order[i];
        memcpy(sorted + i * w, x + index * w, w);
        ranks[index] = (uint32_t)i;
    }
    store_int(w, sorted + s->stop * w, element_of(&q->order, q->nothing));
}

/* Fills in the ranks, and leaves the competitors themselves in order in place of their keys. */
static void rank_places(struct sliding *s) {
    const struct inquiry *in = &s->r->in;
    const struct question *q = &in->question;
    const struct kernels *kernels = in->job.kernels;
    const size_t kw = q->order.key_width;
    struct worker *worker = s->worker;
    struct records r = {worker->keys, worker->indices, s->chunk.inside.end - s->chunk.inside.begin};
    const struct stretch stretch = {worker->stage, NULL, r.count, 0};
    const int64_t highest = kernels->load_keys(q, &stretch, r.keys, worker->spare).high;
    const bool positions = !s->mask && (q->nan == NAN_COMPETES || highest < short_top(q));
    if (!positions) r.count = kernels->keep_competitors(q, s->mask, r);
    s->competitors = r.count, s->stop = round_up(r.count, 4);
    if (r.count < s->chunk.places)
        fill_ranks(s->scratch->ranks, s->chunk.places, (uint32_t)s->stop + 2);
    if (r.count) kernels->stable_sort(kw, &worker->sorter, r, positions, r.count, worker->spare);
    if (!has_stopped(worker)) BY_WIDTH(q->order.width, place_in_order_as, s);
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
    uint32_t *const by_size = s->scratch->by_size, *const asked = s->scratch->asked, all = 0;
    const int64_t *const sizes = s->scratch->sheet.numbers;
    const size_t fewest = s->fewest, count = s->most > fewest ? s->chunk.count : 0;
    for (size_t size = fewest; size <= s->most; size++) {
        const struct neighbours ranks = ranks_of(&s->r->in.question, fraction, size + !size);
        all |= by_size[size - fewest] = (uint32_t)(ranks.lower + ranks.upper);
    }
    asked[0] = by_size[0];
    UNROLL_FOUR for (size_t i = 0; i < count; i++) asked[i] = by_size[(size_t)sizes[i] - fewest];
    return all % 2;
}

FORCE_INLINE void fetch_found_as(size_t w, const struct sliding *s, bool is_upper,
                                 const int64_t *emptied) {
    const char *const sorted = s->worker->keys;
    const size_t count = s->chunk.count, stop = s->stop;
    uint32_t *const found = s->scratch->found[is_upper];
    char *const to = sheet_cell(w, &s->scratch->sheet, 0, is_upper, 0);
    for (size_t i = 0; emptied && i < count; i++) found[i] = emptied[i] ? found[i] : (uint32_t)stop;
    UNROLL_FOUR for (size_t i = 0; i < count; i++) memcpy(to + i * w, sorted + found[i] * w, w);
}

/* The tile has one lane. */
static void slide_windows(const struct rolling *r, struct worker *worker, const struct tile *tile,
                          struct chunk_of_windows chunk) {
    const struct inquiry *in = &r->in;
    const size_t w = in->job.order.width, length = chunk.inside.end - chunk.inside.begin;
    struct window_scratch *scratch = &r->scratches[worker - in->workers];
    struct sliding s = {r, worker, scratch, chunk, NULL, 0, 0, r->length, r->length};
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
        const struct slide slide = {.length = r->length,
                                    .count = chunk.count,
                                    .ranks = scratch->ranks,
                                    .stop = s.stop,
                                    .asked = scratch->asked,
                                    .varies = s.most > s.fewest,
                                    .members = lay_out_bits(scratch->bits, s.stop + 4),
                                    .lower = scratch->found[0],
                                    .upper = has_upper ? scratch->found[1] : NULL};
        in->job.kernels->slide_window(&slide);
        BY_WIDTH(w, fetch_found_as, &s, false, emptied);
        if (has_upper) BY_WIDTH(w, fetch_found_as, &s, true, emptied);
        a.upper = sheet_cell(w, &scratch->sheet, 0, has_upper, 0);
        in->receiver->take(in->receiver, &a);
    }
}

#endif
