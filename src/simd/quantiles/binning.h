/* Fits the bins of a histogram to a sample, so that those around the wanted ranks hold few keys.
 *
 * Keys seldom fill their range: a float's two signs lie far apart, and so may clusters, or a value
 * that stands for bad pixels. So the sample is cut into *spells* at its widest gaps, and each gets
 * a range of bins. Between two evenly spaced keys of the sample that are g apart, a bin of width w
 * holds keys in proportion to w / g. A spell that spans s with b bins therefore costs s d / b,
 * where d is the sum of its 1 / g. The total is least if each has bins in proportion to the root of
 * s d, its *need*, and is then the square of all needs together. */
#ifndef CTOPK_QUANTILES_BINNING_H
#define CTOPK_QUANTILES_BINNING_H

#include "../job/inquiry.h"

enum {
    LEAST_MARGIN = 256, /* bins of one key each go this far beyond the sample, or its span */
    /* More bins would keep fewer keys, but their counts would miss the cache more often. */
    BINS_FOR_A_FRACTION = 320,
    SPARE_FRACTIONS = 4,
    CUT_GAIN = 120, /* a further range must bring the needs down from this many percent */
};

struct fitting {
    int32_t keys[FITTED_KEYS];     /* short ones, rising */
    double densities[FITTED_KEYS]; /* the sum of 1 / g up to each, where g is not zero */
    struct key_range all;          /* one key more than the dtype has at each end, if that fits */
};

/* Keys [first, last] of a fitting. */
struct spell {
    size_t first, last;
};

/* Halving a float's bits halves its exponent, which is root enough. */
static float need_of(const struct fitting *f, struct spell s) {
    float need = (float)(((double)f->keys[s.last] - f->keys[s.first]) *
                         (f->densities[s.last] - f->densities[s.first])) +
                 1;
    const uint32_t bits = (uint32_t)load_int(4, &need) / 2 + 0x1fc00000;
    memcpy(&need, &bits, 4);
    return need;
}

/* Cuts one spell in two, if that gains enough. `needs` is their total. */
static bool cut_spell(const struct fitting *f, struct spell *spells, size_t count, float *needs) {
    float best = *needs * 100 / (float)CUT_GAIN;
    size_t which = count, at = 0;
    for (size_t i = 0; i < count; i++) {
        const float others = *needs - need_of(f, spells[i]);
        for (size_t j = spells[i].first; j < spells[i].last; j++) {
            const float total = others + need_of(f, (struct spell){spells[i].first, j}) +
                                need_of(f, (struct spell){j + 1, spells[i].last});
            if (total < best && f->keys[j] < f->keys[j + 1]) best = total, which = i, at = j;
        }
    }
    if (which == count) return false;
    memmove(spells + which + 1, spells + which, (count - which) * sizeof *spells);
    spells[which].last = at, spells[which + 1].first = at + 1;
    *needs = best;
    return true;
}

/* It goes a key further at each end, so that its own keys do not share a bin with those beyond. */
static struct key_range range_around(const struct fitting *f, struct spell s, int64_t margin) {
    return (struct key_range){clamped((int64_t)f->keys[s.first] - 1 - margin, f->all),
                              clamped((int64_t)f->keys[s.last] + 1 + margin, f->all)};
}

static void fit_spells(const struct fitting *f, size_t count, size_t room, struct binning *b) {
    struct spell spells[MOST_BIN_RANGES] = {{0, count - 1}};
    float needs = need_of(f, spells[0]);
    while (b->count < MOST_BIN_RANGES && cut_spell(f, spells, b->count, &needs)) b->count++;
    for (size_t i = 0, left = room - 1; i < b->count; i++) {
        const float need = need_of(f, spells[i]);
        const size_t share = need < needs ? (size_t)((float)left * (need / needs)) : left;
        b->ranges[i] = range_around(f, spells[i], 0);
        for (b->shifts[i] = 0;
             b->shifts[i] < 31 && key_span(b->ranges[i]) >> b->shifts[i] > min_size(share, left);)
            b->shifts[i]++;
        if (key_span(b->ranges[i]) >> b->shifts[i] > left) b->ranges[i].high = b->ranges[i].low;
        left -= (size_t)(key_span(b->ranges[i]) >> b->shifts[i]);
        needs -= need;
    }
}

/* Makes up to `room` bins from evenly spaced picks of a sample. Returns whether each bin but the
 * first and the last has one key. */
static bool fit_bins(const struct question *q, const struct pick *picks, size_t count, size_t room,
                     struct binning *b) {
    const struct order *o = &q->order;
    struct fitting f;
    f.all = o->width < 4 ? (struct key_range){int_min(o->width) - 1, int_max(o->width) + 1}
                         : (struct key_range){INT32_MIN, INT32_MAX};
    b->shortening = shortening_for((struct key_range){picks[0].key, picks[count - 1].key});
    for (size_t i = 0; i < count; i++) {
        f.keys[i] =
            (int32_t)(o->key_width == 8 ? short_key(&b->shortening, picks[i].key) : picks[i].key);
        const int64_t gap = i ? (int64_t)f.keys[i] - f.keys[i - 1] : 0;
        f.densities[i] = (i ? f.densities[i - 1] : 0) + (gap ? 1 / (double)gap : 0);
    }
    const uint64_t span = (uint64_t)((int64_t)f.keys[count - 1] - f.keys[0]);
    const bool is_short = span + 2 < room;
    b->count = 1, b->shifts[0] = 0;
    if (is_short) {
        const size_t margin =
            min_size((room - 3 - (size_t)span) / 2, max_size((size_t)span, LEAST_MARGIN));
        b->ranges[0] = range_around(&f, (struct spell){0, count - 1}, (int64_t)margin);
    } else {
        fit_spells(&f, count,
                   min_size(room, BINS_FOR_A_FRACTION * min_size(q->count + SPARE_FRACTIONS, room)),
                   b);
    }
    b->bins = bin_of(b, 4, INT32_MAX) + 1;
    return is_short && (o->key_width == 4 || !b->shortening.shift);
}

#endif
