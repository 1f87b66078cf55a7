/* Argmin, the search for k = 1: the index of the first element of a lane that has the least key.
 *
 * Tracking an index for every element would cost more than the minimum itself, so the search only
 * tracks blocks, and narrows down in three steps:
 *
 * 1. Each block of a few vectors is folded into one vector of minima. Each slot keeps the least
 *    that it has seen, and the number of the first block that had it, without a branch.
 * 2. At the end of a *chunk* of blocks, the slots are reduced to its *lead*: the best key, and the
 *    first block that has it. A later chunk wins only with a strictly better key.
 * 3. The one winning block is read again, to find the first element with that key.
 *
 * For example, with two slots and blocks of four keys:
 *
 *     block             0           1           2
 *     keys           9 6  7 8    8 3  9 5    3 7  4 9
 *     its minima       7 6         8 3         3 7
 *     least so far     7 6         7 3         3 3
 *     from block       0 0         0 1         2 1
 *
 * Both slots end with 3, the earlier of their blocks is 1, and a search of that finds index 5.
 *
 * In a long lane nearly all the work is in step 1, and much of that is making keys. find_lead()
 * therefore tries to compare something cheaper. */
#ifndef CTOPK_KERNELS_ARGMIN_H
#define CTOPK_KERNELS_ARGMIN_H

#include "../core/chunk.h"
#include "sample_minima.h"

/* The first index whose key is within the threshold, among the `size` elements from `start` on. It
 * takes 32 at a time from the end, so that the earliest find is the last to be kept, and no branch
 * depends on the data. It returns `start` if there is none, which happens only if the mask hides
 * them all or another thread has overwritten the element. */
V_INLINE size_t search_block(size_t w, bool is_float, const struct v_order *o,
                             const struct chunk *chunk, size_t start, size_t size,
                             vec_t threshold) {
    const size_t slots = ISA_SLOTS(w);
    const bool forward = chunk->step > 0;
    size_t found = start;
    for (size_t i = start + size; i > start;) {
        i -= 32;
        const char *x = lowest_of(chunk, i, 32);
        vec_t fails[32];
        UNROLL for (size_t j = 0; j < 32 / slots; j++) fails[j] =
            v_less(w, threshold, loose_keys(w, is_float, o, x + j * slots * w));
        const uint64_t bits =
            (uint32_t)~(v_bits32(w, fails) | (chunk->mask ? hidden_bits(chunk->mask + i) : 0));
        const size_t first = forward ? v_lowest(bits) : 32 - bit_length(bits | 1);
        found = bits ? i + first : found;
    }
    return found;
}

/* Each slot's extreme among the bit patterns of a block. Two accumulators halve the chain of
 * dependent instructions. Unless `highest` is NULL, it is raised to the greatest unsigned pattern,
 * which is a negative NaN if the block has one. */
V_INLINE vec_t fold_bits(size_t w, enum extreme extreme, const char *x, size_t block,
                         vec_t *highest) {
    vec_t kept[2], high[2];
    UNROLL for (size_t j = 0; j < block / ISA_SLOTS(w); j++) {
        const vec_t v = highest || w == 8 ? v_load(w, x + j * ISA_SLOTS(w) * w)
                                          : v_load_once(w, x + j * ISA_SLOTS(w) * w);
        kept[j % 2] = j < 2 ? v : more_extreme(w, extreme, kept[j % 2], v);
        if (highest) high[j % 2] = j < 2 ? v : v_max_unsigned(w, high[j % 2], v);
    }
    if (highest) *highest = v_max_unsigned(w, *highest, v_max_unsigned(w, high[0], high[1]));
    return more_extreme(w, extreme, kept[0], kept[1]);
}

/* Each slot's least value of element ^ flip in a block. The four possible flips only exchange one
 * extreme for another, so it finds that extreme of the bits as they are, and flips the result:
 *
 *     flip             extreme of the bits   integers             floats
 *     no bits          least signed          signed, smallest     positive, smallest
 *     all bits         greatest signed       signed, largest      positive, largest
 *     the sign bit     least unsigned        unsigned, smallest   negative, largest
 *     all other bits   greatest unsigned     unsigned, largest    negative, smallest
 *
 * NaN can come first only if the largest do, so only those two cases follow `highest`. */
V_INLINE vec_t least_flipped(size_t w, int64_t flip, const char *x, size_t block, vec_t *highest) {
    vec_t bits;
    if (flip == -1)
        bits = fold_bits(w, GREATEST, x, block, highest);
    else if (flip == 0 || w == 8)
        bits = fold_bits(w, LEAST, x, block, NULL);
    else if (flip < 0)
        bits = fold_bits(w, LEAST_UNSIGNED, x, block, highest);
    else
        bits = fold_bits(w, GREATEST_UNSIGNED, x, block, NULL);
    return v_xor(bits, v_set(w, flip));
}

/* Each slot's least exact key in a block. Merging keeps the order, so only the minimum is
 * merged. */
V_INLINE vec_t least_key(size_t w, bool is_float, const struct v_order *o, const char *x,
                         const uint8_t *mask, bool masked, size_t block) {
    vec_t least[2];
    UNROLL for (size_t j = 0; j < block / ISA_SLOTS(w); j++) {
        const size_t at = j * ISA_SLOTS(w);
        const vec_t v = masked ? masked_keys(w, is_float, o, x + at * w, mask + at)
                               : loose_keys(w, is_float, o, x + at * w);
        least[j % 2] = j < 2 ? v : v_min(w, least[j % 2], v);
    }
    return exact_keys(w, is_float, o,
                      block > ISA_SLOTS(w) ? v_min(w, least[0], least[1]) : least[0]);
}

/* Steps 1 and 2 for one chunk. Keys are made by `o`. BY_BITS uses `flip` and `highest` instead, and
 * the lead's key is then the least of the flipped bits. */
V_INLINE struct lead search_chunk(size_t w, bool is_float, enum comparand by, size_t block,
                                  const struct v_order *o, int64_t flip, struct chunk chunk,
                                  vec_t *highest) {
    const bool masked = by == BY_MASKED_KEYS;
    const vec_t worst = v_set(w, int_max(w));
    vec_t keys = worst, blocks = v_set(w, 0), number = blocks;
    for (size_t i = chunk.begin; i < chunk.end; i += block) {
        const size_t start = min_size(i, chunk.last);
        const char *at = lowest_of(&chunk, start, block);
        prefetch_stream(at, chunk.ahead, block * w);
        if (masked) prefetch_bytes(chunk.mask + start, chunk.ahead / (ptrdiff_t)w, block);
        const vec_t least =
            by == BY_BITS
                ? least_flipped(w, flip, at, block, highest)
                : least_key(w, is_float, o, at, masked ? chunk.mask + start : NULL, masked, block);
        /* Block numbers only rise, so a maximum can stand in for a select. */
        const vec_t better = v_less(w, least, keys);
        blocks =
            w == 8 ? v_select(better, number, blocks) : v_max(w, blocks, v_and(number, better));
        keys = v_min(w, keys, least);
        number = v_add(w, number, v_set(w, 1));
    }
    /* Slots that lack the best key get the greatest number, so the least is the first block with
     * it. */
    const vec_t least = spread_least(w, keys);
    blocks = spread_least(w, v_max(w, blocks, v_and(worst, v_less(w, least, keys))));
    const struct lead lead = {
        v_first(w, least), min_size(chunk.begin + (size_t)v_first(w, blocks) * block, chunk.last)};
    return lead;
}

/* The bet for floats of 2 or 4 bytes: that the chunk's best element has the given sign, and is
 * neither a zero nor a NaN. All elements get the flip of that sign, whichever they have, and no
 * offset. Returns whether the bet is won, in which case *lead is right.
 *
 * Both flips treat the sign bit alike. So the flipped bits put the two signs in the right order,
 * and the elements of the given sign too, but they reverse those of the other sign. With the
 * largest first and a bet on a positive sign, they rank like this, from the best on the left:
 *
 *     +NaN  +inf  2.0  1.0  +0.0  |  -NaN  -inf  -2.0  -1.0  -0.0
 *
 * The winner by the bits is therefore the true one, unless one of these shows:
 *
 * 1. It has the other sign, whose order is reversed.
 * 2. It is a zero, which may tie with an earlier zero of the other sign.
 * 3. It is a NaN, which may belong last, or tie with an earlier NaN.
 * 4. NaN comes first, and the chunk has a negative one. That is the only element that deserves to
 *    win and does not show in the winner, so `highest` watches for it. */
V_INLINE bool bet_on_sign(size_t w, size_t block, const struct order *o, bool negative,
                          struct chunk chunk, struct lead *lead) {
    const int64_t flip = negative ? o->flip_negative : o->flip, infinity = infinity_bits(w, o);
    vec_t highest = v_set(w, 0);
    *lead = search_chunk(w, true, BY_BITS, block, NULL, flip, chunk, &highest);
    const bool has_negative_nan =
        v_any(v_less(w, v_set(w, infinity), v_xor(highest, v_set(w, int_min(w)))));
    const int64_t element = lead->key ^ flip, size = element & int_max(w);
    lead->key = loose_key(w, true, o, element);
    if ((element < 0) != negative || !size || size > infinity ||
        (has_negative_nan && o->offset > 0))
        return false;
    TRACE(shortcut, SHORTCUT_LANE_BET);
    return true;
}

/* For each 4-byte slot: its least flipped bits, the first and the last block that had them, and
 * `highest` as in fold_bits(). Only the slots that hold upper halves of doubles mean anything. */
struct halves {
    vec_t keys, first, last, highest;
};

/* Step 1 for doubles, each read as two 4-byte integers. That makes a block twice as many entries
 * long, so it is folded in two parts. */
V_INLINE struct halves fold_halves(enum extreme extreme, size_t block, struct chunk chunk) {
    const vec_t zero = v_set(4, 0), flip = v_set(4, flip_for(4, extreme));
    const bool may_miss_nan = extreme == GREATEST || extreme == LEAST_UNSIGNED;
    struct halves h = {v_set(4, INT32_MAX), zero, zero, zero};
    vec_t number = zero, *highest = may_miss_nan ? &h.highest : NULL;
    for (size_t i = chunk.begin; i < chunk.end; i += block) {
        const char *at = lowest_of(&chunk, min_size(i, chunk.last), block);
        prefetch_stream(at, chunk.ahead, block * 8);
        const vec_t front = fold_bits(4, extreme, at, block, highest);
        const vec_t back = fold_bits(4, extreme, at + block * 4, block, highest);
        const vec_t least = v_xor(more_extreme(4, extreme, front, back), flip);
        h.first = v_select(v_less(4, least, h.keys), number, h.first);
        h.last = v_select(v_less(4, h.keys, least), h.last, number);
        h.keys = v_min(4, h.keys, least);
        number = v_add(4, number, v_set(4, 1));
    }
    return h;
}

/* The bet for doubles. AVX2 and NEON have instructions for the extremes of 4-byte slots but not of
 * 8-byte ones, so this is bet_on_sign() on the upper halves: the sign, the exponent and 20 bits of
 * the fraction. A better upper half means a better double, so the best element is in a block that
 * has the best upper half. If only one block does, a search of it by whole keys gives the lead.
 *
 * The bet is lost in the four ways of bet_on_sign(), taken widely: an upper half cannot tell a zero
 * from a tiny subnormal, or an infinity from a NaN. It is also lost if a later block, a *rival*,
 * has the best upper half too. For example, 1.0 and 1.0000001 both begin with 3ff00000. */
V_INLINE bool bet_on_halves(const struct order *o, const struct v_order *vo, bool negative,
                            struct chunk chunk, struct lead *lead) {
    /* Blocks are twice the usual length, so the lane's last one starts that much earlier. */
    const size_t block = 2 * ARGMIN_LEAST_N;
    chunk.last -= ARGMIN_LEAST_N;
    const int64_t flip = (negative ? o->flip_negative : o->flip) >> 32;
    const vec_t worst = v_set(4, INT32_MAX), upper = v_set(8, -((int64_t)1 << 32));
    const struct halves h = flip == -1  ? fold_halves(GREATEST, block, chunk)
                            : flip == 0 ? fold_halves(LEAST, block, chunk)
                            : flip < 0  ? fold_halves(LEAST_UNSIGNED, block, chunk)
                                        : fold_halves(GREATEST_UNSIGNED, block, chunk);
    const vec_t least = spread_least(4, v_select(upper, h.keys, worst));
    const vec_t has_least = v_and(upper, v_equal(4, h.keys, least));
    const size_t winner = (size_t)v_first(4, spread_least(4, v_select(has_least, h.first, worst)));
    const vec_t rivals = v_and(has_least, v_less(4, v_set(4, (int64_t)winner), h.last));
    const int64_t half = v_first(4, least) ^ flip, size = half & INT32_MAX;
    const int64_t infinity = infinity_bits(8, o) >> 32;
    const vec_t may_be_nan =
        v_less(4, v_set(4, infinity - 1), v_xor(h.highest, v_set(4, INT32_MIN)));
    if ((half < 0) != negative || !size || size >= infinity ||
        (o->offset > 0 && v_any(v_and(upper, may_be_nan))))
        return false;
    /* The lane's last block overlaps the one before, so one element can be its own rival. If those
     * two blocks are the rivals, they are searched together, and the bet stands. */
    const size_t start = chunk.begin + winner * block;
    if (v_any(rivals) && start + block <= chunk.last) return false;
    chunk.begin = min_size(start, chunk.last);
    chunk.last += ARGMIN_LEAST_N;
    chunk.end = min_size(chunk.last + ARGMIN_LEAST_N, start + (v_any(rivals) ? 2 : 1) * block);
    *lead = search_chunk(8, true, BY_KEYS, ARGMIN_LEAST_N, vo, 0, chunk, NULL);
    TRACE(shortcut, SHORTCUT_HALVES_BET);
    return true;
}

/* The bet that suits a format. Floats in blocks of the least length are too few to repay one. */
V_INLINE enum chunk_bet bet_for(size_t w, bool is_float, size_t block) {
    if (!is_float) return NO_BET;
    return w == 8 ? BET_ON_HALVES : block > ARGMIN_LEAST_N ? BET_ON_SIGN : NO_BET;
}

/* Returns whether it placed that bet and won, which gives the lead. */
V_INLINE bool wins_bet(size_t w, enum chunk_bet kind, size_t block, const struct order *o,
                       const struct v_order *vo, struct chunk chunk, struct bet *bet,
                       struct lead *lead) {
    ASSERT(w < 8 || block == ARGMIN_LEAST_N);
    switch (kind) {
    case NO_BET: break;
    case BET_ON_SIGN:
        return places_bet(bet) &&
               settle_bet(bet, bet_on_sign(w, block, o, bet->negative, chunk, lead));
    case BET_ON_HALVES:
        return chunk.last >= HALVES_LEAST_N && places_bet(bet) &&
               settle_bet(bet, bet_on_halves(o, vo, bet->negative, chunk, lead));
    }
    return false;
}

/* Should an integer order be searched by least_flipped()? That needs keys that are only flipped
 * bits, which those of times with an offset are not. It also needs unsigned extremes, unless the
 * flip is of no bits or all, and 8-byte slots have none. One-byte types, which include bool, never
 * take this way, and those of 2 or 4 bytes do not in blocks of the least length. */
V_INLINE bool goes_by_bits(size_t w, size_t block, const struct order *o) {
    if (w == 8) return !o->offset && (o->flip == 0 || o->flip == -1);
    return w > 1 && block > ARGMIN_LEAST_N;
}

/* The lead of one chunk. It takes the first of these ways that applies, and all give the same lead:
 *
 * 1. With a mask, it compares keys, and a hidden element has the worst.
 * 2. It places a float's bet, unless bets are paused: on the sign, or for doubles on the upper
 *    halves. A lost bet leaves nothing behind but a pause, and the chunk is read again by its keys.
 * 3. Integers compare their bits, where goes_by_bits() allows. That is no bet: it cannot fail.
 * 4. Anything else compares keys. */
V_INLINE struct lead find_lead(size_t w, bool is_float, size_t block, const struct order *o,
                               const struct v_order *vo, struct chunk chunk, struct bet *bet) {
    const enum chunk_bet kind = bet_for(w, is_float, block);
    struct lead lead = {0, 0};
    if (chunk.mask) return search_chunk(w, is_float, BY_MASKED_KEYS, block, vo, 0, chunk, NULL);
    if (wins_bet(w, kind, block, o, vo, chunk, bet, &lead)) return lead;
    if (!is_float && goes_by_bits(w, block, o)) {
        TRACE(shortcut, SHORTCUT_FLIPPED_BITS);
        return search_chunk(w, is_float, BY_BITS, block, NULL, o->flip, chunk, NULL);
    }
    lead = search_chunk(w, is_float, BY_KEYS, block, vo, 0, chunk, NULL);
    /* The next bet is on the sign that this chunk's best has. */
    if (kind != NO_BET) bet->negative = element_of(o, lead.key) < 0;
    return lead;
}

V_INLINE void find_argmin_by(size_t w, bool is_float, size_t block, const struct order *given,
                             struct runs in, ptrdiff_t step, struct runs mask, struct bet *kept,
                             uint32_t *best) {
    const struct order o = *given;
    const struct v_order vo = spread_order(w, &o);
    struct bet bet = *kept;
    for (size_t run = 0; run < in.count; run++) {
        struct chunk chunk = {
            in.x + (ptrdiff_t)run * in.stride, step, NULL, 0, 0, in.length - block, in.ahead};
        struct lead winner = {int_max(w), 0};
        if (mask.x) chunk.mask = (const uint8_t *)mask.x + (ptrdiff_t)run * mask.stride;
        /* Nothing beats the floor, so a lane that has reached it need not be read further. */
        for (; chunk.begin < in.length && winner.key > o.floor; chunk.begin = chunk.end) {
            const size_t blocks = w == 8 && !bet.pause ? WIDE_CHUNK_BLOCKS : CHUNK_BLOCKS;
            chunk.end = chunk.begin + min_size(blocks * block, in.length - chunk.begin);
            const struct lead lead = find_lead(w, is_float, block, &o, &vo, chunk, &bet);
            winner.block = lead.key < winner.key ? lead.block : winner.block;
            winner.key = lead.key < winner.key ? lead.key : winner.key;
        }
        best[run] = (uint32_t)search_block(w, is_float, &vo, &chunk, winner.block, block,
                                           v_set(w, threshold_through(&o, winner.key)));
    }
    *kept = bet;
}

/* Longer blocks spread the cost of tracking them, but make the final search longer. A block is
 * eight vectors, and at least a strip unless its elements have 8 bytes. A lane that does not have
 * two such blocks takes the shortest. */
V_INLINE void find_argmin_as(size_t w, bool is_float, const struct order *o, struct runs in,
                             ptrdiff_t step, struct runs mask, struct bet *bet, uint32_t *best) {
    const size_t block = max_size(8 * ISA_SLOTS(w), w < 8 ? STRIP : ARGMIN_LEAST_N);
    if (block > ARGMIN_LEAST_N && in.length >= 2 * block)
        find_argmin_by(w, is_float, block, o, in, step, mask, bet, best);
    else
        find_argmin_by(w, is_float, ARGMIN_LEAST_N, o, in, step, mask, bet, best);
}

/* Writes the index of the best element of each run. The elements follow one another forwards or
 * backwards in memory, as `step` says. If they go forwards, mask->x may give a byte for each, and
 * an element that it hides counts as a sentinel. `bet` carries over from one call to the next. */
V_KERNEL void find_argmin(const struct order *o, const struct runs *in, ptrdiff_t step,
                          const struct runs *mask, struct bet *bet, uint32_t *best) {
    ASSERT(in->length >= ARGMIN_LEAST_N && magnitude(step) == o->width && (step > 0 || !mask->x));
    BY_FORMAT(o, find_argmin_as, *in, step, *mask, bet, best);
}

#endif
