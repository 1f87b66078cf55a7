/* Maps elements to keys: signed integers of the same width, the smaller the
 * better. The dtype, direction and NaN rule are only constants of this mapping.
 *
 * The loose key is a bijection: flip some bits, by sign for a float, then add an
 * offset that wraps the NaNs of both signs round to one end. It never reverses
 * two elements, but it tells apart some that are equal: the NaNs, the two zeros,
 * a bool's non-zero bytes. It is cheap, so scans compare it with a threshold.
 *
 * The exact key merges each such class into one of its members. Records hold it,
 * widened to at least 4 bytes. */
#ifndef CTOPK_CORE_ORDER_H
#define CTOPK_CORE_ORDER_H

#include "base.h"
#include "widths.h"

struct order {
    size_t width, key_width;
    bool is_float;
    int64_t flip, flip_negative, offset;
    int64_t floor, ceiling; /* loose keys at or beyond one of these are equal */
    int64_t last;           /* the element whose loose key is the greatest */
    int64_t padding;        /* the value that pads a short result */
};

/* Calls the instance of `f` for the order's width and is_float. */
#define BY_FORMAT(o, f, ...)                                                                       \
    (FLOAT_WIDTHS != 0 && (o)->is_float ? BY_FLOAT_WIDTH((o)->width, f, true, o, __VA_ARGS__)      \
                                        : BY_WIDTH((o)->width, f, false, o, __VA_ARGS__))

/* The same for an order whose elements are as wide as its keys. */
#define BY_WIDE_FORMAT(o, f, ...)                                                                  \
    ((o)->is_float ? BY_KEY_WIDTH((o)->width, f, true, o, __VA_ARGS__)                             \
                   : BY_KEY_WIDTH((o)->width, f, false, o, __VA_ARGS__))

static const struct {
    uint8_t width;
    uint8_t fraction_bits; /* zero unless it is a float */
    bool is_unsigned;
} dtype_traits[] = {
    [CTOPK_BOOL] = {1, 0, true},  [CTOPK_I8] = {1, 0, false},   [CTOPK_I16] = {2, 0, false},
    [CTOPK_I32] = {4, 0, false},  [CTOPK_I64] = {8, 0, false},  [CTOPK_U8] = {1, 0, true},
    [CTOPK_U16] = {2, 0, true},   [CTOPK_U32] = {4, 0, true},   [CTOPK_U64] = {8, 0, true},
    [CTOPK_F16] = {2, 10, false}, [CTOPK_BF16] = {2, 7, false}, [CTOPK_F32] = {4, 23, false},
    [CTOPK_F64] = {8, 52, false}, [CTOPK_TIME] = {8, 0, false},
};

static bool is_dtype(ctopk_dtype dtype) {
    return dtype > 0 && (size_t)dtype < sizeof dtype_traits / sizeof *dtype_traits;
}

/* The element that has this loose key. */
FORCE_INLINE int64_t element_of(const struct order *o, int64_t key) {
    const int64_t flipped = int_wrap(o->width, (uint64_t)key - (uint64_t)o->offset);
    return flipped ^ ((flipped ^ o->flip) < 0 ? o->flip_negative : o->flip);
}

static void make_order(struct order *o, ctopk_dtype dtype, bool largest, bool nan_last) {
    const size_t w = dtype_traits[dtype].width;
    const int64_t min = int_min(w), max = int_max(w);
    const int64_t nans = (int64_t)low_bits(dtype_traits[dtype].fraction_bits); /* of each sign */
    const bool nan_first = largest && !nan_last;
    o->width = w;
    o->key_width = max_size(w, 4);
    o->is_float = nans != 0;
    o->flip = (largest ? -1 : 0) ^ (dtype_traits[dtype].is_unsigned ? min : 0);
    o->flip_negative = o->is_float ? o->flip ^ max : o->flip;
    o->offset = nan_first ? nans : -nans;
    o->floor = min;
    o->ceiling = max;
    o->padding = max ^ o->flip;
    if (o->is_float) {
        if (nan_first) o->floor = min + 2 * nans - 1;
        if (!nan_first) o->ceiling = max - 2 * nans + 1;
        o->padding = (max - nans) | (largest ? min : 0);
    } else if (dtype == CTOPK_TIME) {
        o->offset = nan_first ? 1 : largest ? 0 : -1;
        o->padding = min;
    } else if (dtype == CTOPK_BOOL) {
        if (largest) o->floor = max - 1;
        if (!largest) o->ceiling = min + 1;
        o->padding = !largest;
    }
    o->last = element_of(o, max);
}

/* From a loose key to the exact one. A float's zeros have the loose keys offset - 1 and offset. */
FORCE_INLINE int64_t merge_key(const struct order *o, int64_t key) {
    key = key < o->floor ? o->floor : key;
    key = key > o->ceiling ? o->ceiling : key;
    return key - (o->is_float & (key == o->offset));
}

/* `is_float` may be true for any order. Of the integers, only times have an offset. */
FORCE_INLINE int64_t loose_key(size_t w, bool is_float, const struct order *o, int64_t element) {
    const int64_t flip = o->flip ^ (is_float ? element >> 63 & (o->flip ^ o->flip_negative) : 0);
    return int_wrap(w, (uint64_t)(element ^ flip) + (is_float || w == 8 ? (uint64_t)o->offset : 0));
}

FORCE_INLINE int64_t exact_key(size_t w, const struct order *o, int64_t element) {
    return merge_key(o, loose_key(w, true, o, element));
}

FORCE_INLINE int64_t read_key_as(size_t w, const struct order *o, const char *element) {
    return exact_key(w, o, load_int(w, element));
}

/* The exact key of an element of any width, for code that is not worth an instance for each. */
static int64_t read_key(const struct order *o, const char *element) {
    return BY_WIDTH(o->width, read_key_as, o, element);
}

/* Does an exact key stand for several elements, as that of the NaNs or of the zeros does? Otherwise
 * element_of() gives the one element back, which saves reading it. */
FORCE_INLINE bool is_shared_key(const struct order *o, int64_t key) {
    return key == o->floor || key == o->ceiling || (o->is_float && key == o->offset - 1);
}

/* The bits of a float's positive infinity, and of its usual NaN. */
FORCE_INLINE int64_t infinity_bits(size_t w, const struct order *o) {
    return o->padding & int_max(w);
}

FORCE_INLINE int64_t quiet_nan_bits(size_t w, const struct order *o) {
    return infinity_bits(w, o) | ((int_max(w) - infinity_bits(w, o)) / 2 + 1);
}

/* A threshold admits the keys at or below it, loose or exact alike. This one admits
 * every element that is no worse than the one with this key. */
FORCE_INLINE int64_t threshold_through(const struct order *o, int64_t key) {
    if (key >= o->ceiling) return int_max(o->width);
    if (key <= o->floor) return o->floor;
    return key + (o->is_float && key == o->offset - 1);
}

#endif
