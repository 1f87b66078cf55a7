/* Maps elements to keys. A key is a signed integer as wide as its element, and a smaller key is a
 * better element. The dtype, the direction and the NaN rule are only constants of this mapping, so
 * the code that selects and sorts needs to know none of them, and never compares floats.
 *
 * The *loose* key takes two steps, each of which can be undone:
 *
 * 1. Flip some bits. Flipping the sign bit puts unsigned integers in signed order, and flipping all
 *    bits reverses the order. A negative float also has its magnitude flipped, which is the usual
 *    order-preserving map from IEEE floats to integers. That leaves the NaNs of one sign below all
 *    numbers, and those of the other sign above them.
 * 2. Add an offset, the number of NaNs of one sign or its negative. The sum wraps, and so carries
 *    the NaNs at one end of the range round to join the others.
 *
 * Loose keys never put two elements in the wrong order, but they tell apart some that are equal:
 * the NaNs, the two zeros, and a bool's non-zero bytes. That is good enough for a scan, which only
 * compares them with a threshold. The *exact* key merges each such class into one of its members,
 * so that equal elements have equal keys. Records hold it, widened to at least 4 bytes.
 *
 * For example, take float32 with the smallest first. Then `flip` is 0, `flip_negative` is 7fffffff,
 * `offset` is -7fffff, and `ceiling` is 7f000002:
 *
 *     element   bits       flipped    loose key  exact key
 *     -inf      ff800000   807fffff   80000000   80000000    the least integer
 *     -1.0      bf800000   c07fffff   c0000000   c0000000
 *     -0.0      80000000   ffffffff   ff800000   ff800000    offset - 1
 *     +0.0      00000000   00000000   ff800001   ff800000    offset, merged with the other zero
 *     +1.0      3f800000   3f800000   3f000001   3f000001
 *     +inf      7f800000   7f800000   7f000001   7f000001
 *     +NaN      7fc00000   7fc00000   7f400001   7f000002    clamped to the ceiling
 *     -NaN      ffc00000   803fffff   7fc00000   7f000002    wrapped round, and then clamped
 *
 * With the largest first, both flips are complemented. NaN then comes first unless the caller asks
 * otherwise, so the offset is +7fffff, and the NaNs lie at or below `floor`. */
#ifndef CTOPK_CORE_ORDER_H
#define CTOPK_CORE_ORDER_H

#include "base.h"
#include "widths.h"

struct order {
    size_t width, key_width;
    bool is_float;
    int64_t flip, flip_negative, offset; /* flip_negative is for elements whose sign bit is set */
    int64_t floor, ceiling; /* loose keys at or beyond one of these have it as their exact key */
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

/* The element that has this loose key. The two flips treat the sign bit alike, so undoing either of
 * them shows the element's sign, and with it which flip was applied. */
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
        /* The 2 * nans keys at one end are the NaNs, and the innermost stands for them all. */
        if (nan_first) o->floor = min + 2 * nans - 1;
        if (!nan_first) o->ceiling = max - 2 * nans + 1;
        /* Padding is the worse of the two infinities. */
        o->padding = (max - nans) | (largest ? min : 0);
    } else if (dtype == CTOPK_TIME) {
        /* NaT is the least integer, so the flip leaves it at one end of the range. Where that is
         * the wrong end, an offset of one wraps it round to the other. */
        o->offset = nan_first ? 1 : largest ? 0 : -1;
        o->padding = min;
    } else if (dtype == CTOPK_BOOL) {
        /* False has the key at one end of the range. The other 255 bytes all mean true. */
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

/* It is right, though slower, to pass true as `is_float` for an integer order. Of the integers only
 * times have an offset, so those of fewer than 8 bytes skip the addition. */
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

/* May this exact key stand for several elements, as those of the NaNs and the zeros do? If not,
 * element_of() gives the one element back, which saves reading it from the input. */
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

/* The threshold that admits exactly the elements that are no worse than the one with this key,
 * which may be loose or exact. A threshold admits the keys at or below it, so this is the greatest
 * loose key of the element's class. In the example above, either zero gives ff800001, and any NaN
 * gives 7fffffff. To admit only better elements, take the exact key less one, unless that key is
 * the floor, which nothing beats. */
FORCE_INLINE int64_t threshold_through(const struct order *o, int64_t key) {
    if (key >= o->ceiling) return int_max(o->width);
    if (key <= o->floor) return o->floor;
    return key + (o->is_float && key == o->offset - 1);
}

#endif
