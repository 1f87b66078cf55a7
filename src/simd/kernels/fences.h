/* The passes that find ranks in a lane by itself. Elements have 4 or 8 bytes here. */
#ifndef CTOPK_KERNELS_FENCES_H
#define CTOPK_KERNELS_FENCES_H

#include "introselect.h"

V_INLINE void widen_keys_as(size_t w, bool is_float, const struct order *o, const char *x,
                            size_t count, char *keys) {
    const size_t slots = ISA_SLOTS(w);
    const struct v_order vo = spread_order(w, o);
    for (size_t i = 0; i < count; i += slots) {
        const size_t at = min_size(i, max_size(count, slots) - slots);
        v_store_wide(w, keys + 4 * at, loose_keys(w, is_float, &vo, x + at * w));
    }
}

/* Writes the loose keys of narrow elements, which fill a vector or else lie in scratch. */
V_KERNEL void widen_keys(const struct order *o, const char *x, size_t count, char *keys) {
    if (o->width == 1)
        widen_keys_as(1, false, o, x, count, keys);
    else
        widen_keys_as(2, true, o, x, count, keys);
}

V_INLINE vec_t asked_keys(size_t w, bool merges, const struct v_order *o, const char *from) {
    const vec_t keys = loose_keys(w, true, o, from);
    return merges ? exact_keys(w, true, o, keys) : keys;
}

V_INLINE vec_t hidden_slots(size_t w, const uint8_t *mask) {
    return v_equal(w, v_load_bytes(w, mask), v_set(w, 0));
}

V_INLINE vec_t hide_keys(size_t w, vec_t keys, vec_t hidden) {
    return v_select(hidden, v_set(w, int_max(w)), keys);
}

V_INLINE size_t sum_of_slots(size_t w, vec_t v) {
    UNROLL for (size_t d = 1; d < ISA_SLOTS(w); d *= 2) v = v_add(w, v, v_swap(w, v, d));
    return (uint32_t)v_first(w, v);
}

/* The elements that a pass takes in one step. */
#define STEP_VECTORS 4
#define STEP_LENGTH(w) (STEP_VECTORS * ISA_SLOTS(w))

struct last_step {
    char x[STEP_VECTORS * MAX_VECTOR_BYTES];
    uint8_t mask[STEP_VECTORS * KEY_SLOTS];
};

/* Copies what is left of a stretch from `first` on, and fills a step with hidden elements. */
V_INLINE void pad_last_step(size_t w, struct stretch *in, size_t first, struct last_step *copy) {
    const size_t left = in->length - first;
    memset(copy, 0, sizeof *copy);
    memcpy(copy->x, in->x + first * w, left * w);
    if (in->mask)
        memcpy(copy->mask, in->mask + first, left);
    else
        memset(copy->mask, 1, left);
    in->x = copy->x;
    in->mask = copy->mask;
    in->length = STEP_LENGTH(w);
}

struct v_fences {
    vec_t at[MOST_FENCES], below[MOST_FENCES], hidden;
};

/* Takes the whole steps of a stretch, and returns the end of what it has kept. */
V_INLINE char *sift_steps(size_t w, bool merges, const struct v_order *o, struct stretch in,
                          size_t count, uint32_t edges, struct v_fences *f, char *kept) {
    const size_t slots = ISA_SLOTS(w);
    for (size_t i = 0; i + STEP_LENGTH(w) <= in.length; i += STEP_LENGTH(w)) {
        vec_t keys[STEP_VECTORS], inside[STEP_VECTORS];
        prefetch_bytes(in.x + i * w, in.ahead, STEP_LENGTH(w) * w);
        UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) {
            keys[j] = asked_keys(w, merges, o, in.x + (i + j * slots) * w);
            inside[j] = v_set(w, 0);
        }
        if (in.mask) {
            UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) {
                const vec_t hidden = hidden_slots(w, in.mask + i + j * slots);
                keys[j] = hide_keys(w, keys[j], hidden);
                f->hidden = v_sub(w, f->hidden, hidden);
            }
        }
        for (size_t fence = 0; fence < count; fence++) {
            vec_t less[STEP_VECTORS];
            UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) less[j] =
                v_less(w, keys[j], f->at[fence]);
            f->below[fence] =
                v_sub(w, f->below[fence],
                      v_add(w, v_add(w, less[0], less[1]), v_add(w, less[2], less[3])));
            if (!(edges >> fence & 1)) continue;
            UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) inside[j] =
                v_xor(inside[j], less[j]);
        }
        UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) {
            const uint32_t bits = v_bits(w, inside[j]);
            v_store(w, kept, v_compress(w, keys[j], bits));
            kept += v_count(bits) * w;
        }
    }
    return kept;
}

V_INLINE size_t sift_as(size_t w, const struct question *q, struct stretch in,
                        struct fences *fences, char *kept) {
    const struct v_order o = spread_order(w, &q->order);
    const size_t count = fences->count;
    struct v_fences f;
    struct last_step copy;
    char *end = kept;
    f.hidden = v_set(w, 0);
    for (size_t i = 0; i < count; i++) f.at[i] = v_set(w, fences->at[i]), f.below[i] = v_set(w, 0);
    for (;;) {
        const size_t whole = in.length - in.length % STEP_LENGTH(w);
        end = sift_steps(w, q->merges_keys, &o, in, count, fences->edges, &f, end);
        fences->shown += whole;
        if (whole == in.length) break;
        pad_last_step(w, &in, whole, &copy);
    }
    fences->shown -= sum_of_slots(w, f.hidden);
    for (size_t i = 0; i < count; i++) fences->below[i] += sum_of_slots(w, f.below[i]);
    return (size_t)(end - kept) / w;
}

/* Adds a stretch of under 2^31 elements to the counts of some fences. Writes the keys that they
 * keep, with RECORD_SLACK, and returns how many. */
V_KERNEL size_t sift(const struct question *q, const struct stretch *in, struct fences *fences,
                     char *kept) {
    return BY_KEY_WIDTH(q->order.width, sift_as, q, *in, fences, kept);
}

V_INLINE size_t find_tie_as(size_t w, const struct question *q, struct stretch in, int64_t key,
                            size_t *ties) {
    const size_t slots = ISA_SLOTS(w), length = in.length;
    const struct v_order o = spread_order(w, &q->order);
    const bool merges = q->merges_keys;
    struct last_step copy;
    for (size_t first = 0, i = 0; first < length; first += STEP_LENGTH(w), i += STEP_LENGTH(w)) {
        uint32_t bits = 0;
        if (length - first < STEP_LENGTH(w)) pad_last_step(w, &in, first, &copy), i = 0;
        prefetch_bytes(in.x + i * w, in.ahead, STEP_LENGTH(w) * w);
        UNROLL_SHORT for (size_t j = 0; j < STEP_LENGTH(w); j += slots) {
            vec_t equal = v_equal(w, asked_keys(w, merges, &o, in.x + (i + j) * w), v_set(w, key));
            if (in.mask) equal = v_less(w, equal, hidden_slots(w, in.mask + i + j));
            bits |= v_bits(w, equal) << j;
        }
        if (!bits) continue;
        if (count_bits(bits) > *ties) {
            for (; *ties; --*ties) bits &= bits - 1;
            return first + first_bit(bits);
        }
        *ties -= count_bits(bits);
    }
    return length;
}

/* The position of the element with a key that comes after *ties others with it. If the stretch ends
 * first, it returns its length and takes those that it has from *ties. */
V_KERNEL size_t find_tie(const struct question *q, const struct stretch *in, int64_t key,
                         size_t *ties) {
    return BY_KEY_WIDTH(q->order.width, find_tie_as, q, *in, key, ties);
}

/* The least key above a pivot, and in *above how many are. It writes a vector past the keys. */
V_INLINE int64_t find_next(size_t w, char *keys, size_t count, int64_t pivot, size_t *above) {
    const vec_t limit = v_set(w, pivot), none = v_set(w, int_max(w));
    vec_t least = none, sums = v_set(w, 0);
    v_store(w, keys + count * w, limit);
    for (size_t i = 0; i < count; i += ISA_SLOTS(w)) {
        const vec_t v = v_load(w, keys + i * w), is_above = v_less(w, limit, v);
        least = v_min(w, least, v_select(is_above, v, none));
        sums = v_sub(w, sums, is_above);
    }
    *above = sum_of_slots(w, sums);
    return v_first(w, spread_least(w, least));
}

V_KERNEL void find_picks(size_t w, char *keys, size_t count, char *spare, size_t base,
                         struct pick *picks, size_t wanted);

V_INLINE void find_picks_as(size_t w, char *keys, size_t count, char *spare, size_t base,
                            struct pick *picks, size_t wanted) {
    size_t first = (wanted - 1) / 2, ties = 0, above = 0;
    /* The lower of two neighbours, since the upper then comes cheaply. */
    if (first && picks[first - 1].rank + 1 == picks[first].rank) first--;
    const size_t kth = picks[first].rank - base + 1;
    size_t rank = kth, end = first + 1;
    const int64_t key = find_rank(w, keys, count, &rank, rank, spare, &ties);
    const int64_t next = end < wanted ? find_next(w, keys, count, key, &above) : key;
    const size_t below = kth - ties, through = count - above;
    while (first && picks[first - 1].rank - base >= below) first--;
    while (end < wanted && picks[end].rank - base <= through) end++;
    for (size_t i = first; i < end; i++) {
        const bool is_next = picks[i].rank - base == through;
        picks[i].key = is_next ? next : key;
        picks[i].ties = is_next ? 0 : picks[i].rank - base - below;
    }
    /* The lower keys wait in the spare room, and the upper ones have what is left of it. */
    if (first) keep_side(w, keys, count, v_set(w, key), false, spare);
    if (end < wanted) {
        keep_side(w, keys, count, v_set(w, key), true, keys);
        find_picks(w, keys, above, spare + below * w, base + through, picks + end, wanted - end);
    }
    if (first) find_picks(w, spare, below, keys, base, picks, first);
}

/* Fills in one or more picks, whose ranks do not fall, from keys that have the ranks from `base`
 * on. Introselect finds the middle one, which divides both the keys and the other picks. It spoils
 * the keys and as many spare ones. Both arrays need RECORD_SLACK. */
V_KERNEL void find_picks(size_t w, char *keys, size_t count, char *spare, size_t base,
                         struct pick *picks, size_t wanted) {
    ASSERT(wanted && base <= picks->rank && picks[wanted - 1].rank - base < count);
    BY_KEY_WIDTH(w, find_picks_as, keys, count, spare, base, picks, wanted);
}

#endif
