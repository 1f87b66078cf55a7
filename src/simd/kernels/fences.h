/* The passes that find ranks in one lane at a time. A pass reads each element once, counts the keys
 * below some fences, and keeps those between the edges (see `struct fences` in core/ranks.h). It is
 * the partition step of Floyd and Rivest's selection, except that the input stays as it is, and
 * only the keys near a wanted rank are copied. The counts are exact, so they show whether that rank
 * is among them.
 *
 * Elements of 1 or 2 bytes are compared at their own width. No primitive compresses such slots, so
 * they are *packed*: kept 4 bytes at a time, with the greatest key in place of the unwanted ones.
 * That is below no edge, so it is never meant, and goes when the kept keys are widened. */
#ifndef CTOPK_KERNELS_FENCES_H
#define CTOPK_KERNELS_FENCES_H

#include "loading.h"

#define IS_PACKED(w) ((w) < 4 && ISA_SLOTS(w) > 1)

/* A pass goes by *steps* of four vectors, which share the tests of the loop and the prefetching,
 * and still fit the registers. Without vectors a step is one element. */
#define STEP_VECTORS ((size_t)(ISA_SLOTS(4) > 1 ? 4 : 1))
#define STEP_LENGTH(w) (STEP_VECTORS * ISA_SLOTS(w))

/* Makes a whole step of the elements that are left over after a stretch's whole steps, so that the
 * same loop can take them. The step ends where the stretch does, and its mask hides the elements
 * before those. A stretch that is shorter than a step is copied, so that nothing outside it is
 * read. */
V_INLINE struct stretch last_step_of(size_t w, size_t step, struct stretch in,
                                     struct last_step *copy) {
    const size_t left = in.length & (step - 1), before = step - left;
    struct stretch last = {copy->x, copy->mask, step, 0};
    if (in.length > step) {
        last.x = in.x + (in.length - step) * w;
    } else {
        memset(copy->x, 0, sizeof copy->x);
        memcpy(copy->x + before * w, in.x, left * w);
    }
    if (in.mask) {
        memset(copy->mask, 0, step);
        memcpy(copy->mask + before, in.mask + (in.length - left), left);
    } else {
        last.mask = ones_after(before);
    }
    return last;
}

/* A pass that is under way. */
struct fence_pass {
    struct v_order order;
    bool merges;
    struct stretch in;
    size_t done;  /* elements read so far */
    char *kept;   /* where the next kept key goes */
    vec_t hidden; /* for each slot, how many elements were hidden */
};

/* Loads the keys of the next step, or returns false if no whole step is left. */
V_INLINE bool load_step(size_t w, struct fence_pass *s, vec_t *keys) {
    const size_t slots = ISA_SLOTS(w);
    if (s->done + STEP_LENGTH(w) > s->in.length) return false;
    const char *x = s->in.x + s->done * w;
    prefetch_bytes(x, s->in.ahead, STEP_LENGTH(w) * w);
    UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) keys[j] =
        loose_keys(w, w > 1, &s->order, x + j * slots * w);
    if (s->merges) {
        UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) keys[j] =
            exact_keys(w, w > 1, &s->order, keys[j]);
    }
    if (s->in.mask) {
        UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) {
            const vec_t hidden = hidden_slots(w, s->in.mask + s->done + j * slots);
            keys[j] = hide_keys(w, keys[j], hidden);
            s->hidden = v_sub(w, s->hidden, hidden);
        }
    }
    s->done += STEP_LENGTH(w);
    return true;
}

V_INLINE void keep_slots(size_t w, struct fence_pass *s, vec_t keys, vec_t chosen) {
    const size_t kw = max_size(w, 4);
    uint32_t bits = 0;
    if (IS_PACKED(w)) {
        keys = v_max(w, keys, v_xor(chosen, v_set(w, int_max(w))));
        bits = (uint32_t)low_bits(ISA_SLOTS(4));
        chosen = v_equal(4, chosen, v_set(4, 0));
    }
    bits ^= v_bits(kw, chosen);
    v_store(kw, s->kept, v_compress(kw, keys, bits));
    s->kept += v_count(bits) * kw;
}

/* The pass for one edge, as when all of a lane's competitors are loaded. Most lanes have nothing to
 * leave out, so it stores whole steps without compressing them. After the first step that does
 * leave something out, it stops testing for that, as the branch would be hard to predict. */
V_INLINE void pass_top(size_t w, struct fence_pass *s, const struct fences *f) {
    const size_t kw = max_size(w, 4);
    const vec_t top = v_set(w, f->at[0]);
    vec_t keys[STEP_VECTORS], less[STEP_VECTORS];
    for (bool hopes = !s->in.mask; load_step(w, s, keys);) {
        UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) less[j] = v_less(w, keys[j], top);
        vec_t all = less[0];
        UNROLL_SHORT for (size_t j = 1; j < STEP_VECTORS; j++) all = v_and(all, less[j]);
        hopes = hopes && v_all(all);
        if (hopes) {
            UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++, s->kept += ISA_SLOTS(kw) * kw)
                v_store(kw, s->kept, keys[j]);
        } else {
            UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++)
                keep_slots(w, s, keys[j], less[j]);
        }
    }
}

/* Folds the chosen keys of a whole step into one vector, and keeps them by one compress and store
 * in place of four. Returns false, and keeps nothing, if two of them have the same slot. The keys
 * may change order, which does not matter to a selection. */
V_INLINE bool keep_folded(size_t w, struct fence_pass *s, const vec_t *keys, const vec_t *chosen) {
    vec_t count = chosen[0], folded = v_and(chosen[0], keys[0]); /* a mask counts as -1 */
    UNROLL_SHORT for (size_t j = 1; j < STEP_VECTORS; j++) {
        count = v_add(w, count, chosen[j]);
        folded = v_or(folded, v_and(chosen[j], keys[j]));
    }
    if (v_any(v_less(w, count, v_set(w, -1)))) return false;
    keep_slots(w, s, folded, count);
    return true;
}

/* The pass for two edges and a fence above them, with all its counts in registers. The upper edge
 * needs no count of its own: the keys below it are those below the lower edge and those that were
 * kept. */
V_INLINE void pass_bracket(size_t w, struct fence_pass *s, struct fences *f) {
    const vec_t low = v_set(w, f->at[0]), high = v_set(w, f->at[1]), top = v_set(w, f->at[2]);
    const bool folds = STEP_VECTORS > 1 && f->keeps_few;
    vec_t keys[STEP_VECTORS], inside[STEP_VECTORS], below_low = v_set(w, 0), below_top = below_low;
    while (load_step(w, s, keys)) {
        UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) {
            const vec_t less = v_less(w, keys[j], low);
            below_low = v_sub(w, below_low, less);
            below_top = v_sub(w, below_top, v_less(w, keys[j], top));
            inside[j] = v_xor(less, v_less(w, keys[j], high));
        }
        if (folds && keep_folded(w, s, keys, inside)) continue;
        UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) keep_slots(w, s, keys[j], inside[j]);
    }
    const size_t below = sum_of_counts(w, below_low);
    f->below[0] += below;
    f->below[1] += below;
    f->below[2] += sum_of_counts(w, below_top);
}

/* The pass for any fences. Each edge that a key is below toggles whether it is kept. */
V_INLINE void pass_any_fences(size_t w, struct fence_pass *s, struct fences *f) {
    const size_t count = f->count;
    const uint32_t edges = f->edges;
    vec_t keys[STEP_VECTORS], at[MOST_FENCES], below[MOST_FENCES];
    for (size_t i = 0; i < count; i++) at[i] = v_set(w, f->at[i]), below[i] = v_set(w, 0);
    while (load_step(w, s, keys)) {
        vec_t inside[STEP_VECTORS], less[STEP_VECTORS];
        UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) inside[j] = v_set(w, 0);
        for (size_t i = 0; i < count; i++) {
            UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) less[j] =
                v_less(w, keys[j], at[i]);
            vec_t sum = less[0];
            UNROLL_SHORT for (size_t j = 1; j < STEP_VECTORS; j++) sum = v_add(w, sum, less[j]);
            below[i] = v_sub(w, below[i], sum);
            if (!(edges >> i & 1)) continue;
            UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) inside[j] =
                v_xor(inside[j], less[j]);
        }
        if (!edges) continue;
        UNROLL_SHORT for (size_t j = 0; j < STEP_VECTORS; j++) keep_slots(w, s, keys[j], inside[j]);
    }
    for (size_t i = 0; i < count; i++) f->below[i] += sum_of_counts(w, below[i]);
}

/* Returns how many bytes it has kept. The caller adds those keys to a count that goes by them. */
V_INLINE size_t pass_stretch(size_t w, const struct question *q, struct stretch in,
                             struct fences *f, char *kept) {
    struct fence_pass s = {spread_order(w, &q->order), q->merges_keys, in, 0, kept, v_set(w, 0)};
    struct last_step copy;
    /* This runs at most twice: for the whole steps, and for the last one. */
    for (;; s.done = 0) {
        switch (layout_of_fences(f)) {
        case FENCES_TOP: pass_top(w, &s, f); break;
        case FENCES_BRACKET:
        case FENCES_NARROW_BRACKET: pass_bracket(w, &s, f); break;
        case FENCES_ANY: pass_any_fences(w, &s, f); break;
        }
        f->shown += s.done;
        if (s.done == s.in.length || STEP_LENGTH(w) == 1) break;
        s.in = last_step_of(w, STEP_LENGTH(w), s.in, &copy);
    }
    f->shown -= sum_of_counts(w, s.hidden);
    return (size_t)(s.kept - kept);
}

/* Narrow elements go a part at a time, so that a count fits a slot of one byte. */
V_INLINE size_t filter_by_fences_as(size_t w, const struct question *q, const struct stretch *in,
                                    struct fences *f, char *kept) {
    enum { PART_VECTORS = 128 };
    if (w >= 4) return pass_stretch(w, q, *in, f, kept) / w;
    char packed[(PART_VECTORS + 1) * ISA_SLOTS(4) * 4];
    size_t count = 0;
    for (size_t first = 0; first < in->length; first += PART_VECTORS * ISA_SLOTS(w)) {
        const struct stretch part = {in->x + first * w, in->mask ? in->mask + first : NULL,
                                     min_size(in->length - first, PART_VECTORS * ISA_SLOTS(w)),
                                     in->ahead};
        char *const to = kept + count * 4;
        const size_t bytes = pass_stretch(w, q, part, f, IS_PACKED(w) ? packed : to);
        for (size_t i = 0; IS_PACKED(w) && i < bytes; i += ISA_SLOTS(w) * w)
            v_store_wide(w, to + i / w * 4, v_load(w, packed + i));
        count +=
            IS_PACKED(w) ? keep_side(4, to, bytes / w, v_set(4, int_max(w)), false, to) : bytes / 4;
    }
    return count;
}

/* Adds a stretch of fewer than 2^31 elements to the counts of some fences. Writes the keys that
 * they keep to `kept`, which needs RECORD_SLACK, and returns how many there are. */
V_KERNEL size_t filter_by_fences(const struct question *q, const struct stretch *in,
                                 struct fences *f, char *kept) {
#ifdef BASE_NAME
    if (q->order.width < 4) return BASE_NAME(filter_by_fences)(q, in, f, kept);
#endif
    TRACE(fence_layout, layout_of_fences(f));
    const size_t count = BY_WIDTH_IN(HAS_BASE ? KEY_WIDTHS : WIDTHS, q->order.width,
                                     filter_by_fences_as, q, in, f, kept);
    if (layout_of_fences(f) != FENCES_ANY) f->below[f->count > 1] += count;
    return count;
}

V_INLINE size_t find_tie_as(size_t w, const struct question *q, struct stretch in, int64_t key,
                            size_t *ties) {
    const size_t slots = ISA_SLOTS(w), step = min_size(STEP_LENGTH(w), 32), length = in.length;
    const struct v_order o = spread_order(w, &q->order);
    const bool merges = q->merges_keys;
    struct last_step copy;
    for (size_t first = 0, i = 0; first < length; first += step, i += step) {
        vec_t equal[STEP_VECTORS];
        uint32_t bits = 0;
        const size_t start = length - first < step ? length - step : first;
        if (start != first) in = last_step_of(w, step, in, &copy), i = 0;
        prefetch_bytes(in.x + i * w, in.ahead, step * w);
        UNROLL for (size_t j = 0; j < step / slots; j++) {
            const size_t at = i + j * slots;
            equal[j] = v_equal(w, asked_keys(w, merges, &o, in.x + at * w), v_set(w, key));
            if (in.mask) equal[j] = v_less(w, equal[j], hidden_slots(w, in.mask + at));
            if (!IS_PACKED(w)) bits |= v_bits(w, equal[j]) << j * slots;
        }
        if (IS_PACKED(w)) bits = v_bits32(w, equal);
        if (!bits) continue;
        if (count_bits(bits) > *ties) {
            for (; *ties; --*ties) bits &= bits - 1;
            return start + first_bit(bits);
        }
        *ties -= count_bits(bits);
    }
    return length;
}

/* Finds the element that has this key and comes after *ties others with it, and returns its
 * position. If the stretch ends first, it returns the length, and lowers *ties by the number that
 * it passed, so that the search can go on in the next stretch. */
V_KERNEL size_t find_tie(const struct question *q, const struct stretch *in, int64_t key,
                         size_t *ties) {
#ifdef BASE_NAME
    return BASE_NAME(find_tie)(q, in, key, ties);
#else
    return BY_WIDTH(q->order.width, find_tie_as, q, *in, key, ties);
#endif
}

#endif
