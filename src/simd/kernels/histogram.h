/* The passes of quantiles/histograms.h. Vectors find the bins of a stretch's keys, and scalar code
 * then counts them, or looks them up. */
#ifndef CTOPK_KERNELS_HISTOGRAM_H
#define CTOPK_KERNELS_HISTOGRAM_H

#include "filter.h"
#include "loading.h"

/* bin_of() for whole vectors, with so many ranges. */
V_INLINE void bin_keys(size_t ranges, struct binning b, const char *keys, size_t count,
                       char *bins) {
    for (size_t i = 0; i < count; i += ISA_SLOTS(4)) {
        const vec_t v = v_load(4, keys + i * 4);
        vec_t sum = v_set(4, 0);
        UNROLL_SHORT for (size_t j = 0; j < ranges; j++) {
            const vec_t low = v_set(4, b.ranges[j].low), high = v_set(4, b.ranges[j].high);
            sum = v_add(
                4, sum,
                v_shift_right(4, v_sub(4, v_min(4, v_max(4, v, low), high), low), b.shifts[j]));
        }
        v_store(4, bins + i * 4, v_add(4, sum, v_shift_right(4, sum, BIN_SKEW)));
    }
}

/* Fills in the keys and their bins. Returns whether any key may reach the top. The scalar code
 * takes longer, so that is what prefetches. */
V_KERNEL bool find_bins(const struct question *q, const struct stretch *in,
                        const struct histogram *h) {
#ifdef BASE_NAME
    if (q->order.width < 4)
        return BASE_NAME(find_bins)(q, in, h); /* a stretch may be too short for so many */
#endif
    const struct binning *b = h->binning;
    const bool is_wide = IS_WIDTH(KEY_WIDTHS, q->order.key_width, 8);
    char *const numbers = (char *)h->numbers;
    const char *const shorts = is_wide ? numbers : h->keys;
    const struct stretch fetched = {in->x, in->mask, in->length, 0};
    const int64_t highest = load_keys(q, &fetched, h->keys, numbers).high;
    if (is_wide && b->shortening.shift < 32)
        shorten_keys(&b->shortening, h->keys, in->length, numbers);
    switch (b->count) {
    case 1: bin_keys(1, *b, shorts, in->length, numbers); break;
    case 2: bin_keys(2, *b, shorts, in->length, numbers); break;
    case 3: bin_keys(3, *b, shorts, in->length, numbers); break;
    default: bin_keys(MOST_BIN_RANGES, *b, shorts, in->length, numbers);
    }
    return highest >= short_top(q);
}

/* Each stream takes a part of the stretch, so that keys which change slowly are counted in several
 * bins at once. The bins are read ahead of the counts' stores, which some CPUs let no load pass. */
V_KERNEL void count_keys(const struct question *q, const struct stretch *in, struct histogram *h) {
    const size_t length = in->length, part = length / (2 * COUNT_STREAMS) * 2;
    const uint32_t *const numbers = h->numbers;
    uint32_t *counts[COUNT_STREAMS];
    h->lower +=
        find_bins(q, in, h) ? count_lower(q->order.key_width, h->keys, length, q->top) : length;
    h->shown += count_shown(in);
    UNROLL_SHORT for (size_t j = 0; j < COUNT_STREAMS; j++) counts[j] =
        h->counts + j * h->copy_pitch;
    uintptr_t next = (uintptr_t)in->x + (uintptr_t)in->ahead;
    for (size_t i = 0, bytes = 2 * COUNT_STREAMS * q->order.width; i < part;
         i += 2, next += bytes) {
        uint64_t pairs[COUNT_STREAMS];
        prefetch((const void *)next, 0);
        UNROLL_SHORT for (size_t j = 0; j < COUNT_STREAMS; j++) pairs[j] =
            (uint64_t)load_int(8, numbers + j * part + i);
        UNROLL_SHORT for (size_t j = 0; j < COUNT_STREAMS; j++) counts[j][(uint32_t)pairs[j]]++;
        UNROLL_SHORT for (size_t j = 0; j < COUNT_STREAMS; j++) counts[j][pairs[j] >> 32]++;
    }
    for (size_t i = COUNT_STREAMS * part; i < length; i++) counts[0][numbers[i]]++;
}

V_INLINE void keep_key(size_t kw, const struct histogram *h, int64_t top, size_t i, size_t *kept) {
    const int64_t key = load_int(kw, h->keys + i * kw);
    struct wanted_bin *bin = &h->wanted[h->places[h->numbers[i]]];
    if ((key >= top) | (bin->has_common & (key == bin->common))) return;
    if (bin->has_common) fetch_increment(&bin->sides[key > bin->common]);
    store_int(kw, h->keys + (*kept)++ * kw, key);
}

V_INLINE size_t keep_wanted_as(size_t kw, struct histogram h, const struct question *q,
                               struct stretch in) {
    const size_t w = q->order.width;
    const int64_t top = q->top;
    uint8_t verdicts[HISTOGRAM_BLOCK + STRIP];
    size_t kept = 0, i = 0;
    for (; i + 8 <= in.length; i += 8) {
        prefetch(in.x + i * w, in.ahead);
        UNROLL_SHORT for (size_t j = 0; j < 8; j++) verdicts[i + j] = h.is_wanted[h.numbers[i + j]];
    }
    for (; i < in.length; i++) verdicts[i] = h.is_wanted[h.numbers[i]];
    memset(verdicts + i, 0, STRIP);
    for (i = 0; i < in.length; i += STRIP)
        for (uint64_t bits = nonzero_bits(verdicts + i); bits; bits &= bits - 1)
            keep_key(kw, &h, top, i + first_bit(bits), &kept);
    return kept;
}

/* Leaves the keys that the wanted bins keep at the start of h->keys, and returns their number. */
V_KERNEL size_t keep_wanted(const struct question *q, const struct stretch *in,
                            const struct histogram *h) {
    find_bins(q, in, h);
    return BY_KEY_WIDTH(q->order.key_width, keep_wanted_as, *h, q, *in);
}

#endif
