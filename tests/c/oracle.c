#include "oracle.h"

#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "memory.h"

#define SIGN_64 0x8000000000000000u

static const format formats[DTYPES + 1] = {
    [CTOPK_BOOL] = {BOOLEAN, 1, 0x80, 0},
    [CTOPK_I8] = {SIGNED, 1, 0x80, 0},
    [CTOPK_I16] = {SIGNED, 2, 0x8000, 0},
    [CTOPK_I32] = {SIGNED, 4, 0x80000000, 0},
    [CTOPK_I64] = {SIGNED, 8, SIGN_64, 0},
    [CTOPK_U8] = {UNSIGNED, 1, 0x80, 0},
    [CTOPK_U16] = {UNSIGNED, 2, 0x8000, 0},
    [CTOPK_U32] = {UNSIGNED, 4, 0x80000000, 0},
    [CTOPK_U64] = {UNSIGNED, 8, SIGN_64, 0},
    [CTOPK_F16] = {FLOATING, 2, 0x8000, 0x7c00},
    [CTOPK_BF16] = {FLOATING, 2, 0x8000, 0x7f80},
    [CTOPK_F32] = {FLOATING, 4, 0x80000000, 0x7f800000},
    [CTOPK_F64] = {FLOATING, 8, SIGN_64, 0x7ff0000000000000},
    [CTOPK_TIME] = {TIME, 8, SIGN_64, 0},
};

const format *format_of(ctopk_dtype dtype) {
    CHECK(dtype >= 1 && dtype <= DTYPES);
    return &formats[dtype];
}

/* An element as sign and magnitude. No floating-point instruction is involved, so the oracle stays
 * right in a process that flushes subnormals to zero. */
typedef struct number {
    uint64_t magnitude;
    bool negative, nan;
} number;

static number decode(entry e, const format *f) {
    number x = {e.bits, false, false};
    if (f->family == BOOLEAN) {
        x.magnitude = e.bits != 0;
    } else if (f->family == FLOATING) {
        x.magnitude = e.bits & ~f->sign;
        x.negative = (e.bits & f->sign) && x.magnitude != 0;
        x.nan = x.magnitude > f->infinity;
    } else if (f->family != UNSIGNED && (e.bits & f->sign)) {
        x.magnitude = f->sign - (e.bits & ~f->sign);
        x.negative = true;
        x.nan = f->family == TIME && e.bits == f->sign;
    }
    return x;
}

bool oracle_is_nan(entry e, const format *f) { return decode(e, f).nan; }

bool oracle_are_equal(entry a, entry b, const format *f) {
    const number x = decode(a, f), y = decode(b, f);
    return x.nan || y.nan ? x.nan == y.nan : x.negative == y.negative && x.magnitude == y.magnitude;
}

/* An entry's place in the order: by its tier, and within that by its key. */
typedef struct place {
    uint64_t key;
    int32_t tier;
    uint32_t entry;
} place;

static place place_of(number x, size_t entry, bool descending, bool nan_last) {
    enum { NEGATIVE, NOT_NEGATIVE, NOT_A_NUMBER };
    place p = {x.magnitude, NOT_NEGATIVE, (uint32_t)entry};
    if (x.negative) p.tier = NEGATIVE, p.key = UINT64_MAX - x.magnitude;
    if (x.nan) p.tier = NOT_A_NUMBER, p.key = 0;
    if (descending && !(x.nan && nan_last)) p.tier = -p.tier, p.key = UINT64_MAX - p.key;
    return p;
}

/* Much of the tests' time is spent here, so it has no branch on the data and no sanitizer. */
__attribute__((no_sanitize("address", "thread", "undefined"))) static void
merge_sort(place *x, place *spare, size_t count) {
    if (count < 2) return;
    const size_t half = count / 2;
    merge_sort(x, spare, half);
    merge_sort(x + half, spare, count - half);
    for (size_t i = 0; i < half; i++) spare[i] = x[i];
    const place *left = spare, *right = x + half, *const end = x + count;
    while (left < spare + half && right < end) {
        const bool overtakes =
            (right->tier < left->tier) | ((right->tier == left->tier) & (right->key < left->key));
        *x++ = *(overtakes ? right : left);
        right += overtakes;
        left += !overtakes;
    }
    while (left < spare + half) *x++ = *left++;
}

void oracle_sort(entry *entries, size_t count, const format *f, bool descending, bool nan_last) {
    place *places = allocate(count + count / 2, sizeof *places);
    entry *unsorted = allocate(count, sizeof *unsorted);
    for (size_t i = 0; i < count; i++) {
        unsorted[i] = entries[i];
        places[i] = place_of(decode(entries[i], f), i, descending, nan_last);
    }
    merge_sort(places, places + count, count);
    for (size_t i = 0; i < count; i++) entries[i] = unsorted[places[i].entry];
    free(unsorted);
    free(places);
}

uint64_t oracle_padding(const format *f, bool descending) {
    switch (f->family) {
    case BOOLEAN: return !descending;
    case SIGNED: return descending ? f->sign : f->sign - 1;
    case UNSIGNED: return descending ? 0 : f->sign | (f->sign - 1);
    case FLOATING: return descending ? f->sign | f->infinity : f->infinity;
    default: return f->sign;
    }
}
