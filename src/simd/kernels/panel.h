/* The filter for a panel: adjacent lanes that are read in memory order, each with a threshold of
 * its own. It marks and then lists, as kernels/filter.h does.
 *
 * A strip holds elements of many lanes, and if rows are short, of several rows. So the thresholds
 * are laid out as the elements are, and repeated. With three lanes they are a b c a b c ..., and a
 * strip that starts in the second lane loads its 64 thresholds from the first b on. */
#ifndef CTOPK_KERNELS_PANEL_H
#define CTOPK_KERNELS_PANEL_H

#include "filter.h"

/* For each strip that admits anything, writes the admitted bits to `masks` and its position to
 * `starts`, and returns the number of those strips. A run's last strip would start at `done`. It is
 * moved back to `last` to stay within the run, and `last_bits` drops what is then seen twice. */
V_INLINE size_t mark_panel_as(size_t w, bool is_float, const struct order *o, struct runs in,
                              const char *thresholds, size_t columns, uint64_t *masks,
                              uint32_t *starts) {
    const struct v_order vo = spread_order(w, o);
    const size_t advance = STRIP % columns, last = in.length > STRIP ? in.length - STRIP : 0;
    const size_t last_column = last % columns, done = (in.length - 1) / STRIP * STRIP;
    const uint64_t last_bits = low_bits(in.length - last) & ~low_bits(done - last);
    size_t marked = 0;
    for (size_t run = 0; run < in.count; run++) {
        const char *x = in.x + (ptrdiff_t)run * in.stride;
        for (size_t i = 0, column = 0; i <= done; i += STRIP) {
            const size_t at = i < done ? i : last;
            const char *own = thresholds + (i < done ? column : last_column) * w;
            prefetch_bytes(x + at * w, in.ahead, STRIP * w);
            uint64_t bits = admitted_bits(w, is_float, &vo, x + at * w, true, own, vo.flip);
            bits &= i < done ? UINT64_MAX : last_bits;
            masks[marked] = bits;
            starts[marked] = (uint32_t)(run * in.length + at);
            marked += bits != 0;
            column += advance;
            column -= column >= columns ? columns : 0;
        }
    }
    return marked;
}

/* Lists the admitted positions in up to PANEL_STRIPS strips, and returns their number. Element i of
 * each run belongs to lane i % columns, and thresholds[i] is the threshold of that lane, for i up
 * to columns + STRIP. Positions count through the runs as if they lay end to end, and so do the
 * bytes of `mask`, which may be NULL. A run must have a strip to read even if it is shorter. */
V_KERNEL size_t filter_panel(const struct order *o, const struct runs *in, const char *thresholds,
                             size_t columns, const uint8_t *mask, uint32_t *found) {
    uint64_t masks[PANEL_STRIPS];
    uint32_t starts[PANEL_STRIPS];
    ASSERT(in->count * divide_up(in->length, STRIP) <= PANEL_STRIPS);
    const size_t marked = BY_FORMAT(o, mark_panel_as, *in, thresholds, columns, masks, starts);
    size_t count = 0;
    for (size_t i = 0; mask && i < marked; i++) masks[i] &= nonzero_bits(mask + starts[i]);
    for (size_t i = 0; i < marked; i++) count += list_bits(masks[i], starts[i], found + count);
    return count;
}

#endif
