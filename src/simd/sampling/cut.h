/* Weighted selection: finds where the running weight of a lane's ranking reaches a target, without
 * a sort. The *ranking* is the tokens from best to worst, with ties in index order, and a *start*
 * is its first so many tokens. Both top-p and a draw ask for the shortest start of some weight.
 *
 * The method is quickselect that weighs a side of the pivot in place of counting it. Equal keys
 * have equal weights, so a division finds the place within a run of ties. Only keys in scratch are
 * read. */
#ifndef CTOPK_SAMPLING_CUT_H
#define CTOPK_SAMPLING_CUT_H

#include "../core/pool.h"
#include "weights.h"

/* These change the speed only. */
enum {
    /* A pivot is the median of this many keys. More would split more evenly, but cost more in each
     * round. */
    PIVOT_SAMPLE = 7,
    /* A threshold is guessed from a sample of this many keys, if the contenders are at least eight
     * times as many. A larger sample guesses better, but must itself be weighed and cut. */
    GUESS_SAMPLE = 512,
    GUESS_LEAST_COUNT = 8 * GUESS_SAMPLE,
    /* The best few keys of a sample are mostly luck, so a guess is never closer than the key of
     * this rank, counted from 0. */
    GUESS_LEAST_RANK = 2,
    /* A guess that would keep more of the sample than this does not repay the pass that applies
     * it. */
    GUESS_MOST_RANK = GUESS_SAMPLE / 3,
};

/* The tokens of a lane that are still in the running. They are always a start of its ranking. */
struct contenders {
    const struct kernels *kernels;
    size_t key_width;
    struct pool *pool; /* in index order */
    struct scale scale;
    uint64_t weight;     /* of them all */
    char *spare, *other; /* each has room for the pool's keys */
};

/* A start of a ranking: the `before` tokens that beat the key, and the first `ties` that have
 * it. */
struct cut {
    int64_t key;
    size_t before, ties;
    uint64_t weight, each; /* of the whole start, and of one token with the key */
};

static uint64_t weigh_keys(const struct contenders *c, char *keys, size_t count) {
    return c->kernels->sum_weights(&c->scale, keys, count);
}

static uint64_t weigh_key(const struct contenders *c, int64_t key) {
    char keys[MAX_SLOTS * 8];
    BY_KEY_WIDTH(c->key_width, store_int, keys, key);
    return weigh_keys(c, keys, 1);
}

/* Here the best key has rank 1. */
static int64_t key_of_rank(const struct contenders *c, const char *keys, size_t count, size_t rank,
                           char *spare) {
    return c->kernels->find_kth(c->key_width, keys, count, &rank, rank, spare);
}

/* The *grace* of a start is the most by which it may fall short of p and still count as reaching
 * it. ctopk.h promises "less than 1e-5 of the last one's weight", so that probabilities of 0.5 and
 * 0.3 reach p = 0.8 however their logits were rounded. This is the greatest such integer. */
FORCE_INLINE uint64_t grace_of(uint64_t weight) { return weight ? (weight - 1) / 100000 : 0; }

/* Finds the shortest start of the keys' ranking that *qualifies*, or else returns all the keys. A
 * start qualifies if it weighs at least `target` less its grace, which is grace_of() its last token
 * but no more than `grace`. The caller's `grace` must be below the target, and 0 makes the search
 * exact. Overwrites c->spare and c->other, each for `total` keys and the slack.
 *
 * At the top of the loop:
 * 1. `keys` holds `count` keys that are consecutive in the ranking. The cut.before tokens ahead of
 *    them weigh cut.weight, and no start that ends among those qualifies.
 * 2. No start that has not been ruled out has a grace above `grace`. Weights only fall along the
 *    ranking, so each pivot that is passed may lower it.
 *
 * The difficulty is that a start may qualify where a longer one does not. If the weights are
 * 3000000, 5 and 5, and the target is 3000020, the first token qualifies with its grace of 29, but
 * the longer starts have no grace and fall short. So the search turns to the better side of a pivot
 * whenever that side could hold an answer with the greatest grace still possible. If the side turns
 * out to hold none, the keys beyond it have been dropped, and the search begins again with the
 * lower grace. The pivot's weight falls by a factor of 1e5 for every two such restarts, so the
 * recursion is less than ten deep. */
static struct cut find_cut(const struct contenders *c, const char *all, size_t total,
                           uint64_t target, uint64_t grace) {
    const size_t w = c->key_width;
    const char *keys = all;
    size_t count = total;
    char *side = c->spare, *next = c->other;
    struct cut cut = {0, 0, 0, 0, 0};
    /* As in introselect, rounds with a sampled pivot may read six times as many keys as there are,
     * which ordinary input does not need. After that each pivot is the true median, which halves
     * the keys. */
    for (uint64_t budget = 6 * (uint64_t)count;;) {
        ASSERT(count && target - grace > cut.weight);
        if (budget >= count && count > PIVOT_SAMPLE) {
            budget -= count;
            BY_KEY_WIDTH(w, pick_evenly, keys, count / PIVOT_SAMPLE, PIVOT_SAMPLE, side);
            cut.key = key_of_rank(c, side, PIVOT_SAMPLE, PIVOT_SAMPLE / 2 + 1, side);
        } else {
            cut.key = key_of_rank(c, keys, count, (count + 1) / 2, side);
        }
        const size_t better = c->kernels->copy_side(w, keys, count, cut.key, false, side);
        const uint64_t before = cut.weight + weigh_keys(c, side, better);
        if (before >= target - grace) {
            count = better;
        } else {
            const size_t worse = c->kernels->copy_side(w, keys, count, cut.key, true, side);
            const uint64_t each = cut.each = weigh_key(c, cut.key);
            if (grace > grace_of(each)) grace = grace_of(each);
            cut.before += better;
            cut.ties = count - better - worse;
            cut.weight = before + cut.ties * each;
            if (cut.weight >= target - grace) {
                /* The fewest ties that make up what is missing. */
                cut.ties = (size_t)((target - grace - before - 1) / each + 1);
                cut.weight = before + cut.ties * each;
                return cut;
            }
            if (cut.before + cut.ties == total) return cut;
            if (!worse) return find_cut(c, all, total, target, grace);
            cut.before += cut.ties;
            count = worse;
        }
        char *const filled = side;
        keys = filled;
        side = next;
        next = filled;
    }
}

/* list_keys() writes here, so the list lasts only until c->other is used again. */
FORCE_INLINE uint32_t *listed_places(const struct contenders *c) {
    return (uint32_t *)(void *)c->other;
}

/* Lists the places in the pool of the keys from low to high. */
static size_t list_keys(const struct contenders *c, int64_t low, int64_t high) {
    const struct records *r = &c->pool->records;
    const struct key_range range = {low, high};
    return c->kernels->list_between(c->key_width, r->keys, r->count, range, listed_places(c));
}

FORCE_INLINE void pick_listed_as(size_t w, const char *keys, const uint32_t *places, size_t count,
                                 char *to) {
    for (size_t i = 0; i < count; i++) memcpy(to + i * w, keys + (size_t)places[i] * w, w);
}

/* Copies the keys that a threshold admits to c->spare, lists their places, and returns how many
 * there are. */
static size_t pick_within(const struct contenders *c, int64_t threshold) {
    const size_t w = c->key_width, count = list_keys(c, int_min(w), threshold);
    BY_KEY_WIDTH(w, pick_listed_as, c->pool->records.keys, listed_places(c), count, c->spare);
    return count;
}

/* Drops all tokens but the `count` that pick_within() has just picked. */
static void keep_picked(const struct contenders *c, size_t count) {
    struct records *r = &c->pool->records;
    uint32_t *places = listed_places(c);
    for (size_t i = 0; !c->pool->positions && i < count; i++) places[i] = r->indices[places[i]];
    memcpy(r->keys, c->spare, count * c->key_width);
    memcpy(r->indices, places, count * sizeof *places);
    c->pool->positions = false;
    r->count = count;
}

/* Drops the tokens that a threshold leaves out, unless the rest would weigh less than `needed`. */
static bool narrow_contenders(struct contenders *c, int64_t threshold, uint64_t needed) {
    const size_t count = pick_within(c, threshold);
    const uint64_t weight = weigh_keys(c, c->spare, count);
    if (weight < needed) return false;
    keep_picked(c, count);
    c->weight = weight;
    return true;
}

/* Guesses a threshold that leaves out `surplus` of the weight. A sample says nothing about the few
 * heavy tokens, but it estimates the tail well, since that is made of many light ones. So the
 * surplus is scaled down to the sample's size, and the sample is cut where that much of its weight
 * lies beyond. Returns false if the threshold would keep too many tokens to be of use. */
static bool guess_cut(const struct contenders *c, uint64_t surplus, int64_t *threshold) {
    const struct records *r = &c->pool->records;
    const size_t w = c->key_width;
    /* The sample lies past the part of c->other that find_cut() overwrites. */
    char *picks = c->other + (GUESS_SAMPLE + RECORD_SLACK) * w;
    BY_KEY_WIDTH(w, pick_evenly, r->keys, r->count / GUESS_SAMPLE, GUESS_SAMPLE, picks);
    const uint64_t all = weigh_keys(c, picks, GUESS_SAMPLE);
    const uint64_t tail = surplus / r->count * GUESS_SAMPLE;
    if (all > tail) {
        const struct cut cut = find_cut(c, picks, GUESS_SAMPLE, all - tail, 0);
        *threshold = cut.key;
        if (cut.before >= GUESS_LEAST_RANK) return cut.before + cut.ties <= GUESS_MOST_RANK;
    }
    /* The cut would keep almost none of the sample, so the guess is the closest one allowed. It
     * need not reach past the horizon, where tokens weigh nothing. */
    *threshold = key_of_rank(c, picks, GUESS_SAMPLE, GUESS_LEAST_RANK + 1, c->spare);
    if (*threshold > c->scale.horizon) *threshold = c->scale.horizon;
    return true;
}

/* find_cut() for the contenders. If they are many, it first tries to drop most of them. The weight
 * beyond the target could all go, but the guess is rough, so it aims to leave out three quarters of
 * that, and if this drops too much, one quarter. narrow_contenders() checks each guess, so the
 * result does not depend on them. */
static struct cut cut_contenders(struct contenders *c, uint64_t target, uint64_t grace) {
    const struct records *r = &c->pool->records;
    const uint64_t surplus = c->weight - target;
    int64_t threshold;
    if (r->count >= GUESS_LEAST_COUNT && target <= c->weight &&
        guess_cut(c, surplus / 4 * 3, &threshold) && !narrow_contenders(c, threshold, target) &&
        guess_cut(c, surplus / 4, &threshold))
        narrow_contenders(c, threshold, target);
    return find_cut(c, r->keys, r->count, target, grace);
}

/* The index of the last token of a cut. */
static uint32_t token_at(const struct contenders *c, struct cut cut) {
    list_keys(c, cut.key, cut.key);
    const uint32_t place = listed_places(c)[cut.ties - 1];
    return c->pool->positions ? place : c->pool->records.indices[place];
}

#endif
