/* What the scalar back end does in its own way. With no vectors to fill, a branch that is
 * seldom taken is cheaper than the masks and minima of the other kernels. */
#ifndef CTOPK_CORE_PLAIN_H
#define CTOPK_CORE_PLAIN_H

#include "gate.h"
#include "table.h"

/* A gate as up to two runs of bit patterns: those at most `span` above `first`. */
struct patterns {
    uint64_t first[2], span[2];
};

static struct patterns admitted_patterns(const struct order *o, int64_t bound) {
    const struct gate gate = make_gate(o, bound);
    const uint64_t min = (uint64_t)int_min(o->width), max = ~min;
    const uint64_t limit = (uint64_t)gate.limit, negative = (uint64_t)gate.negative_limit;
    const struct patterns one = {{min - (uint64_t)gate.shift, min - (uint64_t)gate.shift},
                                 {limit - min, limit - min}};
    const struct patterns below = {{0, min}, {limit, negative - min}};
    const struct patterns above = {{limit + 1, negative + 1},
                                   {max - limit - 1, UINT64_MAX - negative - 1}};
    if (!gate.by_sign) return one;
    return gate.admits ? below : above;
}

/* In arithmetic of the element's own width, which compilers can vectorize for a fixed count. */
#define ANY_ADMITTED(type)                                                                         \
    do {                                                                                           \
        const type first[2] = {(type)p->first[0], (type)p->first[1]},                              \
                   span[2] = {(type)p->span[0], (type)p->span[1]};                                 \
        type any = 0;                                                                              \
        for (size_t i = 0; i < count; i++) {                                                       \
            type bits;                                                                             \
            memcpy(&bits, x + i * w, sizeof bits);                                                 \
            any |= (type)((type)(bits - first[0]) <= span[0]);                                     \
            if (two_runs) any |= (type)((type)(bits - first[1]) <= span[1]);                       \
        }                                                                                          \
        return any != 0;                                                                           \
    } while (0)

FORCE_INLINE bool any_admitted(size_t w, bool two_runs, const struct patterns *p, const char *x,
                               size_t count) {
    if (w == 1) ANY_ADMITTED(uint8_t);
    if (w == 2) ANY_ADMITTED(uint16_t);
    if (w == 4) ANY_ADMITTED(uint32_t);
    /* Few CPUs that come here can compare 8-byte slots, so these take a branch each. */
    UNROLL for (size_t i = 0; i < count; i++) {
        const uint64_t bits = (uint64_t)load_int(8, x + i * 8);
        if (bits - p->first[0] <= p->span[0]) return true;
        if (two_runs && bits - p->first[1] <= p->span[1]) return true;
    }
    return false;
}
#undef ANY_ADMITTED

FORCE_INLINE size_t filter_plainly_as(size_t w, bool two_runs, struct patterns p,
                                      struct lane_scan *scan, uint32_t *found, size_t room) {
    const size_t step = w == 8 ? 8 : 16, n = scan->n, enough = min_size(room, STRIP);
    const char *x = scan->x;
    const uint8_t *mask = scan->mask;
    size_t i = scan->done, count = 0;
    while (i < n && count < enough) {
        while (n - i >= step && !any_admitted(w, two_runs, &p, x + i * w, step)) i += step;
        for (const size_t end = min_size(i + step, n); i < end; i++) {
            found[count] = (uint32_t)i;
            count += any_admitted(w, two_runs, &p, x + i * w, 1) & (!mask || mask[i]);
        }
    }
    scan->done = i;
    return count;
}

/* As filter_lane. */
static size_t filter_plainly(const struct order *o, struct lane_scan *scan, uint32_t *found,
                             size_t room) {
    const struct patterns p = admitted_patterns(o, scan->bound);
    if (FLOAT_WIDTHS != 0 && p.first[0] != p.first[1])
        return BY_FLOAT_WIDTH(o->width, filter_plainly_as, true, p, scan, found, room);
    return BY_WIDTH(o->width, filter_plainly_as, false, p, scan, found, room);
}

FORCE_INLINE void insert_plainly_as(size_t w, bool is_float, const struct order *given,
                                    struct runs in, size_t k, uint32_t *best, size_t pitch) {
    const struct order o = *given;
    int64_t keys[INSERT_MAX_K];
    for (size_t run = 0; run < in.count; run++, best += pitch) {
        const char *x = in.x + (ptrdiff_t)run * in.stride;
        for (size_t i = 0; i < in.length; i++) {
            size_t place = min_size(i, k - 1);
            if (i >= k) {
                /* A loose key can be below an equal's only in the best class, which the exact key
                 * settles. */
                const int64_t worst = keys[k - 1];
                while (i < in.length && loose_key(w, is_float, &o, load_int(w, x + i * w)) >= worst)
                    i++;
                if (i == in.length) break;
            }
            const int64_t key = exact_key(w, &o, load_int(w, x + i * w));
            if (i >= k && key >= keys[k - 1]) continue;
            for (; place > 0 && key < keys[place - 1]; place--) {
                keys[place] = keys[place - 1];
                best[place] = best[place - 1];
            }
            keys[place] = key;
            best[place] = (uint32_t)i;
        }
    }
}

/* Writes the indices of the best k of each run, best first and `pitch` apart. */
static void insert_plainly(const struct order *o, const struct runs *in, size_t k, uint32_t *best,
                           size_t pitch) {
    ASSERT(0 < k && k <= INSERT_MAX_K && k <= in->length);
    BY_FORMAT(o, insert_plainly_as, *in, k, best, pitch);
}

#endif
