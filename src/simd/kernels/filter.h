/* The filter for a contiguous lane: it lists the positions of the elements that a threshold admits.
 *
 * A good threshold admits few elements, at places that no branch predictor can foresee. So the scan
 * works in two steps. The first *marks* some strips of 64 elements, with a bit for each element,
 * and has no branch on the data. The second finds the strips that have any element admitted, and
 * *lists* their positions. It may write up to STRIP entries past the last position. */
#ifndef CTOPK_KERNELS_FILTER_H
#define CTOPK_KERNELS_FILTER_H

#include "../core/predicate.h"
#include "keys.h"

/* A bit for each element of a strip whose loose key is within its threshold. If `each`, every
 * element has its own in `thresholds`. Otherwise all have `threshold`. */
V_INLINE uint64_t admitted_bits(size_t w, bool is_float, const struct v_order *o, const char *x,
                                bool each, const char *thresholds, vec_t threshold) {
    const size_t slots = ISA_SLOTS(w);
    uint64_t failed = 0;
    UNROLL for (size_t half = 0; half < STRIP; half += 32) {
        vec_t fails[32];
        UNROLL for (size_t j = 0; j < 32 / slots; j++) {
            const size_t at = (half + j * slots) * w;
            fails[j] = v_less(w, each ? v_load(w, thresholds + at) : threshold,
                              loose_keys(w, is_float, o, x + at));
        }
        failed |= (uint64_t)v_bits32(w, fails) << half;
    }
    return ~failed;
}

/* A bit for each element of a strip that the mask does not hide. */
V_INLINE uint64_t nonzero_bits(const uint8_t *mask) {
    return ~(hidden_bits(mask) | (uint64_t)hidden_bits(mask + 32) << 32);
}

/* Writes start + i for each set bit i, and returns how many there are. Most strips have only a few,
 * so it writes four entries whatever their number, which avoids a loop of unpredictable length.
 * More than four take a compress-store for each vector of positions. */
V_INLINE size_t list_bits(uint64_t bits, uint32_t start, uint32_t *out) {
    const size_t slots = ISA_SLOTS(4), count = count_bits(bits);
#ifdef BASE_NAME
    if (count <= slots) { /* one instruction lists them */
        v_store(4, out, v_add(4, v_chosen(bits), v_set(4, start)));
        return count;
    }
#endif
    if (count <= 4) {
        volatile uint32_t *singly = out; /* or GCC builds a vector, at twice the cost */
        UNROLL for (size_t i = 0; i < 4; i++, bits &= bits - 1) singly[i] = start + v_lowest(bits);
        return count;
    }
    vec_t positions = v_add(4, v_iota(4), v_set(4, start));
    UNROLL_FOUR for (size_t i = 0; i < STRIP; i += slots, bits >>= slots) {
        uint32_t some = (uint32_t)(bits & low_bits(slots));
        v_store(4, out, v_compress(4, positions, some));
        out += v_count(some);
        positions = v_add(4, positions, v_set(4, (int64_t)slots));
    }
    return count;
}

struct v_predicate {
    vec_t shift, limit, negative_limit;
    vec_t
        highest; /* under TEST_ONE_LIMIT, the greatest unsigned patterns so far, or their halves */
};

V_INLINE struct v_predicate spread_predicate(size_t w, const struct predicate *predicate) {
    const struct v_predicate v = {v_set(w, predicate->shift), v_set(w, predicate->limit),
                                  v_set(w, predicate->negative_limit), v_set(w, 0)};
    return v;
}

/* A bit for each of 32 elements that is above the predicate's limit. Whether that means admitted or
 * not is left to the second step, which flips the bits by predicate->admits. */
V_INLINE uint32_t mark_half(size_t w, enum test test, struct v_predicate *p, const char *x) {
    vec_t above[32], highest = p->highest;
    uint32_t bits = 0;
    UNROLL for (size_t j = 0; j < 32 / ISA_SLOTS(w); j++) {
        const char *at = x + j * ISA_SLOTS(w) * w;
        const vec_t v =
            test == TEST_SHIFTED ? v_add(w, v_load_once(w, at), p->shift) : v_load(w, at);
        const vec_t limit =
            test == TEST_BY_SIGN ? v_by_sign(w, v, p->negative_limit, p->limit) : p->limit;
        if (HAS_BASE) bits |= v_less_bits(w, limit, v) << j * ISA_SLOTS(w);
        above[j] = v_less(w, limit, v);
        if (test == TEST_ONE_LIMIT) highest = j ? v_max_unsigned(min_size(w, 4), highest, v) : v;
    }
    /* Only this one waits for the half before. */
    if (test == TEST_ONE_LIMIT) p->highest = v_max_unsigned(min_size(w, 4), p->highest, highest);
    return HAS_BASE ? bits : v_bits32(w, above);
}

V_INLINE uint64_t mark_strip(size_t w, enum test test, struct v_predicate *p, const char *x) {
    const uint64_t first = mark_half(w, test, p, x);
    return first | (uint64_t)mark_half(w, test, p, x + 32 * w) << 32;
}

/* The bet saves an instruction only where a select by sign takes two. */
V_INLINE bool bets_on_one_limit(const struct predicate *predicate, const bool *has_lost) {
    return ISA_SLOTS(4) == 4 && predicate->test == TEST_ONE_LIMIT && !*has_lost;
}

/* Was the test right for all that it has marked? The greatest halves of doubles may come from two
 * of them, so a negative infinity can lose the bet too. */
V_INLINE bool settle_test(size_t w, enum test test, const struct v_predicate *p, bool *has_lost) {
    if (test != TEST_ONE_LIMIT) return true;
    const vec_t sign = v_set(w, int_min(w));
    *has_lost = v_any(v_less(w, v_xor(p->negative_limit, sign), v_xor(p->highest, sign)));
    if (!*has_lost) TRACE(shortcut, SHORTCUT_ONE_LIMIT);
    return !*has_lost;
}

V_INLINE bool mark_strips_as(size_t w, enum test test, const struct predicate *predicate,
                             const char *x, size_t strips, ptrdiff_t ahead, bool *has_lost,
                             uint32_t *halves) {
    struct v_predicate p = spread_predicate(w, predicate);
    for (size_t strip = 0; strip < strips; strip++, x += STRIP * w) {
        prefetch_stream(x, ahead, STRIP * w);
        UNROLL for (size_t half = 0; half < 2; half++) halves[2 * strip + half] =
            mark_half(w, test, &p, x + 32 * half * w);
    }
    return settle_test(w, test, &p, has_lost);
}

/* Notes which elements are above the predicate's limit, in two halves for each strip. */
V_INLINE void mark_strips(size_t w, const struct predicate *predicate, const char *x, size_t strips,
                          ptrdiff_t ahead, bool *has_lost, uint32_t *halves) {
#define MARK(BY, test) BY(w, mark_strips_as, test, predicate, x, strips, ahead, has_lost, halves)
    if (predicate->test == TEST_SHIFTED)
        (void)MARK(BY_WIDTH, TEST_SHIFTED);
    else if (!bets_on_one_limit(predicate, has_lost) || !MARK(BY_FLOAT_WIDTH, TEST_ONE_LIMIT))
        (void)MARK(BY_FLOAT_WIDTH, TEST_BY_SIGN);
#undef MARK
}

/* A bit for each of up to 64 marked strips whose marks differ from `empty`, those of a strip with
 * nothing admitted. A lone strip is not worth testing. Marks are read for 32 strips at a time, and
 * the verdicts on those beyond `strips` are dropped. */
V_INLINE uint64_t strips_to_list(const uint32_t *halves, size_t strips, uint64_t empty) {
    if (strips == 1) return 1;
    uint64_t empties = 0;
    for (size_t first = 0; first < min_size(strips, 64); first += 32) {
        vec_t is_empty[32];
        UNROLL for (size_t j = 0; j < 32 / ISA_SLOTS(8); j++) is_empty[j] = v_equal(
            8, v_load_once(8, halves + 2 * (first + j * ISA_SLOTS(8))), v_set(8, (int64_t)empty));
        empties |= (uint64_t)v_bits32(8, is_empty) << first;
    }
    return ~empties & low_bits(strips);
}

/* The second step, for the strips that were marked from index `start` on. It lists the admitted
 * elements that have a bit in `wanted`. If it has found `room` positions and there are more, it
 * stops, and moves scan->done back to the next of them. */
V_INLINE size_t list_strips(struct lane_scan *scan, const uint32_t *halves, size_t strips,
                            size_t start, uint64_t admits, uint64_t wanted, uint32_t *found,
                            size_t room) {
    const uint8_t *mask = scan->mask;
    size_t count = 0;
    for (size_t first = 0; first < strips; first += 64) {
        uint64_t left = strips_to_list(halves + 2 * first, strips - first, admits);
        for (; left; left &= left - 1) {
            const size_t strip = first + first_bit(left), at = start + strip * STRIP;
            const uint64_t above = halves[2 * strip] | (uint64_t)halves[2 * strip + 1] << 32;
            uint64_t bits = (above ^ admits) & wanted;
            if (mask) bits &= nonzero_bits(mask + at);
            if (count >= room && bits) {
                scan->done = at + first_bit(bits);
                return count;
            }
            count += list_bits(bits, (uint32_t)at, found + count);
        }
    }
    return count;
}

/* A lost bet leaves the scan where it was. */
V_INLINE size_t list_at_once_as(size_t w, enum test test, const struct predicate *predicate,
                                struct lane_scan *given, size_t end, uint32_t *found, size_t room) {
    const struct lane_scan scan = *given;
    struct v_predicate p = spread_predicate(w, predicate);
    const uint64_t admits = predicate->admits;
    size_t count = 0, at = scan.done;
    for (; at < end && count < room; at += STRIP) {
        const char *x = scan.x + at * w;
        prefetch_stream(x, scan.ahead, STRIP * w);
        uint64_t bits = mark_strip(w, test, &p, x) ^ admits;
        if (scan.mask) bits &= nonzero_bits(scan.mask + at);
        count += list_bits(bits, (uint32_t)at, found + count);
    }
    if (!settle_test(w, test, &p, &given->has_lost)) return 0;
    given->done = at;
    return count;
}

/* Both steps in one, for 4-byte elements and a threshold that admits something in many strips. It
 * lists even the empty ones, but the memory is not left idle during a second step. It takes the
 * whole strips up to `end`, or until it has found `room` positions. */
V_APART size_t list_at_once(const struct predicate *predicate, struct lane_scan *scan, size_t end,
                            uint32_t *found, size_t room) {
    if (predicate->test == TEST_SHIFTED)
        return list_at_once_as(4, TEST_SHIFTED, predicate, scan, end, found, room);
    return bets_on_one_limit(predicate, &scan->has_lost)
               ? list_at_once_as(4, TEST_ONE_LIMIT, predicate, scan, end, found, room)
               : list_at_once_as(4, TEST_BY_SIGN, predicate, scan, end, found, room);
}

/* The end of the strips that the scan marks next. It takes whole strips, with two exceptions: what
 * is left at the end of the lane, and what lies before the first cache line boundary of a long
 * lane, which is taken alone so that later loads are aligned. */
V_INLINE size_t end_of_step(size_t w, const struct lane_scan *scan) {
    /* Aligning costs one more strip, so it is done only if at least this many elements gain. */
    enum { WORTH_ALIGNING = 16 * STRIP };
    const size_t rest = scan->n - scan->done;
    const size_t gap = (0 - (uintptr_t)(scan->x + scan->done * w)) % CACHE_LINE >> first_bit(w);
    if (rest < STRIP) return scan->n;
    if (gap && rest >= WORTH_ALIGNING) return scan->done + gap;
    return scan->done + min_size(rest / STRIP, scan->strips) * STRIP;
}

/* Advances the scan, writes the admitted positions to `found`, and returns their number. It returns
 * once it has a strip's worth, so that the caller can tighten the threshold, and at the latest
 * after the strip that brings them to `room`. A lane, and its mask, must have a strip to read even
 * if n is less. */
V_KERNEL size_t filter_lane(const struct order *o, struct lane_scan *scan, uint32_t *found,
                            size_t room) {
#ifdef BASE_NAME
    if (!scan->fused) return BASE_NAME(filter_lane)(o, scan, found, room);
#endif
    const struct predicate predicate = make_predicate(o, scan->threshold);
    const size_t w = HAS_BASE ? 4 : o->width, last_strip = scan->n - min_size(scan->n, STRIP);
    uint32_t halves[2 * MOST_STRIPS];
    size_t count = 0;
    ASSERT(room && scan->strips && scan->strips <= MOST_STRIPS);
    while (scan->done < scan->n && count < min_size(room, STRIP)) {
        const size_t begin = scan->done, end = end_of_step(w, scan);
        /* Part of a strip is read as a whole one, moved back if need be to stay in the lane. */
        const size_t start = min_size(begin, last_strip), strips = divide_up(end - begin, STRIP);
        const uint64_t wanted = low_bits(end - start) & ~low_bits(begin - start);
        if (scan->fused && end - begin >= STRIP) {
            count += list_at_once(&predicate, scan, end, found + count, room - count);
        } else {
            mark_strips(w, &predicate, scan->x + start * w, strips, scan->ahead, &scan->has_lost,
                        halves);
            scan->done = end;
            count += list_strips(scan, halves, strips, start, predicate.admits, wanted,
                                 found + count, room - count);
        }
        /* Marks beyond the point where the room runs out are wasted, so a scan starts with few
         * strips at once. Marking more at once costs less for each, so their number then grows
         * quickly. */
        if (end - begin >= STRIP) scan->strips = min_size(8 * scan->strips, MOST_STRIPS);
    }
    return count;
}

#endif
