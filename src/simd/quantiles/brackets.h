/* Guesses between which keys the wanted ranks lie, as Floyd and Rivest's SELECT does.
 *
 * Of s sampled elements, about s p lie below the fraction p of the lane, with a variance of
 * s p (1 - p). So the keys that stand a few standard deviations before and after place s p of the
 * sorted sample are very likely to enclose that fraction, and little else. */
#ifndef CTOPK_QUANTILES_BRACKETS_H
#define CTOPK_QUANTILES_BRACKETS_H

#include "../core/root.h"
#include "reading.h"

enum {
    PART_BITS = 16,
    PLACES_FOR_A_TIE = 16, /* fewer ties at a bracket's end are kept like any other keys */
};

/* The sample has an element of each of some equal parts of the lane. This is their length, with
 * PART_BITS after the point. */
FORCE_INLINE uint64_t sampled_part(uint64_t n, uint64_t size) {
    return (n / size << PART_BITS) + (n % size << PART_BITS) / size;
}

/* Its place in the i-th part falls in with no period of the data. Single elements, unlike runs, are
 * as good a sample of a smooth signal as of noise. */
FORCE_INLINE size_t sampled_index(size_t i, uint64_t part) {
    uint64_t mixed = (i + 1) * (uint64_t)0x9e3779b97f4a7c15u;
    mixed = (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93u >> (64 - PART_BITS);
    return (size_t)((i * part >> PART_BITS) + (mixed * (part >> PART_BITS) >> PART_BITS));
}

FORCE_INLINE void copy_scattered_as(size_t w, const char *const *from, size_t count, char *to) {
    for (size_t i = 0; i < count; i++) memcpy(to + i * w, from[i], w);
}

/* Many elements are prefetched before any is read, so that they wait for memory together. */
NO_INLINE void copy_sampled(size_t w, const struct inquiry *in, size_t operand, const char *x,
                            uint64_t part, size_t first, size_t count, char *to) {
    enum { TOGETHER = 64 };
    for (size_t done = 0; done < count; done += TOGETHER) {
        const size_t some = min_size(count - done, TOGETHER);
        const char *from[TOGETHER];
        for (size_t i = 0; i < some; i++) {
            from[i] = x + offset_in_lane(in, operand, sampled_index(first + done + i, part));
            prefetch(from[i], 0);
        }
        BY_WIDTH_OR_BYTE(w, copy_scattered_as, from, some, to + done * w);
    }
}

/* Stages a block of one lane's sample of some size, from place `first` on. */
static struct block read_sample(const struct inquiry *in, struct worker *worker,
                                const struct tile *tile, size_t lane, size_t size, size_t first,
                                size_t end) {
    const size_t w = in->job.order.width;
    const uint64_t part = sampled_part(tile->n, size);
    struct block block = {
        {{worker->stage, 0, 0}, {NULL, 0, 0}}, min_size(in->block, end - first), 0};
    copy_sampled(w, in, SOURCE, element_at(&tile->view[SOURCE], lane, 0), part, first, block.length,
                 worker->stage);
    if (in->is_swapped) in->job.kernels->swap_bytes(w, worker->stage, block.length);
    if (tile->view[MASK].at)
        copy_sampled(1, in, MASK, element_at(&tile->view[MASK], lane, 0), part, first, block.length,
                     block.view[MASK].at = worker->stage_mask);
    return block;
}

/* The most places of the sample that the brackets of one pass may span, to fit the pool. */
static size_t most_places(const struct inquiry *in) {
    return (size_t)(0.875 * (double)in->capacity * (double)in->sample / (double)in->job.whole.n);
}

/* Lists brackets that do not overlap, for a sample with so many keys and competitors. */
static void place_brackets(const struct inquiry *in, size_t keys, size_t competitors,
                           struct search *s) {
    const struct question *q = &in->question;
    struct bracket *end = s->brackets;
    for (size_t i = 0; i < q->count; i++) {
        /* A k is a known share of all elements, but not of those that compete. */
        const double p = q->k ? (double)q->k / (double)in->job.whole.n : q->fractions[i];
        const double centre = p * (double)(q->k ? in->sample : competitors);
        /* Near an end the count is skewed, which the constant makes up for. */
        const size_t margin =
            root_of(centre * (1 - p) * (double)BRACKET_MARGIN * (double)BRACKET_MARGIN, 2) / 10 + 4;
        const size_t middle = (size_t)centre;
        struct bracket next = {min_size(middle - min_size(middle, margin), keys),
                               min_size(middle + margin + 1, keys + 1), 0, 0, false};
        if (end > s->brackets && next.first <= end[-1].last) {
            if (next.last <= end[-1].last) continue;
            next.first = end[-1].last;
            if (next.last - end[-1].first <= most_places(in)) next.first = (--end)->first;
        }
        *end++ = next;
    }
    s->brackets_end = end;
}

/* Gives the brackets their keys, from the `keys` of the sample that are in the pool. */
static void fill_brackets(const struct inquiry *in, struct rank_scratch *scratch, size_t keys,
                          struct search *s) {
    struct pick *pick = scratch->picks;
    for (const struct bracket *b = s->brackets; b < s->brackets_end; b++) {
        if (b->first) pick++->rank = b->first - 1;
        if (b->last <= keys) pick++->rank = b->last - 1;
    }
    if (pick > scratch->picks)
        in->job.kernels->find_picks(in->job.order.key_width, s->pool, keys, scratch->spare, 0,
                                    scratch->picks, (size_t)(pick - scratch->picks));
    const struct pick bottom = {0, int_min(in->job.order.width), 0}, top = {0, in->question.top, 0};
    pick = scratch->picks;
    for (struct bracket *b = s->brackets; b < s->brackets_end; b++) {
        const struct pick *low = b->first ? pick++ : &bottom;
        const struct pick *high = b->last <= keys ? pick++ : &top;
        b->low = low->key;
        b->high = high->key;
        b->has_ties = max_size(low->ties, high->ties) * PLACES_FOR_A_TIE > b->last - b->first;
    }
}

#endif
