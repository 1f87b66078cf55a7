/* Finds a few ranks in lanes of moderate length, by counting: no key is moved, and no branch
 * depends on one.
 *
 * It seeks a *pivot* that has just so many keys below it as the upper neighbour's rank. The two
 * neighbours are then the nearest keys on either side. Keys outside the range in which the pivot
 * lies may as well be clamped to its ends. So a *level* cuts that range in 256 parts, and packs the
 * part of each key into a byte, its *digit*. Eight rounds of bisection, each of which counts a
 * vector of digits by two instructions, then find the pivot's part. With parts of 16, for the rank
 * 3 and only four digits:
 *
 *     keys      70  37  -9  33  12  45      range 0 to 63
 *     digits     3   2   0   2   0   2      2 are below digit 2, and 5 below digit 3
 *     digits     3   1   0   0   0   3      of 32 to 47: 3 are below digit 1, so 36 is a pivot
 *
 * Most lanes take two levels. If the neighbours tie there is no such pivot, and after at most four
 * the range is down to their key. A round must wait for the sum of the one before, so up to
 * MOST_BISECTED *hunts* take their rounds in turn, four of them in the slots of one vector.
 *
 * Keys of 8 bytes are hunted by short ones. Where two neighbours differ and their short keys do
 * not, introselect takes over. */
#ifndef CTOPK_KERNELS_BISECTION_H
#define CTOPK_KERNELS_BISECTION_H

#include "fences.h"

#define PADDED_BLOCK max_size(BISECTED_BLOCK, ISA_SLOTS(1))

/* A lane whose keys have been loaded, and padded with the greatest. */
struct loaded_lane {
    char *keys, *shorts; /* the same, unless keys have 8 bytes */
    size_t length, padded, competitors;
    struct shortening shortening;
    struct key_range range; /* of the first `inner` short keys in order; the rest are far off */
    size_t inner;
};

struct hunt {
    const struct loaded_lane *lane;
    size_t fraction;
    struct neighbours ranks;
    int64_t pivot;
    size_t below;   /* the pivot; never more than ranks.upper */
    unsigned shift; /* of the next level: a digit stands for 2^shift keys, from the pivot on */
};

/* Sets a lane's range to that of the short keys below a limit, so that hidden elements and NaNs
 * cost no level. */
V_APART void find_inner_range(struct loaded_lane *lane, int64_t limit) {
    const vec_t least = v_set(4, INT32_MIN);
    vec_t low = v_set(4, INT32_MAX), high = least, inner = v_set(4, 0);
    for (size_t i = 0; i < lane->padded; i += ISA_SLOTS(4)) {
        const vec_t v = v_load(4, lane->shorts + i * 4), less = v_less(4, v, v_set(4, limit));
        low = v_min(4, low, v), high = v_max(4, high, v_select(less, v, least));
        inner = v_sub(4, inner, less);
    }
    lane->range = range_of_slots(4, low, high);
    lane->inner = sum_of_slots(4, inner);
}

/* Pads from the end of a lane on, before the lane itself is written. */
V_INLINE void pad_block(size_t w, char *keys, size_t padded, int64_t key) {
    UNROLL for (size_t i = 0; i < PADDED_BLOCK; i += ISA_SLOTS(w))
        v_store(w, keys + (padded - PADDED_BLOCK + i) * w, v_set(w, key));
}

V_INLINE void load_lane(size_t kw, const struct question *q, const struct stretch *in,
                        struct loaded_lane *lane) {
    /* With fewer short keys in its range for each element, a lane's neighbours would often tie. */
    enum { LEAST_SPREAD = 64 };
    const int64_t limit = short_top(q);
    size_t lower = lane->inner = lane->length;
    pad_block(kw, lane->keys, lane->padded, int_max(kw));
    if (kw == 8) pad_block(4, lane->shorts, lane->padded, INT32_MAX);
    lane->shortening = upper_half;
    lane->range = load_keys(q, in, lane->keys, lane->shorts);
    if (lane->range.high >= limit) {
        find_inner_range(lane, limit);
        lower = kw == 8 ? count_lower(8, lane->keys, lane->length, q->top) : lane->inner;
    }
    lane->competitors = count_competitors(q, in->mask ? count_shown(in) : lane->length, lower);
    if (kw == 8 && lane->inner && key_span(lane->range) < LEAST_SPREAD * lane->length) {
        const struct key_range keys = {key_of_short(&upper_half, lane->range.low),
                                       key_of_short(&upper_half, lane->range.high) + UINT32_MAX};
        TRACE(rank_turn, RANK_TURN_CLOSE_KEYS);
        lane->shortening = shortening_for(keys);
        shorten_keys(&lane->shortening, lane->keys, lane->padded, lane->shorts);
        find_inner_range(lane, INT32_MAX);
    }
}

V_INLINE void begin_hunt(struct hunt *h) {
    const struct loaded_lane *lane = h->lane;
    const int64_t low = lane->range.low;
    const int64_t high = h->ranks.upper < lane->inner ? lane->range.high : INT32_MAX;
    h->shift = bit_length((uint64_t)(high - low) | 255) - 8;
    h->shift += (high >> h->shift) - (low >> h->shift) > 255;
    h->pivot = low - (low & (int64_t)low_bits(h->shift));
    h->below = 0;
}

/* Writes `count` vectors of signed digits, four vectors apart. Without a shift a difference could
 * overflow, so the last level clamps first. */
V_INLINE void make_digits(bool is_last, const struct hunt *h, size_t count, char *digits) {
    const size_t bytes = ISA_SLOTS(1), own = h->lane->padded / bytes;
    const unsigned shift = h->shift;
    const char *shorts = h->lane->shorts;
    const vec_t middle = v_set(4, int_wrap(4, (uint64_t)((h->pivot >> shift) + 128)));
    const vec_t low = v_set(4, h->pivot);
    const vec_t high = v_set(4, h->pivot < INT32_MAX - 255 ? h->pivot + 255 : INT32_MAX);
    for (size_t i = 0; i < own; i++, shorts += 4 * bytes) {
        vec_t v[4];
        UNROLL_SHORT for (size_t j = 0; j < 4; j++) {
            v[j] = v_load_once(4, shorts + j * bytes);
            v[j] = is_last ? v_min(4, v_max(4, v[j], low), high) : v_shift_signed(v[j], shift);
            v[j] = v_sub(4, v[j], middle);
        }
        v_store(1, digits + 4 * i * bytes, v_saturate(v));
    }
    ROLLED for (size_t i = own; i < count; i++)
        v_store(1, digits + 4 * i * bytes, v_set(1, INT8_MAX));
}

/* Four hunts at one level. The vectors have a 2-byte slot for each. */
struct four_hunts {
    vec_t ranks, digits, below;
    const char *first, *end; /* their lanes' digits, a vector of each in turn */
};

/* Tries one more bit of each hunt's digit. */
V_INLINE void take_round(struct four_hunts *four, vec_t bit) {
    const size_t bytes = ISA_SLOTS(1);
    const vec_t tried = v_xor(four->digits, bit);
    const char *at = four->first, *const end = four->end;
    vec_t pivots[4], less[4];
    UNROLL_SHORT for (size_t j = 0; j < 4; j++) {
        pivots[j] = v_spread_byte(tried, j);
        less[j] = v_set(1, 0);
    }
    do {
        UNROLL_SHORT for (size_t j = 0; j < 4; j++) less[j] =
            v_tally(less[j], v_load_once(1, at + j * bytes), pivots[j]);
    } while ((at += 4 * bytes) < end);
    const vec_t below = v_sum_bytes(less);
    const vec_t too_high = v_less(2, four->ranks, below);
    four->digits = v_xor(tried, v_and(bit, too_high));
    four->below = v_max(2, four->below, v_or(below, too_high));
}

/* Takes some hunts through a level, and returns how many are still open, at the list's start. A
 * last four that is not full counts whatever the scratch holds. */
V_APART size_t take_level(struct hunt **open, size_t count, char *digits, struct ahead ahead) {
    struct four_hunts fours[MOST_BISECTED / 4];
    const size_t bytes = ISA_SLOTS(1), four_count = (count + 3) / 4;
    for (size_t i = 0; i < four_count; i++) {
        struct hunt *const *own = open + 4 * i;
        const size_t some = min_size(count - 4 * i, 4);
        uint64_t ranks = 0, below = 0;
        size_t longest = 0;
        ROLLED for (size_t j = 0; j < some; j++) {
            longest = max_size(longest, own[j]->lane->padded);
            ranks |= (uint64_t)own[j]->ranks.upper << 16 * j;
            below |= (uint64_t)own[j]->below << 16 * j;
        }
        ROLLED for (size_t j = 0; j < some; j++) {
            if (own[j]->shift)
                make_digits(false, own[j], longest / bytes, digits + j * bytes);
            else
                make_digits(true, own[j], longest / bytes, digits + j * bytes);
        }
        fours[i] = (struct four_hunts){v_set(8, (int64_t)ranks), v_set(2, 0x80),
                                       v_set(8, (int64_t)below), digits, digits + 4 * longest};
        digits += 4 * longest;
    }
    const size_t share = round_up(ahead.bytes / 8, 4 * CACHE_LINE);
    for (int64_t bit = 0x80; bit; bit /= 2) {
        ROLLED for (size_t i = 0; i < share; i += 4 * CACHE_LINE, ahead.at += 4 * CACHE_LINE)
            prefetch_bytes((const void *)ahead.at, 0, 4 * CACHE_LINE);
        for (size_t i = 0; i < four_count; i++) take_round(&fours[i], v_set(2, bit));
    }
    size_t left = 0;
    for (size_t i = 0; i < count; i++) {
        struct hunt *h = open[left] = open[i];
        const uint64_t digit = (uint64_t)v_first(8, fours[i / 4].digits) >> i % 4 * 16;
        h->pivot += (int64_t)((digit & 255) ^ 0x80) << h->shift;
        h->below = (uint64_t)v_first(8, fours[i / 4].below) >> i % 4 * 16 & 0xffff;
        left += (h->below != h->ranks.upper) & (h->shift > 0);
        h->shift = h->shift > 8 ? h->shift - 8 : 0;
    }
    return left;
}

/* The greatest key below a pivot, and the least that is not. With wrapping, key - pivot - int_min
 * is the least integer for the pivot itself, and the greatest for the key before it. */
V_INLINE struct key_range nearest_keys_as(size_t w, const struct loaded_lane *lane, int64_t pivot) {
    const uint64_t origin = (uint64_t)pivot - (uint64_t)int_min(w);
    const vec_t from = v_set(w, int_wrap(w, origin));
    const char *const keys = lane->keys;
    vec_t low[4], high[4];
    UNROLL_SHORT for (size_t j = 0; j < 4; j++) low[j] = high[j] =
        v_sub(w, v_load_once(w, keys + j * ISA_SLOTS(w) * w), from);
    for (size_t i = 4 * ISA_SLOTS(w); i < lane->length; i += 4 * ISA_SLOTS(w)) {
        UNROLL_SHORT for (size_t j = 0; j < 4; j++) {
            const vec_t v = v_sub(w, v_load_once(w, keys + (i + j * ISA_SLOTS(w)) * w), from);
            low[j] = v_min(w, low[j], v), high[j] = v_max(w, high[j], v);
        }
    }
    const struct key_range ends =
        range_of_slots(w, v_min(w, v_min(w, low[0], low[1]), v_min(w, low[2], low[3])),
                       v_max(w, v_max(w, high[0], high[1]), v_max(w, high[2], high[3])));
    const struct key_range nearest = {int_wrap(w, (uint64_t)ends.high + origin),
                                      int_wrap(w, (uint64_t)ends.low + origin)};
    return nearest;
}

V_APART struct key_range nearest_keys(size_t w, const struct loaded_lane *lane, int64_t pivot) {
    return BY_KEY_WIDTH(w, nearest_keys_as, lane, pivot);
}

/* The keys of a hunt's upper rank and of the one before. It leaves in h->below how many keys are
 * below the upper. */
V_INLINE struct key_range end_hunt(size_t kw, struct hunt *h, char *spare) {
    const struct loaded_lane *lane = h->lane;
    const struct shortening *s = &lane->shortening;
    struct key_range keys = {h->pivot, h->pivot};
    if (kw == 4) return h->below == h->ranks.upper ? nearest_keys(4, lane, h->pivot) : keys;
    keys = nearest_keys(8, lane, key_of_short(s, h->pivot));
    if (h->below == h->ranks.upper) return keys;
    if (h->pivot < INT32_MAX &&
        nearest_keys(8, lane, key_of_short(s, h->pivot + 1)).low == keys.high)
        return keys.low = keys.high, keys;
    size_t k = h->ranks.upper + 1, ties = 0;
    TRACE(rank_turn, RANK_TURN_TIED_SHORT_KEYS);
    keys.low = keys.high = find_rank(8, lane->keys, lane->length, &k, k, spare, &ties);
    h->below = k - ties;
    return ties > 1 ? keys : nearest_keys(8, lane, keys.high);
}

V_INLINE void bisect_lanes_as(size_t kw, const struct question *q, const struct bisection *b,
                              const struct sheet *sheet) {
    struct loaded_lane lanes[MOST_BISECTED];
    struct hunt hunts[MOST_BISECTED], *open[MOST_BISECTED];
    struct neighbours ranks[MOST_BISECTED];
    ranks[0].lower = ranks[0].upper = q->k - 1;
    size_t count = 0, ranked_for = 0; /* the number of competitors that `ranks` are for */
    for (size_t i = 0, used = 0; i < b->count; used += lanes[i++].padded) {
        struct loaded_lane *lane = &lanes[i];
        lane->keys = b->keys + used * kw;
        lane->shorts = kw == 8 ? b->shorts + used * 4 : lane->keys;
        lane->length = b->lanes[i].length;
        lane->padded = round_up(lane->length, PADDED_BLOCK);
        load_lane(kw, q, &b->lanes[i], lane);
        const bool is_empty = lane->competitors < max_size(q->k, 1);
        sheet->numbers[b->columns[i]] = (int64_t)(q->k ? lane->length : lane->competitors);
        for (size_t j = 0; j < q->count; j++) {
            if (is_empty) {
                if (!q->k)
                    note_neighbours(&q->order, sheet, j, b->columns[i], q->nothing, q->nothing);
                continue;
            }
            if (!q->k && ranked_for != lane->competitors)
                ranks[j] = find_neighbours(q->method, q->fractions[j], lane->competitors);
            hunts[count] = (struct hunt){lane, j, ranks[j], 0, 0, 0};
            begin_hunt(open[count] = &hunts[count]);
            count++;
        }
        if (!is_empty) ranked_for = lane->competitors;
    }
    struct ahead half = {b->ahead.at, b->ahead.bytes / 2}; /* for each of the usual two levels */
    for (size_t left = count, level = 0; left; half.at += half.bytes)
        left = take_level(open, left, b->digits, level++ < 2 ? half : nothing_ahead);
    const struct order order = q->order;
    const struct sheet to = *sheet;
    for (struct hunt *h = hunts; h < hunts + count; h++) {
        const size_t i = (size_t)(h->lane - lanes);
        const struct key_range keys = end_hunt(kw, h, b->spare);
        const int64_t lower = h->ranks.lower < h->ranks.upper ? keys.low : keys.high;
        size_t ties = h->ranks.upper - h->below;
        if (q->k) /* the index is in range even if another thread has changed the lane */
            sheet->numbers[b->columns[i]] =
                (int64_t)min_size(find_tie(q, &b->lanes[i], keys.high, &ties), h->lane->length - 1);
        else if (q->order.width == kw)
            note_neighbours_as(kw, &order, &to, h->fraction, b->columns[i], lower, keys.high);
        else
            note_neighbours(&q->order, sheet, h->fraction, b->columns[i], lower, keys.high);
    }
}

/* Answers the question for each of the lanes. */
V_KERNEL void bisect_lanes(const struct question *q, const struct bisection *b,
                           const struct sheet *sheet) {
    ASSERT(b->count * q->count <= MOST_BISECTED);
    BY_KEY_WIDTH(q->order.key_width, bisect_lanes_as, q, b, sheet);
}

#endif
