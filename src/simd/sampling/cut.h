/* Weighted selection: where the running weight of a lane's ranking reaches a target, without a
 * sort.
 *
 * It reads keys in scratch only, and equal keys have equal weights. So it is quickselect that
 * weighs a side in place of counting it, and a run of ties is split by a division. */
#ifndef CTOPK_SAMPLING_CUT_H
#define CTOPK_SAMPLING_CUT_H

#include "../core/pool.h"
#include "weights.h"

/* These change the speed only. */
enum {
    /* Keys that a pivot is the median of. */
    PIVOT_PICKS = 7,
    /* Keys that a threshold is guessed from, in a field of eight times as many or more. The
     * threshold lets a few of them pass at least, and is of no use if it lets a third. */
    GUESS_PICKS = 512,
    GUESS_LEAST_COUNT = 8 * GUESS_PICKS,
    GUESS_LEAST_RANK = 2,
    GUESS_MOST_RANK = GUESS_PICKS / 3,
};

/* The tokens of a lane that are still in the running. They are always the start of its ranking. */
struct contenders {
    const struct kernels *kernels;
    size_t key_width;
    struct pool *pool; /* in index order */
    struct scale scale;
    uint64_t weight;     /* of them all */
    char *spare, *other; /* each has room for the pool's keys */
};

/* The start of a ranking: `before` tokens that beat the key, and the first `ties` that have it. */
struct cut {
    int64_t key;
    size_t before, ties;
    uint64_t weight, each; /* of them all, and of one with the key */
};

static uint64_t weigh_keys(const struct contenders *c, char *keys, size_t count) {
    return c->kernels->sum_weights(&c->scale, keys, count);
}

static uint64_t weigh_key(const struct contenders *c, int64_t key) {
    char keys[KEY_SLOTS * 8];
    BY_KEY_WIDTH(c->key_width, store_int, keys, key);
    return weigh_keys(c, keys, 1);
}

static int64_t key_of_rank(const struct contenders *c, const char *keys, size_t count, size_t rank,
                           char *spare) {
    return c->kernels->find_kth(c->key_width, keys, count, &rank, rank, spare);
}

/* The most by which a start may fall short of p, given the weight of its last token. */
FORCE_INLINE uint64_t grace_of(uint64_t weight) { return weight ? (weight - 1) / 100000 : 0; }

/* The shortest start of the keys' ranking that weighs `target` less its grace, or else all of them.
 * Overwrites f->spare and f->other, each for `total` keys and the slack.
 *
 * No start gets more than `grace`, which is below the target. One may qualify where a longer one
 * does not, so the search allows the most that any start not yet ruled out can have. If the side
 * that it chose then holds none, it begins again with less; weights fall by 1e5 for every two
 * such times. */
static struct cut find_cut(const struct contenders *c, const char *all, size_t total,
                           uint64_t target, uint64_t grace) {
    const size_t w = c->key_width;
    const char *keys = all;
    size_t count = total;
    char *side = c->spare, *next = c->other;
    struct cut cut = {0, 0, 0, 0, 0};
    /* Picked pivots may read the keys some times over. After that, each is the true median. */
    for (uint64_t budget = 6 * (uint64_t)count;;) {
        ASSERT(count && target - grace > cut.weight);
        if (budget >= count && count > PIVOT_PICKS) {
            budget -= count;
            BY_KEY_WIDTH(w, pick_evenly, keys, count / PIVOT_PICKS, PIVOT_PICKS, side);
            cut.key = key_of_rank(c, side, PIVOT_PICKS, PIVOT_PICKS / 2 + 1, side);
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

/* Copies the keys that a threshold admits to f->spare, and returns how many there are. */
static size_t pick_within(const struct contenders *c, int64_t threshold) {
    const size_t w = c->key_width, count = list_keys(c, int_min(w), threshold);
    BY_KEY_WIDTH(w, pick_listed_as, c->pool->records.keys, listed_places(c), count, c->spare);
    return count;
}

/* Drops all tokens but those that have just been picked. */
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

/* Guesses a threshold that leaves out `surplus` of the weight. A few picks say nothing of the heavy
 * tokens, but much of the tail, which is made of many light ones. False if it would keep many. */
static bool guess_cut(const struct contenders *c, uint64_t surplus, int64_t *threshold) {
    const struct records *r = &c->pool->records;
    const size_t w = c->key_width;
    char *picks = c->other + (GUESS_PICKS + RECORD_SLACK) * w;
    BY_KEY_WIDTH(w, pick_evenly, r->keys, r->count / GUESS_PICKS, GUESS_PICKS, picks);
    const uint64_t all = weigh_keys(c, picks, GUESS_PICKS);
    const uint64_t tail = surplus / r->count * GUESS_PICKS;
    if (all > tail) {
        const struct cut cut = find_cut(c, picks, GUESS_PICKS, all - tail, 0);
        *threshold = cut.key;
        if (cut.before >= GUESS_LEAST_RANK) return cut.before + cut.ties <= GUESS_MOST_RANK;
    }
    *threshold = key_of_rank(c, picks, GUESS_PICKS, GUESS_LEAST_RANK + 1, c->spare);
    if (*threshold > c->scale.horizon) *threshold = c->scale.horizon;
    return true;
}

/* find_cut() for the field. A long one is first narrowed by a guess with a small margin, or else by
 * one with a wide margin. */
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

/* The last token of a cut. */
static uint32_t token_at(const struct contenders *c, struct cut cut) {
    list_keys(c, cut.key, cut.key);
    const uint32_t place = listed_places(c)[cut.ties - 1];
    return c->pool->positions ? place : c->pool->records.indices[place];
}

#endif
