/* What a lane's search makes of each pass, and where it puts the fences of the next.
 *
 * A pass tells exactly how many keys lie below each fence, so it puts each wanted rank between two
 * of them. The rank's key is found if only one key fits there, or if the pass kept what lies there.
 * The first passes take the brackets. A rank that those miss has its range of keys cut in 16, again
 * and again, until what is left fits the pool: at most two passes for each byte of a key. */
#ifndef CTOPK_QUANTILES_SEARCH_H
#define CTOPK_QUANTILES_SEARCH_H

#include "brackets.h"

enum {
    SPLIT_PARTS = 16,   /* each pass over a missed range settles four bits of the key */
    BRACKET_FENCES = 4, /* the most that a bracket takes: two edges, and two for ties at its ends */
    /* A bracket that holds at most this part of a lane is narrow. At a tenth, a third of the steps
     * would have two of its keys in one slot, and the branch would cost more than it saves. */
    NARROW_FRACTION = 20,
};
_Static_assert(SPLIT_PARTS + 2 <= MOST_FENCES, "a split has a fence at each end, and one on top");

/* A fence that is not above the last one merges with it. */
static void add_fence(struct fences *f, int64_t at, bool is_edge) {
    if (!f->count || at > f->at[f->count - 1]) {
        ASSERT(f->count < MOST_FENCES);
        f->below[f->count] = 0;
        f->at[f->count++] = at;
    }
    f->edges ^= (uint32_t)is_edge << (f->count - 1);
}

FORCE_INLINE void clear_fences(struct search *s) {
    s->fences.count = s->fences.shown = 0;
    s->fences.edges = 0;
    s->fences.keeps_few = false;
    s->kept = 0;
}

/* A key that many elements have would flood the pool, so at a bracket's end it is only counted. */
static void fence_brackets(const struct inquiry *in, struct search *s) {
    size_t places = 0;
    do {
        const struct bracket *b = s->brackets++;
        places += b->last - b->first;
        if (b->has_ties) TRACE(rank_turn, RANK_TURN_TIED_ENDS);
        if (b->has_ties) add_fence(&s->fences, b->low, false);
        add_fence(&s->fences, b->low + b->has_ties, true);
        add_fence(&s->fences, b->high, true);
        if (b->has_ties && b->high < in->question.top) add_fence(&s->fences, b->high + 1, false);
    } while (s->brackets < s->brackets_end && s->fences.count + BRACKET_FENCES < MOST_FENCES &&
             places + s->brackets->last - s->brackets->first <= most_places(in));
    s->fences.keeps_few = places * NARROW_FRACTION <= in->sample;
}

static void fence_target(const struct inquiry *in, const struct target *t, struct fences *f) {
    const uint64_t span = (uint64_t)t->high - (uint64_t)t->low, part = (span - 1) / SPLIT_PARTS + 1;
    const bool fits = t->through - t->below <= in->capacity;
    TRACE(rank_turn, fits ? RANK_TURN_MISSED : RANK_TURN_SPLIT_RANGE);
    add_fence(f, t->low, fits);
    for (uint64_t i = 1; !fits && i < SPLIT_PARTS && i * part < span; i++)
        add_fence(f, (int64_t)((uint64_t)t->low + i * part), false);
    add_fence(f, t->high, fits);
}

/* Leaves no fences if the search is done. */
static void place_fences(const struct inquiry *in, struct search *s) {
    const struct target *t = s->targets, *end = t + s->target_count;
    clear_fences(s);
    while (t < end && t->is_found) t++;
    if (s->is_counted && t == end) return;
    if (s->brackets < s->brackets_end) {
        if (s->is_counted) TRACE(rank_turn, RANK_TURN_MORE_BRACKETS);
        fence_brackets(in, s);
    } else {
        fence_target(in, t, &s->fences);
    }
    add_fence(&s->fences, in->question.top, false);
}

/* For a pass over a sample, or else over the whole lane. */
static void keep_all_keys(const struct inquiry *in, struct search *s) {
    clear_fences(s);
    add_fence(&s->fences, in->question.top, true);
}

static void open_search(const struct inquiry *in, struct search *s) {
    s->is_counted = false;
    s->competitors = s->target_count = 0;
    s->brackets = s->brackets_end = NULL;
    keep_all_keys(in, s);
}

/* Whether the pass over its sample shows that a lane is empty, which ends its search. */
static bool is_spoilt(const struct inquiry *in, struct search *s) {
    if (in->question.nan != NAN_SPOILS || s->fences.below[0] == s->fences.shown) return false;
    TRACE(rank_turn, RANK_TURN_SAMPLED_NAN);
    s->competitors = s->target_count = 0;
    return s->is_counted = true;
}

static void settle_sample(const struct inquiry *in, struct rank_scratch *scratch, size_t lane) {
    struct search *s = &scratch->searches[lane];
    const size_t keys = s->fences.below[0], shown = s->fences.shown;
    s->brackets = s->brackets_end = scratch->brackets + lane * in->question.count;
    if (!is_spoilt(in, s)) {
        place_brackets(in, keys, count_competitors(&in->question, shown, keys), s);
        fill_brackets(in, scratch, keys, s);
    }
    place_fences(in, s);
}

FORCE_INLINE void add_target(const struct inquiry *in, struct search *s, size_t rank) {
    if (s->target_count && rank <= s->targets[s->target_count - 1].rank) return;
    s->targets[s->target_count++] = (struct target){
        rank, 0, SIZE_MAX, int_min(in->job.order.width), in->question.top, false, false, 0, 0};
}

/* The first pass has counted the competitors, on which the ranks depend. */
static void list_targets(const struct inquiry *in, struct search *s, size_t shown, size_t lower) {
    const struct question *q = &in->question;
    s->is_counted = true;
    s->competitors = count_competitors(q, shown, lower);
    for (size_t i = 0; s->competitors >= max_size(q->k, 1) && i < q->count; i++) {
        const struct neighbours ranks = ranks_of(q, i, s->competitors);
        add_target(in, s, ranks.lower);
        add_target(in, s, ranks.upper);
    }
}

/* Narrows a target to what lies before fence i. Returns whether that leaves it one key: the top, if
 * it is past the last fence. It is left none if another thread has changed the lane. */
FORCE_INLINE bool narrow_target(const struct fences *f, size_t i, struct target *t) {
    if (i && f->at[i - 1] >= t->low) t->low = f->at[i - 1], t->below = f->below[i - 1];
    if (i < f->count && f->at[i] <= t->high) t->high = f->at[i], t->through = f->below[i];
    t->key = t->low;
    t->ties = t->rank - t->below;
    return t->low >= t->high || t->low + 1 == t->high;
}

/* Finds the targets that are picked, whose ranks in the pool are those of the scratch's picks. */
static void pick_targets(const struct inquiry *in, struct rank_scratch *scratch, struct search *s,
                         size_t picked) {
    const struct pick *pick = scratch->picks;
    if (picked)
        in->job.kernels->find_picks(in->job.order.key_width, s->pool, s->kept, scratch->spare, 0,
                                    scratch->picks, picked);
    for (struct target *t = s->targets; pick < scratch->picks + picked; t++) {
        if (t->is_found || !t->is_picked) continue;
        t->is_found = true;
        t->key = pick->key;
        t->ties = pick++->ties;
    }
}

static void settle_pass(const struct inquiry *in, struct rank_scratch *scratch, struct search *s) {
    const struct fences *f = &s->fences;
    const size_t kept = s->kept;
    size_t picked = 0, fence = 0, dropped = 0; /* keys below that fence's part, and not kept */
    if (!s->is_counted) list_targets(in, s, f->shown, f->below[f->count - 1]);
    for (struct target *t = s->targets; t < s->targets + s->target_count; t++) {
        if (t->is_found) continue;
        for (; fence < f->count && f->below[fence] <= t->rank; fence++)
            if (count_bits(f->edges >> fence) % 2 == 0)
                dropped += f->below[fence] - (fence ? f->below[fence - 1] : 0);
        t->is_found = narrow_target(f, fence, t);
        t->is_picked = !t->is_found && count_bits(f->edges >> fence) % 2 && kept <= in->capacity &&
                       t->rank - dropped < kept;
        if (t->is_picked) scratch->picks[picked++].rank = t->rank - dropped;
    }
    pick_targets(in, scratch, s, picked);
    place_fences(in, s);
}

#endif
