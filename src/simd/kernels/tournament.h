/* Tournament selection in two rounds, for contiguous lanes, a gang at a time.
 *
 * Each lane is cut into blocks, and a tail that is shorter than a block. The first round finds each
 * block's minimum, and chooses the k blocks with the best minima, the earlier block winning a tie.
 * The k-th of those minima is the lane's threshold. The second round lists the *finalists*, the
 * elements of those blocks and of the tail that are within the threshold. They are seldom many more
 * than k, and kernels/columns.h ranks them.
 *
 * No element of the best k is missed, even with ties. Rank the elements by key and then by index,
 * and call the first of each block in that ranking its leader.
 *
 * 1. Blocks are ranges of indices, so to rank them by minimum and then by position is to rank their
 *    leaders. The chosen blocks are therefore those with the k first leaders.
 * 2. An element of any other block is its leader or comes after it, and that leader comes after
 *    those k. So k elements come before it.
 * 3. Those k leaders are within the threshold, so they also come before any element that is not.
 *
 * For example, with k = 2 and blocks of four keys:
 *
 *     block           0         1         2       tail
 *     keys         9 4 7 8   6 2 9 3   4 8 5 9    7 1
 *     minimum         4         2         4
 *     finalists      4         2   3                1
 *
 * The threshold is 4, and block 0 wins its tie with block 2. The best two finalists are 1 and 2.
 *
 * The threshold is thus safe, and the second round never has to be repeated. The first may be, if
 * it bets on the sign of floats and loses. For k = 1 the blocks cover the tail too, and the second
 * round is a search of the one winning block. */
#ifndef CTOPK_KERNELS_TOURNAMENT_H
#define CTOPK_KERNELS_TOURNAMENT_H

#include "gang_minima.h"
#include "columns.h"

/* The outcome of a gang's first round, with an entry for each lane. */
struct winners {
    char least[ISA_SLOTS(4) * 8], kth[ISA_SLOTS(4) * 8]; /* the best and the k-th best minimum */
    char thresholds[ISA_SLOTS(4) * 8]; /* for loose keys, once the round is over */
    bool by_bits;                      /* a bet was won, so the minima are flipped bits */
    uint64_t beaten[ISA_SLOTS(4)]; /* blocks whose minima are above `least`, if k > REGISTER_ROWS */
    uint64_t blocks[ISA_SLOTS(4)]; /* a bit for each chosen block; for k = 1, that block's number */
};

/* Fills in won->least and won->kth, from minima that are loose keys of `o`. A k of up to
 * REGISTER_ROWS is selected in registers. A larger one takes the network, which sorts 4-byte minima
 * as they are, since only their values are wanted. 8-byte minima have to become words. */
V_INLINE void rank_minima_as(size_t w, const struct order *o, const struct tournament *t,
                             struct winners *won) {
    const size_t slots = ISA_SLOTS(4), step = ISA_SLOTS(w) * w, pitch = slots * w;
    const size_t count = t->blocks.count, k = t->k;
    char *const minima = t->blocks.minima;
    if (k > REGISTER_ROWS && w == 4) {
        const size_t run = network_run(count, k), rows = quotient(count + run - 1, run) * run;
        uint32_t *const words = t->columns->words;
        for (size_t i = 0; i < count; i++)
            v_store(4, words + i * slots, v_load_once(4, minima + i * pitch));
        pad_rows(words, count, rows);
        front_least_rows(words, count, rows, run, nothing_ahead);
        v_store(4, won->least, v_load(4, words));
        v_store(4, won->kth, v_load(4, words + (k - 1) * slots));
        return;
    }
    if (k > REGISTER_ROWS) {
        centre_rows(o, minima, pitch, count, t->columns->keys);
        rank_columns(w, t->columns, count, k);
        const uint32_t *first = t->columns->words, *last = first + (k - 1) * slots;
        for (size_t i = 0; i < slots; i++) {
            memcpy(won->least + i * w, minima + first[i] * pitch + i * w, w);
            memcpy(won->kth + i * w, minima + last[i] * pitch + i * w, w);
        }
        return;
    }
    for (size_t at = 0; at < pitch; at += step) {
        char sorted[REGISTER_ROWS * ISA_SLOTS(4) * 8];
        if (k == 1) {
            vec_t least = v_load(w, minima + at);
            for (size_t i = 1; i < count; i++)
                least = v_min(w, least, v_load(w, minima + i * pitch + at));
            v_store(w, sorted, least);
        } else {
            for (size_t i = count; i % REGISTER_ROWS; i++)
                v_store(w, minima + i * pitch + at, v_set(w, int_max(w)));
            keep_least_rows(w, minima + at, round_up(count, REGISTER_ROWS), sorted);
        }
        v_store(w, won->least + at, v_load(w, sorted));
        v_store(w, won->kth + at, v_load(w, sorted + (k - 1) * pitch));
    }
}

/* threshold_through() for a vector of exact keys. */
V_INLINE vec_t thresholds_through(size_t w, bool is_float, const struct v_order *o, vec_t keys) {
    if (!is_float) return keys;
    const vec_t is_zero = v_equal(w, keys, v_sub(w, o->offset, v_set(w, 1)));
    return v_select(v_equal(w, keys, o->ceiling), v_set(w, int_max(w)), v_sub(w, keys, is_zero));
}

/* For each lane, sets a bit for each of `count` blocks whose minimum is above the lane's entry in
 * the row `limits`, or if not `above`, below it. Each slot shifts its own bits in, from the last
 * block to the first. A 4-byte slot holds only 32, so it takes two halves. */
V_INLINE void mark_blocks(size_t w, bool above, const char *minima, size_t count,
                          const char *limits, uint64_t *marks) {
    const size_t step = ISA_SLOTS(w) * w, pitch = ISA_SLOTS(4) * w;
    char halves[2][ISA_SLOTS(4) * 8];
    for (size_t at = 0; at < pitch; at += step) {
        const vec_t limit = v_load(w, limits + at);
        UNROLL for (size_t half = 0; half < 8 / w; half++) {
            vec_t bits = v_set(w, 0);
            for (size_t i = min_size(count, (half + 1) * 8 * w); i-- > half * 8 * w;) {
                const vec_t key = v_load_once(w, minima + i * pitch + at);
                bits = v_sub(w, v_add(w, bits, bits),
                             above ? v_less(w, limit, key) : v_less(w, key, limit));
            }
            v_store(w, halves[half] + at, bits);
        }
    }
    UNROLL for (size_t i = 0; i < ISA_SLOTS(4); i++) {
        marks[i] = (uint64_t)load_int(w, halves[0] + i * w) & low_bits(8 * w);
        if (w == 4) marks[i] |= (uint64_t)load_int(4, halves[1] + i * 4) << 32;
    }
}

/* Fills in won->blocks with the k best blocks of each lane. At least k have minima within
 * won->thresholds, and more do only if some tie with the k-th. The row `tied` has the least key
 * that counts as such a tie. Blocks below that are all chosen, and the earliest of the tied ones
 * take the places that are left. If `tied` is NULL, ties cannot be trusted, and it returns false if
 * any lane has more than k. */
V_INLINE bool choose_blocks_as(size_t w, const struct tournament *t, const char *tied,
                               struct winners *won) {
    const size_t count = t->blocks.count, pitch = ISA_SLOTS(4) * w;
    uint64_t better[ISA_SLOTS(4)];
    size_t total = 0;
    if (t->k == 1) {
        vec_t repeats = v_set(w, 0);
        for (size_t at = 0; at < pitch; at += ISA_SLOTS(w) * w) {
            const vec_t threshold = v_load(w, won->thresholds + at);
            /* A true comparison is -1. So `first` counts the blocks before the first that passes,
             * and `losers` counts down to the number of others that pass too. */
            vec_t first = v_set(w, 0), none = v_set(w, -1), losers = v_set(w, (int64_t)count - 1);
            for (size_t i = 0; i < count; i++) {
                const vec_t loses =
                    v_less(w, threshold, v_load_once(w, t->blocks.minima + i * pitch + at));
                none = v_and(none, loses);
                first = v_sub(w, first, none);
                losers = v_add(w, losers, loses);
            }
            repeats = v_or(repeats, losers);
            v_store_indices(w, won->blocks + at / w, first);
        }
        return tied || v_all(v_equal(w, repeats, v_set(w, 0)));
    }
    if (t->k > REGISTER_ROWS)
        mark_blocks(w, true, t->blocks.minima, count, won->least, won->beaten);
    mark_blocks(w, true, t->blocks.minima, count, won->thresholds, won->blocks);
    UNROLL for (size_t i = 0; i < ISA_SLOTS(4); i++) total +=
        count_bits(won->blocks[i] ^= low_bits(count));
    if (total == ISA_SLOTS(4) * t->k) return true;
    if (!tied) return false;
    TRACE(shortcut, SHORTCUT_TIED_BLOCKS);
    mark_blocks(w, false, t->blocks.minima, count, tied, better);
    for (size_t i = 0; i < ISA_SLOTS(4); i++) {
        /* Start with all the tied blocks, and take the earliest out for each free place. */
        uint64_t losers = won->blocks[i] ^ better[i];
        for (size_t places = t->k - count_bits(better[i]); places; places--) losers &= losers - 1;
        won->blocks[i] ^= losers;
    }
    return true;
}

V_APART bool choose_blocks(size_t w, const struct tournament *t, const char *tied,
                           struct winners *won) {
    return BY_KEY_WIDTH(w, choose_blocks_as, t, tied, won);
}

V_APART void rank_minima(const struct order *o, const struct tournament *t, struct winners *won) {
    BY_KEY_WIDTH(o->width, rank_minima_as, o, t, won);
}

/* The first round by flipped bits. It bets that each lane's k best minima have the sign in t->bet,
 * and returns whether that was so. For an element of that sign, the flipped bits are its loose key
 * less the offset. The other sign's lie on their proper side of zero, though in reverse order. So
 * the round is right if the least and the k-th minimum both lie in this range:
 *
 * - For the better sign, from its infinity, ~infinity, to -2. That leaves out its NaNs, which lie
 *   below, and its zero, -1, which would tie with zeros of the other sign.
 * - For the worse sign, from its zero, 0, to its infinity. This zero is safe, because an element of
 *   the better sign, even a zero, would have made the least minimum negative.
 *
 * Doubles have only their upper halves. Their range stops short of infinity, which might be a NaN,
 * and their threshold takes the greatest lower half. Equal upper halves need not be true ties, so
 * the bet is also lost if more than k blocks pass. */
V_INLINE bool win_by_sign(size_t w, const struct order *o, const struct lanes *in, const char *x,
                          const struct tournament *t, struct winners *won) {
    const struct order as_they_are = {.width = w};
    const bool better_sign = t->bet->negative == !o->flip;
    const int64_t infinity = infinity_bits(w, o) - (int64_t)(w / 8);
    const vec_t lowest = v_set(w, better_sign ? ~infinity : 0);
    const vec_t highest = v_set(w, better_sign ? -2 : infinity);
    vec_t lost = v_set(w, 0);
    if (!fold_by_sign(o, t->bet->negative, in, x, &t->blocks)) return false;
    rank_minima(&as_they_are, t, won);
    UNROLL for (size_t at = 0; at < ISA_SLOTS(4) * w; at += ISA_SLOTS(w) * w) {
        const vec_t kth = v_or(v_load(w, won->kth + at), v_set(w, w == 8 ? UINT32_MAX : 0));
        lost = v_or(lost,
                    v_or(v_less(w, v_load(w, won->least + at), lowest), v_less(w, highest, kth)));
        v_store(w, won->thresholds + at, kth);
    }
    if (v_any(lost) || !choose_blocks(w, t, w == 4 ? won->kth : NULL, won)) return false;
    /* The second round compares loose keys, so the thresholds get the offset. */
    UNROLL for (size_t at = 0; at < ISA_SLOTS(4) * w; at += ISA_SLOTS(w) * w) v_store(
        w, won->thresholds + at, v_add(w, v_load(w, won->thresholds + at), v_set(w, o->offset)));
    TRACE(shortcut, SHORTCUT_GANG_BET);
    return true;
}

/* The first round: by flipped bits if a bet is placed and won, and otherwise by keys. In that case
 * the next bet is on the sign of the first lane's k-th minimum. */
V_INLINE void first_round_as(size_t w, bool is_float, const struct order *o, const struct lanes *in,
                             const char *x, const struct tournament *t, struct winners *won) {
    won->by_bits = true;
    if (is_float && places_bet(t->bet) && settle_bet(t->bet, win_by_sign(w, o, in, x, t, won)))
        return;
    won->by_bits = false;
    char tied[ISA_SLOTS(4) * 8] = {0}; /* the least keys that tie with the k-th */
    fold_keys(o, in, x, &t->blocks);
    rank_minima(o, t, won);
    const struct v_order vo = spread_order(w, o);
    UNROLL for (size_t at = 0; at < ISA_SLOTS(4) * w; at += ISA_SLOTS(w) * w) {
        const vec_t kth = exact_keys(w, is_float, &vo, v_load(w, won->kth + at));
        v_store(w, won->thresholds + at, thresholds_through(w, is_float, &vo, kth));
        v_store(w, tied + at, v_select(v_equal(w, kth, vo.floor), v_set(w, int_min(w)), kth));
    }
    choose_blocks(w, t, tied, won);
    t->bet->negative = element_of(o, load_int(w, won->kth)) < 0;
}

/* A compress-store of the vector at `index` of a lane. It appends the elements that are within the
 * threshold, and whose slots have a bit in `wanted`, to a list of `count`, and likewise their
 * indices. Returns the new length. It may write a vector beyond that. */
V_INLINE size_t append_passing(size_t w, const struct v_order *o, vec_t threshold, const char *lane,
                               size_t index, uint32_t wanted, char *elements, uint32_t *indices,
                               size_t count) {
    const vec_t v = v_load(w, lane + index * w);
    const uint32_t bits = ~v_less_bits(w, threshold, loose_keys_of(w, true, o, v)) & wanted;
    const vec_t kept = v_compress(w, v, bits), slots = v_chosen(bits);
    v_store(w, elements + count * w, kept);
    v_store(4, indices + count, v_add(4, slots, v_set(4, (int64_t)index)));
    return count + v_count(bits);
}

/* If a lane rises or falls steadily, nearly all elements of its k blocks pass the threshold. But
 * the worst of any k elements is a safe threshold too, and in such a lane the best block gives a
 * much closer one. This takes that block, at `start`, lengthened if need be to hold k, and returns
 * the closer of the two thresholds. */
V_INLINE vec_t tighten_threshold(size_t w, bool is_float, const struct v_order *o, vec_t threshold,
                                 const char *lane, size_t n, size_t k, size_t start, size_t block) {
    const size_t slots = ISA_SLOTS(w), length = max_size(block, round_up(k, slots));
    vec_t worst = v_set(w, int_min(w));
    for (size_t at = min_size(start, n - length), end = at + length; at < end; at += slots)
        worst = v_max(w, worst, loose_keys(w, true, o, lane + at * w));
    if (v_any(v_less(w, threshold, worst))) return threshold;
    TRACE(shortcut, SHORTCUT_TREND);
    /* The greatest slot is the complement of the least complement. */
    worst = v_xor(spread_least(w, v_xor(worst, v_set(w, -1))), v_set(w, -1));
    return thresholds_through(w, is_float, o, exact_keys(w, is_float, o, worst));
}

/* Lists each lane's finalists in index order, so that a row's number can break a tie as the index
 * would. Then it writes them as rows of keys, and returns the number of rows. It maps all elements
 * as floats, which is right for integers too, and here costs little more. */
V_INLINE size_t load_finalists_as(size_t w, const struct order *o, const struct lanes *in,
                                  const char *first, const struct tournament *given,
                                  const struct winners *won) {
    const struct tournament t = *given;
    const size_t slots = ISA_SLOTS(w), n = in->n;
    const uint32_t all = (uint32_t)low_bits(slots);
    const struct v_order vo = spread_order(w, o);
    size_t counts[ISA_SLOTS(4)], rows = max_size(t.k, TRANSPOSED_ROWS);
    const ptrdiff_t across = in->across;
    struct paced_trickle rest = rest_of_gang(w, in, first);
    for (size_t lane = 0; lane < ISA_SLOTS(4); lane++) {
        const char *x = first + (ptrdiff_t)lane * across;
        prefetch_rest(&rest, n * w / 2);
        vec_t threshold = v_set(w, load_int(w, won->thresholds + lane * w));
        if (t.k > REGISTER_ROWS)
            threshold =
                tighten_threshold(w, o->is_float, &vo, threshold, x, n, t.k,
                                  v_lowest(~won->beaten[lane]) * t.blocks.length, t.blocks.length);
        char *elements = t.finalists + lane * t.pitch * w;
        uint32_t *indices = t.indices + lane * t.pitch;
        size_t count = 0, flood = 3 * t.k;
        uint64_t left = won->blocks[lane];
        if (t.blocks.length == slots) /* such blocks are common, and too short for a flood */
            for (; left; left &= left - 1)
                count = append_passing(w, &vo, threshold, x, first_bit(left) * slots, all, elements,
                                       indices, count);
        for (; left; left &= left - 1) {
            size_t at = first_bit(left) * t.blocks.length;
            const size_t end = at + t.blocks.length;
            do count = append_passing(w, &vo, threshold, x, at, all, elements, indices, count);
            while ((at += slots) < end);
            if (count < flood) continue;
            /* A flood of ties would make rows for the whole gang. Once k are listed, a later
             * element that only ties with the threshold cannot win, so the threshold can drop below
             * it. Waiting for 3k keeps ordinary lanes from coming here. */
            const int64_t worst = merge_key(o, v_first(w, threshold));
            threshold = v_set(w, worst - (worst > o->floor));
            flood = SIZE_MAX;
        }
        /* The tail. Its last vector is moved back, without the slots that were seen already. */
        for (size_t next = t.blocks.count * t.blocks.length; next < n; next += slots) {
            const size_t at = min_size(next, n - slots);
            count = append_passing(w, &vo, threshold, x, at, all << (next - at) & all, elements,
                                   indices, count);
        }
        rows = max_size(rows, counts[lane] = count);
    }
    /* All lists must be equally long. The filler is the element at the threshold, so it is no
     * better than any finalist, and comes after them all. It can take a place only if another
     * thread has changed the input, and then its index, 0, is still within the lane. */
    for (size_t lane = 0; lane < ISA_SLOTS(4); lane++) {
        const vec_t threshold = v_set(w, load_int(w, won->thresholds + lane * w));
        const vec_t filler = elements_of(w, true, &vo, threshold);
        size_t at = lane * t.pitch + counts[lane];
        do {
            v_store(w, t.finalists + at * w, filler);
            v_store(4, t.indices + at, v_set(4, 0));
        } while ((at += slots) < lane * t.pitch + rows);
    }
    const struct lanes finalists = {
        t.finalists, ISA_SLOTS(4), rows, (ptrdiff_t)w, (ptrdiff_t)(t.pitch * w), 0};
    load_gang(o, &finalists, t.finalists, t.columns->keys);
    return rows;
}

V_APART size_t load_finalists(const struct order *o, const struct lanes *in, const char *x,
                              const struct tournament *t, const struct winners *won) {
    return BY_KEY_WIDTH(o->width, load_finalists_as, o, in, x, t, won);
}

/* The position of the first of ARGMIN_LEAST_N elements that has these bits. If another thread has
 * overwritten it, the answer is the last position. */
V_INLINE size_t first_equal(size_t w, const char *x, vec_t element) {
    vec_t equal[ARGMIN_LEAST_N];
    UNROLL for (size_t j = 0; j < ARGMIN_LEAST_N / ISA_SLOTS(w); j++) equal[j] =
        v_equal(w, v_load_once(w, x + j * ISA_SLOTS(w) * w), element);
    return first_bit(v_bits32(w, equal) | 1u << 31);
}

/* The second round for k = 1, for the gang that starts at lane `first`: it finds the first element
 * of each winning block that is within the threshold. If only one bit pattern can be, it looks for
 * that pattern, which needs no keys. */
V_INLINE void search_winners_as(size_t w, bool is_float, const struct order *o, struct lanes in,
                                size_t first, const struct winners *won, struct outputs out) {
    const struct v_order vo = spread_order(w, o);
    const char *const x = in.x + (ptrdiff_t)first * in.across;
    const bool literal = !is_float || (w == 4 && won->by_bits); /* only equal bits tie */
    struct paced_trickle rest = rest_of_gang(w, &in, x);
    for (size_t lane = 0; lane < ISA_SLOTS(4); lane++) {
        const struct chunk chunk = {.x = x + (ptrdiff_t)lane * in.across, .step = (ptrdiff_t)w};
        const size_t start =
            min_size((size_t)won->blocks[lane] * ARGMIN_LEAST_N, in.n - ARGMIN_LEAST_N);
        vec_t threshold = v_set(w, load_int(w, won->thresholds + lane * w));
        prefetch_rest(&rest, in.n * w / 2);
        if (is_float && w == 8) { /* after a bet, only the minimum's upper half is known */
            threshold = least_key(w, true, &vo, chunk.x + start * w, NULL, false, ARGMIN_LEAST_N);
            threshold = thresholds_through(w, true, &vo, spread_least(w, threshold));
        }
        const size_t best =
            literal ? start + first_equal(w, chunk.x + start * w,
                                          elements_of(w, is_float, &vo, threshold))
                    : search_block(w, is_float, &vo, &chunk, start, ARGMIN_LEAST_N, threshold);
        if (out.destination == TO_RANKING) {
            out.ranking.at[first + lane] = (uint32_t)best;
            continue;
        }
        memcpy(out.values + (first + lane) * w, chunk.x + best * w, w);
        store_int(8, out.indices + (first + lane) * 8, (int64_t)best);
    }
}

V_APART void search_winners(const struct order *o, const struct lanes *in, size_t first,
                            const struct winners *won, const struct outputs *out) {
    BY_WIDE_FORMAT(o, search_winners_as, *in, first, won, *out);
}

/* The second round leaves positions in the lists of finalists. This looks up their indices, and
 * writes those to the ranking, or if `dense` writes indices and values to the outputs. */
V_INLINE void write_finalists(size_t w, bool dense, const struct tournament *t,
                              const struct outputs *out, size_t first) {
    const size_t slots = ISA_SLOTS(4), k = t->k, pitch = t->pitch;
    const uint32_t *rows = t->columns->words, *listed = t->indices;
    const char *elements = t->finalists;
    uint32_t *ranking = out->ranking.at;
    char *values = out->values, *indices = out->indices;
    for (size_t place = 0; place < k; place++, rows += slots) {
        size_t to = first * k + place, list = 0;
        if (dense) {
            prefetch(values + first * k * w, (ptrdiff_t)(WRITE_AHEAD + place * slots * w));
            prefetch(indices + first * k * 8, (ptrdiff_t)(WRITE_AHEAD + place * slots * 8));
        }
        UNROLL for (size_t i = 0; i < slots; i++, to += k, list += pitch) {
            const size_t from = list + rows[i];
            if (!dense) ranking[to] = listed[from];
            if (dense) store_int(8, indices + to * 8, listed[from]);
            if (dense) memcpy(values + to * w, elements + from * w, w);
        }
    }
}

/* Finds the best k of each lane. A ranking is written lane after lane, and outputs must be dense.
 * There must be from k to MOST_BLOCKS blocks, each a whole number of vectors. For k = 1 the blocks
 * are instead ARGMIN_LEAST_N long, and as many as cover the lane. The last gang overlaps the one
 * before. */
V_KERNEL void hold_tournament(const struct order *o, const struct lanes *in,
                              const struct tournament *t, const struct outputs *out) {
    const size_t slots = ISA_SLOTS(4), k = t->k;
    ASSERT(in->count >= slots && in->along == (ptrdiff_t)o->width && t->blocks.length <= in->n);
    ASSERT(k == 1 || (k <= t->blocks.count && t->blocks.count <= MOST_BLOCKS));
    for (size_t next = 0; next < in->count; next += slots) {
        const size_t first = min_size(next, in->count - slots);
        const char *x = in->x + (ptrdiff_t)first * in->across;
        struct winners won;
        BY_WIDE_FORMAT(o, first_round_as, in, x, t, &won);
        if (k == 1) {
            search_winners(o, in, first, &won, out);
            continue;
        }
        rank_columns(o->width, t->columns, load_finalists(o, in, x, t, &won), k);
        if (out->destination == TO_DENSE_LANES)
            BY_KEY_WIDTH(o->width, write_finalists, true, t, out, first);
        else
            write_finalists(4, false, t, out, first);
    }
}

#endif
