/* The rule of ctopk.h, written the slow and obvious way. It shares no code with the library. */
#ifndef ORACLE_H
#define ORACLE_H

#include <stdbool.h>

#include "ctopk.h"

#define DTYPES 14

typedef enum family { BOOLEAN, SIGNED, UNSIGNED, FLOATING, TIME } family;

typedef struct format {
    family family;
    size_t width;
    uint64_t sign;     /* the top bit */
    uint64_t infinity; /* of a floating type */
} format;

const format *format_of(ctopk_dtype dtype);

typedef struct entry {
    uint64_t bits;
    int64_t index;
} entry;

/* NaT is one too. */
bool oracle_is_nan(entry e, const format *f);
bool oracle_are_equal(entry a, entry b, const format *f);
/* A stable sort, best first. */
void oracle_sort(entry *entries, size_t count, const format *f, bool descending, bool nan_last);
/* The value that pads a lane with too few competitors. */
uint64_t oracle_padding(const format *f, bool descending);

#endif
